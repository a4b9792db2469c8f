#' Mend a model, and keep it readable
#'
#' Searches for curves, steps, special values, interactions, a log of the
#' response, seasons of dates and effects of missing values. The result is still
#' a sum of effects of one or two variables, and is often as accurate as a
#' forest. If nothing clearly helps on held-out rows, the model comes back
#' unchanged, with a message.
#'
#' Each effect is made of straight pieces, smoothed as much as the data suggest.
#' Beyond the data, curves and interactions are flat, and a line goes on for a
#' quarter of its variable's range, or a whole range for the time of a series. A
#' few wild values set no range. In logs, and with a log link but no offset,
#' predictions stop a little above the largest response.
#'
#' Wild misses have little say in the shapes, but
#' predictions are right on average, also for a skewed response. Rows that
#' the fit dropped for missing predictors are used, and new ones are predicted.
#' A level that the model has not seen gets the average effect.
#'
#' A step or a special value is added where many rows agree on it. It may hold
#' for only some values of another variable, as a holiday that falls on Mondays.
#'
#' The whole search is repeated without each fold, so the held-out error allows
#' for it. Folds keep a clustered fit's clusters whole, and a HAC fit is tested
#' on later rows. In such a fit, an evenly rising number may have a season too.
#' The same data always gives the same model. There are no p-values, and an
#' effect predicts; it does not show a cause.
#'
#' Mend faults of the data first: `improve()` names any that [audit()] finds,
#' and does not correct them.
#'
#' @section Using the result:
#' [predict()], [evaluate()] and the other tools work on the scale of the
#' model's own response. If a log is taken, it is undone, and corrected so that
#' predictions are right on average. [explain()] gives a score per variable,
#' which for a generalised linear model add up on the scale of the link.
#' `plot()` draws each effect, with the other variables at typical values. Grey
#' points are partial residuals. The 95% band is for the effect's shape at each
#' point. The band takes the chosen effects as given and the noise as even, and
#' is not narrowed by `monotone`.
#'
#' [diagnose()], [influential_rows()] and [suggest_terms()] take the shapes as
#' given. [confounders()] concerns the original model. [update()] changes that
#' model, and improves it again.
#'
#' `glance()` gives the held-out errors, and `augment()` the predictions. Tests,
#' covariances and likelihoods would ignore the search, so [anova()], [vcov()],
#' [confint()], [AIC()] and their like are refused.
#'
#' @section Prediction intervals:
#' `predict(interval = "prediction")` rests on the held-out errors. Their size
#' is modelled from the variables and the prediction, so intervals are wider
#' where the noise is larger. Quantiles of the scaled errors then set each end,
#' so skewed noise gives a skewed interval. New rows must be like the training
#' rows. A response that was never negative gets no limit below zero, unless its
#' prediction is. With fewer than `2 / (1 - level) - 1` rows, the limits are
#' infinite. A model that came back unchanged has its own intervals: see
#' `interval = "conformal"` in [predict.whylm_ols()].
#'
#' @section Limits:
#' The search sees a sample of 20,000 rows, and the slopes come from all. It
#' curves the 100 strongest variables, pairs the 60 strongest, and looks for
#' steps in the 30 strongest. Only the 250 commonest levels of a factor have
#' effects of their own. A model of over 1,500 columns is refused, as is one
#' with absorbed effects.
#'
#' @param fit A fit from [fit_ols()], [fit_glm()], [lm()] or [glm()]. For a
#'   lasso with one selection, its [refit()] is used. Of a source such as
#'   [chunks()], a sample of up to 200,000 rows is used.
#' @param add `NULL`, or a one-sided formula of further columns to use. `~ .` is
#'   all the data's others. Identifiers, and columns that seem to be made from
#'   the response, are left out.
#' @param max_terms A whole number. If it is finite, the result has an ordinary
#'   formula of at most this many terms in all, which `formula()` gives for
#'   [lm()] or [glm()], and `coef()` its coefficients. Its plain lines go on
#'   beyond the data, and it cannot predict a level that it has not seen.
#' @param monotone `NULL`, or a named vector of 1 and -1, as `c(age = 1, price =
#'   -1)`. Predictions never fall as a column marked 1 rises, and never rise
#'   with one marked -1, whatever the other columns hold. Each is a numeric,
#'   logical or ordered predictor, and shares no call such as `I(a / b)` with
#'   another. Unless `fit` has just a line of the right sign in each, the result
#'   is a new model, even if it predicts worse. With `max_terms`, these columns
#'   get no interactions.
#' @return `fit` itself, or an object of class `"whylm_improved"`. Its
#'   `as.data.frame()` has a row per `change`, with its `variable` and its
#'   `gain`: the share of the original held-out RMSE that it removed. The gain
#'   of all the curves is measured, as is that of all the interactions, steps
#'   and special values. Each is shared out by what the fit would lose without
#'   it, and that of new columns by the size of their effects. `"steadier
#'   lines"` is what the model's own terms gain from shrinkage, from less weight
#'   on wild misses, and from rows that had been dropped. Gains are measured on
#'   the rows that the original model can predict, so `"missing values"` has
#'   none. If a few rows that both models miss by far hold over a third of the
#'   squared error, gains are measured without them, and the printout says so.
#' @seealso [suggest_terms()] for one change at a time.
#' @order 1
#' @examples
#' fit <- fit_ols(Ozone ~ Solar.R + Wind + Temp, airquality)
#' better <- improve(fit)
#' better
#' plot(better)
#' explain(better, airquality[1, ])
#' predict(better, airquality[1:3, ], interval = "prediction", level = 0.9)
#' improve(fit, max_terms = 4, monotone = c(Temp = 1, Wind = -1))
#' @export
improve <- function(fit, add = NULL, max_terms = Inf, monotone = NULL) {
  if (!identical(max_terms, Inf)) {
    check_number(max_terms, min = 1, whole = TRUE)
  }
  model <- sampled_model(fit, size = improved_sample, named = FALSE)
  if (!is.null(model_parts(model))) {
    return(improve_by_parts(model, add, max_terms, monotone))
  }
  record <- algebra_record(
    model[["original"]] %||% model,
    "`improve()`",
    folds = NULL
  )
  check_has_noise(record, "`improve()`")
  record <- record_of(record)
  original <- with_preparation(record$fit, model)
  check_improvable(record$spec)
  widened <- widened_fit(record, add)
  if (!is.null(monotone)) {
    check_monotone(monotone, widened$fit$spec, widened$inputs)
  }
  faults <- data_faults(record, record_data(record), skipped = "missing rows")
  faults <- field_of(faults, "evidence", "")

  must_change <- !is.null(monotone) &&
    (!is.null(model[["original"]]) ||
      !follows_directions(model, record$spec, monotone))
  found <- search_improvement(record, widened, max_terms, monotone, must_change)
  if (!found$helps) {
    inform_unchanged(found, faults, widened$notes, max_terms)
    return(fit)
  }
  improved <- new_improved(
    widened$fit,
    widened$inputs,
    original,
    additive = found$additive,
    errors = found$errors,
    validation = found$validation,
    max_terms = max_terms,
    monotone = monotone,
    flexible = !is.finite(max_terms),
    add = if (!is.null(add)) stats::as.formula(call("~", add[[2]]), baseenv()),
    rmse = found$rmse,
    apart = found$apart,
    faults = faults,
    notes = c(widened$notes, describe_sample(model)),
    restored = widened$restored
  )
  if (is.finite(max_terms)) {
    improved$additive <- with_short_fit(improved, found$problem)
  }
  improved$changes <- improvement_changes(improved, found$gains, widened$added)
  improved$noise <- noise_model(improved)
  improved
}

check_improvable <- function(spec) {
  check_not_absorbed(
    spec,
    "`improve()`",
    "suggest_terms() and audit() find terms to add. Or write the effects before
     the bar, as `factor(firm)`."
  )
  reads_lists <- any(vapply(spec$prototypes, identical, NA, list()))
  if (length(spec$names) > 1500) {
    abort(
      "size",
      "{.fn improve} takes up to 1,500 columns, and this model has
       {format_count(length(spec$names))}.",
      i = "Select some first, as with {.fn cv_lasso}."
    )
  }
  if (reads_lists || !all(spec$row_wise[spec$predictors])) {
    abort(
      "column",
      "{.fn improve} needs predictors that it can compute for new rows.",
      i = "Make each a column of {.arg data}, and fit the model again."
    )
  }
}

# The fit to a short formula, in place of its terms.
with_short_fit <- function(fit, problem) {
  additive <- fit$additive
  spec <- fit$spec
  response <- numeric_response(fit)
  if (additive$scale$logged) {
    response <- call("log", response)
  }
  terms <- lapply(additive$terms, `[[`, "expr")
  offsets <- lapply(spec$calls[spec$offsets], function(expr) {
    if (rlang::is_call(expr, "offset")) expr else call("offset", expr)
  })
  as_formula <- function(response, terms) {
    formula <- call("~", response, sum_of_terms(unname(terms)))
    stats::as.formula(formula, environment(spec$terms))
  }
  y <- problem$rows$y
  data <- problem$inputs
  data$.response <- if (additive$scale$logged) log(y) else y
  short <- fit_like(fit, as_formula(quote(.response), terms), data)
  # The search gave wild rows less weight, so this fit may turn a slope round.
  single <- which(!vapply(terms, rlang::is_call, NA, ":"))
  slopes <- coef(short)[match(seq_along(single), short$spec$assign)]
  against <- single[runs_against(additive$terms[single], slopes)]
  if (length(against) > 0) {
    fit$additive$terms <- additive$terms[-against[[1]]]
    return(with_short_fit(fit, problem))
  }
  additive$short <- as_selected(short)
  additive$formula <- as_formula(response, c(terms, offsets))
  additive$measures <- problem$measures
  whole <- Filter(function(x) is_plain_column(x) && !anyNA(x), problem$inputs)
  additive$fills <- lapply(whole, typical_value)
  eta <- model_scorer(short)$predict(training_block(short))
  additive$scale <- response_scale(
    problem,
    problem$rows,
    eta,
    additive$scale$logged
  )
  additive
}

# The response as lm() or glm() needs it. Only glm() reads a factor as classes.
numeric_response <- function(fit) {
  response <- fit$spec$calls[[1]]
  outcome <- outcome_of(fit)
  is_text <- is.character(fit$spec$prototypes[[fit$spec$response]])
  if (is.null(outcome$labels) || !is.null(fit[["family"]]) && !is_text) {
    return(response)
  }
  is_event <- call("==", response, as.vector(outcome$labels[[2]]))
  call("ifelse", is_event, outcome$values[[2]], outcome$values[[1]])
}

#' @export
update.whylm_improved <- function(object, ...) {
  call <- match.call()
  call[[1]] <- quote(stats::update)
  call$object <- object$original
  improve(
    eval(call, parent.frame()),
    object[["add"]],
    object$max_terms,
    object[["monotone"]]
  )
}

#' @export
fit_again.whylm_improved <- function(
  fit,
  rows,
  formula = NULL,
  settings = NULL
) {
  original <- fit_again(
    without_preparation(fit$original),
    rows,
    formula,
    settings
  )
  improve(original, fit[["add"]], fit$max_terms, fit[["monotone"]])
}
