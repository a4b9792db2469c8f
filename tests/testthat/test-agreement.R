sound_rows <- function(n = 300) {
  set.seed(4)
  d <- data.frame(a = rnorm(n, 50, 5), b = rnorm(n, 20, 3), c = runif(n, 1, 9))
  d$y <- d$a + 2 * d$b + d$c + rnorm(n)
  round(d, 2)
}

test_that("check_data() reports the faults that audit() does", {
  d <- sound_rows()
  d$a[5] <- d$a[5] * 10
  d$b[11:20] <- -99
  d <- rbind(d, d[31:60, ])
  fit <- fit_ols(y ~ a + b + c, d)
  found <- check_data(fit)
  audited <- audit(fit)
  problems <- c("missing-value code", "typo", "duplicates")
  expect_equal(found$n[match(problems, found$problem)], c(10, 1, 30))
  expect_setequal(audited$cause, c("missing code", "typo", "duplicates"))
})

test_that("check_data() needs no response to find faults in new rows", {
  d <- sound_rows()
  fit <- fit_ols(y ~ a + b + c, d[1:200, ])
  new <- d[201:300, c("a", "b", "c")]
  expect_false(any(c("typo", "units") %in% check_data(fit, new)$problem))
  new$a[5] <- new$a[5] * 10
  new$b[11:20] <- -99
  found <- check_data(fit, new)
  expect_equal(found$variable[found$problem == "typo"], "a")
  expect_equal(found$n[found$problem == "missing-value code"], 10)
  found <- check_data(fit, transform(new, c = NA))
  expect_equal(found$n[found$problem == "missing-value code"], 10)
})

test_that("no term is advised to fit a fault", {
  d <- sound_rows()
  faulty <- list(
    typo = within(d, a[5] <- a[5] * 10),
    code = within(d, b[11:40] <- -99),
    response = within(d, y[c > 8] <- -99)
  )
  for (rows in faulty) {
    found <- suggest_terms(fit_ols(y ~ a + b + c, rows))
    expect_false(any(found$helps))
    expect_match(printed(found), "^Mend the data first. audit()")
    expect_draws(plot(found))
  }
  expect_length(attr(suggest_terms(fit_ols(y ~ a + b + c, d)), "faults"), 0)
})

test_that("a term that helps the sound rows is still advised", {
  d <- within(sound_rows(), y <- y + (c - 5)^2)
  d$b[11:14] <- -99
  found <- suggest_terms(fit_ols(y ~ a + b + c, d))
  expect_match(found$term[found$helps], "c^2", fixed = TRUE)
})

test_that("a leak in the model is one for both tools", {
  d <- within(sound_rows(), copy <- y + rnorm(300, sd = 0.05))
  fit <- fit_ols(y ~ a + b + c + copy, d)
  found <- suggest_terms(fit)
  expect_equal(audit(fit)$variable[[1]], "copy")
  expect_true(found$leak[found$term == "copy"])
  expect_false(any(found$helps))
})

test_that("a control is a term whose loss moves another coefficient", {
  fit <- lm(mpg ~ wt + hp + qsec + drat, mtcars)
  found <- suggest_terms(fit)
  for (term in labels(terms(fit))) {
    without <- coef(update(fit, paste(". ~ . -", term)))[-1]
    kept <- coef(summary(fit))[names(without), ]
    expect_equal(
      found$control[found$term == term],
      any(abs(without - kept[, 1]) > 2 * kept[, 2])
    )
  }
  expect_true(any(found$control))
})

test_that("wrapped code is the same code", {
  code <- paste(
    "d$`a, b; c`[d$x %in% c(\"u; v\", \"w\\\", x\")] <- NA;",
    "fit <- update(fit, . ~ . - alpha + I(alpha > 1 & beta <= 2), data = d)"
  )
  lines <- code_lines(code, 30)
  expect_lte(max(nchar(lines)), 30)
  expect_equal(str2expression(lines), str2expression(code))
})

test_that("repeated rows do not hide a real curve", {
  d <- within(sound_rows(), y <- y + 3 * (c - 5)^2)
  d <- rbind(d, d[1:20, ])
  found <- suggest_terms(fit_ols(y ~ a + b + c, d))
  expect_match(attr(found, "faults"), "repeat")
  expect_true(any(found$helps))
})

test_that("both tools doubt a column that completes the response", {
  d <- within(sound_rows(), rest <- y - a - 2 * b + rnorm(300, sd = 0.02))
  fit <- fit_ols(y ~ a + b, d[-3])
  expect_match(printed(suggest_terms(fit)), "Possible leak: rest")
  expect_match(printed(audit(fit)), "leak of the response: rest")
})
