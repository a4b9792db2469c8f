engines <- list(
  DuckDB = list(
    connect = function(env) {
      local_connection(
        duckdb::duckdb(),
        withr::local_tempfile(.local_envir = env),
        env = env
      )
    },
    settings = "SELECT name, value FROM duckdb_settings()",
    failing = "CAST(label AS DOUBLE)"
  ),
  SQLite = list(
    connect = function(env) {
      local_connection(
        RSQLite::SQLite(),
        withr::local_tempfile(.local_envir = env),
        env = env
      )
    },
    settings = "SELECT * FROM pragma_cache_size, pragma_journal_mode",
    failing = "abs(-9223372036854775807 - 1 + 0 * length(label))"
  ),
  PostgreSQL = list(
    connect = function(env) local_postgres(env = env),
    settings = "SELECT name, setting FROM pg_settings",
    failing = "CAST(label AS DOUBLE PRECISION)"
  )
)

for (name in names(engines)) {
  test_that(paste(name, "keeps its settings and its open transaction"), {
    engine <- engines[[name]]
    connection <- engine$connect(environment())
    d <- data.frame(x = 1:4e5 + 0, y = sin(1:4e5), label = "text")
    DBI::dbWriteTable(connection, "lent", d, overwrite = TRUE)
    table <- dplyr::tbl(connection, "lent")
    failing <- dplyr::mutate(table, x = dplyr::sql(engine$failing))
    # Only a whole chunk stops, so rows are still on their way.
    stopping <- function(x, stop) if (length(x) > 1e5) stop() else x
    attempts <- list(
      function() fit_ols(y ~ x, table),
      function() fit_ols(y ~ x, dplyr::filter(table, .data$x > 5)),
      function() expect_refusal(fit_ols(y ~ x, failing), "chunk", "chunk"),
      function() {
        expect_refusal(fit_ols(y ~ stopping(x, stop), table), "chunk", "chunk")
      },
      function() {
        found <- tryCatch(
          fit_ols(
            y ~ stopping(x, function() signalCondition(interruption)),
            table
          ),
          interrupt = identity
        )
        expect_identical(found, interruption)
      }
    )
    interruption <- structure(list(), class = c("interrupt", "condition"))
    state <- function() {
      list(
        DBI::dbGetQuery(connection, engine$settings),
        DBI::dbListTables(connection)
      )
    }
    count <- function() {
      as.double(DBI::dbGetQuery(connection, "SELECT count(*) FROM lent")[[1]])
    }
    before <- state()
    for (attempt in attempts) {
      rows <- count()
      attempt()
      for (end in c("ROLLBACK", "COMMIT")) {
        DBI::dbExecute(connection, "BEGIN")
        DBI::dbExecute(connection, "INSERT INTO lent VALUES (1, 2, 'more')")
        attempt()
        expect_equal(state(), before)
        DBI::dbExecute(connection, end)
        expect_equal(count(), rows + (end == "COMMIT"))
      }
    }
  })
}

test_that("DuckDB fits under a locked configuration, and many small files", {
  folder <- withr::local_tempdir()
  connection <- local_connection(
    duckdb::duckdb(),
    file.path(folder, "own.duckdb")
  )
  files <- file.path(folder, paste0(1:12, ".csv"))
  for (file in files) {
    write.csv(cars, file, row.names = FALSE)
  }
  DBI::dbExecute(connection, "SET lock_configuration = true")
  sql <- paste0(
    "SELECT * FROM read_csv('",
    files,
    "')",
    collapse = " UNION ALL "
  )
  DBI::dbBegin(connection)
  DBI::dbExecute(connection, "CREATE TABLE mine AS SELECT 1 AS one")
  expect_same_fit(
    fit_ols(dist ~ speed, dplyr::tbl(connection, dplyr::sql(sql))),
    lm(dist ~ speed, cars[rep(1:50, 12), ])
  )
  DBI::dbCommit(connection)
  expect_equal(DBI::dbListTables(connection), "mine")
})
