# Generalised linear models from formula to summary, beside the peers, in one
# process and with equal threads. Memory is measured on Linux only.
source("bench/common.R")
ensure_packages(c("fixest", "speedglm", "fastglm"))
fixest::setFixest_nthreads(threads)
fixest::setFixest_notes(FALSE)
cat("BLAS:", basename(extSoftVersion()[["BLAS"]]), "\n")

# Each gives the coefficient table.
fitters <- list(
  whylm = function(f, d, family) coef(summary(fit_glm(f, d, family))),
  glm = function(f, d, family) coef(summary(glm(f, family, d))),
  fixest = function(f, d, family) {
    summary(fixest::feglm(f, d, family, vcov = "iid"))$coeftable
  },
  speedglm = function(f, d, family) {
    coef(summary(speedglm::speedglm(f, d, family)))
  },
  # Its fastest method, by Cholesky. It takes no formula.
  fastglm = function(f, d, family) {
    fit <- fastglm::fastglm(model.matrix(f, d), d$y, family, method = 2)
    coef(summary(fit))
  }
)

outcome_frame <- function(shape, family) {
  d <- gaussian_frame(shape[[1]], shape[[2]])
  mean <- family$linkinv(0.3 * Reduce(`+`, d[1:10]))
  d$y <- if (family$family == "binomial") {
    stats::rbinom(nrow(d), 1, mean)
  } else {
    stats::rpois(nrow(d), mean)
  }
  d
}

workloads <- list(
  list(c(1e6, 20), binomial()),
  list(c(2e5, 100), binomial()),
  list(c(1e6, 20), poisson())
)

race <- function(shape, family) {
  d <- outcome_frame(shape, family)
  f <- all_terms(d)
  tables <- list()
  runs <- lapply(setNames(nm = names(fitters)), function(name) {
    function() tables[[name]] <<- fitters[[name]](f, d, family)
  })
  times <- seconds_each(runs, budget = 0.7)
  numbers <- function(table) as.numeric(c(table[, 1], table[, 2]))
  for (table in tables[-1]) {
    check_agreement(numbers(tables[[1]]), numbers(table), 1e-3)
  }
  c(
    list(Workload = paste(family$family, shape_label(shape))),
    times,
    "vs fastest" = times_as_fast(min(times[-1]), times[[1]])
  )
}

peers <- function() {
  rows <- lapply(workloads, function(load) race(load[[1]], load[[2]]))
  report("Seconds from formula to summary", rows)
}

# Each is measured in a fork, whose peak is its own.
memory <- function() {
  d <- outcome_frame(c(1e6, 20), binomial())
  peak <- function(fitter) {
    run <- function() fitter(all_terms(d), d, binomial())
    round(parallel::mccollect(parallel::mcparallel(extra_megabytes(run)))[[1]])
  }
  report(
    "Peak extra memory in MB on 1,000,000 x 20, where a column holds 8",
    list(lapply(fitters[c("whylm", "glm", "speedglm")], peak))
  )
}

# feglm() absorbs the factor, so it has no errors for the levels. Those are left
# to summary(). With a `spread` of one, some levels have no events.
many_levels <- function() {
  row <- function(levels, family, spread = 0.2) {
    rows <- 20 * levels
    d <- data.frame(x = stats::rnorm(rows), g = gl(levels, 20)[sample(rows)])
    effects <- c(0, stats::rnorm(levels - 1, 0.2 - spread, spread))
    mean <- family$linkinv(0.3 * d$x + effects[d$g])
    d$k <- if (family$family == "binomial") {
      stats::rbinom(rows, 1, mean)
    } else {
      stats::rpois(rows, mean)
    }
    fits <- list()
    times <- seconds_each(list(
      function() fits$ours <<- suppressWarnings(fit_glm(k ~ x + g, d, family)),
      function() {
        fits$theirs <<- fixest::feglm(k ~ x | g, d, family, notes = FALSE)
      }
    ))
    check_agreement(coef(fits$ours)[["x"]], coef(fits$theirs), 1e-5)
    list(
      Family = family$family,
      Rows = rows,
      Levels = levels,
      Separated = sum(is.infinite(coef(fits$ours))),
      "whylm (s)" = times[[1]],
      "feglm (s)" = times[[2]],
      Speed = times_as_fast(times[[2]], times[[1]]),
      "summary() (s)" = system.time(summary(fits$ours))[["elapsed"]]
    )
  }
  report(
    "Seconds to fit k ~ x + g",
    c(
      lapply(c(500, 1000, 2000, 4000), row, poisson()),
      list(row(1000, binomial()), row(1000, poisson(), 1))
    )
  )
}

run_parts(memory = memory, peers = peers, levels = many_levels)
