families <- list(
  list("event", binomial()),
  list("event", binomial("probit")),
  list("event", binomial("cloglog")),
  list("event", binomial("cauchit")),
  list("share", quasibinomial()),
  list("count", poisson()),
  list("count", poisson("sqrt")),
  list("count", poisson("identity")),
  list("count", quasipoisson()),
  list("count", quasi("log", "mu^2")),
  list("size", Gamma()),
  list("size", Gamma("log")),
  list("size", Gamma("identity")),
  list("size", gaussian("log")),
  list("size", inverse.gaussian("log")),
  list("y", gaussian())
)

test_that("every family matches a tightly converged glm()", {
  for (i in seq_along(families)) {
    d <- glm_data(seed = i)
    d$o <- d$o / 10
    family <- families[[i]][[2]]
    f <- reformulate(c("x * g", "log(z)", "flag"), families[[i]][[1]])
    ours <- fit_glm(f, d, family, weights = trials, offset = o)
    theirs <- tight_glm(f, family, d, weights = trials, offset = o)
    expect_same_glm(ours, theirs)
    expect_equal(logLik(ours), logLik(theirs), tolerance = 1e-7)
    expect_equal(coef(summary(ours)), coef(summary(theirs)), tolerance = 1e-6)
    for (type in c("deviance", "pearson", "working", "response")) {
      expect_equal(
        residuals(ours, type),
        residuals(theirs, type),
        tolerance = 1e-7
      )
    }
    expect_same_glm(
      fit_glm(f, in_chunks(d), family, weights = trials, offset = o),
      ours,
      1e-8
    )
  }
})

test_that("any other family object is fitted from its functions", {
  skip_if_not_installed("MASS")
  d <- glm_data()
  family <- MASS::negative.binomial(3)
  ours <- fit_glm(count ~ x + g, d, family)
  expect_same_glm(ours, tight_glm(count ~ x + g, family, d))
  expect_equal(AIC(ours), AIC(glm(count ~ x + g, family, d)))
  expect_equal(AIC(fit_glm(count ~ x + g, in_chunks(d), family)), AIC(ours))
  expect_refusal(fit_glm(y ~ x, d, family), "column", "refuses `y`")
})

test_that("robust covariances match sandwich, in memory and in chunks", {
  skip_if_not_installed("sandwich")
  d <- glm_data(600)
  d$year <- d$k
  for (case in families[c(1, 2, 6, 12)]) {
    f <- reformulate(c("x", "g"), case[[1]])
    ours <- fit_glm(f, d, case[[2]], weights = trials)
    theirs <- tight_glm(f, case[[2]], d, weights = trials)
    for (type in paste0("HC", 0:3)) {
      expected <- sandwich::vcovHC(theirs, type)
      expect_equal(vcov(ours, vcov = type), expected, tolerance = 1e-7)
      expect_equal(sandwich::vcovHC(ours, type), expected, tolerance = 1e-7)
    }
    expect_close(
      vcov(ours, vcov = newey_west(3)),
      sandwich::NeweyWest(theirs, 3, prewhite = FALSE),
      1e-7
    )
    for (clusters in c(~cl, ~ cl + year)) {
      expect_close(
        vcov(ours, vcov = clustered(clusters, "CR1")),
        sandwich::vcovCL(theirs, d[all.vars(clusters)], type = "HC1"),
        1e-7
      )
    }
    for (choice in list("HC3", ~cl, ~ cl + year)) {
      streamed <- fit_glm(
        f,
        in_chunks(d),
        case[[2]],
        weights = trials,
        vcov = choice
      )
      expect_close(
        coef(summary(streamed)),
        coef(summary(ours, vcov = choice)),
        1e-8
      )
    }
    expect_close(vcov(streamed, vcov = "HC1"), vcov(ours, vcov = "HC1"), 1e-8)
  }
})

test_that("CR2 is that of the standardised working rows", {
  d <- glm_data()
  fit <- fit_glm(event ~ x + g, d, vcov = ~cl)
  root <- sqrt(fit$weights)
  d$target <- root * (fit$linear.predictors + fit$residuals)
  d$columns <- root * model.matrix(fit)
  working <- summary(fit_ols(target ~ 0 + columns, d, vcov = ~cl))
  expect_close(coef(summary(fit)), coef(working), 1e-8)
  expect_close(summary(fit)$test_df, working$test_df, 1e-8)
})

test_that("a long fit is exact, and the same bits at any thread count", {
  d <- glm_data(30000)
  d$rare <- seq_len(nrow(d)) %in% which(d$trials == 7)[c(5, 9, 14, 20, 31, 37)]
  d$wide <- withr::with_seed(1, matrix(rnorm(30000 * 32), 30000))
  cases <- list(
    list(event ~ x + wide, binomial()),
    list(event ~ x + z + g, binomial()),
    list(event ~ x + z + rare, binomial("probit")),
    list(count ~ x + I(2 * x) + g, poisson())
  )
  for (case in cases) {
    fits <- lapply(1:3, function(threads) {
      withr::local_options(whylm.threads = threads)
      fit_glm(case[[1]], d, case[[2]])
    })
    expect_identical(coef(summary(fits[[1]])), coef(summary(fits[[2]])))
    expect_identical(coef(summary(fits[[1]])), coef(summary(fits[[3]])))
    start <- replace(coef(fits[[1]]), is.na(coef(fits[[1]])), 0)
    expect_same_glm(fits[[1]], glm(case[[1]], case[[2]], d, start = start))
  }
})

test_that("every kernel gives the likelihood, far into its tails", {
  eta <- c(-200, -40, seq(-9, 9, length.out = 67), 40, 200)
  for (kernel in core_kernel_names()) {
    withr::local_options(whylm.kernel = kernel)
    pass <- function(y, family) {
      data <- list(y = rep(y, length(eta)))
      core_likelihood(
        cbind(eta),
        1,
        data,
        new_family(family)$codes,
        FALSE,
        TRUE
      )
    }
    expect_lt(max(abs(pass(0, poisson())$mean / exp(eta) - 1)), 1e-15)
    expect_lt(max(abs(pass(1, binomial())$weights / dlogis(eta) - 1)), 2e-15)
    expect_close(
      pass(1, binomial())$deviance,
      -2 * sum(plogis(eta, log.p = TRUE)),
      1e-14
    )
    expect_close(
      pass(1, binomial("probit"))$deviance,
      -2 * sum(pnorm(eta, log.p = TRUE)),
      1e-14
    )
  }
})

test_that("trials may be counts, weights or single rows", {
  d <- glm_data(60)
  counts <- fit_glm(cbind(wins, trials - wins) ~ x + g, d)
  theirs <- tight_glm(cbind(wins, trials - wins) ~ x + g, binomial, d)
  expect_same_glm(counts, theirs)
  expect_equal(AIC(counts), AIC(theirs))
  expect_equal(evaluate(counts, d)$log_loss, evaluate(counts)$log_loss[[1]])
  expect_same_glm(fit_glm(share ~ x + g, d, binomial, weights = trials), counts)
  expect_same_glm(
    fit_glm(cbind(wins, trials - wins) ~ x + g, in_chunks(d)),
    counts
  )
  long <- d[rep(seq_len(60), d$trials), ]
  long$won <- sequence(d$trials) <= long$wins
  single <- fit_glm(won ~ x + g, long)
  expect_equal(coef(summary(single)), coef(summary(counts)), tolerance = 1e-8)

  d[1:3, c("wins", "trials")] <- 0L
  expect_equal(
    AIC(fit_glm(cbind(wins, trials - wins) ~ x, d, weights = k)),
    AIC(glm(cbind(wins, trials - wins) ~ x, binomial, d, weights = k))
  )
})

test_that("large binomial weights converge, where glm() diverges", {
  d <- glm_data(200)
  d$many <- rep_len(c(500, 1200, 3000), 200)
  d$event <- as.double(d$x + d$o > 0)
  ours <- fit_glm(event ~ x + z, d, weights = many)
  expect_same_fit(
    ours,
    glm(event ~ x + z, binomial, d, weights = many, start = coef(ours)) |>
      suppressWarnings(),
    1e-7
  )
  expect_close(
    coef(ours),
    coef(fit_glm(event ~ x + z, d, weights = many / 1e6)),
    1e-8
  )
})

test_that("the null deviance allows for an offset, and for no intercept", {
  d <- glm_data()
  fit <- fit_glm(count ~ x + offset(5 * o), d, poisson)
  expect_close(
    fit$null.deviance,
    deviance(tight_glm(count ~ offset(5 * o), poisson, d))
  )
  expect_same_glm(
    fit_glm(event ~ 0 + x + offset(o), d),
    tight_glm(event ~ 0 + x + offset(o), binomial, d)
  )
  null <- c("null.deviance", "df.null")
  expect_equal(fit_glm(event ~ 0 + g, d)[null], fit_glm(event ~ g, d)[null])
})

test_that("a log link needs no start, even with its maximum at the edge", {
  for (seed in 1:3) {
    d <- glm_data(120, seed)
    d$event <- as.double(d$x + 2 * d$o > 0)
    expect_error(suppressWarnings(glm(event ~ x + z, binomial("log"), d)))
    fit <- fit_glm(event ~ x + z, d, binomial("log"))
    expect_true(fit$boundary)
    expect_lte(max(fitted(fit)), 1)
    # At a constrained maximum, the score is a positive sum of the active rows.
    x <- model.matrix(fit)
    p <- fitted(fit)
    score <- crossprod(x, ifelse(d$event == 1, 1, -p / (1 - p)))
    active <- qr(t(x[p > 1 - 1e-7, , drop = FALSE]))
    expect_lt(max(abs(qr.resid(active, score))), 1e-6)
    expect_true(all(qr.coef(active, score) > 0))
    expect_match(printed(summary(fit)), "end of their range")
    expect_true(all(is.finite(confint(fit, "x"))))
  }
  d$y[1:5] <- -1
  squares <- function(b) sum((d$y - exp(b[[1]] + b[[2]] * d$x))^2)
  best <- optim(c(0, 1), squares, control = list(reltol = 1e-15))
  expect_close(coef(fit_glm(y ~ x, d, gaussian("log"))), best$par, 1e-5)
})

test_that("two classes default to binomial, however they are coded", {
  d <- glm_data()
  expected <- coef(fit_glm(event ~ x, d, "binomial"))
  codings <- list(
    d$event == 1,
    2 * d$event - 1,
    d$event + 1,
    c("no", "yes")[d$event + 1]
  )
  for (coded in codings) {
    d$class <- coded
    for (data in list(d, in_chunks(d[order(d$event), ]))) {
      fit <- fit_glm(class ~ x, data)
      expect_equal(coef(fit), expected)
    }
    expect_setequal(as.vector(predict(fit, d, type = "class")), unique(coded))
  }
  expect_s3_class(model.frame(fit_glm(class ~ x, d))$class, "factor")
  expect_equal(coef(fit_glm(y ~ x, d)), coef(lm(y ~ x, d)))
})

test_that("units, origins, zero weights and dependent columns change nothing", {
  d <- glm_data()
  fit <- fit_glm(event ~ k + z, d, vcov = "HC3")
  d$time <- as.POSIXct("2024-01-01", "UTC") + d$k
  moved <- fit_glm(event ~ time + I(z * 1e-8), d, vcov = "HC3")
  expect_close(coef(summary(moved))[-1, 3], coef(summary(fit))[-1, 3])
  expect_close(
    confint(moved, "time", vcov = "iid"),
    confint(fit, "k", vcov = "iid"),
    1e-6
  )
  tiny <- fit_glm(I(count * 1e-20) ~ x, d, quasipoisson)
  expect_close(
    coef(summary(tiny))[2, ],
    coef(summary(fit_glm(count ~ x, d, quasipoisson)))[2, ]
  )

  d$w[1:100] <- 0
  for (choice in list("iid", "HC1", ~cl)) {
    ours <- fit_glm(count ~ x + g, d, poisson, weights = w, vcov = choice)
    rest <- fit_glm(
      count ~ x + g,
      d[-(1:100), ],
      poisson,
      weights = w,
      vcov = choice
    )
    expect_same_glm(ours, rest, 1e-9)
  }
  expect_equal(fitted(ours), predict(rest, d, type = "response"))

  singular <- fit_glm(event ~ x + I(2 * x) + z, d)
  expect_same_glm(
    singular,
    tight_glm(event ~ x + I(2 * x) + z, binomial, d) |>
      update(
        control = list(epsilon = 1e-9),
        start = zero_dropped(coef(singular))
      )
  )
  expect_match(printed(summary(singular)), "I\\(2 \\* x\\) = 2 \\* x")
})

test_that("an exact fit has no noise, unless the family fixes it", {
  d <- data.frame(x = 1:10, y = exp(0.3 * (1:10)))
  fit <- fit_glm(y ~ x, d, Gamma("log"))
  expect_close(coef(fit), c(0, 0.3))
  expect_true(all(is.na(coef(summary(fit))[, 4])))
  expect_match(printed(summary(fit)), "exact")
  cells <- data.frame(g = c("a", "b"), n = c(12, 30))
  expect_same_fit(
    fit_glm(n ~ g, cells, poisson),
    tight_glm(n ~ g, poisson, cells)
  )
})

test_that("the summary flags overdispersion, and only that", {
  fit <- fit_glm(breaks ~ wool + tension, warpbreaks, poisson)
  expect_match(printed(summary(fit)), "4.26 times .*negbin. or quasipoisson")
  expect_no_match(printed(summary(fit, vcov = "HC3")), "Overdispersion")
  flags <- vapply(
    1:20,
    function(seed) {
      d <- glm_data(200, seed)
      d$rare <- withr::with_seed(seed, rpois(200, exp(1.5 * d$x - 2)))
      fit_glm(rare ~ x, d, poisson)$overdispersed ||
        fit_glm(share ~ x + z + g, d, binomial, weights = trials)$overdispersed
    },
    NA
  )
  expect_lte(sum(flags), 1)
})

test_that("bad input names its cause", {
  d <- glm_data(50)
  expect_refusal(
    fit_glm(count ~ x, d, binomial),
    "column",
    "`count` is outside 0 to 1"
  )
  expect_refusal(fit_glm(y ~ x, d, poisson), "column", "`y` is negative")
  expect_refusal(fit_glm(wins ~ x, d, Gamma), "column", "zero or negative")
  expect_refusal(fit_glm(g ~ x, d, binomial), "column", "3 levels")
  expect_refusal(fit_glm(cbind(wins, 2 - wins) ~ x, d), "column", "negative")
  expect_refusal(
    fit_glm(cbind(wins, k) ~ x, d, poisson),
    "column",
    "two columns"
  )
  expect_refusal(
    fit_glm(event ~ x, d, "binomal"),
    "argument",
    "must be a family"
  )
  expect_refusal(fit_glm(event ~ x, binomial, d), "argument", "second argument")
  expect_refusal(fit_glm(event ~ x, d, famliy = poisson), "argument", "family")
  expect_refusal(
    fit_glm(size ~ x, d, Gamma, firth = TRUE),
    "argument",
    "not defined"
  )
  expect_refusal(
    fit_glm(event ~ 0 + x, d, binomial("log")),
    "convergence",
    "range"
  )
  expect_refusal(fit_glm(event ~ x, d, weights = 0 * w), "rows", "No rows")
})

test_that("a saved fit is small, and can be used and refitted", {
  make <- function() {
    large <- numeric(1e6)
    d <- glm_data(100)
    link <- "probit"
    fit_glm(event ~ x + g, d, binomial(link), weights = trials)
  }
  fit <- make()
  bytes <- serialize(fit, NULL)
  expect_lt(length(bytes), 3e5)
  loaded <- unserialize(bytes)
  expect_equal(confint(loaded, "x"), confint(fit, "x"))
  expect_equal(coef(update(loaded, . ~ . - g)), coef(update(fit, . ~ . - g)))
})

test_that("a matrix gives the fit of the formula", {
  d <- glm_data()
  x <- as.matrix(d[c("x", "z")])
  fit <- fit_glm(x, d$count, poisson)
  expected <- fit_glm(count ~ x + z, d, poisson)
  expect_same_glm(fit, expected)
  expect_close(predict(fit, x[1:3, 2:1]), predict(expected, d[1:3, ]))
  expect_close(confint(update(fit, firth = FALSE)), confint(expected))
})

test_that("glm's start and control are accepted", {
  fit <- fit_glm(
    am ~ wt,
    mtcars,
    start = c(0, 0),
    control = glm.control(maxit = 1)
  )
  expect_equal(coef(fit), coef(fit_glm(am ~ wt, mtcars)))
  expect_equal(
    coef(update(fit, . ~ . + hp)),
    coef(fit_glm(am ~ wt + hp, mtcars))
  )
  expect_refusal(fit_glm(am ~ wt, mtcars, control = 50), "argument", "a list")
})
