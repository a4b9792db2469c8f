test_that("the summary has summary.lm's fields and values", {
  d <- random_data()
  d$x[5] <- NA
  for (formula in list(y ~ x * g, y ~ 0 + x, y ~ 1, y ~ x + I(-x) + z)) {
    fit <- fit_ols(formula, d, weights = w)
    reference <- lm(formula, d, weights = w)
    theirs <- unclass(summary(reference))
    fields <- setdiff(names(theirs), c("call", "terms"))
    expect_equal(unclass(summary(fit))[fields], theirs[fields])
    expect_equal(confint(fit, level = 0.9), confint(reference, level = 0.9))
    expect_equal(logLik(fit), logLik(reference))
    expect_equal(logLik(fit, REML = TRUE), logLik(reference, REML = TRUE))
    expect_equal(c(AIC(fit), BIC(fit)), c(AIC(reference), BIC(reference)))
  }
})

test_that("the condition number is that of the model matrix", {
  withr::local_seed(1)
  for (width in c(3, 40, 250)) {
    x <- matrix(rnorm(600 * width, 1), 600)
    expect_equal(
      summary(fit_ols(x, rnorm(600)))$diagnostics[["condition_number"]],
      kappa(cbind(1, x), exact = TRUE),
      tolerance = if (width > 200) 5e-3 else 1e-9
    )
  }
})

test_that("R-squared and F ignore how a constant or offset is written", {
  d <- random_data()
  statistics <- function(fit) {
    summary(fit)[c("r.squared", "adj.r.squared", "fstatistic")]
  }
  expect_equal(statistics(fit_ols(y ~ 0 + g, d)), statistics(lm(y ~ g, d)))
  expect_equal(
    statistics(fit_ols(y ~ x + offset(o), d)),
    statistics(lm(I(y - o) ~ x, d))
  )
  expect_equal(
    statistics(fit_ols(y ~ 0 + g + x, d, vcov = "HC3")),
    statistics(fit_ols(y ~ g + x, d, vcov = "HC3"))
  )
})

test_that("undefined statistics are NA, with the reason", {
  d <- random_data(20)
  exact <- summary(fit_ols(I(0.1 + x / 3) ~ x + z, d))
  expect_close(coef(exact)[, 1], c(0.1, 1 / 3, 0), 1e-14)
  expect_true(all(is.na(c(
    coef(exact)[, 3:4],
    exact$diagnostics[1:7],
    exact$aic
  ))))
  expect_equal(c(exact$sigma, exact$r.squared), c(0, 1))
  expect_match(printed(exact), "fit is exact")

  constant <- summary(fit_ols(I(0 * x + 0.3) ~ x, d, vcov = "HC3"))
  expect_identical(unname(coef(constant)[, 1]), c(0.3, 0))
  expect_true(is.na(constant$r.squared))
  expect_match(printed(constant), "response is constant")

  saturated <- summary(fit_ols(y ~ x + z, d[1:3, ]))
  expect_true(all(is.na(coef(saturated)[, 2])))
  expect_match(printed(saturated), "as many coefficients as rows")
})

test_that("long and unusual names print whole, within 80 columns", {
  d <- random_data()
  long <- "household income before tax, in the year (caf\u00e9 {survey})"
  names(d)[1:2] <- c(long, "a b")
  d$`a b` <- d$`a b` * 1e9
  fit <- fit_ols(y ~ . - cl, d)
  expect_same_fit(fit, lm(y ~ . - cl, d))
  expect_match(printed(summary(fit)), enc2native(long), fixed = TRUE)
  expect_match(printed(explain(fit, d[1, ])), " a b ", fixed = TRUE)
  expect_equal(as.data.frame(summary(fit))$estimate, unname(coef(fit)))
})
