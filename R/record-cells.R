# The study's numeric cells, as the scorer of repairs sees them. It is in
# src/core/repair, and knows the innocent accounts of each column.

# A label with more levels than this says little of one row.
most_witness_levels <- 12

# No more than this many indicators, or unused columns, bear witness.
most_witnesses <- 60

# An unused column with a larger share of gaps would cost the fits their rows.
most_witness_gaps <- 0.05

# The model's prediction bears witness for the response too. With fewer rows
# than this, a few far ones bend it, and it would vouch for them.
fewest_for_prediction <- 60

# Some numeric columns of the study, side by side.
cell_values <- function(study, names = study$numeric) {
  matrix(
    as.double(unlist(study$data[names], use.names = FALSE)),
    length(study$y),
    length(names),
    dimnames = list(NULL, names)
  )
}

unused_in_study <- function(study) {
  rows <- which(fitting_rows(study))
  data <- study$data[setdiff(names(study$data), study$leaks)]
  unused_columns(study$record, lapply(data, take_rows, rows), study$y[rows])
}

# What else a row knows of its numbers: the model's other predictors, and the
# numbers that it does not use. One made from the response would vouch for any.
witness_columns <- function(study) {
  others <- study$data[setdiff(study$predictors, study$numeric)]
  others <- lapply(others, function(x) {
    if (!is_categorical(x)) {
      return(as.double(x))
    }
    levels <- unique(x[!is.na(x)])
    if (length(levels) <= most_witness_levels) {
      outer(match(x, levels), seq_along(levels), `==`)
    }
  })
  others <- do.call(cbind, c(list(matrix(0, length(study$y), 0)), others))
  unused <- unused_in_study(study)
  unused <- Filter(
    function(x) is.numeric(x) && mean(is.na(x)) <= most_witness_gaps,
    unused$columns[setdiff(
      names(unused$columns),
      c(unused$leaks, study$numeric)
    )]
  )
  cbind(
    others[, seq_len(min(ncol(others), most_witnesses)), drop = FALSE],
    cell_values(study, head(names(unused), most_witnesses))
  )
}

# The `scorer` of the study's numeric columns, their `values`, and the `z` of
# each given the rest of its row.
cell_model <- function(study) {
  values <- cell_values(study)
  witnesses <- study$cells$witnesses %||% witness_columns(study)
  few <- sum(study$sampled) < fewest_for_prediction
  table <- cbind(
    values,
    if (!study$numeric_response) study$y,
    witnesses,
    replace(study$reference$predictions, !study$live | few, NA)
  )
  scorer <- core_new_scorer(
    table,
    ncol(values),
    which(study$sampled & !study$removed),
    match(study$response, study$numeric, ncol(values) + 1L),
    ncol(table)
  )
  z <- core_cell_z(scorer)
  colnames(z) <- study$numeric
  list(scorer = scorer, values = values, witnesses = witnesses, z = z)
}

# How many rows the study speaks for.
rows_at_risk <- function(study) {
  max(population_size(study$record), length(study$y))
}
