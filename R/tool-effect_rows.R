# One coefficient's row of a table, in any model and without some rows.

# What the model calls that coefficient: with several parts, the first one's.
effect_in <- function(model, name) {
  names <- names(model$coefficients)
  prefix <- model[["joint"]]$problem$equations[[1]]$prefix
  found <- intersect(c(name, paste0(prefix, name, recycle0 = TRUE)), names)
  if (length(found) > 0) found[[1]]
}

# Its row of the table, or NULL if it has no finite estimate.
effect_row <- function(model, name) {
  fields <- tested_fields(whole_fit(model))
  j <- match(effect_in(model, name), fields$spec$names)
  if (
    length(j) == 1 &&
      is.finite(fields$coefficients[[j]]) &&
      is_estimable(fields$solution)[[j]]
  ) {
    table_row(coefficient_table(fields, 0.95), j)
  }
}

describe_interval <- function(row) {
  sentence(
    "%s (%s to %s)",
    format_number(row$estimate),
    format_number(row$lower),
    format_number(row$upper)
  )
}

# Coefficient `j`'s row of the table once some of the record's rows are deleted.
row_without <- function(record, j, rows) {
  rest <- unless_refused(refit_rows(record, seq_len(record$block$rows)[-rows]))
  if (!is.null(rest) && is_estimable(rest$fit$solution)[[j]]) {
    table_row(coefficient_table(rest$fit, 0.95), j)
  }
}

table_row <- function(table, j) {
  lapply(table, function(column) unname(column[[j]]))
}
