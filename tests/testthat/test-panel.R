test_that("panels equal lm with indicators", {
  formulas <- c(
    y ~ x + g | firm,
    y ~ x * z + offset(o) | firm + year,
    y ~ x + poly(z, 2) | year + firm + site,
    y ~ x | firm + region^year + year,
    y ~ x | site:year + firm
  )
  for (seed in 1:2) {
    d <- panel_data(seed = seed, split = seed == 2)
    d$w <- if (seed == 2) d$w else rep(1, nrow(d))
    for (formula in formulas) {
      fit <- fit_ols(formula, d, weights = w)
      plain <- with_indicators(fit, function(f) {
        environment(f) <- environment()
        lm(f, d, weights = w)
      })
      expect_same_slopes(fit, plain)
      expect_close(fitted(fit), fitted(plain), 1e-8)
      expect_close(predict(fit, d), fitted(plain), 1e-8)
      expect_equal(df.residual(fit), df.residual(plain))
      expect_close(hatvalues(fit), hatvalues(plain), 1e-8)
      expect_close(AIC(fit), AIC(plain))
      expect_close(
        predict(fit, d[1:9, ], se.fit = TRUE)$se.fit,
        suppressWarnings(predict(plain, d[1:9, ], se.fit = TRUE)$se.fit),
        1e-8
      )
    }
  }
})

test_that("a long chain of groups joined by single rows is solved", {
  withr::local_seed(1)
  links <- 20000
  d <- data.frame(
    a = rep(seq_len(links), each = 3),
    b = rep(seq_len(links), each = 3) + c(0, 0, 1),
    x = rnorm(3 * links)
  )
  d$y <- d$x + sqrt(d$a) - sqrt(d$b) + rnorm(nrow(d))
  fit <- fit_ols(y ~ x | a + b, d)
  # Each joining row is fitted exactly, which leaves pairs.
  pair <- function(v) v[c(TRUE, FALSE, FALSE)] - v[c(FALSE, TRUE, FALSE)]
  plain <- lm(pair(d$y) ~ 0 + pair(d$x))
  expect_close(coef(summary(fit)), coef(summary(plain)), 1e-8)
  expected <- c(outer(c(0.5, -0.5, 0), residuals(plain)))
  expect_lt(max(abs(residuals(fit) - expected)), 1e-8)
})

test_that("a design with few movers meets its normal equations", {
  withr::local_seed(1)
  worker <- rep(1:9000, each = 4)
  firm <- sample(2500, 9000, TRUE)[worker]
  moves <- runif(length(worker)) < 0.1
  firm[moves] <- (firm[moves] + sample(30, sum(moves), TRUE)) %% 2500 + 1
  d <- data.frame(worker, firm, x = rnorm(36000), w = rexp(36000))
  d$y <- d$x + sin(d$firm) + rnorm(36000)
  fits <- lapply(1:2, function(threads) {
    withr::local_options(whylm.threads = threads)
    fit_ols(y ~ poly(x, 5) | worker + firm, d, weights = w)
  })
  expect_identical(residuals(fits[[1]]), residuals(fits[[2]]))
  scores <- d$w * residuals(fits[[1]])
  expect_lt(max(abs(c(rowsum(scores, firm), rowsum(scores, worker)))), 1e-8)

  # Here leverages are estimated, and their sum is known.
  expect_close(sum(hatvalues(fits[[1]])), fits[[1]]$rank, 0.005)
  expect_match(printed(evaluate(fits[[1]])), "leverages are estimated")
})

test_that("robust covariances are those of the model with indicators", {
  d <- panel_data(firms = 25)
  choices <- list("HC0", "HC1", "HC2", "HC3", ~region, ~site)
  choices$serial <- newey_west(3, ~ seq_along(x))
  for (formula in c(y ~ x + g | firm, y ~ x + z | firm + year)) {
    for (w in list(NULL, d$w)) {
      own <- d[names(d) != "w"]
      fit <- fit_ols(formula, own, weights = w)
      plain <- with_indicators(fit, fit_ols, own, weights = w)
      for (choice in choices) {
        expect_same_slopes(fit, plain, vcov = choice)
        expect_close(
          confint(fit, "x", vcov = choice),
          confint(plain, "x", vcov = choice),
          1e-8
        )
      }
      expect_close(
        test_terms(fit, vcov = ~region)$p_value,
        utils::tail(test_terms(plain, vcov = ~region)$p_value, 2),
        1e-7
      )
    }
  }
})

test_that("CR1 does not count effects that are nested in clusters", {
  d <- panel_data()
  fit <- fit_ols(y ~ x + z | firm + year, d)
  plain <- with_indicators(fit, lm, d)
  for (name in c("firm", "region", "site")) {
    choice <- clustered(reformulate(name), "CR1")
    counted <- if (name == "site") plain$rank else 2 + 6
    expected <- sandwich::vcovCL(plain, d[[name]], type = "HC0") *
      (300 - 1) /
      (300 - counted)
    expect_close(vcov(fit, vcov = choice), expected[c("x", "z"), c("x", "z")])
  }
  big <- panel_data(6000, 1500)
  found <- summary(fit_ols(y ~ x | firm, big, vcov = ~site))
  expect_match(printed(found), "CR1, clustered by site.*CR2 would need")
})

test_that("a predictor that the effects determine is dropped and named", {
  d <- panel_data()
  for (unit in c(1e-12, 1, 1e12)) {
    d$size <- unit * (1e4 + sin(d$firm) + cos(d$year))
    d$both <- unit * (d$x + sqrt(d$firm))
    d$faint <- unit * (d$firm + d$z / 1e6)
    fit <- fit_ols(y ~ size + x + both + faint | firm + year, d)
    expect_equal(names(which(is.na(coef(fit)))), c("size", "both"))
    expect_close(fitted(fit), fitted(fit_ols(y ~ x + z | firm + year, d)), 1e-7)
  }
  expect_match(
    printed(fit),
    "size is determined by the effects of firm and year"
  )
  expect_silent(predict(fit, d))
  expect_warning(
    expect_true(is.na(predict(fit, transform(d[1, ], size = 0)))),
    class = "whylm_warning_not_estimable"
  )
  bare <- fit_ols(y ~ 1 | firm + year, d)
  expect_close(predict(bare, d), fitted(with_indicators(bare, lm, d)))
  expect_match(printed(summary(bare)), "firm: \\d+ levels")
  expect_match(printed(summary(update(bare, . ~ size))), "size is determined")
})

test_that("groups may be labelled in any way", {
  d <- panel_data(1200)
  expected <- fitted(fit_ols(y ~ x | firm, d))
  labels <- list(
    paste0("f", d$firm),
    factor(d$firm, 50:1),
    d$firm * 1e12,
    d$firm * 3L - 70L,
    d$firm / 7,
    as.Date("2020-01-01") + d$firm,
    as.POSIXct("2020-01-01", "UTC") + d$firm / 4
  )
  for (id in labels) {
    d$id <- id
    fit <- fit_ols(y ~ x | id, d)
    expect_close(fitted(fit), expected)
    expect_close(predict(fit, d[9:5, ]), expected[9:5])
    expect_equal(anyNA(absorbed_effects(fit)), FALSE)
  }
})

test_that("effects add up to the predictions, and unknown ones give none", {
  d <- panel_data(split = TRUE)
  fit <- fit_ols(y ~ x | firm + year, d)
  effects <- nlme::fixef(fit)
  expect_close(
    coef(fit) * d$x + effects$firm[paste(d$firm)] + effects$year[paste(d$year)],
    fitted(fit)
  )
  expect_equal(names(which(effects$year == 0)), c("2001", "2011"))
  expect_equal(nrow(tidy(fit, effects = TRUE)), 1 + sum(lengths(effects)))
  expect_match(printed(summary(fit)), "2 sets that no row connects")

  new <- data.frame(
    x = 0,
    y = 0,
    firm = c(40, 40, 99),
    year = c(2001, 2011, 2001)
  )
  expect_refusal(predict(fit, new), "newdata", "firm.*lacked.*99")
  for (model in list(fit, update(fit, . ~ . | . + g))) {
    expect_warning(
      found <- predict(model, cbind(new[1:2, ], g = "a")),
      class = "whylm_warning_not_estimable"
    )
    expect_equal(unname(is.na(found)), c(FALSE, TRUE))
  }
  expect_equal(evaluate(fit, new)$n, 1)
  problems <- check_data(fit, new)$problem
  expect_true(all(c("unseen level", "not estimable") %in% problems))
})

test_that("rows, updates and saving go through the front door", {
  d <- panel_data()
  d$firm[3] <- d$x[5] <- NA
  d$w[d$firm %in% 30] <- 0
  fit <- fit_ols(
    y ~ x + g | firm,
    d,
    weights = w,
    subset = z < 4.5,
    offset = o,
    na.action = na.exclude,
    contrasts = list(g = "contr.sum"),
    vcov = ~firm
  )
  kept <- subset(d, z < 4.5 & w > 0 & !is.na(firm + x))
  same <- function(fit, formula) {
    again <- fit_ols(
      formula,
      kept,
      weights = w,
      offset = o,
      contrasts = list(g = "contr.sum"),
      vcov = ~firm
    )
    expect_same_fit(fit, again)
  }
  same(fit, y ~ x + g | firm)
  expect_length(residuals(fit), sum(d$z < 4.5))
  same(update(fit, . ~ . + z), y ~ x + g + z | firm)
  same(update(fit, . ~ . | . + year), y ~ x + g | firm + year)
  same(update(fit, . ~ . | site^year + firm), y ~ x + g | firm + site:year)
  saved <- unserialize(serialize(fit, NULL))
  same(update(saved, . ~ . + I(x^2)), y ~ x + g + I(x^2) | firm)
  expect_equal(evaluate(saved), evaluate(fit))
  expect_s3_class(update(fit, . ~ . | 0, vcov = NULL), "lm")
  expect_s3_class(update(fit_ols(y ~ x, d), . ~ . | firm), "whylm_panel")
  expect_named(coef(fit_ols(y ~ . | firm, d[c("y", "x", "firm")])), "x")
})

test_that("one factor works on chunks", {
  d <- panel_data()
  d$name <- paste0("f", d$firm)
  for (formula in c(y ~ x + g | firm, y ~ x * z | name, y ~ x | site^g)) {
    for (choice in list("iid", "HC3", ~region, clustered(~firm, "CR1"))) {
      fit <- fit_ols(formula, d, weights = w, vcov = choice)
      streamed <- fit_ols(
        formula,
        chunks_of(d, 110),
        weights = w,
        vcov = choice
      )
      expect_same_fit(streamed, fit)
    }
    expect_equal(glance(streamed), glance(fit))
    expect_equal(absorbed_effects(streamed), absorbed_effects(fit))
    expect_equal(explain(streamed, d)$scores, explain(fit, d)$scores)
  }
  expect_refusal(
    fit_ols(y ~ x | firm + year, chunks_of(d, 110)),
    "streamed",
    "Only one factor"
  )
})

test_that("Poisson panels equal glm, without the groups that are all zero", {
  d <- panel_data()
  d$k[d$firm %in% c(20, 33)] <- 0
  kept <- d[ave(d$k, d$firm) > 0, ]
  for (formula in c(k ~ x + g | firm, k ~ x + offset(o) | firm + year)) {
    for (family in c("poisson", "quasipoisson")) {
      fit <- fit_glm(formula, d, family, weights = w)
      plain <- with_indicators(fit, fit_glm, kept, family, weights = w)
      for (choice in list(NULL, "HC3", ~region)) {
        expect_same_slopes(fit, plain, 1e-7, vcov = choice)
      }
      expect_close(fitted(fit)[rownames(kept)], fitted(plain), 1e-8)
      expect_equal(glance(fit), glance(plain))
    }
  }
  expect_true(all(predict(fit, d[d$firm == 20, ], type = "response") == 0))
  expect_close(residuals(fit, "response"), d$k - fitted(fit))
  expect_match(
    printed(summary(fit)),
    paste("Set aside:", nrow(d) - nrow(kept), "rows")
  )

  d$never <- d$k == 0 & d$z > 4
  fit <- fit_glm(k ~ x + never | firm + year, d, poisson)
  expect_same_slopes(fit, fit_glm(k ~ x | firm + year, d[!d$never, ], poisson))
  expect_match(printed(fit), "neverTRUE is determined.*Separation")
})

test_that("what a bar cannot mean is refused", {
  d <- panel_data()
  expect_refusal(fit_glm(k > 0 ~ x | firm, d), "absorbed", "biased")
  expect_refusal(fit_glm(z ~ x | firm, d, Gamma), "absorbed", "Poisson")
  expect_refusal(fit_lasso(y ~ x | firm, d), "argument", "lasso")
  expect_refusal(cv_lasso(y ~ x | firm, d), "argument", "lasso")
  expect_refusal(fit_ols(y ~ x | z, d), "argument", "instruments")
  expect_refusal(fit_ols(y ~ x | firm | z, d), "argument", "instruments")
  expect_refusal(fit_ols(y ~ x | firm[z], d), "argument", "slope")
  expect_refusal(fit_ols(y ~ x | frim, d), "column", "frim")
  expect_refusal(fit_ols(y ~ x | ., d), "argument", "firm \\+ year")
  expect_same_fit(fit_ols(y ~ x > 1 | z > 2, d), lm(y ~ x > 1 | z > 2, d))
  fit <- fit_ols(y ~ x | firm, d)
  for (use in list(anova, drop1, as_lm, qr, improve)) {
    expect_error(use(fit), class = "whylm_error_absorbed")
  }
  expect_error(anova(fit_ols(y ~ x, d), fit), class = "whylm_error_absorbed")
})

test_that("the summary has the within R-squared, and tables name the effects", {
  d <- panel_data()
  fit <- fit_ols(y ~ x + z | firm + year, d)
  plain <- with_indicators(fit, lm, d)
  effects <- lm(y ~ factor(firm) + factor(year), d)
  found <- glance(fit)
  expect_close(found$within.r.squared, 1 - deviance(plain) / deviance(effects))
  expect_close(found$adj.r.squared, summary(plain)$adj.r.squared)
  expect_close(found$statistic, anova(effects, plain)$F[[2]])
  singletons <- sum(table(d$firm) == 1)
  expect_match(printed(summary(fit)), paste(singletons, "singleton.*Within R"))
  expect_close(augment(fit)$.cooksd, cooks.distance(plain))

  skip_if_not_installed("modelsummary")
  fits <- list(update(fit, vcov = ~firm), fit_glm(k ~ x | firm, d, poisson))
  table <- modelsummary::modelsummary(
    fits,
    "data.frame",
    statistic = "p.value",
    fmt = 8
  )
  expect_equal(
    unlist(table[table$term == "FE: year", 4:5], use.names = FALSE),
    c("X", "")
  )
  expect_true("R2 Within" %in% table$term)
  for (choice in list("HC1", ~firm)) {
    shown <- modelsummary::get_estimates(fit, vcov = choice)
    own <- if (is.character(choice)) choice else clustered(choice, "CR1")
    expect_close(shown$std.error, tidy(fit, vcov = own)$std.error)
  }
  shown <- modelsummary::get_estimates(fits[[1]])
  expect_close(shown$conf.low, confint(fits[[1]])[, 1])
})
