why_data <- function(n = 600, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    age = round(rnorm(n, 50, 10)),
    dose = runif(n, 1, 5),
    site = sample(c("a", "b", "c", "d", "e"), n, TRUE)
  )
  cbind(d, y = 0.2 * d$age + d$dose + 3 * (d$site == "e") + rnorm(n))
}

asked <- data.frame(
  age = c(50, 52, 480, 55, 125, 45, NA),
  dose = 3,
  site = c("a", "a", "b", "e", "a", "a", "a"),
  y = c(11.2, 24, 12.6, 17.4, 21, NA, 12)
)
verdicts <- c(
  "noise",
  "one-off",
  "one-off",
  "systematic",
  "extrapolation",
  "inconclusive",
  "inconclusive"
)

test_that("each cause gets its verdict, from any kind of fit", {
  d <- why_data()
  d$w <- 1 + d$dose / 5
  for (fit in list(
    fit_ols(y ~ age + dose, d),
    lm(y ~ age + dose, d),
    fit_ols(y ~ age + dose, d, weights = w),
    fit_lasso(y ~ age + dose, d, k = 2)
  )) {
    expect_equal(why(fit, asked)$verdict, verdicts)
  }
  matrix_fit <- fit_ols(as.matrix(d[1:2]), d$y)
  expect_equal(why(matrix_fit, asked, data = d)$verdict, verdicts)
})

test_that("the screen gives the evidence and the next step", {
  found <- why(fit_ols(y ~ age + dose, why_data()), asked)
  text <- printed(found, top = 7)
  expect_match(
    text,
    "Row 3: age = 480 looks like a slipped decimal point; as 48"
  )
  expect_equal(
    found$cause,
    c(
      "chance",
      "unknown",
      "typo",
      "omitted",
      "extrapolation",
      "unknown",
      "unknown"
    )
  )
  expect_equal(found$variable, c(NA, NA, "age", "site", "age", NA, "age"))
  expect_match(text, "Row 1: The miss is within")
  expect_match(text, "leaves out site.*Next: Refit with site")
  expect_match(text, "cannot be scored: age is missing")
  expect_match(printed(found), "^7 rows")
  expect_equal(as.data.frame(found)$verdict, verdicts)
  expect_draws(plot(found))
})

test_that("the worst of many rows is noise, unless it was picked blind", {
  d <- transform(why_data(), y = y - 3 * (site == "e"))
  fit <- fit_ols(y ~ age + dose, d)
  row <- transform(asked[1, ], y = 13 + 3.1)
  expect_equal(why(fit, row)$verdict, "noise")
  expect_equal(why(fit, row, among = 1)$verdict, "one-off")
  expect_equal(why(fit)$verdict, rep("noise", 3))
})

test_that("a training row is judged without itself", {
  d <- why_data()
  d$age[7] <- 10 * d$age[7]
  fit <- fit_ols(y ~ age + dose + site, d)
  renumbered <- data.frame(d[7, ], row.names = NULL)
  for (row in list(d[7, ], renumbered)) {
    found <- as.data.frame(why(fit, row))
    expect_equal(found$verdict, "one-off")
    expect_close(
      found[c("prediction", "lower", "upper")],
      data.frame(predict(
        lm(y ~ age + dose + site, d[-7, ]),
        row,
        interval = "prediction"
      ))
    )
  }
  expect_equal(
    why(fit, transform(d[1, ], site = "new"))$verdict,
    "extrapolation"
  )
})

test_that("with two classes, a sure miss is a one-off and a near one noise", {
  d <- transform(
    why_data(),
    ill = age + 2 * (y - 0.2 * age - dose - 3 * (site == "e")) > 50
  )
  fit <- fit_ols(ill ~ age + dose, d)
  rows <- data.frame(age = c(70, 51), dose = 3, ill = FALSE)
  expect_equal(why(fit, rows)$verdict, c("one-off", "noise"))
})

test_that("patient 247 is a borderline call that thal would change", {
  known <- heart_train[names(heart_train) != "ca"]
  found <- why(fit_ols(heart_formula, known), heart[247, ])
  expect_match(printed(found), "borderline.*-0.535 to 0.068.*Adding thal")
  expect_draws(plot(found))
})

test_that("a small miss is noise, even where the model is biased", {
  fit <- fit_ols(y ~ age + dose, why_data())
  row <- asked[4, ]
  row$y <- predict(fit, row) + 0.1
  expect_equal(why(fit, row)$verdict, "noise")
})

test_that("a fit that has lost its data says what it could not try", {
  fit <- unserialize(serialize(fit_ols(y ~ age + dose, why_data()), NULL))
  for (result in list(
    why(fit, asked[1, ]),
    suggest_terms(fit),
    find_slices(fit)
  )) {
    expect_match(printed(result), "no longer at hand")
  }
  expect_equal(suggest_terms(fit, why_data())$term[1], "site")
})

test_that("a surge over adjacent rows is systematic, unless rows are sorted", {
  d <- why_data()[c("age", "dose")]
  noise <- withr::with_seed(2, c(stats::filter(rnorm(600), 0.7, "recursive")))
  d$y <- 0.2 * d$age + noise + 9 * (seq_len(600) %in% 300:303)
  found <- why(fit_ols(y ~ age + dose, d), d[301, ])
  expect_equal(found$verdict, "systematic")
  expect_match(printed(found), "Adjacent rows' errors have correlation")
  sorted <- d[order(d$y), ]
  found <- why(fit_ols(y ~ age + dose, sorted), d[301, ])
  expect_no_match(printed(found), "Adjacent")
})

test_that("a count is not offered a correction with decimals", {
  d <- transform(why_data(), y = round(y))
  fit <- fit_ols(y ~ age + dose + site, d)
  expect_match(printed(why(fit, transform(asked[1, ], y = 130))), "as 13 the")
  expect_no_match(printed(why(fit, transform(asked[1, ], y = 127))), "12[.]7")
})

test_that("a miss that heavy tails explain is no one-off", {
  d <- why_data(2000)[c("age", "dose")]
  row <- transform(d[1, ], y = 0.2 * age + 7)
  verdict <- function(noise) {
    d$y <- 0.2 * d$age + withr::with_seed(2, noise(2000))
    why(fit_ols(y ~ age + dose, d), row)
  }
  expect_equal(verdict(rnorm)$verdict, "one-off")
  heavy <- verdict(function(n) rt(n, 3))
  expect_equal(heavy$verdict, "noise")
  expect_match(printed(heavy), "heavy tails")
})

test_that("a miss is measured against the noise at such rows", {
  # The noise grows along a direction that no rule of three conditions follows.
  withr::local_seed(1)
  x <- matrix(rnorm(3000 * 12), ncol = 12)
  d <- data.frame(x, y = rnorm(3000) * pmax(1 + 0.1 * rowSums(x), 0.2))
  rows <- data.frame(matrix(c(-0.4, 0.9), 2, 12), y = c(3.2, 6.5))
  found <- why(fit_ols(y ~ ., d), rows)
  expect_equal(found$verdict, c("one-off", "noise"))
  expect_match(printed(found), "noise 0[.][45][0-9]* times the usual")
})

test_that("similar rows that err together make a miss systematic", {
  d <- why_data(300)[c("age", "dose")]
  d$y <- 0.2 * d$age + withr::with_seed(2, rnorm(300))
  distance <- ((d$age - 50) / sd(d$age))^2 + ((d$dose - 3) / sd(d$dose))^2
  near <- order(distance)[1:15]
  d$y[near] <- d$y[near] + 1.3
  found <- why(
    fit_ols(y ~ age + dose, d),
    data.frame(age = 50, dose = 3, y = 12)
  )
  expect_equal(found$verdict, "systematic")
  expect_match(printed(found), "similar training rows .* more than chance")
  expect_no_match(printed(found), "Adding|For the")
})

test_that("several rows are told what they share, in true counts", {
  d <- why_data()
  d$batch <- replace(rep("old", 600), c(4, 9, 11:20), "new")
  d$y[c(4, 9, 15)] <- d$y[c(4, 9, 15)] + 20
  found <- why(fit_ols(y ~ age + dose + site, d))
  expect_equal(
    found$shared,
    "All 3 have batch = new, as do 12 of the 600 training rows."
  )
  expect_match(printed(found), "Of 600 training rows, 3 are missed by as much")
})

test_that("a slice within a level shows on both sides of its cut", {
  d <- transform(why_data(), y = y + 3 * (site == "a" & dose > 3))
  fit <- fit_ols(y ~ age + dose + site, d)
  rows <- data.frame(age = 50, dose = c(2, 4), site = "a", y = c(12, 17))
  expect_equal(why(fit, rows)$verdict, c("systematic", "systematic"))
})

test_that("the worst misses of two classes are drawn apart", {
  found <- why(fit_glm(disease ~ . - num - set, heart))
  layers <- ggplot2::ggplot_build(plot(found))$data
  labels <- Find(function(layer) !is.null(layer$label), layers)
  expect_setequal(trimws(labels$label), found$row)
  expect_false(anyDuplicated(labels[c("PANEL", "y")]) > 0)
})
