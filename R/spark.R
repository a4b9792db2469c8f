# Spark: each partition is reduced on its executor, and only the result travels.

spark_source <- function(table) {
  require_package("sparklyr", "to read a Spark table")
  require_package("arrow", "to pass Spark's rows to R")
  fold <- function(columns, task, combine) {
    payloads <- spark_payloads(table, columns, task)
    results <- lapply(payloads, function(text) {
      unserialize(jsonlite::base64_dec(text))
    })
    for (k in seq_along(results)) {
      if (inherits(results[[k]], "error")) {
        abort_in_chunk(results[[k]], names(payloads)[[k]], "partition")
      }
    }
    Reduce(combine, results)
  }
  list(names = colnames(table), fold = fold, head = function(columns) {
    view <- numbered_columns(table, columns)
    setNames(in_chunk(1, dplyr::collect(head(view, 1000))), columns)
  })
}

# A view of the columns under plain names, since sparklyr reads a dot in a name
# as syntax. It is dropped when the calling function ends.
numbered_columns <- function(table, columns, env = parent.frame()) {
  quoted <- paste0("`", gsub("`", "``", columns, fixed = TRUE), "`")
  selection <- as.list(paste0(quoted, " AS column_", seq_along(columns)))
  frame <- sparklyr::invoke(
    sparklyr::spark_dataframe(table),
    "selectExpr",
    selection
  )
  temporary_view(sparklyr::sdf_register(frame), env)
}

temporary_view <- function(view, env = parent.frame()) {
  session <- sparklyr::spark_session(sparklyr::spark_connection(view))
  name <- as.character(dbplyr::remote_name(view))
  drop <- function() {
    sparklyr::invoke(sparklyr::invoke(session, "catalog"), "dropTempView", name)
  }
  do.call(on.exit, list(as.call(list(drop)), TRUE), envir = env)
  view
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
  view <- numbered_columns(table, columns)
  # Without Arrow, sparklyr hands rows to R one at a time, which takes hours.
  view$src$con$config[["sparklyr.arrow"]] <- TRUE
  results <- temporary_view(sparklyr::spark_apply(
    view,
    worker,
    columns = list(number = "integer", payload = "character"),
    memory = FALSE,
    context = list(task = serialize(task, NULL), columns = columns),
    partition_index_param = "partition",
    arrow_max_records_per_batch = .Machine$integer.max
  ))
  found <- dplyr::collect(results)
  setNames(found$payload, found$number)[order(found$number)]
}

# Runs on an executor. Spark already keeps its cores busy.
reduce_partition <- function(chunk, context, partition) {
  rlang::local_options(whylm.threads = 1)
  number <- as.integer(partition) + 1L
  result <- tryCatch(
    unserialize(context$task)(
      setNames(chunk, context$columns),
      list(number = number)
    ),
    error = function(error) {
      errorCondition(
        conditionMessage(error),
        class = setdiff(class(error), "rlang_error")
      )
    }
  )
  data.frame(
    number = number,
    payload = jsonlite::base64_enc(serialize(result, NULL))
  )
}
