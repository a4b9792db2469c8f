# What the readers of all sources share.

chunk_rows <- 131072

# Calls `action()` when the function whose frame is `env` ends.
at_exit <- function(action, env) {
  do.call(on.exit, list(as.call(list(action)), TRUE), envir = env)
}

# Lets all the passes of the calling function share one copy of the rows.
hold_source <- function(source, env = parent.frame()) {
  if (!is.null(source$hold)) {
    at_exit(source$hold(), env)
  }
}

abort_empty_source <- function() {
  abort(
    "rows",
    "The source has no rows.",
    i = "Check how it was filtered, and that it has not been read already."
  )
}

abort_column_type <- function(name, type) {
  abort(
    "column",
    "{.var {name}} has the type {.val {type}}, which a model cannot use.",
    i = "Convert it in the source to a number, text, a date or a time."
  )
}

abort_in_chunk <- function(error, number, unit = "chunk") {
  kinds <- grep("^whylm_error_", class(error), value = TRUE)
  abort(
    union("chunk", sub("whylm_error_", "", kinds)),
    "Cannot use {unit} {number}.",
    parent = error
  )
}

in_chunk <- function(number, code) {
  tryCatch(code, error = function(error) abort_in_chunk(error, number))
}

# The fold for a source that is read in turn. `open(columns)` gives
# `read(number)`, `close()` and perhaps `release()`, which frees old chunks.
reader_fold <- function(open, ordered = TRUE) {
  function(columns, task, combine) {
    reader <- open(columns)
    on.exit(reader$close())
    bar <- cli::cli_progress_bar(
      format = "Reading rows: {format_count(place$before)}"
    )
    place <- list(number = 1L, before = 0)
    total <- NULL
    while (
      !is.null(chunk <- in_chunk(place$number, reader$read(place$number)))
    ) {
      if (nrow(chunk) > 0) {
        known <- if (ordered) place else place["number"]
        result <- in_chunk(place$number, task(chunk, known))
        total <- if (is.null(total)) result else combine(total, result)
      }
      place <- list(
        number = place$number + 1L,
        before = place$before + nrow(chunk)
      )
      # Otherwise two chunks would be alive while the next is read.
      chunk <- NULL
      # A collection inside read() would age its frames, and the next chunk with
      # them, beyond the reach of a quick one.
      if (!is.null(reader$release)) {
        reader$release()
      }
      cli::cli_progress_update(id = bar)
    }
    total
  }
}

# A source whose sample is the first chunk of `open_head(columns)`, so that one
# reader converts the sample and the passes.
reader_source <- function(names, open, open_head = open, ordered = TRUE) {
  list(
    names = names,
    rounds = TRUE,
    fold = reader_fold(open, ordered),
    head = function(columns) {
      reader <- open_head(columns)
      on.exit(reader$close())
      in_chunk(1, reader$read(1))
    }
  )
}

# Names go through tidyselect as text, and the backend quotes them.
select_columns <- function(table, columns) {
  require_package("dplyr", "to query a table")
  dplyr::select(dplyr::ungroup(table), dplyr::all_of(columns))
}

# Where choosing columns would nest a sorted query, dbplyr warns and drops its
# order. Such a query is read with all its columns.
narrow_query <- function(table, columns) {
  narrow <- select_columns(table, columns)
  warned <- FALSE
  withCallingHandlers(dbplyr::sql_render(narrow), warning = function(warning) {
    warned <<- TRUE
    invokeRestart("muffleWarning")
  })
  if (warned) table else narrow
}

# A task whose environment holds only its arguments, so that it can travel.
bind_task <- function(.task, ...) {
  task <- .task
  arguments <- list(...)
  bound <- function(chunk, place) {
    do.call(task, c(list(chunk, place), arguments), quote = TRUE)
  }
  environment(bound) <- list2env(
    mget(c("task", "arguments")),
    parent = baseenv()
  )
  bound
}

# R cannot see Arrow's memory, so it would never collect old chunks by itself.
collecting_reader <- function(next_chunk, close = function() NULL) {
  values <- 0
  read <- function(number) {
    if (values > 1e7) {
      gc()
      values <<- 0
    }
    chunk <- next_chunk()
    values <<- values + prod(dim(chunk))
    chunk
  }
  list(read = read, close = close)
}

# The one conversion of Arrow's columns to R's.
arrow_frame <- function(batch, metadata) {
  batch$metadata <- NULL
  columns <- metadata$r$columns
  columns <- columns[intersect(names(columns), names(batch))]
  if (any(lengths(columns) > 0)) {
    batch$metadata$r <- list(columns = columns)
  }
  withCallingHandlers(as.data.frame(batch), error = function(error) {
    for (name in names(batch)) {
      if (is.null(attempt(as.vector(batch[[name]])))) {
        abort_column_type(name, batch[[name]]$type$ToString())
      }
    }
  })
}
