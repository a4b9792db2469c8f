# A bootstrap fits one formula to many samples, and on small ones reading the
# formula costs more than the fit. So the last model is kept, without its rows,
# if reading it again could find nothing else.

last_model <- new.env(parent = emptyenv())

# Beyond this, the fit is what takes the time.
most_repeated_rows <- 5000

# What such a model depends on, but for the values. NULL for any other.
model_key <- function(request) {
  data <- request$data
  plain <- is.data.frame(data) &&
    !inherits(data, "data.table") &&
    .row_names_info(data, 2L) < most_repeated_rows &&
    length(c(request$arguments, request$contrasts, request$matrix_names)) ==
      0 &&
    is.null(own_record(environment(request$formula))$removed)
  if (plain) {
    list(
      `attributes<-`(request$formula, NULL),
      names(data),
      Sys.getenv("TZ", NA),
      getOption("contrasts")
    )
  }
}

# Whether `expr` computes each row from that row alone, whatever the data is.
is_elementwise <- function(expr) {
  operations <- c("+", "-", "*", "/", "^", "<", ">", "<=", ">=", "==", "!=")
  functions <- c("(", "I", "abs", "sqrt", "exp", "factor", "as.factor")
  logs <- c("log", "log1p", "log2", "log10")
  !is.call(expr) ||
    (rlang::is_call(expr, c(operations, logs), ns = "") ||
      rlang::is_call(expr, functions, n = 1, ns = "")) &&
      all(vapply(as.list(expr)[-1], is_elementwise, NA))
}

are_base_functions <- function(names, env) {
  for (name in names) {
    if (!identical(get0(name, env, "function"), baseenv()[[name]])) {
      return(FALSE)
    }
  }
  TRUE
}

column_kinds <- function(columns) {
  for (i in seq_along(columns)) {
    columns[[i]] <- c(typeof(columns[[i]]), attributes(columns[[i]]))
  }
  columns
}

is_repeatable <- function(model, request) {
  frame <- model$frame
  spec <- model$spec
  is_plain <- function(x) {
    is.atomic(x) && is.null(attributes(x)) || identical(class(x), "factor")
  }
  variables <- attr(spec$terms, "variables")
  names <- all.vars(variables)
  all(names %in% names(request$data)) &&
    is.null(c(frame$positions, spec$absorbed, attr(spec$terms, "removed"))) &&
    all(
      identical(names, names(frame$inputs)),
      is.numeric(frame$values[[1]]),
      vapply(.subset(request$data, names), is_plain, NA),
      vapply(as.list(variables)[-1], is_elementwise, NA),
      identical(variables, attr(spec$terms, "predvars")),
      spec$contrasts %in% "contr.treatment"
    )
}

remember_model <- function(request, model) {
  key <- model_key(request)
  if (is.null(key) || !is_repeatable(model, request)) {
    return(model)
  }
  frame <- model$frame
  called <- unique(unlist(lapply(frame$calls, symbols_in, called = TRUE)))
  if (are_base_functions(called, environment(request$formula))) {
    remembered <- list(
      key = key,
      called = called,
      kinds = column_kinds(frame$inputs),
      frame = frame[c("terms", "calls", "uses", "row_wise")],
      levels = frame_levels(frame),
      classed_terms = frame_terms(frame$terms, frame$values),
      spec = model$spec
    )
    list2env(remembered, last_model)
  }
  model
}

# Code that draws a warning or an error is left to read_model().
repeated_values <- function(frame, inputs, env) {
  if (length(last_model$called) == 0) {
    return(inputs)
  }
  if (are_base_functions(last_model$called, env)) {
    code <- as.call(c(list, frame$calls))
    tryCatch(eval(code, inputs, env), condition = function(condition) NULL)
  }
}

# The frame that read_model() would give, or NULL if the model is no repeat.
repeated_frame <- function(request) {
  key <- model_key(request)
  if (is.null(key) || !identical(key, last_model$key)) {
    return(NULL)
  }
  data <- request$data
  env <- environment(request$formula)
  frame <- last_model$frame
  inputs <- .subset(data, names(last_model$kinds))
  rows <- .row_names_info(data, 2L)
  same <- rows > 0 &&
    all(lengths(inputs) == rows) &&
    identical(column_kinds(inputs), last_model$kinds)
  values <- if (same) repeated_values(frame, inputs, env)
  if (!is.null(values)) {
    names(values) <- names(frame$calls)
    frame[c("values", "inputs", "given_rows", "row_names")] <- list(
      values,
      inputs,
      rows,
      attr(data, "row.names")
    )
    frame
  }
}

# The model that prepare_model() would give, or NULL if it is no repeat.
repeated_model <- function(request, na_action) {
  frame <- repeated_frame(request)
  if (is.null(frame)) {
    return(NULL)
  }
  frame <- drop_missing(frame, na_action)
  env <- environment(request$formula)
  model <- list(
    frame = frame,
    transient = new_transient(env = env, data = request$data)
  )
  levels <- frame_levels(frame, last_model$spec$predictors)
  same <- is.null(frame$positions) &&
    identical(levels, last_model$levels) &&
    all(lengths(levels) < frame$given_rows)
  if (!same) {
    return(with_spec(model, NULL, levels))
  }
  model$frame$classed_terms <- last_model$classed_terms
  c(model, list(spec = last_model$spec))
}
