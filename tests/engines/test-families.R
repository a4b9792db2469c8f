source(test_path("../testthat/helper-families.R"), local = TRUE)
d <- withr::with_seed(5, family_data(600))

# Their optimisers stop short, so our likelihood may only be higher.
expect_peer <- function(ours, theirs, tolerance) {
  expect_gte(c(logLik(ours)), c(logLik(theirs)) - 1e-8)
  expect_equal(c(logLik(ours)), c(logLik(theirs)), tolerance = 1e-6)
  errors <- sqrt(diag(vcov(theirs)))[names(coef(ours))]
  expect_equal(
    sqrt(diag(vcov(ours))),
    errors,
    tolerance = tolerance,
    ignore_attr = TRUE
  )
  expect_equal(
    sort(coef(ours)),
    sort(c(coef(theirs), theirs[["zeta"]])),
    tolerance = tolerance,
    ignore_attr = TRUE
  )
}

test_that("two parts are pscl's hurdle models", {
  for (amount in c("poisson", "negbin")) {
    theirs <- pscl::hurdle(art ~ ., pscl::bioChemists, dist = amount)
    ours <- fit_glm(art ~ ., pscl::bioChemists, two_part(amount))
    expect_peer(ours, theirs, 1e-3)
    expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-4)
    expect_peer(
      fit_glm(hurdle ~ x + g + offset(o), d, two_part(amount, ~z), weights = w),
      pscl::hurdle(
        hurdle ~ x + g + offset(o) | z,
        d,
        weights = w,
        dist = amount
      ),
      1e-3
    )
  }
})

test_that("a censored fit is survival's", {
  ends <- with(
    d,
    survival::Surv(
      replace(capped, capped == 0, NA),
      replace(capped, capped == 2, NA),
      type = "interval2"
    )
  )
  theirs <- survival::survreg(ends ~ x + g + offset(o), d, w, dist = "gaussian")
  ours <- fit_glm(capped ~ x + g + offset(o), d, censored(0, 2), weights = w)
  expect_peer(ours, theirs, 1e-6)
  expect_equal(ours$sigma, theirs$scale, tolerance = 1e-6)
  expect_peer(
    fit_glm(durable ~ age + quant, survival::tobin, censored(0)),
    survival::survreg(
      survival::Surv(durable, durable > 0, type = "left") ~ age + quant,
      survival::tobin,
      dist = "gaussian"
    ),
    1e-6
  )
})

test_that("classes are ordinal's, MASS's and nnet's, which the tools read", {
  housing <- MASS::housing
  formula <- Sat ~ Infl + Type + Cont
  ours <- fit_glm(formula, housing, weights = Freq)
  expect_peer(ours, ordinal::clm(formula, data = housing, weights = Freq), 1e-6)
  polr <- MASS::polr(formula, housing, Freq, Hess = TRUE)
  expect_peer(ours, polr, 1e-4)
  expect_equal(coef(as_model(polr)), coef(ours))
  expect_peer(
    fit_glm(grade ~ x + g + offset(o), d, "ordinal"),
    ordinal::clm(grade ~ x + g + offset(o), data = d),
    1e-6
  )
  theirs <- nnet::multinom(kind ~ x + g, d, w, trace = FALSE, reltol = 1e-12)
  ours <- fit_glm(kind ~ x + g, d, weights = w)
  expect_peer(ours, theirs, 1e-4)
  expect_equal(explain(theirs, d[1:2, ])$scores, explain(ours, d[1:2, ])$scores)
})

test_that("marginaleffects, emmeans and modelsummary read every family", {
  for (case in further_families()) {
    fit <- fit_glm(reformulate(c("x", "g"), case$response), d, case$family)
    mean_at <- function(...) {
      colMeans(cbind(predict(fit, transform(d, ...), "response")))
    }
    slopes <- marginaleffects::avg_slopes(fit, variables = "x")
    slope <- (mean_at(x = x + 1e-5) - mean_at(x = x - 1e-5)) / 2e-5
    expect_equal(slopes$estimate, unname(slope), tolerance = 1e-4)
    expect_true(all(slopes$std.error > 0))
    link <- predict(fit, data.frame(x = mean(d$x), g = levels(d$g)), "link")
    if (!is.matrix(link)) {
      means <- emmeans::emmeans(fit, ~g, mode = "link")
      expect_equal(summary(means)$emmean, unname(link))
    }
    table <- modelsummary::modelsummary(fit, "data.frame")
    expect_true(sprintf("%.3f", coef(fit)[[2]]) %in% table[[4]])
  }
  slopes <- function(fit) marginaleffects::avg_slopes(fit, variables = "x")
  expect_equal(
    slopes(fit_glm(grade ~ x, d, "ordinal"))$std.error,
    slopes(MASS::polr(grade ~ x, d, Hess = TRUE))$std.error,
    tolerance = 1e-3
  )
})

test_that("parsnip fits several classes", {
  engine <- parsnip::set_engine(parsnip::multinom_reg(), "whylm")
  fit <- parsnip::fit(engine, kind ~ x + g, d)
  expect_equal(
    as.matrix(predict(fit, d, type = "prob")),
    fitted(fit_glm(kind ~ x + g, d)),
    ignore_attr = TRUE
  )
  expect_equal(levels(predict(fit, d)$.pred_class), levels(d$kind))
})
