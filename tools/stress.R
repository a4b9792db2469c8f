# The workloads of tools/sanitize.sh.
library(whylm)
set.seed(1)
core <- asNamespace("whylm")

random_frame <- function(n, levels) {
  d <- data.frame(
    x = rnorm(n),
    z = runif(n),
    w = runif(n),
    g = factor(rep_len(seq_len(levels), n))
  )
  cbind(d, y = d$x + (d$z > 0.8) + rnorm(n), time = 1.7e9 + seq_len(n))
}

# Reaches every binding, and with enough rows every parallel loop.
exercise <- function(d, wide) {
  fit <- fit_ols(y ~ x * z + g + time, d, weights = d$w, vcov = "HC3")
  list(
    summary(fit),
    summary(fit, vcov = ~g),
    vcov(fit, vcov = clustered(~g, "CR1")),
    vcov(fit, vcov = "HAC"),
    explain(fit, d),
    predict(fit, d[1:20, ], interval = "conformal"),
    model.matrix(fit),
    diagnose(fit),
    influential_rows(fit, d[1, ]),
    why(fit_ols(y ~ x + z, d), d[1:3, ]),
    fit_ols(y ~ time + paste(g), chunks(function(i) if (i <= 2) d)),
    fit_ols(y ~ x + I(z == max(z)), d, vcov = ~g),
    core$core_kernel_names(),
    cv_lasso(
      Matrix::Matrix(wide * (wide > 1), sparse = TRUE),
      wide[, 1],
      folds = 3,
      nlambda = 5
    ),
    cv_lasso(y ~ x + z + g, d, folds = 3, nlambda = 5),
    cv_lasso(wide, wide[, 1], folds = 3, nlambda = 30),
    fit_lasso(wide, wide[, 1], k = 1),
    exercise_models(d),
    exercise_families(d),
    exercise_repairs(d)
  )
}

exercise_models <- function(d) {
  d$period <- seq_len(nrow(d)) %% 7
  d$count <- round(2 * abs(d$y))
  counts <- fit_glm(count ~ x + z, d, poisson)
  panel <- fit_ols(y ~ x | g + period, d, vcov = "HC3")
  list(
    summary(counts),
    residuals(counts),
    fit_glm(count > 0 ~ x + I(count > 3), d),
    cv_lasso(count ~ x + z, d, family = "poisson", folds = 3, nlambda = 5),
    summary(panel),
    influential_rows(panel, d[1, ]),
    fit_ols(y ~ x | g + period + count, d),
    core$core_product_factor(cbind(1, d$x, d$z), d$w, 30),
    core$core_default_threads(),
    core$core_cgroup_limits(tempdir()),
    core$core_checkpoints() >= 0,
    fit_glm(count ~ x | g + period, d, poisson),
    evaluate(fit_ols(y ~ x, d, vcov = ~period)),
    audit(fit_ols(y ~ x + z, d)),
    improve(fit_ols(I(y + 3 * x^2) ~ x + z, d))
  )
}

exercise_families <- function(d) {
  d$count <- round(2 * abs(d$y))
  d$grade <- cut(d$y, c(-Inf, 0, 1, Inf), ordered_result = TRUE)
  d$many <- factor(seq_len(nrow(d)) %% 40)
  d$period <- seq_len(nrow(d)) %% 7
  mixed <- fit_mixed(y ~ x + (1 + z | period) + (1 | g), d)
  list(
    summary(fit_glm(count ~ x, d, "negbin", vcov = "HC1")),
    summary(fit_glm(count ~ x, d, two_part())),
    summary(fit_glm(pmax(y, 0) ~ x, d, censored(lower = 0))),
    summary(fit_glm(grade ~ x, d, "ordinal")),
    summary(fit_glm(grade ~ x, d, "multinomial")),
    summary(fit_glm(count + 1 ~ many, d, poisson)),
    summary(fit_iv(y ~ z | x ~ w + I(w^2), d, vcov = ~period)),
    summary(mixed),
    predict(mixed, d[1:5, ], interval = "confidence"),
    improve(fit_ols(I(y + 5 * (z > 0.5)) ~ x + z, d), monotone = c(z = 1))
  )
}

# A code, a slip, other units and a row of totals.
exercise_repairs <- function(d) {
  d <- round(data.frame(a = 50 + 5 * d$x, b = 20 + d$x + d$z, y = 9 + d$y), 1)
  spoilt <- list(
    replace(d, cbind(1:4, 1), -99),
    replace(d, cbind(5, 1), 10 * d$a[[5]]),
    replace(d, cbind(1:12, 1), 2.54 * d$a[1:12]),
    rbind(d, colSums(d))
  )
  c(
    lapply(spoilt, function(d) audit(fit_ols(y ~ a + b, d))),
    list(core$core_row_hashes(as.matrix(d)), core$core_column_ends(d$a, 3))
  )
}

stopped_by <- function(code) {
  tryCatch(
    {
      code
      "nothing"
    },
    error = conditionMessage
  )
}

thread <- function() {
  options(whylm.threads = 4)
  exercise(random_frame(40000, 30), matrix(rnorm(200 * 3000), 200))
  find_slices(fit_ols(y ~ x + z, random_frame(500, 3)))
  x <- matrix(rnorm(1e7), ncol = 500)
  # Hundreds selected, from sums and from sparse rows.
  fit_lasso(x[1:2000, ], rnorm(2000), nlambda = 8)
  fit_lasso(Matrix::rsparsematrix(20000, 5000, 0.004), x[, 1], nlambda = 30)
  setTimeLimit(elapsed = 0.5, transient = TRUE)
  stopifnot(grepl("time limit", stopped_by(fit_ols(x, x[, 1]))))
}

# Collects at every allocation, but only inside the bindings.
torture <- function() {
  d <- random_frame(45, 3)
  wide <- matrix(rnorm(12 * 110), 12)
  # As in large data, improve() then searches only some of the rows.
  utils::assignInNamespace("most_searched", 40, core)
  results <- function() {
    lapply(withr::with_seed(1, exercise(d, wide)), function(x) {
      capture.output(print(x))
    })
  }
  expected <- results()
  # Drawing a progress bar would take hours.
  quiet <- function(label, total, work) work(function(done) NULL)
  utils::assignInNamespace("with_progress", quiet, core)
  calls <- new.env()
  bindings <- sub(
    " .*",
    "",
    grep("^core_", readLines("R/RcppExports.R"), value = TRUE)
  )
  for (name in bindings) {
    utils::assignInNamespace(
      name,
      ns = core,
      local({
        binding <- core[[name]]
        key <- name
        function(...) {
          list(...)
          calls[[key]] <- sum(calls[[key]], 1)
          on.exit(gctorture(FALSE))
          gctorture(calls[[key]] <= 2)
          binding(...)
        }
      })
    )
  }
  stopifnot(identical(results(), expected))
  unreached <- setdiff(bindings, names(calls))
  if (length(unreached) > 0) stop("Not reached: ", toString(unreached))
}

cap <- function() {
  d <- random_frame(1e5, 8000)
  time <- system.time(refusal <- stopped_by(fit_ols(y ~ g, d)))[[3]]
  stopifnot(grepl("GB", refusal), time < 2)
  # Past the check at the door, each thread fails to allocate its own factor.
  view <- c(
    core$columns_view(list(rnorm(2e5)))[1:2],
    list(
      terms = list(list(variables = 1L, codings = list(NULL))),
      columns = rep(1L, 20000)
    )
  )
  stopifnot(grepl("out of memory", stopped_by(core$core_factorise(view, NULL))))
  stopifnot(grepl("cannot allocate", stopped_by(core$core_materialise(view))))
  stopifnot(all.equal(coef(fit_ols(y ~ x, d)), coef(lm(y ~ x, d))))
}

get(commandArgs(TRUE))()
message("Passed.")
