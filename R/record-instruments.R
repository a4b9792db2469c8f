# For the checks of inference, each coefficient of two-stage least squares is a
# sum of the noise, weighted as in a regression on the projected regressors.

#' @export
inquiry_record.whylm_iv <- function(model, record) {
  block <- training_block(model)
  second <- projected_regression(model)
  solution <- second$solution
  staged <- do.call(
    staged_block,
    c(list(block), staging(model, second)),
    quote = TRUE
  )
  record <- new_record(
    model,
    block,
    staged$residuals,
    solution$sse,
    solution$df,
    "whylm_linear",
    leverages = leverages(c(second, list(transient = new_transient())), staged)
  )
  own <- list(
    view = kept_view(second$spec, staged, solution),
    solution = solution
  )
  amend_record(record, own, record_fields)
}
