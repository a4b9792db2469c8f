#' Fit again with some arguments changed
#'
#' Every argument that is not given again keeps the value that it had in the
#' fit, whatever its name refers to now. So fits made in a loop or inside a
#' function are refitted to their own data, weights and rows, also by [step()],
#' [add1()] and other callers of `update()`.
#'
#' A column added to the data since the fit is found, if the rows are unchanged.
#' To use other rows, or values that were corrected, give `data`. Weights,
#' offsets, subsets, clusters and folds are then computed again for its rows.
#'
#' A fit that was saved and loaded keeps only the rows and columns that it used,
#' and is refitted from those. Anything else comes from the data that its call
#' names, if that still holds the training rows. A saved fit to a source has no
#' rows, and needs `data`.
#'
#' @param object A fit from [fit_ols()], [fit_glm()], [fit_lasso()] or
#'   [cv_lasso()].
#' @param formula. Changes to the formula, as for [update.formula()].
#' @param ... Arguments to change. `NULL` removes one.
#' @param evaluate `FALSE` gives the call, which brings the fit's own values to
#'   wherever it is evaluated.
#' @return A fit, or a call.
#' @examples
#' fits <- list()
#' for (part in split(mtcars, mtcars$am)) {
#'   fits <- c(fits, list(fit_ols(mpg ~ wt, part)))
#' }
#' # `part` is now the 13 manual cars, but this fit keeps its 19 automatics.
#' nobs(update(fits[[1]], . ~ . + hp))
#' @importFrom stats update
#' @export
update.whylm_ols <- function(
  object,
  formula., # nolint: object_name_linter.
  ...,
  evaluate = TRUE
) {
  changes <- lapply(rlang::enquos0(...), function(quosure) {
    list(expr = rlang::quo_get_expr(quosure), env = rlang::quo_get_env(quosure))
  })
  if (!all(nzchar(rlang::names2(changes)))) {
    abort("argument", "Name each argument that is to change.")
  }
  formula <- if (!missing(formula.)) updated_formula(object, formula.)
  call <- refit_call(object, formula, changes)
  if (evaluate) eval(call, parent.frame()) else call
}

#' @rdname update.whylm_ols
#' @export
update.whylm_lasso <- update.whylm_ols

# A constant that the changes name has the value that it has where they were
# written, as `k` in `. ~ poly(x, k)`.
updated_formula <- function(fit, changes) {
  if (!is.null(fit$call[["x"]]) && is.null(fit$call$formula)) {
    abort(
      "argument",
      "A fit to {.arg x} and {.arg y} has no formula to change."
    )
  }
  formula <- changed_formula(own_formula(fit), changes, fit$spec)
  if (inherits(changes, "formula") && !is.null(environment(changes))) {
    own <- own_record(environment(formula))
    columns <- c(names(fit$spec$prototypes), names(own$values$data))
    values <- current_values(list(changes), environment(changes), columns)
    again <- names(values) %in% all.vars(fit$spec$terms)
    attr(formula, "constants") <- values[again]
  }
  formula
}

with_changes <- function(call, changes) {
  for (name in names(changes)) {
    if (name %in% names(call) || !is.null(changes[[name]]$expr)) {
      call[[name]] <- changes[[name]]$expr
    }
  }
  call
}

# The fit's call with another formula, if there is one, and with `changes`, each
# as code and its environment. Its attribute holds the other arguments' values.
refit_call <- function(fit, formula, changes) {
  call <- with_changes(.subset2(fit, "call"), changes)
  changed <- c(names(changes), if (!is.null(formula)) "formula")
  has_formula <- !is.null(call$formula)
  constants <- attr(formula, "constants")
  if (!is.null(formula)) {
    call$formula <- formula <- as_model_formula(formula)
  }
  inherited <- own_arguments(fit, call, changed)
  if (has_formula && !"formula" %in% names(changes)) {
    formula <- formula %||% inherited$values$formula %||% own_formula(fit)
    formula <- as_model_formula(formula, baseenv())
    env <- without_rows(live_environment(fit))
    environment(formula) <- if (length(constants) > 0) {
      list2env(constants, parent = env)
    } else {
      env
    }
    inherited$values$formula <- formula
  }
  written <- Filter(function(change) !is.null(change$expr), changes)
  inherited$changes <- written
  inherited$removed <- if (!"formula" %in% names(changes)) removed_columns(fit)
  inherited$selected <- is_selected(fit)
  # The lasso that chose the terms accounts only for the same terms and rows.
  if (!any(changed %in% c("formula", "data", "na.action", row_arguments))) {
    inherited$selection <- fit[["selection"]]
  }
  call[[1]] <- fitter_name(call[[1]], fit)
  inherited$call <- call
  structure(call, inherited = list2env(inherited, parent = emptyenv()))
}

# The name by which the fitter was called may be `FUN`, or a local one.
fitter_name <- function(name, fit) {
  fitter <- if (inherits(fit, "whylm_cv_lasso")) {
    quote(cv_lasso)
  } else if (inherits(fit, "whylm_lasso")) {
    quote(fit_lasso)
  } else if (inherits(fit, c("whylm_glm", "whylm_joint"))) {
    quote(fit_glm)
  } else if (inherits(fit, "whylm_mixed")) {
    quote(fit_mixed)
  } else if (inherits(fit, "whylm_iv")) {
    quote(fit_iv)
  } else {
    quote(fit_ols)
  }
  visible <- get0(as.character(fitter), globalenv(), "function")
  if (identical(name, fitter) && identical(visible, eval(fitter))) {
    name
  } else {
    call("::", quote(whylm), fitter)
  }
}
