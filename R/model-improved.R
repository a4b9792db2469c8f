# A model from improve(), as the tools and predict() see it.
#
# Its `spec`, `model` and `rows` are those of the `original` fit, widened to
# every row and column that the search used, with gaps filled. They only say
# which rows are alike. Predictions come from `additive`: a sum of effects, or a
# `short` fit to an ordinary formula. `errors` are held out, under `validation`,
# and `noise` says how their size varies.

new_improved <- function(wide, inputs, original, ...) {
  block <- training_block(wide)
  spec <- wide$spec
  fields <- fit_fields(wide)
  typical <- function(x) take_rows(x, (block$rows + 1L) %/% 2L)
  fit <- list(
    call = original$call,
    spec = spec,
    model = fields$model,
    rows = list(
      inputs = inputs,
      positions = fields$rows$positions,
      given = fields$rows$given,
      labels = fields$rows$labels
    ),
    solution = solve_ols(fold_block(block), spec, choose_shift(spec, block)),
    fills = lapply(block$variables, function(x) if (!is.null(x)) typical(x)),
    covariance = fields$covariance[c("type", "choice", "clusters", "lag")],
    original = original,
    ...,
    format_version = format_version,
    transient = new_transient(
      env = transient(original)$env,
      data = transient(original)$data
    )
  )
  fit$dropped <- fields[["na.action"]]
  fit$family <- fields[["family"]]
  with_preparation(
    structure(fit, class = c("whylm_improved", "whylm_fit")),
    original
  )
}

# The sum of the effects, less any offset, for rows with these `inputs`.
improved_link <- function(fit, inputs, rows) {
  additive <- fit$additive
  short <- additive[["short"]]
  if (rows == 0) {
    return(numeric())
  }
  if (is.null(short)) {
    values <- measure_values(additive$measures, fit$spec, inputs)
    return(effects_link(additive, values))
  }
  block <- new_rows(short$spec, short_data(fit, inputs, rows), lenient = TRUE)
  pad_rows(model_scorer(short)$predict(block), block)
}

# Rows for a short formula. It provides only for gaps that the training rows
# had, so others take a typical value.
short_data <- function(fit, inputs, rows) {
  fills <- fit$additive$fills
  for (name in intersect(names(fills), names(inputs))) {
    x <- inputs[[name]]
    fill <- fills[[name]]
    if (is.factor(x) || is.factor(fill)) {
      fill <- as.character(fill)
    }
    if (is.factor(x)) {
      levels(x) <- union(levels(x), fill)
    }
    inputs[[name]] <- replace(x, is.na(x) | is.infinite(x), fill)
  }
  new_data_frame(c(inputs, .offset = list(numeric(rows))), seq_len(rows))
}

# Every row of `newdata` as a block, whatever its gaps and levels.
improved_rows <- function(fit, newdata, response) {
  if (is.null(newdata)) {
    return(training_block(fit))
  }
  spec <- fit$spec
  frame <- new_frame(spec, newdata, response, lenient = TRUE)
  for (i in spec$predictors) {
    x <- frame$values[[i]]
    gaps <- rows_where(x, function(x) is.na(x) | is.infinite(x))
    if (length(gaps) > 0 && is.matrix(x)) {
      frame$values[[i]][gaps, ] <- rep(fit$fills[[i]], each = length(gaps))
    } else if (length(gaps) > 0) {
      frame$values[[i]][gaps] <- fit$fills[[i]]
    }
  }
  asked_block(spec, frame)
}

improved_eta <- function(fit, block) {
  add_offset(improved_link(fit, block$inputs, block$rows), block)
}

#' @export
predict_rows.whylm_improved <- function(
  fit,
  newdata = NULL,
  response = "none"
) {
  block <- improved_rows(fit, newdata, response)
  prediction <- on_response_scale(fit$additive$scale, improved_eta(fit, block))
  block <- amend_block(block, prediction = prediction)
  if (anyNA(prediction)) {
    take_block_rows(block, which(!is.na(prediction)))
  } else {
    block
  }
}

#' @export
held_out.whylm_improved <- function(fit, block, validation) {
  residuals <- block$y - predict_rows(fit)$prediction
  note <- "The search for the model is repeated in each fold."
  if (validation$default || is.null(validation$folds)) {
    return(new_held_out(residuals, fit$errors, fit$validation, note))
  }
  problem <- improvement_problem(
    fit,
    fit$rows$inputs,
    fit$validation,
    fit$max_terms,
    fit[["monotone"]]
  )
  predictions <- held_out_stages(problem, validation)
  new_held_out(
    residuals,
    block$y - predictions[, ncol(predictions)],
    validation,
    note
  )
}

#' @export
least_squares_fit.whylm_improved <- function(fit, purpose) {
  NULL
}

# A fit like the model's own to other columns, which `data` holds for its rows.
fit_like <- function(fit, formula, data) {
  block <- training_block(fit)
  clusters <- fit$covariance$clusters
  data$.weights <- block$weights
  data$.cluster <- if (length(clusters) > 0) {
    dependent_groups(fit$covariance, amend_block(block, clusters = clusters))
  }
  data$.offset <- block$offset
  arguments <- list(
    formula = formula,
    data = quote(data),
    family = fit[["family"]],
    weights = if (!is.null(block$weights)) quote(.weights),
    offset = if (!is.null(block$offset)) quote(.offset),
    vcov = if (length(clusters) > 0) ~.cluster else fit$covariance$type
  )
  fitter <- if (is.null(fit[["family"]])) fit_ols else fit_glm
  data <- new_data_frame(data, block$row_names)
  found <- do.call(fitter, without_nulls(arguments))
  found$call <- fit$call
  attr(found$spec$terms, "removed") <- c(
    removed_columns(fit),
    ".cluster",
    ".weights"
  )
  found
}
