spark <- connect_spark()
withr::defer(sparklyr::spark_disconnect(spark))

test_that("Spark gives the fit in memory", {
  expect_fits_flights(spark_table(spark, flights, 2), list(~hour))
})

test_that("missing text, dates, dotted names and empty partitions survive", {
  d <- transform(
    iris,
    Species = as.character(Species),
    day = as.Date("2026-01-01") + 1:150 %% 7
  )
  d$Species[3] <- d$Petal.Width[9] <- d$day[20] <- NA
  d$wide <- replace(d$Sepal.Width > 3, 30, NA)
  formula <- Sepal.Length ~ Species + Petal.Width + day + wide
  table <- spark_table(spark, d, 2)
  table <- sparklyr::sdf_repartition(table, 4, "Species")
  expect_same_to_1e9(
    fit_ols(formula, table, vcov = "HC3"),
    fit_ols(formula, d, vcov = "HC3")
  )
})

test_that("a failing partition is reported by its number", {
  table <- spark_table(spark, data.frame(y = sin(1:3000), x = 2999:0), 0)
  expect_refusal(fit_ols(y ~ log(x), table), "chunk", "partition 1.*infinite")
})
