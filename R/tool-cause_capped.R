# A response that piles up at its largest or smallest value.

# With fewer values, a response is a rating, whose end grades are just grades.
fewest_capped_values <- 8

# A pile is compared with the nearest few values, and with a wider run of them.
# Values that people round to, such as tens, draw more rows than their
# neighbours, so it must also exceed the wider run's largest by this share.
compared_values <- c(near = 3, wide = 10)
heaped_share <- 0.5

# Repeats at an end are this many times as common as beside it, by chance.
end_allowance <- 1.5
capped_level <- 0.003

# A limit adjoins the other values, within this share of their range.
widest_limit_gap <- 0.5

find_caps <- function(study) {
  if (study$numeric_response) lapply(c(1, -1), find_cap, study)
}

find_cap <- function(side, study) {
  y <- as.double(study$data[[study$response]])
  runs <- rle(sort(side * y[fitting_rows(study)], decreasing = TRUE))
  values <- runs$values
  if (length(values) < fewest_capped_values) {
    return(NULL)
  }
  limit <- side * values[[1]]
  pile <- runs$lengths[[1]]
  near <- head(runs$lengths[-1], compared_values[["near"]])
  wide <- head(runs$lengths[-1], compared_values[["wide"]])
  usual <- max(mean(near), mean(wide), heaped_share * max(wide))
  # Every value that occurs has one row, so only the others count.
  due <- end_allowance * (usual - 1) + 1 / (length(near) + 1)
  p <- stats::ppois(pile - 2, due, lower.tail = FALSE)
  if (
    p < capped_level && pile > max(near) && may_be_limit(study, values, side)
  ) {
    cap_finding(study, which(y == limit & study$live), limit, side, 2 * p)
  }
}

# `values` fall from the pile's, and are multiplied by its `side`.
may_be_limit <- function(study, values, side) {
  limit <- side * values[[1]]
  # Counts pile up at their lower end of their own accord.
  counts <- limit %in% 0:1 & all(values == round(values))
  natural <- side < 0 & (counts | limit == 0 & !is_additive(study))
  gap <- (values[[1]] - values[[2]]) / diff(range(values[-1]))
  !natural & (gap <= widest_limit_gap | limit == 0)
}

# Nothing in the data tells a limit of the instrument from a true pile. No row
# is dropped for it, since choosing rows by their response biases a fit.
cap_finding <- function(study, rows, limit, side, p) {
  name <- study$response
  rule <- value_rule(name, limit)
  reading <- if (limit == 0) {
    "They may be true zeros, which a two-part model suits."
  } else {
    sentence(
      "If it is %s there, their true values may be %s, and a censored regression
       suits them.",
      if (side > 0) "capped" else "cut off",
      if (side > 0) "more" else "less"
    )
  }
  pile <- sentence(
    "%s piles up at its %s value: %s are exactly %s.",
    name,
    if (side > 0) "largest" else "smallest",
    count_of(rule_count(study, rule), "row"),
    format_values(limit)
  )
  new_finding(
    "capped",
    name,
    rows,
    paste(pile, reading),
    p = p,
    rule = rule,
    repair = if (is_additive(study)) {
      list(rows = rows, y = uncensored(study, rows, side))
    },
    plot = column_picture(NULL, rows)
  )
}

# What the cut-off responses are expected to be. Leaving their rows out would
# bend every effect, and the bends would be found as faults of the model.
uncensored <- function(study, rows, side) {
  limit <- study$y[rows]
  fitting <- fitting_rows(study)
  rising <- stats::cor(study$y[fitting], study$data[[study$response]][fitting])
  side <- side * if (isTRUE(rising < 0)) -1 else 1
  # If most rows are in the pile, the reference fits them and sheds the rest.
  trusted <- study$reference$w > 0 |
    seq_along(fitting) %in% rows |
    length(rows) > sum(fitting) / 2
  w <- study$weights * (fitting & trusted & !study$wild)
  triangle <- ridge_solve(study$x, 0 * w, w)$triangle
  z <- replace(study$y - study$offset, !study$live, 0)
  hidden <- 0
  for (step in 1:15) {
    totals <- backsolve(triangle, core_cross(study$x, w * z), transpose = TRUE)
    fitted <- c(core_multiply(study$x, backsolve(triangle, totals)))
    variance <- (sum(w * (z - fitted)^2) + hidden) / sum(w > 0)
    sd <- sqrt(variance / study$weights[rows])
    gap <- side * (limit - study$offset[rows] - fitted[rows]) / sd
    beyond <- exp(
      stats::dnorm(gap, log = TRUE) - stats::pnorm(-gap, log.p = TRUE)
    )
    z[rows] <- fitted[rows] + side * sd * beyond
    hidden <- variance * sum((1 + gap * beyond - beyond^2)[w[rows] > 0])
  }
  z[rows] + study$offset[rows]
}
