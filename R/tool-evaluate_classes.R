# The measures of evaluate() that depend on the kind of outcome.

# Weighted `sums`, and for two classes a `curve`, that can be merged.
outcome_totals <- function(outcome, y, predictions, weights) {
  UseMethod("outcome_totals")
}

#' @export
outcome_totals.whylm_outcome <- function(outcome, y, predictions, weights) {
  NULL
}

#' @export
outcome_totals.whylm_classes <- function(outcome, y, predictions, weights) {
  second <- weights * (y > mean(outcome$values))
  called <- predictions > outcome$cutoff
  list(
    sums = c(
      second = sum(second),
      true_second = sum(second[called]),
      false_second = sum((weights - second)[called])
    ),
    curve = new_curve(predictions, second, weights - second)
  )
}

#' @export
outcome_totals.whylm_probability <- function(outcome, y, predictions, weights) {
  totals <- NextMethod()
  totals$sums <- c(totals$sums, probability_sums(y, predictions, weights))
  totals
}

# A proportion stands for its trials, each of which has one of two classes.
#' @export
outcome_totals.whylm_rate <- function(outcome, y, predictions, weights) {
  if (outcome$noun != "probability") {
    deviances <- outcome$family$dev.resids(y, predictions, weights)
    return(list(sums = c(deviance = sum(deviances))))
  }
  list(
    sums = probability_sums(y, predictions, weights),
    curve = new_curve(predictions, weights * y, weights * (1 - y))
  )
}

# Probabilities are kept 1e-15 from 0 and 1, so that one sure miss is not
# infinitely bad.
probability_sums <- function(y, p, weights) {
  sure <- pmin(pmax(p, 1e-15), 1 - 1e-15)
  c(
    log_loss = -sum(weights * (y * log(sure) + (1 - y) * log1p(-sure))),
    brier = sum(weights * (y * (1 - p)^2 + (1 - y) * p^2))
  )
}

# The weight of each class at each distinct prediction, in rising order. A
# prediction that was recovered from its error has lost its last bits.
new_curve <- function(predictions, second, first, decimals = NULL) {
  if (!is.null(decimals)) {
    predictions <- round(predictions, decimals)
  }
  rising <- order(predictions)
  predictions <- predictions[rising]
  last <- c(diff(predictions) > 1e-13, TRUE)[seq_along(rising)]
  totals <- function(x) diff(c(0, cumsum(x[rising])[last]))
  list(
    prediction = predictions[last],
    second = totals(second),
    first = totals(first)
  )
}

# A source's curve is coarsened once it is long, so that it stays in bounds.
merge_curves <- function(a, b) {
  if (!is.null(a)) {
    both <- Map(c, a, b)
    decimals <- if (length(both$first) > 5e5) 5
    new_curve(both$prediction, both$second, both$first, decimals)
  }
}

# The chance that a row of the second class outranks one of the first.
area_under <- function(curve) {
  below <- cumsum(curve$first) - curve$first / 2
  area <- sum(curve$second * below) / sum(curve$second) / sum(curve$first)
  area + (curve[["lost"]] %||% 0)
}

# DeLong's standard error of that area. Whole weights of a probability's `rows`
# count trials, and other weights only say how much each row matters.
area_error <- function(curve, rows, outcome) {
  weights <- c(curve$first, curve$second)
  counted <- outcome$noun == "probability" && are_counts(weights)
  unit <- if (counted) 1 else sum(weights) / rows
  variance <- function(own, other) {
    places <- (cumsum(other) - other / 2) / sum(other)
    places <- places - sum(own * places) / sum(own)
    count <- sum(own) / unit
    if (isTRUE(count > 1)) sum(own * places^2) / sum(own) / (count - 1) else NA
  }
  sqrt(
    variance(curve$first, curve$second) + variance(curve$second, curve$first)
  )
}

# The slope of the class on the prediction: on its log odds, if `in_odds`. A
# probability of 0 or 1 has none, and classes that do not overlap have no slope.
calibration_slope <- function(curve, in_odds) {
  x <- curve$prediction
  kept <- !in_odds | x > 1e-12 & x < 1 - 1e-12
  x <- if (in_odds) stats::qlogis(x[kept]) else x
  second <- curve$second[kept]
  first <- curve$first[kept]
  before <- function(a, b) min(x[a > 0], Inf) < max(x[b > 0], -Inf)
  overlap <- before(first, second) && before(second, first)
  if (length(x) < 2 || in_odds && !overlap) {
    return(NA_real_)
  }
  rows <- list(y = second / (first + second), weights = first + second)
  family <- if (in_odds) stats::binomial() else plain_family
  reweighted_fit(
    cbind(1, x - mean(x)),
    new_reweighting(rows, family),
    numeric(length(x)),
    if (in_odds) 20 else 1
  )$slopes[[2]]
}

# A smaller loss of area is left as it is, so that the usual figure stands.
least_lost_area <- 0.02

# Holding rows out moves their predictions away from their class, so they are
# ranked backwards against rows of other folds. This is the area that they lose.
# `found` is from held_out().
lost_area <- function(fit, rows, found) {
  used <- which(!is.na(rows$errors) & rows$weights > 0)
  y <- rows$y[used]
  ranks <- function(x) {
    rising <- order(x)
    replace(x, rising, cumsum(c(TRUE, diff(x[rising]) > 1e-13)))
  }
  area <- function(scores) {
    area_under(
      outcome_totals(rows$outcome, y, scores, rows$weights[used])$curve
    )
  }
  if (length(y) == 0) {
    return(0)
  }
  cells <- ranks(y - found$residuals[used])
  # Rows that the full fit ties are ranked by their folds alone.
  untied <- function(scores) {
    if (!anyDuplicated(cells)) {
      return(area(scores))
    }
    area(scores) + area(cells) - area(cells + ranks(scores) / (length(y) + 1))
  }
  scores <- y - rows$errors[used]
  pooled <- untied(scores)
  levelled <- untied(levelled_scores(fit, rows, found$validation)[used])
  matters <- isTRUE(levelled - pooled > least_lost_area)
  (if (matters) levelled else pooled) - area(scores)
}

# Held-out predictions, as if each fit had seen the same share of events.
levelled_scores <- function(fit, rows, validation) {
  weights <- rows$weights
  folds <- validation$folds
  own <- cbind(weights, weights * rows$y)
  totals <- colSums(own)
  seen <- if (is.null(folds)) {
    trials <- if (!is.null(fit[["family"]])) repeated_trials(fit, weights)
    t(totals - t(own / (trials %||% 1)))
  } else {
    own <- rowsum(own, folds)
    left <- if (validation$rolling) {
      apply(own, 2, cumsum) - own
    } else {
      t(totals - t(own))
    }
    left[match(folds, sort(unique(folds))), , drop = FALSE]
  }
  scale <- if (rows$outcome$noun == "probability") {
    function(p) stats::qlogis(pmin(pmax(p, 1e-12), 1 - 1e-12))
  } else {
    identity
  }
  levelled <- scale(rows$y - rows$errors) - scale(seen[, 2] / seen[, 1])
  replace(levelled, is.na(levelled), 0)
}

# `sums` has a row per set, and `weight` is NA for a set without rows.
outcome_columns <- function(sums, weight, curves, outcome) {
  areas <- vapply(curves, area_under, 0)
  errors <- as.double(Map(area_error, curves, sums$n, list(outcome)))
  margins <- stats::qnorm(0.975) * errors
  in_odds <- outcome$noun == "probability"
  first <- weight - sums[["second"]]
  true_first <- first - sums[["false_second"]]
  columns <- list(
    accuracy = (sums[["true_second"]] + true_first) / weight,
    sensitivity = sums[["true_second"]] / sums[["second"]],
    specificity = true_first / first,
    auc = areas,
    log_loss = sums[["log_loss"]] / weight,
    brier = sums[["brier"]] / weight,
    mean_deviance = sums[["deviance"]] / weight,
    precision = sums[["true_second"]] /
      (sums[["true_second"]] + sums[["false_second"]]),
    auc_lower = pmax(areas - margins, 0),
    auc_upper = pmin(areas + margins, 1),
    calibration_slope = vapply(curves, calibration_slope, 0, in_odds) *
      if (in_odds) 1 else diff(outcome$values)
  )
  lapply(columns[lengths(columns) > 0], function(x) replace(x, is.nan(x), NA))
}

# The weight of each true class that was given each predicted class.
confusion_table <- function(sums, outcome) {
  if (!is.null(outcome$labels)) {
    totals <- c(sums[["weight"]] - sums[["second"]], sums[["second"]])
    called <- unname(sums[c("false_second", "true_second")])
    labels <- as.character(outcome$labels)
    names <- list(truth = labels, predicted = labels)
    as.table(matrix(c(totals - called, called), 2, dimnames = names))
  }
}

# What the plots need of a curve: up to 500 points of the ROC curve, and the
# observed share in ten bins of equal weight, with Wilson's 95% intervals.
curve_summary <- function(curve, outcome, rows) {
  if (is.null(curve)) {
    return(NULL)
  }
  above <- function(x) c(1, 1 - cumsum(x) / sum(x))[thin(length(x) + 1, 500)]
  weights <- curve$first + curve$second
  values <- outcome$values %||% 0:1
  shares <- (curve$prediction - values[[1]]) / diff(values)
  bins <- ceiling(10 * (cumsum(weights) - weights / 2) / sum(weights))
  sums <- rowsum(cbind(weights, shares * weights, curve$second), bins)
  observed <- sums[, 3] / sums[, 1]
  n <- sums[, 1] * if (is.null(outcome$labels)) 1 else rows / sum(weights)
  list(
    roc = data.frame(x = above(curve$first), y = above(curve$second)),
    calibration = data.frame(
      x = sums[, 2] / sums[, 1],
      y = observed,
      wilson_interval(observed, n)
    )
  )
}

wilson_interval <- function(share, n) {
  z <- stats::qnorm(0.975)
  centre <- (share + z^2 / 2 / n) / (1 + z^2 / n)
  margin <- z * sqrt(share * (1 - share) / n + (z / 2 / n)^2) / (1 + z^2 / n)
  list(lower = centre - margin, upper = centre + margin)
}
