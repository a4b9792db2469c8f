# A record of a source holds only an excerpt of its rows: a random sample, and
# the extreme ones. Its `population` speaks for the rest. For any other record,
# the population is the record itself.

# The record that a study is made from. `folds` is as for prediction_record().
studied_record <- function(model, purpose, folds = "rows") {
  origin <- origin_of(model)
  if (is.null(origin$excerpt)) {
    return(prediction_record(origin$named %||% model, purpose, folds))
  }
  if (!identical(folds %||% "rows", "rows")) {
    abort(
      "streamed",
      "{.arg folds} needs all the rows in memory.",
      i = "Leave it out, and each row is held out singly."
    )
  }
  record <- prediction_record(origin$excerpt, purpose)
  population <- origin$population
  # The record lacks any rows that the model separates.
  roles <- c("sampled", "witnesses", "ends")
  population[roles] <- lapply(
    population[roles],
    take_rows,
    record$block$counted
  )
  population[roles[-1]] <- lapply(population[roles[-1]], which)
  record <- amend_record(record, list(population = population), record_fields)
  if (!inherits(record, "whylm_linear")) {
    record$df <- population$size
    record$sse <- population$size *
      mean(record$errors[population$sampled]^2, na.rm = TRUE)
  }
  record
}

is_excerpt <- function(record) {
  !is.null(record[["population"]])
}

is_of_source <- function(record) {
  is_excerpt(record) || !is.null(origin_of(record$model))
}

source_naming <- function(record) {
  record[["population"]]$naming %||% origin_of(record$model)$naming
}

# The column that names a source's rows, or NULL.
source_id <- function(record) {
  naming <- source_naming(record)
  if (isTRUE(naming$id)) naming$columns
}

population_size <- function(record) {
  record[["population"]]$size %||% record$block$rows
}

# The record's rows that were not picked for being extreme. Shares and tests
# come from these alone.
typical_rows <- function(record) {
  if (is_excerpt(record)) {
    which(record$population$sampled)
  } else {
    seq_len(record$block$rows)
  }
}

# What to call those, in a count of them.
typical_row_noun <- function(record) {
  paste(
    c(if (is_excerpt(record)) "sampled", record$rows_name, "row"),
    collapse = " "
  )
}

# The `count` and first `names` of the source's rows that a rule picks out,
# among those that were "fitted" or "dropped". It is NULL if they have not been
# counted, and the next count_asked() then counts them.
population_tally <- function(record, rule, kind = "fitted") {
  counts <- record[["population"]]$counts
  if (!is.null(counts) && is.null(counts$tallies[[rule]])) {
    counts$asked <- union(counts$asked, rule)
  }
  counts$tallies[[rule]][[kind]]
}

# Likewise, how many fitted rows repeat an earlier one in some `columns`.
population_repeats <- function(record, columns) {
  counts <- record$population$counts
  if (is.null(counts$repeats) && population_size(record) <= most_hashed_rows) {
    counts$compared <- columns
  }
  counts$repeats
}

# Makes all the counts that were asked for, in one pass. FALSE if there are
# none.
count_asked <- function(record) {
  population <- record[["population"]]
  counts <- population$counts
  if (length(c(counts$asked, counts$compared)) == 0) {
    return(FALSE)
  }
  request <- list(
    rules = as.character(counts$asked),
    compared = counts$compared,
    naming = population$naming
  )
  found <- tally_rows(population$stream, request, population$all_fitted)
  counts$tallies <- c(counts$tallies, found$tallies)
  counts$repeats <- counts$repeats %||% found$repeats
  counts$asked <- counts$compared <- NULL
  TRUE
}

# What is outside the excerpt adds these `sums` and `counts` to the excerpt's
# own `columns`.
outside_totals <- function(record, columns) {
  known <- record[["population"]]$sums
  if (is.null(known)) {
    return(list(sums = 0, counts = 0))
  }
  known <- known[, match(names(columns), colnames(known)), drop = FALSE]
  list(
    sums = known[1, ] - vapply(columns, sum, 0, na.rm = TRUE),
    counts = known[2, ] - vapply(columns, function(x) sum(!is.na(x)), 0)
  )
}

# A sample has no neighbours in time, and a few rows decide more in it than they
# do in the source.
unsampled_causes <- c("trend", "influential")
