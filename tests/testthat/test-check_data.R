count_found <- function(found, variable, problem) {
  sum(found$n[found$variable == variable & found$problem == problem])
}

test_that("the other hospitals' codes, thin level and gaps are found", {
  train <- read_shared("heart", "cleveland.csv")[heart$set == "train", ]
  fit <- fit_ols(
    num > 0 ~ age +
      sex +
      factor(cp) +
      trestbps +
      chol +
      fbs +
      factor(restecg) +
      thalach +
      exang +
      oldpeak +
      factor(slope),
    train
  )
  va <- read_shared("heart", "va.csv")
  found <- check_data(fit, va)
  expect_equal(count_found(found, "chol", "missing-value code"), 49)
  expect_equal(count_found(found, "oldpeak", "missing-value code"), 0)
  expect_equal(
    count_found(found, "restecg", "thin level"),
    sum(va$restecg == 1)
  )
  expect_equal(count_found(found, "slope", "missing"), sum(is.na(va$slope)))
  expect_true("unscored rows differ" %in% found$problem)
  expect_equal(
    sum(attr(found, "shift")),
    mean(predict(fit, va), na.rm = TRUE) - mean(fitted(fit))
  )
  expect_match(printed(found), "87 of 200 rows can be scored")
  expect_draws(plot(found))
  swiss <- check_data(fit, read_shared("heart", "switzerland.csv"))
  expect_equal(count_found(swiss, "chol", "missing-value code"), 123)
})

test_that("rows that predict() refuses are reported instead", {
  d <- random_data()
  fit <- lm(y ~ x + log(z) + h, d)
  expect_equal(nrow(check_data(fit, d)), 0)
  new <- d
  new$h[1:2] <- "other"
  new$z[3] <- 0
  new$x[4:5] <- c(999, 9)
  found <- check_data(fit, new)
  expect_equal(count_found(found, "h", "unseen level"), 2)
  expect_equal(count_found(found, "z", "infinite"), 1)
  expect_equal(count_found(found, "x", "missing-value code"), 1)
  expect_equal(count_found(found, "x", "out of range"), 1)
  expect_equal(count_found(found, "(all)", "high leverage"), 2)
  broken <- check_data(fit, data.frame(x = c("1,5", "2,5"), h = "u"))
  expect_equal(broken$problem, c("wrong type", "absent column"))
  expect_draws(plot(broken))
  expect_match(printed(check_data(fit, transform(d, x = NA))), "^0 of 200")
})

test_that("a saturated fit can still check data", {
  found <- check_data(fit_ols(mpg ~ wt + hp, mtcars[c(1, 3, 5), ]), mtcars)
  expect_true("out of range" %in% found$problem)
})

test_that("a shift is traced to its variable", {
  d <- random_data()
  found <- check_data(fit_ols(y ~ x + z + g, d), transform(d, x = x + 1))
  expect_equal(found$variable[found$problem == "shift"], "x")
})

test_that("a weighted fit's own rows have not shifted", {
  fit <- fit_ols(mpg ~ wt + offset(hp / 100), mtcars, weights = disp^2)
  found <- check_data(fit, mtcars)
  expect_false("shift" %in% found$problem)
  expect_equal(sum(attr(found, "shift")), 0)
  heavy <- transform(mtcars, wt = wt + 1)
  expect_equal(sum(attr(check_data(fit, heavy), "shift")), coef(fit)[["wt"]])
})
