for (name in c("binomial", "poisson")) {
  family <- get(name)()

  test_that(paste("the", name, "lasso is optimal on every shape of data"), {
    # Tall data shares readings between lambdas, and wide data screens columns.
    for (shape in list(c(200, 12), c(2600, 8), c(40, 2200), c(50, 1))) {
      d <- glm_lasso_problem(shape[[1]], shape[[2]], name, rho = 0.9)
      fit <- fit_lasso(d$x, d$y, family = name, nlambda = 40)
      expect_lt(worst_violation(fit, d$x, d$y, family = family), 1e-6)
      expect_lt(max(fit$optimality), 1e-6)
      expect_equal(fit$n_features[[1]], 0)
    }
  })

  test_that(paste("the", name, "path starts with no feature"), {
    for (seed in 1:12) {
      d <- glm_lasso_problem(3000, 20, name, seed = seed)
      fit <- fit_lasso(d$x, d$y, family = name, nlambda = 30)
      expect_equal(fit$n_features[[1]], 0)
    }
  })

  test_that(paste("the", name, "lasso equals a tight glmnet"), {
    skip_if_not_installed("glmnet")
    d <- glm_lasso_problem(150, 8, name)
    withr::local_seed(2)
    w <- runif(150, 0.2, 3)
    o <- rnorm(150, sd = 0.3)
    factors <- c(0, 2, rep(1, 6))
    folds <- rep_len(1:4, 150)
    for (alpha in c(1, 0.4)) {
      for (standardize in c(TRUE, FALSE)) {
        shared <- list(
          d$x,
          d$y,
          family = name,
          alpha = alpha,
          weights = w,
          offset = o,
          penalty.factor = factors,
          standardize = standardize
        )
        ours <- do.call(cv_lasso, c(shared, list(folds = folds, nlambda = 12)))
        # Newer releases prefer `control`, which older ones lack.
        grid <- suppressWarnings(do.call(
          glmnet::glmnet,
          c(shared, thresh = 1e-15)
        ))$lambda
        expect_close(ours$lambda[[1]], grid[[1]], 1e-4)
        tight <- list(foldid = folds, lambda = ours$lambda, thresh = 1e-15)
        theirs <- suppressWarnings(do.call(glmnet::cv.glmnet, c(shared, tight)))
        path <- theirs$glmnet.fit
        expect_close(coef(ours, ours$lambda), as.matrix(coef(path)), 1e-5)
        expect_close(ours$explained_deviance, path$dev.ratio, 1e-5)
        expect_close(ours$cv_deviance, theirs$cvm, 1e-5)
        expect_close(ours$cv_deviance_se, theirs$cvsd, 1e-4)
      }
    }
  })

  test_that(paste("the", name, "lasso selects whole terms, and k of them"), {
    d <- random_data(300)
    d$site <- factor(rep_len(1:11, 300))
    d$y <- glm_lasso_problem(300, 3, name)$y
    formula <- y ~ x + g + site + poly(z, 3)
    x <- model.matrix(formula, d)
    for (alpha in c(1, 0.5, 0)) {
      fit <- fit_lasso(
        formula,
        d,
        family = name,
        alpha = alpha,
        weights = w,
        offset = o / 4,
        nlambda = 20
      )
      groups <- attr(x, "assign")[-1]
      expect_lt(
        worst_violation(
          fit,
          x[, -1],
          d$y,
          d$w,
          alpha,
          groups,
          1,
          family,
          d$o / 4
        ),
        1e-6
      )
    }
    two <- fit_lasso(formula, d, k = 2, family = name)
    expect_length(unique(groups[coef(two)[-1] != 0]), 2)
    above <- 1.001 * two$lambda_range[[2]]
    expect_equal(glance(two, lambda = above)$n_features, 1)
  })
}

for (name in c("binomial", "poisson")) {
  family <- get(name)()

  test_that(paste("sparse columns give the dense", name, "lasso"), {
    skip_if_not_installed("Matrix")
    d <- glm_lasso_problem(200, 12, name)
    d$x[, 1:9][abs(d$x[, 1:9]) < 1.4] <- 0
    d$x[, 12] <- d$x[, 12] + 1e6
    sparse <- Matrix::Matrix(d$x, sparse = TRUE)
    fits <- lapply(list(d$x, sparse), function(x) {
      cv_lasso(x, d$y, rep_len(1:3, 200), family = name, nlambda = 15)
    })
    expect_close(fitted(fits[[2]], 0.01), fitted(fits[[1]], 0.01), 1e-7)
    expect_close(fits[[2]]$cv_deviance, fits[[1]]$cv_deviance, 1e-6)
  })

  test_that(paste("the", name, "lasso without a penalty is glm()"), {
    d <- as.data.frame(glm_lasso_problem(120, 3, name))
    d$w <- rep_len(0:3, 120)
    for (formula in c(y ~ . - w, y ~ 0 + x.x1 + offset(x.x2 / 2))) {
      theirs <- glm(formula, family, d, weights = w, epsilon = 1e-13)
      ours <- fit_lasso(formula, d, lambda = 0, family = family, weights = w)
      expect_close(coef(ours)[names(coef(theirs)), ], coef(theirs))
      expect_close(fitted(ours), fitted(theirs))
      expect_close(predict(ours, d, type = "link"), predict(theirs, d))
      expect_close(residuals(ours), residuals(theirs))
      for (type in c("response", "pearson")) {
        expect_close(
          residuals(ours, type = type)[d$w > 0],
          residuals(theirs, type)[d$w > 0]
        )
      }
      expect_close(
        glance(ours)$dev.ratio,
        1 - theirs$deviance / theirs$null.deviance
      )
    }
  })

  test_that(paste("any lambda of the", name, "lasso is solved"), {
    d <- glm_lasso_problem(80, 5, name)
    path <- fit_lasso(d$x, d$y, family = name, nlambda = 4)
    lambda <- c(0.013, 50, 2e-6)
    direct <- fit_lasso(d$x, d$y, lambda, family = name)
    expect_close(coef(path, lambda), coef(direct), 1e-8)
    expect_lt(worst_violation(direct, d$x, d$y, family = family), 1e-6)
    expect_close(
      predict(direct, d$x),
      family$linkinv(cbind(1, d$x) %*% coef(direct))
    )
    expect_equal(residuals(direct)[, 3], residuals(direct, lambda[[3]]))
  })

  test_that(paste("threads do not change the", name, "lasso"), {
    d <- glm_lasso_problem(7000, 20, name)
    fits <- lapply(1:2, function(threads) {
      withr::local_options(whylm.threads = threads)
      fit <- cv_lasso(
        d$x,
        d$y,
        rep_len(1:2, 7000),
        family = name,
        nlambda = 20,
        lambda.min.ratio = 0.05
      )
      unclass(fit)[c("beta", "cv_deviance")]
    })
    expect_identical(fits[[1]], fits[[2]])
  })

  test_that(paste("a", name, "refit is a glm with no tests"), {
    d <- as.data.frame(glm_lasso_problem(120, 6, name))
    lasso <- fit_lasso(y ~ ., d, k = 2, family = name)
    fit <- refit(lasso)
    expect_s3_class(fit, "whylm_glm")
    expect_close(coef(fit), coef(glm(formula(fit), family, d)), 1e-7)
    expect_equal(nobs(fit), 120)
    smaller <- update(fit, . ~ . - x.x1)
    withheld <- c(
      tidy(fit)$p.value,
      tidy(smaller)$p.value,
      confint(fit),
      vcov(fit),
      AIC(fit),
      anova(fit, test = "Rao")[["Pr(>F)"]],
      anova(smaller, fit)[["Pr(>F)"]]
    )
    expect_true(all(is.na(withheld)))
    # The selection is made again without each fold.
    formula <- y ~ . + offset(x.x6 / 3)
    fit <- refit(fit_lasso(formula, d, k = 2, family = name))
    folds <- rep_len(1:3, 120)
    errors <- unlist(lapply(1:3, function(fold) {
      chosen <- refit(fit_lasso(
        formula,
        d[folds != fold, ],
        k = 2,
        family = name
      ))
      test <- d[folds == fold, ]
      test$y - predict(chosen, test, type = "response")
    }))
    expect_close(evaluate(fit, folds = folds)$mse[[2]], mean(errors^2), 1e-7)
  })
}

test_that("classes, proportions and trials are the same binomial data", {
  d <- data.frame(x = c(1, 2, 4, 7), z = c(1, 0, 0, 1), s = c(1, 4, 3, 9))
  d$f <- c(8, 5, 4, 2)
  single <- d[rep(c(1:4, 1:4), c(d$s, d$f)), ]
  single$y <- rep(c("yes", "no"), c(sum(d$s), sum(d$f)))
  fit <- function(...) fit_lasso(..., lambda = 0.02, family = "binomial")
  classes <- fit(y ~ x + z, single)
  trials <- fit(cbind(s, f) ~ x + z, d)
  shares <- fit_lasso(
    s / (s + f) ~ x + z,
    d,
    0.02,
    family = "binomial",
    weights = s + f
  )
  coded <- fit(1 + (y == "yes") ~ x + z, single)
  for (other in list(trials, shares, coded)) {
    expect_close(coef(other), coef(classes), 1e-8)
    expect_close(coef(other, 0.05), coef(classes, 0.05), 1e-8)
    expect_close(coef(refit(other)), coef(refit(classes)), 1e-7)
  }
  expect_equal(
    as.character(predict(classes, d, type = "class")),
    unname(ifelse(predict(classes, d) > 0.5, "yes", "no"))
  )
})

test_that("folds are stratified, and three events are enough", {
  withr::local_seed(1)
  x <- lasso_problem(90, 5)$x
  for (family in c("binomial", "poisson")) {
    y <- rep(c(1, 0), c(20, 70))
    fit <- cv_lasso(x, y, family = family, nlambda = 5)
    expect_equal(c(table(fit$folds, y)), rep(c(7, 2), each = 10))
    for (events in c(3, 1)) {
      y <- rep(c(1, 0), c(events, 90 - events))
      fit <- expect_silent(cv_lasso(x, y, family = family, nlambda = 20))
      expect_length(unique(fit$folds[y == 1]), events)
      expect_true(all(is.finite(fit$cv_deviance)))
    }
  }
  y <- rep(c(1, 0), c(3, 87))
  found <- stability(fit_lasso(x, y, k = 2, family = "binomial"), splits = 10)
  expect_equal(found$p_value, rep(1, 5))
})

test_that("a penalty keeps separated data finite, and none is refused", {
  d <- lasso_problem(60, 3)
  y <- d$x[, 1] > 0
  path <- expect_silent(fit_lasso(d$x, y, family = "binomial"))
  tiny <- expect_silent(fit_lasso(d$x, y, 1e-7, family = "binomial"))
  for (fit in list(path, tiny)) {
    expect_lt(worst_violation(fit, d$x, y, family = binomial()), 1e-6)
  }
  expect_equal(coef(refit(path, k = 1))[["x1"]], Inf)
  expect_true(all(is.na(c(
    tidy(refit(path, k = 1))$p.value,
    confint(refit(path, k = 1))
  ))))
  expect_error(coef(path, lambda = 0), "x1", class = "whylm_error_separation")
  expect_error(
    fit_lasso(d$x, y, family = "binomial", unpenalised = "x1"),
    class = "whylm_error_separation"
  )
  expect_error(
    fit_lasso(d$x, 0 * y, family = "poisson"),
    "same outcome",
    class = "whylm_error_separation"
  )
})

test_that("an unpenalised level without events gives the limiting fit", {
  d <- as.data.frame(glm_lasso_problem(100, 2, "poisson"))
  d$closed <- rep(1:0, c(10, 90))
  d$y[1:10] <- 0
  fit <- function(rows, lambda) {
    fit_lasso(
      y ~ .,
      d[rows, ],
      lambda,
      family = "poisson",
      standardize = FALSE,
      unpenalised = ~closed
    )
  }
  expect_warning(
    all <- fit(1:100, 0.09),
    "closed",
    class = "whylm_warning_separation"
  )
  expect_close(coef(all)[1:3], coef(fit(11:100, 0.1))[1:3], 1e-7)
})

test_that("stability() finds a separating feature, and not overdispersion", {
  withr::local_seed(3)
  x <- lasso_problem(120, 8, rho = 0)$x
  found <- stability(
    fit_lasso(x, x[, 2] > 0, k = 1, family = "binomial"),
    splits = 10
  )
  expect_equal(found$feature[found$p_value < 0.05], "x2")
  counts <- rnbinom(120, size = 1, mu = 200)
  noise <- fit_lasso(x, counts, k = 2, family = "poisson")
  expect_gt(min(stability(noise, splits = 10)$p_value), 0.05)
  counts <- rpois(120, exp(1 + x[, 3]))
  signal <- fit_lasso(x, counts, k = 2, family = "poisson")
  id <- rep(1:40, 3)
  for (vcov in list("HC3", ~id)) {
    found <- stability(signal, splits = 10, vcov = vcov)
    expect_equal(found$feature[found$p_value < 0.05], "x3")
  }
})

test_that("results speak of deviance, probabilities and rates", {
  withr::local_seed(1)
  fit <- cv_lasso(disease ~ age + cp + ca, heart, 3, family = "binomial")
  expect_match(printed(fit), "probability that disease is yes.*Mean deviance")
  expect_match(printed(summary(fit)), "Training deviance explained: 0")
  expect_named(
    glance(fit),
    c(
      c("lambda", "n_features", "dev.ratio", "optimality"),
      c("cv_deviance", "cv_deviance_se", "nobs")
    )
  )
  expect_close(augment(fit)$.resid, residuals(fit, type = "response"))
  counts <- fit_lasso(carb ~ hp + wt, mtcars, family = "poisson")
  expect_match(printed(counts), "rate of carb.*deviance explained")
  skip_if_not_installed("ggplot2")
  expect_equal(ggplot2::layer_data(plot(fit), 2)$y, fit$cv_deviance)
  expect_match(plot(counts)$labels$y, "rate ratio")
})

test_that("what a family cannot fit is refused", {
  expect_error(
    fit_lasso(carb ~ hp, mtcars, family = "binomial"),
    "`carb` is out of range",
    class = "whylm_error"
  )
  expect_error(
    fit_lasso(I(carb - 2) ~ hp, mtcars, family = "poisson"),
    "zero or more",
    class = "whylm_error"
  )
  for (family in list("Gamma", binomial("probit"), "logistic", 1)) {
    expect_error(
      fit_lasso(am ~ hp, mtcars, family = family),
      class = "whylm_error_argument"
    )
  }
  expect_error(
    cv_lasso(am ~ hp, chunks_of(mtcars, 10), family = "binomial"),
    "in memory",
    class = "whylm_error_streamed"
  )
})
