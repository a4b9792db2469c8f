test_that("NIST fits are within a digit of the ceiling on every kernel", {
  for (kernel in core_kernel_names()) {
    withr::local_options(whylm.kernel = kernel)
    for (name in names(nist_ceilings)) {
      set <- nist_set(name)
      table <- coef(summary(fit_ols(set$formula, set$data)))
      ceiling <- nist_ceilings[[name]]
      expect_gte(
        correct_digits(table[, 1], set$estimate),
        ceiling - 1,
        label = name
      )
      expect_gte(
        correct_digits(table[, 2], set$std_error),
        ceiling - 2,
        label = name
      )
    }
  }
})

test_that("refinement holds with weights and many rows", {
  set <- nist_set("Wampler5")
  d <- set$data[rep(1:21, 500), ]
  d$w <- rep(1:500 / 7, each = 21)
  fit <- fit_ols(set$formula, d, weights = w)
  expect_gte(correct_digits(coef(fit), set$estimate), 14)
})

test_that("well-conditioned fits are not refined", {
  expect_null(fit_ols(y ~ x + z + g, random_data())$solution$precise)
})

test_that("timestamps one second apart keep their slope", {
  d <- random_data(60)
  d$time <- as.POSIXct("2026-01-01", tz = "UTC") + 0:59
  ours <- fit_ols(y ~ time, d)
  theirs <- lm(y ~ I(0:59), d)
  expect_close(coef(summary(ours))[2, ], coef(summary(theirs))[2, ], 1e-12)
  expect_close(
    predict(ours, d, se.fit = TRUE)[1:2],
    predict(theirs, se.fit = TRUE)[1:2],
    1e-12
  )
  expect_close(
    fitted(fit_ols(y ~ 0 + g + time, d)),
    fitted(lm(y ~ g + I(0:59), d))
  )
})

test_that("true dependence is found through rounding, in any units", {
  d <- random_data(5000)
  d$start <- 1.7e9 + 1e5 * d$z
  d$end <- d$start + d$w
  d$saved <- signif(d$x / 3 + d$z * 7, 15)
  d$tiny <- 1e-30 * d$o
  d$one <- (d$w + 1) - d$w
  fit <- fit_ols(y ~ start + end + w + x + saved + tiny + one, d)
  expect_named(which(is.na(coef(fit))), c("w", "saved", "one"))
})

test_that("a dependency is stated, and its coefficients marked", {
  d <- random_data()
  fit <- fit_ols(y ~ x + I(2 * x) + z + I(3 - z) + I(0 * k) + o, d)
  text <- printed(summary(fit))
  expect_match(text, "I(2 * x) = 2 * x in every row", fixed = TRUE)
  expect_match(text, "I(3 - z) = 3 - z in every row", fixed = TRUE)
  expect_match(text, "I(0 * k) is zero", fixed = TRUE)
  expect_named(which(summary(fit)$estimable), "o")
})

test_that("the minimum-norm fit is the pseudo-inverse's, also when wide", {
  skip_if_not_installed("MASS")
  withr::local_seed(3)
  for (shape in list(c(50, 4), c(8, 20))) {
    x <- matrix(rnorm(prod(shape), 5), shape[[1]])
    x <- cbind(x, x[, 1] - 2 * x[, 2])
    y <- rnorm(shape[[1]])
    fit <- fit_ols(x, y, singular = "min_norm")
    slopes <- MASS::ginv(scale(x, scale = FALSE)) %*% y
    expect_close(coef(fit), c(mean(y) - colMeans(x) %*% slopes, slopes))
    expect_close(predict(fit, x), fitted(fit))
    bare <- fit_ols(x, y, singular = "min_norm", intercept = FALSE)
    expect_close(coef(bare), drop(MASS::ginv(x) %*% y))
  }
})
