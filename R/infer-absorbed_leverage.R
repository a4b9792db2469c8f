# What absorbed effects add to a row's leverage, and to a prediction's variance.

# Up to this many levels beside those of the largest factor, a dense inverse
# gives exact values. Beyond, they are estimated from random projections.
most_inverted_levels <- 2000
leverage_probes <- 128

has_exact_leverages <- function(spec) {
  sizes <- absorbed_sizes(spec)
  sum(sizes) - max(sizes, 0) <= most_inverted_levels
}

describe_estimated_leverages <- function(spec) {
  if (!has_exact_leverages(spec)) {
    sentence(
      "With so many absorbed levels, leverages are estimated from %s random
       projections, and what rests on them is approximate.",
      leverage_probes
    )
  }
}

# The leverage of the largest factor alone, which the others can only raise.
least_effect_leverages <- function(block, absorbed) {
  k <- which.max(lengths(absorbed$weights))
  totals <- absorbed$weights[[k]][block$absorbed[[k]]]
  replace((block$weights %||% 1) / totals, totals == 0, 0)
}

# Of what the largest factor leaves of noise, the share that the others take. It
# is exact where it is zero or one.
probed_shares <- function(block, sizes) {
  k <- which.max(sizes)
  alone <- amend_block(block, absorbed = block$absorbed[k])
  scale <- 1 / sqrt(block$weights %||% 1)
  scale[is.infinite(scale)] <- 0
  taken <- left <- 0
  with_own_seed(1, {
    for (batch in seq_len(leverage_probes / 8)) {
      z <- matrix(stats::runif(8 * block$rows, -1, 1), ncol = 8) * scale
      rest <- within_columns(z, block, sizes)
      left <- left + core_row_squares(rest)
      taken <- taken +
        core_row_squares(within_columns(z, alone, sizes[k]) - rest)
    }
  })
  taken / pmax(taken + left, .Machine$double.xmin)
}

# With several factors, `block` has all the rows of the solution.
effect_leverages <- function(block, spec, absorbed) {
  least <- least_effect_leverages(block, absorbed)
  sizes <- absorbed_sizes(spec)
  if (length(sizes) == 1) {
    return(least)
  }
  if (!has_exact_leverages(spec)) {
    return(least + (1 - least) * probed_shares(block, sizes))
  }
  codes <- block$absorbed
  variances <- core_effect_variances(codes, sizes, block$weights, codes)
  replace(weigh(variances, block$weights), least == 0, 0)
}

# The variance of each row's total effect at given slopes, for noise of variance
# one. It is exact for one factor or a balanced panel, and needs no training
# rows.
rough_effect_variances <- function(block, absorbed) {
  row_effects(block, lapply(absorbed$weights, function(w) 1 / w)) -
    (length(absorbed$weights) - 1) / sum(absorbed$weights[[1]])
}

# For each factor, a table of how its effects covary with the totals of the rows
# of `block`.
effect_covariances <- function(training, spec, block) {
  core_solve_for_rows(
    training$absorbed,
    absorbed_sizes(spec),
    training$weights,
    block$absorbed
  )
}

# The same variance, exactly. `training` is a promise, which one factor never
# forces.
effect_variances <- function(training, spec, absorbed, block) {
  sizes <- absorbed_sizes(spec)
  if (length(sizes) == 1 || block$rows == 0) {
    return(rough_effect_variances(block, absorbed))
  }
  if (has_exact_leverages(spec)) {
    return(core_effect_variances(
      training$absorbed,
      sizes,
      training$weights,
      block$absorbed
    ))
  }
  variances <- rep(NA_real_, block$rows)
  rows <- which(!breaks_effects(block, absorbed))
  for (batch in split(rows, seq_along(rows) %/% 64)) {
    some <- take_block_rows(block, batch)
    tables <- effect_covariances(training, spec, some)
    variances[batch] <- diag(table_totals(tables, some))
  }
  variances
}

# core_independent_meat(), with the effects' part in each leverage. A row that
# the effects alone fit exactly has no bearing on the slopes.
absorbed_meat <- function(block, spec, solution, residuals, power) {
  view <- kept_view(spec, block, solution)
  own <- weigh(core_row_variances(view, solution$triangle, NULL), block$weights)
  h <- own +
    if (power == 0) {
      least_effect_leverages(block, solution$absorbed)
    } else {
      effect_leverages(block, spec, solution$absorbed)
    }
  exact <- h >= core_leverage_one()
  scaled <- replace(residuals / pmax(1 - h, 0)^(power / 2), exact, 0)
  found <- core_independent_meat(
    view,
    solution$triangle,
    scaled,
    block$weights,
    0L
  )
  list(meat = found$meat, exact_rows = which(exact & own > 1e-10))
}
