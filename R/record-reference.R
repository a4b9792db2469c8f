# The reference: a fit that faulty rows cannot bend, against which rows are
# judged.

# The study with its `reference` fit and the scorer of its `cells`, for the rows
# as they stand.
judged <- function(study) {
  predictors <- cell_values(study, setdiff(study$numeric, study$response))
  wild <- core_wild_rows(predictors, which(study$sampled))
  study$wild <- seq_along(study$y) %in% wild
  study$reference <- reference_fit(study, study$wild)
  study$cells <- cell_model(study)
  study
}

has_plain_response <- function(study) {
  all(
    is_additive(study),
    study$record$has_algebra,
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
    if (!study$graded) {
      likelihood <- exp(-misses^2 / 2)
      return(
        start * if (step > 3) likelihood / (likelihood + label_slips) else 1
      )
    }
    # Residuals are smaller than errors, by the share of rows that columns use.
    room <- sqrt(max(1 - ncol(study$x) / sum(start), 0.1))
    z <- misses / max(robust_sd(misses[start]) / room, 1e-300)
    start * if (step < 4) pmin(1.345 / z, 1) else pmax(1 - (z / 6)^2, 0)^2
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
