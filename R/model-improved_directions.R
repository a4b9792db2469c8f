# The `monotone` of improve(): a direction, 1 or -1, for each of some columns.

check_monotone <- function(monotone, spec, inputs) {
  names <- names(monotone)
  valid <- is.numeric(monotone) &&
    all(monotone %in% c(-1, 1)) &&
    !is.null(names) &&
    all(nzchar(names)) &&
    !anyDuplicated(names)
  if (!valid) {
    abort(
      "argument",
      "{.arg monotone} must name each column once, with 1 for rising or -1 for
       falling.",
      i = "For example, {.code monotone = c(age = 1, price = -1)}."
    )
  }
  for (name in names) {
    check_monotone_column(name, spec, inputs[[name]])
  }
}

check_monotone_column <- function(name, spec, x) {
  predictors <- predictor_inputs(spec)
  if (!name %in% predictors) {
    abort(
      "column",
      "{.arg monotone} names {.var {name}}, which is not a predictor.",
      i = "Name a column of the formula or of {.arg add}, such as
           {.or {.var {head(predictors, 5)}}}."
    )
  }
  if (
    !is_plain_column(x) || !(is.numeric(x) || is.logical(x) || is.ordered(x))
  ) {
    abort(
      "column",
      "{.arg monotone} needs numbers, logicals or an ordered factor, and
       {.var {name}} is none of those.",
      i = "Convert it in the data, as with {.fn ordered} or {.fn as.numeric}."
    )
  }
  reads <- vapply(spec$uses[seq_along(spec$calls)], is.element, NA, el = name)
  mixed <- lengths(spec$uses[seq_along(reads)]) > 1 |
    seq_along(reads) %in% spec$offsets
  terms <- names(spec$calls)[setdiff(which(reads & mixed), 1)]
  if (length(terms) > 0) {
    abort(
      "column",
      "Predictions cannot be kept monotone in {.var {name}}, which is also part
       of {.code {terms}}.",
      i = "Make that a column of the data, or take it out of the formula."
    )
  }
}

# Whether a call rises with the column that it reads.
is_rising_call <- function(call) {
  rising <- c("log", "log2", "log10", "log1p", "sqrt")
  is.symbol(call) || rlang::is_call(call, rising, 1) && is.symbol(call[[2]])
}

# Under an inverse link, the mean falls as the linear predictor rises.
link_direction <- function(family) {
  sign(family$mu.eta(family$linkfun(0.5)))
}

# The `measures`, in which each monotone column has a single one: a number that
# rises with it, with the `direction` of its effect.
directed_measures <- function(measures, monotone, inputs, family) {
  for (name in names(monotone)) {
    at <- which(field_of(measures, "variable", "") == name)
    own <- measures[[at[[1]]]]
    x <- inputs[[name]]
    call <- if (is.ordered(x)) {
      call("match", as.symbol(name), levels(x))
    } else if (is.logical(x)) {
      call("as.numeric", as.symbol(name))
    } else if (is_rising_call(own$call)) {
      own$call
    } else {
      as.symbol(name)
    }
    measure <- new_measure(name, call, "number", reach = own$reach)
    measure[[1]]$direction <- monotone[[name]] * link_direction(family)
    measures <- append(measures[-at], measure, at[[1]] - 1)
  }
  measures
}

# Whether a linear model plainly follows `monotone` as it is: it has at most one
# line in each column, with the right sign.
follows_directions <- function(fit, spec, monotone) {
  columns <- feature_columns(spec, "variable")
  features <- variable_features(spec)
  link <- link_direction(fit[["family"]] %||% stats::gaussian())
  follows <- function(name) {
    at <- which(features == name)
    label <- spec$names[columns[[name]]]
    length(label) == 1 &&
      length(at) == 1 &&
      is_rising_call(spec$calls[[at]]) &&
      unquote(label) == unquote(names(spec$calls)[[at]]) &&
      isTRUE(coef(fit)[label] * monotone[[name]] * link >= 0)
  }
  all(vapply(intersect(names(monotone), predictor_inputs(spec)), follows, NA))
}
