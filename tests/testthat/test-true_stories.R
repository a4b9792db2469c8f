# Findings that a statistician would or would not make, on well-known data.

package_data <- function(name, package) {
  skip_if_not_installed(package)
  utils::data(list = name, package = package, envir = environment())
  get(name)
}

test_that("a pile of zeros does not make the other rows outliers", {
  d <- package_data("Affairs", "AER")
  fit <- fit_glm(affairs ~ age + yearsmarried + rating, d, censored(lower = 0))
  expect_false("outlier" %in% audit(fit)$cause)
})

test_that("a row that moves a slope out of its interval is named", {
  d <- package_data("PublicSchools", "sandwich")
  found <- audit(lm(Expenditure ~ Income, d))
  expect_equal(found$rows[found$cause == "influential"], list("Alaska"))
})

test_that("serial correlation beside a curve in time widens the error", {
  d <- data.frame(level = c(LakeHuron), year = 1875:1972)
  found <- audit(lm(level ~ year, d))
  expect_match(found$evidence[found$cause == "dependence"], "advised terms")
  classical <- vcov(lm(level ~ year + I(year^2), d))[2, 2]
  expect_gt(vcov(suppressMessages(mend(found)))[2, 2], 1.3^2 * classical)
})

test_that("zeros that a missing exposure accounts for are no finding", {
  d <- subset(package_data("ships", "MASS"), service > 0)
  fit <- glm(incidents ~ type + factor(year), poisson, d)
  found <- audit(fit, effect = "typeB")
  expect_true("exposure" %in% found$cause)
  expect_false("zeros" %in% found$cause)
})

test_that("rows sorted by the response are not called dependent", {
  d <- warpbreaks[order(warpbreaks$breaks), ]
  checks <- diagnose(fit_ols(breaks ~ wool, d))
  expect_equal(checks$status[checks$check == "independence"], "ok")
})

test_that("the response cut off at a limit is not advised as a predictor", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(300))
  d$y <- d$x + rnorm(300)
  d$gain <- pmax(d$y, 0.5)
  expect_false("gain" %in% audit(fit_ols(y ~ x, d))$variable)
})

test_that("a mixed model is told of a grouping that it leaves out", {
  withr::local_seed(1)
  d <- data.frame(g = gl(40, 10), h = factor(sample(25, 400, TRUE)))
  d$z <- rnorm(40)[d$g]
  sound <- d$z + rnorm(25)[d$h] + rnorm(400)
  d$y <- sound + rnorm(40)[d$g]
  found <- audit(fit_mixed(y ~ z + (1 | h), d))
  expect_equal(found$cause[found$variable == "g"], "dependence")
  expect_equal(
    vcov(suppressMessages(mend(found))),
    vcov(fit_mixed(y ~ z + (1 | h) + (1 | g), d))
  )

  d$pupil <- gl(200, 2)
  d$y <- d$y + rnorm(200)[d$pupil]
  nested <- audit(fit_mixed(y ~ z + (1 | pupil), d))
  expect_equal(nested$cause[nested$variable == "g"], "dependence")

  d$y <- sound
  expect_false("dependence" %in% audit(fit_mixed(y ~ z + (1 | h), d))$cause)
})

test_that("a confounder's picture follows the weights", {
  d <- as.data.frame(UCBAdmissions)
  fit <- glm(Admit == "Admitted" ~ Gender, binomial, d, weights = Freq)
  points <- attr(audit(fit, effect = "Gender"), "pictures")[[1]]$points
  expect_equal(
    c(tapply(points$y, points$x, mean)),
    proportions(xtabs(Freq ~ Dept + Gender, d), 1)[, "Female"],
    tolerance = 0.05
  )
})

test_that("one condition finds a slice whose complement is too large", {
  withr::local_seed(1)
  d <- data.frame(x = runif(2000), z = rnorm(2000))
  d$y <- d$z + 2 * (d$x > 0.8) + rnorm(2000)
  found <- find_slices(fit_ols(y ~ x + z, d), conditions = 1)
  expect_equal(found$rule[found$kind == "biased"], "x > 0.8")
})

test_that("an exact fit is audited as far as its leak", {
  d <- data.frame(males = mtcars$hp, females = mtcars$disp)
  d$total <- d$males + d$females
  found <- audit(lm(males ~ females + total, d))
  expect_equal(unique(found$cause), "leak")
  expect_output(print(found), "Leak")
})

test_that("no term is suggested where the rows compared are fitted exactly", {
  d <- data.frame(x = mtcars$qsec, y = replace(mtcars$qsec, 3, 17.61))
  d$z <- replace(mtcars$hp, 1:6, NA)
  expect_error(
    suggest_terms(fit_ols(y ~ x, d)),
    class = "whylm_error_exact_fit"
  )
})

test_that("trying a spline with tied knots gives no warning", {
  x <- c(rep(0, 30), 1:50)
  expect_no_warning(unless_refused(splines::ns(x, 4)))
  expect_warning(unless_refused(log(-1)), "NaN")
})

test_that("overdispersion is found in more rows than are studied", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(50000))
  d$k <- rnbinom(50000, mu = exp(1 + d$x / 3), size = 2)
  expect_true("overdispersion" %in% audit(fit_glm(k ~ x, d, poisson))$cause)
})

test_that("rows that the advised curve predicts are no outliers", {
  withr::local_seed(1)
  d <- data.frame(x = rt(300, 5), z = rnorm(300))
  d$y <- d$x^2 / 4 + d$z + rnorm(300, 0, 0.5)
  found <- audit(fit_ols(y ~ x + z, d))
  expect_true("curve" %in% found$cause)
  expect_false(any(found$cause == "outlier" & found$variable == "y"))
})

test_that("a slip in a mixed model is not blamed on the rest of its group", {
  d <- as.data.frame(package_data("Orthodont", "nlme"))
  d$distance[[30]] <- 10 * d$distance[[30]]
  found <- audit(fit_mixed(distance ~ age + Sex + (1 | Subject), d))
  expect_equal(unlist(found$rows[found$kind == "data"]), "30")
})
