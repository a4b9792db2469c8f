# Whatever a user passes as a model, as one that implements the interface.

as_model <- function(fit) {
  current_fit(fit) %||% convert_model(fit)
}

convert_model <- function(fit) {
  UseMethod("convert_model")
}

is_known_model <- function(fit) {
  inherits(fit, "whylm_fit") || class(fit)[[1]] %in% c("lm", "aov", "glm")
}

# For what only a fit with a covariance can answer.
as_tested_fit <- function(fit) {
  fit <- as_model(fit)
  if (is.null(fit[["covariance"]])) {
    abort(
      "argument",
      "This needs a fit from {.fn fit_ols} or {.fn lm}.",
      i = "For a lasso, {.fn refit} gives one, and {.fn stability} gives tests."
    )
  }
  fit
}
