#' Fit a linear model by least squares
#'
#' A replacement for [lm()] that never builds the model matrix. The result is an
#' `lm` object, so code written for one works on it; [lm_differences] lists
#' where the answers differ on purpose.
#'
#' @section What the results mean:
#' A coefficient says how the prediction changes with its column when the other
#' columns are held fixed. It does not show that one thing causes another.
#' Standard errors and p-values assume that the model's form is right, and what
#' [covariances] says for the chosen `vcov`. [diagnose()] checks that.
#'
#' @section Formulas:
#' A column that the formula takes out, as in `y ~ . - id`, is never read: its
#' missing values cost no rows, and no tool suggests it. Integers that would
#' overflow are computed as doubles. Labels that Unicode counts as the same text
#' are one level. Terms that would not do what they seem to are errors:
#' `(1 | id)`, `x^2` for `I(x^2)`, `- offset(o)` and `stats::lag(x)`.
#'
#' `y ~ x | firm + year` absorbs fixed effects: see [absorbed_effects()]. A term
#' on both sides of the bar is an error: for instruments, use [fit_iv()].
#'
#' @section Two classes:
#' A two-level factor or text response is coded -1 and +1 in the order of its
#' levels, and a logical one 0 and 1. For any response with two values, a
#' prediction above their midpoint is the second class. It is no probability:
#' for that, use [fit_glm()].
#'
#' @section Singular designs:
#' A column is dependent if earlier columns reproduce it to within rounding
#' error, whatever its units or origin. The printed fit states each dependency.
#' No coefficient involved in one is estimable: it reflects a convention, and
#' only combinations such as predictions are determined by the data.
#'
#' @param formula A formula, as for [lm()]. Or a matrix, with the response as
#'   the second argument.
#' @param data A data frame, or a source of rows that do not fit in memory: see
#'   [chunks()].
#' @param weights Numeric weights of zero or more, inversely proportional to
#'   each row's noise variance. A zero weight deletes the row. Like `subset` and
#'   `offset`, it is looked up in `data`, then where the call was written, then
#'   in the formula's environment.
#' @param subset A logical vector, or row numbers or names. Weights, offsets,
#'   clusters and folds have a value for each row of `data`, and follow those.
#' @param na.action A function such as [na.omit()] or [na.exclude()], or its
#'   name.
#' @param offset A numeric term whose coefficient is fixed at one.
#' @param contrasts A named list of contrasts for factors, as for [lm()].
#' @param vcov `"iid"`, `"HC0"` to `"HC3"`, `"HAC"`, [newey_west()],
#'   [driscoll_kraay()], [clustered()], or a formula that names one or two
#'   cluster columns. It governs every standard error, test and interval
#'   computed from the fit. See [covariances].
#' @param singular `"drop"` leaves out each column that depends on earlier ones.
#'   `"min_norm"` keeps them all, and takes the solution with the smallest norm,
#'   not counting the intercept.
#' @param ... Must be empty.
#' @param x,y A numeric matrix, dense or sparse, and a response with a value per
#'   row. With a formula, `TRUE` keeps the model matrix as `$x`, or the
#'   response as `$y`.
#' @param intercept `TRUE` or `FALSE`: add an intercept to `x`? By default one
#'   is added unless `x` has a column of ones.
#' @param method `"qr"` fits the model, and `"model.frame"` gives its frame.
#' @param model,qr `TRUE` or `FALSE`, as for [lm()]. Either way a fit has both:
#'   its frame shares the data's memory, and `$qr` is built on first use.
#' @param singular.ok `FALSE` makes a dependent column an error.
#' @return An object of class `c("whylm_ols", "whylm_fit", "lm")`. For a source
#'   of chunks, `"whylm_stream"` comes first, and it is no `lm`.
#' @seealso [audit()], [summary.whylm_ols()], [predict.whylm_ols()],
#'   [explain.whylm_fit()], [why()], [update.whylm_ols()]
#' @examples
#' fit <- fit_ols(mpg ~ wt + factor(cyl), mtcars)
#' summary(fit)
#'
#' fit_ols(as.matrix(mtcars[c("wt", "hp")]), mtcars$mpg)
#'
#' fit_ols(mpg ~ wt + I(2 * wt), mtcars)
#' @export
fit_ols <- function(
  formula,
  data,
  weights,
  subset,
  na.action = getOption("na.action"),
  offset,
  contrasts = NULL,
  vcov = "iid",
  singular = "drop",
  ...,
  x,
  y,
  intercept,
  method = "qr",
  model = TRUE,
  qr = TRUE,
  singular.ok = TRUE
) {
  check_dots(...)
  call <- portable_call(match.call(), "fit_ols")
  request <- model_request(
    call,
    environment(),
    parent.frame(),
    sys.call(),
    TRUE
  )
  options <- list(
    na_action = na.action,
    contrasts = request$contrasts,
    vcov = as_vcov_choice(vcov),
    singular = check_choice(singular, c("drop", "min_norm"))
  )
  check_no_instruments(request$formula)
  if (options$singular == "min_norm" && has_bar(request$formula)) {
    abort(
      "argument",
      "{.code singular = \"min_norm\"} cannot be used with absorbed effects.",
      i = "Leave it out, and dependent columns are dropped and named."
    )
  }
  check_flag(model)
  check_flag(qr)
  check_flag(singular.ok)
  if (check_choice(method, c("qr", "model.frame")) == "model.frame") {
    return(requested_frame(request, options))
  }
  fit <- fit_request(request, options)
  if (!singular.ok) {
    check_not_singular(fit)
  }
  if (isTRUE(request$keep$x)) {
    fit$x <- model.matrix(fit)
  }
  if (isTRUE(request$keep$y)) {
    fit$y <- stats::model.response(model.frame(fit), "numeric")
  }
  if (request$selected) as_selected(fit, request$selection) else fit
}

check_not_singular <- function(fit) {
  if (is_singular(fit$solution)) {
    abort(
      "singular",
      "{.var {fit$spec$names[-fit$solution$kept]}} depend{?s/} on earlier
       columns, and {.arg singular.ok} is FALSE.",
      i = "Take the dependency out of the formula."
    )
  }
}

fit_request <- function(request, options) {
  if (!is.null(request$source)) {
    fit <- fit_stream(request$source, request, request$call, options)
    assign("env", environment(request$formula), transient(fit))
    return(fit)
  }
  fit <- function(model) {
    fit_frame(model, request$call, options$vcov, options$singular)
  }
  check_ols_request(request)
  model <- read_model(request)
  fit_if_complete(model$frame, fit(with_spec(model, options$contrasts))) %||%
    fit(prepare_model(model, options$na_action, options$contrasts))
}

requested_frame <- function(request, options) {
  if (!is.null(request$source)) {
    abort_no_rows("A model frame")
  }
  model <- prepare_model(read_model(request), options$na_action, NULL)
  frame <- model$frame
  block <- new_block(model$spec, frame$values, frame$row_names)
  training_fields(frame, model$spec, block)$model
}
