# What the model itself says of the asked rows: predictions and intervals.

# For each row of a block, the training row that it is, or NA.
match_training_rows <- function(record, block) {
  prediction <- block$prediction
  if (is.null(block$y)) {
    return(rep(NA_integer_, block$rows))
  }
  training <- record$block
  fitted <- record_predictions(record)
  by_name <- match(block$row_names, training$row_names)
  same <- fitted[by_name] == prediction & training$y[by_name] == block$y
  found <- replace(by_name, !same %in% TRUE, NA)
  # Subsets of tibbles lose their row names, so those are matched by value.
  # A source's rows have names of our making.
  numbered <- identical(block$all_names, seq_along(block$all_names))
  if (numbered || is_of_source(record)) {
    pool <- which(fitted %in% prediction)
    key <- function(a, b) complex(real = a, imaginary = b)
    by_value <- pool[match(
      key(prediction, block$y),
      key(fitted[pool], training$y[pool])
    )]
    found[is.na(found)] <- by_value[is.na(found)]
  }
  found
}

# The rows in question. A training row is predicted by the fit to the others.
asked_rows <- function(record, block) {
  UseMethod("asked_rows", record$outcome)
}

#' @export
asked_rows.whylm_outcome <- function(record, block) {
  truth <- block$y %||% rep(NA_real_, block$rows)
  truth[is.infinite(truth)] <- NA
  own <- match_training_rows(record, block)
  trained <- which(!is.na(own))
  prediction <- replace(block$prediction, block$broken, NA)
  prediction[trained] <- truth[trained] - record$errors[own[trained]]
  leverages <- new_leverages(record, block)
  leverages[trained] <- left_out_leverages(record)[own[trained]]
  weights <- new_row_weights(record$fit, block, quiet = TRUE) %||%
    rep(mean(record$weights %||% 1), block$rows)
  weights[is.na(weights)] <- mean(record$weights %||% 1)
  weights[trained] <- (record$weights %||% rep(1, record$block$rows))[own[
    trained
  ]]
  df <- record$df - !is.na(own)
  list(
    df = df,
    sigma = sigma_without(record, own),
    working_sigma = if (is.null(record$solution$dispersion)) {
      sigma_without(algebra_of(record), own)
    } else {
      rep(sqrt(record$solution$dispersion), block$rows)
    },
    deviance_scale = deviance_scale(record),
    own = own,
    trained = !is.na(own) & record$rows_name == "training",
    truth = truth,
    prediction = prediction,
    error = truth - prediction,
    leverages = leverages,
    weights = weights
  )
}

# The noise's size without each of the training rows `own`, which may be NA.
sigma_without <- function(record, own) {
  saved <- weigh(record$residuals[own]^2, record$weights[own]) /
    (1 - record$leverages[own])
  left <- pmax(record$sse - replace(saved, is.na(saved), 0), 0)
  optimism(record) * sqrt(left / (record$df - !is.na(own)))
}

# 95% intervals for row i's `mean` and for the `row` itself.
case_intervals <- function(record, asked, i) {
  prediction <- asked$prediction[[i]]
  own <- linearised(record, prediction, 0, asked$weights[[i]])
  sides <- c(-1, 1) * core_t_critical(0.95, asked$df[[i]])
  variance <- asked$leverages[[i]]
  moves <- sides * asked$working_sigma[[i]] * sqrt(variance)
  outcome <- record$outcome
  list(
    mean = sort(
      prediction + response_shift(record, rep(prediction, 2), moves),
      na.last = TRUE
    ),
    row = row_interval(outcome, asked, i, own, sides)
  )
}

# `own` is the row linearised(), and `sides` has the critical values.
row_interval <- function(outcome, asked, i, own, sides) {
  UseMethod("row_interval")
}

#' @export
row_interval.whylm_classes <- function(outcome, asked, i, own, sides) {
  gaussian_interval(asked, i, own, sides)
}

#' @export
row_interval.whylm_outcome <- function(outcome, asked, i, own, sides) {
  prediction <- asked$prediction[[i]]
  if (is.null(outcome$family) || is.na(prediction)) {
    return(gaussian_interval(asked, i, own, sides))
  }
  limit <- sides[[2]] *
    asked$deviance_scale *
    sqrt(1 + own$weights * asked$leverages[[i]])
  excess <- function(truth) {
    abs(root_deviance(outcome, truth, prediction, asked$weights[[i]])) - limit
  }
  ends <- c(0, if (outcome$noun == "probability") 1 else Inf)
  vapply(ends, reach_towards, 0, prediction, excess)
}

gaussian_interval <- function(asked, i, own, sides) {
  variance <- 1 / asked$weights[[i]] + asked$leverages[[i]] * own$slopes^2
  asked$prediction[[i]] + sides * asked$sigma[[i]] * sqrt(variance)
}

# The usual root deviance. That of small counts is below their dispersion.
deviance_scale <- function(record) {
  if (!is.null(record$outcome$family)) {
    y <- record$block$y
    misses <- root_deviance(
      record$outcome,
      y,
      y - record$errors,
      record$weights
    )
    max(
      robust_sd(misses[is.finite(misses)]),
      sqrt(record$solution$dispersion %||% 0)
    )
  }
}

# Where `excess` first reaches zero on the way from `start` to `end`.
reach_towards <- function(end, start, excess) {
  steps <- if (is.finite(end)) {
    end + (start - end) * 2^-(0:40)
  } else {
    start + (2^(0:80) - 1) * max(start, 1e-6)
  }
  past <- Position(function(value) isTRUE(excess(value) > 0), steps)
  if (is.na(past) || past == 1) {
    return(if (is.na(past)) end else start)
  }
  within <- steps[past - 0:1]
  stats::uniroot(excess, within, tol = 1e-6 * abs(diff(within)))$root
}
