#' Data that does not fit in memory
#'
#' [fit_ols()], [fit_lasso()], [cv_lasso()] and [evaluate()][evaluate.whylm_ols]
#' read these sources a chunk at a time, and give the answer that all the rows
#' in memory would. Only the columns in use are read.
#'
#' * `chunks(read)`, for anything that a function can read.
#' * An Arrow dataset, table or query, as from `arrow::open_dataset()`.
#' * A database table or query from `dplyr::tbl()`, through dbplyr.
#' * A sparklyr table. The driver and the executors need arrow and whylm.
#'
#' On Spark each partition is reduced where it lies, and must fit in an
#' executor's memory. DuckDB streams its results if arrow is installed. For
#' PostgreSQL use RPostgres, since RPostgreSQL fetches a whole result at once.
#'
#' Parquet is read a row group at a time. For other formats, and after
#' `filter()`, `select()` or `mutate()`, Arrow reads up to a few gigabytes
#' ahead, however large the dataset. After a join or a summary it may hold the
#' whole result, so save a large one with `arrow::write_dataset()` and fit that.
#'
#' @section Passes:
#' Numeric columns take one pass. Factors take another first, to find their
#' levels. A robust covariance, an interaction and an ill-conditioned design
#' each take more. Every pass must give the same rows, in any order, and a
#' checksum makes sure.
#'
#' Levels are sorted as [factor()] would sort them, unless the chunks are
#' factors whose levels show another order.
#'
#' @section Limits:
#' Each term must be computable from its own row, so `poly(x, 2)` and `scale(x)`
#' are refused: use `poly(x, 2, raw = TRUE)`, or give the knots, centre and
#' scale. Weights, offsets, subsets and clusters must come from the source's
#' columns.
#'
#' A least-squares fit has the class `"whylm_stream"` and keeps no rows. Its
#' summary, tests, intervals, predictions, explanations and tidiers work.
#' Residuals, HAC covariances, conformal intervals and the debugging tools give
#' an error: fit a sample in memory for those. A lasso holds a square matrix of
#' sums per fold.
#'
#' @param read A function of one whole number. `read(i)` returns the `i`-th data
#'   frame, or `NULL` after the last. Each pass starts again from 1.
#' @return A source, to give as `data` or `newdata`.
#' @examples
#' parts <- split(mtcars, mtcars$cyl)
#' source <- chunks(function(i) if (i <= length(parts)) parts[[i]])
#' fit <- fit_ols(mpg ~ wt + factor(cyl), source, vcov = "HC1")
#' summary(fit)
#' evaluate(fit, source)
#' @export
chunks <- function(read) {
  if (!is.function(read) || length(formals(args(read))) == 0) {
    abort(
      "argument",
      "{.arg read} must be a function of the chunk's number.",
      i = "For a list of data frames, write
           {.code function(i) if (i <= length(parts)) parts[[i]]}."
    )
  }
  structure(list(read = read), class = "whylm_chunks")
}

#' @export
print.whylm_chunks <- function(x, ...) {
  cat_lines(
    "A source of chunks, for fit_ols(), fit_lasso(), cv_lasso() or evaluate()."
  )
  invisible(x)
}

chunk_rows <- 131072

# A source has `names`; `head(columns)`, some of its first rows; and
# `fold(columns, task, combine)`, which combines task(chunk, place) over its
# chunks, in order. `place` has the chunk's `number` and, if known, the rows
# `before` it.
as_source <- function(data) {
  if (!is.object(data) || is.data.frame(data)) {
    NULL
  } else if (inherits(data, "whylm_chunks")) {
    function_source(data$read)
  } else if (inherits(data, "tbl_spark")) {
    spark_source(data)
  } else if (inherits(data, "tbl_sql")) {
    database_source(data)
  } else if (
    inherits(data, c("Dataset", "ArrowTabular", "arrow_dplyr_query"))
  ) {
    arrow_source(data)
  }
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
# `read(number)` and `close()`.
reader_fold <- function(open) {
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
        result <- in_chunk(place$number, task(chunk, place))
        total <- if (is.null(total)) result else combine(total, result)
      }
      place <- list(
        number = place$number + 1L,
        before = place$before + nrow(chunk)
      )
      # Otherwise two chunks would be alive while the next is read.
      chunk <- NULL
      cli::cli_progress_update(id = bar)
    }
    total
  }
}

function_source <- function(read) {
  checked <- function(number) {
    chunk <- read(number)
    if (!is.null(chunk) && !is.data.frame(chunk)) {
      abort(
        "argument",
        "{.fn read} must return a data frame or NULL, not
         {.obj_type_friendly {chunk}}."
      )
    }
    chunk
  }
  # The first chunk with rows is kept for the first pass, which then reads none
  # twice.
  seen <- 0L
  repeat {
    seen <- seen + 1L
    first <- in_chunk(seen, checked(seen))
    if (is.null(first)) {
      abort("rows", "The source has no rows.")
    }
    if (nrow(first) > 0) break
  }
  read_next <- function(number) {
    if (is.null(first) || number > seen) {
      return(checked(number))
    }
    chunk <- if (number == seen) first else data.frame()
    if (number == seen) {
      first <<- NULL
    }
    chunk
  }
  list(
    names = names(first),
    head = function(columns) first,
    fold = reader_fold(function(columns) {
      list(read = read_next, close = function() NULL)
    })
  )
}

# Names go through tidyselect as text, and the backend quotes them.
select_columns <- function(table, columns) {
  require_package("dplyr", "to query a table")
  dplyr::select(dplyr::ungroup(table), dplyr::all_of(columns))
}

database_source <- function(table) {
  require_package("dbplyr", "to read a database table")
  connection <- dbplyr::remote_con(table)
  open <- function(columns) {
    query <- dbplyr::sql_render(select_columns(table, columns))
    if (
      inherits(connection, "duckdb_connection") &&
        requireNamespace("arrow", quietly = TRUE)
    ) {
      result <- in_chunk(1, DBI::dbSendQuery(connection, query, arrow = TRUE))
      batches <- duckdb::duckdb_fetch_record_batch(result, chunk_rows)
      return(batch_reader(batches, function() DBI::dbClearResult(result)))
    }
    result <- in_chunk(1, DBI::dbSendQuery(connection, query))
    list(
      read = function(number) {
        chunk <- DBI::dbFetch(result, chunk_rows)
        if (nrow(chunk) > 0) chunk
      },
      close = function() DBI::dbClearResult(result)
    )
  }
  list(
    names = colnames(table),
    fold = reader_fold(open),
    head = function(columns) {
      in_chunk(1, dplyr::collect(head(select_columns(table, columns), 1000)))
    }
  )
}
