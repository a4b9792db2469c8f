# Passes over a stream, as the folds that solvers use.

frame_task <- function(chunk, place, template, task, arguments) {
  inputs <- chunk_inputs(chunk, names(template$prototypes))
  checksum <- chunk_checksum(inputs)
  frame <- chunk_frame(inputs, template, checksum$sound)
  frame$place <- place
  frame$chunk <- chunk
  list(
    checksum = checksum$value,
    omitted = length(frame$na_action),
    result = do.call(task, c(list(frame), arguments), quote = TRUE)
  )
}

# The chunk's rows that its frame lost for their gaps.
dropped_rows <- function(frame) {
  as.integer(names(frame$na_action))
}

combine_present <- function(combine, a, b) {
  if (is.null(a) || is.null(b)) a %||% b else combine(a, b)
}

# One pass: combines task(frame, ...) over the chunks, and makes sure that they
# held the same rows as on the first pass. Each frame has its `chunk`, with any
# columns `beside` the stream's.
fold_chunks <- function(stream, beside, .task, .combine, ...) {
  total <- stream$source$fold(
    union(stream$columns, beside),
    bind_task(
      frame_task,
      template = stream$template,
      task = .task,
      arguments = list(...)
    ),
    function(a, b) {
      list(
        checksum = (a$checksum + b$checksum) %% 2^48,
        omitted = a$omitted + as.double(b$omitted),
        result = combine_present(.combine, a$result, b$result)
      )
    }
  )
  state <- stream$state
  state$checksum <- state$checksum %||% total$checksum
  count <- total$checksum[1] %||% 0
  if (
    !identical(total$checksum, state$checksum) ||
      count != (state$count %||% count)
  ) {
    abort_source_changed()
  }
  state$omitted <- total$omitted
  check_has_rows(length(total$result))
  total$result
}

abort_source_changed <- function() {
  abort(
    "data_changed",
    "The source changed between two passes over it.",
    i = "It must give the same rows each time: start again from chunk 1, fix
         any random seed, and read a snapshot of a table that is being written
         to."
  )
}

filled_task <- function(frame, .filled, ...) {
  if (length(frame$row_names) > 0) .filled(frame, ...)
}

# The same over the frames that have rows.
fold_frames <- function(stream, .task, .combine, ...) {
  fold_chunks(stream, NULL, filled_task, .combine, .filled = .task, ...)
}

block_task <- function(frame, spec, task, arguments) {
  block <- new_block(spec, frame$values, frame$row_names)
  if (
    any(vapply(
      block$variables,
      function(x) is.factor(x) && has_missing(x),
      NA
    )) ||
      anyNA(c(list(block$y), block$absorbed), recursive = TRUE)
  ) {
    abort(
      "data_changed",
      "The source changed between two passes: it has a new level."
    )
  }
  clusters <- frame$extras[startsWith(rlang::names2(frame$extras), "(cluster)")]
  names <- substring(names(clusters), 11)
  block <- weighted_rows(amend_block(
    block,
    clusters = Map(check_cluster_ids, clusters, names, list(block$row_names)),
    fold_ids = frame$extras[["(folds)"]],
    place = frame$place
  ))
  if (block$rows > 0) {
    list(
      values = list(up_to_two_values(block$y)),
      result = do.call(task, c(list(block), arguments), quote = TRUE)
    )
  }
}

# The fold that least squares and the lasso use. In passing, it learns whether a
# numeric response has just two values.
stream_fold <- function(stream, spec = stream$spec) {
  function(task, combine, ...) {
    merge <- function(a, b) {
      few <- !is.null(a$values[[1]]) && !is.null(b$values[[1]])
      list(
        values = list(
          if (few) up_to_two_values(c(a$values[[1]], b$values[[1]]))
        ),
        result = combine(a$result, b$result)
      )
    }
    total <- fold_frames(
      stream,
      block_task,
      merge,
      spec = spec,
      task = task,
      arguments = list(...)
    )
    stream$state$values <- total$values[[1]]
    total$result
  }
}
