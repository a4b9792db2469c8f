# Statistics of a least-squares fit as a whole.

# The effects beyond a constant, and the directions or axes that they lie along.
model_effects <- function(fit) {
  solution <- fit$solution
  axes <- seq_along(solution$effects)
  if (length(solution$constant) == 0) {
    axes <- axes[axes > fit$spec$intercept]
    return(list(effects = solution$effects[axes], basis = axes))
  }
  constant <- qr(solution$triangle %*% solution$constant)
  list(
    effects = qr.qty(constant, solution$effects)[-1],
    basis = if (!is.null(fit$covariance$meat)) {
      qr.Q(constant, complete = TRUE)[, -1, drop = FALSE]
    }
  )
}

has_constant_response <- function(solution) {
  last <- length(solution$means)
  solution$spreads[[last]] <= 4e-15 * abs(solution$means[[last]])
}

fit_statistics <- function(fit) {
  solution <- fit$solution
  model <- model_effects(fit)
  explained <- sum(model$effects^2)
  unexplained <- solution$sse / (explained + solution$sse)
  centred <- spans_constant(fit)
  if (is.nan(unexplained) || centred && has_constant_response(solution)) {
    unexplained <- NA_real_
  }
  log_lik <- gaussian_log_lik(solution)
  count <- length(model$effects)
  statistics <- list(
    r.squared = 1 - unexplained,
    adj.r.squared = if (solution$df > 0) {
      1 - unexplained * (solution$n - centred) / solution$df
    } else {
      NA_real_
    },
    log_lik = log_lik,
    aic = 2 * parameter_count(fit) - 2 * log_lik,
    bic = log(solution$n) * parameter_count(fit) - 2 * log_lik,
    f_p_value = NA_real_
  )
  if (count > 0) {
    test <- effect_test(model$effects, model$basis, fit$covariance)
    statistics$fstatistic <- c(
      value = test$statistic,
      numdf = count,
      dendf = test$df_denominator
    )
    statistics$f_p_value <- test$p_value
  }
  statistics
}

condition_number <- function(solution) {
  if (is_singular(solution)) {
    return(Inf)
  }
  unshifted <- solution$triangle
  unshifted[1, ] <- unshifted[1, ] +
    unshifted[[1]] * solution$shift[solution$kept]
  core_triangle_norm(unshifted) * core_triangle_norm(solution$root)
}

residual_diagnostics <- function(residuals, solution) {
  moments <- c(
    omnibus = NA,
    jarque_bera = NA,
    skew = NA,
    kurtosis = NA,
    durbin_watson = NA_real_
  )
  if (!solution$exact && !is.null(residuals)) {
    moments <- c(core_residual_moments(residuals), recursive = TRUE)[names(
      moments
    )]
    moments[is.nan(moments)] <- NA
  }
  p <- core_chi_squared_p_value(moments[1:2], 2)
  c(
    moments[1],
    omnibus_p_value = p[[1]],
    moments[2],
    jarque_bera_p_value = p[[2]],
    moments[3:5],
    condition_number = condition_number(solution)
  )
}

gaussian_log_lik <- function(solution, n = solution$n) {
  if (solution$exact) {
    return(NA_real_)
  }
  (solution$log_weights - n * (log(2 * pi * solution$sse / n) + 1)) / 2
}

# A lasso's search spends more parameters than it selects, by an unknown number.
parameter_count <- function(fit) {
  if (is_selected(fit)) NA_real_ else fit$rank + 1
}
