# `p` and `q` share the noise of `y`, and the `z` columns move them.
instrument_data <- function(n = 240, seed = 1, strength = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    x = rnorm(n, 50),
    g = sample(letters[1:3], n, TRUE),
    z1 = rnorm(n),
    z2 = rnorm(n, 10),
    z3 = rnorm(n),
    firm = rep_len(1:20, n),
    year = rep(1:12, each = n / 12),
    w = runif(n, 0.5, 2)
  )
  shared <- rnorm(n)
  d$p <- strength * (d$z1 + d$z2 / 2) + d$x / 2 + shared + rnorm(n)
  d$q <- d$z3 - d$z1 / 2 + shared + rnorm(n)
  d$y <- d$x - d$p + (d$g == "b") + shared + rnorm(n)
  d
}

# The second stage as an lm with the model's own residuals, for sandwich.
second_stage_lm <- function(x, z, y, w = rep(1, length(y))) {
  projected <- as.matrix(fitted(lm(x ~ 0 + z, weights = w)))
  slopes <- coef(lm(y ~ 0 + projected, weights = w))
  rows <- list(y = projected %*% slopes + y - x %*% slopes, x = projected)
  lm(y ~ 0 + x, rows, weights = w)
}
