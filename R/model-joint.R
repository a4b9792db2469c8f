# A fit whose rows have several linear predictors: two parts, a censored
# response, or several classes. Its `solution` is that of the model's columns,
# and `joint` is from solve_joint().

# What `family` means to fit_glm(): a joint family, or else one of R's.
as_any_family <- function(family, env) {
  if (rlang::is_string(family) && family %in% c("two_part", "censored")) {
    family <- get(family, topenv())
  }
  if (identical(family, two_part) || identical(family, censored)) {
    family()
  } else if (inherits(family, "whylm_family")) {
    family
  } else if (identical(family, "negbin")) {
    unknown_theta()
  } else if (rlang::is_string(family) && family %in% joint_names) {
    new_joint_family(family, "logit")
  } else {
    as_r_family(family, env)
  }
}

# The `family` and the `spec` that it needs, given `y`, the response of all the
# rows or of a `sampled` few. Two classes need only a logit.
settle_joint <- function(spec, y, options, parts = NULL) {
  family <- options$family
  if (is.null(family) && !is.null(spec$categories)) {
    name <- if (is.ordered(spec$categories)) "ordinal" else "multinomial"
    family <- new_joint_family(name, "logit")
  }
  has_classes <- isTRUE(family$family %in% joint_names)
  if (!has_classes && !is.null(spec$categories)) {
    response_classes(y, spec$response, levels(spec$categories))
  }
  if (!inherits(family, "whylm_family")) {
    return(list(family = family, spec = spec))
  }
  check_joint_request(spec, y, family, options)
  if (has_classes) {
    return(settle_classes(spec, y, family, isTRUE(options[["sampled"]])))
  }
  spec <- amend_spec(spec, classes = NULL)
  if (family$family == "two_part") {
    spec <- with_zero_part(spec, parts)
  }
  list(family = family, spec = spec)
}

check_joint_request <- function(spec, y, family, options) {
  name <- family$family
  if (options$firth) {
    check_firth_family(list(object = family))
  }
  if (!is.null(spec$absorbed)) {
    abort(
      c("absorbed", "argument"),
      "Fixed effects are not absorbed for the {name} family.",
      i = "Add {.code factor(id)} as a term.",
      if (name == "two_part") {
        c(i = "The zeros' own terms go in {.code two_part(zero = ~ a + b)}.")
      }
    )
  }
  if (NCOL(y) > 1 || !is.numeric(y) && !name %in% joint_names) {
    abort(
      "column",
      "The {name} family needs one value for each row of {.var {spec$response}},
       not {.obj_type_friendly {y}}.",
      i = "For a table of counts, give a row for each count, with that as its
           weight."
    )
  }
  if (!spec$intercept && (name == "ordinal" || !is.null(family[["zero"]]))) {
    abort("argument", "This family needs the formula to keep its intercept.")
  }
}

settle_classes <- function(spec, y, family, sampled) {
  if (!is.null(spec$classes)) {
    # Without a family, any two values are classes.
    return(list(family = NULL, spec = spec))
  }
  if (is.null(spec$categories) && sampled) {
    abort(
      "column",
      "In a source, the classes of {.var {spec$response}} must be a factor.",
      i = "Write {.code factor({spec$response})} on the left of the formula."
    )
  }
  seen <- levels(spec$categories) %||% as.character(sort(unique(y)))
  response_categories(factor(NULL), spec$response, seen) %||%
    abort("column", "{.var {spec$response}} has only one value.")
  categories <- factor(seen, seen, ordered = family$family == "ordinal")
  list(family = family, spec = amend_spec(spec, categories = categories))
}

# The coefficients and scales, with their limits.
joint_estimates <- function(joint) {
  values <- replace(joint$values, rowSums(joint$problem$root != 0) == 0, NA)
  infinite <- joint$signs != 0
  replace(values, infinite, Inf * joint$signs[infinite])
}

# The fields that fits in memory and fits to chunks share.
joint_fields <- function(fold, spec, family, shift, call) {
  joint <- solve_joint(fold, spec, family, shift)
  problem <- joint$problem
  solution <- problem$solution
  joint$problem$solution <- NULL
  estimates <- joint_estimates(joint)
  shown <- is_coefficient(problem)
  fit <- ols_fields(solution, spec, call, "drop")
  fit$coefficients <- estimates[shown]
  fit$rank <- length(joint$parameters)
  fit$df.residual <- solution$n - fit$rank
  c(
    fit,
    as.list(exp(estimates[!shown])),
    list(
      family = family,
      joint = joint,
      deviance = joint$deviance,
      aic = joint$deviance + 2 * fit$rank,
      iter = as.integer(joint$iterations),
      converged = TRUE
    )
  )
}

joint_of_frame <- function(model, settled, call, options) {
  frame <- model$frame
  spec <- settled$spec
  check_ols_size(spec, length(frame$row_names))
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  shift <- choose_shift(spec, counted)
  fit <- joint_fields(fold_block(counted), spec, settled$family, shift, call)
  training <- glm_training_fields(frame, spec, block)
  fit <- with_training(fit, training, model, block)
  fit$covariance <- fit_covariance(fit, options$vcov, counted)
  structure(fit, class = c("whylm_joint", "whylm_fit"))
}

joint_of_stream <- function(stream, settled, request, options) {
  spec <- stream$spec <- settled$spec
  fold <- stream_fold(stream)
  shift <- choose_shift(spec, sample_block(stream))
  fit <- joint_fields(fold, spec, settled$family, shift, request$call)
  fit$covariance <- fold_covariance(fit, fold, NULL, options$vcov)
  fit <- with_stream_fields(fit, fold, stream, request)
  structure(fit, class = c("whylm_joint", "whylm_stream", "whylm_fit"))
}

describe_joint <- function(fit) {
  family <- fit$family
  response <- fit$spec$response
  labels <- levels(fit$spec$categories)
  limits <- family[["limits"]]
  switch(
    family$family,
    two_part = sentence(
      "Two parts: the log odds that %s is above zero (zero_), and then a %s with
       the log link (%s).",
      response,
      switch(
        family$amount,
        negbin = "truncated negative binomial",
        poisson = "truncated Poisson",
        Gamma = "Gamma"
      ),
      fit$joint$problem$equations[[1]]$prefix
    ),
    censored = sentence(
      "Gaussian, with %s. Coefficients are of the underlying %s, not the
       recorded one.",
      and_list(paste(
        count_of(fit$joint$problem$outcomes$censored, "row"),
        "censored",
        c("below at", "above at"),
        format_number(limits, 7)
      )[is.finite(limits)]),
      response
    ),
    ordinal = sentence(
      "Proportional odds: a positive coefficient moves %s from %s towards %s.",
      response,
      labels[[1]],
      labels[[length(labels)]]
    ),
    sentence(
      "Multinomial: the log odds of each class of %s against %s.",
      response,
      labels[[1]]
    )
  )
}
