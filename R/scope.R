# A formula's environment can hold anything, and saveRDS() would write it all.
# So a fit keeps copies of just the objects that its formula names, and reaches
# the original environment through a weak reference, which is never saved.

# The symbols that an expression reads as values, or else calls.
symbols_in <- function(expr, called = FALSE) {
  if (!is.call(expr)) {
    name <- if (is.symbol(expr) && !called) as.character(expr)
    return(name[nzchar(name)])
  }
  callee <- expr[[1]]
  parts <- as.list(expr)
  if (is.symbol(callee)) {
    callee <- as.character(callee)
    parts <- switch(
      callee,
      "::" = ,
      ":::" = NULL,
      "$" = ,
      "@" = parts[2],
      parts[-1]
    )
  }
  inner <- unlist(lapply(parts, symbols_in, called), use.names = FALSE)
  unique(c(if (called && is.character(callee)) callee, inner))
}

# An environment with what `exprs` need from `env`, apart from `columns`.
capture_scope <- function(exprs, env, columns, seen = list()) {
  if (length(exprs) == 0) {
    return(baseenv())
  }
  scope <- new.env(parent = baseenv())
  calls <- as.call(c(quote(list), exprs))
  values <- setdiff(symbols_in(calls), columns)
  for (name in union(values, symbols_in(calls, called = TRUE))) {
    mode <- if (name %in% values) "any" else "function"
    value <- tryCatch(get0(name, env, mode), error = function(e) NULL)
    if (identical(value, get0(name, baseenv()))) {
      next
    }
    scope[[name]] <- detach_function(value, seen)
  }
  scope
}

scope_contents <- function(scope) {
  if (identical(scope, baseenv())) list() else as.list(scope, all.names = TRUE)
}

# Gives a user's function a scope of its own. `seen` ends recursion.
detach_function <- function(f, seen) {
  if (typeof(f) != "closure" || isNamespace(environment(f))) {
    return(f)
  }
  bare <- utils::removeSource(f)
  for (earlier in seen) {
    if (identical(earlier$original, f)) {
      environment(bare) <- earlier$scope
      return(bare)
    }
  }
  own <- new.env(parent = baseenv())
  seen <- c(seen, list(list(original = f, scope = own)))
  parts <- c(body(f), as.list(formals(f)))
  needed <- capture_scope(parts, environment(f), names(formals(f)), seen)
  list2env(scope_contents(needed), own)
  environment(bare) <- own
  bare
}

# Holds what lives only as long as this R process: the formula's environment,
# the data as given, and caches.
new_transient <- function(...) {
  holder <- new.env(parent = emptyenv())
  contents <- list2env(list(...), parent = emptyenv())
  holder$reference <- rlang::new_weakref(holder, contents)
  holder
}

transient <- function(fit) {
  holder <- .subset2(fit, "transient")
  contents <- rlang::wref_value(holder$reference)
  if (is.null(contents)) {
    contents <- new.env(parent = emptyenv())
    holder$reference <- rlang::new_weakref(holder, contents)
  }
  contents
}

cached <- function(fit, name, value) {
  store <- transient(fit)
  if (is.null(store[[name]])) {
    store[[name]] <- value
  }
  store[[name]]
}

# The formula's original environment while that exists, or else its copy.
live_environment <- function(fit) {
  scope <- environment(.subset2(fit, "spec")$terms)
  transient(fit)$env %||% list2env(scope_contents(scope), parent = globalenv())
}

with_live_environment <- function(terms, fit) {
  environment(terms) <- live_environment(fit)
  terms
}

# do.call() writes values into a call, where they would be printed and saved.
portable_call <- function(call, name) {
  if (is.function(call[[1]])) {
    call[[1]] <- call("::", quote(whylm), as.symbol(name))
  }
  for (i in seq_along(call)[-1]) {
    if (inherits(call[[i]], "formula")) {
      attributes(call[[i]]) <- NULL
    }
  }
  call
}
