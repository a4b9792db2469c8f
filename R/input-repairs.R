# Repairs of the data, as values that can be applied to any rows.
#
# An edit gives a `column` a new `value` in the rows `where` a condition holds.
# Without a column, it removes them. Both are code in the rows' own columns, and
# base R. Rows are picked by their values and never by their places, so an edit
# suits the rows however they are sorted or subset. One that is not `general`
# concerns the training rows as a whole, and is not applied to new ones. New
# rows must have the columns of one that is `needed`.
new_edit <- function(
  where,
  column = NULL,
  value = NULL,
  general = TRUE,
  needed = FALSE
) {
  check_record(
    mget(c("where", "column", "value", "general", "needed")),
    list(
      where = "character",
      column = "character",
      value = "character",
      general = "logical",
      needed = "logical"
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
  if (length(at) == 0) {
    return(rows)
  }
  if (is.factor(x) || is.factor(values)) {
    values <- as.character(values)
  }
  if (is.factor(x)) {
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

# A label without its case, spaces, final dot and wide letters.
plain_spelling <- function(labels, map_case = TRUE) {
  plain <- utf8::utf8_normalize(
    labels,
    map_case = map_case,
    map_compat = TRUE,
    remove_ignorable = TRUE
  )
  noise <- "(?<![0-9])\\s+|\\s+(?![0-9])|(?<=[^.])[.](?=\\s*$)"
  gsub(noise, "", plain, perl = TRUE)
}

# A column whose spellings were merged may come with yet others.
with_known_spellings <- function(rows, name, labels) {
  x <- as.character(rows[[name]])
  keys <- plain_spelling(labels)
  keys[keys %in% keys[duplicated(keys)]] <- NA
  at <- which(!x %in% c(labels, NA) & utf8::utf8_valid(x))
  known <- labels[match(plain_spelling(x[at]), keys)]
  if (all(is.na(known))) {
    return(rows)
  }
  set_cells(rows, name, at[!is.na(known)], known[!is.na(known)])
}

# Rows in other units may show only by a column that the model does not use.
check_has_sources <- function(rows, edits) {
  for (edit in Filter(function(edit) edit$needed, edits)) {
    lacking <- setdiff(all.vars(str2lang(edit$where)), names(rows))
    if (edit$column %in% names(rows) && length(lacking) > 0) {
      abort(
        "newdata",
        "These rows need {.var {lacking}}, which says where {.var {edit$column}}
         is in other units.",
        i = "The model converts the rows with {.code {edit$where}}."
      )
    }
  }
}

# `repairs` has `edits`, `fills`, the `labels` of columns whose spellings were
# merged, and the columns of the `response`.
repaired_rows <- function(rows, repairs, training = FALSE) {
  rows <- as_plain_rows(rows)
  check_has_sources(rows, repairs$edits)
  for (edit in repairs$edits) {
    if (training || edit$general) {
      rows <- apply_edit(rows, edit, repairs$response)
    }
  }
  for (name in intersect(names(repairs$labels), names(rows))) {
    rows <- with_known_spellings(rows, name, repairs$labels[[name]])
  }
  Reduce(apply_fill, repairs$fills, rows)
}

# Rows that were left out stay in their places, without a response.
with_changed_rows <- function(rows, changed, response, fewest = 1) {
  at <- if (is.data.frame(changed)) match(rownames(changed), rownames(rows))
  if (
    is.null(at) ||
      length(at) < fewest ||
      anyNA(at) ||
      !all(names(rows) %in% names(changed))
  ) {
    abort(
      "argument",
      "{.arg change} must return some of the rows that it was given, with their
       names and all their columns.",
      i = "To fit other rows, give {.fn update} their {.arg data}."
    )
  }
  without_response(
    put_rows(rows, at, changed),
    setdiff(seq_len(nrow(rows)), at),
    response
  )
}

# `data` with its rows `at` replaced.
put_rows <- function(data, at, rows) {
  if (identical(at, seq_len(nrow(data)))) {
    return(new_data_frame(as.list(rows), attr(data, "row.names")))
  }
  for (name in names(rows)) {
    x <- rows[[name]]
    old <- take_rows(data[[name]], at)
    if (is.null(old) || is.numeric(x) != is.numeric(old) || is.factor(x)) {
      data[[name]] <- take_rows(x, match(seq_len(nrow(data)), at))
    } else if (!identical(x, old)) {
      data <- set_cells(data, name, at, by_value(x))
    }
  }
  data
}
