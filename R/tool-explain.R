#' Explain predictions
#'
#' Splits each prediction exactly into a bias and a score per feature. By
#' default the bias is the average prediction for the training rows, and a score
#' says how far that feature moves this row from it. Such scores do not depend
#' on units, origins or the coding of factors. An interaction is shared among
#' its variables by their Shapley values.
#'
#' Scores describe the model, not the world: they do not say what would happen
#' if a variable were changed. Correlated features can have large scores that
#' cancel, and the listing then gives their net. To learn why a prediction is
#' wrong, use [why()].
#'
#' @section Probabilities and rates:
#' For a generalised linear model, the bias, scores and `prediction` add up on
#' the scale of the link, such as the log odds. `response_scale` holds the
#' probability or rate at the bias and at each prediction. The former is that of
#' the average linear predictor, which is not the average probability.
#'
#' For two parts, scores add up to the amount's linear predictor, for a censored
#' response to the underlying mean, and for an ordinal one to the log odds of a
#' higher class, before any threshold is subtracted. For a multinomial fit they
#' add up to the log odds of each row's predicted class against its `runner_up`.
#' The score `(classes)` is then those log odds at the baseline.
#'
#' @section Marks:
#' `*` marks a score larger in size than `threshold`. `p` marks a feature that
#' is significant at `alpha`, by the joint test of all its columns under the
#' fit's covariance. They answer different questions: `*` is about this row, and
#' `p` about the training data. A coefficient that is not estimable never gets
#' `p`. A lasso has no `p` marks or standard errors; see [stability()].
#'
#' @inheritParams evaluate.whylm_fit
#' @param x A fit from [fit_ols()], [fit_glm()], [fit_mixed()], [fit_iv()],
#'   [fit_lasso()], [cv_lasso()], [lm()], [glm()] or [improve()].
#' @param newdata A data frame, or a matrix for a fit to a matrix. The default
#'   is the training rows.
#' @param baseline What to measure from: `"mean"`, the average training row;
#'   `"zero"`, where every column is zero; or a data frame with one row, to see
#'   why two rows differ.
#' @param by `"variable"`, `"term"` or `"column"`: what gets a score.
#'   `baseline = "zero", by = "column"` lists each column times its coefficient.
#' @param threshold A number: the size above which a score is marked large. The
#'   default is 0.2 standard deviations of the response, or 0.2 on a link scale.
#' @param alpha A number between 0 and 1: the significance level.
#' @return An object with the matrices `scores` and `std_errors` (rows by
#'   features), `bias`, `prediction`, `p_values` (one per feature) and, where
#'   they apply, `class` and `truth`. `as.data.frame()` gives the columns `row`,
#'   `feature`, `value`, `score`, `std_error`, `p_value`, `large` and
#'   `significant`; `value` is text unless every feature is numeric.
#' @seealso [print.whylm_explanation()] for the listing and the plots.
#' @examples
#' fit <- fit_ols(disease ~ age + sex + cp + thalach + oldpeak, heart)
#' explain(fit, heart[247, ])
#' explain(fit, heart[247, ], baseline = heart[229, ])
#' explain(fit, heart[247, ], baseline = "zero", by = "column")
#' @aliases explain explain.whylm_ols
#' @export
explain.whylm_fit <- function(
  x,
  newdata = NULL,
  baseline = "mean",
  by = "variable",
  threshold = NULL,
  alpha = 0.05,
  ...
) {
  check_dots(...)
  fit <- as_model(x)
  scorer <- model_scorer(fit)
  rows <- prepared_rows(fit, newdata)
  block <- requested_rows(fit, rows, "optional", "`explain()`")
  explain_rows(fit, scorer, block, baseline, by, threshold, alpha)
}

explain_rows <- function(fit, scorer, block, baseline, by, threshold, alpha) {
  if (is.data.frame(baseline)) {
    baseline <- prepared_rows(fit, baseline)
  }
  by <- check_choice(by, c("variable", "term", "column"))
  outcome <- outcome_of(fit)
  unit <- if (is.null(outcome$link)) response_sd(fit$solution) else 1
  threshold <- threshold %||% (0.2 * unit)
  check_number(threshold, min = 0)
  check_probability(alpha)
  spec <- fit$spec
  features <- feature_columns(spec, by)
  if (isTRUE(scorer$skip_zeros)) {
    features <- Filter(function(j) any(scorer$coefficients[j] != 0), features)
  }
  check_memory(
    16 * block$rows * length(features),
    "This explanation",
    "Explain fewer rows at a time."
  )
  extended <- if (by == "variable") {
    interaction_layout(spec)
  } else {
    list(layout = spec$layout, width = length(spec$names))
  }
  reference <- explanation_reference(fit, baseline, extended)
  own <- reference$columns[seq_along(spec$names)]
  plans <- Map(
    function(name, columns) {
      c(
        list(columns = columns, coefficients = scorer$coefficients[columns]),
        feature_entries(
          name,
          columns,
          extended$interactions,
          reference$columns
        ),
        scorer$uncertainty(columns)
      )
    },
    names(features),
    features
  )
  shift <- c(own, numeric(extended$width - length(own)))
  result <- score_features(spec, block, plans, function(rows) {
    design_view(spec, rows, shift = shift, layout = extended$layout)
  })
  prediction <- scorer$predict(block)
  if (!is.null(scorer$direction)) {
    view <- design_view(spec, block, shift = own)
    pulls <- core_multiply(
      view,
      feature_coefficients(features, scorer$direction)
    )
    result <- with_infinite_scores(result, as.matrix(pulls), prediction)
  }
  result$values <- feature_values(spec, block, features, by)
  result$p_values <- scorer$p_values(features, by)
  if (!is.null(block$offset)) {
    result <- add_offset_feature(result, block$offset, reference$offset)
  }
  result$bias <- sum((own - scorer$shift) * scorer$predictor) + reference$offset
  if (!is.null(spec$absorbed)) {
    result <- add_effect_features(result, fit, block, reference)
  }
  if (!is.null(reference$block)) {
    scorer$predict(reference$block)
  }
  result$correlation <- if (length(features) %in% 2:200) {
    scorer$correlation(features)
  }
  result[c("baseline", "threshold", "alpha")] <- list(
    reference$label,
    threshold,
    alpha
  )
  new_explanation(result, fit, block, prediction)
}

#' @export
explain.default <- function(x, ...) {
  explain(as_model(x), ...)
}

#' @rawNamespace S3method(dplyr::explain, default)
#' @rawNamespace S3method(dplyr::explain, whylm_fit)
NULL

# The reference value of each column of the extended layout, and of the offset.
explanation_reference <- function(fit, baseline, extended) {
  spec <- fit$spec
  if (is.character(baseline)) {
    if (check_choice(baseline, c("mean", "zero")) == "zero") {
      columns <- c(as.double(spec$intercept), numeric(extended$width - 1))
      return(list(columns = columns, offset = 0, label = "zero"))
    }
    further <- if (length(extended$interactions) > 0) {
      fit$solution$subproduct_means %||%
        cached(
          fit,
          "subproduct_means",
          subproduct_means(fit, fold_block(training_block(fit)))
        )
    }
    return(list(
      columns = c(head(fit$solution$means, -1), further),
      offset = fit$solution$response$mean_offset,
      label = "the average training row"
    ))
  }
  row <- if (!is.null(dim(baseline)) || is.list(baseline)) {
    new_rows(spec, baseline)
  }
  if (length(row$all_names) != 1 || row$rows != 1) {
    abort(
      "argument",
      "{.arg baseline} must be {.val mean}, {.val zero}, or a data
       frame with one row and no missing predictor."
    )
  }
  view <- design_view(spec, row, layout = extended$layout)
  list(
    columns = drop(core_materialise(view)),
    offset = row$offset %||% 0,
    label = paste("row", row$row_names),
    block = row
  )
}

# What to show as each feature's value.
feature_values <- function(spec, block, features, by) {
  own <- c(block$inputs, setNames(block$variables, names(spec$calls)))
  Map(
    function(name, columns) {
      if (
        by != "column" && is.null(spec$matrix_names) && !is.null(own[[name]])
      ) {
        value <- own[[name]]
        return(if (NCOL(value) == 1 && is.matrix(value)) c(value) else value)
      }
      value <- core_materialise(design_view(spec, block, columns))
      if (length(columns) == 1) c(value) else value
    },
    names(features),
    features
  )
}

new_explanation <- function(result, fit, block, prediction) {
  outcome <- outcome_of(fit)
  if (anyNA(prediction)) {
    result$scores[is.na(prediction), ] <- NA
    result$std_errors[is.na(prediction), ] <- NA
  }
  if (length(block$all_names) != block$rows) {
    result$scores <- pad_and_name(result$scores, block)
    result$std_errors <- pad_and_name(result$std_errors, block)
    result$values <- lapply(result$values, pad_rows, block)
  }
  result$prediction <- pad_and_name(prediction, block)
  result$truth <- if (!is.null(block$y)) pad_and_name(block$y, block)
  predicted <- from_link(outcome, result$prediction)
  result$class <- class_of(outcome, predicted)
  result$truth <- class_of(outcome, result$truth) %||% result$truth
  result$response <- fit$spec$response
  back <- unlogged(fit)
  result$unlogged <- if (!is.null(back)) {
    list(
      name = back$name,
      bias = back$mean(result$bias),
      prediction = back$mean(result$prediction)
    )
  }
  result$cutoff <- if (!is.null(result$class)) to_link(outcome, outcome$cutoff)
  result$link <- outcome$link
  result$response_scale <- if (!is.null(outcome$link)) {
    list(
      noun = outcome$noun,
      bias = from_link(outcome, result$bias),
      prediction = predicted
    )
  }
  structure(result, class = "whylm_explanation")
}

#' @rdname coef.whylm_lasso
#' @rawNamespace S3method(dplyr::explain, whylm_lasso)
#' @export
explain.whylm_lasso <- function(
  x,
  newdata = NULL,
  baseline = "mean",
  by = "variable",
  threshold = NULL,
  alpha = 0.05,
  lambda = NULL,
  k = NULL,
  ...
) {
  check_dots(...)
  fit <- one_solution(x, lambda, k)
  explain.whylm_fit(fit, newdata, baseline, by, threshold, alpha)
}
