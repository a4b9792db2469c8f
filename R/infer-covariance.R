#' Covariances: what the standard errors assume
#'
#' The `vcov` argument of [fit_ols()] and [fit_glm()] governs every standard
#' error, test and interval computed from the fit. `summary()`, `vcov()`,
#' `confint()`, `tidy()` and the Wald tests accept another. All choices assume
#' that the model's form is right.
#'
#' * `"iid"`: the noise is independent, with one variance, divided by the
#'   weight. Tests use the residual degrees of freedom.
#' * `"HC0"` to `"HC3"`: it may also have any variance. HC3 is the safest with
#'   few rows.
#' * `"HAC"`, `newey_west()`: it may also be correlated between nearby rows. The
#'   degrees of freedom are at most `1.5 * n / (lag + 1)`. With `unit`, only
#'   rows of one unit may be correlated. Absorbed effects need `time`.
#' * `driscoll_kraay()`: it may be correlated between any rows that are near in
#'   time, across units too. That needs many periods, which take the place of
#'   `n` in the degrees of freedom.
#' * `~ a`, `clustered()`: it may be correlated within each value of `a`.
#' * `~ a + b`: it may be correlated within `a` and within `b`.
#' * `~ a^b`, `~ a:b`: it may be correlated within each combination of the two.
#'
#' The first two robust kinds equal `sandwich::vcovHC()` and
#' `NeweyWest(lag = , prewhite = FALSE)`, and for panels `vcovPL(adjust =
#' FALSE)`. HAC intervals from short, strongly
#' correlated series tend to be too narrow.
#'
#' @section Clusters:
#' `~ a` gives CR2 for up to 500 clusters, and CR1 for more. The summary says
#' which, and `clustered()` chooses.
#'
#' * CR2 (Bell and McCaffrey, 2002) corrects each cluster's residuals for its
#'   leverage, and stays honest with few or unequal clusters. Each coefficient,
#'   contrast and prediction gets Satterthwaite's degrees of freedom, as in
#'   `estimatr::lm_robust()`. Several at once get the HTZ test of Pustejovsky
#'   and Tipton (2018), as in clubSandwich; for about 50 or more among hundreds
#'   of clusters, its degrees of freedom are a lower bound. For each cluster,
#'   time grows with the cube of its rows or of the columns that it uses,
#'   whichever are fewer.
#' * CR1 is `sandwich::vcovCL(type = "HC1")` and Stata's, with the clusters less
#'   one as degrees of freedom. With few clusters its intervals are too narrow.
#'   Two-way clustering has only CR1, and the column with fewer clusters sets
#'   the degrees of freedom.
#'
#' @section When a standard error is NA:
#' Residuals show nothing of the noise in the only row with some level or, with
#' clusters, in a level or treatment that occurs in one cluster only. A robust
#' standard error that depends on it would be too small, so it is `NA` and the
#' summary gives the reason. The other standard errors stand.
#'
#' If two-way clustering gives a coefficient a negative variance, negative
#' eigenvalues are set to zero, with a warning. This is done where the columns
#' are orthonormal, so that the result does not depend on their units.
#'
#' @param lag A whole number: how many periods apart the noise may be
#'   correlated. `NULL`, like `vcov = "HAC"`, takes the larger of
#'   `4 (n / 100)^(2/9)` and Andrews's rule for the residuals' first
#'   autocorrelation, for `n` periods.
#' @param time,unit One-sided formulas that name a column, such as `~ year` and
#'   `~ firm`. The distinct times count as evenly spaced periods. Without
#'   `time`, each row is the period after the last.
#' @param clusters A one-sided formula that names one or two cluster columns.
#' @param type `"CR2"` or `"CR1"`.
#' @return A value for the `vcov` argument.
#' @examples
#' fit <- fit_ols(weight ~ Time + Diet, ChickWeight, vcov = ~Chick)
#' confint(fit)
#' confint(fit, vcov = clustered(~Chick, type = "CR1"))
#'
#' summary(fit_ols(Employed ~ GNP, longley, vcov = newey_west(lag = 2)))
#' confint(fit, vcov = newey_west(2, time = ~Time, unit = ~Chick))
#' @name covariances
NULL

vcov_types <- c("iid", "HC0", "HC1", "HC2", "HC3", "HAC")

as_vcov_choice <- function(vcov) {
  if (identical(vcov, "iid")) {
    return(list(type = "iid"))
  }
  if (inherits(vcov, "whylm_vcov")) {
    return(vcov)
  }
  if (inherits(vcov, "formula") && length(vcov) == 2) {
    return(cluster_choice(vcov))
  }
  at <- if (rlang::is_string(vcov)) match(toupper(vcov), toupper(vcov_types))
  if (length(at) == 0 || is.na(at)) {
    abort(
      "argument",
      "{.arg vcov} must be one of {.or {.val {vcov_types}}}, or a
       formula that names clusters, like {.code ~ school}."
    )
  }
  list(type = vcov_types[[at]])
}

# A covariance is kept for the effects Q'y, whose columns are orthonormal:
# `meat`, or NULL for `sigma2` times the identity. The data says nothing about
# noise along the columns of `blind`.
iid_covariance <- function(solution) {
  known <- solution$dispersion
  if (!is.null(known)) {
    return(list(type = "iid", label = "classical", sigma2 = known, df = Inf))
  }
  sigma2 <- if (solution$df > 0) solution$sse / solution$df else NA_real_
  list(type = "iid", label = "classical", sigma2 = sigma2, df = solution$df)
}

# Whether sums of squares give the fit's tests.
is_classical <- function(fit) {
  is.null(fit$covariance$choice)
}

# `block` is NULL unless the fold's rows are in memory and in order.
estimate_covariance <- function(fold, block, spec, solution, choice) {
  if (choice$type == "iid" || length(solution$kept) == 0) {
    return(iid_covariance(solution))
  }
  robust <- if (choice$type == "cluster" && !is.null(spec$absorbed)) {
    absorbed_cluster_covariance(fold, spec, solution, choice)
  } else if (choice$type == "cluster") {
    cluster_covariance(fold, spec, solution, choice)
  } else if (solution$exact) {
    list(label = choice$type)
  } else if (choice$type == "HAC") {
    serial_covariance(fold, block, spec, solution, choice)
  } else {
    independent_covariance(fold, spec, solution, choice$type)
  }
  with_robust(solution, choice, robust)
}

with_robust <- function(solution, choice, robust) {
  covariance <- iid_covariance(solution)
  covariance[names(robust)] <- robust
  covariance$type <- choice$type
  covariance$choice <- choice[names(choice) != "env"]
  covariance
}

# What a reader of tests under the fit's covariance must know. `undefined` says
# whether some of them are NA.
test_cautions <- function(fit, undefined) {
  covariance <- fit$covariance
  few <- covariance$type == "cluster" &&
    is.null(covariance$modes) &&
    nominal_df(fit) < 30
  squish(c(
    if (undefined || is.null(covariance$blind)) covariance$notes,
    if (is_selected(fit)) {
      "A lasso chose these terms from the same rows, so ordinary tests and
       intervals are not valid. stability() gives p-values that are."
    },
    if (few) {
      "With so few clusters, CR1's p-values are too small, and far too small for
       tests of several coefficients. CR2, for one cluster column, avoids that."
    }
  ))
}
