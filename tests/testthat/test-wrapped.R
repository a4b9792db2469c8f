wrap_data <- function(n = 600, seed = 1) {
  d <- random_data(n, seed)[c("x", "z", "g", "h", "o")]
  d$y <- d$x + d$z + (d$g == "b") + d$o
  d$ill <- factor(d$y > 3.3, labels = c("no", "yes"))
  d[names(d) != "o"]
}

test_that("the usual shapes of prediction are understood", {
  d <- wrap_data()
  p <- plogis(d$x)
  numbers <- list(
    identity,
    cbind,
    function(p) data.frame(.pred = p),
    function(p) list(predictions = p, other = 1),
    function(p) cbind(fit = p, lwr = 0, upr = 1)
  )
  classes <- list(
    function(p) cbind(yes = p, no = 1 - p),
    function(p) data.frame(.pred_no = 1 - p, .pred_yes = p),
    function(p) unname(cbind(1 - p, p))
  )
  wrap <- function(shape, response) {
    wrap_model(NULL, d, response, function(model, rows) shape(plogis(rows$x)))
  }
  for (shape in numbers) {
    expect_close(predict(wrap(shape, "y")), p)
  }
  for (shape in c(numbers[1:2], classes)) {
    expect_close(predict(wrap(shape, "ill")), p)
  }
  labels <- wrap(function(p) ifelse(p > 0.5, "yes", "no"), "ill")
  expect_equal(evaluate(labels)$accuracy, mean((p > 0.5) == (d$ill == "yes")))
  expect_equal(labels$predictor$inputs, "x")
  expect_refusal(wrap(function(p) p[1], "y"), "predict", "1 by 1 values")
  expect_refusal(
    wrap(function(p) stop("no {way}"), "y"),
    "predict",
    "no \\{way"
  )
  expect_refusal(
    wrap(function(p) 3 * qlogis(p), "ill"),
    "predict",
    "probabilit"
  )
})

test_that("predictions are on the response's scale, or refused", {
  d <- wrap_data()
  new <- wrap_data(seed = 2)
  model <- glm(ill ~ x + z, binomial, d)
  expect_equal(
    predict(wrap_model(model, new, "ill"), d),
    predict(model, d, type = "response")
  )
  logged <- lm(log(y + 10) ~ x + z, d)
  expect_refusal(
    wrap_model(logged, new, "y"),
    "argument",
    "~ log\\(y \\+ 10\\)"
  )
  expect_equal(
    evaluate(wrap_model(logged, new, ~ log(y + 10)))$rmse,
    evaluate(logged, new)$rmse
  )
  scaled <- lm(scale(y) ~ x + z, d)
  later <- transform(new, y = y + 5)
  expect_equal(
    evaluate(wrap_model(scaled, later, ~ scale(y)))$rmse,
    evaluate(scaled, later)$rmse
  )
  centred <- lm(I(y - mean(y)) ~ x, d)
  expect_refusal(
    wrap_model(centred, later, ~ I(y - mean(y))),
    "argument",
    "training rows"
  )
  ours <- fit_ols(ill ~ x + z, d)
  expect_equal(
    evaluate(wrap_model(ours, new, "ill"))[-1],
    evaluate(ours, new)[-1]
  )
  expect_warning(wrap_model(model, d, "ill"), class = "whylm_warning_seen_rows")
  expect_refusal(wrap_model(model, d, "il"), "column", "Did you mean `ill`")
})

test_that("rows are scored wherever the model can, and the rest counted", {
  d <- wrap_data()
  new <- transform(wrap_data(seed = 2), g = as.character(g))
  new$x[1:5] <- NA
  new$g[6:7] <- "unseen"
  new$y[8] <- NA
  wrapped <- wrap_model(lm(y ~ x + z + g, d), new, "y")
  expect_equal(evaluate(wrapped)$n, 592)
  expect_equal(evaluate(wrapped, new)$rmse, evaluate(wrapped)$rmse)
  expect_equal(evaluate(wrapped, by = ~h)$n, as.vector(table(new$h[-(1:8)])))
  expect_match(printed(wrapped), "x, z and g.*Left out: 8 rows")
  imputing <- wrap_model(NULL, new, "y", function(model, rows) {
    replace(rows$x, is.na(rows$x), 0) + rows$z
  })
  expect_equal(evaluate(imputing)$n, 599)
  expect_false(anyNA(why(imputing, new[1:2, ])$numbers$prediction))
  expect_equal(check_data(imputing, new)$problem[[1]], "missing")
  expect_refusal(evaluate(wrapped, folds = 5), "argument", "fitted again")
})

test_that("the tools find faults from predictions alone", {
  skip_if_not_installed("MASS")
  model <- MASS::rlm(y ~ x + z + g, wrap_data())
  new <- wrap_data(1000, 2)[c("x", "z", "g", "h", "y")]
  expect_equal(nrow(find_slices(wrap_model(model, new, "y"))), 0)
  planted <- new$h == "v" & new$x > 0.5
  new$y <- new$y + 2.5 * planted
  wrapped <- wrap_model(model, new, "y")
  inside <- eval(str2lang(find_slices(wrapped)$rule[[1]]), new)
  expect_gt(sum(inside & planted) / sum(inside | planted), 0.85)
  rows <- data.frame(
    x = c(0, 1.5, 0, 0, 12),
    z = c(3, 3, 3, 30, 3),
    g = "a",
    h = c("u", "v", "u", "u", "u"),
    y = c(3.5, 7.4, 15, 3, 8)
  )
  found <- why(wrapped, rows)
  expect_equal(
    found$verdict,
    c("noise", "systematic", "one-off", "one-off", "extrapolation")
  )
  expect_match(
    printed(found),
    "z = 30 looks like a slipped decimal point; as 3"
  )
  expect_no_match(printed(found), "training|suggest_terms")
  expect_draws(plot(found))
  shifted <- check_data(wrapped, transform(new, z = z + 2))
  expect_setequal(shifted$problem, c("out of range", "shift"))
})

test_that("the class of a probability is named, known, or asked for", {
  d <- wrap_data()
  d$text <- ifelse(d$ill == "yes", "ill", "well")
  d$sign <- ifelse(d$ill == "yes", 1, -1)
  d$flag <- d$ill == "yes"
  chance <- function(model, rows) plogis(rows$x + rows$z - 3)
  right <- evaluate(wrap_model(NULL, d, "ill", chance))
  expect_gt(right$auc, 0.8)
  expect_refusal(wrap_model(NULL, d, "text", chance), "event", "`event`")
  expect_equal(
    evaluate(wrap_model(NULL, d, "text", chance, "ill"))[-1],
    right[-1]
  )
  expect_equal(evaluate(wrap_model(NULL, d, "sign", chance))[-1], right[-1])
  other <- function(model, rows) 1 - chance(model, rows)
  for (event in list(flag = FALSE, sign = -1, ill = "no")) {
    response <- names(Filter(
      function(x) event %in% x,
      d[c("ill", "sign", "flag")]
    ))[[1]]
    found <- evaluate(wrap_model(NULL, d, response, other, event))
    expect_equal(
      c(found$auc, found$specificity),
      c(right$auc, right$sensitivity)
    )
  }
  expect_match(
    printed(wrap_model(NULL, d, "ill", chance)),
    'probabilities that ill is "yes".*give `event`'
  )
  expect_refusal(
    wrap_model(NULL, d, "ill", chance, "ye"),
    "argument",
    '"no" or "yes"'
  )
  expect_refusal(wrap_model(NULL, d, "y", chance, 1), "argument", "two classes")
  model <- glm(factor(text) ~ x, binomial, d)
  expect_refusal(wrap_model(model, d[1:50, ], "ill"), "predict", "Recode")
})

test_that("rows of one class, and counts of successes, are scored", {
  d <- wrap_data()
  new <- wrap_data(seed = 2)
  new <- new[new$ill == "no", ]
  for (code in c(identity, as.character, function(x) x == "yes", function(x) {
    (x == "yes") + 0
  })) {
    model <- glm(factor(ill) ~ x, binomial, transform(d, ill = code(ill)))
    found <- evaluate(wrap_model(model, transform(new, ill = code(ill)), "ill"))
    expect_equal(found$brier, mean(predict(model, new, type = "response")^2))
  }
  d <- transform(d, s = round(5 * plogis(y - 3)), f = c(0, 1, 4))
  model <- glm(cbind(s, f) ~ x, binomial, d[1:300, ])
  expect_refusal(wrap_model(model, d[-(1:300), ], "s"), "argument", "~ cbind")
  wrapped <- wrap_model(model, d[-(1:300), ], ~ cbind(s, f))
  expect_equal(
    evaluate(wrapped)[-1],
    evaluate(model, d[-(1:300), ])[-1],
    tolerance = 1e-6
  )
  d$n <- d$s + d$f + 1
  for (response in c(~ cbind(s, n - s), ~ I(s / n))) {
    formula <- as.formula(call("~", response[[2]], quote(x)))
    wrapped <- wrap_model(
      glm(formula, quasibinomial, d[1:300, ]),
      d[-(1:300), ],
      response
    )
    expect_true("z" %in% audit(wrapped)$variable)
    expect_length(why(wrapped)$verdict, 3)
    expect_equal(attr(check_data(wrapped, d), "scored"), 600)
  }
})

test_that("a model never sees the response, and is not guessed at", {
  d <- wrap_data()
  seen <- NULL
  peeking <- function(model, rows) {
    seen <<- union(seen, names(rows))
    rows$x
  }
  audit(wrap_model(NULL, d, ~ log(y + 10), peeking), d[1:50, ])
  expect_setequal(seen, setdiff(names(d), "y"))
  model_with <- function(class, method) {
    registerS3method("predict", class, method, asNamespace("stats"))
    structure(list(), class = class)
  }
  plain <- model_with("whylm_test_plain", function(object, newdata, ...) {
    newdata$x
  })
  expect_close(predict(wrap_model(plain, d, "y")), d$x)
  typed <- model_with("whylm_test_typed", function(object, newdata, type, ...) {
    newdata$x
  })
  expect_refusal(wrap_model(typed, d, "y"), "predict", "does not know")
  half <- d[1:200, ]
  by_position <- lm(half$y ~ half$x)
  expect_refusal(
    wrap_model(by_position, d[201:400, ], "y"),
    "predict",
    "order of the rows"
  )
})

test_that("predictions that are off overall are a shift", {
  d <- wrap_data(seed = 2)[c("x", "z", "g", "y", "ill")]
  truth <- function(rows) rows$x + rows$z + (rows$g == "b")
  found <- function(change, response = "y") {
    columns <- c("x", "z", "g", response)
    audit(wrap_model(NULL, d[columns], response, function(m, rows) {
      change(truth(rows))
    }))
  }
  expect_equal(nrow(found(identity)), 0)
  expect_equal(nrow(found(function(p) plogis(1.7 * (p - 3.3)), "ill")), 0)
  high <- found(function(p) p + 5)
  expect_equal(
    c(high$cause, high$variable, high$kind),
    c("shift", "y", "prediction")
  )
  bias <- mean(truth(d) + 5 - d$y)
  expect_match(high$evidence, paste("too high by", signif(bias, 3)))
  left <- sigma(lm(d$y ~ truth(d))) * sqrt(598 / 600)
  expect_equal(high$gain, 1 - left / sqrt(mean((truth(d) + 5 - d$y)^2)))
  expect_false(high$sure)
  expect_draws(plot(high, finding = 1))
  expect_match(
    found(function(p) 2 * p - 3.3)$evidence,
    "too extreme.*slope is 0.49"
  )
  expect_match(found(function(p) 6.6 - p)$evidence, "backwards")
  backwards <- found(function(p) plogis(3.3 - p), "ill")
  expect_match(backwards$evidence, "backwards.*classes are coded")

  train <- wrap_data()[names(d)]
  reversed <- transform(d, ill = factor(ill, c("yes", "no"), c("no", "yes")))
  fit <- fit_glm(ill ~ x + z + g, train[names(d) != "y"])
  expect_equal(audit(fit, reversed)$cause[[1]], "shift")
  expect_equal(nrow(audit(fit, d)), 0)
  fit <- fit_ols(y ~ x + z + g, train[names(d) != "ill"])
  later <- transform(d, y = y + 3)
  expect_equal(audit(fit, later)$cause, "shift")
  expect_gt(mean(why(fit, later)$cause == "shift"), 0.8)
})

test_that("a biased subgroup is not also a shift", {
  d <- wrap_data(1000)[c("x", "z", "g", "h", "y")]
  model <- lm(y ~ x + z + g, wrap_data(seed = 2))
  d$y <- d$y + 4 * (d$h == "v" & d$x > 0)
  expect_false("shift" %in% audit(wrap_model(model, d, "y"))$cause)
})

test_that("a wrapped model from format 2 is called as it was then", {
  fit <- readRDS(test_path("fixtures", "format-2.rds"))$fits$wrapped
  expect_equal(.subset2(fit, "predictor")$way, "response")
  fit <- unclass(fit)
  fit$predictor$model <- glm(chol ~ age, poisson, heart)
  class(fit) <- c("whylm_wrapped", "whylm_fit")
  expect_equal(predict(fit, heart), fitted(fit$predictor$model))
  expect_equal(nobs(revise(fit, function(d) d[-1, ])), nobs(fit) - 1)
})

test_that("a model of another class is shown how to be wrapped", {
  model <- loess(mpg ~ wt, mtcars)
  for (tool in list(
    evaluate,
    explain,
    why,
    find_slices,
    check_data,
    diagnose
  )) {
    expect_refusal(tool(model), "unknown_model", 'wrap_model\\(.*= "mpg"\\)')
  }
  expect_refusal(why(mtcars), "argument", "fitted model")
})
