#' Fit a model again with its data changed
#'
#' Hands a copy of the model's own rows to a function, and refits to what that
#' returns. It needs no name for the data, so it also serves a model from a
#' pipe, a function, a subset or a workflow. Each row keeps its weight, offset
#' and fold. The fixes of [audit()] use it where they cannot name your data.
#'
#' @inheritParams why
#' @param change A function of one data frame, which has the rows that the model
#'   took, and those that it dropped for gaps. It may change values, add columns
#'   and leave rows out. Rows are matched by name. For a source such as
#'   [chunks()], it gets each chunk in turn, and must treat each row on its own.
#' @param formula Changes to the formula, as for [update.formula()].
#' @param fill `TRUE` or `FALSE`: keep the rows that lack a predictor, as
#'   [mend()] does?
#' @param family,vcov `NULL`, or another family or covariance, as for
#'   [fit_glm()].
#' @return A fit, as from [mend()]. What `change` did is not applied to new
#'   rows.
#' @examples
#' fit <- fit_ols(mpg ~ wt + hp, mtcars)
#' revise(fit, function(d) d[d$hp < 300, ])
#' revise(fit_ols(Temp ~ Ozone + Wind, airquality), fill = TRUE)
#' @export
revise <- function(
  fit,
  change = identity,
  formula = NULL,
  fill = FALSE,
  family = NULL,
  vcov = NULL
) {
  if (!is.function(change)) {
    abort("argument", "{.arg change} must be a {.code function(d)}.")
  }
  if (!is.null(formula) && !inherits(formula, "formula")) {
    abort(
      "argument",
      "{.arg formula} must be a formula like {.code . ~ . + x}."
    )
  }
  check_flag(fill)
  model <- sampled_model(fit)
  check_row_by_row(change, model)
  changed <- function(rows, response) {
    # A recipe's engine knows the response by a name of its own.
    shown <- if (identical(response, "..y")) model$spec$response else response
    names(rows)[match(response, names(rows))] <- shown
    rows <- with_changed_rows(rows, change(rows), shown)
    names(rows)[match(shown, names(rows))] <- response
    rows
  }
  settings <- list(
    family = written_setting(family, substitute(family), NULL),
    vcov = written_setting(vcov, substitute(vcov), candidate_names(model))
  )
  revised <- revised_model(
    model,
    changed,
    c(formula),
    fill,
    settings = without_nulls(settings)
  )
  on_source(revised, change)
}

# The code, if that alone gives the value, so that the new call shows it.
written_setting <- function(value, code, columns) {
  plain <- is.call(code) &&
    all(all.vars(code) %in% columns) &&
    all(vapply(
      setdiff(symbols_in(code, called = TRUE), c("~", "+", "-")),
      exists,
      NA,
      topenv(),
      inherits = FALSE
    ))
  if (plain && !is.character(value)) code else value
}

# The model, refitted once `change(rows, response)` and some `formulas` are
# applied. `edits` are what new rows need of that change.
revised_model <- function(
  model,
  change,
  formulas,
  fill,
  edits = NULL,
  data = NULL,
  settings = NULL
) {
  repairs <- model[["repairs"]] %||%
    list(matrix_names = model$spec$matrix_names)
  fit <- without_preparation(model)
  # A lasso could pass over a term again, so terms are added to its selection.
  if (
    !is.null(fit$spec$matrix_names) ||
      length(c(formulas, settings)) > 0 && inherits(fit, "whylm_lasso")
  ) {
    fit <- prediction_record(fit, "This", errors = FALSE)$model
  }
  given <- model_rows(fit, prepared_rows(model, data))
  repairs$response <- fit$spec$uses[[1]]
  rows <- change(given$data[given$rows, , drop = FALSE], repairs$response)
  if (fill && !inherits(fit, "whylm_improved")) {
    rows <- without_unchecked_rows(rows, given, fit$spec)
    names <- c(predictor_inputs(fit$spec), unlist(lapply(formulas, all.vars)))
    fills <- new_fills(fit, given, rows, names, repairs$fills)
    rows <- Reduce(apply_fill, fills, rows)
    formulas <- c(formulas, added_indicators(fills))
    repairs$fills[names(fills)] <- fills
  }
  given$data <- put_rows(given$data, given$rows, rows)
  formula <- if (length(formulas) > 0) {
    Reduce(
      function(formula, changes) changed_formula(formula, changes, fit$spec),
      formulas,
      own_formula(fit)
    )
  }
  revised <- fit_again(fit, given, formula, settings)
  if (identical(repairs$response, "..y")) {
    revised$spec <- amend_spec(revised$spec, response = model$spec$response)
  }
  repairs$edits <- c(repairs$edits, edits)
  for (name in unique(unlist(lapply(edits, `[[`, "column")))) {
    if (is_categorical(rows[[name]])) {
      repairs$labels[[name]] <- unique(as.character(stats::na.omit(rows[[
        name
      ]])))
    }
  }
  revised$prepare <- model[["prepare"]]
  with_repairs(with_tailor(revised, model[["tailor"]]), repairs)
}
