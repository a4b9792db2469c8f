# What grouping factors add to explain() and evaluate().

#' @rawNamespace S3method(dplyr::explain, whylm_mixed)
#' @export
explain.whylm_mixed <- function(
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
  block <- asked_mixed_rows(
    fit,
    prepared_rows(fit, newdata),
    "optional",
    "`explain()`"
  )
  fixed <- fit
  fixed$spec <- amend_spec(fit$spec, grouping = NULL)
  result <- explain_rows(
    fixed,
    model_scorer(fit),
    block,
    baseline,
    by,
    threshold,
    alpha
  )
  parts <- random_parts(fit$mixed$problem, fit$mixed$random, block)
  groups <- colnames(parts)
  colnames(parts) <- ifelse(
    groups %in% colnames(result$scores),
    paste(groups, "(random)"),
    groups
  )
  result$scores <- cbind(result$scores, pad_rows(parts, block))
  result$std_errors <- cbind(result$std_errors, pad_rows(parts * NA, block))
  result$p_values[colnames(parts)] <- NA_real_
  result$values[colnames(parts)] <- lapply(groups, function(name) {
    labels <- group_labels(fit$spec$grouping[[name]])[block$absorbed[[name]]]
    pad_rows(replace(labels, is.na(labels), "(new)"), block)
  })
  result
}

# A group is new if any of the row's factors has a new level.
#' @export
evaluate.whylm_mixed <- function(
  x,
  newdata = NULL,
  by = NULL,
  folds = NULL,
  ...
) {
  apart <- is.null(by) &&
    is.null(folds) &&
    ...length() == 0 &&
    (is.null(newdata) || is.data.frame(newdata))
  if (!apart) {
    return(NextMethod())
  }
  fit <- as_model(x)
  outcome <- outcome_of(fit)
  outcome$unlogged <- unlogged(fit)
  sets <- if (is.null(newdata)) {
    own_group_errors(fit)
  } else {
    new_group_errors(fit, newdata)
  }
  totals <- lapply(sets, function(set) {
    error_totals(scored_rows(
      set$block,
      set$errors,
      outcome,
      set$block$weights,
      NULL
    ))
  })
  new_evaluation(totals, outcome, attr(sets, "notes"))
}

own_group_errors <- function(fit) {
  block <- training_block(fit, "`evaluate()` without `newdata`")
  known <- held_out(fit, block, new_validation("leave-one-out"))
  largest <- names(fit$mixed$random)[[1]]
  folds <- pooled_folds(block$absorbed[[largest]])
  errors <- errors_by_refit(
    block,
    new_validation("", folds),
    function(training, test) {
      predictions_from(fit, training, in_new_groups(test))
    }
  )
  sets <- list(
    training = known$residuals,
    "known groups" = known$errors,
    "new groups" = errors
  )
  structure(
    lapply(sets, function(errors) list(block = block, errors = errors)),
    notes = sentence(
      "For known groups, each row is left out in turn. For new groups, whole
       levels of %s are, and no group's effects are used.",
      largest
    )
  )
}

new_group_errors <- function(fit, newdata) {
  block <- predict_rows(fit, prepared_rows(fit, newdata), "required")
  block$weights <- new_row_weights(fit, block, quiet = TRUE)
  labelled <- which(is.finite(block$y + block$prediction))
  check_has_rows(length(labelled))
  is_new <- Reduce(`|`, lapply(block$absorbed, is.na))[labelled]
  parts <- split(
    labelled,
    factor(is_new, c(FALSE, TRUE), c("known groups", "new groups")),
    drop = TRUE
  )
  unscored <- length(block$all_names) - length(labelled)
  structure(
    lapply(parts, function(rows) {
      own <- take_block_rows(block, rows)
      list(block = own, errors = own$y - own$prediction)
    }),
    notes = if (unscored > 0) {
      paste(count_of(unscored, "row"), "could not be scored.")
    }
  )
}
