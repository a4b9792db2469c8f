# Tests and intervals from a generalised linear model's likelihood, by fitting
# it again with some coefficients held.

# Calls `use(fold)` with a fold over the fit's rows.
with_own_fold <- function(fit, purpose, use) {
  stream <- transient(fit)$stream
  if (is.null(stream)) {
    return(use(fold_block(training_block(fit, purpose))))
  }
  hold_source(stream$source)
  use(stream_fold(stream))
}

has_own_fold <- function(fit) {
  !is.null(transient(fit)$stream %||% .subset2(fit, "model"))
}

# Where a quadratic likelihood would put the shifted coefficients, were the one
# at `at` held at `value`. NULL if that is no guide, as under separation unless
# the rows that stay separated are set `aside`.
held_guess <- function(fit, at, value, aside = FALSE) {
  solution <- fit$solution
  is_slope <- length(at) == 1 && at > fit$spec$intercept
  if (!is_slope || !is.null(fit[["separation"]]) && !aside) {
    return(NULL)
  }
  if (aside && is.infinite(fit$coefficients[[at]])) {
    solution$predictor
  } else if (at %in% solution$kept) {
    axis <- as.double(seq_along(solution$predictor) == at)
    along <- core_newton_step(axis, solution)
    solution$predictor +
      along * (value - solution$predictor[[at]]) / along[[at]]
  }
}

# held_fit() for Firth's fit, whose penalty stays that of the whole model. The
# intercept can be held only among unshifted columns. Near separation this
# likelihood has several peaks, so the other coefficients also start from each
# of some `multiples` of their estimates.
held_penalised_fit <- function(fold, fit, at, value, multiples = NULL) {
  problem <- replace(fit$problem, "frozen", list(at))
  start <- held_guess(fit, at, value) %||% numeric(length(problem$columns))
  own <- fit$solution$predictor
  if (problem$intercept && 1 %in% at) {
    problem$shift <- 0 * problem$shift
    root <- coefficient_root(fit)
    along <- drop(root %*% root[1, ])
    own <- zero_dropped(fit$coefficients)
    start <- own + along * (value - own[[1]]) / along[[1]]
  }
  starts <- c(list(start), lapply(multiples, `*`, own))
  deviances <- vapply(
    starts,
    function(start) {
      least_deviance(fold, problem, replace(start, at, value))$deviance
    },
    0
  )
  list(deviance = min(deviances), rank = sum(!fit$solution$kept %in% at))
}

# The problem in which the coefficients at `at` are held at `value`, and the
# `absent` columns are left out.
held_problem <- function(fit, at, value, absent) {
  whole <- fit$problem
  all <- seq_along(fit$spec$names)
  new_problem(
    whole$spec,
    whole$family,
    whole$outcomes,
    whole$shift,
    setdiff(all, c(at, absent)),
    held = if (value != 0) value * (all %in% at)
  )
}

# Its least deviance and its rank. Rows that a `direction` separates have no
# deviance, and no part in the rank.
held_fit <- function(
  fold,
  fit,
  at,
  value = 0,
  absent = integer(),
  direction = NULL
) {
  if (fit$problem$firth) {
    return(held_penalised_fit(fold, fit, at, value))
  }
  problem <- held_problem(fit, at, value, absent)
  problem["direction"] <- list(direction)
  guess <- held_guess(fit, at, value, !is.null(direction))
  least_deviance(fold, problem, guess[problem$columns])
}

# The root of the likelihood-ratio statistic for coefficient `j`, as a function
# of its value. Columns that were dropped as dependent stay out.
profile_root <- function(fold, fit, j, multiples = NULL) {
  dropped <- which(is.na(fit$coefficients))
  # Each fit would otherwise crawl after the other infinite coefficients.
  direction <- if (!is.null(fit[["separation"]])) {
    remaining_direction(
      fold,
      held_problem(fit, j, 0, dropped),
      fit$separation$direction
    )
  }
  function(value) {
    deviance <- tryCatch(
      if (is.null(multiples)) {
        held_fit(fold, fit, j, value, dropped, direction)$deviance
      } else {
        held_penalised_fit(fold, fit, j, value, multiples)$deviance
      },
      whylm_error_infeasible = function(error) Inf
    )
    sqrt(max(deviance - fit$objective, 0) / fit$covariance$sigma2)
  }
}

# Where `root` crosses `critical`, going from `from` in ever longer steps.
# `first` is its value there. NA if that is too far out for a fit to converge.
find_crossing <- function(...) {
  tryCatch(bracketed_crossing(...), whylm_error_convergence = function(error) {
    NA
  })
}

bracketed_crossing <- function(root, critical, from, first, step) {
  excess <- function(value) min(root(value), 10 * critical) - critical
  ends <- c(from, from)
  values <- rep(min(first, 10 * critical) - critical, 2)
  for (attempt in 1:12) {
    ends <- c(ends[[2]], ends[[2]] + step * 2^(attempt - 1))
    values <- c(values[[2]], excess(ends[[2]]))
    if (prod(values) <= 0) {
      order <- order(ends)
      return(
        stats::uniroot(
          excess,
          ends[order],
          f.lower = values[order][[1]],
          f.upper = values[order][[2]],
          tol = 1e-7 * abs(step)
        )$root
      )
    }
  }
  Inf * sign(step)
}

# An infinite coefficient's signed root at zero, and its interval. If zero fits
# as well as infinity, a separating direction does without the column, and so
# does every other value.
infinite_profile <- function(root, critical, side, scale) {
  at_zero <- root(0)
  bound <- if (at_zero < 1e-3) {
    -Inf * side
  } else {
    step <- side / scale * if (at_zero > critical) 1 else -1
    find_crossing(root, critical, 0, at_zero, step)
  }
  c(
    side * at_zero * (at_zero >= 1e-3),
    if (side > 0) c(bound, Inf) else c(-Inf, bound)
  )
}

# Firth's interval goes on from `end` if another peak is higher there.
outermost_end <- function(fold, fit, j, critical, end, step) {
  root <- profile_root(fold, fit, j, c(0.5, 1, 2, 4, 8))
  there <- if (is.finite(end)) {
    tryCatch(root(end), whylm_error_convergence = function(error) NA)
  }
  further <- if (isTRUE(there < critical - 1e-4)) {
    find_crossing(root, critical, end, there, step / 8)
  }
  if (isTRUE(is.finite(further))) further else end
}

# A row for each coefficient at `at`: the signed root of the likelihood ratio if
# it is infinite, and then the ends of its profile interval.
profile_table <- function(fit, at, level, purpose) {
  fit$covariance <- iid_covariance(fit$solution)
  critical <- core_t_critical(level, fit$covariance$df)
  errors <- coefficient_table(fit)$std_error
  scales <- column_scales(fit[["separation"]]$whole %||% fit$solution)
  row <- function(j, fold) {
    estimate <- fit$coefficients[[j]]
    root <- profile_root(fold, fit, j)
    if (is.na(estimate) || !isTRUE(fit$covariance$sigma2 > 0)) {
      rep(NA_real_, 3)
    } else if (is.infinite(estimate)) {
      infinite_profile(root, critical, sign(estimate), scales[[j]])
    } else {
      # At an edge of the range the curvature says nothing of the other side.
      step <- 1.1 * critical * max(errors[[j]], fit$boundary / 50 / scales[[j]])
      end <- function(step) {
        found <- find_crossing(root, critical, estimate, 0, step)
        if (fit$problem$firth) {
          outermost_end(fold, fit, j, critical, found, step)
        } else {
          found
        }
      }
      c(NA, end(-step), end(step))
    }
  }
  with_own_fold(fit, purpose, function(fold) {
    t(vapply(at, row, numeric(3), fold = fold))
  })
}

# Each infinite coefficient costs several fits, so a table profiles this many.
most_profiled <- 25

# A coefficient_table(), with the answers of `profiles` for infinite ones.
with_infinite_profiles <- function(table, fit, level, profiles) {
  at <- head(which(is.infinite(fit$coefficients)), most_profiled)
  if (length(at) > 0 && has_own_fold(fit) && !is_selected(fit)) {
    key <- paste("profile", level, fit$solution$dispersion)
    found <- cached(fit, key, profiles(fit, at, level, "This"))
    table$statistic[at] <- found[, 1]
    table$p_value[at] <- core_t_p_value(
      found[, 1],
      fold_covariance(fit, NULL, NULL, list(type = "iid"))$df
    )
    table$lower[at] <- found[, 2]
    table$upper[at] <- found[, 3]
  }
  table
}

glm_table <- function(fit, level) {
  with_infinite_profiles(
    coefficient_table(fit, level),
    fit,
    level,
    profile_table
  )
}

# Wald's intervals from the `fields`, or those of `profiles` where the `method`
# or an infinite coefficient calls for them.
profiled_intervals <- function(fit, fields, parm, level, method, profiles) {
  check_probability(level)
  names <- fields$spec$names
  at <- if (is.null(parm)) seq_along(names) else check_selection(parm, names)
  table <- coefficient_table(fields, level)
  bounds <- cbind(table$lower, table$upper)[at, , drop = FALSE]
  profiled <- is.infinite(fit$coefficients[at]) |
    (method == "profile" && is_classical(fit))
  if (any(profiled) && !is_selected(fit)) {
    purpose <- "A profile interval, unlike `method = \"wald\"`,"
    bounds[profiled, ] <- profiles(fit, at[profiled], level, purpose)[, 2:3]
  }
  dimnames(bounds) <- list(names[at], interval_labels(level))
  bounds
}
