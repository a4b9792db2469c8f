brute_loo_rmse <- function(formula, d) {
  errors <- vapply(
    seq_len(nrow(d)),
    function(i) {
      d$y[i] -
        suppressWarnings(predict(
          do.call(lm, list(formula, d[-i, ], weights = d$w[-i])),
          d[i, ]
        ))
    },
    0
  )
  sqrt(weighted.mean(errors^2, d$w))
}

test_that("every change has the leave-one-out error of brute-force refits", {
  d <- random_data(45)[c("y", "x", "z", "g", "h", "o", "w")]
  d$o[2:3] <- NA
  for (formula in list(y ~ x + log(z) + g, y ~ 0 + x + g)) {
    found <- suggest_terms(lm(formula, d, weights = w), d)
    expect_setequal(found$kind, c("column", "curve", "interaction", "term"))
    for (k in seq_len(nrow(found))) {
      sign <- if (found$action[k] == "add") "+" else "-"
      changed <- update(formula, paste(". ~ .", sign, found$term[k]))
      expect_close(
        found$loo_rmse[k],
        brute_loo_rmse(changed, d[-(2:3), ]),
        label = found$term[k]
      )
    }
    expect_false(is.unsorted(found$loo_rmse))
  }
})

test_that("a missing column, curve or interaction comes first", {
  d <- random_data(400)
  names(d)[names(d) == "o"] <- "other (unused)"
  noise <- withr::with_seed(9, rnorm(400))
  best <- function(signal) {
    found <- suggest_terms(fit_ols(y ~ x + z + g, transform_y(signal)))
    if (found$helps[1]) found$term[1] else "nothing"
  }
  transform_y <- function(signal) replace(d, "y", list(d$x + signal + noise))
  expect_equal(best(d$`other (unused)`), "`other (unused)`")
  expect_equal(best(d$x^2), "I(x^2)")
  expect_equal(best(d$x * (d$g == "c")), "x:g")
  expect_equal(best((d$k - 10.5)^2 / 30), "k + I(k^2)")
  expect_equal(best(0), "nothing")
})

test_that("the heart model lacks ca and thal, and num is a leak", {
  found <- suggest_terms(fit_ols(heart_formula, heart_train), heart_train)
  expect_equal(found$term[1:2], c("ca", "thal"))
  expect_lt(max(found$p_adjusted[1:2]), 0.05)
  expect_equal(found$term[found$leak], "num")
  expect_match(
    printed(found),
    "Possible leak: num.*Trimming another term would not help"
  )
  expect_draws(plot(found))
  expect_refusal(
    suggest_terms(fit_ols(heart_formula, heart_train), heart[1:50, ]),
    "data_changed",
    "rows"
  )
})

test_that("temperature accounts for ice cream's coefficient", {
  found <- confounders(lm(attacks ~ ice_cream, sharks), "ice_cream", sharks)
  slope <- function(formula) coef(lm(formula, sharks))[["ice_cream"]]
  expect_equal(found$variable[1], "temperature")
  expect_equal(found$estimate[1], slope(attacks ~ ice_cream + temperature))
  expect_equal(sum(found$move), slope(attacks ~ .) - slope(attacks ~ ice_cream))
  expect_equal(
    found$move[1],
    -slope(temperature ~ ice_cream) *
      coef(lm(attacks ~ ., sharks))[["temperature"]]
  )
  expect_match(printed(found), "does not survive.*not which causes which")
  expect_draws(plot(found))
  inside <- confounders(fit_ols(attacks ~ ., sharks), "ice_cream")
  expect_equal(as.data.frame(inside), as.data.frame(found))
})

test_that("confounders() follows weights, factors and the fit's covariance", {
  d <- random_data()[c("y", "x", "z", "g", "h", "w")]
  found <- confounders(fit_ols(y ~ x + z, d, weights = w, vcov = "HC3"), "x")
  full <- fit_ols(y ~ ., d, weights = w, vcov = "HC3")
  expect_close(
    unlist(attr(found, "estimates")[2, 2:5]),
    coef(summary(full))["x", ]
  )
  expect_equal(sum(found$share), 1)
  expect_refusal(confounders(full, "g"), "argument", "gb")
  expect_refusal(
    confounders(lm(mpg ~ wt, mtcars[1:10, ]), "wt"),
    "not_estimable",
    "too few"
  )
})

test_that("parts and bands of the response are leaks, but far groups are not", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(200), a = rexp(200), b = rexp(200), z = rnorm(200))
  d$total <- d$a + d$b
  leaks <- function(formula, columns) {
    found <- suggest_terms(fit_ols(formula, d[c(all.vars(formula), columns)]))
    sort(found$term[found$leak & found$kind == "column"])
  }
  expect_equal(leaks(log(total) ~ x, c("a", "b", "z")), c("a", "b"))
  d$high <- d$z > 0.5
  expect_equal(leaks(z ~ x, c("high", "a")), "high")
  expect_equal(leaks(high ~ x, c("z", "a")), "z")
  d$apart <- d$x + 9 * d$high
  expect_equal(leaks(apart ~ a, c("high", "b")), character())
})

test_that("a long term is printed whole", {
  withr::local_seed(1)
  d <- data.frame(flipper_length_in_mm = rnorm(100))
  d$y <- d[[1]]^3 + rnorm(100)
  found <- suggest_terms(fit_ols(y ~ ., d))
  expect_match(printed(found), found$term[1], fixed = TRUE)
})

test_that("rare levels with more noise do not pass for an effect", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(500), g = factor(c(rep(0, 350), rep(1:30, 5))))
  p <- replicate(60, {
    d$y <- d$x + rnorm(500) * ifelse(d$g == 0, 1, 2)
    found <- suggest_terms(fit_ols(y ~ x, d))
    found$p_adjusted[found$term == "g"]
  })
  expect_lt(mean(p < 0.05), 0.06)
})

test_that("a clustered fit does not take its clusters' noise for a term", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(300), cl = factor(sample(12, 300, TRUE)))
  d$y <- d$x + rnorm(12)[d$cl] + rnorm(300)
  found <- suggest_terms(fit_ols(y ~ x, d, vcov = ~cl))
  expect_false("cl" %in% found$term)
  d$half <- factor(as.integer(d$cl) %% 6)
  found <- suggest_terms(fit_ols(y ~ x, d, vcov = ~cl))
  expect_gt(found$p_adjusted[found$term == "half"], 0.2)
  expect_false(found$helps[found$term == "half"])
})

test_that("weights from the workspace are not offered as a term", {
  lightness <- 1 / mtcars$wt
  fit <- fit_ols(mpg ~ hp, mtcars, weights = lightness)
  expect_false("lightness" %in% suggest_terms(fit)$term)
  expect_true("wt" %in% suggest_terms(update(fit, weights = 1 / wt))$term)
})

test_that("confounders() withholds tests after a lasso", {
  found <- confounders(fit_lasso(mpg ~ ., mtcars, k = 2), "wt")
  expect_true(all(is.na(attr(found, "estimates")[c("lower", "p_value")])))
  expect_match(printed(found), "cannot be measured")
  expect_draws(plot(found))
})

test_that("no suggested curve but a square or a log runs beyond the data", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(400))
  d$y <- d$x + 2 * sin(2 * d$x) + rnorm(400)
  best <- suggest_terms(fit_ols(y ~ x, d))$term[[1]]
  columns <- function(x) {
    model.matrix(terms(better), data.frame(x, y = 0))[, -1:-2]
  }
  better <- fit_ols(reformulate(c("x", best), "y"), d)
  expect_equal(columns(c(10, -10)), columns(c(1000, -1000)))
})

test_that("every tool gives a parabola its square", {
  withr::local_seed(1)
  for (centre in c(0, 3, 50)) {
    d <- data.frame(x = centre + runif(300, -2, 2), z = rnorm(300))
    d$y <- (d$x - centre)^2 + d$x + d$z + rnorm(300)
    fit <- fit_ols(y ~ x + z, d)
    expect_equal(suggest_terms(fit)$term[[1]], "I(x^2)")
    expect_match(audit(fit)$fix, ". ~ . + I(x^2))", fixed = TRUE)
    short <- formula(improve(fit, max_terms = 3))
    expect_setequal(labels(terms(short)), c("x", "I(x^2)", "z"))
  }
})

test_that("the scorer gives the sums of squares of refits", {
  d <- random_data()
  model <- lm(y ~ x + z, d, weights = w)
  terms <- list(cbind(d$o), cbind(d$x, d$x^2), cbind(d$z), model.matrix(~g, d))
  larger <- lapply(terms, function(added) lm(y ~ x + z + added, d, weights = w))
  gains <- term_gains(record_base(algebra_record(model, "A test")), terms)
  expect_close(gains$squares, deviance(model) - vapply(larger, deviance, 0))
  expect_equal(gains$ranks, c(1, 1, 0, 2))
})

test_that("large data lists its surest additions, with exact errors", {
  withr::local_seed(1)
  d <- as.data.frame(matrix(rnorm(6e4 * 14), ncol = 14))
  d$y <- 0.1 *
    d$V3^2 +
    0.07 * d$V14 +
    0.07 * d$V1 * d$V2 +
    d$V1 +
    d$V2 +
    rnorm(6e4)
  fit <- fit_ols(reformulate(names(d)[1:12], "y"), d)
  found <- suggest_terms(fit)
  expect_setequal(found$term[1:3], c("I(V3^2)", "V14", "V1:V2"))
  expect_lt(sum(found$action == "add"), 60)
  expect_equal(
    found$loo_rmse[[1]],
    evaluate(update(fit, . ~ . + I(V3^2)))$rmse[[2]]
  )
})

test_that("a short formula is audited for the interactions that it lacks", {
  withr::local_seed(1)
  d <- data.frame(a = runif(600, -2, 2), b = rnorm(600))
  d$y <- 3 * d$a^2 + 3 * d$b + d$a * d$b + rnorm(600)
  found <- audit(improve(fit_ols(y ~ a + b, d), max_terms = 2))
  expect_equal(named(found), "interaction a:b")
})
