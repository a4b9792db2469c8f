# The levels of absorbed factors. They have no columns and no labels, only
# codes.
#
# A spec describes each by the names of its `variables`, their distinct `keys`,
# the `pairs` of codes that occur as each further variable is crossed in, and
# its `size`.

# Identifiers are usually whole numbers in a modest range, which need no
# hashing. This gives them counted from `first`, or NULL.
counted_ids <- function(x, first, last) {
  small <- max(abs(c(first, last))) < 1e9 && last - first <= 4 * length(x)
  if (!isTRUE(small)) {
    return(NULL)
  }
  whole <- if (is.integer(x)) x else suppressWarnings(as.integer(x))
  if (is.integer(x) || isTRUE(all(whole == x))) {
    if (first == 1) whole else whole - as.integer(first - 1)
  }
}

group_keys <- function(x) {
  if (is.factor(x)) {
    return(observed_levels(x))
  }
  if (is.character(x)) {
    return(sort(unique(enc2utf8(normal_labels(unique(x)))), method = "radix"))
  }
  plain <- is.numeric(x) && !is.object(x)
  ids <- if (plain) counted_ids(x, min(x), max(x))
  if (is.null(ids)) {
    return(sort(unique(x)))
  }
  which(tabulate(ids, max(ids)) > 0) - 1L + min(x)
}

key_codes <- function(x, keys) {
  if (is.factor(x)) {
    codes <- if (identical(levels(x), keys)) x else as_levels(x, keys)
    return(as.integer(codes))
  }
  if (is.character(keys)) {
    codes <- match(x, keys)
    others <- if (anyNA(codes)) which(is.na(codes))
    codes[others] <- match(normal_labels(as.character(x[others])), keys)
    return(codes)
  }
  number_codes(as.vector(unclass(x)), as.vector(unclass(keys)))
}

# match(), for sorted `keys`.
number_codes <- function(x, keys) {
  ends <- keys[c(1, length(keys))]
  inside <- length(x) > 1000 &&
    is.numeric(x) &&
    all(keys == round(keys)) &&
    isTRUE(min(x) >= ends[[1]] && max(x) <= ends[[2]])
  ids <- if (inside) counted_ids(x, ends[[1]], ends[[2]])
  if (is.null(ids)) {
    match(x, keys)
  } else if (length(keys) == diff(ends) + 1) {
    ids
  } else {
    replace(
      rep(NA_integer_, diff(ends) + 1),
      keys - ends[[1]] + 1,
      seq_along(keys)
    )[ids]
  }
}

pair_ids <- function(codes, x, keys) {
  (codes - 1) * length(keys) + key_codes(x, keys)
}

# NA for a level that the factor lacks.
group_codes <- function(factor, values) {
  values <- values[factor$variables]
  codes <- key_codes(values[[1]], factor$keys[[1]])
  for (k in seq_along(factor$pairs)) {
    ids <- pair_ids(codes, values[[k + 1]], factor$keys[[k + 1]])
    codes <- key_codes(ids, factor$pairs[[k]])
  }
  codes
}

new_groups <- function(variables, values) {
  keys <- unname(lapply(values[variables], group_keys))
  factor <- list(variables = variables[1], keys = keys, pairs = list())
  for (k in seq_along(variables)[-1]) {
    codes <- group_codes(factor, values)
    ids <- pair_ids(codes, values[[variables[[k]]]], keys[[k]])
    factor$pairs[[k - 1]] <- group_keys(ids)
    factor$variables <- variables[1:k]
  }
  c(factor, size = length(c(keys[1], factor$pairs)[[length(variables)]]))
}

group_labels <- function(factor) {
  text <- function(keys) {
    whole <- is.numeric(keys) && all(keys == round(keys))
    if (whole) sprintf("%.0f", keys) else as.character(keys)
  }
  labels <- text(factor$keys[[1]])
  for (k in seq_along(factor$pairs)) {
    own <- text(factor$keys[[k + 1]])
    ids <- factor$pairs[[k]] - 1
    labels <- paste0(
      labels[ids %/% length(own) + 1],
      ":",
      own[ids %% length(own) + 1]
    )
  }
  labels
}

# Other packages put instruments after the bar, and those are measurements.
check_groups <- function(factor, label, rows) {
  for (keys in factor$keys) {
    check_unrounded_ids(keys, label)
    measured <- rlang::is_bare_double(keys) && any(keys != round(keys))
    if (measured && length(keys) > rows / 2) {
      abort(
        "argument",
        "{.var {label}} is a measurement, with {length(keys)} different values
         in {rows} rows, so it has no groups.",
        i = "After a bar come groups. Put a predictor before it, and give
             instruments to {.fn fit_iv}."
      )
    }
  }
  if (factor$size == rows) {
    abort(
      "column",
      "{.var {label}} has a different value in each of {rows} rows, so its
       effects would leave nothing to explain.",
      i = "Absorb groups that have several rows."
    )
  }
}

check_unrounded_ids <- function(keys, label) {
  if (rlang::is_bare_double(keys) && max(abs(keys)) >= 2^53) {
    abort(
      "column",
      "{.var {label}} has identifiers too large to tell apart as numbers.",
      i = "Read them as text."
    )
  }
}

# The spec's field `absorbed`, from the `values` of a frame or of its distinct
# groups.
absorbed_groups <- function(terms, values, rows) {
  factors <- group_factors(terms)
  groups <- Map(
    function(variables, label) {
      names <- sprintf("(%s)", absorbed_argument_names(variables))
      if (any(vapply(values[names], NCOL, 0) > 1)) {
        abort(
          "column",
          "{.var {label}} has several columns.",
          i = "Give each absorbed factor as a term of its own."
        )
      }
      factor <- new_groups(names, values)
      check_groups(factor, label, rows)
      factor
    },
    factors,
    unquote(names(factors))
  )
  setNames(groups, unquote(names(factors)))
}

# The positions of the absorbed variables among a spec's.
absorbed_positions <- function(spec) {
  if (!is.null(spec$absorbed %||% spec[["grouping"]])) {
    which(startsWith(names(spec$calls), "(absorbed "))
  }
}

absorbed_sizes <- function(spec) {
  field_of(spec$absorbed, "size", 0L)
}

# For each absorbed factor, the complete rows whose level it lacks, named by it.
unseen_groups <- function(spec, values) {
  lapply(spec$absorbed, function(factor) {
    own <- unname(values[factor$variables])
    rows <- which(
      is.na(group_codes(factor, values)) & !Reduce(`|`, lapply(own, is.na))
    )
    setNames(rows, do.call(paste, c(lapply(own, `[`, rows), sep = ":")))
  })
}

# Each row's total of `effects`, which has a vector for each factor.
row_effects <- function(block, effects) {
  Reduce(`+`, Map(`[`, effects, block$absorbed))
}

# The same for `tables` of effects, with a column for each of their rows.
table_totals <- function(tables, block) {
  own <- function(table, codes) t(table[, codes, drop = FALSE])
  Reduce(`+`, Map(own, tables, block$absorbed))
}
