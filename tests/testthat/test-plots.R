finding_plot_of <- function(found, cause) {
  plot <- plot(found, finding = match(cause, found$cause))
  expect_draws(plot)
  plot
}

test_that("findings about counts are drawn against what is expected", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(600))
  d$y <- rbinom(600, 1, 0.6) * rnbinom(600, 3, mu = exp(2 + d$x / 2))
  found <- audit(fit_glm(y ~ x, d, poisson))
  zeros <- finding_plot_of(found, "zeros")
  expect_s3_class(zeros$layers[[1]]$geom, "GeomCol")
  spread <- finding_plot_of(found, "overdispersion")
  expect_equal(ggplot2::layer_data(spread, 2)$yintercept, c(-2, 2))
  expect_match(spread$labels$y, "\n")

  # With no gain to measure, there is no axis of gains.
  expect_draws(plot(found))
  expect_null(plot(found)$labels$x)
})

test_that("a trend's second series is not called the rows concerned", {
  found <- audit(lm(unemploy ~ pce, ggplot2::economics[c(1, 2, 6)]))
  plot <- finding_plot_of(found, "trend")
  expect_match(plot$labels$caption, "standard deviations")
})

test_that("an unused column is not drawn as a fault", {
  found <- audit(lm(Sepal.Length ~ Sepal.Width + Petal.Length, iris[1:4]))
  plot <- plot(found)
  expect_equal(plot$data$group == "neutral", found$cause == "omitted")
  expect_match(plot$labels$caption, "not a fault")
})

test_that("an audit says no more than its rows show", {
  printed <- function(x) paste(capture.output(print(x)), collapse = " ")
  expect_no_match(printed(audit(lm(y3 ~ x3, anscombe))), "RMSE runs")
  savings <- audit(lm(sr ~ ., LifeCycleSavings), effect = "ddpi")
  expect_match(printed(savings), "rests on very few")
})

test_that("mixed fits and further families have a plot", {
  mixed <- fit_mixed(Ozone ~ Temp + (1 | Month), airquality)
  expect_draws(plot(mixed))
  expect_equal(plot(mixed)$data$y, unname(residuals(mixed)))
  expect_match(plot(diagnose(mixed))$labels$caption, "least squares")

  expect_draws(plot(fit_glm(oldpeak ~ age, heart, censored(lower = 0))))
  parts <- plot(fit_glm(ca ~ age, heart, two_part("poisson")), part = "zeros")
  expect_draws(parts)
  expect_match(parts$labels$caption, "Part 2 of 2: zeros")
})

test_that("a waterfall of several classes starts from even odds", {
  plot <- plot(explain(fit_glm(cp ~ age, heart), heart[1, ]))
  expect_match(plot$labels$x, "^The log odds")
  expect_match(plot$labels$caption, "even odds")
})

test_that("a long curve is named on the axis", {
  plot <- plot(suggest_terms(fit_ols(Ozone ~ Wind + Temp, airquality)))
  expect_true("add a curve in Temp" %in% plot$data$label)
})
