# All that a tool may ask of a model. A model has the class "whylm_fit", a
# `spec` that reads its columns, a `solution` with their means and spreads, and
# a method for each generic here.

# A block with a `prediction` for the rows of `newdata` that can be read, or for
# the model's own rows. `response` is as for new_frame().
predict_rows <- function(fit, newdata = NULL, response = "none") {
  UseMethod("predict_rows")
}

# How well the model predicts `block`, its own rows, under a new_validation().
# See new_held_out().
held_out <- function(fit, block, validation) {
  UseMethod("held_out")
}

# The least-squares problem at the model's solution, as a fit in memory whose
# variables have names. NULL if there is none.
least_squares_fit <- function(fit, purpose) {
  UseMethod("least_squares_fit")
}

# A model that has that problem, for the tools that are nothing but algebra.
# With `coefficients`, they must be those of the user's own terms.
linear_stand_in <- function(fit, coefficients) {
  UseMethod("linear_stand_in")
}

#' @export
linear_stand_in.whylm_fit <- function(fit, coefficients) {
  fit
}

# The causes that audit() and why() must not name, because their evidence or
# their advice does not hold for this kind of model.
unsuited_causes <- function(fit) {
  UseMethod("unsuited_causes")
}

#' @export
unsuited_causes.default <- function(fit) {
  NULL
}

# The scores behind its predictions: see new_scorer().
model_scorer <- function(fit) {
  UseMethod("model_scorer")
}

# For each row, `residuals` (NULL for rows that the model never saw) and
# `errors`, when the row had no say in the fit. They are NA where it cannot then
# be predicted, and NULL if no honest ones are to be had. `validation` is the
# one that was used. With several classes there are held-out `probabilities`,
# and an error is what the true class's falls short of one.
new_held_out <- function(
  residuals,
  errors,
  validation,
  notes = NULL,
  probabilities = NULL
) {
  check_record(
    as.list(environment()),
    list(
      probabilities = "double",
      residuals = "double",
      errors = "double",
      validation = "list",
      notes = "character"
    )
  )
}

# A prediction is the sum of `predictor` times the columns less `shift`.
# `coefficients` are those of the columns as they are. `predict(block)` gives
# predictions. Of a list of features, `p_values(features, by)` gives tests, and
# `correlation(features)` how their scores move together. `uncertainty(columns)`
# gives what the core needs for standard errors, or NULL. Predictions that are
# infinite lie along `direction`.
new_scorer <- function(
  coefficients,
  shift,
  predictor,
  predict,
  correlation,
  p_values = function(features, by) vapply(features, function(j) NA_real_, 0),
  uncertainty = function(columns) NULL,
  skip_zeros = FALSE,
  direction = NULL
) {
  stopifnot(lengths(list(shift, predictor)) == length(coefficients))
  as.list(environment())
}

# The rows that predict_rows() is asked about, for a model that needs them
# whole.
readable_rows <- function(fit, newdata, response) {
  if (is.null(newdata)) {
    training_block(fit, "This, without `newdata`,")
  } else {
    new_rows(fit$spec, newdata, response, lenient = TRUE)
  }
}

abort_no_algebra <- function(purpose) {
  abort(
    "no_algebra",
    "{purpose} needs the algebra of a linear model, and this model gives only
     predictions.",
    i = "{.fn audit}, {.fn evaluate}, {.fn find_slices}, {.fn check_data} and
         {.fn why} work from predictions alone."
  )
}

# Rows as a user gives them, after any preprocessing that the model came with,
# and any repairs that it has had.
prepared_rows <- function(fit, rows) {
  if (is.null(rows)) {
    return(NULL)
  }
  if (!is.null(fit[["prepare"]])) {
    rows <- fit$prepare(rows)
  }
  if (is.null(fit[["repairs"]])) {
    return(rows)
  }
  names <- fit$repairs$matrix_names
  repaired_rows(as_newdata(list(split_from = names), rows), fit$repairs)
}

without_preparation <- function(fit) {
  fit$prepare <- NULL
  with_repairs(fit, NULL)
}

# A model that is made from another reads rows as that one does.
with_preparation <- function(fit, original) {
  fit$prepare <- original[["prepare"]]
  with_repairs(fit, original[["repairs"]])
}

with_repairs <- function(fit, repairs) {
  fit$repairs <- repairs
  others <- setdiff(class(fit), "whylm_mended")
  class(fit) <- c(if (!is.null(repairs)) "whylm_mended", others)
  fit
}
