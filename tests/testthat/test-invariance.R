# Everything that should depend on the model alone, in a fixed order.
model_results <- function(fit, d, features = c("x", "z", "g")) {
  explained <- explain(fit, d)
  s <- summary(fit)
  lapply(
    list(
      predict(fit, d, interval = "confidence"),
      explained$scores[, features],
      explained$std_errors[, features],
      explained$p_values[features],
      explained$bias,
      sort(test_terms(fit)$statistic),
      s$r.squared,
      s$fstatistic,
      s$aic,
      s$diagnostics[1:7],
      evaluate(fit)$rmse
    ),
    unname
  )
}

covariances <- list("iid", "HC3", "HAC", ~cl)

test_that("units and origins change nothing", {
  for (seed in 1:8) {
    d <- random_data(150, seed)
    vcov <- covariances[[seed %% 4 + 1]]
    moved <- withr::with_seed(
      seed,
      transform(
        d,
        x = (x + runif(1, -1000, 1000)) * 10^runif(1, -9, 9),
        z = (z + 100) * 1e-8
      )
    )
    formula <- y ~ x * z + g
    expect_close(
      model_results(fit_ols(formula, moved, vcov = vcov), moved),
      model_results(fit_ols(formula, d, vcov = vcov), d),
      1e-7
    )
  }
})

test_that("level order, contrasts, term order and names change nothing", {
  for (seed in 1:4) {
    d <- random_data(150, seed)
    vcov <- covariances[[seed]]
    expected <- model_results(fit_ols(y ~ x * g + z, d, vcov = vcov), d)
    other <- rev(transform(d, g = factor(g, c("c", "a", "b"))))
    fit <- fit_ols(
      y ~ z + g * x,
      other,
      contrasts = list(g = "contr.helmert"),
      vcov = vcov
    )
    expect_close(model_results(fit, d), expected)
    names(other)[names(other) == "x"] <- "x (in \u00b5m)"
    fit <- fit_ols("y ~ 0 + g * `x (in \u00b5m)` + z", other, vcov = vcov)
    expect_close(
      model_results(fit, other, c("x (in \u00b5m)", "z", "g")),
      expected
    )
  }
})

test_that("a zero weight is a deleted row", {
  for (seed in 1:4) {
    d <- random_data(150, seed)
    d$w[c(TRUE, FALSE) | d$cl == 1] <- 0
    kept <- d[d$w > 0, ]
    vcov <- covariances[[seed]]
    all <- fit_ols(y ~ x * g + z, d, weights = w, vcov = vcov)
    some <- fit_ols(y ~ x * g + z, kept, weights = w, vcov = vcov)
    expect_close(model_results(all, kept), model_results(some, kept))
    expect_equal(drop1(all), drop1(some))
    expect_equal(as.data.frame(diagnose(all)), as.data.frame(diagnose(some)))
  }
  d$w <- as.numeric(d$g != "a")
  expect_equal(
    coef(fit_ols(y ~ g, d, weights = w), complete = FALSE),
    coef(lm(y ~ g, d[d$w > 0, ]))
  )
})

test_that("a row's results do not depend on the other new rows", {
  d <- random_data()
  fit <- fit_ols(y ~ scale(x) * g + poly(z, 2), d, vcov = "HC1")
  rows <- c(77, 3, 200)
  expect_equal(predict(fit, d[rows, ]), predict(fit, d)[rows])
  expect_equal(explain(fit, d[rows, ])$scores, explain(fit, d)$scores[rows, ])
})

test_that("changing the data afterwards never silently changes a result", {
  skip_if_not_installed("data.table")
  table <- data.table::as.data.table(random_data())
  fit <- fit_ols(y ~ x + g, table, weights = w)
  before <- list(evaluate(fit), vcov(fit, vcov = "HC3"), model.matrix(fit))
  data.table::setorder(table, z)
  expect_equal(
    list(evaluate(fit), vcov(fit, vcov = "HC3"), model.matrix(fit)),
    before
  )
  expect_refusal(vcov(fit, vcov = ~cl), "data_changed", "changed")

  frame <- random_data()
  fit <- fit_ols(y ~ x + g, frame)
  data.table::set(frame, 5L, "x", 9)
  expect_refusal(evaluate(fit), "data_changed", "in place")
  expect_refusal(model.frame(fit), "data_changed", "in place")
})
