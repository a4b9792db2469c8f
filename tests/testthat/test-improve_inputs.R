wavy <- withr::with_seed(1, {
  d <- data.frame(x = runif(80, 1, 9), z = runif(80), g = gl(2, 1, 80))
  d$y <- 3 * sin(d$x) + 3 * d$z + 2 * (d$g == "1") + rnorm(80, sd = 0.3)
  d
})

test_that("a short formula predicts gaps that training lacked, and far rows", {
  short <- improve(fit_ols(y ~ x + z + g, wavy), max_terms = 3)
  middle <- data.frame(x = sort(wavy$x)[40], z = sort(wavy$z)[40], g = "1")
  gaps <- data.frame(x = NA, z = Inf, g = NA)
  expect_equal(predict(short, gaps), predict(short, middle))
  expect_equal(explain(short, gaps)$scores, explain(short, middle)$scores)
  for (bend in bend_terms(quote(x), wavy$x, bounded = TRUE)[2:4]) {
    expect_equal(eval(bend$expr, list(x = 1e9)), eval(bend$expr, list(x = 10)))
  }
})

test_that("a short formula for classes can be pasted into lm()", {
  wavy$high <- ifelse(sin(wavy$x) > 0, "yes", "no")
  short <- improve(fit_ols(high ~ x, wavy), max_terms = 1)
  expect_equal(unname(coef(lm(formula(short), wavy))), unname(coef(short)))
})

test_that("a search may use up its candidates, or find none", {
  fit <- fit_ols(y ~ g, wavy)
  expect_message(improve(fit, max_terms = 3), class = "whylm_message_unchanged")
  wavy$y <- withr::with_seed(2, rnorm(80))
  wavy$z[1:5] <- NA
  fit <- fit_ols(y ~ z, wavy)
  expect_message(improve(fit, max_terms = 3), class = "whylm_message_unchanged")
})

test_that("R's generics answer, or refuse clearly", {
  wavy$y[3] <- NA
  wavy$x[5] <- NA
  better <- improve(lm(y ~ x + z, wavy, na.action = na.exclude))
  expected <- predict(better, wavy)
  expect_equal(fitted(better), replace(expected, 3, NA))
  expect_equal(residuals(better), wavy$y - expected)
  expect_equal(augment(better)$x, wavy$x[-3])
  expect_equal(augment(better, wavy)$.resid, unname(wavy$y - expected))
  expect_equal(glance(better)$nobs, 79)
  expect_equal(labels(terms(better)), c("x", "z"))
  expect_null(weights(better))
  for (generic in c(anova, confint, AIC, vcov, deviance, hatvalues, drop1)) {
    expect_error(generic(better), "ignore the search", class = "whylm_error")
  }
  expect_error(residuals(better, "pearson"), class = "whylm_error")
})

test_that("a part of a date is a change, and dates in text can be added", {
  d <- data.frame(day = as.Date("2024-01-01") + 0:99)
  d$y <- (format(d$day, "%u") == "3") +
    withr::with_seed(1, rnorm(100, sd = 0.2))
  expect_equal(tidy(improve(fit_ols(y ~ day, d)))$change[[1]], "weekday")
  d$day <- format(d$day)
  better <- improve(fit_ols(y ~ 1, d), add = ~day)
  expect_equal(unname(round(predict(better, d[2:3, ]))), c(0, 1))
})

test_that("a number that counts time may have a season", {
  air <- data.frame(y = c(AirPassengers), t = c(time(AirPassengers)))
  fit <- fit_ols(y ~ t, air[1:132, ], vcov = "HAC")
  miss <- function(fit) sqrt(mean((air$y - predict(fit, air))[133:144]^2))
  expect_lt(miss(improve(fit)), 0.7 * miss(fit))
  expect_lt(miss(improve(fit, max_terms = 3)), 0.7 * miss(fit))
  expect_null(season_measure("t", 1:200, withr::with_seed(1, rnorm(200))))
})

test_that("a short formula's scores belong to the model's own variables", {
  wavy$m <- cbind(wavy$x, wavy$z)
  wavy$twice <- wavy$x * (1 + wavy$z)
  for (formula in c(y ~ m, y ~ I(twice / (1 + z)))) {
    short <- improve(fit_ols(formula, wavy), max_terms = 2)
    found <- explain(short, wavy[1, ])
    expect_equal(colnames(found$scores), labels(terms(formula)))
    expect_match(printed(found), "Row 1")
  }
})

test_that("a weekly pattern is drawn at every day", {
  d <- data.frame(day = format(as.Date("2024-01-01") + 0:249))
  d$y <- withr::with_seed(1, rnorm(250, 0:249 %% 7 == 2, 0.2))
  better <- improve(fit_ols(y ~ 1, d), add = ~day)
  expect_equal(effect_panels(better, 9)[[1]]$curves$x, d$day)
  expect_draws(plot(better))
})

test_that("a blank among dates in text is a gap", {
  withr::local_seed(1)
  d <- data.frame(day = format(as.Date("2020-01-01") + 0:299), x = rnorm(300))
  d$y <- d$x + 2 * sin(1:300 / 20) + rnorm(300)
  for (row in c(1, 7, 200)) {
    blank <- transform(d, day = replace(day, row, ""))
    gap <- transform(d, day = replace(day, row, NA))
    found <- improve(fit_ols(y ~ x, blank), add = ~day)
    expect_equal(
      predict(found, blank),
      predict(improve(fit_ols(y ~ x, gap), add = ~day))
    )
  }
})
