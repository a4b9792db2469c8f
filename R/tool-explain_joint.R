# Scores for a model with several linear predictors.

#' @rawNamespace S3method(dplyr::explain, whylm_joint)
#' @export
explain.whylm_joint <- function(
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
  block <- requested_rows(
    fit,
    prepared_rows(fit, newdata),
    "optional",
    "`explain()`"
  )
  means <- joint_predict(fit, block, "response")
  scores_of <- function(index, rows) {
    index$family <- index$spec$categories <- NULL
    scorer <- replace(
      model_scorer.whylm_ols(index),
      "skip_zeros",
      !is.matrix(means)
    )
    size <- threshold %||% (0.2 * sigma.whylm_joint(fit))
    explain_rows(index, scorer, rows, baseline, by, size, alpha)
  }
  result <- if (fit$family$family == "multinomial") {
    runner_up_scores(fit, block, means, scores_of)
  } else {
    scores_of(index_fields(fit), block)
  }
  result$response <- sprintf(
    explained_quantities[[fit$family$family]],
    fit$spec$response
  )
  result$truth <- if (!is.null(block$y)) pad_and_name(block$y, block)
  if (is.matrix(means)) {
    classes <- fit$spec$categories
    result$class <- pad_and_name(classes[max.col(means, "first")], block)
    result$truth <- if (!is.null(block$y)) pad_and_name(classes[block$y], block)
  } else {
    result$response_scale <- list(prediction = pad_and_name(means, block))
  }
  result
}

explained_quantities <- c(
  two_part = "the log of the rate behind %s above zero",
  censored = "the underlying %s",
  ordinal = "the log odds of a higher %s, before a threshold is taken off",
  multinomial = "the log odds of the predicted %s against its runner-up"
)

# Each row is explained by the difference of its two likeliest classes. The
# baseline differs with them, so it is a score of its own.
runner_up_scores <- function(fit, block, means, scores_of) {
  means[is.na(means)] <- 0
  first <- max.col(means, "first")
  second <- max.col(replace(means, cbind(seq_along(first), first), -1), "first")
  of_pair <- function(pair, rows) {
    index <- index_fields(fit, pair[pair > 1] - 1, c(1, -1)[pair > 1])
    # An offset is in the log odds of every class but the first.
    sign <- sum(c(1, -1)[pair > 1])
    rows$offset <- if (!is.null(rows$offset)) sign * rows$offset
    index$solution$response$mean_offset <- sign *
      index$solution$response$mean_offset
    scores_of(index, rows)
  }
  result <- of_pair(2:1, block)
  start <- result$prediction
  for (at in split(seq_along(first), list(first, second), drop = TRUE)) {
    rows <- take_block_rows(block, at)
    places <- rows$positions
    rows[c("all_names", "positions")] <- list(rows$row_names, seq_along(at))
    own <- of_pair(c(first[[at[[1]]]], second[[at[[1]]]]), rows)
    result$scores[places, ] <- own$scores
    result$std_errors[places, ] <- own$std_errors
    result$prediction[places] <- own$prediction
    start[places] <- own$bias
  }
  labels <- fit$spec$categories
  result$runner_up <- pad_and_name(labels[second], block)
  result$scores <- cbind(result$scores, "(classes)" = start)
  result$std_errors <- cbind(result$std_errors, "(classes)" = NA * start)
  result$values[["(classes)"]] <- pad_rows(
    paste(labels[first], "vs", labels[second]),
    block
  )
  result$p_values <- setNames(
    rep(NA_real_, ncol(result$scores)),
    colnames(result$scores)
  )
  result$correlation <- NULL
  replace(result, "bias", 0)
}
