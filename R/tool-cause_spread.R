# Noise of unequal size, which makes the classical standard errors wrong.

find_spread <- function(inquiry) {
  record <- inquiry$record
  if (!is_classical(record$fit) || !is.null(record$outcome$settled_variance)) {
    return(NULL)
  }
  squares <- inquiry$loadings^2
  noise <- (inquiry$residuals / pmax(1 - record$leverages, 1e-8))^2
  # Half of the leverage's correction is unbiased where the noise is equal.
  unbiased <- noise * (1 - record$leverages)
  ratios <- sqrt(
    c(core_cross(squares, unbiased)) /
      colSums(squares) /
      record$fit$covariance$sigma2
  )
  # A coefficient that rests on a row or two has no robust error to speak of,
  # and a few large residuals cannot show that an error is too wide.
  ratios[colSums(squares)^2 < 3 * colSums(squares^2)] <- 1
  ratios[ratios < 1 & sum(unbiased)^2 < 10 * sum(unbiased^2)] <- 1
  k <- noticeable_ratio(inquiry, ratios)
  if (is.null(k)) {
    return(NULL)
  }
  rows <- thin(length(noise), 20000)
  sizes <- standardise(noise_sizes(inquiry, unbiased, rows))
  probes <- c(
    head(block_predictors(record$spec, record$block), 100),
    list("the fitted values" = inquiry_means(inquiry))
  )
  probes <- Filter(Negate(anyNA), lapply(probes, take_rows, rows))
  p <- vapply(probes, spread_p_value, 0, sizes)
  # The test that bears most directly on this standard error.
  own <- correlation(sizes, sqrt(squares[rows, k])) *
    sqrt(length(rows)) *
    sign(ratios[[k]] - 1)
  chance <- 2 *
    min(p * length(p), stats::pnorm(-own) * length(ratios), na.rm = TRUE)
  if (chance < inference_level * if (is.null(inquiry$effect)) 2 else 5) {
    # A predictor makes a more useful culprit than the fitted values.
    named <- p[-length(p)]
    name <- names(which.min(if (isTRUE(min(named, 1) < 0.01)) named else p))
    list(spread_finding(inquiry, k, name, probes[[name]], rows, chance))
  }
}

# A robust fit of more would take longer than the rest of an audit.
most_tilted_columns <- 300

# What a test of unequal noise compares, in some `rows`.
noise_sizes <- function(inquiry, squares, rows) {
  # Small counts have few values, whose ranks follow the mean by themselves.
  if (is_count_model(inquiry)) {
    return(squares[rows])
  }
  # A long tail tilts the fit, and so the sizes of all the other residuals.
  record <- inquiry$record
  misses <- list(y = record$residuals, weights = record$weights)
  robust <- new_reweighting(misses, plain_family, "huber")
  tilt <- if (length(record$solution$kept) <= most_tilted_columns) {
    reweighted_fit(record$view, robust, 0 * misses$y, 5)$eta
  } else {
    0
  }
  rank(abs(weigh_by_root(misses$y - tilt, record$weights))[rows])^2
}

# Whether the `sizes` of the residuals differ along `x`, or at its ends.
spread_p_value <- function(x, sizes) {
  columns <- if (is_continuous(x)) {
    outer(standardise(as.double(x)), 0:2, `^`)
  } else {
    cbind(1, level_columns(x))
  }
  df <- NCOL(columns) - 1
  if (df == 0 || length(sizes) < df + 5) {
    return(1)
  }
  explained <- sum(ridge_solve(columns, sizes, 1)$eta^2) / sum(sizes^2)
  rest <- length(sizes) - df - 1
  max(
    core_f_p_value(explained / df / ((1 - explained) / rest), df, rest),
    1e-300,
    na.rm = TRUE
  )
}

spread_finding <- function(inquiry, k, name, x, rows, p) {
  change <- describe_error_change(inquiry, k, "\"HC3\"", "Allowing for that")
  if (is.null(change)) {
    return(NULL)
  }
  residuals <- inquiry$residuals[rows]
  sums <- rowsum(cbind(1, residuals^2), coarse_groups(x))
  sizes <- sqrt(sums[, 2] / sums[, 1])[sums[, 1] >= min(5, max(sums[, 1]))]
  ratio <- max(sizes) / max(min(sizes), 1e-3 * max(sizes))
  inference_finding(
    "spread",
    if (name == "the fitted values") inquiry$record$spec$response else name,
    c(
      if (ratio > 1.25) {
        sentence(
          "The noise is %s times as large in one range or level of %s as in
           another.",
          format_number(ratio, 2),
          name
        )
      } else {
        sentence("The size of the noise changes towards the ends of %s.", name)
      },
      change
    ),
    p = p,
    sure = TRUE,
    settings = c(vcov = "\"HC3\""),
    plot = new_picture(x, residuals, c(sub("^the f", "F", name), "Residual"))
  )
}
