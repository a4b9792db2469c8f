# A response that piles up at its largest or smallest value.

find_caps <- function(study) {
  if (!study$numeric_response) {
    return(NULL)
  }
  y <- as.double(study$data[[study$response]])
  lapply(c(1, -1), function(side) {
    runs <- rle(sort(side * y[fitting_rows(study)], decreasing = TRUE))
    if (length(runs$values) < 8) {
      return(NULL)
    }
    limit <- side * runs$values[[1]]
    counts <- runs$lengths
    # Counts pile up at their lower end of their own accord.
    natural <- side < 0 &&
      (limit %in%
        0:1 &&
        all(y == round(y), na.rm = TRUE) ||
        limit == 0 && !is_additive(study))
    beside <- counts[2:min(length(counts), 11)]
    # Values that people round to, such as tens, draw more rows than their
    # neighbours.
    usual <- max(mean(beside[1:3]), mean(beside), 0.5 * max(beside))
    p <- stats::ppois(counts[[1]] - 2, 1.5 * usual - 1.25, lower.tail = FALSE)
    if (all(!natural, p < 0.003, counts[[1]] > max(beside[1:3]))) {
      cap_finding(study, which(y == limit & study$live), limit, side, 2 * p)
    }
  })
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
  trusted <- study$reference$w > 0 | seq_along(fitting) %in% rows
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
