# How remote a row is among a record's rows.

# Leverages of new rows, and the limit beyond which one counts as unusual. Both
# are for rows of weight one.
new_leverages <- function(record, block) {
  UseMethod("new_leverages")
}

#' @export
new_leverages.whylm_record <- function(record, block) {
  numeric(block$rows)
}

#' @export
new_leverages.whylm_linear <- function(record, block) {
  view <- kept_view(record$spec, block, record$solution)
  absorbed <- record$solution$absorbed
  core_row_variances(view, record$solution$triangle, NULL) +
    if (is.null(absorbed)) 0 else rough_effect_variances(block, absorbed)
}

left_out_leverages <- function(record) {
  record <- algebra_of(record)
  record$leverages / (1 - record$leverages) / (record$weights %||% 1)
}

leverage_limit <- function(record) {
  h <- left_out_leverages(record)
  h <- h[is.finite(h)]
  if (length(h) == 0) {
    Inf
  } else {
    2 * stats::quantile(h, 0.99, names = FALSE, type = 1)
  }
}

# Residuals on one scale: weighted, and corrected for leverage.
scaled_residuals <- function(record) {
  residuals <- weigh_by_root(record$residuals, record$weights)
  residuals / sqrt(replace(1 - record$leverages, record$leverages == 1, NA))
}

# How many times larger the held-out errors are than those row by row, where
# dependent rows help to predict each other.
optimism <- function(record) {
  if (is.null(record$validation$folds)) {
    return(1)
  }
  size <- function(errors) {
    sum(weigh(errors^2, record$weights)[record$validated])
  }
  max(sqrt(size(record$errors) / size(record$left_out)), 1, na.rm = TRUE)
}
