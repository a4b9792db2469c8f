# Data with a code, other spellings, and other units at one site. `clean` is
# what mend() should make of it.
raw_and_clean <- function(seed = 1) {
  raw <- clean <- sound_data(300, seed)
  raw$age[1:12] <- -99
  raw$arm[13:30] <- paste0(toupper(raw$arm[13:30]), ".")
  abroad <- raw$site == "b"
  raw$dose[abroad] <- raw$dose[abroad] * 2.54
  clean$age_missing <- (raw$age == -99) + 0
  clean$age[1:12] <- NA
  list(raw = raw, clean = clean)
}

filled_with <- function(d, training) {
  middle <- quantile(training$age, 0.5, TRUE, type = 1)
  d$age[is.na(d$age)] <- middle
  d
}

clean_formula <- y ~ age + dose + mass + arm + age_missing

test_that("a mended model is the fit to clean rows, and reads raw ones", {
  train <- raw_and_clean()
  test <- raw_and_clean(2)
  test$raw$age[7:12] <- NA
  d <- train$raw
  found <- audit(fit_ols(sound_formula, d))
  expect_setequal(
    named(found),
    c("missing code age", "label arm", "units dose")
  )
  mended <- mend(found)
  expect_identical(d, train$raw)
  plain <- fit_ols(clean_formula, filled_with(train$clean, train$clean))
  clean <- filled_with(test$clean, train$clean)
  expect_same_fit(
    mended,
    lm(clean_formula, filled_with(train$clean, train$clean))
  )
  for (fit in list(mended, unserialize(serialize(mended, NULL)))) {
    expect_equal(predict(fit, d), fitted(plain))
    expect_equal(
      predict(fit, test$raw, interval = "prediction"),
      predict(plain, clean, interval = "prediction")
    )
    expect_equal(evaluate(fit, test$raw)$rmse, evaluate(plain, clean)$rmse)
    expect_equal(explain(fit, test$raw)$scores, explain(plain, clean)$scores)
    expect_equal(
      why(fit, test$raw[1:9, ])$numbers,
      why(plain, clean[1:9, ])$numbers
    )
    expect_equal(check_data(fit, test$raw)$n, check_data(plain, clean)$n)
    expect_equal(
      augment(fit, newdata = test$raw)$.fitted,
      unname(predict(plain, clean))
    )
    expect_equal(
      evaluate(fit, chunks_of(test$raw, 100))$rmse,
      evaluate(plain, clean)$rmse
    )
    # Rows with a filled gap are predicted less well.
    expect_length(setdiff(named(audit(fit, test$raw)), "spread age_missing"), 0)
    expect_equal(nrow(find_slices(fit, test$raw)), 0)
  }
  smaller <- update(mended, . ~ . - mass)
  expect_equal(
    predict(smaller, test$raw),
    predict(update(plain, . ~ . - mass), clean)
  )
  expect_equal(
    coef(update(mended, data = test$raw)),
    coef(update(plain, data = clean))
  )
  expect_match(printed(summary(mended)), "age_missing")
})

test_that("every kind of model is mended, and then reads raw rows", {
  rows <- raw_and_clean()
  raw <- transform(rows$raw, k = round(y), high = y > 32)
  clean <- transform(
    filled_with(rows$clean, rows$clean),
    k = round(y),
    high = y > 32
  )
  w <- rep(1:2, 150)
  fitters <- list(
    function(f, d) glm(update(f, high ~ .), binomial, d),
    function(f, d) fit_glm(update(f, k ~ .), d, poisson, vcov = "HC3"),
    function(f, d) fit_ols(f, d, weights = w, vcov = ~site),
    function(f, d) fit_ols(update(f, log(.) ~ . + offset(mass / 900)), d),
    function(f, d) fit_ols(as.formula(paste(deparse(f), "| site")), d),
    function(f, d) fit_lasso(f, d, lambda = 0.01)
  )
  for (fitter in fitters) {
    found <- audit(fitter(sound_formula, raw))
    mended <- mend(found, found$kind == "data")
    plain <- as_model(fitter(clean_formula, clean))
    expect_equal(predict(mended, raw), predict(plain, clean))
    expect_equal(evaluate(mended, raw)$rmse, evaluate(plain, clean)$rmse)
    expect_equal(
      why(mended, raw[1:2, ])$numbers,
      why(plain, clean[1:2, ])$numbers
    )
  }
})

test_that("an improved model keeps the repairs, and can be mended", {
  d <- transform(sound_data(), y = y + (dose - 3)^2)
  d$mass[1:10] <- -99
  found <- audit(fit_ols(sound_formula, d))
  for (better in list(
    improve(mend(found, found$kind == "data")),
    mend(audit(improve(fit_ols(sound_formula, d))))
  )) {
    expect_equal(predict(better, d), fitted(better))
    expect_equal(
      predict(better, transform(d[1:3, ], mass = NA)),
      fitted(better)[1:3]
    )
  }
})

test_that("by default only what is sure is applied", {
  d <- transform(sound_data(), other = sin(1:400))
  d <- transform(d, y = y + (dose - 3)^2 + other)
  d$y[9] <- d$y[9] + 17.3
  fit <- lm(y ~ age + dose + mass + arm, d)
  found <- audit(fit)
  expect_equal(
    setNames(found$sure, found$cause)[c("curve", "outlier", "omitted")],
    c(curve = TRUE, outlier = FALSE, omitted = FALSE)
  )
  expect_match(printed(found), "chances to predict better: 3. Omitted: other")
  bent <- lm(y ~ age + dose + I(dose^2) + mass + arm, d)
  expect_equal(fitted(mend(found)), fitted(bent))
  expect_equal(
    fitted(mend(found, 1:3)),
    fitted(update(bent, . ~ . + other, subset = -9)),
    tolerance = 1e-3
  )
  expect_identical(mend(found, FALSE), fit)
  leaky <- audit(fit_ols(
    y ~ age + copy,
    transform(sound_data(), copy = 2 * y + sin(1:400) / 9)
  ))
  expect_false(leaky$sure[leaky$cause == "leak"])
  for (which in list(4, c(TRUE, FALSE), NA, "curve")) {
    expect_refusal(mend(found, which), "argument", "row numbers")
  }
  expect_refusal(mend(found[1, ]), "argument", "whole result")
})

test_that("no repair drops the rows that pile up at a limit", {
  d <- transform(sound_data(), y = pmax(y - 31, 0))
  given <- d
  fit <- fit_ols(sound_formula, d)
  found <- audit(fit)
  pile <- found$cause == "capped"
  expect_match(found$evidence[pile], "may be true zeros")
  run_fixes(found$fix[pile])
  expect_identical(d, given)
  mended <- mend(found, pile)
  expect_equal(nobs(mended), nrow(d))
  expect_equal(coef(mended), coef(fit_glm(sound_formula, d, two_part("Gamma"))))
})

test_that("a mended fit keeps a random subset, and the user's seed", {
  d <- sound_data()
  d$mass[seq(1, 400, 20)] <- -99
  withr::local_seed(1)
  fit <- fit_ols(
    sound_formula,
    d,
    subset = sample(400, 300),
    weights = runif(400)
  )
  seed <- .Random.seed
  mended <- mend(audit(fit))
  expect_identical(.Random.seed, seed)
  expect_equal(names(fitted(mended)), names(fitted(fit)))
  expect_equal(weights(mended), weights(fit))
})

test_that("revise() keeps each row's weight, and refuses other rows", {
  w <- mtcars$disp
  fit <- lm(mpg ~ wt, mtcars, weights = w)
  revised <- revise(fit, function(d) transform(d[32:5, ], k = hp^2), . ~ . + k)
  expect_same_fit(
    revised,
    lm(mpg ~ wt + I(hp^2), mtcars, 5:32, w) |>
      (\(x) {
        names(x$coefficients)[[3]] <- "k"
        x
      })()
  )
  expect_refusal(
    revise(fit, function(d) iris),
    "argument",
    "rows that it was given"
  )
  expect_refusal(revise(fit, . ~ . + hp), "argument", "function")
})

test_that("a plot shows the data with its other faults mended", {
  skip_if_not_installed("MASS")
  boston <- MASS::Boston
  boston$rm[10] <- 60.04
  found <- audit(fit_ols(medv ~ ., boston))
  points <- function(cause) {
    plot(found, finding = match(cause, found$cause))$data
  }
  expect_lt(max(points("capped")$x), 60)
  expect_equal(max(points("typo")$x), 60.04)
})

test_that("a dropped row that was never audited cannot spoil the fit", {
  d <- sound_data()
  d$dose[1:30] <- NA
  d$age[10] <- 476
  d$mass[40:45] <- -99
  found <- audit(fit_ols(sound_formula, d))
  expect_message(
    mended <- mend(found),
    "row: 10",
    class = "whylm_message_not_mended"
  )
  expect_equal(names(fitted(mended)), rownames(d)[-10])
})

test_that("new rows may have text for a factor, gaps, and new spellings", {
  d <- transform(
    sound_data(),
    arm = factor(arm, c("v", "u"), c("Early", "Late"))
  )
  levels(d$arm)[[3]] <- "late"
  d$arm[which(d$arm == "Late")[1:4]] <- "late"
  mended <- mend(audit(suppressWarnings(fit_ols(sound_formula, d))))
  new <- function(labels) transform(d[c(1, 1), ], arm = labels)
  commonest <- names(which.max(table(model.frame(mended)$arm)))
  expect_equal(
    predict(mended, new(c("EARLY.", NA))),
    predict(mended, new(c("Early", commonest)))
  )
})

test_that("units that only their source shows need that column", {
  d <- sound_data()
  d$dose[d$site == "b"] <- d$dose[d$site == "b"] * 2.54
  mended <- mend(audit(fit_ols(sound_formula, d)))
  expect_refusal(
    predict(mended, d[all.vars(sound_formula)]),
    "newdata",
    "need `site`"
  )
})

test_that("other packages' fits and tools work with a mended model", {
  skip_if_not_installed("MASS")
  skip_if_not_installed("emmeans")
  counts <- MASS::glm.nb(Days ~ Age + Sex, MASS::quine)
  expect_close(coef(revise(counts)), coef(counts), 1e-6)
  d <- sound_data()
  d$mass[1:12] <- -99
  mended <- mend(audit(fit_ols(sound_formula, d)))
  means <- function(fit) summary(emmeans::emmeans(fit, "arm"))$emmean
  expect_close(means(mended), means(lm(sound_formula, d[-(1:12), ])), 2e-3)
})
