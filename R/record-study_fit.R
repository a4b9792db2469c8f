# Fits to a study's rows, and their misses.

# Scoring steps on some of the `rows`, which the `rule` may give less weight.
# Odds are bounded, so that separated classes have a fit too.
scoring_fit <- function(study, rows, steps, rule = "none") {
  y <- study$y
  centre <- stats::weighted.mean(y[rows], study$weights[rows])
  fit <- reweighted_fit(
    study$x,
    new_reweighting(study, study$family, rule, rows),
    study$family$linkfun((replace(y, is.na(y), centre) + centre) / 2),
    steps
  )
  eta <- fit$eta
  variances <- core_row_variances(study$x, fit$triangle, NULL)
  left <- pmax(1 - fit$w * variances, 1e-8)
  residuals <- (fit$z - eta + study$offset) * (fit$w > 0)
  c(
    fit[c("triangle", "slopes", "w")],
    list(
      residuals = residuals,
      leverages = 1 - left,
      alone = left < 1e-4,
      # Each row's linear predictor and its variance, without the row.
      held = bounded(
        study,
        eta - ifelse(left < 1e-4, 0, residuals * (1 / left - 1))
      ),
      variances = variances / left
    )
  )
}

bounded <- function(study, eta) {
  if (is.null(study$limits)) {
    eta
  } else {
    pmin(pmax(eta, study$limits[[1]]), study$limits[[2]])
  }
}

plain_fit <- function(study, rows = fitting_rows(study)) {
  UseMethod("plain_fit", study$outcome)
}

#' @export
plain_fit.whylm_outcome <- function(study, rows = fitting_rows(study)) {
  scoring_fit(study, rows, if (is_additive(study)) 1 else 7)
}

# Misses in units that are comparable among rows, but for one overall scale.
# `variances` are those of `eta`.
raw_misses <- function(study, y, eta, weights, variances = 0) {
  UseMethod("raw_misses", study$outcome)
}

# An uncertain prediction is a less extreme one.
#' @export
raw_misses.whylm_classes <- function(study, y, eta, weights, variances = 0) {
  eta <- eta / sqrt(1 + pi / 8 * variances)
  raw_misses.whylm_outcome(study, y, eta, rep(1, length(y)))
}

#' @export
raw_misses.whylm_outcome <- function(study, y, eta, weights, variances = 0) {
  family <- study$family
  if (is_additive(study)) {
    return((y - eta) / sqrt(1 / weights + variances))
  }
  mean <- family$linkinv(eta)
  deviance <- suppressWarnings(family$dev.resids(y, mean, weights))
  precision <- weights * family$mu.eta(eta)^2 / family$variance(mean)
  sign(y - mean) * sqrt(pmax(deviance, 0) / (1 + precision * variances))
}
