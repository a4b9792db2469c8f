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

test_that("Spark gives the logistic fit in memory", {
  d <- mtcars[c("am", "qsec")]
  expect_same_fit(
    fit_glm(am ~ qsec, spark_table(spark, d, 2), vcov = "HC1"),
    fit_glm(am ~ qsec, d, vcov = "HC1")
  )
})

test_that("a fit on Spark is audited, and its fix is a query", {
  sound <- sound_table()[c("id", "weight", "height", "y")]
  d <- sound
  d$weight[[43210]] <- 10 * d$weight[[43210]]
  table <- spark_table(spark, d, 2)
  table <- dplyr::mutate(table, several = dplyr::sql("array(1, 2)"))
  fit <- fit_ols(y ~ weight + height, table)
  found <- audit(fit)
  expect_equal(found$rows, list("1043210"))
  expect_match(found$fix, "dplyr::mutate")
  eval(str2expression(found$fix))
  expect_same_fit(fit, lm(y ~ weight + height, sound))
})

test_that("a failing partition is reported by its number", {
  table <- spark_table(spark, data.frame(y = sin(1:3000), x = 2999:0), 0)
  expect_refusal(fit_ols(y ~ log(x), table), "chunk", "partition 1.*infinite")
})

test_that("every type reads as it does in memory", {
  d <- typed_rows(1)[c("y", "count", "big", "time", "id")]
  table <- dplyr::mutate(
    spark_table(spark, d, 0),
    price = dplyr::sql("CAST(count / 4 AS DECIMAL(10, 2))"),
    local = dplyr::sql(
      "timestampadd(HOUR, count % 7, TIMESTAMP_NTZ '2026-01-01')"
    ),
    wait = dplyr::sql("make_dt_interval(0, 0, count % 5, 0.5)"),
    several = dplyr::sql("array(1, 2)")
  )
  d$price <- d$count / 4
  d$local <- as.POSIXct("2026-01-01", "UTC") + 3600 * d$count %% 7
  d$wait <- as.difftime(60 * d$count %% 5 + 0.5, units = "secs")
  formula <- y ~ I(as.double(count)^2) +
    big +
    time +
    local +
    wait +
    offset(price)
  whole <- fit_ols(formula, d)
  expect_same_fit(fit_ols(formula, table), whole)
  expect_equal(evaluate(whole, table), evaluate(whole, d))
  expect_refusal(fit_ols(y ~ several, table), "column", "several.*Array")
  empty <- dplyr::filter(table, .data$y > 100)
  expect_refusal(fit_ols(y ~ count, empty), "rows", "no rows")
  expect_refusal(evaluate(whole, empty), "rows", "no rows")
})
