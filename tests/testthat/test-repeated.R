cars <- transform(mtcars, g = factor(gear), label = c("a", "b")[vs + 1])

# A fit's fields, or the class and words of what it signals.
outcome <- function(formula, d) {
  tryCatch(
    {
      fit <- unclass(fit_ols(formula, d))
      fit[names(fit) != "transient"]
    },
    condition = function(signal) list(class(signal), conditionMessage(signal))
  )
}

test_that("a repeated formula gives what a first one would", {
  samples <- list(
    cars[c(32:5, 7, 7), ],
    cars[cars$gear != 5 & cars$cyl != 6, ],
    cars[cars$vs == 1, ],
    cars[0, ],
    transform(cars, mpg = am + 1),
    transform(cars, wt = as.integer(wt)),
    transform(cars, wt = factor(cyl)),
    transform(cars, wt = 1 / am),
    transform(cars, hp = replace(hp, 3, NA)),
    transform(cars, hp = hp - 100),
    transform(cars, g = factor(gear, 5:3)),
    transform(cars, g = ordered(gear)),
    transform(cars, label = c("b", "c")[vs + 1]),
    rev(cars)
  )
  formulas <- list(
    mpg ~ wt * hp,
    log(mpg) ~ log(hp) + I(wt^2) + I(hp > 100),
    mpg ~ wt * g + label,
    mpg ~ factor(cyl) + wt
  )
  for (formula in formulas) {
    for (d in samples) {
      last_model$key <- NULL
      first <- outcome(formula, d)
      last_model$key <- NULL
      fit_ols(formula, cars)
      expect_false(is.null(last_model$key))
      expect_equal(outcome(formula, d), first)
    }
  }
})

test_that("a repeated formula follows changes outside the data", {
  agrees <- function(formula, d = cars) {
    fit <- fit_ols(formula, d)
    expect_equal(coef(fit), coef(lm(formula, d)))
    expect_equal(predict(fit, d[1:9, ]), fitted(lm(formula, d))[1:9])
  }
  agrees(mpg ~ sqrt(hp) + g)
  withr::with_options(
    list(contrasts = c("contr.sum", "contr.poly")),
    agrees(mpg ~ sqrt(hp) + g)
  )
  agrees(mpg ~ sqrt(hp) + g)
  sqrt <- function(x) x^2
  agrees(mpg ~ sqrt(hp) + g)
  for (power in 1:2) {
    agrees(mpg ~ I(hp^power))
    agrees(mpg ~ I(hp - mean(hp)), cars[seq_len(15 * power), ])
  }
})
