# What a fit can reach only for as long as this R process lives. It hangs from
# weak references, which saveRDS() does not write.

# Holds the formula's environment, the data as given, and caches.
new_transient <- function(...) {
  holder <- new.env(parent = emptyenv())
  contents <- as.environment(list(...))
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

# Binds `name` in `env` to a value that is not saved. Once it is gone, reading
# it is an error that says `why`.
bind_unsaved <- function(name, value, env, why) {
  read <- function() {
    contents <- rlang::wref_value(holder$reference)
    if (is.null(contents)) {
      abort("not_saved", "{.var {name}} was not saved.", i = "{why}")
    }
    contents$value
  }
  holder <- new_transient(value = value)
  read <- rlang::zap_srcref(read)
  environment(read) <- list2env(
    list(holder = holder, name = name, why = squish(why)),
    parent = topenv()
  )
  makeActiveBinding(name, read, env)
}
