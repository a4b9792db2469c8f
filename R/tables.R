# Data frames, and the results that are data frames.

new_data_frame <- function(columns, row_names = NULL, class = NULL) {
  rows <- if (length(columns) > 0) NROW(columns[[1]]) else 0L
  attributes(columns) <- list(
    names = names(columns) %||% character(),
    row.names = row_names %||% .set_row_names(rows),
    class = c(class, "data.frame")
  )
  columns
}

#' @export
as.data.frame.whylm_table <- function(x, ...) {
  new_data_frame(lapply(x, identity))
}

# A result's printed summary and plot speak for all of it, so a part of it is an
# ordinary data frame.

#' @export
`[.whylm_table` <- function(x, ...) {
  x <- as.data.frame(x)
  NextMethod()
}

#' @rawNamespace S3method(dplyr::dplyr_reconstruct, whylm_table, plain_table)
plain_table <- function(data, template) {
  as.data.frame.whylm_table(data)
}
