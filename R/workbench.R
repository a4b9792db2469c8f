# What the checking and debugging tools share: a least-squares fit with its
# training rows, and exact algebra on its factor.

# Without `leverages`, the bench has no leave-one-out results and costs less.
workbench <- function(fit, purpose, leverages = TRUE) {
  selected <- inherits(fit, "whylm_lasso") ||
    is.list(fit) && isTRUE(fit[["selected"]])
  if (inherits(fit, "whylm_lasso")) {
    frame_block(fit, purpose)
    fit <- refit_selection(one_solution(fit))
  }
  fit <- as_formula_fit(as_whylm(fit), purpose)
  if (is.na(fit$covariance$df)) {
    fit$covariance <- iid_covariance(fit$solution)
  }
  block <- training_block(fit)
  block$clusters <- fit$covariance$clusters
  bench <- new_bench(fit, block, leverages)
  bench$note <- if (selected) {
    "This concerns the least-squares refit of the lasso's selection, and takes
     that selection as given."
  }
  bench
}

new_bench <- function(fit, block, leverages = TRUE) {
  c(
    list(
      fit = fit,
      spec = fit$spec,
      solution = fit$solution,
      block = block,
      view = kept_view(fit$spec, block, fit$solution),
      weights = block$weights,
      groups = dependent_groups(fit$covariance, block)
    ),
    if (leverages) {
      leave_one_out(fit, block)
    } else {
      list(residuals = take_rows(fit$residuals, block$counted))
    }
  )
}

# Codes for sets of rows whose noise the fit's covariance lets be correlated.
dependent_groups <- function(covariance, block) {
  if (covariance$type == "cluster") {
    codes <- lapply(block$clusters, function(ids) {
      as.integer(code_groups(ids)$codes)
    })
    codes[[which.min(vapply(codes, max, 0))]]
  } else if (!is.null(covariance$lag)) {
    as.integer(ceiling(seq_len(block$rows) / (covariance$lag + 1)))
  }
}

# The bench's model on other rows of its block, or with further columns.
solve_bench <- function(bench, block, spec = bench$spec) {
  block$counted <- NULL
  fold <- fold_block(block)
  solution <- solve_ols(fold, spec, choose_shift(spec, block))
  fit <- ols_fields(solution, spec, bench$fit$call, "drop")
  fit$residuals <- block_residuals(block, spec, solution)
  fit$transient <- new_transient()
  choice <- bench$fit$covariance$choice %||% list(type = "iid")
  fit$covariance <- estimate_covariance(fold, block, spec, solution, choice)
  c(new_bench(fit, block), list(note = bench$note))
}

# The data's columns for the rows of the bench.
bench_data <- function(bench, data = NULL) {
  data <- training_data(bench$fit, data)
  columns <- lapply(data, take_rows, bench$block$counted)
  structure(
    new_data_frame(columns, bench$block$row_names),
    note = attr(data, "note")
  )
}

check_has_noise <- function(bench, purpose) {
  if (bench$solution$exact || bench$solution$df < 3) {
    abort(
      "exact_fit",
      "{purpose} needs residuals to study, and this fit is exact or
       has only {bench$solution$df} residual degree{?s} of freedom.",
      i = "Use more rows or fewer terms, and check that no predictor is made
           from the response."
    )
  }
}

# Rows of a block in the coordinates where the training columns are orthonormal.
whiten <- function(bench, block) {
  core_whiten(
    kept_view(bench$spec, block, bench$solution),
    bench$solution$triangle
  )
}

# The coefficients of the shifted columns when `z` is the response.
regress_on_model <- function(bench, z) {
  triangle <- bench$solution$triangle
  totals <- core_cross(bench$view, weigh(z, bench$weights))
  backsolve(triangle, backsolve(triangle, totals, transpose = TRUE))
}

# What the columns `z` add to the model, which may be nothing. `basis` is
# weighted-orthonormal, and equals (z - origin - X slopes) rotation.
added_columns <- function(bench, z) {
  origin <- z[1, ] * spans_constant(bench$fit)
  u <- core_materialise(columns_view(list(z), origin))
  sizes <- sqrt(diag(core_gram(u, bench$weights)))
  sizes[sizes == 0] <- 1
  slopes <- 0
  for (pass in seq_len(1 + (bench$solution$conditioning > 1e3))) {
    step <- regress_on_model(bench, u)
    u <- u - core_multiply(bench$view, step)
    slopes <- slopes + step
  }
  small <- svd(core_factorise(u, bench$weights) / rep(sizes, each = ncol(u)))
  kept <- small$d > 1e-9
  rotation <- small$v[, kept, drop = FALSE] / outer(sizes, small$d[kept])
  list(
    basis = core_multiply(u, rotation),
    rotation = rotation,
    origin = origin,
    slopes = slopes
  )
}

# The exact result of adding orthonormal columns: their effects, the larger
# model's leave-one-out errors, and a p-value.
with_added_basis <- function(bench, basis) {
  if (ncol(basis) == 0) {
    return(list(effects = numeric(), errors = bench$errors, p_value = NA_real_))
  }
  effects <- drop(core_cross(basis, weigh(bench$residuals, bench$weights)))
  added <- weigh(core_row_squares(basis), bench$weights)
  errors <- deleted_errors(
    bench$residuals - core_multiply(basis, effects),
    bench$leverages + added
  )
  # A row that only the new columns fit is predicted as it was before.
  alone <- which(is.na(errors))
  errors[alone] <- bench$errors[alone]
  list(
    effects = effects,
    errors = errors,
    p_value = added_p_value(bench, basis, effects, errors, added)
  )
}

# The larger of the classical p-value and a robust one. That one is HC3,
# clustered if the fit is, with as many degrees of freedom as rows effectively
# bear on it.
added_p_value <- function(bench, basis, effects, errors, added_leverages) {
  count <- length(effects)
  df <- bench$solution$df - count
  sigma2 <- max(
    bench$solution$sse - sum(effects^2),
    1e-16 * bench$solution$sse
  ) /
    df
  scores <- weigh(replace(errors, is.na(errors), 0), bench$weights)
  if (is.null(bench$groups)) {
    meat <- core_gram(basis, scores^2)
  } else {
    meat <- core_gram(core_group_sums(basis, bench$groups, scores), NULL)
    added_leverages <- rowsum(added_leverages, bench$groups)
  }
  robust <- effect_f(
    effects,
    seq_len(count),
    list(meat = meat, sigma2 = sigma2)
  )
  max(core_f_p_value(
    c(sum(effects^2) / count / sigma2, robust),
    count,
    c(df, min(df, count^2 / sum(added_leverages^2)))
  ))
}

# Residuals on one scale: weighted, and corrected for leverage.
scaled_residuals <- function(bench) {
  residuals <- weigh_by_root(bench$residuals, bench$weights)
  residuals / sqrt(replace(1 - bench$leverages, bench$leverages == 1, NA))
}

# Evaluates `code` under its own seed, and leaves the user's random stream
# alone.
with_own_seed <- function(seed, code) {
  saved <- get0(".Random.seed", globalenv(), inherits = FALSE)
  on.exit(
    if (is.null(saved)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", saved, globalenv())
    }
  )
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  code
}
