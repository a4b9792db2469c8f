# Coverage of 95% intervals, tests with few clusters, and the power and false
# alarms of diagnose().
source("bench/common.R")

autoregressive <- function(n, rho) {
  as.vector(stats::filter(rnorm(n + 50), rho, "recursive"))[-(1:50)]
}

unequal <- function(n) {
  x <- rnorm(n)
  data.frame(x, noise = rnorm(n) * (0.5 + abs(x)))
}

crossed <- function(ways, count, size) {
  d <- expand.grid(a = seq_len(count), b = seq_len(size))
  shared <- function() rnorm(count)[d$a] + (ways == 2) * rnorm(size)[d$b]
  transform(d, x = shared() + rnorm(nrow(d)), noise = shared() + rnorm(nrow(d)))
}

coverage_cases <- list(
  list("iid", "30 rows, Gaussian", function() {
    data.frame(x = rnorm(30), noise = rnorm(30))
  }),
  list("HC0", "1,000 rows, SD grows with x", function() unequal(1000)),
  list("HC1", "1,000 rows, SD grows with x", function() unequal(1000)),
  list("HC2", "300 rows, SD grows with x", function() unequal(300)),
  list("HC3", "100 rows, SD grows with x", function() unequal(100)),
  list("HAC", "2,000 rows, x and noise AR(1) at 0.5", function() {
    data.frame(x = autoregressive(2000, 0.5), noise = autoregressive(2000, 0.5))
  }),
  list(~a, "80 clusters of 10", function() crossed(1, 80, 10)),
  list(~ a + b, "60 by 60 clusters", function() crossed(2, 60, 60))
)

coverage <- function() {
  report(
    "Coverage of 95% intervals, 10,000 data sets each",
    lapply(coverage_cases, function(case) {
      covered <- simulate_sets(10000, function() {
        d <- case[[3]]()
        d$y <- 1 + 2 * d$x + d$noise
        bounds <- confint(fit_ols(y ~ x, d, vcov = case[[1]]))
        bounds[, 1] < 1:2 & 1:2 < bounds[, 2]
      })
      list(
        vcov = format(case[[1]]),
        Data = case[[2]],
        Intercept = percent(mean(covered[, 1])),
        Slope = percent(mean(covered[, 2]))
      )
    })
  )
}

# Clusters of 5 to 60 rows. Half the variance of x, z and the noise is shared
# within a cluster, and a third of the clusters are treated.
unequal_clusters <- function(count) {
  id <- rep(seq_len(count), round(5 * 12^seq(0, 1, length.out = count)))
  draw <- function() rnorm(count)[id] + rnorm(length(id))
  treated <- id %in% sample(count, max(count %/% 3, 2))
  data.frame(id, x = draw(), z = draw(), treated, y = draw())
}

few_clusters <- function() {
  report(
    "True nulls rejected at 5%, 2,000 data sets each",
    lapply(c(5, 8, 12, 20, 50), function(count) {
      p <- simulate_sets(2000, function() {
        d <- unequal_clusters(count)
        one <- fit_ols(y ~ x, d, vcov = ~id)
        c(
          "x" = tidy(one)$p.value[[2]],
          "Treatment" = tidy(fit_ols(y ~ treated, d, vcov = ~id))$p.value[[2]],
          "x and z jointly" = glance(fit_ols(y ~ x + z, d, vcov = ~id))$p.value,
          "x, by CR1" = tidy(one, vcov = clustered(~id, "CR1"))$p.value[[2]]
        )
      })
      rejected <- colMeans(!is.na(p) & p < 0.05)
      c(list(Clusters = count), lapply(rejected, percent))
    })
  )
}

against_estimatr <- function() {
  ensure_packages("estimatr")
  gaps <- simulate_sets(200, function() {
    d <- unequal_clusters(sample(5:50, 1))
    w <- if (runif(1) < 0.5) rexp(nrow(d))
    f <- y ~ x * z + treated
    ours <- tidy(fit_ols(f, d, weights = w, vcov = ~id))
    theirs <- estimatr::lm_robust(f, d, weights = w, clusters = d$id)
    fields <- c("std.error", "df", "p.value")
    mapply(function(a, b) max(abs(a / b - 1)), ours[fields], theirs[fields])
  })
  report(
    "The largest relative gap to estimatr, 200 data sets, half weighted",
    list(as.list(apply(gaps, 2, max)))
  )

  d <- gaussian_frame(1e6, 20)
  f <- all_terms(d)
  d$id <- sample(50, 1e6, TRUE, 1:50)
  d$sorted <- sort(d$id)
  times <- seconds_each(lapply(list("iid", ~id, ~sorted), function(vcov) {
    function() summary(fit_ols(f, d, vcov = vcov))
  }))
  report(
    "CR2 at 1e6 x 20 with 50 clusters, formula to summary",
    list(list(
      "Plain fit (s)" = times[[1]],
      "Mixed rows, in plain fits" = times[[2]] / times[[1]],
      "Sorted rows" = times[[3]] / times[[1]]
    ))
  )
}

diagnosed <- function(n, plant) {
  d <- data.frame(
    a = rnorm(n),
    b = runif(n, -2, 2),
    c = rexp(n),
    g = sample(letters[1:3], n, TRUE),
    noise = rnorm(n)
  )
  d <- plant(cbind(d, mean = d$a + d$b + d$c + (d$g == "b")))
  found <- diagnose(fit_ols(y ~ a + b + c + g, cbind(d, y = d$mean + d$noise)))
  setNames(found$alarm, found$check)
}

violations <- list(
  list("linearity", "0.3 b^2 added", function(d) {
    transform(d, mean = mean + 0.3 * b^2)
  }),
  list("linearity", "0.35 a^2 added", function(d) {
    transform(d, mean = mean + 0.35 * a^2)
  }),
  list("linearity", "0.5 a b added", function(d) {
    transform(d, mean = mean + 0.5 * a * b)
  }),
  list("constant variance", "SD is exp(0.3 b)", function(d) {
    transform(d, noise = noise * exp(0.3 * b))
  }),
  list("constant variance", "SD doubles in one level", function(d) {
    transform(d, noise = noise * (1 + (g == "c")))
  }),
  list("Gaussian noise", "t with 3 DF", function(d) {
    transform(d, noise = rt(nrow(d), 3))
  }),
  list("Gaussian noise", "exponential", function(d) {
    transform(d, noise = rexp(nrow(d)))
  }),
  list("independence", "AR(1) at 0.3", function(d) {
    transform(d, noise = autoregressive(nrow(d), 0.3))
  }),
  list("collinearity", "correlation 0.97", function(d) {
    transform(d, c = a + 0.25 * rnorm(nrow(d)), mean = a + b)
  }),
  list("influence", "one value of a is 8 off", function(d) {
    d$a[1] <- d$a[1] + 8
    d
  })
)

diagnosis <- function() {
  report(
    "diagnose() on 300 rows, 200 data sets each",
    lapply(violations, function(v) {
      alarms <- simulate_sets(200, function() diagnosed(300, v[[3]]))
      list(
        Check = v[[1]],
        Planted = v[[2]],
        Found = percent(mean(alarms[, v[[1]]]))
      )
    })
  )

  report(
    "diagnose() on clean data, 400 data sets each",
    lapply(c(30, 100, 300, 1000, 10000), function(n) {
      alarms <- simulate_sets(400, function() diagnosed(n, identity))
      list(Rows = n, "Any alarm" = percent(mean(rowSums(alarms) > 0)))
    })
  )
}

source("tests/testthat/helper-families.R")

families <- function() {
  row <- function(name, rows, vcov) {
    case <- further_families()[[name]]
    formula <- reformulate(c("x", "z", "g"), case$response)
    mean(simulate_sets(1000, function() {
      fit <- fit_glm(formula, family_data(rows), case$family, vcov = vcov)
      at <- grep("x$", names(coef(fit)))[[1]]
      ends <- confint(fit, at, method = "wald")
      ends[[1]] < 0.5 && 0.5 < ends[[2]]
    }))
  }
  report(
    "Coverage of a slope in the further families, 1,000 data sets of 400 rows",
    lapply(names(further_families()), function(name) {
      list(
        Family = name,
        iid = percent(row(name, 400, "iid")),
        HC3 = percent(row(name, 400, "HC3")),
        "CR2, 40 clusters" = percent(row(name, 400, ~cl))
      )
    })
  )
}

# `strength` is the concentration per instrument: the first stage's F is about
# one more. The noise and the first stage's have correlation 0.95.
weak_design <- function(strength, count, noise) {
  rows <- 400
  id <- rep(1:40, 10)
  draw <- function() {
    if (noise != "clustered") {
      return(rnorm(rows))
    }
    (rnorm(40)[id] + rnorm(rows)) / sqrt(2)
  }
  z <- replicate(count, draw())
  size <- if (noise == "unequal") 0.5 + abs(z[, 1]) else 1
  v <- draw() * size
  x <- rowSums(z) * sqrt(strength / rows) + v
  y <- x + 0.95 * v + sqrt(1 - 0.95^2) * draw() * size
  data.frame(y, x, w = rnorm(rows), id, z = I(z))
}

weak_instruments <- function() {
  cases <- expand.grid(
    strength = c(0.5, 5),
    count = c(1, 4),
    noise = c("equal", "unequal", "clustered"),
    stringsAsFactors = FALSE
  )
  row <- function(strength, count, noise) {
    vcov <- list(equal = "iid", unequal = "HC3", clustered = ~id)[[noise]]
    found <- colMeans(simulate_sets(1000, function() {
      d <- weak_design(strength, count, noise)
      fit <- fit_iv(y ~ w | x ~ z, d, vcov = vcov)
      ends <- rbind(confint(fit, "x"), confint(fit, "x", method = "wald"))
      c(ends[, 1] < 1 & 1 < ends[, 2], any(is.infinite(ends)))
    }))
    list(
      vcov = format(vcov),
      Instruments = count,
      Strength = strength,
      Default = percent(found[[1]]),
      Wald = percent(found[[2]]),
      Unbounded = percent(found[[3]])
    )
  }
  report(
    "Coverage with weak instruments, 1,000 data sets of 400 rows each",
    do.call(Map, c(list(row), cases))
  )
}

run_parts(
  instruments = weak_instruments,
  families = families,
  coverage = coverage,
  clusters = few_clusters,
  estimatr = against_estimatr,
  diagnosis = diagnosis
)
