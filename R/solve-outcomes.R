# What a generalised linear model needs to know of its outcomes before it is
# fitted, and its likelihood afterwards.

check_outcomes <- function(block, range, spec, family) {
  refuse <- function(test, what, fix) {
    if (any(test(range))) {
      abort_values(block$y, spec$response, test, block$row_names, what, fix)
    }
  }
  name <- family$object$family
  if (family$variance == "mu(1-mu)") {
    refuse(
      function(y) y < 0 | y > 1,
      "outside 0 to 1",
      "Give two classes, proportions with their trials as `weights`, or
       `cbind(successes, failures)`. For counts, use `family = poisson`."
    )
  } else if (name %in% c("Gamma", "inverse.gaussian")) {
    refuse(
      function(y) y <= 0,
      "zero or negative",
      "This family needs positive values. `quasipoisson` allows zeros."
    )
  } else if (startsWith(family$variance, "mu")) {
    refuse(function(y) y < 0, "negative", "This family needs zero or more.")
  } else if (family$variance == "other") {
    run_initialize(block, spec, family$object)
  }
}

# An R family checks its outcomes in code that expects the variables of
# glm.fit().
run_initialize <- function(block, spec, object) {
  variables <- list(
    y = block$y,
    nobs = block$rows,
    weights = block$weights %||% rep(1, block$rows),
    family = object,
    start = 0,
    etastart = NULL,
    mustart = NULL
  )
  tryCatch(
    eval(object$initialize, variables, asNamespace("stats")),
    error = function(error) {
      abort(
        "column",
        "The {object$family} family refuses {.var {spec$response}}.",
        parent = error
      )
    }
  )
}

are_counts <- function(x) {
  all(abs(x - round(x)) <= 1e-3)
}

# The log-likelihood when each mean is its outcome, and whether the outcomes are
# whole counts. The gamma function extends it to those that are not.
saturated_binomial <- function(block) {
  at <- which(block$y > 0 & block$y < 1)
  y <- block$y[at]
  trials <- (block$trials %||% block$weights)[at] %||% 1
  copies <- (block$weights[at] %||% 1) / trials
  beta <- stats::dbeta(y, trials * y + 1, trials * (1 - y) + 1, log = TRUE)
  c(sum(copies * (beta - log1p(trials))), !are_counts(trials * y))
}

saturated_counts <- function(block, largest, theta) {
  y <- block$y
  weights <- block$weights
  codes <- if (largest < block$rows) as.integer(y)
  tabulated <- !is.null(codes) && all(codes == y)
  if (tabulated) {
    view <- columns_view(list(weights %||% y))
    view$terms <- if (is.null(weights)) list(constant_term) else view$terms
    weights <- drop(core_group_sums(view, codes + 1L, NULL))
    y <- seq_along(weights) - 1
  }
  densities <- if (isTRUE(theta < Inf)) {
    negbin_density(y, y, theta)
  } else {
    stats::dgamma(y, y + 1, log = TRUE)
  }
  c(sum(weigh(densities, weights)), !are_counts(y))
}

likelihood_name <- function(family) {
  if (family$variance == "mu+mu^2") "poisson" else family$object$family
}

outcomes_block <- function(block, spec, family) {
  y <- block$y
  range <- c(min(y), max(y))
  check_outcomes(block, range, spec, family)
  weights <- block$weights
  # The part of the log-likelihood that no coefficient changes.
  constant <- switch(
    likelihood_name(family),
    binomial = if (is.null(spec$classes)) saturated_binomial(block),
    poisson = saturated_counts(block, range[[2]], family$object[["theta"]]),
    gaussian = sum(log(weights %||% 1)) / 2,
    Gamma = -sum(weigh(log(y), weights)),
    inverse.gaussian = -1.5 * sum(weigh(log(y), weights))
  )
  list(
    range = range,
    sums = c(
      rows = block$rows,
      weight = if (is.null(weights)) block$rows else sum(weights),
      y = sum(weigh(y, weights)),
      offset = sum(weigh(block$offset, weights)),
      size = sum(weigh(if (range[[1]] < 0) abs(y) else y, weights)),
      setNames(c(constant, 0, 0)[1:2], c("constant", "fractional"))
    )
  )
}

merge_outcomes <- function(a, b) {
  list(range = range(a$range, b$range), sums = a$sums + b$sums)
}

# Checks the outcomes, and gives their `rows`, total `weight`, `mean`, `range`,
# `size` and `mean_offset`; a mean `inside` the family's range; the `constant`
# of the log-likelihood; and whether some supposed counts are `fractional`.
survey_outcomes <- function(fold, spec, family) {
  found <- fold(outcomes_block, merge_outcomes, spec = spec, family = family)
  sums <- as.list(found$sums)
  mean <- sums$y / sums$weight
  size <- if (sums$size > 0) sums$size / sums$weight else 1
  list(
    rows = sums$rows,
    weight = sums$weight,
    mean = mean,
    mean_offset = sums$offset / sums$weight,
    range = found$range,
    size = size,
    inside = starting_means(mean, sums$rows, family, size),
    constant = sums$constant,
    fractional = sums$fractional > 0
  )
}

# Sums over the fitted rows, whose results `rows` has if they are known:
# * `at_edge`: means that are at an end of the family's range.
# * `aic`: from the family's own function, over this many `blocks`.
# * `pearson` and `precision`: the squared Pearson residuals of counts, each
#   weighted by the inverse of its variance, and those weights.
likelihood_checks <- function(block, problem, coefficients, rows) {
  family <- problem$family
  object <- family$object
  sums <- c(blocks = 1, at_edge = 0, aic = 0, pearson = 0, precision = 0)
  counts <- may_be_overdispersed(problem)
  own_aic <- family$variance == "other" && is.function(object$aic)
  if (!counts && !own_aic && !touches_edge(problem)) {
    return(sums)
  }
  block <- problem_block(block, problem)
  rows <- rows %||% block_likelihood(block, problem, coefficients)
  for (edge in family$edges) {
    near <- abs(rows$mean - edge) < 1e-7 * problem$outcomes$size
    sums[["at_edge"]] <- sums[["at_edge"]] + sum(near & rows$weights > 0)
  }
  if (counts) {
    # For a count of variance v, the squared Pearson residual's own variance
    # is at most 2 + 1 / v.
    v <- weigh(object$variance(rows$mean), block$weights)
    precision <- v / (2 * v + 1)
    sums[["pearson"]] <- sum(precision * rows$weights * rows$residuals^2)
    sums[["precision"]] <- sum(precision)
  }
  if (own_aic) {
    weights <- block$weights %||% rep(1, block$rows)
    deviance <- sum(object$dev.resids(block$y, rows$mean, weights))
    sums[["aic"]] <- object$aic(block$y, 1, rows$mean, weights, deviance)
  }
  sums
}

may_be_overdispersed <- function(problem) {
  object <- problem$family$object
  object$family %in%
    c("binomial", "poisson") &&
    is.null(object[["theta"]]) &&
    is.null(problem$spec$classes)
}

# Counts are called overdispersed if they vary this much more than they should,
# and chance would do so less often than this.
overdispersion_ratio <- 1.2
overdispersion_level <- 0.005

# Pearson's test alone is fooled by small counts, and the normal one by few
# rows.
is_overdispersed <- function(checks, solution) {
  df <- solution$df
  precision <- checks[["precision"]]
  if (df == 0 || precision == 0) {
    return(FALSE)
  }
  z <- (checks[["pearson"]] * solution$n / df - precision) / sqrt(precision)
  p <- max(stats::pnorm(-z), core_chi_squared_p_value(solution$sse, df))
  solution$sse > overdispersion_ratio * df && p < overdispersion_level
}

# As the `aic` functions of R's families define it, with the dispersion that
# they estimate. NA for a quasi-likelihood or an exact fit.
log_likelihood <- function(deviance, outcomes, family, checks) {
  name <- family$object$family
  if (family$variance == "other") {
    # Other families' functions need not add up over chunks.
    adds <- checks[["blocks"]] == 1 || startsWith(name, "Negative Binomial")
    return(
      if (adds && is.function(family$object$aic)) {
        -checks[["aic"]] / 2
      } else {
        NA_real_
      }
    )
  }
  weight <- outcomes$weight
  normal <- function(n) -n * (log(2 * pi * deviance / n) + 1) / 2
  shape <- if (deviance > 0) weight / deviance else NA_real_
  value <- switch(
    likelihood_name(family),
    binomial = ,
    poisson = -deviance / 2,
    gaussian = normal(outcomes$rows),
    inverse.gaussian = normal(weight),
    Gamma = weight * (stats::dgamma(1, shape, shape, log = TRUE) - 1 / 2),
    NA_real_
  )
  if (is.finite(value)) value + outcomes$constant else NA_real_
}

# The log density. The beta function extends it to counts that are not whole.
negbin_density <- function(y, mean, theta) {
  -lbeta(theta, y + 1) -
    log(y + theta) -
    theta * log1p(mean / theta) -
    y * log1p(theta / pmax(mean, 1e-100))
}
