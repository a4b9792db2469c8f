# Fits that were saved by another release.

# Recorded in every fit. Raise it, with a migration, when the layout changes.
format_version <- 3L

# The fit's fields, in today's layout. Every use of a fit reads them from here.
fit_fields <- function(fit) {
  fields <- unclass(fit)
  version <- fields[["format_version"]] %||% format_version
  if (version == format_version) {
    return(fields)
  }
  if (version > format_version) {
    abort(
      "format",
      "This fit is too new: it was saved in format {version}, and this release
       of whylm reads formats up to {format_version}.",
      i = "Update whylm, or fit the model again."
    )
  }
  from_format_2(if (version == 1) from_format_1(fields) else fields)
}

# A wrapped model recorded the `way` of calling predict() that had worked.
from_format_2 <- function(fit) {
  way <- fit[["predictor"]]$way
  if (!is.null(way)) {
    fit$predictor$predict <- fit$predictor[["predict"]] %||% format_2_way(way)
    fit$predictor[c("way", "levels")] <- NULL
    fit$predictor$hidden <- character()
  }
  fit
}

format_2_way <- function(way) {
  switch(
    way,
    plain = function(model, rows) predict(model, rows),
    matrix = function(model, rows) {
      names <- model[["feature_names"]] %||% stats::variable.names(model)
      predict(model, as.matrix(rows[names]))
    },
    function(model, rows) predict(model, rows, type = way)
  )
}

# A fit keeps its `format_version`, so a migration may meet its own result.
from_format_1 <- function(fit) {
  covariance <- fit[["covariance"]]
  if (identical(covariance$type, "cluster")) {
    if (startsWith(covariance$label, "clustered")) {
      fit$covariance$label <- paste("CR1,", covariance$label)
      fit$covariance$choice$estimator <- "CR1"
    }
  }
  if (is_selected(fit)) {
    fit$df.residual <- NA_integer_
  }
  fit
}

#' @export
`$.whylm_fit` <- function(x, name) {
  .subset2(fit_fields(x), name, exact = FALSE)
}

# Format 1 had no parent classes, and these are the ones that it lacks.
parent_classes <- list(
  whylm_stream = c("whylm_ols", "whylm_fit"),
  whylm_ols = "whylm_fit",
  whylm_lasso = "whylm_fit"
)

# The fit with today's classes, or NULL if it is not one of ours.
current_fit <- function(fit) {
  own <- inherits(fit, names(parent_classes), which = TRUE)
  if (!inherits(fit, "whylm_fit")) {
    if (all(own == 0)) {
      return(NULL)
    }
    class(fit) <- append(class(fit), parent_classes[own > 0][[1]], max(own))
  }
  structure(fit_fields(fit), class = class(fit))
}

# So R finds no method for a format-1 fit to a source, unless it is given those
# of its parent.
register_format_1_methods <- function() {
  generics <- c(
    c("$", "anova", "as.data.frame", "augment", "confint", "deviance", "drop1"),
    c("extractAIC", "glance", "labels", "logLik", "nobs", "predict", "print"),
    c("sigma", "summary", "tidy", "update", "vcov")
  )
  home <- topenv()
  for (generic in generics) {
    method <- home[[paste0(generic, ".whylm_ols")]]
    registerS3method(generic, "whylm_stream", method, home)
  }
}

#' @rawNamespace S3method("$", whylm_lasso, "$.whylm_fit")
#' @rawNamespace S3method(lmtest::coeftest, whylm_stream, coeftest.whylm_ols)
NULL
