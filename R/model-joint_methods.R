# Tables and tests of a fit with several linear predictors.

#' Summarise two parts, a censored response or several classes
#'
#' `coef()` is a vector. Its names start with `count_`, `amount_` or `zero_` for
#' two parts, and with the class for a multinomial fit. An ordinal fit's
#' thresholds follow its slopes.
#'
#' The summary of an ordinal fit tests proportional odds, overall and for each
#' term, by a one-step form of Brant's test. That assumes independent rows, and
#' is left out under separation, or if the slopes times the thresholds are over
#' 300.
#'
#' `anova()` of one fit adds its terms in turn, each to all of its parts, and
#' `drop1()` leaves each out. `anova()` of several compares nested fits. These
#' are likelihood-ratio tests, or Wald tests under a robust covariance.
#'
#' @param object,x A fit from [fit_glm()] with one of these [families].
#' @inheritParams summary.whylm_ols
#' @inheritParams vcov.whylm_ols
#' @inheritParams tidy.whylm_ols
#' @param method `"wald"` or `"profile"`. An infinite coefficient always gets
#'   its profile interval, and under a robust covariance the others get Wald's.
#' @param scope The terms to drop, by name.
#' @param test Ignored, since the covariance decides the test.
#' @param ... For `anova()`, further fits. Otherwise it must be empty.
#' @return From `summary()`, a list with `coefficients`, `conf_int` and `notes`
#'   as for [summary.whylm_ols()]; `log_lik`, `aic` and `bic`; any `scale`, with
#'   its standard error; and for an ordinal fit, `proportional_odds`.
#' @examples
#' fit <- fit_glm(ordered(num) ~ age + thalach + oldpeak, heart)
#' summary(fit)
#' anova(fit)
#' confint(fit, "age", method = "profile")
#' @export
summary.whylm_joint <- function(
  object,
  correlation = FALSE,
  vcov = NULL,
  level = 0.95,
  ...
) {
  check_dots_from_user(...)
  fit <- fit_fields(with_vcov(object, vcov))
  result <- coefficient_summary(
    parameter_fields(fit),
    level,
    correlation,
    function(fields, level, root) joint_table(fit, level)
  )
  result$dependencies <- joint_dependencies(fit)
  result <- c(
    result,
    list(
      family = fit$family,
      model_line = describe_joint(fit),
      log_lik = -fit$deviance / 2,
      aic = fit$aic,
      bic = fit$deviance + log(fit$solution$n) * fit$rank,
      nobs = fit$solution$n
    )
  )
  result$scale <- joint_scale(fit)
  if (fit$family$family == "ordinal") {
    result$proportional_odds <- proportional_odds_test(fit)
  }
  result$notes <- squish(c(
    describe_joint_limits(fit),
    describe_proportional_odds(result[["proportional_odds"]], fit),
    test_cautions(fit, TRUE)
  ))
  structure(result, class = "summary.whylm_joint")
}

joint_dependencies <- function(fit) {
  found <- lapply(fit$joint$problem$designs, `[[`, "dependencies")
  amounts <- setdiff(found[["amount"]], describe_dependencies(fit))
  c(describe_dependencies(fit), sprintf("Above zero, %s", amounts))
}

# A matrix with a row for the scale, if the family has one.
joint_scale <- function(fit) {
  at <- which(!is_coefficient(fit$joint$problem))
  if (length(at) > 0) {
    logs <- joint_estimates(fit$joint)[at]
    root <- fit$covariance$root[at, , drop = FALSE]
    error <- t_table(logs, root, fit$covariance)$std_error
    cbind(Estimate = exp(logs), "Std. Error" = exp(logs) * error)
  }
}

poisson_limit_note <- "The counts vary no more than Poisson counts would, so
                       theta is infinite, and this is the Poisson fit."

describe_joint_limits <- function(fit) {
  names <- unquote(names(fit$coefficients))[is.infinite(fit$coefficients)]
  if (identical(fit[["theta"]], 0)) {
    return(
      "The counts above zero are so skewed that theta is zero, which is the
       logarithmic series. The intercept of the counts has no finite estimate,
       but their slopes and the predictions stand."
    )
  }
  c(
    if (identical(fit[["theta"]], Inf)) poisson_limit_note,
    if (length(names) > 0) {
      sentence(
        "Separation: the columns rule out some outcomes perfectly, so %s %s no
         finite estimate. Such coefficients have likelihood-ratio tests and
         profile intervals. Merge rare levels or classes to avoid them.",
        and_list(names),
        if (length(names) == 1) "has" else "have"
      )
    }
  )
}

describe_proportional_odds <- function(tests, fit) {
  if (!isTRUE(tests[1, "p_value"] < 0.05)) {
    return(NULL)
  }
  terms <- tests[-1, , drop = FALSE]
  sentence(
    "The odds do not look proportional%s: the effect of %s differs most among
     the thresholds. family = \"multinomial\" lets it.",
    if (!is_classical(fit)) ", if the rows are independent",
    rownames(terms)[[which.min(terms[, "p_value"])]]
  )
}

#' @rdname summary.whylm_joint
#' @export
vcov.whylm_joint <- function(object, complete = TRUE, vcov = NULL, ...) {
  check_dots_from_user(...)
  vcov.whylm_ols(parameter_fields(with_vcov(object, vcov)), complete)
}

#' @rdname summary.whylm_joint
#' @export
confint.whylm_joint <- function(
  object,
  parm = NULL,
  level = 0.95,
  vcov = NULL,
  method = "wald",
  ...
) {
  check_dots_from_user(...)
  method <- check_choice(method, c("wald", "profile"))
  fit <- fit_fields(with_vcov(object, vcov))
  profiled_intervals(
    fit,
    parameter_fields(fit),
    parm,
    level,
    method,
    joint_profiles
  )
}

#' @export
logLik.whylm_joint <- function(object, ...) {
  structure(
    -object$deviance / 2,
    nobs = nobs(object),
    df = object$rank,
    class = "logLik"
  )
}

#' @export
sigma.whylm_joint <- function(object, ...) {
  object[["sigma"]] %||% 1
}

#' @export
weights.whylm_joint <- function(object, ...) {
  frame_block(object, "`weights()`")$weights
}

#' @export
formula.whylm_joint <- function(x, ...) {
  own_formula(x)
}

#' @export
model.frame.whylm_joint <- function(formula, ...) {
  formula[["model"]] %||% abort_no_rows("`model.frame()`")
}

#' @export
model.matrix.whylm_joint <- function(object, ...) {
  block <- frame_block(object, "`model.matrix()`")
  x <- core_materialise(design_view(object$spec, block))
  dimnames(x) <- list(block$row_names, object$spec$names)
  structure(x, assign = object$spec$assign)
}

#' @rawNamespace S3method(deviance, whylm_joint, deviance.whylm_glm)
#' @rawNamespace S3method(df.residual, whylm_joint, df.residual.whylm_ols)
#' @rawNamespace S3method(extractAIC, whylm_joint, extractAIC.whylm_glm)
#' @rawNamespace S3method(family, whylm_joint, family.whylm_glm)
#' @rawNamespace S3method(nobs, whylm_joint, nobs.whylm_ols)
#' @rawNamespace S3method(terms, whylm_joint, terms.whylm_stream)
#' @rawNamespace S3method(update, whylm_joint, update.whylm_ols)
#' @rawNamespace S3method("$", whylm_joint, "$.whylm_fit")
#' @rawNamespace S3method(vcov, summary.whylm_joint, vcov.summary.whylm_panel)
NULL
