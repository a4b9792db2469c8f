# The front door: turns a formula and data into the rows that a model uses.

as_model_data <- function(data, arg = "data") {
  if (is.null(data) || is.data.frame(data) || rlang::is_bare_list(data)) {
    return(data)
  }
  if (is.environment(data)) {
    return(as.list(data))
  }
  if (is.matrix(data) && !is.null(colnames(data))) {
    return(as.data.frame(data))
  }
  abort(
    "argument",
    "{.arg {arg}} must be a data frame in memory, not
     {.obj_type_friendly {data}}."
  )
}

row_names_of <- function(data, rows, otherwise = NULL) {
  if (is.data.frame(data)) {
    return(attr(data, "row.names"))
  }
  usable <- length(otherwise) == rows && !anyDuplicated(otherwise)
  if (usable && !anyNA(otherwise)) otherwise else seq_len(rows)
}

check_symbols_found <- function(exprs, inputs, data, env) {
  for (expr in exprs) {
    absent <- Filter(
      function(name) {
        value <- data[[name]] %||% get0(name, env)
        is.null(value) || is.function(value)
      },
      setdiff(symbols_in(expr), names(inputs))
    )
    # Inside a call, such a name may be a function's argument or a function.
    if (
      length(absent) > 0 &&
        (is.symbol(expr) || is.null(attempt(eval(expr, data, env))))
    ) {
      abort_absent_column(absent[[1]], names(data), "column", "The data")
    }
  }
}

# Every variable on every row. `extras` holds the unevaluated weights and
# offset, and `known` their values if they are not to be computed again.
evaluate_frame <- function(terms, data, extras, known = NULL) {
  env <- environment(terms)
  exprs <- as.list(attr(terms, "variables"))[-1]
  names(exprs) <- variable_labels(exprs)
  in_formula <- seq_along(exprs)
  exprs <- c(exprs, given_extras(extras, names(data), env))
  rows <- count_rows(data, exprs[[1]], env)
  is_call <- is.na(core_symbol_names(exprs))
  if (any(is_call)) {
    exprs[is_call] <- lapply(
      exprs[is_call],
      fold_constants,
      env,
      names(data),
      rows
    )
  }
  uses <- core_symbols(exprs, FALSE)
  symbols <- unique(unlist(uses, use.names = FALSE))
  inputs <- gather_inputs(symbols, data, env, rows)
  if (length(inputs) < length(symbols)) {
    check_symbols_found(exprs, inputs, data, env)
    # A list may hold constants too.
    env <- list2env(
      .subset(
        as.list(data),
        setdiff(intersect(symbols, names(data)), names(inputs))
      ),
      parent = env
    )
    uses <- lapply(uses, intersect, names(inputs))
  }

  # A variable that is a column needs no evaluation.
  at <- match(core_symbol_names(exprs), names(inputs))
  values <- `names<-`(inputs[at], names(exprs))
  for (i in which(is.na(at) | !seq_along(at) %in% in_formula)) {
    values[i] <- list(
      known[[names(exprs)[[i]]]] %||% evaluate_variable(exprs[[i]], inputs, env)
    )
  }
  # Variables such as diff(y) have rows of their own, which no column shares.
  if (is.data.frame(data) && NROW(values[[1]]) != rows) {
    return(evaluate_frame(terms, as.list(data), extras, known))
  }
  given <- `names<-`(rep(TRUE, length(exprs)), names(exprs))
  for (i in which(
    is.na(core_plain_kinds(values)) | lengths(values, FALSE) != rows
  )) {
    given[[i]] <- i %in% in_formula || !is.null(values[[i]])
    if (given[[i]]) check_column_type(values[[i]], names(values)[[i]], rows)
  }
  frame <- list(
    terms = terms,
    values = values[given],
    inputs = inputs,
    calls = exprs[given],
    uses = uses[given],
    row_wise = given[given],
    given_rows = rows,
    row_names = row_names_of(data, rows, rownames(as.matrix(values[[1]])))
  )
  with_prediction_calls(frame, which(is_call[given]), env, in_formula)
}

# The frame with the calls, and the scope for them, that give new rows the
# values that its `computed` variables have.
with_prediction_calls <- function(frame, computed, env, in_formula) {
  inputs <- frame$inputs
  others <- names(inputs)[is.na(core_plain_kinds(inputs))]
  lists <- if (length(others) > 0) others[vapply(inputs[others], is.list, NA)]
  reusable <- NULL
  for (i in computed) {
    call <- frame$calls[[i]]
    used <- frame$uses[[i]]
    if (!any(used %in% others) && is_elementwise(call, used, env)) {
      next
    }
    found <- prediction_call(call, frame$values[[i]], inputs[used], env)
    frame$calls[[i]] <- if (is.atomic(found$call)) c(found$call) else found$call
    frame$row_wise[[i]] <- found$row_wise
    reusable <- c(reusable, if (!all(used %in% lists)) i)
  }
  terms <- frame$terms
  attr(terms, "predvars") <- as.call(c(
    quote(list),
    unname(frame$calls[in_formula])
  ))
  environment(terms) <- capture_scope(
    frame$calls[reusable],
    env,
    names(inputs),
    inputs
  )
  frame$terms <- terms
  # A term such as d$w reads all of d, which the fit has no reason to keep.
  frame$inputs[lists] <- list(list())
  frame
}

count_rows <- function(data, response, env) {
  if (is.data.frame(data)) {
    .row_names_info(data, 2L)
  } else {
    NROW(attempt(compute(response, data, env)))
  }
}

# The arguments that are not NULL or a name for it, named as in a model frame.
given_extras <- function(extras, columns, env) {
  if (all(lengths(extras) == 0)) {
    return(NULL)
  }
  is_null <- function(expr) {
    name <- if (is.symbol(expr)) as.character(expr)
    is.null(expr) ||
      isFALSE(name %in% columns) && is.null(get0(name, env, ifnotfound = NA))
  }
  extras <- extras[!vapply(extras, is_null, NA)]
  setNames(extras, sprintf("(%s)", names(extras)))
}

# Keeps some rows, and remembers where they stood in the data.
take_frame_rows <- function(frame, rows) {
  frame$values <- lapply(frame$values, take_rows, rows)
  shared <- names(frame$inputs) %in% names(frame$values)
  frame$inputs[shared] <- frame$values[names(frame$inputs)[shared]]
  frame$inputs[!shared] <- lapply(frame$inputs[!shared], take_rows, rows)
  frame$row_names <- frame$row_names[rows]
  frame$positions <- if (is.null(frame$positions)) {
    rows
  } else {
    frame$positions[rows]
  }
  frame
}

# The value of a per-row argument on all the rows given. Identifiers too long
# for a double are read as text.
evaluate_argument <- function(expr, data, env, rows, kind = "argument") {
  columns <- intersect(symbols_in(expr), names(data))
  inputs <- gather_inputs(symbols_in(expr), data, env, rows, unused_by_value)
  constants <- .subset(as.list(data), setdiff(columns, names(inputs)))
  evaluate_variable(expr, c(inputs, constants), env, kind)
}

# Lines up a value for each row given with the rows at `positions`. Values for
# just those rows are taken as they are, unless they could be the former.
follow_rows <- function(x, name, positions, given, rows, kind = "column") {
  if (anyNA(given)) {
    abort(
      "data_changed",
      "{.var {name}} cannot be matched to the rows that were fitted.",
      i = "Make it a column of the data, and fit the model again."
    )
  }
  given <- given %||% max(positions %||% rows, if (!is.null(positions)) NROW(x))
  if (NROW(x) == given) {
    return(take_rows(x, positions))
  }
  if (NROW(x) != rows) {
    abort(
      kind,
      "{.var {name}} has {NROW(x)} value{?s} for {given} rows.",
      i = "Give it one value per row."
    )
  }
  x
}

apply_subset <- function(frame, chosen) {
  count <- length(frame$row_names)
  rows <- if (is.logical(chosen) && length(chosen) %in% c(1, count)) {
    which(rep_len(chosen, count))
  } else if (is.character(chosen)) {
    match(chosen, frame$row_names)
  } else if (is.numeric(chosen)) {
    attempt(seq_len(count)[chosen])
  }
  if (is.null(rows) || anyNA(rows)) {
    abort(
      "argument",
      "{.arg subset} must be a logical value for each of the {count} rows, or
       row numbers or names that exist."
    )
  }
  frame <- take_frame_rows(frame, rows)
  if (anyDuplicated(rows)) {
    frame$row_names <- make.unique(as.character(frame$row_names))
  }
  frame
}

# `arguments` holds the unevaluated weights, offset and subset, and `known` any
# of their values.
model_frame <- function(terms, data, arguments, known = NULL) {
  if (is.data.frame(data) && .row_names_info(data, 2L) == 0) {
    abort("rows", "The data has no rows.", i = "Check how it was filtered.")
  }
  extras <- list(
    weights = arguments[["weights"]],
    offset = arguments[["offset"]]
  )
  extras <- c(extras, absorbed_arguments(terms))
  frame <- evaluate_frame(
    terms,
    data,
    extras,
    list("(weights)" = known$weights, "(offset)" = known$offset)
  )
  chosen <- known$subset %||%
    if (!is.null(arguments$subset)) {
      env <- environment(terms)
      evaluate_argument(arguments$subset, data, env, frame$given_rows)
    }
  frame$given_values <- list(
    weights = frame$values[["(weights)"]],
    offset = frame$values[["(offset)"]],
    subset = chosen
  )
  frame$weight_kind <- weight_kind(frame$given_values$weights)
  if (!is.null(chosen)) {
    frame <- apply_subset(frame, chosen)
  }
  if (identical(frame[["weight_kind"]], "frequency")) {
    frame <- with_counted_rows(frame)
  }
  if (length(frame$row_names) == 0) {
    abort("rows", "No rows are left to fit.", i = "Check {.arg subset}.")
  }
  frame
}

# The frame with a copy of each row for each time that it is counted.
with_counted_rows <- function(frame) {
  counts <- frame$values[["(weights)"]]
  copies <- pmax(counts, 1, na.rm = TRUE)
  check_memory(
    16 * sum(copies) * (length(frame$values) + 8),
    "A row for each frequency weight",
    "For counts or two classes, plain numbers as weights give the same fit."
  )
  frame$values[["(weights)"]] <- pmin(c(counts), 1)
  if (all(copies == 1)) {
    frame
  } else {
    apply_subset(frame, rep(seq_along(copies), copies))
  }
}
