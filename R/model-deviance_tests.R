# The tests in a table of deviances.

deviance_test <- function(test) {
  test <- if (isFALSE(test)) "none" else test
  sub("LRT", "Chisq", check_choice(test, c("none", "Chisq", "LRT", "F", "Rao")))
}

# The columns that test changes of deviance on `df` degrees of freedom.
deviance_columns <- function(change, df, test, scale, scale_df) {
  df <- replace(abs(df), df == 0, NA)
  statistic <- abs(change) / scale
  if (test == "Chisq") {
    list("Pr(>Chi)" = core_chi_squared_p_value(statistic, df))
  } else if (test == "F") {
    statistic <- statistic / df
    list(F = statistic, "Pr(>F)" = core_f_p_value(statistic, df, scale_df))
  }
}

# Wald tests that involve an infinite coefficient say nothing.
wald_columns <- function(tests, fit, infinite) {
  columns <- f_columns(tests, fit$covariance, "F")
  after_blank_row(lapply(columns, replace, infinite, NA))
}
