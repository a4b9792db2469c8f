study_of <- function(fit) {
  record <- prediction_record(fit, "A test")
  judged(new_study(record, record_data(record)))
}

test_that("a refitted series is forecast from its past alone", {
  d <- transform(random_data(200), ill = y > median(y))
  fit <- fit_glm(ill ~ x + z, d)
  errors <- unlist(lapply(seq(100, 180, 20), function(last) {
    later <- d[last + 1:20, ]
    past <- glm(ill ~ x + z, binomial, d[1:last, ])
    later$ill - predict(past, later, type = "response")
  }))
  expect_close(evaluate(fit, folds = "time")$mse[[2]], mean(errors^2), 1e-6)
})

test_that("a break in time is named by its date", {
  d <- sound_data()
  cut <- as.Date("2021-03-01")
  d$y <- d$y + 8 * (d$date >= cut)
  found <- audit(fit_ols(sound_formula, d))
  expect_equal(named(found), "time date")
  expect_match(found$evidence, paste("a break at", min(d$date[d$date >= cut])))
  expect_setequal(found$rows[[1]], rownames(d)[d$date >= cut])
})

test_that("a floor and a ceiling are each found, with their rows", {
  for (side in c(-1, 1)) {
    d <- sound_data()
    limit <- round(quantile(d$y, 0.5 + 0.35 * side, names = FALSE))
    d$y <- side * pmin(side * d$y, side * limit)
    found <- audit(fit_ols(sound_formula, d))
    expect_equal(named(found), "capped y")
    expect_setequal(found$rows[[1]], rownames(d)[d$y == limit])
    expect_match(found$evidence, if (side < 0) "smallest" else "largest")
  }
})

test_that("a capped response is filled in as a censored regression would", {
  skip_if_not_installed("survival")
  d <- sound_data()
  d$y <- pmin(d$y, 34)
  study <- study_of(fit_ols(sound_formula, d))
  rows <- which(d$y == 34)
  tobit <- survival::survreg(
    update(sound_formula, survival::Surv(y, y < 34) ~ .),
    d,
    dist = "gaussian"
  )
  gap <- (34 - predict(tobit)[rows]) / tobit$scale
  expected <- predict(tobit)[rows] + tobit$scale * dnorm(gap) / pnorm(-gap)
  expect_close(find_caps(study)[[1]]$repair$y, expected, 1e-3)
})

test_that("a far value that its row bears out is no typo", {
  d <- sound_data()
  d$dose[[7]] <- 10 * d$dose[[7]]
  expect_equal(audit(fit_ols(sound_formula, d))$cause, "typo")
  d$y[[7]] <- d$y[[7]] + 1.5 * 0.9 * d$dose[[7]]
  expect_false("typo" %in% audit(fit_ols(sound_formula, d))$cause)
})

test_that("the reference fit is that of the sound rows", {
  d <- sound_data()
  sound <- lm(sound_formula, d[-(1:40), ])
  d$y[1:40] <- d$y[1:40] + 12
  reference <- study_of(fit_ols(sound_formula, d))$reference
  expect_lt(max(abs(reference$predictions - predict(sound, d))), 0.15)
  expect_equal(which(abs(reference$z) > 5), 1:40)
})

test_that("a study's fit has the model's weights and offset", {
  withr::local_seed(1)
  d <- transform(random_data(300), count = rpois(300, exp(o / 2 + x / 3)))
  fits <- list(
    lm(y ~ x + g + offset(3 * o), d, weights = w),
    glm(count ~ x + offset(o / 2), poisson, d, weights = k)
  )
  for (fit in fits) {
    own <- plain_fit(study_of(fit))
    expect_close(own$residuals, residuals(fit, "working"), 1e-5)
    expect_close(own$leverages, hatvalues(fit), 1e-4)
  }
})

test_that("an audit's tests allow for the fit's clusters", {
  withr::local_seed(1)
  blamed <- replicate(8, {
    d <- data.frame(school = rep(1:30, each = 40), x = rnorm(1200))
    d$size <- rnorm(30)[d$school]
    d$y <- d$x + 0.2 * d$size + rnorm(30)[d$school] + rnorm(1200)
    fits <- list(fit_ols(y ~ x, d[-1]), fit_ols(y ~ x, d, vcov = ~school))
    vapply(
      fits,
      function(fit) {
        study <- study_of(fit)
        own <- plain_fit(study)
        term <- list(columns = cbind(d$size), looks = 1, price = 0)
        remedy_p_value(study, own, try_remedy(study, own, term))
      },
      0
    ) /
      coef(summary(update(fits[[2]], . ~ . + size)))["size", 4]
  })
  expect_lt(median(blamed[1, ]), 0.01)
  expect_lt(max(abs(log(blamed[2, ]))), log(4))
})

test_that("suggested columns have Holm's p-values", {
  withr::local_seed(1)
  d <- as.data.frame(matrix(rnorm(1200), 200))
  d$y <- 0.3 * d$V1 + 0.22 * d$V2 + 0.2 * d$V3 + rnorm(200)
  p_of <- function(columns) {
    found <- suggest_terms(fit_ols(y ~ 1, d[c("y", columns)]))
    found$p_adjusted[match(columns, found$term)]
  }
  # A column alone is one of two kinds of term, with its curve.
  alone <- vapply(names(d)[1:6], p_of, 0, USE.NAMES = FALSE) / 2
  classical <- vapply(d[1:6], function(x) cor.test(x, d$y)$p.value, 0)
  expect_true(all(alone >= pmin(classical, 0.5) - 1e-12))
  expect_close(
    p_of(names(d)[1:6])[1:3],
    pmin(2 * p.adjust(alone, "holm"), 1)[1:3]
  )
})

test_that("a leak is listed before a fault that gains more", {
  findings <- list(
    list(cause = "curve", gain = 0.5, rows = 1:9),
    list(cause = "leak", gain = NA_real_, rows = 1L)
  )
  ranked <- ranked_findings(findings, list(y = numeric(100)))
  expect_equal(field_of(ranked, "cause", ""), c("leak", "curve"))
})

test_that("a count's pile of zeros is no cap", {
  d <- withr::with_seed(1, data.frame(x = rnorm(500), y = rgeom(500, 0.3)))
  d$y[1:150] <- 0
  expect_false("capped" %in% audit(fit_ols(y ~ x, d))$cause)
})

test_that("a profile interval allows for an estimated dispersion", {
  fit <- fit_glm(mpg ~ wt + hp, mtcars, gaussian)
  expect_close(confint(fit), confint(lm(mpg ~ wt + hp, mtcars)), 1e-6)
})

test_that("rows that revise() is not given back leave the fit", {
  fewer <- revise(fit_ols(mpg ~ wt, mtcars), function(d) d[d$hp < 200, ])
  expect_close(coef(fewer), coef(lm(mpg ~ wt, mtcars, hp < 200)))
})
