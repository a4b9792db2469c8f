formulas <- list(
  y ~ x,
  y ~ 1,
  y ~ x * z + g,
  y ~ g * h + flag,
  y ~ 0 + x + g + h,
  y ~ x:g + k,
  y ~ g / x,
  y ~ poly(z, 3) * h + log(z),
  y ~ ordered(g) + I(x^2):flag,
  y ~ g:h + x,
  y ~ splines::ns(z, 3):g + g,
  y ~ factor(k + 20 * flag) + x + g,
  y ~ cbind(x, z) + offset(o),
  y ~ . - w - o
)

test_that("formulas give lm's fit on every kernel", {
  d <- random_data(700)
  for (kernel in core_kernel_names()) {
    withr::local_options(whylm.kernel = kernel)
    for (formula in formulas) {
      ours <- fit_ols(formula, d, weights = w)
      theirs <- lm(formula, d, weights = w)
      expect_same_fit(ours, theirs)
      expect_equal(fitted(ours), fitted(theirs))
      expect_equal(residuals(ours), residuals(theirs))
    }
  }
})

test_that("random shapes match lm, bit-identically at 1, 2 and 5 threads", {
  withr::local_seed(2)
  shapes <- list(c(5, 3), c(33, 1), c(385, 37), c(2000, 130), c(40001, 9))
  for (kernel in core_kernel_names()) {
    for (shape in shapes) {
      x <- matrix(rnorm(prod(shape)), shape[[1]])
      y <- x[, 1] + rnorm(shape[[1]])
      results <- lapply(c(1, 2, 5), function(threads) {
        withr::local_options(whylm.kernel = kernel, whylm.threads = threads)
        fit <- fit_ols(x, y)
        list(coef(fit), vcov(fit), vcov(fit, vcov = "HC1"), residuals(fit))
      })
      expect_close(results[[1]][1:2], list(coef(lm(y ~ x)), vcov(lm(y ~ x))))
      expect_identical(results[[2]], results[[1]])
      expect_identical(results[[3]], results[[1]])
    }
  }
})

test_that("a wide factor is fitted exactly, with what it absorbs dropped", {
  d <- random_data(20000)
  d$site <- factor(seq_len(20000) %% 60)
  d$altitude <- sin(as.integer(d$site))
  formula <- y ~ x + site + altitude + g + x:g
  fits <- lapply(c(1, 5), function(threads) {
    withr::local_options(whylm.threads = threads)
    fit_ols(formula, d, weights = w)
  })
  expect_same_fit(fits[[1]], lm(formula, d, weights = w))
  expect_identical(coef(fits[[1]]), coef(fits[[2]]))
  expect_same_fit(fit_ols(y ~ 0 + site + x, d), lm(y ~ 0 + site + x, d))
})

test_that("subset, offset, na.action and contrasts work as in lm", {
  d <- random_data()
  d$x[c(3, 9)] <- NA
  d$g[20] <- NA
  arguments <- alist(
    y ~ x + g + h,
    d,
    subset = z > 2 | is.na(x),
    offset = o,
    na.action = na.exclude,
    contrasts = list(g = "contr.sum", h = matrix(c(-1, 1)))
  )
  ours <- do.call("fit_ols", arguments)
  theirs <- do.call("lm", arguments)
  expect_same_fit(ours, theirs)
  expect_equal(residuals(ours), residuals(theirs))
  expect_equal(predict(ours), predict(theirs))
  expect_same_fit(
    fit_ols(y ~ x + g, d, subset = c(1:50, 1:5)),
    lm(y ~ x + g, d, subset = c(1:50, 1:5))
  )
  first_half <- function(frame) na.omit(frame[1:100, ])
  expect_same_fit(
    fit_ols(y ~ x, d, na.action = first_half),
    lm(y ~ x, d, na.action = first_half)
  )
})

test_that("variables may come from the workspace or a list", {
  d <- random_data()
  x <- d$x
  y <- d$y
  none <- NULL
  power <- 2
  expect_same_fit(fit_ols(y ~ I(x^power), weights = none), lm(y ~ I(x^power)))
  expect_same_fit(
    fit_ols("y ~ x", list(y = y, x = -x)),
    lm(y ~ x, list(x = -x))
  )
  expect_same_fit(d |> fit_ols(formula = y ~ z), lm(y ~ z, d))
})

test_that("a matrix gets an intercept unless it has one or is told not to", {
  d <- random_data()
  x <- as.matrix(d[c("x", "z")])
  expect_same_fit(fit_ols(x, d$y, weights = d$w), lm(y ~ x + z, d, weights = w))
  expect_same_fit(
    fit_ols(x = x, y = d$y, intercept = FALSE),
    lm(y ~ 0 + x + z, d)
  )
  expect_same_fit(fit_ols(model.matrix(~ x + g, d), d$y), lm(y ~ x + g, d))
  expect_same_fit(fit_ols(d[c("x", "g")], d$y), lm(y ~ x + g, d))
  expect_named(coef(fit_ols(unname(x), d$y)), c("(Intercept)", "x1", "x2"))
  expect_refusal(fit_ols(x, d$y[-1]), "argument", "200 by 2.*199 values")
})

test_that("two classes are coded as printed", {
  d <- random_data()
  by_factor <- fit_ols(h ~ x, d)
  expect_same_fit(by_factor, lm(ifelse(h == "v", 1, -1) ~ x, d))
  expect_match(printed(by_factor), "u = -1, v = \\+1")
  by_flag <- fit_ols(flag ~ x, d)
  expect_same_fit(by_flag, lm(flag ~ x, d))
  expect_equal(predict(by_flag, type = "class"), fitted(by_flag) > 0.5)
  by_number <- fit_ols(I(3 + 4 * (x > 0)) ~ x, d)
  expect_close(
    predict(by_number, type = "class"),
    ifelse(fitted(by_number) > 5, 7, 3)
  )
})

test_that("bad arguments are named, with the fix", {
  d <- random_data()
  expect_refusal(fit_ols(y ~ x, d, wieghts = w), "argument", "wieghts.*weights")
  expect_refusal(fit_ols(y ~ x, d, singular = "no"), "argument", "min_norm")
  expect_refusal(fit_ols(y ~ x, d, vcov = "HC9"), "argument", "HC3")
  expect_refusal(fit_ols(~x, d), "argument", "response")
  expect_refusal(fit_ols(y ~ x, 3), "argument", "data frame")
  expect_refusal(fit_ols(y ~ y + x, d), "argument", "both sides")
  expect_refusal(fit_ols(y ~ 0, d), "argument", "no columns")
  expect_refusal(fit_ols(), "argument", "formula")
  expect_refusal(fit_ols(y ~ x, d, weights = x), "column", "weights.*negative")
  expect_refusal(fit_ols(y ~ x, d, weights = g), "argument", "weights")
  expect_refusal(fit_ols(y ~ x, d, weights = 1:3), "column", "3 values for 200")
  expect_refusal(fit_ols(y ~ x, d, subset = 500), "argument", "subset")
  expect_refusal(
    fit_ols(y ~ g, d, contrasts = list(q = 1)),
    "argument",
    "contrasts"
  )
  expect_refusal(summary(fit_ols(y ~ x, d), vocv = 1), "argument", "vocv")
  withr::local_options(whylm.threads = 0)
  expect_refusal(fit_ols(y ~ x, d), "argument", "whylm.threads")
})

test_that("a damaged fit is refused, not dereferenced", {
  fit <- fit_ols(y ~ x + g, random_data())
  fit$solution$triangle <- diag(2)
  expect_refusal(predict(fit, se.fit = TRUE), "object", "damaged")
})
