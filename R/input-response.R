# The response, and the two classes that it may stand for.

two_classes <- function(labels, values) {
  list(labels = labels, values = values, cutoff = mean(values))
}

# The distinct values of a numeric vector, or NULL if there are more than two.
up_to_two_values <- function(y) {
  if (length(unique.default(y[seq_len(min(length(y), 50))])) > 2) {
    return(NULL)
  }
  # Counting the extremes of a long vector takes a fifth of the time of hashing.
  ends <- if (length(y) > 1000 && !anyNA(y)) as.double(c(min(y), max(y)))
  if (
    !is.null(ends) && sum(y == ends[[1]]) + sum(y == ends[[2]]) == length(y)
  ) {
    return(ends)
  }
  values <- unique(as.double(y))
  if (length(values) == 2 && !anyNA(values)) {
    range(values)
  } else if (length(values) <= 2) {
    values[!is.na(values)]
  }
}

# `seen` holds the levels of a categorical response, or a numeric one's values.
response_classes <- function(y, name, seen) {
  if (NCOL(y) != 1) {
    abort(
      "column",
      "The response {.var {name}} has {NCOL(y)} columns.",
      i = "Fit one model per column."
    )
  }
  if (is.logical(y)) {
    return(two_classes(c(FALSE, TRUE), c(0, 1)))
  }
  if (!is_categorical(y)) {
    return(if (length(seen) == 2) two_classes(seen, seen))
  }
  if (length(seen) != 2) {
    check_numbers_as_text(seen, name, is.factor(y))
    abort(
      "column",
      "The response {.var {name}} has {length(seen)} level{?s}:
       {.val {seen}}.",
      i = "It must be numeric, or have two levels. To single out one level,
           write {.code {name} == \"level\"}. {.fn fit_glm} takes several."
    )
  }
  two_classes(factor(seen, seen), c(-1, 1))
}

# Each class is a column of every row's results, and may have coefficients.
most_categories <- 200

# NULL unless the response has over two levels, which are those `seen`.
response_categories <- function(y, name, seen) {
  if (length(seen) <= 2) {
    return(NULL)
  }
  if (!is.factor(y)) {
    check_numbers_as_text(seen, name, FALSE)
  }
  if (length(seen) > most_categories) {
    abort(
      "column",
      "The response {.var {name}} has {length(seen)} classes, and the limit is
       {most_categories}.",
      i = "Merge the rare ones, or convert it to numbers."
    )
  }
  factor(seen, seen, ordered = is.ordered(y))
}

# Whether a response is a column of successes and one of failures.
has_trials <- function(y) {
  is.matrix(y) && is.numeric(y) && ncol(y) == 2
}

# A spec with two classes as well is of one class against the rest.
code_categories <- function(y, spec) {
  y <- as_levels(y, levels(spec$categories))
  sought <- levels(spec$classes$labels)[2]
  as.double(if (is.null(sought)) y else y == sought)
}

code_response <- function(y, spec) {
  if (!is.null(spec$categories)) {
    return(code_categories(y, spec))
  }
  classes <- spec$classes
  if (has_trials(y)) {
    trials <- y[, 1] + as.double(y[, 2])
    return(unname(replace(y[, 1] / trials, trials == 0, 0)))
  }
  as_labels <- is.numeric(classes$labels) || is.logical(y)
  if (as_labels && any(classes$labels != classes$values)) {
    return(classes$values[match(y, classes$labels)])
  }
  if (is.factor(y) || is.character(y)) {
    return(classes$values[as_levels(y, levels(classes$labels))])
  }
  as.double(y)
}

# A prediction at the cutoff goes to the first class.
predicted_class <- function(prediction, classes) {
  setNames(classes$labels[1 + (prediction > classes$cutoff)], names(prediction))
}

describe_coding <- function(spec) {
  classes <- spec$classes
  if (is.null(classes)) {
    return(NULL)
  }
  values <- format_number(classes$values, 7)
  coding <- if (identical(classes$labels, classes$values)) {
    paste("takes the two values", and_list(values))
  } else {
    values <- if (classes$values[[1]] < 0) c("-1", "+1") else values
    paste("is coded", paste(classes$labels, "=", values, collapse = ", "))
  }
  sentence(
    "%s %s; the cutoff is %s.",
    spec$response,
    coding,
    format_number(classes$cutoff, 7)
  )
}
