has_marker <- function(x) {
  length(grepRaw("MARKER", serialize(x, NULL))) > 0
}

is_own <- function(fit) inherits(fit, "whylm_fit")

# The unused columns say nothing of the response, so no finding names them.
marked_rows <- function(n = 300, seed = 1) {
  d <- random_data(n, seed)[c("x", "z", "g", "h")]
  withr::local_seed(seed)
  d$y <- d$x + d$z + (d$g == "b") + rnorm(n)
  d$x[[5]] <- 100 * d$x[[5]]
  transform(
    d,
    ill = d$y > median(d$y),
    patient = sample(paste("MARKER", letters[1:10]), n, TRUE),
    ward = factor(sample(paste("MARKER", 1:3), n, TRUE)),
    email = paste0("MARKER", seq_len(n), "@example.org")
  )
}

# Formulas are written where the data lives, as in a user's function.
marked_models <- function(d, new) {
  list(
    ols = fit_ols(y ~ x + z + g, d),
    clustered = fit_ols(y ~ x + z, d, vcov = ~h),
    dotted = fit_ols(y ~ . - ill - patient - ward - email, d),
    logistic = fit_glm(ill ~ z + g, d),
    panel = fit_ols(y ~ x + z | g, d),
    lasso = cv_lasso(y ~ x + z + g, d, folds = rep_len(1:5, nrow(d))),
    improved = improve(fit_ols(y ~ g, d), add = ~z),
    mended = mend(audit(fit_ols(y ~ x + z + g, d))),
    lm = lm(y ~ x + z + g, d),
    glm = glm(ill ~ z + g, binomial, d),
    wrapped = wrap_model(glm(y ~ z + g, data = d), new, "y"),
    by_function = wrap_model(NULL, new, "y", function(model, rows) rows$z)
  )
}

test_that("an unused column is in no saved result and no report", {
  skip_if_not_installed("htmltools")
  skip_if_not_installed("base64enc")
  d <- marked_rows()
  new <- marked_rows(100, 2)
  tools <- list(
    audit = function(fit) audit(fit),
    audit_new = function(fit) audit(fit, new),
    why = function(fit) why(fit),
    why_new = function(fit) why(fit, new[1:3, ]),
    evaluate = function(fit) evaluate(fit, new, by = ~g),
    explain = function(fit) explain(fit, new[1:3, ]),
    find_slices = function(fit) find_slices(fit, new),
    check_data = function(fit) check_data(fit, new),
    suggest_terms = function(fit) suggest_terms(fit),
    diagnose = function(fit) diagnose(fit),
    influential_rows = function(fit) influential_rows(fit, new[1, ]),
    confounders = function(fit) confounders(fit, "z"),
    stability = function(fit) stability(fit),
    # With nothing to improve, the user's own model comes back.
    improve = function(fit) Find(is_own, list(suppressMessages(improve(fit)))),
    summary = function(fit) if (inherits(fit, "whylm_ols")) summary(fit)
  )
  file <- withr::local_tempfile()
  models <- marked_models(d, new)
  for (model in names(models)) {
    found <- lapply(tools, function(tool) {
      tryCatch(
        suppressWarnings(tool(models[[model]])),
        whylm_error = function(error) NULL
      )
    })
    expect_gte(sum(lengths(found) > 0), 7)
    expect_equal(names(Filter(has_marker, found)), character(), label = model)
    write_report(found$audit, file, overwrite = TRUE)
    expect_false(has_marker(readLines(file)), label = model)
  }
})

test_that("a saved wrapped model keeps only the columns that it uses", {
  d <- marked_rows()
  model <- lm(stats::as.formula("y ~ z + g", baseenv()), d[1:100, ])
  wrapped <- wrap_model(model, d[-(1:100), ], "y")
  expect_false(has_marker(wrapped))
  expect_true("x" %in% audit(wrapped)$variable)
  saved <- unserialize(serialize(wrapped, NULL))
  expect_equal(evaluate(saved), evaluate(wrapped))
  expect_match(printed(audit(saved)), "other columns were not tried")
  expect_true("x" %in% audit(saved, data = d[-(1:100), ])$variable)
  found <- unserialize(serialize(audit(wrapped), NULL))
  expect_refusal(mend(found), "not_saved", "audit.*again")
})
