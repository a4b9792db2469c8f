# What least squares finds, and plain readings of it.

solution_fields <- list(
  # The independent columns, their factor once `shift` is subtracted, and what
  # turns the `effects` Q'y into coefficients.
  kept = "integer",
  shift = "double",
  triangle = "double",
  root = "double",
  effects = "double",
  # For the kept columns: as they are, shifted, and refined to twice the digits.
  coefficients = "double",
  shifted_coefficients = "double",
  precise = "double",
  # For all the columns: as the fit reports them, and as it applies them.
  reported = "double",
  predictor = "double",
  # Combinations of columns that give a constant, and that give zero.
  constant = "double",
  null_space = "double",
  # Of each column and then the target. `response` describes it before offsets.
  means = "double",
  spreads = "double",
  response = "list",
  subproduct_means = "double",
  n = c("integer", "double"),
  df = c("integer", "double"),
  total_weight = "double",
  log_weights = "double",
  sse = "double",
  exact = "logical",
  # The noise variance of a row of weight one, if the model fixes it.
  dispersion = "double",
  # The effects after the bar: see solve-absorbed.R.
  absorbed = "list",
  # What decides whether to refine.
  column_norms = "double",
  conditioning = "double",
  amplification = "double"
)

amend_solution <- function(solution, ...) {
  amend_record(solution, list(...), solution_fields)
}

# `found` has the core's fields, and `offset` is the response's own factor.
new_solution <- function(found, rows, offset, ...) {
  response <- describe_response(found, offset)
  amend_solution(found, n = as_count(rows), response = response, ...)
}

as_count <- function(n) {
  if (all(n <= .Machine$integer.max)) as.integer(n) else n
}

# Coefficients for every column, with zeros for those dropped.
fill_dropped <- function(values, solution, fill = 0) {
  full <- rep(fill, length(solution$shift) - 1)
  full[solution$kept] <- values
  full
}

# R-squared and F compare with the mean whenever the columns can make a
# constant.
spans_constant <- function(fit) {
  fit$spec$intercept ||
    length(fit$solution$constant) > 0 ||
    !is.null(fit$spec$absorbed)
}

# A positive typical size for each column.
column_scales <- function(solution) {
  spreads <- head(solution$spreads, -1)
  means <- abs(head(solution$means, -1))
  ifelse(spreads > 1e-13 * means, spreads, ifelse(means > 0, means, 1))
}

zero_dropped <- function(coefficients) {
  unname(replace(coefficients, is.na(coefficients), 0))
}

response_sd <- function(solution) {
  solution$response$spread * sqrt(solution$n / max(solution$n - 1, 1))
}

# The response's spread and the mean offset, which explanations start from.
describe_response <- function(solution, factor) {
  if (is.null(factor)) {
    spread <- solution$spreads[[length(solution$spreads)]]
    return(list(spread = spread, mean_offset = 0))
  }
  r <- factor / factor[[1]]
  list(spread = abs(r[2, 2]), mean_offset = r[1, 3])
}

# Rows of a block in the coordinates where the training columns are orthonormal.
# `fit` is anything with a spec and a solution.
whiten <- function(fit, block) {
  core_whiten(kept_view(fit$spec, block, fit$solution), fit$solution$triangle)
}
