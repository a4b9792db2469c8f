# A fit's call, without the values that were written into it.

# do.call() and injection write values into a call, where they would be printed
# and saved. Here they become `<environment>$data` and the like, which give the
# same values in this process.
portable_call <- function(call, name) {
  if (is.function(call[[1]])) {
    call[[1]] <- call("::", quote(whylm), as.symbol(name))
  }
  for (i in written_parts(call)) {
    if (i > 1) call[[i]] <- portable_argument(call[[i]], names(call)[[i]])
  }
  call
}

portable_argument <- function(x, name, nested = FALSE) {
  if (!is.call(x)) {
    return(if (is_small_setting(x)) x else unsaved_argument(x, name))
  }
  # Nested in a call, a formula needs its environment to give the same value.
  if (nested && !is.null(environment(x))) {
    return(unsaved_argument(x, name))
  }
  attributes(x) <- NULL
  if (rlang::is_call(x, c("~", "function"))) {
    return(without_source(x))
  }
  for (i in written_parts(x)) {
    x[[i]] <- portable_argument(x[[i]], name, nested = TRUE)
  }
  x
}

# The positions in a call of what is neither a name, nor empty, nor NULL.
written_parts <- function(call) {
  parts <- as.vector(call, "list")
  written <- NULL
  for (i in seq_along(parts)) {
    if (!is.symbol(parts[[i]]) && !is.null(parts[[i]])) written <- c(written, i)
  }
  written
}

unsaved_argument <- function(value, name) {
  holder <- new.env(parent = emptyenv())
  bind_unsaved(
    name,
    value,
    holder,
    "It was written into the call as a value. Give it again."
  )
  call("$", holder, as.symbol(name))
}

# Whether a value is small, and leads to no rows and no environment.
is_small_setting <- function(x) {
  if (is.function(x)) {
    return(is_package_function(x))
  }
  if (is.list(x)) {
    return(!is.data.frame(x) && all(vapply(x, is_small_setting, NA)))
  }
  plain <- any(is.null(x), is.atomic(x), is.language(x))
  plain && length(x) <= 25 && all(vapply(attributes(x), is_small_setting, NA))
}
