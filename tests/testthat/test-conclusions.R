causes_of <- function(found) {
  found$cause[found$kind == "inference"]
}

simulated <- function(n = 300, seed = 1) {
  withr::local_seed(seed)
  data.frame(
    x = rnorm(n),
    z = rnorm(n),
    e = rnorm(n),
    group = rep_len(1:30, n),
    shared = rnorm(30)[rep_len(1:30, n)],
    level = rnorm(30)[rep_len(1:30, n)]
  )
}

test_that("real counts get their family and their exposure", {
  skip_if_not_installed("MASS")
  fit <- glm(Days ~ ., poisson, MASS::quine)
  found <- audit(fit)
  expect_equal(found$cause, "overdispersion")
  expect_match(found$evidence, "13 times")
  expect_close(
    coef(mend(found)),
    coef(MASS::glm.nb(Days ~ ., MASS::quine)),
    1e-6
  )
  expect_equal(nrow(audit(mend(found))), 0)

  ships <- MASS::ships
  fit <- glm(incidents ~ type + factor(year) + factor(period), poisson, ships)
  found <- audit(fit)
  expect_equal(c(found$cause, found$variable), c("exposure", "service"))
  expect_false(found$sure)
  eval(str2expression(found$fix))
  expect_equal(exp(coef(fit)[["typeB"]]), 0.58, tolerance = 0.01)
})

test_that("excess zeros are one finding, and a negative binomial has none", {
  d <- simulated(500)[c("x", "z")]
  withr::local_seed(2)
  d$y <- rpois(500, exp(1.5 + d$x / 3)) * rbinom(500, 1, 0.6)
  found <- audit(fit_glm(y ~ x + z, d, poisson))
  expect_equal(found$cause, "zeros")
  expect_equal(family(mend(found))$amount, "poisson")
  d$y <- rnbinom(500, 1, mu = exp(1 + d$x / 3))
  expect_equal(audit(fit_glm(y ~ x + z, d, poisson))$cause, "overdispersion")
})

test_that("the family comes first, and no bend is advised to fit it", {
  d <- simulated(500)[c("x", "z")]
  d$y <- withr::with_seed(3, rpois(500, exp(d$x)))
  found <- audit(fit_ols(y ~ x + z, d))
  expect_equal(found$cause[[1]], "family")
  expect_false("curve" %in% found$cause)
  d$y <- withr::with_seed(3, findInterval(d$x + rlogis(500), 0:1) + 1)
  found <- audit(fit_ols(y ~ x + z, d))
  expect_equal(family(mend(found, 1))$family, "ordinal")
  times <- data.frame(x = d$x, time = exp(d$z), status = d$y > 1)
  expect_match(
    audit(fit_ols(time ~ x, times))$evidence[[1]],
    "time to an event"
  )
})

test_that("groups are a finding only if they move a standard error", {
  d <- transform(simulated(), y = shared + e)
  fit <- fit_ols(y ~ . - group, d[c("y", "level", "group")])
  found <- audit(fit)
  expect_equal(found$variable[found$cause == "dependence"], "group")
  expect_close(vcov(mend(found)), vcov(fit_ols(y ~ level, d, vcov = ~group)))
  expect_equal(causes_of(audit(mend(found))), character())
  expect_equal(
    causes_of(audit(fit_ols(y ~ x, d[c("y", "x", "group")]))),
    character()
  )
})

test_that("series are put in order of time, and random walks are no relation", {
  d <- simulated(200)
  smooth <- function(x, rho) c(stats::filter(x, rho, "recursive"))
  at <- withr::with_seed(4, sample(200))
  series <- data.frame(
    year = 1801:2000,
    x = smooth(d$x, 0.7),
    y = smooth(d$e, 0.7)
  )
  found <- audit(fit_ols(y ~ x, series[at, ]))
  expect_equal(found$variable[found$cause == "dependence"], "year")
  series[-1] <- list(cumsum(d$x), cumsum(d$e))
  found <- audit(fit_ols(y ~ x, series[at, ]))
  expect_equal(causes_of(found), "trend")
  expect_close(
    coef(mend(found, found$cause == "trend")),
    coef(lm(e ~ x, d[-1, ]))
  )
  series$y <- series$x + d$e
  expect_false("trend" %in% audit(fit_ols(y ~ x, series))$cause)
})

test_that("unequal noise is a finding only if it matters, and skew is none", {
  d <- simulated(2000)
  fit <- fit_ols(y ~ x + z, data.frame(d[1:2], y = d$e * (0.5 + abs(d$x))))
  found <- audit(fit)
  expect_equal(found$variable[found$cause == "spread"], "x")
  expect_close(
    vcov(mend(found, found$cause == "spread")),
    vcov(fit, vcov = "HC3")
  )
  expect_equal(
    stats::na.omit(diagnose(fit)$cause),
    "spread",
    ignore_attr = TRUE
  )
  half <- data.frame(x = sign(d$x), y = d$e * (2 + sign(d$x) / 2))
  checks <- diagnose(fit_ols(y ~ x, half))
  expect_match(
    checks$in_doubt[checks$check == "constant variance"],
    "tests hold"
  )
  expect_equal(causes_of(audit(fit_ols(y ~ x, half))), character())
  expect_equal(
    causes_of(audit(fit_ols(exp(e / 2) ~ x, d[c("e", "x")]))),
    character()
  )
})

test_that("collinear predictors get what can be estimated", {
  d <- transform(simulated(), z = x + z / 20, y = x + e)[c("y", "x", "z")]
  fit <- fit_ols(y ~ x + z, d)
  found <- audit(fit)
  expect_equal(causes_of(found), "collinear")
  expect_equal(eval(str2expression(found$fix))$estimate, 1, tolerance = 0.15)
})

test_that("rows that decide a conclusion are named", {
  d <- simulated(40)[c("e", "x")]
  d[7, ] <- c(9, 6)
  found <- audit(fit_ols(e ~ x, d))
  expect_equal(found$rows[found$cause == "influential"], list("7"))
  expect_false(any(found$sure[found$cause == "influential"]))
})

test_that("a column that reverses an effect is asked about, never applied", {
  d <- as.data.frame(UCBAdmissions)
  fit <- glm(Admit ~ Gender, binomial, d, weights = Freq)
  found <- audit(fit, effect = "Gender")
  adjusted <- update(fit, . ~ . + Dept)
  expect_equal(c(found$cause, found$variable), c("confounded", "Dept"))
  expect_close(found$estimate, coef(adjusted)[[2]], 1e-6)
  expect_close(
    c(found$conf_low, found$conf_high),
    c(confint.default(adjusted)[2, ]),
    1e-4
  )
  expect_identical(mend(found), fit)
  expect_match(
    printed(found),
    "^The coefficient of GenderFemale is 0.61.*sign does not survive"
  )
  expect_s3_class(plot(found), "ggplot")
  expect_error(audit(fit, effect = "Dept"), class = "whylm_error_argument")
})

test_that("an effect keeps its meaning, and its flips are real", {
  d <- transform(simulated(120), treated = x > 0)
  d$y <- 0.7 * d$treated + d$z^2 + d$e
  d$z[1:12] <- NA
  fit <- fit_ols(y ~ treated + z, d[c("y", "treated", "z")])
  found <- audit(fit, effect = "treated")
  expect_true("curve" %in% found$cause)
  expect_close(coef(mend(found)), coef(fit))
  expect_match(printed(found), "multiple imputation")

  d$y <- 0.7 * d$treated + d$e
  fit <- lm(y ~ treated, d[c("y", "treated")])
  effect <- attr(audit(fit, effect = "treated"), "effect")
  without <- function(flip) {
    coef(summary(lm(y ~ treated, d[!rownames(d) %in% flip$rows, ])))[2, ]
  }
  expect_lt(without(effect$flips$sign)[[1]], 0)
  expect_gt(without(effect$flips$significance)[[4]], 0.05)
  expect_lt(
    length(effect$flips$significance$rows),
    length(effect$flips$sign$rows)
  )
  # A confounder of that strength has a bias as large as the estimate.
  share <- effect$strength$share[[1]]
  bias <- effect$std_error * sqrt(df.residual(fit) * share^2 / (1 - share))
  expect_close(bias, effect$estimate)
})

test_that("an effect in a two-part model is clustered too", {
  d <- simulated(600)
  d$y <- withr::with_seed(5, rpois(600, exp(1 + d$shared / 2)) * (d$e > -0.5))
  fit <- fit_glm(y ~ level, d[c("y", "level", "group")], two_part())
  found <- audit(fit, effect = "level")
  expect_equal(attr(found, "effect")$estimate, coef(fit)[["count_level"]])
  expect_close(vcov(mend(found)), vcov(fit, vcov = ~group))
})

test_that("the report leads with the verdict", {
  skip_if_not_installed("htmltools")
  skip_if_not_installed("base64enc")
  file <- withr::local_tempfile(fileext = ".html")
  write_report(
    audit(fit_ols(weight ~ Time + Diet, ChickWeight), effect = "Diet2"),
    file
  )
  page <- paste(readLines(file), collapse = " ")
  expect_lt(
    regexpr("The coefficient of Diet2 is 16.2", page),
    regexpr("id=\"findings\"", page)
  )
  expect_match(page, "not independent")
})
