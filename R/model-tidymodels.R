#' Use whylm from tidymodels
#'
#' With parsnip loaded, `linear_reg()`, `logistic_reg()` and `multinom_reg()`
#' have the engine `"whylm"`, which calls [fit_ols()] or [fit_glm()]. Engine
#' arguments such as `vcov` are passed on, as are case weights. The first
#' predicts numbers and their intervals, and the second classes, probabilities
#' and their intervals. The third predicts classes and probabilities.
#'
#' Every tool takes the fitted model or workflow, with this engine, `"lm"` or
#' `"glm"`, and rows as they were before any recipe. Scores and evidence are in
#' terms of the columns that the recipe makes.
#'
#' Predictions are those of the workflow's own `predict()`, row for row. A step
#' that changes the response is applied to new rows even if they skip it, so
#' errors are on the model's scale. A tailor's threshold is the cutoff. After
#' any other adjustment, the tools work from predictions alone, as for
#' [wrap_model()], and [explain()] is refused.
#'
#' The rules that [find_slices()] finds in new rows are for those rows as given.
#' For another engine, see [wrap_model()].
#'
#' @name whylm_engine
#' @examplesIf rlang::is_installed("parsnip")
#' model <- parsnip::set_engine(parsnip::linear_reg(), "whylm", vcov = "HC3")
#' fit <- parsnip::fit(model, mpg ~ wt + hp, mtcars)
#' explain(fit, mtcars[1, ])
NULL

register_engines <- function(...) {
  if ("whylm" %in% parsnip::show_engines("linear_reg")$engine) {
    return(invisible())
  }
  bounds <- function(results, object) {
    new_tibble(list(
      .pred_lower = unname(results[, "lwr"]),
      .pred_upper = unname(results[, "upr"])
    ))
  }
  interval <- function(kind) {
    prediction_module(bounds, interval = kind, level = quote(level))
  }
  register_engine(
    "linear_reg",
    "regression",
    "fit_ols",
    numeric = prediction_module(),
    conf_int = interval("confidence"),
    pred_int = interval("prediction")
  )
  register_engine(
    "logistic_reg",
    "classification",
    "fit_glm",
    class = prediction_module(type = "class"),
    prob = prediction_module(class_columns, type = "response"),
    conf_int = prediction_module(
      class_bounds,
      type = "response",
      interval = "confidence",
      level = quote(level)
    )
  )
  register_engine(
    "multinom_reg",
    "classification",
    "fit_glm",
    defaults = list(family = "multinomial"),
    class = prediction_module(type = "class"),
    prob = prediction_module(class_columns, type = "response")
  )
}

# A level that training lacked has no probability.
class_columns <- function(results, object, first = results) {
  columns <- rep(list(0 * unname(cbind(results)[, 1])), length(object$lvl))
  if (is.matrix(results)) {
    at <- match(colnames(results), object$lvl)
    columns[at] <- lapply(asplit(results, 2), as.vector)
    return(new_tibble(setNames(columns, object$lvl)))
  }
  at <- match(as.character(object$fit$spec$classes$labels), object$lvl)
  columns[at] <- list(1 - unname(first), unname(results))
  new_tibble(setNames(columns, object$lvl))
}

class_bounds <- function(results, object) {
  bound <- function(own, other, name) {
    columns <- class_columns(results[, own], object, results[, other])
    setNames(as.list(columns), paste0(name, object$lvl))
  }
  columns <- c(
    bound("lwr", "upr", ".pred_lower_"),
    bound("upr", "lwr", ".pred_upper_")
  )
  new_tibble(columns[order(rep(seq_along(object$lvl), 2))])
}

# `...` has a prediction_module() for each type of prediction.
register_engine <- function(model, mode, fitter, ..., defaults = list()) {
  engine <- list(model = model, mode = mode, eng = "whylm")
  register <- function(setter, ...) do.call(setter, c(engine, list(...)), TRUE)
  register(parsnip::set_model_engine)
  register(parsnip::set_dependency, pkg = "whylm")
  register(
    parsnip::set_fit,
    value = list(
      interface = "formula",
      protect = c("formula", "data", "weights"),
      func = c(pkg = "whylm", fun = fitter),
      defaults = defaults
    )
  )
  register(
    parsnip::set_encoding,
    options = list(
      predictor_indicators = "none",
      compute_intercept = FALSE,
      remove_intercept = FALSE,
      allow_sparse_x = FALSE
    )
  )
  modules <- list(..., raw = prediction_module())
  for (type in names(modules)) {
    register(parsnip::set_pred, type = type, value = modules[[type]])
  }
}

prediction_module <- function(post = NULL, ...) {
  list(
    pre = NULL,
    post = post,
    func = c(fun = "predict"),
    args = list(object = quote(object$fit), newdata = quote(new_data), ...)
  )
}
