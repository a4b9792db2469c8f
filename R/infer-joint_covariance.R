# The covariance of a fit with several linear predictors. It has a `root`, which
# turns its effects into all the coefficients.

classical_covariance <- function(joint) {
  c(
    iid_covariance(list(dispersion = 1)),
    list(root = joint$problem$root %*% joint$inverse_root)
  )
}

# The rows as a least-squares problem that has the same scores.
score_block <- function(block, problem, parameters, inverse_root) {
  found <- core_joint_pass(joint_rows(block, problem), parameters, TRUE)
  amend_block(
    block,
    variables = list(NULL, core_multiply(found$scores, inverse_root)),
    y = found$residuals,
    weights = NULL,
    offset = NULL,
    residuals = NULL
  )
}

# Least squares supplies the meat, and the likelihood the bread.
joint_covariance <- function(fold, block, joint, choice) {
  size <- ncol(joint$inverse_root)
  if (size == 0 || choice$type == "iid") {
    return(classical_covariance(joint))
  }
  arguments <- joint[c("problem", "parameters", "inverse_root")]
  if (is.null(block)) {
    fold <- mapped_fold(fold, score_block, arguments)
  } else {
    block <- do.call(score_block, c(list(block), arguments))
    fold <- fold_block(block)
  }
  spec <- list(
    layout = list(list(variables = 2L, codings = list(NULL), widths = size)),
    names = as.character(seq_len(size)),
    intercept = FALSE,
    response = joint$problem$spec$response
  )
  solution <- solve_ols(fold, spec, numeric(size + 1))
  solution <- amend_solution(solution, dispersion = 1)
  covariance <- estimate_covariance(fold, block, spec, solution, choice)
  factor <- solution$triangle %*% on_kept_columns(diag(size), solution)
  covariance$root <- classical_covariance(joint)$root %*% t(factor)
  covariance
}
