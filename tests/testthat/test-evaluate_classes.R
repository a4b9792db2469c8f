class_data <- function(n = 400, seed = 1) {
  d <- random_data(n, seed)
  d$ill <- factor(d$x + d$o > 0.8, labels = c("no", "yes"))
  d
}

test_that("the measures of two classes follow their definitions", {
  new <- class_data(seed = 2)
  # Rounding gives ties, which count half.
  chance <- function(model, rows) {
    round(plogis(1.5 * rows$x - 1), 1) * 0.9 + 0.05
  }
  p <- chance(NULL, new)
  ill <- new$ill == "yes"
  wrapped <- wrap_model(NULL, new, "ill", chance)
  found <- evaluate(wrapped, cutoff = 0.3)
  expect_close(
    as.data.frame(found)[8:13],
    data.frame(
      accuracy = mean((p > 0.3) == ill),
      sensitivity = mean(p[ill] > 0.3),
      specificity = mean(p[!ill] <= 0.3),
      auc = mean(sign(outer(p[ill], p[!ill], `-`)) + 1) / 2,
      log_loss = -mean(dbinom(ill, 1, p, log = TRUE)),
      brier = mean((ill - p)^2)
    )
  )
  expect_close(unclass(attr(found, "confusion")), unclass(table(ill, p > 0.3)))
  expect_match(printed(found), "brier.*log_loss.*cutoff of 0.3.*predicted yes")
  expect_draws(plot(found))
  expect_equal(
    evaluate(wrapped, chunks_of(new, 70), cutoff = 0.3)[-1],
    found[-1]
  )
  by_group <- evaluate(wrapped, by = ~h, cutoff = 0.3)
  expect_equal(by_group$sensitivity[[1]], mean(p[ill & new$h == "u"] > 0.3))
  expect_match(printed(by_group), "sens[.]")
  expect_refusal(evaluate(wrapped, cutoff = 2), "argument", "from 0 to 1")
  expect_refusal(
    evaluate(lm(y ~ x, new), cutoff = 0),
    "argument",
    "two classes"
  )
})

test_that("least squares on two classes has no probabilities to score", {
  d <- class_data()
  fit <- fit_ols(ill ~ x, d, weights = k)
  found <- evaluate(fit)
  expect_false(any(c("log_loss", "brier") %in% names(found)))
  repeated <- d[rep(seq_len(400), d$k), ]
  expect_equal(
    evaluate(fit_ols(ill ~ x, repeated))[1, c("auc", "sensitivity")],
    found[1, c("auc", "sensitivity")]
  )
  expect_true(is.na(evaluate(fit, d[d$ill == "no", ])$auc))
})
