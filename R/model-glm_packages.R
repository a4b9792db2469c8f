# Other packages know how to read a glm. These methods add what a glm lacks: a
# robust covariance's degrees of freedom, and infinite coefficients.

# nolint start: object_name_linter, object_length_linter.
#' @exportS3Method lmtest::coeftest
coeftest.whylm_glm <- function(x, vcov. = NULL, df = NULL, ...) {
  if (!is.null(vcov.) || !is.null(df)) {
    return(lmtest::coeftest.default(x, vcov., df %||% Inf, ...))
  }
  result <- coeftest.whylm_ols(x, ...)
  table <- glm_table(x, 0.95)
  at <- match(rownames(result), x$spec$names)
  result[, 3:4] <- c(table$statistic[at], table$p_value[at])
  result
}

#' @exportS3Method lmtest::coefci
coefci.whylm_glm <- function(
  x,
  parm = NULL,
  level = 0.95,
  vcov. = NULL,
  df = NULL,
  ...
) {
  if (is.null(vcov.) && is.null(df)) {
    return(confint(x, parm, level, method = "wald"))
  }
  lmtest::coefci.default(x, parm, level, vcov., df %||% Inf, ...)
}

#' @exportS3Method lmtest::waldtest
waldtest.whylm_glm <- function(object, ..., vcov = NULL) {
  if (has_residual_df(object) || !is.null(vcov)) {
    return(NextMethod())
  }
  table <- compare_deviances(changed_models(object, list(...)), "F")
  structure(
    table[!names(table) %in% c("Resid. Dev", "Deviance")],
    heading = c("Wald test\n", attr(table, "heading")[-1])
  )
}

# Under separation, means that rest on an infinite coefficient are not
# estimable.
#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_glm <- function(object, trms, xlev, grid, ...) {
  limit <- structure(working_fields(object), class = class(object))
  emm_basis.whylm_ols(limit, trms, xlev, grid, ...)
}

# Its derivatives need finite coefficients, though predictions still go to their
# limits. Only a plain glm gets intervals that stay in range.
#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.whylm_glm <- function(
  model,
  calling_function = "",
  ...
) {
  if (!is.null(model[["separation"]])) {
    if (!identical(calling_function, "hypotheses")) {
      model$coefficients <- working_fields(model)$coefficients
    }
    return(model)
  }
  if (is_plain_glm(model) && identical(calling_function, "predictions")) {
    as_glm(model)
  } else {
    model
  }
}

#' @exportS3Method car::Anova
Anova.whylm_glm <- function(mod, ..., type = "II") {
  if ("vcov." %in% ...names() || is_classical(mod) && !mod$problem$firth) {
    return(NextMethod())
  }
  if (has_residual_df(mod) && !anyNA(vcov(mod))) {
    return(NextMethod(test.statistic = "Wald"))
  }
  wald_anova(mod, type)
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.whylm_glm <- function(model, ...) {
  if (suits_car(model, ...)) {
    NextMethod()
  } else {
    linearHypothesis.whylm_ols(model, ...)
  }
}

#' @exportS3Method insight::find_statistic
find_statistic.whylm_glm <- function(x, ...) {
  if (identical(x$covariance$df, Inf)) "z-statistic" else "t-statistic"
}

#' @exportS3Method insight::get_varcov
get_varcov.whylm_glm <- function(x, ..., vcov = NULL) {
  if (is.null(vcov)) {
    return(stats::vcov(x, complete = FALSE))
  }
  insight::get_varcov(as_glm(x), ..., vcov = vcov)
}
# nolint end

#' @rawNamespace S3method(df.residual, whylm_glm, df.residual.whylm_ols)
#' @rawNamespace S3method(car::vif, whylm_glm, vif.whylm_ols)
#' @rawNamespace S3method(performance::check_collinearity, whylm_glm,
#'   check_collinearity.whylm_ols)
#' @rawNamespace S3method(insight::get_df, whylm_glm, get_df.whylm_ols)
#' @rawNamespace S3method(parameters::model_parameters, whylm_glm,
#'   model_parameters.whylm_ols)
NULL

is_plain_glm <- function(model) {
  class(model)[[1]] == "whylm_glm" &&
    inherits(model, "glm") &&
    is_classical(model) &&
    !is_selected(model) &&
    !model$problem$firth
}
