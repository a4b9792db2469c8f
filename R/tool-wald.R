#' Test terms and contrasts
#'
#' Wald tests under the fit's covariance, so they assume what [covariances] says
#' of it. A small p-value shows that a term helps to predict, given the others;
#' it does not show a cause. The p-values are not adjusted for their number.
#'
#' `test_terms()` tests all the columns of each term together. A term is tested
#' without the interactions that contain it (a type II test), so the result does
#' not depend on origins or contrasts. It tests the term's own sum of squares,
#' so under a robust covariance it can differ from `car::Anova()`. With
#' `by = "variable"`, a variable is tested together with every term that uses
#' it.
#'
#' `test_contrast()` estimates linear combinations of the coefficients, and
#' tests them singly and jointly. In a singular fit, a combination must be
#' estimable.
#'
#' @param fit A fit from [fit_ols()], [fit_glm()], [fit_mixed()], [fit_iv()],
#'   [lm()] or [glm()].
#' @param by `"term"` or `"variable"`.
#' @param contrast A numeric vector of multipliers named by coefficient, or a
#'   matrix or list of such vectors. Without names, give one for every
#'   coefficient.
#' @param null The value of each combination under the null hypothesis.
#' @inheritParams vcov.whylm_ols
#' @return A data frame with a row per term or combination. For several
#'   combinations, its attribute `"joint"` holds the joint F test. Under CR2
#'   each row has its own degrees of freedom, in `df_denominator` or `df`.
#' @examples
#' fit <- fit_ols(disease ~ age + sex + cp, heart, vcov = "HC3")
#' test_terms(fit)
#' test_contrast(fit, c(cpasymptomatic = 1, cpatypical = -1))
#' @export
test_terms <- function(fit, by = "term", vcov = NULL) {
  by <- check_choice(by, c("term", "variable"))
  fit <- tested_fields(with_vcov(as_tested_fit(fit), vcov))
  tests <- term_tests(fit, by)
  columns <- c(
    "df",
    "statistic",
    "p_value",
    if (has_own_df(fit$covariance)) "df_denominator"
  )
  new_tests(
    c(list(term = names(tests) %||% character()), test_fields(tests, columns)),
    c("Wald F tests", "Wald tests, of chi-squared over df"),
    fit
  )
}

contrast_row <- function(multipliers, names) {
  row <- fill_by_name(multipliers, names, 0, "contrast")
  if (!all(is.finite(row)) || all(row == 0)) {
    abort("argument", "{.arg contrast} must be finite, and not all zero.")
  }
  row
}

#' @rdname test_terms
#' @export
test_contrast <- function(fit, contrast, null = 0, level = 0.95, vcov = NULL) {
  check_probability(level)
  fit <- tested_fields(with_vcov(as_tested_fit(fit), vcov))
  names <- fit$spec$names
  rows <- if (is.matrix(contrast)) asplit(contrast, 1) else contrast
  rows <- if (is.list(rows)) rows else list(rows)
  matrix <- do.call(rbind, lapply(rows, contrast_row, names))
  if (
    !is.numeric(null) || anyNA(null) || !length(null) %in% c(1, length(rows))
  ) {
    abort("argument", "{.arg null} must be one number, or one per combination.")
  }
  labels <- apply(matrix, 1, describe_combination, unquote(names))
  null_space <- fit$solution$null_space
  broken <- abs(matrix %*% null_space) > 1e-8 * abs(matrix) %*% abs(null_space)
  if (any(broken)) {
    abort(
      "not_estimable",
      "{.code {labels[rowSums(broken) > 0]}} {?is/are} not
       estimable: the value would depend on which column was dropped.",
      i = "Print the fit to see the dependencies, and compare columns within
           one."
    )
  }
  u <- matrix %*% coefficient_root(fit)
  estimate <- as.vector(matrix %*% zero_dropped(fit$coefficients))
  table <- t_table(estimate, u, fit$covariance, level, null)
  result <- new_tests(
    c(list(contrast = names(rows) %||% unname(labels)), table),
    c("t tests", "z tests"),
    fit
  )
  if (length(rows) > 1) {
    attr(result, "joint") <- wald_test(u, estimate - null, fit$covariance)[1:4]
  }
  result
}

# The second of `titles` is for a known dispersion, which costs no DF.
new_tests <- function(columns, titles, fit) {
  df <- if (!has_own_df(fit$covariance)) nominal_df(fit)
  known <- identical(df, Inf)
  new_result(
    columns,
    "whylm_tests",
    heading = paste0(
      titles[[1 + known]],
      if (!is.null(df) && !known) paste(" on", format_count(df), "DF"),
      "; covariance: ",
      fit$covariance$label,
      "."
    ),
    notes = test_cautions(fit, anyNA(columns$p_value))
  )
}
