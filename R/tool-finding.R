# A finding is one fault, as data. audit() ranks them and why() picks from them.

finding_fields <- list(
  cause = "character",
  variable = "character",
  # The study's rows that carry it, and code that picks them out, if any does.
  rows = "integer",
  rule = "character",
  # Rows beyond the study: places among all of the record's rows and then the
  # new ones, or the names of rows that the fit never had.
  everywhere = "integer",
  dropped = "character",
  # How many rows it has in a source, which names only some, and whether its
  # standard errors are those of the `whole` source.
  count = "double",
  whole = "logical",
  # A p-value that allows for the search, or the log odds for a repair.
  p = "double",
  log_odds = "double",
  # Whether mend() applies it unasked.
  sure = "logical",
  # A sentence on the whole, and one for each of `rows`, or for all of them.
  evidence = "character",
  said = "character",
  # A fault of the data has a `repair`: see mend_study() and repair_edits().
  repair = "list",
  # A fault of the model has `terms` to add, or a new `formula`, which `shift`
  # each row's held-out prediction. Its evidence starts with a `statement`.
  terms = "list",
  statement = "character",
  formula = "character",
  # The code of other arguments for the fitter, by name.
  settings = "character",
  # A finding of inference may instead `change` the rows, `d`, or have `code` of
  # its own, in which `.fit` is the model. It accounts for some unused
  # `columns`.
  change = "character",
  code = "character",
  columns = "character",
  shift = "double",
  gain = "double",
  # Of several classes, the one that shows it.
  class = "integer",
  # A picture, or a function that draws one from the mended study.
  plot = c("list", "closure")
)

new_finding <- function(
  cause,
  variable,
  rows,
  evidence,
  ...,
  p = NA_real_,
  sure = FALSE
) {
  finding <- list(
    cause = cause,
    variable = if (length(variable) == 0) {
      NA_character_
    } else {
      paste(variable, collapse = ":")
    },
    rows = as.integer(rows),
    evidence = squish(evidence),
    p = min(as.double(p), 1),
    sure = sure,
    ...
  )
  finding$said <- squish(finding$said %||% evidence)
  check_record(finding, finding_fields)
}

# The points that show a finding: up to 1,000 rows, and 300 that are `marked`.
# `fitted` is what a term would add, and `classes` name a `y` of 0, 1 and
# so on.
new_picture <- function(x, y, axes, marked = NULL, ..., classes = NULL) {
  known <- which(!is.na(x) & is.finite(y))
  marked <- intersect(marked, known)
  shown <- union(
    known[thin(length(known), 1000)],
    marked[thin(length(marked), 300)]
  )
  columns <- without_nulls(list(x = x, y = y, ...))
  points <- new_data_frame(lapply(columns, function(v) unname(v[shown])))
  points$marked <- shown %in% marked
  list(points = points, axes = axes, classes = classes)
}

# Some rows among the rest, in a column and the response. Without a `name`, the
# prediction takes the column's place. Rows that other findings set aside are
# left out.
column_picture <- function(name, rows = NULL) {
  force(name)
  force(rows)
  function(study) {
    y <- if (study$numeric_response) study$data[[study$response]] else study$y
    y[!study$live & !seq_along(y) %in% rows] <- NA
    if (is.null(name) || name == study$response) {
      x <- study$reference$predictions
      name <- paste("Predicted", study$record$spec$response)
    } else {
      x <- study$data[[name]]
    }
    classes <- study$outcome$labels
    new_picture(x, y, c(name, study$response), rows, classes = classes)
  }
}

# The finding's picture, with every fault of the data mended but its own.
with_picture <- function(finding, mended, given) {
  if (is.function(finding$plot)) {
    rows <- finding$repair$rows
    for (name in names(finding$repair$values)) {
      mended$data[[name]][rows] <- given$data[[name]][rows]
    }
    mended$y[rows] <- given$y[rows]
    finding$plot <- finding$plot(mended)
  }
  finding
}

most_named <- 8

# "row 5", or "3 rows (5, 9 and 12)".
describe_rows <- function(study, rows) {
  names <- study_row_names(study, head(rows, most_named))
  if (length(rows) == 1) {
    paste("row", names)
  } else if (length(rows) <= most_named) {
    sprintf("%d rows (%s)", length(rows), and_list(names))
  } else {
    count_of(length(rows), "row")
  }
}

# The same code whatever the user's options, and one that reads back exactly.
number_code <- function(x) {
  text <- sprintf("%.15g", x)
  inexact <- which(suppressWarnings(as.double(text)) != x)
  text[inexact] <- sprintf("%.17g", x[inexact])
  if (length(x) == 1) text else sprintf("c(%s)", paste(text, collapse = ", "))
}

name_code <- function(name) {
  as_code(as.symbol(name))
}

value_rule <- function(name, values) {
  test <- if (length(values) == 1) "==" else "%in%"
  paste(name_code(name), test, number_code(values))
}

# How many rows a rule covers, in all the data and not only the study's part.
rule_count <- function(study, rule) {
  own <- population_tally(study$record, rule)$count %||%
    sum(rule_rows(rule, study$whole, study$record$block$rows))
  own + sum(rule_rows(rule, study$data, length(study$y))[!is.na(study$fresh)])
}

# A level, or one side of a cut, that picks out nearly the `inside` rows alone.
describing_rule <- function(study, inside, skipped = NULL) {
  columns <- Filter(
    is_plain_column,
    study$data[setdiff(names(study$data), skipped)]
  )
  best <- list(overlap = 0)
  for (name in head(names(columns), 100)) {
    found <- closest_condition(columns[[name]], name, inside)
    if (isTRUE(found$overlap > best$overlap)) best <- found
  }
  if (best$overlap >= 0.8) best
}

closest_condition <- function(x, name, inside) {
  known <- which(!is.na(x))
  if (!any(inside[known])) {
    return(NULL)
  }
  overlap <- function(hits, size) hits / (size + sum(inside) - hits)
  values <- x[known][inside[known]]
  common <- values[which.max(tabulate(match(values, values)))]
  same <- which(x == common)
  value <- if (is.factor(x)) as.character(common) else common
  code <- call("==", as.symbol(name), threshold_code(unclass(value), x))
  best <- overlap(sum(inside[same]), length(same))
  for (side in if (!is_categorical(x)) c(-1, 1)) {
    rows <- known[order(side * as.double(x[known]))]
    overlaps <- overlap(cumsum(inside[rows]), seq_along(rows)) *
      c((diff(as.double(x[rows])) != 0) %in% TRUE, FALSE)
    if (max(overlaps) > best) {
      best <- max(overlaps)
      cut <- threshold_code(as.double(x[rows[which.max(overlaps)]]), x)
      code <- call(if (side > 0) "<=" else ">=", as.symbol(name), cut)
    }
  }
  list(rule = as_code(code), overlap = best, name = name)
}
