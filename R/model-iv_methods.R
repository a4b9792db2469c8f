# Tables, tests and predictions of a fit with instruments.

#' Summarise a fit with instruments
#'
#' The coefficients, the first stage, and tests of the instruments, all under
#' the fit's covariance. No test proves an instrument valid.
#'
#' @section Strength:
#' Instruments are weak if they hardly move their variable. The estimate is then
#' biased towards that of least squares, and its standard error and p-value
#' mislead. The statistic is the first stage's F for the excluded instruments,
#' or under a robust covariance the effective F of Montiel Olea and Pflueger
#' (2013). With several endogenous columns, each one's is conditional on the
#' others (Sanderson and Windmeijer, 2016). Below 10 is called weak, but Wald's
#' interval can be too narrow well above that.
#'
#' @section The Anderson-Rubin interval:
#' With one endogenous column, this holds each coefficient at which the excluded
#' instruments do not explain the residuals. It keeps its level however weak
#' they are, and so is unbounded if they may have no effect. It may be in
#' pieces, which the summary lists. The table, `confint()` and `tidy()` give the
#' shortest interval that holds them all.
#'
#' With several instruments that disagree, the set is short or empty. That casts
#' doubt on them, and is no sign of precision. So if theirs is shorter than
#' Wald's interval, it is widened to hold that too. With too few clusters to
#' compute it, Wald's is given, and the summary says so. All other coefficients
#' have Wald's.
#'
#' @section Tests:
#' * Exogeneity (Wu and Hausman): the F test of the first stages' residuals when
#'   added to the regressors. A small p-value says that least squares differs.
#' * Overidentification, given spare instruments: Sargan's chi-squared, in which
#'   each absorbed effect costs a row, or under a robust covariance Hansen's J
#'   over its degrees of freedom, as an F. A small p-value says that the
#'   instruments disagree. Instruments that share a flaw pass it.
#'
#' `anova()` gives the Wald tests of [test_terms()]. For two fits, it tests the
#' coefficients that the smaller lacks, in the larger.
#'
#' @param object,x A fit from [fit_iv()].
#' @param newdata A data frame. The default is the training rows.
#' @inheritParams vcov.whylm_ols
#' @inheritParams predict.whylm_ols
#' @param method `"anderson-rubin"`, for that interval where there is one, or
#'   `"wald"`.
#' @param interval `"none"`, `"confidence"` or `"prediction"`. These assume
#'   strong instruments.
#' @param ... For `anova()`, another fit. Otherwise it must be empty.
#' @return From `summary()`, a list with `coefficients`, `conf_int`, `sigma`,
#'   `r.squared` (which may be negative) and `notes` as for
#'   [summary.whylm_ols()]; the data frames `first_stage`, `strength` and
#'   `tests`; `least_squares`, the endogenous coefficients without instruments;
#'   and `anderson_rubin`, a matrix with a row for each piece of that set.
#' @examples
#' fit <- fit_iv(mpg ~ hp | wt ~ disp + drat, mtcars, vcov = "HC3")
#' summary(fit)
#' confint(fit, "wt")
#' confint(fit, "wt", method = "wald")
#' glance(fit)
#' @export
summary.whylm_iv <- function(object, vcov = NULL, level = 0.95, ...) {
  check_dots_from_user(...)
  fit <- fit_fields(with_vcov(object, vcov))
  test <- fit$covariance[["anderson_rubin"]]
  ordinary <- setNames(fit$stages$ordinary, fit$spec$names)
  result <- c(
    coefficient_summary(fit, level),
    iv_statistics(fit),
    fit$covariance[["instruments"]],
    list(
      least_squares = ordinary[endogenous_columns(fit$spec)],
      absorbed = names(fit$spec$absorbed)
    )
  )
  result$anderson_rubin <- if (!is.null(test)) anderson_rubin_set(test, level)
  result$notes <- squish(iv_notes(fit, result))
  structure(result, class = "summary.whylm_iv")
}

iv_statistics <- function(fit) {
  solution <- fit$solution
  centred <- spans_constant(fit)
  y <- c(utils::tail(solution$spreads, 1), utils::tail(solution$means, 1))
  total <- solution$total_weight * sum(y[c(TRUE, !centred)]^2)
  unexplained <- if (total > 0) solution$sse / total else NA_real_
  second <- replace(fit, "solution", list(second_stage(fit)))
  wald <- fit_statistics(second)
  list(
    sigma = sqrt(fit$covariance$sigma2),
    r.squared = 1 - unexplained,
    adj.r.squared = 1 - unexplained * (solution$n - centred) / solution$df,
    fstatistic = wald$fstatistic,
    f_p_value = wald$f_p_value,
    nobs = solution$n
  )
}

describe_set <- function(set) {
  ends <- matrix(format_number(c(set)), ncol = 2)
  if (nrow(set) == 0) {
    "empty"
  } else if (nrow(set) == 1 && all(is.infinite(set))) {
    "unbounded: no value is ruled out"
  } else {
    paste0(
      if (any(is.infinite(set))) "unbounded: ",
      paste(ends[, 1], "to", ends[, 2], collapse = ", and ")
    )
  }
}

iv_notes <- function(fit, summary) {
  weak <- unquote(weak_variables(fit))
  set <- summary[["anderson_rubin"]]
  tests <- summary[["tests"]]
  c(
    if (fit$solution$exact) exact_fit_note else test_cautions(fit, TRUE),
    fit$covariance$remarks,
    if (length(weak) > 0) {
      sentence(
        "The instruments for %s are weak, so the estimates, standard errors and
         p-values may mislead. %s",
        and_list(weak),
        if (length(set) > 0) "Report the Anderson-Rubin interval." else ""
      )
    },
    if (length(set) == 0 && !fit$solution$exact) {
      sentence(
        "The intervals are Wald's, and assume strong instruments: %s.",
        if (!is.null(set)) {
          "the Anderson-Rubin test rejects every value"
        } else if (NROW(summary[["strength"]]) != 1) {
          "Anderson and Rubin's is for one endogenous column"
        } else {
          "the Anderson-Rubin test is not defined for this fit"
        }
      )
    },
    if (isTRUE(tests$p_value[tests$test == "overidentification"] < 0.05)) {
      "The instruments disagree: some are invalid, or the effect differs among
       the rows that each moves."
    },
    "No test proves an instrument valid. It must be unrelated to the noise, and
     affect the response only through the endogenous terms."
  )
}

#' @rdname summary.whylm_iv
#' @export
confint.whylm_iv <- function(
  object,
  parm = NULL,
  level = 0.95,
  vcov = NULL,
  method = "anderson-rubin",
  ...
) {
  check_dots_from_user(...)
  fit <- with_vcov(object, vcov)
  if (check_choice(method, c("anderson-rubin", "wald")) == "wald") {
    fit$covariance$anderson_rubin <- NULL
  }
  confint.whylm_ols(fit, parm, level)
}

#' @rdname summary.whylm_iv
#' @export
predict.whylm_iv <- function(
  object,
  newdata = NULL,
  se.fit = FALSE,
  interval = "none",
  level = 0.95,
  ...
) {
  interval <- check_choice(interval, c("none", "confidence", "prediction"))
  check_choice(list(...)[["type"]] %||% "response", "response", "type")
  object$solution <- second_stage(object)
  predict.whylm_ols(object, newdata, se.fit, interval, level, ...)
}

#' @export
formula.whylm_iv <- function(x, ...) {
  own_formula(x)
}

#' @export
logLik.whylm_iv <- function(object, ...) {
  abort(
    "argument",
    "Two-stage least squares has no likelihood, and so no AIC or BIC.",
    i = "Compare terms with {.fn anova} or {.fn test_terms}."
  )
}

#' @export
extractAIC.whylm_iv <- function(fit, ...) {
  logLik(fit)
}

#' @export
plot.whylm_iv <- function(x, ...) {
  abort(
    "no_algebra",
    "The plots of least squares would mislead for a fit with instruments.",
    i = "Plot its {.fn audit} or its {.fn explain}."
  )
}

#' @export
fitted.whylm_iv <- function(object, ...) {
  values <- object[["fitted.values"]] %||% abort_no_rows("`fitted()`")
  stats::napredict(object[["na.action"]], values)
}

#' @rawNamespace S3method(deviance, whylm_iv, deviance.whylm_ols)
#' @rawNamespace S3method(lmtest::coeftest, whylm_iv, coeftest.whylm_ols)
#' @rawNamespace S3method(model.frame, whylm_iv, model.frame.whylm_panel)
#' @rawNamespace S3method(model.matrix, whylm_iv, model.matrix.whylm_joint)
#' @rawNamespace S3method(nobs, whylm_iv, nobs.whylm_ols)
#' @rawNamespace S3method(residuals, whylm_iv, residuals.whylm_panel)
#' @rawNamespace S3method(sigma, whylm_iv, sigma.whylm_ols)
#' @rawNamespace S3method(terms, whylm_iv, terms.whylm_stream)
#' @rawNamespace S3method(update, whylm_iv, update.whylm_ols)
#' @rawNamespace S3method(vcov, whylm_iv, vcov.whylm_ols)
#' @rawNamespace S3method(vcov, summary.whylm_iv, vcov.summary.whylm_panel)
NULL
