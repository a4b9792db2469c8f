# What a link changes in a record.
#
# A "whylm_linked" record is of a generalised linear model, its `model`. Its
# algebra is "whylm_working": that of the least-squares problem at the solution.
# So its residuals, weights and errors are on the scale of the link, it keeps
# the `observed` responses and prior weights, and its deletions and added terms
# are one Newton step from exact.

# The `y` and `weights` of the record's rows, as they were given.
observed_rows <- function(record) {
  record[["observed"]] %||% record$block
}

# Errors on the scale of the link, as errors in the response. `rows` is the
# record, or anything else with a `block` and its `observed` rows.
response_errors <- function(record, errors, rows = record) {
  if (is.null(rows[["observed"]])) {
    return(errors)
  }
  rows$observed$y - from_link(record$outcome, rows$block$y - errors)
}

# The record, in the response's units, that has this `algebra`.
record_of <- function(algebra) {
  UseMethod("record_of")
}

#' @export
record_of.whylm_record <- function(algebra) {
  algebra
}

#' @export
record_of.whylm_working <- function(algebra) {
  observed <- algebra$observed
  residuals <- response_errors(algebra, algebra$residuals)
  record <- amend_record(
    algebra,
    list(
      algebra = algebra,
      fit = algebra$model,
      spec = algebra$model$spec,
      block = amend_block(
        algebra$block,
        y = observed$y,
        weights = observed$weights
      ),
      weights = observed$weights,
      residuals = residuals,
      sse = sum(weigh(residuals^2, observed$weights)),
      errors = response_errors(algebra, algebra$errors),
      left_out = response_errors(algebra, algebra$left_out),
      observed = NULL
    ),
    record_fields
  )
  structure(record, class = class(algebra)[-1])
}

# Least squares is its own working problem.
algebra_of <- function(record) {
  record[["algebra"]] %||% record
}

# How far predictions move when their linear predictors move by `shift`.
response_shift <- function(record, predictions, shift) {
  UseMethod("response_shift")
}

#' @export
response_shift.whylm_record <- function(record, predictions, shift) {
  shift
}

#' @export
response_shift.whylm_linked <- function(record, predictions, shift) {
  outcome <- record$outcome
  if (!is.null(shift)) {
    from_link(outcome, to_link(outcome, predictions) + shift) - predictions
  }
}

# The `errors` and `weights` of these predictions on the scale of the link,
# where they are `linear`, and the `slopes` that turn changes there back. A
# prediction at the edge of its range has no weight.
linearised <- function(record, predictions, errors, weights) {
  UseMethod("linearised")
}

#' @export
linearised.whylm_record <- function(record, predictions, errors, weights) {
  list(
    linear = predictions,
    errors = errors,
    weights = weights,
    slopes = rep(1, length(errors))
  )
}

#' @export
linearised.whylm_linked <- function(record, predictions, errors, weights) {
  outcome <- record$outcome
  linear <- to_link(outcome, predictions)
  inside <- which(is.finite(linear))
  slopes <- numeric(length(linear))
  if (length(inside) > 0) {
    slopes[inside] <- outcome$family$mu.eta(linear[inside])
  }
  list(
    linear = linear,
    errors = errors / slopes,
    weights = weights * (slopes / relative_noise(outcome, predictions))^2,
    slopes = slopes
  )
}

#' @export
record_scores.whylm_linked <- function(record, block) {
  scored <- link_rows(record$model, block, quiet = TRUE)
  replace(
    scored,
    "fit",
    list(link_inverse(scored$fit, record$model$problem$family))
  )
}

# A `block` of the record's `rows`, with what was observed in them.
observed_block <- function(record, rows, block) {
  observed <- lapply(record$observed, take_rows, rows)
  amend_block(
    block,
    y = observed$y,
    weights = observed$weights,
    residuals = NULL,
    inverse_variances = NULL
  )
}

likelihood_again <- function(record, rows, spec, block) {
  spec <- amend_spec(spec, classes = record$model$spec$classes)
  glm_again(record$model, observed_block(record, rows, block), spec)
}

#' @export
solve_again.whylm_working <- function(record, rows, spec, block) {
  fit <- likelihood_again(record, rows, spec, block)
  if (length(fit$solution$kept) == 0) {
    abort(
      "exact_fit",
      "On these rows, the columns tried separate the outcomes entirely, so
       nothing can be estimated.",
      i = "Some may be made from the response: give {.arg data} without them.
           Or fit again with {.code firth = TRUE}."
    )
  }
  block <- observed_block(record, rows, block)
  found <- glm_rows(fit, block, NULL)
  working <- working_block(block, found$eta, found$weights, found$residuals)
  # A row that is now separated keeps its place, with no weight.
  limits <- which(is.infinite(found$eta))
  working$y[limits] <- sign(found$eta[limits]) * 40
  working$residuals[limits] <- 0
  fit$y <- block$y
  fit$covariance <- record$model$covariance["type"]
  fit$overdispersed <- record$model$overdispersed
  fit$prior.weights <- block$weights
  list(solution = fit$solution, block = working, generalised = fit)
}

# How often each of the record's rows was seen, if its weights count trials.
record_trials <- function(record) {
  UseMethod("record_trials")
}

#' @export
record_trials.whylm_record <- function(record) {
  NULL
}

#' @export
record_trials.whylm_linked <- function(record) {
  repeated_trials(record$model, observed_rows(record)$weights)
}

# The record, with held-out errors for single trials if its rows repeat them.
by_trials <- function(record) {
  if (is.null(record$validation$folds)) {
    record$trials <- record_trials(record)
    record$errors <- trial_errors(
      record$residuals,
      record$errors,
      record[["trials"]]
    )
  }
  record
}

describe_rows_set_aside <- function(model) {
  separation <- model[["separation"]]
  if (!is.null(separation)) {
    sentence(
      "This leaves out the %s that the model separates, and so fits exactly.",
      count_of(separation$count, "row")
    )
  }
}

# The words in which reports differ by the kind of record.
record_words <- function(record) {
  UseMethod("record_words")
}

#' @export
record_words.whylm_record <- function(record) {
  list(
    prediction = "prediction",
    scale = "prediction",
    refit = "least-squares",
    rescaling = "transform the response"
  )
}

#' @export
record_words.whylm_linked <- function(record) {
  outcome <- record$outcome
  list(
    prediction = outcome$noun,
    scale = if (is.null(outcome$link)) {
      "prediction"
    } else {
      link_quantity(outcome$link, outcome$noun)
    },
    refit = "unpenalised",
    rescaling = "try another link",
    about = "about ",
    noise = ", beside what the family expects,",
    approximate = "one-step approximations."
  )
}

describe_one_step <- function(record, what) {
  paste(what, record_words(record)$approximate, recycle0 = TRUE)
}
