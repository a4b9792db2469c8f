# A fit remembers what each name in its call meant when it was made.
#
# Its formula is evaluated in two environments, below the formula's own. The
# outer holds the constants that it reads. The inner holds all that belongs to
# the fit's rows: the data, vectors from the workspace, and `.whylm_own`, the
# record from which update() works. Both are transient, and never saved.

own_record <- function(env) {
  if (is.environment(env)) env[[".whylm_own"]]
}

# The nearest environment that holds no fit's rows.
without_rows <- function(env) {
  while (!is.null(env[[".whylm_own"]] %||% env[[".whylm_fit"]])) {
    env <- parent.env(env)
  }
  env
}

# Where a name in a per-row argument is found: among the local variables where
# the argument was written, or else from the formula's environment, as lm() has
# it, or else further out.
argument_home <- function(name, written, formula_env, called) {
  holds <- function(env, inherits) {
    if (called) {
      return(exists(name, env, mode = "function", inherits = inherits))
    }
    exists(name, env, inherits = inherits) && !is.function(value_of(name, env))
  }
  env <- written
  top <- topenv(written)
  while (!identical(env, emptyenv())) {
    if (holds(env, FALSE)) {
      return(env)
    }
    if (identical(env, top) || identical(env <- parent.env(env), top)) break
  }
  if (holds(formula_env, TRUE)) formula_env else written
}

# Binds in `env` the names that a per-row argument reads, and gives its code. A
# name that `taken` holds with another meaning is replaced.
bind_argument <- function(argument, env, formula_env, columns, taken) {
  expr <- argument$expr
  for (name in symbols_in(expr, called = TRUE)) {
    home <- argument_home(name, argument$env, formula_env, TRUE)
    f <- get0(name, home, "function")
    if (!name %in% taken && !identical(f, get0(name, env, "function"))) {
      env[[name]] <- f
    }
  }
  for (name in setdiff(symbols_in(expr), columns)) {
    home <- argument_home(name, argument$env, formula_env, FALSE)
    if (!exists(name, home)) {
      next
    }
    value <- tryCatch(
      suppressWarnings(get(name, home)),
      error = function(error) {
        abort(
          "argument",
          "Cannot compute {.var {name}}.",
          x = "{conditionMessage(error)}",
          i = "To pass a column through a function, pass its values."
        )
      }
    )
    if (name %in% taken && !identical(value, value_of(name, env))) {
      alias <- setNames(list(as.symbol(paste0(".", name))), name)
      expr <- do.call(substitute, list(expr, alias))
      name <- paste0(".", name)
    }
    assign(name, value, env)
  }
  expr
}

# A formula of clusters or folds, or a choice of clusters, that will go on
# reading what it reads now.
with_current_values <- function(x, columns) {
  hold <- function(exprs, env) {
    list2env(current_values(exprs, env, columns), parent = env)
  }
  if (inherits(x, "formula") && length(x) == 2 && !is.null(environment(x))) {
    environment(x) <- hold(list(x), environment(x))
  } else if (inherits(x, "whylm_vcov") && is.environment(x[["env"]])) {
    x$env <- hold(x$clusters, x$env)
  }
  x
}

# What the call's `data` reads. Other packages evaluate it in the formula's
# environment.
data_by_name <- function(request, inherited) {
  code <- request$call$data
  if (is.symbol(code)) {
    `names<-`(list(request$data), as.character(code))
  } else if (is.language(code)) {
    inherited$data_names %||% current_values(list(code), request$env, NULL)
  }
}

# Gives the request's formula its two environments, and the request the code of
# its per-row `arguments`, with their values where those are already `known`.
remember_arguments <- function(request, values, rows, inherited) {
  formula <- request$formula
  data <- request$data
  columns <- request$source$names %||% names(data)
  origin <- environment(formula)
  outer <- without_rows(origin)
  # Another fit's formula brings its rows only to a call that refits it.
  if (!is.null(inherited$vectors)) {
    origin <- list2env(inherited$vectors, parent = outer)
  } else if (!identical(request$env, origin)) {
    origin <- outer
  }
  found <- current_values(list(formula), origin, columns)
  vectors <- inherited$vectors %||% list()
  if (length(found) > 0) {
    sizes <- vapply(found, NROW, 0)
    per_row <- sizes > 1 &
      sizes == if (is.data.frame(data)) nrow(data) else max(sizes)
    if (!all(per_row)) {
      outer <- list2env(found[!per_row], parent = outer)
    }
    vectors[names(found)[per_row]] <- found[per_row]
  }
  env <- list2env(vectors, parent = outer)

  named <- if (!is.null(data)) data_by_name(request, inherited)
  for (name in names(named)[!names(named) %in% names(found)]) {
    env[[name]] <- named[[name]]
  }
  request$arguments <- request$known <- written <- list()
  for (name in names(rows)) {
    taken <- c(names(found), names(env))
    code <- bind_argument(rows[[name]], env, origin, columns, taken)
    request$arguments[name] <- list(code)
    request$known[name] <- list(rows[[name]][["value"]])
    written[[name]] <- rows[[name]]$written %||% rows[[name]]
  }
  env$.whylm_own <- list(
    call = request$call,
    caller = inherited$caller %||% request$env,
    values = replace(values, names(inherited$unheld), inherited$unheld),
    held = lapply(values, with_current_values, columns),
    written = written,
    arguments = request$arguments,
    vectors = vectors,
    data_names = named,
    removed = inherited$removed
  )
  environment(request$formula) <- env
  request
}

# Per-row arguments may be random, so their values are remembered too.
remember_rows <- function(terms, values) {
  env <- environment(terms)
  if (!is.null(own_record(env))) {
    env$.whylm_own$known <- values
    env$.whylm_own$removed <- attr(terms, "removed")
  }
}
