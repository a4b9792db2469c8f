# Copies values out of a workspace. Each environment that a copied function or
# formula came from gets a mirror, which holds only the names read from it.

# `run` evaluates the formula in a scope, which reveals what it reads. A
# `thorough` copier rewrites no code, and watches attached packages too.
new_copier <- function(run = NULL, thorough = FALSE) {
  list2env(
    list(run = run, thorough = thorough, mirrors = list(), copies = list()),
    parent = emptyenv()
  )
}

# The names that code in `env` can see, short of namespaces and base R.
visible_names <- function(env, attached) {
  names <- character()
  while (!identical(env, emptyenv()) && !identical(env, baseenv())) {
    shared <- isNamespace(env) || !is.null(attr(env, "name"))
    names <- c(names, if (attached || !shared) names(env))
    env <- parent.env(env)
  }
  unique(names[!startsWith(names, ".__") & names != "..."])
}

mirror_of <- function(env, copier) {
  for (mirror in copier$mirrors) {
    if (identical(mirror$origin, env)) {
      return(mirror)
    }
  }
  mirror <- list(
    origin = env,
    scope = new.env(parent = baseenv()),
    kept = new.env(parent = emptyenv()),
    modes = new.env(parent = emptyenv())
  )
  copier$mirrors <- c(copier$mirrors, list(mirror))
  # Until the copier settles, reading a name is what keeps it.
  watched <- if (!is.null(copier$run)) visible_names(env, copier$thorough)
  lapply(setdiff(watched, ".packageName"), function(name) {
    watch <- function(value) {
      if (is.null(mirror$modes[[name]])) {
        keep(name, "any", mirror, copier)
      }
      if (missing(value)) {
        mirror$kept[[name]]
      } else {
        assign(name, value, mirror$kept)
      }
    }
    makeActiveBinding(name, watch, mirror$scope)
  })
  mirror
}

settle <- function(copier) {
  for (mirror in copier$mirrors) {
    scope <- mirror$scope
    rm(list = names(scope), envir = scope)
    for (name in names(mirror$kept)) {
      if (!identical(mirror$kept[[name]], baseenv()[[name]])) {
        scope[[name]] <- mirror$kept[[name]]
      }
    }
  }
}

keep_all <- function(reads, mirror, copier) {
  for (mode in names(reads)) {
    for (name in reads[[mode]]) {
      keep(name, mode, mirror, copier)
    }
  }
}

keep <- function(
  name,
  mode,
  mirror,
  copier,
  value = look_up(name, mirror$origin, mode)
) {
  if (any(mirror$modes[[name]] == c(mode, "any"))) {
    return()
  }
  if (grepl(dots_pattern, name)) {
    return(keep_dots(mirror, copier))
  }
  if (is.null(value) && (mode != "any" || !exists(name, mirror$origin))) {
    return()
  }
  mirror$modes[[name]] <- mode
  if (inherits(value, "NativeSymbolInfo")) {
    # An address in compiled code does not outlive the process.
    parent.env(mirror$scope) <- topenv(mirror$origin)
    return()
  }
  copy <- if (identical(value, globalenv)) {
    rlang::new_function(
      NULL,
      call("(", mirror_of(globalenv(), copier)$scope),
      baseenv()
    )
  } else {
    copy_value(value, copier)
  }
  store(name, copy, mirror)
}

store <- function(name, value, mirror) {
  assign(name, value, mirror$kept)
  scope <- mirror$scope
  if (!exists(name, scope, inherits = FALSE) || !bindingIsActive(name, scope)) {
    assign(name, value, scope)
  }
}

# The `...` of the function that made a function.
keep_dots <- function(mirror, copier) {
  values <- attempt(eval(quote(list(...)), mirror$origin))
  if (length(values) > 0 && is.null(mirror$modes[["..."]])) {
    mirror$modes[["..."]] <- "any"
    gather <- as.function(alist(... = , environment()), baseenv())
    frame <- do.call(gather, copy_value(values, copier), TRUE, baseenv())
    store("...", frame[["..."]], mirror)
  }
}

copy_value <- function(x, copier) {
  if (is.function(x)) {
    return(copy_function(x, copier))
  }
  if (is.environment(x)) {
    return(copy_environment(x, copier))
  }
  if (is.call(x)) {
    return(copy_call(x, copier))
  }
  if (typeof(x) != "list") {
    return(x)
  }
  parts <- lapply(unclass(x), copy_value, copier)
  attributes(parts) <- lapply(attributes(x), copy_value, copier)
  if (isS4(x) || identical(parts, x)) x else parts
}

copy_call <- function(x, copier) {
  if (!is.null(environment(x))) {
    mirror <- mirror_of(environment(x), copier)
    # A model's variables come from new data, unless a run shows otherwise.
    values <- if (is.null(copier$run)) symbols_in(x)
    reads <- list(any = values, "function" = symbols_in(x, called = TRUE))
    keep_all(reads, mirror, copier)
    environment(x) <- mirror$scope
  }
  attr(x, "srcref") <- NULL
  without_source(x)
}

# An environment used as a value is copied whole, so later changes miss it.
copy_environment <- function(env, copier) {
  if (identical(env, globalenv())) {
    return(mirror_of(env, copier)$scope)
  }
  if (isS4(env) || nzchar(environmentName(env))) {
    return(env)
  }
  mirror <- mirror_of(env, copier)
  attributes(mirror$scope) <- attributes(env)
  keep_all(list(any = names(env)), mirror, copier)
  mirror$scope
}

copy_function <- function(f, copier) {
  for (earlier in copier$copies) {
    if (identical(earlier$original, f)) {
      return(earlier$copy)
    }
  }
  if (methods::is(f, "genericFunction") && f@package == ".GlobalEnv") {
    copy_s4_generic(f, copier)
  } else if (is_package_function(f) || isS4(f)) {
    f
  } else {
    copy_closure(f, copier)
  }
}

copy_closure <- function(f, copier) {
  mirror <- mirror_of(environment(f), copier)
  code <- without_source(call("function", formals(f), body(f)))
  bare <- eval(code, environment(f))
  copy <- eval(code, mirror$scope)
  at <- length(copier$copies) + 1
  copier$copies[[at]] <- list(original = f, copy = copy)
  if (!is.null(copier$run) && !copier$thorough) {
    body(bare) <- fold_body(bare, function(x) copy_value(x, copier))
  }
  copy <- as.function(c(formals(bare), list(body(bare))), mirror$scope)
  described <- attributes(f)[names(attributes(f)) != "srcref"]
  attributes(copy) <- lapply(described, copy_value, copier)
  copier$copies[[at]]$copy <- copy
  keep_all(globals_of(bare), mirror, copier)
  keep_s3_methods(f, mirror, copier)
  copy
}

look_up <- function(name, env, mode) {
  tryCatch(get0(name, env, mode), error = function(error) NULL)
}

# Registers a generic's methods beside its copy, where R looks for them from
# any caller. A scope counts as a place of registration once it has a name.
keep_s3_methods <- function(f, mirror, copier) {
  calls <- Filter(function(x) rlang::is_call(x, "UseMethod"), calls_in(body(f)))
  if (length(calls) == 0 || !rlang::is_string(calls[[1]][[2]])) {
    return()
  }
  key <- ".__S3MethodsTable__."
  table <- mirror$kept[[key]] %||% new.env(parent = baseenv())
  store(key, table, mirror)
  store(".packageName", "whylm", mirror)
  for (env in c(topenv(mirror$origin)[[key]], mirror$origin)) {
    names <- visible_names(env, FALSE)
    for (name in names[startsWith(names, paste0(calls[[1]][[2]], "."))]) {
      table[[name]] <- copy_value(look_up(name, env, "function"), copier)
    }
  }
}

# S4 methods live in tables of the process. The copy is a plain function that
# carries them, and calls the one whose signature is nearest.
copy_s4_generic <- function(generic, copier) {
  own <- new.env(parent = baseenv())
  copy <- as.function(c(formals(generic), quote(dispatch(environment()))), own)
  copier$copies <- c(copier$copies, list(list(original = generic, copy = copy)))
  methods <- methods::findMethods(generic)
  own$arguments <- methods@arguments
  own$signatures <- methods@signatures
  own$methods <- lapply(methods, function(m) {
    plain <- as.function(c(formals(m), list(body(m))), environment(m))
    copy_function(plain, copier)
  })
  own$formals <- names(formals(generic))
  own$dispatch <- rlang::zap_srcref(s4_dispatcher())
  environment(own$dispatch) <- own
  copy
}
