# Maximises a likelihood of several linear predictors, or finds its limit.

joint_block <- function(block, problem, parameters) {
  found <- core_joint_pass(joint_rows(block, problem), parameters, FALSE)
  found[c("deviance", "reach", "gradient", "information")]
}

merge_joint <- function(a, b) {
  replace(Map(`+`, a, b), "reach", max(a$reach, b$reach))
}

# The function that gives a fold's deviance and its derivatives.
joint_totals <- function(fold, problem) {
  passed <- problem[c(
    "spec",
    "family",
    "equations",
    "designs",
    "used",
    "firsts"
  )]
  function(parameters) {
    fold(joint_block, merge_joint, problem = passed, parameters = parameters)
  }
}

# Newton's method ends when a step promises this share of a row's weight. Rows
# that are separated then have about as little curvature left.
joint_tolerance <- 1e-13

# The `parameters`, `deviance`, `information` and `iterations` at the maximum of
# `totals`, moving from `start` along the columns of any `basis`. NULL if the
# start is not allowed.
maximise_joint <- function(totals, start, outcomes, basis = NULL) {
  along <- function(x) if (is.null(basis)) x else crossprod(basis, x)
  at <- function(move) start + if (is.null(basis)) move else c(basis %*% move)
  evaluate <- function(move, with_metric = TRUE) {
    point <- totals(at(move))
    point$gradient <- c(along(point$gradient))
    point$coefficients <- move
    point$objective <- Inf
    if (all(is.finite(c(point$deviance, point$gradient, point$information)))) {
      point$objective <- point$deviance
      point$metric <- list(
        kept = seq_along(move),
        triangle = core_positive_root(along(t(along(point$information)))),
        total_weight = 0
      )
    }
    point
  }
  first <- evaluate(numeric(if (is.null(basis)) length(start) else ncol(basis)))
  if (first$objective == Inf) {
    return(NULL)
  }
  unit <- outcomes$weight / outcomes$rows
  options <- list(
    unit = unit,
    rows = outcomes$rows,
    tolerance = joint_tolerance * unit,
    is_exact = TRUE
  )
  found <- core_descend(evaluate, first, NULL, options)
  point <- found$point %||% abort_not_converged()
  c(
    point[c("deviance", "information")],
    list(parameters = at(point$coefficients), iterations = found$iterations)
  )
}

# The columns are orthonormal, so a curvature is that of an average row. One
# event in a billion rows would give this much.
least_joint_curvature <- 1e-9

# Directions without curvature are `endless` if the likelihood is no lower much
# further along them. That is separation, or a limit such as the Poisson's.
# `root` is that of the inverse information along the others.
joint_limit <- function(totals, found, problem) {
  spectrum <- eigen(found$information, symmetric = TRUE)
  values <- spectrum$values
  flat <- values < least_joint_curvature + 1e-13 * values[[1]]
  endless <- spectrum$vectors[, flat, drop = FALSE]
  direction <- c(endless %*% crossprod(endless, found$parameters))
  if (any(flat)) {
    outcomes <- problem$outcomes
    slack <- 1e-8 *
      outcomes$weight /
      outcomes$rows +
      1e-12 * abs(found$deviance)
    further <- totals(found$parameters + 2 * direction)$deviance
    flat <- flat & isTRUE(further <= found$deviance + slack)
  }
  if (any(values[!flat] <= 0)) {
    abort_not_converged()
  }
  root <- problem$root
  loadings <- rowSums((root %*% spectrum$vectors[, flat, drop = FALSE])^2)
  infinite <- loadings > 1e-10 * rowSums(root^2)
  list(
    signs = ifelse(c(root %*% direction) < 0, -1, 1) * infinite,
    inverse_root = spectrum$vectors[, !flat, drop = FALSE] /
      rep(sqrt(values[!flat]), each = length(values))
  )
}

# The `problem`, and the fields of maximise_joint() and joint_limit(). `values`
# are the coefficients as predictions use them: finite, and zero if dropped.
solve_joint <- function(fold, spec, family, shift) {
  problem <- new_joint_problem(fold, spec, family, shift)
  totals <- joint_totals(fold, problem)
  found <- maximise_joint(totals, problem$start, problem$outcomes) %||%
    abort_not_converged()
  limit <- joint_limit(totals, found, problem)
  found$information <- NULL
  values <- setNames(c(problem$root %*% found$parameters), problem$names)
  c(found, limit, list(problem = problem, values = values))
}

# The least deviance with the coefficients `at` held at a `value`. It is
# infinite if no start can be found for that.
held_joint_deviance <- function(fold, joint, at, value = 0) {
  problem <- joint$problem
  totals <- joint_totals(fold, problem)
  if (length(at) == 0) {
    return(joint$deviance)
  }
  rows <- problem$root[at, , drop = FALSE]
  decomposition <- qr(t(rows), LAPACK = TRUE)
  basis <- qr.Q(decomposition, complete = TRUE)[, -seq_along(at), drop = FALSE]
  # The nearest parameters that qualify, in the metric of a `root`.
  nearest <- function(from, root) {
    along <- qr(t(rows %*% root), LAPACK = TRUE)
    gaps <- (value - c(rows %*% from))[along$pivot]
    steps <- backsolve(qr.R(along), gaps, transpose = TRUE)
    from + c(root %*% (qr.Q(along) %*% steps))
  }
  found <- if (length(at) == 1 && all(joint$signs == 0)) {
    start <- nearest(joint$parameters, joint$inverse_root)
    maximise_joint(totals, start, problem$outcomes, basis)
  }
  start <- nearest(problem$start, diag(length(problem$start)))
  found <- found %||% maximise_joint(totals, start, problem$outcomes, basis)
  found$deviance %||% Inf
}

# Each equation's values for a block, from the coefficients' `values`.
equation_values <- function(problem, values, block) {
  Map(
    function(equation, own) {
      columns <- problem$designs[[equation$design]][["columns"]]
      if (is.null(columns)) {
        return(own)
      }
      core_multiply(design_view(problem$spec, block, columns), own) +
        (equation_offset(equation, block, problem$spec) %||% 0)
    },
    problem$equations,
    split(
      unname(values),
      factor(problem$equation, seq_along(problem$equations))
    )
  )
}
