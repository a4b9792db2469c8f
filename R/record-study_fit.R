# Fits to a study's rows, and their misses.

slight_ridge <- 1e-10

# The triangle of weighted least squares. A ridge keeps it defined when the
# weights leave a column empty, and a row that needs such a column then has a
# huge variance.
ridge_root <- function(x, w, ridge) {
  gram <- core_gram(x, w)
  sizes <- diag(gram)
  diag(gram) <- sizes + ridge * ifelse(sizes > 0, sizes, 1)
  core_cholesky(gram)
}

ridge_solve <- function(x, z, w, ridge = slight_ridge) {
  triangle <- ridge_root(x, w, ridge)
  totals <- core_cross(x, w * z)
  slopes <- backsolve(triangle, backsolve(triangle, totals, transpose = TRUE))
  list(triangle = triangle, slopes = drop(slopes))
}

# The least-squares problem of one scoring step from the linear predictor `eta`.
working_problem <- function(study, eta, trust) {
  family <- study$family
  weights <- study$weights * trust
  z <- study$y - study$offset
  if (!is_additive(study)) {
    mean <- family$linkinv(eta)
    slope <- family$mu.eta(eta)
    weights <- weights * slope^2 / family$variance(mean)
    z <- eta - study$offset + (study$y - mean) / slope
  }
  unusable <- !is.finite(z) | !is.finite(weights)
  list(z = replace(z, unusable, 0), w = replace(weights, unusable, 0))
}

# Scoring steps in which each row counts by its `trust`, which `retrust(eta,
# step)` may revise. Odds are bounded, so that separated classes have a fit too.
scoring_fit <- function(study, trust, steps, retrust = NULL) {
  y <- study$y
  centre <- stats::weighted.mean(y[trust > 0], study$weights[trust > 0])
  eta <- study$family$linkfun((replace(y, is.na(y), centre) + centre) / 2)
  for (step in seq_len(steps)) {
    if (step > 1 && !is.null(retrust)) {
      trust <- retrust(eta, step)
    }
    problem <- working_problem(study, eta, trust)
    fit <- ridge_solve(study$x, problem$z, problem$w)
    eta <- bounded(study, c(core_multiply(study$x, fit$slopes)) + study$offset)
  }
  variances <- core_row_variances(study$x, fit$triangle, NULL)
  left <- pmax(1 - problem$w * variances, 1e-8)
  residuals <- (problem$z - eta + study$offset) * (problem$w > 0)
  c(
    fit,
    list(
      w = problem$w,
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
  scoring_fit(study, rows + 0, if (is_additive(study)) 1 else 7)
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

# A share of labels that the reference takes to be wrong, whatever the row.
label_slips <- 0.003

robust_sd <- function(x) {
  x <- x[!is.na(x)]
  size <- stats::median(abs(x)) / stats::qnorm(0.75)
  # Most rows may be fitted exactly.
  typical <- mean(pmin(abs(x), stats::quantile(abs(x), 0.98, names = FALSE)))
  if (isTRUE(size > 1e-6 * typical)) size else typical
}
