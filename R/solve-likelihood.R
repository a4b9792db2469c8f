# One pass over the rows at given coefficients: the deviance, its gradient and
# the factor of the weighted least-squares problem that approximates it.

# What the passes need to know. Coefficients belong to the shifted `columns`.
# * `outcomes`: from survey_outcomes().
# * `held`: coefficients of the other columns, or NULL for zeros.
# * `frozen`: columns that Firth's penalty counts, but that do not move.
# * `direction`: rows that it moves are separated, and left out.
# * `softening`: how far outcomes at an edge are drawn inside, as a barrier.
# * `observed`: use the observed curvature, which makes a step Newton's.
# * `by_products`: try to get factors from sums of products.
# * `keep`: return each row's results, from a fold of one block.
new_problem <- function(
  spec,
  family,
  outcomes,
  shift,
  columns = seq_along(spec$names),
  held = NULL,
  firth = FALSE,
  keep = FALSE
) {
  intercept <- spec$intercept && 1 %in% columns
  list(
    spec = spec,
    family = family,
    outcomes = outcomes,
    columns = columns,
    intercept = intercept,
    shift = shift[columns] * intercept,
    held = held,
    held_shift = shift[seq_along(held)] * intercept,
    frozen = NULL,
    direction = NULL,
    softening = 0,
    observed = family$concave && !family$canonical && !firth,
    firth = firth,
    by_products = FALSE,
    keep = keep
  )
}

touches_edge <- function(problem) {
  any(problem$family$edges %in% problem$outcomes$range)
}

problem_view <- function(block, problem, at = seq_along(problem$columns)) {
  design_view(problem$spec, block, problem$columns[at], problem$shift[at])
}

# The direction moves separated rows by one or more, and the others not at all.
separation_moves <- function(block, problem) {
  core_multiply(problem_view(block, problem), problem$direction)
}

separated_sides <- function(block, problem) {
  moved <- separation_moves(block, problem)
  sign(moved) * (abs(moved) > 0.5)
}

problem_block <- function(block, problem) {
  if (!is.null(problem[["held"]])) {
    view <- design_view(problem$spec, block, shift = problem$held_shift)
    block$offset <- add_offset(core_multiply(view, problem$held), block)
  }
  if (!is.null(problem$direction)) {
    overlapping <- as.double(abs(separation_moves(block, problem)) <= 0.5)
    block$weights <- weigh(overlapping, block$weights)
  }
  if (problem$softening > 0) {
    at <- which(block$y %in% problem$family$edges)
    inside <- problem$outcomes$inside
    block$y[at] <- block$y[at] + problem$softening * (inside - block$y[at])
  }
  block
}

# The shifts of the columns of weighted_factor().
factor_shift <- function(problem) {
  c(problem$shift, if (!problem$intercept) 0, 0)
}

# Sums of products take half the work of reflections, but square the factor by
# which cancellation magnifies rounding error. Up to this, 12 digits are left.
most_product_conditioning <- 30

weighted_factor <- function(block, problem, target, weights) {
  view <- response_view(
    problem$spec,
    block,
    problem$columns,
    factor_shift(problem),
    !problem$intercept,
    target
  )
  quick <- if (problem$by_products) {
    core_product_factor(view, weights, most_product_conditioning)
  }
  list(
    factor = quick %||% core_level_factor(view, weights),
    count = counted_rows(block),
    by_products = !is.null(quick)
  )
}

has_weight <- function(block) {
  weigh(rep(1, block$rows), block$weights) > 0
}

counted_rows <- function(block) {
  as.double(if (is.null(block$weights)) block$rows else sum(block$weights > 0))
}

merge_weighted <- function(a, b) {
  if (!is.null(a) && !is.null(b)) {
    list(
      factor = core_merge_factors(a$factor, b$factor),
      count = a$count + b$count
    )
  }
}

solve_weighted <- function(weighted, problem, shift = factor_shift(problem)) {
  core_solve(weighted$factor, shift, problem$intercept, weighted$count)
}

# As much of that solution as a descent needs. It leaves a wide factor's
# `levels` out of `kept`, unless Firth's penalty needs the whole triangle.
solve_metric <- function(weighted, problem) {
  by_level <- is.list(weighted$factor) && !problem$firth
  solver <- if (by_level) core_solve_by_level else core_solve
  shift <- factor_shift(problem)
  solver(weighted$factor, shift, problem$intercept, weighted$count)
}

# The columns that a metric moves, in the order of its coefficients.
metric_columns <- function(metric) {
  c(metric$kept, metric$levels$columns)
}

block_likelihood <- function(block, problem, coefficients, keep = TRUE) {
  row_likelihood(
    problem_view(block, problem),
    coefficients,
    block,
    problem$family,
    problem$observed,
    keep
  )
}

likelihood_block <- function(block, problem, coefficients, factorise) {
  block <- problem_block(block, problem)
  found <- block_likelihood(block, problem, coefficients, factorise)
  totals <- found[c("deviance", "reach", "faintest", "gradient")]
  if (factorise && is.finite(found$deviance)) {
    totals$weighted <- weighted_factor(
      block,
      problem,
      found$residuals,
      found$weights
    )
    if (problem$keep) {
      totals$rows <- found[c("eta", "mean", "weights", "residuals")]
    }
  }
  totals
}

merge_likelihood <- function(a, b) {
  list(
    deviance = a$deviance + b$deviance,
    reach = max(a$reach, b$reach),
    faintest = min(a$faintest, b$faintest),
    gradient = a$gradient + b$gradient,
    weighted = merge_weighted(a$weighted, b$weighted)
  )
}

# The gradient of Firth's penalty, half the log determinant of the information.
firth_block <- function(block, problem, coefficients, metric) {
  block <- problem_block(block, problem)
  found <- block_likelihood(block, problem, coefficients)
  view <- problem_view(block, problem, metric$kept)
  leverages <- found$weights * core_row_variances(view, metric$triangle, NULL)
  log_weights <- function(change) {
    block$offset <- found$eta + change
    log(block_likelihood(block, problem, 0 * coefficients)$weights)
  }
  # A central difference, whose two errors are both near 1e-11 at this width.
  slopes <- (log_weights(2^-16) - log_weights(-2^-16)) * 2^15
  slopes[leverages == 0] <- 0
  drop(core_cross(problem_view(block, problem), leverages * slopes / 2))
}

# A point has the totals of likelihood_block(), its `coefficients`, and the
# `objective` to minimise, which is infinite if they are not allowed. If it was
# factorised, it has the `metric` of its least-squares problem.
evaluate_point <- function(fold, problem, coefficients, factorise = TRUE) {
  factorise <- factorise || problem$firth
  point <- fold(
    likelihood_block,
    merge_likelihood,
    problem = problem,
    coefficients = coefficients,
    factorise = factorise
  )
  point$coefficients <- coefficients
  point$objective <- Inf
  if (
    !all(is.finite(c(point$deviance, point$gradient))) ||
      !is_finite_factor(point$weighted$factor)
  ) {
    return(point)
  }
  point$objective <- point$deviance
  if (factorise) {
    point$metric <- solve_metric(point$weighted, problem)
  }
  if (problem$firth) penalised_point(fold, problem, point) else point
}

penalised_point <- function(fold, problem, point) {
  metric <- point$metric[c("kept", "triangle")]
  point$objective <- point$deviance - 2 * sum(log(abs(diag(metric$triangle))))
  point$gradient <- point$gradient +
    fold(
      firth_block,
      `+`,
      problem = problem,
      coefficients = point$coefficients,
      metric = metric
    )
  free <- !metric$kept %in% problem$frozen
  if (!all(free)) {
    point$metric$kept <- metric$kept[free]
    point$metric$triangle <- core_factorise(
      metric$triangle[, free, drop = FALSE],
      NULL
    )
  }
  point
}
