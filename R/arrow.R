# Arrow datasets, tables and queries as sources.

arrow_source <- function(data) {
  require_package("arrow", "to read Arrow data")
  open <- function(columns) {
    if (is_flat_parquet(data)) {
      arrow_reader(row_groups(data, columns))
    } else {
      batch_reader(arrow_batches(data, columns))
    }
  }
  head <- function(columns) {
    reader <- open(columns)
    on.exit(reader$close())
    in_chunk(1, reader$read(1))
  }
  list(names = names(data), fold = reader_fold(open), head = head)
}

# A query plan's results pile up until they are read, where a scanner waits. But
# a scanner only filters and computes columns, and refuses add_filename().
arrow_batches <- function(data, columns) {
  scan <- function() {
    scanner <- arrow::Scanner$create(data, columns, batch_size = chunk_rows)
    scanner$ToRecordBatchReader()
  }
  if (!inherits(data, "arrow_dplyr_query")) {
    return(scan())
  }
  # Any other verb nests the query.
  batches <- if (inherits(data$.data, "Dataset")) quietly(scan())
  batches %||% arrow::as_record_batch_reader(select_columns(data, columns))
}

# R cannot see Arrow's memory, so it would never collect old chunks by itself.
arrow_reader <- function(next_chunk, close = function() NULL) {
  values <- 0
  read <- function(number) {
    if (values > 1e7) {
      gc()
      values <<- 0
    }
    chunk <- next_chunk()
    values <<- values + prod(dim(chunk))
    chunk
  }
  list(read = read, close = close)
}

batch_reader <- function(batches, release = function() NULL) {
  next_chunk <- function() {
    batch <- batches$read_next_batch()
    if (!is.null(batch)) as.data.frame(batch)
  }
  arrow_reader(next_chunk, function() {
    batches$Close()
    release()
  })
}

is_flat_parquet <- function(data) {
  inherits(data, "FileSystemDataset") &&
    inherits(data$format, "ParquetFileFormat") &&
    all(vapply(
      data$schema$fields,
      function(field) field$type$num_fields == 0,
      NA
    ))
}

# Arrow's scanner reads gigabytes ahead, so row groups are asked for in turn.
row_groups <- function(data, columns) {
  files <- data$files
  file <- NULL
  opened <- group <- 0
  constants <- file_constants(data)
  function() {
    while (is.null(file) || group == file$num_row_groups) {
      if (opened == length(files)) {
        return(NULL)
      }
      opened <<- opened + 1
      group <<- 0
      handle <- data$filesystem$OpenInputFile(files[[opened]])
      file <<- arrow::ParquetFileReader$create(handle)
    }
    at <- match(columns, names(file$GetSchema()))
    table <- file$ReadRowGroup(group, at[!is.na(at)] - 1L)
    group <<- group + 1
    fixed <- if (anyNA(at)) constants(files[[opened]], columns[is.na(at)])
    new_data_frame(c(
      as.list(as.data.frame(table)),
      lapply(fixed, rep, table$num_rows)
    ))
  }
}

# A function that gives a file's value for columns that it does not store, such
# as those that partition the dataset.
file_constants <- function(data) {
  known <- NULL
  function(path, columns) {
    if (!identical(names(known), c(columns, ".file"))) {
      require_package("dplyr", "to read a partitioned dataset")
      named <- dplyr::mutate(
        select_columns(data, columns),
        .file = !!quote(add_filename())
      )
      known <<- as.data.frame(dplyr::collect(dplyr::distinct(named)))
    }
    as.list(known[match(path, known$.file), columns, drop = FALSE])
  }
}
