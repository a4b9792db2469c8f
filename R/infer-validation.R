# How rows are held out, so that errors resemble those on new data.

# `folds` has a code for each row, or is NULL to leave rows out singly. A
# `rolling` fold is predicted from the earlier ones alone, and the first from
# none. A `default` was read off the model, not asked for. Folds from
# deal_trials() are kept as `dealt`, since no row has one of its own.
new_validation <- function(label, folds = NULL, rolling = FALSE) {
  dealt <- if (is.data.frame(folds)) folds
  list(
    label = label,
    folds = if (is.null(dealt)) folds,
    dealt = dealt,
    rolling = rolling,
    default = FALSE
  )
}

# The first half of the rows only trains, so that no fit is starved of rows. The
# rest is forecast a tenth at a time.
rolling_validation <- function(fit, rows) {
  covariance <- fit[["covariance"]]
  index <- if (identical(covariance$type, "HAC")) covariance$clusters
  periods <- row_periods(index, rows)
  tenths <- pmax(as.integer(ceiling(10 * periods / max(periods))) - 4L, 1L)
  folds <- match(tenths, sort(unique(tenths)))
  new_validation("rolling origin", folds, rolling = TRUE)
}

choose_validation <- function(fit, block, folds = NULL) {
  if (is.null(folds)) {
    return(replace(default_validation(fit, block), "default", TRUE))
  }
  if (!rlang::is_string(folds)) {
    new_validation("cross-validation", training_folds(fit, block, folds))
  } else if (check_choice(folds, c("rows", "time")) == "time") {
    rolling_validation(fit, block$rows)
  } else {
    new_validation("leave-one-out")
  }
}

default_validation <- function(fit, block) {
  covariance <- fit[["covariance"]]
  folds <- (fit[["selection"]] %||% fit)[["folds"]]
  if (identical(covariance$type, "cluster")) {
    new_validation("leave-cluster-out", coarsest_clusters(covariance$clusters))
  } else if (identical(covariance$type, "HAC")) {
    rolling_validation(fit, block$rows)
  } else if (!is.null(folds)) {
    new_validation("cross-validation", folds)
  } else {
    new_validation("leave-one-out")
  }
}

# The exact errors of least squares on the columns of `view`, by folds.
fold_errors <- function(validation, view, triangle, residuals, weights) {
  core_held_out_errors(
    view,
    triangle,
    residuals,
    weights,
    validation$folds,
    validation$rolling
  )
}

# Which rows the validation sets out to predict.
is_tested <- function(validation) {
  if (validation$rolling) validation$folds > 1 else TRUE
}

# A default that leaves most rows without a prediction gives way to single rows.
predicts_most <- function(errors, validation) {
  !validation$default || mean(is.na(errors[is_tested(validation)])) < 0.5
}

describe_own_terms <- function(validation) {
  sentence(
    "The model has terms of their own for most %s, so it cannot predict new
     ones. Its held-out error is for new rows within them.",
    if (validation$rolling) "periods" else "clusters"
  )
}

# Held-out errors where there is no closed form. `predict(training, test)` fits
# one block and predicts another. To bound the time, a default's folds are dealt
# into ten.
errors_by_refit <- function(block, validation, predict) {
  if (!is.null(validation$dealt)) {
    return(dealt_errors(block, validation, predict))
  }
  folds <- validation$folds %||% seq_len(block$rows)
  if (validation$default && validation$label != "cross-validation") {
    folds <- pooled_folds(folds)
  }
  errors <- rep(NA_real_, block$rows)
  for (fold in setdiff(unique(folds), if (validation$rolling) 1L)) {
    test <- which(folds == fold)
    training <- which(if (validation$rolling) folds < fold else folds != fold)
    errors[test] <- block$y[test] -
      predict(take_block_rows(block, training), take_block_rows(block, test))
  }
  errors
}

# A row's error is the mean over its trials, unless they are wanted `apart`.
dealt_errors <- function(block, validation, predict) {
  dealt <- validation$dealt
  parts <- dealt_rows(block, dealt)
  by_part <- new_validation(validation$label, dealt$fold)
  errors <- errors_by_refit(parts, by_part, predict)
  if (isTRUE(validation$apart)) {
    return(errors)
  }
  c(rowsum(errors * dealt$trials, dealt$row)) / block$weights
}

holds_out_folds <- function(validation) {
  !is.null(validation$folds %||% validation$dealt)
}

pooled_folds <- function(folds) {
  if (max(folds) <= 10) {
    return(folds)
  }
  with_own_seed(1, random_folds(10, max(folds)))[folds]
}

# The name of what errors_by_refit() does.
refit_label <- function(validation) {
  pooled <- validation$default && is.null(validation$folds)
  if (pooled) "cross-validation" else validation$label
}

# Codes for sets of rows whose noise the fit's covariance lets be correlated.
dependent_groups <- function(covariance, block) {
  if (!is.null(covariance$lag)) {
    serial_groups(block$clusters, block$rows, covariance$lag)
  } else if (length(block$clusters) > 0) {
    coarsest_clusters(block$clusters)
  }
}
