# The covariance that the random effects give between rows `a` and rows `b`.
random_covariance <- function(varcor, a, b = a) {
  parts <- Map(
    function(covariance, group) {
      columns <- function(d) {
        cbind("(Intercept)" = 1, t = d$t)[, rownames(covariance), drop = FALSE]
      }
      level <- function(d) do.call(paste, d[strsplit(group, ":")[[1]]])
      same <- outer(level(a), level(b), `==`)
      same * (columns(a) %*% covariance %*% t(columns(b)))
    },
    varcor,
    attr(varcor, "groups")
  )
  Reduce(`+`, parts)
}

# Generalised least squares with the whole covariance written out.
dense_mixed <- function(fit, d, varcor = VarCorr(fit)) {
  x <- model.matrix(fit)
  y <- d$y - if (is.null(attr(terms(fit), "offset"))) 0 else d$o
  noise <- attr(varcor, "sc")^2 / (weights(fit) %||% rep(1, nrow(d)))
  v <- random_covariance(varcor, d) + diag(noise)
  covariance <- solve(crossprod(x, solve(v, x)))
  beta <- drop(covariance %*% crossprod(x, solve(v, y)))
  r <- drop(y - x %*% beta)
  deviance <- determinant(v)$modulus +
    sum(r * solve(v, r)) +
    (nrow(x) - fit$REML * ncol(x)) * log(2 * pi) -
    fit$REML * determinant(covariance)$modulus
  list(
    beta = beta,
    covariance = covariance,
    log_lik = -c(deviance) / 2,
    residuals = noise * solve(v, r),
    v = v
  )
}

test_that("a fit is generalised least squares at the likeliest variances", {
  d <- mixed_data()
  for (k in seq_along(mixed_formulas)) {
    fit <- fit_mixed(mixed_formulas[[k]], d, REML = k %% 2 == 0, weights = w)
    dense <- dense_mixed(fit, d)
    expect_close(fixef(fit), dense$beta, 1e-8)
    expect_close(vcov(fit), dense$covariance, 1e-8)
    expect_close(c(logLik(fit)), dense$log_lik, 1e-9)
    expect_close(residuals(fit), dense$residuals, 1e-8)
    for (j in seq_along(VarCorr(fit))) {
      for (factor in c(0.99, 1.01)) {
        other <- VarCorr(fit)
        other[[j]] <- other[[j]] * factor
        expect_lte(dense_mixed(fit, d, other)$log_lik, dense$log_lik + 1e-9)
      }
    }
  }
})

test_that("variances and effects are nlme's", {
  d <- mixed_data()
  ours <- fit_mixed(y ~ x + t + (t | id), d)
  theirs <- nlme::lme(y ~ x + t, d, ~ t | id)
  expect_close(c(logLik(ours)), c(logLik(theirs)), 1e-8)
  expect_close(c(VarCorr(ours)$id), c(nlme::getVarCov(theirs)), 1e-3)
  expect_close(as.matrix(ranef(ours)$id), as.matrix(ranef(theirs)), 1e-3)
  expect_equal(AIC(ours), AIC(theirs), tolerance = 1e-8)
})

test_that("a balanced design has the tests of its analysis of variance", {
  strata <- summary(aov(Y ~ V * N + Error(B / V), MASS::oats))
  theirs <- rbind(strata[[2]][[1]], strata[[3]][[1]])[c(1, 3, 4), ]
  ours <- anova(fit_mixed(Y ~ V * N + (1 | B / V), MASS::oats))
  expect_close(ours$DenDF, c(10, 45, 45), 1e-4)
  expect_close(ours[["F value"]], theirs[["F value"]], 1e-5)
  expect_close(ours[["Pr(>F)"]], theirs[["Pr(>F)"]], 1e-4)
})

test_that("intervals allow for a group that is new", {
  d <- mixed_data()
  fit <- fit_mixed(y ~ x + t + (t | id) + (1 | rater), d)
  new <- d[1:4, ]
  new$id <- c(as.character(new$id[1:2]), "new", "newer")
  new$rater <- replace(as.character(new$rater), c(2, 4), "new")
  dense <- dense_mixed(fit, d)
  shared <- random_covariance(VarCorr(fit), new, d)
  gains <- t(solve(dense$v, t(shared)))
  x <- cbind(1, new$x, new$t)
  left <- x - gains %*% model.matrix(fit)
  variances <- diag(
    random_covariance(VarCorr(fit), new) -
      gains %*% t(shared) +
      left %*% dense$covariance %*% t(left)
  )
  found <- predict(fit, new, se.fit = TRUE)
  expect_close(found$fit, c(left %*% dense$beta + gains %*% d$y), 1e-8)
  expect_close(found$se.fit, sqrt(variances), 1e-8)
  expect_close(predict(fit, new, re.form = NA), c(x %*% dense$beta), 1e-8)
  limits <- predict(fit, new, interval = "prediction")
  expect_close(
    limits[, "upr"] - limits[, "fit"],
    qt(0.975, min(coef(summary(fit))[, "df"])) * sqrt(variances + sigma(fit)^2),
    1e-8
  )
})

test_that("a variance of zero is a result, and no noise is an error", {
  d <- mixed_data()
  d$y <- d$y - ave(d$y, d$id)
  fit <- fit_mixed(y ~ 1 + (1 | id), d)
  expect_identical(c(VarCorr(fit)$id), 0)
  expect_close(vcov(fit), vcov(lm(y ~ 1, d)))
  expect_match(printed(summary(fit)), "estimated as zero")
  d$y <- as.numeric(d$id)
  expect_error(
    fit_mixed(y ~ x + (1 | id), d),
    class = "whylm_error_convergence"
  )
})

test_that("origins and units do not bear on the fit", {
  d <- mixed_data()
  far <- transform(d, t = 1e4 * t + 1e8, x = x / 1e7, y = y + 1e6)
  fits <- lapply(list(d, far), function(d) {
    fit_mixed(y ~ x + t + (t | id), d, REML = FALSE)
  })
  expect_close(c(logLik(fits[[2]])), c(logLik(fits[[1]])), 1e-8)
  expect_close(residuals(fits[[2]]), residuals(fits[[1]]), 1e-5)
})

test_that("chunks and threads give the same fit", {
  d <- mixed_data(3000)
  formula <- y ~ x + g + t + (t | id)
  whole <- fit_mixed(formula, d, weights = w)
  parts <- fit_mixed(formula, chunks_of(d, 700), weights = w)
  expect_close(coef(summary(parts)), coef(summary(whole)), 1e-5)
  expect_close(predict(parts, d[1:9, ]), predict(whole, d[1:9, ]), 1e-6)
  bits <- lapply(1:2, function(threads) {
    withr::local_options(whylm.threads = threads)
    coef(summary(fit_mixed(mixed_formulas[[6]], d)))
  })
  expect_identical(bits[[1]], bits[[2]])
  expect_error(
    fit_mixed(mixed_formulas[[5]], chunks_of(d, 700)),
    class = "whylm_error_streamed"
  )
})

test_that("fits are compared by maximum likelihood, if nested", {
  d <- mixed_data()
  small <- fit_mixed(y ~ t + (1 | id), d)
  large <- update(small, . ~ t + x + (t | id))
  log_liks <- vapply(
    list(small, large),
    function(fit) {
      dense_mixed(update(fit, REML = FALSE), d)$log_lik
    },
    0
  )
  table <- anova(small, large)
  expect_close(table$LRT[[2]], 2 * diff(log_liks), 1e-7)
  expect_equal(table$Df[[2]], 3)
  expect_error(
    anova(large, fit_mixed(y ~ t + (1 | rater), d)),
    class = "whylm_error_not_nested"
  )
})

test_that("scores add up, with one for each grouping factor", {
  d <- mixed_data()
  fit <- fit_mixed(y ~ x + t + (t | id) + (1 | rater), d)
  scores <- explain(fit, d[1:5, ])
  expect_equal(colnames(scores$scores), c("x", "t", "id", "rater"))
  expect_close(scores$bias + rowSums(scores$scores), fitted(fit)[1:5])
  expect_close(scores$scores[, "rater"], ranef(fit)$rater[d$rater[1:5], 1])
})

test_that("known and new groups are evaluated apart", {
  d <- mixed_data()
  fit <- fit_mixed(y ~ x + (1 | id), d)
  dense <- dense_mixed(fit, d)
  x <- model.matrix(fit)
  inverse <- solve(dense$v)
  projection <- inverse -
    inverse %*% x %*% dense$covariance %*% t(x) %*% inverse
  held_out <- c(projection %*% d$y) / diag(projection)
  found <- evaluate(fit)
  expect_equal(found$set, c("training", "known groups", "new groups"))
  expect_close(found$mse[[2]], mean(held_out^2), 1e-8)
  expect_gt(found$mse[[3]], found$mse[[2]])
  new <- transform(d, id = replace(as.character(id), 1:40, "new"))
  errors <- new$y - predict(fit, new)
  expect_close(
    evaluate(fit, new)$mse,
    c(mean(errors[-(1:40)]^2), mean(errors[1:40]^2))
  )
})

test_that("a typo and a bend are found and mended in a mixed model", {
  d <- mixed_data(600)
  d$y <- round(d$y + 20 + d$x^2, 1)
  d$t <- round(d$t + 3, 2)
  right <- d$t[[7]]
  d$t[[7]] <- 100 * right
  fit <- fit_mixed(y ~ x + t + g + (1 | id) + (1 | rater), d)
  found <- audit(fit)
  expect_equal(found$rows[found$variable %in% "t"][[1]], "7")
  mended <- mend(found, found$kind == "data" | found$cause == "curve")
  expect_s3_class(mended, "whylm_mixed")
  expect_named(ranef(mended), c("id", "rater"))
  expect_lt(sigma(mended), 0.8 * sigma(fit))
  expect_equal(why(fit, d[7, ])$variable, "t")
})

test_that("groups are offered a mixed model, whose audit passes them", {
  d <- mixed_data()
  d$size <- sin(as.numeric(d$id))
  found <- audit(fit_ols(y ~ x + t + size, d[c("y", "x", "t", "size", "id")]))
  expect_match(printed(found), "fit_mixed")
  fit <- fit_mixed(y ~ x + t + size + (t | id), d[c(1, 4:5, 9:10)])
  expect_false("dependence" %in% audit(fit)$cause)
})

test_that("each wrong door names the right one", {
  d <- mixed_data()
  for (fitter in c(fit_ols, fit_glm, fit_lasso, fit_iv)) {
    expect_error(
      fitter(y ~ x + (1 | id), d),
      "fit_mixed",
      class = "whylm_error"
    )
  }
  refusal <- function(code, text) {
    expect_error(code, text, class = "whylm_error")
  }
  refusal(fit_mixed(y ~ x, d), "fit_ols")
  refusal(fit_mixed(y ~ x + (1 | id), d, family = poisson), "glmer")
  refusal(fit_glm(I(y > 4) ~ x + (1 | id), d), "glmer")
  refusal(fit_mixed(y ~ x + (1 | o), d[1:20, ]), "no groups")
  refusal(vcov(fit_mixed(y ~ x + (1 | id), d), vcov = "HC3"), "its own")
  for (fitter in c(fit_ols, fit_glm, fit_lasso)) {
    refusal(fitter(survival::Surv(t, x > 0) ~ o + w, d), "survival::")
  }
  refusal(audit(survival::coxph(survival::Surv(t, x > 0) ~ o, d)), "survival::")
})

test_that("saved mixed models keep their results", {
  saved <- readRDS(test_path("fixtures", "format-3-mixed.rds"))
  for (case in saved$cases) {
    expect_equal(mixed_results(case$fit, saved$rows), case$results)
  }
})
