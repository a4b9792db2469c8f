# Sends a frame or a stream to the solver that its family and formula need.

glm_of_frame <- function(model, call, options) {
  frame <- model$frame
  y <- frame$values[[1]]
  settled <- settle_joint(model$spec, y, options, options[["parts"]])
  if (inherits(settled$family, "whylm_family")) {
    return(joint_of_frame(model, settled, call, options))
  }
  options["family"] <- list(settled$family)
  settled <- settle_family(settled$spec, y, options)
  spec <- settled$spec
  check_ols_size(spec, length(frame$row_names))
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  fitter <- if (is.null(spec$absorbed)) fit_likelihood else fit_counts
  found <- fitter(block, counted, spec, settled$family, call, options$firth)
  fit <- found$fit
  rows <- found$rows
  training <- glm_training_fields(frame, spec, block)
  training$rows$witness <- glm_witness(fit, block, rows$eta)
  fit <- c(
    fit,
    glm_row_fields(rows, block),
    list(
      assign = spec$assign,
      xlevels = factor_levels(spec, frame$values),
      terms = attr(training$model, "terms"),
      qr = NULL,
      effects = NULL,
      R = NULL,
      formula = NULL,
      data = NULL,
      offset = block$offset,
      contrasts = spec$contrasts,
      transient = model$transient
    ),
    training
  )
  fit$na.action <- frame$na_action
  fit$covariance <- fit_covariance(fit, options$vcov)
  class(fit) <- fit_classes(spec, "whylm_glm", c("glm", "lm"))
  fit
}

glm_of_stream <- function(request, options) {
  choice <- options$vcov
  if (choice$type == "HAC") {
    abort_no_order()
  }
  if (has_bar(request$formula)) {
    abort(
      "streamed",
      "{.fn fit_glm} absorbs fixed effects only for rows in memory.",
      i = "Collect the rows, or add {.code factor(id)} as a term."
    )
  }
  hold_source(request$source)
  stream <- open_stream(
    request$source,
    c(request, trials = TRUE, several = TRUE),
    options$na_action,
    options$contrasts,
    cluster_calls(choice)
  )
  check_ols_size(stream$spec)
  y <- stream$frame$values[[1]]
  if (is.numeric(y) && !has_trials(y) && !is.null(up_to_two_values(y))) {
    # Only a pass can tell whether the rest have these two values too.
    stream_fold(stream)(counted_rows, `+`)
    stream$spec <- settled_spec(stream)
  }
  options$sampled <- TRUE
  settled <- settle_joint(stream$spec, y, options, options[["parts"]])
  if (inherits(settled$family, "whylm_family")) {
    return(joint_of_stream(stream, settled, request, options))
  }
  options["family"] <- list(settled$family)
  settled <- settle_family(settled$spec, y, options)
  spec <- stream$spec <- settled$spec
  fold <- stream_fold(stream)
  shift <- choose_shift(spec, sample_block(stream))
  found <- solve_glm(fold, spec, settled$family, shift, options$firth)
  fit <- glm_fields(fold, found, request$call)
  fit$covariance <- fold_covariance(fit, fold, NULL, choice)
  fit <- with_stream_fields(fit, fold, stream, request)
  structure(fit, class = c("whylm_glm", "whylm_stream", "whylm_fit"))
}

# The fields that hold a result for each row, from glm_rows().
glm_row_fields <- function(rows, block) {
  by_row <- list(
    residuals = rows$residuals,
    fitted.values = rows$mean,
    linear.predictors = rows$eta,
    weights = rows$weights,
    prior.weights = block$weights %||% rep(1, block$rows),
    y = block$y
  )
  lapply(by_row, name_rows, block$row_names)
}
