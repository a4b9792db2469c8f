# A fit's errors on a source of chunks.

evaluation_task <- function(chunk, place, fit) {
  new_error_totals(chunk, fit)
}

source_error_totals <- function(source, fit) {
  spec <- fit$spec
  needed <- c(
    spec$matrix_names,
    unlist(spec$uses[c(1, needed_variables(spec))])
  )
  columns <- intersect(c(needed, spec$uses[["(weights)"]]), source$names)
  if (length(columns) == 0) {
    abort_absent_column(needed[[1]], source$names, "newdata", "The source")
  }
  fit[c(
    "model",
    "rows",
    "residuals",
    "fitted.values",
    "weights",
    "offset",
    "sums",
    "transient"
  )] <- NULL
  class(fit) <- setdiff(class(fit), c("whylm_ols", "lm"))
  totals <- source$fold(
    columns,
    bind_task(evaluation_task, fit = fit),
    merge_error_totals
  )
  totals %||% abort("rows", "The source has no rows.")
}
