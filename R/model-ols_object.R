# Solves a model frame, and builds the fit's fields.

# The fields that fits in memory and fits to chunks share.
ols_fields <- function(solution, spec, call, singular) {
  coefficients <- reported_coefficients(solution, spec, singular)
  solution <- amend_solution(
    solution,
    predictor = coefficients$shifted,
    reported = unname(coefficients$raw)
  )
  list(
    coefficients = coefficients$raw,
    rank = length(solution$kept) + (solution$absorbed$rank %||% 0L),
    df.residual = solution$df,
    call = call,
    spec = spec,
    solution = solution,
    singular = singular,
    format_version = format_version
  )
}

# With absorbed effects, code written for the `base` classes would go wrong.
fit_classes <- function(spec, own, base = NULL) {
  if (is.null(spec$absorbed)) {
    c(own, "whylm_fit", base)
  } else {
    c("whylm_panel", own, "whylm_fit")
  }
}

factor_levels <- function(spec, values) {
  categorical <- lengths(spec$levels) > 0
  if (any(categorical)) {
    categorical <- categorical & !vapply(values, is.logical, NA)
  }
  spec$levels[categorical]
}

fit_frame <- function(model, call, vcov, singular) {
  spec <- model$spec
  frame <- model$frame
  check_ols_size(spec, length(frame$row_names))
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  shift <- choose_shift(spec, counted)
  solution <- solve_linear(fold_block(counted), spec, shift)

  residuals <- block_residuals(block, spec, solution)
  if (solution$exact) {
    residuals[counted$counted %||% TRUE] <- 0
  }
  fitted <- subtract(block$y, residuals)
  training <- training_fields(frame, spec, block)
  training$rows$witness <- residual_witness(solution)
  fit <- c(
    ols_fields(solution, spec, call, singular),
    list(
      residuals = name_rows(residuals, frame$row_names),
      fitted.values = name_rows(fitted, frame$row_names),
      assign = spec$assign,
      xlevels = factor_levels(spec, frame$values),
      terms = attr(training$model, "terms"),
      qr = NULL,
      effects = NULL,
      transient = model$transient
    ),
    training
  )
  fit$weights <- block$weights
  fit$offset <- block$offset
  fit$contrasts <- spec$contrasts
  fit$na.action <- frame$na_action
  fit$covariance <- fit_covariance(fit, vcov, counted)
  class(fit) <- fit_classes(spec, "whylm_ols", "lm")
  fit
}

# A long result from the core comes on large pages, which cost less to touch
# than R's own.
subtract <- function(a, b) {
  if (length(a) < 1e5) {
    return(a - b)
  }
  core_multiply(columns_view(list(a, b)), c(1, -1))
}

# What check_unchanged() needs to reproduce the residuals.
residual_witness <- function(solution) {
  multipliers <- residual_multipliers(solution)
  size <- sum(
    abs(multipliers) * (solution$spreads + 1e-2 * abs(solution$means))
  )
  list(
    shift = solution$shift,
    multipliers = multipliers,
    tolerance = 1e-12 * sqrt(solution$n) * size
  )
}

# A `fit` that is no lm, with its `training` rows and the fields that other
# packages look for.
with_training <- function(fit, training, model, block) {
  training$rows$witness <- lasso_witness(fit$spec, block, fit$solution)
  fit <- c(
    fit,
    training,
    list(
      terms = attr(training$model, "terms"),
      xlevels = factor_levels(fit$spec, model$frame$values),
      transient = model$transient
    )
  )
  fit$contrasts <- fit$spec$contrasts
  fit$na.action <- model$frame$na_action
  fit
}
