# Reweighted least squares, by which the tools fit their own models.

# In the order of the enumeration in src/core/glm/reweighted.h.
downweightings <- c("none", "huber", "huber then tukey", "label noise", "wild")

slight_ridge <- 1e-10

# `rows` has `y`, and perhaps `weights`, an `offset` and `limits` for the linear
# predictor. A row that is not `included` is only predicted.
new_reweighting <- function(rows, family, rule = "none", included = NULL) {
  y <- as.double(rows[["y"]])
  per_row <- function(x) if (!is.null(x)) rep_len(as.double(x), length(y))
  list(
    y = y,
    weights = per_row(rows[["weights"]]),
    offset = per_row(rows[["offset"]]),
    included = per_row(included),
    limits = rows[["limits"]] %||% c(-Inf, Inf),
    least_spread = least_spread(family),
    rule = match(rule, downweightings),
    family = family_codes(family) %||% function(eta) r_scoring(family, y, eta)
  )
}

# Most residuals of sparse counts are tiny, but the family knows their spread.
least_spread <- function(family) {
  if (grepl("poisson|binomial", family$family, ignore.case = TRUE)) {
    1
  } else {
    1e-300
  }
}

# The `triangle`, `slopes` and `eta` after some `steps` from `eta`, with the
# working response `z` and weights `w` of the last.
reweighted_fit <- function(x, reweighting, eta, steps, ridge = slight_ridge) {
  core_reweighted(x, reweighting, as.double(eta), steps, ridge)
}

ridge_solve <- function(x, z, w, ridge = slight_ridge) {
  rows <- new_reweighting(list(y = z, weights = w), plain_family)
  reweighted_fit(x, rows, z, 1, ridge)
}

plain_family <- list(family = "gaussian", link = "identity")

is_plain_family <- function(family) {
  family$family == "gaussian" && family$link == "identity"
}

robust_sd <- function(x) {
  core_robust_sd(as.double(x))
}
