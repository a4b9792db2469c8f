# Repairs of the data, as values that can be applied to any rows.
#
# An edit gives a `column` a new `value` in the rows `where` a condition holds.
# Without a column, it removes them. Both are code in the rows' own columns, and
# base R. Rows are picked by their values and never by their places, so an edit
# suits the rows however they are sorted or subset. One that is not `general`
# concerns the training rows as a whole, and is not applied to new ones.
new_edit <- function(where, column = NULL, value = NULL, general = TRUE) {
  check_record(
    mget(c("where", "column", "value", "general")),
    list(
      where = "character",
      column = "character",
      value = "character",
      general = "logical"
    )
  )
}

# The rows that an edit concerns. None do if they lack a column that it reads.
edited_rows <- function(edit, rows) {
  where <- str2lang(edit$where)
  if (!all(c(all.vars(where), edit$column) %in% names(rows))) {
    return(integer())
  }
  which(eval(
    where,
    lapply(.subset(rows, all.vars(where)), by_value),
    baseenv()
  ))
}

# A row that is removed loses its `response`, and keeps its place among any
# weights, folds or subset that came from outside the data.
apply_edit <- function(rows, edit, response) {
  at <- edited_rows(edit, rows)
  if (length(at) == 0) {
    return(rows)
  }
  if (is.null(edit$column)) {
    return(without_response(rows, at, response))
  }
  value <- str2lang(edit$value)
  inputs <- lapply(.subset(rows, all.vars(value)), function(x) by_value(x)[at])
  set_cells(rows, edit$column, at, eval(value, inputs, baseenv()))
}

without_response <- function(rows, at, response) {
  for (name in intersect(response, names(rows))) {
    rows <- set_cells(rows, name, at, NA)
  }
  rows
}

set_cells <- function(rows, name, at, values) {
  x <- by_value(rows[[name]])
  if (is.factor(x)) {
    values <- as.character(values)
    levels(x) <- union(levels(x), values[!is.na(values)])
  }
  if (is.matrix(x)) {
    x[at, ] <- values
  } else {
    x[at] <- values
  }
  rows[[name]] <- x
  rows
}

# A fill gives a `column`'s gaps a typical `value`. If the training rows had
# any, the model has an `indicator` of them too.
apply_fill <- function(rows, fill) {
  if (!fill$column %in% names(rows)) {
    return(rows)
  }
  x <- rows[[fill$column]]
  gaps <- is.na(x)
  if (!is.null(fill$indicator)) {
    # Rows that were filled before keep their mark.
    marked <- (rows[[fill$indicator]] %||% 0) %in% 1
    rows[[fill$indicator]] <- as.double(gaps | marked)
  }
  if (all(gaps) && length(x) > 0) {
    rows[[fill$column]] <- rep(fill$value, length(x))
  } else if (any(gaps)) {
    rows <- set_cells(rows, fill$column, which(gaps), fill$value)
  }
  rows
}

# A plain copy, so that no table is changed in place.
as_plain_rows <- function(rows) {
  new_data_frame(.subset(rows, seq_along(rows)), attr(rows, "row.names"))
}

# `repairs` has `edits`, `fills`, and the columns of the `response`.
repaired_rows <- function(rows, repairs, training = FALSE) {
  rows <- as_plain_rows(rows)
  for (edit in repairs$edits) {
    if (training || edit$general) {
      rows <- apply_edit(rows, edit, repairs$response)
    }
  }
  Reduce(apply_fill, repairs$fills, rows)
}
