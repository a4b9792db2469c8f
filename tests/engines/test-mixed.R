source(test_path("../testthat/helper-mixed.R"), local = TRUE)

# lmerTest's fit, converged far enough to be a reference.
reference_fit <- function(formula, d, restricted = TRUE) {
  control <- lme4::lmerControl("bobyqa", optCtrl = list(rhoend = 1e-10))
  arguments <- list(formula, d, restricted, control, weights = d[["w"]])
  suppressWarnings(suppressMessages(do.call(lmerTest::lmer, arguments)))
}

expect_like_lmer <- function(formula, d, restricted = TRUE) {
  theirs <- reference_fit(formula, d, restricted)
  ours <- do.call(fit_mixed, list(formula, d, restricted, weights = d[["w"]]))
  expect_gte(c(logLik(ours)), c(logLik(theirs)) - 1e-7)
  expect_equal(attr(logLik(ours), "df"), attr(logLik(theirs), "df"))
  ratios <- coef(summary(ours))[, 2:3] / coef(summary(theirs))[, 2:3]
  expect_lt(max(abs(ratios - 1)), 1e-3)
  expect_equal(fitted(ours), fitted(theirs), tolerance = 1e-4)
}

test_that("lme4's examples have its likelihood and lmerTest's tests", {
  skip_if_not_installed("lmerTest")
  expect_like_lmer(Reaction ~ Days + (Days | Subject), lme4::sleepstudy)
  expect_like_lmer(Reaction ~ Days + (Days || Subject), lme4::sleepstudy, FALSE)
  expect_like_lmer(Yield ~ (1 | Batch), lme4::Dyestuff)
  expect_like_lmer(Yield ~ (1 | Batch), lme4::Dyestuff2)
  expect_like_lmer(strength ~ (1 | batch / cask), lme4::Pastes)
  expect_like_lmer(diameter ~ (1 | plate) + (1 | sample), lme4::Penicillin)
  expect_like_lmer(angle ~ recipe * temp + (1 | recipe:replicate), lme4::cake)
  expect_like_lmer(
    log1p(total.fruits) ~ nutrient * amd + (1 | reg / popu / gen),
    lme4::Arabidopsis
  )
  expect_like_lmer(
    log1p(TICKS) ~ YEAR + HEIGHT + (1 | LOCATION / BROOD),
    lme4::grouseticks
  )
  expect_like_lmer(
    as.numeric(resp) ~ Anger + btype + (1 | id) + (1 | item),
    lme4::VerbAgg
  )
  expect_like_lmer(incidence / size ~ period + (1 | herd), lme4::cbpp)
  expect_like_lmer(
    y ~ service + (1 | s) + (1 | d) + (1 | dept),
    lme4::InstEval[1:4000, ]
  )
})

test_that("seeded designs do too: unbalanced, weighted and singular", {
  skip_if_not_installed("lmerTest")
  for (seed in 1:3) {
    d <- mixed_data(seed = seed)
    for (formula in c(mixed_formulas, y ~ x + (x | rater))) {
      expect_like_lmer(formula, d, seed != 2)
    }
  }
  far <- transform(d, t = 1e3 * t + 1e5)
  expect_gte(
    c(logLik(fit_mixed(y ~ t + (t | id), far))),
    c(logLik(suppressWarnings(lme4::lmer(y ~ t + (t | id), far)))) - 1e-7
  )
})

test_that("other packages say of a mixed model what they say of lmer's", {
  skip_if_not_installed("lmerTest")
  d <- mixed_data()[-7]
  formula <- y ~ x * g + t + (t | id)
  theirs <- reference_fit(formula, d)
  ours <- fit_mixed(formula, d)
  same <- function(f, columns) {
    found <- lapply(c(list(ours), theirs), function(fit) {
      as.data.frame(suppressWarnings(suppressMessages(f(fit))))[columns]
    })
    expect_equal(found[[1]], found[[2]], tolerance = 1e-3, ignore_attr = TRUE)
  }
  same(
    function(fit) emmeans::emmeans(fit, "g", lmer.df = "satterthwaite"),
    c("emmean", "SE", "df")
  )
  same(
    function(fit) marginaleffects::avg_slopes(fit, newdata = d, re.form = NA),
    c("term", "estimate", "std.error")
  )
  same(VarCorr, c("grp", "var1", "var2", "vcov", "sdcor"))
  same(function(fit) ranef(fit)$id, 1:2)
  # lmerTest builds its hypotheses as if rows were independent, and car does
  # not.
  tests <- anova(ours)
  chi_squared <- tests$NumDF * tests[["F value"]]
  expect_equal(chi_squared, car::Anova(theirs)$Chisq, tolerance = 1e-4)
  expect_equal(tests$DenDF, anova(theirs, type = 2)$DenDF, tolerance = 0.01)
  table <- modelsummary::modelsummary(ours, "data.frame")
  expect_contains(table[["(1)"]], sprintf("%.3f", fixef(theirs)))
  expect_equal(broom::glance(ours)$AIC, AIC(theirs), tolerance = 1e-7)
})

test_that("the tools read a fit from lmer()", {
  skip_if_not_installed("lmerTest")
  d <- mixed_data()
  theirs <- lme4::lmer(
    y ~ x + log(t) + (1 | id),
    d,
    weights = w,
    subset = x < 2
  )
  scores <- explain(theirs)
  expect_equal(
    scores$bias + rowSums(scores$scores),
    fitted(theirs),
    tolerance = 1e-4,
    ignore_attr = TRUE
  )
  expect_setequal(audit(theirs)$variable, c("t", "g"))
  expect_equal(nrow(evaluate(reference_fit(y ~ x + (1 | id), d))), 3)
})
