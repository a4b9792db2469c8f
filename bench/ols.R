# Formula to summary, beside the peers, in one process and with equal threads.
# The BLAS is whichever R has loaded; it matters to the peers only.
source("bench/common.R")
ensure_packages(c("fixest", "speedglm", "estimatr", "sandwich", "nycflights13"))
fixest::setFixest_nthreads(threads)
fixest::setFixest_notes(FALSE)
# fixest recurses once per term. bench/speed.sh raises the stack limit for it.
options(expressions = 1e5)
cat("BLAS:", basename(extSoftVersion()[["BLAS"]]), "\n")

# Each gives the coefficient table.
fitters <- list(
  whylm = function(f, d) coef(summary(fit_ols(f, d))),
  lm = function(f, d) coef(summary(lm(f, d))),
  fixest = function(f, d) summary(fixest::feols(f, d, vcov = "iid"))$coeftable,
  speedglm = function(f, d) {
    # Its summary evaluates the formula in the call again.
    coef(summary(eval(bquote(speedglm::speedlm(.(f), d)))))
  },
  estimatr = function(f, d) {
    coef(summary(estimatr::lm_robust(f, d, se_type = "classical")))
  },
  RcppEigen = function(f, d) coef(summary(RcppEigen::fastLm(f, d)))
)

# Times each run, and checks its result against the first one's.
race <- function(label, runs) {
  results <- list()
  recorded <- Map(
    function(run, name) function() results[[name]] <<- run(),
    runs,
    names(runs)
  )
  times <- seconds_each(recorded)
  for (result in results[-1]) {
    check_agreement(results[[1]], result, 1e-5)
  }
  c(
    list(Workload = label),
    times,
    "vs fastest" = times_as_fast(min(times[-1]), times[[1]])
  )
}

race_fitters <- function(label, f, d) {
  force(d)
  race(
    label,
    lapply(fitters, function(fitter) {
      function() {
        table <- fitter(f, d)
        as.numeric(c(table[, 1], table[, 2]))
      }
    })
  )
}

peers <- function() {
  rows <- lapply(list(c(1e6, 20), c(1e6, 100), c(2e4, 1000)), function(shape) {
    d <- gaussian_frame(shape[[1]], shape[[2]])
    race_fitters(shape_label(shape), all_terms(d), d)
  })
  flights <- race_fitters(
    "flights",
    arr_delay ~ dep_delay + distance + carrier + origin + dest + factor(month),
    as.data.frame(nycflights13::flights)
  )
  report("Seconds from formula to summary", c(rows, list(flights)))
}

special <- function() {
  pair <- function(label, peer, ours, theirs) {
    result <- race(label, list(whylm = ours, Peer = theirs))
    c(result[1], Against = peer, result[2:3], Speed = result[[4]])
  }
  d <- gaussian_frame(1e6, 20)
  f <- all_terms(d)
  d$g <- factor(sample(1000, 1e6, TRUE))
  errors <- function(covariance) sqrt(diag(covariance))
  ours <- function(vcov) {
    function() coef(summary(fit_ols(f, d, vcov = vcov)))[, 2]
  }
  fixest <- function(vcov) {
    function() c(fixest::se(fixest::feols(f, d, vcov = vcov)))
  }
  fit <- fit_ols(f, d)
  theirs <- lm(f, d)
  narrow <- d[c(paste0("x", 1:10), "y", "g")]
  absorbed <- stats::as.formula(paste(deparse1(all_terms(narrow)), "| g"))
  report(
    "Other workloads, in seconds",
    list(
      pair(
        "1e6 x 10 and a 1,000-level factor",
        "feols, factor absorbed",
        function() coef(summary(fit_ols(y ~ ., narrow)))[2:11, 2],
        function() {
          summary(fixest::feols(absorbed, narrow, vcov = "iid"))$coeftable[, 2]
        }
      ),
      pair(
        "explain(), 1e6 x 20",
        "predict.lm terms, with SEs",
        function() explain(fit, d)$std_errors[1:100, ],
        function() {
          predict(theirs, d, type = "terms", se.fit = TRUE)$se.fit[1:100, ]
        }
      ),
      pair("HC3, 1e6 x 20", "lm and sandwich", ours("HC3"), function() {
        errors(sandwich::vcovHC(lm(f, d)))
      }),
      pair("HC3, 1e6 x 20", "feols", ours("HC3"), fixest("hc3")),
      pair("HC1, 1e6 x 20", "feols", ours("HC1"), fixest("hetero")),
      pair("1,000 clusters", "lm and sandwich", ours(~g), function() {
        errors(sandwich::vcovCL(lm(f, d), d$g))
      }),
      pair("1,000 clusters", "feols", ours(~g), fixest(~g))
    )
  )
}

# As in a bootstrap or a simulation, where each fit has another formula.
tiny <- function() {
  row <- function(label, left, right, ours = fit_ols, theirs = lm) {
    pairs <- utils::combn(c("wt", "hp", "qsec", "drat", "disp"), 2)
    formulas <- lapply(
      sprintf(right, pairs[1, ], pairs[2, ]),
      reformulate,
      left
    )
    many <- function(fitter) {
      function() {
        for (formula in rep(formulas, 100)) {
          s <- summary(fitter(formula, data = mtcars))
        }
        coef(s)[, 1]
      }
    }
    race(label, list(whylm = many(ours), stats = many(theirs)))
  }
  rows <- list(
    row("`mpg ~ a + b`", "mpg", "%s + %s"),
    row(
      "`mpg ~ log(a) * b + factor(cyl)`",
      "mpg",
      "log(%s) * %s + factor(cyl)"
    ),
    row("`mpg ~ poly(a, 2) + b`", "mpg", "poly(%s, 2) + %s"),
    row(
      "`carb ~ a + b`, Poisson",
      "carb",
      "%s + %s",
      function(formula, data) fit_glm(formula, data, poisson),
      function(formula, data) glm(formula, poisson, data)
    )
  )
  report("Seconds for 1,000 fits of mtcars, with summaries", rows)
}

debugger <- function() {
  d <- gaussian_frame(1e6, 20)
  d$y <- d$y + (d$x11 > 0.5 & d$x12 > 0.5)
  f <- all_terms(d)
  costs <- c(
    fit_ols = seconds(function() summary(fit_ols(f, d))),
    lm = seconds(function() lm(f, d))
  )
  row <- replace(d[1, ], "y", d$y[[1]] + 2)
  tools <- list(
    "influential_rows()" = function(fit) influential_rows(fit, row),
    "find_slices()" = find_slices,
    "why()" = function(fit) why(fit, row)
  )
  report(
    "The debugger on 1e6 x 20",
    Map(
      function(tool, name) {
        # A fit caches its leverages, so each run gets a fresh one.
        fits <- replicate(9, fit_ols(f, d), simplify = FALSE)
        time <- seconds(function() {
          tool(fits[[1]])
          fits[[1]] <<- NULL
        })
        list(
          Tool = name,
          Seconds = time,
          "whylm fits" = time / costs[[1]],
          "lm fits" = time / costs[[2]]
        )
      },
      tools,
      names(tools)
    )
  )
}

run_parts(peers = peers, special = special, tiny = tiny, debugger = debugger)
