# A factor is a triangle. With many levels of one variable it is instead a list
# of those `levels` and the triangle of the `rest`, whose size is linear in the
# levels: see src/core/linalg/level_factor.h. The core takes either.

is_finite_factor <- function(factor) {
  is.finite(sum(if (is.list(factor)) unlist(factor, TRUE, FALSE) else factor))
}

# The weighted sum of squares of the last column.
target_squares <- function(factor) {
  if (!is.list(factor)) {
    return(sum(factor[, ncol(factor)]^2))
  }
  levels <- factor$levels
  target_squares(factor$rest) +
    sum((sqrt(levels$totals) * levels$means[, ncol(factor$rest)])^2)
}

# The factor once a combination of the first columns is added to the last.
add_to_target <- function(factor, coefficients) {
  add <- function(x, b) {
    x[, ncol(x)] <- x[, ncol(x)] + x[, seq_along(b), drop = FALSE] %*% b
    x
  }
  if (!is.list(factor)) {
    return(add(factor, coefficients))
  }
  own <- factor$levels$columns
  means <- add(factor$levels$means, coefficients[-own])
  means[, ncol(means)] <- means[, ncol(means)] + coefficients[own]
  factor$levels$means <- means
  factor$rest <- add(factor$rest, coefficients[-own])
  factor
}
