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
  caps <- if (study$numeric_response) {
    lapply(c(upper = 1, lower = -1), find_cap, study)
  }
  caps <- without_nulls(caps)
  limits <- vapply(
    caps,
    function(cap) study$data[[study$response]][[cap$rows[[1]]]],
    0
  )
  if (
    length(caps) > 0 &&
      has_plain_response(study) &&
      takes_any_family(study$record)
  ) {
    family <- if (identical(limits, c(lower = 0))) {
      "two_part(\"Gamma\")"
    } else {
      values <- vapply(rev(limits), number_code, "")
      sprintf("censored(%s)", toString(paste(names(values), "=", values)))
    }
    caps <- lapply(caps, replace, "settings", list(c(family = family)))
  }
  unname(caps)
}

takes_any_family <- function(record) {
  is.null(record$spec$absorbed) && !isTRUE(record$selected)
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
  modelled <- limit %in% study$outcome$limits
  !natural & !modelled & (gap <= widest_limit_gap | limit == 0)
}

# Nothing in the data tells a limit of the instrument from a true pile. No row
# is dropped for it, since choosing rows by their response biases a fit.
cap_finding <- function(study, rows, limit, side, p) {
  name <- study$response
  rule <- value_rule(name, limit)
  reading <- if (limit == 0) {
    "They may be true zeros, which a two-part model suits. If they stand for
     lower values, use censored(lower = 0)."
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
  z <- replace(study$y, !study$live, 0)
  start <- ridge_solve(study$x, z - study$offset, w)
  found <- unless_refused(tobit_from(start, study, z, w, limit[[1]], side))
  if (is.null(found)) {
    return(limit)
  }
  gap <- side * (limit - found$eta[rows]) / found$sigma
  beyond <- stats::dnorm(gap, log = TRUE) - stats::pnorm(-gap, log.p = TRUE)
  found$eta[rows] + side * found$sigma * exp(beyond)
}

# The censored regression's `eta` and `sigma`, from a least-squares `start`.
tobit_from <- function(start, study, y, w, limit, side) {
  used <- which(w > 0)
  sigma <- sqrt(stats::weighted.mean((start$z - start$eta)^2, w))
  triangle <- start$triangle / sigma
  size <- ncol(triangle)
  rows <- list(
    name = "censored",
    settings = sort(c(limit, -side * Inf)),
    y = y[used],
    weights = w[used],
    designs = list(
      list(view = study$x[used, , drop = FALSE], triangle = triangle),
      list(view = matrix(1, length(used)), triangle = diag(1))
    ),
    used = 1:2,
    firsts = c(1L, size + 1L),
    offsets = list(study$offset[used], NULL)
  )
  found <- maximise_joint(
    function(parameters) core_joint_pass(rows, parameters, FALSE),
    c(triangle %*% start$slopes, log(sigma)),
    list(rows = length(used), weight = sum(w))
  )
  parameters <- found$parameters %||% abort_not_converged()
  slopes <- backsolve(triangle, parameters[seq_len(size)])
  list(
    eta = c(core_multiply(study$x, slopes)) + study$offset,
    sigma = exp(parameters[[size + 1]])
  )
}
