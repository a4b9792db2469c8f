# Poisson and negative binomial regression with absorbed effects, by Newton's
# method. Each step is a within problem.

most_count_steps <- 200

# Newton's method is done once no row's linear predictor would move by more.
least_count_step <- 1e-8

# The linear predictor once factor `k` has the effects that suit the rest of it.
# Levels without events are left alone.
with_best_effects <- function(eta, rows, k) {
  codes <- rows$absorbed[[k]]
  events <- rows$events[[k]]
  expected <- core_level_sums(codes, length(events), rows$weights * exp(eta))
  moves <- log(events / expected)
  eta + replace(moves, !is.finite(moves), 0)[codes]
}

# The step, cut until the likelihood rises. A short one always does.
rising_step <- function(step, mean, rows, theta) {
  ends <- range(step)
  size <- min(10 / max(ends[[2]], 0), 1)
  while (size * ends[[2]] > 1) {
    moves <- size * step
    cost <- if (theta == Inf) {
      rows$weights * mean * expm1(moves)
    } else {
      (rows$totals + rows$weights * theta) *
        log1p(expm1(moves) * mean / (theta + mean))
    }
    if (sum(rows$totals * moves) > sum(cost)) {
      break
    }
    size <- size / 2
  }
  if (size == 1) step else size * step
}

# A step that lowers some rows without events, and moves no other row, could be
# taken for ever. Those rows are separated.
separated_counts <- function(step, y) {
  ends <- range(step)
  if (ends[[1]] < -0.1 && ends[[2]] < 1e-6 && min(step[y > 0]) > -1e-6) {
    which(step < -0.01)
  }
}

# The working block, with the curvature that the counts `at` would give: the
# observed ones for Newton's step, or the means for its expectation.
counts_problem <- function(block, eta, mean, weights, theta, at) {
  residuals <- block$y / mean - 1
  if (theta < Inf) {
    share <- (theta + at) / (theta + mean)
    residuals <- residuals / share
    mean <- mean * share * theta / (theta + mean)
  }
  amend_block(block, y = eta + residuals, weights = weights * mean)
}

# The last within problem's `solution` and working `block`; the `steps` taken;
# and the rows that are `separated` although their groups have events. An
# unknown `theta` is estimated between the steps, once they are short.
descend_counts <- function(block, spec, rows, theta) {
  unknown <- is.na(theta)
  dispersion <- list(theta = if (unknown) Inf else theta)
  shift <- choose_shift(spec, block)
  y <- block$y
  largest <- which.max(lengths(rows$events))
  eta <- starting_counts(block, rows)
  idle <- which(rows$weights == 0)
  separated <- NULL
  before <- Inf
  for (steps in seq_len(most_count_steps)) {
    eta[idle] <- 0
    mean <- pmax(exp(eta), 1e-100)
    if (is_theta_due(before, unknown, dispersion)) {
      dispersion <- best_theta(y, eta, rows$weights, dispersion$theta)
    }
    theta <- dispersion$theta
    working <- counts_problem(block, eta, mean, rows$weights, theta, y)
    solution <- solve_within(fold_block(working), spec, shift)
    step <- working$y - eta - block_residuals(working, spec, solution)
    step[idle] <- 0
    size <- max(abs(range(step)))
    if (counts_settled(size, before, unknown, dispersion)) {
      if (theta < Inf) {
        working <- counts_problem(block, eta, mean, rows$weights, theta, mean)
        solution <- solve_within(fold_block(working), spec, shift)
      }
      return(mget(c("solution", "working", "steps", "separated", "dispersion")))
    }
    before <- size
    found <- separated_counts(step, y)
    if (length(found) > 0) {
      separated <- c(separated, found)
      idle <- c(idle, found)
      rows$weights <- replace(rep_len(rows$weights, block$rows), found, 0)
    }
    eta <- eta + rising_step(step, mean, rows, theta)
    if (size > 0.01 && theta == Inf) {
      eta <- with_best_effects(eta, rows, largest)
    }
  }
  abort(
    "convergence",
    "The fit did not converge in {most_count_steps} steps.",
    i = "Look for extreme predictors or offsets, or absorb fewer factors."
  )
}

# Theta waits until the means are near their own.
is_theta_due <- function(before, unknown, dispersion) {
  unknown && (before < 0.3 || length(dispersion) > 1)
}

counts_settled <- function(size, before, unknown, dispersion) {
  # Rounding may stop the steps from shrinking further.
  settled <- size < least_count_step || size < 1e-5 && size > before / 2
  settled && (!unknown || length(dispersion) > 1)
}

starting_counts <- function(block, rows) {
  eta <- block$offset %||% numeric(block$rows)
  for (k in order(lengths(rows$events))) {
    eta <- with_best_effects(eta, rows, k)
  }
  eta
}

# Like solve_glm(). A level without events has the effect -Inf, and its rows are
# set aside: they say nothing of the slopes. `absorbed` also counts the `empty`
# rows of such levels, and those `separated` in other ways.
solve_counts <- function(block, spec, family) {
  outcomes <- survey_outcomes(fold_block(block), spec, family)
  if (outcomes$range[[2]] == 0) {
    abort(
      "column",
      "{.var {spec$response}} is zero in every row.",
      i = "A rate needs some events."
    )
  }
  sizes <- absorbed_sizes(spec)
  rows <- list(
    absorbed = block$absorbed,
    totals = weigh(block$y, block$weights)
  )
  rows$events <- level_sums(block, sizes, rows$totals)
  eventless <- lapply(rows$events, `==`, 0)
  empty <- if (any(unlist(eventless))) row_effects(block, eventless) > 0
  rows$weights <- weigh(if (is.null(empty)) 1 else 1 - empty, block$weights)
  found <- descend_counts(block, spec, rows, family$object[["theta"]] %||% Inf)
  if (needs_theta(family)) {
    family <- do.call(negbin_family, unname(found$dispersion))
    outcomes <- survey_outcomes(fold_block(block), spec, family)
  }

  solution <- amend_solution(found$solution, exact = FALSE, dispersion = NULL)
  solution <- count_within(solution, fold_block(found$working), spec)
  absorbed <- solution$absorbed
  prior <- weigh(as.double(found$working$weights > 0), block$weights)
  absorbed$means <- mean_effects(
    absorbed$effects,
    level_sums(block, sizes, prior)
  )
  absorbed$effects <- Map(
    function(effects, none, codes) {
      replace(effects, none & tabulate(codes, length(none)) > 0, -Inf)
    },
    absorbed$effects,
    eventless,
    block$absorbed
  )
  absorbed$empty <- sum(empty)
  absorbed$separated <- length(found$separated)
  known <- !is.na(family$dispersion)
  list(
    solution = amend_solution(
      solution,
      absorbed = absorbed,
      exact = solution$exact && !known,
      dispersion = if (known) family$dispersion
    ),
    problem = new_problem(spec, family, outcomes, solution$shift),
    iterations = found$steps,
    prior = prior
  )
}
