test_that("any chunking gives the fit in memory, under every covariance", {
  d <- random_data(120)
  d$x[c(1, 50)] <- NA
  d$w[7] <- 0
  d <- d[order(d$g, d$k, decreasing = TRUE), ]
  formula <- y ~ x * g + factor(k %/% 2) + log(z) + h + flag + offset(o)
  for (case in list(
    list(1, ~cl),
    list(7, "HC3"),
    list(50, ~ cl + k),
    list(500, "iid")
  )) {
    arguments <- alist(formula, weights = w, subset = z > 1.2, vcov = case[[2]])
    whole <- suppressWarnings(do.call(fit_ols, c(arguments, data = quote(d))))
    source <- chunks_of(d, case[[1]], droplevels)
    fit <- suppressWarnings(do.call(
      fit_ols,
      c(arguments, data = quote(source))
    ))
    expect_same_fit(fit, whole, 1e-11)
  }
  expect_false(inherits(fit, "lm"))
  expect_equal(
    predict(fit, d, interval = "confidence"),
    predict(whole, d, interval = "confidence")
  )
  expect_equal(explain(fit, d), explain(whole, d))
  expect_equal(tidy(fit, vcov = "HC1"), tidy(whole, vcov = "HC1"))
  expect_equal(vcov(fit, vcov = ~k), vcov(whole, vcov = ~k))
  expect_equal(glance(fit), glance(whole))
  expect_equal(augment(fit, newdata = d), augment(whole, newdata = d))
  expect_equal(anova(fit), anova(whole))
  expect_equal(evaluate(fit, source), evaluate(whole, d))
  expect_equal(evaluate(whole, source), evaluate(whole, d))
  expect_match(printed(summary(fit)), "2 observations deleted.*not kept")
})

test_that("NIST sets in chunks lose at most one digit", {
  for (name in names(nist_ceilings)) {
    set <- nist_set(name)
    whole <- correct_digits(coef(fit_ols(set$formula, set$data)), set$estimate)
    for (size in c(1, 5)) {
      fit <- fit_ols(set$formula, chunks_of(set$data, size))
      expect_gte(
        correct_digits(coef(fit), set$estimate),
        whole - 1,
        label = name
      )
    }
  }
})

test_that("levels are found across chunks, in factor()'s order", {
  d <- transform(random_data(60), g = as.character(g))
  d$g[60] <- "A first seen last"
  parts <- split(d, ifelse(d$g == "c", 1, ifelse(d$g == "b", 2, 3)))
  expected <- lm(y ~ x + g, d)
  expect_same_fit(fit_ols(y ~ x + g, do.call(chunks_from, parts)), expected)
  as_factors <- lapply(parts, transform, g = factor(g))
  expect_same_fit(
    fit_ols(y ~ x + g, do.call(chunks_from, as_factors)),
    expected
  )
  d$size <- ordered(d$k %% 3, 2:0, c("small", "medium", "large"))
  expect_same_fit(fit_ols(y ~ size, chunks_of(d, 7)), lm(y ~ size, d))
})

test_that("empty chunks, and columns that start all NA, change nothing", {
  d <- transform(random_data(), day = as.Date("2026-01-01") + k)
  blank <- transform(d[1:20, ], x = NA, g = NA, day = NA)
  source <- chunks_from(
    data.frame(),
    d[0, ],
    blank,
    d[1:90, ],
    d[0, ],
    blank,
    d[-(1:90), ]
  )
  expect_same_fit(
    fit_ols(y ~ x + g + day + log(z), source),
    lm(y ~ x + g + day + log(z), d)
  )
  expect_refusal(fit_ols(y ~ x, chunks_from()), "rows", "no rows")
  expect_refusal(fit_ols(y ~ x, chunks_from(blank)), "rows", "No rows")
})

test_that("two classes are recognised over the whole source", {
  d <- random_data()
  d <- transform(d[order(d$h), ], two = 3 * (h == "v"))
  d$three <- replace(d$two, 200, 1)
  for (formula in list(h ~ x, two ~ x)) {
    expect_equal(
      predict(fit_ols(formula, chunks_of(d, 50)), d, type = "class"),
      predict(fit_ols(formula, d), d, type = "class")
    )
  }
  expect_null(fit_ols(three ~ x, chunks_of(d, 50))$spec$classes)
})

test_that("terms that depend on other rows are refused by name", {
  d <- random_data()
  d <- d[order(d$k), ]
  for (term in c(
    "poly(k, 2)",
    "scale(k)",
    "I(k - mean(k))",
    "rank(k)",
    "cumsum(k)"
  )) {
    for (size in c(1, 9, 100)) {
      error <- expect_error(
        fit_ols(reformulate(term, "y"), chunks_of(d, size)),
        class = "whylm_error"
      )
      expect_match(conditionMessage(error), term, fixed = TRUE)
    }
  }
  weights <- d$w[1:50]
  expect_refusal(
    fit_ols(y ~ x, chunks_of(d, 50), weights = weights),
    "column",
    "weights"
  )
  power <- 2
  fixed <- y ~ poly(k, power, raw = TRUE) +
    scale(x, 1, 2) +
    splines::ns(z, knots = 3, Boundary.knots = c(1, 5))
  expect_same_fit(fit_ols(fixed, chunks_of(d, 1)), lm(fixed, d))
})

test_that("numeric columns are read once, and a changing source is an error", {
  d <- random_data()
  reads <- integer()
  counted <- chunks(function(i) {
    reads <<- c(reads, i)
    if (i <= 2) transform(d, y = y + (i == 2) * length(reads) * 1e-12)
  })
  fit_ols(y ~ x + z, counted)
  expect_equal(reads, 1:3)
  expect_refusal(
    fit_ols(y ~ x, counted, vcov = "HC1"),
    "data_changed",
    "between two passes"
  )
  shuffled <- chunks(function(i) if (i == 1) d[sample(200), ])
  expect_same_fit(
    fit_ols(y ~ g, shuffled, vcov = "HC1"),
    fit_ols(y ~ g, d, vcov = "HC1")
  )
})

test_that("a failing chunk is reported by its number", {
  d <- random_data()
  failing <- chunks(function(i) if (i < 3) d else stop("disk {unplugged}"))
  expect_refusal(
    fit_ols(y ~ x, failing),
    "chunk",
    "chunk 3.*disk \\{unplugged\\}"
  )
  expect_refusal(
    fit_ols(y ~ x, chunks_from(d, d["y"])),
    "column",
    "chunk 2.*`x`"
  )
  expect_refusal(
    fit_ols(y ~ log(z), chunks_from(transform(d, z = replace(z, 200, 0)))),
    "chunk",
    "chunk 1.*infinite.* 200"
  )
  text <- transform(d, x = replace(x, 1, "?"))
  expect_refusal(
    fit_ols(y ~ x, chunks_from(d, text)),
    "chunk",
    "chunk 2.*na.strings"
  )
  expect_refusal(
    fit_ols(y ~ x, chunks_from(d, 1:3)),
    "chunk",
    "data frame or NULL"
  )
  expect_refusal(chunks(list(d)), "argument", "function")
})

test_that("what needs the rows says so", {
  d <- random_data()
  fit <- fit_ols(y ~ x, chunks_of(d, 50))
  for (needs_rows in list(
    residuals,
    fitted,
    predict,
    evaluate,
    explain,
    augment,
    hatvalues,
    diagnose,
    as_lm,
    suggest_terms,
    plot,
    model.frame,
    function(fit) predict(fit, d, interval = "conformal"),
    function(fit) vcov(fit, vcov = "HAC")
  )) {
    expect_error(needs_rows(fit), class = "whylm_error_streamed")
  }
  expect_close(vcov(fit, vcov = ~cl), vcov(fit_ols(y ~ x, d, vcov = ~cl)))
  expect_true(all(is.na(summary(fit)$diagnostics[1:7])))
  expect_lt(length(serialize(fit, NULL)), 10000)
})

test_that("a lasso and its cross-validation stream too", {
  d <- random_data()
  d$x[3] <- NA
  source <- chunks_of(d, 30, droplevels)
  formula <- y ~ x * g + z + h + offset(o)
  whole <- cv_lasso(formula, d, folds = d$cl, weights = w)
  for (folds in list(d$cl, ~cl)) {
    fit <- cv_lasso(formula, source, folds = folds, weights = w)
    expect_equal(as.data.frame(fit)[-4], as.data.frame(whole)[-4])
  }
  expect_equal(coef(fit, k = 2), coef(whole, k = 2))
  expect_equal(explain(fit, d), explain(whole, d))
  expect_equal(evaluate(fit, source), evaluate(whole, d))
  expect_equal(
    coef(fit_lasso(y ~ ., source, k = 3)),
    coef(fit_lasso(y ~ ., d, k = 3))
  )
  random <- function() {
    withr::with_seed(1, cv_lasso(y ~ x + z, chunks_of(d, 1), folds = 5))
  }
  expect_identical(random()$mse, random()$mse)
  expect_equal(random()$fold_count, 5)
  expect_error(stability(fit), class = "whylm_error_streamed")
})
