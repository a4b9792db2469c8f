# Unbalanced pupils `id` in `school`s, crossed with `rater`s.
mixed_data <- function(n = 240, seed = 1) {
  withr::local_seed(seed)
  id <- sample(30, n, TRUE, prob = 1:30 + 5)
  d <- data.frame(
    id = factor(id),
    school = factor((id - 1) %/% 4),
    rater = factor(sample(7, n, TRUE)),
    t = runif(n, 0, 4),
    x = rnorm(n),
    g = factor(sample(c("a", "b", "c"), n, TRUE)),
    w = runif(n, 0.5, 2),
    o = rnorm(n)
  )
  effects <- rnorm(30)[id] + rnorm(30, sd = 0.5)[id] * d$t + rnorm(8)[d$school]
  d$y <- 2 + d$x + d$t + (d$g == "b") + effects + rnorm(7)[d$rater] + rnorm(n)
  d
}

mixed_formulas <- c(
  y ~ x + g + (1 | id),
  y ~ x + t + (1 + t | id),
  y ~ x + t + (1 + t || id),
  y ~ x + offset(o) + (1 | school / id),
  y ~ x + t + (1 | id) + (1 | rater),
  y ~ x * g + t + (t | id) + (1 | school) + (1 | rater)
)

# What a saved fit must keep giving.
mixed_results <- function(fit, rows) {
  list(
    predictions = predict(fit, rows, interval = "prediction"),
    summary = summary(fit)[c("coefficients", "conf_int", "log_lik")],
    varcor = as.data.frame(VarCorr(fit)),
    ranef = ranef(fit)
  )
}
