#' Where whylm differs from lm
#'
#' Replace `lm(` by `fit_ols(` and a script gives the same answers, through
#' stats, sandwich, lmtest, car, emmeans, performance, marginaleffects,
#' modelsummary and broom. These are the deliberate exceptions.
#'
#' @section Different numbers:
#' * A column is dropped only if it is dependent to within rounding error. `lm`
#'   drops at a tolerance of 1e-7, and so loses timestamps and high powers.
#' * If the columns can make a constant, as in `y ~ 0 + g`, R-squared and F
#'   compare with the mean, as for `y ~ g`. `lm` compares with zero.
#' * With an offset, R-squared and F are those of the response less the offset.
#' * In an exact fit, statistics that would be made of rounding error are `NA`.
#' * A zero weight is a deleted row throughout, also for `extractAIC()`,
#'   `drop1()` and robust covariances. A level with no weight comes last.
#' * For new rows, `I(x - mean(x))` and `base::scale(x)` use the training mean.
#' * A new row that breaks a dependency of a singular fit gets `NA` and a
#'   warning. So marginaleffects gives no slope for a variable in a dependency.
#' * Prediction intervals from a weighted fit use the new rows' weights, if
#'   `newdata` has their columns.
#' * A text or factor response with two levels is coded -1 and +1.
#' * `integer64` columns are read by value, and integer arithmetic that would
#'   overflow is done in doubles.
#' * A column removed as in `y ~ . - id` is not read, so its gaps drop no rows.
#' * Labels that are the same text in Unicode are one level.
#' * [update()][update.whylm_ols] and [step()] refit the fit's own data,
#'   whatever its name refers to now.
#'
#' @section Errors where lm goes on:
#' * Numbers stored as text, and a text column with a different value in each
#'   row.
#' * A transformation that makes `NaN`, such as the log of a negative number.
#' * The response on both sides of the formula, or a response with several
#'   columns.
#' * A training column that `newdata` lacks, even if the workspace has one.
#' * New rows for a term that depends on other rows, such as `rank(x)`.
#' * Terms that would not do what they seem to: `(1 | id)`, `x^2` outside `I()`,
#'   `stats::lag(x)`, and an offset that is subtracted or crossed.
#' * `anova()` of fits that are not nested, or differ in rows, weights or
#'   response.
#' * Over 3,000 columns, if that is more than twice the rows, and over 50,000
#'   interaction terms. A `.` for over 20,000 columns: give those as a matrix.
#' * Unknown arguments.
#' * Values beyond 1e100 in size, or a column wholly below 1e-100.
#'
#' @section With a robust covariance:
#' The F tests of `anova()`, `drop1()` and `add1()` are Wald tests. lmtest's
#' `coeftest()`, `coefci()` and `waldtest()`, car's `Anova()` and
#' `linearHypothesis()`, emmeans, mice, parameters and modelsummary use the
#' fit's covariance and its degrees of freedom. marginaleffects uses the
#' covariance with its own default of infinite degrees of freedom, so with few
#' clusters give it `df`, or use [test_contrast()]. `step()` chooses by AIC,
#' which has no robust form. Variance inflation factors are the classical ones.
#'
#' @section The object:
#' Its first class is `"whylm_ols"`, and `$qr` and `$effects` are built on first
#' use. Code that tests the first class, and offers no method, needs [as_lm()].
#' `anova()` with an `lm` first runs R's own method, which is classical and does
#' not check nesting.
#'
#' A saved fit holds its model frame and the values that its formula reads, but
#' not the formula's environment or the data's other columns.
#'
#' @name lm_differences
#' @examples
#' clock <- data.frame(time = as.POSIXct("2026-01-01") + 0:59, y = sqrt(0:59))
#' coef(lm(y ~ time, clock))
#' coef(fit_ols(y ~ time, clock))
NULL
