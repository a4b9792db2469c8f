# Spark: each partition is reduced on its executor, and only the result travels.

spark_source <- function(table) {
  require_package("sparklyr", "to read a Spark table")
  fold <- function(columns, task, combine) {
    payloads <- spark_payloads(table, columns, task)
    results <- lapply(payloads, function(text) unserialize(jsonlite::base64_dec(text)))
    for (k in seq_along(results)) {
      if (inherits(results[[k]], "error")) {
        abort_in_chunk(results[[k]], names(payloads)[[k]], "partition")
      }
    }
    Reduce(combine, results)
  }
  list(
    names = colnames(table), fold = fold,
    head = function(columns) first_rows(table, columns)
  )
}

# Each partition's serialised result, as text, named by its number.
spark_payloads <- function(table, columns, task) {
  worker <- function(chunk, context, partition) {
    if (!requireNamespace("whylm", quietly = TRUE)) {
      stop("Install the R package whylm on every Spark executor.")
    }
    asNamespace("whylm")$reduce_partition(chunk, context, partition)
  }
  environment(worker) <- baseenv()
  # Spark reads dots and backticks in a name as syntax, so columns travel by number.
  numbered <- setNames(columns, paste0("column_", seq_along(columns)))
  found <- dplyr::collect(sparklyr::spark_apply(
    select_columns(table, numbered), worker,
    columns = list(number = "integer", payload = "character"), memory = FALSE,
    context = list(task = serialize(task, NULL), columns = columns),
    partition_index_param = "partition"
  ))
  setNames(found$payload, found$number)[order(found$number)]
}

# Runs on an executor. Spark already keeps its cores busy.
reduce_partition <- function(chunk, context, partition) {
  if (nrow(chunk) == 0) {
    return(data.frame(number = integer(), payload = character()))
  }
  rlang::local_options(whylm.threads = 1)
  number <- as.integer(partition) + 1L
  result <- tryCatch(
    unserialize(context$task)(setNames(chunk, context$columns), list(number = number)),
    error = function(error) errorCondition(conditionMessage(error), class = setdiff(class(error), "rlang_error"))
  )
  data.frame(number = number, payload = jsonlite::base64_enc(serialize(result, NULL)))
}
