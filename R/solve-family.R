# A family says how a row's likelihood depends on its linear predictor. The core
# knows the usual ones; any other is computed from its R functions.

# In the order of the enumerations in src/core/glm/family.h.
core_variances <- c("constant", "mu(1-mu)", "mu", "mu^2", "mu^3", "mu+mu^2")
core_links <- c(
  "identity",
  "log",
  "logit",
  "probit",
  "cloglog",
  "inverse",
  "sqrt"
)

named_variances <- c(
  gaussian = "constant",
  binomial = "mu(1-mu)",
  quasibinomial = "mu(1-mu)",
  poisson = "mu",
  quasipoisson = "mu",
  Gamma = "mu^2",
  inverse.gaussian = "mu^3"
)

canonical_links <- c(
  constant = "identity",
  "mu(1-mu)" = "logit",
  mu = "log",
  "mu^2" = "inverse"
)

as_r_family <- function(family, env) {
  if (rlang::is_string(family)) {
    family <- get0(family, env, "function") %||%
      get0(family, asNamespace("stats"), "function")
  }
  if (is.function(family)) {
    family <- attempt(family())
  }
  parts <- c("linkfun", "linkinv", "mu.eta", "variance", "dev.resids")
  if (
    !inherits(family, "family") || !all(vapply(family[parts], is.function, NA))
  ) {
    abort(
      "argument",
      "{.arg family} must be a family such as {.code binomial(\"probit\")}, its
       function, or its name.",
      i = "The usual ones are {.val {names(named_variances)}}. For others, see
           {.help families}."
    )
  }
  for (i in seq_along(family)) {
    if (is.function(family[[i]])) family[[i]] <- without_frame(family[[i]])
  }
  family
}

# A family's functions hold the frame that made them, and through its arguments
# the caller's. Most read nothing there.
without_frame <- function(f) {
  frame <- environment(f)
  if (
    is.null(frame) ||
      identical(frame, topenv(frame)) ||
      !isNamespace(parent.env(frame))
  ) {
    return(f)
  }
  used <- names(frame)
  used <- used[used %in% all.names(body(f))]
  environment(f) <- if (length(used) == 0) {
    parent.env(frame)
  } else {
    list2env(mget(used, frame), parent = parent.env(frame))
  }
  f
}

# `object` is an R family. The record adds:
# * `variance`: one of `core_variances`, or "other".
# * `codes`: the core's name for it, or NULL.
# * `canonical`: whether the observed curvature is the expected one.
# * `concave`: whether the core can give the observed curvature.
# * `dispersion`: its fixed value, or NA if it is estimated.
# * `sides`: the sign of the infinite linear predictor that gives a mean of 0,
#   and of 1. Zero where there is none.
# * `edges`: means at the end of the range that a finite one gives.
new_family <- function(object) {
  variance <- variance_name(object)
  link <- object$link
  binary <- variance == "mu(1-mu)"
  codes <- family_codes(object, variance)
  ends <- suppressWarnings(object$linkfun(c(0, 1)))
  list(
    object = object,
    variance = variance,
    codes = codes,
    canonical = isTRUE(canonical_links[variance] == link),
    concave = !is.null(codes) &&
      (binary ||
        variance == "mu" ||
        variance %in% c("mu^2", "mu+mu^2") && link == "log"),
    dispersion = if (object$family %in% c("binomial", "poisson")) {
      1
    } else {
      object$dispersion %||% NA_real_
    },
    sides = (ends %in% Inf) - (ends %in% -Inf) + 0,
    edges = c(0, 1)[is.finite(ends) & object$variance(c(0, 1)) %in% 0]
  )
}

# The direction in which each row's likelihood rises without end, or zero.
outcome_sides <- function(y, family) {
  (y <= 0) * family$sides[[1]] + (y >= 1) * family$sides[[2]]
}

# Means near the outcomes at which the link is finite. `typical` is the size of
# an ordinary outcome.
starting_means <- function(y, weights, family, typical) {
  if (family$variance == "mu(1-mu)") {
    trials <- pmax(weights %||% 1, 1)
    return((trials * y + 0.5) / (trials + 1))
  }
  object <- family$object
  eta <- suppressWarnings(object$linkfun(y))
  usable <- is.finite(eta) & object$variance(y) > 0
  if (family$sides[[2]] != 0) {
    return(replace(y, !usable, (1 + 2 * (y[!usable] > 0)) / 4))
  }
  replace(y, !usable, typical / 10)
}

# The mean for each linear predictor. R's links stop short of their limits.
link_inverse <- function(eta, family) {
  known <- which(is.finite(eta))
  mean <- eta * NA_real_
  if (length(known) > 0) {
    mean[known] <- family$object$linkinv(eta[known])
  }
  infinite <- which(is.infinite(eta))
  replace(
    mean,
    infinite,
    c(0, 1, Inf)[match(sign(eta[infinite]), family$sides, 3)]
  )
}

expected_weights <- function(eta, family, mean = family$object$linkinv(eta)) {
  family$object$mu.eta(eta)^2 / family$object$variance(mean)
}

# The fields of core_likelihood(), for any family.
row_likelihood <- function(view, coefficients, block, family, observed, keep) {
  if (!is.null(family$codes)) {
    data <- list(y = block$y, weights = block$weights, offset = block$offset)
    return(core_likelihood(
      view,
      coefficients,
      data,
      family$codes,
      observed,
      keep
    ))
  }
  object <- family$object
  eta <- add_offset(core_multiply(view, coefficients), block)
  mean <- suppressWarnings(object$linkinv(eta))
  prior <- block$weights %||% rep(1, block$rows)
  used <- prior > 0
  holds <- function(test, x) is.null(test) || isTRUE(test(x))
  weights <- residuals <- numeric(block$rows)
  deviance <- NaN
  if (holds(object$valideta, eta[used]) && holds(object$validmu, mean[used])) {
    rows <- r_scoring(object, block$y[used], eta[used])
    weights[used] <- prior[used] * rows$weights
    residuals[used] <- rows$residuals
    residuals[weights == 0] <- 0
    if (all(is.finite(weights) & weights >= 0)) {
      deviance <- sum(prior[used] * rows$deviances)
    }
  }
  one_sided <- used & outcome_sides(block$y, family) != 0
  list(
    deviance = deviance,
    reach = max(abs(eta)),
    faintest = min((weights * residuals^2)[one_sided], Inf),
    gradient = drop(core_cross(view, weights * residuals)),
    eta = eta,
    mean = mean,
    weights = weights,
    residuals = residuals
  )
}

has_finite_theta <- function(object) {
  isTRUE(object[["theta"]] < Inf) && !is.null(object[["SE.theta"]])
}

variance_name <- function(object) {
  if (has_finite_theta(object)) {
    return("mu+mu^2")
  }
  quasi <- object$family == "quasi"
  variance <- if (quasi) object$varfun else named_variances[object$family]
  if (isTRUE(variance %in% core_variances)) variance[[1]] else "other"
}

# The core's name for an R family, or NULL if it is not compiled.
family_codes <- function(object, variance = variance_name(object)) {
  link <- object$link
  codes <- c(match(variance, core_variances), match(link, core_links))
  compiled <- !anyNA(codes) &&
    (variance == "mu(1-mu)" || !link %in% c("logit", "probit", "cloglog")) &&
    # These quasi-likelihoods admit zeros, for which they define no deviance.
    !(object$family == "quasi" && variance %in% c("mu^2", "mu^3"))
  if (compiled) `attr<-`(codes, "theta", object[["theta"]])
}

# Each row's working weight, working residual and deviance, from an R family.
r_scoring <- function(object, y, eta) {
  mean <- object$linkinv(eta)
  slope <- object$mu.eta(eta)
  list(
    weights = slope^2 / object$variance(mean),
    residuals = (y - mean) / slope,
    deviances = suppressWarnings(object$dev.resids(y, mean, rep(1, length(y))))
  )
}
