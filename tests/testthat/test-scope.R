test_that("a saved fit leaves its surroundings behind, and works elsewhere", {
  skip_if_not_installed("callr")
  make <- function() {
    large <- runif(1e6)
    d <- random_data()
    d$secret <- "unrelated column"
    centre <- 2
    bend <- function(v, depth = 1) {
      if (depth == 0) v else bend((v - centre)^2, 0)
    }
    others <- list(large = large, o = d$o)
    fit <- fit_ols(
      y ~ bend(z) + splines::ns(x, 2) + g,
      d,
      weights = d$w * exp(others$o),
      subset = k > 1,
      vcov = ~cl
    )
    invisible(fit$qr)
    fit
  }
  fit <- make()
  bytes <- serialize(fit, NULL)
  expect_lt(length(bytes), 1e5)
  expect_length(grepRaw("unrelated column", bytes), 0)
  expect_lt(length(serialize(summary(fit), NULL)), 1e5)

  use <- function(fit, new) {
    list(
      stats::predict(fit, new, se.fit = TRUE),
      whylm::explain(fit, new)$scores,
      stats::dfbeta(fit),
      stats::vcov(fit, vcov = "HC3")
    )
  }
  environment(use) <- globalenv()
  new <- random_data(5, seed = 2)
  elsewhere <- callr::r(
    function(use, fit, new) {
      loadNamespace("whylm")
      use(fit, new)
    },
    list(use, fit, new)
  )
  expect_equal(elsewhere, use(fit, new))
})

test_that("a threaded fit leaves forked fits working", {
  skip_on_os("windows")
  d <- random_data(50000)
  expected <- coef(fit_ols(y ~ x * g * z, d))
  forked <- parallel::mclapply(
    1:2,
    function(i) {
      coef(fit_ols(y ~ x * g * z, d))
    },
    mc.cores = 2
  )
  expect_identical(forked, list(expected, expected))
})

test_that("an interrupt stops threaded work and leaves R usable", {
  skip_if_not_installed("callr")
  skip_on_os("windows")
  worker <- callr::r_bg(function() {
    x <- matrix(stats::runif(4e6), ncol = 100)
    view <- list(
      rows = nrow(x),
      variables = list(x),
      columns = rep(1:100, 10),
      terms = list(list(variables = 1L, codings = list(NULL)))
    )
    factorise <- asNamespace("whylm")$core_factorise
    options(whylm.kernel = "portable")
    outcome <- tryCatch(
      {
        writeLines("started")
        # A background job ignores SIGINT, but a time limit arrives like one.
        setTimeLimit(elapsed = 3)
        repeat {
          factorise(view, NULL)
        }
      },
      interrupt = function(condition) "interrupted",
      error = function(error) {
        if (grepl("time limit", conditionMessage(error))) "interrupted"
      }
    )
    setTimeLimit()
    list(outcome, stats::coef(whylm::fit_ols(mpg ~ wt, datasets::mtcars)))
  })
  withr::defer(worker$kill())
  worker$poll_io(-1)
  Sys.sleep(0.5)
  worker$interrupt()
  # How soon it stops is tested by counting, in test-platform.R.
  worker$wait(600000)
  expect_equal(
    worker$get_result(),
    list("interrupted", coef(lm(mpg ~ wt, mtcars)))
  )
})
