# Degrees of freedom. Under CR2 or a mixed model, each tested quantity has its
# own.

# Whether each tested quantity has degrees of freedom of its own.
has_own_df <- function(covariance) {
  !is.null(covariance$modes %||% covariance$satterthwaite) &&
    !is.na(covariance$df)
}

# The degrees of freedom for each row of `u`, a combination of the effects, or
# one number for all. Rows that are not `defined` get none.
combination_df <- function(u, covariance, defined = TRUE) {
  if (!has_own_df(covariance)) {
    return(covariance$df)
  }
  if (!is.null(covariance$satterthwaite)) {
    return(replace(satterthwaite_df(u, covariance$satterthwaite), !defined, NA))
  }
  modes <- covariance$modes
  df <- rep(NA_real_, nrow(u))
  multipliers <- core_multiply(u[defined, , drop = FALSE], t(modes$root))
  replace(df, defined, core_wishart_df(modes, t(multipliers), 1L))
}

# The degrees of freedom of Hotelling's T-squared along the columns of `basis`.
hotelling_df <- function(basis, modes) {
  multipliers <- core_multiply(modes$root, basis)
  negative <- utils::tail(seq_len(nrow(modes$loadings)), nrow(modes$root))
  loadings <- t(modes$loadings[negative, , drop = FALSE])
  expected <- core_factorise(core_multiply(loadings, multipliers), NULL)
  core_wishart_df(modes, core_whiten(multipliers, expected), ncol(basis))
}

# Twice a variance's square, over the variance of its estimate.
satterthwaite_df <- function(u, parts) {
  squares <- core_row_squares(u)
  moves <- lapply(parts$moves, function(x) (rowSums((u %*% x) * u) / squares)^2)
  1 / (Reduce(`+`, moves, 0 * squares) / 2 + 1 / parts$df)
}

# Of an F test of the rows of `u`: its mean is that of the average of the
# squared t statistics along their principal axes (Fai and Cornelius, 1996).
denominator_df <- function(u, parts) {
  axes <- svd(u, nu = 0)
  df <- satterthwaite_df(
    t(axes$v[, axes$d > 1e-10 * axes$d[[1]], drop = FALSE]),
    parts
  )
  total <- sum(df / (df - 2))
  if (length(df) == 1) {
    df
  } else if (any(df <= 2)) {
    2
  } else {
    2 * total / (total - length(df))
  }
}
