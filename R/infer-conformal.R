# Jackknife+ intervals (Barber, Candes, Ramdas and Tibshirani, 2021), from the
# closed form of each leave-one-out fit.

# `errors` are held-out ones, for a fit that has no such closed form.
conformal_bounds <- function(fit, block, scored, weights, level, errors) {
  # A new row's noise is compared with the training rows' on the scale of weight
  # 1.
  roots <- rep_len(sqrt(weights), block$rows)
  usable <- which(is.finite(roots) & roots > 0 & !is.na(scored$fit))
  targets <- whiten(fit, take_block_rows(block, usable)) * roots[usable]
  widths <- matrix(NA_real_, block$rows, 2)
  widths[usable, ] <- jackknife_widths(fit, targets, level, errors) /
    roots[usable]
  widths[scored$broken, ] <- NA
  fit <- scored$fit
  cbind(fit = fit, lwr = fit - widths[, 1], upr = fit + widths[, 2])
}

jackknife_widths <- function(fit, targets, level, held_out_errors) {
  block <- training_block(fit, "A conformal interval")
  left_out <- leave_one_out(fit, block)
  errors <- held_out_errors %||% left_out$errors
  known <- which(!is.na(errors))
  rank <- ceiling(level * (block$rows + 1) - 1e-9)
  if (rank > length(known) || nrow(targets) == 0) {
    return(Inf)
  }
  sizes <- weigh_by_root(abs(errors), block$weights)[known]
  nth <- function(values) sort(values, partial = rank)[[rank]]
  if (!is.null(held_out_errors)) {
    return(nth(sizes))
  }

  # Deleting a row moves no prediction by more than its reach, so only rows near
  # the quantile can decide it.
  reach <- sqrt(left_out$leverages[known] * max(core_row_squares(targets))) *
    sizes
  below <- sizes + reach < nth(sizes - reach)
  open <- !below & sizes - reach <= nth(sizes + reach)
  rows <- known[open]
  pulls <- -weigh(errors, block$weights)[rows]
  shifts <- whiten(fit, take_block_rows(block, rows)) * pulls
  core_jackknife_quantiles(shifts, sizes[open], targets, rank - sum(below))
}

# Each tail's quantile rests on about this many rows beyond it.
rows_per_tail <- 15

# The lower and upper quantiles that hold a share `level` of held-out scores,
# among rows whose predictions are near each of those `at`. The shape of noise
# may change with its mean, as for counts. `known` has each row's `score`,
# `prediction` and `mass`.
local_quantiles <- function(known, at, level) {
  tail <- (1 - level) / 2
  count <- length(known$score)
  windows <- min(max((count * tail) %/% rows_per_tail, 1), 10)
  ranks <- rank(known$prediction, ties.method = "first")
  rows <- split(seq_len(count), ceiling(windows * ranks / count))
  limits <- vapply(
    rows,
    function(own) {
      upper <- function(x) conformal_quantile(x, known$mass[own], 1 - tail)
      c(-upper(-known$score[own]), upper(known$score[own]))
    },
    numeric(2)
  )
  if (any(is.infinite(limits))) {
    return(outer(rep(1, length(at)), c(-Inf, Inf)))
  }
  middles <- vapply(rows, function(own) stats::median(known$prediction[own]), 0)
  core_interpolate(at, middles, rbind(t(limits), NA))
}

# A new value falls below the k-th of n with probability k / (n + 1), so too few
# give no finite limit.
conformal_quantile <- function(x, mass, share) {
  order <- order(x)
  shares <- cumsum(mass[order]) / (sum(mass) + mean(mass))
  if (share > max(shares) + 1e-9) {
    return(Inf)
  }
  c(core_interpolate(share, shares, cbind(c(x[order], NA))))
}
