spoilt <- spoilt_table()

test_that("Parquet is audited, and its fixes are queries", {
  folder <- withr::local_tempdir()
  d <- transform(spoilt, region = factor(region))
  arrow::write_dataset(d, folder, max_rows_per_file = 20000)
  found <- expect_audits_table(arrow::open_dataset(folder), spoilt)
  expect_match(found$fix, "dplyr::mutate")
})

test_that("a reader that is spent is audited from its copy", {
  reader <- arrow::as_record_batch_reader(arrow::arrow_table(spoilt))
  expect_audits_table(reader, spoilt)
})

# The table stays as it was, and so does the transaction.
expect_audits_database <- function(connection, d) {
  DBI::dbWriteTable(connection, "spoilt", d, overwrite = TRUE)
  DBI::dbBegin(connection)
  DBI::dbExecute(connection, "CREATE TABLE pending (x INTEGER)")
  tables <- DBI::dbListTables(connection)
  found <- expect_audits_table(dplyr::tbl(connection, "spoilt"), d)
  expect_match(found$fix, "dplyr::mutate")
  expect_equal(nobs(mend(found)), nrow(d))
  expect_equal(DBI::dbListTables(connection), tables)
  DBI::dbRollback(connection)
  expect_equal(DBI::dbReadTable(connection, "spoilt"), d)
  found
}

test_that("DuckDB is audited, and rows without an id are named by values", {
  connection <- local_connection(duckdb::duckdb())
  d <- spoilt[-1]
  d$y <- d$y + d$secret / 997
  found <- expect_audits_database(connection, d)
  expect_match(
    found$rows[[match("typo", found$cause)]],
    "^\\[y = .*, weight = "
  )
})

test_that("SQLite and PostgreSQL are audited", {
  expect_audits_database(local_connection(RSQLite::SQLite()), spoilt)
  expect_audits_database(local_postgres(), spoilt)
})

test_that("a table's repeats and totals are removed by queries", {
  connection <- local_connection(duckdb::duckdb())
  d <- sound_table(300)[c("id", "y", "weight", "height", "dose")]
  for (more in list(d[1:30, ], c(0, colSums(d[-1])))) {
    rows <- rbind(d, more)
    rows$id <- seq_len(nrow(rows))
    DBI::dbWriteTable(connection, "t", rows, overwrite = TRUE)
    table <- dplyr::tbl(connection, "t")
    fit <- fit_ols(y ~ weight + height + dose, table)
    eval(str2expression(audit(fit)$fix))
    expect_same_fit(fit, lm(y ~ weight + height + dose, d))
  }
})
