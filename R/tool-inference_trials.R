# What the checks of inference share: trying a model, and stating a finding.

# The chance of a false alarm that each check is allowed.
inference_level <- 0.004

mended_inquiry <- function(inquiry, repairs) {
  model <- tried_model(inquiry, repairs)
  if (!is.null(model)) {
    new_inquiry(model, inquiry$data, effect_in(model, inquiry$effect_name))
  }
}

# The model with some `repairs`, or NULL if it cannot be fitted so.
tried_model <- function(inquiry, repairs) {
  unless_refused(mended_model(inquiry$model, repairs, inquiry$data, FALSE))
}

model_with <- function(inquiry, ...) {
  tried_model(inquiry, list(list(...)))
}

# A finding of a check. `names` are those of any rows that it concerns.
inference_finding <- function(cause, variable, evidence, ..., names = NULL) {
  evidence <- paste(evidence, collapse = " ")
  new_finding(
    cause,
    variable[!is.na(variable)],
    NULL,
    evidence,
    ...,
    dropped = names,
    gain = NA_real_
  )
}

# By how much the `other` model lowers BIC, with deviance in units of any excess
# dispersion. NULL unless it is of the same rows.
information_gain <- function(model, other) {
  if (is.null(other) || nobs(other) != nobs(model)) {
    return(NULL)
  }
  counts <- c(model$rank, other$rank)
  same <- identical(model$family$family, other$family$family) &&
    is.null(model[["joint"]])
  gain <- if (same) {
    dispersion <- other$solution$sse / other$solution$df
    (deviance(model) - deviance(other)) /
      max(dispersion, other$solution$dispersion)
  } else {
    counts <- c(attr(logLik(model), "df"), attr(logLik(other), "df"))
    2 * c(logLik(other) - logLik(model))
  }
  gain - log(nobs(model)) * diff(counts)
}
