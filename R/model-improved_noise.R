# Prediction intervals for an improved model. The size of its held-out errors is
# itself a sum of effects, of the variables and of the prediction. The errors,
# divided by that size, then give conformal quantiles.

# That sum of effects, with each row's `prediction`, scaled error as `score`,
# and `mass` in the quantiles. NULL for classes, or if no error is known.
noise_model <- function(fit) {
  block <- training_block(fit)
  at <- searched_rows(which(is.finite(fit$errors)))
  if (inherits(outcome_of(fit), "whylm_probability") || length(at) == 0) {
    return(NULL)
  }
  weights <- (block$weights %||% rep(1, block$rows))[at]
  # Other weights count rows, and say nothing of their noise.
  precisions <- if (is.null(fit$spec[["weight_kind"]])) weights else 1
  errors <- fit$errors[at] * sqrt(precisions)
  predictions <- block$y[at] - fit$errors[at]
  measures <- fit$additive$measures
  inputs <- lapply(fit$rows$inputs, take_rows, block[["counted"]][at] %||% at)
  noise <- list(
    floor = if (min(block$y) >= 0) 0 else -Inf,
    # An amount's noise is most often near a power of it.
    origin = if (min(predictions) > 0) min(predictions) / 2,
    prediction = predictions,
    mass = weights / precisions / mean(weights / precisions)
  )
  rows <- list(
    values = noise_values(noise, fit, inputs, predictions),
    y = abs(errors) + 0.01 * mean(abs(errors)) + 1e-100,
    weights = noise$mass,
    offset = numeric(length(at)),
    classes = FALSE
  )
  axes <- measure_axes(c(measures, new_measure("", NULL, "number")), rows)
  model <- curve_stage(plain_stage(axes, rows, stats::Gamma("log")), rows)
  model <- fit_effects(model, rows, 2)
  noise$score <- errors / exp(left_out_eta(model, rows))
  noise$range <- range(model$eta) + c(0, log(2))
  noise$effects <- lapply(model$effects, `[`, c("at", "columns", "slopes"))
  c(noise, model[c("axes", "constant")])
}

noise_values <- function(noise, fit, inputs, predictions) {
  if (!is.null(noise$origin)) {
    predictions <- log(pmax(predictions, noise$origin))
  }
  values <- measure_values(fit$additive$measures, fit$spec, inputs)
  c(values, list(predictions))
}

# Columns fit, lwr and upr for the rows of a `block`.
improved_bounds <- function(fit, block, predictions, level, weights) {
  # A fit from before format 3 has none stored.
  noise <- fit[["noise"]] %||% noise_model(fit)
  if (is.null(noise)) {
    abort(
      "argument",
      "A prediction interval needs a number to predict, and this model gives the
       probability of a class.",
      i = "Leave out {.arg interval}: the probability says how sure it is."
    )
  }
  bounds <- cbind(fit = predictions, lwr = predictions, upr = predictions)
  if (block$rows == 0) {
    return(bounds)
  }
  values <- noise_values(noise, fit, block$inputs, predictions)
  logs <- effects_link(noise, values)
  sizes <- exp(pmin(pmax(logs, noise$range[[1]]), noise$range[[2]])) /
    sqrt(new_row_weights(fit, block, weights) %||% 1)
  widths <- sizes * local_quantiles(noise, predictions, level)
  floor <- ifelse(predictions >= noise$floor, noise$floor, -Inf)
  bounds[, -1] <- pmax(predictions + widths, floor)
  bounds
}
