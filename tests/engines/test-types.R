zones <- c("UTC", "America/New_York", "Asia/Kolkata")

test_that("Arrow agrees with memory over types, time zones and contrasts", {
  for (seed in 1:3) {
    d <- typed_rows(seed, zones[[seed]])
    contrasts(d$group) <- contr.sum(3)
    folder <- withr::local_tempdir()
    arrow::write_dataset(d, folder, max_rows_per_file = 40)
    source <- switch(
      seed,
      arrow::arrow_table(d),
      arrow::open_dataset(folder),
      dplyr::filter(arrow::open_dataset(folder), .data$id > 0)
    )
    expect_same_answers(source, d)
  }
})

test_that("a dataset is read by its own schema", {
  d <- typed_rows(4)[c("y", "number", "round", "time")]
  d <- cbind(nested = 0, d, part = 1:2)
  d$nested <- data.frame(a = d$y, b = d$number)
  d$price <- round(d$number, 2)
  folder <- withr::local_tempdir()
  arrow::write_dataset(d, folder, partitioning = "part")
  dataset <- arrow::open_dataset(
    folder,
    arrow::schema(
      y = arrow::float64(),
      price = arrow::decimal128(10, 2),
      round = arrow::utf8(),
      time = arrow::timestamp("us", "Asia/Tokyo"),
      part = arrow::utf8()
    )
  )
  formula <- y ~ price +
    I(nchar(round)) +
    I(as.POSIXlt(time)$hour) +
    (part > "1")
  expect_same_fit(
    fit_ols(formula, dataset),
    lm(formula, dplyr::collect(dataset))
  )
  expect_refusal(
    fit_ols(y ~ nested, arrow::open_dataset(folder)),
    "column",
    "nested"
  )

  # The folder's name overrides the file's column.
  folder <- withr::local_tempdir()
  for (part in 3:4) {
    path <- file.path(folder, paste0("part=", part))
    dir.create(path)
    rows <- d[d$part == part - 2, c("y", "part")]
    arrow::write_parquet(rows, file.path(path, "rows.parquet"))
  }
  dataset <- arrow::open_dataset(folder)
  expect_same_fit(
    fit_ols(y ~ part, dataset),
    lm(y ~ part, dplyr::collect(dataset))
  )
})

test_that("a reader gives all its rows to every pass", {
  reader <- function() {
    batches <- lapply(split(flights, flights$month), arrow::record_batch)
    arrow::RecordBatchReader$create(batches = unname(batches))
  }
  formula <- arr_delay ~ dep_delay + origin
  whole <- fit_ols(formula, flights, vcov = "HC1")
  months <- arrow::arrow_table(month = 1:12)
  connection <- local_connection(duckdb::duckdb())
  DBI::dbWriteTable(connection, "flights", flights)
  for (source in list(
    reader(),
    dplyr::filter(reader(), .data$month > 0),
    dplyr::inner_join(months, reader(), by = "month"),
    dplyr::filter(
      arrow::to_arrow(dplyr::tbl(connection, "flights")),
      .data$month > 0
    )
  )) {
    expect_same_fit(fit_ols(formula, source, vcov = "HC1"), whole)
  }
  spent <- reader()
  expect_equal(evaluate(whole, spent), evaluate(whole, flights))
  expect_refusal(fit_ols(formula, spent), "rows", "read already")
})

test_that("a vector of folds follows arrange(), or is refused", {
  d <- na.omit(typed_rows(5)[c("y", "number", "count")])
  folder <- withr::local_tempdir()
  arrow::write_dataset(d, folder, max_rows_per_file = 40)
  dataset <- arrow::open_dataset(folder)
  folds <- sort(rep_len(1:4, nrow(d)))
  mse <- function(data) cv_lasso(y ~ number + count, data, folds = folds)$mse
  sorted <- function(data) {
    dplyr::arrange(dplyr::mutate(data, key = -.data$y), .data$key)
  }
  expect_equal(mse(sorted(dataset)), mse(sorted(d)))
  for (driver in list(duckdb::duckdb(), RSQLite::SQLite())) {
    table <- dplyr::copy_to(local_connection(driver), d)
    expect_equal(mse(sorted(table)), mse(sorted(d)))
  }
  expect_refusal(mse(dplyr::distinct(dataset)), "argument", "no order")
})

test_that("DuckDB agrees with memory over types and time zones", {
  for (seed in 1:2) {
    d <- typed_rows(seed, zones[[seed]])
    connection <- local_connection(
      duckdb::duckdb(),
      timezone_out = zones[[seed]]
    )
    stored <- transform(d, id = as.character(id), big = as.character(big))
    DBI::dbWriteTable(connection, "t", stored)
    DBI::dbExecute(connection, "ALTER TABLE t ALTER id TYPE BIGINT")
    DBI::dbExecute(connection, "ALTER TABLE t ALTER big TYPE DECIMAL(18, 2)")
    table <- dplyr::tbl(connection, "t")
    d$size <- factor(d$size, ordered = FALSE)
    expect_same_answers(
      if (seed == 1) table else dplyr::filter(table, .data$id > 0),
      d
    )
  }
  wide <- dplyr::mutate(table, id = dplyr::sql("id::UBIGINT"))
  expect_refusal(fit_ols(y ~ number, wide, vcov = ~id), "column", "too large")
})

test_that("DuckDB is read whole, and left as it was", {
  path <- withr::local_tempfile()
  connection <- local_connection(duckdb::duckdb(), path)
  run <- function(sql) DBI::dbExecute(connection, sql)
  state <- function() {
    list(
      DBI::dbListTables(connection),
      DBI::dbGetQuery(connection, "SELECT name, value FROM duckdb_settings()")
    )
  }
  run("CREATE TABLE t AS SELECT sin(range) y, range x FROM range(400000)")
  run("DELETE FROM t WHERE x < 270000")
  run("CREATE VIEW v AS SELECT y, x, 7 AS rowid FROM t")
  before <- state()
  expect_whole <- function(name) {
    table <- dplyr::tbl(connection, name)
    expect_same_fit(fit_ols(y ~ x, table), lm(y ~ x, dplyr::collect(table)))
    expect_refusal(fit_ols(y ~ I(x / 0), table), "column", "infinite")
    expect_equal(state(), before)
  }
  expect_whole("t")
  expect_whole("v")
  DBI::dbBegin(connection)
  run("INSERT INTO t VALUES (5, 1), (6, 2)")
  expect_whole("t")
  DBI::dbRollback(connection)
  empty <- dplyr::filter(dplyr::tbl(connection, "t"), .data$x < 0)
  expect_refusal(fit_ols(y ~ x, empty), "rows", "no rows")
})

test_that("SQLite agrees with memory over its types", {
  d <- typed_rows(3)
  table <- dplyr::copy_to(local_connection(RSQLite::SQLite()), d)
  expect_same_answers(table, d, c("number", "count", "round", "big", "text"))
})

test_that("PostgreSQL agrees with memory over its types", {
  d <- typed_rows(2, zones[[2]])
  connection <- local_postgres(timezone = zones[[2]])
  DBI::dbWriteTable(connection, "typed", d, temporary = TRUE)
  DBI::dbExecute(connection, "ALTER TABLE typed ALTER count TYPE NUMERIC(9, 2)")
  columns <- setdiff(names(typed_terms), c("group", "size"))
  expect_same_answers(dplyr::tbl(connection, "typed"), d, columns)
})
