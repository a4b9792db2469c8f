# Reads a plain lm fit as one of ours, from the rows that it stored.

# The frame with its inputs, if the data can still be found and still matches.
recover_lm_frame <- function(fit, stored, data) {
  frame <- unless_refused(evaluate_frame(
    as_model_terms(formula(fit), data, globalenv()),
    data,
    list(weights = fit$call$weights, offset = fit$call$offset)
  ))
  row_names <- attr(stored, "row.names")
  rows <- match(row_names, frame$row_names)
  # A row that `subset` repeats gets a suffix.
  repeated <- sub("[.][0-9]+$", "", row_names[is.na(rows)])
  rows[is.na(rows)] <- match(repeated, frame$row_names)
  if (anyNA(rows)) {
    return(NULL)
  }
  if (!identical(rows, seq_along(frame$row_names))) {
    frame <- take_frame_rows(frame, rows)
    frame$row_names <- row_names
  }
  stored <- stored[
    !names(stored) %in%
      setdiff(attr(frame$terms, "removed"), names(frame$values))
  ]
  same <- function(a, b) identical(a, b) || same_values(a, b)
  if (
    identical(names(frame$values), names(stored)) &&
      all(mapply(same, frame$values, lapply(stored, by_value)))
  ) {
    frame
  }
}

# Without the data, only variables that are plain columns are known as inputs.
stored_lm_frame <- function(fit, stored) {
  terms <- terms(fit)
  values <- lapply(stored, by_value)
  extras <- as.list(fit$call)[intersect(
    c("weights", "offset"),
    names(fit$call)
  )]
  calls <- c(
    as.list(attr(terms, "predvars"))[-1],
    extras[sprintf("(%s)", names(extras)) %in% names(values)]
  )
  names(calls) <- names(values)
  env <- environment(terms)
  is_setting <- function(name) {
    value <- get0(name, env)
    !name %in% names(values) && is.atomic(value) && NROW(value) %in% 1:20
  }
  uses <- lapply(calls, function(call) {
    if (is.symbol(call)) {
      symbols_in(call)
    } else {
      Filter(Negate(is_setting), symbols_in(call))
    }
  })
  environment(terms) <- capture_scope(calls, env, unlist(uses))
  plain <- vapply(calls, is.symbol, NA)
  # Summaries of the training data cannot be frozen without it.
  summaries <- c(
    "mean",
    "sd",
    "median",
    "min",
    "max",
    "sum",
    "quantile",
    "rank"
  )
  given <- nrow(stored) + length(fit$na.action)
  unused <- setdiff(which(plain), c(1, predictor_positions(terms)))
  attr(terms, "removed") <- grep(
    "^[(]",
    names(values)[unused],
    invert = TRUE,
    value = TRUE
  )
  list(
    terms = terms,
    values = values,
    given_rows = if (is.null(fit$call$subset)) given else NA,
    positions = if (!is.null(fit$na.action)) seq_len(given)[-fit$na.action],
    calls = calls,
    uses = uses,
    inputs = setNames(values[plain], unlist(uses[plain])),
    row_wise = !vapply(calls, function(x) any(all.names(x) %in% summaries), NA),
    row_names = attr(stored, "row.names")
  )
}

# Whether a frame that was looked up by name has the fit's predictors.
gives_fitted_values <- function(fit, frame) {
  x <- attempt(model.matrix(terms(fit), frame, fit$contrasts))
  values <- attempt(drop(x %*% replace(coef(fit), is.na(coef(fit)), 0)))
  isTRUE(all.equal(
    unname(values + (fit$offset %||% 0)),
    unname(fit$fitted.values),
    1e-6
  )) &&
    isTRUE(all.equal(stats::model.weights(frame), fit$weights))
}

# The model of an lm or a glm whose frame is `stored`. `...` is for the spec.
stored_model <- function(fit, stored, ...) {
  env <- environment(terms(fit))
  data <- attempt(as_model_data(eval(fit$call$data, env)))
  frame <- recover_lm_frame(fit, stored, data)
  if (is.null(frame)) {
    frame <- stored_lm_frame(fit, stored)
    data <- NULL
  }
  frame$na_action <- fit$na.action
  list(
    frame = frame,
    spec = model_spec(frame, fit$contrasts, check = FALSE, ...),
    transient = new_transient(env = env, data = data)
  )
}

#' @export
convert_model.lm <- function(fit) {
  if (!is_known_model(fit)) {
    return(NextMethod())
  }
  stored <- fit[["model"]] %||% attempt(model.frame(fit))
  y <- attempt(as.double(stored[[1]]))
  if (
    !isTRUE(all.equal(y, as.vector(fit$fitted.values + fit$residuals))) ||
      is.null(fit[["model"]]) && !gives_fitted_values(fit, stored)
  ) {
    abort(
      "data_changed",
      "The rows behind this {.fn lm} fit cannot be recovered.",
      i = "Fit it again with {.fn fit_ols}, or with {.code model = TRUE}."
    )
  }
  model <- stored_model(fit, stored)
  ours <- fit_frame(model, fit$call, list(type = "iid"), "drop")
  if (ours$rank != fit$rank) {
    warn(
      "rank",
      "{.fn lm} kept {fit$rank} columns where {ours$rank} are independent.",
      i = "These results are for the fit with {ours$rank}, from {.fn fit_ols}."
    )
  }
  ours
}
