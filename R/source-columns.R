# Gives a column one type in the sample and in every chunk, whatever each was
# read as.

# Unlike inputs in memory, these keep integer64, which may hold identifiers.
chunk_inputs <- function(chunk, columns) {
  for (name in setdiff(columns, names(chunk))) {
    abort_absent_column(name, names(chunk), "column", "The chunk")
  }
  wide <- vapply(.subset(chunk, columns), is_integer64, NA)
  if (any(wide)) {
    require_package("bit64", "to read integer64 columns")
  }
  inputs <- gather_inputs(columns[!wide], chunk, emptyenv(), nrow(chunk))
  for (name in names(inputs)) {
    if (is.list(inputs[[name]])) {
      check_column_type(inputs[[name]], name, nrow(chunk))
    }
    if (identical(weight_kind(inputs[[name]]), "frequency")) {
      abort(
        "column",
        "{.var {name}} holds frequency weights, which need the rows in memory.",
        i = "For counts or two classes, plain numbers give the same fit."
      )
    }
  }
  c(inputs, .subset(chunk, columns[wide]))[columns]
}

is_integer64 <- function(x) {
  inherits(x, "integer64")
}

is_plain_number <- function(x) {
  is.numeric(x) && is.null(dim(x)) && (!is.object(x) || is_integer64(x))
}

rounded <- function(x) {
  if (is_integer64(x)) suppressWarnings(as.double(x)) else x
}

all_whole <- function(x, limit) {
  x <- rounded(x)
  all(x == trunc(x) & abs(x) <= limit, na.rm = TRUE)
}

# Readers pick a number's storage chunk by chunk, and storage shows in labels:
# 100000L is "100000" where 1e5 is "1e+05". No value is ever changed.
match_storage <- function(x, prototype) {
  if (
    !is_plain_number(x) ||
      !is_plain_number(prototype) ||
      identical(class(x), class(prototype))
  ) {
    x
  } else if (is_integer64(prototype)) {
    if (all_whole(x, 2^53)) bit64::as.integer64(x) else x
  } else if (is.integer(prototype) && all_whole(x, .Machine$integer.max)) {
    as.integer(x)
  } else if (!is_integer64(x) || all_whole(x, 2^53 - 1)) {
    as.double(x)
  } else {
    x
  }
}

settle_input <- function(x, prototype, name) {
  if (is.factor(x) && is_categorical(prototype)) {
    # A factor keeps its own level order, which the survey needs to see.
    x
  } else if (is_plain_number(x) && is_plain_number(prototype)) {
    match_storage(x, prototype)
  } else {
    match_storage(conform_input(x, rounded(prototype), name), prototype)
  }
}

is_untyped <- function(x) {
  is.logical(x) && all(is.na(x))
}

# The levels of factors from two chunks: sorted as factor() would sort them,
# unless the chunks' own order is deliberate.
merge_levels <- function(a, b) {
  all <- union(a, b)
  numbers <- suppressWarnings(as.numeric(all))
  for (sorted in list(if (!anyNA(numbers)) all[order(numbers)], sort(all))) {
    if (
      identical(intersect(sorted, a), a) && identical(intersect(sorted, b), b)
    ) {
      return(sorted)
    }
  }
  if (all(a %in% b)) b else all
}

# A matrix of contrasts holds only for the levels that it was made for.
join_factors <- function(a, b) {
  levels <- merge_levels(levels(a), levels(b))
  own <- function(x) {
    contrasts <- attr(x, "contrasts")
    if (is.character(contrasts) || identical(levels(x), levels)) contrasts
  }
  structure(
    c(as.integer(as_levels(a, levels)), as.integer(as_levels(b, levels))),
    levels = levels,
    class = c(if (is.ordered(a) && is.ordered(b)) "ordered", "factor"),
    contrasts = own(a) %||% own(b)
  )
}

# One column from two chunks. A chunk in which it is all NA says nothing of its
# type.
join_column <- function(a, b, name) {
  if (is_untyped(a)) {
    a <- take_rows(b, rep(NA_integer_, NROW(a)))
  } else if (is_untyped(b)) {
    b <- take_rows(a, rep(NA_integer_, NROW(b)))
  }
  if (is.factor(a) && is.factor(b)) {
    return(join_factors(a, b))
  }
  if (is.factor(a) || is.factor(b) || is.character(a)) {
    return(c(as.character(a), as.character(b)))
  }
  join_numbers(a, settle_input(b, prototype(a), name))
}

join_numbers <- function(a, b) {
  if (is_integer64(b)) {
    a <- match_storage(a, b)
  }
  if (is_integer64(a) != is_integer64(b)) {
    return(c(rounded(a), rounded(b)))
  }
  if (is.matrix(a)) rbind(a, b) else c(a, b)
}

join_rows <- function(a, b) {
  Map(join_column, a, b, names(a))
}

# Identifiers that are equal across chunks exactly when their values are.
# Numbers become labels, since no numeric type holds both doubles and integer64.
exact_ids <- function(x) {
  if (!is_plain_number(x)) {
    return(x)
  }
  if (is_integer64(x)) {
    if (!all_whole(x, 2^53 - 1)) {
      return(as.character(x))
    }
    x <- as.double(x)
  }
  keys <- unique(x)
  keys <- keys[!is.na(keys)]
  labels <- sprintf("%.0f", keys + 0)
  fractions <- keys != trunc(keys)
  labels[fractions] <- sprintf("%.17g", keys[fractions])
  structure(match(x, keys), levels = labels, class = "factor")
}

# Engines hand over decimals and unsigned integers as the nearest double.
check_unrounded <- function(x, name) {
  if (rlang::is_bare_double(x) && any(abs(x) >= 2^53, na.rm = TRUE)) {
    abort(
      "column",
      "{.var {name}} has identifiers too large to tell apart as numbers.",
      i = "Convert it to text in the source, as with {.fn as.character}."
    )
  }
}

# Columns as numbers that are the same in whichever chunk a value lies.
hashable_columns <- function(inputs) {
  lapply(inputs, function(x) {
    if (is.factor(x)) {
      core_hash_text(c(levels(x), NA))[replace(
        as.integer(x),
        is.na(x),
        nlevels(x) + 1L
      )]
    } else if (is.character(x)) {
      core_hash_text(x)
    } else if (!is.double(x) && has_missing(x)) {
      x + 0
    } else {
      as_core_variable(rounded(x), NULL)
    }
  })
}

# Its `value` is the row count and a sum that any change to the values would
# change. The same reading shows which numbers are `sound`: finite and in range.
chunk_checksum <- function(inputs) {
  variables <- hashable_columns(inputs)
  found <- core_checksum(columns_view(variables))
  plain <- vapply(inputs, function(x) is.double(x) && is.vector(x), NA)
  sizes <- found$magnitudes[cumsum(vapply(variables, NCOL, 0))]
  list(
    value = c(NROW(inputs[[1]]), found$total),
    sound = names(inputs)[plain & !is_extreme(sizes)]
  )
}
