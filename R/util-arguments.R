# Checks at the door of exported functions.

check_dots <- function(..., .method = sys.function(sys.parent())) {
  if (...length() == 0) {
    return(invisible())
  }
  name <- c(...names(), "")[[1]]
  if (is.na(name) || !nzchar(name)) {
    abort(
      "argument",
      "There is one unnamed argument too many.",
      i = "Name it, or remove it."
    )
  }
  known <- setdiff(names(formals(.method)), "...")
  abort(
    "argument",
    "There is no argument called {.arg {name}}.",
    suggest_name(name, known) %||% c(i = "The arguments are {.arg {known}}.")
  )
}

check_choice <- function(x, choices, arg = deparse1(substitute(x))) {
  if (identical(x, choices[[1]]) || identical(x, choices)) {
    return(choices[[1]])
  }
  at <- if (rlang::is_string(x)) pmatch(x, choices) else NA
  if (is.na(at)) {
    abort("argument", "{.arg {arg}} must be one of {.or {.val {choices}}}.")
  }
  choices[[at]]
}

check_flag <- function(x, arg = deparse1(substitute(x))) {
  if (!is.logical(x) || length(x) != 1 || is.na(x)) {
    abort("argument", "{.arg {arg}} must be TRUE or FALSE.")
  }
}

is_number <- function(x) {
  is.numeric(x) && length(x) == 1 && is.finite(x)
}

check_number <- function(
  x,
  min = -Inf,
  max = Inf,
  whole = FALSE,
  arg = deparse1(substitute(x))
) {
  if (is_number(x) && all(x >= min, x <= max, !whole || x == round(x))) {
    return(invisible())
  }
  abort(
    "argument",
    paste(
      "{.arg {arg}} must be one",
      if (whole) "whole number" else "number",
      if (is.finite(max)) "from {min} to {max}." else "of at least {min}."
    )
  )
}

check_probability <- function(x, arg = deparse1(substitute(x))) {
  if (!is_number(x) || x <= 0 || x >= 1) {
    abort("argument", "{.arg {arg}} must be one number between 0 and 1.")
  }
}

# Positions in `choices` for a selection by name or by number.
check_selection <- function(x, choices, arg = deparse1(substitute(x))) {
  at <- if (is.character(x)) {
    ifelse(x %in% choices, match(x, choices), match(x, unquote(choices)))
  } else if (is.numeric(x) || is.logical(x)) {
    seq_along(choices)[x]
  }
  if (length(at) == 0 || anyNA(at)) {
    abort(
      "argument",
      "{.arg {arg}} must name some of {.val {choices}}.",
      if (is.character(x)) c(x = "Not found: {.val {x[is.na(at)]}}.")
    )
  }
  at
}

# Other packages pass their own arguments to the generics of stats, as lm's
# methods allow. Only a call from outside any package is held to the signature.
check_dots_from_user <- function(...) {
  if (...length() == 0) {
    return(invisible())
  }
  caller <- topenv(parent.frame(2))
  if (!isNamespace(caller) || environmentName(caller) == "whylm") {
    check_dots(..., .method = sys.function(sys.parent()))
  }
}

# A number for each of `names`, from values that are named or complete.
fill_by_name <- function(values, names, default, arg) {
  complete <- !is.null(names(values)) || length(values) == length(names)
  if (
    !is.numeric(values) ||
      anyNA(values) ||
      !complete ||
      anyDuplicated(names(values))
  ) {
    abort(
      "argument",
      "{.arg {arg}} must hold numbers, either named or one for each of
       {.val {names}}."
    )
  }
  at <- check_selection(names(values) %||% seq_along(names), names, arg)
  replace(rep(default, length(names)), at, values)
}
