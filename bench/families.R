# The further families beside their peers, from formula to summary. It needs
# the CI's conda environment.
source("bench/common.R")
source("tests/testthat/helper-families.R")

peers <- list(
  negbin = list(
    "fenegbin()" = function(f, d) fixest::fenegbin(f, d, nthreads = threads),
    "glm.nb()" = function(f, d) MASS::glm.nb(f, d)
  ),
  "two-part poisson" = list("hurdle()" = function(f, d) pscl::hurdle(f, d)),
  "two-part negbin" = list("hurdle()" = function(f, d) {
    pscl::hurdle(f, d, dist = "negbin")
  }),
  censored = list("survreg()" = function(f, d) {
    f[[2]] <- quote(survival::Surv(
      replace(capped, capped == 0, NA),
      replace(capped, capped == 2, NA),
      type = "interval2"
    ))
    survival::survreg(f, d, dist = "gaussian")
  }),
  ordinal = list("clm()" = function(f, d) ordinal::clm(f, data = d)),
  multinomial = list("multinom()" = function(f, d) {
    nnet::multinom(f, d, trace = FALSE, Hess = TRUE, model = TRUE)
  })
)

race <- function(rows, repeats) {
  d <- family_data(rows, 8)
  row <- function(name) {
    case <- further_families()[[name]]
    formula <- reformulate(c("x", "z", paste0("x", 1:8)), case$response)
    ours <- function(f, d) fit_glm(f, d, case$family)
    runs <- lapply(c(ours, peers[[name]]), function(fitter) {
      function() {
        for (i in seq_len(repeats)) {
          summary(fitter(formula, d))
        }
      }
    })
    memory <- parallel::mccollect(parallel::mcparallel(extra_megabytes(runs[[
      1
    ]])))
    times <- seconds_each(runs, budget = 0.1) / repeats
    list(
      Family = name,
      "whylm, s" = times[[1]],
      "Extra MB" = round(memory[[1]]),
      "Fastest peer" = names(which.min(times[-1])),
      "Peer, s" = min(times[-1]),
      Speed = times_as_fast(min(times[-1]), times[[1]])
    )
  }
  report(shape_label(c(rows, 10)), lapply(names(peers), row))
}

run_parts(large = function() race(2e5, 1), small = function() race(200, 10))
