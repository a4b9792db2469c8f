# `b` bends, `g` and `u` are left out, and `u` goes with `a`.
faulty_outcomes <- function(n = 1500, seed = 1) {
  withr::local_seed(seed)
  data <- data.frame(a = rnorm(n), b = rnorm(n), years = runif(n, 1, 5))
  data$g <- sample(letters[1:4], n, TRUE)
  data$u <- rnorm(n) + 0.6 * data$a
  lift <- data$g == "c"
  odds <- -1.5 + data$a + 0.5 * data$b^2 + 0.7 * data$u + 1.2 * lift
  list(
    events = cbind(data, y = rbinom(n, 1, plogis(odds))),
    counts = cbind(data, y = rpois(n, data$years * exp(0.5 * data$a + lift))),
    trials = cbind(data, y = rbinom(n, 20, plogis(data$a + lift)))
  )
}

tight_glm <- function(formula, family, data) {
  glm(formula, family, data, control = list(epsilon = 1e-13, maxit = 100))
}

test_that("slices of a glm are given in probabilities and rates", {
  sets <- faulty_outcomes()
  counts <- sets$counts
  fit <- glm(y ~ a + b + offset(log(years)), poisson, counts)
  slices <- find_slices(fit)
  inside <- counts$g == "c"
  expect_equal(slices$rule[[1]], "g == \"c\"")
  expect_equal(slices$observed[[1]], mean(counts$y[inside]))
  expect_equal(slices$predicted[[1]], mean(fitted(fit)[inside]))
  expect_output(print(slices), "the model's rate is")

  fit <- fit_glm(cbind(y, 20 - y) ~ a, sets$trials, family = binomial)
  new <- faulty_outcomes(600, seed = 2)$trials
  inside <- new$g == "c"
  slices <- find_slices(fit, new)
  expect_equal(slices$rule[[1]], "g == \"c\"")
  expect_equal(slices$observed[[1]], mean(new$y[inside]) / 20)
  expect_equal(
    slices$predicted[[1]],
    mean(predict(fit, new[inside, ], type = "response"))
  )
  expect_output(print(slices), "the model's probability is")
})

test_that("a sound glm seldom raises an alarm", {
  withr::local_seed(3)
  alarms <- replicate(15, {
    data <- data.frame(a = rnorm(400), b = rnorm(400), c = runif(400))
    fits <- list(
      fit_glm(y ~ a, cbind(data, y = rbinom(400, 1, plogis(data$a - 2)))),
      fit_glm(y ~ a, cbind(data, y = rpois(400, exp(data$a - 1))), poisson)
    )
    vapply(
      fits,
      function(fit) {
        c(
          nrow(find_slices(fit)) > 0,
          any(diagnose(fit)$alarm),
          any(suggest_terms(fit)$helps)
        )
      },
      logical(3)
    )
  })
  expect_lt(max(apply(alarms, 1, mean)), 0.2)
})

test_that("suggested terms for a glm have nearly the errors of refits", {
  data <- faulty_outcomes(300)$events
  left_out <- function(formula) {
    errors <- vapply(
      seq_len(nrow(data)),
      function(i) {
        fit <- glm(formula, binomial, data[-i, ])
        data$y[[i]] - predict(fit, data[i, ], type = "response")
      },
      0
    )
    sqrt(mean(errors^2))
  }
  found <- suggest_terms(fit_glm(y ~ a + b, data))
  expect_equal(attr(found, "current"), left_out(y ~ a + b), tolerance = 1e-3)
  expect_equal(
    found$loo_rmse[found$term == "u"],
    left_out(y ~ a + b + u),
    tolerance = 0.01
  )
  expect_output(print(found), "one-step")
  found <- suggest_terms(fit_glm(y ~ a + b, faulty_outcomes()$events))
  expect_setequal(found$term[found$helps], c("I(b^2)", "g", "u"))
})

test_that("a glm's largest deletions and its flip are those of refits", {
  data <- faulty_outcomes(200)$events
  fit <- fit_glm(y ~ a + b, data)
  row <- data.frame(a = 0.9, b = 0)
  without <- function(rows) {
    tight_glm(y ~ a + b, binomial, data[-as.integer(rows), ])
  }
  probability <- function(fit) unname(predict(fit, row, type = "response"))

  found <- influential_rows(fit, row)
  top <- head(as.data.frame(found), 8)
  expect_equal(unname(found$value), probability(fit))
  expect_equal(
    top$change,
    vapply(top$row, function(i) probability(without(i)), 0, USE.NAMES = FALSE) -
      probability(fit),
    tolerance = 1e-6
  )
  flip <- found$flip[[1]]
  expect_equal(flip$value, probability(without(flip$rows)), tolerance = 1e-6)
  expect_lt((flip$value - 0.5) * (found$value - 0.5), 0)

  flip <- influential_rows(fit, coefficient = "b")$flip[[1]]
  expect_equal(flip$value, coef(without(flip$rows))[["b"]], tolerance = 1e-6)
  expect_lt(flip$value * coef(fit)[["b"]], 0)
})

test_that("a glm's confounders are those of refits", {
  data <- faulty_outcomes()$events
  data$years[1:30] <- NA
  found <- confounders(fit_glm(y ~ a + b, data), "a")
  slope <- function(formula) {
    coef(summary(tight_glm(formula, binomial, data[-(1:30), ])))["a", ]
  }
  expect_equal(found$variable[[1]], "u")
  expect_equal(found$estimate[[1]], slope(y ~ a + b + u)[[1]])
  ends <- rbind(slope(y ~ a + b), slope(y ~ .))
  expect_equal(attr(found, "estimates")$estimate, ends[, 1])
  expect_equal(attr(found, "estimates")$std_error, ends[, 2], tolerance = 1e-6)
  expect_output(print(found), "log odds")
})

test_that("diagnose() judges a glm by its own family", {
  sets <- faulty_outcomes()
  alarms <- function(fit) with(diagnose(fit), check[alarm])
  expect_equal(alarms(fit_glm(y ~ a + b, sets$events)), "linearity")
  formula <- y ~ a + offset(log(years))
  fit <- fit_glm(formula, sets$counts, poisson)
  expect_equal(alarms(fit), "constant variance")
  expect_output(print(diagnose(fit)), "negbin")
  expect_length(alarms(update(fit, vcov = "HC3")), 0)
  expect_length(alarms(update(fit, . ~ . + g)), 0)
})

test_that("why() weighs a count by its own noise", {
  data <- faulty_outcomes()$counts
  formula <- y ~ a + g + offset(log(years))
  slipped <- which(data$y == 6)[[1]]
  data$y[[slipped]] <- 60
  found <- why(fit_glm(formula, data, poisson))
  expect_equal(found$row[[1]], as.character(slipped))
  expect_equal(found$verdict[[1]], "one-off")
  others <- tight_glm(formula, poisson, data[-slipped, ])
  expect_equal(
    found$numbers$prediction[[1]],
    unname(predict(others, data[slipped, ], type = "response")),
    tolerance = 0.01
  )

  new <- faulty_outcomes(400, seed = 2)$counts
  found <- as.data.frame(why(fit_glm(formula, data[-slipped, ], poisson), new))
  covered <- mean(found$lower <= new$y & new$y <= found$upper)
  expect_true(covered > 0.92 && covered < 0.99)
  expect_gte(min(found$lower), 0)
  expect_lt(mean(found$verdict == "one-off"), 0.01)
})

test_that("why() names the term that a logistic fit lacks", {
  data <- faulty_outcomes()$events
  fit <- fit_glm(y ~ a + b + g + u, data)
  row <- data.frame(a = 0, b = 2.8, years = 2, g = "a", u = 0, y = 1)
  found <- why(fit, row)
  expect_equal(found$verdict, "systematic")
  expect_equal(c(found$cause, found$variable), c("curve", "b"))
  expect_output(print(found), "Predicted probability")
})

test_that("the tools set separated rows aside, and say so", {
  data <- faulty_outcomes(600)$events
  data$rare <- data$years > 4.8
  data$y[data$rare] <- 0
  fit <- fit_glm(y ~ a + b + rare, data)
  rest <- fit_glm(y ~ a + b, data[!data$rare, ])
  expect_output(print(diagnose(fit)), paste(sum(data$rare), "rows that"))
  expect_equal(diagnose(fit)$status, diagnose(rest)$status)
  expect_equal(
    influential_rows(fit, coefficient = "b")$changes,
    influential_rows(rest, coefficient = "b")$changes,
    tolerance = 1e-6
  )
  asked <- data[which(data$rare)[1:2], ]
  asked$y[[2]] <- 1
  expect_equal(why(fit, asked)$numbers$prediction, c(0, 0))

  apart <- data.frame(x = 1:20, y = rep(0:1, each = 10))
  expect_error(why(fit_glm(y ~ x, apart)), class = "whylm_error_exact_fit")
})

test_that("the tools take a logistic lasso, and shifts are in log odds", {
  data <- faulty_outcomes()$events
  fit <- fit_lasso(y ~ a + b + years, data, k = 1, family = binomial)
  found <- suggest_terms(fit)
  expect_true(all(c("g", "u") %in% found$term[found$helps]))

  fit <- fit_glm(y ~ a + b, data)
  moved <- check_data(fit, transform(data, a = a + 0.5))
  expect_equal(attr(moved, "shift")[["a"]], 0.5 * coef(fit)[["a"]])
  expect_output(print(moved), "log odds")
})
