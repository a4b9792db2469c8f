# Whether another model predicts the response that it is compared with.

response_formula <- function(response, data) {
  if (rlang::is_string(response)) {
    if (!response %in% names(data)) {
      abort_absent_column(response, names(data), "column", "`data`")
    }
    return(stats::as.formula(call("~", as.symbol(response), 1), baseenv()))
  }
  if (!inherits(response, "formula") || length(response) != 2) {
    abort(
      "argument",
      "{.arg response} must be a column's name, or a formula like
       {.code ~ log(price)}."
    )
  }
  stats::as.formula(call("~", response[[2]], 1), environment(response))
}

# The code for the response as the model saw it, for messages and formulas.
trained_response <- function(model) {
  model_formula(model)[[2]]
}

# A response such as scale(y) takes its centre and scale from the training rows.
as_trained <- function(formula, model, data) {
  response <- formula[[2]]
  if (is.symbol(response) || !identical(response, trained_response(model))) {
    return(formula)
  }
  calls <- attr(model_field(model, "terms"), "predvars")
  formula[[2]] <- calls[[2]] %||% response
  frame <- evaluate_frame(
    as_model_terms(formula, data, baseenv()),
    data,
    list()
  )
  if (
    !identical(frame$calls[[1]], formula[[2]]) &&
      !rlang::is_call(calls[[2]], "scale") ||
      !frame$row_wise[[1]]
  ) {
    abort(
      "argument",
      "{.code {as_code(response)}} depends on the training rows, and would be
       computed from these.",
      i = "Write {.arg response} with the training rows' figures as numbers."
    )
  }
  formula
}

# A model of log(y) predicts log(y), whatever it is compared with. Another
# column may be a better record of the same response, unless it has the same
# ranks.
check_same_response <- function(model, response, data, y) {
  own <- attr(model_field(model, "terms"), "predvars")[[2]] %||%
    trained_response(model)
  if (!is_rival_response(own, response, data)) {
    return()
  }
  env <- environment(model_formula(model)) %||% globalenv()
  theirs <- attempt(eval(own, data, env))
  if (is.null(theirs) || same_values(theirs, y) || is_recoding(theirs, y)) {
    return()
  }
  related <- are_related(own, response, theirs, y)
  if (related) {
    abort_other_response(own, response, "The model predicts")
  }
}

is_rival_response <- function(own, response, data) {
  !is.null(own) &&
    all(all.vars(own) %in% names(data)) &&
    !identical(own, response)
}

are_related <- function(own, response, theirs, y) {
  any(all.vars(own) %in% all.vars(response)) ||
    is.numeric(theirs) && is.numeric(y) && same_values(rank(theirs), rank(y))
}

# Two classes under other names are matched up later.
is_recoding <- function(theirs, y) {
  is.factor(theirs) &&
    is.null(dim(y)) &&
    identical(match(theirs, theirs), match(y, y)) ||
    is.logical(y) && same_values(theirs, y + 0)
}

abort_other_response <- function(own, response, opening) {
  abort(
    "argument",
    "{opening} {.code {as_code(own)}}, not {.code {as_code(response)}}.",
    i = "Give {.code response = ~ {as_code(own)}}, or a {.arg predict} function
         that converts its predictions."
  )
}

# For a model that keeps no formula: predictions that are useless for the
# response, and good for its log, are of its log.
check_untransformed <- function(predictions, y, response) {
  misses <- function(y) mean((y - predictions)^2) / mean((y - mean(y))^2)
  if (min(y) < 0 || !isTRUE(misses(y) > 1)) {
    return()
  }
  forms <- c("log", "log1p", "log10", "log2", "sqrt")
  fits <- vapply(forms, function(form) misses(get(form, baseenv())(y)), 0)
  if (any(fits < 1, na.rm = TRUE)) {
    own <- call(names(which.min(fits)), response)
    abort_other_response(own, response, "The predictions are on the scale of")
  }
}
