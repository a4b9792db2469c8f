# An improved model under R's own generics.

#' @rdname improve
#' @param object,x A model from `improve()`.
#' @param newdata A data frame of rows to predict. The default is the training
#'   rows.
#' @param type `"response"`, `"class"` for two classes, or `"link"` for the
#'   scale on which the effects add up.
#' @param interval `"none"`, or `"prediction"` for a matrix with columns `fit`,
#'   `lwr` and `upr`.
#' @param level A number between 0 and 1: the share of new responses that the
#'   intervals should hold.
#' @param weights `NULL`, numbers or a one-sided formula: the weights of the new
#'   rows, as in [predict.whylm_ols()].
#' @param ... Not used.
#' @export
predict.whylm_improved <- function(
  object,
  newdata = NULL,
  type = "response",
  interval = "none",
  level = 0.95,
  weights = NULL,
  ...
) {
  check_dots_from_user(...)
  type <- check_choice(type, c("response", "link", "class"))
  interval <- check_choice(interval, c("none", "prediction"))
  check_probability(level)
  if (interval != "none" && type != "response") {
    abort(
      "argument",
      "A prediction interval is in the response's own units.",
      i = "Use {.code type = \"response\"}."
    )
  }
  fit <- as_model(object)
  newdata <- prepared_rows(fit, newdata)
  block <- if (is.null(newdata)) {
    frame_block(fit)
  } else {
    improved_rows(fit, newdata, "none")
  }
  warn_of_new_levels(fit, block)
  found <- improved_eta(fit, block)
  if (type != "link") {
    found <- on_response_scale(fit$additive$scale, found)
  }
  if (interval == "prediction") {
    found <- improved_bounds(fit, block, found, level, weights)
  }
  found <- pad_and_name(found, block)
  if (is.null(newdata)) {
    found <- stats::napredict(fit[["dropped"]], found)
  }
  if (type == "class") predict_class(found, fit$spec) else found
}

# A new level may be a slip of spelling.
warn_of_new_levels <- function(fit, block) {
  measures <- Filter(function(x) x$kind == "level", fit$additive$measures)
  values <- measure_values(measures, fit$spec, block$inputs)
  unseen <- unique(field_of(measures, "variable", "")[vapply(
    values,
    anyNA,
    NA
  )])
  if (length(unseen) > 0) {
    warn(
      "new_level",
      "{.var {unseen}} {?has/have} a level that the training data lacked.",
      i = if (is.null(fit$additive[["short"]])) {
        "It is given the average effect. {.fn check_data} lists such levels."
      } else {
        "Its rows get no prediction. {.fn check_data} lists such levels."
      }
    )
  }
}

#' @export
fitted.whylm_improved <- function(object, ...) {
  predict(object)
}

#' @export
residuals.whylm_improved <- function(object, type = "response", ...) {
  check_dots_from_user(...)
  check_choice(type, "response")
  predictions <- predict(object)
  y <- stats::naresid(object[["dropped"]], frame_block(object)$y)
  setNames(y - predictions, names(predictions))
}

#' @export
weights.whylm_improved <- function(object, ...) {
  weights <- frame_block(object)$weights
  if (!is.null(weights)) stats::napredict(object[["dropped"]], weights)
}

#' @export
terms.whylm_improved <- function(x, ...) {
  terms(formula(x))
}

#' @export
nobs.whylm_improved <- function(object, ...) {
  object$solution$n
}

#' @export
formula.whylm_improved <- function(x, ...) {
  x$additive[["formula"]] %||% own_formula(x)
}

#' @export
coef.whylm_improved <- function(object, ...) {
  short <- object$additive[["short"]]
  if (is.null(short)) {
    abort(
      "no_algebra",
      "An improved model's effects are curves, with no single coefficients.",
      i = "{.fn plot} draws them and {.fn explain} scores them. For a formula
           with coefficients, give {.fn improve} {.arg max_terms}."
    )
  }
  coef(short)
}

# What a linear model's algebra would say of shapes that were searched for.
#' @rawNamespace S3method(stats::anova, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::confint, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::cooks.distance, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::deviance, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::df.residual, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::drop1, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::hatvalues, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::logLik, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::model.matrix, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::rstandard, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::rstudent, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::sigma, whylm_improved, refuse_algebra)
#' @rawNamespace S3method(stats::vcov, whylm_improved, refuse_algebra)
refuse_algebra <- function(...) {
  abort(
    "no_algebra",
    "An improved model has no tests, covariance, likelihood or leverages, as
     they would ignore the search that chose it.",
    i = "{.fn evaluate} gives held-out errors, by which to compare models.",
    i = "For tests, give {.fn improve} {.arg max_terms}, and fit its
         {.fn formula} to fresh rows."
  )
}
