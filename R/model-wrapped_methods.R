# A wrapped model, as the tools and predict() see it.

#' @export
predict_rows.whylm_wrapped <- function(fit, newdata = NULL, response = "none") {
  if (is.null(newdata)) {
    return(with_predictions(training_block(fit), fit$predictions))
  }
  frame <- new_frame(fit$spec, newdata, response, lenient = TRUE)
  data <- replace(frame$data, names(frame$inputs), frame$inputs)
  at <- fit$spec$predictors
  frame$values[at] <- fill_gaps(frame$values[at], fit$fills)
  block <- with_predictions(
    amend_block(asked_block(fit$spec, frame), inputs = as.list(data)),
    run_predictor(fit$predictor, data)
  )
  take_block_rows(block, which(is.finite(block$prediction)))
}

#' @export
held_out.whylm_wrapped <- function(fit, block, validation) {
  if (!validation$default) {
    abort(
      "argument",
      "A wrapped model cannot be fitted again, so it takes no {.arg folds}.",
      i = "Its rows are already held out."
    )
  }
  block <- with_predictions(block, fit$predictions)
  new_held_out(
    NULL,
    block_errors(block),
    new_validation("held-out"),
    fit[["note"]],
    block$probabilities
  )
}

#' @export
least_squares_fit.whylm_wrapped <- function(fit, purpose) {
  NULL
}

#' @export
model_scorer.whylm_wrapped <- function(fit) {
  abort_no_algebra("`explain()`")
}

#' @export
predict.whylm_wrapped <- function(
  object,
  newdata = NULL,
  type = "response",
  ...
) {
  check_dots_from_user(...)
  by_class <- check_choice(type, c("response", "class")) == "class"
  block <- predict_rows(object, newdata)
  if (!by_class) {
    return(pad_and_name(block_predictions(block), block))
  }
  predictions <- pad_and_name(block$prediction, block)
  if (is.null(object$spec$categories)) {
    return(predict_class(predictions, object$spec))
  }
  setNames(class_of(outcome_of(object), predictions), names(predictions))
}

#' @export
nobs.whylm_wrapped <- function(object, ...) {
  object$solution$n
}
