d <- instrument_data()
x <- model.matrix(~ p + x + g, d)
z <- model.matrix(~ z1 + z2 + x + g, d)
plain <- y ~ x + g | p ~ z1 + z2

test_that("every formula gives two-stage least squares", {
  oracle <- second_stage_lm(x, z, d$y, d$w)
  for (formula in c(
    plain,
    y ~ p + x + g | z1 + z2 + x + g,
    y ~ p + x + g | . - p + z1 + z2,
    y ~ x + g | p | z1 + z2,
    y ~ . - z3 - q - w - firm - year | p ~ z1 + z2
  )) {
    fit <- fit_iv(formula, d, weights = w)
    expect_named(coef(fit), colnames(x))
    expect_close(coef(summary(fit)), coef(summary(oracle)))
    expect_close(residuals(fit), d$y - c(x %*% coef(oracle)))
  }
  new <- d[1:4, c("p", "x", "g")]
  found <- predict(fit, new, se.fit = TRUE)
  expect_close(found$fit, c(x[1:4, ] %*% coef(oracle)))
  expect_close(found$se.fit^2, diag(x %*% vcov(oracle) %*% t(x))[1:4])
  expect_close(augment(fit)$.resid, residuals(fit))
  expect_close(
    glance(fit)$r.squared,
    1 - sum(d$w * residuals(fit)^2) / deviance(lm(y ~ 1, d, weights = w))
  )
})

test_that("interactions, factors, offsets and no intercept are read", {
  d$band <- cut(d$z1, 3)
  fit <- fit_iv(y ~ 0 + g + offset(x) | p + p:q ~ band + z3 + z1:z3, d)
  oracle <- second_stage_lm(
    model.matrix(~ 0 + p + g + p:q, d),
    model.matrix(~ g + band + z3 + z1:z3, d),
    d$y - d$x
  )
  expect_close(coef(summary(fit)), coef(summary(oracle)))
  twice <- fit_iv(y ~ x + I(2 * x) + g | p ~ z1 + z2 + I(z1 - z2), d)
  expect_close(coef(summary(twice)), coef(summary(fit_iv(plain, d))))
  expect_close(summary(twice)$tests, summary(fit_iv(plain, d))$tests)
  # The first stages' residuals are dependent, as with age less schooling.
  d$rest <- d$z3 - d$p
  both <- fit_iv(y ~ x | p + rest ~ z1 + z3, d)
  oracle <- with(
    d,
    second_stage_lm(cbind(1, p, rest, x), cbind(1, z1, z3, x), y)
  )
  expect_close(coef(summary(both)), coef(summary(oracle)))
  expect_equal(summary(both)$tests$df, 1)
})

test_that("robust covariances are sandwich's", {
  skip_if_not_installed("sandwich")
  skip_if_not_installed("clubSandwich")
  fit <- fit_iv(plain, d, weights = w)
  oracle <- second_stage_lm(x, z, d$y, d$w)
  for (type in c("HC0", "HC1", "HC2", "HC3")) {
    expect_close(vcov(fit, vcov = type), sandwich::vcovHC(oracle, type))
  }
  expect_close(
    vcov(fit, vcov = newey_west(3)),
    sandwich::NeweyWest(oracle, 3, prewhite = FALSE)
  )
  expect_close(
    vcov(fit, vcov = ~ firm + year),
    sandwich::vcovCL(oracle, d[c("firm", "year")], "HC1")
  )
  theirs <- clubSandwich::coef_test(oracle, "CR2", cluster = d$firm)
  ours <- tidy(fit, vcov = ~firm)
  expect_close(ours$std.error, theirs$SE)
  expect_close(ours$df, theirs$df_Satt)
})

test_that("absorbed effects equal indicators, in every figure", {
  panel <- fit_iv(y ~ x | firm + year | p ~ z1 + z2, d, weights = w)
  spelt <- fit_iv(
    y ~ x + factor(firm) + factor(year) | p ~ z1 + z2,
    d,
    weights = w
  )
  for (vcov in list("iid", "HC1", "HC3", ~firm, driscoll_kraay(~year, 1))) {
    a <- summary(panel, vcov = vcov)
    b <- summary(spelt, vcov = vcov)
    expect_close(coef(a), coef(b)[c("p", "x"), ], 1e-7)
    for (field in c("first_stage", "strength", "anderson_rubin")) {
      expect_close(a[[field]], b[[field]], 1e-7)
    }
    expect_close(a$tests[1, ], b$tests[1, ], 1e-7)
  }
  expect_close(predict(panel, d[1:9, ]), fitted(spelt)[1:9])
  expect_equal(nrow(absorbed_effects(panel)), 32)
})

test_that("a source gives the fit in memory", {
  for (formula in c(plain, y ~ x | firm | p ~ z1 + g)) {
    for (vcov in list("iid", "HC2", ~firm)) {
      a <- summary(fit_iv(formula, chunks_of(d, 70), weights = w, vcov = vcov))
      b <- summary(fit_iv(formula, d, weights = w, vcov = vcov))
      fields <- c("coefficients", "conf_int", "strength", "tests")
      expect_close(a[fields], b[fields])
    }
  }
  expect_close(
    vcov(fit_iv(plain, chunks_of(d, 70)), vcov = "HC1"),
    vcov(fit_iv(plain, d, vcov = "HC1"))
  )
})

test_that("the tests of the instruments are the textbook's", {
  skip_if_not_installed("sandwich")
  fit <- fit_iv(plain, d)
  first <- lm(p ~ z1 + z2 + x + g, d)
  d$v <- residuals(first)
  control <- lm(y ~ p + x + g + v, d)
  e <- residuals(fit)
  found <- summary(fit)
  expect_close(found$first_stage$std_error, coef(summary(first))[2:3, 2])
  expect_close(found$strength$statistic, anova(lm(p ~ x + g, d), first)$F[[2]])
  expect_close(
    found$tests$statistic,
    c(coef(summary(control))["v", 3]^2, 240 * summary(lm(e ~ z))$r.squared)
  )
  expect_close(found$least_squares, coef(lm(y ~ p + x + g, d))[["p"]])

  robust <- summary(fit, vcov = "HC0")
  products <- crossprod(residuals(lm(cbind(z1, z2) ~ x + g, d)))
  slopes <- coef(first)[2:3]
  expect_close(
    robust$strength$statistic,
    c(slopes %*% products %*% slopes) /
      sum(sandwich::vcovHC(first, "HC0")[2:3, 2:3] * products)
  )
  whiten <- solve(t(chol(crossprod(z * e)))) %*% t(z)
  expect_close(
    robust$tests$statistic,
    c(
      coef(control)[["v"]]^2 / sandwich::vcovHC(control, "HC0")["v", "v"],
      deviance(lm(whiten %*% d$y ~ 0 + I(whiten %*% x)))
    )
  )

  two <- summary(fit_iv(y ~ x | p + q ~ z1 + z2 + z3, d))
  d$left <- residuals(fit_iv(p ~ x | q ~ z1 + z2 + z3, d))
  f <- anova(lm(left ~ x, d), lm(left ~ x + z1 + z2 + z3, d))$F[[2]]
  expect_close(two$strength$statistic[[1]], f * 3 / 2)
  expect_match(printed(two), "conditional F.*intervals are Wald's")
})

test_that("CR1 from one pass is that of each regression alone", {
  cases <- list(
    list("x + g", "", clustered(~firm, "CR1")),
    list("0 + x + g", "", ~ firm + year),
    list("x + one", "", clustered(~firm, "CR1")),
    list("x", "| firm", clustered(~firm, "CR1")),
    list("x", "| year", clustered(~pair, "CR1"))
  )
  d$pair <- rep(1:120, 2)
  d$one <- as.double(d$firm == 3)
  for (case in cases) {
    formula <- function(left, more = "", last = "") {
      as.formula(paste(left, "~", case[[1]], more, case[[2]], last))
    }
    alone <- function(left, more) {
      fit_ols(formula(left, more), d, weights = w, vcov = case[[3]])
    }
    iv <- formula("y", last = "| p ~ z1 + z2")
    fit <- fit_iv(iv, d, weights = w, vcov = case[[3]])
    found <- summary(fit, level = 0.999)
    first <- alone("p", "+ z1 + z2")
    expect_close(
      found$first_stage$std_error,
      sqrt(diag(vcov(first)))[c("z1", "z2")]
    )
    d$v <- residuals(first)
    expect_close(
      found$tests$statistic[[1]],
      coef(summary(alone("y", "+ p + v")))["v", 3]^2
    )
    # With this response, least squares has the second stage's residuals.
    d$moved <- d$y - coef(fit)[["p"]] * d$v
    d$projected <- fitted(first)
    second <- vcov(alone("moved", "+ projected"))
    expect_close(vcov(fit)["p", "p"], second["projected", "projected"])
    expect_equal(sum(is.na(vcov(fit))), sum(is.na(second)))
    d$left <- d$y - found$anderson_rubin[[1]] * d$p
    tests <- test_contrast(
      alone("left", "+ z1 + z2"),
      list(c(z1 = 1), c(z2 = 1))
    )
    expect_close(attr(tests, "joint")$p_value, 0.001, 1e-7)

    source <- fit_iv(iv, chunks_of(d, 130), weights = w, vcov = case[[3]])
    expect_close(summary(source)$tests, found$tests)
  }
})

test_that("many integer clusters give the same bits at any thread count", {
  rows <- instrument_data(12000)
  rows$id <- rep_len(c(-5:600, 700L), 12000)
  fit_with <- function(threads, vcov) {
    withr::local_options(whylm.threads = threads)
    vcov(fit_iv(y ~ x + g | firm | p + q ~ z1 + z2 + z3, rows, vcov = vcov))
  }
  expect_identical(fit_with(1, ~id), fit_with(2, ~id))
  expect_identical(fit_with(1, ~id), fit_with(1, ~ as.character(id)))
})

test_that("the Anderson-Rubin set holds the values that its test accepts", {
  pieces <- NULL
  for (seed in 1:8) {
    rows <- instrument_data(seed = seed, strength = c(0.1, 1)[[1 + (seed > 6)]])
    vcov <- list("iid", "HC3", ~firm, newey_west(2))[[seed %% 4 + 1]]
    p_value <- function(b) {
      rows$left <- rows$y - b * rows$p
      reduced <- fit_ols(left ~ x + g + z1 + z2, rows, vcov = vcov)
      tests <- test_contrast(reduced, list(c(z1 = 1), c(z2 = 1)))
      attr(tests, "joint")$p_value
    }
    fit <- fit_iv(plain, rows, vcov = vcov)
    set <- summary(fit, level = 0.9)$anderson_rubin
    for (end in set[is.finite(set)]) {
      expect_close(p_value(end), 0.1, 1e-7)
    }
    for (b in c(-1e4, -3, -1, 0, 2)) {
      expect_equal(any(set[, 1] < b & b < set[, 2]), p_value(b) > 0.1)
    }
    wald <- confint(fit, "p", 0.9, method = "wald")
    if (nrow(set) > 0 && diff(range(set)) > diff(c(wald))) {
      expect_close(c(confint(fit, "p", 0.9)), range(set))
      expect_close(tidy(fit, TRUE, 0.9)$conf.low[[2]], min(set))
    }
    pieces <- c(pieces, paste(nrow(set), sum(is.infinite(set))))
  }
  expect_true(all(c("1 0", "1 2", "2 2") %in% pieces))
})

test_that("the summary says what cannot be trusted", {
  strong <- printed(summary(fit_iv(plain, d)))
  expect_match(strong, "No test proves an instrument valid")
  expect_no_match(strong, "are weak")
  weak <- fit_iv(plain, instrument_data(seed = 2, strength = 0))
  expect_match(printed(summary(weak)), "unbounded.*are weak")
  expect_match(printed(weak), "weak for p")
  shrunk <- summary(fit_iv(plain, d, vcov = ~firm))
  expect_lt(diff(range(shrunk$anderson_rubin)), 2 * coef(shrunk)["p", 2])
  expect_gt(diff(shrunk$conf_int["p", ]), 4 * coef(shrunk)["p", 2])
  expect_match(printed(shrunk), "widens it")
  d$y <- d$y + 3 * d$z2
  invalid <- fit_iv(plain, d)
  expect_match(printed(summary(invalid)), "rejects every value.*disagree")
  expect_equal(confint(invalid), confint(invalid, method = "wald"))
  d$y <- d$p + d$x
  expect_match(printed(summary(fit_iv(plain, d, vcov = "HC1"))), "is exact")
})

test_that("formulas that cannot be meant are refused", {
  expect_refusal(fit_ols(y ~ p + x | firm + x, d), "argument", "fit_iv")
  expect_refusal(fit_ols(plain, d), "argument", "fit_iv")
  expect_length(coef(fit_ols(y ~ factor(firm):x | firm, d)), 20)
  expect_refusal(fit_iv(y ~ p, d), "argument", "no instruments")
  expect_refusal(fit_iv(y ~ x | x + z1, d), "argument", "no endogenous")
  expect_refusal(fit_iv(y ~ p | p ~ z1, d), "argument", "both endogenous")
  expect_refusal(fit_iv(y ~ p | z1 - 1, d), "argument", "intercept")
  expect_refusal(fit_iv(y ~ x | p ~ y, d), "argument", "both sides")
  expect_refusal(fit_iv(y ~ x | p + q ~ z1, d), "not_identified", "is 1 excl")
  expect_refusal(fit_iv(y ~ x | p ~ I(2 * x), d), "not_identified", "`p`")
  expect_refusal(
    fit_iv(y ~ x | firm | p ~ sqrt(firm), d),
    "not_identified",
    "are 0 excluded"
  )
  expect_refusal(AIC(fit_iv(plain, d)), "argument", "no likelihood")
  expect_refusal(as_lm(fit_iv(plain, d)), "argument", "instruments")
})

test_that("update() changes each part, and anova() compares", {
  same <- function(a, formula) {
    b <- coef(fit_iv(formula, d))
    expect_equal(coef(a)[sort(names(coef(a)))], b[sort(names(b))])
  }
  fit <- fit_iv(plain, d)
  other <- fit_iv(y ~ p + x + g | z1 + z2 + x + g, d)
  for (start in list(fit, other, unserialize(serialize(fit, NULL)))) {
    same(update(start, . ~ . - g), y ~ x | p ~ z1 + z2)
    same(update(start, . ~ . | . ~ . - z2), y ~ x + g | p ~ z1)
    same(update(start, I(2 * .) ~ .), 2 * y ~ x + g | p ~ z1 + z2)
  }
  same(update(fit, . ~ . + w), y ~ x + g + w | p ~ z1 + z2)
  same(update(fit, . ~ . + I(p^2)), y ~ x + g | p + I(p^2) ~ z1 + z2)
  same(update(fit, . ~ . | . + firm), y ~ x + g | firm | p ~ z1 + z2)
  same(update(other, . ~ . | . + z3), y ~ x + g | p ~ z1 + z2 + z3)
  coded <- fit_iv(plain, d, contrasts = list(g = "contr.sum"))
  expect_true("g1" %in% names(coef(update(coded, . ~ . + w))))

  slopes <- coef(fit)[4:5]
  f <- c(slopes %*% solve(vcov(fit)[4:5, 4:5], slopes)) / 2
  expect_close(anova(fit)$statistic[[3]], f)
  expect_close(anova(update(fit, . ~ . - g), fit)$statistic, f)
  expect_refusal(anova(fit, other), "argument", "two fits")
})

test_that("held-out errors are those of refits", {
  folds <- rep_len(1:4, 240)
  errors <- unlist(lapply(1:4, function(k) {
    test <- d[folds == k, ]
    test$y - predict(fit_iv(plain, d[folds != k, ]), test)
  }))
  expect_close(evaluate(fit_iv(plain, d), folds = folds)$mse[2], mean(errors^2))
})

test_that("an audit finds weak instruments, and advises no terms", {
  expect_equal(nrow(audit(fit_iv(plain, d))), 0)
  fit <- fit_iv(plain, instrument_data(strength = 0.05))
  found <- audit(fit, effect = "p")
  expect_equal(found$cause, "weak instrument")
  expect_equal(c(found$kind, found$variable), c("inference", "p"))
  expect_equal(c(found$conf_low, found$conf_high), c(confint(fit, "p")))
  expect_match(printed(found), "Anderson-Rubin")
  expect_s3_class(eval(str2expression(found$fix)), "summary.whylm_iv")
  expect_draws(plot(found, finding = 1))
  expect_draws(plot(found))
  expect_identical(mend(found), fit)

  # Least squares is told to add what the instruments are there to avoid.
  d$y <- d$y + 3 * d$q
  expect_true("omitted" %in% audit(fit_ols(y ~ p + x + g, d))$cause)
  found <- audit(fit_iv(plain, d), effect = "p")
  expect_false(any(found$kind == "prediction" | found$cause == "confounded"))
  expect_no_match(printed(found), "confounder|deleting")
})

test_that("mend() repairs values and errors, and keeps the instruments", {
  clean <- d
  clean$x <- round(d$x, 1)
  clean$y <- d$y + 4 * sin(d$firm)
  clean$z1 <- d$z1 + 2 * cos(d$firm)
  clean$p <- d$p + 2 * cos(d$firm)
  spoilt <- clean
  spoilt$x[[7]] <- 10 * clean$x[[7]]
  fit <- fit_iv(plain, spoilt)
  found <- audit(fit)
  expect_setequal(found$cause, c("typo", "dependence"))
  expect_same_fit(mend(found), fit_iv(plain, clean, vcov = ~firm))
  expect_equal(why(fit, spoilt[7, ])$cause, "typo")

  d$z2[seq(5, 240, 20)] <- -99
  found <- audit(fit_iv(plain, d))
  expect_equal(c(found$cause, found$variable), c("missing code", "z2"))
  expect_same_fit(mend(found), fit_iv(plain, d[d$z2 != -99, ]))
})

test_that("saved fits with instruments give their results", {
  saved <- readRDS(test_path("fixtures", "format-3-instruments.rds"))
  for (case in saved$cases) {
    expect_close(predict(case$fit, saved$rows), case$predictions)
    expect_close(summary(case$fit)[names(case$summary)], case$summary)
  }
  d$secret <- "unused words"
  bytes <- serialize(fit_iv(y ~ x | firm | p ~ z1, d, vcov = ~firm), NULL)
  expect_length(grepRaw("unused words", bytes), 0)
})
