# Two-stage least squares as a model for the tools.

#' @rawNamespace S3method(predict_rows, whylm_iv, predict_rows.whylm_ols)
#' @rawNamespace S3method(model_scorer, whylm_iv, model_scorer.whylm_ols)
NULL

#' @export
held_out.whylm_iv <- function(fit, block, validation) {
  refitted <- function(training, test) {
    other <- unless_refused(iv_fields(fold_block(training), fit$spec, training))
    if (is.null(other)) NA else score_rows(other, test, quiet = TRUE)$fit
  }
  errors <- errors_by_refit(block, validation, refitted)
  note <- NULL
  if (!is.null(validation$folds) && !predicts_most(errors, validation)) {
    note <- describe_own_terms(validation)
    validation <- replace(new_validation("leave-one-out"), "default", TRUE)
    errors <- errors_by_refit(block, validation, refitted)
  }
  validation$label <- refit_label(validation)
  residuals <- unname(take_rows(fit$residuals, block$counted))
  new_held_out(residuals, errors, validation, note)
}

#' @export
least_squares_fit.whylm_iv <- function(fit, purpose) {
  frame_block(fit, purpose)
  NULL
}

#' @export
linear_stand_in.whylm_iv <- function(fit, coefficients) {
  abort(
    "no_algebra",
    "This rests on least squares, and would mislead for a fit with
     instruments.",
    i = "{.fn audit}, {.fn why}, {.fn explain} and {.fn evaluate} allow for
         them, and {.fn summary} tests them."
  )
}

# An endogenous term is related to the residuals by design, and a change that
# predicts better may spoil its coefficient.
#' @export
unsuited_causes.whylm_iv <- function(fit) {
  terms <- c("omitted", "time", "curve", "interaction", "subgroup", "scale")
  c(terms, "shift", "capped", "missing rows", "confounded", "influential")
}
