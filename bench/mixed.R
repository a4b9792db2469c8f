# Mixed models beside lmer(), from formula to summary. It needs the CI's conda
# environment.
source("bench/common.R")

# Groups `id` of unequal size, ten to a `school`.
grouped_frame <- function(rows, groups) {
  d <- gaussian_frame(rows, 10)
  d$id <- sample(groups, rows, TRUE)
  d$school <- (d$id - 1L) %/% 10L
  slopes <- stats::rnorm(groups, sd = 0.5)[d$id] * d$x1
  d$y <- d$y + stats::rnorm(groups)[d$id] + stats::rnorm(groups)[d$school + 1]
  d$y <- d$y + slopes
  d
}

with_random <- function(terms) {
  stats::reformulate(c(paste0("x", 1:10), terms), "y")
}

race <- function(name, formula, d, repeats = 1) {
  fits <- list()
  runs <- lapply(c(ours = fit_mixed, theirs = lme4::lmer), function(fitter) {
    function() {
      for (i in seq_len(repeats)) {
        found <- summary(fitter(formula, d))
      }
      fits[[class(found)[[1]]]] <<- coef(found)[, 1:2]
    }
  })
  times <- seconds_each(runs, budget = 0.5) / repeats
  check_agreement(fits[[1]], fits[[2]], 1e-3)
  list(
    Model = name,
    "whylm, s" = times[[1]],
    "lmer(), s" = times[[2]],
    Speed = times_as_fast(times[[2]], times[[1]])
  )
}

peers <- function() {
  d <- grouped_frame(2e5, 1e4)
  crossed <- y ~ service + (1 | s) + (1 | d) + (1 | dept)
  sleep <- Reaction ~ Days + (Days | Subject)
  report(
    "Mixed models",
    list(
      race("200,000 x 10, 10,000 intercepts", with_random("(1 | id)"), d),
      race("The same, with slopes", with_random("(1 + x1 | id)"), d),
      race("InstEval, three crossed factors", crossed, lme4::InstEval),
      race("sleepstudy", sleep, lme4::sleepstudy, 10)
    )
  )
}

growth <- function() {
  formula <- with_random("(1 | school / id)")
  row <- function(rows) {
    d <- grouped_frame(rows, rows / 20)
    run <- function() summary(fit_mixed(formula, d))
    memory <- parallel::mccollect(parallel::mcparallel(extra_megabytes(run)))
    list(
      Rows = rows,
      Groups = rows / 20,
      Seconds = seconds(run),
      "Extra MB" = round(memory[[1]])
    )
  }
  report("Nested groups", lapply(c(2e5, 2e6), row))
}

run_parts(growth = growth, peers = peers)
