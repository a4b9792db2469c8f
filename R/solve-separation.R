# Separation: a direction d along which the likelihood rises without end. Each
# row has a side s, from outcome_sides(). Then s x'd is never negative and
# somewhere positive, and x'd is zero in rows without a side.

# Far more than the rounding error of a gradient, in standard errors.
gradient_noise <- 1e-6

# A row that a direction of ordinary size moves by less than this lies on its
# boundary.
boundary_width <- 1e-8

# Suppose d separates, with d'Hd = 1 for the curvature H. Every score u has the
# sign of its side, so sum |u x'd| is at most the gradient's length. But
# 1 = sum w (x'd)^2, so some row has |u / w| <= length * sqrt(x'H^-1 x). If no
# row is such a suspect, that proves that there is no separation.
may_be_separated <- function(fold, problem, point, unit) {
  if (all(problem$family$sides == 0) || problem$firth) {
    return(FALSE)
  }
  if (length(metric_columns(point$metric)) < point$rank) {
    return(TRUE)
  }
  length <- 2 * gradient_length(point, unit)
  # A leverage is at most one, so a suspect's Pearson residual is this small.
  point$faintest <= length^2 &&
    fold(
      has_suspects,
      `||`,
      problem = problem,
      coefficients = point$coefficients,
      metric = solve_weighted(point$weighted, problem)[c("kept", "triangle")],
      length = length
    )
}

gradient_length <- function(point, unit) {
  step <- core_newton_step(point$gradient, point$metric)
  sqrt(abs(sum(step * point$gradient))) + gradient_noise * sqrt(unit)
}

# The rows with a side whose Pearson residual is at most `limit`.
faint_rows <- function(block, problem, coefficients, limit) {
  found <- block_likelihood(block, problem, coefficients)
  rows <- which(found$weights * found$residuals^2 <= limit^2)
  rows <- rows[outcome_sides(block$y[rows], problem$family) != 0]
  if (!is.null(block$weights)) {
    rows <- rows[block$weights[rows] > 0]
  }
  list(rows = rows, residuals = found$residuals[rows])
}

has_suspects <- function(block, problem, coefficients, metric, length) {
  block <- problem_block(block, problem)
  faint <- faint_rows(block, problem, coefficients, length)
  if (length(faint$rows) == 0 || length(metric$kept) == 0) {
    return(FALSE)
  }
  view <- problem_view(take_block_rows(block, faint$rows), problem, metric$kept)
  variances <- core_row_variances(view, metric$triangle, NULL)
  any(faint$residuals^2 <= length^2 * variances)
}

# Unweighted factors of the faint rows, and of the others.
split_factor_block <- function(block, problem, coefficients, limit) {
  block <- problem_block(block, problem)
  faint <- faint_rows(block, problem, coefficients, limit)$rows
  counted <- as.double(has_weight(block))
  parts <- list(
    faint = replace(numeric(block$rows), faint, 1),
    firm = replace(counted, faint, 0)
  )
  lapply(parts, function(weights) {
    block$weights <- weights
    weighted_factor(block, problem, weights, weights)
  })
}

# Directions that move only faint rows, and those by about one each.
free_directions <- function(fold, problem, coefficients, limit) {
  parts <- fold(
    split_factor_block,
    function(a, b) Map(merge_weighted, a, b),
    problem = problem,
    coefficients = coefficients,
    limit = limit
  )
  all_rows <- merge_weighted(parts$faint, parts$firm)
  whole <- solve_weighted(all_rows, problem)
  kept <- whole$kept
  free <- diag(length(kept))
  if (parts$firm$count > 0) {
    firm <- parts$firm
    factor <- core_whole_factor(firm$factor)
    ends <- seq(length(problem$columns) + 1, ncol(factor))
    firm$factor <- core_factorise(factor[, c(kept, ends)], NULL)
    free <- solve_weighted(firm, problem, numeric(ncol(firm$factor)))$null_space
  }
  basis <- matrix(0, length(problem$columns), ncol(free))
  if (ncol(free) > 0) {
    axes <- qr.Q(qr(whole$triangle %*% free, LAPACK = TRUE))
    basis[kept, ] <- backsolve(whole$triangle, axes) * sqrt(all_rows$count)
  }
  basis
}

# Up to `most` of the rows that the basis can move and the direction moves
# least, each times its side, as columns in the basis's coordinates.
lagging_block <- function(block, problem, basis, direction, probes, most) {
  view <- problem_view(block, problem)
  sides <- outcome_sides(block$y, problem$family)
  margins <- sides * core_multiply(view, direction)
  movable <- core_row_squares(core_multiply(view, probes)) > boundary_width^2
  rows <- which(movable & margins < 0.99 & weigh(sides, block$weights) != 0)
  # Ties, as at the start, are spread over the rows.
  rows <- head(rows[order(margins[rows], (rows * 0.6180339887) %% 1)], most)
  view <- problem_view(take_block_rows(block, rows), problem)
  list(
    margins = margins[rows],
    vectors = t(sides[rows] * core_multiply(view, basis))
  )
}

lagging_rows <- function(fold, problem, basis, direction) {
  most <- max(1000, 4 * ncol(basis))
  # A row that two random directions leave still is one that all do.
  probes <- basis %*%
    with_own_seed(1, matrix(stats::rnorm(2 * ncol(basis)), ncol = 2))
  merge <- function(a, b) {
    margins <- c(a$margins, b$margins)
    at <- head(order(margins), most)
    vectors <- cbind(a$vectors, b$vectors)[, at, drop = FALSE]
    list(margins = margins[at], vectors = vectors)
  }
  fold(
    lagging_block,
    merge,
    problem = problem,
    basis = basis,
    direction = drop(basis %*% direction),
    probes = probes,
    most = most
  )$vectors
}

# The shortest direction that moves by one or more every row that any separating
# direction moves, or NULL if there is none. Rows whose Pearson residual exceeds
# `limit` are taken not to move.
#
# It is a quadratic program, solved on a growing set of the rows that violate
# it. Rows that block one another can never move, which narrows the basis.
separating_direction <- function(fold, problem, coefficients, limit) {
  basis <- free_directions(fold, problem, coefficients, limit)
  vectors <- matrix(0, ncol(basis), 0)
  while (ncol(basis) > 0) {
    margin <- core_widest_margin(vectors, boundary_width / 100)
    if (length(margin$blocking) > 0) {
      blocked <- qr(vectors[, margin$blocking, drop = FALSE], LAPACK = TRUE)
      lost <- seq_len(max(length(margin$blocking) - 1, 1))
      basis <- t(qr.qty(blocked, t(basis))[-lost, , drop = FALSE])
      vectors <- qr.qty(blocked, vectors)[-lost, , drop = FALSE]
      vectors <- vectors[, colSums(vectors^2) > boundary_width^2, drop = FALSE]
      next
    }
    lagging <- lagging_rows(fold, problem, basis, margin$direction)
    if (ncol(lagging) == 0) {
      return(if (ncol(vectors) > 0) drop(basis %*% margin$direction))
    }
    vectors <- cbind(vectors, lagging)
  }
  NULL
}
