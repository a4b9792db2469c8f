# Jumps, directions, intervals and bands.

# Noise that grows with `z`, which has no part in the mean. The truth dips in
# `x`, and its slope in `p` changes sign with `g`.
uneven_data <- function(n, seed) {
  withr::local_seed(seed)
  d <- data.frame(x = runif(n, 0, 4), p = rnorm(n), z = runif(n))
  d$g <- sample(c("u", "v"), n, TRUE)
  d$mean <- d$x + sin(3 * d$x) + d$p * ifelse(d$g == "u", 0.5, -2)
  d$y <- d$mean + (0.1 + d$z) * (rexp(n) - 1)
  d
}

uneven <- uneven_data(1500, 1)
uneven_fit <- fit_ols(y ~ x + p + z + g, uneven)
free <- improve(uneven_fit)
few <- uneven[1:150, ]

# The least change of the predictions along `values`, from each row of `rows`.
least_step <- function(fit, rows, name, values, direction = 1) {
  grid <- rows[rep(seq_len(nrow(rows)), each = length(values)), ]
  grid[[name]] <- rep(values, nrow(rows))
  min(direction * diff(matrix(predict(fit, grid), length(values))))
}

test_that("the core's jumps are those of forward selection by least squares", {
  withr::local_seed(1)
  x <- as.double(rep(1:30, 12))
  w <- runif(360, 1, 2)
  y <- x / 9 + 2 * (x > 17) - 3 * (x %in% 5:6) + rnorm(360, sd = 0.3)
  found <- core_find_jumps(
    x,
    as.double(1:30),
    list(residuals = y, weights = w, noise = 100),
    list(columns = cbind(1, 1:30), slopes = c(0, 0), penalties = c(0, 0)),
    -100,
    2
  )
  # Each candidate's gain, less the price of its place.
  runs <- rbind(cbind(2:30, 30), cbind(2:29, 2:29), cbind(2:28, 3:29))
  widths <- ifelse(runs[, 2] == 30, 1, runs[, 2] - runs[, 1] + 1)
  known <- cbind(1, x)
  for (k in 1:2) {
    columns <- outer(x, runs[, 1], `>=`) & outer(x, runs[, 2], `<=`)
    fits <- apply(columns, 2, function(z) lm.wfit(cbind(known, z), y, w))
    costs <- vapply(fits, function(fit) sum(w * fit$residuals^2), 0)
    best <- which.min(costs / 100 + 2 * log(widths))
    expect_close(
      found[k, ],
      c(runs[best, ], fits[[best]]$coefficients[[k + 2]])
    )
    known <- cbind(known, columns[, best])
  }
})

test_that("steps and special values are found, named and drawn", {
  days <- function(n, seed) {
    withr::local_seed(seed)
    d <- data.frame(day = sample(60, n, TRUE), x = runif(n))
    d$shift <- sample(c("a", "b", "c"), n, TRUE)
    d$mean <- 2 *
      (d$x > 0.6) -
      4 * (d$day == 25) +
      4 * (d$day %in% 40:43 & d$shift == "a")
    transform(d, y = mean + rnorm(n, sd = 0.3))
  }
  found <- improve(fit_ols(y ~ day + x + shift, days(900, 1)))
  new <- days(2000, 2)
  expect_lt(mean(abs(predict(found, new) - new$mean)), 0.06)
  changes <- paste(tidy(found)$change, tidy(found)$variable)
  wanted <- c("step x", "special values day", "special values day:shift")
  expect_true(all(wanted %in% changes))
  scores <- explain(found, new)
  expect_close(scores$bias + rowSums(scores$scores), predict(found, new))
  expect_draws(plot(found))
  rising <- improve(found, monotone = c(day = 1))
  expect_gte(least_step(rising, new[1:20, ], "day", seq(-5, 70, 0.5)), 0)
})

test_that("a few wild rows side by side are no special value", {
  d <- transform(few, y = 3 * sin(2 * x) + y - mean)
  d$y[order(d$x)[70:74]] <- 6
  found <- improve(fit_ols(y ~ x, d))
  expect_lt(max(predict(found) - 3 * sin(2 * d$x)), 1.5)
})

test_that("the core's cone projection is isotonic regression", {
  y <- withr::with_seed(1, rnorm(40) + 1:40 / 10)
  # Limits that follow from others must do no harm.
  limits <- rbind(diff(diag(40)), diff(diag(40), 2)) / sqrt(2)
  pulls <- core_cone_multipliers(tcrossprod(limits), c(limits %*% y), 1e-12)
  expect_close(y + c(crossprod(limits, pulls)), isoreg(y)$yf)
})

test_that("predictions are monotone, whatever the other columns hold", {
  rows <- uneven_data(40, 2)
  rows[1:4, c("x", "p", "z")] <- c(-50, NA, 50, 2, NA, 90, -90, 1, 9, NA, 0, -9)
  along <- c(-1e6, seq(-6, 6, by = 0.02), 1e6)
  expect_lt(least_step(free, rows, "x", along), 0)
  expect_lt(least_step(free, rows, "p", along, -1), 0)
  d <- uneven[1:400, ]
  d$x[1:20] <- NA
  fit <- fit_ols(y ~ x + p + z + g, d)
  for (most in c(6, Inf)) {
    found <- improve(fit, max_terms = most, monotone = c(x = 1, p = -1))
    expect_gte(least_step(found, rows, "x", along), 0)
    expect_gte(least_step(found, rows, "p", along, -1), 0)
  }
  expect_match(printed(found), "never fall with x")
  # The interaction is kept: flat where it would rise, and true elsewhere.
  corners <- data.frame(
    x = 2,
    z = 0.5,
    p = c(-1, 1),
    g = rep(c("u", "v"), each = 2)
  )
  slopes <- diff(predict(found, corners))[c(1, 3)] / 2
  expect_lt(max(abs(slopes - c(0, -2))), 0.25)
  expect_gte(least_step(update(found, subset = 1:150), rows, "x", along), 0)
})

test_that("directions hold under any link, and for ordered levels", {
  d <- transform(few, size = ordered(round(x)), cost = exp(y / 4), up = p > 0)
  fits <- list(
    fit_glm(cost ~ size + up, d, Gamma),
    fit_glm(y > 2 ~ size + up, d, binomial)
  )
  for (fit in fits) {
    found <- improve(fit, monotone = c(size = 1, up = 1))
    expect_gte(least_step(found, d[1:9, ], "size", sort(unique(d$size))), 0)
    expect_gte(least_step(found, d[1:9, ], "up", c(FALSE, TRUE)), 0)
    expect_gt(diff(range(predict(found))), 0.3)
  }
})

test_that("a model is unchanged only if it follows the directions", {
  d <- transform(few, y = x + y - mean)
  fit <- lm(y ~ x, d)
  expect_message(
    improve(fit, monotone = c(x = 1)),
    class = "whylm_message_unchanged"
  )
  for (most in c(2, Inf)) {
    found <- improve(fit, max_terms = most, monotone = c(x = -1))
    expect_gte(least_step(found, d[1, ], "x", 0:40 / 10, -1), 0)
    expect_match(printed(found), "% more")
  }
})

test_that("bad directions are refused", {
  fit <- fit_ols(y ~ x + g + p + I(p * z), few)
  bad <- list(1, c(x = 2), c(x = NA), c(x = "1"), c(x = 1, x = 1), c(x = 1, -1))
  for (monotone in bad) {
    expect_error(
      improve(fit, monotone = monotone),
      class = "whylm_error_argument"
    )
  }
  for (name in c("mean", "y", "g", "p")) {
    expect_error(
      improve(fit, monotone = setNames(1, name)),
      name,
      class = "whylm_error_column"
    )
  }
  expect_error(
    improve(fit_ols(y ~ x, few[1:15, ]), monotone = c(x = -1)),
    class = "whylm_error_size"
  )
  expect_error(
    improve(fit_glm(cut(y, 3) ~ x, few), monotone = c(x = 1)),
    class = "whylm_error_argument"
  )
})

test_that("intervals follow the size and the skew of the noise", {
  new <- uneven_data(6000, 3)
  bounds <- predict(free, new, interval = "prediction", level = 0.9)
  expect_equal(colnames(bounds), c("fit", "lwr", "upr"))
  expect_equal(bounds[, "fit"], predict(free, new))
  hits <- new$y >= bounds[, "lwr"] & new$y <= bounds[, "upr"]
  expect_lt(abs(mean(hits) - 0.9), 0.03)
  expect_gt(min(tapply(hits, cut(new$z, 3), mean)), 0.85)
  expect_gt(min(tapply(hits, cut(rank(bounds[, "fit"]), 3), mean)), 0.85)
  truth <- new$mean + outer(0.1 + new$z, qexp(c(0.05, 0.95)) - 1)
  expect_lt(mean(abs(bounds[, -1] - truth)), 0.2)
  free$noise <- NULL
  expect_equal(predict(free, new, interval = "prediction", level = 0.9), bounds)
})

test_that("conformal quantiles are order statistics, from nearby rows", {
  x <- withr::with_seed(1, rnorm(39))
  expect_equal(conformal_quantile(x, rep(1, 39), 0.95), sort(x)[[38]])
  expect_equal(conformal_quantile(x, rep(1, 39), 0.98), Inf)
  scores <- qexp(ppoints(1500))[order(sin(1:1500))]
  known <- list(score = c(scores, -scores), prediction = 1:3000 / 1)
  found <- local_quantiles(c(known, list(mass = rep(1, 3000))), c(1, 3000), 0.9)
  ends <- qexp(c(0.05, 0.95))
  expect_lt(max(abs(found - rbind(ends, -rev(ends)))), 0.4)
})

test_that("intervals allow for weights, gaps and amounts, and not classes", {
  d <- transform(few, w = rep(c(0, 1, 4), 50), y = exp(y / 2))
  found <- improve(fit_ols(y ~ x + p + g, d, weights = w))
  new <- data.frame(x = c(NA, 1e9, 2), p = 0, g = "u", w = 1)
  above <- function(...) {
    bounds <- predict(found, new, interval = "prediction", ...)
    bounds[, "upr"] - bounds[, "fit"]
  }
  expect_true(all(is.finite(above())))
  expect_equal(above(weights = 4), above() / 2)
  expect_equal(min(predict(found, new, "response", "prediction", 0.999)), 0)
  expect_equal(dim(predict(found, interval = "prediction")), c(150, 3))
  expect_equal(dim(predict(found, new[0, ], interval = "prediction")), c(0, 3))
  expect_error(above(level = 90), class = "whylm_error_argument")
  expect_error(above(type = "link"), class = "whylm_error_argument")
  odds <- improve(fit_glm(y > 2 ~ x, few), monotone = c(x = -1))
  expect_error(
    predict(odds, interval = "prediction"),
    class = "whylm_error_argument"
  )
})

test_that("bands are lm()'s for a short formula, or as wide as the misses", {
  d <- transform(few, y = abs(x - 2) + y - mean)
  short <- improve(fit_ols(y ~ x, d), max_terms = 3)
  curve <- effect_panels(short, 1)[[1]]$curves
  errors <- predict(lm(formula(short), d), curve["x"], se.fit = TRUE)$se.fit
  expect_close(curve$high - curve$y, qnorm(0.975) * unname(errors))
  curves <- do.call(
    rbind,
    lapply(1:6, function(seed) {
      d <- withr::with_seed(
        seed,
        transform(few, y = 2 * sin(2 * x) + rnorm(150))
      )
      effect_panels(improve(fit_ols(y ~ x, d)), 1)[[1]]$curves
    })
  )
  scaled <- with(curves, (y - 2 * sin(2 * x)) / (high - y) * qnorm(0.975))
  expect_lt(abs(log(sd(scaled))), 0.35)
})

test_that("chance gaps among few rows put no kinks in a shape", {
  x <- sort(airquality$Temp[!is.na(airquality$Ozone)]) + 0
  slopes <- diff(smooth_ranks(as.double(57:97), x))
  expect_lt(max(abs(diff(log(slopes)))), 0.3)
})

test_that("a few wild rows neither hide the gain nor credit a rare label", {
  d <- uneven[1:600, c("y", "x", "p", "g")]
  d$rare <- replace(rep("usual", 600), 1:2, c("one", "two"))
  d$y[1:2] <- d$y[1:2] + c(60, -60)
  found <- improve(fit_ols(y ~ x + p, d), add = ~.)
  expect_match(
    gsub("\\s+", " ", printed(found)),
    "2 rows that both models miss"
  )
  changes <- as.data.frame(found)
  expect_gt(sum(changes$gain), 0.4)
  expect_lt(sum(changes$gain[changes$variable %in% "rare"]), 0.005)
})

test_that("rows that are predicted almost surely cause no divergence", {
  withr::local_seed(3)
  spiky <- function() rexp(500)^3 * (runif(500) < 0.4)
  d <- data.frame(a = spiky(), b = spiky(), c = spiky())
  chance <- with(
    d,
    pmin(plogis(4 * (a > 0) + 2 * log1p(b) + 2 * log1p(c) - 2), 0.97)
  )
  d$y <- runif(500) < chance
  found <- improve(fit_glm(y ~ a + b + c, d))
  expect_lt(sqrt(mean((predict(found, type = "response") - chance)^2)), 0.15)
})

test_that("a label earns credit only if rows share it", {
  credit <- function(rare) {
    codes <- rep(c(1, 2), c(200 - rare, rare))
    axes <- list(new_axis(codes, "level", rep(1, 200)))
    effect <- c(new_effect(axes, 1, "plain"), slopes = 1 / sqrt(rare))
    effect_credit(list(axes = axes), effect, list(codes), 1)
  }
  expect_lt(credit(1), 0.02 * credit(30))
})
