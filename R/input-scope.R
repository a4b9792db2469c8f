# A formula's environment can hold anything, and saveRDS() would write it all.
# So a fit keeps a scope: copies of just the objects that its formula reads.
#
# Reading the code finds most of them. Running it on some rows finds the rest,
# such as methods and names given to get(), and proves that the copy gives the
# same values.

# An environment with what `exprs` need from `env`, apart from `columns`.
# `inputs` holds those columns, if they are at hand.
capture_scope <- function(exprs, env, columns, inputs = NULL) {
  if (length(exprs) == 0) {
    return(baseenv())
  }
  code <- as.call(c(quote(list), unname(exprs)))
  reads <- list(
    any = setdiff(symbols_in(code), columns),
    "function" = symbols_in(code, called = TRUE)
  )
  if (length(inputs) == 0 || is_self_evident(reads, env, inputs)) {
    return(copy_scope(exprs, reads, env, new_copier()))
  }
  inputs <- probe_rows(inputs)
  run <- function(scope) {
    lapply(exprs, function(expr) {
      with_own_seed(1, attempt(suppressMessages(eval(expr, inputs, scope))))
    })
  }
  expected <- run(env)
  for (thorough in c(FALSE, TRUE)) {
    scope <- copy_scope(exprs, reads, env, new_copier(run, thorough))
    if (isTRUE(all.equal(run(scope), expected, 0, check.attributes = FALSE))) {
      return(scope)
    }
  }
  unsaved_scope(reads, env)
}

scope_contents <- function(scope) {
  if (identical(scope, baseenv())) list() else as.list(scope, all.names = TRUE)
}

# Whether the formula applies packages' functions to ordinary values, and so
# reads only what it names.
is_self_evident <- function(reads, env, inputs) {
  by_name <- c(
    c("get", "get0", "mget", "exists", "eval", "do.call", "match.fun"),
    c("sapply", "vapply", "lapply", "mapply", "apply", "Map", "outer", "ave")
  )
  ordinary <- function(x) {
    if (is.function(x)) {
      return(is_package_function(x) && !isS4(x))
    }
    known <- c("factor", "ordered", "Date", "POSIXct", "POSIXt", "difftime")
    (is.null(x) || is.atomic(x)) && all(oldClass(x) %in% known)
  }
  values <- c(
    inputs,
    lapply(reads$any, look_up, env, "any"),
    lapply(reads[["function"]], look_up, env, "function")
  )
  !any(reads[["function"]] %in% by_name) && all(vapply(values, ordinary, NA))
}

# Some thousands of rows, with every level among them.
probe_rows <- function(inputs) {
  rows <- NROW(inputs[[1]])
  if (rows <= 5000) {
    return(inputs)
  }
  firsts <- lapply(Filter(is_categorical, inputs), function(x) {
    which(!duplicated(x))
  })
  lapply(inputs, take_rows, union(thin(rows, 5000), unlist(firsts)))
}

copy_scope <- function(exprs, reads, env, copier) {
  mirror <- mirror_of(env, copier)
  for (name in reads$any) {
    value <- look_up(name, env, "any")
    if (rlang::is_bare_list(value)) {
      value <- elements_used(value, name, exprs)
    }
    keep(name, "any", mirror, copier, value)
  }
  keep_all(reads, mirror, copier)
  if (!is.null(copier$run)) {
    copier$run(mirror$scope)
  }
  settle(copier)
  mirror$scope
}

# The last resort: the originals, for as long as this process lives.
unsaved_scope <- function(reads, env) {
  scope <- new.env(parent = baseenv())
  for (name in unique(unlist(reads))) {
    value <- look_up(name, env, if (name %in% reads$any) "any" else "function")
    if (is.function(value) && !is_package_function(value)) {
      bind_unsaved(
        name,
        value,
        scope,
        "It gives other values when copied out of its workspace. Make its result
         a column of the data, or put it in a package, and fit again."
      )
    } else if (!is.null(value)) {
      scope[[name]] <- copy_value(value, new_copier())
    }
  }
  scope
}
