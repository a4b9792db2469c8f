# What the checking and debugging tools share: a least-squares fit with its
# training rows, and exact algebra on its factor.

workbench <- function(fit, purpose) {
  note <- if (inherits(fit, "whylm_lasso") || is.list(fit) && isTRUE(fit[["selected"]])) {
    "This concerns the least-squares refit of the lasso's selection, and takes
     that selection as given."
  }
  if (inherits(fit, "whylm_lasso")) {
    frame_block(fit, purpose)
    fit <- refit_selection(one_solution(fit))
  }
  fit <- as_formula_fit(as_whylm(fit), purpose)
  if (is.na(fit$covariance$df)) {
    fit$covariance <- iid_covariance(fit$solution)
  }
  block <- training_block(fit)
  bench <- list(
    fit = fit, spec = fit$spec, solution = fit$solution, block = block,
    view = kept_view(fit$spec, block, fit$solution), weights = block$weights,
    note = note
  )
  c(bench, leave_one_out(fit, block))
}

check_has_noise <- function(bench, purpose) {
  if (bench$solution$exact || bench$solution$df < 3) {
    abort(
      "exact_fit", "{purpose} needs residuals to study, and this fit is exact or
       has only {bench$solution$df} residual degree{?s} of freedom.",
      i = "Use more rows or fewer terms, and check that no predictor is made from
           the response."
    )
  }
}

# The coefficients of the shifted columns for a vector of totals: (X'WX)^-1 x.
solve_normal <- function(solution, totals) {
  triangle <- solution$triangle
  backsolve(triangle, backsolve(triangle, totals, transpose = TRUE))
}

# The part of each column of `z` that the model's columns do not explain.
residualise <- function(bench, z) {
  passes <- if (bench$solution$conditioning > 1e3) 2 else 1
  for (pass in seq_len(passes)) {
    totals <- core_cross(bench$view, weigh(z, bench$weights))
    z <- z - core_multiply(bench$view, solve_normal(bench$solution, totals))
  }
  z
}

# Weighted-orthonormal columns for what `z` adds to the model, which may be none.
added_basis <- function(bench, z) {
  z <- as.matrix(z) + 0
  if (spans_constant(bench$fit)) {
    z <- z - rep(z[1, ], each = nrow(z))
  }
  sizes <- sqrt(diag(core_gram(z, bench$weights)))
  sizes[sizes == 0] <- 1
  u <- residualise(bench, z)
  small <- svd(core_factorise(u, bench$weights) / rep(sizes, each = ncol(u)))
  kept <- small$d > 1e-8
  rotation <- small$v[, kept, drop = FALSE] / outer(sizes, small$d[kept])
  core_multiply(u, rotation)
}

# The score test that `basis` adds nothing, valid under unequal variances.
robust_score_test <- function(bench, basis) {
  if (ncol(basis) == 0) {
    return(NA_real_)
  }
  scores <- weigh(bench$residuals, bench$weights)
  variances <- scores^2 / pmax(1 - bench$leverages, 1e-10)
  total <- core_cross(basis, scores)
  spectrum <- eigen(core_gram(basis, variances), symmetric = TRUE)
  used <- spectrum$values > 1e-12 * bench$fit$covariance$sigma2
  along <- crossprod(spectrum$vectors[, used, drop = FALSE], total)
  core_chi_squared_p_value(sum(along^2 / spectrum$values[used]), sum(used))
}

# Residuals on one scale: weighted, and corrected for leverage.
scaled_residuals <- function(bench) {
  residuals <- weigh_by_root(bench$residuals, bench$weights)
  residuals / sqrt(replace(1 - bench$leverages, bench$leverages == 1, NA))
}

is_plain_column <- function(x) {
  is.atomic(x) && NCOL(x) == 1 && !is.complex(x) && !is.raw(x)
}

# The names of the inputs that the predictors are made from.
predictor_inputs <- function(spec) {
  unique(unlist(spec$uses[spec$predictors], use.names = FALSE))
}

# The predictors' plain inputs, or the variables whose inputs were not kept.
block_predictors <- function(spec, block) {
  columns <- block$inputs[intersect(predictor_inputs(spec), names(block$inputs))]
  for (i in spec$predictors) {
    name <- names(spec$calls)[[i]]
    if (!is.null(spec$levels[[i]]) && length(spec$uses[[i]]) == 1 &&
          rlang::is_call(spec$calls[[i]], c("factor", "as.factor", "ordered"))) {
      columns[[spec$uses[[i]]]] <- block$variables[[i]]
    } else if (!any(vapply(columns[spec$uses[[i]]], is_known_column, NA))) {
      columns[[name]] <- block$variables[[i]]
    }
  }
  Filter(is_known_column, columns)
}

is_known_column <- function(x) {
  !is.null(x) && is_plain_column(x)
}

# A numeric column with enough distinct values to bend.
is_continuous <- function(x) {
  !is_categorical(x) && length(unique(x[thin(length(x), 2000)])) > 3
}

standardise <- function(x) {
  x <- as.double(x)
  x <- x - mean(x)
  x / max(sqrt(mean(x^2)), .Machine$double.xmin)
}

# The exact effect of adding orthonormal columns: their effects, and the larger
# model's leave-one-out errors.
with_added_basis <- function(bench, basis) {
  effects <- drop(core_cross(basis, weigh(bench$residuals, bench$weights)))
  residuals <- bench$residuals - core_multiply(basis, effects)
  h <- bench$leverages + weigh(core_row_squares(basis), bench$weights)
  list(effects = effects, errors = deleted_errors(residuals, h))
}

# The columns that a variable would have in a model with an intercept.
main_columns <- function(x) {
  if (!is_categorical(x)) {
    return(matrix(standardise(x)))
  }
  codes <- as.integer(code_groups(x)$codes)
  indicators <- matrix(0, length(codes), max(codes))
  indicators[cbind(seq_along(codes), codes)] <- 1
  indicators[, -1, drop = FALSE]
}

product_columns <- function(a, b) {
  a[, rep(seq_len(ncol(a)), ncol(b)), drop = FALSE] *
    b[, rep(seq_len(ncol(b)), each = ncol(a)), drop = FALSE]
}

pairs_of <- function(names) {
  if (length(names) > 1) utils::combn(names, 2, simplify = FALSE)
}

# Orders variables by how much the fit would lose without them.
strongest_first <- function(bench, names) {
  features <- feature_columns(bench$spec, "variable")
  root <- coefficient_root(bench$fit)
  fit <- replace(bench$fit, "covariance", list(iid_covariance(bench$solution)))
  loss <- vapply(names, function(name) {
    test_columns(fit, features[[name]], root)$squares
  }, 0)
  names[order(-loss)]
}
