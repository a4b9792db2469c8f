# Starting values for a generalised linear model.

start_block <- function(block, problem) {
  block <- problem_block(block, problem)
  family <- problem$family
  mean <- starting_means(block$y, block$weights, family, problem$outcomes$size)
  eta <- family$object$linkfun(mean)
  weights <- weigh(expected_weights(eta, family, mean), block$weights)
  offset <- block$offset %||% 0
  weighted <- weighted_factor(block, problem, eta - offset, weights)
  list(weighted = weighted, offsets = c(min(offset), mean(offset), max(offset)))
}

merge_starts <- function(a, b) {
  offsets <- cbind(a$offsets, b$offsets)
  list(
    weighted = merge_weighted(a$weighted, b$weighted),
    offsets = c(min(offsets), mean(offsets[2, ]), max(offsets))
  )
}

# The better of a regression on the linked outcomes, and a constant. One of the
# constants keeps every mean in range, whatever the link and the offsets. The
# result is NULL if no row counts.
starting_point <- function(fold, problem) {
  found <- fold(start_block, merge_starts, problem = problem)
  if (found$weighted$count == 0) {
    return(NULL)
  }
  spec <- problem$spec
  check_squares(
    found$weighted$factor,
    spec$names[problem$columns],
    problem$intercept,
    spec$response
  )
  solution <- solve_metric(found$weighted, problem)
  columns <- metric_columns(solution)
  at <- function(values, factorise) {
    coefficients <- numeric(length(problem$columns))
    coefficients[columns[seq_along(values)]] <- values
    evaluate_point(fold, problem, coefficients, factorise)
  }
  best <- at(solution$shifted_coefficients, TRUE)
  constant <- if (problem$intercept && 1 %in% columns) 1 else solution$constant
  level <- problem$family$object$linkfun(problem$outcomes$inside)
  for (offset in unique(found$offsets[c(2, 1, 3)])) {
    flat <- at((level - offset) * constant, FALSE)
    if (flat$objective < best$objective) {
      best <- at((level - offset) * constant, TRUE)
    }
    if (is.finite(best$objective)) {
      best$rank <- length(columns)
      return(best)
    }
  }
  abort(
    c("convergence", "infeasible"),
    "No coefficients were found that keep every mean within the family's
     range.",
    i = "Keep the intercept, or use the family's usual link."
  )
}

# Rows to fit first, or NULL if there are too few to gain by it. With 150 rows
# per column, their curvature is near enough to gain a digit per step.
pilot_rows <- function(rows, columns) {
  run <- 8L
  count <- max(150 * columns, rows / 32, 4000) %/% run
  if (rows >= 5 * run * count) {
    # Runs share cache lines. The golden ratio keeps them out of step with any
    # period in the rows.
    spacing <- rows %/% count
    jitter <- (seq_len(count) * 0.6180339887) %% 1 * (spacing - run)
    starts <- as.integer((seq_len(count) - 1) * spacing + jitter)
    rep(starts, each = run) + seq_len(run)
  }
}

# The coefficients that fit some of a block's rows, and their metric on the
# scale of all. NULL unless those rows settle every coefficient they bear on.
pilot_fit <- function(block, problem) {
  rows <- pilot_rows(block$rows, length(problem$columns))
  if (is.null(rows)) {
    return(NULL)
  }
  problem$keep <- FALSE
  # Narrow models wait on memory, and a wide factor has a faster way of its own.
  problem$by_products <- length(problem$columns) >= 32 &&
    max(lengths(problem$spec$levels)) < 24
  fold <- fold_block(take_block_rows(block, rows))
  point <- starting_point(fold, problem)
  if (is.null(point)) {
    return(NULL)
  }
  unit <- row_deviance(point)
  point <- descend(fold, problem, point, unit, tolerance = unit / 10)
  # Along a separating direction, steps stay long however little they promise.
  step <- core_newton_step(point$gradient, point$metric)
  moved <- fold(step_reach, max, problem = problem, step = step)
  if (moved < 0.5 || all(problem$family$sides == 0)) {
    scale <- sqrt(block$rows / length(rows))
    point$metric$triangle <- point$metric$triangle * scale
    if (!is.null(point$metric$levels)) {
      point$metric$levels$totals <- point$metric$levels$totals * scale^2
    }
    list(
      coefficients = point$coefficients + step,
      metric = point$metric,
      by_products = point$weighted$by_products
    )
  }
}

step_reach <- function(block, problem, step) {
  core_magnitudes(list(core_multiply(problem_view(block, problem), step)))
}

row_deviance <- function(point) {
  abs(point$deviance) / point$weighted$count
}
