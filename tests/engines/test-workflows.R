fit_flow <- function(steps, d, model = parsnip::linear_reg(), post = NULL) {
  parsnip::fit(workflows::workflow(steps, model, post), d)
}

root_mean_square <- function(x) sqrt(mean(x^2))

# The workflow as the tools read it directly, and wrapped.
both_ways <- function(flow, new, ...) {
  list(evaluate(flow, new, ...), evaluate(wrap_model(flow, new, "y"), ...))
}

test_that("a step that new rows skip still sets the response's scale", {
  withr::local_seed(1)
  d <- transform(model_rows(300), y = exp(y))
  new <- transform(model_rows(300), y = exp(y))
  recipe <- recipes::recipe(y ~ a + b + g, d) |>
    recipes::step_filter(a > -2) |>
    recipes::step_log("y", skip = TRUE) |>
    recipes::step_dummy("g")
  flow <- fit_flow(recipe, d)
  own <- root_mean_square(log(new$y) - predict(flow, new)$.pred)
  for (found in both_ways(flow, new)) {
    expect_equal(found$rmse, own)
  }
  expect_equal(evaluate(wrap_model(flow, d[1:9, ], "y"), new)$rmse, own)
  expect_equal(evaluate(wrap_model(flow, new, ~ log(y)))$rmse, own)
  expect_refusal(wrap_model(flow, new, ~ sqrt(y)), "argument", "recipe")
  expect_equal(nrow(audit(flow, new)), 0)
  back <- tailor::adjust_predictions_custom(
    tailor::tailor(),
    .pred = exp(.pred)
  )
  flow <- fit_flow(recipe, d, post = back)
  own <- root_mean_square(new$y - predict(flow, new)$.pred)
  expect_equal(evaluate(wrap_model(flow, new, "y"))$rmse, own)
  expect_refusal(evaluate(flow, new), "unknown_model", "wrap_model")
})

test_that("rows stay aligned when a recipe sorts or removes them", {
  withr::local_seed(1)
  d <- model_rows(300)
  new <- with_planted_slice(model_rows(300))
  recipe <- recipes::recipe(y ~ a + b + g, d)
  plain <- lm(y ~ a + b + g, d)
  sorted <- fit_flow(recipes::step_arrange(recipe, a), d)
  for (found in both_ways(sorted, new, by = ~site)) {
    expect_equal(found$rmse, evaluate(plain, new, ~site)$rmse)
  }
  expect_close(
    explain(sorted, new[1:5, 1:3])$prediction,
    predict(plain, new[1:5, ])
  )
  new$a[1:4] <- NA
  fewer <- fit_flow(recipes::step_naomit(recipe, "a", skip = FALSE), d)
  for (found in both_ways(fewer, new, by = ~site)) {
    expect_equal(found$rmse, evaluate(plain, new, ~site)$rmse)
  }
})

test_that("a tailor's threshold and adjustments are applied", {
  withr::local_seed(1)
  d <- model_rows(300)
  new <- model_rows(300)
  floor <- tailor::adjust_predictions_custom(
    tailor::tailor(),
    .pred = pmax(.pred, 1)
  )
  flow <- fit_flow(y ~ a + b + g, d, post = floor)
  own <- predict(flow, new)$.pred
  for (found in both_ways(flow, new)) {
    expect_equal(found$rmse, root_mean_square(new$y - own))
  }
  expect_equal(
    evaluate(flow)$rmse[[1]],
    root_mean_square(d$y - predict(flow, d)$.pred)
  )
  expect_equal(why(flow, new[1:3, ])$numbers$prediction, own[1:3])
  expect_s3_class(audit(flow, new), "whylm_audit")
  expect_s3_class(diagnose(flow), "whylm_diagnosis")
  expect_refusal(explain(flow, new), "no_algebra", "tailor")

  as_classes <- function(d) {
    transform(d, y = factor(y > 1.3, labels = c("no", "yes")))
  }
  new <- as_classes(new)
  threshold <- tailor::adjust_probability_threshold(tailor::tailor(), 0.8)
  flow <- fit_flow(y ~ a + b, as_classes(d), parsnip::logistic_reg(), threshold)
  for (found in both_ways(flow, new)) {
    expect_equal(found$accuracy, mean(predict(flow, new)$.pred_class == new$y))
  }
})

test_that("frequency weights count rows, and importance weights only fit", {
  withr::local_seed(1)
  d <- transform(model_rows(200), k = sample(0:4, 200, TRUE), ill = y > 1.3)
  d$often <- hardhat::frequency_weights(d$k)
  d$stress <- hardhat::importance_weights(d$k)
  copies <- d[rep(1:200, d$k), ]
  for (vcov in list("iid", "HC3", ~site)) {
    fit <- fit_ols(y ~ a + g, d, often, vcov = vcov)
    expect_equal(tidy(fit), tidy(fit_ols(y ~ a + g, copies, vcov = vcov)))
  }
  fit <- fit_ols(y ~ a + g, d, often)
  expanded <- lm(y ~ a + g, copies)
  expect_equal(evaluate(fit)$rmse, evaluate(expanded)$rmse)
  expect_equal(evaluate(fit, d)$rmse, evaluate(expanded, copies)$rmse)
  expect_equal(
    predict(fit, d, interval = "prediction"),
    predict(expanded, d, interval = "prediction")
  )
  expect_equal(vcov(update(fit, . ~ . - g)), vcov(lm(y ~ a, copies)))
  saved <- unserialize(serialize(fit, NULL))
  expect_equal(vcov(update(saved, . ~ . - g)), vcov(lm(y ~ a, copies)))
  expect_equal(vcov(revise(fit, identity)), vcov(fit))
  expect_false("duplicates" %in% audit(fit)$cause)
  expect_refusal(
    fit_ols(y ~ a, chunks(function(i) if (i == 1) d), often),
    "column",
    "frequency weights"
  )

  stressed <- fit_glm(ill ~ a, d, weights = stress)
  plain <- glm(ill ~ a, binomial, d, k)
  expect_equal(coef(stressed), coef(plain), tolerance = 1e-6)
  brier <- (d$ill - predict(plain, d, type = "response"))^2
  expect_equal(evaluate(stressed, d)$brier, mean(brier), tolerance = 1e-6)
  expect_equal(
    evaluate(stressed)$brier[[1]],
    mean(brier[d$k > 0]),
    tolerance = 1e-6
  )
  expect_no_match(printed(evaluate(stressed)), "trials")

  d$ill <- factor(d$ill)
  flow <- function(weights) {
    workflows::workflow(ill ~ a, parsnip::logistic_reg()) |>
      workflows::add_case_weights({{ weights }}) |>
      parsnip::fit(d)
  }
  expect_equal(
    evaluate(flow(stress)),
    evaluate(stressed),
    tolerance = 1e-6,
    ignore_attr = TRUE
  )
  expect_equal(evaluate(flow(stress), d)$brier, mean(brier), tolerance = 1e-6)
  counted <- weighted.mean(brier, d$k)
  expect_equal(evaluate(flow(often), d)$brier, counted, tolerance = 1e-6)
  expect_equal(
    evaluate(wrap_model(flow(often), d, "ill"))$brier,
    counted,
    tolerance = 1e-6
  )
})

test_that("the logistic engine matches glm's with an unused level", {
  withr::local_seed(1)
  d <- model_rows(300)
  d$y <- factor(ifelse(d$y > 1.3, "high", "low"), c("low", "high"))
  fit <- function(engine, d) {
    model <- parsnip::set_engine(parsnip::logistic_reg(), engine)
    suppressWarnings(parsnip::fit(model, y ~ a + b, d))
  }
  expect_equal(
    predict(fit("whylm", d), d, "conf_int"),
    predict(fit("glm", d), d, "conf_int"),
    tolerance = 1e-3,
    ignore_attr = TRUE
  )
  expect_named(
    predict(fit("whylm", d), d, "conf_int"),
    names(predict(fit("glm", d), d, "conf_int"))
  )
  own <- predict(fit("glm", d), d, "prob")
  for (levels in list(c("low", "high", "none"), c("none", "low", "high"))) {
    unused <- fit("whylm", transform(d, y = factor(y, levels)))
    expect_equal(predict(unused, d, "prob")[names(own)], own, tolerance = 1e-6)
    expect_equal(
      as.character(predict(unused, d)$.pred_class),
      as.character(predict(fit("glm", d), d)$.pred_class)
    )
  }
})

test_that("no saved audit holds what a workflow was trained on", {
  withr::local_seed(1)
  d <- transform(model_rows(300), name = factor(paste0("MARKER", 1:10)))
  recipe <- recipes::recipe(y ~ a + b + name, d) |>
    recipes::update_role("name", new_role = "id")
  flow <- fit_flow(recipe, d)
  for (found in list(
    audit(flow),
    audit(wrap_model(flow, d[1:200, ], "y")),
    why(flow)
  )) {
    expect_length(grepRaw("MARKER", serialize(found, NULL)), 0)
  }
})
