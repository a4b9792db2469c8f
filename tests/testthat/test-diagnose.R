clean_data <- function(n = 400, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(a = rnorm(n), b = runif(n), g = sample(letters[1:3], n, TRUE))
  cbind(d, mean = d$a + d$b, noise = rnorm(n))
}

alarms <- function(y, d, formula = y ~ a + b + g, ...) {
  d$y <- y
  found <- diagnose(fit_ols(formula, d, ...))
  setNames(found$finding, found$check)[found$alarm]
}

test_that("each planted violation is found, and its culprit named", {
  d <- clean_data()
  expect_length(alarms(d$mean + d$noise, d), 0)
  expect_match(
    alarms(d$mean + 6 * (d$b - 0.5)^2 + d$noise, d)[["linearity"]],
    "with b"
  )
  unequal <- d$mean + d$noise * ifelse(d$g == "c", 3, 1)
  expect_match(alarms(unequal, d)[["constant variance"]], "of g")
  expect_match(alarms(d$mean + exp(d$noise), d)[["Gaussian noise"]], "skew")
  serial <- d$mean + as.vector(stats::filter(d$noise, 0.5, "recursive"))
  expect_named(alarms(serial, d), "independence")
  twin <- transform(d, c = a + 0.05 * rev(noise))
  expect_match(
    alarms(d$mean + d$noise, twin, y ~ a + b + c)[["collinearity"]],
    "^[ac] is nearly a combination of [ac],"
  )
  d$a[17] <- 12
  expect_match(alarms(d$mean + d$noise, d)[["influence"]], "[Rr]ow 17")
})

test_that("a robust covariance handles what it allows for", {
  d <- transform(clean_data(), y = mean + noise * (0.2 + b))
  found <- diagnose(fit_ols(y ~ a + b, d, vcov = "HC3"))
  expect_equal(found$status[found$check == "constant variance"], "handled")
  d$w <- 1 / (0.2 + d$b)^2
  expect_false(any(diagnose(lm(y ~ a + b, d, weights = w))$alarm))
})

test_that("departures that are significant but trivial raise no alarm", {
  d <- clean_data(2e5)
  d$y <- d$mean + 0.02 * d$a^2 + (d$noise + 0.02 * d$noise^2) * (1 + 0.1 * d$b)
  found <- diagnose(fit_ols(y ~ a + b, d))
  expect_lt(max(found$p_value[1:3]), 1e-4)
  expect_false(any(found$alarm))
})

test_that("variance inflation matches car, and ignores own powers", {
  skip_if_not_installed("car")
  fit <- lm(mpg ~ wt + disp + factor(cyl), mtcars)
  expect_close(
    variance_inflation(algebra_record(fit, "a test"))$values,
    car::vif(fit)[, 3]^2
  )
  d <- transform(clean_data(), a = a + 100)
  expect_length(alarms(d$mean + d$noise, d, y ~ a * b + I(a^2)), 0)
})

test_that("two classes are not blamed for their noise, and results display", {
  found <- diagnose(fit_ols(heart_formula, heart_train))
  expect_equal(found$status[found$check == "Gaussian noise"], "expected")
  expect_match(
    printed(found),
    "cannot have Gaussian noise.*In doubt.*What to do"
  )
  expect_draws(plot(found))
  expect_draws(plot(diagnose(fit_ols(mpg ~ 1, mtcars))))
  expect_refusal(
    diagnose(fit_ols(I(2 * wt) ~ wt, mtcars)),
    "exact_fit",
    "exact"
  )
})

test_that("a part of a result is an ordinary data frame", {
  skip_if_not_installed("dplyr")
  found <- diagnose(fit_ols(mpg ~ hp, mtcars))
  for (part in list(
    found[5, ],
    found[1:2],
    subset(found, !alarm),
    dplyr::filter(found, alarm)
  )) {
    expect_s3_class(part, "data.frame", exact = TRUE)
  }
})
