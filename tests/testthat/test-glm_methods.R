d <- glm_data(200)
d$x[c(3, 50)] <- NA
d$class <- factor(d$event, labels = c("no", "yes"))
complete <- na.omit(d)

pairs <- list(
  list(
    fit_glm(class ~ x + g + z, d, na.action = na.exclude),
    tight_glm(class ~ x + g + z, binomial, d, na.action = na.exclude)
  ),
  list(
    fit_glm(size ~ x + g + z + offset(o), d, Gamma("log"), weights = w),
    tight_glm(size ~ x + g + z + offset(o), Gamma("log"), d, weights = w)
  )
)

expect_agree <- function(use, tolerance = 1e-6, cases = pairs) {
  for (pair in cases) {
    expect_close(use(pair[[1]]), use(pair[[2]]), tolerance)
  }
}

test_that("a fit has the fields of a glm, and its summary those of one", {
  for (pair in pairs) {
    expect_length(setdiff(names(pair[[2]]), names(pair[[1]])), 0)
    expect_length(
      setdiff(names(summary(pair[[2]])), names(summary(pair[[1]]))),
      0
    )
    expect_identical(class(as_glm(pair[[1]])), c("glm", "lm"))
  }
  fields <- c(
    "weights",
    "prior.weights",
    "y",
    "linear.predictors",
    "effects",
    "R",
    "aic"
  )
  for (field in fields) {
    expect_agree(function(fit) fit[[field]])
  }
  for (field in c(
    "deviance.resid",
    "dispersion",
    "df",
    "cov.unscaled",
    "cov.scaled"
  )) {
    expect_agree(function(fit) summary(fit)[[field]])
  }
  expect_agree(function(fit) summary(fit, dispersion = 2)$coef)
  expect_agree(function(fit) coef(update(as_glm(fit), . ~ . - g)), 1e-4)
})

test_that("the generics of stats agree with glm", {
  generics <- c(
    hatvalues,
    rstandard,
    rstudent,
    cooks.distance,
    dfbeta,
    fitted,
    weights,
    BIC,
    extractAIC,
    sigma,
    model.matrix,
    confint.default
  )
  for (generic in generics) {
    expect_agree(generic)
  }
  # Excluded rows are simulated as NA, with a warning.
  draw <- function(fit) suppressWarnings(simulate(fit, seed = 1))
  expect_agree(draw, cases = pairs[1])
  for (type in c("link", "response", "terms")) {
    expect_agree(function(fit) predict(fit, type = type))
    expect_agree(function(fit) predict(fit, d[1:9, ], type, se.fit = TRUE)[1:2])
  }
  bounds <- predict(
    pairs[[1]][[1]],
    d[1, ],
    "response",
    interval = "confidence"
  )
  link <- predict(pairs[[1]][[2]], d[1, ], se.fit = TRUE)
  expect_close(
    bounds,
    plogis(link$fit + qnorm(c(0.5, 0.025, 0.975)) * link$se.fit),
    1e-7
  )
})

test_that("analyses of deviance agree with glm", {
  for (test in c("Chisq", "F", "Rao")) {
    table <- function(x) as.matrix(as.data.frame(x))
    cases <- if (test == "F") pairs[2] else pairs
    expect_agree(function(fit) table(anova(fit, test = test)), 1e-5, cases)
    expect_agree(function(fit) table(drop1(fit, test = test)), 1e-5, cases)
    expect_agree(
      function(fit) table(add1(fit, ~ . + h + k, test = test)),
      1e-5,
      cases
    )
    expect_agree(
      function(fit) table(anova(update(fit, . ~ . - g), fit, test = test)),
      1e-5,
      cases
    )
  }
  ours <- step(fit_glm(event ~ x + h + k, complete), ~ . + g, trace = 0)
  theirs <- step(glm(event ~ x + h + k, binomial, complete), ~ . + g, trace = 0)
  expect_equal(coef(ours), coef(theirs), tolerance = 1e-6)
})

test_that("comparisons follow the covariance, and refuse what is not nested", {
  fit <- fit_glm(event ~ x + g, complete, vcov = ~cl)
  expected <- test_terms(fit)$p_value[[2]]
  expect_close(anova(update(fit, . ~ x), fit)[2, "Pr(>F)"], expected)
  expect_close(drop1(fit, test = "Chisq")["g", "Pr(>F)"], expected)
  expect_close(anova(fit)["g", "Pr(>F)"], expected)
  streamed <- fit_glm(event ~ x + g, in_chunks(complete), vcov = ~cl)
  expect_close(anova(update(streamed, . ~ x), streamed)[2, "Pr(>F)"], expected)
  expect_close(confint(fit), summary(fit)$conf_int)

  slope <- fit_glm(event ~ x, complete, vcov = "HC3")
  fixed <- fit_glm(event ~ offset(x), complete)
  expect_close(
    anova(fixed, slope)$F[[2]],
    (coef(slope)[[2]] - 1)^2 / vcov(slope)[2, 2]
  )
  expect_refusal(
    anova(slope, update(slope, . ~ g)),
    "not_nested",
    "special case"
  )
  expect_refusal(
    anova(slope, update(fit, family = poisson)),
    "not_nested",
    "families"
  )
  expect_refusal(
    anova(slope, update(fit, subset = k > 2)),
    "rows",
    "different rows"
  )
})

test_that("profile intervals end where the deviance has risen enough", {
  fit <- fit_glm(count ~ x + z, complete[1:30, ], poisson)
  x <- model.matrix(fit)
  bounds <- confint(fit, level = 0.9)
  for (j in 1:3) {
    for (bound in bounds[j, ]) {
      held <- glm(fit$y ~ 0 + x[, -j], poisson, offset = bound * x[, j])
      expect_close(deviance(held) - deviance(fit), qchisq(0.9, 1), 1e-5)
    }
  }
  streamed <- fit_glm(count ~ x + z, in_chunks(complete[1:30, ]), poisson)
  expect_close(confint(streamed, "x", level = 0.9), bounds[2, ], 1e-6)
  expect_refusal(residuals(streamed), "streamed", "training rows")
})

test_that("other packages read the fit as a glm", {
  for (package in c("car", "emmeans", "lmtest", "broom", "MASS")) {
    skip_if_not_installed(package)
  }
  expect_agree(function(fit) as.matrix(car::Anova(fit)), 1e-5)
  expect_agree(function(fit) car::vif(fit))
  expect_agree(function(fit) car::linearHypothesis(fit, "x = z")$Chisq)
  expect_agree(function(fit) unclass(lmtest::coeftest(fit)), cases = pairs[1])
  expect_agree(function(fit) lmtest::lrtest(fit, update(fit, . ~ . - g))$Chisq)
  expect_agree(function(fit) as.matrix(MASS::dropterm(fit)), 1e-5)
  expect_close(
    MASS::addterm(pairs[[1]][[1]], ~ . + h)$AIC,
    add1(pairs[[1]][[2]], ~ . + h)$AIC
  )
  means <- function(fit) {
    # Newer versions of emmeans say this of any glm under na.exclude.
    withCallingHandlers(
      as.data.frame(emmeans::emmeans(fit, "g", type = "response")),
      warning = function(w) {
        if (grepl("prior weights", conditionMessage(w))) {
          invokeRestart("muffleWarning")
        }
      }
    )
  }
  expect_agree(function(fit) means(fit)[2:3])
  expect_agree(function(fit) broom::glance(fit))
  expect_agree(
    function(fit) {
      broom::augment(fit, complete)[c(".fitted", ".resid", ".hat", ".cooksd")]
    },
    cases = pairs[2]
  )
  expect_agree(
    function(fit) {
      suppressMessages(broom::tidy(fit, conf.int = TRUE, exponentiate = TRUE))
    },
    1e-4,
    pairs[1]
  )

  robust <- fit_glm(event ~ x + g, complete, vcov = ~cl)
  expect_close(unclass(lmtest::coeftest(robust)), coef(summary(robust)))
  expect_close(car::Anova(robust)[1:2, "Pr(>F)"], test_terms(robust)$p_value)
  separated <- fit_glm(event ~ treated, no_events)
  limits <- as.data.frame(emmeans::emmeans(separated, "treated"))
  expect_close(limits$emmean, c(qlogis(0.4), NA))
})

test_that("marginaleffects and modelsummary read the fit as a glm", {
  skip_if_not_installed("marginaleffects")
  skip_if_not_installed("modelsummary")
  cases <- list(list(
    fit_glm(class ~ x + g, complete),
    tight_glm(class ~ x + g, binomial, complete)
  ))
  numbers <- function(x) as.data.frame(x)[c("estimate", "std.error", "p.value")]
  uses <- c(
    function(fit) numbers(marginaleffects::avg_slopes(fit)),
    function(fit) numbers(marginaleffects::avg_slopes(fit, vcov = ~cl)),
    function(fit) numbers(modelsummary::get_estimates(fit))
  )
  # Some releases of these packages fail on older R, even for a glm.
  for (use in Filter(
    function(use) !is.null(attempt(use(cases[[1]][[2]]))),
    uses
  )) {
    expect_agree(use, 1e-4, cases)
  }
})

test_that("geom_smooth() draws the curve and the band of a glm", {
  smooth <- function(method) {
    plot <- ggplot2::ggplot(complete, ggplot2::aes(x, event)) +
      ggplot2::geom_smooth(
        method = method,
        formula = y ~ x,
        method.args = list(family = binomial)
      )
    ggplot2::layer_data(plot)[c("y", "ymin", "ymax")]
  }
  expect_close(smooth(fit_glm), smooth(glm), 1e-4)
})

test_that("the tools see probabilities, and scores on the link's scale", {
  fit <- fit_glm(class ~ x * g + z, complete)
  explanation <- explain(fit, complete[1:5, ])
  expect_close(
    explanation$bias + rowSums(explanation$scores),
    predict(fit, complete[1:5, ])
  )
  expect_close(explanation$bias, mean(predict(fit)))
  expect_close(predict_rows(fit, complete)$prediction, fitted(fit))

  found <- held_out(fit, training_block(fit), new_validation(""))$errors[1:20]
  exact <- vapply(
    1:20,
    function(i) {
      complete$event[[i]] -
        predict(update(fit, data = complete[-i, ]), complete[i, ], "response")
    },
    0
  )
  expect_lt(max(abs(found - exact)), 0.005)

  folds <- rep_len(1:2, nrow(complete))
  halves <- held_out(fit, training_block(fit), new_validation("", folds))
  other <- glm(class ~ x * g + z, binomial, complete[folds == 2, ])
  expected <- complete$event - predict(other, complete, "response")
  expect_close(halves$errors[folds == 1], expected[folds == 1], 1e-6)

  working <- least_squares_fit(fit, "This")
  expect_close(hatvalues(working), hatvalues(fit))
  expect_close(
    coef(lm(
      model.frame(working)[[1]] ~ 0 + model.matrix(fit),
      weights = weights(working)
    )),
    coef(fit)
  )
  plain <- as_model(glm(class ~ x * g + z, binomial, complete))
  expect_equal(coef(plain), coef(fit))
})
