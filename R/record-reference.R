# The reference: a fit that faulty rows cannot bend, against which rows are
# judged.

# The study with its `reference` fit and the scorer of its `cells`, for the rows
# as they stand.
judged <- function(study) {
  predictors <- cell_values(study, setdiff(study$numeric, study$response))
  wild <- core_wild_rows(predictors, which(study$sampled))
  wild <- seq_along(study$y) %in% wild
  study <- amend_study(
    study,
    wild = wild,
    reference = reference_fit(study, wild)
  )
  amend_study(study, cells = cell_model(study))
}

has_plain_response <- function(study) {
  all(
    is_additive(study),
    study$has_own_columns,
    study$numeric_response,
    is.symbol(study$record$spec$calls[[1]]),
    study$offset == 0
  )
}

# It starts without the `wild` rows, whose leverage could hide them. Huber's
# weights then settle it, and Tukey's cut off what is still far away.
reference_fit <- function(study, wild) {
  rows <- fitting_rows(study)
  start <- if (mean(wild[rows]) < 0.4) rows & !wild else rows
  retrust <- function(eta, step) {
    misses <- abs(raw_misses(study, study$y, eta, study$weights))
    misses[is.na(misses)] <- Inf
    start * row_trust(study, misses, start, step)
  }
  fit <- scoring_fit(
    study,
    start + 0,
    if (is_additive(study)) 5 else 9,
    retrust
  )
  fit$predictions <- study$family$linkinv(fit$held)
  with_noise(study, fit)
}

# How far each row counts at this `step`, given the sizes of its `misses`.
row_trust <- function(study, misses, start, step) {
  UseMethod("row_trust", study$outcome)
}

#' @export
row_trust.whylm_outcome <- function(study, misses, start, step) {
  # Residuals are smaller than errors, by the share of rows that columns use.
  room <- sqrt(max(1 - ncol(study$x) / sum(start), 0.1))
  z <- misses / max(robust_sd(misses[start]) / room, 1e-300)
  if (step < 4) pmin(1.345 / z, 1) else pmax(1 - (z / 6)^2, 0)^2
}

#' @export
row_trust.whylm_classes <- function(study, misses, start, step) {
  likelihood <- exp(-misses^2 / 2)
  if (step > 3) likelihood / (likelihood + label_slips) else 1
}
