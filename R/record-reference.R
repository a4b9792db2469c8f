# The reference: a fit that faulty rows cannot bend, against which rows are
# judged.

# The study with its `reference` fit and the scorer of its `cells`, for the rows
# as they stand.
judged <- function(study) {
  UseMethod("judged", study$outcome)
}

#' @export
judged.whylm_outcome <- function(study) {
  study <- with_reference(amend_study(study, wild = wild_rows(study)))
  amend_study(study, cells = cell_model(study))
}

wild_rows <- function(study) {
  predictors <- cell_values(study, setdiff(study$numeric, study$response))
  seq_along(study$y) %in% core_wild_rows(predictors, which(study$sampled))
}

with_reference <- function(study) {
  UseMethod("with_reference", study$outcome)
}

#' @export
with_reference.whylm_outcome <- function(study) {
  amend_study(study, reference = reference_fit(study, study$wild))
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
  steps <- if (is_additive(study)) 5 else 9
  fit <- scoring_fit(study, start, steps, study$outcome$downweighting)
  fit$predictions <- study$family$linkinv(fit$held)
  with_noise(study, fit)
}
