#' Where whylm differs from lm
#'
#' Replace `lm(` by `fit_ols(` and a script gives the same answers, through stats,
#' sandwich, lmtest, car, emmeans, performance, marginaleffects, modelsummary and
#' broom. These are the deliberate exceptions.
#'
#' @section Different numbers:
#' | Case | `lm` | whylm |
#' |---|---|---|
#' | Nearly dependent columns, such as timestamps or high powers | Dropped at a tolerance of 1e-7 | Kept unless dependent to within rounding error |
#' | No intercept, but the columns can make a constant (`y ~ 0 + g`) | R-squared and F against zero | Against the mean, as for `y ~ g` |
#' | An offset | R-squared and F count the offset, in older R | Those of the response less the offset |
#' | An exact fit, or a constant response | Statistics made of rounding error | `NA`, with the reason |
#' | Zero weights | Counted as rows by `extractAIC()`, `drop1()` and sandwich | Deleted rows throughout; a level with no weight comes last |
#' | `I(x - mean(x))` or `base::scale(x)` on new rows | Uses the new rows' mean | Uses the training mean |
#' | A new row that breaks a dependency | A number | `NA` and a warning, for that row only |
#' | Prediction intervals from a weighted fit | Weight 1, with a warning | The new rows' weights, if `newdata` has their columns |
#' | A logical, text or two-level factor response | 0 and 1, or an error | 0 and 1, or -1 and +1 |
#' | `integer64` columns | Misread | Read by value |
#'
#' @section Errors where lm goes on:
#' * Numbers stored as text, and a text column with a different value in each row.
#' * A transformation that makes `NaN`, such as the log of a negative number.
#' * The response on both sides of the formula, or a response with several columns.
#' * A training column that `newdata` lacks, even if the workspace has one.
#' * New rows for a term that depends on other rows, such as `rank(x)`.
#' * Unknown arguments, including `method`, `model`, `qr` and `singular.ok`.
#' * Values beyond 1e100 in size, or a column wholly below 1e-100.
#'
#' @section With a robust covariance:
#' The F tests of `anova()`, `drop1()` and `add1()` are Wald tests. Other packages
#' get the fit's covariance through `vcov()`. lmtest's `coeftest()` and `coefci()`
#' and emmeans also get its degrees of freedom; the rest use the residual ones.
#' Functions that work from sums of squares, such as `car::Anova()` and `step()`,
#' stay classical: use [test_terms()].
#'
#' @section The object:
#' Its first class is `"whylm_ols"`, and `$qr` and `$effects` are built on first
#' use. Code that tests the first class needs [as_lm()]. In particular
#' `sandwich::vcovCL()` defaults to `type = "HC0"` for other classes, so give it
#' `type = "HC1"`, or use `vcov = ~cluster`.
#'
#' A saved fit holds its model frame and the objects that its formula names, but
#' not the formula's environment or the data's other columns.
#'
#' @name lm_differences
#' @examples
#' clock <- data.frame(time = as.POSIXct("2026-01-01") + 0:59, y = sin(0:59 / 30))
#' coef(lm(y ~ time, clock))
#' coef(fit_ols(y ~ time, clock))
NULL
