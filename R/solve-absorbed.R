# Least squares with absorbed effects. Each column is regressed on the factors'
# indicators, and the slopes are those of what is left: the "within" problem.
#
# The solution is that problem's, with the columns' own means and spreads. Its
# field `absorbed` has, for each factor:
# * `tables`: each column's effects, which less_effects() subtracts.
# * `effects`: the model's own. They are NA for a level without weight.
# * `weights` and `counts`: each level's total weight, and its rows.
# * `means`: the mean effect.
# * `null`: values that add up to zero just for a row whose levels the data
#   connects. NULL for a single factor.
# It also has the `rank` of the indicators and whether that `is_exact`, and the
# response's sum of `squares` within the effects.

# A column is determined by the effects once they leave this much of its spread:
# a few roundings for a single factor, or what the iteration may leave.
within_noise <- c(exact = 5e-14, iterative = 1e-10)

# With three factors or more, the rank takes a dense factorisation of all but
# the largest.
most_ranked_levels <- 1000

level_sums <- function(block, sizes, values) {
  Map(core_level_sums, block$absorbed, sizes, list(values))
}

absorb_block <- function(block, spec, shift) {
  sizes <- absorbed_sizes(spec)
  weights <- block$weights
  view <- response_view(spec, block, shift = shift)
  found <- core_absorb(view, block$absorbed, sizes, weights)
  found$rows <- as.double(block$rows)
  found$weights <- if (is.null(weights)) {
    lapply(Map(tabulate, block$absorbed, sizes), as.double)
  } else {
    level_sums(block, sizes, weights)
  }
  found
}

# Only a single factor can be absorbed in parts, since its effects are means.
merge_absorbed <- function(a, b) {
  weights <- a$weights[[1]] + b$weights[[1]]
  at <- which(b$weights[[1]] > 0)
  table <- a$tables[[1]]
  shares <- rep(b$weights[[1]][at] / weights[at], each = nrow(table))
  table[, at] <- table[, at] + shares * (b$tables[[1]][, at] - table[, at])
  list(
    tables = list(table),
    rows = a$rows + b$rows,
    sums = a$sums + b$sums,
    squares = a$squares + b$squares,
    weights = list(weights)
  )
}

within_factor_block <- function(block, spec, tables) {
  columns <- seq_len(length(spec$names) + 1)
  view <- less_effects(response_view(spec, block), block, tables, columns)
  core_factorise(view, block$weights)
}

# Solves a `factor` that has no constant, within so many absorbed `factors`. The
# core expects one before the response, to which these columns are orthogonal.
# It takes a column's rounding error to be 16 ulps of its shift.
solve_centred <- function(factor, weight, means, spreads, factors, rows) {
  last <- ncol(factor)
  whole <- diag(sqrt(weight), last + 1)
  whole[-last, -last] <- factor
  noise <- c(0, within_noise)[[min(factors, 2) + 1]] /
    (16 * .Machine$double.eps)
  sizes <- append(abs(means) + noise * spreads, 0, last - 1)
  core_solve(whole, sizes, FALSE, rows)
}

# The effects on a combination of the columns.
table_effects <- function(absorbed, multipliers) {
  Map(
    function(table, weights) {
      replace(c(crossprod(multipliers, table)), weights == 0, NA)
    },
    absorbed$tables,
    absorbed$weights
  )
}

# The slopes and effects, before anything is counted.
solve_within <- function(fold, spec, shift) {
  found <- fold(absorb_block, merge_absorbed, spec = spec, shift = shift)
  tables <- found$tables
  factor <- fold(
    within_factor_block,
    core_merge_factors,
    spec = spec,
    tables = tables
  )
  weight <- sum(found$weights[[1]])
  means <- found$sums / weight
  spreads <- sqrt(pmax(found$squares / weight - means^2, 0))
  means <- means + shift

  last <- ncol(factor)
  solution <- solve_centred(
    factor,
    weight,
    means,
    spreads,
    length(tables),
    found$rows
  )
  solution <- amend_solution(
    solution,
    shift = numeric(last),
    means = means,
    spreads = spreads,
    constant = numeric(),
    column_norms = sqrt(colSums(solution$triangle^2)),
    conditioning = 1
  )
  effects <- table_effects(found, residual_multipliers(solution))
  amend_solution(
    solution,
    absorbed = list(
      tables = tables,
      effects = effects,
      weights = found$weights,
      squares = sum(factor[, last]^2)
    )
  )
}

counts_block <- function(block, spec) {
  block <- weighted_rows_only(block)
  list(
    counts = Map(tabulate, block$absorbed, absorbed_sizes(spec)),
    log_weights = sum(log(block$weights %||% 1)),
    offset = offset_factor(block)
  )
}

# The fields that counts_block() reads, for the rows that have weight.
weighted_rows_only <- function(block) {
  weighted_rows(block[intersect(
    c("rows", "row_names", "absorbed", "weights", "y", "offset"),
    names(block)
  )])
}

merge_counts <- function(a, b) {
  list(
    counts = Map(`+`, a$counts, b$counts),
    log_weights = a$log_weights + b$log_weights,
    offset = if (!is.null(a$offset)) core_merge_factors(a$offset, b$offset)
  )
}

# For the levels of factors `a` and `b`, a number that connected ones share.
level_components <- function(block, sizes, a, b) {
  pair <- c(a, b)
  roots <- core_components(block$absorbed[pair], sizes[pair], block$weights)
  list(roots[seq_len(sizes[[a]])], roots[-seq_len(sizes[[a]])])
}

# The rank of the indicators of the `chosen` factors. Each further factor loses
# a level for each component that it forms with an earlier one. From the third
# on, that can miss dependencies.
indicator_rank <- function(block, sizes, counts, chosen, first_pair = NULL) {
  present <- lapply(counts, `>`, 0)
  others <- sum(sizes[chosen]) - max(sizes[chosen])
  if (length(chosen) > 2 && others <= most_ranked_levels) {
    weights <- if (!is.null(block$weights)) as.double(block$weights > 0)
    rank <- core_indicator_rank(block$absorbed[chosen], sizes[chosen], weights)
    return(list(rank = as.integer(rank), is_exact = TRUE))
  }
  components <- function(a, b) {
    roots <- if (a == 1 && b == 2) first_pair
    roots <- roots %||% level_components(block, sizes, a, b)
    length(unique(roots[[2]][present[[b]]]))
  }
  lost <- vapply(
    chosen[-1],
    function(b) max(vapply(chosen[chosen < b], components, 0L, b)),
    0L
  )
  list(
    rank = sum(vapply(present[chosen], sum, 0L)) - sum(lost),
    is_exact = length(chosen) <= 2
  )
}

# Arbitrary effects, less those that a fit to their totals recovers.
random_null_vector <- function(block, sizes) {
  drawn <- with_own_seed(1, lapply(sizes, stats::runif))
  view <- columns_view(list(row_effects(block, drawn)))
  found <- core_absorb(view, block$absorbed, sizes, block$weights)
  Map(function(a, b) a - c(b), drawn, found$tables)
}

# The first factor carries the constant. Each other one is measured from its
# first level in each component that it forms with that factor.
connect_effects <- function(block, spec, absorbed) {
  sizes <- absorbed_sizes(spec)
  effects <- absorbed$effects
  for (k in rev(seq_along(sizes)[-1])) {
    roots <- level_components(block, sizes, 1, k)
    first <- !duplicated(roots[[2]]) & !is.na(effects[[k]])
    origins <- numeric(sizes[[1]] + sizes[[k]])
    origins[roots[[2]][first]] <- effects[[k]][first]
    effects[[1]] <- effects[[1]] + origins[roots[[1]]]
    effects[[k]] <- effects[[k]] - origins[roots[[2]]]
  }
  absorbed$effects <- effects
  absorbed$null <- if (length(sizes) == 2) {
    list(roots[[1]], -roots[[2]])
  } else {
    random_null_vector(block, sizes)
  }
  all <- seq_along(sizes)
  c(absorbed, indicator_rank(block, sizes, absorbed$counts, all, roots))
}

mean_effects <- function(effects, weights) {
  mean_of <- function(x, w) sum(x * w, na.rm = TRUE) / sum(w)
  unlist(Map(mean_of, effects, weights), use.names = FALSE)
}

# Completes what solve_within() found.
count_within <- function(solution, fold, spec) {
  totals <- fold(counts_block, merge_counts, spec = spec)
  absorbed <- c(solution$absorbed, totals["counts"])
  absorbed <- if (length(spec$absorbed) == 1) {
    c(absorbed, rank = sum(totals$counts[[1]] > 0), is_exact = TRUE)
  } else {
    fold(connect_effects, NULL, spec = spec, absorbed = absorbed)
  }
  absorbed$means <- mean_effects(absorbed$effects, absorbed$weights)
  rows <- sum(as.double(totals$counts[[1]]))
  df <- max(as_count(rows) - length(solution$kept) - absorbed$rank, 0L)
  exact <- solution$exact || df == 0 && absorbed$is_exact
  new_solution(
    amend_solution(solution, exact = exact, sse = solution$sse * !exact),
    rows,
    totals$offset,
    df = df,
    log_weights = totals$log_weights,
    absorbed = absorbed
  )
}

# Least squares, with or without absorbed effects.
solve_linear <- function(fold, spec, shift) {
  if (is.null(spec$absorbed)) {
    return(solve_ols(fold, spec, shift))
  }
  count_within(solve_within(fold, spec, shift), fold, spec)
}

# Which rows of a block have a level without an effect, or levels that the
# training rows never connected.
breaks_effects <- function(block, absorbed) {
  effects <- row_effects(block, absorbed$effects)
  apart <- if (!is.null(absorbed$null)) {
    abs(row_effects(block, absorbed$null)) > 1e-6
  }
  is.na(effects) | is.finite(effects) & (apart %||% FALSE)
}

# What the effects leave of the columns of the matrix `z`.
within_columns <- function(z, block, sizes) {
  view <- columns_view(list(z), core_typical_values(z))
  tables <- core_absorb(view, block$absorbed, sizes, block$weights)$tables
  view$shift <- NULL
  core_materialise(less_effects(view, block, tables, seq_len(ncol(z))))
}
