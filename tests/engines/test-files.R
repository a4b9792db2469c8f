test_that("chunks of flights give the fit in memory", {
  parts <- split(flights, flights$month)
  expect_fits_flights(
    chunks(function(i) if (i <= 12) parts[[i]]),
    list("iid", "HC3", ~hour)
  )
})

test_that("Parquet, partitioned by a predictor, gives the fit in memory", {
  folder <- withr::local_tempdir()
  arrow::write_dataset(flights, folder, partitioning = "origin")
  dataset <- arrow::open_dataset(folder)
  expect_fits_flights(dataset)
  expect_same_to_1e9(
    fit_ols(arr_delay ~ carrier, dplyr::filter(dataset, month == 2)),
    lm(arr_delay ~ carrier, flights, subset = month == 2)
  )
})

test_that("CSV files and Arrow tables give the fit in memory", {
  path <- withr::local_tempfile(fileext = ".csv")
  utils::write.csv(flights, path, row.names = FALSE)
  expect_fits_flights(arrow::open_dataset(path, format = "csv"), list("HC1"))
  d <- transform(
    iris,
    day = as.Date("2026-01-01") + 1:150,
    id = bit64::as.integer64(2^40 + (1:150)^2)
  )
  formula <- Sepal.Length ~ Species + day + id
  expect_same_to_1e9(
    fit_ols(formula, arrow::arrow_table(d)),
    fit_ols(formula, d)
  )
  expect_same_fit(
    fit_ols(awkward_formula, arrow::arrow_table(awkward)),
    lm(awkward_formula, awkward)
  )
})
