# Other packages know nothing of absorbed effects, and would leave them out. So
# they are handed the same model with an indicator for each level.

most_indicators <- 2000

# The effects come first, so that a predictor which they determine is the one
# that is dropped.
indicator_formula <- function(fit, data) {
  as_indicators <- function(variables) {
    if (length(variables) > 1) {
      return(as.call(c(quote(interaction), variables, drop = TRUE)))
    }
    name <- variables[[1]]
    is_label <- is.symbol(name) && is_categorical(data[[as.character(name)]])
    if (is_label) name else call("factor", name)
  }
  terms <- lapply(attr(fit$spec$terms, "absorbed"), as_indicators)
  right <- call("|", sum_of_terms(c(unname(terms), quote(.))), 1)
  stats::as.formula(call("~", quote(.), right), baseenv())
}

indicator_model <- function(fit) {
  levels <- sum(absorbed_sizes(fit$spec))
  if (levels > most_indicators) {
    abort(
      "absorbed",
      "This needs a column for each of the {format_count(levels)} absorbed
       levels, and the limit is {format_count(most_indicators)}.",
      i = "The fit's own {.arg vcov} gives robust errors, and
           {.fn test_contrast} gives contrasts, at any size."
    )
  }
  plain <- without_preparation(fit)
  rows <- model_rows(plain)
  # The fit has given its warnings already.
  found <- suppressWarnings(
    fit_again(plain, rows, indicator_formula(fit, rows$data)),
    "whylm_warning"
  )
  found$covariance <- indicator_covariance(found, fit)
  found
}

# The slopes keep the fit's own covariance, whose count of parameters may leave
# out the effects. The effects get what sandwich would give them.
indicator_covariance <- function(found, fit) {
  covariance <- with_vcov(found, stored_settings(fit)$vcov)$covariance
  slopes <- fit$spec$names[fit$solution$kept]
  at <- match(slopes, found$spec$names[found$solution$kept])
  covariance$blind <- NULL
  if (
    identical(covariance$type, "cluster") &&
      !has_own_df(fit$covariance) &&
      length(at) > 0
  ) {
    triangle <- found$solution$triangle[at, at, drop = FALSE]
    own <- triangle %*% vcov(fit)[slopes, slopes] %*% t(triangle)
    covariance$meat <- covariance$meat *
      sum(diag(own)) /
      sum(diag(covariance$meat)[at])
    covariance$meat[at, at] <- own
    covariance[c("modes", "df")] <- list(NULL, fit$covariance$df)
  }
  covariance
}

as_plain_indicators <- function(fit) {
  found <- indicator_model(with_vcov(fit, "iid"))
  plain <- if (is.null(fit[["family"]])) as_lm(found) else as_glm(found)
  # sandwich changes this field's class, to have no padding.
  plain$na.action <- fit[["na.action"]]
  plain
}

# The columns that coef() names come first.
slopes_first <- function(names, fit) {
  order(!names %in% fit$spec$names)
}

of_slopes <- function(covariance, fit) {
  slopes <- fit$spec$names[fit$solution$kept]
  as.matrix(covariance)[slopes, slopes, drop = FALSE]
}

#' @export
model.matrix.whylm_panel <- function(object, ...) {
  x <- model.matrix(as_plain_indicators(object), ...)
  x[, slopes_first(colnames(x), object), drop = FALSE]
}

is_transformed <- function(fit) {
  is.call(fit$spec$calls[[1]]) && is.null(fit[["family"]])
}

# For an lm of log(y), performance puts the AIC on the scale of y, by a shift
# that depends on the response alone. A fit without its rows has none.
likelihood_shift <- function(fit) {
  if (!inherits(fit, "whylm_stream")) {
    plain <- without_preparation(fit)
    constant <- as_lm(fit_again(plain, model_rows(plain), . ~ 1 | 1))
    shown <- performance::performance_aic(constant, verbose = FALSE)
    as.double(shown) - stats::AIC(constant)
  }
}

# nolint start: object_name_linter, object_length_linter.
#' @exportS3Method sandwich::estfun
estfun.whylm_panel <- function(x, ...) {
  scores <- sandwich::estfun(as_plain_indicators(x), ...)
  scores <- scores[, slopes_first(colnames(scores), x), drop = FALSE]
  as_scores_of_lm(scores, x, parent.frame())
}

#' @exportS3Method sandwich::bread
bread.whylm_panel <- function(x, ...) {
  bread <- sandwich::bread(as_plain_indicators(x), ...)
  order <- slopes_first(colnames(bread), x)
  bread[order, order]
}

#' @exportS3Method sandwich::vcovHC
vcovHC.whylm_panel <- function(x, ...) {
  of_slopes(sandwich::vcovHC(as_plain_indicators(x), ...), x)
}

#' @exportS3Method sandwich::vcovBS
vcovBS.whylm_panel <- function(x, ...) {
  of_slopes(sandwich::vcovBS(as_plain_indicators(x), ...), x)
}

#' @exportS3Method clubSandwich::vcovCR
vcovCR.whylm_panel <- function(obj, ...) {
  of_slopes(clubSandwich::vcovCR(as_plain_indicators(obj), ...), obj)
}

#' @exportS3Method parameters::standardize_parameters
standardize_parameters.whylm_panel <- function(model, ...) {
  table <- parameters::standardize_parameters(as_plain_indicators(model), ...)
  table[table$Parameter %in% model$spec$names, ]
}

#' @exportS3Method performance::r2
r2.whylm_panel <- function(model, ...) {
  performance::r2(as_plain_indicators(model), ...)
}

#' @exportS3Method performance::model_performance
model_performance.whylm_panel <- function(model, ...) {
  fit <- as.list(glance(model))
  shift <- if (is_transformed(model)) likelihood_shift(model) else 0
  squares <- if (is.null(model[["family"]])) model$solution$sse
  columns <- list(
    AIC = fit$AIC + shift,
    BIC = fit$BIC + shift,
    R2 = fit[["r.squared"]],
    R2_adjusted = fit[["adj.r.squared"]],
    R2_within = fit[["within.r.squared"]],
    RMSE = sqrt(squares / model$solution$total_weight)
  )
  new_data_frame(columns[lengths(columns) > 0], class = "performance_model")
}

#' @exportS3Method performance::model_performance
model_performance.whylm_stream <- function(model, ...) {
  if (is_transformed(model)) {
    model_performance.whylm_panel(model)
  } else {
    NextMethod()
  }
}

#' @exportS3Method emmeans::recover_data
recover_data.whylm_panel <- function(object, ...) {
  emmeans::recover_data(indicator_model(object), ...)
}

#' @exportS3Method emmeans::emm_basis
emm_basis.whylm_panel <- function(object, trms, xlev, grid, ...) {
  emmeans::emm_basis(indicator_model(object), trms, xlev, grid, ...)
}

#' @exportS3Method marginaleffects::sanitize_model_specific
sanitize_model_specific.whylm_panel <- function(model, ...) {
  sanitize_model_specific.whylm_glm(indicator_model(model), ...)
}
# nolint end
