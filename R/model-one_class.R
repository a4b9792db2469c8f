# One of several classes against the rest, as a model of two classes.

# It reads the rows of the `whole` model, and has that model's columns.
one_class_model <- function(whole, k) {
  label <- levels(whole$spec$categories)[[k]]
  labels <- c(paste("not", label), label)
  fit <- unclass(whole)
  fit$whole <- whole
  fit$position <- k
  # The witness is of the whole response, which the record has checked.
  fit$rows$witness <- NULL
  fit$family <- stats::binomial("identity")
  fit$spec <- amend_spec(
    whole$spec,
    classes = two_classes(factor(labels, labels), c(0, 1))
  )
  structure(fit, class = c("whylm_one_class_model", "whylm_fit"))
}

one_class_block <- function(block, k) {
  if (!is.null(block)) {
    amend_block(
      block,
      y = if (!is.null(block$y)) as.double(block$y == k),
      prediction = if (!is.null(block$probabilities)) {
        unname(block$probabilities[, k])
      },
      probabilities = NULL
    )
  }
}

#' @export
predict_rows.whylm_one_class_model <- function(
  fit,
  newdata = NULL,
  response = "none"
) {
  one_class_block(predict_rows(fit$whole, newdata, response), fit$position)
}

# What each row's own class falls short of certainty.
class_errors <- function(y, probabilities) {
  1 - probabilities[cbind(seq_along(y), y)]
}

likeliest_class <- function(probabilities) {
  as.double(max.col(probabilities, "first"))
}

# Truth less prediction, for a block from predict_rows().
block_errors <- function(block) {
  if (is.null(block$probabilities)) {
    block$y - block$prediction
  } else {
    class_errors(block$y, block$probabilities)
  }
}

# A block's predictions: a number for each row, or a column for each class.
block_predictions <- function(block) {
  block$probabilities %||% block$prediction
}

with_predictions <- function(block, predictions) {
  if (!is.matrix(predictions)) {
    return(amend_block(block, prediction = predictions))
  }
  amend_block(
    block,
    prediction = likeliest_class(predictions),
    probabilities = predictions
  )
}
