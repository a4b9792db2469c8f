# Predictions that are off overall, on rows that the model has not seen.

shift_level <- 0.001

# A straight line through the predictions must remove this share of their error.
least_shift_gain <- 0.05

# Rare outcomes have little error to remove, so their mean may instead be off by
# this factor.
least_shift_ratio <- 1.5

fewest_shifted <- 20

# Forests and penalties shrink on purpose, so a calibration slope may lie here.
usual_slopes <- c(0.8, 1.5)

# `findings` are those of the model. A biased subgroup, or a few huge
# predictions, can tilt the whole line. So it must also be off without them.
find_shift <- function(study, findings) {
  UseMethod("find_shift", study$outcome)
}

#' @export
find_shift.whylm_outcome <- function(study, findings) {
  record <- study$record
  own <- study$own[!is.na(study$own)]
  predictions <- c((record$block$y - record$errors)[own], study$new$prediction)
  predictions <- as_share(record$outcome, predictions)
  unseen <- if (is.null(study$new) && record$rows_name == "labelled") {
    study$sampled
  } else {
    is.na(study$own)
  }
  rows <- which(unseen & study$live & !study$settled & is.finite(predictions))
  line <- calibration_line(study, predictions, rows)
  if (!isTRUE(line$is_off) || isFALSE(record$fit[["gives_means"]])) {
    return(NULL)
  }
  if (is_local_shift(study, findings, predictions, rows)) {
    return(NULL)
  }
  shift <- replace(numeric(length(study$y)), rows, line$shift)
  errors <- replace(study$y - predictions, -rows, NA)
  list(new_finding(
    "shift",
    study$response,
    rows,
    describe_shift(study, line, length(rows)),
    p = line$p,
    shift = shift,
    gain = line$gain,
    plot = new_picture(
      predictions,
      errors,
      c("Prediction", "Truth less prediction"),
      fitted = shift
    )
  ))
}

# Whether the line is right without other findings' rows, or without the tails.
is_local_shift <- function(study, findings, predictions, rows) {
  ruled <- Filter(function(finding) !is.null(finding$rule), findings)
  outside <- setdiff(rows, unlist(lapply(ruled, `[[`, "rows")))
  ends <- stats::quantile(predictions[rows], c(0.05, 0.95), type = 1)
  usual <- rows[predictions[rows] >= ends[[1]] & predictions[rows] <= ends[[2]]]
  for (part in list(outside, usual)) {
    large <- length(part) > max(length(rows) / 2, fewest_shifted)
    if (large && isFALSE(calibration_line(study, predictions, part)$is_off)) {
      return(TRUE)
    }
  }
  FALSE
}

# The regression of the errors on the predictions, which is flat at zero for a
# model that is on target.
calibration_line <- function(study, predictions, rows) {
  groups <- study$groups[rows]
  if (length(unique(groups %||% rows)) < fewest_shifted) {
    return(NULL)
  }
  w <- study$weights[rows]
  means <- vapply(
    list(truth = study$y[rows], prediction = predictions[rows]),
    stats::weighted.mean,
    0,
    w
  )
  errors <- study$y[rows] - predictions[rows]
  centred <- predictions[rows] - means[["prediction"]]
  fit <- fit_ols(
    if (any(abs(centred) > 1e-9 * max(abs(predictions[rows])))) {
      errors ~ centred
    } else {
      errors ~ 1
    },
    new_data_frame(without_nulls(mget(c("errors", "centred", "w", "groups")))),
    weights = w,
    vcov = if (is.null(groups)) "HC3" else ~groups
  )
  table <- coefficient_table(fit)
  p <- if (fit$solution$exact) {
    1 - (abs(table$estimate) > 1e-9)
  } else {
    table$p_value
  }
  off <- (2 * p < shift_level)[1:2] %in% TRUE
  slope <- 1 + c(unname(table$estimate[-1]), 0)[[1]]
  gain <- 1 - sqrt(fit$solution$sse / sum(w * errors^2))
  level_gain <- 1 - sqrt(max(1 - diff(means)^2 * sum(w) / sum(w * errors^2), 0))
  ratio <- if (is_additive(study)) 1 else max(means[[1]] / means[[2]], 0)
  biased <- off[[1]] &&
    isTRUE(
      level_gain > least_shift_gain || abs(log(ratio)) > log(least_shift_ratio)
    )
  tilted <- off[[2]] && is_tilted(slope, gain)
  # Predicted classes claim no calibration.
  if (all(predictions[rows] %in% 0:1)) {
    biased <- FALSE
    tilted <- tilted && slope < 0
  }
  list(
    means = means,
    slope = slope,
    biased = biased,
    tilted = tilted,
    is_off = biased || tilted,
    p = min(2 * p, 1, na.rm = TRUE),
    gain = gain,
    shift = unname(fit$fitted.values)
  )
}

is_tilted <- function(slope, gain) {
  gain > least_shift_gain &&
    (slope < usual_slopes[[1]] || slope > usual_slopes[[2]])
}

describe_shift <- function(study, line, count) {
  outcome <- study$outcome
  means <- line$means
  rows <- paste(
    format_count(count),
    if (is.null(study$new)) "labelled rows" else "new rows"
  )
  bias <- sentence(
    "too %s by %s on average: %s, where the truth is %s",
    if (means[["prediction"]] > means[["truth"]]) "high" else "low",
    format_number(abs(diff(means))),
    format_apart(means[["prediction"]], means[["truth"]]),
    format_apart(means[["truth"]], means[["prediction"]])
  )
  slope <- sentence(
    "the calibration slope is %s, where it should be 1",
    format_number(line$slope, 2)
  )
  if (line$tilted && line$slope < -0.1) {
    return(sentence(
      "The predictions for the %s run backwards: %s. %s",
      rows,
      slope,
      outcome$if_backwards
    ))
  }
  tilt <- paste0(
    if (line$slope < 1) "too extreme" else "too close to their mean",
    ": ",
    slope
  )
  sentence(
    "The predictions for the %s are %s.",
    rows,
    paste(
      c(if (line$biased) bias, if (line$tilted) tilt),
      collapse = ". They are also "
    )
  )
}
