# The plain columns that the checking tools look at.

# The predictors' plain inputs, or the variables whose inputs were not kept.
block_predictors <- function(spec, block) {
  columns <- block$inputs[intersect(
    predictor_inputs(spec),
    names(block$inputs)
  )]
  for (i in spec$predictors) {
    name <- names(spec$calls)[[i]]
    if (
      !is.null(spec$levels[[i]]) &&
        length(spec$uses[[i]]) == 1 &&
        rlang::is_call(spec$calls[[i]], c("factor", "as.factor", "ordered"))
    ) {
      columns[[spec$uses[[i]]]] <- block$variables[[i]]
    } else if (!any(vapply(columns[spec$uses[[i]]], is_known_column, NA))) {
      columns[[name]] <- block$variables[[i]]
    }
  }
  Filter(is_known_column, columns)
}

is_known_column <- function(x) {
  !is.null(x) && is_plain_column(x)
}

# A numeric column with enough distinct values to bend.
is_continuous <- function(x) {
  !is_categorical(x) && length(unique(x[thin(length(x), 2000)])) > 3
}

# The columns that a variable would have in a model with an intercept.
main_columns <- function(x) {
  if (!is_categorical(x)) {
    return(matrix(standardise(x)))
  }
  codes <- as.integer(code_groups(x)$codes)
  indicators <- matrix(0, length(codes), max(codes))
  indicators[cbind(seq_along(codes), codes)] <- 1
  indicators[, -1, drop = FALSE]
}

pairs_of <- function(names) {
  if (length(names) > 1) utils::combn(names, 2, simplify = FALSE)
}

# Orders variables by how much the fit would lose without them.
strongest_first <- function(record, names) {
  features <- feature_columns(record$spec, "variable")
  root <- coefficient_root(record$fit)
  fit <- replace(
    record$fit,
    "covariance",
    list(iid_covariance(record$solution))
  )
  loss <- vapply(
    names,
    function(name) {
      test_columns(fit, features[[name]], root)$squares
    },
    0
  )
  names[order(-loss)]
}
