# The faults of the data that audit() finds, for the tools that must not
# contradict it.

# Findings in the record's rows and any `new` ones, each with the names of the
# rows that it `concerns`. Without noise, no row can be judged.
data_faults <- function(record, data, new = NULL, skipped = NULL) {
  if (record$solution$exact || record$df < 3) {
    return(NULL)
  }
  if (is_plain_sample(record$model)) {
    record <- studied_record(record$model, "This")
    data <- record_data(record)
  }
  study <- new_study(record, data, new)
  skipped <- c("extrapolation", skipped)
  found <- investigate(study, skipped, of_model = FALSE)
  lapply(found$findings, function(finding) {
    fresh <- study$fresh[finding$rows]
    finding$concerns <- finding_row_names(finding, study)
    finding$fresh <- fresh[!is.na(fresh)]
    finding$columns <- fault_columns(finding, names(study$data))
    finding$codes <- if (finding$cause == "missing code") {
      unique(study$data[[finding$variable]][finding$rows])
    }
    finding
  })
}

fault_columns <- function(finding, names) {
  if (finding$variable %in% names) {
    return(finding$variable)
  }
  intersect(names(finding$repair$values), if (!is.na(finding$variable)) names)
}

# check_data()'s `findings` in `newdata`, of which some rows can be `scored`,
# and each column's `codes`. The rows may be the fit's `own`.
checked_faults <- function(record, newdata, scored, own) {
  own <- own || isTRUE(unless_refused(is_training_data(record, newdata)))
  studied <- if (!own) studied_rows(record, newdata, scored)
  skipped <- c(
    "leak",
    "capped",
    "wrong label",
    "outlier",
    if (!own) "missing rows"
  )
  faults <- if (own || length(studied) > 0) {
    new <- if (!own) rows_to_study(record, newdata[studied, , drop = FALSE])
    data_faults(record, record_data(record), new, skipped)
  }
  coded <- field_of(faults, "cause", "") == "missing code"
  codes <- lapply(faults[coded], `[[`, "codes")
  names(codes) <- field_of(faults[coded], "variable", "")
  unstudied <- is.null(faults) | !own & length(studied) < nrow(newdata)
  if (unstudied) {
    codes <- with_plain_codes(codes, record, newdata)
  }
  findings <- c(
    Map(code_count, names(codes), codes, list(newdata)),
    lapply(faults[!coded], fault_count, own)
  )
  list(
    findings = join_lists(findings),
    codes = codes,
    note = if (!own && length(studied) < length(scored)) {
      sentence(
        "Faults other than codes were sought and counted in a sample of %s, with
         the ends of each column.",
        count_of(most_sampled, "row")
      )
    }
  )
}

studied_rows <- function(record, newdata, scored) {
  if (length(scored) <= most_sampled) {
    return(scored)
  }
  inputs <- intersect(predictor_inputs(record$spec), names(newdata))
  ends <- lapply(.subset(newdata, inputs), function(x) {
    if (is.numeric(x) && is_plain_column(x)) {
      x <- as.double(x[scored])
      lapply(c(-1, 1), function(side) core_largest_values(x, 1L, side, 25L))
    }
  })
  scored[sort(unique(c(sampled_rows(length(scored)), unlist(ends))))]
}

# A response that cannot be read is as good as none.
rows_to_study <- function(record, rows) {
  unless_refused(predict_rows(record$fit, rows, "optional")) %||%
    predict_rows(record$fit, rows[setdiff(names(rows), record$spec$uses[[1]])])
}

# Rows that were not studied can still show codes, from their column alone.
with_plain_codes <- function(codes, record, newdata) {
  training <- block_predictors(record$spec, record$block)
  for (name in intersect(names(training), names(newdata))) {
    x <- list(training[[name]], by_value(newdata[[name]]))
    if (all(vapply(x, is.numeric, NA))) {
      x <- lapply(x, function(x) as.double(x[sampled_rows(length(x))]))
      fresh <- rep(c(FALSE, TRUE), lengths(x))
      x <- unlist(x)
      scorer <- core_new_scorer(x, 1L, seq_along(x), 0L, 0L)
      scored <- scored_codes(scorer, 1L, x, fresh)
      codes[[name]] <- union(
        codes[[name]],
        scored$code[scored$log_odds > least_log_odds]
      )
    }
  }
  codes
}

code_count <- function(name, codes, newdata) {
  x <- by_value(newdata[[name]])
  detail <- paste(name, "=", and_list(intersect(codes, x)))
  data_problem(name, "missing-value code", sum(x %in% codes), detail)
}

fault_count <- function(fault, own) {
  dropped <- fault$cause == "missing rows"
  data_problem(
    if (is.na(fault$variable)) "(all)" else fault$variable,
    if (dropped) "unscored rows differ" else fault$cause,
    length(if (own) fault$concerns else fault$fresh),
    fault$evidence
  )
}
