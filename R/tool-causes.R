# The causes that audit() and why() name, and the order in which they are
# sought.

# `verdict` is why()'s word for it, or NA if it is no cause of one row's miss.
# `kind` is "data" for what the data shows, "inference" for what makes its tests
# or estimates wrong, and "prediction" for what would make it predict better. It
# is sought in the studies that it `suits`.
new_cause <- function(
  verdict,
  kind,
  sought,
  advice,
  detector = NULL,
  suits = function(study) TRUE
) {
  advice <- squish(advice)
  as.list(environment())
}

check_source <- "Check this row against the source. Do not change the model
                 for it."

# A `detector` takes a judged study and gives a list of findings. Those of the
# data come first, the plainest first, and each sees the data as mended so far.
# Faults of the model compete in find_model_faults().
causes <- function() {
  fault <- function(verdict, ...) new_cause(verdict, "data", ...)
  term <- function(...) new_cause("systematic", "prediction", ...)
  # A model that has chosen its own curves and pairs could not be given more.
  rigid <- function(study) !isTRUE(study$record$fit[["flexible"]])
  faults <- list(
    "total row" = fault(
      "one-off",
      "rows of sums or means",
      "Remove the row, and fit again.",
      find_total_rows
    ),
    duplicates = fault(
      NA,
      "repeated rows",
      "Keep one of each.",
      function(study) {
        sampled <- is_excerpt(study$record)
        if (sampled) find_window_duplicates(study) else find_duplicates(study)
      },
      function(study) {
        !is_excerpt(study$record) || !is.null(study$record$population$window)
      }
    ),
    label = fault(
      "systematic",
      "categories spelt in several ways",
      "Merge the spellings, and fit again.",
      find_spellings
    ),
    "missing code" = fault(
      "systematic",
      "numbers that stand for \"unknown\"",
      "Treat the code as a gap, and fit again.",
      find_missing_codes
    ),
    units = fault(
      "systematic",
      "rows in other units",
      "Convert such rows, and fit again.",
      find_units
    ),
    typo = fault("one-off", "mistyped values", check_source, find_slips),
    swapped = fault("one-off", "exchanged columns", check_source),
    leak = fault(
      NA,
      "predictors made from the response",
      "Ask where the column comes from.",
      find_leaks
    ),
    capped = fault(
      "systematic",
      "a response that piles up at a limit",
      "Keep these rows, since dropping rows by their response biases a fit. Use
       a censored regression for a limit, or a two-part model for true zeros.",
      find_caps,
      function(study) is.null(study$outcome$labels)
    ),
    "wrong label" = fault(
      "one-off",
      "wrong labels",
      check_source,
      find_wrong_labels,
      function(study) !is.null(study$outcome$labels)
    ),
    "missing rows" = fault(
      NA,
      "dropped rows that differ from the rest",
      "Fill the gaps, and fit again.",
      find_missing_rows,
      function(study) study$record$rows_name == "training"
    ),
    extrapolation = new_cause(
      "extrapolation",
      "prediction",
      "new rows beyond the training data",
      "Check the row's values. If they are right, do not rely on the prediction:
       fit to data that covers such rows.",
      find_extrapolation,
      function(study) !is.null(study$new)
    ),
    outlier = fault(
      "one-off",
      "outliers",
      "Check against the source. If the values are right, keep them, and report
       the fit with and without them.",
      find_outliers
    ),
    shift = term(
      "predictions that are off overall",
      "Check that these rows are measured and coded as in training. If they are,
       fit the model again to rows like them.",
      suits = function(study) {
        !is.null(study$new) || study$record$rows_name == "labelled"
      }
    ),
    omitted = term(
      "unused columns that would help",
      "Add the column, if it is known when a prediction is needed."
    ),
    time = term(
      "trends, seasons, breaks and special days",
      "Add a term for it."
    ),
    curve = term("effects that bend", "Let the effect bend.", suits = rigid),
    interaction = term(
      "effects that depend on each other",
      "Add the interaction.",
      suits = rigid
    ),
    subgroup = term("biased subgroups", "Add a term for such rows."),
    scale = term(
      "effects that multiply",
      "Model the log of the response.",
      suits = function(study) is_additive(study) && study$has_own_columns
    )
  )
  c(faults, inference_causes())
}

# Their detectors read an inquiry: see tool-inference.R.
inference_causes <- function() {
  check <- function(sought, advice) {
    new_cause(NA, "inference", sought, advice, suits = function(study) {
      study$has_own_columns && !isTRUE(study$record$selected)
    })
  }
  list(
    family = check(
      "a response of the wrong kind for the model",
      "Fit the family that suits the response."
    ),
    exposure = check(
      "counts without their exposure",
      "If the column is the time or size at risk, add it as an offset."
    ),
    zeros = check("too many zeros", "Fit a two-part model."),
    overdispersion = check(
      "overdispersion",
      "Use a family or standard errors that allow for it."
    ),
    trend = check(
      "series that only seem related",
      "Relate the changes, or allow for the trend."
    ),
    dependence = check(
      "rows that depend on each other",
      "Use standard errors that allow for it."
    ),
    spread = check("unequal noise", "Use robust standard errors."),
    collinear = check(
      "predictors that cannot be told apart",
      "Report their combined effect, and not each one's."
    ),
    influential = check(
      "rows that decide a conclusion",
      "Check those rows, and report the fit with and without them."
    ),
    confounded = check(
      "columns that reverse an effect",
      "Adjust for the column only if it came before the treatment."
    ),
    "weak instrument" = new_cause(
      NA,
      "inference",
      "weak instruments",
      "Report the Anderson-Rubin interval, or find stronger instruments.",
      suits = function(study) !is.null(study$record$spec[["instruments"]])
    )
  )
}

suited_causes <- function(study) {
  suited <- Filter(function(cause) cause$suits(study), causes())
  suited[
    !names(suited) %in% unsuited_causes(study$record$model) &
      !(is_excerpt(study$record) & names(suited) %in% unsampled_causes)
  ]
}

# Below this many rows for each column, a fit that ignores some rows is a guess.
can_judge <- function(study) {
  sum(fitting_rows(study)) >= ncol(study$x) + 5
}

# Every finding; the study with its data `mended`; and the `study` and its `fit`
# once the model is mended too. Without `of_model`, only the data is searched.
investigate <- function(study, skipped = NULL, of_model = TRUE) {
  with_source_counts(study, function() search_study(study, skipped, of_model))
}

search_study <- function(study, skipped, of_model) {
  detectors <- without_nulls(lapply(suited_causes(study), `[[`, "detector"))
  detectors <- detectors[setdiff(names(detectors), skipped)]
  with_progress(
    "Looking for faults",
    length(detectors) + of_model * most_remedies,
    function(report) {
      done <- 0
      step <- function() report(done <<- done + 1)
      found <- list(study = judged(study), findings = list())
      for (cause in names(detectors)) {
        step()
        findings <- run_detector(found$study, cause, detectors[[cause]])
        findings <- without_nulls(as.list(findings))
        if (length(findings) > 0) {
          found <- with_data_findings(found, findings)
        }
      }
      model <- if (of_model) find_model_faults(found$study, step)
      of_data <- Filter(function(x) !is_on_curve(x, model), found$findings)
      list(
        findings = c(
          lapply(of_data, with_picture, found$study, study),
          if (of_model && "shift" %in% names(suited_causes(study))) {
            find_shift(found$study, model$findings)
          },
          model$findings
        ),
        mended = found$study,
        study = model$study,
        fit = model$fit,
        withheld = model$withheld
      )
    }
  )
}

run_detector <- function(study, cause, detector) {
  UseMethod("run_detector", study$outcome)
}

#' @export
run_detector.whylm_outcome <- function(study, cause, detector) {
  detector(study)
}

# The rows that the model was fitted to, and the new ones that have a say.
rows_with_a_say <- function(study) {
  study$live & (study$sampled | !is.na(study$own))
}

# The fit that all the rows would give. One beyond the sample stands only for
# itself, and would otherwise pull as hard as many.
whole_plain_fit <- function(study) {
  weights <- study$weights * ifelse(study$sampled, 1, study$share)
  plain_fit(amend_study(study, weights = weights), rows_with_a_say(study))
}

# Mends each finding in turn, and measures what that gains.
with_data_findings <- function(found, findings) {
  study <- found$study
  fit <- found$fit %||% whole_plain_fit(study)
  for (finding in findings) {
    repair <- finding$repair
    mended <- if (length(c(repair$rows, repair$drop)) > 0) {
      mend_study(study, repair)
    }
    finding$gain <- NA_real_
    if (!is.null(mended) && can_judge(mended)) {
      refit <- whole_plain_fit(mended)
      # Rows that may be sound would flatter the gain by their own misses.
      before <- if (isTRUE(repair$doubted)) {
        amend_study(study, imputed = study$imputed | !mended$live)
      }
      # These hide error, or have no repair, so mending them cannot cut it.
      if (!finding$cause %in% c("leak", "duplicates", "capped")) {
        ratio <- held_error(mended, refit) / held_error(before %||% study, fit)
        finding$gain <- max(1 - ratio, 0)
      }
      study <- mended
      fit <- refit
    }
    study <- amend_study(study, leaks = c(study$leaks, repair$drop))
    found$findings <- c(found$findings, list(finding))
  }
  # The scorer's cells stand unless some of them were changed or removed.
  if (
    !identical(
      study[c("data", "removed", "numeric")],
      found$study[c("data", "removed", "numeric")]
    )
  ) {
    study <- judged(study)
  } else if (
    !identical(study[c("x", "y", "live")], found$study[c("x", "y", "live")])
  ) {
    study <- with_reference(study)
  }
  list(study = study, findings = found$findings, fit = fit)
}
