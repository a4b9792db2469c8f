#' Fit a lasso or elastic net
#'
#' Selects the features that predict best, and shrinks their coefficients. Give
#' `k` for exactly that many features, `lambda` for those penalties, or neither
#' for the whole path. [cv_lasso()] chooses the penalty by cross-validation.
#'
#' The selected features are good predictors under a linear model, not causes,
#' and another sample may select others: [stability()] measures that, and gives
#' p-values that allow for the selection.
#'
#' @section The problem solved:
#' As in glmnet, the objective is half the weighted mean squared error, plus
#' `lambda * (alpha * sum(abs(b)) + (1 - alpha) / (2 * s) * sum(b^2))`, where
#' `b` holds the coefficients of the standardised columns and `s` is the
#' response's standard deviation. So values of `lambda` carry over.
#'
#' For the binomial and Poisson families, the mean deviance takes the place of
#' the mean squared error, and `s` is 1.
#'
#' Every lambda is solved, never interpolated. `$optimality` records each
#' solution's worst violation of the optimality conditions, as a share of lambda
#' (or of 1e-7 times the largest useful lambda, if that is more). Above 1e-6,
#' there is a warning. For rows in memory, time and memory grow in proportion to
#' a factor's levels, and in least squares to the entries of sparse columns
#' that the rows far outnumber. Otherwise they grow at least with the square of
#' the number of selected columns, so selections beyond several thousand are
#' slow. A `.` in a formula can stand for 20,000 columns: give more as a matrix.
#'
#' @section Probabilities and counts:
#' `family = "binomial"` models the log odds of the second of two classes. It
#' also takes proportions, with the trials as `weights`, and
#' `cbind(successes, failures)`. `family = "poisson"` models the log of a rate;
#' give the log of the exposure as an offset. Both need the rows in memory.
#'
#' The penalty keeps coefficients finite even if the columns separate the
#' outcomes, and the path ends once 99.9% of the deviance is explained. Then
#' `lambda = 0` has no solution, and is an error. There is a warning if
#' unpenalised features separate some rows.
#'
#' @section Factors and splines:
#' By default a term with several columns enters or leaves whole. Its penalty is
#' the standard deviation of its contribution, times the square root of its
#' rank, so level order and contrasts do not matter. For the same reason, a
#' factor that is part of an interaction gets sum-to-zero contrasts, named like
#' `g[a]`.
#'
#' @inheritParams fit_ols
#' @param lambda Penalties of zero or more. The default is a path of `nlambda`.
#' @param k A whole number: how many penalised features to select. The fit takes
#'   the middle of the highest range of lambda that gives them. If a tie makes
#'   `k` impossible, it warns and includes the tied features.
#' @param alpha A number from 0 to 1: the lasso's share of the penalty. The rest
#'   is ridge.
#' @param family `"gaussian"`, `"binomial"` or `"poisson"`, or one of those
#'   family objects with its default link.
#' @param na.action As for [fit_ols()]. With a matrix, a missing value is an
#'   error by default.
#' @param by `"term"` selects whole terms, and `"column"` single columns.
#' @param unpenalised Features that are always in: names, or a one-sided
#'   formula.
#' @param penalty.factor Multipliers of the penalty, named by feature or one for
#'   each. They are scaled to average one. `Inf` excludes a feature.
#' @param standardize `TRUE` or `FALSE`: penalise single columns on a common
#'   scale? Coefficients are always reported in the original units.
#' @param nlambda,lambda.min.ratio The length of the default path, and its last
#'   lambda as a share of the first: 1e-4, or 0.01 with more columns than rows.
#'   The path ends early once the fit stops improving.
#' @param x,y In place of a formula and data: a numeric matrix, dense or sparse,
#'   and a response with a value per row.
#' @param intercept `TRUE` or `FALSE`: add an intercept to `x`?
#' @return An object of class `"whylm_lasso"`, with one entry per solution in
#'   `lambda`, `n_features`, `optimality` and `r_squared`, or for probabilities
#'   and counts `explained_deviance`, a share. With `k`, `lambda_range` holds
#'   the range of lambda that gives the same selection.
#' @seealso [coef.whylm_lasso()] for the methods.
#' @examples
#' fit <- fit_lasso(disease ~ . - num - set, heart, k = 5)
#' summary(fit)
#'
#' logistic <- update(fit, family = "binomial")
#' predict(logistic, heart[1:3, ])
#'
#' path <- fit_lasso(as.matrix(mtcars[-1]), mtcars$mpg)
#' coef(path, lambda = c(1, 0.5))
#' plot(path)
#' @export
fit_lasso <- function(
  formula,
  data,
  lambda = NULL,
  k = NULL,
  alpha = 1,
  ...,
  family = "gaussian",
  weights,
  subset,
  na.action,
  offset,
  contrasts = NULL,
  by = "term",
  unpenalised = NULL,
  penalty.factor = NULL,
  standardize = TRUE,
  nlambda = 100,
  lambda.min.ratio = NULL,
  x,
  y,
  intercept
) {
  check_dots(...)
  call <- portable_call(match.call(), "fit_lasso")
  request <- model_request(call, environment(), parent.frame(), sys.call())
  setup <- lasso_setup(request, environment())
  new_lasso(setup, lambda, k)
}

lasso_settings <- function(frame) {
  settings <- mget(
    c(
      "alpha",
      "contrasts",
      "by",
      "unpenalised",
      "penalty.factor",
      "standardize",
      "nlambda",
      "lambda.min.ratio"
    ),
    frame
  )
  settings$family <- lasso_family(frame$family)
  settings$by <- check_choice(settings$by, c("term", "column"), "by")
  check_number(settings$alpha, 0, 1, arg = "alpha")
  check_flag(settings$standardize, "standardize")
  check_number(settings$nlambda, 1, 1e4, whole = TRUE, arg = "nlambda")
  if (!is.null(settings$lambda.min.ratio)) {
    check_probability(settings$lambda.min.ratio, "lambda.min.ratio")
  }
  settings
}

# Reads the rows for fit_lasso() or cv_lasso(), which run in `frame`.
lasso_setup <- function(request, frame, folds = NULL) {
  settings <- lasso_settings(frame)
  settings["contrasts"] <- list(request$contrasts)
  request$lone_levels <- TRUE
  na_action <- if (!is.null(request$call$na.action)) {
    frame$na.action
  } else if (request$is_formula) {
    getOption("na.action")
  } else {
    stats::na.fail
  }
  source <- request$source
  setup <- if (is.null(source)) {
    lasso_in_memory(request, na_action, settings, folds)
  } else {
    lasso_streamed(source, request, na_action, settings, folds)
  }
  assign("env", environment(request$formula), transient(setup$fields))
  c(
    setup,
    list(
      call = request$call,
      settings = settings,
      family = settings$family,
      penalty = lasso_penalty(setup$spec, settings)
    )
  )
}

lasso_in_memory <- function(request, na_action, settings, folds) {
  model <- read_model(request)
  frame <- model$frame <- drop_missing(model$frame, na_action)
  check_no_identifier(frame)
  family <- settings$family
  spec <- family_spec(model, settings)
  block <- new_block(spec, frame$values, frame$row_names)
  counted <- weighted_rows(block)
  check_has_rows(counted$rows)
  if (!is.null(family)) {
    check_lasso_response(counted, spec, family)
  }
  parts <- counted
  if (!is.null(folds)) {
    strata <- fold_strata(counted, family)
    table <- is_count_table(spec, counted, family)
    folds <- assign_folds(folds, request$data, frame, counted, strata, table)
    parts <- with_folds(counted, folds)
    if (is.data.frame(folds)) {
      parts <- by_outcome(parts)
    } else {
      counted <- parts
    }
  }
  store <- if (is.null(family)) training_fields else glm_training_fields
  fields <- store(frame, spec, block)
  fields$weights <- block$weights
  fields$na.action <- frame$na_action
  fields$folds <- folds
  fields$transient <- model$transient
  weights <- parts$weights %||% rep(1, parts$rows)
  list(
    spec = spec,
    data = lasso_data(spec, counted, family, max(counted$folds, 1L)),
    dealt_data = if (is.data.frame(folds)) lasso_data(spec, parts, family),
    n = counted$rows,
    offset = offset_factor(counted),
    fields = fields,
    block = block,
    fold_weights = if (is.null(folds)) {
      sum(weights)
    } else {
      c(rowsum(weights, parts$folds))
    }
  )
}

new_lasso <- function(setup, lambda, k) {
  check_separation(setup, weighted_rows(setup$block), lambda)
  path <- solve_request(setup, lambda, k)
  spec <- setup$spec
  data <- setup$data
  means <- path$scales[, 1] + (data$shift[-1] %||% 0)
  solution <- new_solution(
    list(
      total_weight = sum(setup$fold_weights),
      means = c(if (spec$intercept) 1, means),
      spreads = c(if (spec$intercept) 0, path$scales[, 2])
    ),
    setup$n,
    setup$offset,
    subproduct_means = setup$subproduct_means
  )
  fit <- c(
    list(
      call = setup$call,
      spec = spec,
      penalty = setup$penalty,
      solution = solution,
      format_version = format_version
    ),
    setup$fields
  )
  fit$family <- setup$family
  if (!is.null(data$sums)) {
    data$sums <- list(Reduce(`+`, data$sums))
    fit$sums <- data
  }
  if (!is.null(setup$block)) {
    fit$rows$witness <- lasso_witness(spec, setup$block, solution)
  }
  structure(with_path(fit, path), class = c("whylm_lasso", "whylm_fit"))
}
