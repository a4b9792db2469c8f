# Large selections and factors with many levels are solved by descent on the
# rows, and small ones by Newton steps. So is a factor of over 128 levels,
# beside a few other columns or for two classes or counts.

many_levels <- function(n = 1500, levels = 130, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    x = rnorm(n),
    u = runif(n, 1, 2),
    g = factor(sample(rep_len(seq_len(levels), n))),
    w = rexp(n)
  )
  d$y <- d$x + sin(4 * d$u) + rnorm(levels)[d$g] + rnorm(n)
  d
}

test_that("a factor with many levels is optimal, whole or by column", {
  formula <- y ~ x + u + I(u^2) + I(u^3) + g
  for (levels in c(120, 130)) {
    d <- many_levels(levels = levels)
    x <- model.matrix(formula, d)
    groups <- attr(x, "assign")[-1]
    x <- x[, -1]

    fit <- fit_lasso(formula, d)
    expect_null(fit[["sums"]])
    expect_lt(worst_violation(fit, x, d$y, groups = groups), 1e-6)
    fit <- fit_lasso(formula, d, weights = w, alpha = 0.5, nlambda = 30)
    expect_lt(worst_violation(fit, x, d$y, d$w, 0.5, groups), 1e-6)
  }
  fit <- fit_lasso(formula, d, by = "column")
  expect_gt(max(fit$n_features), 120)
  expect_lt(worst_violation(fit, x, d$y), 1e-6)
})

test_that("without a penalty, many levels give least squares", {
  d <- many_levels()
  for (formula in c(y ~ x + u + g, y ~ 0 + x + g)) {
    expected <- coef(lm(formula, d))
    found <- coef(fit_lasso(formula, d, lambda = 0))[names(expected), 1]
    expect_equal(found, expected, tolerance = 1e-9)
  }
  fit <- fit_lasso(y ~ x + g, d, unpenalised = "g", nlambda = 10)
  within <- lm(y ~ g, d)
  expect_equal(fit$n_features[1:2], 0:1)
  expect_equal(fit$r_squared[[1]], summary(within)$r.squared)
})

test_that("descent agrees with Newton steps on the same columns held dense", {
  d <- many_levels(600, 110)
  # Each fold lacks a level, and the first lacks the baseline.
  folds <- ifelse(as.integer(d$g) <= 3, as.integer(d$g), seq_len(600) %% 3 + 1)
  d$dense <- model.matrix(~g, d)[, -1]
  rows <- cv_lasso(y ~ x + g, d, folds = folds, nlambda = 12)
  sums <- cv_lasso(y ~ x + dense, d, folds = folds, nlambda = 12)
  expect_null(rows[["sums"]])
  expect_type(sums[["sums"]], "list")
  expect_equal(rows$lambda, sums$lambda)
  expect_equal(rows$beta, sums$beta, tolerance = 1e-6)
  expect_equal(rows$r_squared, sums$r_squared, tolerance = 1e-6)
  expect_equal(rows$mse, sums$mse, tolerance = 1e-6)
  expect_equal(
    fit_lasso(y ~ x + g, d, k = 1)$lambda_range,
    fit_lasso(y ~ x + dense, d, k = 1)$lambda_range,
    tolerance = 1e-5
  )
})

test_that("a large sparse selection is optimal", {
  skip_if_not_installed("Matrix")
  withr::local_seed(1)
  x <- Matrix::rsparsematrix(8000, 4100, 0.003)
  y <- as.vector(x %*% rnorm(4100)) + rnorm(8000)
  fit <- fit_lasso(x, y, nlambda = 20, lambda.min.ratio = 0.1)
  expect_gt(max(fit$n_features), 2000)

  beta <- coef(fit, lambda = fit$lambda)
  residuals <- y - as.matrix(cbind(1, x) %*% beta)
  spreads <- sqrt(Matrix::colMeans(x^2) - Matrix::colMeans(x)^2)
  pull <- as.matrix(Matrix::crossprod(x, residuals)) /
    outer(8000 * spreads, fit$lambda)
  signs <- sign(beta[-1, ])
  expect_lt(max(ifelse(signs == 0, abs(pull) - 1, abs(pull - signs))), 1e-6)
  expect_lt(max(abs(colMeans(residuals))), 1e-12)
})

test_that("Newton steps take over where descent crawls", {
  d <- many_levels(1000, 200)
  d$close <- lasso_problem(1000, 105, rho = 0.9999, seed = 2)$x
  d$y <- d$y + 100 * drop(d$close %*% rep_len(c(1, -1), 105))
  fit <- fit_lasso(y ~ close + g, d, by = "column", nlambda = 20)
  expect_null(fit[["sums"]])
  x <- model.matrix(~ close + g, d)[, -1]
  expect_lt(worst_violation(fit, x, d$y), 1e-6)
  # Descent would have stopped well short of this.
  expect_lt(utils::tail(fit$optimality, 1), 1e-8)
})

test_that("descent gives the same bits at any thread count", {
  d <- many_levels(10000, 300)
  d$h <- gl(25, 400)
  fit_with <- function(threads) {
    withr::local_options(whylm.threads = threads)
    list(
      fit_lasso(y ~ x + u + g + h, d)$beta,
      fit_lasso(y ~ x + u + g, d)$beta,
      fit_lasso(y > 0 ~ x + u + g, d, family = "binomial", nlambda = 20)$beta
    )
  }
  expect_identical(fit_with(1), fit_with(2))
})

test_that("Newton steps on many levels are optimal, however they overlap", {
  d <- many_levels(2000, 140)
  # `half` is nested in `g`, and `level` is constant within it.
  d$half <- factor((as.integer(d$g) + 1) %/% 2)
  d$level <- sin(as.integer(d$g))
  responses <- list(
    binomial = as.integer(d$y > 0),
    poisson = floor(exp(d$y / 3)),
    gaussian = d$y
  )
  for (formula in c(y ~ x + g, y ~ x + level + half + g)) {
    x <- model.matrix(formula, d)
    for (family in names(responses)) {
      d$y <- responses[[family]]
      fit <- fit_lasso(formula, d, family = family, nlambda = 12, alpha = 0.9)
      violation <- worst_violation(
        fit,
        x[, -1],
        d$y,
        alpha = 0.9,
        groups = attr(x, "assign")[-1],
        family = get(family)()
      )
      expect_gt(max(colSums(coef(fit, fit$lambda) != 0)), 130)
      expect_lt(violation, 1e-6)
    }
  }
})

test_that("two wide factors are optimal along a fine path, or with a ridge", {
  d <- many_levels(1500, 130)
  d$h <- gl(150, 10)
  d$y <- as.integer(d$y + 2 * sin(as.integer(d$h)) > 0)
  x <- model.matrix(y ~ x + g + h, d)
  for (alpha in c(1, 0)) {
    fit <- fit_lasso(
      y ~ x + g + h,
      d,
      family = "binomial",
      weights = w,
      alpha = alpha,
      nlambda = 40,
      lambda.min.ratio = if (alpha == 1) 0.02
    )
    groups <- attr(x, "assign")[-1]
    expect_gt(max(colSums(coef(fit, fit$lambda) != 0)), 270)
    expect_lt(
      worst_violation(fit, x[, -1], d$y, d$w, alpha, groups, 1, binomial()),
      1e-8
    )
  }
})

test_that("a wide factor's folds and common level match dense columns", {
  d <- many_levels(900, 135)
  d <- rbind(d, transform(d[1:400, ], g = factor(9, levels(g))))
  # The first fold lacks the baseline, and the others another level.
  folds <- ifelse(as.integer(d$g) <= 3, as.integer(d$g), seq_len(1300) %% 3 + 1)
  d$dense <- model.matrix(~g, d)[, -1]
  d$k <- floor(exp(d$y / 3))
  for (family in c("gaussian", "poisson")) {
    fit <- function(formula) {
      cv_lasso(
        formula,
        d,
        folds = folds,
        family = family,
        nlambda = 6,
        lambda.min.ratio = 0.02
      )
    }
    ours <- fit(k ~ x + g)
    dense <- fit(k ~ x + dense)
    fields <- c("lambda", "beta", "mse", "cv_deviance")
    expect_equal(
      unclass(ours)[fields],
      unclass(dense)[fields],
      tolerance = 1e-6
    )
  }
})
