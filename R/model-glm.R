#' Fit a generalised linear model
#'
#' Logistic, Poisson and other regressions by maximum likelihood, as [glm()]
#' fits them, but without a model matrix or starting values. Every step lowers
#' the deviance, and a fit that does not converge is an error. The result is a
#' `glm` object, so code written for one works on it.
#'
#' It also fits negative binomial counts, two-part and censored responses, and
#' ordered or unordered classes: see [families].
#'
#' Formulas, missing values, zero weights, dependent columns and sources of
#' chunks are as for [fit_ols()]. A source is read about ten times. For the
#' Poisson and negative binomial families, `y ~ x | firm + year` absorbs fixed
#' effects: see [absorbed_effects()].
#'
#' @section The response:
#' For the binomial family, give two classes; proportions, with their numbers of
#' trials as `weights`; or `cbind(successes, failures)`. Of two classes, the
#' model gives the probability of the second: the later level, `TRUE` or the
#' larger number.
#'
#' The binomial, Poisson, Gamma, Gaussian and inverse Gaussian families, and
#' their quasi versions, are compiled for the links identity, log, logit,
#' probit, cloglog, inverse and sqrt. Any other family or link is computed from
#' its R functions, more slowly. A few pairings, such as the Gamma family with
#' the identity link, can have several local maxima, of which the fit finds one.
#'
#' @section Separation:
#' Sometimes a combination of the columns predicts some rows perfectly, as when
#' a group has no events. The likelihood then rises for ever, and `glm()` stops
#' at large coefficients with useless tests. `fit_glm()` finds those rows from
#' the geometry of the data, and reports the limit:
#'
#' * Coefficients that only those rows bear on are `Inf` or `-Inf`. They have no
#'   standard errors, but likelihood-ratio tests and one-sided intervals. If an
#'   interval has no finite end, the data does not settle even the sign.
#' * The other coefficients, and their standard errors, are those of the fit to
#'   the remaining rows.
#' * The separated rows, listed in `$separation$rows`, are fitted exactly. A new
#'   row beyond the remaining ones gets the limit on its side of the boundary
#'   that separates with the widest margin.
#'
#' With `firth = TRUE` the likelihood is multiplied by Jeffreys's prior. Every
#' estimate is then finite, and with the logit or log link it has less bias
#' (Firth, 1993).
#'
#' @section Differences from glm:
#' * `vcov` governs every standard error, test and interval. Under a robust
#'   covariance, [anova()] and [confint()] use Wald's method, since the
#'   likelihood assumes independent rows. `"CR1"` is
#'   `sandwich::vcovCL(type = "HC1")`, and `"CR2"` is that of the weighted
#'   least-squares problem with its rows standardised.
#' * Intervals use t where the dispersion is estimated, as the tests do.
#' * The null model has a constant whenever the columns can make one, so
#'   `y ~ 0 + g` has the null deviance of `y ~ g`.
#' * The log-likelihood of fractional counts is not rounded.
#' * Under a robust covariance, separation or `firth`,
#'   `marginaleffects::predictions()` gives symmetric intervals. Those of
#'   [predict()] stay within the range of the mean.
#'
#' @inheritParams fit_ols
#' @param family A family as for [glm()]: an object such as
#'   `binomial("probit")`, its function, or its name. Or one of the further
#'   [families]. The default is binomial for a response with two classes or two
#'   columns, ordinal or multinomial for more classes, and otherwise Gaussian.
#'   There is none for a response such as 0 or 1 with under 5% of other values.
#' @param start,control Accepted as by [glm()], and not needed: every fit finds
#'   its own start, and runs until it converges.
#' @param weights Prior weights of zero or more, such as the trials behind each
#'   proportion. A zero weight deletes the row.
#' @param offset A numeric term of the linear predictor whose coefficient is
#'   fixed at one, such as `log(exposure)`.
#' @param firth `TRUE` or `FALSE`: penalise the likelihood, as Firth did? For
#'   the binomial and Poisson families.
#' @param x,y A numeric matrix, dense or sparse, and a response with a value per
#'   row. With a formula, `x = TRUE` keeps the model matrix.
#' @param method `"glm.fit"` fits the model, and `"model.frame"` gives its
#'   frame.
#' @param model `TRUE` or `FALSE`, as for [glm()]. Either way a fit has its
#'   frame, which shares the data's columns.
#' @return An object of class `c("whylm_glm", "whylm_fit", "glm", "lm")`, with
#'   the fields of [glm()]. A fit to a source has the class
#'   `c("whylm_glm", "whylm_stream", "whylm_fit")` and keeps no rows. Two
#'   parts, a censored response and several classes give a `"whylm_joint"`,
#'   which is no `glm`.
#' @seealso [summary.whylm_glm()], [predict.whylm_glm()],
#'   [confint.whylm_glm()], [anova.whylm_glm()], [as_glm()]
#' @examples
#' fit <- fit_glm(disease ~ age + sex + thalach + oldpeak, heart)
#' summary(fit)
#' predict(fit, heart[1:3, ], type = "response")
#'
#' fit_glm(cbind(ncases, ncontrols) ~ as.integer(agegp), esoph)
#' fit_glm(breaks ~ wool + tension, warpbreaks, poisson)
#'
#' # No treated patient has an event.
#' trial <- data.frame(
#'   treated = rep(c(FALSE, TRUE), each = 40),
#'   event = rep(c(TRUE, FALSE), c(16, 64))
#' )
#' summary(fit_glm(event ~ treated, trial))
#' coef(fit_glm(event ~ treated, trial, firth = TRUE))
#' @export
fit_glm <- function(
  formula,
  data,
  family = NULL,
  weights,
  subset,
  na.action = getOption("na.action"),
  offset,
  contrasts = NULL,
  vcov = "iid",
  firth = FALSE,
  ...,
  x,
  y,
  intercept,
  method = "glm.fit",
  model = TRUE,
  start = NULL,
  control = list()
) {
  check_dots(...)
  if (!is.numeric(start %||% 0) || !is.list(control)) {
    abort(
      "argument",
      "{.arg start} must be numbers, and {.arg control} a list."
    )
  }
  call <- portable_call(match.call(), "fit_glm")
  request <- withCallingHandlers(
    model_request(call, environment(), parent.frame(), sys.call(), TRUE),
    whylm_error = function(error) check_family_place(call)
  )
  check_flag(firth)
  check_flag(model)
  options <- list(
    na_action = na.action,
    contrasts = request$contrasts,
    vcov = as_vcov_choice(vcov),
    family = if (!is.null(family)) as_any_family(family, parent.frame()),
    firth = firth
  )
  request <- with_zero_terms(request, options$family[["zero"]])
  options$parts <- request[["parts"]]
  method <- check_choice(method, c("glm.fit", "model.frame"))
  if (!is.null(request$source)) {
    if (method == "model.frame") {
      abort_no_rows("A model frame")
    }
    return(glm_of_stream(request, options))
  }
  check_ols_request(request)
  model <- prepare_model(
    read_model(request),
    options$na_action,
    options$contrasts,
    trials = TRUE,
    several = TRUE
  )
  if (method == "model.frame") {
    block <- new_block(model$spec, model$frame$values, model$frame$row_names)
    return(glm_training_fields(model$frame, model$spec, block)$model)
  }
  fit <- glm_of_frame(model, request$call, options)
  if (isTRUE(request$keep$x)) {
    fit$x <- model.matrix(fit)
  }
  if (request$selected) as_selected(fit, request$selection) else fit
}

# glm() takes its family second, and a call may keep that order.
check_family_place <- function(call) {
  given <- if (is.call(call$data)) call$data[[1]] else call$data
  if (
    deparse1(given) %in%
      c(names(named_variances), "quasi", "two_part", "censored")
  ) {
    abort(
      "argument",
      "The second argument is {.arg data}, not the family.",
      i = "Write {.code fit_glm(formula, data, family)}."
    )
  }
}
