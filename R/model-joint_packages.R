# What emmeans, marginaleffects and modelsummary need to know of a fit with
# several linear predictors.

# nolint start: object_name_linter, object_length_linter.
#' @exportS3Method emmeans::recover_data
recover_data.whylm_joint <- function(object, data = NULL, ...) {
  spec <- object$spec
  # An offset's inputs are covariates here, since predictions include it.
  inputs <- lapply(unlist(spec$uses[spec$offsets]), as.symbol)
  right <- sum_of_terms(c(lapply(labels(spec$terms), str2lang), inputs), TRUE)
  terms <- terms(stats::as.formula(call("~", right), live_environment(object)))
  rows <- data %||% training_data(object)
  call <- object$call[names(object$call) %in% c("", "formula")]
  emmeans::recover_data(
    call,
    terms,
    NULL,
    data = as.data.frame(as.list(rows), optional = TRUE),
    pwts = if (is.null(data)) weights(object),
    ...
  )
}

# The estimates are the grid's own predictions, so averages and contrasts are on
# their scale. `mode` is a type of predict(), or one of emmeans's names for it.
#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_joint <- function(object, trms, xlev, grid, mode = NULL, ...) {
  latent <- object$family$family %in% c("ordinal", "censored")
  mode <- mode %||% if (latent) "link" else "response"
  type <- switch(
    mode,
    prob = "response",
    latent = ,
    linear.predictor = "link",
    mode
  )
  type <- check_choice(type, setdiff(prediction_types(object), "class"), "mode")
  block <- new_rows(object$spec, grid)
  values <- joint_predict(object, block, type)
  u <- prediction_slopes(object, block, type)
  misc <- list(
    estName = if (is.matrix(values) && type != "link") "prob" else "emmean"
  )
  if (is.matrix(values)) {
    misc$ylevs <- setNames(list(colnames(values)), object$spec$response)
  }
  known <- !is.na(c(values))
  list(
    X = diag(length(values)),
    bhat = c(values),
    nbasis = if (all(known)) {
      matrix(NA)
    } else {
      diag(length(values))[, !known, drop = FALSE]
    },
    V = combination_covariance(u[known, , drop = FALSE], object$covariance),
    dffun = function(k, dfargs) dfargs$df,
    dfargs = list(df = object$covariance$df),
    misc = misc
  )
}

# Predictions also depend on any scale, so it counts as a coefficient here.
#' @exportS3Method marginaleffects::get_coef
get_coef.whylm_joint <- function(model, ...) {
  model$joint$values
}

#' @exportS3Method marginaleffects::set_coef
set_coef.whylm_joint <- function(model, coefs, ...) {
  model$joint$values[] <- coefs
  model
}

#' @exportS3Method marginaleffects::get_vcov
get_vcov.whylm_joint <- function(model, vcov = NULL, ...) {
  if (isFALSE(vcov) || is.matrix(vcov)) {
    return(if (is.matrix(vcov)) vcov)
  }
  covariance <- with_vcov(model, if (!isTRUE(vcov)) vcov)$covariance
  names <- names(model$joint$values)
  `dimnames<-`(
    combination_covariance(covariance$root, covariance),
    list(names, names)
  )
}

#' @exportS3Method marginaleffects::get_predict
get_predict.whylm_joint <- function(model, newdata = NULL, type = NULL, ...) {
  values <- predict(model, newdata, type %||% "response")
  rows <- newdata[["rowid"]] %||% seq_len(NROW(values))
  found <- data.frame(rowid = rep_len(rows, length(values)))
  if (is.matrix(values)) {
    found$group <- factor(colnames(values)[col(values)], colnames(values))
  }
  found$estimate <- as.vector(values)
  found
}

# It takes only the classes that it lists, and has no methods for this one.
#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.whylm_joint <- function(model, ...) {
  structure(model, class = union(class(model), "truncreg"))
}

#' @exportS3Method insight::get_data
get_data.whylm_joint <- function(x, ...) {
  as.data.frame(as.list(training_data(x)), optional = TRUE)
}

#' @exportS3Method insight::find_formula
find_formula.whylm_joint <- function(x, ...) {
  structure(
    list(conditional = formula(terms(x))),
    class = c("insight_formula", "list")
  )
}

#' @exportS3Method parameters::model_parameters
model_parameters.whylm_joint <- function(model, ci = 0.95, vcov = NULL, ...) {
  shown <- !is.null(ci)
  table <- tidy(
    model,
    conf.int = shown,
    conf.level = ci %||% 0.95,
    exponentiate = isTRUE(list(...)[["exponentiate"]]),
    vcov = if (!is.matrix(vcov)) vcov
  )
  columns <- c(
    Parameter = "term",
    Coefficient = "estimate",
    SE = "std.error",
    if (shown) c(CI_low = "conf.low", CI_high = "conf.high"),
    z = "statistic",
    p = "p.value"
  )
  table <- setNames(as.list(table)[columns], names(columns))
  structure(new_data_frame(table, class = "parameters_model"), ci = ci)
}

#' @exportS3Method performance::model_performance
model_performance.whylm_joint <- function(model, ...) {
  new_data_frame(
    as.list(glance(model))[c("AIC", "BIC", "logLik")],
    class = "performance_model"
  )
}
# nolint end

#' @rawNamespace S3method(insight::find_statistic, whylm_joint,
#'   find_statistic.whylm_glm)
NULL
