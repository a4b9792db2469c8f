# A fit's errors on a source of chunks.

evaluation_task <- function(chunk, place, fit, outcome) {
  prototypes <- fit$spec$prototypes
  known <- intersect(names(prototypes), names(chunk))
  columns <- as.list(chunk)
  columns[known] <- Map(match_storage, columns[known], prototypes[known])
  chunk <- new_data_frame(columns, attr(chunk, "row.names"))
  if (!is.null(fit[["repairs"]])) {
    chunk <- repaired_rows(chunk, fit$repairs)
  }
  error_totals(scored_new_rows(
    fit,
    predict_rows(fit, chunk, "required"),
    outcome
  ))
}

source_error_totals <- function(source, fit, outcome) {
  spec <- fit$spec
  needed <- c(
    spec$matrix_names,
    unlist(lapply(fit[["repairs"]]$edits, function(x) {
      all.vars(str2lang(x$where))
    })),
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
    "selection",
    "transient"
  )] <- NULL
  totals <- source$fold(
    columns,
    bind_task(evaluation_task, fit = fit, outcome = outcome),
    merge_error_totals
  )
  totals %||% abort_empty_source()
}
