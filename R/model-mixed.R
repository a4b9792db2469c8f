#' Fit a linear mixed model
#'
#' A Gaussian model with random intercepts and slopes, nested or crossed, in
#' lme4's formula. The rows are reduced to cross-products once, so the search
#' for the variances takes no longer for more rows in each group. A fit that
#' does not converge is an error. A variance of zero is a result, and the
#' summary says so.
#'
#' `(1 | id)` gives each `id` an intercept, and `(1 + t | id)` also a slope that
#' may be correlated with it. `(1 + t || id)` leaves that correlation out.
#' `(1 | school / class)` nests, and `(1 | pupil) + (1 | teacher)` crosses.
#' Under a double bar, a factor's levels stay correlated, as in lme4.
#'
#' Tests and intervals use Satterthwaite's degrees of freedom, as lmerTest does.
#' They assume Gaussian effects that are unrelated to the predictors. If the
#' groups' own levels may be related to them, absorb those with [fit_ols()].
#'
#' @section Limits:
#' A source of chunks may have one grouping factor. Factors that are crossed
#' with the largest may have 8,000 random effects in all, and the time grows
#' with the cube of that number. Nested ones have no limit. For classes or
#' counts, use `lme4::glmer()` or glmmTMB.
#'
#' @section The tools:
#' `plot()` draws the residuals against the fitted values. [explain()] gives
#' each grouping factor a score. [evaluate()] reports the error for known groups
#' and for new ones, with the variances held at their estimates. [audit()] and
#' [why()] study the errors within known groups. [diagnose()],
#' [influential_rows()], [suggest_terms()] and [confounders()] see least squares
#' on the fixed terms, clustered by the factor with the fewest levels.
#'
#' @inheritParams fit_ols
#' @param formula A formula with one or more terms such as `(1 | id)`.
#' @param REML `TRUE` or `FALSE`: maximise the restricted likelihood, whose
#'   variances have less bias, or the ordinary one?
#' @param ... Must be empty.
#' @return An object of class `c("whylm_mixed", "whylm_fit")`. `coef()` and
#'   `fixef()` give its fixed effects.
#' @seealso [summary.whylm_mixed()], [predict.whylm_mixed()] and
#'   `vignette("mixed")`.
#' @examples
#' fit <- fit_mixed(weight ~ Time + Diet + (1 + Time | Chick), ChickWeight)
#' summary(fit)
#' head(ranef(fit)$Chick)
#' evaluate(fit)
#' @export
fit_mixed <- function(
  formula,
  data,
  REML = TRUE, # nolint: object_name_linter.
  weights,
  subset,
  na.action = getOption("na.action"),
  offset,
  contrasts = NULL,
  ...
) {
  if ("family" %in% ...names()) {
    abort(
      "argument",
      "{.fn fit_mixed} fits only a Gaussian response, and takes no
       {.arg family}.",
      i = "For classes or counts, use {.fn lme4::glmer} or
           {.fn glmmTMB::glmmTMB}."
    )
  }
  check_dots(...)
  call <- portable_call(match.call(), "fit_mixed")
  check_mixed_formula(if (!missing(formula)) formula)
  request <- model_request(
    call,
    environment(),
    parent.frame(),
    sys.call(),
    TRUE,
    TRUE
  )
  check_flag(REML)
  if (!is.null(request$source)) {
    return(mixed_of_stream(request, na.action, REML))
  }
  model <- prepare_model(read_model(request), na.action, request$contrasts)
  mixed_of_frame(model, request$call, REML)
}

check_mixed_formula <- function(formula) {
  formula <- as_model_formula(formula, baseenv())
  if (has_bar(formula) || !has_random_terms(formula)) {
    abort(
      "argument",
      "{.arg formula} needs its random effects in brackets, as in
       {.code y ~ x + (1 | id)}.",
      i = "Without any, or with fixed effects after a bar, use {.fn fit_ols}."
    )
  }
}

# The fields that fits in memory and fits to chunks share. The `solution` is
# that of the fixed columns, with this model's coefficients.
mixed_fields <- function(fold, block, spec, call, restricted) {
  if (is.factor(spec$classes$labels)) {
    abort(
      "column",
      "{.var {spec$response}} has two classes, and {.fn fit_mixed} fits a
       Gaussian response.",
      i = "Use {.fn lme4::glmer}, or {.fn fit_glm} with {.code vcov = ~id}."
    )
  }
  spec <- amend_spec(spec, classes = NULL)
  solution <- solve_ols(fold, spec, choose_shift(spec, block))
  problem <- new_mixed_problem(fold, block, spec, solution)
  found <- maximise_mixed(problem, solution, restricted)
  effects <- mixed_effects(problem, found$parameters)
  last <- problem$layout$tail
  sigma <- effects$triangle[[last, last]] * sqrt(solution$sse / found$df)
  raw <- c(solution$root %*% (solution$triangle %*% effects$fixed))
  raw[[1]] <- raw[[1]] + problem$shift[[last]]
  solution <- amend_solution(
    solution,
    coefficients = raw,
    shifted_coefficients = effects$fixed,
    precise = NULL
  )
  fit <- ols_fields(solution, spec, call, "drop")
  fit$covariance <- mixed_covariance(fit, effects$triangle, found, sigma)
  c(
    fit,
    list(
      mixed = c(
        list(problem = problem, parameters = found$parameters),
        effects[c("random", "scales", "triangle")]
      ),
      sigma = sigma,
      REML = restricted,
      deviance = found$deviance
    )
  )
}

# Its effects have unit variance. `satterthwaite` has how their covariance moves
# with a standard error of each independent combination of the parameters.
mixed_covariance <- function(fit, triangle, found, sigma) {
  fixed <- seq_len(nrow(triangle) - 1)
  own <- triangle[fixed, fixed, drop = FALSE]
  unit <- triangle[[length(triangle)]]^2 / found$df
  slopes <- vapply(
    found$slopes,
    function(x) c(own %*% x %*% t(own)) / unit,
    c(own)
  )
  spectrum <- eigen(found$information, symmetric = TRUE)
  curved <- spectrum$values > 1e-4
  moves <- matrix(slopes, length(own)) %*%
    spectrum$vectors[, curved, drop = FALSE]
  moves <- moves / rep(sqrt(spectrum$values[curved]), each = length(own))
  list(
    type = "iid",
    label = "of the mixed model",
    sigma2 = 1,
    df = fit$solution$df,
    root = sigma *
      coefficient_root(fit) %*% backsolve(own, diag(length(fixed))),
    satterthwaite = list(
      moves = lapply(seq_len(ncol(moves)), function(j) {
        matrix(moves[, j], length(fixed))
      }),
      df = found$df
    )
  )
}

mixed_of_frame <- function(model, call, restricted) {
  frame <- model$frame
  rows <- length(frame$row_names)
  check_ols_size(model$spec, rows)
  grouping <- absorbed_groups(frame$terms, frame$values, rows)
  spec <- with_random_columns(model$spec, frame, grouping)
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  fit <- mixed_fields(fold_block(counted), counted, spec, call, restricted)
  training <- training_fields(frame, fit$spec, block)
  fit <- with_training(fit, training, model, block)
  structure(fit, class = c("whylm_mixed", "whylm_fit"))
}

mixed_of_stream <- function(request, na_action, restricted) {
  hold_source(request$source)
  stream <- open_stream(request$source, request, na_action, request$contrasts)
  check_ols_size(stream$spec)
  if (length(attr(stream$spec$terms, "grouping")) > 1) {
    abort(
      "streamed",
      "A mixed model of a source may have only one grouping factor.",
      i = "Write the smaller ones as fixed terms, or fit the rows in memory."
    )
  }
  stream$spec <- with_random_columns(
    stream$spec,
    stream$frame,
    survey_groups(stream)
  )
  fold <- stream_fold(stream)
  fit <- mixed_fields(
    fold,
    sample_block(stream),
    stream$spec,
    request$call,
    restricted
  )
  fit <- with_stream_fields(fit, fold, stream, request)
  structure(fit, class = c("whylm_mixed", "whylm_stream", "whylm_fit"))
}

# lme4 keeps no more of the data than its frame.
#' @export
convert_model.lmerMod <- function(fit) {
  call <- stats::getCall(fit)
  call <- as.call(c(
    quote(whylm::fit_mixed),
    list(formula = formula(fit)),
    as.list(call)[intersect(
      c("data", row_arguments, "na.action", "contrasts"),
      names(call)
    )],
    REML = fit@devcomp$dims[["REML"]] > 0
  ))
  from_frame <- call[!names(call) %in% c(row_arguments, "data")]
  frame <- model.frame(fit)
  from_frame$data <- quote(frame)
  from_frame$weights <- if (!is.null(frame[["(weights)"]])) quote(`(weights)`)
  from_frame$offset <- if (!is.null(frame[["(offset)"]])) quote(`(offset)`)
  home <- environment(formula(fit))
  is_same <- function(ours) {
    !is.null(ours) &&
      nobs(ours) == nrow(frame) &&
      isTRUE(all.equal(training_block(ours)$y, as.double(frame[[1]]))) &&
      abs(logLik(ours) - logLik(fit) - 0.25) < 0.251
  }
  ours <- attempt(eval(call, home))
  if (!is_same(ours)) {
    ours <- unless_refused(eval(from_frame, list(frame = frame), home))
  }
  if (!is_same(ours)) {
    abort(
      "data_changed",
      "The rows behind this {.fn lmer} fit cannot be recovered, or it had not
       converged.",
      i = "Fit it again with {.fn fit_mixed}."
    )
  }
  ours
}
