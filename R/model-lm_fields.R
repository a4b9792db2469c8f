# Being an lm: the fields that other code reads, built on first use.

lazy_field <- function(fit, name, exact) {
  fields <- fit_fields(fit)
  # A fit to a source has no rows, nor has the bare list that add1() makes.
  if (is.null(fields[["model"]])) {
    return(.subset2(fields, name, exact = exact))
  }
  switch(
    name,
    qr = cached(fit, "qr", linpack_qr(fit)),
    effects = cached(fit, "effects", linpack_effects(fit)),
    terms = public_terms(fit),
    model = stored_model_frame(fit),
    # lmtest's tests refit these columns, and would leave out absorbed effects.
    x = if (is.null(fields$spec$absorbed)) {
      .subset2(fields, name, exact = exact)
    } else {
      model.matrix(fit)
    },
    .subset2(fields, name, exact = exact)
  )
}

#' @export
`$.whylm_ols` <- function(x, name) {
  if (name == "call") {
    return(call_for(x, sys.parent()))
  }
  lazy_field(x, name, exact = FALSE)
}

#' @importFrom stats getCall
#' @export
getCall.whylm_ols <- function(x, ...) {
  call_for(x, sys.parent())
}

# step() writes the terms into a fit, and their environment would be saved.
# nolint start: object_name_linter.
#' @export
`$<-.whylm_ols` <- function(x, name, value) {
  if (name == "formula" && identical(value, x$terms)) {
    return(x)
  }
  if (name == "call" && is.call(value) && inherits(value$formula, "formula")) {
    attributes(value$formula) <- NULL
  }
  x[[name]] <- value
  x
}
# nolint end

#' @export
`[[.whylm_ols` <- function(x, i, ..., exact = TRUE) {
  name <- if (is.numeric(i)) names(x)[i] else i
  if (length(i) == 1 && !is.na(name)) {
    lazy_field(x, name, exact)
  } else {
    NextMethod()
  }
}

public_terms <- function(fit) {
  terms <- .subset2(fit, "terms")
  environment(terms) <- cached(fit, "formula_env", fit_environment(fit))
  terms
}

stored_model_frame <- function(fit) {
  frame_block(fit)
  model <- .subset2(fit, "model")
  attr(model, "terms") <- fit$terms
  if (!is.null(fit$spec$absorbed)) {
    names <- sub("^\\(absorbed (.*)\\)$", "\\1", names(model))
    names(model) <- ifelse(duplicated(names), names(model), names)
  }
  model
}

# LINPACK's n-by-p form, with our rank and pivot. A zero tolerance stops it from
# pivoting on its own.
linpack_qr <- function(fit, block = training_block(fit)) {
  check_not_absorbed(fit$spec, "The QR decomposition", as_indicators_advice)
  kept <- fit$solution$kept
  pivot <- c(kept, setdiff(seq_along(fit$spec$names), kept))
  check_memory(
    3 * 8 * block$rows * length(pivot),
    "The full QR decomposition",
    "Use whylm's own methods, which do not need it."
  )
  x <- core_materialise(design_view(fit$spec, block, pivot))
  x <- weigh_by_root(x, block$weights)
  dimnames(x) <- list(block$row_names, fit$spec$names[pivot])
  attr(x, "assign") <- fit$assign
  attr(x, "contrasts") <- fit$contrasts
  decomposition <- qr(x, tol = 0)
  structure(
    list(
      qr = decomposition$qr,
      qraux = decomposition$qraux,
      pivot = pivot,
      tol = 1e-7,
      rank = length(kept)
    ),
    class = "qr"
  )
}

linpack_effects <- function(fit, block = training_block(fit)) {
  effects <- qr.qty(fit$qr, weigh_by_root(block_target(block), block$weights))
  names <- fit$spec$names[fit$solution$kept]
  setNames(effects, c(names, character(block$rows - length(names))))
}

#' @export
qr.whylm_ols <- function(x, ...) {
  x$qr
}

# The model frame with another subset or na.action, or for the bare list that
# add1() makes of a fit. NULL if the method for lm or glm gives it.
changed_frame <- function(object, changes) {
  changes <- changes[names(changes) %in% c("data", "subset", "na.action")]
  bare <- is.null(.subset2(object, "spec"))
  fit <- if (bare) environment(object$terms)[[".whylm_fit"]] else object
  if (!is.null(changes$data) || !bare && length(changes) == 0 || is.null(fit)) {
    return(NULL)
  }
  changes <- lapply(c(changes, method = "model.frame"), function(value) {
    list(expr = value, env = baseenv())
  })
  call <- refit_call(fit, if (bare) object$terms, changes)
  eval(call, live_environment(fit))
}

#' @export
model.frame.whylm_ols <- function(formula, ...) {
  frame <- changed_frame(formula, list(...)) %||% NextMethod()
  y <- frame[[1]]
  if (is.factor(y) || is.character(y)) {
    frame[[1]] <- c(-1, 1)[as_levels(y, observed_levels(y))]
  }
  frame
}

#' @export
model.matrix.whylm_ols <- function(object, ...) {
  if (...length() > 0) {
    return(NextMethod())
  }
  block <- frame_block(object, "`model.matrix()`")
  structure(
    core_materialise(design_view(object$spec, block)),
    dimnames = list(block$row_names, object$spec$names),
    assign = object$assign,
    contrasts = object$contrasts
  )
}

#' Convert a fit to a plain lm
#'
#' A fit from [fit_ols()] is already an `lm`, but some functions test
#' `class(x)[1]` or read the list's fields directly. This gives them a fit with
#' every field filled in. It has whylm's coefficients and rank, and like any
#' `lm` it has classical standard errors and drops dependent columns, whatever
#' `vcov` and `singular` were. It holds the full QR decomposition, which takes
#' as much memory as the model matrix. Its call refers to the fit's own data, so
#' [update()] refits the same rows.
#'
#' @param fit A fit from [fit_ols()] to data in memory.
#' @return An object of class `"lm"`.
#' @examples
#' class(as_lm(fit_ols(mpg ~ wt, mtcars)))
#' @export
as_lm <- function(fit) {
  if (identical(class(fit), "lm")) {
    return(fit)
  }
  fit <- as_formula_fit(as_tested_fit(fit), "`as_lm()`")
  if (!is.null(fit$spec[["instruments"]])) {
    abort(
      "argument",
      "A fit with instruments is not least squares, so it has no plain lm.",
      i = "{.fn vcov} and {.fn tidy} give its covariance and its table."
    )
  }
  check_not_absorbed(
    fit$spec,
    "Code that needs a plain lm",
    as_indicators_advice
  )
  fields <- c(
    "coefficients",
    "residuals",
    "effects",
    "rank",
    "fitted.values",
    "assign",
    "qr",
    "df.residual",
    "weights",
    "na.action",
    "offset",
    "contrasts",
    "xlevels",
    "call",
    "terms",
    "model"
  )
  plain <- lapply(setNames(nm = fields), function(name) fit[[name]])
  plain <- plain[!vapply(plain, is.null, NA)]
  plain$coefficients <- reported_coefficients(
    fit$solution,
    fit$spec,
    "drop"
  )$raw
  plain$call <- lm_call(fit)
  structure(plain, class = "lm")
}

predict_as_lm <- function(
  fit,
  newdata,
  se.fit,
  interval,
  ...,
  plain = as_lm(fit)
) {
  if (fit$covariance$type != "iid" && (se.fit || interval != "none")) {
    abort(
      "argument",
      "These arguments give only classical standard errors.",
      i = "{.code explain(fit, by = \"term\")} gives each term's standard error
           under the fit's covariance."
    )
  }
  if (is.null(newdata)) {
    return(predict(plain, se.fit = se.fit, interval = interval, ...))
  }
  inputs <- new_frame(fit$spec, newdata)
  newdata <- if (is.null(fit$spec$matrix_names)) {
    new_data_frame(inputs$inputs, inputs$row_names)
  } else {
    matrix_as_data(fit$spec, newdata)
  }
  predict(plain, newdata, se.fit = se.fit, interval = interval, ...)
}
