#' Predict from a mixed model
#'
#' A row of a known group gets that group's effects. One whose group is new,
#' missing or not given gets none, and its intervals allow for the variance
#' among groups. Intervals take the variances as known, and use the fewest
#' degrees of freedom of any fixed effect.
#'
#' @param object A fit from [fit_mixed()].
#' @param newdata A data frame. The default is the training rows.
#' @inheritParams predict.whylm_ols
#' @param se.fit `TRUE` or `FALSE`: also return standard errors of the mean?
#' @param interval `"none"`; `"confidence"`, for the mean of the row's own
#'   group; or `"prediction"`, for one more row of weight one.
#' @param re.form `NULL`, or as in lme4 `NA` or `~ 0` for the mean over groups,
#'   from the fixed effects alone.
#' @param type,allow.new.levels Accepted as by lme4, and not needed.
#' @param ... Must be empty.
#' @return A vector, or a matrix with the columns `fit`, `lwr` and `upr`. With
#'   `se.fit`, a list of `fit` and `se.fit`.
#' @examples
#' fit <- fit_mixed(weight ~ Time + (1 + Time | Chick), ChickWeight)
#' chicks <- data.frame(Time = 10, Chick = c("1", "a new one"))
#' predict(fit, chicks, interval = "prediction")
#' @export
predict.whylm_mixed <- function(
  object,
  newdata = NULL,
  se.fit = FALSE,
  interval = "none",
  level = 0.95,
  re.form = NULL,
  type = "response",
  allow.new.levels = TRUE,
  ...
) {
  check_dots_from_user(...)
  check_flag(se.fit)
  check_probability(level)
  check_choice(type, c("response", "link"))
  interval <- check_choice(interval, c("none", "confidence", "prediction"))
  marginal <- is_marginal(re.form)
  fit <- fit_fields(object)
  block <- asked_mixed_rows(fit, newdata, "none", "`predict()`")
  if (marginal) {
    block <- in_new_groups(block)
  }
  values <- mixed_predictions(fit, block, FALSE)
  if (!se.fit && interval == "none") {
    return(pad_and_name(values, block))
  }
  errors <- mixed_errors(fit, block, marginal && interval != "prediction")
  if (interval != "none") {
    noise <- if (interval == "prediction") fit$sigma else 0
    df <- min(coefficient_table(fit)$df, na.rm = TRUE)
    margin <- core_t_critical(level, df) * sqrt(errors^2 + noise^2)
    values <- cbind(fit = values, lwr = values - margin, upr = values + margin)
  }
  values <- pad_and_name(values, block)
  if (se.fit) {
    list(fit = values, se.fit = pad_and_name(errors, block))
  } else {
    values
  }
}

is_marginal <- function(form) {
  none <- identical(form, NA) ||
    inherits(form, "formula") && identical(form[[2]], 0)
  if (!is.null(form) && !none) {
    abort(
      "argument",
      "{.arg re.form} must be NULL, or NA for no random effects.",
      i = "To leave out some, give {.arg newdata} without their columns."
    )
  }
  none
}

asked_mixed_rows <- function(fit, newdata, response, purpose) {
  if (is.null(newdata)) {
    requested_rows(fit, NULL, purpose = purpose)
  } else {
    mixed_rows(fit$spec, newdata, response)
  }
}

in_new_groups <- function(block, names = seq_along(block$absorbed)) {
  block$absorbed[names] <- list(rep(NA_integer_, block$rows))
  block
}

mixed_predictions <- function(fit, block, quiet = TRUE) {
  parts <- random_parts(fit$mixed$problem, fit$mixed$random, block)
  score_rows(fit, block, quiet)$fit + rowSums(parts)
}

# The standard error of each row's mean: in its own groups, or over all.
mixed_errors <- function(fit, block, marginal = FALSE) {
  problem <- fit$mixed$problem
  groupings <- block_groupings(block, problem)
  if (marginal) {
    groupings <- lapply(groupings, function(x) {
      replace(x, "columns", list(0 * x$columns))
    })
  }
  fit$sigma *
    sqrt(core_mixed_variances(
      problem,
      fit$mixed$parameters,
      groupings,
      whiten(fit, block)
    ))
}

#' @export
fitted.whylm_mixed <- function(object, ...) {
  predict.whylm_mixed(object)
}

#' @export
residuals.whylm_mixed <- function(object, type = "response", ...) {
  type <- check_choice(type, c("response", "pearson"))
  block <- requested_rows(object, NULL, purpose = "`residuals()`")
  residuals <- block$y - mixed_predictions(object, block)
  pad_and_name(
    weigh_by_root(residuals, if (type == "pearson") block$weights),
    block
  )
}

#' @export
predict_rows.whylm_mixed <- function(fit, newdata = NULL, response = "none") {
  block <- if (is.null(newdata)) {
    readable_rows(fit, NULL, response)
  } else {
    mixed_rows(fit$spec, newdata, response, lenient = TRUE)
  }
  amend_block(block, prediction = mixed_predictions(fit, block))
}

# The variances are held at their estimates. A single row then has a closed
# form, and a fold takes one factorisation.
#' @export
held_out.whylm_mixed <- function(fit, block, validation) {
  residuals <- block$y - mixed_predictions(fit, block)
  if (!holds_out_folds(validation)) {
    leverages <- weigh((mixed_errors(fit, block) / fit$sigma)^2, block$weights)
    return(new_held_out(
      residuals,
      deleted_errors(residuals, leverages),
      validation
    ))
  }
  errors <- errors_by_refit(block, validation, function(training, test) {
    predictions_from(fit, training, test)
  })
  new_held_out(residuals, errors, validation)
}

predictions_from <- function(fit, training, test) {
  problem <- fit$mixed$problem
  problem$sums <- mixed_sums_block(training, problem)
  effects <- mixed_effects(problem, fit$mixed$parameters)
  fixed <- core_multiply(kept_view(fit$spec, test, fit$solution), effects$fixed)
  fixed <- add_offset(fixed + utils::tail(problem$shift, 1), test)
  # A column that these rows leave empty has no coefficient.
  sizes <- abs(head(diag(effects$triangle), -1))
  full <- abs(head(diag(fit$mixed$triangle), -1))
  if (any(sizes < 1e-5 * full)) {
    return(rep(NA_real_, test$rows))
  }
  fixed + rowSums(random_parts(problem, effects$random, test))
}

#' @export
model_scorer.whylm_mixed <- function(fit) {
  scorer <- model_scorer.whylm_ols(fit_fields(fit))
  replace(
    scorer,
    "predict",
    list(function(block) {
      if (length(block$absorbed) == 0) {
        score_rows(fit, block)$fit
      } else {
        mixed_predictions(fit, block, FALSE)
      }
    })
  )
}

#' @export
model_parts.whylm_mixed <- function(fit) {
  plain <- without_preparation(fit)
  rows <- model_rows(plain)
  marginal <- function() {
    groups <- attr(fit$spec$terms, "grouping")
    coarsest <- names(groups)[[which.min(field_of(
      fit$spec$grouping,
      "size",
      0L
    ))]]
    formula <- as_model_formula(
      call("~", quote(.), fit$spec$terms[[3]]),
      baseenv()
    )
    settings <- list(family = "gaussian", vcov = call("~", str2lang(coarsest)))
    found <- fit_again(plain, rows, formula, settings)
    found$note <- sentence(
      "This is of least squares on the fixed terms, clustered by %s. The mixed
       fit's own standard errors assume noise of equal size.",
      coarsest
    )
    with_preparation(found, fit)
  }
  list(fixed = marginal)
}

#' @rawNamespace S3method(least_squares_fit, whylm_mixed,
#'   least_squares_fit.whylm_joint)
NULL
