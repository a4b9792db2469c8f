# Single columns: what they may hold, and how they are read by value.

is_sparse <- function(x) {
  isS4(x) && inherits(x, "dgCMatrix")
}

is_categorical <- function(x) {
  is.object(x) &&
    is.factor(x) ||
    is.character(x) ||
    is.logical(x) && !is.matrix(x)
}

take_rows <- function(x, rows) {
  if (is.null(rows) || is.null(x) || identical(x, list())) {
    x
  } else if (length(dim(x)) == 2) {
    x[rows, , drop = FALSE]
  } else {
    x[rows]
  }
}

# Unlike an assignment to names(x), this shares the values of a long vector.
name_rows <- function(x, row_names) {
  `names<-`(x, row_names)
}

# Removes classes whose storage or arithmetic differs from their values.
by_value <- function(x) {
  if (!is.object(x)) {
    return(x)
  }
  if (inherits(x, "integer64")) {
    require_package("bit64", "to read integer64 columns")
    values <- suppressWarnings(as.double(x))
    check_distinct(x, values)
    return(values)
  }
  if (inherits(x, "POSIXlt")) {
    return(as.POSIXct(x))
  }
  if (inherits(x, "hardhat_case_weights")) {
    return(structure(as.double(unclass(x)), weight_kind = weight_kind(x)))
  }
  if (inherits(x, c("haven_labelled", "labelled")) && !is.factor(x)) {
    return(replace(as.vector(unclass(x)), is.na(x), NA))
  }
  x
}

# Beyond 2^53, neighbouring integers share a double. That is a loss only if the
# data has such neighbours, as identifiers do.
check_distinct <- function(x, values) {
  if (
    any(abs(values) > 2^53, na.rm = TRUE) &&
      length(unique(values)) < length(unique(x))
  ) {
    abort(
      "column",
      "An integer64 column has values too close to tell apart as numbers,
       near {format(x[which.max(abs(values))])}.",
      i = "Convert identifiers with {.fn as.character}, or subtract an origin."
    )
  }
}

# A column that the model does not use is no reason to stop.
unused_by_value <- function(x) {
  force(x)
  tryCatch(by_value(x), whylm_error = function(error) as.character(x))
}

# data.table changes columns in place, so a fit must own its copy.
owned_columns <- function(data, names) {
  columns <- .subset(data, names)
  if (inherits(data, "data.table")) rlang::duplicate(columns) else columns
}

refuse_survival <- function(name) {
  abort(
    "argument",
    "{.var {name}} holds censored times, and whylm has no survival models.",
    i = "Use {.fn survival::coxph} or {.fn survival::survreg}."
  )
}

check_column_type <- function(x, name, rows) {
  if (inherits(x, "Surv")) {
    refuse_survival(name)
  }
  usable <- c("double", "integer", "logical", if (!is.matrix(x)) "character")
  if (!is_sparse(x) && (!typeof(x) %in% usable || length(dim(x)) > 2)) {
    abort(
      "column",
      "{.var {name}} is {.obj_type_friendly {x}}.",
      i = "Use a numeric, logical, factor, text or date column, or a numeric
           matrix."
    )
  }
  if (NROW(x) != rows) {
    abort(
      "column",
      "{.var {name}} has {NROW(x)} value{?s} for {rows} row{?s}.",
      i = "Give it one value per row."
    )
  }
}

# The largest absolute value in each column. NaN marks a column that has
# missing or infinite values, and a complete one that is not double has 1.
column_magnitudes <- function(columns) {
  magnitudes <- rep(1, length(columns))
  double <- logical(length(columns))
  for (i in seq_along(columns)) {
    if (isS4(columns[[i]]) && is_sparse(columns[[i]])) {
      columns[[i]] <- columns[[i]]@x
    }
    double[[i]] <- is.double(columns[[i]])
    if (!double[[i]] && has_missing(columns[[i]])) magnitudes[[i]] <- NaN
  }
  magnitudes[double] <- core_magnitudes(columns[double])
  magnitudes
}

# anyNA() on a classed vector builds is.na() in full.
has_missing <- function(x) {
  anyNA(if (is.factor(x)) unclass(x) else x)
}

# The rows of a vector or matrix in which `test` holds for some value.
rows_where <- function(x, test) {
  if (is_sparse(x)) {
    return(sort(unique(x@i[test(x@x)])) + 1L)
  }
  found <- which(test(x), useNames = FALSE)
  if (is.matrix(x)) sort(unique((found - 1L) %% nrow(x))) + 1L else found
}

# The name of the first column of `x` in which `test` holds.
culprit_name <- function(x, name, test) {
  if (NCOL(x) == 1) {
    return(name)
  }
  at <- if (is_sparse(x)) {
    findInterval(which(test(x@x))[[1]] - 1, x@p)
  } else {
    (which(test(x))[[1]] - 1) %/% nrow(x) + 1
  }
  column <- if (is.null(colnames(x))) at else dQuote(colnames(x)[[at]], FALSE)
  paste0(name, "[, ", column, "]")
}

abort_values <- function(x, name, test, row_names, what, fix) {
  abort(
    "column",
    "{.var {culprit_name(x, name, test)}} is {what} in
     {count_and_list(row_names[rows_where(x, test)])}.",
    i = "{fix}"
  )
}

abort_infinite <- function(x, name, row_names) {
  abort_values(
    x,
    name,
    is.infinite,
    row_names,
    "infinite",
    "Remove those rows or change the transformation: log(0) is -Inf, say."
  )
}

# Sums of squares of anything beyond these bounds overflow or vanish.
check_magnitude <- function(magnitude, name) {
  if (magnitude > 1e100 || magnitude > 0 && magnitude < 1e-100) {
    abort(
      "column",
      "{.var {name}} has values of size {signif(magnitude, 2)}.",
      i = "Change its units so that they lie between 1e-100 and 1e100."
    )
  }
}

# Unicode can spell one accented letter in several ways, which print alike.
normal_labels <- function(labels) {
  wide <- which(grepl("[^\\x01-\\x7f]", labels, perl = TRUE, useBytes = TRUE))
  if (length(wide) > 0) {
    wide <- wide[utf8::utf8_valid(labels[wide])]
    labels[wide] <- utf8::utf8_normalize(labels[wide])
  }
  labels
}

# The levels that occur, in the order that factor() gives them.
observed_levels <- function(x) {
  if (is.factor(x)) {
    levels <- attr(x, "levels")
    levels <- levels[tabulate(x, length(levels)) > 0]
    levels[!duplicated(normal_labels(levels))]
  } else if (is.character(x)) {
    as.character(sort(unique(normal_labels(x[core_repeats(x)$first]))))
  } else {
    as.character(sort(unique(x)))
  }
}

match_labels <- function(labels, levels) {
  match(normal_labels(labels), normal_labels(levels))
}

# Matches by label. A value outside `levels` becomes NA.
as_levels <- function(x, levels) {
  if (is.factor(x) && identical(attr(x, "levels"), levels)) {
    return(x)
  }
  codes <- if (is.factor(x)) {
    match_labels(levels(x), levels)[x]
  } else if (is.logical(x)) {
    match(c("FALSE", "TRUE"), levels)[x + 1L]
  } else {
    x <- as.character(x)
    repeats <- core_repeats(x)
    match_labels(x[repeats$first], levels)[repeats$codes]
  }
  class <- c(if (is.ordered(x)) "ordered", "factor")
  attributes(codes) <- list(levels = levels, class = class)
  codes
}

# A column without the attributes that have no bearing on its values. Other
# classes than these may need theirs.
bare_column <- function(x) {
  present <- names(attributes(x))
  if (is.null(present)) {
    return(x)
  }
  known <- c("factor", "Date", "POSIXct", "difftime", "AsIs")
  if (is.object(x) && !inherits(x, known)) {
    return(x)
  }
  needed <- c(
    c("names", "dim", "dimnames", "class", "levels", "contrasts", "tzone"),
    c("units", "tsp", "scaled:center", "scaled:scale")
  )
  for (name in present[!present %in% needed]) {
    attr(x, name) <- NULL
  }
  x
}

bare_columns <- function(columns) {
  for (i in seq_along(columns)) {
    if (!is.null(attributes(columns[[i]]))) {
      columns[[i]] <- bare_column(columns[[i]])
    }
  }
  columns
}

is_plain_column <- function(x) {
  is.atomic(x) && NCOL(x) == 1 && !is.complex(x) && !is.raw(x)
}

same_values <- function(x, y) {
  if (NROW(x) != NROW(y) || NCOL(x) != NCOL(y)) {
    return(FALSE)
  }
  if (is_categorical(x) || is_categorical(y)) {
    return(identical(as.character(x), as.character(y)))
  }
  x <- as.vector(unclass(x))
  y <- as.vector(unclass(y))
  if (!identical(is.na(x), is.na(y))) {
    return(FALSE)
  }
  all(x == y | abs(x - y) <= 1e-9 * max(abs(y[is.finite(y)]), 0), na.rm = TRUE)
}

# Codes from 1 for the distinct values of `x`, and those values.
code_groups <- function(x) {
  if (is.factor(x)) {
    levels <- observed_levels(x)
    return(list(codes = as_levels(x, levels), keys = levels))
  }
  repeats <- core_repeats(x)
  values <- x[repeats$first]
  if (is.character(x)) {
    values <- normal_labels(values)
  }
  keys <- unique(values)
  codes <- repeats$codes
  if (length(keys) < length(values)) {
    codes <- match(values, keys)[codes]
  }
  list(codes = codes, keys = keys)
}

# An empty copy of an input, which keeps its type, levels and units.
prototype <- function(x) {
  take_rows(x, integer())
}
