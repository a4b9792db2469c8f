# A lasso for probabilities or counts. Its `family` is R's family object, and a
# Gaussian lasso has none.

lasso_family <- function(family) {
  object <- as_r_family(family, baseenv())
  links <- c(gaussian = "identity", binomial = "logit", poisson = "log")
  if (!isTRUE(links[object$family] == object$link)) {
    abort(
      "argument",
      "The lasso has no {object$family} family with the {object$link} link.",
      i = "Use {.or {.val {names(links)}}}, which have the {links} links."
    )
  }
  if (object$family != "gaussian") object
}

# A spec that reads the response as the family does.
family_spec <- function(model, settings) {
  family <- settings$family
  model <- with_spec(
    model,
    settings$contrasts,
    lone_levels = TRUE,
    trials = !is.null(family)
  )
  values <- model$frame$values
  if (!is.null(family)) {
    options <- list(family = family, firth = FALSE)
    model$spec <- settle_family(model$spec, values[[1]], options)$spec
  }
  lasso_spec(model$spec, values, settings)
}

check_lasso_response <- function(block, spec, family) {
  binomial <- family$family == "binomial"
  outside <- function(y) y < 0 | binomial & y > 1
  if (any(outside(block$y))) {
    abort_values(
      block$y,
      spec$response,
      outside,
      block$row_names,
      "out of range",
      if (binomial) {
        "The binomial family takes two classes, proportions, or columns of
         successes and failures."
      } else {
        "The Poisson family takes counts of zero or more."
      }
    )
  }
  if (spec$intercept && (all(block$y == 0) || binomial && all(block$y == 1))) {
    abort(
      "separation",
      "{.var {spec$response}} has the same outcome in every row, so there is
       nothing to predict.",
      i = "The {family$family} family needs some rows
           {if (binomial) 'of each class' else 'with a count above zero'}."
    )
  }
}

# Rows that random folds should share out evenly, or NULL.
fold_strata <- function(block, family) {
  if (!is.null(family)) pmin(block$y, 1)
}

# A fit without a penalty to the columns `x`, which hold any constant.
plain_glm <- function(x, block, family) {
  fit_glm(
    x = x,
    y = block$y,
    family = family,
    weights = block$weights,
    offset = block$offset,
    intercept = FALSE
  )
}

# A penalty keeps every coefficient finite, even where the columns separate the
# outcomes. This looks at the features that have none.
check_separation <- function(fit, block, lambda) {
  factors <- fit$penalty$factors
  at_zero <- is.numeric(lambda) && any(lambda == 0, na.rm = TRUE)
  free <- which(if (at_zero) is.finite(factors) else factors == 0)
  if (is.null(fit[["family"]]) || length(free) == 0) {
    return(invisible())
  }
  columns <- c(
    if (fit$spec$intercept) 1L,
    unlist(columns_of_features(fit, free))
  )
  x <- core_materialise(design_view(fit$spec, block, columns))
  plain <- plain_glm(x, block, fit$family)
  count <- plain[["separation"]]$count
  if (is.null(count)) {
    return(invisible())
  }
  names <- unquote(fit$spec$names[columns[is.infinite(coef(plain))]])
  names <- head(setdiff(names, "(Intercept)"), 10)
  problem <- "Without a penalty, {.var {names}} predict{?s/} {count} row{?s}
              perfectly, so no finite coefficients fit best."
  if (at_zero) {
    abort(
      "separation",
      problem,
      i = "Use a {.arg lambda} above 0, or {.fn fit_glm}."
    )
  }
  if (count == block$rows) {
    abort("separation", problem, i = "Penalise those features too.")
  }
  warn(
    "separation",
    problem,
    i = "Their coefficients stand for infinite ones, and the others come from
         the remaining rows. Penalise those features to avoid that."
  )
}

# What the fit's fields and printouts call its measures.
lasso_measures <- function(fit) {
  if (is.null(fit[["family"]])) {
    return(list(
      explained = c("R-squared" = "r_squared"),
      cv = c(MSE = "mse", SE = "mse_se", RMSE = "rmse")
    ))
  }
  list(
    explained = c("deviance explained" = "explained_deviance"),
    cv = c("Mean deviance" = "cv_deviance", SE = "cv_deviance_se")
  )
}

# The fields that have an entry for each solution.
path_fields <- function(fit) {
  measures <- lasso_measures(fit)
  fields <- c("lambda", "n_features", measures$explained, "optimality")
  intersect(c(fields, measures$cv), names(fit))
}

describe_lasso_response <- function(fit) {
  family <- fit[["family"]]
  if (is.null(family)) {
    return(describe_coding(fit$spec))
  }
  name <- fit$spec$response
  labels <- fit$spec$classes$labels
  if (family$family == "poisson") {
    sentence(
      "It models the rate of %s. Coefficients are log rate ratios.",
      name
    )
  } else {
    sentence(
      "It models the probability %s. Coefficients are log odds ratios.",
      if (is.null(labels)) {
        paste("of success in", name)
      } else {
        paste("that", name, "is", labels[[2]])
      }
    )
  }
}

# Means from linear predictors, in a vector or a matrix.
lasso_means <- function(fit, eta) {
  switch(
    fit[["family"]]$family %||% "gaussian",
    gaussian = eta,
    binomial = 1 / (1 + exp(-eta)),
    poisson = exp(eta)
  )
}
