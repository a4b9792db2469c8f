# A factor of 25 levels or more is solved by its structure.

level_data <- function(levels = 80, each = 12) {
  withr::local_seed(1)
  n <- levels * each
  d <- data.frame(
    x = rnorm(n, 100),
    u = runif(n),
    g = factor(sample(rep_len(seq_len(levels), n))),
    h = factor(sample(3, n, TRUE)),
    w = rexp(n)
  )
  d$same <- sin(as.integer(d$g))
  d$k <- rpois(n, exp(1 + (d$x - 100) / 3 + d$same / 2))
  d
}

weighted_glm <- function(formula, d) {
  # glm() takes its tolerance for the rank from that for convergence. So a loose
  # one serves, and restarts finish the descent.
  loose <- list(formula, poisson, d, weights = d$w, epsilon = 1e-5)
  fit <- do.call(glm, loose)
  for (again in 1:3) {
    fit <- do.call(glm, c(loose, list(mustart = fitted(fit))))
  }
  fit
}

test_that("many levels give glm's and lm's fit, wherever they stand", {
  d <- level_data()
  formulas <- c(
    k ~ x + g,
    k ~ g + x,
    k ~ x + g + u + h,
    k ~ 0 + x + g,
    k ~ same + x + g,
    k ~ g + same + x,
    k ~ x + I(x + same) + g
  )
  for (formula in formulas) {
    ours <- fit_glm(formula, d, poisson, weights = w)
    theirs <- weighted_glm(formula, d)
    expect_equal(coef(ours), coef(theirs), tolerance = 1e-8)
    expect_equal(vcov(ours), vcov(theirs), tolerance = 1e-5)
    expect_equal(deviance(ours), deviance(theirs))
    expect_equal(ours$solution$sse, sum(residuals(theirs, "pearson")^2))
    expect_lte(ours$iter, 7)

    ours <- fit_ols(formula, d, weights = w)
    theirs <- lm(formula, d, weights = w)
    expect_equal(coef(ours), coef(theirs), tolerance = 1e-9)
    expect_equal(vcov(ours), vcov(theirs), tolerance = 1e-9)
  }
})

test_that("levels without events are separated, even the baseline", {
  for (empty in list(c(5, 80), c(1, 7))) {
    d <- level_data()
    d$k[d$g %in% empty] <- 0
    ours <- suppressWarnings(fit_glm(k ~ x + g, d, poisson, weights = w))
    rest <- weighted_glm(k ~ x + g, droplevels(d[!d$g %in% empty, ]))
    expect_equal(ours$separation$count, 24)
    expect_equal(fitted(ours)[!d$g %in% empty], fitted(rest))
    expect_equal(vcov(ours)["x", "x"], vcov(rest)["x", "x"], tolerance = 1e-5)
  }
})

test_that("chunks that lack some levels give the fit in memory", {
  d <- level_data()
  d <- d[order(as.integer(d$g) + 20 * d$u), ]
  whole <- fit_glm(k ~ x + g + u, d, poisson, weights = w)
  ours <- fit_glm(k ~ x + g + u, in_chunks(d, 3), poisson, weights = w)
  expect_equal(coef(ours), coef(whole), tolerance = 1e-9)
  expect_equal(vcov(ours), vcov(whole), tolerance = 1e-9)
})

test_that("a factor by level merges with a triangle", {
  d <- level_data(30)
  block <- frame_block(fit <- fit_ols(k ~ x + g, d))
  view <- design_view(fit$spec, block)
  by_level <- core_level_factor(view, d$w)
  expect_equal(dim(by_level$rest), c(2, 2))
  x <- unname(model.matrix(k ~ x + g, d))
  merged <- core_merge_factors(by_level, core_factorise(x, d$u))
  expect_equal(crossprod(merged), crossprod(x, (d$w + d$u) * x))
})

test_that("tall data with many levels gives the same bits on any threads", {
  d <- level_data(26, 1000)
  fit_with <- function(threads) {
    withr::local_options(whylm.threads = threads)
    fit_glm(k ~ x + g, d, poisson)
  }
  fit <- fit_with(1)
  expect_identical(fit$solution, fit_with(2)$solution)
  scores <- crossprod(model.matrix(k ~ x + g, d), d$k - fitted(fit))
  # What is left of Newton's step, in squared standard errors.
  expect_lt(sum(scores * vcov(fit) %*% scores), 1e-12)
  expect_lte(fit$iter, 9)
})

test_that("solving level by level agrees with the whole triangle", {
  d <- level_data()
  d$w[d$g %in% c(5, 80)] <- 0
  for (formula in c(k ~ x + g + u, k ~ g + x, k ~ 0 + x + g)) {
    fit <- fit_ols(formula, d)
    spec <- fit$spec
    block <- training_block(fit)
    shift <- c(choose_shift(spec, block), if (!spec$intercept) 0)
    view <- response_view(spec, block, NULL, shift, !spec$intercept)
    factor <- core_level_factor(view, d$w)
    expect_equal(
      core_solve(factor, shift, spec$intercept, nrow(d)),
      core_solve(core_whole_factor(factor), shift, spec$intercept, nrow(d)),
      tolerance = 1e-10
    )
  }
})

test_that("a fit holds no square of its levels until one is needed", {
  d <- level_data(1500, 4)
  # What a weak reference held takes more than one collection to free.
  used <- function() min(replicate(3, gc()["Vcells", "used"]))
  before <- used()
  fit <- suppressWarnings(fit_glm(k ~ x + g, d, poisson))
  predict(fit, d[d$k > 0, ])
  fitted <- used()
  expect_lt(fitted - before, 1500^2 / 2)
  errors <- predict(fit, d[d$k > 0, ][1:2, ], se.fit = TRUE)$se.fit
  expect_gt(used() - fitted, 1500^2)
  expect_true(all(errors > 0))
})

test_that("a saved fit has its squares in full, and copies leave them alone", {
  d <- level_data()
  expected <- vcov(lm(k ~ x + g, d))
  saved <- serialize(fit_ols(k ~ x + g, d), NULL)
  expect_length(grepRaw("deferred_square", saved), 0)
  expect_equal(vcov(unserialize(saved)), expected)

  fit <- fit_ols(k ~ x + g, d)
  root <- fit$solution$root
  root[] <- 0
  expect_equal(vcov(fit), expected)
})

test_that("levels at either end are separated without a search", {
  d <- level_data()
  d$b <- d$k > 2
  d$b[d$g %in% c(1, 9)] <- FALSE
  d$b[d$g == 30] <- TRUE
  pure <- ave(d$b, d$g, FUN = function(b) all(b) || !any(b))
  theirs <- glm(b ~ x + g, binomial, d[!pure, ], epsilon = 1e-13)
  for (formula in c(b ~ x + g, b ~ 0 + x + g)) {
    ours <- suppressWarnings(fit_glm(formula, d))
    expect_equal(ours$separation$count, sum(pure))
    expect_equal(fitted(ours)[!pure], fitted(theirs))
    expect_equal(unname(fitted(ours)[pure]), as.numeric(d$b[pure]))
    expect_lte(ours$iter, 8)
  }
})

test_that("separation beyond the levels is still found", {
  d <- level_data()
  d$k[d$g == 5] <- 0
  d$rare <- as.numeric(d$k == 0 & d$u > 0.7 & d$g != 5)
  fit <- suppressWarnings(fit_glm(k ~ x + rare + g, d, poisson))
  expect_named(which(coef(fit) == -Inf), c("rare", "g5"))
  expect_equal(fit$separation$count, sum(d$rare) + 12)
})

test_that("a separated level's limit is where the deviance rises by 3.84", {
  for (empty in list(c(5, 9, 20), c(1, 9))) {
    d <- level_data(30)
    d$k[d$g %in% empty] <- 0
    fit <- suppressWarnings(fit_glm(k ~ x + g, d, poisson))
    columns <- model.matrix(k ~ x + g, d)
    rise <- function(name, value) {
      held <- suppressWarnings(glm.fit(
        columns[, colnames(columns) != name],
        d$k,
        offset = value * columns[, name],
        family = poisson(),
        control = list(epsilon = 1e-11, maxit = 100)
      ))
      held$deviance - deviance(fit)
    }
    level <- if (1 %in% empty) "g2" else "g9"
    for (name in c(level, "x")) {
      ends <- confint(fit, name)
      for (end in ends[is.finite(ends)]) {
        expect_equal(rise(name, end), qchisq(0.95, 1), tolerance = 1e-5)
      }
      expect_equal(sum(is.finite(ends)), 1 + (name == "x"))
    }
  }
})
