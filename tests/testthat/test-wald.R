test_that("term tests are car's type II tests", {
  skip_if_not_installed("car")
  d <- random_data()
  formula <- y ~ x * g + z * h
  theirs <- car::Anova(lm(formula, d))
  expect_close(test_terms(fit_ols(formula, d))$statistic, head(theirs$F, -1))
  robust <- car::Anova(lm(y ~ x + g, d), white.adjust = "hc3")
  found <- test_terms(lm(y ~ x + g, d), vcov = "HC3")
  expect_close(found$p_value, head(robust$`Pr(>F)`, -1))
  expect_match(printed(found), "robust, HC3")
})

test_that("contrasts match linearHypothesis()", {
  skip_if_not_installed("car")
  fit <- fit_ols(y ~ x + z + g, random_data(), vcov = "HC2")
  found <- test_contrast(
    fit,
    list(c(x = 1, z = 1), c(gb = 1, gc = -1)),
    c(1, 0)
  )
  theirs <- function(hypothesis) {
    car::linearHypothesis(as_lm(fit), hypothesis, vcov. = vcov(fit))$`Pr(>F)`[2]
  }
  expect_equal(found$contrast, c("x + z", "gb - gc"))
  expect_equal(found$p_value, c(theirs("x + z = 1"), theirs("gb = gc")))
  expect_equal(attr(found, "joint")$p_value, theirs(c("x + z = 1", "gb = gc")))
  expect_match(printed(found), "Jointly")
  expect_refusal(test_contrast(fit, c(q = 1)), "argument", "Not found")
})

test_that("in a singular fit, only estimable contrasts are tested", {
  d <- transform(random_data(), u = 1 * (h == "u"), v = 1 * (h == "v"))
  expected <- coef(summary(lm(y ~ h, d)))[2, ]
  for (singular in c("drop", "min_norm")) {
    fit <- fit_ols(y ~ u + v, d, singular = singular)
    expect_close(unlist(test_contrast(fit, c(v = 1, u = -1))[2:5]), expected)
    expect_refusal(test_contrast(fit, c(u = 1)), "not_estimable", "`u`")
  }
})

test_that("anova, drop1 and add1 use a robust fit's covariance", {
  d <- random_data()
  large <- fit_ols(y ~ x + g, d, vcov = clustered(~cl, "CR1"))
  small <- fit_ols(y ~ x, d, vcov = clustered(~cl, "CR1"))
  slopes <- coef(large)[3:4]
  f <- drop(slopes %*% solve(vcov(large)[3:4, 3:4], slopes)) / 2
  p <- pf(f, 2, 11, lower.tail = FALSE)
  expect_equal(anova(large)["g", "Pr(>F)"], p)
  expect_equal(anova(small, large)[2, "Pr(>F)"], p)
  expect_equal(drop1(large, test = "F")["g", "Pr(>F)"], p)
  expect_equal(add1(small, ~ . + g, test = "F")["g", "Pr(>F)"], p)
})

test_that("tests with a known dispersion claim no degrees of freedom", {
  fit <- fit_glm(am ~ wt, mtcars)
  expect_output(print(test_contrast(fit, c(wt = 1))), "z tests; ")
  expect_output(print(test_terms(fit)), "chi-squared over df; ")
})
