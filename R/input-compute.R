# Evaluates code on columns, minding what R would get wrong in silence.

is_overflow <- function(warning) {
  messages <- c(
    "NAs produced by integer overflow",
    "NAs introduced by coercion to integer range",
    "integer overflow - use sum(as.numeric(.))",
    "integer overflow in 'cumsum'; use 'cumsum(as.numeric(.))'"
  )
  conditionMessage(warning) %in% gettext(messages, domain = "R")
}

# The value of `expr` in a list, or NULL as soon as an integer overflows.
unless_overflow <- function(expr, inputs, env) {
  callCC(function(exit) {
    withCallingHandlers(
      list(eval(expr, inputs, env)),
      warning = function(warning) if (is_overflow(warning)) exit(NULL)
    )
  })
}

# R's integers overflow to NA, which would pass for a missing value. So where
# they do, the work is done again in doubles.
compute <- function(expr, inputs, env) {
  found <- unless_overflow(expr, inputs, env)
  if (is.null(found)) {
    inputs <- as.list(inputs)
    inputs <- c(inputs, current_values(list(expr), env, names(inputs)))
    inputs <- rapply(inputs, as_doubles, how = "replace")
    found <- unless_overflow(expr, inputs, env) %||%
      stop("Its integers overflow. Use as.numeric() on them first.")
  }
  found[[1]]
}

as_doubles <- function(x) {
  if (is.integer(x) && !is.factor(x)) {
    storage.mode(x) <- "double"
  }
  x
}

# stats::lag() moves a series' dates and leaves its values where they were.
check_not_lagged <- function(expr, value, inputs, env) {
  lags <- function(expr) {
    is.call(expr) &&
      (identical(attempt(eval(expr[[1]], env)), stats::lag) &&
        !is.null(attr(attempt(eval(expr, inputs, env)), "tsp")) ||
        any(vapply(as.list(expr)[-1], lags, NA)))
  }
  dated <- !is.null(attr(value, "tsp")) && !stats::is.ts(value)
  if (dated && is.call(expr) || "lag" %in% all.names(expr) && lags(expr)) {
    abort(
      "argument",
      "{.var {variable_label(expr)}} shifts nothing: {.fn stats::lag} changes
       only the dates of a series.",
      i = "For the row before, write {.code c(NA, head(x, -1))} or
           {.code dplyr::lag(x)}."
    )
  }
}
