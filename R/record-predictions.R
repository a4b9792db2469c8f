# Makes a model's prediction record (record-fields.R), and reads it.

# `folds` is as for evaluate(). Without `errors`, the record costs less.
prediction_record <- function(fit, purpose, folds = "rows", errors = TRUE) {
  model <- as_model(fit)
  fit <- least_squares_fit(model, purpose)
  if (is.null(fit)) {
    return(record_without_algebra(model, folds))
  }
  selected <- is_selected(fit)
  block <- amend_block(training_block(fit), clusters = fit$covariance$clusters)
  absorbs <- !is.null(fit$spec$absorbed)
  check_has_slope(fit, purpose)
  validation <- if (absorbs && errors) {
    new_validation("leave-one-out")
  } else if (errors) {
    choose_validation(if (selected) model else fit, block, folds)
  }
  fit$selected <- NULL
  fit$covariance$df <- nominal_df(fit)
  attr(fit$spec$terms, "removed") <- removed_columns(fit)
  algebra <- linear_record(fit, block, validation)
  note <- c(
    model[["note"]],
    describe_rows_set_aside(algebra$model),
    if (absorbs && !identical(folds %||% "rows", "rows")) {
      "With absorbed effects, this leaves out single rows. evaluate() takes
       folds."
    },
    if (selected) {
      sentence(
        "This concerns the %s refit of the lasso's selection, and takes that
         selection as given.",
        record_words(algebra)$refit
      )
    },
    algebra[["note"]]
  )
  own <- list(
    note = note,
    selected = selected,
    candidates = if (selected) predictor_inputs(model$spec)
  )
  record_of(amend_record(algebra, own, record_fields))
}

# The algebra of a least_squares_fit().
linear_record <- function(fit, block, validation, note = NULL) {
  model <- fit[["generalised"]]
  record <- function(...) {
    new_record(
      fit,
      block,
      unname(take_rows(fit$residuals, block$counted)),
      fit$solution$sse,
      fit$solution$df,
      c(
        if (!is.null(model)) c("whylm_working", "whylm_linked"),
        "whylm_linear"
      ),
      observed = if (!is.null(model)) {
        given <- list(y = model$y, weights = model$prior.weights)
        lapply(given, function(x) unname(take_rows(x, block$counted)))
      },
      ...
    )
  }
  if (is.null(validation)) {
    return(record(note = note))
  }
  left_out <- leave_one_out(fit, block)
  found <- held_out(fit, block, validation)
  validated <- !is.na(found$errors)
  record(
    leverages = left_out$leverages,
    left_out = left_out$errors,
    validation = found$validation,
    validated = validated,
    errors = replace(found$errors, !validated, left_out$errors[!validated]),
    note = c(note, found$notes)
  )
}

record_without_algebra <- function(fit, folds) {
  block <- training_block(fit)
  validation <- choose_validation(
    fit,
    block,
    if (!identical(folds, "rows")) folds
  )
  found <- held_out(fit, block, validation)
  errors <- found$errors
  probabilities <- found$probabilities
  # Rows that no fold tested keep the errors of the fit itself.
  untested <- which(is.na(errors))
  if (length(untested) > 0) {
    own <- amend_block(predict_rows(fit), y = block$y)
    errors[untested] <- block_errors(own)[untested]
    if (!is.null(probabilities)) {
      probabilities[untested, ] <- own$probabilities[untested, ]
    }
  }
  new_record(
    fit,
    block,
    errors,
    sum(errors^2),
    block$rows,
    NULL,
    leverages = numeric(block$rows),
    errors = errors,
    probabilities = probabilities,
    note = fit[["note"]]
  )
}

# For a tool that is nothing but algebra.
algebra_record <- function(fit, purpose, ..., coefficients = FALSE) {
  model <- linear_stand_in(as_model(fit), coefficients)
  record <- prediction_record(model, purpose, ...)
  if (!inherits(record, "whylm_linear")) {
    abort_no_algebra(purpose)
  }
  algebra_of(record)
}

# The columns of `newdata`, for the rows of its block.
block_data <- function(block) {
  lapply(block$data, function(x) take_rows(unused_by_value(x), block$positions))
}

# The same codes for new rows, if they have the fit's cluster columns.
new_row_groups <- function(fit, block) {
  covariance <- fit[["covariance"]]
  choice <- covariance$choice
  columns <- cluster_columns(choice)
  if (length(columns) > 0 && all(columns %in% names(block$data))) {
    ids <- evaluate_clusters(
      choice,
      block_data(block),
      baseenv(),
      block$row_names
    )
    block <- amend_block(block, clusters = ids)
  }
  dependent_groups(covariance, block)
}

# The record's model on some of its `rows`, or with other columns.
refit_record <- function(
  record,
  rows = NULL,
  spec = record$spec,
  block = record$block
) {
  validation <- record$validation
  if (!is.null(rows)) {
    validation["folds"] <- list(validation$folds[rows])
  }
  found <- refit_rows(record, rows, spec, block)
  linear_record(found$fit, found$block, validation, record$note)
}

# Just its `fit` and `block`, without the leverages, which can cost far more.
refit_rows <- function(record, rows, spec = record$spec, block = record$block) {
  if (!is.null(rows)) {
    block <- take_block_rows(block, rows)
  }
  block <- amend_block(block, counted = NULL, residuals = NULL)
  found <- solve_again(record, rows, spec, block)
  block <- found$block
  solution <- found$solution
  fold <- fold_block(block)
  fit <- ols_fields(solution, spec, record$fit$call, "drop")
  fit$generalised <- found$generalised
  fit$residuals <- block$residuals %||% block_residuals(block, spec, solution)
  fit$transient <- new_transient()
  covariance <- record$fit$covariance
  choice <- if (covariance$type == "iid") covariance else covariance$choice
  fit$covariance <- estimate_covariance(fold, block, spec, solution, choice)
  class(fit) <- fit_classes(spec, "whylm_ols")
  list(fit = fit, block = block)
}

# The `solution` and the working `block` of the model on a block of its `rows`.
solve_again <- function(record, rows, spec, block) {
  UseMethod("solve_again")
}

#' @export
solve_again.whylm_linear <- function(record, rows, spec, block) {
  solution <- solve_linear(fold_block(block), spec, choose_shift(spec, block))
  list(solution = solution, block = block)
}

# The data's columns for the rows of the record.
record_data <- function(record, data = NULL) {
  data <- prepared_rows(record$fit, data)
  sources <- if (is.null(data)) candidate_data(record$fit) else list(data)
  data <- training_data(record$fit, data)
  # Weights from the workspace are no column that a model could gain. Nor are
  # counts of an outcome.
  if (!is.null(record_trials(record))) {
    sources <- NULL
  }
  uses <- record$spec$uses
  outside <- setdiff(
    uses[["(weights)"]],
    unlist(c(uses[names(uses) != "(weights)"], lapply(sources, names)))
  )
  columns <- .subset(data, !names(data) %in% outside)
  structure(
    new_data_frame(
      lapply(columns, take_rows, record$block$counted),
      record$block$row_names
    ),
    note = attr(data, "note")
  )
}

check_has_noise <- function(record, purpose) {
  if (record$solution$exact || record$df < 3) {
    abort(
      "exact_fit",
      "{purpose} needs residuals to study, and this fit is exact or
       has only {record$df} residual degree{?s} of freedom.",
      i = "Use more rows or fewer terms, and check that no predictor is made
           from the response."
    )
  }
}

# Those for rows that had no say: a number each, or a column for each class.
held_out_predictions <- function(record) {
  record$probabilities %||% (record$block$y - record$errors)
}

# The model's predictions for the record's rows, to the bit as for new rows.
record_predictions <- function(record) {
  UseMethod("record_predictions")
}

#' @export
record_predictions.whylm_record <- function(record) {
  predict_rows(record$fit)$prediction
}

#' @export
record_predictions.whylm_linear <- function(record) {
  record_scores(record, record$block)$fit
}

# A linear record's predictions for a block, as `fit`, and which are `broken`.
record_scores <- function(record, block) {
  UseMethod("record_scores")
}

#' @export
record_scores.whylm_linear <- function(record, block) {
  score_rows(record$fit, block, quiet = TRUE)
}

# What a tool says if the model has no algebra, with what is then `lacking`.
predictions_note <- function(record, lacking = NULL) {
  UseMethod("predictions_note")
}

#' @export
predictions_note.whylm_record <- function(record, lacking = NULL) {
  note <- sentence(
    "This works from predictions alone, beside the model's %s rows.",
    record$rows_name
  )
  paste(c(note, lacking), collapse = " ")
}

#' @export
predictions_note.whylm_linear <- function(record, lacking = NULL) {
  NULL
}
