# Evaluates the variables of a formula, so that new rows get the same values.
#
# An "input" is a column that the formula reads, such as `x`. A "variable" is
# what it makes of them, such as `log(x)`.

evaluate_variable <- function(expr, inputs, env, kind = "column") {
  if (is.symbol(expr) && !is.null(value <- inputs[[as.character(expr)]])) {
    return(value)
  }
  value <- tryCatch(compute(expr, inputs, env), error = function(error) {
    for (name in intersect(symbols_in(expr), names(inputs))) {
      x <- inputs[[name]]
      if (is.character(x) || is.factor(x)) {
        check_numbers_as_text(observed_levels(x), name, is.factor(x))
      }
    }
    abort(
      kind,
      "Cannot compute {.var {variable_label(expr)}}.",
      x = "{conditionMessage(error)}"
    )
  })
  check_not_lagged(expr, value, inputs, env)
  by_value(value)
}

# The named columns of `data`, and any objects in `env` with a value per row.
gather_inputs <- function(symbols, data, env, rows, read = by_value) {
  names <- names(data)
  repeated <- if (anyDuplicated(names)) {
    intersect(symbols, names[duplicated(names)])
  }
  if (length(repeated) > 0) {
    abort(
      "column",
      "The data has several columns called {.var {repeated}}.",
      i = "Rename or remove all but one."
    )
  }
  in_data <- symbols %in% names
  inputs <- `names<-`(vector("list", length(symbols)), symbols)
  inputs[in_data] <- owned_columns(data, symbols[in_data])
  per_row <- in_data & is.data.frame(data)
  for (i in which(!per_row)) {
    x <- if (in_data[[i]]) inputs[[i]] else get0(symbols[[i]], env)
    inputs[i] <- list(x)
    per_row[[i]] <- !is.null(x) && !is.function(x) && NROW(x) == rows
  }
  inputs <- inputs[per_row]
  for (i in which(is.na(core_plain_kinds(inputs)))) {
    inputs[[i]] <- read(inputs[[i]])
  }
  inputs
}

variable_labels <- function(exprs) {
  labels <- core_symbol_names(exprs)
  for (i in which(is.na(labels))) {
    labels[[i]] <- variable_label(exprs[[i]])
  }
  labels
}

elementwise_functions <- c(
  c("+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=", "(", "I"),
  c("abs", "sqrt", "exp", "log", "log1p", "log2", "log10")
)

# Whether `call` applies base R's arithmetic to the `inputs` alone, and so needs
# no test run to show that it suits new rows.
is_elementwise <- function(call, inputs, env) {
  called <- symbols_in(call, called = TRUE)
  is_base <- function(name) {
    identical(get0(name, env, "function"), baseenv()[[name]])
  }
  length(inputs) > 0 &&
    all(called %in% elementwise_functions) &&
    length(symbols_in(call)) == length(inputs) &&
    all(vapply(called, is_base, NA))
}

# Replaces summaries of the inputs, such as mean(x), by their training values.
freeze_summaries <- function(expr, inputs, env, rows) {
  for (i in seq_along(expr)[-1]) {
    if (!is.call(expr[[i]]) || !any(symbols_in(expr[[i]]) %in% names(inputs))) {
      next
    }
    value <- attempt(compute(expr[[i]], inputs, env))
    summary <- !is.null(value) && is.atomic(value) && NROW(value) != rows
    expr[[i]] <- if (summary) {
      value
    } else {
      freeze_summaries(expr[[i]], inputs, env, rows)
    }
  }
  expr
}

# R picks the units of a difference of times from the rows at hand. This fixes
# every such part of `expr` in the units that it has for `inputs`.
freeze_units <- function(expr, inputs, env) {
  if (!is.call(expr) || !any(symbols_in(expr) %in% names(inputs))) {
    return(expr)
  }
  value <- attempt(compute(expr, inputs, env))
  for (i in seq_along(expr)[-1]) {
    if (is.call(expr[[i]])) expr[[i]] <- freeze_units(expr[[i]], inputs, env)
  }
  if (inherits(value, "difftime")) call("units<-", expr, units(value)) else expr
}

# Whether a few rows on their own get the values that they had among all rows.
is_row_wise <- function(expr, value, inputs, env) {
  rows <- NROW(value)
  spread <- unique(round(seq.int(rows, 1, length.out = min(rows, 7))))
  numbers <- if (is.character(value)) 1 else unclass(value)
  extremes <- (c(which.min(numbers), which.max(numbers)) - 1) %% rows + 1
  for (probe in c(list(spread), as.list(extremes))) {
    again <- attempt(compute(expr, lapply(inputs, take_rows, probe), env))
    if (!is.null(again) && !same_values(again, take_rows(value, probe))) {
      return(FALSE)
    }
  }
  TRUE
}

# The call that gives new rows the values that training rows had, and whether
# one was found.
prediction_call <- function(expr, value, inputs, env) {
  if (length(inputs) == 0) {
    return(list(call = expr, row_wise = FALSE))
  }
  call <- stats::makepredictcall(value, expr)
  if (rlang::is_call(call, "scale", ns = "base")) {
    call$center <- attr(value, "scaled:center")
    call$scale <- attr(value, "scaled:scale")
  }
  call <- freeze_summaries(call, inputs, env, NROW(value))
  if (!all(vapply(inputs, is.numeric, NA)) || "difftime" %in% all.names(call)) {
    call <- freeze_units(call, inputs, env)
  }
  list(call = call, row_wise = is_row_wise(call, value, inputs, env))
}
