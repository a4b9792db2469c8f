# Shapley values by definition, with `background` standing in for absent
# variables.
brute_shapley <- function(fit, row, background, variables) {
  value <- function(present) {
    background[present] <- row[rep(1, nrow(background)), present, drop = FALSE]
    mean(predict(fit, background))
  }
  count <- length(variables)
  vapply(
    variables,
    function(variable) {
      others <- setdiff(variables, variable)
      sum(vapply(
        seq_len(2^(count - 1)) - 1,
        function(mask) {
          present <- others[bitwAnd(mask, 2^(seq_along(others) - 1)) > 0]
          (value(c(present, variable)) - value(present)) /
            (count * choose(count - 1, length(present)))
        },
        0
      ))
    },
    0
  )
}

test_that("bias and scores add up to the prediction, however they are cut", {
  d <- random_data()
  for (formula in list(y ~ x * g * z + offset(o), y ~ 0 + g + x, y ~ 1)) {
    fit <- fit_ols(formula, d, weights = w)
    for (baseline in list("mean", "zero", d[9, ])) {
      for (by in c("variable", "term", "column")) {
        found <- explain(fit, d, baseline = baseline, by = by)
        expect_equal(found$bias + rowSums(found$scores), fitted(fit))
        expect_equal(found$prediction, fitted(fit))
      }
    }
    expect_equal(explain(fit)$bias, weighted.mean(fitted(fit), d$w))
  }
})

test_that("scores and standard errors match predict(type = 'terms')", {
  d <- random_data(1500)
  formula <- y ~ x + g + poly(z, 2) + factor(k)
  theirs <- predict(lm(formula, d), type = "terms", se.fit = TRUE)
  ours <- explain(fit_ols(formula, d))
  expect_equal(colnames(ours$scores), c("x", "g", "z", "k"))
  expect_close(ours$scores, theirs$fit)
  expect_close(ours$std_errors, theirs$se.fit)
  expect_close(ours$p_values, drop1(lm(formula, d), test = "F")[-1, "Pr(>F)"])
})

test_that("interactions are split by their Shapley values", {
  d <- random_data()
  formula <- y ~ x * g * z + I(x^2) + h:z
  theirs <- lm(formula, d)
  variables <- c("x", "g", "z", "h")
  expect_equal(
    explain(fit_ols(formula, d), d[3, ])$scores[1, ],
    brute_shapley(theirs, d[3, ], d, variables)
  )
  expect_equal(
    explain(theirs, d[3, ], baseline = d[8, ])$scores[1, ],
    brute_shapley(theirs, d[3, ], d[8, ], variables)
  )
})

test_that("an interaction's standard errors follow from its linearity", {
  d <- random_data()
  theirs <- lm(y ~ x * g, d)
  contrasts <- vapply(
    seq_along(coef(theirs)),
    function(j) {
      theirs$coefficients[] <- seq_along(coef(theirs)) == j
      brute_shapley(theirs, d[3, ], d, c("x", "g"))
    },
    numeric(2)
  )
  fit <- fit_ols(y ~ x * g, d, vcov = "HC3")
  expect_equal(
    explain(fit, d[3, ])$std_errors[1, ],
    sqrt(diag(contrasts %*% vcov(fit) %*% t(contrasts)))
  )
})

test_that("what is not estimable has no p mark or standard error", {
  d <- random_data()
  d$twice <- 2 * d$x
  for (singular in c("drop", "min_norm")) {
    found <- as.data.frame(explain(
      fit_ols(y ~ x + twice + z, d, singular = singular),
      d[1, ]
    ))
    expect_equal(found$significant, c(FALSE, FALSE, TRUE))
    expect_equal(is.na(found$std_error), c(TRUE, TRUE, FALSE))
  }
})

test_that("a listing shows marks, the sum, the class and the truth", {
  fit <- fit_ols(heart_formula, heart_train)
  found <- explain(fit, heart[247, ])
  expect_equal(found$threshold, 0.2 * sd(ifelse(heart_train$num > 0, 1, -1)))
  text <- printed(found)
  expect_match(text, "cp asymptomatic 0.308 0.059 * p", fixed = TRUE)
  expect_match(text, "bias -0.110 + scores -0.123 = -0.234", fixed = TRUE)
  expect_match(text, "predicted class: no; truth: yes (wrong)", fixed = TRUE)
  expect_match(printed(found, top = 3), "\\(8 others\\).*scores -0.123")
  expect_match(printed(explain(fit)), "272 rows")
  expect_named(
    as.data.frame(found),
    c(
      "row",
      "feature",
      "value",
      "score",
      "std_error",
      "p_value",
      "large",
      "significant"
    )
  )
  expect_draws(plot(found))
  expect_draws(plot(explain(fit)))
})

test_that("scores that cancel are pointed out with their net", {
  d <- random_data()
  d$twin <- d$x + 0.1 * d$o
  d$y <- 5 * d$x - 4.5 * d$twin + 0.1 * d$y
  found <- explain(fit_ols(y ~ x + twin + z, d), d[which.max(d$x), ])
  expect_match(printed(found), "x and twin move together.*net")

  d$third <- d$x + 0.1 * d$z
  d$y <- d$y + 4 * d$x - 4 * d$third
  found <- explain(fit_ols(y ~ x + twin + third, d), d[which.max(d$x), ])
  expect_match(printed(found), "x, twin and third move together")
})

test_that("a row with a missing value keeps its place", {
  d <- random_data()
  d$x[2] <- NA
  found <- explain(fit_ols(y ~ x + g, d, na.action = na.exclude))
  expect_equal(unname(is.na(found$prediction)), is.na(d$x))
  expect_match(
    printed(explain(fit_ols(y ~ x, d), d[1:2, ])),
    "Row 2 No prediction"
  )
})

test_that("explain() dispatches when dplyr masks it", {
  skip_if_not_installed("dplyr")
  fit <- fit_ols(mpg ~ wt, mtcars)
  from_user <- list2env(list(fit = fit), parent = globalenv())
  expect_equal(evalq(dplyr::explain(fit), from_user), explain(fit))
})
