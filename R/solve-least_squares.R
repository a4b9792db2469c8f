# Least squares over a fold of blocks: factorise, decide the rank, refine.

# Refinement runs when cancellation may have cost more than two digits.
refinement_threshold <- 100

# One shift per column, then the response's. Only a constant can absorb them.
choose_shift <- function(spec, block) {
  if (!spec$intercept && is.null(spec$absorbed)) {
    return(numeric(length(spec$names) + 1))
  }
  core_typical_values(response_view(spec, block))
}

factorise_block <- function(block, spec, shift) {
  weights <- block$weights
  view <- response_view(spec, block, shift = shift, constant = !spec$intercept)
  list(
    factor = core_fastest_factor(view, weights),
    rows = as.double(block$rows),
    log_weights = if (is.null(weights)) 0 else sum(log(weights)),
    offset = offset_factor(block)
  )
}

# With an offset, the response's own spread needs a factor of its own.
offset_factor <- function(block) {
  if (!is.null(block$offset)) {
    core_factorise(cbind(1, block$y, block$offset), block$weights)
  }
}

merge_factorised <- function(a, b) {
  list(
    factor = core_merge_factors(a$factor, b$factor),
    rows = a$rows + b$rows,
    log_weights = a$log_weights + b$log_weights,
    offset = if (!is.null(a$offset)) core_merge_factors(a$offset, b$offset)
  )
}

check_factorised <- function(totals, spec) {
  check_has_rows(totals$rows)
  check_ols_size(spec, totals$rows)
  check_squares(totals$factor, spec$names, spec$intercept, spec$response)
}

check_squares <- function(factor, names, intercept, response) {
  columns <- c(names, if (!intercept) "(constant)", response)
  overflow <- if (!is_finite_factor(factor)) {
    columns[!is.finite(diag(core_whole_factor(factor)))]
  }
  if (length(overflow) > 0) {
    abort(
      "column",
      "{.var {overflow[[1]]}} is too large to square.",
      i = "Change the units of its variables."
    )
  }
}

check_some_column <- function(solution, spec) {
  if (length(solution$kept) == 0) {
    abort(
      "column",
      "Every column of the model is zero: {.var {spec$names}}.",
      i = "Add another term, or keep the intercept."
    )
  }
}

gradient_block <- function(block, spec, kept, coefficients) {
  view <- response_view(spec, block, kept)
  core_residual_gradient(view, block$weights, coefficients)
}

refine_solution <- function(solution, fold, spec) {
  kept <- solution$kept
  shift <- solution$shift[c(kept, length(solution$shift))]
  precise <- cbind(solution$coefficients, 0)
  # Each step shrinks the error by about this factor.
  contraction <- min(100 * solution$conditioning * .Machine$double.eps, 1)
  for (iteration in 1:8) {
    gradient <- fold(
      gradient_block,
      core_add_compensated,
      spec = spec,
      kept = kept,
      coefficients = precise
    )
    step <- core_refine(solution$triangle, shift, precise, gradient)
    change <- abs(step$coefficients[, 1] - precise[, 1])
    precise <- step$coefficients
    size <- solution$column_norms * abs(precise[, 1])
    left <- contraction * max(solution$column_norms * change)
    if (left <= .Machine$double.eps * max(min(size), 1e-8 * max(size))) {
      break
    }
  }
  if (solution$exact) {
    # A term smaller than the response's own rounding error is zero.
    y <- c(utils::tail(solution$means, 1), utils::tail(solution$spreads, 1))
    noise <- .Machine$double.eps * sqrt(solution$total_weight * sum(y^2))
    precise[size <= noise, ] <- 0
  } else {
    solution$sse <- step$sse
  }
  solution$precise <- precise
  solution$coefficients <- solution$shifted_coefficients <- precise[, 1]
  if (spec$intercept) {
    solution$shifted_coefficients[[1]] <- step$shifted_intercept
  }
  solution
}

solve_ols <- function(fold, spec, shift) {
  factor_shift <- if (spec$intercept) shift else c(shift, 0)
  totals <- fold(
    factorise_block,
    merge_factorised,
    spec = spec,
    shift = factor_shift
  )
  check_factorised(totals, spec)
  solution <- core_solve(
    totals$factor,
    factor_shift,
    spec$intercept,
    totals$rows
  )
  check_some_column(solution, spec)
  solution <- new_solution(
    solution,
    totals$rows,
    totals$offset,
    shift = shift,
    df = as_count(totals$rows) - length(solution$kept),
    log_weights = totals$log_weights
  )
  if (solution$amplification > refinement_threshold) {
    solution <- refine_solution(solution, fold, spec)
  }
  solution
}

# The multipliers that turn the shifted columns and response into residuals.
residual_multipliers <- function(solution) {
  c(-fill_dropped(solution$shifted_coefficients, solution), 1)
}

block_residuals <- function(block, spec, solution) {
  if (is.null(solution$precise)) {
    view <- response_view(spec, block, shift = solution$shift)
    residuals <- core_multiply(view, residual_multipliers(solution))
    effects <- solution$absorbed$effects
    return(
      if (is.null(effects)) {
        residuals
      } else {
        residuals - row_effects(block, effects)
      }
    )
  }
  view <- response_view(spec, block, solution$kept)
  core_compensated_residuals(view, solution$precise)
}

residual_task <- function(block, spec, solution) {
  block$residuals %||% block_residuals(block, spec, solution)
}
