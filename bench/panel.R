# Absorbed effects beside fixest, on the same number of threads.
source("bench/common.R")
fixest::setFixest_nthreads(threads)
fixest::setFixest_notes(FALSE)

with_outcomes <- function(groups) {
  rows <- nrow(groups)
  effects <- Reduce(`+`, lapply(groups, function(g) stats::rnorm(max(g))[g]))
  d <- gaussian_frame(rows, 10)
  d$x1 <- d$x1 + effects / 2
  d$k <- stats::rpois(rows, exp((d$x1 + d$x2 - d$x3) / 5 + effects / 2))
  d$y <- d$y + effects
  cbind(d, groups)
}

random_panel <- function(rows, groups = rows / 10) {
  with_outcomes(data.frame(
    firm = sample.int(groups, rows, TRUE),
    period = sample.int(1000, rows, TRUE)
  ))
}

# Ten years of each worker. One in twenty changes firm, once.
few_movers <- function(rows) {
  workers <- rows / 10
  worker <- rep(seq_len(workers), each = 10)
  firms <- matrix(sample.int(workers / 10, 2 * workers, TRUE), ncol = 2)
  moves <- ifelse(
    stats::runif(workers) < 0.05,
    sample.int(9, workers, TRUE),
    10
  )
  later <- rep(1:10, workers) > moves[worker]
  with_outcomes(data.frame(worker, firm = firms[cbind(worker, 1 + later)]))
}

panel_formula <- function(response, effects) {
  slopes <- paste0("x", 1:10, collapse = " + ")
  stats::as.formula(paste(response, "~", slopes, "|", effects))
}

compare <- function(design, d, effects, counts = FALSE) {
  formula <- panel_formula(if (counts) "k" else "y", effects)
  fits <- list()
  times <- seconds_each(
    list(
      function() {
        fits$ours <<- if (counts) {
          fit_glm(formula, d, stats::poisson)
        } else {
          fit_ols(formula, d)
        }
      },
      function() {
        fitter <- if (counts) fixest::fepois else fixest::feols
        fits$theirs <<- fitter(formula, d, vcov = "iid")
      }
    ),
    budget = 0.15
  )
  check_agreement(coef(fits$ours), coef(fits$theirs), 1e-5)
  list(
    Design = design,
    "whylm (s)" = times[[1]],
    "fixest (s)" = times[[2]],
    Speed = times_as_fast(times[[2]], times[[1]])
  )
}

speed <- function() {
  d <- random_panel(1e6)
  report(
    "1,000,000 rows and 10 predictors",
    list(
      compare("100,000 groups", d, "firm"),
      compare("And 1,000 periods", d, "firm + period"),
      compare("Few movers, 200,000 rows", few_movers(2e5), "worker + firm"),
      compare("Poisson, 100,000 groups", d, "firm", TRUE),
      compare("Poisson, and 1,000 periods", d, "firm + period", TRUE)
    )
  )
}

growth <- function() {
  formula <- panel_formula("y", "firm + period")
  rows <- lapply(c(3e5, 3e6), function(rows) {
    d <- random_panel(rows)
    fit <- function() fit_ols(formula, d)
    list(
      Rows = rows,
      Groups = rows / 10,
      "Extra memory (MB)" = extra_megabytes(fit),
      Seconds = seconds(fit)
    )
  })
  report("Growth, with a second factor of 1,000", rows)
}

# The convention that ?absorbed_effects states.
clusters <- function() {
  d <- random_panel(2e4)
  d$region <- d$firm %% 40
  d$site <- sample.int(30, nrow(d), TRUE)
  convention <- fixest::ssc(G.df = "conventional")
  for (effects in c("firm", "firm + period")) {
    formula <- panel_formula("y", effects)
    for (by in c(~firm, ~region, ~site, ~ firm + period)) {
      check_agreement(
        vcov(fit_ols(formula, d, vcov = clustered(by, "CR1"))),
        unclass(vcov(fixest::feols(
          formula,
          d,
          by,
          ssc = convention,
          fixef.rm = "none"
        ))),
        1e-6
      )
    }
  }
  cat("\nCR1 equals fixest's clustered covariance.\n")
}

# Formula to summary, with one endogenous predictor and two instruments.
instruments <- function() {
  d <- random_panel(1e6)
  d$z1 <- d$x1 + stats::rnorm(1e6)
  d$z2 <- d$x1 + stats::rnorm(1e6)
  slopes <- paste0("x", 2:10, collapse = " + ")
  formula <- stats::as.formula(paste("y ~", slopes, "| firm | x1 ~ z1 + z2"))
  row <- function(vcov) {
    found <- list()
    times <- seconds_each(list(
      function() found$ours <<- summary(fit_iv(formula, d, vcov = vcov)),
      function() found$theirs <<- summary(fixest::feols(formula, d, vcov))
    ))
    check_agreement(coef(found$ours)[, 1], coef(found$theirs), 1e-8)
    list(
      vcov = format(vcov),
      "whylm (s)" = times[[1]],
      "fixest (s)" = times[[2]],
      Speed = times_as_fast(times[[2]], times[[1]])
    )
  }
  report(
    "Instruments: 1,000,000 rows, 10 predictors and 100,000 groups",
    lapply(list("iid", ~firm), row)
  )
}

run_parts(
  growth = growth,
  speed = speed,
  clusters = clusters,
  instruments = instruments
)
