#' Use a lasso fit
#'
#' Each method takes `lambda` or `k` to pick solutions, and solves any that the
#' fit does not hold. Without them it uses all the fit's solutions or, after
#' [cv_lasso()], `lambda_1se`. `explain()`, `summary()`, `augment()` and
#' `refit()` need a single solution.
#'
#' `refit()` removes the shrinkage: it fits the selected terms by least squares,
#' or for probabilities and counts by [fit_glm()].
#' A term counts as selected if any of its columns is. The usual p-values and
#' confidence intervals would ignore the selection and be far too confident, so
#' they are `NA`, as are `vcov()` and `AIC()`, also after `update()`.
#' [stability()] gives valid p-values. The refit's held-out errors, and its
#' intervals for new rows, come from repeating the selection in each of ten
#' folds, or in those of [cv_lasso()].
#'
#' @param object,x A fit from [fit_lasso()] or [cv_lasso()].
#' @param lambda Penalties of zero or more or, after [cv_lasso()], `"min"` or
#'   `"1se"`.
#' @param k A whole number: how many features to select.
#' @param newdata A data frame, or a matrix for a fit to a matrix. The default
#'   is the training rows.
#' @param type For `predict()`: `"response"`, which gives probabilities or
#'   expected counts in those families; `"link"`, the linear predictor; or
#'   `"class"`, for a response with two values. For `residuals()`: `"response"`,
#'   `"deviance"` or `"pearson"`. As for [glm()], the default for probabilities
#'   and counts is `"deviance"`.
#' @inheritParams explain.whylm_fit
#' @param by For `explain()`, what gets a score: `"variable"`, `"term"` or
#'   `"column"`. For `evaluate()`, a formula that names groups.
#' @param alpha Has no effect, as a lasso has no p-values.
#' @inheritParams evaluate.whylm_fit
#' @param y The response for the rows of a matrix `newdata`.
#' @param ... Must be empty.
#' @return `coef()` gives a matrix with the intercept first and a column per
#'   lambda. `predict()`, `fitted()` and `residuals()` give a vector for one
#'   lambda and a matrix for several. `tidy()` lists the coefficients that are
#'   not zero, and `glance()` and `as.data.frame()` give a row per lambda.
#'   `refit()` gives a fit as from [fit_ols()] or [fit_glm()]. For the others,
#'   see [explain.whylm_fit()] and [evaluate.whylm_fit()].
#' @aliases refit
#' @examples
#' path <- fit_lasso(mpg ~ ., mtcars)
#' coef(path, k = 2)
#' predict(path, mtcars[1:3, ], lambda = 0.5)
#' explain(path, mtcars[1, ], k = 3)
#' evaluate(refit(path, k = 3))
#' @export
coef.whylm_lasso <- function(object, lambda = NULL, k = NULL, ...) {
  check_dots(...)
  fit <- at_lambda(object, lambda, k)
  spec <- fit$spec
  names <- c("(Intercept)", spec$names[slope_columns(spec)])
  coefficients <- matrix(
    0,
    length(names),
    length(fit$lambda),
    dimnames = list(names, format_number(fit$lambda, 4))
  )
  coefficients[fit$columns + !spec$intercept, ] <- fit$beta
  coefficients[1, ] <- lasso_centre(fit) -
    drop(column_centres(fit) %*% fit$beta)
  coefficients
}

#' @rdname coef.whylm_lasso
#' @export
predict.whylm_lasso <- function(
  object,
  newdata = NULL,
  lambda = NULL,
  k = NULL,
  type = "response",
  ...
) {
  if (any(...names() %in% c("interval", "se.fit"))) {
    abort(
      "argument",
      "A lasso has no standard errors or intervals.",
      i = if (is.null(object[["family"]])) {
        "Use {.code predict(refit(fit), interval = \"conformal\")}."
      } else {
        "{.fn evaluate} measures how good its predictions are."
      }
    )
  }
  check_dots(...)
  type <- check_choice(type, c("response", "link", "class"))
  by_class <- type == "class"
  fit <- (if (by_class) one_solution else at_lambda)(object, lambda, k)
  block <- requested_rows(fit, newdata, purpose = "`predict()`")
  score <- if (type == "link") lasso_links else lasso_predictions
  predictions <- pad_and_name(score(fit, block), block)
  if (by_class) predict_class(predictions, fit$spec) else predictions
}

#' @rdname coef.whylm_lasso
#' @export
fitted.whylm_lasso <- function(object, lambda = NULL, k = NULL, ...) {
  check_dots(...)
  predict(object, lambda = lambda, k = k)
}

#' @rdname coef.whylm_lasso
#' @export
residuals.whylm_lasso <- function(
  object,
  lambda = NULL,
  k = NULL,
  type = NULL,
  ...
) {
  check_dots(...)
  type <- type %||% if (is.null(object[["family"]])) "response" else "deviance"
  type <- check_choice(type, c("response", "deviance", "pearson"))
  block <- requested_rows(object, NULL, purpose = "`residuals()`")
  pad_and_name(
    lasso_residuals(at_lambda(object, lambda, k), block, type),
    block
  )
}

# As for a glm, all but the `"response"` residuals include the weights.
lasso_residuals <- function(fit, block, type) {
  eta <- lasso_links(fit, block)
  mean <- lasso_means(fit, eta)
  residuals <- block$y - mean
  family <- fit[["family"]]
  if (type == "response") {
    return(residuals)
  }
  if (type == "pearson" || is.null(family)) {
    spread <- sqrt((family %||% stats::gaussian())$variance(mean))
    residuals <- replace(residuals / spread, which(residuals == 0), 0)
    return(weigh_by_root(residuals, block$weights))
  }
  residuals[] <- core_deviance_residuals(
    c(eta),
    rep_len(block$y, length(eta)),
    rep_len(block$weights %||% 1, length(eta)),
    new_family(family)$codes
  )
  residuals
}

#' @export
nobs.whylm_lasso <- function(object, ...) {
  object$solution$n
}

#' @rdname coef.whylm_lasso
#' @export
refit.whylm_lasso <- function(object, lambda = NULL, k = NULL, ...) {
  check_dots(...)
  lasso <- one_solution(object, lambda, k)
  with_preparation(as_selected(refit_selection(lasso), lasso), object)
}
