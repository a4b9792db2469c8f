# The checks of diagnose() that concern the noise. Each returns its finding and
# a panel to plot.

# The most significant probe among those large enough to matter, with its
# p-value adjusted for their number.
worst_probe <- function(results, matters) {
  results <- Filter(function(result) !is.na(result$p_value), results)
  if (length(results) == 0) {
    return(list(
      name = "the fitted values",
      p_value = NA_real_,
      size = NA_real_
    ))
  }
  p <- pmin(vapply(results, `[[`, 0, "p_value") * length(results), 1)
  sizes <- vapply(results, `[[`, 0, "size")
  alarming <- p < check_level & sizes > matters
  # A predictor makes a more useful culprit than the fitted values.
  named <- alarming & names(results) != "the fitted values"
  at <- order(!alarming, !named, p, -sizes)[[1]]
  list(
    name = names(results)[[at]],
    p_value = p[[at]],
    size = sizes[[at]],
    alarm = alarming[[at]]
  )
}

probe_panel <- function(record, worst, y, label) {
  x <- if (isTRUE(worst$alarm)) record$probes[-1][[worst$name]]
  axis <- shorten(worst$name, 17)
  if (is.null(x)) {
    x <- record$fitted
    axis <- "fitted value"
  } else if (is_categorical(x)) {
    x <- as_levels(x, observed_levels(x))
    axis <- paste("level of", shorten(worst$name, 9))
  }
  new_panel(as.double(x), y, paste(label, "by", axis))
}

# The other columns' bends are scored, but not tested in full.
most_bends <- 12

check_linearity <- function(record) {
  test <- function(columns) {
    added <- with_added_basis(record, added_columns(record, columns)$basis)
    list(p_value = added$p_value, size = sum(added$effects^2) / record$sse)
  }
  probes <- Filter(is_continuous, record$probes)
  # Those that are not tested still count as looks.
  results <- lapply(probes, function(x) list(p_value = 1, size = 0))
  tested <- most_bent_columns(record, probes, most_bends)
  results[tested] <- lapply(lapply(probes[tested], cubic_columns), test)
  simple <- Filter(
    function(x) !is_categorical(x) || length(unique(x)) %in% 2:6,
    record$probes[-1]
  )
  for (pair in pairs_of(head(strongest_first(record, names(simple)), 6))) {
    results[[paste(pair, collapse = " times ")]] <- test(product_columns(
      main_columns(simple[[pair[[1]]]]),
      main_columns(simple[[pair[[2]]]])
    ))
  }
  worst <- worst_probe(results, 0.01)
  new_check(
    worst$alarm,
    worst$p_value,
    worst$size,
    if (isTRUE(worst$alarm)) {
      sentence(
        "The residuals curve with %s: a bend would explain %s of their variance
         (%s).",
        worst$name,
        format_percent(worst$size),
        format_p_clause(worst$p_value)
      )
    } else {
      "No curve in the residuals is both clear and large."
    },
    "the coefficients, their tests, and predictions, most of all at the
     extremes.",
    sentence(
      "rule out faults in the data with audit(). Then add a curve or an
       interaction, or %s. suggest_terms() ranks the candidates.",
      record_words(record)$rescaling
    ),
    probe_panel(
      record,
      worst,
      response_errors(record, record$residuals),
      "residual"
    )
  )
}

# Codes for the levels of `x`, or for its quartiles.
coarse_groups <- function(x) {
  if (!is_continuous(x)) {
    return(as.integer(code_groups(x)$codes))
  }
  x <- as.double(x)
  cuts <- unique(stats::quantile(
    x[thin(length(x), 5000)],
    1:3 / 4,
    names = FALSE
  ))
  findInterval(x, cuts, left.open = TRUE) + 1L
}

# Levene's test: do absolute residuals differ between the groups?
spread_test <- function(groups, moments) {
  sums <- core_group_sums(moments, groups, NULL)
  sums <- sums[sums[, 1] >= 5, , drop = FALSE]
  count <- nrow(sums)
  if (count < 2) {
    return(list(p_value = NA_real_))
  }
  n <- sums[, 1]
  between <- sum(sums[, 2]^2 / n) - sum(sums[, 2])^2 / sum(n)
  within <- sum(sums[, 3] - sums[, 2]^2 / n)
  f <- between / (count - 1) / (within / (sum(n) - count))
  # Quantiles by row keep many small groups from exaggerating the ratio.
  spreads <- sort(sqrt(sums[, 3] / n), index.return = TRUE)
  share <- cumsum(n[spreads$ix]) / sum(n)
  ends <- if (count > 10) findInterval(c(0.1, 0.9), share) + 1 else c(1, count)
  list(
    p_value = core_f_p_value(f, count - 1, sum(n) - count),
    size = spreads$x[[ends[[2]]]] / spreads$x[[ends[[1]]]]
  )
}

check_variance <- function(record) {
  size <- replace(abs(record$scaled), is.na(record$scaled), 0)
  moments <- cbind(!is.na(record$scaled), size, size^2)
  results <- lapply(record$probes, function(x) {
    spread_test(coarse_groups(x), moments)
  })
  worst <- worst_probe(results, 1.25)
  robust <- record$fit$covariance$type != "iid"
  panel <- probe_panel(record, worst, size, "|residual|")
  if (!is.null(record$solution$dispersion)) {
    return(check_dispersion(record, robust, panel))
  }
  new_check(
    worst$alarm,
    worst$p_value,
    worst$size,
    if (isTRUE(worst$alarm)) {
      sentence(
        "The noise%s is %s times as large in one range or level of %s as in
         another (%s).%s%s",
        record_words(record)$noise,
        format_number(worst$size, 2),
        worst$name,
        format_p_clause(worst$p_value),
        record$outcome$variance_remark,
        if (robust) {
          " The fit's standard errors allow for this; its Gaussian
                      prediction intervals do not."
        }
      )
    } else {
      "The size of the noise shows no clear and large change."
    },
    "standard errors, p-values and intervals. The coefficients stay unbiased.",
    "refit with vcov = \"HC3\".",
    panel,
    if (robust) "handled" else "problem"
  )
}

# For a family whose mean settles its variance.
check_dispersion <- function(record, robust, panel) {
  family <- record$outcome$family$family
  ratio <- record$sse / record$df
  over <- record$model$overdispersed
  new_check(
    over,
    NA_real_,
    ratio,
    record$outcome$settled_variance %||%
      sentence(
        "The variance is %s times what the %s family expects%s.%s",
        format_number(ratio, 2),
        family,
        if (!over) ", which is no clear excess",
        if (over && robust) " The fit's standard errors allow for this."
      ),
    "standard errors, p-values and intervals, which are too hopeful.",
    sentence(
      "refit with vcov = \"HC3\"%s.",
      if (family %in% c("binomial", "poisson")) {
        paste0(", or family = quasi", family)
      }
    ),
    panel,
    if (robust) "handled" else "problem"
  )
}

check_gaussian <- function(record) {
  residuals <- record$scaled[!is.na(record$scaled)]
  moments <- core_residual_moments(residuals)
  count <- length(residuals)
  ranks <- thin(count, 2000)
  judge_normality(
    record$outcome,
    moments,
    size = max(abs(moments$skew) / 0.5, abs(moments$kurtosis - 3)),
    in_doubt = if (record$df >= 100) {
      "prediction intervals. With this many rows, tests of coefficients hold."
    } else {
      "prediction intervals and, with so few rows, p-values."
    },
    panel = new_panel(
      stats::qnorm((ranks - 0.5) / count),
      sort(standardise(residuals))[ranks],
      "residual by Gaussian quantile",
      identity
    )
  )
}

judge_normality <- function(outcome, moments, size, ...) {
  UseMethod("judge_normality")
}

#' @export
judge_normality.whylm_outcome <- function(outcome, moments, size, ...) {
  p <- core_chi_squared_p_value(moments$omnibus, 2)
  new_check(
    p < check_level && size > 1,
    p,
    size,
    sentence(
      "The standardised residuals have skew %s and kurtosis %s; Gaussian noise
       has 0 and 3 (%s).",
      format_number(moments$skew, 2),
      format_number(moments$kurtosis),
      format_p_clause(p)
    ),
    advice = "use predict(interval = \"conformal\"), or transform the
              response.",
    ...
  )
}

#' @export
judge_normality.whylm_classes <- function(outcome, moments, size, ...) {
  new_check(
    TRUE,
    NA_real_,
    size,
    "A response with two values cannot have Gaussian noise.",
    advice = "judge predictions by their class, with evaluate().",
    status = "expected",
    ...
  )
}

judge_normality.whylm_rate <- function(outcome, moments, size, ...) {
  finding <- sentence(
    "The %s family does not assume Gaussian noise.",
    outcome$family$family
  )
  new_check(FALSE, NA_real_, size, finding, advice = NULL, ...)
}

judge_normality.whylm_probability <- judge_normality.whylm_rate

check_independence <- function(record) {
  e <- replace(record$scaled, is.na(record$scaled), 0)
  n <- length(e)
  products <- e[-1] * e[-n]
  rho <- lag_correlation(e)
  # Fitting makes neighbouring residuals correlate even when the noise does not.
  # Their expected product is minus an entry of the hat matrix.
  if (has_effects(record)) {
    # In small groups that is most of the correlation, so it is taken out.
    left <- pmax(1 - record$leverages, 1e-8)
    shared <- neighbour_effects(record) / sqrt(left[-1] * left[-n])
    products <- products + shared * (e[-1]^2 + e[-n]^2) / 2
    rho <- sum(products) / sum(e^2)
  }
  expected <- -neighbour_leverage(record) * mean(e^2)
  z <- (sum(products) - expected) / sqrt(sum(products^2))
  p <- core_t_p_value(z, n - 1)
  robust <- record$fit$covariance$type %in% c("HAC", "cluster")
  y <- observed_rows(record)$y
  sorted <- !(is.unsorted(y) && is.unsorted(-y)) && anyDuplicated(y) > 0
  problem <- p < check_level && abs(rho) > 0.1 && !sorted
  new_check(
    problem,
    p,
    rho,
    sentence(
      "Neighbouring rows' residuals have correlation %s (%s).%s",
      sprintf("%.2f", rho),
      format_p_clause(p),
      if (sorted) {
        " The rows are sorted by the response, so that shows nothing."
      } else if (robust && isTRUE(problem)) {
        " The fit's covariance allows for this, if it matches the cause."
      }
    ),
    "standard errors, p-values, intervals and leave-one-out error, which are
     usually too hopeful.",
    "refit with vcov = \"HAC\" for a time series, or vcov = ~group for rows in
     groups. If the rows are only sorted by the response, ignore this.",
    new_panel(e[-n], e[-1], "residual by the one before", function(x) rho * x),
    if (robust) "handled" else "problem"
  )
}

# The sum of the hat matrix's entries next to its diagonal. The lag-one Bartlett
# sum of the orthonormal rows has this, plus the rank, as its trace.
neighbour_leverage <- function(record) {
  scale <- weigh_by_root(rep(1, record$block$rows), record$weights)
  meat <- core_serial_meat(record$view, record$solution$triangle, scale, 1L)
  sum(diag(meat)) - length(record$solution$kept)
}
