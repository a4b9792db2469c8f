# A source whose chunks are repaired as they are read. Nothing is written.

# `repairs` are as for repaired_rows(). Before them comes any `change`: the
# user's function `of` a chunk, the columns that it `reads` and those it `adds`.
repaired_source <- function(source, repairs, change = NULL) {
  code <- unlist(lapply(repairs$edits, `[`, c("where", "value")))
  needed <- c(
    all.vars(str2expression(as.character(code))),
    names(repairs$fills),
    change$reads
  )
  stored <- function(columns) intersect(source$names, c(columns, needed))
  indicators <- unlist(lapply(repairs$fills, `[[`, "indicator"))
  repaired <- list(
    names = unique(c(source$names, change$adds, unname(indicators))),
    rounds = source$rounds,
    hold = source$hold,
    table = source$table,
    head = function(columns) {
      first <- source$head(stored(columns))
      if (NROW(first) > 0) repaired_chunk(first, repairs, change$of)
    },
    fold = function(columns, task, combine) {
      task <- bind_task(
        repaired_task,
        repairs = repairs,
        change = change$of,
        then = task
      )
      source$fold(stored(columns), task, combine)
    }
  )
  structure(list(source = repaired), class = "whylm_source")
}

#' @export
as_source.whylm_source <- function(data) {
  data$source
}

repaired_task <- function(chunk, place, repairs, change, then) {
  then(repaired_chunk(chunk, repairs, change), place)
}

repaired_chunk <- function(chunk, repairs, change) {
  if (!is.null(change)) {
    chunk <- as_plain_rows(chunk)
    chunk <- with_changed_rows(chunk, change(chunk), repairs$response, 0)
  }
  repaired_rows(chunk, repairs, training = TRUE)
}
