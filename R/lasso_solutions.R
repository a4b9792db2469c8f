# Picks solutions from a lasso fit, solving any that it lacks.

column_centres <- function(fit) {
  fit$solution$means[fit$columns] * fit$spec$intercept
}

lasso_centre <- function(fit) {
  utils::tail(fit$solution$means, 1) * fit$spec$intercept
}

# The fit with just the solutions asked for.
at_lambda <- function(fit, lambda = NULL, k = NULL) {
  if (inherits(fit, "whylm_cv_lasso") && is.null(k) && !is.numeric(lambda)) {
    choice <- sub("^lambda[._]", "", lambda %||% "1se")
    lambda <- fit[[paste0("lambda_", check_choice(choice, c("1se", "min"), "lambda"))]]
  }
  if (is.null(lambda) && is.null(k)) {
    return(fit)
  }
  held <- if (is.null(k) && length(lambda) > 0) match(lambda, fit$lambda) else NA
  class(fit) <- "whylm_lasso"
  for (field in intersect(c("mse", "mse_se", "rmse"), names(fit))) {
    fit[[field]] <- if (!anyNA(held)) fit[[field]][held]
  }
  if (anyNA(held)) {
    data <- fit[["sums"]] %||% lasso_data(fit$spec, training_block(fit))
    return(with_path(fit, solve_request(list(data = data, penalty = fit$penalty), lambda, k)))
  }
  for (field in c("lambda", "n_features", "optimality", "r_squared")) {
    fit[[field]] <- fit[[field]][held]
  }
  fit$beta <- fit$beta[, held, drop = FALSE]
  fit
}

# The fit with one solution, and only the columns that it selects.
one_solution <- function(fit, lambda = NULL, k = NULL) {
  fit <- at_lambda(fit, lambda, k)
  if (length(fit$lambda) != 1) {
    abort(
      "argument", "This needs one selection, and there are {length(fit$lambda)}.",
      i = "Give one {.arg lambda} or {.arg k}, or choose by {.fn cv_lasso}."
    )
  }
  selected <- fit$beta[, 1] != 0
  fit$columns <- fit$columns[selected]
  fit$beta <- fit$beta[selected, , drop = FALSE]
  fit
}
