# Faults of inference, planted in real predictors, and trials with no effect.
# For docs/debugger.md. It needs the CI's conda environment.
source("bench/common.R")

package_data <- function(name, package, columns) {
  env <- new.env()
  utils::data(list = name, package = package, envir = env)
  stats::na.omit(as.data.frame(env[[name]])[columns])
}

tuning_sets <- function() {
  list(
    package_data("Boston", "MASS", c("rm", "age", "ptratio")),
    package_data("SLID", "carData", c("education", "age", "wages")),
    package_data("quakes", "datasets", c("depth", "lat", "mag"))
  )
}

# No threshold was chosen with these in sight.
unseen_sets <- function() {
  list(
    package_data("flchain", "survival", c("age", "sample.yr", "kappa")),
    package_data("Wages", "plm", c("exp", "ed", "wks")),
    package_data("weather", "nycflights13", c("temp", "humid", "pressure"))
  )
}

predictors <- function(source, rows = 400) {
  d <- source[sample(nrow(source), rows), ]
  d <- setNames(as.data.frame(scale(d)), c("x", "a", "b"))
  # Unused columns that carry no fault.
  d$site <- sample(20, rows, TRUE)
  d$size <- exp(rnorm(rows))
  `rownames<-`(d, NULL)
}

autoregressive <- function(n, rho) {
  c(stats::filter(
    rnorm(n) * sqrt(1 - rho^2),
    rho,
    "recursive",
    init = rnorm(1)
  ))
}

# Each gives the data, the family fitted, and the true coefficient of x.
planted <- function(d, column, truth = 0.3, family = "gaussian") {
  list(data = d, column = column, truth = truth, family = family)
}

plants <- list(
  dependence = function(d) {
    d$ward <- as.integer(cut(rank(d$x + 0.3 * rnorm(nrow(d))), 40))
    d$ward <- sample(40)[d$ward]
    d$y <- 0.3 * d$x + rnorm(40)[d$ward] * 0.7 + rnorm(nrow(d))
    planted(d, "ward")
  },
  dependence = function(d) {
    d <- d[order(d$x)[rank(autoregressive(nrow(d), 0.8))], ]
    d$date <- as.Date("2020-01-01") + seq_len(nrow(d))
    d$y <- 0.3 * d$x + autoregressive(nrow(d), 0.7)
    planted(d[sample(nrow(d)), ], "date")
  },
  trend = function(d) {
    d <- transform(d, year = 1600 + seq_along(x), x = cumsum(x - mean(x)))
    d$y <- cumsum(rnorm(nrow(d)))
    planted(d, "year", 0)
  },
  spread = function(d) {
    d$y <- 0.3 * d$x + (0.2 + d$x^2) * rnorm(nrow(d))
    planted(d, "x")
  },
  overdispersion = function(d) {
    d$y <- rnbinom(nrow(d), 1.5, mu = exp(1.2 + 0.3 * d$x))
    planted(d, "y", family = "poisson")
  },
  zeros = function(d) {
    d$y <- rpois(nrow(d), exp(1.8 + 0.3 * d$x)) * rbinom(nrow(d), 1, 0.6)
    planted(d, "y", family = "poisson")
  },
  exposure = function(d) {
    d$watched <- exp(0.4 * d$x + 0.6 * rnorm(nrow(d)))
    d$y <- rpois(nrow(d), d$watched * exp(0.5 + 0.3 * d$x))
    planted(d, "watched", family = "poisson")
  },
  family = function(d) {
    d$y <- rpois(nrow(d), exp(0.6 * d$x - 0.2))
    planted(d, "y", 0.6)
  },
  family = function(d) {
    d$y <- findInterval(d$x + rlogis(nrow(d)), c(-1, 0, 1.5)) + 1
    planted(d, "y", 1)
  },
  influential = function(d) {
    d$y <- rnorm(nrow(d))
    d[1:2, c("x", "y")] <- c(5.1, 5.3, 9.2, 9.5)
    planted(d, "x", 0)
  },
  collinear = function(d) {
    d$a <- d$x + 0.1 * rnorm(nrow(d))
    d$y <- 0.3 * d$x + rnorm(nrow(d))
    planted(d, c("x", "a"))
  },
  confounded = function(d) {
    d$before <- d$x + rnorm(nrow(d))
    d$y <- d$before - 0.3 * d$x + rnorm(nrow(d))
    c(planted(d, "before", -0.3), effect = "x")
  }
)

covers <- function(fit, truth) {
  row <- as.data.frame(summary(fit))
  row <- row[grep("^(count_)?x$", row$term), ]
  isTRUE(row$lower < truth & truth < row$upper)
}

# Whether performance's own check of that fault raises an alarm.
performance_finds <- function(cause, fit) {
  check <- function(name, ...) {
    suppressMessages(getExportedValue("performance", name)(fit, ...))
  }
  switch(
    cause,
    dependence = ,
    trend = check("check_autocorrelation", nsim = 100) < 0.05,
    spread = check("check_heteroscedasticity") < 0.05,
    overdispersion = check("check_overdispersion")$p_value < 0.05,
    zeros = check("check_zeroinflation")$ratio < 0.95,
    influential = any(check("check_outliers")),
    collinear = max(check("check_collinearity")$VIF) > 10,
    NA
  )
}

one_fault <- function(k, sets) {
  cause <- names(plants)[[k]]
  case <- plants[[k]](predictors(sets[[sample(length(sets), 1)]]))
  d <- case$data
  fit <- if (case$family == "gaussian") {
    lm(y ~ x + a + b, d)
  } else {
    glm(y ~ x + a + b, poisson, d)
  }
  found <- audit(fit, effect = case$effect)
  hit <- found$cause == cause & found$variable %in% case$column
  mended <- suppressMessages(mend(found, hit | found$sure))
  c(
    before = covers(whylm:::as_model(fit), case$truth),
    named = any(hit),
    after = covers(whylm:::as_model(mended), case$truth),
    performance = isTRUE(performance_finds(cause, fit))
  )
}

faults <- function(title, sets, count = 100) {
  rows <- lapply(seq_along(plants), function(k) {
    found <- simulate_sets(count, function() one_fault(k, sets))
    list(
      Fault = names(plants)[[k]],
      "Covers before" = percent(mean(found[, "before"])),
      Named = percent(mean(found[, "named"])),
      "Named, if it misses" = percent(mean(found[
        found[, "before"] == 0,
        "named"
      ])),
      "Covers after" = percent(mean(found[, "after"])),
      performance = percent(mean(found[, "performance"]))
    )
  })
  report(title, rows)
}

sound <- function(count = 150) {
  sets <- c(tuning_sets(), unseen_sets())
  draws <- list(
    gaussian = function(eta) eta + rnorm(length(eta)),
    poisson = function(eta) rpois(length(eta), exp(eta)),
    binomial = function(eta) rbinom(length(eta), 1, plogis(eta))
  )
  cases <- expand.grid(
    family = names(draws),
    rows = c(40, 400),
    stringsAsFactors = FALSE
  )
  row <- function(family, rows) {
    found <- simulate_sets(count, function() {
      d <- predictors(sets[[sample(length(sets), 1)]], rows)
      d$year <- 1600 + seq_len(rows)
      d$y <- draws[[family]](0.5 + 0.3 * d$x + 0.2 * d$a)
      kinds <- audit(fit_glm(y ~ x + a + b, d, family))$kind
      c(any(kinds == "inference"), length(kinds) > 0)
    })
    list(
      Family = family,
      Rows = rows,
      Inference = percent(mean(found[, 1])),
      Any = percent(mean(found[, 2]))
    )
  }
  report(
    "False findings where every assumption holds",
    unname(Map(row, cases$family, cases$rows))
  )
}

# Each gives 240 rows with no effect of `treated`.
trials <- list(
  skewed = function(d) transform(d, y = exp(0.3 * age + rnorm(240))),
  "zero-heavy" = function(d) {
    transform(d, y = rbinom(240, 1, 0.4) * rgamma(240, 1.5))
  },
  "zero-heavy counts" = function(d) {
    transform(d, y = rbinom(240, 1, 0.5) * rnbinom(240, 2, mu = 5))
  },
  "unequal arms and noise" = function(d) {
    d$treated <- rbinom(240, 1, 0.25)
    transform(d, y = (1 + treated) * rnorm(240))
  },
  clustered = function(d) {
    d$treated <- sample(rep(0:1, 12))[d$clinic]
    transform(d, y = 0.35 * rnorm(24)[clinic] + rnorm(240))
  }
)

randomised <- function(count = 400) {
  row <- function(name) {
    found <- simulate_sets(count, function() {
      d <- data.frame(
        treated = rbinom(240, 1, 0.5),
        age = rnorm(240),
        clinic = gl(24, 10)
      )
      d <- trials[[name]](d)
      family <- if (grepl("counts", name)) "poisson" else "gaussian"
      fit <- fit_glm(y ~ treated + age, d, family)
      mended <- mend(audit(fit, effect = "treated"))
      c(
        coef(summary(fit))["treated", 4],
        coef(summary(mended))["treated", c(1, 4)]
      )
    })
    list(
      Outcome = name,
      "Rejects before" = percent(mean(found[, 1] < 0.05)),
      "Rejects after" = percent(mean(found[, 3] < 0.05)),
      "Bias / SD" = round(mean(found[, 2]) / stats::sd(found[, 2]), 2)
    )
  }
  report("Trials with no effect", lapply(names(trials), row))
}

run_parts(
  tuning = function() faults("Tuning sets", tuning_sets(), 40),
  unseen = function() faults("Unseen sets", unseen_sets()),
  sound = sound,
  randomised = randomised
)
