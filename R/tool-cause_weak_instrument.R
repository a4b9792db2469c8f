# Instruments that hardly move their variable.

# Strength is judged last, under the covariance that the rows call for.
#' @export
inference_checks.whylm_iv <- function(inquiry, first) {
  if (!first) list(find_dependence, find_spread, find_weak_instruments)
}

find_weak_instruments <- function(inquiry) {
  lapply(weak_variables(inquiry$model), weak_instrument_finding, inquiry$model)
}

weak_instrument_finding <- function(name, fit) {
  strength <- fit$covariance$instruments$strength
  at <- match(name, strength$variable)
  column <- match(name, fit$spec$names)
  test <- fit$covariance[["anderson_rubin"]]
  wald <- t_table(fit$coefficients, coefficient_root(fit), fit$covariance, 0.95)
  owners <- Filter(
    function(columns) column %in% columns,
    feature_columns(fit$spec, "variable")
  )
  inference_finding(
    "weak instrument",
    if (length(owners) == 1) names(owners) else unquote(name),
    c(
      sentence(
        "The instruments explain %s of what the other terms leave of %s, with an
         F of %s (covariance: %s), where %s is the least to rely on. So its
         estimate leans towards that of least squares, and Wald's interval of %s
         to %s may mislead.",
        format_percent(strength$partial_r_squared[[at]], 1),
        unquote(name),
        format_number(strength$statistic[[at]]),
        fit$covariance$label,
        least_strength,
        format_number(wald$lower[[column]]),
        format_number(wald$upper[[column]])
      ),
      if (!is.null(test)) {
        sentence(
          "The Anderson-Rubin 95%% interval, which allows for that, is %s.",
          describe_set(anderson_rubin_set(test, 0.95))
        )
      }
    ),
    code = c(
      "# No refit makes them stronger. This shows what the data supports:",
      "summary(revise(.fit))"
    ),
    plot = first_stage_picture(fit, column)
  )
}

# The column against its projection, both beyond the exogenous terms.
first_stage_picture <- function(fit, column) {
  stages <- fit$stages
  whole <- stages$whole
  axes <- stages$axes
  at <- fit$spec$instruments$regressors[[column]]
  effects <- stages$coordinates[axes, at] * (axes %in% stages$excluded)
  moved <- unit_combinations(stages, whole$kept[axes]) %*%
    backsolve(whole$triangle, effects, length(axes))
  combinations <- cbind(moved, moved + first_stage_residuals(fit, column))
  block <- training_block(fit)
  values <- combination_values(block, fit$spec, whole, combinations)
  name <- unquote(fit$spec$names[[column]])
  new_picture(
    values[, 1],
    values[, 2],
    c("What the instruments predict", paste(name, "beyond the other terms"))
  )
}
