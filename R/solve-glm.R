# At its maximum, a generalised linear model is a weighted least-squares
# problem. This turns it into the same solution, for the same covariances.

# Rows of a source that are named as separated.
most_named_rows <- 1000

# The rows with their working response, weights and residuals. Separated rows
# have no weight.
working_block <- function(block, eta, weights, residuals) {
  amend_block(
    block,
    y = replace(unname(eta + residuals), weights == 0, 0),
    weights = unname(weights),
    residuals = unname(residuals),
    inverse_variances = TRUE
  )
}

# Those of a fit in memory that have weight, or else a `prior` weight.
working_rows <- function(fit, prior = FALSE) {
  block <- frame_block(fit)
  counted <- if (prior) weighted_rows(block)$counted
  block <- working_block(
    block,
    fit$linear.predictors,
    fit$weights,
    fit$residuals
  )
  if (!prior) {
    weighted_rows(block)
  } else if (is.null(counted)) {
    block
  } else {
    amend_block(take_block_rows(block, counted), counted = counted)
  }
}

working_map <- function(block, problem, coefficients) {
  block <- problem_block(block, problem)
  found <- block_likelihood(block, problem, coefficients)
  weighted_rows(working_block(block, found$eta, found$weights, found$residuals))
}

# The least-squares solution at a point. Its `sse` is Pearson's statistic.
point_solution <- function(point, problem) {
  weighted <- point$weighted
  coefficients <- point$coefficients
  pearson <- target_squares(weighted$factor)
  # The working response is the linear predictor plus the residual.
  weighted$factor <- add_to_target(weighted$factor, coefficients)
  solution <- solve_weighted(weighted, problem)
  solution$shift <- c(problem$shift, 0)
  kept <- solution$kept
  if (any(coefficients[-kept] != 0)) {
    coefficients <- coefficients -
      drop(shifted_null_space(solution) %*% coefficients[-kept])
  }
  shifted <- raw <- coefficients[kept]
  if (problem$intercept) {
    raw[[1]] <- raw[[1]] - sum(shifted * problem$shift[kept])
  }
  exact <- solution$exact && is.na(problem$family$dispersion)
  amend_solution(
    solution,
    exact = exact,
    shifted_coefficients = shifted,
    coefficients = raw,
    # At a plain maximum the residuals add nothing to Q'y.
    effects = if (problem$firth || touches_edge(problem)) {
      core_multiply(solution$triangle, shifted)
    } else {
      solution$effects
    },
    sse = if (exact) 0 else pearson
  )
}

# With every row separated, no column is left.
empty_solution <- function(whole) {
  none <- numeric()
  amend_solution(
    whole,
    kept = integer(),
    triangle = diag(0),
    root = diag(0),
    null_space = diag(nrow(whole$null_space)),
    effects = none,
    shifted_coefficients = none,
    coefficients = none,
    column_norms = none,
    constant = none,
    sse = 0,
    exact = FALSE
  )
}

separated_block <- function(block, problem) {
  rows <- which(weigh(separated_sides(block, problem), block$weights) != 0)
  names <- block$row_names[rows]
  if (!is.null(block$place)) {
    names <- head(names, most_named_rows)
    names <- paste(names, "of chunk", block$place$number, recycle0 = TRUE)
  }
  weights <- if (!is.null(block$weights)) as.double(block$weights > 0)
  list(
    rows = as.character(names),
    count = as.double(length(rows)),
    weighted = weighted_factor(block, problem, block$y, weights)
  )
}

merge_separated <- function(a, b) {
  list(
    rows = head(c(a$rows, b$rows), most_named_rows),
    count = a$count + b$count,
    weighted = merge_weighted(a$weighted, b$weighted)
  )
}

# The `rows` that are separated and their `count`; the `direction`, for the
# shifted columns; and the `whole` unweighted solution, with the dependencies of
# all the rows.
describe_separation <- function(fold, problem) {
  found <- fold(separated_block, merge_separated, problem = problem)
  whole <- solve_weighted(found$weighted, problem)
  whole$shift <- c(problem$shift, 0)
  c(
    found[c("rows", "count")],
    list(direction = problem$direction, whole = whole)
  )
}

# The sign of each coefficient that only separated rows bear on, and otherwise
# 0.
infinite_signs <- function(separation, solution) {
  direction <- separation$direction
  columns <- seq_along(direction)
  direction[[1]] <- direction[[1]] - sum(direction * solution$shift[columns])
  lost <- setdiff(columns, solution$kept) %in% separation$whole$kept
  affected <- rowSums(solution$null_space[, lost, drop = FALSE] != 0) > 0
  ifelse(direction < 0, -1, 1) * affected
}

# The deviance of the model with only a constant, or with no columns.
null_deviance <- function(fold, problem, has_constant) {
  spec <- problem$spec
  spec[c("layout", "names", "intercept")] <- list(
    list(constant_term),
    "(Intercept)",
    TRUE
  )
  outcomes <- problem$outcomes
  columns <- seq_len(has_constant)
  null <- new_problem(spec, problem$family, outcomes, 0, columns)
  level <- suppressWarnings(problem$family$object$linkfun(outcomes$mean))
  deviance <- if (has_constant && length(spec$offsets) == 0) {
    if (diff(outcomes$range) == 0) {
      0
    } else if (is.finite(level)) {
      evaluate_point(fold, null, level, FALSE)$deviance
    }
  }
  max(deviance %||% least_deviance(fold, null)$deviance, 0)
}

# `block` holds all the rows of the fold, or is NULL. The result has:
# * `solution`: of the rows that are not separated, with a fixed `dispersion`.
# * `problem`, `iterations`, `deviance`, `objective`, `null_deviance`.
# * `separation`: NULL, or describe_separation() with the coefficients' `signs`.
# * `rows`: for a block, the fields of core_likelihood() for each row.
solve_glm <- function(fold, spec, family, shift, firth, block = NULL) {
  if (needs_theta(family)) {
    family <- with_estimated_theta(fold, spec, shift)
  }
  outcomes <- survey_outcomes(fold, spec, family)
  problem <- new_problem(
    spec,
    family,
    outcomes,
    shift,
    firth = firth,
    keep = !is.null(block)
  )
  found <- maximise_likelihood(fold, problem, block)
  problem <- replace(found$problem, "keep", FALSE)
  point <- found$point
  separation <- if (!is.null(problem$direction)) {
    describe_separation(fold, problem)
  }
  solution <- if (is.null(point)) {
    empty_solution(separation$whole)
  } else {
    point_solution(point, problem)
  }
  whole <- separation$whole %||% solution
  check_some_column(whole, spec)
  if (!is.null(separation)) {
    separation$signs <- infinite_signs(separation, solution)
  }
  rows <- point$weighted$count %||% 0
  solution <- new_solution(
    solution,
    rows,
    NULL,
    df = as_count(rows) - length(solution$kept),
    dispersion = if (!is.na(family$dispersion)) family$dispersion
  )
  has_constant <- spec$intercept || length(whole$constant) > 0
  null <- null_deviance(fold, problem, has_constant)
  # A scale for refits, whose own starts may be far off.
  problem$outcomes$unit <- if (isTRUE(null > 0)) null / outcomes$rows
  list(
    solution = solution,
    problem = problem,
    separation = separation,
    iterations = found$iterations,
    deviance = if (solution$exact) 0 else max(point$deviance, 0),
    objective = point$objective %||% 0,
    null_deviance = null,
    has_constant = has_constant,
    rows = point$rows
  )
}
