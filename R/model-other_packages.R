# Other packages take the fit's covariance from vcov(). These methods give them
# its degrees of freedom too, and keep sums of squares out of robust tests.

has_residual_df <- function(fit) {
  !is_selected(fit) && !fit$covariance$type %in% c("cluster", "HAC")
}

# Whether car's method for lm is right: it was given a covariance, or needs
# none.
suits_car <- function(fit, ...) {
  given <- any(c("vcov.", "white.adjust") %in% ...names())
  is_classical(fit) && is.null(fit$spec$absorbed) || given && !is_selected(fit)
}

is_frame_of <- function(frame, package) {
  identical(environmentName(topenv(frame)), package)
}

# mice takes this for the degrees of freedom of the tests that it pools.
#' @importFrom stats df.residual
#' @export
df.residual.whylm_ols <- function(object, ...) {
  pooled <- is_frame_of(parent.frame(), "mice") && !has_residual_df(object)
  if (pooled && !is_selected(object)) nominal_df(object) else object$df.residual
}

# Unless told otherwise, vcovCL() allows for the number of coefficients only if
# the first class is "lm". `caller` is the frame that asked for the scores.
as_scores_of_lm <- function(scores, fit, caller) {
  by_default <- is_frame_of(caller, "sandwich") &&
    all(c("cadjust", "type") %in% ls(caller)) &&
    is.null(caller$type)
  if (by_default && is.null(fit[["family"]])) {
    scores * sqrt((nrow(scores) - 1) / (nrow(scores) - ncol(scores)))
  } else {
    scores
  }
}

# nolint start: object_name_linter.
#' @exportS3Method sandwich::estfun
estfun.whylm_ols <- function(x, ...) {
  as_scores_of_lm(NextMethod(), x, parent.frame())
}

#' @exportS3Method lmtest::coeftest
coeftest.whylm_ols <- function(x, vcov. = NULL, df = NULL, ...) {
  own <- is.null(vcov.) && is.null(df)
  df <- df %||% if (own) nominal_df(x)
  result <- lmtest::coeftest.default(x, vcov., df, ...)
  if (is_selected(x)) {
    result[, 4] <- NA
  } else if (own && has_own_df(x$covariance)) {
    table <- coefficient_table(x)
    result[, 4] <- table$p_value
    # confint() of the result reads one number.
    attr(result, "df") <- min(table$df, df, na.rm = TRUE)
  }
  result
}

#' @exportS3Method lmtest::coefci
coefci.whylm_ols <- function(
  x,
  parm = NULL,
  level = 0.95,
  vcov. = NULL,
  df = NULL,
  ...
) {
  if (is_selected(x) || is.null(vcov.) && is.null(df)) {
    return(confint(x, parm, level))
  }
  lmtest::coefci.default(x, parm, level, vcov., df, ...)
}

#' @exportS3Method lmtest::waldtest
waldtest.whylm_ols <- function(object, ..., vcov = NULL) {
  if (has_residual_df(object) || !is.null(vcov) && !is_selected(object)) {
    return(NextMethod())
  }
  table <- compare_models(changed_models(object, list(...)))
  structure(
    table[!names(table) %in% c("RSS", "Sum of Sq")],
    heading = c("Wald test\n", attr(table, "heading")[-1])
  )
}

# Marginal means are for rows without gaps, and not halfway to them.
#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_mended <- function(object, trms, xlev, grid, ...) {
  grid[intersect(gap_indicators(object), names(grid))] <- 0
  emmeans::emm_basis(without_preparation(object), trms, xlev, grid, ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_ols <- function(object, trms, xlev, grid, ...) {
  for_lm <- utils::getS3method(
    "emm_basis",
    "lm",
    envir = asNamespace("emmeans")
  )
  basis <- for_lm(object, trms, xlev, grid, ...)
  if (!"vcov." %in% ...names()) {
    root <- coefficient_root(object)[!is.na(basis$bhat), , drop = FALSE]
    basis$dfargs$of <- df_function(root, object$covariance)
    basis$dffun <- function(k, dfargs) dfargs$of(k)
  }
  basis
}

df_function <- function(root, covariance) {
  force(root)
  force(covariance)
  function(k) min(combination_df(rbind(k) %*% root, covariance))
}

#' @exportS3Method car::Anova
Anova.whylm_ols <- function(mod, ..., type = "II") {
  if (suits_car(mod, ...)) {
    return(NextMethod())
  }
  if (has_residual_df(mod) && !anyNA(vcov(mod))) {
    return(suppressMessages(NextMethod(vcov. = vcov(mod))))
  }
  wald_anova(mod, type)
}

wald_anova <- function(mod, type) {
  type <- check_choice(as.character(type), c("II", "III", "2", "3"), "type")
  third <- type %in% c("III", "3")
  tests <- if (third) {
    terms <- feature_columns(mod$spec, "term")
    terms <- c(if (mod$spec$intercept) list("(Intercept)" = 1L), terms)
    root <- coefficient_root(mod)
    lapply(terms, test_columns, fit = mod, root = root, beyond_constant = FALSE)
  } else {
    term_tests(mod, "term")
  }
  columns <- f_columns(tests, mod$covariance, "F")
  new_anova(
    c(
      list(Df = c(test_fields(tests, "df")$df, nominal_df(mod))),
      lapply(columns, c, NA)
    ),
    c(names(tests), "Residuals"),
    c(
      paste0("Anova Table (Type ", if (third) "III" else "II", " tests)\n"),
      paste("Response:", mod$spec$response)
    ),
    mod
  )
}

#' @exportS3Method car::linearHypothesis
linearHypothesis.whylm_ols <- function(
  model,
  hypothesis.matrix,
  rhs = NULL,
  ...
) {
  if (suits_car(model, ...)) {
    return(NextMethod())
  }
  names <- names(which(!is.na(coef(model))))
  if (is.character(hypothesis.matrix)) {
    parsed <- rbind(car::makeHypothesis(names, hypothesis.matrix, rhs))
    hypothesis.matrix <- parsed[, -ncol(parsed), drop = FALSE]
    rhs <- parsed[, ncol(parsed)]
  }
  multipliers <- rbind(hypothesis.matrix)
  at <- match(names, model$spec$names)
  test <- wald_test(
    multipliers %*% coefficient_root(model)[at, , drop = FALSE],
    drop(multipliers %*% coef(model)[at]) - (rhs %||% 0),
    model$covariance
  )
  tested <- apply(multipliers, 1, describe_combination, unquote(names))
  new_anova(
    c(
      list(Res.Df = test$df_denominator + c(test$df, 0)),
      after_blank_row(test_fields(
        list(test),
        c(Df = "df", F = "statistic", "Pr(>F)" = "p_value")
      ))
    ),
    1:2,
    c("Linear hypothesis test:", paste(tested, "=", rhs %||% 0), ""),
    model
  )
}

#' @exportS3Method car::Predict
Predict.whylm_ols <- function(object, ...) {
  if ("vcov." %in% ...names()) NextMethod() else predict(object, ...)
}

# car adds Tukey's test only if the first class is "lm".
#' @exportS3Method car::residualPlots
residualPlots.whylm_ols <- function(model, ...) {
  car::residualPlots(as_lm(model), ...)
}

#' @exportS3Method insight::find_statistic
find_statistic.whylm_ols <- function(x, ...) {
  "t-statistic"
}

# Callers that do not say what they test get the fewest of any coefficient.
#' @exportS3Method insight::get_df
get_df.whylm_ols <- function(x, type = "residual", ...) {
  if (is_selected(x) && type != "model") {
    abort(
      "selected",
      "A lasso chose these terms, so they have no valid tests or intervals.",
      i = "{.fn stability} gives p-values that allow for the selection."
    )
  }
  if (has_residual_df(x) || !type %in% c("wald", "any")) {
    return(NextMethod())
  }
  x[["table_df"]] %||% min(coefficient_table(x)$df, nominal_df(x), na.rm = TRUE)
}

# modelsummary builds its tables through this.
#' @exportS3Method parameters::model_parameters
model_parameters.whylm_ols <- function(model, ...) {
  model$table_df <- if (is.null(list(...)[["vcov"]])) {
    coefficient_table(model)$df[!is.na(coef(model))]
  } else {
    model$solution$df
  }
  NextMethod()
}

# sandwich's defaults depend on the first class, so it gets a plain lm.
#' @exportS3Method insight::get_varcov
get_varcov.whylm_ols <- function(x, ..., vcov = NULL) {
  if (is.null(vcov) || is_selected(x)) {
    return(stats::vcov(x, complete = FALSE))
  }
  insight::get_varcov(as_lm(x), ..., vcov = vcov)
}
# nolint end

# lmtest's ways to name another model: itself, a formula, or the terms to drop.
changed_model <- function(fit, change) {
  if (is.list(change)) {
    return(change)
  }
  if (!inherits(change, "formula")) {
    labels <- labels(fit$spec$terms)
    dropped <- labels[check_selection(change, labels, "...")]
    change <- paste(c(". ~ .", dropped), collapse = " - ")
  }
  stats::update(fit, change)
}

changed_models <- function(fit, changes) {
  changes <- changes[!rlang::names2(changes) %in% c("test", "name")]
  if (length(changes) == 0) {
    changes <- list(if (fit$spec$intercept) . ~ 1 else . ~ 0)
  }
  Reduce(changed_model, changes, fit, accumulate = TRUE)
}
