# A finding's repair, as the value that mend() applies and `fix` prints.

# Up to this many rows are picked out one by one, and more by a list.
most_spelt_out <- 3

# For each finding: the edits of the `training` rows and of the `new` ones, each
# with a `check` that holds for the old values; whether it will `fill` gaps; its
# change of `formula` and other `settings`; and whether its rows are only
# `doubted`.
finding_repairs <- function(findings, study, given) {
  own <- take_rows(given$fitted, study$record$block$counted)[study$own]
  tables <- list(
    training = list(data = given$data, places = own, own = TRUE),
    new = list(
      data = study$new$data,
      places = study$new$positions[study$fresh],
      own = FALSE
    )
  )
  of_source <- is_of_source(study$record)
  if (of_source) {
    tables$training$pick <- portable_rule
    tables$training$id <- source_id(study$record)
  }
  lapply(seq_along(findings), function(k) {
    finding <- findings[[k]]
    repair <- finding$repair
    edited <- lapply(tables, function(table) {
      table$keys <- key_columns(study, table$data, repair, findings[-k])
      table$predictors <- study$predictors
      repair_edits(repair, table)
    })
    repair <- c(edited, model_repair(finding))
    if (of_source) source_repair(repair, finding) else repair
  })
}

# The part of a repair that edits no cell.
model_repair <- function(finding) {
  c(
    list(
      cause = finding$cause,
      fill = isTRUE(finding[["repair"]]$fill),
      formula = finding[["formula"]] %||% term_change(finding[["terms"]]),
      doubted = isTRUE(finding[["repair"]]$doubted)
    ),
    finding[intersect(c("settings", "change", "code"), names(finding))]
  )
}

# A spline holds the line that it replaces.
term_change <- function(terms) {
  if (length(terms) > 0) {
    replaced <- unique(unlist(lapply(terms, `[[`, "replaces")))
    added <- paste("+", field_of(terms, "code", ""))
    paste(c(". ~ .", sprintf("- %s", replaced), added), collapse = " ")
  }
}

# The columns that can pick out a repair's rows, the likeliest first. One that
# another finding changes there would tie the two fixes to an order.
key_columns <- function(study, data, repair, others) {
  changed <- unlist(lapply(others, function(finding) {
    other <- finding$repair
    if (!isTRUE(other$remove) && any(other$rows %in% repair$rows)) {
      names(other$values)
    }
  }))
  own <- c(study$response, study$numeric, study$predictors)
  names <- setdiff(intersect(c(own, names(data)), names(data)), changed)
  Filter(
    function(name) {
      x <- data[[name]]
      is_plain_column(x) && (is.numeric(x) || is_categorical(x))
    },
    names
  )
}

# The `edits` of one `table`, which has the `data` and the `places` in it of the
# study's rows. NULL if it has none of the repair's.
repair_edits <- function(repair, table) {
  at <- which(!is.na(table$places[repair$rows]))
  removes <- isTRUE(repair$remove)
  if (length(at) == 0 || !removes && is.null(repair$values)) {
    return(NULL)
  }
  rows <- table$places[repair$rows[at]]
  names <- if (!removes) names(repair$values)
  picking <- function(rows) picking_rule(table, rows, names)
  check <- picking(rows[[1]])
  edits <- if (!is.null(repair$repeats)) {
    repeat_edits(repair$repeats, table, rows)
  } else if (removes) {
    list(new_edit(picking(rows), general = FALSE))
  } else if (!is.null(repair$spellings)) {
    spelling_edits(names, repair$spellings)
  } else if (!is.null(repair$code)) {
    where <- if (!is.null(repair$rule)) only_own_rule(repair, table, rows)
    list(new_edit(
      where %||% picking(rows),
      names,
      repair$code,
      needed = !is.null(where)
    ))
  } else {
    # A row is then mended in new data too, with or without its response.
    table$keys <- table$keys[order(!table$keys %in% table$predictors)]
    join_lists(Map(cell_edits, rows, at, list(repair$values), list(table)))
  }
  list(edits = edits, check = check)
}

# A repeat has the values of the row that stays, unless that is a training row
# and these are new ones.
repeat_edits <- function(names, table, rows) {
  columns <- toString(vapply(names, name_code, ""))
  later <- new_edit(
    sprintf("duplicated(data.frame(%s))", columns),
    general = FALSE
  )
  if (table$own) {
    return(list(later))
  }
  trained <- setdiff(rows, edited_rows(later, table$data))
  c(
    if (length(trained) < length(rows)) list(later),
    if (length(trained) > 0) {
      list(new_edit(picking_rule(table, trained, NULL), general = FALSE))
    }
  )
}

spelling_edits <- function(name, spellings) {
  unname(Map(
    function(from, to) {
      new_edit(paste(name_code(name), "%in%", as_code(from)), name, as_code(to))
    },
    spellings,
    names(spellings)
  ))
}

# A rule was found on the data as mended so far, and must not take in a code or
# a total that is still there.
only_own_rule <- function(repair, table, rows) {
  name <- names(repair$values)
  hit <- edited_rows(new_edit(repair$rule), table$data)
  x <- by_value(table$data[[name]])
  strays <- x[setdiff(intersect(hit, table$places), rows)]
  strays <- setdiff(strays[is.finite(strays) & strays != 0], x[rows])
  if (length(strays) == 0) {
    return(repair$rule)
  }
  sprintf(
    "(%s) & !%s %%in%% %s",
    repair$rule,
    name_code(name),
    number_code(strays)
  )
}

# The cells of a swap change in turn, so the second sees the first one mended.
cell_edits <- function(row, k, values, table) {
  edits <- list()
  for (name in names(values)) {
    where <- picking_rule(table, row, names(values))
    edits <- c(
      edits,
      list(new_edit(where, name, number_code(values[[name]][[k]])))
    )
    table$data <- set_cells(table$data, name, row, values[[name]][[k]])
  }
  edits
}

# A condition on values that holds in just some `rows` of a table, and in any
# that equal them throughout. It reads the `first` columns, and two at least, so
# that other data is unlikely to meet it.
picking_rule <- function(table, rows, first) {
  if (!is.null(table$pick)) {
    return(table$pick(table, rows, first))
  }
  values_rule(picking_columns(table, rows, first), rows)
}

picking_columns <- function(table, rows, first) {
  columns <- list()
  alike <- seq_len(nrow(table$data))
  for (name in union(first, table$keys)) {
    x <- unused_by_value(table$data[[name]])
    if (anyNA(x[rows]) || is.numeric(x) && any(is.infinite(x[rows]))) {
      next
    }
    columns[[name]] <- x
    alike <- alike[x[alike] %in% x[rows]]
    keys <- row_texts(columns, alike)
    alike <- alike[keys %in% keys[alike %in% rows]]
    if (all(alike %in% rows) && length(columns) >= max(length(first), 2)) {
      break
    }
  }
  columns
}

# The same in code that a database or Arrow can run too, and by the table's `id`
# if it has one.
portable_rule <- function(table, rows, first) {
  id <- table$id
  ids <- if (!is.null(id)) unused_by_value(table$data[[id]])[rows]
  # Code cannot hold a whole number of over 15 digits.
  long <- is.numeric(table$data[[id %||% NA_character_]]) &&
    any(abs(as.double(ids)) >= 1e15)
  if (is.null(id) || long) {
    id <- NULL
  } else if (length(rows) > most_spelt_out) {
    return(paste(name_code(id), "%in%", value_code(ids)))
  }
  columns <- picking_columns(table, rows, c(id, first))
  each_row_rule(columns, rows, portable_test)
}

portable_test <- function(code, value) {
  # Engines keep 15 digits of a number in code, and may store fewer.
  if (
    !is.numeric(value) ||
      value %% 1 == 0 ||
      as.double(sprintf("%.7g", value)) == value
  ) {
    return(paste(code, "==", value_code(value)))
  }
  sprintf(
    "abs(%s %s %.10g) < %.0e",
    code,
    if (value > 0) "-" else "+",
    abs(value),
    10^(floor(log10(abs(value))) - 9)
  )
}

values_rule <- function(columns, rows) {
  if (length(rows) > most_spelt_out) {
    return(sprintf(
      "sprintf(%s, %s) %%in%% %s",
      as_code(row_format(columns)),
      toString(vapply(names(columns), name_code, "")),
      as_code(unique(row_texts(columns, rows)))
    ))
  }
  each_row_rule(columns, rows, function(code, value) {
    paste(code, "==", value_code(value))
  })
}

# `test(code, value)` gives the condition that a column has a value.
each_row_rule <- function(columns, rows, test) {
  codes <- vapply(names(columns), name_code, "")
  each <- vapply(
    rows,
    function(row) {
      paste(Map(test, codes, lapply(columns, `[`, row)), collapse = " & ")
    },
    ""
  )
  paste(unique(each), collapse = " | ")
}

row_format <- function(columns) {
  paste(ifelse(vapply(columns, is.numeric, NA), "%.15g", "%s"), collapse = " ")
}

row_texts <- function(columns, rows) {
  do.call(sprintf, c(row_format(columns), unname(lapply(columns, `[`, rows))))
}

value_code <- function(x) {
  if (is.numeric(x)) number_code(x) else as_code(as.vector(x))
}

# A recipe's engine knows the response as `..y`.
with_response_name <- function(text, spec) {
  if (!identical(spec$uses[[1]], "..y")) {
    return(text)
  }
  gsub("..y", name_code(spec$response), text, fixed = TRUE)
}
