#' Name rows by an id column
#'
#' Tools name rows by the data's row names, which a tibble lacks and a subset
#' renumbers. After this, they use the values of `id`, both for the fit's own
#' rows and for new rows that have that column. A repeated id gets a suffix, as
#' in `"A.1"`. The id is not searched for slices or offered as a term.
#'
#' @param fit A fit to data in memory, or a [wrap_model()].
#' @param id A column's name, or a one-sided formula such as `~ patient` or
#'   `~ paste(state, year)`.
#' @return The fit, with its rows labelled. An `lm` becomes a [fit_ols()] fit,
#'   and a `glm` a [fit_glm()] one. Label it again after [update()].
#' @examples
#' cars <- data.frame(car = rownames(mtcars), mtcars, row.names = NULL)
#' fit <- label_rows(fit_ols(mpg ~ wt + hp, cars), ~car)
#' influential_rows(fit, cars[17, ])
#' @export
label_rows <- function(fit, id) {
  fit <- as_model(fit)
  if (!rlang::is_string(id) && !(inherits(id, "formula") && length(id) == 2)) {
    abort(
      "argument",
      "{.arg id} must be a column's name, or a formula like {.code ~ id}."
    )
  }
  frame_block(fit, "`label_rows()`")
  expr <- if (is.character(id)) as.symbol(id) else without_source(id[[2]])
  labels <- row_labels(
    training_values(fit, list(id = expr), environment(id))$id
  )
  fit$rows$labels <- labels
  for (field in intersect(c("residuals", "fitted.values"), names(fit))) {
    fit[[field]] <- name_rows(.subset2(fit, field), labels)
  }
  fit$spec <- amend_spec(fit$spec, id = expr)
  if (is.symbol(expr)) {
    removed <- c(attr(fit$spec$terms, "removed"), as.character(expr))
    attr(fit$spec$terms, "removed") <- setdiff(removed, unlist(fit$spec$uses))
  }
  fit
}
