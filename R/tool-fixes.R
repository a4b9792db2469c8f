# A finding's fix: its repair as code, for the user's own data and model.

# A longer call is an object that was written out.
longest_call <- 500

# What the user calls the `fit`, its `data` and the `newdata`, from the
# `objects` that audit() was given and their `code`. A name is used only if it
# means that very object in `env`. A fit without one gets a new one, by the code
# in `setup`.
user_names <- function(objects, code, env, given, spec) {
  names <- Map(object_name, objects, code, list(env))
  if (is.null(names$fit)) {
    names[c("fit", "setup")] <- new_fit_name(code$fit, env, given)
  }
  fit <- objects$fit
  ours <- !is.null(current_fit(fit))
  if (is_source_fit(fit)) {
    return(c(names, source_names(fit, env)))
  }
  name <- if (can_update_data(fit, env)) data_name(fit)
  value <- if (!is.null(name)) value_of(name, env)
  if (
    is.data.frame(value) && !given$stored && has_same_rows(value, given$data)
  ) {
    names$data <- name_code(name)
  }
  c(
    names,
    updates = !is.null(names[["data"]]) ||
      ours && !is.null(fit[["call"]]$formula),
    refits = !inherits(fit, "whylm_wrapped"),
    fills = "poly" %in% all.names(spec$terms),
    selects = inherits(fit, "whylm_lasso")
  )
}

# A name that no other audit, and no user, will come to use, and the code that
# gives it the model.
new_fit_name <- function(code, env, given) {
  text <- if (is.call(code)) as_code(code)
  name <- paste0(
    "fit_",
    substr(rlang::hash(list(text, head(given$data))), 1, 4)
  )
  while (exists(name, env)) {
    name <- paste0(name, "_")
  }
  setup <- if (isTRUE(nchar(text) < longest_call)) {
    sprintf("if (!exists(\"%1$s\")) %1$s <- %2$s", name, text)
  } else {
    sprintf("# `%s` stands for the model.", name)
  }
  list(name, setup)
}

# The code for an object that can be assigned to, or NULL.
object_name <- function(object, code, env) {
  if (is.null(object) || is.call(code) && !is_path(code)) {
    return(NULL)
  }
  # A pipe and lapply() pass it by names of their own, and do.call() by none.
  if (is_path(code) && !as_code(code) %in% c(".", "X[[i]]")) {
    return(as_code(code))
  }
  homes <- c(env, parent.env(env), globalenv())
  unlist(lapply(homes, variable_holding, object))[1]
}

is_path <- function(code) {
  is.symbol(code) ||
    rlang::is_call(code, c("$", "[[")) &&
      is_path(code[[2]]) &&
      !is.call(code[[3]])
}

variable_holding <- function(env, object) {
  names <- setdiff(ls(env), c(".", "X"))
  idle <- rlang::env_binding_are_lazy(env, names) |
    rlang::env_binding_are_active(env, names)
  found <- Find(
    function(name) identical(value_of(name, env), object),
    names[!idle]
  )
  if (!is.null(found)) name_code(found)
}

# Whether update() with other data keeps the model's other arguments, and its
# rows together with their weights. lm() reads its whole call again.
can_update_data <- function(fit, env) {
  ours <- !is.null(current_fit(fit))
  call <- if (is_known_model(fit) || ours) fit[["call"]]
  if (is.null(call$formula) || !is.null(call$subset)) {
    return(FALSE)
  }
  terms <- if (ours) fit$spec$terms else stats::terms(fit)
  columns <- names(value_of(data_name(fit) %||% "NULL", env))
  per_row <- as.list(call)[intersect(names(call), c("weights", "offset"))]
  read <- c(unlist(lapply(per_row, all.vars)), all.vars(terms))
  # poly() stops at a gap, which revise() fills.
  all(read %in% c(columns, "pi")) &&
    !"poly" %in% all.names(terms) &&
    (ours || identical(environment(terms), env) || is.call(call$formula))
}

# The same rows, in any order.
has_same_rows <- function(a, b) {
  names <- names(Filter(is_plain_column, b))
  if (nrow(a) != nrow(b) || !all(names(b) %in% names(a))) {
    return(FALSE)
  }
  sorted <- function(d) {
    columns <- unname(.subset(d, names))
    lapply(columns, `[`, do.call(order, c(columns, method = "radix")))
  }
  identical(.subset(a, names), .subset(b, names)) ||
    identical(sorted(a), sorted(b))
}

# Code in a table's own columns, for the table called `data`.
in_table <- function(code, data) {
  # deparse() would round the numbers, so they go as names that it copies.
  spelt <- function(expr) {
    if (is.call(expr)) {
      as.call(c(expr[[1]], lapply(as.list(expr)[-1], spelt)))
    } else if (is.symbol(expr)) {
      as.symbol(paste0(data, "$", as_code(expr)))
    } else if (is.numeric(expr)) {
      as.symbol(number_code(expr))
    } else {
      expr
    }
  }
  paste(trimws(deparse(spelt(str2lang(code)), 500, FALSE)), collapse = " ")
}

edit_code <- function(edit, data) {
  where <- in_table(edit$where, data)
  if (is.null(edit$column)) {
    return(sprintf("%1$s <- %2$s", data, without_rows_code(where, data)))
  }
  column <- in_table(name_code(edit$column), data)
  value <- in_table(edit$value, data)
  if (length(all.vars(str2lang(edit$value))) == 0) {
    return(sprintf("%s[%s] <- %s", column, where, value))
  }
  if (grepl("==|[<>]", where)) {
    where <- sprintf("(%s) %%in%% TRUE", where)
  }
  sprintf("%1$s[] <- ifelse(%2$s, %3$s, %1$s)", column, where, value)
}

without_rows_code <- function(where, data) {
  if (startsWith(where, "duplicated(")) {
    sprintf("%s[!%s, ]", data, where)
  } else {
    sprintf("%s[!(%s) %%in%% TRUE, ]", data, where)
  }
}

# It stops unless the old values are there, which a chunk need not have.
edits_code <- function(edited, data) {
  c(
    if (!is.null(edited$check)) {
      sprintf("stopifnot(any(%s))", in_table(edited$check, data))
    },
    vapply(edited$edits, edit_code, "", data)
  )
}

fix_code <- function(repair, names) {
  lines <- if (!is.null(repair[["code"]])) {
    c(names$setup, gsub(".fit", names$fit, repair$code, fixed = TRUE))
  } else if (repair$doubted) {
    doubt_code(repair, names)
  } else {
    c(new_rows_code(repair, names), refit_code(repair, names))
  }
  if (repair$cause == "shift") {
    lines <- "# Find the cause, or fit the model again to rows like these."
  } else if (length(lines) == 0) {
    lines <- "# Keep these rows. Dropping rows by their response biases a fit."
  }
  paste(lines, collapse = "\n")
}

# Rows that may be sound are never removed for good.
doubt_code <- function(repair, names) {
  if (is.null(repair$training)) {
    return("# Check these new rows against the source.")
  }
  rest <- without_rows_code(
    in_table(repair$training$edits[[1]]$where, "d"),
    "d"
  )
  revised <- sprintf("revise(%s, function(d) %s)", names$fit, rest)
  c(
    "# Check against the source. This only shows the fit without:",
    names$setup,
    if (names$refits) revised else sprintf("evaluate(%s)", revised)
  )
}

new_rows_code <- function(repair, names) {
  if (is.null(repair[["new"]])) {
    return(NULL)
  }
  if (!is.null(names$newdata)) {
    return(edits_code(repair[["new"]], names$newdata))
  }
  c(
    "# For the new rows, as `new`:",
    paste("#", edits_code(repair[["new"]], "new"))
  )
}

refit_code <- function(repair, names) {
  fit <- names$fit
  assign <- function(call, ...) {
    c(names$setup, sprintf("%s <- %s(%s)", fit, call, toString(c(...))))
  }
  in_source <- source_code(repair, names, assign)
  if (!is.null(in_source)) {
    return(in_source)
  }
  if (repair$fill) {
    assign("revise", fit, "fill = TRUE")
  } else if (!is.null(repair$training) && !is.null(names[["data"]])) {
    data <- names[["data"]]
    c(
      edits_code(repair$training, data),
      assign("update", fit, paste("data =", data))
    )
  } else if (!is.null(repair$training)) {
    body <- paste0(
      "  ",
      c(edits_code(repair$training, "d"), "d"),
      "\n",
      collapse = ""
    )
    fill <- if (names$fills && repair$cause == "missing code") "fill = TRUE"
    assign("revise", fit, sprintf("function(d) {\n%s}", body), fill)
  } else {
    model_code(repair, names, assign)
  }
}

# The code for a repair that edits no cell. `assign()` writes the refit.
model_code <- function(repair, names, assign) {
  fit <- names$fit
  if (!is.null(repair[["change"]])) {
    body <- paste0("  ", repair$change, "\n", collapse = "")
    assign("revise", fit, sprintf("function(d) {\n%s}", body))
  } else if (!is.null(repair[["settings"]])) {
    arguments <- c(formula = repair$formula, repair$settings)
    assign("revise", fit, paste(names(arguments), "=", arguments))
  } else if (is.null(repair$formula)) {
    NULL
  } else if (!names$refits) {
    paste("# Fit the model again, as", repair$formula)
  } else if (names$updates) {
    # A lasso could pass over the term again, so it is added to the selection.
    assign(
      "update",
      sprintf(if (names$selects) "refit(%s)" else "%s", fit),
      repair$formula
    )
  } else {
    assign("revise", fit, paste("formula =", repair$formula))
  }
}
