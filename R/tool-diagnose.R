#' Do the assumptions behind the p-values hold?
#'
#' Checks six things. For each problem it says what was found, which results
#' that puts in doubt, and what to do. A check raises an alarm only if the
#' departure is both significant at the 1% level and large enough to matter, so
#' a million rows do not fail them all.
#'
#' * **Linearity**: a square and cube of the fitted values or of a predictor, or
#'   a product of two of the six strongest, would explain 1% of the residual
#'   variance.
#' * **Constant variance**: the noise's standard deviation differs by a quarter
#'   between quartiles or levels of the fitted values or of a predictor.
#' * **Gaussian noise**: the skew is beyond 0.5, or the kurtosis 1 away from 3.
#' * **Independence**: neighbouring rows' residuals have a correlation beyond
#'   0.1.
#' * **Collinearity**: a variable's variance inflation, interactions aside, is
#'   above 10.
#' * **Influence**: an outlier moves the fit by one standard error, or a row's
#'   Cook's distance is above 1.
#'
#' A generalised linear model is checked on its Pearson residuals. For the
#' binomial and Poisson families, the variance check is for overdispersion.
#'
#' Passing does not prove the assumptions. These checks cannot see a variable
#' that was left out, or clusters whose rows are not adjacent: see
#' [find_slices()] and [suggest_terms()]. One violation often trips other checks
#' too, so mend the first and look again.
#'
#' @param fit A fit to data in memory, from [fit_ols()], [fit_glm()], [lm()] or
#'   [glm()]. For a lasso with one selection, its [refit()] is used. Rows that
#'   a model separates are left out.
#' @return A data frame with a row per check and the columns `check`, `status`,
#'   `alarm`, `p_value`, `size`, `finding`, `in_doubt` and `advice`. `status` is
#'   `"ok"`, `"problem"`, `"handled"` (by the fit's covariance) or `"expected"`
#'   (of a two-valued response). `plot()` draws a panel per check.
#' @examples
#' checks <- diagnose(fit_ols(Ozone ~ Wind + Temp, airquality))
#' checks
#' plot(checks)
#' @export
diagnose <- function(fit) {
  fit <- as_model(fit)
  by_part(fit, function(part, name) diagnose_model(part)) %||%
    diagnose_model(fit)
}

diagnose_model <- function(fit) {
  record <- algebra_record(fit, "`diagnose()`")
  check_has_noise(record, "`diagnose()`")
  diagnose_record(record)
}

diagnose_record <- function(record) {
  record$scaled <- scaled_residuals(record)
  record$fitted <- record$block$y - record$residuals
  record$probes <- c(
    list("the fitted values" = record$fitted),
    head(block_predictors(record$spec, record$block), 100)
  )
  record$probes <- Filter(Negate(anyNA), record$probes)
  checks <- list(
    linearity = check_linearity(record),
    "constant variance" = check_variance(record),
    "Gaussian noise" = check_gaussian(record),
    independence = check_independence(record),
    collinearity = check_collinearity(record),
    influence = check_influence(record)
  )
  field <- function(name) unlist(lapply(checks, `[[`, name), use.names = FALSE)
  columns <- c("status", "p_value", "size", "finding", "in_doubt", "advice")
  columns <- lapply(setNames(nm = columns), field)
  new_result(
    c(
      list(check = names(checks)),
      columns[1],
      list(alarm = columns$status == "problem"),
      columns[-1]
    ),
    "whylm_diagnosis",
    panels = lapply(checks, `[[`, "panel"),
    note = record$note
  )
}
