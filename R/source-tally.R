# Exact counts of the rows of a source that some rules pick out.

# A tally names no more rows than this.
most_tallied_names <- 1000

# Counting repeats takes eight bytes for each row.
most_hashed_rows <- 4e7

# `naming` has the `columns` that name a row, and whether one of them is an
# `id`. With none, a row is named by its `place`.
source_row_names <- function(naming, columns, places) {
  values <- lapply(.subset(columns, naming$columns), unused_by_value)
  if (length(values) == 0) {
    return(sprintf("%.0f", places))
  }
  if (naming$id) {
    return(row_labels(values[[1]]))
  }
  texts <- Map(
    function(name, x) {
      paste(name, "=", if (is.numeric(x)) sprintf("%.7g", x) else x)
    },
    names(values),
    values
  )
  sprintf("[%s]", do.call(paste, c(unname(texts), sep = ", ")))[seq_along(
    places
  )]
}

# `kinds` has the chunk's `fitted` rows and its `dropped` ones.
tally_chunk <- function(chunk, place, request, kinds = NULL) {
  tally <- function(rows) {
    named <- head(rows, most_tallied_names)
    columns <- lapply(.subset(chunk, request$naming$columns), `[`, named)
    list(
      count = as.double(length(rows)),
      names = source_row_names(
        request$naming,
        columns,
        (place$before %||% NA) + named
      )
    )
  }
  tallies <- lapply(request$rules, function(rule) {
    rows <- suppressWarnings(edited_rows(list(where = rule), chunk))
    if (is.null(kinds)) {
      list(fitted = tally(rows), dropped = tally(integer()))
    } else {
      lapply(kinds, function(kind) tally(rows[rows %in% kind]))
    }
  })
  list(
    rows = as.double(nrow(chunk)),
    tallies = setNames(tallies, request$rules),
    hashes = if (!is.null(request$compared)) {
      list(row_hashes(chunk, request$compared, kinds$fitted))
    }
  )
}

# Split by their size, so that repeats can be sought a part at a time.
row_hashes <- function(chunk, columns, rows) {
  inputs <- lapply(chunk_inputs(chunk, columns), take_rows, rows)
  hashes <- core_row_hashes(columns_view(hashable_columns(inputs)))
  parts <- findInterval(hashes, 2^seq(-991, -31, 32)) + 1L
  split(hashes, structure(parts, levels = as.character(1:32), class = "factor"))
}

tally_frame <- function(frame, request) {
  weights <- frame$values[["(weights)"]]
  kinds <- list(
    fitted = take_rows(frame$row_names, if (!is.null(weights)) weights > 0),
    dropped = dropped_rows(frame)
  )
  tally_chunk(frame$chunk, frame$place, request, kinds)
}

merge_tallies <- function(a, b) {
  merge <- function(a, b) {
    list(
      count = a$count + b$count,
      names = head(c(a$names, b$names), most_tallied_names)
    )
  }
  list(
    rows = a$rows + b$rows,
    tallies = Map(function(a, b) Map(merge, a, b), a$tallies, b$tallies),
    hashes = c(a$hashes, b$hashes)
  )
}

# For each of the request's `rules`, the `count` and first `names` of its rows,
# among the `fitted` and the `dropped`. With columns to be `compared`, also how
# many fitted rows are `repeats`. If `all` the source's rows were fitted, only
# the columns in question are read.
tally_rows <- function(stream, request, all) {
  columns <- unique(c(
    all.vars(str2expression(request$rules)),
    request$naming$columns,
    request$compared
  ))
  columns <- intersect(columns, stream$source$names)
  if (all) {
    task <- bind_task(tally_chunk, request = request)
    found <- stream$source$fold(columns, task, merge_tallies)
    if (!identical(found$rows, stream$state$checksum[[1]])) {
      abort_source_changed()
    }
  } else {
    found <- fold_chunks(
      stream,
      columns,
      tally_frame,
      merge_tallies,
      request = request
    )
  }
  repeats <- function(k) {
    sum(duplicated(unlist(lapply(found$hashes, `[[`, k), use.names = FALSE)))
  }
  list(
    tallies = found$tallies,
    repeats = if (!is.null(found$hashes)) sum(vapply(1:32, repeats, 0))
  )
}
