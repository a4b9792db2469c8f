# A block is a set of complete rows, ready for the core.

as_core_variable <- function(x, levels) {
  if (!is.null(levels)) {
    as_levels(x, levels)
  } else if (is.logical(x)) {
    x + 0L
  } else {
    x
  }
}

as_numbers <- function(x, name) {
  if (is_categorical(x) && !is.logical(x) || NCOL(x) != 1) {
    if (NCOL(x) == 1) {
      check_numbers_as_text(observed_levels(x), name, FALSE)
    }
    abort(
      "argument",
      "{.arg {name}} must be a number for each row, not
       {.obj_type_friendly {x}}."
    )
  }
  as.double(x)
}

# A field with a value for each of the block's rows.
block_row_fields <- list(
  row_names = c("integer", "character"),
  y = "double",
  offset = "double",
  weights = "double",
  # Of a response with two columns. `weights` includes them.
  trials = "double",
  # Where the rows stand among `all_names`, the rows that were asked about.
  positions = "integer",
  residuals = "double",
  prediction = "double",
  # With several classes, a column for each. `prediction` is the likeliest.
  probabilities = "double",
  # Whether the row breaks a dependency among the training columns.
  broken = "logical",
  folds = "integer",
  fold_ids = c("integer", "double", "character", "logical")
)

# Lists of columns: the model's variables, with a place for the response first;
# the inputs that they are made from; each way of clustering; and the codes of
# each absorbed factor.
block_column_fields <- list(
  variables = "list",
  inputs = "list",
  clusters = "list",
  absorbed = "list"
)

block_fields <- c(
  block_row_fields,
  block_column_fields,
  list(
    rows = "integer",
    all_names = c("integer", "character"),
    data = "list",
    # The rows of the model frame that remain, if some have no weight.
    counted = "integer",
    # Where a chunk stands in its source.
    place = "list",
    # Whether the weights are known to be the inverse variances of the noise.
    inverse_variances = "logical"
  )
)

amend_block <- function(block, ...) {
  changes <- list(...)
  per_row <- lengths(changes[names(block_row_fields)], FALSE)
  per_row[names(block_row_fields) == "probabilities"] <- 0
  if (any(per_row != 0 & per_row != block$rows)) {
    stop("A block's fields must have a value for each row.")
  }
  amend_record(block, changes, block_fields)
}

count_trials <- function(y, name, row_names) {
  if (!has_trials(y)) {
    return(NULL)
  }
  if (any(y < 0, na.rm = TRUE)) {
    abort_values(
      y,
      name,
      function(count) !is.na(count) & count < 0,
      row_names,
      "negative",
      "Its columns are the numbers of successes and of failures."
    )
  }
  unname(y[, 1] + as.double(y[, 2]))
}

# `...` holds further fields.
new_block <- function(spec, values, row_names, ...) {
  variables <- vector("list", length(spec$levels))
  # New rows have no instruments.
  instruments <- spec[["instruments"]]$variables
  for (i in c(spec$predictors, instruments[lengths(values[instruments]) > 0])) {
    variables[[i]] <- as_core_variable(values[[i]], spec$levels[[i]])
  }
  offset <- NULL
  for (i in spec$offsets) {
    value <- as_numbers(values[[i]], "offset")
    if (i %in% spec[["zero"]]$offsets) {
      variables[[i]] <- value
    }
    if (!i %in% spec[["zero"]]$not_amount) {
      offset <- (offset %||% 0) + value
    }
  }
  weights <- values[["(weights)"]]
  if (!is.null(weights)) {
    weights <- as_numbers(weights, "weights") + 0
    negative <- function(w) w < 0
    if (any(negative(weights))) {
      abort_values(
        weights,
        "weights",
        negative,
        row_names,
        "negative",
        "Weights must be zero or more."
      )
    }
  }
  trials <- count_trials(values[[1]], spec$response, row_names)
  amend_block(
    list(rows = length(row_names)),
    row_names = row_names,
    variables = variables,
    y = if (!is.null(values[[1]])) code_response(values[[1]], spec),
    offset = offset,
    weights = if (is.null(trials)) weights else weigh(trials, weights),
    trials = trials,
    absorbed = lapply(
      spec$absorbed %||% spec[["grouping"]],
      group_codes,
      values
    ),
    ...
  )
}

take_block_rows <- function(block, rows) {
  for (field in intersect(names(block), names(block_row_fields))) {
    block[field] <- list(take_rows(block[[field]], rows %||% 0))
  }
  for (field in names(block_column_fields)) {
    block[[field]] <- lapply(block[[field]], take_rows, rows)
  }
  block$rows <- length(block$row_names)
  block
}

# A zero weight is a deleted row. `counted` records which rows remain.
weighted_rows <- function(block) {
  if (is.null(block$weights) || all(block$weights > 0)) {
    return(block)
  }
  counted <- which(block$weights > 0)
  amend_block(take_block_rows(block, counted), counted = counted)
}

# The response less any offset: what the columns have to predict.
block_target <- function(block) {
  if (is.null(block$offset)) block$y else block$y - block$offset
}

add_offset <- function(values, block) {
  if (is.null(block$offset)) values else values + block$offset
}

weigh <- function(values, weights) {
  if (is.null(weights)) values else values * weights
}

weigh_by_root <- function(values, weights) {
  if (is.null(weights)) values else values * sqrt(weights)
}

# A fold runs `task(block, ...)` on every block of rows and combines the results
# in order. Data in memory is one block.
fold_block <- function(block) {
  force(block)
  function(task, combine, ...) task(block, ...)
}

mapped_task <- function(block, .map, .with, .task, arguments) {
  block <- do.call(.map, c(list(block), .with), TRUE)
  list(if (block$rows > 0) do.call(.task, c(list(block), arguments), TRUE))
}

# A fold over what `map` makes of each block of another, `with` some arguments.
mapped_fold <- function(fold, map, with = list()) {
  force(fold)
  function(task, combine, ...) {
    fold(
      mapped_task,
      function(a, b) {
        both <- c(a, b)[lengths(c(a, b)) > 0]
        list(Reduce(combine, both))
      },
      .map = map,
      .with = with,
      .task = task,
      arguments = list(...)
    )[[1]]
  }
}

check_has_rows <- function(rows) {
  if (rows == 0) {
    abort(
      "rows",
      "No rows are left to fit.",
      i = "Some row must be complete and have a weight above zero."
    )
  }
}
