#' Summarise a least-squares fit
#'
#' The table of [summary.lm()], with confidence intervals, the likelihood and
#' tests of the residuals. A small p-value says that a column helps to predict
#' given the others, if the assumptions in [covariances] hold. It does not say
#' that the effect is large or causal. Use [diagnose()] to check the
#' assumptions, and [test_terms()] to test a factor as a whole.
#'
#' A statistic that is undefined, as in an exact fit, is `NA`, and a note gives
#' the reason.
#'
#' @inheritParams vcov.whylm_ols
#' @param correlation `TRUE` or `FALSE`: add the coefficients' correlations?
#' @param ... Must be empty.
#' @return A list with the fields of [summary.lm()], and:
#' * `conf_int`, `estimable`: an interval and a flag per row of `coefficients`.
#' * `test_df`: under CR2, each row's degrees of freedom.
#' * `log_lik`, `aic`, `bic`, `f_p_value`, `notes`.
#' * `diagnostics`: a named vector. `omnibus` and `jarque_bera` test whether the
#'   residuals are Gaussian, each with a `_p_value`. `skew` is 0 and `kurtosis`
#'   3 for Gaussian noise. `durbin_watson` is near 2 when neighbouring rows are
#'   unrelated. `condition_number` is that of the model matrix in its own units,
#'   to three digits when it has over 200 columns.
#' @examples
#' fit <- fit_ols(mpg ~ wt + hp, mtcars)
#' summary(fit)
#' as.data.frame(summary(fit, vcov = "HC3"))
#' @export
summary.whylm_ols <- function(
  object,
  correlation = FALSE,
  vcov = NULL,
  level = 0.95,
  ...
) {
  check_dots_from_user(...)
  fit <- fit_fields(with_vcov(object, vcov))
  residuals <- weighted_residuals(fit)
  result <- c(
    coefficient_summary(fit, level, correlation),
    list(
      terms = fit$terms %||% fit$spec$terms,
      residuals = residuals,
      sigma = sqrt(fit$covariance$sigma2),
      diagnostics = residual_diagnostics(residuals, fit$solution),
      coding = describe_coding(fit$spec)
    ),
    fit_statistics(fit)
  )
  result$weights <- fit[["weights"]]
  result$notes <- squish(summary_notes(fit, result))
  class(result) <- c("summary.whylm_ols", "summary.lm")
  result
}

# What every model's summary says of its coefficients. `tests` gives their
# table, and `whole` has the dependencies of the columns.
coefficient_summary <- function(
  fit,
  level,
  correlation = FALSE,
  tests = coefficient_table,
  whole = fit
) {
  check_flag(correlation)
  check_probability(level)
  root <- coefficient_root(fit)
  columns <- tests(fit, level, root)
  aliased <- is.na(fit$coefficients)
  table <- coefficient_matrix(columns, aliased, fit$covariance)
  unscaled <- core_outer_gram(root[!aliased, , drop = FALSE])
  infinite <- is.infinite(table[, 1])
  unscaled[infinite, ] <- unscaled[, infinite] <- NA
  dimnames(unscaled) <- dimnames(table)[c(1, 1)]
  estimable <- `names<-`(is_estimable(whole$solution), names(aliased))
  result <- list(
    call = fit$call,
    coefficients = table[, 1:4, drop = FALSE],
    conf_int = table[, 5:6, drop = FALSE],
    level = level,
    aliased = aliased,
    estimable = estimable[!aliased],
    df = c(fit$rank, fit$df.residual, length(aliased)),
    cov.unscaled = unscaled,
    vcov = if (is_classical(fit)) {
      unscaled * fit$covariance$sigma2
    } else {
      vcov.whylm_ols(fit, complete = FALSE)
    },
    covariance = fit$covariance[c("type", "label", "df")],
    singular = fit$singular,
    omitted = fit[["omitted"]] %||% length(fit$na.action)
  )
  result$test_df <- columns$df[!aliased]
  result$na.action <- fit$na.action
  if (is_singular(whole$solution)) {
    result$dependencies <- describe_dependencies(whole)
  }
  if (correlation) {
    result$correlation <- as_correlation(result$vcov)
  }
  result
}

exact_fit_note <- "The fit is exact, so there is no noise to measure, and
                   statistics that need it are NA."

weighted_residuals <- function(fit) {
  weights <- fit[["weights"]]
  residuals <- weigh_by_root(fit[["residuals"]], weights)
  if (is.null(weights)) residuals else residuals[weights > 0]
}

summary_notes <- function(fit, summary) {
  solution <- fit$solution
  if (solution$exact) {
    reason <- if (solution$df == 0) {
      "There are as many coefficients as rows"
    } else if (has_constant_response(solution)) {
      "The response is constant"
    } else {
      "The fit is exact"
    }
    return(paste0(
      reason,
      ", so there is no noise to measure, and statistics that need it ",
      "are NA."
    ))
  }
  notes <- fit$covariance$notes
  c(
    test_cautions(fit, TRUE),
    if (is.null(notes) && anyNA(summary$coefficients[, 2])) {
      "Some standard errors are NA: the residuals do not vary in the way that
       they depend on, as when a column varies in one cluster only."
    },
    if (anyNA(summary$fstatistic[1])) {
      if (anyNA(summary$coefficients[, 2])) {
        "F is NA for the same reason."
      } else {
        "F is NA: this covariance cannot test so many coefficients at once."
      }
    },
    if (is.null(summary$residuals)) {
      "The residual tests are NA: they need the rows, which were not kept."
    } else if (solution$n < 8) {
      "The omnibus test is NA: it needs eight rows."
    }
  )
}

#' @export
vcov.summary.whylm_ols <- function(object, complete = TRUE, ...) {
  matrix <- object[["vcov"]] %||% (object$sigma^2 * object$cov.unscaled)
  stats::.vcov.aliased(object$aliased, matrix, complete)
}
