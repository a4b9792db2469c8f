#' @export
print.whylm_wrapped <- function(x, ...) {
  inputs <- x$predictor$inputs
  cat_sentence(
    "A wrapped %s model of %s, with %s. Its predictions move with %s.",
    class(x$predictor$model)[[1]],
    x$spec$response,
    count_of(nobs(x), "labelled row"),
    if (length(inputs) > 0) and_list(inputs, 12) else "no column"
  )
  cat_wrapped(paste(describe_predictions(x), describe_coding(x$spec)))
  cat_wrapped(x[["note"]])
  cat_wrapped(
    "It is ready for audit(), evaluate(), find_slices(), check_data() and
     why()."
  )
  invisible(x)
}

describe_predictions <- function(x) {
  classes <- x$spec$classes
  second <- as.character(classes$labels[2])
  several <- levels(x$spec$categories)
  values <- if (is.null(several)) classes$values else 0:1
  meaning <- if (all(x$predictions %in% values)) {
    "its classes"
  } else if (!is.null(several)) {
    paste("probabilities of", and_list(several))
  } else if (is.null(x[["family"]])) {
    paste("values of", x$spec$response)
  } else if (is.null(classes)) {
    "probabilities of a success"
  } else {
    sprintf("probabilities that %s is \"%s\"", x$spec$response, second)
  }
  sentence(
    "They are taken to be %s%s.",
    meaning,
    if (isTRUE(x$predictor[["assumed"]])) {
      ". The model does not name its classes, so if it means the other, give
       `event`"
    }
  )
}
