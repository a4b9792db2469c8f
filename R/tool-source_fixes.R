# Repairs and their code, where the rows are in a source.

# Each verb nests a query in the next, and Arrow's grows twofold with each.
most_verbs <- 4

# The repair as far as it can be made a chunk at a time. The rest is only said.
source_repair <- function(repair, finding) {
  repair$training$check <- NULL
  if (finding$cause == "duplicates") {
    repair["training"] <- list(NULL)
    repair$distinct <- finding$repair$repeats
  }
  in_order <- !is.null(repair[["change"]]) ||
    any(startsWith(as.character(repair[["settings"]]), "newey_west("))
  if (in_order) {
    repair[c("change", "settings", "formula")] <- NULL
    repair$code <- "# This needs the rows in order, and so in memory."
  }
  repair
}

# `fit` is as the user gave it, and may be another package's.
is_source_fit <- function(fit) {
  !is.null(current_fit(fit)) && is_streamed(fit)
}

# What user_names() says of a fit to a source. A lasso's has no refit().
source_names <- function(fit, env) {
  list(
    query = query_name(fit, env),
    updates = !inherits(fit, "whylm_lasso"),
    refits = TRUE,
    fills = FALSE,
    selects = FALSE
  )
}

# The lines for a repair that is made in the source's own terms, or NULL.
source_code <- function(repair, names, assign) {
  verbs <- query_code(repair, names[["query"]])
  if (!is.null(verbs)) {
    c(verbs, assign("update", names$fit, paste("data =", names$query)))
  } else if (!is.null(repair[["distinct"]])) {
    "# Remove the copies where the rows are stored, and fit again."
  }
}

# The name of the table or query that the fit was given, if dplyr can change it
# and that name still holds it.
query_name <- function(fit, env) {
  name <- data_name(fit)
  value <- if (!is.null(name)) value_of(name, env)
  given <- own_record(transient(fit)$env)$values$data
  lazy <- inherits(value, c("tbl_lazy", "ArrowObject", "arrow_dplyr_query"))
  if (lazy && !reads_once(value) && identical(value, given)) {
    structure(name_code(name), columns = dplyr_names(value))
  }
}

dplyr_names <- function(table) {
  if (inherits(table, "tbl_lazy")) colnames(table) else names(table)
}

# The lines that repair the `query`, or NULL if it has no name or needs too
# many.
query_code <- function(repair, query) {
  if (is.null(query)) {
    return(NULL)
  }
  verbs <- if (!is.null(repair[["distinct"]])) {
    list(distinct_verb(repair$distinct, attr(query, "columns")))
  } else if (!is.null(repair$training)) {
    edits <- repair$training$edits
    columns <- vapply(edits, function(edit) edit$column %||% "", "")
    runs <- cumsum(c(TRUE, columns[-1] != head(columns, -1)))
    lapply(split(edits, runs), edit_verb)
  }
  if (length(verbs) %in% seq_len(most_verbs)) {
    vapply(
      unname(verbs),
      function(verb) {
        arguments <- toString(c(query, verb[-1]))
        sprintf("%s <- dplyr::%s(%s)", query, verb[[1]], arguments)
      },
      ""
    )
  }
}

distinct_verb <- function(compared, columns) {
  c(
    "distinct",
    if (!setequal(compared, columns)) {
      c(vapply(compared, name_code, ""), ".keep_all = TRUE")
    }
  )
}

# A verb and its arguments, for `edits` of one column.
edit_verb <- function(edits) {
  where <- vapply(edits, function(edit) engine_code(edit$where), "")
  if (is.null(edits[[1]]$column)) {
    kept <- sprintf("!dplyr::coalesce(%s, FALSE)", where)
    return(c("filter", kept))
  }
  column <- name_code(edits[[1]]$column)
  values <- sub("^NA$", "NA_real_", field_of(edits, "value", ""))
  # Arrow puts no text in a factor, and no fraction among whole numbers.
  others <- if (startsWith(values[[1]], "\"")) {
    sprintf("as.character(%s)", column)
  } else {
    column
  }
  cases <- paste(c(where, "TRUE"), "~", c(values, others))
  c("mutate", sprintf("%s = dplyr::case_when(%s)", column, toString(cases)))
}

# Dates and times are worked out by R, since engines read them differently.
engine_code <- function(code) {
  times <- "(as\\.(Date|POSIXct)\\(\"[^\"]*\"(, tz = \"UTC\")?\\))"
  gsub(times, "(!!\\1)", code)
}
