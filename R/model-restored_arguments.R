# The arguments of a fit that has no record of them, such as one that was saved.

abort_needs_data <- function() {
  abort(
    "data_changed",
    "This needs rows that the fit did not keep.",
    i = "Give the training data to {.fn update} as {.arg data}."
  )
}

# The settings that show in the fit itself.
stored_settings <- function(fit) {
  choice <- fit[["covariance"]]$choice
  if (!is.null(choice)) {
    choice$env <- live_environment(fit)
    class(choice) <- "whylm_vcov"
  }
  without_nulls(list(
    vcov = choice %||% "iid",
    singular = fit[["singular"]],
    REML = fit[["REML"]],
    family = if (!is.null(fit[["SE.theta"]])) {
      "negbin"
    } else {
      fit[["joint"]]$problem$family %||% fit[["problem"]]$family$object
    },
    firth = fit[["problem"]]$firth,
    contrasts = fit$spec$contrasts,
    alpha = fit[["penalty"]]$alpha,
    by = fit[["penalty"]]$by,
    standardize = fit[["penalty"]]$standardise,
    intercept = fit$spec$intercept
  ))
}

# The per-row arguments that stand for the fit's own among its stored rows.
stored_rows <- function(fit) {
  model <- .subset2(fit, "model")
  without_nulls(list(
    weights = model[["(weights)"]],
    offset = model[["(offset)"]],
    subset = if (!is.null(fit$call$subset)) TRUE
  ))
}

# The folds that the user gave. A row without weight may go in any.
stored_folds <- function(fit) {
  block <- frame_block(fit)
  counted <- weighted_rows(block)$counted %||% TRUE
  replace(rep(1L, block$rows), counted, fit$folds)
}

# The data that the call names, if the call still makes the fit's frame from it.
whole_data <- function(fit) {
  stored <- .subset2(fit, "model")
  y <- frame_block(fit)$y
  arguments <- as.list(fit$call)[intersect(row_arguments, names(fit$call))]
  remakes <- function(data) {
    terms <- as_model_terms(own_formula(fit), data)
    frame <- drop_missing(model_frame(terms, data, arguments), stats::na.omit)
    all(
      nrow(data) == fit$rows$given,
      identical(frame$positions, fit$rows$positions),
      identical(names(frame$values), names(stored))
    ) &&
      all(mapply(same_values, frame$values[-1], stored[-1])) &&
      same_values(code_response(frame$values[[1]], fit$spec), y)
  }
  # A subset that is drawn at random must not use up the user's random numbers.
  with_own_seed(1, {
    Find(
      function(data) isTRUE(unless_refused(remakes(data))),
      candidate_data(fit)
    )
  })
}

# Whether the stored inputs alone give the variables their values again.
has_enough_rows <- function(fit) {
  spec <- fit$spec
  variables <- seq_along(attr(spec$terms, "variables")[-1])
  uses <- spec$uses[variables]
  whole <- is.null(fit$rows$positions) && all(lengths(uses) > 0)
  !any(vapply(spec$prototypes[unlist(uses)], is.list, NA)) &&
    (whole || all(spec$row_wise[variables]))
}

# The fit's stored rows, with any further columns that `symbols` stand for.
stored_data <- function(fit, symbols) {
  if (!has_enough_rows(fit)) {
    abort_needs_data()
  }
  rows <- nrow(.subset2(fit, "model"))
  clusters <- Filter(
    function(x) length(x) == rows,
    fit[["covariance"]]$clusters
  )
  symbols <- setdiff(
    symbols,
    c(names(fit$spec$prototypes), names(clusters), ".")
  )
  wanted <- intersect(symbols, candidate_names(fit))
  for (name in setdiff(symbols, wanted)) {
    # A vector in the workspace may merely share its name with a lost column.
    value <- value_of(name, live_environment(fit))
    if ((is.null(value) || NROW(value) >= rows) && !is.null(fit$call$data)) {
      abort_column_not_kept(fit, name)
    }
  }
  data <- training_data(fit, wanted = wanted)
  columns <- c(data, clusters[!names(clusters) %in% names(data)])
  new_data_frame(columns, attr(data, "row.names"))
}

# The names in `call` that may be columns. Only `changed` arguments count,
# since the values of the others are known.
symbols_to_restore <- function(fit, call, changed) {
  read <- function(exprs) unlist(lapply(exprs, all.vars))
  formula <- if ("formula" %in% changed) list(call$formula)
  per_row <- as.list(call)[intersect(
    c(row_arguments, "vcov", "folds"),
    changed
  )]
  clusters <- if (!"vcov" %in% changed) fit[["covariance"]]$choice$clusters
  c(read(c(formula, clusters)), intersect(read(per_row), candidate_names(fit)))
}

restored_matrix <- function(fit) {
  spec <- fit$spec
  model <- .subset2(fit, "model")
  list(
    x = if (is.null(spec$matrix_names)) model[spec$predictors] else model[[2]],
    y = frame_block(fit)$inputs[[spec$response]]
  )
}

# Like own_arguments(), from what the fit stores.
restored_arguments <- function(fit, call, changed) {
  kept <- setdiff(names(call), changed)
  values <- stored_settings(fit)
  values <- values[names(values) %in% kept]
  if ("data" %in% changed) {
    return(list(values = values))
  }
  if (is.null(.subset2(fit, "model"))) {
    abort_needs_data()
  }
  if ("folds" %in% kept && isTRUE(fit[["folds_given"]])) {
    values$folds <- stored_folds(fit)
  } else if (!is.null(fit$call$data)) {
    values$data <- whole_data(fit)
  }
  if (!is.null(values$data)) {
    return(list(values = values))
  }
  arguments_of_stored_rows(fit, call, changed, values)
}

arguments_of_stored_rows <- function(fit, call, changed, values) {
  # Another subset may need, or count among, rows that are gone.
  if (!is.null(fit$rows$positions) && "subset" %in% changed) {
    abort_needs_data()
  }
  known <- stored_rows(fit)
  known <- known[!names(known) %in% changed]
  if (is.null(call$formula)) {
    stored <- c(restored_matrix(fit), known)
    return(list(values = c(values, stored[!names(stored) %in% changed])))
  }
  values$data <- stored_data(fit, symbols_to_restore(fit, call, changed))
  as_argument <- function(value, name) {
    expr <- fit$spec$calls[[sprintf("(%s)", name)]]
    readable <- !is.null(expr) && all(symbols_in(expr) %in% names(values$data))
    list(expr = if (readable) expr else value, env = baseenv(), value = value)
  }
  list(values = values, rows = Map(as_argument, known, names(known)))
}
