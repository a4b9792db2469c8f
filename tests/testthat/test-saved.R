test_that("fits saved in every format still give their results", {
  for (version in seq_len(format_version)) {
    saved <- readRDS(test_path("fixtures", sprintf("format-%d.rds", version)))
    expect_setequal(
      vapply(saved$fits, function(fit) class(fit)[[1]], ""),
      c(
        c("whylm_ols", "whylm_stream", "whylm_lasso", "whylm_cv_lasso"),
        if (version > 1) {
          c("whylm_glm", "whylm_improved", "whylm_panel", "whylm_wrapped")
        }
      )
    )
    for (name in names(saved$fits)) {
      fit <- saved$fits[[name]]
      expect_equal(fit$format_version, version)
      expect_equal(saved_results(fit), saved$results[[name]], label = name)
      shown <- if (name == "wrapped") fit else summary(fit)
      expect_match(printed(shown), "age|cp")
    }
  }
})

test_that("a request beyond the memory limit is refused before it starts", {
  d <- data.frame(y = sin(1:30000), g = factor(rep(1:10000, 3)))
  limit <- mem.maxVSize()
  withr::defer(mem.maxVSize(limit))
  mem.maxVSize(2000)
  expect_refusal(fit_ols(y ~ g, d), "memory", "9,999 columns.*`g`")
})

test_that("a fit from a later release is refused, whatever it is asked", {
  for (fit in readRDS(test_path("fixtures", "format-1.rds"))$fits) {
    fit$format_version <- 99L
    for (use in list(printed, summary, coef, nobs, tidy, glance, diagnose)) {
      expect_error(use(fit), class = "whylm_error_format")
    }
    for (use in list(predict, explain, evaluate, why, check_data)) {
      expect_refusal(use(fit, heart), "format", "too new.*format 99")
    }
  }
})

test_that("a format-1 clustered fit keeps CR1, until asked for another", {
  fit <- readRDS(test_path("fixtures", "format-1.rds"))$fits$ols
  expect_match(printed(summary(fit)), "CR1, clustered by age")
  expect_match(printed(summary(fit, vcov = ~age)), "CR2, clustered by age")
})

test_that("a saved mended fit still reads raw rows", {
  saved <- readRDS(test_path("fixtures", "format-2-mended.rds"))
  expect_equal(predict(saved$fit, saved$rows), saved$predictions)
  expect_equal(saved$predictions, head(fitted(saved$fit), nrow(saved$rows)))
})
