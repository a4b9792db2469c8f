# Another model's probabilities for several classes, matched to the response's.

# The classes that raw predictions name. A level that training lacked has no
# probability.
predicted_classes <- function(found) {
  if (!is.matrix(found)) {
    return(if (is_categorical(found)) levels(as.factor(found)))
  }
  used <- ncol(found) <= 2 | colSums(found, na.rm = TRUE) > 0
  colnames(found)[used]
}

# The classes of the response `y` and of the raw predictions, or NULL unless
# there are over two.
predicted_categories <- function(found, y, response, event) {
  named <- predicted_classes(if (is.factor(found)) droplevels(found) else found)
  if (!has_several_classes(y, named)) {
    return(NULL)
  }
  seen <- observed_levels(y)
  if (!is.null(event)) {
    abort(
      "argument",
      "{.arg event} is for two classes, and {.var {response}} has more.",
      i = "Leave it out, or single out a class in {.arg response}."
    )
  }
  check_class_names(found, named, seen, response)
  all <- union(seen, named)
  all <- all[order(
    if (is.numeric(y)) as_number(all) else match(all, levels(y))
  )]
  response_categories(factor(all, ordered = is.ordered(y)), response, all)
}

# Many numbers for a number, such as its quantiles, name no classes.
has_several_classes <- function(y, named) {
  if (is_categorical(y)) {
    max(length(observed_levels(y)), length(named)) > 2
  } else {
    NCOL(y) == 1 && length(named) > 2 && any(observed_levels(y) %in% named)
  }
}

as_number <- function(text) {
  suppressWarnings(as.double(text))
}

# A class that training lacked has no column, and the rows may lack one that it
# had. Both at once are two names for one class.
check_class_names <- function(found, named, seen, response) {
  if (length(named) == 0) {
    check_numbers_as_text(seen, response, FALSE)
    abort(
      "predict",
      "{.var {response}} has {length(seen)} classes, and the predictions do not
       name them.",
      i = "Make {.arg predict} give classes, or a column of probabilities for
           each class under its name: {.val {seen}}."
    )
  }
  if (!all(seen %in% c(named, colnames(found))) && !all(named %in% seen)) {
    abort(
      "predict",
      "The model's classes are {.val {named}}, and the response's are
       {.val {seen}}.",
      i = "Recode the response as it was in training, or give a {.arg predict}
           that names them alike."
    )
  }
}

# Probabilities that were rounded may miss a sum of one by this much.
probability_slack <- 0.02

# Raw predictions as a column for each of the `categories`. A predicted class
# has a probability of one.
as_class_probabilities <- function(found, categories) {
  labels <- levels(categories)
  if (!is.matrix(found)) {
    found <- outer(as.character(found), setNames(nm = labels), `==`) + 0
  }
  at <- match(labels, colnames(found))
  probabilities <- matrix(0, nrow(found), length(at), FALSE, list(NULL, labels))
  probabilities[, !is.na(at)] <- found[, at[!is.na(at)]]
  totals <- rowSums(probabilities)
  if (
    any(probabilities < 0, abs(totals - 1) > probability_slack, na.rm = TRUE)
  ) {
    abort(
      "predict",
      "The predictions are not probabilities of {.val {labels}}.",
      i = "Make {.arg predict} give rows that sum to 1, with nothing negative."
    )
  }
  probabilities / totals
}

# Which rows have a prediction.
is_predicted <- function(predictions) {
  is.finite(if (is.matrix(predictions)) rowSums(predictions) else predictions)
}

describe_unpredicted <- function(predictions) {
  never <- if (is.matrix(predictions)) names(which(colSums(predictions) == 0))
  if (length(never) > 0) {
    sentence("The model gives no chance to %s in any row.", and_list(never))
  }
}
