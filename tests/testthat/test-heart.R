expect_within <- function(object, expected) {
  expect_lt(max(abs(object - expected) / pmax(abs(expected), 1)), 1e-7)
}

test_that("fit A matches the reference coefficients and statistics", {
  fit <- fit_ols(y ~ 0 + ., heart_indicators()$train, singular = "min_norm")
  s <- summary(fit)
  expected <- read_shared("heart", "expected-coefficients.csv")
  expect_equal(rownames(coef(s)), expected$column)
  expect_within(cbind(coef(s), confint(fit)), as.matrix(expected[-1]))

  expected <- read_shared("heart", "expected-statistics.csv")
  found <- c(
    r_squared = s$r.squared,
    adj_r_squared = s$adj.r.squared,
    f = s$fstatistic[[1]],
    f_p_value = s$f_p_value,
    log_lik = logLik(fit),
    aic = AIC(fit) - 2,
    bic = BIC(fit) - log(272),
    df_model = s$fstatistic[[2]],
    df_residual = df.residual(fit),
    s$diagnostics
  )
  expect_within(found[expected$statistic] / expected$value, 1)
  expect_equal(found[["condition_number"]], Inf)
  expect_equal(unname(s$estimable), rep(c(TRUE, FALSE), c(8, 10)))
  expect_match(printed(s), "slope_3 = cp_1 \\+ cp_2.*")
})

test_that("fit B matches the reference scores and errors", {
  d <- heart_indicators()
  fit <- fit_ols(y ~ ., d$train, singular = "min_norm")
  listing <- explain(
    fit,
    d$all[c(229, 247), ],
    baseline = "zero",
    by = "column"
  )
  expected <- read_shared("heart", "expected-scores.csv")
  expect_within(rbind(listing$bias, t(listing$scores)), as.matrix(expected[-1]))
  table <- as.data.frame(listing)
  expect_setequal(table$feature[table$significant], c("sex", "oldpeak"))
  expect_equal(round(evaluate(fit)$rmse, 4), c(0.7284, 0.7775))
  expect_equal(round(evaluate(fit, d$test)$rmse, 4), 0.66)
  expect_equal(evaluate(fit, d$test)$accuracy, 26 / 31)
})

test_that("the packaged data has the reference values and split", {
  raw <- read_shared("heart", "cleveland.csv")
  for (name in names(raw)) {
    values <- if (is.factor(heart[[name]])) factor(raw[[name]]) else raw[[name]]
    expect_equal(as.numeric(heart[[name]]), as.numeric(values), label = name)
  }
  split <- read_shared("heart", "split.csv")
  expect_equal(as.character(heart$set[split$row]), split$set)
})

test_that("row 247 is a borderline call, pulled down by three variables", {
  fit <- fit_ols(heart_formula, heart_train)
  scores <- explain(fit, heart[247, ])$scores[1, ]
  expect_equal(
    round(scores[c("thalach", "trestbps", "oldpeak", "slope")], 3),
    c(thalach = -0.025, trestbps = -0.161, oldpeak = -0.156, slope = -0.143)
  )
  interval <- predict(fit, heart[247, ], interval = "confidence")
  expect_close(round(interval[2:3], 3), c(-0.535, 0.068))
})
