# What a piece of R code reads, and the same code with less attached to it.

# The symbols that an expression reads as values, or else calls.
symbols_in <- function(expr, called = FALSE) {
  core_symbols(list(expr), called)[[1]]
}

# The expression and every call inside it.
calls_in <- function(expr) {
  if (is.call(expr)) {
    c(list(expr), unlist(lapply(as.list(expr), calls_in), use.names = FALSE))
  }
}

dots_pattern <- "^[.][.]([.]|[0-9]+)$"

# The names that a function reads from outside, by the mode it needs them in.
# A string counts if it names a function, as in do.call("f", ...), or is looked
# up, as in get("k").
globals_of <- function(f) {
  found <- list(any = character(), "function" = character())
  codetools::collectUsage(
    f,
    enterGlobal = function(type, name, ...) {
      mode <- if (type == "function") "function" else "any"
      found[[mode]] <<- union(found[[mode]], name)
    },
    warn = function(...) NULL,
    skipWith = TRUE
  )
  calls <- calls_in(body(f))
  strings <- function(calls) {
    parts <- unlist(lapply(calls, as.list), use.names = FALSE)
    text <- as.character(Filter(rlang::is_string, parts))
    text[nzchar(text) & nchar(text, "bytes") < 256]
  }
  getters <- c("get", "get0", "exists")
  looked_up <- Filter(function(call) rlang::is_call(call, getters), calls)
  dots <- if (!"..." %in% names(formals(f))) {
    grep(dots_pattern, all.names(body(f)), value = TRUE)
  }
  list(
    any = unique(c(found$any, strings(looked_up), dots)),
    "function" = union(found[["function"]], strings(calls))
  )
}

# A function written inside an expression carries the whole file it came from.
without_source <- function(expr) {
  if (!any(c("function", "{") %in% all.names(expr))) {
    return(expr)
  }
  kept <- attributes(expr)
  attributes(expr) <- NULL
  expr <- rlang::zap_srcref(expr)
  attributes(expr) <- kept[!names(kept) %in% c("srcref", "srcfile")]
  expr
}

# Replaces each outermost call inside `expr` for which `value_of()` has a value.
replace_calls <- function(expr, value_of) {
  if (!is.call(expr) || rlang::is_call(expr, c("~", "quote", "substitute"))) {
    return(expr)
  }
  for (i in seq_along(expr)) {
    if (is.call(expr[[i]])) {
      expr[[i]] <- value_of(expr[[i]]) %||% replace_calls(expr[[i]], value_of)
    }
  }
  expr
}

# The names that `expr` binds anywhere inside it.
names_bound <- function(expr) {
  unlist(lapply(calls_in(expr), function(call) {
    if (rlang::is_call(call, "function")) {
      names(call[[2]])
    } else if (rlang::is_call(call, c("<-", "<<-", "=", "for"))) {
      head(all.vars(call[[2]]), 1)
    }
  }))
}

# The value of a call that reads something of some size from `env`, and none of
# the names in `varying`. Otherwise NULL.
constant_value <- function(call, env, varying) {
  names <- symbols_in(call)
  if (length(names) == 0 || any(names %in% varying)) {
    return(NULL)
  }
  has_parts <- function(name) {
    x <- attempt(get0(name, env))
    is.list(x) || is.environment(x) || isS4(x) || length(x) > 1
  }
  if (any(vapply(names, has_parts, NA))) attempt(eval(call, env))
}

# A formula's variable with `cfg$centre` or `mean(other$x)` replaced by its
# value, so that the fit needs the value and not the object.
fold_constants <- function(expr, env, columns, rows) {
  if (!is.call(expr) || all(all.vars(expr) %in% columns) || masks_names(expr)) {
    return(expr)
  }
  varying <- c(columns, names_bound(expr))
  replace_calls(expr, function(call) {
    value <- if (!rlang::is_call(call, c("function", "{"))) {
      constant_value(call, env, varying)
    }
    if (is.atomic(value) && NROW(value) != rows) value
  })
}

# Whether some names in `expr` may mean the columns of a table.
masks_names <- function(expr) {
  any(c("with", "within", "subset", "transform") %in% all.names(expr))
}

# The same for a function's body, where only calls without side effects may be
# made ahead of time. `copy` is applied to each value.
fold_body <- function(f, copy) {
  pure <- c(
    c("$", "@", "[[", "[", "(", "c", ":", "-", "+", "*", "/", "==", "<", ">"),
    c("length", "nrow", "ncol", "names", "levels", "unique", "log", "sqrt"),
    c("mean", "median", "sd", "var", "mad", "quantile", "min", "max", "range"),
    c("sum", "colMeans", "coef")
  )
  code <- call("function", formals(f), body(f))
  if (masks_names(code)) {
    return(body(f))
  }
  varying <- c("...", names_bound(code))
  replace_calls(code, function(call) {
    if (all(symbols_in(call, called = TRUE) %in% pure)) {
      value <- constant_value(call, environment(f), varying)
      if (!is.language(value) && !is.environment(value)) copy(value)
    }
  })[[3]]
}

# A list with only the elements that `exprs` pick from it by name, unless they
# also use it whole.
elements_used <- function(x, name, exprs) {
  picked <- character()
  rest <- replace_calls(as.call(c(quote(list), exprs)), function(call) {
    picks <- rlang::is_call(call, "$") ||
      rlang::is_call(call, "[[") && rlang::is_string(call[[3]])
    if (picks && identical(call[[2]], as.symbol(name))) {
      picked <<- c(picked, as.character(call[[3]]))
      NA
    }
  })
  whole <- name %in% symbols_in(rest) || !all(picked %in% names(x))
  if (whole) x else x[unique(picked)]
}

as_code <- function(expr) {
  deparse1(expr, backtick = TRUE)
}

variable_label <- function(expr) {
  if (is.symbol(expr)) as.character(expr) else deparse1(expr, backtick = TRUE)
}

sum_of_terms <- function(exprs, intercept = TRUE) {
  exprs <- c(if (!intercept) list(0), exprs)
  if (length(exprs) == 0) 1 else Reduce(function(a, b) call("+", a, b), exprs)
}

# An argument of a wrapper may be missing, or fail when it is forced.
value_of <- function(name, env) {
  if (exists(name, env)) tryCatch(get(name, env), error = function(e) NULL)
}

# What the names in `exprs` refer to now, apart from `columns`.
current_values <- function(exprs, env, columns) {
  names <- all.vars(as.vector(exprs, "expression"))
  values <- list()
  for (name in names[!names %in% c(columns, ".")]) {
    value <- list(value_of(name, env))
    if (!is.null(value[[1]])) values[name] <- value
  }
  values
}

is_package_function <- function(f) {
  typeof(f) != "closure" || isNamespace(environment(f))
}
