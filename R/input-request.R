# What a call to any of the fitters asks for.

# Reads the two ways of calling a fitter. `call` is its matched call, `frame`
# the environment in which it runs, and `typed` the call as it was made, which
# carries what update() passes on. Those values replace the ones in `frame`.
model_request <- function(
  call,
  frame,
  env,
  typed,
  like_lm = FALSE,
  mixed = FALSE
) {
  if (any(startsWith(all.names(call), ".."))) {
    call <- expand_dots(call, frame)
  }
  names <- names(call)[-1]
  inherited <- inherited_arguments(typed)
  if (!is.null(inherited)) {
    list2env(as.list(inherited$values), frame)
    names <- union(names, c(names(inherited$values), names(inherited$rows)))
  }
  given <- function(name) {
    if (!eval(call("missing", as.symbol(name)), frame)) frame[[name]]
  }
  first <- given("formula")
  is_formula <- is.call(first) || rlang::is_string(first)
  per_row <- names[names %in% row_arguments]
  values <- list()
  for (name in names[!is_formula | !names %in% per_row]) {
    values[name] <- list(if (name == "formula") first else given(name))
  }
  if (is_formula) {
    request <- formula_request(first, values, env, like_lm)
    check_no_random_terms(request$formula, unless = mixed)
    values$data <- request$data
    rows <- list()
    for (name in per_row) {
      rows[[name]] <- inherited$rows[[name]] %||% argument_code(name, frame)
    }
  } else {
    names(call) <- matrix_argument_names(names(call))
    names(values) <- matrix_argument_names(names(values))
    request <- matrix_request(values, env, like_lm)
    # With a matrix there is no data to look in, and `x` means the caller's.
    rows <- lapply(values[per_row], function(value) {
      list(expr = value, env = emptyenv())
    })
  }
  request$call <- call
  request$env <- env
  request$is_formula <- is_formula
  request$selected <- isTRUE(inherited[["selected"]])
  request$selection <- inherited[["selection"]]
  request <- remember_arguments(request, values, rows, inherited)
  request$contrasts <- values[["contrasts"]]
  if ("contrasts" %in% inherited$kept && is.list(request$contrasts)) {
    request$contrasts <- contrasts_in_use(request$contrasts, request$formula)
  }
  request
}

formula_request <- function(formula, values, env, like_lm) {
  if (any(c("x", "y", "intercept") %in% names(values))) {
    check_formula_arguments(values, like_lm)
  }
  request <- list(
    formula = as_model_formula(formula, env),
    source = as_source(values$data),
    keep = values[names(values) %in% c("x", "y")]
  )
  if (!like_lm) {
    check_no_bar(request$formula)
  }
  request$data <- if (is.null(request$source)) {
    as_model_data(values$data)
  } else {
    values$data
  }
  request
}

# An argument that came through a wrapper's `...` is matched as `..1`.
expand_dots <- function(call, frame) {
  for (name in names(call)[-1]) {
    if (
      is.symbol(call[[name]]) && startsWith(as.character(call[[name]]), "..")
    ) {
      expr <- eval(call("substitute", as.symbol(name)), frame)
      if (is.language(expr) && !is.object(expr)) call[[name]] <- expr
    }
  }
  call
}

# An argument's code, and the environment in which that was written.
argument_code <- function(name, frame) {
  quosure <- eval(as.call(list(rlang::enquo0, as.symbol(name))), frame)
  list(expr = rlang::quo_get_expr(quosure), env = rlang::quo_get_env(quosure))
}

# As for lm(), `x` and `y` may be flags if `lm_flags` is set.
check_formula_arguments <- function(values, lm_flags) {
  unused <- intersect(c("x", "y", "intercept"), names(values))
  if (lm_flags) {
    flags <- vapply(values[unused], rlang::is_bool, NA) & unused != "intercept"
    unused <- unused[!flags]
  }
  if (length(unused) > 0) {
    abort(
      "argument",
      "{.arg {unused}} cannot be used with a formula.",
      i = "Write {.code y ~ 0 + x} for no intercept. {.fn model.matrix} gives
           a fit's columns."
    )
  }
}

matrix_argument_names <- function(names) {
  names[names == "formula"] <- if ("x" %in% names) "y" else "x"
  replace(names, names == "data", "y")
}

matrix_request <- function(values, env, keep_constant) {
  x <- values[["x"]] %||%
    abort("argument", "Give a {.arg formula}, or {.arg x} and {.arg y}.")
  intercept <- values[["intercept"]] %||%
    !(keep_constant && is.matrix(x) && nrow(x) > 1 && has_constant_column(x))
  matrix_model(x, values[["y"]], intercept, env)
}

# An updated formula may have lost a factor that `contrasts` names.
contrasts_in_use <- function(contrasts, formula) {
  if ("." %in% all.vars(formula)) {
    return(contrasts)
  }
  variables <- as.list(attr(terms(without_bar(formula)), "variables"))[-1]
  contrasts[names(contrasts) %in% vapply(variables, variable_label, "")]
}

# The model of a request whose data is in memory. Its frame may have gaps.
read_model <- function(request) {
  data <- as_model_data(request$data)
  terms <- as_model_terms(request$formula, data, request$env)
  frame <- model_frame(terms, data, request$arguments, request$known)
  remember_rows(terms, frame$given_values)
  list(
    frame = frame,
    matrix_names = request$matrix_names,
    transient = new_transient(env = environment(terms), data = data)
  )
}

with_spec <- function(model, contrasts, ...) {
  spec <- model_spec(model$frame, contrasts, ...)
  if (!is.null(model$matrix_names)) {
    spec <- amend_spec(
      spec,
      matrix_names = model$matrix_names,
      names = c(if (spec$intercept) "(Intercept)", model$matrix_names)
    )
  }
  c(model, list(spec = spec))
}

# The model with its complete rows and their spec.
prepare_model <- function(model, na_action, contrasts, ...) {
  model$frame <- drop_missing(model$frame, na_action)
  with_spec(model, contrasts, ...)
}

row_arguments <- c("weights", "offset", "subset")

# What a call from refit_call() brings, less any argument edited since.
inherited_arguments <- function(call) {
  if (is.null(attr(call, "inherited"))) {
    return(NULL)
  }
  inherited <- as.list(attr(call, "inherited"))
  intact <- function(arguments) {
    same <- function(name) identical(call[[name]], inherited$call[[name]])
    arguments[vapply(names(arguments), same, NA)]
  }
  if (!identical(call$data, inherited$call$data)) {
    inherited[c("vectors", "data_names", "unheld")] <- NULL
    inherited$rows <- lapply(inherited$rows, function(row) row$written)
  }
  changes <- intact(inherited$changes)
  per_row <- names(changes) %in% row_arguments & !is.null(call$formula)
  inherited$kept <- names(intact(inherited$values))
  inherited$rows <- c(intact(inherited$rows), changes[per_row])
  inherited$values <- c(
    intact(inherited$values),
    lapply(changes[!per_row], function(change) eval(change$expr, change$env))
  )
  inherited$unheld <- intact(inherited$unheld)
  inherited
}

# A source has `names`; `head(columns)`, some of its first rows; and
# `fold(columns, task, combine)`, which combines task(chunk, place) over its
# chunks, in order. `place` has the chunk's `number` and, if known, the rows
# `before` it. A source that `rounds` may turn wide integers into doubles. One
# that reads from a copy has `hold()`: see hold_source(). The places of a
# `table` in a database mean nothing to its user. Data in memory is no source.
as_source <- function(data) {
  UseMethod("as_source")
}

#' @export
as_source.default <- function(data) {
  NULL
}
