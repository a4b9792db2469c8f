test_that("changes in predictions and coefficients equal brute-force refits", {
  d <- random_data(50)
  d$w[3] <- 0
  new <- random_data(2, seed = 2)
  formula <- y ~ x * g + z + I(2 * z) + offset(o)
  refit_without <- function(i) lm(formula, d[-i, ], weights = w)
  whole <- lm(formula, d, weights = w)
  for (fit in list(whole, fit_ols(formula, d, weights = w))) {
    found <- as.data.frame(influential_rows(fit, new[2, ]))
    expect_close(
      found$change,
      suppressWarnings(vapply(
        as.integer(found$row),
        function(i) {
          predict(refit_without(i), new[2, ]) - predict(whole, new[2, ])
        },
        0
      ))
    )
    expect_false(is.unsorted(-abs(found$change)))
    found <- as.data.frame(influential_rows(fit, coefficient = "x"))
    expect_close(
      found$change,
      vapply(
        as.integer(found$row),
        function(i) {
          coef(refit_without(i))[["x"]] - coef(whole)[["x"]]
        },
        0
      )
    )
  }
  expect_refusal(
    influential_rows(fit, coefficient = "z"),
    "not_estimable",
    "`z`"
  )
  expect_refusal(influential_rows(fit), "argument", "newdata")
})

test_that("three rows drive patient 247, and seven at most flip the class", {
  found <- influential_rows(fit_ols(heart_formula, heart_train), heart[247, ])
  top <- head(as.data.frame(found), 3)
  expect_equal(top$row, c("215", "91", "52"))
  expect_equal(round(top$change, 4), c(-0.0431, 0.0376, 0.0345))
  flip <- found$flip[[1]]
  expect_lte(length(flip$rows), 7)
  without <- fit_ols(
    heart_formula,
    heart_train[!rownames(heart_train) %in% flip$rows, ]
  )
  expect_close(flip$value, predict(without, heart[247, ]))
  expect_gt(flip$value, 0)
  expect_match(printed(found), "flips the class")
  expect_draws(plot(found))
})

test_that("a weighted flip set is exact, and a solid result has none", {
  d <- random_data()
  fit <- fit_ols(y ~ x + o, d, weights = w)
  found <- influential_rows(fit, coefficient = c("o", "x"))
  without <- lm(y ~ x + o, d[-as.integer(found$flip$o$rows), ], weights = w)
  expect_close(found$flip$o$value, coef(without)[["o"]])
  expect_lt(coef(without)[["o"]] * coef(fit)[["o"]], 0)
  expect_null(found$flip$x)
})

test_that("a row with leverage one matters only to what rests on it", {
  d <- transform(random_data(), single = seq_along(x) == 9)
  changes <- influential_rows(fit_ols(y ~ x + single, d), d[8:9, ])$changes
  expect_equal(changes[9, ], c(0, NA))
})

test_that("conformal intervals equal the jackknife+ by brute force", {
  for (n in c(30, 400)) {
    d <- random_data(n)
    new <- random_data(3, seed = 2)
    loo <- vapply(
      seq_len(n),
      function(i) {
        predict(lm(y ~ x + z, d[-i, ], weights = w), rbind(d[i, ], new))
      },
      numeric(4)
    )
    rank <- ceiling(0.9 * (n + 1))
    expected <- vapply(
      1:3,
      function(k) {
        sizes <- abs(d$y - loo[1, ]) * sqrt(d$w / new$w[k])
        c(-sort(sizes - loo[k + 1, ])[rank], sort(sizes + loo[k + 1, ])[rank])
      },
      numeric(2)
    )
    fit <- fit_ols(y ~ x + z, d, weights = w)
    expect_close(
      predict(fit, new, interval = "conformal", level = 0.9)[, 2:3],
      t(expected)
    )
  }
  few <- predict(fit_ols(y ~ x, d[1:8, ]), new[1, ], interval = "conformal")
  expect_close(few[2:3], c(-Inf, Inf))
})

test_that("rounding error never decides which of two rows is named", {
  for (wobble in c(-1, 1) * 1e-14) {
    sizes <- c(1, 3, NA, 3 * (1 + wobble), 2, 3.001)
    expect_equal(top_positions(sizes), c(6, 2, 4, 5, 1))
    expect_equal(top_positions(sizes, 2), c(6, 2))
    # Rows 3 and 8 mirror each other, so they move the fit equally.
    d <- data.frame(x = c(-5:-1, 1:5), y = c(0, 0, 9, 0, 1, -1, 0, -9, 0, 0))
    d$y[8] <- d$y[8] * (1 + wobble)
    fit <- fit_ols(y ~ x, d)
    expect_match(printed(diagnose(fit)), "Deleting row 3 moves")
    expect_equal(why(fit)$row[1:2], c("3", "8"))
  }
})
