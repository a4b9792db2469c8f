# Without a likelihood, fits with instruments are compared by Wald tests.

#' @rdname summary.whylm_iv
#' @export
anova.whylm_iv <- function(object, ..., vcov = NULL) {
  if (...length() == 0) {
    return(test_terms(object, vcov = vcov))
  }
  fits <- lapply(list(object, ...), as_tested_fit)
  names <- lapply(fits, function(fit) fit$spec$names)
  sizes <- order(lengths(names))
  larger <- fits[[sizes[[2]]]]
  smaller <- fits[[sizes[[1]]]]
  added <- which(!larger$spec$names %in% smaller$spec$names)
  shared <- function(fit) {
    list(nobs(fit), fit$spec$response, names(fit$spec$absorbed))
  }
  nested <- identical(shared(larger), shared(smaller)) &&
    length(added) == max(diff(lengths(names)[sizes]), 1) &&
    all(smaller$spec$names %in% larger$spec$names)
  if (length(fits) > 2 || !nested) {
    abort(
      "argument",
      "{.fn anova} needs two fits to the same rows and response, one of which
       has all the other's coefficients, and more.",
      i = "For other hypotheses, use {.fn test_contrast}."
    )
  }
  fit <- with_vcov(larger, vcov)
  test <- test_columns(fit, added, coefficient_root(fit))
  fields <- c("df", "statistic", "p_value", "df_denominator")
  new_tests(
    c(
      list(term = toString(fit$spec$names[added])),
      test[fields[seq_len(3 + has_own_df(fit$covariance))]]
    ),
    c("Wald F test", "Wald test, of chi-squared over df"),
    fit
  )
}
