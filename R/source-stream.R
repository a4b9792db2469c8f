# Fits to a source of chunks. The same folds that fit one block in memory run
# here over many.

# A source with its `spec`, a `frame` of sample rows, and the `template` that
# reads its chunks. `extras` are further calls to evaluate on each row.
open_stream <- function(
  source,
  request,
  na_action,
  contrasts,
  extras = list()
) {
  header <- new_data_frame(lapply(setNames(nm = source$names), function(name) {
    logical()
  }))
  terms <- as_model_terms(request$formula, header, request$env)
  env <- environment(terms)
  variables <- as.list(attr(terms, "variables"))[-1]
  names(variables) <- vapply(variables, variable_label, "")
  exprs <- c(
    variables,
    given_extras(
      c(request$arguments, absorbed_arguments(terms)),
      source$names,
      env
    ),
    extras
  )
  stream <- new_stream(source, exprs, env)
  stream$template$variables <- setdiff(
    names(exprs),
    c("(subset)", names(extras))
  )
  stream$template$na_action <- stream_na_action(na_action)

  # Rows that show every level stand in for the source at the front door.
  survey <- survey_levels(stream, terms)
  frame <- model_frame(
    terms,
    new_data_frame(survey$inputs),
    request$arguments[c("weights", "offset")]
  )
  frame <- drop_missing(frame, stats::na.omit)
  stream$spec <- model_spec(
    frame,
    contrasts,
    rows = survey$rows,
    lone_levels = isTRUE(request$lone_levels),
    trials = isTRUE(request$trials),
    several = isTRUE(request$several)
  )
  check_spec_calls(stream$spec, stream$template)
  if (!is.null(stream$spec$absorbed)) {
    stream$spec <- amend_spec(stream$spec, absorbed = survey_groups(stream))
  }
  stream$frame <- frame
  stream
}

new_stream <- function(source, exprs, env) {
  columns <- intersect(
    symbols_in(as.call(c(quote(list), unname(exprs)))),
    source$names
  )
  plain <- vapply(Filter(is.symbol, exprs), as.character, "")
  for (name in setdiff(plain, columns)) {
    abort_absent_column(name, source$names, "column", "The source")
  }
  if (length(columns) == 0) {
    abort_not_row_wise(names(exprs)[[1]])
  }
  sample <- source_sample(source, columns)
  list(
    source = source,
    columns = columns,
    sample = sample$rows,
    template = c(new_template(exprs, sample$rows, env), rounds = source$rounds),
    state = list2env(list(count = sample$count), parent = emptyenv())
  )
}

# The stream with other `calls` to evaluate. If they read further columns, the
# checksum starts again, and only the count of rows must stay.
with_calls <- function(stream, calls) {
  scope <- stream$template$scope
  read <- symbols_in(as.call(c(quote(list), unname(calls))))
  if (all(read %in% stream$columns)) {
    renewed <- new_template(calls, stream$sample, scope)
  } else {
    wider <- new_stream(stream$source, calls, scope)
    wider$state$count <- stream$state$checksum[[1]]
    renewed <- wider$template
    fields <- c("columns", "sample", "state")
    stream[fields] <- wider[fields]
  }
  stream$template[names(renewed)] <- renewed
  stream
}

stream_na_action <- function(na_action) {
  action <- as_na_action(na_action)
  for (name in c("na.omit", "na.exclude", "na.fail", "na.pass")) {
    if (identical(action, getExportedValue("stats", name))) {
      return(action)
    }
  }
  abort(
    "argument",
    "For a source, {.arg na.action} must be {.fn na.omit} or {.fn na.fail}."
  )
}

# The spec, once a pass has seen all of the response.
settled_spec <- function(stream, spec = stream$spec) {
  if (is_categorical(stream$frame$values[[1]])) {
    return(spec)
  }
  classes <- response_classes(0, spec$response, stream$state$values)
  amend_spec(spec, classes = classes)
}

sample_block <- function(stream, spec = stream$spec) {
  new_block(spec, stream$frame$values, stream$frame$row_names)
}

cluster_calls <- function(choice) {
  if (choice$type == "cluster") {
    setNames(choice$clusters, paste("(cluster)", names(choice$clusters)))
  }
}
