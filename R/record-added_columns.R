# The exact result of adding columns to a record's model, without a refit.

record_base <- function(record) {
  new_base_fit(
    record$view,
    record$solution$triangle,
    record$weights,
    record$residuals
  )
}

# The added_basis() of the columns `z` less their `origin`, within any absorbed
# effects.
added_columns <- function(record, z) {
  origin <- z[1, ] * spans_constant(record$fit)
  z <- core_materialise(columns_view(list(z), origin))
  added <- added_basis(
    record_base(record),
    beyond_effects(record, z),
    sqrt(diag(core_gram(z, record$weights))),
    passes = 1 + (record$solution$conditioning > 1e3)
  )
  c(added, list(origin = origin))
}

# The exact result of adding orthonormal columns: their effects, the larger
# model's held-out errors, and a p-value.
with_added_basis <- function(record, basis) {
  if (ncol(basis) == 0) {
    return(list(
      effects = numeric(),
      errors = record$errors,
      p_value = NA_real_
    ))
  }
  effects <- drop(core_cross(basis, weigh(record$residuals, record$weights)))
  added <- weigh(core_row_squares(basis), record$weights)
  residuals <- record$residuals - core_multiply(basis, effects)
  # A row that only the new columns fit is predicted as it was before.
  left_out <- or_else(
    deleted_errors(residuals, record$leverages + added),
    record$left_out
  )
  list(
    effects = effects,
    errors = validated_errors(
      record,
      left_out,
      residuals,
      with_basis(record, basis)
    ),
    p_value = added_p_value(record, basis, effects, left_out, added)
  )
}

or_else <- function(x, otherwise) {
  gaps <- which(is.na(x))
  replace(x, gaps, otherwise[gaps])
}

# The model's columns and then `basis`, with their triangle.
with_basis <- function(record, basis) {
  own <- seq_along(record$solution$kept)
  triangle <- diag(length(own) + ncol(basis))
  triangle[own, own] <- record$solution$triangle
  added <- columns_view(list(basis), numeric(ncol(basis)))
  added$columns <- seq_len(ncol(basis))
  list(view = join_views(record$view, added), triangle = triangle)
}

# The errors of a changed model under the record's validation, from its errors
# row by row and its `residuals`. `columns` is a promise, which only folds
# force.
validated_errors <- function(record, left_out, residuals, columns) {
  validation <- record$validation
  if (is.null(validation$folds)) {
    return(trial_errors(residuals, left_out, record[["trials"]]))
  }
  errors <- fold_errors(
    validation,
    columns$view,
    columns$triangle,
    residuals,
    record$weights
  )
  ifelse(record$validated, or_else(errors, record$errors), left_out)
}

# The larger of the classical p-value and a robust one. That one compares the
# effects' sum of squares with its expectation under HC3, clustered if the fit
# is, with Satterthwaite's degrees of freedom. A Wald test would divide by each
# rare level's variance, which a few rows cannot give.
added_p_value <- function(record, basis, effects, errors, added_leverages) {
  count <- length(effects)
  df <- record$df - count
  sse <- record$sse
  sigma2 <- max(sse - sum(effects^2), 1e-16 * sse) / df
  if (!is.null(record$groups)) {
    added_leverages <- rowsum(added_leverages, record$groups)
    # Columns that can fit one cluster's noise leave no trace of it in the
    # errors.
    if (max(added_leverages) > 0.5) errors <- record$left_out
  }
  scores <- weigh(replace(errors, is.na(errors), 0), record$weights)
  meat <- if (is.null(record$groups)) {
    core_gram(basis, scores^2)
  } else {
    core_gram(core_group_sums(basis, record$groups, scores), NULL)
  }
  expected <- max(sum(diag(meat)), 1e-16 * sigma2)
  max(core_f_p_value(
    sum(effects^2) / c(count * sigma2, expected),
    c(count, 1 / max(sum((meat / expected)^2), 1 / count)),
    c(df, min(df, count^2 / sum(added_leverages^2)))
  ))
}

# The record's residuals once each set of rows has a mean of its own.
without_slices <- function(record, sets) {
  if (length(sets) == 0) {
    return(record$residuals)
  }
  basis <- basis_beyond(record, do.call(cbind, sets) + 0)
  effects <- core_cross(basis, weigh(record$residuals, record$weights))
  record$residuals - c(core_multiply(basis, effects))
}

# The positions of the `most` columns along which the residuals bend most.
most_bent_columns <- function(record, columns, most) {
  probe <- function(x) beyond_effects(record, cubic_columns(x))
  strongest_terms(record_base(record), columns, most, probe)
}

# What the columns `z` add to the model's own, as far as those are known.
basis_beyond <- function(record, z) {
  UseMethod("basis_beyond")
}

#' @export
basis_beyond.whylm_record <- function(record, z) {
  orthonormal(z)
}

#' @export
basis_beyond.whylm_linear <- function(record, z) {
  added_columns(record, z)$basis
}
