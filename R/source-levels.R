# The pass that finds the levels of factors across a whole source.

# For each level of each factor, one row that has it.
level_witnesses <- function(frame, factors) {
  weighty <- (frame$values[["(weights)"]] %||% 1) != 0
  labels <- lapply(frame$values[factors], function(x) {
    groups <- code_groups(x)
    codes <- 2L * as.integer(groups$codes) - weighty
    first <- which(!duplicated(codes))
    list(
      first = first,
      key = paste(groups$keys[(codes[first] + 1L) %/% 2L], codes[first] %% 2L)
    )
  })
  rows <- sort(unique(c(
    1L,
    unlist(lapply(labels, `[[`, "first"), use.names = FALSE)
  )))
  list(
    inputs = lapply(frame$inputs, take_rows, rows),
    rows = length(frame$row_names),
    keys = lapply(labels, function(label) label$key[match(rows, label$first)])
  )
}

merge_witnesses <- function(a, b) {
  keys <- Map(c, a$keys, b$keys)
  first <- lapply(keys, function(key) !is.na(key) & !duplicated(key))
  widths <- vapply(first, sum, 0)
  if (max(widths, 0) > 1000) {
    check_memory(
      8 * 8 * max(widths)^2,
      describe_width(widths, names(keys)),
      absorbing_advice
    )
  }
  rows <- union(1L, which(Reduce(`|`, first, FALSE)))
  list(
    inputs = lapply(join_rows(a$inputs, b$inputs), take_rows, rows),
    rows = a$rows + as.double(b$rows),
    keys = lapply(keys, `[`, rows)
  )
}

survey_levels <- function(stream, terms) {
  frame <- withCallingHandlers(
    chunk_frame(
      stream$sample,
      replace(stream$template, "na_action", list(stats::na.omit))
    ),
    # A pass meets the same fault, and can name its chunk and rows.
    whylm_error = function(error) fold_frames(stream, length, `+`)
  )
  used <- frame$values[c(1L, predictor_positions(terms))]
  factors <- names(Filter(function(x) is.factor(x) || is.character(x), used))
  if (length(factors) == 0 && length(frame$row_names) > 0) {
    return(list(inputs = frame$inputs, rows = Inf))
  }
  found <- fold_frames(
    stream,
    level_witnesses,
    merge_witnesses,
    factors = factors
  )
  list(inputs = join_rows(found$inputs, frame$inputs), rows = found$rows)
}

# The absorbed variables, in one row of each group.
distinct_groups <- function(values) {
  codes <- group_codes(new_groups(names(values), values), values)
  lapply(values, `[`, !duplicated(codes))
}

frame_groups <- function(frame, variables) {
  list(
    values = distinct_groups(frame$values[variables]),
    rows = as.double(length(frame$row_names))
  )
}

merge_groups <- function(a, b) {
  values <- distinct_groups(join_rows(a$values, b$values))
  list(values = values, rows = a$rows + b$rows)
}

# The spec's absorbed factor, with all the levels in the source.
survey_groups <- function(stream) {
  spec <- stream$spec
  if (length(spec$absorbed) > 1) {
    abort(
      "streamed",
      "Only one factor can be absorbed a chunk at a time.",
      i = "Write the smaller ones before the bar, as in
           {.code y ~ x + factor(year) | firm}, or fit the rows in memory."
    )
  }
  variables <- group_factors(spec$terms)[[1]]
  variables <- sprintf("(%s)", absorbed_argument_names(variables))
  found <- fold_frames(
    stream,
    frame_groups,
    merge_groups,
    variables = variables
  )
  absorbed_groups(spec$terms, found$values, found$rows)
}
