# From the scale on which effects add up to the response's own.

logged_rows <- function(rows) {
  replace(rows, "y", list(log(rows$y)))
}

# Undoing a log gives about the median, so a `factor` makes the predictions
# `eta` of the `rows` right on average. An exponential runs away, so it has a
# `cap` a little above the largest response, or well above it for a series that
# grows.
response_scale <- function(problem, rows, eta, logged) {
  scale <- list(family = problem$family, logged = logged, factor = 1, cap = Inf)
  # A larger exposure may rightly give a larger count than any seen.
  rates <- problem$family$link == "log" && all(rows$offset == 0)
  if (logged || rates && any(rows$y > 0)) {
    ends <- log(range(rows$y[rows$y > 0]))
    scale$cap <- ends[[2]] + diff(ends) * if (problem$rolling) 1 else 0.05
  }
  if (logged) {
    scale$factor <- sum(rows$weights * rows$y) /
      sum(rows$weights * on_response_scale(scale, eta))
  }
  scale
}

on_response_scale <- function(scale, eta) {
  if (scale$logged) {
    return(scale$factor * exp(pmin(eta, scale$cap)))
  }
  known <- which(!is.na(eta))
  if (length(known) > 0) {
    eta[known] <- scale$family$linkinv(pmin(eta[known], scale$cap))
  }
  eta
}

# A miss counts towards the mean up to this many times the fifth largest, so a
# long tail does and a slip does not.
wildest_counted <- 10

# Wild rows had little say in the shapes. In a skewed response they hold much of
# the mean, so the `model`, with linear predictor `eta`, is moved to meet it.
right_on_average <- function(model, rows, eta) {
  if (rows$classes) {
    return(model)
  }
  family <- model$family
  means <- family$linkinv(eta)
  misses <- rows$y - means
  sizes <- abs(misses)
  limit <- wildest_counted * min(sizes[top_positions(sizes, 5)])
  total <- sum(rows$weights * (means + pmin(pmax(misses, -limit), limit)))
  ratio <- total / sum(rows$weights * means)
  if (is_amount(family, rows) && isTRUE(ratio > 0)) {
    model$constant <- ratio * model$constant
    model$effects <- lapply(model$effects, function(effect) {
      replace(effect, "slopes", list(ratio * effect$slopes))
    })
    return(model)
  }
  for (step in 1:3) {
    shift <- (total - sum(rows$weights * family$linkinv(eta))) /
      sum(rows$weights * family$mu.eta(eta))
    model$constant <- model$constant + shift
    eta <- eta + shift
  }
  model
}

# An amount that cannot be negative is low in proportion to its size.
is_amount <- function(family, rows) {
  is_plain_family(family) && min(rows$y) >= 0 && all(rows$offset == 0)
}
