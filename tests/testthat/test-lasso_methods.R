test_that("every method agrees with the coefficients", {
  d <- random_data()
  path <- fit_lasso(y ~ x * z + g + k + offset(o), d)
  expected <- model.matrix(~ x * z + g + k, d) %*%
    coef(path, lambda = c(0.2, 0.01)) +
    d$o
  expect_equal(predict(path, d, lambda = c(0.2, 0.01)), expected)
  expect_equal(residuals(path, lambda = 0.2), d$y - expected[, 1])
  found <- explain(path, d, lambda = 0.01)
  expect_equal(found$bias + rowSums(found$scores), expected[, 2])
  expect_false(any(as.data.frame(found)$significant))
  expect_equal(
    evaluate(path, d, lambda = 0.2)$mse,
    mean((d$y - expected[, 1])^2)
  )
  expect_equal(evaluate(path)$lambda, path$lambda)
  expect_equal(augment(path, d, lambda = 0.2)$.fitted, unname(expected[, 1]))
  expect_equal(nrow(tidy(path, k = 2)), sum(coef(path, k = 2) != 0))
  expect_equal(glance(path, k = 2)$n_features, 2)
  expect_refusal(explain(path, d), "argument", "one selection")
})

test_that("a refit is least squares on the selection, without p-values", {
  lasso <- fit_lasso(disease ~ . - num - set, heart, k = 3)
  fit <- refit(lasso)
  complete <- na.omit(heart)
  expected <- fit_ols(
    reformulate(selected_features(lasso), "disease"),
    complete
  )
  expect_equal(coef(fit), coef(expected))
  expect_equal(
    predict(fit, complete, type = "class"),
    predict(expected, type = "class")
  )
  expect_true(all(is.na(c(
    coef(summary(fit))[, 4],
    confint(fit),
    tidy(fit)$p.value,
    anova(fit)$`Pr(>F)`,
    explain(fit, heart[1, ])$p_values,
    summary(fit)$f_p_value
  ))))
  expect_match(printed(summary(fit)), "not valid")
  for (table in list(
    summary(fit, vcov = "HC3"),
    summary(update(fit, vcov = "HC3")),
    summary(update(fit, . ~ . + age))
  )) {
    expect_true(all(is.na(coef(table)[, 4])))
    expect_match(printed(table), "A lasso chose these terms")
  }
  robust <- diagnose(update(fit, vcov = "HC3"))
  expect_equal(robust$status[robust$check == "constant variance"], "handled")
  expect_match(printed(diagnose(lasso)), "refit of the lasso's selection")

  d <- lasso_problem(60, 8)
  lasso <- fit_lasso(unname(d$x), d$y, k = 2)
  chosen <- coef(lasso)[-1] != 0
  expect_close(
    predict(refit(lasso), unname(d$x)),
    fitted(lm(d$y ~ d$x[, chosen]))
  )
})

test_that("fits print and plot", {
  path <- fit_lasso(heart_formula, heart)
  chosen <- withr::with_seed(1, cv_lasso(heart_formula, heart))
  expect_match(printed(path), "11 candidate features")
  expect_match(printed(summary(path)), "enters at")
  expect_match(printed(summary(chosen)), "not causes")
  expect_match(printed(chosen), "10-fold")
  expect_equal(
    evaluate(chosen)$mse[2],
    chosen$mse[chosen$lambda == chosen$lambda_1se]
  )
  expect_s3_class(predict(chosen, heart, type = "class"), "factor")
  for (fit in list(path, chosen, fit_lasso(heart_formula, heart, k = 3))) {
    expect_draws(plot(fit))
  }
})

test_that("stability() finds real features and stand-ins, and not noise", {
  withr::local_seed(1)
  x <- matrix(rnorm(200 * 30), 200, dimnames = list(NULL, paste0("x", 1:30)))
  hidden <- rnorm(200)
  x[, 3:4] <- hidden + 0.1 * x[, 3:4]
  y <- x[, 1] - x[, 2] + hidden + rnorm(200)
  found <- stability(fit_lasso(x, y, k = 3), splits = 20)
  row <- function(name) as.data.frame(found)[found$feature == name, ]
  expect_gt(row("x1")$frequency, 0.8)
  expect_lt(row("x1")$p_value, 1e-4)
  expect_equal(row("x3")$stand_ins, "x4")
  expect_true(all(found$feature[found$p_value < 0.05] %in% paste0("x", 1:4)))
  expect_match(printed(found), "40 half-samples")
  expect_draws(plot(found))
  expect_gt(
    min(stability(fit_lasso(x, rnorm(200), k = 5), splits = 20)$p_value),
    0.05
  )
})

test_that("splits are combined by the published formula", {
  p <- withr::with_seed(1, runif(40)^4)
  halves <- lapply(p, function(value) list(chosen = 2L, p = value))
  levels <- 3:40 / 40
  expected <- (1 - log(0.05)) *
    min(quantile(p, levels - 1e-9, type = 1) / levels)
  expect_equal(combine_splits(halves, 2), c(1, expected))
})

test_that("new rows need only the selected variables", {
  d <- random_data()
  fit <- fit_lasso(y ~ x + h + poly(o, 2) + flag:k, d, k = 1)
  expect_equal(predict(fit, d["x"]), fitted(fit))
  expect_equal(
    explain(fit, transform(d, h = "new", o = NA))$prediction,
    fitted(fit)
  )
  expect_refusal(predict(fit, d["x"], lambda = 0), "newdata", "`h`")
})
