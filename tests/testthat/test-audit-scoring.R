test_that("spline columns span what splines::ns() does", {
  withr::local_seed(1)
  for (x in list(rnorm(200), exp(3 * rnorm(200)), rpois(200, 30))) {
    for (df in c(2, 4, 8)) {
      ours <- spline_columns(x, df)
      expect_equal(qr(ours)$rank, df)
      left <- qr.resid(qr(ours), splines::ns(x, df))
      expect_lt(max(abs(left)), 1e-8)
    }
  }
})

test_that("products with many vectors, and the root, match base R", {
  withr::local_seed(3)
  x <- matrix(rnorm(7001 * 13), 7001)
  z <- matrix(rnorm(7001 * 15), 7001)
  b <- matrix(rnorm(13 * 15), 13)
  expect_equal(core_cross(x, z), crossprod(x, z))
  expect_equal(core_multiply(x, b), x %*% b)
})

test_that("a clustered fit's gains hold whole clusters out", {
  withr::local_seed(4)
  g <- rep(1:25, each = 8)
  d <- data.frame(x = rnorm(200), z = rnorm(25)[g])
  d$y <- d$x + 2 * d$z + rnorm(25)[g] + rnorm(200)
  d$g <- g
  error <- function(formula) {
    misses <- lapply(1:25, function(k) {
      d$y[g == k] - predict(lm(formula, d[g != k, ]), d[g == k, ])
    })
    sqrt(mean(unlist(misses)^2))
  }
  found <- audit(fit_ols(y ~ x, d, vcov = ~g), data = d)
  expect_equal(found$variable, "z")
  expect_equal(
    found$gain[found$variable == "z"],
    1 - error(y ~ x + z) / error(y ~ x),
    tolerance = 1e-6
  )
})

test_that("a slight fault of the model waits until a large one is mended", {
  withr::local_seed(5)
  d <- data.frame(x = rnorm(5000), large = rnorm(5000), slight = rnorm(5000))
  d$y <- d$x + 2 * d$large + 0.16 * d$slight + rnorm(5000)
  expect_equal(audit(fit_ols(y ~ x, d))$variable, "large")
  expect_equal(audit(fit_ols(y ~ x + large, d))$variable, "slight")
})

test_that("diagnose() finds one bend among many columns", {
  withr::local_seed(6)
  d <- data.frame(matrix(rnorm(500 * 30), 500))
  d$y <- d$X1 + 0.5 * d$X27^2 + rnorm(500)
  expect_match(diagnose(fit_ols(y ~ ., d))$finding[[1]], "curve with X27")
})

test_that("a log of the response is listed before the terms that assume it", {
  withr::local_seed(7)
  d <- data.frame(x = rnorm(600), w = rnorm(600), z = rnorm(600))
  d$y <- exp(0.7 * d$x + 0.7 * d$w + 0.2 * d$z + rnorm(600, sd = 0.03))
  found <- audit(fit_ols(y ~ x + w, d))
  found <- found[found$cause %in% c("scale", "omitted"), ]
  expect_equal(found$cause, c("scale", "omitted"))
  expect_gt(found$gain[[2]], found$gain[[1]])
})

test_that("changed rows get the design that the model would give them", {
  fit <- fit_ols(mpg ~ wt + qsec + hp + log(hp) + drat * disp, mtcars)
  record <- prediction_record(fit, "")
  study <- new_study(record, record_data(record))
  for (name in c("wt", "hp", "drat")) {
    changed <- mtcars[2:4, ]
    changed[[name]] <- changed[[name]] * 3
    expect_equal(
      changed_design(study, 2:4, as.list(changed[name]))$x - study$x[2:4, ],
      model.matrix(terms(fit), changed) - model.matrix(fit)[2:4, ],
      ignore_attr = TRUE
    )
  }
})
