# What a call to any of the fitters asks for.

# Reads the two ways of calling a fitter. `call` is its matched call, and
# `frame` the environment in which it runs.
model_request <- function(call, frame, env, keep_constant = FALSE) {
  given <- function(name) {
    if (!eval(call("missing", as.symbol(name)), frame)) frame[[name]]
  }
  first <- given("formula")
  request <- list(formula = first, data = given("data"))
  is_formula <- rlang::is_string(first) || is.call(first)
  if (is_formula) {
    unused <- names(call)[names(call) %in% c("x", "y", "intercept")]
    if (length(unused) > 0) {
      abort(
        "argument",
        "{.arg {unused}} cannot be used with a formula.",
        i = "Write {.code y ~ 0 + x} for no intercept. {.fn model.matrix} gives
             a fit's columns."
      )
    }
  } else {
    x <- given("x") %||% first
    y <- given("y") %||% if (is.null(given("x"))) request$data else first
    if (is.null(x)) {
      abort("argument", "Give a {.arg formula}, or {.arg x} and {.arg y}.")
    }
    intercept <- given("intercept") %||%
      !(keep_constant && is.matrix(x) && nrow(x) > 1 && has_constant_column(x))
    request <- matrix_model(x, y, intercept, env)
  }
  arguments <- c(weights = "weights", offset = "offset", subset = "subset")
  request$arguments <- lapply(arguments, function(name) call[[name]])
  if (!is_formula) {
    # With a matrix there is no data to look in, and `x` means the caller's.
    request$arguments <- lapply(arguments, given)
  }
  names(call)[names(call) == "formula" & !is_formula] <- if (
    "x" %in% names(call)
  ) {
    "y"
  } else {
    "x"
  }
  names(call)[names(call) == "data" & !is_formula] <- "y"
  request$call <- call
  request$env <- env
  request$is_formula <- is_formula
  request
}

# The model of a request whose data is in memory. Its frame may have gaps.
read_model <- function(request) {
  data <- as_model_data(request$data)
  terms <- as_model_terms(request$formula, data, request$env)
  list(
    frame = model_frame(terms, data, request$arguments),
    matrix_names = request$matrix_names,
    transient = new_transient(env = environment(terms), data = data)
  )
}

with_spec <- function(model, contrasts) {
  spec <- model_spec(model$frame, contrasts)
  if (!is.null(model$matrix_names)) {
    spec$matrix_names <- model$matrix_names
    spec$names <- c(if (spec$intercept) "(Intercept)", model$matrix_names)
  }
  c(model, list(spec = spec))
}

# The model with its complete rows and their spec.
prepare_model <- function(model, na_action, contrasts) {
  model$frame <- drop_missing(model$frame, na_action)
  with_spec(model, contrasts)
}
