# The rows and columns that improve() may use.

# The record's `fit` with the columns that `add` admits and the rows that it
# dropped for gaps, which are filled; its `inputs` with the gaps as they were;
# and how many rows were `restored`.
widened_fit <- function(record, add) {
  fit <- record$fit
  own <- list(fit = fit, inputs = frame_block(fit)$inputs, restored = 0)
  if (is.null(add) && is.null(fit[["na.action"]])) {
    return(own)
  }
  data <- source_of(record)$data
  if (is.null(data) && !is.null(add)) {
    abort(
      "data_changed",
      "{.arg add} needs the data that the model was fitted to, which is no
       longer at hand.",
      i = "Fit the model again, with {.arg data}."
    )
  }
  admitted <- if (!is.null(add)) admitted_columns(record, data, add)
  own$notes <- admitted$notes
  names <- c(intersect(predictor_inputs(fit$spec), names(data)), admitted$names)
  raw <- Filter(is_plain_column, lapply(.subset(data, names), by_value))
  raw <- raw[setdiff(names(raw), fit$spec$uses[[1]])]
  for (name in names(Filter(is_date_text, raw))) {
    raw[[name]][is.na(as.Date(raw[[name]]))] <- NA
  }
  gappy <- Filter(function(x) anyNA(x) || any(is.infinite(x)), raw)
  if (length(gappy) + length(admitted$names) == 0) {
    return(own)
  }
  filled <- as.list(data)
  filled[names(gappy)] <- fill_gaps(gappy, lapply(gappy, typical_value))
  filled <- new_data_frame(filled, attr(data, "row.names"))
  terms <- sum_of_terms(c(quote(.), lapply(admitted$names, column_term, data)))
  change <- stats::as.formula(call("~", quote(.), terms), baseenv())
  wide <- suppressWarnings(stats::update(
    without_preparation(fit),
    change,
    data = filled
  ))
  block <- frame_block(wide)
  positions <- wide$rows$positions %||% block$positions
  block$inputs[names(gappy)] <- lapply(gappy, take_rows, positions)
  list(
    fit = wide,
    inputs = block$inputs,
    added = admitted$names,
    restored = training_block(wide)$rows - record$block$rows,
    notes = admitted$notes
  )
}

# Dates in text would be taken for labels.
column_term <- function(name, data) {
  symbol <- as.symbol(name)
  if (is_date_text(data[[name]])) call("as.Date", symbol) else symbol
}

admitted_columns <- function(record, data, add) {
  wanted <- columns_to_add(add, data)
  # A column that is named is meant, even if the formula took it out.
  attr(record$spec$terms, "removed") <- setdiff(
    removed_columns(record$fit),
    all.vars(add)
  )
  columns <- lapply(data, take_rows, source_of(record)$rows)
  unused <- unused_columns(record, columns, record$block$y)
  wanted <- setdiff(
    intersect(wanted, names(unused$columns)),
    record$spec$uses[["(weights)"]]
  )
  leaks <- intersect(wanted, unused$leaks)
  identifiers <- intersect(setdiff(wanted, leaks), unused$identifiers)
  list(
    names = setdiff(wanted, c(leaks, identifiers)),
    notes = c(describe_leaks(leaks), describe_identifiers(identifiers))
  )
}

columns_to_add <- function(add, data) {
  if (!inherits(add, "formula") || length(add) != 2) {
    abort(
      "argument",
      "{.arg add} must be a formula like {.code ~ age + site}, or {.code ~ .}
       for all the other columns."
    )
  }
  for (name in setdiff(all.vars(add), c(".", names(data)))) {
    abort_absent_column(name, names(data), "column", "The data")
  }
  labels <- labels(suppressWarnings(terms(add, data = data)))
  unique(unlist(lapply(labels, function(label) all.vars(str2lang(label)))))
}
