# A fit with absorbed effects under R's own generics. It is no lm, so it needs
# some methods that other fits inherit, and refuses those that would ignore its
# effects.

#' @export
formula.whylm_panel <- function(x, ...) {
  # sandwich finds a cluster column this way, and the bar would be read as "or".
  if (identical(sys.function(sys.parent()), stats::expand.model.frame)) {
    return(without_bar(own_formula(x)))
  }
  own_formula(x)
}

#' @export
nobs.whylm_panel <- function(object, ...) {
  object$solution$n
}

#' @export
model.frame.whylm_panel <- function(formula, ...) {
  formula[["model"]] %||% abort_no_rows("`model.frame()`")
}

#' @export
weights.whylm_panel <- function(object, type = "prior", ...) {
  type <- check_choice(type, c("prior", "working"))
  if (is.null(object[["family"]]) || type == "working") {
    return(stats::naresid(object$na.action, object[["weights"]]))
  }
  stats::naresid(object$na.action, object$prior.weights)
}

#' @export
residuals.whylm_panel <- function(object, type = NULL, ...) {
  if (is.null(.subset2(object, "model"))) {
    abort_no_rows("`residuals()`")
  }
  counts <- !is.null(object[["family"]])
  types <- c("response", "working", "deviance", "pearson")
  type <- check_choice(type %||% types[[1 + 2 * counts]], types, "type")
  scaled <- type %in% c("deviance", "pearson")
  if (counts && scaled) {
    return(residuals.whylm_glm(object, type))
  }
  values <- if (counts && type == "response") {
    object$y - object$fitted.values
  } else {
    weigh_by_root(object$residuals, if (scaled) object[["weights"]])
  }
  stats::naresid(object$na.action, values)
}

#' @export
confint.whylm_panel <- function(
  object,
  parm = NULL,
  level = 0.95,
  vcov = NULL,
  method = "wald",
  ...
) {
  check_dots_from_user(...)
  check_choice(method, "wald")
  confint.whylm_ols(object, parm, level, vcov)
}

# nolint start: object_name_linter.
#' @export
logLik.whylm_panel <- function(object, REML = FALSE, ...) {
  # nolint end
  if (!isFALSE(REML)) {
    check_not_absorbed(object$spec, "REML", as_indicators_advice)
  }
  NextMethod()
}

#' @export
anova.whylm_panel <- function(object, ...) {
  check_not_compared(object)
}

#' @export
drop1.whylm_panel <- anova.whylm_panel

#' @export
add1.whylm_panel <- anova.whylm_panel

# nolint start: object_name_linter.
#' @exportS3Method car::Anova
Anova.whylm_panel <- function(mod, ..., type = "II") {
  wald_anova(mod, type)
}

# Callers name sandwich's functions, which cannot read this fit.
#' @exportS3Method insight::get_varcov
get_varcov.whylm_panel <- function(x, ..., vcov = NULL, vcov_args = NULL) {
  if (is.function(vcov) || is.matrix(vcov)) {
    return(if (is.matrix(vcov)) vcov else do.call(vcov, c(list(x), vcov_args)))
  }
  if (!is.null(vcov_args$cluster)) {
    vcov <- clustered(vcov_args$cluster, "CR1")
  } else if (rlang::is_string(vcov, c("HC", "vcovHC"))) {
    vcov <- vcov_args$type %||% "HC3"
  }
  stats::vcov(x, complete = FALSE, vcov = vcov)
}

#' @export
fixef.whylm_panel <- function(object, ...) {
  table <- absorbed_effects(object)
  split(
    setNames(table$effect, table$level),
    factor(table$factor, unique(table$factor))
  )
}
# nolint end
