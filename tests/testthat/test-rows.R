random_subset <- function(n, kind) {
  switch(
    kind,
    logical = replace(runif(n) < 0.8, 3, NA),
    negative = -sample(n, 20),
    repeated = sample(n, replace = TRUE),
    permuted = sample(n),
    names = paste0("r", sample(n, 100))
  )
}

test_that("everything given per row follows the rows under any subset", {
  skip_if_not_installed("sandwich")
  withr::local_seed(1)
  kinds <- c("logical", "negative", "repeated", "permuted", "names")
  for (seed in 1:20) {
    d <- random_data(120, seed)
    rownames(d) <- paste0("r", 1:120)
    d$x[sample(120, 4 * (seed %% 2))] <- NA
    d$w[sample(120, 6 * (seed %% 3))] <- 0
    d$fold <- d$cl %% 4
    rows <- random_subset(120, kinds[[1 + seed %% 5]])
    part <- d[rows, ]
    part <- part[!is.na(part$x) & part$w > 0, ]
    wt <- d$w
    off <- d$o
    id <- d$cl
    parts <- d$fold
    x <- as.matrix(d[c("x", "z")])
    action <- c(na.omit, na.exclude)[[1 + seed %/% 2 %% 2]]
    both <- function(fitter, ...) {
      list(
        fitter(
          y ~ x + z,
          d,
          weights = wt,
          offset = off,
          subset = rows,
          na.action = action,
          ...
        ),
        fitter(
          x,
          d$y,
          weights = wt,
          offset = off,
          subset = rows,
          na.action = action,
          ...
        )
      )
    }

    expected <- fit_ols(y ~ x + z, part, weights = w, offset = o, vcov = ~cl)
    expect_equal(
      coef(expected),
      coef(lm(y ~ x + z, part, weights = w, offset = o))
    )
    for (fit in both(fit_ols, vcov = ~id)) {
      expect_same_fit(fit, expected)
    }
    fits <- both(fit_ols)
    for (clusters in c(~id, ~ d$cl, ~ factor(id), ~ c(d[["cl"]]))) {
      expect_equal(vcov(fits[[1]], vcov = clusters), vcov(expected))
      expect_equal(vcov(fits[[2]], vcov = clusters), vcov(expected))
    }
    expect_equal(coef(summary(fits[[1]], vcov = ~cl)), coef(summary(expected)))

    lasso <- cv_lasso(
      y ~ x + z,
      part,
      ~fold,
      lambda = c(0.3, 0.1),
      weights = w,
      offset = o
    )
    for (folds in list(parts, ~parts)) {
      for (fit in both(cv_lasso, folds = folds, lambda = c(0.3, 0.1))) {
        expect_equal(fit$mse, lasso$mse)
        expect_true(fit$folds_given)
      }
    }
    for (fit in both(fit_lasso, lambda = 0.1)) {
      expect_close(coef(fit), coef(lasso, lambda = 0.1), 1e-6)
    }
  }
  expect_false(cv_lasso(y ~ x + z, d, 3)$folds_given)
  expect_refusal(vcov(fits[[1]], vcov = ~ id[1:7]), "column", "7 values")
})

test_that("clusters follow a plain lm's rows", {
  d <- random_data(120)
  rows <- withr::with_seed(1, sample(120, replace = TRUE))
  id <- d$cl
  expected <- vcov(fit_ols(y ~ x, d[rows, ], vcov = ~cl))
  plain <- lm(y ~ x, d, subset = rows)
  expect_equal(vcov(as_model(plain), vcov = ~id), expected)
  d <- random_data(120, seed = 2)
  expect_refusal(vcov(as_model(plain), vcov = ~id), "data_changed", "`id`")
})

test_that("per-row arguments mean what they meant where they were written", {
  d <- random_data()
  expected <- coef(lm(y ~ x, d, weights = w, subset = k > 5))
  formula <- y ~ x
  wrapper <- function(f, dat, wt, least) {
    enough <- function(k) k > least
    fit_ols(f, dat, weights = wt, subset = enough(k))
  }
  expect_equal(coef(wrapper(formula, d, d$w, 5)), expected)
  wt <- rev(d$w)
  least <- 10
  expect_equal(coef(wrapper(formula, d, d$w, 5)), expected)
  expect_equal(
    coef(wrapper(y ~ x + wt, d, d$w, 5)),
    coef(lm(y ~ x + wt, d, weights = w, subset = k > 5))
  )
  expect_null(weights(wrapper(formula, d, NULL, 5)))
  expect_refusal(wrapper(formula, d, w, 5), "argument", "pass its values")

  passes <- function(...) fit_ols(...)
  expect_equal(coef(passes(formula, d, weights = w, subset = k > 5)), expected)
  fit <- lapply(
    list(d),
    fit_ols,
    formula = formula,
    weights = w,
    subset = k > 5
  )[[1]]
  expect_equal(coef(update(fit)), expected)

  beside_formula <- local({
    only_here <- d$w
    y ~ x
  })
  fit <- fit_ols(beside_formula, d, weights = only_here, subset = k > 5)
  expect_equal(coef(fit), expected)
})

test_that("integers do not overflow into missing values", {
  d <- random_data()
  d$a <- 46300L + 20L * d$k
  d$b <- 46500L - d$cl
  expected <- lm(y ~ I(as.double(a) * b), d)
  fit <- expect_silent(fit_ols(y ~ I(a * b), d))
  expect_close(coef(fit), coef(expected))
  expect_equal(predict(fit, d), fitted(expected))
  expect_close(coef(fit_ols(y ~ I(a * b), chunks_of(d, 70))), coef(expected))
  small <- fit_ols(y ~ I(k * k), d)
  expect_close(predict(small, list(k = 50000L)), sum(coef(small) * c(1, 25e8)))
  expect_equal(
    nobs(fit_ols(y ~ x, d, weights = a * b, subset = a * b > 0)),
    200
  )
  expect_equal(nobs(fit_ols(y ~ cumsum(a * 1000L), d)), 200)
  expect_refusal(
    fit_ols(y ~ I(as.integer(a) * as.integer(b)), d),
    "column",
    "overflow"
  )
})

test_that("computed times keep the units and zone of training", {
  d <- random_data()
  d$start <- as.POSIXct("2026-01-01", tz = "UTC") + 3600 * d$cl
  d$end <- d$start + 86400 * d$z
  new <- d[1:3, ]
  new$end[1] <- new$start[1] + 7200
  new$z[1] <- 1 / 12
  expected <- predict(lm(y ~ z, d), new)
  for (formula in c(
    y ~ I(end - start),
    y ~ as.numeric(end - start),
    y ~ difftime(end, start)
  )) {
    fit <- fit_ols(formula, d)
    expect_equal(predict(fit, new), expected)
    expect_equal(predict(fit, new[1, ]), expected[1])
  }
  span <- function(a, b) as.numeric(a - b)
  expect_refusal(
    predict(fit_ols(y ~ span(end, start), d), new),
    "newdata",
    "other rows"
  )

  withr::local_timezone("Asia/Tokyo")
  attr(d$start, "tzone") <- ""
  fit <- fit_ols(y ~ as.numeric(format(start, "%H")), d)
  withr::local_timezone("America/Lima")
  expect_equal(predict(fit, d), fitted(fit))
  expect_equal(Sys.getenv("TZ"), "America/Lima")
})

test_that("terms that would not do what they seem to are refused", {
  d <- random_data()
  for (formula in c(y ~ (x | cl), y ~ x + (1 | cl), y ~ x + (x || cl))) {
    expect_refusal(fit_ols(formula, d), "argument", "fit_mixed")
  }
  expect_refusal(fit_ols(y ~ x | z ~ o, d), "argument", "fit_iv")
  previous <- function(v) stats::lag(v, -1)
  for (formula in c(
    y ~ stats::lag(x, -1),
    y ~ I(x - stats::lag(x)),
    y ~ previous(x),
    y ~ stats::lag(ts(x))
  )) {
    expect_refusal(fit_ols(formula, d), "argument", "shifts nothing")
  }
  for (formula in c(y ~ x + x^2, y ~ x * x, y ~ log(z)^2)) {
    expect_refusal(fit_lasso(formula, d), "argument", "I\\(x\\^2\\)")
  }
  for (formula in c(
    y ~ x - offset(o),
    y ~ x:offset(o),
    y ~ x + stats::offset(o)
  )) {
    expect_refusal(fit_ols(formula, d), "argument", "offset")
  }
  lag <- function(v) c(NA, head(v, -1))
  for (formula in c(
    y ~ (x > 0 | z > 3),
    y ~ I(flag | x > 0),
    y ~ lag(x),
    y ~ (x + z)^2 + offset(o) - 1
  )) {
    expect_same_fit(fit_ols(formula, d), lm(formula, d))
  }
})

test_that("variables may have rows of their own", {
  d <- random_data()
  d$x[5] <- NA
  fit <- fit_ols(diff(y) ~ diff(x), d, weights = w[-1], subset = -(1:2))
  expected <- lm(diff(y) ~ diff(x), d, weights = w[-1], subset = -(1:2))
  expect_same_fit(fit, expected)
  expect_equal(residuals(fit), residuals(expected))
  expect_same_fit(
    update(fit, . ~ . + diff(z)),
    update(expected, . ~ . + diff(z))
  )
  expect_refusal(predict(fit, d), "newdata", "other rows")
  expect_refusal(vcov(fit, vcov = ~cl), "column", "200 values for 199")
  expect_refusal(fit_ols(diff(y) ~ x, d), "column", "200 values for 199")
})

test_that("a label is one level however Unicode spells it", {
  d <- random_data()
  spellings <- c("caf\u00e9", "cafe\u0301")
  d$one <- ifelse(d$g == "a", spellings[[1]], as.character(d$g))
  d$two <- replace(d$one, d$g == "a" & d$flag, spellings[[2]])
  expected <- lm(y ~ one, d)
  for (formula in c(y ~ two, y ~ factor(two), y ~ one)) {
    fit <- fit_ols(formula, d)
    expect_equal(fitted(fit), fitted(expected))
    expect_equal(predict(fit, transform(d, one = two)), fitted(expected))
  }
  expect_close(coef(fit_ols(y ~ two, chunks_of(d, 30))), coef(expected))
  expect_equal(
    vcov(fit_ols(y ~ x, d, vcov = ~two)),
    vcov(fit_ols(y ~ x, d, vcov = ~one))
  )
})

test_that("a removed column is never read, suggested or kept", {
  d <- random_data()[c("y", "x", "z", "g", "cl")]
  d$id <- replace(d$y + sin(1:200), 1:5, NA)
  d$note <- as.list(paste("private", 1:200))
  fit <- fit_ols(y ~ . - id - note - cl, d, contrasts = list(g = "contr.sum"))
  expect_same_fit(fit, lm(y ~ x + z + g, d, contrasts = list(g = "contr.sum")))
  expect_named(model.frame(fit), c("y", "x", "z", "g"))
  expect_length(grepRaw("private", serialize(fit, NULL)), 0)
  expect_equal(vcov(fit, vcov = ~cl), vcov(update(fit, vcov = ~cl)))
  lasso <- fit_lasso(y ~ . - id - note, d, k = 2)
  plain <- lm(y ~ . - id, d[-7])
  for (model in list(fit, update(fit, . ~ . - g), lasso, refit(lasso), plain)) {
    expect_false(any(grepl("id", suggest_terms(model)$term)))
    expect_false(any(grepl("id", suggest_terms(model, d)$term)))
  }
  expect_true("id" %in% names(coef(update(fit, . ~ . + id))))
  expect_refusal(fit_ols(y ~ . - idd, d), "column", "Did you mean `id`")
})

test_that("a lasso solves a lone level, and refuses an identifier by name", {
  d <- random_data()
  d$site <- "only"
  expected <- predict(fit_lasso(y ~ x + z, d, lambda = 0.1), d)
  for (by in c("term", "column")) {
    fit <- fit_lasso(y ~ x + site + z, d, lambda = 0.1, by = by)
    expect_equal(predict(fit, d), expected)
  }
  d$site[1:150] <- paste0("s", 1:150)
  expect_refusal(cv_lasso(y ~ x + site, d), "column", "`site`.*identifier")
})
