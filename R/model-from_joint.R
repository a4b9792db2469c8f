# Reads MASS's and nnet's models of several classes, by fitting their rows.

#' @export
convert_model.polr <- function(fit) {
  if (!identical(fit$method, "logistic")) {
    return(convert_model.default(fit))
  }
  joint_from_rows(fit, "ordinal")
}

#' @export
convert_model.multinom <- function(fit) {
  if (isTRUE(fit$decay != 0) || is.null(fit$lev)) {
    return(convert_model.default(fit))
  }
  joint_from_rows(fit, "multinomial")
}

joint_from_rows <- function(fit, family) {
  call <- fit$call
  arguments <- c("formula", "data", row_arguments, "na.action", "contrasts")
  call <- as.call(c(
    quote(whylm::fit_glm),
    as.list(call)[intersect(arguments, names(call))],
    family = family
  ))
  frame <- call[!names(call) %in% c("contrasts", "family")]
  frame[[1]] <- quote(stats::model.frame)
  frame$formula <- terms(fit)
  stored <- fit[["model"]] %||% attempt(eval(frame, environment(terms(fit))))
  ours <- if (is.data.frame(stored) && NCOL(stored[["(offset)"]]) == 1) {
    options <- list(
      family = new_joint_family(family, "logit"),
      firth = FALSE,
      vcov = list(type = "iid")
    )
    glm_of_frame(stored_model(fit, stored, several = TRUE), call, options)
  }
  # Rows that were looked up by name must give the fit's own predictions.
  same <- isTRUE(NROW(stored) == NROW(fit$fitted.values)) &&
    (!is.null(fit[["model"]]) ||
      isTRUE(abs(ours$deviance - fit$deviance) < 0.1 + 1e-4 * fit$deviance))
  if (is.null(ours) || !same) {
    abort(
      "data_changed",
      "The rows behind this {.fn {class(fit)[[1]]}} fit cannot be recovered, or
       it had not converged.",
      i = "Fit it again with {.fn fit_glm}, or with {.code model = TRUE}."
    )
  }
  ours
}
