# Maximum likelihood for a generalised linear model, over a fold of blocks.

# A mean may have to lie at the edge of its range, as a probability of one can
# under the log link. Drawing such outcomes inside makes a logarithmic barrier
# that keeps the means in range, and this is how far, in turn.
softenings <- 10^-c(2, 4, 6, 8, 10)

# descend() along the barrier's path, if there is one.
follow_path <- function(fold, problem, point, unit, ...) {
  if (!touches_edge(problem)) {
    return(descend(fold, problem, point, unit, ...))
  }
  iterations <- 0
  for (softening in softenings) {
    problem$softening <- softening
    point <- evaluate_point(fold, problem, point$coefficients)
    point <- if (softening > min(softenings)) {
      descend(fold, problem, point, unit, tolerance = softening * unit / 100)
    } else {
      descend(fold, problem, point, unit, ...)
    }
    iterations <- iterations + point$iterations
  }
  replace(point, "iterations", iterations)
}

# The least objective of a problem, and its rank. Under separation the deviance
# still converges, so that is looked for only as a last resort. `guess` holds
# coefficients to start from, if they are allowed.
least_deviance <- function(fold, problem, guess = NULL) {
  if (length(problem$columns) == 0) {
    point <- evaluate_point(fold, problem, numeric(), FALSE)
    return(list(deviance = point$deviance, rank = 0))
  }
  start <- if (!is.null(guess)) evaluate_point(fold, problem, guess)
  if (!isTRUE(start$objective < Inf)) {
    start <- starting_point(fold, problem)
  }
  unit <- min(row_deviance(start), problem$outcomes$unit)
  point <- tryCatch(
    follow_path(fold, problem, start, unit, tolerance = 1e-11 * unit),
    whylm_error_convergence = function(error) {
      maximise_likelihood(fold, problem)$point %||% list(objective = 0)
    }
  )
  rank <- start$rank %||% length(metric_columns(start$metric))
  if (touches_edge(problem) && !is.null(point$coefficients)) {
    point <- evaluate_point(fold, problem, point$coefficients, FALSE)
  }
  list(deviance = point$objective, rank = rank)
}

# Descends from the start until it converges or slows. `block` holds all the
# rows, or is NULL. The result has the `point`, the `problem` as it was solved,
# and whether it is `doubtful`, that is, perhaps separated.
attempt_fit <- function(fold, problem, block = NULL) {
  pilot <- if (!is.null(block) && !problem$firth && !touches_edge(problem)) {
    # Expected curvature saves a last pass, and secants make up for it.
    expected <- replace(problem, "observed", FALSE)
    tryCatch(pilot_fit(block, expected), whylm_error = function(error) NULL)
  }
  start <- if (!is.null(pilot)) {
    evaluate_point(fold, expected, pilot$coefficients, FALSE)
  }
  if (isTRUE(start$objective < Inf)) {
    problem <- replace(expected, "by_products", pilot$by_products)
    unit <- abs(start$deviance) / problem$outcomes$rows
  } else {
    pilot <- NULL
    start <- starting_point(fold, problem)
    if (is.null(start)) {
      return(list(problem = problem, doubtful = FALSE))
    }
    unit <- row_deviance(start)
  }
  rank <- start$rank
  start$rows <- NULL
  point <- follow_path(
    fold,
    problem,
    start,
    unit,
    stop_if_slow = TRUE,
    borrowed = pilot$metric
  )
  point$rank <- max(point$rank, rank)
  if (touches_edge(problem)) {
    problem$softening <- min(softenings)
  }
  list(
    point = point,
    problem = problem,
    unit = unit,
    doubtful = may_be_separated(fold, problem, point, unit)
  )
}

# The attempt on the rows that are not separated, which may be all of them.
limiting_fit <- function(fold, problem, first) {
  # Separated rows are nearly always among the faint ones, which makes the
  # search small. The fit of the rest proves that none was missed.
  for (limit in c(100 * gradient_length(first$point, first$unit), Inf)) {
    problem$direction <- separating_direction(
      fold,
      replace(first$problem, "softening", 0),
      first$point$coefficients,
      limit
    )
    rest <- if (is.null(problem$direction)) {
      first
    } else {
      attempt_fit(fold, problem)
    }
    if (!rest$doubtful) {
      break
    }
  }
  rest
}

# The maximum of the likelihood, or its limit under separation:
# * `problem`, with the separating `direction` if there is one.
# * `point`, with the expected curvature. NULL if every row is separated.
# * `iterations`.
maximise_likelihood <- function(fold, problem, block = NULL) {
  direction <- separating_levels(fold, problem)
  fit <- if (!is.null(direction)) {
    attempt_fit(fold, replace(problem, "direction", list(direction)), block)
  }
  if (!isFALSE(fit$doubtful)) {
    fit <- attempt_fit(fold, problem, block)
  }
  iterations <- fit$point$iterations %||% 0
  if (fit$doubtful) {
    fit <- limiting_fit(fold, problem, fit)
  }
  point <- fit$point
  problem <- fit$problem
  if (identical(point$status, "slow")) {
    point <- descend(fold, problem, point, fit$unit)
    iterations <- iterations + point$iterations
  }
  if (problem$observed || problem$softening > 0) {
    problem[c("observed", "softening")] <- list(FALSE, 0)
    if (!is.null(point)) {
      point <- evaluate_point(fold, problem, point$coefficients)
    }
  }
  list(problem = problem, point = point, iterations = as.integer(iterations))
}
