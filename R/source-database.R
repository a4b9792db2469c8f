# Database tables and queries as sources.

#' @export
as_source.tbl_sql <- function(data) {
  table <- data
  require_package("dbplyr", "to read a database table")
  connection <- dbplyr::remote_con(table)
  if (inherits(connection, "duckdb_connection")) {
    return(c(duckdb_source(table, connection), table = TRUE))
  }
  open <- function(query) {
    sql <- dbplyr::sql_render(query)
    restore <- protect_transaction(connection)
    on.exit(restore())
    result <- in_chunk(1, DBI::dbSendQuery(connection, sql))
    on.exit()
    list(
      read = function(number) {
        chunk <- DBI::dbFetch(result, chunk_rows)
        if (nrow(chunk) > 0) chunk
      },
      close = function() {
        on.exit(restore())
        DBI::dbClearResult(result)
      }
    )
  }
  source <- reader_source(
    colnames(table),
    function(columns) open(narrow_query(table, columns)),
    function(columns) open(head(narrow_query(table, columns), 1000))
  )
  c(source, table = TRUE)
}

# PostgreSQL aborts an open transaction when a query fails, or is cancelled
# before its last row. Returns the way back.
protect_transaction <- function(connection) {
  run <- function(...) DBI::dbExecute(connection, paste(..., "SAVEPOINT whylm"))
  postgres <- inherits(connection, c("PqConnection", "PostgreSQLConnection"))
  # Outside a transaction, it refuses a savepoint.
  saved <- postgres && is.null(rlang::catch_cnd(run(), "error"))
  function() {
    if (saved) {
      suspendInterrupts(lapply(c("ROLLBACK TO", "RELEASE"), run))
    }
  }
}
