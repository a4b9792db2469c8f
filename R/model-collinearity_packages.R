# Other packages' measures of collinearity.

# Collinearity is a matter of the columns, and not of the noise.
for_collinearity <- function(fit) {
  if (is.null(fit$spec$absorbed)) {
    with_vcov(fit, "iid")
  } else {
    as_plain_indicators(fit)
  }
}

# nolint start: object_name_linter.

#' @exportS3Method car::vif
vif.whylm_ols <- function(mod, ...) {
  if (is_classical(mod) && is.null(mod$spec$absorbed)) {
    return(NextMethod())
  }
  car::vif(for_collinearity(mod), ...)
}

#' @exportS3Method performance::check_collinearity
check_collinearity.whylm_ols <- function(x, ...) {
  if (is_classical(x) && is.null(x$spec$absorbed)) {
    return(NextMethod())
  }
  performance::check_collinearity(for_collinearity(x), ...)
}

# nolint end
