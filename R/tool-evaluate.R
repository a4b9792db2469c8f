#' How wrong is the model?
#'
#' Measures prediction error on new rows or, without them, on the training rows.
#' Training error flatters a model, so a held-out error stands beside it. If the
#' error is too large, see [suggest_terms()] and [find_slices()].
#'
#' Rows with a missing value or an unseen level are left out and counted in a
#' note. A weighted fit is measured with its weights, if `newdata` has their
#' columns. `r_squared` compares the squared error with that of the rows' own
#' mean, and can be negative. Unlike `summary()`'s, it gives an offset credit.
#'
#' @section Held-out error:
#' By default, rows are held out in the way that the fit's `vcov` says they
#' depend on each other. For least squares the errors are exact, and need no
#' refitting. [suggest_terms()] and [why()] do the same.
#'
#' * **Leave-one-out**, for independent rows: each is predicted by the fit to
#'   all the others. If whole weights count the trials of two classes, one
#'   trial is left out at a time.
#' * **Leave-cluster-out**, for a clustered fit: the error for new clusters. Of
#'   two cluster columns, the one with fewer clusters is used. A model with a
#'   term for each cluster cannot predict new ones, and leaves out rows instead.
#' * **Rolling origin**, for a HAC fit: the second half of the rows is forecast
#'   in five stretches, each from all the rows before it.
#'
#' Holding out events lowers the predictions for them, which can rank them
#' backwards. So the held-out AUC counts as tied the rows that the full fit
#' ties. Where it matters by over 0.02, as with rare events, it also allows for
#' each fit's own share of events.
#'
#' A [cv_lasso()] fit uses its own folds, and a [refit()] repeats the selection
#' in each of ten. No held-out error allows for terms that you chose by looking
#' at the same rows.
#'
#' @param x A fit from [fit_ols()], [fit_glm()], [fit_mixed()], [fit_iv()],
#'   [fit_lasso()], [cv_lasso()], [lm()], [glm()], [improve()] or
#'   [wrap_model()].
#' @param newdata A data frame that includes the response, or a source of
#'   [chunks()]. For a fit to a matrix, it may be a matrix, with the response in
#'   `y`.
#' @param by A one-sided formula that names columns, such as `~ sex`: measure
#'   each group of rows in memory. Without `newdata`, the errors are held out.
#' @param folds How to hold out training rows, in place of the default: as for
#'   [cv_lasso()], or `"rows"` for leave-one-out, or `"time"` for a rolling
#'   origin in row order.
#' @param cutoff For two classes, a number: a prediction above it is the second
#'   class. The default is halfway, which for a probability is 0.5.
#' @param y The response for the rows of a matrix `newdata`.
#' @param ... Must be empty.
#' @return A data frame with the columns `set`, `n`, `sse`, `mse`, `rmse`, `mae`
#'   and `r_squared`, all on the response's own scale.
#'
#'   * Two classes add `accuracy`, `sensitivity`, `specificity` and `precision`
#'     at `cutoff`, where the second class is the one sought. They add `auc`,
#'     with DeLong's 95% interval for independent rows, `auc_lower` to
#'     `auc_upper`; and `calibration_slope`, the slope of the class on the
#'     prediction, in log odds for a probability. Below 1, predictions are too
#'     extreme. The attribute `"confusion"` is the last row's table of truth
#'     against prediction, and `plot()` draws its calibration and ROC curves.
#'   * Probabilities add `log_loss` and `brier`. For the log loss they are kept
#'     1e-15 from 0 and 1. Other families add `mean_deviance`.
#'   * A response of `log(y)` adds `rmse_unlogged` and `mae_unlogged`, in the
#'     units of `y`, with predictions corrected to be right on average.
#'   * With `by`, there is a row per `group`, with `mean_error` (truth less
#'     prediction) and 95% intervals that allow for the fit's clusters:
#'     `rmse_lower`, `rmse_upper`, `mean_error_lower` and `mean_error_upper`.
#'     `plot()` draws them.
#'
#'   Several classes have `set`, `n`, `accuracy`, `mean_recall`, `log_loss` and
#'   `brier` instead, and the attribute `"confusion"`. The attribute `"classes"`
#'   has a row per `class`: `n`, `recall`, `precision`, `auc`, its `observed`
#'   and `predicted` shares, `calibration_slope`, and the class that it is most
#'   often `mistaken_for`. `plot()` draws the confusion table, and
#'   `plot(x, type = "calibration")` each class's calibration. With `by`, each
#'   group has `accuracy_lower` and `accuracy_upper`, and its commonest mistake
#'   as `class` and `mistaken_for`.
#' @examples
#' train <- heart[heart$set == "train", ]
#' fit <- fit_ols(disease ~ age + sex + cp + thalach, train)
#' evaluate(fit)
#' evaluate(fit, heart[heart$set == "test", ])
#' plot(evaluate(fit, by = ~sex))
#'
#' evaluate(fit_ols(weight ~ Time + Diet, ChickWeight, vcov = ~Chick))
#' @aliases evaluate evaluate.whylm_ols
#' @export
evaluate.whylm_fit <- function(
  x,
  newdata = NULL,
  by = NULL,
  folds = NULL,
  cutoff = NULL,
  ...,
  y = NULL
) {
  check_dots(...)
  fit <- as_model(x)
  outcome <- with_cutoff(outcome_of(fit), cutoff)
  outcome$unlogged <- unlogged(fit)
  if (is.null(newdata)) {
    return(evaluate_own(fit, outcome, by, folds))
  }
  if (!is.null(folds)) {
    abort(
      "argument",
      "{.arg folds} holds out training rows, and {.arg newdata} needs none.",
      i = "Give one or the other."
    )
  }
  # A source's rows are repaired as they are read.
  if (is.null(fit[["repairs"]]) || is.null(as_source(newdata))) {
    newdata <- prepared_rows(fit, newdata)
  }
  evaluate_new(fit, outcome, newdata, by, y)
}

evaluate_own <- function(fit, outcome, by, folds) {
  block <- training_block(fit, "`evaluate()` without `newdata`")
  validation <- choose_validation(fit, block, folds)
  validation$apart <- is.null(by)
  found <- held_out(fit, block, validation)
  if (is.null(by) && !is.null(found$validation$dealt)) {
    return(evaluate_trials(block, found, outcome))
  }
  label <- found$validation$label
  sets <- setNames(list(found$residuals, found$errors), c("training", label))
  weights <- scoring_weights(fit$spec, block)
  sets <- without_nulls(Map(
    function(errors, probabilities) {
      if (!is.null(errors)) {
        scored_rows(block, errors, outcome, weights, probabilities)
      }
    },
    sets,
    own_probabilities(outcome, fit, found)
  ))
  undefined <- block$row_names[
    is.na(found$errors) & is_tested(found$validation)
  ]
  notes <- c(
    found$notes,
    if (length(undefined) > 0) {
      sentence(
        "%s omits %s that the other rows cannot predict: %s.",
        capitalise(label),
        count_of(length(undefined), "row"),
        and_list(undefined)
      )
    }
  )
  if (is.null(by)) {
    totals <- lapply(sets, error_totals)
    if (!is.null(totals[[label]]$curve) && !is.null(found$residuals)) {
      totals[[label]]$curve$lost <- lost_area(fit, sets[[label]], found)
    }
    return(new_evaluation(totals, outcome, notes))
  }
  groups <- row_groups_of(by, function(exprs) {
    lapply(
      training_values(fit, exprs, environment(by)),
      take_rows,
      block$counted
    )
  })
  block <- amend_block(block, clusters = fit[["covariance"]]$clusters)
  units <- dependent_groups(fit[["covariance"]], block)
  grouped_evaluation(utils::tail(sets, 1), groups, units, notes)
}

# Those of several classes: in training, and as held_out() `found` them.
own_probabilities <- function(outcome, fit, found) {
  UseMethod("own_probabilities")
}

#' @export
own_probabilities.whylm_outcome <- function(outcome, fit, found) {
  list(NULL, NULL)
}

# A table of counts whose trials were dealt among folds, scored trial by trial.
evaluate_trials <- function(block, found, outcome) {
  dealt <- found$validation$dealt
  predictions <- list(
    (block$y - found$residuals)[dealt$row],
    if (!is.null(found$errors)) dealt$successes / dealt$trials - found$errors
  )
  names(predictions) <- c("training", found$validation$label)
  y <- rep(c(1, 0), each = nrow(dealt))
  counts <- c(dealt$successes, dealt$trials - dealt$successes)
  totals <- lapply(without_nulls(predictions), function(p) {
    rows <- scored_rows(list(y = y, rows = length(y)), y - p, outcome, counts)
    totals <- error_totals(rows)
    totals$sums[["n"]] <- totals$sums[["weight"]]
    totals
  })
  note <- "Each row's trials are shared among the folds, and these figures are
           for single trials. To hold out whole rows, give a fold for each."
  new_evaluation(totals, outcome, c(found$notes, note))
}

#' @export
evaluate.default <- function(x, ...) {
  evaluate(as_model(x), ...)
}

with_response <- function(spec, newdata, y) {
  by_matrix <- !is.null(spec$matrix_names %||% spec$split_from)
  if (by_matrix && spec$response %in% colnames(newdata)) {
    y <- y %||% newdata[, spec$response, drop = TRUE]
  }
  if (is.null(y) && !by_matrix) {
    return(newdata)
  }
  newdata <- as_newdata(spec, newdata)
  if (!by_matrix || NROW(y) != nrow(newdata)) {
    abort(
      "argument",
      "For a fit to a matrix, {.arg y} must give the response for each
       row of {.arg newdata}.",
      i = "For a formula, put the response in {.arg newdata}."
    )
  }
  columns <- replace(as.list(newdata), spec$response, list(y))
  new_data_frame(columns, attr(newdata, "row.names"))
}

evaluate_new <- function(fit, outcome, newdata, by, y) {
  source <- as_source(newdata)
  if (is.null(source)) {
    block <- predict_rows(fit, with_response(fit$spec, newdata, y), "required")
    rows <- scored_new_rows(fit, block, outcome)
    totals <- error_totals(rows)
  } else if (is.null(by)) {
    totals <- source_error_totals(source, fit, outcome)
  } else {
    abort(
      "streamed",
      "{.arg by} needs the rows in memory.",
      i = "Collect them, or evaluate the source filtered to each group."
    )
  }
  if (totals$sums[["n"]] == 0) {
    abort(
      "rows",
      "No row of {.arg newdata} has every predictor and the response.",
      i = "{.fn check_data} shows what is missing."
    )
  }
  lost <- totals$sums[["asked"]] - totals$sums[["n"]]
  notes <- if (lost > 0) {
    sentence(
      "Left out: %s with an unseen level, or with no prediction, response or
       weight. check_data() shows which, and whether the rest are typical.",
      count_of(lost, "row")
    )
  }
  if (is.null(by)) {
    return(new_evaluation(list(new = totals), outcome, notes))
  }
  data <- block_data(block)
  groups <- row_groups_of(by, function(exprs) {
    check_symbols_found(exprs, data, data, environment(by))
    Map(
      function(expr, name) {
        value <- evaluate_variable(expr, data, environment(by))
        follow_rows(value, name, block$positions, rows$asked, block$rows)
      },
      exprs,
      names(exprs)
    )
  })
  grouped_evaluation(
    list(new = rows),
    groups,
    new_row_groups(fit, block),
    notes
  )
}

describe_unlogged <- function(sums, outcome) {
  if (!is.null(outcome$unlogged)) {
    sentence(
      "These are in logs. In the units of %s, corrected to be right on average,
       the last row's RMSE is %s and its MAE %s.",
      outcome$unlogged$name,
      format_number(sqrt(sums[["unlogged_squares"]] / sums[["weight"]]), 4),
      format_number(sums[["unlogged_absolute"]] / sums[["weight"]], 4)
    )
  }
}

describe_commonest <- function(sums) {
  if (!is.null(sums$second)) {
    share <- sums$second / sums$weight
    paste0(
      "Always predicting the commoner class would have accuracy ",
      format_number(max(share, 1 - share)),
      "."
    )
  }
}

# The confusion table and the curves are for the last set, the most honest.
new_evaluation <- function(sets, outcome, notes = NULL) {
  UseMethod("new_evaluation", outcome)
}

#' @export
new_evaluation.whylm_outcome <- function(sets, outcome, notes = NULL) {
  last <- sets[[length(sets)]]
  new_result(
    c(list(set = names(sets)), evaluation_columns(sets, outcome)),
    "whylm_evaluation",
    cutoff = if (!is.null(outcome$labels)) outcome$cutoff,
    confusion = confusion_table(last$sums, outcome),
    curves = curve_summary(last$curve, outcome, last$sums[["n"]]),
    notes = c(
      describe_class_sought(outcome),
      describe_unlogged(last$sums, outcome),
      describe_commonest(as.list(sets[[1]]$sums)),
      notes
    )
  )
}

# `set` is a list of one scored_rows(), named by its method.
grouped_evaluation <- function(set, groups, units, notes) {
  UseMethod("grouped_evaluation", set[[1]]$outcome)
}

#' @export
grouped_evaluation.whylm_outcome <- function(set, groups, units, notes) {
  found <- evaluate_groups(set[[1]], groups, units)
  new_result(
    c(list(set = rep(names(set), length(found$columns$group))), found$columns),
    "whylm_evaluation",
    notes = c(found$note, describe_class_sought(set[[1]]$outcome), notes)
  )
}

#' @rdname coef.whylm_lasso
#' @export
evaluate.whylm_lasso <- function(
  x,
  newdata = NULL,
  lambda = NULL,
  k = NULL,
  ...,
  by = NULL,
  folds = NULL,
  cutoff = NULL,
  y = NULL
) {
  check_dots(...)
  fit <- at_lambda(x, lambda, k)
  if (length(fit$lambda) == 1) {
    return(evaluate.whylm_fit(fit, newdata, by, folds, cutoff, y = y))
  }
  # Every lambda is measured on the same folds.
  if (is_number(folds)) {
    block <- training_block(fit, "`evaluate()` without `newdata`")
    folds <- if (is_count_table(fit$spec, block, fit[["family"]])) {
      training_folds(fit, block, folds)
    } else {
      random_folds(folds, nrow(.subset2(fit, "model")))
    }
  }
  rows <- lapply(fit$lambda, function(one) {
    evaluate(fit, newdata, one, by = by, folds = folds, cutoff = cutoff, y = y)
  })
  table <- do.call(rbind, rows)
  table$lambda <- rep(fit$lambda, vapply(rows, nrow, 0))
  table
}
