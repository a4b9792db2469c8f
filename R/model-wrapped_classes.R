# Which of two classes another model's probabilities are of.

# The predictor with the response's `classes`, if it has two, and the class that
# is `sought`. If only the order of the labels says which that is, it is
# `assumed`. `found` holds raw predictions, and `y` the response.
with_classes <- function(predictor, found, y, event) {
  own <- current_fit(predictor$model)$spec$classes
  named <- predicted_classes(found)
  # Shares of successes, which a binomial model takes for two classes.
  shares <- has_trials(y) ||
    is.numeric(y) && identical(named, c("0", "1")) && any(y > 0 & y < 1)
  if (shares) {
    own <- two_classes(c(0, 1), c(0, 1))
  }
  labels <- if (is.null(own)) {
    class_labels(y, named, event, found, by_model = is.null(predictor$predict))
  }
  if (length(labels) != 2) {
    if (
      !is.null(event) && !identical(class_key(event), class_key(own$labels[2]))
    ) {
      abort(
        "argument",
        "{.arg event} needs a response with two classes, and a model that leaves
         their order open."
      )
    }
    predictor$classes <- own
    return(predictor)
  }
  with_two_classes(predictor, found, labels, event)
}

with_two_classes <- function(predictor, found, labels, event) {
  named <- predicted_classes(found)
  if (!is.null(event)) {
    labels <- with_event_last(labels, event)
  }
  matched <- all(class_key(named) %in% class_key(labels)) && length(named) > 0
  if (length(named) > 0 && !matched) {
    check_other_names(named, labels, event)
  }
  graded <- are_graded(predictor, found, labels, event)
  predictor$classes <- two_classes(
    labels,
    if (graded) c(0, 1) else as.double(labels)
  )
  predictor$sought <- class_key(
    if (matched || length(named) == 0) labels[[2]] else named[[2]]
  )
  predictor$assumed <- !matched && is.null(event) && is.factor(labels)
  predictor
}

are_graded <- function(predictor, found, labels, event) {
  named <- predicted_classes(found)
  !is.numeric(labels) ||
    length(named) > 0 ||
    !is.null(event) ||
    are_shares(found, predictor, labels)
}

# The labels, of the response's own type. The rows may lack one of them.
class_labels <- function(y, named, event, found, by_model) {
  if (is.logical(y)) {
    return(c(FALSE, TRUE))
  }
  if (is.numeric(y)) {
    return(numeric_labels(y, named, event, found, by_model))
  }
  seen <- observed_levels(y)
  if (takes_named_classes(seen, named, by_model)) {
    seen <- named
  } else if (length(seen) < 2) {
    seen <- if (nlevels(y) == 2) levels(y) else union(seen, event)
  }
  if (length(seen) < 2) {
    if (is.null(event)) {
      abort_needs_event("Every row is of the class {.val {seen}}.")
    }
    seen <- c(paste("not", seen), seen)
  }
  factor(seen, seen)
}

takes_named_classes <- function(seen, named, by_model) {
  length(named) == 2 && all(seen %in% named) && (by_model || length(seen) < 2)
}

numeric_labels <- function(y, named, event, found, by_model) {
  seen <- up_to_two_values(y)
  if (length(seen) == 1) {
    shares <- !by_model &&
      is.numeric(found) &&
      all(abs(found - 0.5) <= 0.5, na.rm = TRUE)
    others <- suppressWarnings(as.double(class_key(c(named, event))))
    seen <- union(
      seen,
      c(others[!is.na(others)], if (is.null(named) && shares) 0:1)
    )
  }
  sort(seen)
}

with_event_last <- function(labels, event) {
  at <- match(class_key(event), class_key(labels))
  if (is.na(at)) {
    abort(
      "argument",
      "{.arg event} must be {.or {.val {as.vector(labels)}}}, not
       {.val {event}}."
    )
  }
  labels <- labels[c(3 - at, at)]
  if (is.factor(labels)) factor(labels, labels) else labels
}

# A model of 0 and 1 leaves open what they stand for. Any other names are wrong.
check_other_names <- function(named, labels, event) {
  if (
    length(named) != 2 ||
      is.null(event) && !identical(class_key(named), c("0", "1"))
  ) {
    abort(
      "predict",
      "The model's classes are {.val {named}}, and the response's are
       {.val {as.vector(labels)}}.",
      i = "Recode the response as it was in training."
    )
  }
}

# Whether numbers for a response such as -1 and 1 are probabilities, and not on
# its scale, as a known model's means are.
are_shares <- function(found, predictor, labels) {
  is.null(predictor_reader(predictor)) &&
    (labels[[1]] < 0 || labels[[2]] > 1) &&
    all(abs(found - 0.5) <= 0.5, na.rm = TRUE)
}

abort_needs_event <- function(reason, env = parent.frame()) {
  abort(
    c("event", "predict"),
    "It is not clear which class the probabilities are of.",
    x = reason,
    i = "Name it as {.arg event}.",
    env = env
  )
}

# Least squares on 0 and 1 strays a little, where log odds stray far.
check_probabilities <- function(predictions, classes, response) {
  strays <- abs(predictions - classes$cutoff) > 1.25 * diff(classes$values)
  if (mean(strays) > 0.02) {
    abort(
      "predict",
      "{.var {response}} has two classes, and the predictions are not
       probabilities: they run from {signif(min(predictions), 2)} to
       {signif(max(predictions), 2)}.",
      i = "Make {.arg predict} give the probability of
           {.val {as.character(classes$labels[2])}}."
    )
  }
}

# An order that was only assumed must not be contradicted by the rows. A user's
# own function is held to the levels of a factor, which the user chose too.
check_assumed_class <- function(predictor, predictions, y) {
  if (
    !isTRUE(predictor$assumed) || is.factor(y) && !is.null(predictor$predict)
  ) {
    return()
  }
  second <- as.character(predictor$classes$labels[[2]])
  ranks <- rank(predictions)
  if (isTRUE(mean(ranks[y == second]) < mean(ranks[y != second]))) {
    abort_needs_event("They are lower for {.val {second}}, the second class.")
  }
}

are_probabilities <- function(predictions, classes) {
  identical(classes$values, c(0, 1)) &&
    all(abs(predictions - 0.5) <= 0.5, na.rm = TRUE)
}
