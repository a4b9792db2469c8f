d <- withr::with_seed(1, family_data(400))

for (name in names(further_families())) {
  case <- further_families()[[name]]
  formula <- reformulate(c("x", "z", "g", "offset(o)"), case$response)
  fit <- fit_glm(formula, d, case$family)
  own <- d[c("x", "z", "g", "o", case$response)]
  same <- function(other, tolerance = 1e-7) {
    expect_close(coef(other), coef(fit), tolerance)
    expect_close(c(logLik(other)), c(logLik(fit)), tolerance)
  }

  test_that(paste(name, "has the derivatives of its likelihood"), {
    block <- amend_block(training_block(fit), weights = d$w + 0)
    family <- fit$joint$problem$family %||% new_joint_family("negbin", "log")
    shift <- choose_shift(fit$spec, block)
    problem <- new_joint_problem(fold_block(block), fit$spec, family, shift)
    totals <- joint_totals(fold_block(block), problem)
    at <- problem$start + sin(seq_along(problem$start))
    slope <- function(field) {
      sapply(seq_along(at), function(j) {
        step <- 1e-3 * (seq_along(at) == j)
        (totals(at + step)[[field]] - totals(at - step)[[field]]) / 2e-3
      })
    }
    expect_close(totals(at)$gradient, -slope("deviance") / 2, 1e-6)
    expect_close(totals(at)$information, -slope("gradient"), 1e-6)
  })

  test_that(paste(name, "counts a weight as repeated rows"), {
    d$w[1:5] <- 0
    weighted <- fit_glm(formula, d, case$family, weights = w)
    repeated <- fit_glm(formula, d[rep(1:400, d$w), ], case$family)
    expect_close(coef(weighted), coef(repeated), 1e-7)
    expect_close(vcov(weighted), vcov(repeated), 1e-6)
    expect_close(c(logLik(weighted)), c(logLik(repeated)))
  })

  test_that(paste(name, "is the same in chunks, under each covariance"), {
    for (vcov in list("iid", "HC3", ~cl, clustered(~cl, "CR1"))) {
      streamed <- fit_glm(formula, chunks_of(d, 150), case$family, vcov = vcov)
      same(streamed)
      expect_close(vcov(streamed), vcov(fit, vcov = vcov), 1e-6)
    }
    expect_close(
      predict(streamed, d[1:3, ], "response"),
      predict(fit, d[1:3, ], "response"),
      1e-7
    )
  })

  test_that(paste(name, "has the same bits at any thread count"), {
    long <- d[rep(1:400, 50), ]
    at <- function(threads) {
      withr::local_options(whylm.threads = threads)
      coef(summary(fit_glm(formula, long, case$family)))
    }
    expect_identical(at(1), at(2))
  })

  test_that(paste(name, "does not mind units, origins or a repeated column"), {
    moved <- transform(d, z = 1e9 + 1e6 * z, again = 2 * x)
    other <- fit_glm(update(formula, . ~ . + again), moved, case$family)
    expect_close(c(logLik(other)), c(logLik(fit)))
    expect_equal(
      is.na(coef(other)),
      grepl("again", names(coef(other))),
      ignore_attr = TRUE
    )
    expect_close(fitted(other), fitted(fit), 1e-7)
  })

  test_that(paste(name, "tests terms as refits do"), {
    smaller <- update(fit, . ~ . - g)
    change <- 2 * c(logLik(fit) - logLik(smaller))
    expect_close(anova(smaller, fit)$LRT[[2]], change)
    expect_error(
      anova(smaller, update(fit, . ~ . - x)),
      class = "whylm_error_not_nested"
    )
    if (name != "negbin") {
      expect_close(drop1(fit)["g", "LRT"], change, 1e-7)
      expect_close(anova(fit)["g", "LRT"], change, 1e-7)
    }
  })

  test_that(paste(name, "survives saving, and goes through every tool"), {
    fit <- unserialize(serialize(fit_glm(formula, own, case$family), NULL))
    same(update(fit, . ~ .))
    scores <- explain(fit, d[1:9, ])
    link <- predict(fit, d[1:9, ], "link")
    if (is.matrix(link)) {
      link <- apply(link, 1, function(x) -diff(sort(x, TRUE)[1:2]))
    }
    expect_close(scores$bias + rowSums(scores$scores), link)
    results <- list(
      diagnose(fit),
      suggest_terms(fit),
      influential_rows(fit, coefficient = "x"),
      confounders(update(fit, data = cbind(own, u = sin(1:400))), "x"),
      evaluate(fit),
      test_terms(fit),
      summary(fit)
    )
    for (result in results) {
      expect_gt(nrow(as.data.frame(result)), 0)
      expect_lte(max(nchar(capture.output(print(result)))), 80)
    }
    sound <- fit_glm(update(formula, . ~ x + z), own[-4], case$family)
    expect_equal(audit(sound)$cause, character())
  })
}

test_that("the negative binomial is MASS's, also with absorbed effects", {
  skip_if_not_installed("MASS")
  theirs <- MASS::glm.nb(Days ~ Eth + Sex + Age, MASS::quine)
  ours <- fit_glm(Days ~ Eth + Sex + Age, MASS::quine, "negbin")
  panel <- fit_glm(Days ~ Eth + Sex | Age, MASS::quine, "negbin")
  for (fit in list(ours, panel, as_model(theirs))) {
    expect_close(fit$theta, theirs$theta, 1e-6)
    expect_close(AIC(fit), AIC(theirs))
    at <- c("EthN", "SexM")
    expect_close(
      coef(summary(fit))[at, 1:2],
      coef(summary(theirs))[at, 1:2],
      1e-6
    )
  }
})

test_that("counts with no overdispersion give the Poisson limit", {
  d$even <- withr::with_seed(2, rbinom(400, 5, plogis(d$x / 3)))
  for (formula in c(even ~ x, even ~ x | g)) {
    fit <- fit_glm(formula, d, "negbin")
    expect_equal(fit$theta, Inf)
    expect_close(coef(fit), coef(fit_glm(formula, d, poisson)))
    expect_match(summary(fit)$notes, "Poisson fit", all = FALSE)
  }
  expect_equal(fit_glm(even ~ x, d, two_part("negbin"))$theta, Inf)
})

test_that("two parts are a logit and a model of the rest", {
  fit <- fit_glm(claim ~ x + offset(o), d, two_part("Gamma", ~ g + offset(z)))
  tight <- list(epsilon = 1e-13)
  zero <- glm(claim > 0 ~ g + offset(z), binomial, d, control = tight)
  amount <- glm(
    claim ~ x + offset(o),
    Gamma("log"),
    d,
    subset = claim > 0,
    control = tight
  )
  expect_close(coef(fit), c(coef(amount), coef(zero)), 1e-6)
  expect_close(
    predict(fit, d),
    fitted(zero) * predict(amount, d, "response"),
    1e-6
  )
  expect_named(
    coef(update(fit, . ~ . + z)),
    c(
      paste0("amount_", c("(Intercept)", "x", "z")),
      paste0("zero_", c("(Intercept)", "gb", "gc"))
    )
  )
  counts <- fit_glm(hurdle ~ x, d, two_part())
  expect_close(coef(model_parts(counts)$amounts()), coef(counts)[1:2], 1e-5)
})

test_that("a censored fit says which mean it predicts", {
  fit <- fit_glm(capped ~ x + z, d, censored(0, 2))
  expect_message(predict(fit, d[1, ]), class = "whylm_message_type")
  mean <- predict(fit, d[1, ], "underlying")
  above <- function(y) pnorm(y, mean, fit$sigma, lower.tail = FALSE)
  expect_close(predict(fit, d[1, ], "recorded"), integrate(above, 0, 2)$value)
  link <- predict(fit, d[1:2, ], "link", se.fit = TRUE)
  x <- model.matrix(fit)[1:2, ]
  expect_close(link$se.fit, sqrt(diag(x %*% vcov(fit) %*% t(x))), 1e-6)
})

test_that("a profile interval ends where the likelihood ratio is critical", {
  fit <- fit_glm(grade ~ x + z, d, "ordinal")
  for (end in confint(fit, "x", method = "profile")) {
    held <- fit_glm(grade ~ z + offset(end * x), d, "ordinal")
    expect_close(2 * c(logLik(fit) - logLik(held)), qchisq(0.95, 1), 1e-5)
  }
})

test_that("a robust covariance is the sandwich of the rows' scores", {
  fit <- fit_glm(kind ~ x, d)
  misses <- residuals(fit)[, -1]
  scores <- do.call(cbind, lapply(1:3, function(k) misses[, k] * cbind(1, d$x)))
  sandwich <- function(s) vcov(fit) %*% crossprod(s) %*% vcov(fit)
  expect_close(vcov(fit, vcov = "HC0"), sandwich(scores), 1e-7)
  expect_close(
    vcov(fit, vcov = clustered(~cl, "CR1")),
    sandwich(rowsum(scores, d$cl)) * 40 / 39 * 399 / 394,
    1e-7
  )
  expect_close(vcov(fit, vcov = newey_west(0)), sandwich(scores), 1e-7)
})

test_that("a class that a group never has is separated", {
  d$kind[d$g == "c" & d$kind == "D"] <- "A"
  fit <- fit_glm(kind ~ x + g, d)
  expect_equal(coef(fit)[!is.finite(coef(fit))], c("D:gc" = -Inf))
  expect_true(is.finite(confint(fit, "D:gc")[[2]]))
  expect_match(summary(fit)$notes, "^Separation", all = FALSE)
  expect_lt(max(fitted(fit)[d$g == "c", "D"]), 1e-9)

  d$grade[d$g == "b"] <- 4
  fit <- fit_glm(grade ~ x + g, d, "ordinal")
  rest <- fit_glm(grade ~ x + g, d, "ordinal", subset = g != "b")
  expect_equal(coef(fit)[["gb"]], Inf)
  expect_close(coef(summary(fit))[-2, 1:2], coef(summary(rest))[, 1:2], 1e-6)
})

test_that("the test of proportional odds has its level, and power", {
  p <- function(formula, d) {
    summary(fit_glm(formula, d, "ordinal"))$proportional_odds[, "p_value"]
  }
  null <- withr::with_seed(
    3,
    replicate(100, p(grade ~ x + z, family_data(300))[[1]])
  )
  expect_gt(ks.test(null, "punif")$p.value, 0.01)
  expect_lt(p(kind ~ x + z, d)[["x"]], 1e-4)
})

test_that("the response chooses the family, or is refused clearly", {
  expect_equal(family(fit_glm(kind ~ x, d))$family, "multinomial")
  expect_equal(family(fit_glm(ordered(kind) ~ x, d))$family, "ordinal")
  expect_close(
    coef(fit_glm(as.integer(grade) ~ x, d, "ordinal")),
    coef(fit_glm(grade ~ x, d, "ordinal"))
  )
  expect_s3_class(fit_glm(z > 0.5 ~ x, d, "ordinal"), "glm")
  refused <- function(...) {
    expect_error(fit_glm(..., data = d), class = "whylm_error")
  }
  refused(kind ~ x, family = binomial)
  refused(x ~ z, family = two_part("Gamma"))
  refused(claim ~ z, family = two_part("poisson"))
  refused(z ~ x, family = two_part("Gamma"))
  refused(x ~ z, family = censored(0))
  refused(x ~ z, family = "ordinal")
  refused(count ~ x | g, family = two_part())
  refused(count ~ x, family = "negbin", firth = TRUE)
  expect_error(censored(), class = "whylm_error_argument")
})

test_that("a pile at a limit is mended by a censored fit", {
  rows <- d[c("capped", "x", "z")]
  fit <- fit_ols(capped ~ x + z, rows)
  found <- audit(fit)
  right <- coef(fit_glm(capped ~ x + z, rows, censored(0, 2)))
  expect_close(coef(mend(found, found$cause == "capped")), right)
  eval(str2expression(found$fix[found$cause == "capped"][[1]]))
  expect_close(coef(fit), right)
  expect_false("capped" %in% audit(fit)$cause)
})

test_that("improve() keeps the family, and adds the bend", {
  d$grade <- withr::with_seed(4, cut(d$x^2 + rlogis(400), c(-Inf, 0, 2, Inf)))
  fit <- fit_glm(grade ~ x + z, d[c("grade", "x", "z")], "ordinal")
  expect_message(better <- improve(fit), class = "whylm_message_added")
  expect_true("I(x^2)" %in% names(coef(better)))
})

test_that("saved fits of these families give their results", {
  saved <- readRDS(test_path("fixtures", "format-3-families.rds"))
  for (case in saved$cases) {
    expect_close(predict(case$fit, saved$rows, "response"), case$predictions)
    expect_close(coef(summary(case$fit)), case$table)
  }
})

test_that("a table of classes is held out a case at a time", {
  skip_if_not_installed("MASS")
  found <- evaluate(fit_glm(Sat ~ Infl + Type, MASS::housing, weights = Freq))
  expect_lt(abs(diff(found$accuracy)), 0.03)
})
