test_that("a model that knows nothing has a held-out AUC near a half", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(4000), y = rbinom(4000, 1, 0.005), g = 1:40)
  held <- function(fit, ...) evaluate(fit, ...)$auc[[2]]
  constant <- fit_glm(y ~ 1, d)
  for (folds in list(NULL, 10, "time", ~g)) {
    expect_equal(held(constant, folds = folds), 0.5)
  }
  expect_equal(held(fit_ols(y ~ 1, d, vcov = ~g)), 0.5)
  areas <- replicate(20, {
    d$y <- sample(d$y)
    c(held(fit_glm(y ~ x, d)), held(fit_glm(y ~ x, d, vcov = ~g)))
  })
  expect_lt(max(abs(rowMeans(areas) - 0.5)), 0.06)
})

test_that("two classes with a few other values have no default family", {
  d <- data.frame(x = sin(1:300), y = c(9, 9, 9, rep(0:1, length.out = 297)))
  expect_refusal(fit_glm(y ~ x, d), "family", "In 3 rows it is 9")
  expect_refusal(fit_glm(y + 1 ~ x, d), "family", "1 or 2 in nearly all")
  expect_refusal(fit_glm(y ~ x, chunks_of(d[300:1, ], 100)), "family", "0 or 1")
  expect_equal(coef(fit_glm(y ~ x, d, gaussian)), coef(lm(y ~ x, d)))
  expect_equal(fit_glm(gear - 3 ~ wt, mtcars)$family$family, "gaussian")
})

test_that("the tools take two classes with no predictor, or one event", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(300), z = rnorm(300), y = rbinom(300, 1, 0.4))
  d$one <- c(1, rep(0, 299))
  fits <- list(
    fit_glm(y ~ 1, d[1:3]),
    fit_ols(y ~ 1, d[1:3]),
    fit_lasso(y ~ x + z, d[1:3], family = "binomial", lambda = 1),
    fit_glm(one ~ x, d[c("one", "x")]),
    fit_glm(one ~ x, d[c("one", "x")], poisson)
  )
  for (fit in fits) {
    expect_equal(nrow(audit(fit)), 0)
    expect_length(why(fit)$verdict, 3)
    expect_message(improve(fit), class = "whylm_message_unchanged")
  }
})

test_that("an improved model of claims is right on average", {
  withr::local_seed(1)
  d <- data.frame(a = rnorm(12000), b = runif(12000))
  chance <- plogis(-3 + 0.5 * d$a^2 + 0.9 * sin(5 * d$b))
  d$y <- rbinom(12000, 1, chance) * rlnorm(12000, 7 + 0.3 * d$a)
  d$count <- rbinom(12000, 1, chance) * rpois(12000, 8)
  for (fit in list(
    fit_ols(y ~ a + b, d),
    fit_glm(count ~ a + b, d, quasipoisson)
  )) {
    improved <- improve(fit)
    expect_s3_class(improved, "whylm_improved")
    expect_equal(mean(fitted(improved)), mean(fitted(fit)), tolerance = 0.01)
  }
})

test_that("Firth's limits put the highest peak at the critical value", {
  for (seed in c(1, 14, 15, 23)) {
    withr::local_seed(seed)
    n <- sample(c(12, 20, 40, 100), 1)
    d <- data.frame(x = rnorm(n), z = rnorm(n))
    d$y <- as.numeric(d$x + 0.3 * d$z > 0)
    x <- model.matrix(~ x + z, d)
    penalised <- function(b) {
      p <- plogis(drop(x %*% b))
      information <- det(crossprod(x, p * (1 - p) * x))
      -2 * sum(dbinom(d$y, 1, p, log = TRUE)) - log(max(information, 1e-300))
    }
    fit <- fit_glm(y ~ x + z, d, firth = TRUE)
    limits <- confint(fit)
    for (k in seq_along(limits)) {
      held <- function(rest) {
        min(penalised(append(rest, limits[[k]], row(limits)[[k]] - 1)), 1e5)
      }
      least <- min(replicate(25, optim(rnorm(2, 0, 8), held)$value))
      expect_equal(
        least - penalised(coef(fit)),
        qchisq(0.95, 1),
        tolerance = 1e-3
      )
    }
  }
})

test_that("rare events are neither outliers nor influential rows", {
  withr::local_seed(1)
  for (family in c("poisson", "binomial")) {
    found <- replicate(12, {
      d <- data.frame(x = rnorm(300), z = rnorm(300))
      d$y <- rpois(300, 0.05 * exp(0.4 * d$x))
      d$y <- pmin(d$y, if (family == "binomial") 1 else Inf)
      nrow(audit(fit_glm(y ~ x + z, d, family)))
    })
    expect_lte(sum(found), 1)
  }
})
