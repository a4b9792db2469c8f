# Columns that seem to be made from the response.

# Whether a column on its own all but determines the response, or is cut from
# it, as one made from the response would be.
looks_like_leak <- function(x, y) {
  rows <- thin(length(y), 20000)
  rows <- rows[!is.na(x[rows]) & !is.infinite(x[rows])]
  x <- x[rows]
  y <- y[rows] - mean(y[rows])
  if (length(rows) < 10 || all(y == 0)) {
    return(FALSE)
  }
  determines(x, y) ||
    is_banding(x, y) ||
    !is_categorical(x) && (is_banding(y, x) || has_same_order(x, y))
}

# As a log or a rank of the response has, but for rounding, or the response
# once it is cut off at a limit.
has_same_order <- function(x, y) {
  rows <- thin(length(y), 1000)
  x <- as.double(x[rows])
  y <- y[rows]
  ranks <- lapply(list(x, y), function(v) standardise(rank(v)))
  rises <- function(x) !is.unsorted(x[order(y, -x)])
  abs(mean(ranks[[1]] * ranks[[2]])) > 0.995 ||
    has_more_values(x, 15) && (rises(x) || rises(-x))
}

# Whether a line in `x`, or a mean for each of its values or narrow ranges,
# explains 98% of the centred `y`.
determines <- function(x, y) {
  total <- sum(y^2)
  codes <- as.integer(code_groups(x)$codes)
  linear <- 0
  if (!is_categorical(x)) {
    linear <- sum(standardise(x) * y)^2 / length(y) / total
    if (max(codes) > length(y) / 10) {
      codes <- ceiling(rank(x) / 10)
    }
  }
  sums <- rowsum(cbind(1, y), codes)
  df <- length(y) - nrow(sums)
  within <- (total - sum(sums[, 2]^2 / sums[, 1])) / df * length(y)
  linear > 0.98 || df > length(y) / 2 && within < 0.02 * total
}

# Whether `bands` was cut from `x`: each of its few values has its own range of
# `x`, beyond chance, and the ranges meet where rows are dense. Groups that
# merely lie far apart have a thin stretch between them.
is_banding <- function(bands, x) {
  codes <- as.integer(code_groups(bands)$codes)
  counts <- tabulate(codes)
  if (length(counts) > 10 || min(counts) < 5) {
    return(FALSE)
  }
  rising <- order(x, codes)
  x <- as.double(x)[rising]
  cuts <- which(diff(codes[rising]) != 0)
  if (length(cuts) != length(counts) - 1 || length(cuts) == 0) {
    return(FALSE)
  }
  log_chance <- lfactorial(length(counts)) +
    sum(lfactorial(counts)) -
    lfactorial(length(x))
  within <- stats::sd(x - stats::ave(x, codes[rising]))
  density <- 9 / length(x) / (x[cuts + 5] - x[cuts - 4])
  log_chance < log(1e-6) &&
    all(x[cuts] < x[cuts + 1]) &&
    any(density * within > 0.1)
}

# A column is part of a formula if the fit misses this many times more without
# it.
least_rise <- 10

# A formula leaves no more than this share of the variance, if it is exact or a
# product of whole powers, which may have been rounded. Real sums with noise are
# common, so a sum must be exact, or else have a part without which the fit
# misses this many times more.
formula_limits <- c(
  exact = 1e-12,
  product = 2e-3,
  rounded = 0.02,
  completing = 200
)

# The names of the numeric columns that combine to give `y`, in a sum, a
# difference, a product or a ratio. With `strictly`, a close fit is not enough.
formula_parts <- function(columns, y, strictly = FALSE) {
  rows <- thin(length(y), 1000)
  columns <- lapply(Filter(is.numeric, columns), function(x) as.double(x[rows]))
  y <- as.double(y[rows])
  logs <- function(x) log(replace(x, which(x <= 0), NA))
  sum <- linear_parts(columns, y)
  product <- linear_parts(lapply(columns, logs), logs(y))
  holds <- function(found) {
    found$left < formula_limits[["exact"]] ||
      !strictly && any(found$rise > formula_limits[["completing"]])
  }
  whole <- all(abs(product$factors - pmax(round(product$factors), 1)) < 0.05) &&
    product$left < formula_limits[[if (strictly) "product" else "rounded"]]
  union(
    if (holds(sum)) names(sum$rise),
    if (whole || holds(product)) names(product$rise)
  )
}

# The share of `y`'s variance that the columns have `left`, and for those that
# matter, the `rise` in it without each and the size of its `factors`.
linear_parts <- function(columns, y) {
  none <- list(left = 1, factors = numeric())
  known <- is.finite(y)
  columns <- Filter(function(x) mean(is.finite(x[known])) > 0.95, columns)
  columns <- head(columns, max(min(200, sum(known) - 8), 0))
  rows <- which(Reduce(`&`, lapply(columns, is.finite), known))
  if (length(columns) < 2 || length(rows) < length(columns) + 8) {
    return(none)
  }
  x <- vapply(columns, function(x) standardise(x[rows]), y[rows])
  fit <- ridge_solve(x, standardise(y[rows]), rep(1, length(rows)))
  left <- mean((standardise(y[rows]) - core_multiply(x, fit$slopes))^2)
  rise <- fit$slopes^2 /
    diag(chol2inv(fit$triangle)) /
    (length(rows) * max(left, formula_limits[["exact"]]))
  # Without the other columns, chance alone leaves less to explain.
  rise <- rise * (1 - length(columns) / length(rows))
  spreads <- vapply(columns, function(x) stats::sd(x[rows]), 0)
  factors <- abs(fit$slopes) * stats::sd(y[rows]) / spreads
  parts <- which(setNames(rise, names(columns)) > least_rise)
  if (length(parts) < 2) {
    return(none)
  }
  list(
    left = left,
    rise = setNames(rise[parts], names(parts)),
    factors = factors[parts]
  )
}

describe_leaks <- function(leaks) {
  if (length(leaks) > 0) {
    sentence(
      "Left out, as %s like a leak of the response: %s.",
      if (length(leaks) == 1) "it looks" else "they look",
      and_list(leaks)
    )
  }
}
