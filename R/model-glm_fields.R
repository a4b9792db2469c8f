# Being a glm: the fields that other code reads, built on first use, and the
# methods whose glm versions would build them needlessly.

glm_field <- function(fit, name, exact) {
  if (is.null(.subset2(fit, "model"))) {
    return(lazy_field(fit, name, exact))
  }
  switch(
    name,
    qr = cached(fit, "qr", linpack_qr(fit, working_rows(fit, prior = TRUE))),
    effects = cached(
      fit,
      "effects",
      linpack_effects(fit, working_rows(fit, prior = TRUE))
    ),
    R = {
      upper <- qr.R(fit$qr)
      `rownames<-`(upper, colnames(upper)[seq_len(nrow(upper))])
    },
    formula = formula(fit),
    data = transient(fit)$data %||% training_data(fit),
    lazy_field(fit, name, exact)
  )
}

#' @export
`$.whylm_glm` <- function(x, name) {
  if (name == "call") {
    return(call_for(x, sys.parent()))
  }
  glm_field(x, name, exact = FALSE)
}

#' @export
`[[.whylm_glm` <- function(x, i, ..., exact = TRUE) {
  name <- if (is.numeric(i)) names(x)[i] else i
  if (length(i) == 1 && !is.na(name)) {
    glm_field(x, name, exact)
  } else {
    NextMethod()
  }
}

#' @export
formula.whylm_glm <- function(x, ...) {
  formula(terms(x))
}

#' @export
model.frame.whylm_glm <- function(formula, ...) {
  if (inherits(formula, "whylm_stream")) {
    abort_no_rows("`model.frame()`")
  }
  changed_frame(formula, list(...)) %||% NextMethod()
}

#' @rawNamespace S3method("$<-", whylm_glm, "$<-.whylm_ols")
#' @rawNamespace S3method(getCall, whylm_glm, getCall.whylm_ols)
#' @rawNamespace S3method(labels, whylm_glm, labels.whylm_ols)
#' @rawNamespace S3method(model.matrix, whylm_glm, model.matrix.whylm_ols)
#' @rawNamespace S3method(qr, whylm_glm, qr.whylm_ols)
#' @rawNamespace S3method(update, whylm_glm, update.whylm_ols)
#' @rawNamespace S3method(variable.names, whylm_glm, variable.names.whylm_ols)
NULL

#' @export
residuals.whylm_glm <- function(object, type = "deviance", ...) {
  type <- check_choice(
    type,
    c("deviance", "pearson", "working", "response", "partial")
  )
  fit <- fit_fields(object)
  if (is.null(fit[["model"]])) {
    abort_no_rows("`residuals()`")
  }
  codes <- fit$problem$family$codes
  values <- if (type == "pearson") {
    fit$residuals * sqrt(fit$weights) * sign(link_slope(fit))
  } else if (type == "deviance" && !is.null(codes)) {
    eta <- fit$linear.predictors
    name_rows(
      core_deviance_residuals(eta, fit$y, fit$prior.weights, codes),
      names(eta)
    )
  } else {
    return(NextMethod(type = type))
  }
  stats::naresid(fit$na.action, values)
}

link_slope <- function(fit) {
  fit$family$mu.eta(replace(fit$linear.predictors, fit$weights == 0, 1))
}

# What influence(do.coef = FALSE) returns.
glm_influence <- function(fit) {
  counted <- fit$prior.weights > 0
  bare <- fit
  bare$na.action <- NULL
  deviance <- residuals(bare)[counted]
  h <- setNames(working_leverages(fit), names(deviance))
  saved <- ifelse(h < 1, deviance^2 / (1 - h), 0)
  sigma <- sqrt(pmax(fit$deviance - saved, 0) / (fit$df.residual - 1))
  pad <- function(values, fill) {
    values <- stats::naresid(fit$na.action, values)
    replace(values, is.na(values) & !is.nan(values), fill)
  }
  list(
    hat = pad(h, 0),
    sigma = pad(sigma, stats::sigma(fit)),
    dev.res = pad(deviance, NA),
    pear.res = pad(residuals(bare, "pearson")[counted], NA)
  )
}

#' @export
hatvalues.whylm_glm <- function(model, infl = glm_influence(model), ...) {
  lm_method("hatvalues")(model, infl, ...)
}

#' @export
rstandard.whylm_glm <- function(model, infl = glm_influence(model), ...) {
  utils::getS3method("rstandard", "glm")(model, infl, ...)
}

#' @export
rstudent.whylm_glm <- function(model, infl = glm_influence(model), ...) {
  utils::getS3method("rstudent", "glm")(model, infl, ...)
}

#' @export
cooks.distance.whylm_glm <- function(model, infl = glm_influence(model), ...) {
  utils::getS3method("cooks.distance", "glm")(model, infl, ...)
}

#' Convert a fit to a plain glm
#'
#' A fit from [fit_glm()] is already a `glm`, but some functions test
#' `class(x)[1]` or read the list's fields directly. This gives them a fit with
#' every field filled in. Like any `glm` it has classical standard errors,
#' whatever `vcov` was, and holds the full QR decomposition.
#'
#' Under separation it is the fit to the rows that are not separated, whose
#' coefficients are finite or `NA`.
#'
#' @param fit A fit from [fit_glm()] to a formula and data in memory.
#' @return An object of class `c("glm", "lm")`.
#' @examples
#' class(as_glm(fit_glm(am ~ wt, mtcars)))
#' @export
as_glm <- function(fit) {
  if (identical(class(fit), c("glm", "lm"))) {
    return(fit)
  }
  if (!inherits(fit, "whylm_glm")) {
    abort("argument", "{.arg fit} must be a fit from {.fn fit_glm}.")
  }
  frame_block(fit, "`as_glm()`")
  check_not_absorbed(
    fit$spec,
    "Code that needs a plain glm",
    as_indicators_advice
  )
  fields <- c(
    c("coefficients", "residuals", "fitted.values", "effects", "R", "rank"),
    c("qr", "family", "linear.predictors", "deviance", "aic", "null.deviance"),
    c("iter", "weights", "prior.weights", "df.residual", "df.null", "y"),
    c("converged", "boundary", "model", "na.action", "formula", "terms"),
    c("data", "offset", "control", "method", "contrasts", "xlevels")
  )
  plain <- without_nulls(lapply(setNames(nm = fields), function(x) fit[[x]]))
  limit <- c("coefficients", "rank")
  plain[limit] <- working_fields(fit)[limit]
  plain$df.residual <- plain$df.residual + fit$rank - plain$rank
  plain$call <- lm_call(fit, "glm")
  plain$call$family <- fit$family
  structure(plain, class = c("glm", "lm"))
}
