test_that("special column types are used by value", {
  for (package in c("bit64", "haven", "tibble", "data.table")) {
    skip_if_not_installed(package)
  }
  d <- random_data()
  expected <- lm(y ~ k + x, d)
  versions <- list(
    bit64::as.integer64(d$k),
    as.Date("2026-01-01") + d$k,
    as.difftime(d$k, units = "days"),
    haven::labelled(d$k, c(low = 1L)),
    I(d$k),
    matrix(d$k),
    as.POSIXlt(.POSIXct(1.7e9 + d$k))
  )
  for (version in versions) {
    d$k <- version
    fit <- fit_ols(y ~ k + x, d)
    expect_close(coef(fit)[-1], coef(expected)[-1])
    expect_equal(predict(fit, d[1:3, ]), fitted(expected)[1:3])
    expect_close(explain(fit, d)$scores, predict(expected, type = "terms"))
  }
  d <- random_data()
  for (convert in list(tibble::as_tibble, data.table::as.data.table)) {
    expect_equal(
      predict(fit_ols(y ~ k + x, convert(d)), convert(d)),
      fitted(expected)
    )
  }
})

test_that("values that cannot be fitted are traced to their column", {
  d <- random_data()
  d$z[4] <- 0
  expect_refusal(
    fit_ols(y ~ log(z), d),
    "column",
    "`log\\(z\\)` is infinite in 1 row: 4"
  )
  expect_refusal(
    suppressWarnings(fit_ols(y ~ log(x), d)),
    "column",
    "log\\(x\\).*NaN"
  )
  expect_equal(nobs(fit_ols(y ~ log(z), d, subset = z > 0)), 199)
  expect_refusal(fit_ols(g ~ x, d), "column", "`g` has 3 levels")
  expect_refusal(fit_ols(cbind(y, z) ~ x, d), "column", "2 columns")
  expect_refusal(fit_ols(y ~ I(x * 1e200), d), "column", "units")
  expect_refusal(fit_ols(y ~ flg, d), "column", "`flg`.*Did you mean `flag`")
  expect_refusal(fit_ols(y ~ log(h), d), "column", "log\\(h\\)")
  expect_refusal(fit_ols(y ~ x, d[0, ]), "rows", "no rows")
  expect_refusal(fit_ols(y ~ x, d, subset = z > 9), "rows", "subset")
  expect_refusal(fit_ols(y ~ x, d, weights = 0 * w), "rows", "weight")
  expect_refusal(fit_ols(y ~ x, cbind(d, d["x"])), "column", "several columns")
  d$items <- as.list(d$x)
  expect_refusal(fit_ols(y ~ items, d), "column", "`items` is a list")
  d$x[d$h == "v"] <- NA
  expect_refusal(
    fit_ols(y ~ x + h, d),
    "column",
    "`h` has only the level.*100 rows"
  )
  expect_refusal(
    fit_ols(y ~ x, d, na.action = na.fail),
    "column",
    "`x` is missing"
  )
  d$x <- NA
  expect_refusal(fit_ols(y ~ x + z, d), "rows", "`x` is missing in 200 of 200")
})

test_that("numbers read as text are refused, with the values and the fix", {
  d <- random_data()
  with_text <- function(text) fit_ols(y ~ v, transform(d, v = text))
  expect_refusal(
    with_text(replace(d$x, 2, "?")),
    "column",
    "`v`.*\"\\?\".*na.strings"
  )
  expect_refusal(
    with_text(factor(replace(d$k %% 3, 2, "n/a"))),
    "column",
    "n/a"
  )
  expect_refusal(with_text(chartr(".", ",", round(d$z, 1))), "column", "dec = ")
  expect_refusal(with_text(paste0(d$k, "%")), "column", "symbols")
  expect_refusal(with_text(replace(d$k, 1, "years")), "column", "years")
  expect_refusal(fit_ols(replace(y, 1, "?") ~ x, d), "column", "na.strings")
  expect_length(coef(with_text(as.character(d$k %% 3))), 3)
  expect_length(coef(with_text(c("1", "2", "3+", "none"))), 4)
  expect_length(coef(with_text(factor(c(0.5, 1.5)))), 2)
})

test_that("levels that differ in case or spaces draw a warning", {
  d <- random_data()
  d$h[1:4] <- c("U", "U", "v ", "v ")
  expect_warning(fit_ols(y ~ h, d), "\"U\"", class = "whylm_warning_levels")
})

test_that("an identifier is refused quickly, by name", {
  d <- data.frame(y = sin(1:4e5), id = paste0("p", 1:4e5))
  expect_refusal(fit_ols(y ~ ., d), "column", "`id`.*identifier")
  d$id[2] <- "p1"
  expect_refusal(fit_ols(y ~ ., d), "memory", "`id`")
  expect_length(coef(fit_ols(y ~ . - id, d)), 1)
})

test_that("the heart file, however saved, fits the same or is explained", {
  lines <- readLines(shared_file("heart", "cleveland.csv"))
  fit_lines <- function(lines, read = utils::read.csv, ...) {
    path <- withr::local_tempfile()
    writeLines(lines, path, useBytes = TRUE)
    coef(fit_ols(num ~ age + oldpeak + ca + factor(cp), read(path, ...)))
  }
  expected <- fit_lines(lines)
  european <- chartr(",.", ";,", lines)
  for (same in list(
    paste0(lines, "\r"),
    gsub("NA", "", lines),
    c(lines, rep(strrep(",", 13), 3)),
    paste0(lines, ",")
  )) {
    expect_equal(fit_lines(same), expected)
  }
  expect_refusal(fit_lines(gsub(",", ", ", lines)), "column", "\" NA\"")
  expect_equal(fit_lines(european, utils::read.csv2), expected)
  expect_refusal(
    fit_lines(gsub("NA", "?", lines)),
    "column",
    "`ca`.*na.strings"
  )
  expect_refusal(fit_lines(european, sep = ";"), "column", "`oldpeak`.*dec")
  expect_refusal(fit_lines(lines, utils::read.csv2), "column", "separator")
  expect_refusal(fit_lines(lines[-1]), "column", "header")
  expect_refusal(fit_lines(c(lines, lines)), "column", "repeated header")
  expect_refusal(
    fit_lines(c(paste0("Heart", strrep(",", 13)), lines)),
    "column",
    "title lines"
  )
})

test_that("a long numeric frame treats gaps and extremes as a short one does", {
  withr::local_seed(1)
  n <- 50000
  d <- data.frame(a = rnorm(n), b = runif(n), i = rep_len(1:7, n), y = rnorm(n))
  with_value <- function(name, row, value) {
    d[[name]][row] <- value
    d
  }
  for (name in names(d)) {
    for (row in c(1, 20000, n)) {
      gappy <- with_value(name, row, NA)
      fit <- fit_ols(y ~ a * b + i, gappy)
      expect_equal(c(fit$na.action), setNames(row, as.integer(row)))
      expect_equal(coef(fit), coef(lm(y ~ a * b + i, gappy)))
    }
  }
  gappy <- with_value("b", 9, NA)
  expect_equal(nobs(fit_ols(y ~ . - b, gappy)), n)
  expect_equal(nobs(fit_ols(y ~ a, gappy, weights = b)), n - 1)
  expect_refusal(fit_ols(y ~ ., gappy, na.action = na.fail), "column", "`b`")
  expect_refusal(fit_ols(y ~ ., with_value("a", n, -Inf)), "column", "infinite")
  for (name in c("a", "y")) {
    for (size in c(1e-200, 1e-140, 1e-105, 1e105, 1e140, 1e151, 1e200)) {
      extreme <- replace(d, name, d[[name]] * size)
      expect_refusal(fit_ols(y ~ ., extreme), "column", "values of size")
      expect_refusal(
        fit_ols(y ~ 0 + ., extreme, vcov = "HC3"),
        "column",
        "values of size"
      )
    }
  }
  zero <- fit_ols(y ~ a + b, replace(d, "b", 0))
  expect_equal(coef(zero), c(coef(lm(y ~ a, d)), b = NA))
})

test_that("a long sum has the terms that R would give it", {
  d <- as.data.frame(matrix(0, 2, 250))
  total <- paste(names(d)[-1], collapse = " + ")
  for (text in c("V7 ~ .", paste("V1 ~", total), paste("z ~", total))) {
    formula <- as.formula(text)
    expect_identical(long_sum_terms(formula, d), terms(formula, data = d))
  }
  for (ending in c("- 1", "+ 0", "+ V2", "+ V1", "+ .", ":z", "+ `a b`")) {
    expect_null(long_sum_terms(as.formula(paste("V1 ~", total, ending)), d))
  }
})

test_that("a wide frame predicts as its matrix does, up to a limit", {
  d <- lasso_problem(40, 300)
  wide <- data.frame(d$x, g = gl(4, 10), y = d$y)
  fit <- fit_lasso(y ~ ., wide, k = 2)
  expect_equal(
    predict(fit, wide[1:3, ]),
    predict(fit_lasso(d$x, d$y, k = 2), d$x[1:3, ])
  )
  widest <- as.data.frame(matrix(1:3, 3, 20001))
  expect_refusal(fit_lasso(V1 ~ ., widest), "too_wide", "as a matrix")
})

test_that("contrasts that no longer suit a factor's levels draw a warning", {
  d <- data.frame(g = gl(4, 5), y = sin(1:20))
  contrasts(d$g) <- contr.sum(4)
  expect_warning(
    fit_ols(y ~ g, d, subset = g != 4),
    class = "whylm_warning_contrasts"
  )
  expect_silent(fit_ols(
    y ~ g,
    d,
    subset = g != 4,
    contrasts = list(g = "contr.sum")
  ))
})
