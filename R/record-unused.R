# The columns that a model does not use, and which of them are never advised.

# The plain `columns` of `data` that the record's model does not use. Of those,
# `leaks` seem to be made from the response `y`, and `identifiers` name rows,
# subjects or the fit's clusters.
unused_columns <- function(record, data, y) {
  spec <- record$spec
  used <- unlist(spec$uses[c(
    1,
    spec$predictors,
    spec$offsets,
    absorbed_positions(spec)
  )])
  skipped <- c(used, attr(spec$terms, "removed"), "")
  columns <- lapply(
    .subset(data, setdiff(names(data), skipped)),
    unused_by_value
  )
  varies <- function(x) {
    is_plain_column(x) && any(x != x[!is.na(x)][1], na.rm = TRUE)
  }
  columns <- Filter(varies, columns)
  inputs <- Filter(varies, .subset(data, intersect(used, names(data))))
  # A copy of a predictor has nothing to add.
  predictors <- unname(inputs[setdiff(names(inputs), spec$uses[[1]])])
  columns <- Filter(
    function(x) !any(vapply(predictors, identical, NA, x)),
    columns
  )
  clusters <- cluster_columns(record$fit[["covariance"]]$choice)
  keys <- vapply(
    names(columns),
    function(name) {
      x <- columns[[name]]
      name %in%
        clusters ||
        looks_like_key(x, name) ||
        is_label(x) &&
          any(vapply(.subset(data, clusters), is_same_grouping, NA, x))
    },
    NA
  )
  list(
    columns = columns,
    leaks = leaking_columns(columns, inputs, spec$uses[[1]], y),
    identifiers = names(columns)[keys]
  )
}

# The `columns` that give `y` alone, or together with each other and the model's
# `inputs`. Some of those are the `response`'s own.
leaking_columns <- function(columns, inputs, response, y) {
  leaks <- names(Filter(function(x) looks_like_leak(x, y), columns))
  own <- Filter(is.numeric, inputs[intersect(response, names(inputs))])
  others <- inputs[setdiff(names(inputs), response)]
  made <- if (length(own) > 1) own
  # A formula holds for the response's own column, whatever its transformation.
  for (target in c(own, if (length(own) != 1) list(y))) {
    repeat {
      open <- Filter(is.numeric, columns[setdiff(names(columns), leaks)])
      parts <- if (length(open) > 0) formula_parts(c(others, open), target)
      if (!any(parts %in% names(open))) {
        break
      }
      parts <- intersect(parts, names(open))
      made <- c(made, open[parts])
      leaks <- c(leaks, parts)
    }
  }
  # Night-time deaths are most of the deaths that a death rate is made of.
  open <- Filter(is.numeric, columns[setdiff(names(columns), leaks)])
  c(
    leaks,
    names(Filter(function(x) any(vapply(made, is_stand_in, NA, x)), open))
  )
}

# A column stands in for a part of the response at this correlation.
stand_in_correlation <- 0.95

is_stand_in <- function(part, x) {
  rows <- thin(length(x), 1000)
  close <- correlation(as.double(part[rows]), as.double(x[rows]))
  isTRUE(abs(close) > stand_in_correlation)
}

is_same_grouping <- function(a, b) {
  identical(match(a, a), match(b, b))
}

# Labels that are nearly all different, labels or whole numbers that are named
# as a key, and numbers that count the rows.
looks_like_key <- function(x, name) {
  if (is_time(x) || stats::is.ts(x) || !is_label(x)) {
    return(FALSE)
  }
  x <- x[!is.na(x)]
  distinct <- length(unique(x))
  if (is_key_name(name)) {
    distinct > 2
  } else if (is_categorical(x)) {
    distinct > min(max(length(x) / 3, 10), 4 * most_levels)
  } else {
    counts_rows <- distinct > 0.95 * length(x) & diff(range(x)) < 3 * length(x)
    counts_rows & !is_time_index(x, name)
  }
}

is_time_index <- function(x, name) {
  units <- "^t$|time|trend|period|year|quarter|month|week|day|hour"
  all(x > 1500 & x < 2100) || grepl(units, name, ignore.case = TRUE)
}

describe_identifiers <- function(names) {
  if (length(names) > 0) {
    sentence(
      "Left out, as %s like an identifier: %s.",
      if (length(names) == 1) "it looks" else "they look",
      and_list(names)
    )
  }
}
