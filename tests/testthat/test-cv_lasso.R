test_that("errors equal separate fits to the other folds", {
  for (shape in list(c(120, 10), c(40, 150))) {
    d <- lasso_problem(shape[[1]], shape[[2]])
    folds <- rep_len(c("a", "b", "c"), shape[[1]])
    w <- 1 + seq_along(folds) %% 5
    fit <- cv_lasso(d$x, d$y, folds, weights = w, nlambda = 15, alpha = 0.8)
    errors <- sapply(unique(folds), function(fold) {
      out <- folds == fold
      others <- fit_lasso(
        d$x[!out, ],
        d$y[!out],
        fit$lambda,
        weights = w[!out],
        alpha = 0.8
      )
      colSums(w[out] * (d$y[out] - predict(others, d$x[out, ]))^2)
    })
    expect_close(fit$mse, rowSums(errors) / sum(w), 1e-7)
  }
})

test_that("the curve and both choices match cv.glmnet", {
  skip_if_not_installed("glmnet")
  d <- lasso_problem(203, 25)
  folds <- rep_len(1:10, 203)
  ours <- cv_lasso(d$x, d$y, folds = folds)
  theirs <- suppressWarnings(glmnet::cv.glmnet(
    d$x,
    d$y,
    foldid = folds,
    lambda = ours$lambda,
    thresh = 1e-20
  ))
  expect_close(ours[c("mse", "mse_se")], theirs[c("cvm", "cvsd")], 1e-7)
  expect_close(
    ours[c("lambda_min", "lambda_1se")],
    theirs[c("lambda.min", "lambda.1se")]
  )
  expect_close(coef(ours), as.matrix(coef(theirs)), 1e-6)
})

test_that("folds follow the seed, and the rows that are dropped", {
  d <- random_data()
  d$x[5] <- NA
  run <- function(seed) withr::with_seed(seed, cv_lasso(y ~ x + z + g, d))$mse
  expect_identical(run(1), run(1))
  expect_false(identical(run(1), run(2)))
  expected <- cv_lasso(y ~ x + z, d[-5, ], folds = d$cl[-5])$mse
  expect_equal(cv_lasso(y ~ x + z, d, folds = d$cl)$mse, expected)
  expect_equal(cv_lasso(y ~ x + z, d, folds = ~cl)$mse, expected)
  expect_refusal(
    cv_lasso(y ~ x, d, folds = 1:3),
    "argument",
    "3 values for 200"
  )
  expect_refusal(cv_lasso(y ~ x, d, folds = 1), "argument", "folds")
})

test_that("a training fold with a constant response predicts its mean", {
  for (p in c(3, 150)) {
    x <- lasso_problem(20, p)$x
    y <- c(rep(0.7, 10), 1:10)
    fit <- cv_lasso(x, y, folds = rep(1:2, each = 10))
    other <- predict(fit_lasso(x[11:20, ], y[11:20], fit$lambda), x[1:10, ])
    expect_close(
      fit$mse,
      (colSums((0.7 - other)^2) + sum((1:10 - 0.7)^2)) / 20,
      1e-7
    )
  }
})

test_that("progress may be reported again once every step is done", {
  finish <- function(report) {
    for (done in c(1, 2, 2, 2)) {
      report(done)
    }
    "finished"
  }
  expect_equal(with_progress("Working", 2, finish), "finished")
})
