# The predictions of a fit with several linear predictors.

#' Predict two parts, a censored response or several classes
#'
#' Gives one result per row of `newdata`, which is read as [predict.whylm_ols()]
#' reads it. Standard errors follow the fit's covariance.
#'
#' @param object A fit from [fit_glm()] with one of these [families].
#' @inheritParams predict.whylm_ols
#' @param type What to predict:
#' * `"response"`: the mean, or a matrix with each class's probability.
#' * `"link"`: the linear predictor. That is the amount's for two parts, and a
#'   matrix of log odds against the first class for a multinomial fit.
#' * `"class"`: the likeliest of several classes.
#' * `"positive"`, `"amount"`: for two parts, the probability of a value above
#'   zero, and the mean of such values. Their product is the mean.
#' * `"recorded"`, `"underlying"`: for a censored response, the mean with and
#'   without the limits. They are its `"response"` and its `"link"`, and a
#'   message says so if you give no `type`.
#' @param interval `"none"` or `"confidence"`, by the delta method on a scale
#'   that keeps it in range.
#' @param ... Must be empty.
#' @return A vector, or a matrix with a column for each class. An interval adds
#'   a last dimension, named `fit`, `lwr` and `upr`. With `se.fit`, a list of
#'   `fit` and `se.fit`.
#' @examples
#' fit <- fit_glm(oldpeak ~ age + thalach, heart, censored(lower = 0))
#' predict(fit, heart[1:3, ], "recorded", interval = "confidence")
#' predict(fit, heart[1:3, ], "underlying")
#'
#' predict(fit_glm(cp ~ age + thalach, heart), heart[1:3, ])
#' @export
predict.whylm_joint <- function(
  object,
  newdata = NULL,
  type = "response",
  se.fit = FALSE,
  interval = "none",
  level = 0.95,
  ...
) {
  check_dots_from_user(...)
  check_flag(se.fit)
  check_probability(level)
  interval <- check_choice(interval, c("none", "confidence"))
  fit <- fit_fields(object)
  if (missing(type) && fit$family$family == "censored") {
    cli::cli_inform(
      "These are means of the recorded value, within the limits. For the value
       behind it, give {.code type = \"underlying\"}.",
      class = "whylm_message_type"
    )
  }
  type <- check_choice(sub("^probs?$", "response", type), prediction_types(fit))
  block <- requested_rows(fit, newdata, purpose = "`predict()`")
  values <- joint_predict(fit, block, sub("class", "response", type))
  if (type == "class") {
    classes <- fit$spec$categories[max.col(values, "first")]
    return(pad_and_name(classes, block))
  }
  if (!se.fit && interval == "none") {
    return(pad_and_name(values, block))
  }
  errors <- prediction_errors(fit, block, type)
  found <- pad_and_name(values, block)
  if (interval != "none") {
    margins <- core_t_critical(level, errors$df) * errors$std_error
    ends <- delta_interval(values, margins, prediction_scale(fit, type))
    ends <- lapply(c(list(fit = values), ends), pad_and_name, block)
    found <- if (is.matrix(values)) {
      simplify2array(ends)
    } else {
      do.call(cbind, ends)
    }
  }
  if (se.fit) {
    list(fit = found, se.fit = pad_and_name(errors$std_error, block))
  } else {
    found
  }
}

prediction_types <- function(fit) {
  types <- names(joint_predictions(fit$family, NULL))
  c(types, if (!is.null(fit$spec$categories)) "class")
}

# NA in rows that break a dependency among the training columns.
joint_predict <- function(fit, block, type, values = fit$joint$values) {
  equations <- equation_values(fit$joint$problem, values, block)
  found <- joint_predictions(fit$family, equations)[[type]]()
  if (is.matrix(found)) {
    colnames(found) <- levels(fit$spec$categories)
  }
  if (is_singular(fit$solution)) {
    found[breaks_dependency(block, fit$spec, fit$solution)] <- NA
  }
  found
}

# A row for each prediction: how it moves with each of the covariance's effects.
# An effect is a standard error long, so one step suits them all.
prediction_slopes <- function(fit, block, type) {
  root <- fit$covariance$root
  at <- function(k, step) {
    c(joint_predict(fit, block, type, fit$joint$values + step * root[, k]))
  }
  slopes <- lapply(seq_len(ncol(root)), function(k) {
    (at(k, 1e-4) - at(k, -1e-4)) / 2e-4
  })
  matrix(as.double(unlist(slopes)), ncol = ncol(root))
}

prediction_errors <- function(fit, block, type) {
  values <- joint_predict(fit, block, type)
  errors <- df <- values
  if (length(values) > 0 && ncol(fit$covariance$root) > 0) {
    check_memory(
      16 * length(values) * ncol(fit$covariance$root),
      "Finding these standard errors",
      "Predict fewer rows at a time."
    )
    u <- prediction_slopes(fit, block, type)
    errors[] <- sqrt(combination_variance(u, fit$covariance))
    df[] <- combination_df(u, fit$covariance, !is.na(errors))
  } else {
    errors[] <- df[] <- NA
  }
  list(std_error = errors, df = df)
}

# The range within which predictions of a type lie.
prediction_scale <- function(fit, type) {
  if (type %in% c("link", "underlying")) {
    c(-Inf, Inf)
  } else if (type == "positive" || !is.null(fit$spec$categories)) {
    c(0, 1)
  } else {
    fit$family[["limits"]] %||% c(0, Inf)
  }
}

# Symmetric in the log of the distance from each finite end of the `range`.
delta_interval <- function(values, margins, range) {
  below <- values - range[[1]]
  above <- range[[2]] - values
  end <- function(side) {
    factor <- exp(side * margins * (1 / below + 1 / above))
    found <- switch(
      1 + is.finite(range[[1]]) + 2 * is.finite(range[[2]]),
      values + side * margins,
      range[[1]] + below * factor,
      range[[2]] - above / factor,
      range[[1]] + diff(range) / (1 + above / (below * factor))
    )
    ifelse(below == 0 | above == 0, values, found)
  }
  list(lwr = end(-1), upr = end(1))
}

#' @export
fitted.whylm_joint <- function(object, ...) {
  predict.whylm_joint(object, type = "response")
}

# The response less its mean. With classes, a column for each.
#' @export
residuals.whylm_joint <- function(object, type = "response", ...) {
  check_choice(type, "response")
  block <- requested_rows(object, NULL, purpose = "`residuals()`")
  means <- joint_predict(object, block, "response")
  observed <- if (is.matrix(means)) col(means) == block$y else block$y
  pad_and_name(-(means - observed), block)
}

#' @export
predict_rows.whylm_joint <- function(fit, newdata = NULL, response = "none") {
  block <- readable_rows(fit, newdata, response)
  means <- joint_predict(fit, block, "response")
  if (is.matrix(means)) {
    likeliest <- as.double(max.col(means, "first"))
    amend_block(block, prediction = likeliest, probabilities = means)
  } else {
    amend_block(block, prediction = means)
  }
}

# The coefficients' values from other rows. The fit's own are a near start, but
# would stay in any direction on which those rows do not bear.
values_again <- function(joint, block) {
  problem <- joint$problem
  totals <- joint_totals(fold_block(block), problem)
  found <- maximise_joint(totals, joint$parameters, problem$outcomes)
  if (min(diag(core_positive_root(found$information)))^2 < 1e-6) {
    found <- maximise_joint(totals, problem$start, problem$outcomes)
  }
  c(problem$root %*% found$parameters)
}

# In a table of classes, holding out a row whole would choose the held-out cases
# by their outcome. So each row gives up one of its cases.
counts_cases <- function(fit, weights) {
  !is.null(fit$spec$categories) &&
    is_classical(fit) &&
    any(weights > 1) &&
    all(weights == round(weights))
}

#' @export
held_out.whylm_joint <- function(fit, block, validation) {
  expected <- function(means, y) {
    if (is.matrix(means)) y - 1 + means[cbind(seq_along(y), y)] else means
  }
  held <- means <- joint_predict(fit, block, "response")
  held[] <- NA
  block$positions <- seq_len(block$rows)
  by_trial <- !holds_out_folds(validation) && counts_cases(fit, block$weights)
  errors <- errors_by_refit(block, validation, function(training, test) {
    if (by_trial) {
      left <- block$weights - block$positions %in% test$positions
      training <- weighted_rows(amend_block(block, weights = left))
    }
    values <- unless_refused(values_again(fit$joint, training)) %||%
      (NA * fit$joint$values)
    own <- joint_predict(fit, test, "response", values)
    if (is.matrix(own)) {
      held[test$positions, ] <<- own
    }
    expected(own, test$y)
  })
  new_held_out(
    block$y - expected(means, block$y),
    errors,
    replace(validation, "label", refit_label(validation)),
    probabilities = if (is.matrix(held)) held
  )
}

#' @export
least_squares_fit.whylm_joint <- function(fit, purpose) {
  frame_block(fit, purpose)
  NULL
}

# The fields of a least-squares fit whose coefficients are those of the
# `equations` times some `multipliers`.
index_fields <- function(fit, equations = 1, multipliers = 1) {
  fields <- fit_fields(fit)
  problem <- fields$joint$problem
  map <- matrix(0, length(fields$spec$names), length(problem$names))
  for (k in seq_along(equations)) {
    design <- problem$designs[[problem$equations[[equations[[k]]]]$design]]
    own <- which(problem$equation == equations[[k]])
    map[cbind(design$columns, own)] <- multipliers[[k]]
  }
  values <- c(map %*% fields$joint$values)
  fields$coefficients <- setNames(values, fields$spec$names)
  fields$covariance$root <- map %*% fields$covariance$root
  fields$solution$reported <- values
  values[[1]] <- values[[1]] + sum(values * head(fields$solution$shift, -1))
  fields$solution$predictor <- values
  fields
}

#' @export
model_scorer.whylm_joint <- function(fit) {
  scorer <- model_scorer.whylm_ols(index_fields(fit))
  replace(scorer, "skip_zeros", TRUE)
}
