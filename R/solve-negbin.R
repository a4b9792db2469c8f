# The negative binomial. Once theta is estimated, it is a family like any other.

# The Poisson family, marked for solvers to replace.
unknown_theta <- function() {
  replace(as_r_family("poisson", baseenv()), "theta", NA_real_)
}

needs_theta <- function(family) {
  identical(family$object[["theta"]], NA_real_)
}

# The family's record, for `theta` and its standard `error`. Its name is the one
# that other packages know.
negbin_family <- function(theta, error = NA_real_) {
  object <- as_r_family("poisson", baseenv())
  if (is.finite(theta)) {
    object[c("variance", "dev.resids", "aic")] <- negbin_functions(theta)
    object$family <- paste0("Negative Binomial(", format(round(theta, 4)), ")")
    object$simulate <- NULL
  }
  object[c("theta", "SE.theta", "dispersion")] <- list(theta, error, 1)
  new_family(object)
}

negbin_functions <- function(theta) {
  force(theta)
  list(
    function(mu) mu + mu^2 / theta,
    function(y, mu, wt) {
      own <- y * log(pmax(y, 1e-300) / mu)
      2 * wt * (own - (y + theta) * log1p((y - mu) / (mu + theta)))
    },
    function(y, n, mu, wt, dev) -2 * sum(wt * negbin_density(y, mu, theta))
  )
}

with_estimated_theta <- function(fold, spec, shift) {
  joint <- solve_joint(fold, spec, new_joint_family("negbin", "log"), shift)
  last <- length(joint$values)
  if (joint$signs[[last]] != 0) {
    return(negbin_family(Inf))
  }
  theta <- exp(joint$values[[last]])
  root <- joint$problem$root[last, ] %*% joint$inverse_root
  negbin_family(theta, theta * sqrt(sum(root^2)))
}

# The `theta` that suits counts with known log means, and its standard `error`.
# It is infinite unless they vary more than the Poisson's would.
best_theta <- function(y, eta, weights, start) {
  counted <- if (any(weights == 0)) which(weights > 0)
  y <- take_rows(y, counted)
  eta <- take_rows(eta, counted)
  weights <- if (length(weights) > 1) take_rows(weights, counted)
  if (sum(weigh((y - exp(eta))^2 - y, weights)) <= 0) {
    return(list(theta = Inf, error = NA_real_))
  }
  design <- function(terms) {
    list(
      view = list(rows = length(y), terms = terms, variables = list()),
      triangle = diag(length(terms))
    )
  }
  rows <- list(
    name = "negbin",
    y = y,
    weights = weights,
    designs = list(design(list()), design(list(constant_term))),
    used = 1:2,
    firsts = c(1L, 1L),
    offsets = list(eta, NULL)
  )
  found <- maximise_joint(
    function(parameters) core_joint_pass(rows, parameters, FALSE),
    if (is.finite(start)) log(start) else 0,
    list(rows = length(y), weight = sum(weights %||% length(y)))
  )
  theta <- exp(found$parameters %||% abort_not_converged())
  list(theta = theta, error = theta / sqrt(abs(c(found$information))))
}
