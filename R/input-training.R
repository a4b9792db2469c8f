# The training rows of a fit, and the data that they came from.

# The fields in which a fit keeps its rows.
training_fields <- function(frame, spec, block) {
  values <- bare_columns(frame$values)
  if (!is.numeric(values[[1]])) {
    values[[1]] <- spec$categories[block$y] %||% block$y
  }
  for (i in seq_along(values)[lengths(spec$levels) > 0]) {
    if (is.factor(values[[i]])) values[[i]] <- bare_column(block$variables[[i]])
  }
  model <- new_data_frame(values, frame$row_names)
  attr(model, "terms") <- frame_terms(spec$terms, values)
  attr(model, "na.action") <- frame$na_action
  shared <- names(frame$inputs) %in% names(values)[-1]
  list(
    model = model,
    rows = list(
      inputs = bare_columns(frame$inputs[!shared]),
      positions = frame$positions,
      given = frame$given_rows
    )
  )
}

abort_no_rows <- function(purpose) {
  abort(
    "streamed",
    "{purpose} needs the training rows, and a fit to chunks, files
     or a database does not keep them.",
    i = "Give rows as {.arg newdata} where that applies, or fit a sample in
         memory."
  )
}

# Every row of the model frame, those with zero weight included.
frame_block <- function(fit, purpose = "This") {
  fit <- unclass(fit)
  model <- fit[["model"]] %||% abort_no_rows(purpose)
  spec <- fit$spec
  row_names <- fit$rows$labels %||% attr(model, "row.names")
  shared <- intersect(names(spec$prototypes), names(model)[-1])
  shared <- setdiff(shared, names(fit$rows$inputs))
  block <- new_block(
    spec,
    unclass(model),
    row_names,
    inputs = c(fit$rows$inputs, .subset(model, shared)),
    positions = seq_along(row_names),
    all_names = row_names
  )
  check_unchanged(fit, block)
  block
}

# A fit shares its columns with the data, which data.table's functions can
# overwrite in place. Recomputing a stored combination of them detects that.
check_unchanged <- function(fit, block) {
  witness <- fit$rows$witness
  if (is.null(witness)) {
    return()
  }
  view <- response_view(fit$spec, block, shift = witness$shift)
  again <- core_multiply(view, witness$multipliers)
  gaps <- again - unname(witness$values %||% fit[["residuals"]])
  if (!is.null(fit$spec$absorbed) && is.null(witness$values)) {
    effects <- row_effects(block, fit$solution$absorbed$effects)
    gaps <- (gaps - effects)[!is.na(effects)]
  }
  gap <- core_magnitudes(list(gaps))
  if (!isTRUE(gap <= witness$tolerance)) {
    abort(
      "data_changed",
      "The training data was changed in place after the fit.",
      i = "Fit the model again. To change the data with data.table functions
           such as {.fn setorder}, work on a {.fn copy}."
    )
  }
}

# The rows that the fit counts.
training_block <- function(fit, purpose = "This") {
  weighted_rows(frame_block(fit, purpose))
}

# New rows, or else the training rows with gaps where na.exclude leaves them.
requested_rows <- function(fit, newdata, response = "none", purpose = "This") {
  if (!is.null(newdata)) {
    return(new_rows(fit$spec, newdata, response))
  }
  block <- frame_block(fit, paste(purpose, "without `newdata`"))
  if (inherits(fit$na.action, "exclude")) {
    padded <- stats::naresid(
      fit$na.action,
      setNames(block$positions, block$row_names)
    )
    block <- amend_block(
      block,
      all_names = names(padded),
      positions = which(!is.na(padded), useNames = FALSE)
    )
  }
  block
}

# Where the model frame's rows stand in `data`, or NULL if they are not there.
locate_rows <- function(fit, block, data) {
  inputs <- Filter(Negate(is.list), block$inputs)
  inputs <- inputs[names(inputs) %in% names(data)]
  holds_rows <- function(rows) {
    taken <- if (!identical(rows, seq_len(nrow(data)))) rows
    same <- function(name) {
      found <- take_rows(by_value(.subset2(data, name)), taken)
      identical(found, inputs[[name]]) || same_values(found, inputs[[name]])
    }
    length(inputs) > 0 &&
      !anyNA(rows) &&
      max(rows) <= nrow(data) &&
      all(vapply(names(inputs), same, NA))
  }
  recorded <- .subset2(fit, "rows")$positions
  for (rows in list(recorded %||% block$positions, block$positions)) {
    if (holds_rows(rows)) {
      return(rows)
    }
  }
  by_name <- match(block$row_names, attr(data, "row.names"))
  if (holds_rows(by_name)) by_name
}

# The data as given to the fit, and what its name refers to now.
candidate_data <- function(fit) {
  name <- fit$call$data
  current <- if (is.symbol(name)) {
    env <- live_environment(fit)
    value_of(as.character(name), own_record(env)$caller %||% without_rows(env))
  }
  Filter(is.data.frame, list(transient(fit)$data, current))
}

candidate_names <- function(fit) {
  unlist(lapply(candidate_data(fit), names))
}

# Whether the fit's rows have left their places in the data given to it.
has_moved <- function(fit, data) {
  block <- frame_block(fit)
  positions <- .subset2(fit, "rows")$positions %||% block$positions
  any(names(block$inputs) %in% names(data)) &&
    !identical(locate_rows(fit, block, data), positions)
}

# A fit owns its columns of a data.table, which may since have changed in place.
was_reordered <- function(fit, data) {
  inherits(data, "data.table") &&
    !is.null(.subset2(fit, "model")) &&
    has_moved(fit, data)
}

# The columns that the formula takes out, as in `y ~ . - id`. A lasso's refit
# shares the lasso's record of them.
removed_columns <- function(fit) {
  own <- own_record(transient(fit)$env)
  union(attr(.subset2(fit, "spec")$terms, "removed"), own$removed)
}

# A data frame with a row for each row of the model frame: the inputs, and the
# other columns of the data if it can be found. `wanted` columns must be there.
training_data <- function(fit, data = NULL, wanted = NULL) {
  block <- frame_block(fit)
  columns <- Filter(Negate(is.list), block$inputs)
  lacking <- setdiff(wanted, names(columns))
  candidates <- if (!is.null(data)) {
    list(as_newdata(fit$spec, data))
  } else if (is.null(wanted) || length(lacking) > 0) {
    Filter(function(d) all(lacking %in% names(d)), candidate_data(fit))
  }
  skipped <- c(names(columns), setdiff(removed_columns(fit), wanted))
  others <- other_columns(fit, block, candidates, skipped)
  if (is.null(others) && length(c(data, lacking)) > 0) {
    abort(
      "data_changed",
      "The data no longer holds the rows that the model was fitted to: it has
       changed, or is another data set.",
      i = "Use the training data, or fit the model again."
    )
  }
  structure(
    new_data_frame(c(columns, others), block$row_names),
    note = if (
      is.null(others) && !is.null(fit$call$data %||% fit[["predictor"]])
    ) {
      "The training data is no longer at hand, so its other columns were not
       tried. To include them, give it as `data`, or to find_slices() as
       `newdata`."
    }
  )
}

# The other columns of the first candidate that holds the model frame's rows.
other_columns <- function(fit, block, candidates, known) {
  for (candidate in candidates) {
    rows <- locate_rows(fit, block, candidate)
    if (!is.null(rows)) {
      rows <- if (!identical(rows, seq_len(nrow(candidate)))) rows
      others <- .subset(candidate, setdiff(names(candidate), c(known, "")))
      return(lapply(others, function(x) take_rows(unused_by_value(x), rows)))
    }
  }
  NULL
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

own_formula <- function(fit) {
  spec <- .subset2(fit, "spec")
  terms <- with_live_environment(spec$terms, fit)
  if (!is.null(spec[["instruments"]])) {
    return(as_model_formula(spec$instruments$formula, environment(terms)))
  }
  formula <- as_model_formula(terms)
  formula[[3]] <- attr(terms, "stated") %||% formula[[3]]
  with_bar(formula, attr(terms, "absorbed"))
}

# For check_unchanged(): a combination of every column, with uneven multipliers.
lasso_witness <- function(spec, block, solution) {
  sizes <- solution$spreads + abs(solution$means)
  multipliers <- (2 + sin(seq_along(sizes))) / ifelse(sizes > 0, sizes, 1)
  list(
    multipliers = multipliers,
    values = core_multiply(response_view(spec, block), multipliers),
    tolerance = 1e-13 * sqrt(solution$n) * length(sizes)
  )
}
