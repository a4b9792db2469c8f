# The Anderson-Rubin set: each coefficient at which the excluded instruments do
# not explain the residuals. It needs no strength of the instruments.
#
# At `centre + scale * t`, their effects on the residuals are `effects[[1]] +
# t * effects[[2]]`, and the covariance of those is the quadratic in `t` whose
# coefficients are `meats`. Under equal noise those are numbers.

# A matrix with a row of `lower` and `upper` ends for each piece of the set.
anderson_rubin_set <- function(test, level) {
  count <- length(test$effects[[1]])
  critical <- count * stats::qf(level, count, test$df) * test$inflation
  product <- if (length(test$meats[[1]]) == 1) crossprod else tcrossprod
  g <- test$effects
  squares <- list(
    product(g[[1]]),
    product(g[[1]], g[[2]]) + product(g[[2]], g[[1]]),
    product(g[[2]])
  )
  # The test accepts where this quadratic is positive definite.
  p <- Map(function(meat, square) critical * meat - square, test$meats, squares)
  ends <- c(-Inf, singular_points(p), Inf)
  inside <- tan((atan(head(ends, -1)) + atan(ends[-1])) / 2)
  accepted <- vapply(
    inside,
    function(t) {
      at <- p[[1]] + t * p[[2]] + t^2 * p[[3]]
      min(eigen(at, symmetric = TRUE, only.values = TRUE)$values) >= 0
    },
    NA
  )
  steps <- diff(c(FALSE, accepted, FALSE))
  test$centre +
    test$scale * cbind(lower = ends[steps > 0], upper = ends[steps < 0])
}

# The real `t` at which a quadratic of matrices is singular: the eigenvalues of
# its companion matrix.
singular_points <- function(p) {
  size <- nrow(p[[1]])
  companion <- rbind(
    cbind(diag(0, size), diag(size)),
    -solve(p[[3]], cbind(p[[1]], p[[2]]), tol = 0)
  )
  roots <- eigen(companion, symmetric = FALSE, only.values = TRUE)$values
  sort(Re(roots[Im(roots) == 0]))
}

# A table of coefficients in which the endogenous one's interval is the shortest
# that holds that set. Without a set, Wald's stays. Instruments that disagree
# shrink the set, which is no precision, so then it holds Wald's too.
with_anderson_rubin <- function(table, test, level) {
  set <- if (!is.null(test) && !is.null(level)) anderson_rubin_set(test, level)
  if (length(set) > 0) {
    j <- test$column
    wald <- c(table$lower[[j]], table$upper[[j]])
    shrunk <- length(test$effects[[1]]) > 1 && diff(range(set)) < diff(wald)
    table$lower[[j]] <- min(set, if (isTRUE(shrunk)) wald)
    table$upper[[j]] <- max(set, if (isTRUE(shrunk)) wald)
  }
  table
}
