# What an audit keeps beside its findings, for its summary and its report.

# What diagnose() says of the model.
record_checks <- function(record, study) {
  UseMethod("record_checks")
}

#' @export
record_checks.whylm_record <- function(record, study) {
  NULL
}

#' @export
record_checks.whylm_linear <- function(record, study) {
  sampled_checks(study$design, study$share)
}

#' @export
record_checks.whylm_linked <- function(record, study) {
  sampled_checks(algebra_of(record), study$share)
}

# Of many rows, diagnose() sees some runs, which keep neighbours together. A
# column that only those leave empty is no dependency of the model's.
sampled_checks <- function(record, share) {
  count <- record$block$rows
  if (share >= 0.5) {
    return(diagnose_record(record))
  }
  run <- round(share * count / 100)
  rows <- c(outer(seq_len(run) - 1, thin(count - run + 1, 100), `+`))
  sample <- refit_record(record, rows)
  checks <- diagnose_record(sample)
  if (length(sample$solution$kept) < length(record$solution$kept)) {
    checks <- checks[checks$check != "collinearity", ]
  }
  checks
}

# For a source, the errors of the whole fit in the sampled rows.
audit_evaluation <- function(model, newdata, ...) {
  if (is.null(origin_of(model)$excerpt)) {
    return(evaluate(model, newdata, ...))
  }
  whole <- whole_fit(model)
  if (!is.null(newdata)) {
    return(evaluate(whole, newdata, ...))
  }
  found <- evaluate(without_preparation(whole), transient(model)$data, ...)
  found$set[] <- "training"
  found
}

audit_notes <- function(study) {
  record <- study$record
  unscored <- length(study$new$all_names) - (study$new$rows %||% 0)
  c(
    predictions_note(record),
    describe_unsearched(record),
    describe_naming(record),
    if (is_excerpt(record)) {
      describe_excerpt(study)
    } else if (study$share < 1) {
      sentence(
        "A sample of %s was studied, with the worst rows and the ends of each
         column. A finding without a rule lists only those rows.",
        count_of(sum(study$sampled & !is.na(study$own)), "row")
      )
    },
    if (unscored > 0) {
      paste(
        count_of(unscored, "new row"),
        "could not be scored. check_data() says why."
      )
    }
  )
}

# The errors by the column, of those with few values, on which they depend most.
# An unused column's values are shown only if a finding has `named` it.
errors_by_group <- function(model, newdata, study, named) {
  rows <- which(study$sampled & !is.na(study$own))
  sizes <- rank(abs(study$record$errors[study$own[rows]]))
  sizes <- sizes - mean(sizes)
  names <- setdiff(
    c(study$predictors, intersect(named, names(study$data))),
    study$response
  )
  merits <- vapply(
    study$data[names],
    function(x) {
      if (has_more_values(x[rows], 12)) {
        return(NA_real_)
      }
      codes <- match(x[rows], unique(x[rows]))
      if (!max(codes) %in% 2:12) {
        return(NA_real_)
      }
      sums <- rowsum(cbind(1, sizes), codes)
      sum(sums[, 2]^2 / sums[, 1]) / mean(sizes^2) - 2 * max(codes)
    },
    0
  )
  for (name in names(which.max(merits))) {
    by <- stats::as.formula(call("~", as.symbol(name)), baseenv())
    found <- unless_refused(audit_evaluation(model, newdata, by = by))
    return(if (!is.null(found)) structure(found, by = name))
  }
}

# The ten largest misses, as why() sees them.
worst_rows <- function(study, found) {
  record <- study$record
  own <- study$own[!is.na(study$own)]
  truth <- c(record$block$y[own], study$new$y)
  held <- take_rows(held_out_predictions(record), own)
  stack <- if (is.matrix(held)) rbind else c
  predictions <- stack(held, block_predictions(study$new))
  misses <- miss_table(study$outcome, truth, predictions)
  rows <- top_positions(abs(misses$error) * sqrt(study$weights), 10)
  cases <- judge_rows(found, rows, take_rows(predictions, rows))
  new_data_frame(c(
    list(row = study_row_names(study, rows)),
    lapply(misses[c("prediction", "truth", "error")], `[`, rows),
    lapply(
      setNames(nm = c("verdict", "cause", "variable", "summary")),
      function(name) {
        squish(field_of(cases, name, ""))
      }
    )
  ))
}

miss_table <- function(outcome, truth, predictions) {
  UseMethod("miss_table")
}

#' @export
miss_table.whylm_outcome <- function(outcome, truth, predictions) {
  list(prediction = predictions, truth = truth, error = truth - predictions)
}
