# New rows, read exactly as the training rows were.

as_newdata <- function(spec, newdata) {
  if (!is.null(spec$matrix_names)) {
    return(matrix_newdata(spec, newdata))
  }
  newdata <- matrix_as_data(spec, newdata, names(spec$prototypes))
  if (is.data.frame(newdata)) {
    return(newdata)
  }
  rows <- max(vapply(newdata, NROW, 0), 0)
  recycled <- lapply(newdata, function(x) {
    if (NROW(x) == 1) take_rows(x, rep(1L, rows)) else x
  })
  new_data_frame(recycled, seq_len(rows))
}

abort_needs_other_rows <- function(name) {
  abort(
    "newdata",
    "{.var {name}} cannot be computed for new rows, because it depends on other
     rows or on no column.",
    i = "Make it a column of the data, and fit the model again."
  )
}

# Times without a zone of their own are read in that of the R process, which may
# have been another in training. NA stands for the system's.
set_time_zone <- function(zone) {
  if (!identical(zone, Sys.getenv("TZ", NA))) {
    if (is.na(zone)) Sys.unsetenv("TZ") else Sys.setenv(TZ = zone)
  }
}

new_inputs <- function(spec, newdata, variables) {
  for (i in variables[!spec$row_wise[variables]]) {
    abort_needs_other_rows(names(spec$calls)[[i]])
  }
  needed <- unique(unlist(spec$uses[variables], use.names = FALSE))
  for (name in setdiff(needed, names(newdata))) {
    if (identical(spec$prototypes[[name]], list())) {
      abort(
        "newdata",
        "The formula reaches into {.var {name}}, so it cannot be
         applied to new rows.",
        i = "Write {.code y ~ x, data = {name}} in place of
             {.code {name}$y ~ {name}$x}."
      )
    }
    abort_absent_column(name, names(newdata), "newdata", "`newdata`")
  }
  inputs <- gather_inputs(needed, newdata, emptyenv(), nrow(newdata))
  Map(conform_input, inputs, spec$prototypes[needed], needed)
}

# poly() of two variables misreads a single row as a degree, so a single row is
# computed twice.
new_variable <- function(spec, i, inputs, rows) {
  call <- spec$calls[[i]]
  env <- environment(spec$terms)
  if (is.call(call)) {
    zone <- Sys.getenv("TZ", NA)
    on.exit(set_time_zone(zone))
    set_time_zone(spec$time_zone %||% zone)
  }
  value <- if (rows == 1 && is.call(call)) {
    twice <- lapply(inputs[spec$uses[[i]]], take_rows, c(1L, 1L))
    take_rows(evaluate_variable(call, twice, env, "newdata"), 1L)
  } else {
    evaluate_variable(call, inputs, env, "newdata")
  }
  check_column_type(value, names(spec$calls)[[i]], rows)
  if (is.call(call) && rows > 1) {
    check_time_units(
      call,
      value,
      inputs[spec$uses[[i]]],
      env,
      names(spec$calls)[[i]]
    )
  }
  value
}

# Inside a function, a difference of times takes its units from the new rows.
check_time_units <- function(call, value, inputs, env, name) {
  timed <- any(vapply(inputs, inherits, NA, "POSIXct"))
  if (timed && !is_row_wise(call, value, inputs, env)) {
    abort_needs_other_rows(name)
  }
}

needed_variables <- function(spec) {
  c(setdiff(spec$predictors, spec$idle), spec$offsets, absorbed_positions(spec))
}

# Stand in for the variables whose coefficients are all zero.
placeholders <- function(spec, rows) {
  of_terms <- function(field) unlist(lapply(spec$layout, `[[`, field))
  widths <- of_terms("widths")[match(spec$idle, of_terms("variables"))]
  placeholder <- function(levels, width) {
    if (is.null(levels)) {
      matrix(0L, rows, width)
    } else {
      factor(levels, levels)[rep(1L, rows)]
    }
  }
  Map(placeholder, spec$levels[spec$idle], widths)
}

known_levels <- function(spec, i) {
  labels <- spec$categories %||% spec$classes$labels
  if (i == 1 && is.factor(labels)) levels(labels) else spec$levels[[i]]
}

abort_unseen <- function(name, unseen, levels) {
  abort(
    "newdata",
    "{.var {name}} has {cli::qty(length(unseen))}{?a level/levels} that the
     training data lacked: {.val {unseen}}.",
    i = "Recode those rows or leave them out. The known levels are
         {.val {levels}}."
  )
}

check_still_numeric <- function(value, name) {
  if (is.character(value) || is.factor(value)) {
    abort_type_change(value, name, "numeric")
  }
}

# The values, with a gap in each row whose absorbed level is unseen.
with_known_groups <- function(spec, values, lenient) {
  unseen <- unseen_groups(spec, values)
  for (name in names(unseen)[lengths(unseen) > 0]) {
    factor <- spec$absorbed[[name]]
    if (!lenient) {
      abort_unseen(name, unique(names(unseen[[name]])), group_labels(factor))
    }
    values[[factor$variables[[1]]]][unseen[[name]]] <- NA
  }
  values
}

# `response` is "none", "optional" or "required". With `lenient`, an unseen
# level or an infinite value makes a row incomplete instead of being an error.
new_frame <- function(spec, newdata, response = "none", lenient = FALSE) {
  newdata <- as_newdata(spec, newdata)
  labelled <- response == "required" ||
    response == "optional" &&
      spec$row_wise[[1]] &&
      all(spec$uses[[1]] %in% names(newdata))
  variables <- c(if (labelled) 1L, needed_variables(spec))
  inputs <- new_inputs(spec, newdata, variables)
  row_names <- new_row_names(spec, newdata)
  values <- setNames(vector("list", length(spec$calls)), names(spec$calls))
  raw <- values
  for (i in variables) {
    value <- raw[[i]] <- new_variable(spec, i, inputs, nrow(newdata))
    levels <- known_levels(spec, i)
    if (!is.null(levels)) {
      seen <- observed_levels(value)
      unseen <- seen[is.na(match_labels(seen, levels))]
      if (length(unseen) > 0 && !lenient) {
        abort_unseen(names(values)[[i]], unseen, levels)
      }
      value <- as_levels(value, levels)
    } else if (!i %in% absorbed_positions(spec)) {
      check_still_numeric(value, names(values)[[i]])
    }
    values[[i]] <- value
  }
  list(
    values = with_known_groups(spec, values, lenient),
    raw = raw,
    inputs = inputs,
    row_names = row_names,
    data = newdata
  )
}

# The rows that can be scored, as a block. Its `positions` say where they stand
# among `all_names`. The response may be NA.
new_rows <- function(spec, newdata, response = "none", lenient = FALSE) {
  frame <- new_frame(spec, newdata, response, lenient)
  needed <- frame$values[needed_variables(spec)]
  gaps <- integer()
  for (name in names(needed)[is.nan(column_magnitudes(needed))]) {
    infinite <- rows_where(needed[[name]], is.infinite)
    if (length(infinite) > 0 && !lenient) {
      abort_infinite(needed[[name]], name, frame$row_names)
    }
    gaps <- c(gaps, infinite, rows_where(needed[[name]], is.na))
  }
  if (length(spec$idle) > 0) {
    frame$values[spec$idle] <- placeholders(spec, length(frame$row_names))
  }
  block <- asked_block(spec, frame)
  if (length(gaps) > 0) take_block_rows(block, -gaps) else block
}

# Every row of a new_frame(), as a block.
asked_block <- function(spec, frame) {
  new_block(
    spec,
    frame$values,
    frame$row_names,
    inputs = frame$inputs,
    positions = seq_along(frame$row_names),
    all_names = frame$row_names,
    data = frame$data
  )
}

# Spreads results for a block's rows over all the rows that were asked about.
pad_rows <- function(x, block) {
  if (length(block$all_names) == block$rows) {
    return(x)
  }
  take_rows(x, match(seq_along(block$all_names), block$positions))
}

pad_and_name <- function(x, block) {
  x <- pad_rows(x, block)
  if (is.matrix(x)) {
    rownames(x) <- block$all_names
  } else {
    names(x) <- block$all_names
  }
  x
}

# New rows as a data frame. A fit to a matrix, or its refit, takes a matrix too.
matrix_as_data <- function(spec, newdata, wanted = spec$matrix_names) {
  names <- spec$matrix_names %||% spec$split_from
  if (is.null(names) || is.data.frame(newdata)) {
    return(as_model_data(newdata, "newdata"))
  }
  rows <- matrix_newdata(list(matrix_names = names), newdata)
  names <- c(names, intersect(spec$response, colnames(rows$x)))
  prototype <- matrix(0, 0, length(names), dimnames = list(NULL, names))
  x <- conform_matrix(rows$x, prototype, "x")
  split_matrix(
    x,
    names,
    attr(rows, "row.names"),
    which(names %in% (wanted %||% names))
  )
}

# The weights of the rows being predicted, or NULL if they count as one. They
# are `quiet` where they average errors, and otherwise scale an interval.
new_row_weights <- function(fit, block, weights = NULL, quiet = FALSE) {
  if (is.null(weights) && ignores_weights(fit$spec, quiet)) {
    return(block$trials)
  }
  if (is.null(weights) && is.null(block$data)) {
    return(block$weights)
  }
  if (inherits(weights, "formula")) {
    data <- as.list(block$data %||% block$inputs)
    weights <- evaluate_variable(weights[[2]], data, environment(weights))
  }
  weights <- weights %||% recomputed_weights(fit$spec, block$data, quiet)
  if (is.null(weights)) {
    return(block$trials)
  }
  given_row_weights(weights, block)
}

ignores_weights <- function(spec, quiet) {
  kind <- spec[["weight_kind"]]
  !is.null(kind) && !(quiet && kind == "frequency")
}

given_row_weights <- function(weights, block) {
  rows <- length(block$all_names)
  valid <- is.numeric(weights) && length(weights) %in% c(1, rows)
  if (!valid || any(weights < 0, na.rm = TRUE)) {
    abort("argument", "{.arg weights} must be a number of 0 or more per row.")
  }
  weigh(rep_len(as.double(weights), rows)[block$positions], block$trials)
}

recomputed_weights <- function(spec, data, quiet) {
  i <- match("(weights)", names(spec$calls))
  if (is.na(i)) {
    return(NULL)
  }
  if (spec$row_wise[[i]] && all(spec$uses[[i]] %in% names(data))) {
    return(new_variable(spec, i, new_inputs(spec, data, i), nrow(data)))
  }
  if (!quiet) {
    warn(
      "weights",
      "The fit is weighted, and the new rows are given weight 1.",
      i = "Give their {.arg weights} if their noise is on another scale."
    )
  }
  NULL
}

row_labels <- function(ids) {
  ids <- unused_by_value(ids)
  whole <- is.numeric(ids) && all(ids == round(ids), na.rm = TRUE)
  make.unique(if (whole) sprintf("%.0f", as.double(ids)) else paste(ids))
}

new_row_names <- function(spec, newdata) {
  id <- spec[["id"]]
  ids <- if (!is.null(id) && all(all.vars(id) %in% names(newdata))) {
    attempt(eval(id, newdata, globalenv()))
  }
  if (length(ids) > 0) row_labels(ids) else attr(newdata, "row.names")
}
