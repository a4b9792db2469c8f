# DuckDB's driver builds a whole result before it hands over any of it. So rows
# are asked for in ranges of `rowid`, from the table or from a copy of a query.

duckdb_source <- function(table, connection) {
  connection <- with_integer64(connection)
  copy <- NULL
  holders <- 0
  hold <- function() {
    holders <<- holders + 1
    function() {
      holders <<- holders - 1
      if (holders == 0 && !is.null(copy)) {
        copy$drop()
        copy <<- NULL
      }
    }
  }
  open <- function(columns) {
    copy <<- copy %||% in_chunk(1, duckdb_rows(table, columns, connection))
    list(read = range_reader(connection, copy), close = hold())
  }
  c(reader_source(colnames(table), open), hold = hold)
}

# By default the driver rounds BIGINT. The caller's object is not changed.
with_integer64 <- function(connection) {
  if (
    methods::.hasSlot(connection, "convert_opts") &&
      requireNamespace("bit64", quietly = TRUE)
  ) {
    connection@convert_opts$bigint <- "integer64"
  }
  connection
}

range_reader <- function(connection, rows) {
  start <- 0
  collecting_reader(function() {
    # Deleted rows can leave a whole range empty.
    while (isTRUE(start <= rows$last)) {
      chunk <- DBI::dbGetQuery(
        connection,
        sprintf(
          "%1$s WHERE rowid >= %2$s + %3$.0f AND rowid < %2$s + %4$.0f",
          rows$select,
          rows$origin,
          start,
          start + chunk_rows
        )
      )
      start <<- start + chunk_rows
      if (nrow(chunk) > 0) {
        return(setNames(chunk, rows$columns))
      }
    }
  })$read
}

# The last rowid of a table. NULL if ranges cannot cover it, as when rows await
# a commit: those are numbered from far away.
last_rowid <- function(connection, name) {
  sql <- paste("SELECT max(rowid)::DOUBLE FROM", name)
  last <- attempt(DBI::dbGetQuery(connection, sql))[[1]]
  if (isTRUE(last < 1e15)) last
}

# The name of the stored table that `table` shows unchanged, if there is one.
stored_name <- function(table, connection) {
  name <- dbplyr::remote_name(table)
  if (is.null(name) || "rowid" %in% tolower(colnames(table))) {
    return(NULL)
  }
  # A view, or another engine's table, may mean something else by rowid.
  namesakes <- DBI::dbGetQuery(
    connection,
    "SELECT type = 'duckdb' AND table_type <> 'VIEW'
     FROM information_schema.tables
     JOIN duckdb_databases() ON database_name = table_catalog
     WHERE lower(table_name) = lower(?)",
    params = list(as.character(name))
  )[[1]]
  if (length(namesakes) > 0 && all(namesakes)) {
    as.character(dbplyr::remote_table(table))
  }
}

# A `select` statement for `columns` that takes a range of rowid, their
# `origin`, how far past it the `last` is, and `drop()`, which undoes all this.
duckdb_rows <- function(table, columns, connection) {
  run <- function(...) DBI::dbGetQuery(connection, paste(...))
  narrow <- narrow_query(table, columns)
  columns <- colnames(narrow)
  query <- dbplyr::sql_render(narrow)
  types <- run("DESCRIBE", query)$column_type
  copy <- NULL
  drop <- function() {
    if (!is.null(copy)) {
      attempt(DBI::dbExecute(connection, paste("DROP TABLE IF EXISTS", copy)))
    }
  }
  on.exit(drop())

  name <- stored_name(table, connection)
  last <- if (!is.null(name)) last_rowid(connection, name)
  fields <- as.character(DBI::dbQuoteIdentifier(connection, columns))
  if (is.null(name)) {
    rehearse(connection, query)
  }
  if (is.null(last)) {
    name <- copy <- basename(tempfile("whylm_"))
    fields <- paste0("column_", seq_along(columns))
    DBI::dbExecute(
      connection,
      paste0("CREATE TEMP TABLE ", copy, "(", toString(fields), ") AS ", query)
    )
  }
  # The driver would read the upper half of these as negative.
  unsigned <- types == "UBIGINT"
  fields[unsigned] <- paste0(fields[unsigned], "::DOUBLE")
  ends <- run("SELECT min(rowid)::VARCHAR, count(*)::DOUBLE FROM", name)
  on.exit()
  list(
    select = paste("SELECT", toString(fields), "FROM", name),
    origin = if (is.null(last) && ends[[2]] > 0) ends[[1]] else "0",
    last = last %||% (ends[[2]] - 1),
    columns = columns,
    drop = drop
  )
}

# A statement that fails aborts DuckDB's open transaction, and it has no
# savepoints. So a query is first run on a connection of our own, if that can
# see its tables.
rehearse <- function(connection, query) {
  transaction <- function() DBI::dbGetQuery(connection, "SELECT txid_current()")
  if (!identical(transaction(), transaction())) {
    return()
  }
  own <- DBI::dbConnect(connection@driver)
  on.exit(DBI::dbDisconnect(own))
  failure <- function(sql) rlang::catch_cnd(DBI::dbGetQuery(own, sql), "error")
  error <- if (is.null(failure(paste("DESCRIBE", query)))) {
    failure(paste("SELECT bit_xor(hash(COLUMNS(*))) FROM (", query, ")"))
  }
  if (!is.null(error)) {
    abort(
      "query",
      "The query fails on the committed rows, and would abort your open
       transaction.",
      i = "Correct it, or commit the changes that make it work.",
      parent = error
    )
  }
}
