# Settles a generalised linear model's family, solves it, and builds the fields.

# The family record, and the spec with two classes coded 0 and 1. `y` is the
# response of some rows.
settle_family <- function(spec, y, options) {
  classes <- spec$classes
  if (is.null(options$family) && is.null(classes) && !has_trials(y)) {
    check_no_strays(y, spec$response, isTRUE(options[["sampled"]]))
  }
  object <- options$family %||%
    as_r_family(
      if (has_trials(y) || !is.null(classes)) "binomial" else "gaussian",
      baseenv()
    )
  family <- new_family(object)
  binary <- family$variance == "mu(1-mu)"
  if (has_trials(y) && !binary) {
    abort(
      "column",
      "The response {.var {spec$response}} has two columns, which only the
       binomial families take.",
      i = "Use {.code family = binomial} for successes and failures."
    )
  }
  if (!is.null(spec$absorbed)) {
    check_absorbing_family(family, options$firth)
  }
  if (options$firth) {
    check_firth_family(family)
  }
  if (!is.null(classes)) {
    labels <- classes$labels
    named <- is.null(options$family) || are_class_labels(labels, binary)
    classes <- if (named) two_classes(labels, c(0, 1))
  }
  list(family = family, spec = amend_spec(spec, classes = classes))
}

# Two classes with a few other values have no safe default. A `sampled` `y` may
# not show those values.
most_stray_share <- 0.05

check_no_strays <- function(y, name, sampled) {
  # Most responses show at once that they have many values.
  if (length(unique(y[thin(length(y), 100)])) > 20) {
    return()
  }
  for (pair in list(0:1, 1:2, c(-1, 1))) {
    stray <- !y %in% pair
    few <- (sampled || any(stray)) && mean(stray) <= most_stray_share
    if (few && all(pair %in% y)) {
      strays <- if (any(stray)) sort(unique(y[stray]))
      abort(
        c("family", "column"),
        "{.var {name}} is {.or {pair}} in nearly all rows, so its family is not
         clear.",
        x = if (any(stray)) {
          "In {sum(stray)} row{?s} it is {.or {head(strays, 10)}}."
        },
        i = "For two classes, recode the other values or make them {.code NA}.
             Otherwise give {.arg family}, such as {.code poisson}."
      )
    }
  }
}

# Other pairs of numbers may be proportions, counts or measurements.
are_class_labels <- function(labels, binary) {
  !is.numeric(labels) ||
    all(labels == 0:1) ||
    binary && (all(labels == 1:2) || all(labels == c(-1, 1)))
}

check_firth_family <- function(family) {
  object <- family$object
  if (
    !object$family %in% c("binomial", "poisson") ||
      length(family$edges) > 0 ||
      needs_theta(family)
  ) {
    abort(
      "argument",
      "{.code firth = TRUE} is not defined for the {object$family} family with
       the {object$link} link.",
      i = "Use a binomial link that cannot reach 0 or 1, such as the logit, or
           the Poisson family with the log link."
    )
  }
}

# The fields that fits in memory and fits to chunks share. The solution's
# `means` are those of the rows under their prior weights, which explanations
# start from, and `working` has the ones that belong with its triangle.
glm_fields <- function(fold, found, call) {
  problem <- found$problem
  spec <- problem$spec
  outcomes <- problem$outcomes
  solution <- found$solution
  fit <- ols_fields(solution, spec, call, "drop")
  sums <- fold(
    subproduct_sums,
    `+`,
    spec = spec,
    layout = spec$layout,
    columns = NULL
  )
  fit$working <- solution[c("means", "total_weight")]
  fit$solution <- amend_solution(
    fit$solution,
    means = c(sums / outcomes$weight, utils::tail(solution$means, 1)),
    total_weight = outcomes$weight,
    response = replace(solution$response, "mean_offset", outcomes$mean_offset)
  )
  separation <- found$separation
  if (!is.null(separation)) {
    infinite <- separation$signs != 0
    fit$coefficients[infinite] <- Inf * separation$signs[infinite]
    fit$rank <- length(separation$whole$kept)
  }
  rows <- as_count(outcomes$rows)
  fit$df.residual <- rows - fit$rank
  checks <- fold(
    likelihood_checks,
    `+`,
    problem = problem,
    coefficients = fit$solution$predictor,
    rows = found$rows
  )
  log_lik <- log_likelihood(found$deviance, outcomes, problem$family, checks)
  c(
    fit,
    list(
      family = problem$family$object,
      deviance = found$deviance,
      aic = 2 * (glm_parameters(fit$rank, problem$family) - log_lik),
      null.deviance = found$null_deviance,
      df.null = rows - found$has_constant,
      iter = found$iterations,
      converged = TRUE,
      boundary = checks[["at_edge"]] > 0,
      control = stats::glm.control(),
      method = "glm.fit",
      problem = problem,
      objective = found$objective,
      overdispersed = is_overdispersed(checks, solution)
    ),
    theta_fields(problem$family),
    if (!is.null(separation)) list(separation = separation)
  )
}

# As in glm(), these families count their dispersion.
glm_parameters <- function(rank, family) {
  rank +
    length(theta_fields(family)$theta) +
    family$object$family %in% c("gaussian", "Gamma", "inverse.gaussian")
}

theta_fields <- function(family) {
  if (!is.null(family$object[["SE.theta"]])) {
    unclass(family$object)[c("theta", "SE.theta")]
  }
}

# The model frame keeps the response as it was given.
glm_training_fields <- function(frame, spec, block) {
  training <- training_fields(frame, spec, block)
  y <- frame$values[[1]]
  if (!is.numeric(y)) {
    labels <- spec$categories %||% spec$classes$labels
    y <- if (is.factor(labels)) as_levels(y, levels(labels)) else y
    training$model[[1]] <- bare_column(y)
    attr(training$model, "terms") <- frame_terms(spec$terms, training$model)
  }
  training
}

# Each row's results, with separated rows at their limits. `known` has them
# already, or is NULL.
glm_rows <- function(fit, block, known) {
  if (!is.null(fit$spec$absorbed)) {
    return(count_rows_of(fit, block))
  }
  problem <- fit$problem
  rows <- known %||%
    block_likelihood(
      problem_block(block, problem),
      problem,
      fit$solution$predictor
    )
  if (!is.null(problem$direction)) {
    sides <- separated_sides(block, problem)
    at <- which(sides != 0)
    rows$eta[at] <- Inf * sides[at]
    rows$mean[at] <- link_inverse(rows$eta[at], problem$family)
  }
  rows
}

# For check_unchanged(): the linear predictor, if finite, less the response.
glm_witness <- function(fit, block, eta) {
  solution <- fit$solution
  if (!is.null(fit[["separation"]] %||% solution$absorbed)) {
    return(lasso_witness(fit$spec, block, solution))
  }
  values <- eta - block$y
  sizes <- core_magnitudes(list(eta, block$y, block$offset %||% 0))
  terms <- abs(solution$predictor) * head(solution$spreads, -1)
  list(
    shift = solution$shift,
    multipliers = c(solution$predictor, -1),
    values = values,
    tolerance = 1e-12 * (sum(sizes) + sqrt(solution$n) * sum(terms))
  )
}

# The `fit`'s shared fields, and the results for all the `rows` of the block.
fit_likelihood <- function(block, counted, spec, family, call, firth) {
  fold <- fold_block(counted)
  shift <- choose_shift(spec, counted)
  found <- solve_glm(fold, spec, family, shift, firth, counted)
  fit <- glm_fields(fold, found, call)
  known <- if (counted$rows == block$rows) found$rows
  list(fit = fit, rows = glm_rows(fit, block, known))
}

glm_of_frame <- function(model, call, options) {
  frame <- model$frame
  y <- frame$values[[1]]
  settled <- settle_joint(model$spec, y, options, options[["parts"]])
  if (inherits(settled$family, "whylm_family")) {
    return(joint_of_frame(model, settled, call, options))
  }
  options["family"] <- list(settled$family)
  settled <- settle_family(settled$spec, y, options)
  spec <- settled$spec
  check_ols_size(spec, length(frame$row_names))
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  fitter <- if (is.null(spec$absorbed)) fit_likelihood else fit_counts
  found <- fitter(block, counted, spec, settled$family, call, options$firth)
  fit <- found$fit
  rows <- found$rows
  training <- glm_training_fields(frame, spec, block)
  training$rows$witness <- glm_witness(fit, block, rows$eta)
  by_row <- list(
    residuals = rows$residuals,
    fitted.values = rows$mean,
    linear.predictors = rows$eta,
    weights = rows$weights,
    prior.weights = block$weights %||% rep(1, block$rows),
    y = block$y
  )
  fit <- c(
    fit,
    lapply(by_row, name_rows, frame$row_names),
    list(
      assign = spec$assign,
      xlevels = factor_levels(spec, frame$values),
      terms = attr(training$model, "terms"),
      qr = NULL,
      effects = NULL,
      R = NULL,
      formula = NULL,
      data = NULL,
      offset = block$offset,
      contrasts = spec$contrasts,
      transient = model$transient
    ),
    training
  )
  fit$na.action <- frame$na_action
  fit$covariance <- fit_covariance(fit, options$vcov)
  class(fit) <- fit_classes(spec, "whylm_glm", c("glm", "lm"))
  fit
}

glm_of_stream <- function(request, options) {
  choice <- options$vcov
  if (choice$type == "HAC") {
    abort_no_order()
  }
  if (has_bar(request$formula)) {
    abort(
      "streamed",
      "{.fn fit_glm} absorbs fixed effects only for rows in memory.",
      i = "Collect the rows, or add {.code factor(id)} as a term."
    )
  }
  hold_source(request$source)
  stream <- open_stream(
    request$source,
    c(request, trials = TRUE, several = TRUE),
    options$na_action,
    options$contrasts,
    cluster_calls(choice)
  )
  check_ols_size(stream$spec)
  y <- stream$frame$values[[1]]
  if (is.numeric(y) && !has_trials(y) && !is.null(up_to_two_values(y))) {
    # Only a pass can tell whether the rest have these two values too.
    stream_fold(stream)(counted_rows, `+`)
    stream$spec <- settled_spec(stream)
  }
  options$sampled <- TRUE
  settled <- settle_joint(stream$spec, y, options, options[["parts"]])
  if (inherits(settled$family, "whylm_family")) {
    return(joint_of_stream(stream, settled, request, options))
  }
  options["family"] <- list(settled$family)
  settled <- settle_family(settled$spec, y, options)
  spec <- stream$spec <- settled$spec
  fold <- stream_fold(stream)
  shift <- choose_shift(spec, sample_block(stream))
  found <- solve_glm(fold, spec, settled$family, shift, options$firth)
  fit <- glm_fields(fold, found, request$call)
  fit$covariance <- fold_covariance(fit, fold, NULL, choice)
  fit <- with_stream_fields(fit, fold, stream, request)
  structure(fit, class = c("whylm_glm", "whylm_stream", "whylm_fit"))
}
