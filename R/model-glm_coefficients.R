#' Confidence intervals for a generalised linear model
#'
#' A profile interval holds the values of a coefficient that a likelihood-ratio
#' test does not reject. It is more accurate than the estimate plus or minus so
#' many standard errors, and exists for an infinite estimate, but takes several
#' fits per coefficient. With `firth = TRUE` it is of the penalised likelihood.
#'
#' The likelihood assumes independent rows, so under a robust covariance finite
#' estimates get Wald intervals.
#'
#' @inheritParams vcov.whylm_ols
#' @param object A fit from [fit_glm()].
#' @param method `"profile"` or `"wald"`.
#' @param ... Must be empty.
#' @return A matrix with a row per coefficient. An end is `NA` if it lies so far
#'   out that the model cannot be fitted there.
#' @examples
#' fit <- fit_glm(am ~ wt, mtcars)
#' confint(fit)
#' confint(fit, method = "wald")
#' @export
confint.whylm_glm <- function(
  object,
  parm = NULL,
  level = 0.95,
  vcov = NULL,
  method = "profile",
  ...
) {
  check_dots_from_user(...)
  method <- check_choice(method, c("profile", "wald"))
  fit <- fit_fields(with_vcov(object, vcov))
  profiled_intervals(fit, fit, parm, level, method, profile_table)
}

#' @export
vcov.whylm_glm <- function(
  object,
  complete = TRUE,
  vcov = NULL,
  dispersion = NULL,
  ...
) {
  check_dots_from_user(...)
  vcov.whylm_ols(with_dispersion(with_vcov(object, vcov), dispersion), complete)
}

#' @export
logLik.whylm_glm <- function(object, ...) {
  # From R 4.3, a family says whether its dispersion is estimated.
  known <- object$family[["dispersion"]]
  count <- if (is.null(known)) {
    glm_parameters(object$rank, object$problem$family)
  } else {
    object$rank + is.na(known) + length(object[["theta"]])
  }
  structure(
    count - object$aic / 2,
    nobs = nobs(object),
    df = count,
    class = "logLik"
  )
}

#' @export
nobs.whylm_glm <- function(object, ...) {
  as_count(object$problem$outcomes$rows)
}

#' @export
deviance.whylm_glm <- function(object, ...) {
  object$deviance
}

#' @export
sigma.whylm_glm <- function(object, ...) {
  # As for a glm in the R at hand, whose later versions use the dispersion.
  if (is.null(utils::getS3method("sigma", "glm", optional = TRUE))) {
    return(sqrt(object$deviance / object$df.residual))
  }
  sqrt(iid_covariance(object$solution)$sigma2)
}

#' @export
extractAIC.whylm_glm <- function(fit, scale = 0, k = 2, ...) {
  c(fit$rank, fit$aic + (k - 2) * fit$rank)
}

#' @importFrom stats family
#' @export
family.whylm_glm <- function(object, ...) {
  object$family
}
