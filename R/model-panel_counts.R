# A Poisson fit with absorbed effects: its family, rows and fields.

check_absorbing_family <- function(family, firth) {
  object <- family$object
  if (family$variance == "mu(1-mu)") {
    abort(
      c("absorbed", "argument"),
      "Fixed effects are not absorbed for the {object$family} family. With few
       rows in each group its slopes are biased, however many groups there
       are.",
      i = "{.fn fit_ols} gives a linear probability model, and
           {.fn survival::clogit} a conditional logit.",
      i = "With many rows in each group, add {.code factor(id)} as a term."
    )
  }
  if (family$variance != "mu" || object$link != "log" || firth) {
    abort(
      c("absorbed", "argument"),
      "{.fn fit_glm} absorbs fixed effects only for the Poisson families and
       {.val negbin}, with the log link and without {.arg firth}.",
      i = "Give {.code family = poisson} for counts or amounts, use
           {.fn fit_ols}, or add {.code factor(id)} as a term."
    )
  }
}

# Like glm_rows(). A training row without a prediction was separated, or has no
# weight.
count_rows_of <- function(fit, block) {
  scored <- score_rows(fit_fields(fit), block, quiet = TRUE)
  eta <- scored$fit
  if (anyNA(eta)) {
    eta[is.na(eta) & block$y == 0] <- -Inf
  }
  mean <- exp(eta)
  idle <- which(is.na(mean) | mean == 0)
  list(
    eta = eta,
    mean = mean,
    residuals = replace(block$y / mean - 1, idle, 0),
    weights = replace(
      weigh(
        mean / (1 + mean / (fit$problem$family$object[["theta"]] %||% Inf)),
        block$weights
      ),
      idle,
      0
    )
  )
}

# Like glm_fields(). `rows` is count_rows_of() the `block`.
count_fields <- function(fit, found, block, rows) {
  problem <- found$problem
  family <- problem$family
  solution <- fit$solution
  prior <- found$prior
  weight <- sum(prior)
  deviance_at <- function(eta) {
    sum(core_deviance_residuals(eta, block$y, prior, family$codes)^2)
  }
  offset <- block$offset %||% numeric(block$rows)
  level <- log(sum(prior * block$y) / sum(prior * exp(offset)))
  deviance <- deviance_at(replace(rows$eta, prior == 0, 0))
  checks <- likelihood_checks(block, problem, NULL, rows)
  log_lik <- log_likelihood(deviance, problem$outcomes, family, checks)
  sums <- core_cross(design_view(fit$spec, block), prior)
  fit$working <- solution[c("means", "total_weight")]
  fit$solution <- amend_solution(
    solution,
    means = c(sums / weight, utils::tail(solution$means, 1)),
    total_weight = weight,
    response = replace(
      solution$response,
      "mean_offset",
      sum(prior * offset) / weight
    )
  )
  c(
    fit,
    list(
      family = family$object,
      deviance = deviance,
      aic = 2 * (glm_parameters(fit$rank, family) - log_lik),
      null.deviance = deviance_at(offset + level),
      df.null = solution$n - 1L,
      iter = found$iterations,
      converged = TRUE,
      boundary = FALSE,
      problem = problem,
      overdispersed = is_overdispersed(checks, solution)
    ),
    theta_fields(family)
  )
}

# Like fit_likelihood().
fit_counts <- function(block, counted, spec, family, call, firth) {
  found <- solve_counts(counted, spec, family)
  fit <- ols_fields(found$solution, spec, call, "drop")
  rows <- count_rows_of(c(fit, found["problem"]), block)
  own <- lapply(rows, take_rows, counted$counted)
  list(fit = count_fields(fit, found, counted, own), rows = rows)
}
