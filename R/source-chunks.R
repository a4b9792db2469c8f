#' Data that does not fit in memory
#'
#' [fit_ols()], [fit_glm()], [fit_mixed()], [fit_iv()], [fit_lasso()],
#' [cv_lasso()] and [evaluate()][evaluate.whylm_fit] read these sources a chunk
#' at a time, and give the answer that all the rows in memory would. Only the
#' columns in use are read.
#'
#' * `chunks(read)`, for anything that a function can read.
#' * An Arrow dataset, table, reader or query, as from `arrow::open_dataset()`.
#' * A database table or query from `dplyr::tbl()`, through dbplyr.
#' * A sparklyr table. The driver and the executors need arrow and whylm.
#'
#' On Spark each partition is reduced where it lies, and must fit in an
#' executor's memory. For PostgreSQL use RPostgres, since RPostgreSQL fetches a
#' whole result at once.
#'
#' A DuckDB table is read in ranges of rows. A view or a query is run once, into
#' a temporary table. DuckDB caches what it reads, up to its own `memory_limit`,
#' which by default is most of the machine's memory. To bound that, set the
#' limit when you connect.
#'
#' No setting of a connection is changed, and its open transaction outlasts an
#' error or an interrupt. DuckDB has no savepoints, so inside a transaction a
#' query is first tried on a second connection. It still aborts the transaction
#' if the query fails only on rows that the second cannot see, or if you
#' interrupt DuckDB itself in the middle of a statement.
#'
#' An Arrow reader can be read only once, so the columns in use are copied to a
#' temporary file, which lasts as long as the fit.
#'
#' Parquet is read a row group at a time, also after `filter()`, `select()` or
#' `mutate()`. For other formats Arrow reads up to a few gigabytes ahead,
#' however large the dataset. After a join, a sort or a summary it may hold the
#' whole result, so save a large one with `arrow::write_dataset()` and fit that.
#'
#' @section Passes:
#' Numeric columns take one pass. Factors take another first, to find their
#' levels. A robust covariance, an interaction and an ill-conditioned design
#' each take more. Every pass must give the same rows, in any order, and a
#' checksum makes sure.
#'
#' Levels are sorted as [factor()] would sort them, unless the chunks are
#' factors whose levels show another order. A factor keeps its own contrasts.
#' Times take the first chunk's time zone, and durations its units.
#'
#' @section Limits:
#' Each term must be computable from its own row, so `poly(x, 2)`, `scale(x)`
#' and `as.numeric(factor(g))` are refused: use `poly(x, 2, raw = TRUE)`, or
#' give the knots, centre, scale and levels. Weights, offsets, subsets and
#' clusters must come from the source's columns. So must folds, where the rows
#' have no order: on Spark, from an Arrow reader, and after an Arrow join or
#' summary that does not end in `arrange()`.
#'
#' A least-squares fit has the class `"whylm_stream"` and keeps no rows. Its
#' summary, tests, intervals, predictions, explanations and tidiers work.
#' Residuals, HAC covariances, conformal intervals, [diagnose()],
#' [suggest_terms()], [influential_rows()], [confounders()] and [check_data()]
#' give an error: fit a sample in memory for those. A lasso holds a square
#' matrix of sums per fold.
#'
#' @section Debugging:
#' [audit()], [why()], [find_slices()], [improve()], [mend()], [revise()] and
#' [write_report()] take a fit to a source. One pass gathers a random sample of
#' about 50,000 rows, with the worst misses, the ends of each column, a row of
#' each level, and up to 200 unused columns. So a gross typo is seen wherever it
#' lies. An audit studies 10,000 of those random rows. A second pass counts the
#' rows of each finding. A source that is no larger than the sample is studied
#' whole.
#'
#' * From all the rows: the count of rows that a rule picks out, predictions, an
#'   `effect`, the standard errors in findings about noise, groups and
#'   collinearity, and each slice's size and errors. Each of these standard
#'   errors takes further passes.
#' * From the sample: gains, p-values, plots, and the search for terms and
#'   slices. [improve()] fits its model to up to 200,000 rows, and
#'   [find_slices()] searches up to 300,000.
#' * Not seen: rows that depend on their neighbours or on small groups, a few
#'   rows that decide a conclusion, and rare repeats. Of many typos or outliers,
#'   only those gathered are listed and mended. Repeats are counted exactly in
#'   up to 40 million rows.
#'
#' Rows are named by an unused column that tells them apart, such as `id`.
#' Without one, those of files and chunks are numbered as they are read, and
#' those of a database or Spark are named by their values. A finding names up to
#' 1,000 rows, and its `rule` picks out all of them.
#'
#' Nothing is written to the source. A `fix` is a dplyr query where the table
#' has a name, and otherwise a call to [revise()]. It does not check that the
#' old values are there, so run it once. [mend()] and [revise()] give a fit to
#' the source with each chunk repaired as it is read. They cannot remove
#' repeats, which lie in different chunks. For a lasso, they give the refit of
#' its selection.
#'
#' A saved fit or audit has lost its source. Give it again as `data` to
#' [audit()] or [why()], or fit again.
#'
#' @param read A function of one whole number. `read(i)` returns the `i`-th data
#'   frame, or `NULL` after the last. Each pass starts again from 1.
#' @return A source, to give as `data` or `newdata`.
#' @examples
#' parts <- split(mtcars, mtcars$cyl)
#' source <- chunks(function(i) if (i <= length(parts)) parts[[i]])
#' fit <- fit_ols(mpg ~ wt + factor(cyl), source, vcov = "HC1")
#' summary(fit)
#'
#' # New rows can be a source too. These are the training rows again.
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
      abort_empty_source()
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
    head = function(columns) first %||% in_chunk(seen, checked(seen)),
    fold = reader_fold(function(columns) {
      list(read = read_next, close = function() NULL)
    })
  )
}

#' @export
as_source.whylm_chunks <- function(data) {
  function_source(data$read)
}
