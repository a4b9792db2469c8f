# A lasso with one solution as a model for the tools.

#' @export
predict_rows.whylm_lasso <- function(fit, newdata = NULL, response = "none") {
  fit <- one_solution(fit)
  block <- readable_rows(fit, newdata, response)
  amend_block(block, prediction = lasso_predictions(fit, block))
}

#' @export
held_out.whylm_lasso <- function(fit, block, validation) {
  fit <- one_solution(fit)
  residuals <- block$y - lasso_predictions(fit, block)
  if (validation$default && !holds_out_folds(validation)) {
    note <- "Training error flatters a model. cv_lasso() estimates the error
             on new rows."
    return(new_held_out(residuals, NULL, validation, note))
  }
  errors <- errors_by_refit(block, validation, function(training, test) {
    lasso_predictions(solved_again(fit, training), test)
  })
  new_held_out(residuals, errors, validation)
}

#' @export
least_squares_fit.whylm_lasso <- function(fit, purpose) {
  frame_block(fit, purpose)
  refitted <- as_selected(refit_selection(one_solution(fit)))
  attr(refitted$spec$terms, "removed") <- removed_columns(fit)
  least_squares_fit(with_preparation(refitted, fit), purpose)
}

#' @export
model_scorer.whylm_lasso <- function(fit) {
  fit <- one_solution(fit)
  spec <- fit$spec
  coefficients <- replace(numeric(length(spec$names)), fit$columns, fit$beta)
  new_scorer(
    coefficients,
    shift = replace(0 * coefficients, fit$columns, column_centres(fit)),
    predictor = coefficients + (spec$assign == 0) * lasso_centre(fit),
    predict = function(block) lasso_links(fit, block),
    correlation = function(features) {
      lasso_correlation(fit, features, coefficients)
    },
    skip_zeros = TRUE
  )
}

# How the features' contributions correlate over the training rows.
lasso_correlation <- function(fit, features, coefficients) {
  columns <- fit$columns
  means <- fit$solution$means[columns]
  weight <- fit$solution$total_weight
  covariance <- if (is.null(fit[["sums"]])) {
    block <- training_block(fit)
    core_gram(design_view(fit$spec, block, columns, means), block$weights) /
      weight
  } else {
    at <- columns + !fit$spec$intercept
    sums <- fit$sums$sums[[1]] / weight
    sums[at, at] - tcrossprod(sums[at, 1])
  }
  owned <- feature_coefficients(features, coefficients)[columns, , drop = FALSE]
  as_correlation(crossprod(owned, covariance %*% owned))
}
