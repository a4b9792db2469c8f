# Likelihood tests and intervals for a fit with several linear predictors.

# Which parameters are coefficients, and not the log of a scale.
is_coefficient <- function(problem) {
  scales <- lapply(problem$equations, `[[`, "scale")
  lengths(scales)[problem$equation] == 0
}

# The fit's fields as tests and tables read those of least squares: with a
# column for each coefficient.
parameter_fields <- function(fit) {
  fields <- unclass(fit)
  problem <- fields$joint$problem
  shown <- is_coefficient(problem)
  designs <- problem$designs[field_of(problem$equations, "design", "")]
  columns <- unlist(lapply(designs, function(design) {
    design[["columns"]] %||% rep(NA, length(design$names))
  }))[shown]
  null_space <- block_diagonal(lapply(designs, function(design) {
    design[["null_space"]] %||% matrix(0, length(design$names), 0)
  }))
  of_columns <- function(x, other) replace(x[columns], is.na(columns), other)
  fields$covariance$root <- fields$covariance$root[shown, , drop = FALSE]
  fields$spec$names <- problem$names[shown]
  fields$spec$assign <- of_columns(fields$spec$assign, 0L)
  fields$solution <- list(
    kept = which(!is.na(fields$coefficients)),
    null_space = null_space[shown, , drop = FALSE],
    reported = unname(fields$coefficients),
    means = c(of_columns(fields$solution$means, 1), 0),
    spreads = c(of_columns(fields$solution$spreads, 0), 0),
    df = fields$df.residual
  )
  fields
}

# A row for each coefficient `at`: the signed root of the likelihood ratio if it
# is infinite, and then the ends of its profile interval.
joint_profiles <- function(fit, at, level, purpose) {
  joint <- fit$joint
  critical <- core_t_critical(level, Inf)
  places <- which(is_coefficient(joint$problem))
  errors <- sqrt(rowSums(classical_covariance(joint)$root^2))[places]
  scales <- column_scales(parameter_fields(fit)$solution)
  row <- function(j, fold) {
    estimate <- fit$coefficients[[j]]
    root <- function(value) {
      deviance <- held_joint_deviance(fold, joint, places[[j]], value)
      sqrt(max(deviance - joint$deviance, 0))
    }
    end <- function(side) {
      step <- side * 1.1 * critical * errors[[j]]
      find_crossing(root, critical, estimate, 0, step)
    }
    if (is.na(estimate)) {
      rep(NA_real_, 3)
    } else if (is.finite(estimate)) {
      c(NA, end(-1), end(1))
    } else {
      tryCatch(
        infinite_profile(root, critical, sign(estimate), scales[[j]]),
        whylm_error_convergence = function(error) rep(NA_real_, 3)
      )
    }
  }
  with_own_fold(fit, purpose, function(fold) {
    t(vapply(at, row, numeric(3), fold = fold))
  })
}

joint_table <- function(fit, level) {
  with_infinite_profiles(
    coefficient_table(parameter_fields(fit), level),
    fit,
    level,
    joint_profiles
  )
}

# Each cut of the response as a logit of its own, at the fit's probabilities.
cut_sums_block <- function(block, problem, values) {
  equations <- equation_values(problem, values, block)
  slopes <- problem$designs$slopes
  view <- design_view(
    problem$spec,
    block,
    c(1L, slopes$kept),
    c(0, slopes$shift)
  )
  above <- lapply(equations[[2]], function(cut) {
    1 / (1 + exp(cut - equations[[1]]))
  })
  cuts <- seq_along(above)
  sums <- lapply(cuts, function(k) {
    below <- weigh(1 - above[[k]], block$weights)
    misses <- weigh((block$y > k) - above[[k]], block$weights)
    list(
      score = core_cross(view, misses),
      products = lapply(cuts, function(l) {
        if (l >= k) {
          core_gram(view, below * above[[l]])
        } else {
          0 * diag(length(view$columns))
        }
      })
    )
  })
  list(
    scores = unlist(lapply(sums, `[[`, "score")),
    products = do.call(
      rbind,
      lapply(sums, function(x) do.call(cbind, x$products))
    )
  )
}

# The test costs the square of this many coefficients for each row.
most_cut_coefficients <- 300

# Brant's test that every cut has the same slopes, from one scoring step of
# each. A matrix with a row for all the terms and one for each, or NULL.
proportional_odds_test <- function(fit) {
  problem <- fit$joint$problem
  kept <- problem$designs$slopes$kept
  cuts <- length(fit$spec$categories) - 1
  if (
    !length(kept) %in% seq_len(most_cut_coefficients %/% cuts) ||
      any(fit$joint$signs != 0) ||
      !has_own_fold(fit)
  ) {
    return(NULL)
  }
  sums <- with_own_fold(fit, "This", function(fold) {
    add <- function(a, b) Map(`+`, a, b)
    fold(cut_sums_block, add, problem = problem, values = fit$joint$values)
  })
  products <- sums$products
  products[lower.tri(products)] <- t(products)[lower.tri(products)]
  cut <- rep(seq_len(cuts), each = length(kept) + 1)
  inverses <- lapply(seq_len(cuts), function(k) {
    chol2inv(core_positive_root(products[cut == k, cut == k]))[
      -1,
      ,
      drop = FALSE
    ]
  })
  changes <- kronecker(diff(diag(cuts)), diag(length(kept))) %*%
    block_diagonal(inverses)
  u <- changes %*% t(core_positive_root(products))
  estimates <- c(changes %*% sums$scores)
  terms <- rep(unquote(labels(fit$spec$terms))[fit$spec$assign[kept]], cuts - 1)
  sets <- split(seq_along(terms), factor(terms, unique(terms)))
  tests <- lapply(c(list("(all)" = seq_along(terms)), sets), function(at) {
    test <- wald_test(
      u[at, , drop = FALSE],
      estimates[at],
      list(sigma2 = 1, df = Inf)
    )
    c(statistic = test$squares, df = test$df, p_value = test$p_value)
  })
  do.call(rbind, tests)
}
