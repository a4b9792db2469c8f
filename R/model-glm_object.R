# Solves a generalised linear model, and builds its fields.

# The fields that fits in memory and fits to chunks share. The solution's
# `means` are those of the rows under their prior weights, which explanations
# start from, and `working` has the ones that belong with its triangle.
glm_fields <- function(fold, found, call) {
  problem <- found$problem
  spec <- problem$spec
  outcomes <- problem$outcomes
  solution <- found$solution
  fit <- ols_fields(solution, spec, call, "drop")
  sums <- fold(
    subproduct_sums,
    `+`,
    spec = spec,
    layout = spec$layout,
    columns = NULL
  )
  fit$working <- solution[c("means", "total_weight")]
  fit$solution <- amend_solution(
    fit$solution,
    means = c(sums / outcomes$weight, utils::tail(solution$means, 1)),
    total_weight = outcomes$weight,
    response = replace(solution$response, "mean_offset", outcomes$mean_offset)
  )
  separation <- found$separation
  if (!is.null(separation)) {
    infinite <- separation$signs != 0
    fit$coefficients[infinite] <- Inf * separation$signs[infinite]
    fit$rank <- length(separation$whole$kept)
  }
  rows <- as_count(outcomes$rows)
  fit$df.residual <- rows - fit$rank
  checks <- fold(
    likelihood_checks,
    `+`,
    problem = problem,
    coefficients = fit$solution$predictor,
    rows = found$rows
  )
  log_lik <- log_likelihood(found$deviance, outcomes, problem$family, checks)
  c(
    fit,
    list(
      family = problem$family$object,
      deviance = found$deviance,
      aic = 2 * (glm_parameters(fit$rank, problem$family) - log_lik),
      null.deviance = found$null_deviance,
      df.null = rows - found$has_constant,
      iter = found$iterations,
      converged = TRUE,
      boundary = checks[["at_edge"]] > 0,
      control = stats::glm.control(),
      method = "glm.fit",
      problem = problem,
      objective = found$objective,
      overdispersed = is_overdispersed(checks, solution)
    ),
    theta_fields(problem$family),
    if (!is.null(separation)) list(separation = separation)
  )
}

# As in glm(), these families count their dispersion.
glm_parameters <- function(rank, family) {
  rank +
    length(theta_fields(family)$theta) +
    family$object$family %in% c("gaussian", "Gamma", "inverse.gaussian")
}

theta_fields <- function(family) {
  if (!is.null(family$object[["SE.theta"]])) {
    unclass(family$object)[c("theta", "SE.theta")]
  }
}

# The model frame keeps the response as it was given.
glm_training_fields <- function(frame, spec, block) {
  training <- training_fields(frame, spec, block)
  y <- frame$values[[1]]
  if (!is.numeric(y)) {
    labels <- spec$categories %||% spec$classes$labels
    y <- if (is.factor(labels)) as_levels(y, levels(labels)) else y
    training$model[[1]] <- bare_column(y)
    attr(training$model, "terms") <- frame_terms(spec$terms, training$model)
  }
  training
}

# Each row's results, with separated rows at their limits. `known` has them
# already, or is NULL.
glm_rows <- function(fit, block, known) {
  if (!is.null(fit$spec$absorbed)) {
    return(count_rows_of(fit, block))
  }
  problem <- fit$problem
  rows <- known %||%
    block_likelihood(
      problem_block(block, problem),
      problem,
      fit$solution$predictor
    )
  if (!is.null(problem$direction)) {
    sides <- separated_sides(block, problem)
    at <- which(sides != 0)
    rows$eta[at] <- Inf * sides[at]
    rows$mean[at] <- link_inverse(rows$eta[at], problem$family)
  }
  rows
}

# For check_unchanged(): the linear predictor, if finite, less the response.
glm_witness <- function(fit, block, eta) {
  solution <- fit$solution
  if (!is.null(fit[["separation"]] %||% solution$absorbed)) {
    return(lasso_witness(fit$spec, block, solution))
  }
  values <- eta - block$y
  sizes <- core_magnitudes(list(eta, block$y, block$offset %||% 0))
  terms <- abs(solution$predictor) * head(solution$spreads, -1)
  list(
    shift = solution$shift,
    multipliers = c(solution$predictor, -1),
    values = values,
    tolerance = 1e-12 * (sum(sizes) + sqrt(solution$n) * sum(terms))
  )
}

# The `fit`'s shared fields, and the results for all the `rows` of the block.
fit_likelihood <- function(block, counted, spec, family, call, firth) {
  fold <- fold_block(counted)
  shift <- choose_shift(spec, counted)
  found <- solve_glm(fold, spec, family, shift, firth, counted)
  fit <- glm_fields(fold, found, call)
  known <- if (counted$rows == block$rows) found$rows
  list(fit = fit, rows = glm_rows(fit, block, known))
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
