# A model's errors as sums, which can be merged across blocks.

# The truth, errors and weights of a block's rows. `asked` counts these and the
# rows that could not be read.
scored_rows <- function(
  block,
  errors,
  outcome,
  weights,
  probabilities = block[["probabilities"]]
) {
  list(
    probabilities = probabilities,
    y = block$y,
    errors = errors,
    weights = weights %||% rep(1, block$rows),
    outcome = outcome,
    asked = length(block$all_names)
  )
}

scored_new_rows <- function(fit, block, outcome) {
  if (any(is.infinite(block$y))) {
    abort_infinite(block$y, fit$spec$response, block$row_names)
  }
  weights <- new_row_weights(fit, block, quiet = TRUE)
  scored_rows(block, block_errors(block), outcome, weights)
}

# `response` is the triangular factor of a constant and the response, which
# holds the total sum of squares.
error_totals <- function(rows, used = NULL) {
  used <- used %||% which(!is.na(rows$errors) & rows$weights > 0)
  w <- rows$weights[used]
  y <- rows$y[used]
  errors <- rows$errors[used]
  predictions <- take_rows(rows$probabilities, used) %||% (y - errors)
  own <- outcome_totals(rows$outcome, y, predictions, w)
  list(
    sums = c(
      n = length(used),
      weight = sum(w),
      squares = sum(w * errors^2),
      absolute = sum(w * abs(errors)),
      own$sums,
      unlogged_totals(rows$outcome$unlogged, y, y - errors, w),
      asked = rows$asked
    ),
    curve = own$curve,
    confusion = own$confusion,
    class_curves = own$class_curves,
    response = core_factorise(matrix(c(w^0, y), ncol = 2), w)
  )
}

unlogged_totals <- function(back, y, predictions, w) {
  if (!is.null(back)) {
    errors <- back$undo(y) - back$mean(predictions)
    c(
      unlogged_squares = sum(w * errors^2),
      unlogged_absolute = sum(w * abs(errors))
    )
  }
}

merge_error_totals <- function(a, b) {
  list(
    sums = a$sums + b$sums,
    curve = merge_curves(a$curve, b$curve),
    confusion = a$confusion + b$confusion,
    class_curves = Map(merge_curves, a$class_curves, b$class_curves),
    response = core_merge_factors(a$response, b$response)
  )
}

# The measures of error, with a value for each of a list of totals.
evaluation_columns <- function(sets, outcome) {
  sums <- as.data.frame(do.call(rbind, lapply(unname(sets), `[[`, "sums")))
  total <- vapply(
    sets,
    function(set) {
      r <- set$response
      if (abs(r[2, 2]) > 1e-13 * abs(r[1, 2])) r[2, 2]^2 else NA
    },
    0,
    USE.NAMES = FALSE
  )
  weight <- replace(sums$weight, sums$n == 0, NA)
  columns <- list(
    n = sums$n,
    sse = sums$squares + 0 * weight,
    mse = sums$squares / weight,
    rmse = sqrt(sums$squares / weight),
    mae = sums$absolute / weight,
    r_squared = 1 - sums$squares / total
  )
  if (!is.null(sums[["unlogged_squares"]])) {
    columns$rmse_unlogged <- sqrt(sums$unlogged_squares / weight)
    columns$mae_unlogged <- sums$unlogged_absolute / weight
  }
  curves <- without_nulls(lapply(unname(sets), `[[`, "curve"))
  c(columns, outcome_columns(sums, weight, curves, outcome))
}
