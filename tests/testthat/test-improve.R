bent_data <- function(n, seed, sd = 0.3) {
  withr::local_seed(seed)
  d <- data.frame(
    a = runif(n, -2, 2),
    b = rnorm(n),
    c = rnorm(n),
    g = sample(c("u", "v", "w"), n, TRUE)
  )
  d$mean <- sin(2 * d$a) + d$b * (d$g == "u") + 0.5 * d$c
  d$y <- d$mean + rnorm(n, sd = sd)
  d
}

bent_formula <- y ~ a + b + c + g
train <- bent_data(400, 1)
test <- bent_data(2000, 2)
better <- improve(fit_ols(bent_formula, train))
off_by <- function(x, y) sqrt(mean((x - y)^2))

test_that("the core's pieces and ridge equal R's own", {
  knots <- c(-1, 0, 0.5, 3)
  table <- cbind(c(2, -1, 4, 0, 7))
  x <- c(-Inf, -5, -1, 0.2, 0.5, 2.9, 3, 8, NA)
  line <- approx(knots, table[1:4], x[-9], rule = 2)$y
  expect_equal(c(core_interpolate(x, knots, table)), c(line, 7))
  z <- matrix(sin((1:6000)^2), 100)
  shares <- 1 / (1:59)
  penalised <- crossprod(z) + diag(c(0, 2 / (3 * shares)))
  found <- core_settle_variances(
    list(gram = crossprod(z), totals = colSums(z), weight = 100),
    list(
      shares = shares,
      owners = rep(1L, 59),
      variances = 3,
      kinds = 1L,
      promises = 1,
      pooling = 1,
      noise = 2
    ),
    0
  )
  expect_close(found$slopes, solve(penalised, colSums(z)))
  expect_close(found$df, sum(diag(solve(penalised, crossprod(z)))[-1]))
})

test_that("a curve and an interaction are found, named and fitted", {
  expect_lt(off_by(predict(better, test), test$mean), 0.15)
  changes <- as.data.frame(better)
  expect_setequal(
    paste(changes$change, changes$variable)[1:2],
    c("curve a", "interaction b:g")
  )
  expect_equal(sum(changes$gain), 1 - better$rmse[[2]] / better$rmse[[1]])
  expect_equal(evaluate(better)$rmse[[2]], better$rmse[[2]])
  expect_equal(better$rmse[[2]], evaluate(better, test)$rmse, tolerance = 0.1)
  expect_match(printed(better), "interaction")
  expect_no_match(printed(summary(better)), "p =|Pr\\(")
  expect_draws(plot(better))
  expect_error(coef(better), class = "whylm_error_no_algebra")
})

test_that("held-out errors are those of searches without the fold", {
  folds <- rep_len(1:2, 400)
  found <- held_out(
    better,
    training_block(better),
    new_validation("cross-validation", folds)
  )
  half <- improve(fit_ols(bent_formula, train[folds == 2, ]))
  other <- train[folds == 1, ]
  expect_close(found$errors[folds == 1], other$y - predict(half, other))
})

test_that("no three variables act together", {
  corners <- expand.grid(a = c(-1, 1.5), b = c(-1, 1), g = c("u", "w"), c = 0)
  signs <- c(outer(outer(c(1, -1), c(1, -1)), c(1, -1)))
  expect_lt(abs(sum(signs * predict(better, corners))), 1e-10)
})

test_that("scores are Shapley's, and add up", {
  start <- test[1, ]
  row <- test[test$g != start$g, ][1, ]
  names <- c("a", "b", "c", "g")
  orders <- as.matrix(expand.grid(rep(list(1:4), 4)))
  orders <- orders[apply(orders, 1, anyDuplicated) == 0, ]
  steps <- apply(orders, 1, function(order) {
    path <- start[rep(1, 5), ]
    for (k in 1:4) {
      path[-(1:k), names[order[[k]]]] <- row[[names[order[[k]]]]]
    }
    diff(predict(better, path))[order(order)]
  })
  expect_close(c(explain(better, row, start)$scores), rowMeans(steps))
  all <- explain(better, test)
  expect_close(all$bias + rowSums(all$scores), predict(better, test))
})

test_that("noise and lines leave the model as it is", {
  for (slope in c(0, 2)) {
    d <- transform(train, y = slope * (a + b) + y - mean)
    fit <- lm(bent_formula, d)
    expect_message(found <- improve(fit), class = "whylm_message_unchanged")
    expect_identical(found, fit)
  }
})

test_that("the seed is neither used nor changed", {
  withr::local_seed(5)
  seed <- .Random.seed
  again <- improve(fit_ols(bent_formula, train))
  expect_identical(.Random.seed, seed)
  expect_identical(predict(again, test), predict(better, test))
})

test_that("wild rows are not chased, and predictions do not run away", {
  d <- train
  d$y[1:3] <- d$y[1:3] + 40
  d$a[4] <- 200
  found <- improve(fit_ols(bent_formula, d))
  expect_lt(off_by(predict(found, test), test$mean), 0.2)
  expect_match(printed(found), "^Mend the data first")
  far <- data.frame(a = c(1e3, -1e9), b = c(1e6, -1e3), c = 1e4, g = "u")
  expect_lt(max(abs(predict(found, far))), 3 * max(abs(train$y)))
})

test_that("a log is undone without bias", {
  grow <- function(d) transform(d, y = exp(a + 0.5 * c + 2 * (y - mean)))
  found <- improve(fit_ols(y ~ a + c, grow(bent_data(1500, 3))))
  expect_true("log" %in% as.data.frame(found)$change)
  # Undone alone, it would be 16% too low.
  truth <- exp(test$a + 0.5 * test$c + 0.6^2 / 2)
  expect_equal(mean(predict(found, test) / truth), 1, tolerance = 0.07)
  scores <- explain(found, test)
  expect_close(scores$bias + rowSums(scores$scores), predict(found, test))
})

test_that("rows with gaps are used and predicted", {
  gappy <- function(d) {
    transform(d, y = y + 2 * (c > 0.8), c = replace(c, c > 0.8, NA))
  }
  d <- gappy(train)
  d$g[1:9] <- NA
  d$y[10] <- NA
  found <- improve(fit_ols(bent_formula, d, subset = -20))
  expect_equal(nobs(found), 398)
  new <- gappy(test)
  expect_lt(off_by(predict(found, new), new$y), 0.45)
  new$g[1] <- "x"
  expect_warning(
    expect_false(anyNA(predict(found, new))),
    class = "whylm_warning_new_level"
  )
})

test_that("add admits columns, but no leak or identifier", {
  d <- transform(
    train[order(train$y), ],
    id = 1:400,
    twice = 2 * y,
    mean = NULL
  )
  d$name <- paste("case", d$id)
  fit <- fit_ols(y ~ a, d)
  expect_equal(colnames(explain(improve(fit))$scores), "a")
  found <- improve(fit, add = ~.)
  expect_setequal(colnames(explain(found)$scores), c("a", "b", "c", "g"))
  expect_lt(off_by(predict(found, test), test$mean), 0.15)
  expect_match(printed(found), "leak of the response: .*twice")
  expect_error(improve(fit, add = ~bb), class = "whylm_error_column")
  expect_error(improve(fit, add = "b"), class = "whylm_error_argument")
})

test_that("a short formula gives the same fit in lm()", {
  found <- improve(fit_ols(bent_formula, train), max_terms = 5)
  expect_lte(length(labels(terms(formula(found)))), 5)
  pasted <- lm(as.formula(deparse1(formula(found))), train)
  expect_close(predict(found, test), predict(pasted, test))
  expect_close(coef(found), coef(pasted))
  expect_lt(off_by(predict(found, test), test$mean), 0.4)
  expect_draws(plot(found))
})

test_that("weights count, and a zero weight is a deleted row", {
  spoiled <- transform(train, y = y + (a > 0) * (1:400 > 300), w = 1:400 <= 300)
  found <- improve(fit_ols(bent_formula, spoiled, weights = w + 0))
  same <- improve(fit_ols(bent_formula, train[1:300, ]))
  expect_close(predict(found, test), predict(same, test))
  slight <- improve(fit_ols(bent_formula, spoiled, weights = w + 0.001))
  expect_lt(off_by(predict(slight, test), test$mean), 0.2)
})

test_that("what only tells clusters apart is no improvement", {
  withr::local_seed(1)
  site <- rep(1:25, each = 16)
  d <- data.frame(site, x = rnorm(25)[site], z = rnorm(400))
  d$y <- d$z + rnorm(25)[site] + rnorm(400, sd = 0.3)
  expect_s3_class(improve(fit_ols(y ~ x + z, d)), "whylm_improved")
  expect_message(
    improve(fit_ols(y ~ x + z, d, vcov = ~site)),
    class = "whylm_message_unchanged"
  )
})

test_that("a series gets its seasons, and keeps its trend", {
  withr::local_seed(1)
  t <- 1:1500
  d <- data.frame(day = as.Date("2020-01-01") + t)
  d$mean <- t / 300 + sin(2 * pi * t / 365.25) + (format(d$day, "%u") > "5")
  d$y <- d$mean + rnorm(1500, sd = 0.3)
  found <- improve(fit_ols(y ~ day, d[1:1200, ], vcov = "HAC"))
  expect_equal(evaluate(found)$set[[2]], "rolling origin")
  expect_true(all(c("season", "weekday") %in% as.data.frame(found)$change))
  expect_lt(off_by(predict(found, d[-1:-1200, ]), d$mean[-1:-1200]), 0.15)
  expect_draws(plot(found))
})

test_that("probabilities and rates are improved on the scale of their link", {
  withr::local_seed(1)
  d <- bent_data(1500, 4)
  d$hit <- factor(runif(1500) < plogis(2 * d$mean), labels = c("no", "yes"))
  d$time <- runif(1500, 1, 5)
  d$count <- rpois(1500, d$time * exp(d$mean / 2))
  odds <- improve(glm(hit ~ a + b + c + g, binomial, d))
  expect_lt(off_by(predict(odds, test), plogis(2 * test$mean)), 0.07)
  expect_equal(levels(predict(odds, test, type = "class")), c("no", "yes"))
  expect_draws(plot(odds))
  rates <- improve(fit_glm(
    count ~ a + b + c + g + offset(log(time)),
    d,
    poisson
  ))
  eta <- predict(rates, transform(test, time = 10), type = "link")
  expect_lt(off_by(eta, log(10) + test$mean / 2), 0.13)
})

test_that("tall data gets its slopes from every row", {
  d <- bent_data(60000, 5, sd = 2)
  found <- improve(fit_ols(y ~ a + c, d))
  # The search's sample alone would leave their means apart.
  expect_lt(abs(mean(residuals(found))), 2e-3)
  expect_lt(off_by(predict(found, test), sin(2 * test$a) + test$c / 2), 0.06)
  expect_equal(evaluate(found)$n, c(60000, 60000))
})

test_that("update() and an audit's fix improve the model again", {
  d <- train
  d$c[1:30] <- -99
  fit <- improve(fit_ols(bent_formula, d))
  found <- audit(fit, data = d[all.vars(bent_formula)])
  expect_equal(found$cause[[1]], "missing code")
  eval(parse(text = found$fix[[1]]))
  expect_s3_class(fit, "whylm_improved")
  expect_lt(off_by(predict(fit, test), test$mean), 0.16)
})

test_that("what cannot be improved is refused", {
  fit <- fit_ols(bent_formula, train)
  expect_error(improve(fit, max_terms = 0), class = "whylm_error_argument")
  expect_error(
    improve(wrap_model(fit, test, "y")),
    class = "whylm_error_no_algebra"
  )
})

test_that("effects of gaps get no credit for the rows without gaps", {
  fit <- fit_glm(disease ~ . - num - set, heart)
  changes <- as.data.frame(improve(fit))
  expect_lt(max(changes$gain[changes$change == "missing values"]), 1e-6)
  expect_gt(changes$gain[changes$change == "steadier lines"], 0.005)
})

test_that("an improved count does not run away where effects add up", {
  withr::local_seed(1)
  d <- data.frame(a = runif(600), b = runif(600))
  d <- d[d$a + d$b < 1.1, ]
  d$y <- rpois(nrow(d), exp(4 * d$a^2 + 4 * d$b^2))
  better <- improve(fit_glm(y ~ a + b, d, poisson))
  corner <- predict(better, data.frame(a = 1, b = 1), type = "response")
  expect_s3_class(better, "whylm_improved")
  expect_lt(corner, 1.5 * max(d$y))
})
