# A Poisson fit with absorbed effects: its family, rows and fields.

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
