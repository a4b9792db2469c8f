panel_rows <- function() {
  withr::local_seed(1)
  d <- expand.grid(
    year = 2001:2012,
    firm = sprintf("f%02d", 1:20),
    stringsAsFactors = FALSE
  )
  d <- d[sample(240, 200), ]
  d$x <- rnorm(200) + d$year / 10 - 200
  d$t <- factor(sample(c("u", "v", "w"), 200, TRUE))
  d$y <- d$x + as.integer(d$t) + as.integer(factor(d$firm)) / 4 + rnorm(200)
  d$k <- rpois(200, exp(d$y / 5))
  d
}

# Each absorbed fit, with the one that has indicators.
panel_pairs <- function(d, ...) {
  list(
    list(
      fit_ols(y ~ x + t | firm + year, d, ...),
      lm(y ~ x + t + firm + factor(year), d)
    ),
    list(
      fit_glm(k ~ x + t | firm, d, poisson, ...),
      glm(k ~ x + t + firm, poisson, d, control = list(epsilon = 1e-13))
    )
  )
}

test_that("sandwich and clubSandwich read absorbed effects as indicators", {
  d <- panel_rows()
  slopes <- c("x", "tv", "tw")
  estimators <- list(
    sandwich::sandwich,
    sandwich::vcovHC,
    function(m) sandwich::vcovHC(m, type = "HC1"),
    function(m) sandwich::vcovCL(m, ~firm),
    function(m) sandwich::vcovCL(m, ~ firm + year, "HC1"),
    # It warns of any class but lm.
    function(m) suppressWarnings(sandwich::vcovCL(m, d$year, "HC2")),
    function(m) sandwich::vcovPL(m, ~ firm + year),
    function(m) sandwich::NeweyWest(m, 2, prewhite = FALSE),
    function(m) clubSandwich::vcovCR(m, d$firm, "CR2"),
    function(m) clubSandwich::vcovCR(m, d$firm, "CR1S")
  )
  for (pair in panel_pairs(d)) {
    for (estimator in estimators) {
      expect_equal(
        estimator(pair[[1]])[slopes, slopes],
        as.matrix(estimator(pair[[2]]))[slopes, slopes],
        tolerance = 1e-6
      )
    }
    tests <- lapply(pair, lmtest::coeftest, sandwich::vcovCL, cluster = ~firm)
    expect_equal(tests[[1]][, 2], tests[[2]][slopes, 2], tolerance = 1e-6)
  }
  pair <- panel_pairs(d)[[1]]
  standard <- lapply(pair, parameters::standardize_parameters)
  expect_equal(standard[[1]][[2]], standard[[2]][[2]][2:4])
  for (test in c(
    lmtest::bptest,
    lmtest::bgtest,
    lmtest::dwtest,
    lmtest::resettest
  )) {
    expect_equal(test(pair[[1]])$statistic, test(pair[[2]])$statistic)
  }
  expect_equal(
    sandwich::vcovCL(fit_ols(y ~ x, d), ~firm),
    sandwich::vcovCL(lm(y ~ x, d), ~firm)
  )
  many <- data.frame(id = 1:3000, x = rnorm(6000), y = rnorm(6000))
  expect_refusal(
    sandwich::vcovHC(fit_ols(y ~ x | id, many)),
    "absorbed",
    "3,000"
  )
})

test_that("sandwich follows an absorbed fit's gaps and empty groups", {
  d <- panel_rows()
  d$x[c(3, 9, 40)] <- NA
  d$k[d$firm < "f06"] <- 0
  estimators <- list(
    function(m) sandwich::vcovHC(m, "HC0"),
    function(m) sandwich::vcovCL(m, d$year),
    function(m) sandwich::vcovCL(m, ~year)
  )
  pairs <- suppressWarnings(c(
    panel_pairs(d),
    panel_pairs(d, na.action = na.exclude)[1]
  ))
  for (pair in pairs) {
    for (estimator in estimators) {
      expect_equal(
        estimator(pair[[1]])["x", "x"],
        estimator(pair[[2]])["x", "x"],
        tolerance = 1e-5
      )
    }
  }
  left_out <- lapply(pairs[[1]], function(m) sandwich::vcovJK(m, ~t)["x", "x"])
  expect_equal(left_out[[1]], left_out[[2]])
})

test_that("emmeans and marginaleffects read absorbed effects as indicators", {
  d <- panel_rows()
  figures <- function(m, ...) {
    means <- summary(emmeans::emmeans(m, "t"))
    effects <- list(
      marginaleffects::avg_slopes(m, variables = c("x", "t")),
      marginaleffects::avg_predictions(m, by = "t"),
      marginaleffects::avg_slopes(m, variables = "x", vcov = "HC1")
    )
    unlist(c(means[2:4], lapply(effects, `[`, c("estimate", "std.error"))))
  }
  for (pair in panel_pairs(d)) {
    expect_equal(figures(pair[[1]]), figures(pair[[2]]), tolerance = 1e-4)
  }
  choices <- list(
    "HC3",
    ~firm,
    clustered(~firm, "CR1"),
    ~ firm + year,
    driscoll_kraay(~year)
  )
  for (vcov in choices) {
    fit <- fit_ols(y ~ x + t | firm + year, d, vcov = vcov)
    own <- unname(sqrt(diag(vcov(fit))))
    slope <- marginaleffects::avg_slopes(fit, variables = "x")
    expect_equal(slope$std.error, own[[1]], tolerance = 1e-4)
    contrasts <- summary(emmeans::contrast(
      emmeans::emmeans(fit, "t"),
      "trt.vs.ctrl"
    ))
    expect_equal(contrasts$SE, own[2:3])
  }
})

test_that("marginaleffects has errors for what separation leaves estimable", {
  d <- panel_rows()
  for (empty in c("u", "w")) {
    d$ill <- d$y > median(d$y) & d$t != empty
    fit <- suppressWarnings(fit_glm(ill ~ x + t, d))
    near <- suppressWarnings(glm(ill ~ x + t, binomial, d))
    slopes <- lapply(
      list(fit, near),
      marginaleffects::avg_slopes,
      variables = "x"
    )
    expect_equal(slopes[[1]]$std.error, slopes[[2]]$std.error, tolerance = 1e-3)
    means <- lapply(list(fit, near), marginaleffects::avg_predictions, by = "t")
    kept <- means[[1]]$t != empty
    expect_equal(
      means[[1]]$std.error[kept],
      means[[2]]$std.error[kept],
      tolerance = 1e-3
    )
    expect_equal(means[[1]]$estimate[!kept], 0)
  }
})

test_that("marginaleffects gives a glm's intervals for probabilities", {
  fits <- list(fit_glm(am ~ wt, mtcars), glm(am ~ wt, binomial, mtcars))
  found <- lapply(fits, marginaleffects::predictions)
  expect_equal(found[[1]]$conf.low, found[[2]]$conf.low, tolerance = 1e-4)
})

test_that("mice pools on a clustered fit's degrees of freedom", {
  withr::local_seed(1)
  d <- transform(model_rows(600), school = 1:6, ill = y > 1.3)
  d$a[1:30] <- NA
  sets <- mice::complete(
    mice::mice(d[c("y", "a", "school", "ill")], printFlag = FALSE),
    "all"
  )
  pooled <- function(fitter, ...) {
    mice::pool(lapply(sets, function(set) fitter(data = set, ...)))$pooled
  }
  for (clustered in list(
    pooled(fit_ols, y ~ a, vcov = ~school),
    pooled(fit_glm, ill ~ a, vcov = ~school)
  )) {
    expect_equal(clustered$dfcom, c(5, 5))
  }
  expect_equal(pooled(fit_ols, y ~ a), pooled(lm, y ~ a))
})

test_that("variance inflation does not depend on the covariance", {
  d <- panel_rows()
  own <- lm(y ~ x + t + year, d)
  for (vcov in list("HC3", ~t)) {
    fit <- fit_ols(y ~ x + t + year, d, vcov = vcov)
    expect_equal(car::vif(fit), car::vif(own))
    expect_equal(
      performance::check_collinearity(fit)$VIF,
      performance::check_collinearity(own)$VIF
    )
  }
  expect_equal(
    car::vif(fit_glm(k ~ x + year, d, poisson, vcov = "HC3")),
    car::vif(glm(k ~ x + year, poisson, d)),
    tolerance = 1e-4
  )
  pair <- panel_pairs(d)[[1]]
  expect_equal(car::vif(pair[[1]])["x", ], car::vif(pair[[2]])["x", ])
})

test_that("a pooled and an absorbed model of a log have AICs on one scale", {
  d <- transform(panel_rows(), y = exp(y / 4))
  fits <- list(
    fit_ols(log(y) ~ x | firm, d),
    fit_ols(log(y) ~ x + firm, d),
    lm(log(y) ~ x + firm, d)
  )
  shown <- lapply(fits, function(fit) {
    unlist(modelsummary::get_gof(fit)[c("aic", "bic", "logLik")])
  })
  expect_equal(shown[[1]], shown[[3]])
  expect_equal(shown[[2]], shown[[3]])
  streamed <- fit_ols(log(y) ~ x, chunks(function(i) if (i == 1) d))
  expect_disjoint(names(modelsummary::get_gof(streamed)), c("aic", "AIC"))
})

test_that("Newey-West within panels and Driscoll-Kraay equal fixest's", {
  d <- panel_rows()
  exact <- fixest::ssc(K.adj = FALSE, G.adj = FALSE)
  theirs <- fixest::feols(y ~ x + t | firm, d, panel.id = ~ firm + year)
  fit <- fit_ols(y ~ x + t | firm, d)
  expect_equal(
    vcov(fit, vcov = newey_west(2, ~year, ~firm)),
    vcov(theirs, fixest::NW(2), ssc = exact),
    ignore_attr = TRUE
  )
  expect_equal(
    vcov(fit, vcov = driscoll_kraay(~year, 2)),
    vcov(theirs, fixest::DK(2), ssc = exact),
    ignore_attr = TRUE
  )
})
