# How surprising is a miss? That depends on the size of the noise at that row,
# and on its tails.

# A fit with each row's miss as `z`, in units of its own `scale`, and with the
# `tails` on either side.
with_noise <- function(study, fit) {
  misses <- raw_misses(study, study$y, fit$held, study$weights, fit$variances)
  fit$counted <- fitting_rows(study) & !fit$alone & is.finite(misses)
  if (!any(fit$counted)) {
    fit$counted <- fitting_rows(study)
  }
  fit$profile <- noise_profile(study, fit, misses)
  fit$scale <- noise_at(fit$profile, study$x, fit$held)
  fit$z <- misses / fit$scale
  z <- fit$z[fit$counted]
  # Skewed noise has a different tail on each side.
  fit$tails <- lapply(c(-1, 1), function(side) {
    own <- if (sum(side * z > 0) >= 50) z[side * z > 0] else z
    tail_model(own, z)
  })
  fit
}

# The noise's size, from a regression of absolute misses on the model's columns,
# or on its prediction if they are many. It is flat unless that is clearly
# wrong.
noise_profile <- function(study, fit, misses) {
  UseMethod("noise_profile", study$outcome)
}

#' @export
noise_profile.whylm_classes <- function(study, fit, misses) {
  list(size = 1)
}

#' @export
noise_profile.whylm_outcome <- function(study, fit, misses) {
  rows <- fit$counted
  flat <- list(size = max(robust_sd(misses[rows]), 1e-300))
  sizes <- pmin(abs(misses[rows]) / flat$size, 4)
  # A row that the fit has set aside may lie anywhere.
  trusted <- as.double(fit$w[rows] > 0)
  by_columns <- ncol(study$x) <= sum(rows) / 100
  basis <- noise_basis(by_columns, study$x, fit$held)[rows, , drop = FALSE]
  slopes <- ridge_solve(basis, sizes, trusted, 1e-8)$slopes
  fitted <- c(core_multiply(basis, slopes))[trusted > 0]
  sizes <- sizes[trusted > 0]
  gain <- sum((sizes - mean(sizes))^2) / sum((sizes - fitted)^2) - 1
  df <- c(
    max(ncol(basis) - 1 - by_columns, 1),
    max(length(sizes) - ncol(basis), 1)
  )
  p <- core_f_p_value(max(gain, 0) * df[[2]] / df[[1]], df[[1]], df[[2]])
  if (!isTRUE(p < 0.01)) {
    return(flat)
  }
  profile <- list(
    size = 1,
    by_columns = by_columns,
    slopes = slopes,
    limits = c(max(0.4 * mean(sizes), min(fitted)), max(fitted))
  )
  relative <- noise_at(profile, study$x, fit$held)[rows]
  replace(profile, "size", robust_sd(misses[rows] / relative))
}

noise_basis <- function(by_columns, x, eta) {
  cbind(1, if (by_columns) x else eta)
}

noise_at <- function(profile, x, eta) {
  if (is.null(profile$slopes)) {
    return(rep(profile$size, length(eta)))
  }
  sizes <- core_multiply(
    noise_basis(profile$by_columns, x, eta),
    profile$slopes
  )
  profile$size * pmin(pmax(c(sizes), profile$limits[[1]]), profile$limits[[2]])
}

# Student's t that matches the shoulders of one `side` of the misses, or a
# Gaussian unless there are clearly too many of them. A few gross errors have no
# say.
tail_model <- function(side, all) {
  z <- abs(side)
  shoulders <- sum(z > 2.5 & z < 5)
  if (
    stats::pbinom(shoulders - 1, length(z), 0.015, lower.tail = FALSE) > 0.01
  ) {
    ordinary <- all[abs(all) < 4]
    return(list(
      scale = max(sqrt(mean(ordinary^2)), 0.5, na.rm = TRUE),
      df = max(length(ordinary) - 1, 1),
      heavy = FALSE
    ))
  }
  middle <- max(stats::median(z), 0.1)
  ratio <- stats::quantile(z, 0.975, names = FALSE) / middle
  choices <- c(3, 4, 5, 7, 10, 20)
  df <- choices[[which.min(abs(
    stats::qt(0.9875, choices) / stats::qt(0.75, choices) - ratio
  ))]]
  list(scale = middle / stats::qt(0.75, df), df = df, heavy = TRUE)
}

tail_field <- function(fit, z, name) {
  ifelse(z > 0, fit$tails[[2]][[name]], fit$tails[[1]][[name]])
}

# The share of rows that chance would miss as badly as `z`.
miss_probability <- function(study, fit, z) {
  UseMethod("miss_probability", study$outcome)
}

#' @export
miss_probability.whylm_outcome <- function(study, fit, z) {
  sizes <- abs(z) / tail_field(fit, z, "scale")
  2 * stats::pt(-sizes, tail_field(fit, z, "df"))
}

#' @export
miss_probability.whylm_classes <- function(study, fit, z) {
  likelihood <- exp(-fit$z[fit$counted]^2 / 2)
  risks <- sort(pmin(likelihood, 1 - likelihood))
  p <- exp(-z^2 / 2)
  # A row counts once, whether or not it is among those.
  surer <- findInterval(p * (1 - 1e-9), risks)
  (p + c(0, cumsum(risks))[surer + 1]) / length(risks)
}

#' @export
miss_probability.whylm_one_class <- function(study, fit, z) {
  pmin(study$outcome$among * NextMethod(), 1)
}

has_heavy_tail <- function(study, fit, z) {
  UseMethod("has_heavy_tail", study$outcome)
}

#' @export
has_heavy_tail.whylm_outcome <- function(study, fit, z) {
  tail_field(fit, z, "heavy")
}

#' @export
has_heavy_tail.whylm_classes <- function(study, fit, z) {
  FALSE
}
