# The prediction record: what the checking and debugging tools know of a model.
# It is in the response's units, and its class says what more it has.
#
# Every "whylm_record" has the fields below. That of a linear model is also
# "whylm_linear": the solution is its own, so deletions and added terms have
# closed forms. With a link it is also "whylm_linked": see record-link.R.

record_fields <- list(
  # The `model` that users see, and the `fit` whose figures these are.
  model = "list",
  fit = "list",
  spec = "list",
  outcome = "list",
  # Its own rows, what to call them, and which of them depend on each other.
  block = "list",
  rows_name = "character",
  weights = "double",
  groups = "integer",
  residuals = "double",
  sse = "double",
  df = c("integer", "double"),
  # Its columns, which `solution` makes orthonormal.
  view = "list",
  solution = "list",
  leverages = "double",
  # Held-out `errors` follow `validation` in the `validated` rows, and elsewhere
  # are the `left_out` ones, row by row.
  errors = "double",
  validation = "list",
  validated = "logical",
  left_out = "double",
  # Of several classes, held out. See new_held_out().
  probabilities = "double",
  note = "character",
  # A lasso's refit, and the columns that the lasso could choose from.
  selected = "logical",
  candidates = "character",
  # See record-population.R.
  population = "list",
  # See record-link.R.
  algebra = "list",
  observed = "list"
)

# `kinds` are its classes beyond the first, and `...` holds further fields.
new_record <- function(fit, block, residuals, sse, df, kinds, ...) {
  stopifnot(length(residuals) == block$rows)
  model <- fit[["generalised"]] %||% fit
  fields <- list(
    model = model,
    fit = fit,
    spec = fit$spec,
    outcome = outcome_of(model),
    block = block,
    # A model with no call came with rows that it had not seen.
    rows_name = if (length(kinds) > 0 || !is.null(fit[["call"]])) {
      "training"
    } else {
      "labelled"
    },
    weights = block$weights,
    groups = dependent_groups(fit[["covariance"]], block),
    residuals = residuals,
    sse = sse,
    df = df,
    view = kept_view(fit$spec, block, fit$solution),
    solution = fit$solution,
    ...
  )
  structure(
    check_record(fields, record_fields),
    class = c(kinds, "whylm_record")
  )
}
