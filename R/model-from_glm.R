# Reads a plain glm as one of ours, by fitting the rows that it stored.

#' @export
convert_model.glm <- function(fit) {
  if (!class(fit)[[1]] %in% c("glm", "negbin")) {
    return(convert_model.default(fit))
  }
  fit <- with_negbin_call(fit)
  stored <- fit[["model"]] %||% attempt(model.frame(fit))
  same_rows <- NROW(stored) == length(fit$fitted.values)
  ours <- if (same_rows) {
    options <- list(
      family = if (identical(fit$call$family, "negbin")) {
        unknown_theta()
      } else {
        as_r_family(fit$family)
      },
      firth = FALSE,
      vcov = list(type = "iid")
    )
    glm_of_frame(stored_model(fit, stored, trials = TRUE), fit$call, options)
  }
  # Rows that were looked up by name must give the fit's own deviance.
  if (
    !same_rows ||
      is.null(fit[["model"]]) &&
        !isTRUE(all.equal(
          ours$deviance + 1,
          fit$deviance + 1,
          if (is.null(ours[["theta"]])) 1e-6 else 1e-3
        ))
  ) {
    abort(
      "data_changed",
      "The rows behind this {.fn glm} fit cannot be recovered.",
      i = "Fit it again with {.fn fit_glm}, or with {.code model = TRUE}."
    )
  }
  if (ours$rank != fit$rank || fit$deviance > 1.001 * ours$deviance + 1e-3) {
    warn(
      "convergence",
      "{.fn glm} did not find the best fit: its deviance is
       {format_number(fit$deviance, 5)} at rank {fit$rank}, against
       {format_number(ours$deviance, 5)} at rank {ours$rank}.",
      i = "These results are for the best, from {.fn fit_glm}."
    )
  }
  ours
}

with_negbin_call <- function(fit) {
  if (inherits(fit, "negbin")) {
    # With another link, theta is taken as known.
    fit$family$dispersion <- 1
    if (fit$family$link == "log") {
      fit$call <- fit$call[!names(fit$call) %in% c("init.theta", "link")]
      fit$call$family <- "negbin"
    }
  }
  fit
}

as_own_glm <- function(fit) {
  fit <- as_model(fit)
  if (!inherits(fit, "whylm_glm")) {
    abort_incomparable(
      "not_nested",
      "only some are generalised linear models",
      "Fit them all with fit_glm()."
    )
  }
  fit
}
