# Parquet datasets, and queries that filter them and compute columns. Arrow's
# scanner reads gigabytes ahead, so row groups are asked for in turn.

# What to read for `columns`, or NULL if only Arrow's scanner can read them.
parquet_scan <- function(data, columns) {
  query <- inherits(data, "arrow_dplyr_query")
  dataset <- if (query) data$.data else data
  if (!is_parquet(dataset)) {
    return(NULL)
  }
  scan <- list(dataset = dataset, fields = columns)
  if (query) {
    scan <- with_query(scan, data$selected_columns[columns], data$filtered_rows)
  }
  if (
    !is.null(scan) && has_plain_fields(dataset, c(scan$fields, scan$tested))
  ) {
    scan
  }
}

is_parquet <- function(data) {
  inherits(data, "FileSystemDataset") &&
    inherits(data$format, "ParquetFileFormat") &&
    length(data$files) > 0
}

# `fields` make the columns, and `tested` are those that the filter reads.
with_query <- function(scan, columns, filter) {
  # Older versions of arrow cannot list an expression's fields.
  fields_in <- function(x) attempt(x$field_names_in_expression())
  scan$fields <- unique(unlist(lapply(columns, fields_in), use.names = FALSE))
  unchanged <- vapply(columns, function(x) x$field_name, "") == names(columns)
  scan$computed <- columns[!unchanged]
  scan$unchanged <- names(columns)[unchanged]
  if (!isTRUE(filter)) {
    scan$filter <- filter
    scan$tested <- unique(fields_in(filter))
  }
  if (length(scan$fields) > 0 && (isTRUE(filter) || length(scan$tested) > 0)) {
    scan
  }
}

# Where a folder's name and a file both give a column, only Arrow knows which
# the dataset uses. Nor is the field of add_filename() in the schema.
has_plain_fields <- function(dataset, fields) {
  path <- dataset$files[[1]]
  keys <- sub("=.*", "", grep("=", strsplit(path, "/")[[1]], value = TRUE))
  stored <- names(in_chunk(1, open_parquet(dataset, path))$GetSchema())
  all(fields %in% setdiff(names(dataset), intersect(keys, stored)))
}

parquet_reader <- function(scan, metadata) {
  next_group <- row_groups(scan)
  release <- arrow_collector()
  # What an earlier reader left behind.
  release()
  read <- function(number) {
    while (!is.null(group <- next_group())) {
      table <- scan_row_group(scan, group)
      if (!is.null(table)) {
        return(arrow_frame(table, metadata))
      }
      release()
    }
  }
  list(read = read, release = release, close = function() NULL)
}

# A function that frees the Arrow memory which R no longer refers to. R cannot
# see its size. A full collection takes as long as reading a large row group, so
# it runs only if a quick one fails.
arrow_collector <- function() {
  pool <- arrow::default_memory_pool()
  in_use <- 0
  piled_up <- function() pool$bytes_allocated > in_use + 1e8
  function() {
    if (piled_up()) {
      gc(full = FALSE)
    }
    if (piled_up()) {
      gc()
      in_use <<- pool$bytes_allocated
    }
    in_use <<- min(in_use, pool$bytes_allocated)
  }
}

# The scan's result for one row group, or NULL if it has no rows. The filter's
# fields are read first, and the others only if some row passes.
scan_row_group <- function(scan, group) {
  if (group$rows == 0) {
    return(NULL)
  }
  tested <- read_fields(group, scan$tested)
  keep <- NULL
  if (length(tested) > 0) {
    keep <- compute_columns(tested, list(keep = scan$filter))$keep
    passed <- as.vector(sum(keep, na.rm = TRUE))
    if (!isTRUE(passed > 0)) {
      return(NULL)
    }
    if (passed == group$rows) keep <- NULL
  }
  fields <- c(
    filter_fields(tested[intersect(scan$fields, scan$tested)], keep),
    read_fields(group, setdiff(scan$fields, scan$tested), keep)
  )
  if (length(scan$computed) > 0) {
    fields <- c(fields[scan$unchanged], compute_columns(fields, scan$computed))
  }
  fields_table(fields)
}

# A field may have any name, even that of an argument of Table$create().
fields_table <- function(fields) {
  numbered <- setNames(fields, seq_along(fields))
  do.call(arrow::Table$create, numbered)$RenameColumns(names(fields))
}

compute_columns <- function(fields, expressions) {
  table <- fields_table(fields)
  scanner <- arrow::Scanner$create(
    table,
    expressions,
    use_threads = FALSE,
    batch_size = table$num_rows
  )
  table_fields(scanner$ToTable())
}
