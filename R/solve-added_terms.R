# The scorer of terms: what they would add to a least-squares fit.

# The `triangle` is that of the `view`'s weighted columns, with any `ridge`.
new_base_fit <- function(view, triangle, weights, residuals, ridge = 0) {
  as.list(environment())
}

# Columns are scored this many numbers at a time, which bounds the memory.
most_scored_values <- 1e7

# For each of a list of `terms`, whose matrix is `columns(term)`: by how much it
# alone would cut the sum of `squares`, and how many `ranks` it would add.
term_gains <- function(base, terms, columns = identity) {
  gains <- list(squares = numeric(), ranks = numeric())
  waiting <- list()
  for (k in seq_along(terms)) {
    waiting <- c(waiting, list(columns(terms[[k]])))
    if (k == length(terms) || sum(lengths(waiting)) > most_scored_values) {
      widths <- vapply(waiting, NCOL, 0)
      gains <- Map(
        c,
        gains,
        core_term_gains(base, columns_view(waiting), widths)
      )
      waiting <- list()
    }
  }
  gains
}

# The positions of the `most` terms that gain most, in their own order.
strongest_terms <- function(base, terms, most, columns = identity) {
  if (length(terms) <= most) {
    return(seq_along(terms))
  }
  sort(top_positions(term_gains(base, terms, columns)$squares, most))
}

# The coefficients of the base fit's columns when `z` is the response.
regress_on_base <- function(base, z) {
  totals <- core_cross(base$view, weigh(z, base$weights))
  backsolve(base$triangle, backsolve(base$triangle, totals, transpose = TRUE))
}

# What the columns `z` add, row by row, which may be nothing. `basis` is
# weighted-orthonormal, and equals (z - X slopes) rotation. A direction is new
# if it keeps a `tolerance` of the columns' `sizes`. A second pass recovers the
# digits that an ill-conditioned fit loses.
added_basis <- function(base, z, sizes = NULL, tolerance = 1e-9, passes = 1) {
  sizes <- sizes %||% sqrt(diag(core_gram(z, base$weights)))
  sizes[sizes == 0] <- 1
  slopes <- 0
  for (pass in seq_len(passes)) {
    step <- regress_on_base(base, z)
    z <- z - core_multiply(base$view, step)
    slopes <- slopes + step
  }
  small <- svd(core_factorise(z, base$weights) / rep(sizes, each = ncol(z)))
  kept <- small$d > tolerance
  rotation <- small$v[, kept, drop = FALSE] / outer(sizes, small$d[kept])
  list(basis = core_multiply(z, rotation), rotation = rotation, slopes = slopes)
}

# For every pair of some effects, whose `columns` are a list of matrices: the
# sum of the `squares` that the products of their columns would each remove
# alone, and the `widths` of those products. It needs no fit, so it can screen
# thousands of pairs.
pair_gains <- function(columns, weights, residuals) {
  owner <- rep(seq_along(columns), vapply(columns, ncol, 0L))
  x <- do.call(cbind, columns)
  each <- core_cross(x, x * (weights * residuals))^2 /
    pmax(core_gram(x^2, weights), 1e-300)
  list(
    squares = rowsum(t(rowsum(each, owner)), owner),
    widths = tcrossprod(tabulate(owner))
  )
}
