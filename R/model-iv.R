#' Fit a linear model with instrumental variables
#'
#' Two-stage least squares, for when a predictor is *endogenous*: related to the
#' noise, as by an unmeasured confounder or an error of measurement. An
#' *instrument* moves that predictor, and has no other link to the response. No
#' test proves the second of these: it rests on what you know of the subject.
#'
#' @section Formulas:
#' * `y ~ x | price ~ cost` is fixest's: `cost` is an instrument for `price`,
#'   and `x` is exogenous. Write `1` for no exogenous terms.
#' * `y ~ x | firm + year | price ~ cost` also has [absorbed_effects()].
#' * `y ~ price + x | cost + x` is ivreg's: the regressors, then all the
#'   instruments, among which a dot stands for the regressors. So is
#'   `y ~ x | price | cost`.
#'
#' In [update()], a term that `. ~ . + w` adds is exogenous, unless it uses an
#' endogenous variable. `. ~ . | . ~ . + tax` adds an instrument.
#'
#' @section Standard errors and intervals:
#' Every choice in [covariances] applies, with the regressors' projections on
#' the instruments as the columns, whose leverages HC2, HC3 and CR2 use.
#'
#' Standard errors, p-values and Wald tests assume strong instruments. With one
#' endogenous column, its interval is by default Anderson and Rubin's, which
#' does not: see [summary.whylm_iv()].
#'
#' @section Predictions and tools:
#' A prediction applies the coefficients to a row's own regressors, and needs no
#' instruments. It estimates the response had the regressors been set to those
#' values. To forecast rows that are merely observed, [fit_ols()] does better.
#'
#' [explain()], [evaluate()], [why()], [audit()] and [mend()] work, also on fits
#' from `ivreg()` and `fixest::feols()`. Held-out errors come from refitting ten
#' folds. An audit looks for faults of the data, weak instruments, dependence
#' and unequal noise. It advises no terms and fills no gaps, since a change that
#' predicts better may spoil the estimate. Tools that rest on the algebra of
#' least squares, such as [suggest_terms()], refuse the fit.
#'
#' @inheritParams fit_ols
#' @param formula A formula with instruments: see below.
#' @return An object of class `c("whylm_iv", "whylm_fit")`. It is no `lm`, and
#'   has no likelihood.
#' @seealso [summary.whylm_iv()], `vignette("instruments")`
#' @examples
#' set.seed(1)
#' d <- data.frame(cost = rnorm(500), taste = rnorm(500), income = rnorm(500))
#' d$price <- d$cost + d$taste + rnorm(500)
#' d$sales <- d$income - d$price + 2 * d$taste + rnorm(500)
#'
#' fit <- fit_iv(sales ~ income | price ~ cost, d)
#' summary(fit)
#' coef(fit_iv(sales ~ price + income | cost + income, d))
#' @export
fit_iv <- function(
  formula,
  data,
  weights,
  subset,
  na.action = getOption("na.action"),
  offset,
  contrasts = NULL,
  vcov = "iid",
  ...
) {
  check_dots(...)
  if (missing(formula)) {
    abort_instrument_formula("is missing")
  }
  call <- portable_call(match.call(), "fit_iv")
  request <- with_instrument_terms(model_request(
    call,
    environment(),
    parent.frame(),
    sys.call(),
    TRUE
  ))
  # update() keeps the contrasts of the factors that any part still has.
  if (!identical(contrasts, request$contrasts)) {
    contrasts <- contrasts_in_use(contrasts, request$formula)
  }
  options <- list(
    na_action = na.action,
    contrasts = contrasts,
    vcov = as_vcov_choice(vcov)
  )
  if (is.null(request$source)) {
    iv_of_frame(request, options)
  } else {
    iv_of_stream(request, options)
  }
}

# `sample` is a block of typical rows.
iv_fields <- function(fold, spec, sample, call = NULL) {
  found <- solve_instrumented(fold, spec, sample)
  c(ols_fields(found$solution, spec, call, "drop"), found["stages"])
}

iv_of_frame <- function(request, options) {
  model <- read_model(request)
  model <- prepare_model(model, options$na_action, options$contrasts)
  frame <- model$frame
  check_ols_size(model$spec, length(frame$row_names))
  spec <- instrument_spec(model$spec, frame$values, request$roles)
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  fit <- iv_fields(fold_block(counted), spec, counted, request$call)
  residuals <- block_residuals(block, spec, fit$solution)
  training <- training_fields(frame, spec, block)
  training$rows$witness <- residual_witness(fit$solution)
  fit <- c(
    fit,
    training,
    list(
      residuals = name_rows(residuals, frame$row_names),
      fitted.values = name_rows(subtract(block$y, residuals), frame$row_names),
      transient = model$transient
    )
  )
  fit$weights <- block$weights
  fit$na.action <- frame$na_action
  class(fit) <- c("whylm_iv", "whylm_fit")
  fit$covariance <- fit_covariance(fit, options$vcov, counted)
  fit
}

iv_of_stream <- function(request, options) {
  choice <- options$vcov
  if (choice$type == "HAC") {
    abort_no_order()
  }
  hold_source(request$source)
  stream <- open_stream(
    request$source,
    request,
    options$na_action,
    options$contrasts,
    cluster_calls(choice)
  )
  spec <- instrument_spec(stream$spec, stream$frame$values, request$roles)
  fold <- stream_fold(stream)
  fit <- iv_fields(fold, spec, sample_block(stream), request$call)
  fit$spec <- settled_spec(stream, spec)
  class(fit) <- c("whylm_iv", "whylm_stream", "whylm_fit")
  fit$covariance <- fold_covariance(fit, fold, NULL, choice)
  with_stream_fields(fit, fold, stream, request)
}
