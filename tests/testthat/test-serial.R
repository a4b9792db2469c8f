shuffled_panel <- function() {
  withr::local_seed(1)
  d <- expand.grid(year = 2001:2030, firm = 1:12)[sample(360, 300), ]
  d$x <- rnorm(300) + sin(d$year)
  d$z <- runif(300)
  d$w <- runif(300)
  d$y <- d$x + cos(d$year / 2 + d$firm) + rnorm(300)
  d
}

# The sum over pairs of rows, with Bartlett's weights.
pairwise_covariance <- function(model, d, lag, same_unit) {
  x <- model.matrix(model)
  w <- weights(model) %||% 1
  kernel <- pmax(1 - abs(outer(d$year, d$year, "-")) / (lag + 1), 0) *
    (!same_unit | outer(d$firm, d$firm, "=="))
  effects <- (x * w * residuals(model)) %*% solve(crossprod(x, w * x))
  (t(effects) %*% kernel %*% effects)[c("x", "z"), c("x", "z")]
}

test_that("panel covariances sum the right pairs, whatever the row order", {
  d <- shuffled_panel()
  model <- lm(y ~ x + z + factor(firm), d, weights = w)
  for (formula in c(y ~ x + z | firm, y ~ x + z + factor(firm))) {
    for (lag in c(0, 3)) {
      own <- function(vcov) {
        vcov(fit_ols(formula, d, w, vcov = vcov))[c("x", "z"), c("x", "z")]
      }
      expect_equal(
        own(newey_west(lag, ~year, ~firm)),
        pairwise_covariance(model, d, lag, TRUE)
      )
      expect_equal(
        own(driscoll_kraay(~year, lag)),
        pairwise_covariance(model, d, lag, FALSE)
      )
    }
  }
  for (vcov in list(
    newey_west(time = ~year, unit = ~firm),
    driscoll_kraay(~year)
  )) {
    fit <- fit_ols(y ~ x + z | firm, d, vcov = vcov)
    expect_equal(tidy(update(fit, data = d[order(d$x), ])), tidy(fit))
    expect_equal(
      tidy(update(unserialize(serialize(fit, NULL)), . ~ .)),
      tidy(fit)
    )
    expect_match(printed(summary(fit)), "Newey-West within firm|Driscoll-Kraay")
  }
})

test_that("a time column puts one series in order, also to hold it out", {
  d <- shuffled_panel()
  d$day <- as.Date("2020-01-01") + rank(d$year + d$firm / 100)
  timed <- fit_ols(y ~ x, d, vcov = newey_west(3, ~day))
  sorted <- fit_ols(y ~ x, d[order(d$day), ], vcov = newey_west(3))
  expect_equal(tidy(timed), tidy(sorted))
  expect_equal(evaluate(timed)$rmse, evaluate(sorted)$rmse)
  pooled <- fit_glm(y > 0 ~ x, d, vcov = driscoll_kraay(~year, 2))
  expect_equal(evaluate(pooled)$n[[2]], sum(d$year > 2015))
  expect_s3_class(audit(pooled), "whylm_audit")
})

test_that("a series that has no clear order is refused", {
  d <- shuffled_panel()
  fit <- function(vcov) fit_ols(y ~ x | firm, d, vcov = vcov)
  expect_refusal(fit(newey_west(2)), "covariance", "time = ~year")
  expect_refusal(fit("HAC"), "covariance", "driscoll_kraay")
  expect_refusal(fit(newey_west(2, ~year)), "covariance", "share a time")
  expect_refusal(fit(driscoll_kraay(~ paste(year))), "column", "no order")
  expect_refusal(fit(driscoll_kraay(~year, 30)), "argument", "30 periods")
  expect_refusal(newey_west(unit = ~firm), "argument", "needs `time`")
  expect_refusal(driscoll_kraay(2), "argument", "one column")
  by_year <- fit_ols(
    y ~ x + I(year == 2005),
    d,
    vcov = driscoll_kraay(~year, 1)
  )
  expect_equal(is.na(unname(diag(vcov(by_year)))), c(FALSE, FALSE, TRUE))
})

test_that("clusters can be combinations of columns", {
  d <- transform(shuffled_panel(), late = year > 2015)
  own <- vcov(fit_ols(y ~ x, d, vcov = ~ interaction(firm, late)))
  expect_equal(vcov(fit_ols(y ~ x, d, vcov = ~ firm^late)), own)
  expect_equal(vcov(fit_ols(y ~ x, d, vcov = ~ firm:late)), own)
  expect_equal(
    vcov(fit_ols(y ~ x, d, vcov = ~ firm^late + year)),
    vcov(fit_ols(y ~ x, d, vcov = ~ interaction(firm, late) + year))
  )
})
