# Least-squares fits to the same rows as an earlier fit.

# Rows for a fit to a matrix, as a data frame with its columns.
matrix_as_data <- function(spec, newdata) {
  if (is.null(spec$matrix_names) || is.null(newdata) || is.data.frame(newdata)) {
    return(if (!is.null(newdata)) as_model_data(newdata, "newdata"))
  }
  frame <- new_frame(spec, newdata)
  split_matrix(frame$values[[2]], spec$matrix_names, frame$row_names)
}

split_matrix <- function(x, names, row_names, chosen = seq_along(names)) {
  columns <- lapply(chosen, function(j) unname(x[, j]))
  new_data_frame(setNames(columns, names[chosen]), row_names)
}

sum_of_terms <- function(exprs, intercept = TRUE) {
  exprs <- c(if (!intercept) list(0), exprs)
  if (length(exprs) == 0) 1 else Reduce(function(a, b) call("+", a, b), exprs)
}

# A fit to some columns of a matrix, in which each is a variable.
refit_matrix <- function(fit, chosen, vcov, singular) {
  spec <- fit$spec
  block <- frame_block(fit)
  x <- split_matrix(block$variables[[2]], spec$matrix_names, block$row_names, chosen)
  data <- new_data_frame(c(block$inputs[spec$response], x), block$row_names)
  formula <- call(
    "~", as.symbol(spec$response),
    sum_of_terms(lapply(names(x), as.symbol), spec$intercept)
  )
  request <- list(
    formula = formula, data = data, env = globalenv(),
    arguments = list(weights = block$weights, offset = block$offset)
  )
  model <- prepare_model(request, stats::na.fail, NULL)
  model$frame$na_action <- fit$na.action
  fit_frame(model, call("fit_ols", formula = formula), vcov, singular)
}

# The same fit, with variables that tools can name.
as_formula_fit <- function(fit, purpose) {
  if (is.null(.subset2(fit, "model"))) {
    abort_no_rows(purpose)
  }
  names <- fit$spec$matrix_names
  if (is.null(names)) {
    return(fit)
  }
  split <- refit_matrix(fit, seq_along(names), list(type = "iid"), fit$singular)
  split$covariance <- fit$covariance
  split
}
