#' Do the assumptions behind the p-values hold?
#'
#' Lists every check of inference, passed or not. For each problem it says what
#' was found, which results that puts in doubt, and what to do. A check raises
#' an alarm only if the departure is both significant and large enough to
#' matter, so a million rows do not fail them all. One that moves a slope or its
#' standard error has a `cause`, and is a finding of [audit()].
#'
#' * **Linearity**: a square and cube of the fitted values or of a predictor, or
#'   a product of two of the six strongest, would explain 1% of the residual
#'   variance.
#' * **Constant variance**: the noise's standard deviation differs by a quarter
#'   between quartiles or levels of the fitted values or of a predictor.
#' * **Gaussian noise**: the skew is beyond 0.5, or the kurtosis 1 away from 3.
#' * **Independence**: neighbouring rows' residuals have a correlation beyond
#'   0.1, or a column shows groups or an order in time that they follow.
#' * **Collinearity**: a variable's variance inflation, interactions aside, is
#'   above 10.
#' * **Influence**: an outlier moves the fit by one standard error, or a row's
#'   Cook's distance is above 1.
#' * **Family**, **zeros**, **exposure** and **trend**: see [audit()].
#'
#' A generalised linear model is checked on its Pearson residuals. For the
#' binomial and Poisson families, the variance check is for overdispersion.
#'
#' Passing does not prove the assumptions. These checks cannot see a variable
#' that was left out: see [find_slices()] and [suggest_terms()]. One violation
#' often trips other checks too, so mend the first and look again.
#'
#' @param fit A fit to data in memory, from [fit_ols()], [fit_glm()],
#'   [fit_mixed()], [lm()] or [glm()]. For a lasso with one selection, its
#'   [refit()] is used. Rows that a model separates are left out.
#' @return A data frame with a row per check and the columns `check`, `status`,
#'   `alarm`, `p_value`, `size`, `finding`, `in_doubt`, `advice` and `cause`.
#'   `status` is `"ok"`, `"problem"`, `"handled"` (by the fit's covariance) or
#'   `"expected"` (of a two-valued response). `plot()` draws the first six.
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
  first <- inference_findings(
    new_inquiry(fit, NULL, NULL, record_of(record)),
    TRUE
  )
  findings <- c(
    first$findings,
    inference_findings(first$inquiry, FALSE)$findings
  )
  with_inference_checks(diagnose_record(record), findings)
}

# The check under which each finding of inference is listed.
cause_checks <- c(
  spread = "constant variance",
  overdispersion = "constant variance",
  dependence = "independence",
  collinear = "collinearity",
  influential = "influence",
  family = "family",
  zeros = "zeros",
  exposure = "exposure",
  trend = "trend"
)

passed_checks <- c(
  family = "Nothing suggests that the response needs another family.",
  zeros = "The model is not short of zeros.",
  exposure = "No column looks like a missing time or size at risk.",
  trend = "No coefficient rests on series that merely wander or trend together."
)

# What an alarm leaves in doubt if audit() has no finding for it.
lesser_doubts <- c(
  "constant variance" = "prediction intervals. The slopes' tests hold.",
  independence = "the intercept's standard error, and leave-one-out errors. The
                  slopes' standard errors hold."
)

# The `checks`, with the further ones and the `cause` of each that is among the
# `findings`.
with_inference_checks <- function(checks, findings) {
  if (is.null(checks)) {
    return(NULL)
  }
  table <- lapply(
    as.list(checks),
    `length<-`,
    nrow(checks) + length(passed_checks)
  )
  further <- nrow(checks) + seq_along(passed_checks)
  table$check[further] <- names(passed_checks)
  table$finding[further] <- unname(passed_checks)
  table$status[further] <- "ok"
  lesser <- which(table$alarm & table$check %in% names(lesser_doubts))
  table$in_doubt[lesser] <- squish(lesser_doubts[table$check[lesser]])
  table$cause <- rep(NA_character_, length(table$check))
  for (finding in rev(findings)) {
    k <- which(table$check == cause_checks[finding$cause])
    table$cause[k] <- finding$cause
    table$status[k] <- "problem"
    table$p_value[k] <- finding$p
    table$finding[k] <- finding$evidence
    table$in_doubt[k] <- if (
      finding$cause %in% c("spread", "overdispersion", "dependence")
    ) {
      "standard errors, p-values and intervals."
    } else {
      "the coefficients, and their tests."
    }
    table$advice[k] <- describe_check_advice(finding)
  }
  table$alarm <- table$status == "problem"
  new_result(
    table,
    "whylm_diagnosis",
    panels = attr(checks, "panels"),
    note = attr(checks, "note")
  )
}

describe_check_advice <- function(finding) {
  settings <- finding[["settings"]]
  if (!is.null(settings)) {
    return(sprintf("refit with %s = %s.", names(settings), settings))
  }
  advice <- causes()[[finding$cause]]$advice
  paste0(
    tolower(substring(advice, 1, 1)),
    substring(advice, 2),
    " audit() gives the code."
  )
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
