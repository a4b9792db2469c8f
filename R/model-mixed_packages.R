# What emmeans, marginaleffects and modelsummary need to know of a mixed model.

# nolint start: object_name_linter.
# Marginal means are over the groups, and so come from the fixed effects.
#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_mixed <- function(object, trms, xlev, grid, ...) {
  spec <- amend_spec(object$spec, grouping = NULL)
  spec$predictors <- predictor_positions(spec$terms)
  block <- new_rows(spec, grid)
  kept <- !is.na(coef(object))
  x <- core_materialise(design_view(spec, block))
  root <- coefficient_root(object)[kept, , drop = FALSE]
  null_space <- object$solution$null_space
  list(
    X = x,
    bhat = coef(object),
    nbasis = if (all(kept)) matrix(NA) else qr.Q(qr(null_space)),
    V = tcrossprod(root),
    dffun = function(k, dfargs) dfargs$of(k),
    dfargs = list(of = df_function(root, object$covariance)),
    misc = list()
  )
}

#' @exportS3Method emmeans::recover_data
recover_data.whylm_mixed <- function(object, data = NULL, ...) {
  emmeans::recover_data(
    object$call[names(object$call) %in% c("", "formula")],
    stats::delete.response(terms(object)),
    NULL,
    data = data %||% get_data.whylm_joint(object),
    pwts = if (is.null(data)) weights(object),
    ...
  )
}

#' @exportS3Method marginaleffects::get_coef
get_coef.whylm_mixed <- function(model, ...) {
  fixef.whylm_mixed(model)
}

#' @exportS3Method marginaleffects::set_coef
set_coef.whylm_mixed <- function(model, coefs, ...) {
  model$coefficients[!is.na(model$coefficients)] <- coefs
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.whylm_mixed <- function(model, vcov = NULL, ...) {
  if (is.matrix(vcov)) {
    vcov
  } else if (!isFALSE(vcov)) {
    stats::vcov(model, complete = FALSE, vcov = if (!isTRUE(vcov)) vcov)
  }
}

#' @exportS3Method marginaleffects::get_predict
get_predict.whylm_mixed <- function(
  model,
  newdata = NULL,
  re.form = NULL,
  ...
) {
  values <- unname(predict(model, newdata, re.form = re.form))
  data.frame(
    rowid = newdata[["rowid"]] %||% seq_along(values),
    estimate = values
  )
}

#' @exportS3Method insight::find_formula
find_formula.whylm_mixed <- function(x, ...) {
  found <- find_formula.whylm_joint(x)
  bars <- split_random_terms(formula(x)[[3]])$random
  random <- lapply(bars, function(bar) {
    stats::as.formula(call("~", bar), baseenv())
  })
  found$random <- if (length(random) == 1) random[[1]] else random
  found
}
# nolint end

#' @rawNamespace S3method(insight::find_statistic, whylm_mixed,
#'   find_statistic.whylm_ols)
#' @rawNamespace S3method(insight::get_data, whylm_mixed, get_data.whylm_joint)
#' @rawNamespace S3method(marginaleffects::sanitize_model_specific, whylm_mixed,
#'   sanitize_model_specific.whylm_joint)
#' @rawNamespace S3method(parameters::model_parameters, whylm_mixed,
#'   model_parameters.whylm_joint)
#' @rawNamespace S3method(performance::model_performance, whylm_mixed,
#'   model_performance.whylm_joint)
NULL
