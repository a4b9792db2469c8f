# A fit to a source that is lent some of its rows. Its coefficients, covariance
# and leverages stay those of all the rows.

# The fit, such that predict_rows() speaks of the rows of a chunk_frame().
with_frame <- function(fit, frame) {
  block <- new_block(fit$spec, frame$values, frame$row_names)
  fields <- glm_training_fields(frame, fit$spec, block)
  fit[names(fields)] <- fields
  fit
}

frame_predictions <- function(frame, fit) {
  if (length(frame$row_names) == 0) {
    block <- new_block(fit$spec, frame$values, integer())
    return(amend_block(block, prediction = numeric(), residuals = numeric()))
  }
  block <- predict_rows(with_frame(fit, frame))
  amend_block(block, residuals = block_errors(block))
}

# A function of a frame that can travel to where the rows are.
frame_predictor <- function(fit) {
  fit$transient <- NULL
  predictor <- function(frame) frame_predictions(frame, fit)
  environment(predictor) <- list2env(list(fit = fit), parent = topenv())
  predictor
}

# The fit with `data`, some of its source's rows, as if they were all.
excerpt_fit <- function(fit, stream, data) {
  frame <- chunk_frame(chunk_inputs(data, stream$columns), stream$template)
  frame$given_rows <- nrow(data)
  frame$row_names <- rownames(data)[frame$row_names]
  if (!is.null(frame$na_action)) {
    names(frame$na_action) <- rownames(data)[dropped_rows(frame)]
  }
  fit <- with_frame(fit, frame)
  fit$na.action <- frame$na_action
  fit$transient <- new_transient(env = transient(fit)$env, data = data)
  if (length(frame$extras) > 0) {
    fit$covariance$clusters <- setNames(
      lapply(frame$extras, function(ids) match(ids, unique(ids))),
      substring(names(frame$extras), 11)
    )
  }
  class(fit) <- setdiff(class(fit), "whylm_stream")
  with_row_results(fit, frame_block(fit))
}

# The fit, with what its kind keeps for each row of a `block`.
with_row_results <- function(fit, block) {
  UseMethod("with_row_results")
}

# A model without algebra would hold rows out by fitting again to the excerpt.
#' @export
with_row_results.whylm_fit <- function(fit, block) {
  structure(fit, class = c("whylm_unheld", class(fit)))
}

#' @export
with_row_results.whylm_mixed <- function(fit, block) {
  fit
}

#' @export
with_row_results.whylm_ols <- function(fit, block) {
  fit$residuals <- block_residuals(block, fit$spec, fit$solution)
  fit$fitted.values <- block$y - fit$residuals
  fit$weights <- block$weights
  fit$offset <- block$offset
  fit
}

#' @export
with_row_results.whylm_glm <- function(fit, block) {
  fields <- glm_row_fields(glm_rows(fit, block, NULL), block)
  fit[names(fields)] <- fields
  fit$offset <- block$offset
  fit
}

# Among so many rows, one has next to no say in its own prediction.
#' @export
held_out.whylm_unheld <- function(fit, block, validation) {
  own <- predict_rows(fit)
  errors <- block_errors(own)
  new_held_out(errors, errors, validation, probabilities = own$probabilities)
}
