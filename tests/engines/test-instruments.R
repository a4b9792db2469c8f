source(test_path("../testthat/helper-instruments.R"), local = TRUE)

expect_agrees <- function(ours, theirs) {
  expect_equal(ours, theirs, tolerance = 1e-8, ignore_attr = TRUE)
}

test_that("fits and their tests are ivreg's", {
  skip_if_not_installed("AER")
  for (seed in 1:3) {
    d <- instrument_data(seed = seed)
    d$z2[3] <- NA
    for (formula in c(
      y ~ p + x + g | z1 + z2 + x + g,
      y ~ p + q + x | z1 + z2 + z3 + x,
      y ~ p * g | z1 * g + z2
    )) {
      theirs <- AER::ivreg(formula, data = d, subset = year > 1)
      ours <- summary(fit_iv(formula, d, subset = year > 1))
      found <- summary(theirs, diagnostics = TRUE)
      expect_agrees(coef(ours), found$coefficients[, 1:4])
      expect_agrees(ours$tests$p_value, tail(found$diagnostics[, 4], 2))
      expect_agrees(ours$r.squared, found$r.squared)
      expect_agrees(ours$fstatistic[[1]], found$waldtest[[1]])
      weighted <- AER::ivreg(formula, data = d, weights = w)
      expect_agrees(vcov(as_model(weighted)), vcov(weighted))
    }
  }
})

test_that("fits are fixest's, and its own are read with their covariance", {
  skip_if_not_installed("fixest")
  d <- instrument_data()
  for (formula in c(
    y ~ x + g | p ~ z1 + z2,
    y ~ 1 | firm | p ~ z1,
    y ~ x | firm + year | p + q ~ z1 + z2 + z3,
    y ~ x + p | firm + g^year,
    y ~ x + p
  )) {
    for (vcov in list("iid", "hetero", ~firm)) {
      theirs <- fixest::feols(formula, d, vcov, weights = ~w)
      ours <- as_model(theirs)
      expect_agrees(coef(summary(ours)), fixest::coeftable(theirs)[, 1:4])
    }
  }
  theirs <- fixest::feols(y ~ x | firm | p ~ z1 + z2, d, "iid")
  expect_agrees(
    summary(as_model(theirs))$tests$statistic[[1]],
    fixest::fitstat(theirs, "wh")$wh$stat
  )
  expect_warning(
    as_model(fixest::feols(y ~ x | firm, d, DK ~ year)),
    class = "whylm_warning_covariance"
  )
  expect_error(
    audit(fixest::fepois(year ~ x | firm, d)),
    class = "whylm_error_unknown_model"
  )
})

test_that("the tools take both packages' fits", {
  skip_if_not_installed("AER")
  skip_if_not_installed("fixest")
  d <- instrument_data(strength = 0.05)
  d$x <- round(d$x, 1)
  d$x[[7]] <- 10 * d$x[[7]]
  fits <- list(
    AER::ivreg(y ~ p + x | z1 + x, data = d),
    fixest::feols(y ~ x | firm | p ~ z1, d)
  )
  for (fit in fits) {
    found <- audit(fit)
    expect_true(all(c("typo", "weak instrument") %in% found$cause))
    expect_s3_class(mend(found), "whylm_iv")
    expect_agrees(explain(fit)$prediction, d$y - residuals(fit))
    expect_agrees(evaluate(fit)$mse[[1]], mean(residuals(fit)^2))
    expect_s3_class(why(fit), "whylm_why")
  }
  d$y <- rev(d$y)
  expect_error(audit(fits[[1]]), class = "whylm_error_data_changed")
})
