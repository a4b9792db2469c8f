# Variances and tests of linear combinations u'theta of the effects.

# A robust variance this far below the classical one is rounding error.
vanishing_variance <- 1e-13

# Which rows of `u` lean on noise that the residuals cannot show.
is_blind <- function(along, squares) {
  rowSums(along^2 > 1e-14 * squares) > 0
}

undefined_variance <- function(variance, squares, along, covariance) {
  undefined <- variance < vanishing_variance * covariance$sigma2 * squares
  if (is.null(along)) undefined else undefined | is_blind(along, squares)
}

along_blind <- function(u, covariance) {
  if (!is.null(covariance$blind)) core_multiply(u, covariance$blind)
}

# `variance` is given if it is already known, and only to be checked.
combination_variance <- function(u, covariance, variance = NULL) {
  squares <- core_row_squares(u)
  if (is.null(covariance$meat)) {
    return(covariance$sigma2 * squares)
  }
  variance <- variance %||% rowSums(core_multiply(u, covariance$meat) * u)
  along <- along_blind(u, covariance)
  replace(
    variance,
    undefined_variance(variance, squares, along, covariance),
    NA
  )
}

# The covariance matrix of the combinations, before any is marked undefined.
combination_covariance <- function(u, covariance) {
  if (is.null(covariance$meat)) {
    return(covariance$sigma2 * core_outer_gram(u))
  }
  # `u` is often a triangle, whose zeros cost nothing on the left.
  product <- core_multiply(u, t(core_multiply(u, covariance$meat)))
  (product + t(product)) / 2
}

# The variance of the fitted mean for each row of a block.
prediction_variance <- function(fit, block, covariance = fit$covariance) {
  solution <- fit$solution
  view <- kept_view(fit$spec, block, solution)
  squares <- core_row_variances(view, solution$triangle, NULL)
  if (is.null(covariance$meat)) {
    return(covariance$sigma2 * squares)
  }
  variance <- core_row_variances(view, solution$triangle, covariance$meat)
  along <- if (!is.null(covariance$blind)) {
    core_multiply(view, backsolve(solution$triangle, covariance$blind))
  }
  replace(
    variance,
    undefined_variance(variance, squares, along, covariance),
    NA
  )
}

# Its degrees of freedom for each row, or one number for all.
prediction_df <- function(fit, block, covariance, defined) {
  # The rows are a promise, which only CR2 forces.
  combination_df(whiten(fit, block), covariance, defined)
}

# t tests and intervals for the combinations in the rows of `u`. A zero standard
# error means an exact fit, where there is no noise to test against.
t_table <- function(estimate, u, covariance, level = NULL, null = 0) {
  std_error <- sqrt(combination_variance(u, covariance))
  std_error[!is.finite(estimate)] <- NA
  df <- combination_df(u, covariance, !is.na(std_error))
  statistic <- (estimate - null) / std_error
  statistic[!is.finite(statistic)] <- NA
  table <- list(
    estimate = estimate,
    std_error = std_error,
    statistic = statistic,
    p_value = core_t_p_value(statistic, df)
  )
  if (!is.null(level)) {
    margin <- core_t_critical(level, df) * std_error
    table$lower <- estimate - margin
    table$upper <- estimate + margin
  }
  table$df <- if (has_own_df(covariance)) df
  table
}

# The F test of effects along orthonormal columns of `basis`, or along the axes
# that `basis` lists. It is NA if the covariance is singular along them.
effect_test <- function(effects, basis, covariance, rows = t(basis)) {
  count <- length(effects)
  statistic <- NA_real_
  df <- covariance$df
  testable <- count > 0 && isTRUE(covariance$sigma2 > 0)
  if (testable && is.null(covariance$meat)) {
    statistic <- sum(effects^2) / count / covariance$sigma2
  } else if (testable) {
    if (!is.matrix(basis)) {
      basis <- diag(nrow(covariance$meat))[, basis, drop = FALSE]
    }
    statistic <- robust_f(effects, basis, covariance)
  }
  if (!is.null(covariance$satterthwaite)) {
    df <- if (testable) {
      denominator_df(rows, covariance$satterthwaite)
    } else {
      NA_real_
    }
  } else if (has_own_df(covariance)) {
    wishart <- if (!is.na(statistic)) hotelling_df(basis, covariance$modes)
    df <- if (isTRUE(wishart > count - 1)) wishart - count + 1 else NA_real_
    statistic <- statistic * df / (df + count - 1)
  }
  list(
    statistic = statistic,
    df = count,
    df_denominator = df,
    p_value = core_f_p_value(statistic, count, df),
    squares = sum(effects^2)
  )
}

robust_f <- function(effects, basis, covariance) {
  count <- length(effects)
  u <- t(basis)
  along <- along_blind(u, covariance)
  if (!is.null(along) && any(is_blind(along, 1))) {
    return(NA_real_)
  }
  variance <- combination_covariance(u, covariance)
  root <- suppressWarnings(chol(
    variance,
    pivot = TRUE,
    tol = 1e-11 * max(variance, covariance$sigma2)
  ))
  if (
    attr(root, "rank") < count ||
      max(variance) < vanishing_variance * covariance$sigma2
  ) {
    return(NA_real_)
  }
  sum(backsolve(root, effects[attr(root, "pivot")], transpose = TRUE)^2) / count
}

# The Wald test that the combinations in the rows of `u`, which have the values
# `estimates`, are all zero. Redundant rows count once, and what the first
# `skip` rows span is left out.
wald_test <- function(u, estimates, covariance, skip = 0) {
  decomposition <- if (nrow(u) > 0) qr(t(u), tol = 1e-12)
  independent <- decomposition$pivot[seq_len(decomposition$rank %||% 0)]
  used <- which(independent > skip)
  effects <- if (length(used) > 0) {
    backsolve(
      decomposition$qr,
      estimates[independent],
      length(independent),
      transpose = TRUE
    )[used]
  }
  # The basis and its rows are promises, which a classical covariance never
  # forces.
  effect_test(
    effects,
    qr.Q(decomposition)[, used, drop = FALSE],
    covariance,
    t(
      qr.Q(decomposition)[, used, drop = FALSE] %*%
        qr.R(decomposition)[used, used, drop = FALSE]
    )
  )
}

# Rows of shifted columns as unit vectors among the effects.
effect_directions <- function(rows, solution) {
  directions <- backsolve(solution$triangle, t(rows), transpose = TRUE)
  directions / rep(sqrt(colSums(directions^2)), each = nrow(directions))
}

coefficient_table <- function(fit, level = NULL, root = coefficient_root(fit)) {
  table <- t_table(fit$coefficients, root, fit$covariance, level)
  with_anderson_rubin(table, fit$covariance[["anderson_rubin"]], level)
}

# A summary's matrix, from the `columns` of such a table.
coefficient_matrix <- function(columns, aliased, covariance) {
  tests <- if (identical(covariance$df, Inf)) {
    c("z value", "Pr(>|z|)")
  } else {
    c("t value", "Pr(>|t|)")
  }
  columns <- columns[1:6]
  names(columns) <- c("Estimate", "Std. Error", tests, "lower", "upper")
  do.call(cbind, columns)[!aliased, , drop = FALSE]
}
