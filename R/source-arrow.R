# Arrow datasets, tables, readers and queries as sources.

arrow_source <- function(data) {
  require_package("arrow", "to read Arrow data")
  if (reads_once(data)) {
    return(reader_source(names(data), replay(data), ordered = FALSE))
  }
  reader_source(
    names(data),
    function(columns) open_arrow(data, columns),
    ordered = is_scan(data) || length(data$arrange_vars) > 0
  )
}

open_arrow <- function(data, columns) {
  scan <- if (is_scan(data)) parquet_scan(data, columns)
  if (!is.null(scan)) {
    return(parquet_reader(scan, arrow_metadata(data)))
  }
  reader <- in_chunk(1, arrow_batches(data, columns))
  metadata <- arrow_metadata(data, reader$schema)
  next_chunk <- function() {
    batch <- reader$read_next_batch()
    if (!is.null(batch)) arrow_frame(batch, metadata)
  }
  collecting_reader(next_chunk, function() reader$Close())
}

# Whether a query only filters and computes columns. Any other verb but
# arrange() nests it.
is_scan <- function(data) {
  !inherits(data, "arrow_dplyr_query") ||
    !inherits(data$.data, "arrow_dplyr_query") && length(data$arrange_vars) == 0
}

reads_once <- function(data) {
  if (!inherits(data, "arrow_dplyr_query")) {
    return(inherits(data, "RecordBatchReader"))
  }
  inputs <- list(data$.data, data$join$right_data, data$union_all$right_data)
  any(vapply(inputs, reads_once, NA))
}

# Copies rows that can be read only once to a folder, and opens that instead.
replay <- function(data) {
  force(data)
  folder <- tempfile("whylm")
  copy <- NULL
  reg.finalizer(environment(), function(env) unlink(folder, recursive = TRUE))
  function(columns) {
    if (is.null(copy)) {
      dir.create(folder)
      in_chunk(
        1,
        arrow::write_dataset(
          select_columns(data, columns),
          folder,
          min_rows_per_group = chunk_rows,
          max_rows_per_group = chunk_rows
        )
      )
      if (length(dir(folder)) == 0) {
        abort_empty_source()
      }
      copy <<- arrow::open_dataset(folder)
    }
    open_arrow(copy, columns)
  }
}

# A query plan's results pile up until they are read, where a scanner waits. But
# a scanner cannot sort, and refuses add_filename().
arrow_batches <- function(data, columns) {
  scan <- function() {
    scanner <- arrow::Scanner$create(data, columns, batch_size = chunk_rows)
    scanner$ToRecordBatchReader()
  }
  if (!inherits(data, "arrow_dplyr_query")) {
    return(scan())
  }
  batches <- if (is_scan(data)) attempt(scan())
  batches %||% arrow::as_record_batch_reader(select_columns(data, columns))
}

# R's attributes, such as contrasts and units, which a scanner leaves behind.
# They hold for the columns that a query passes on unchanged.
arrow_metadata <- function(data, schema) {
  if (!is_scan(data)) {
    return(schema$metadata)
  }
  if (!inherits(data, "arrow_dplyr_query")) {
    return(data$schema$metadata)
  }
  metadata <- data$.data$schema$metadata
  fields <- vapply(data$selected_columns, function(x) x$field_name, "")
  described <- metadata$r$columns
  list(r = list(columns = described[names(fields)[names(fields) == fields]]))
}

#' @export
as_source.ArrowObject <- function(data) {
  arrow_source(data)
}

#' @export
as_source.arrow_dplyr_query <- function(data) {
  arrow_source(data)
}
