# The checks of inference. Each finds a fault that moves a standard error or an
# estimate enough to notice, and sees the model with those before it mended.

# These change what the coefficients mean, and come before any term.
meaning_causes <- c("family", "exposure", "zeros", "trend")

inference_checks <- function(inquiry, first) {
  UseMethod("inference_checks", inquiry$model)
}

#' @export
inference_checks.default <- function(inquiry, first) {
  if (!is.null(model_parts(inquiry$model))) {
    return(if (!first) list(find_dependence, find_confounders))
  }
  if (first) {
    return(list(find_wrong_family, find_exposure, find_trend))
  }
  # Clustering allows for overdispersion too, but a new family does not allow
  # for groups. Robust errors would hide the rows that decide a conclusion.
  noise <- list(find_count_faults, find_dependence)
  c(
    if (is.null(inquiry$effect)) noise else rev(noise),
    find_influential,
    find_spread,
    find_collinear,
    find_confounders
  )
}

# The `findings` of the `first` checks or of the others, and the `inquiry` with
# them mended. An effect keeps its meaning, so only its covariance is mended.
inference_findings <- function(inquiry, first) {
  findings <- list()
  for (check in if (!is.null(inquiry)) inference_checks(inquiry, first)) {
    # The model may have gained parts, which have fewer checks.
    suited <- vapply(inference_checks(inquiry, first), identical, NA, check)
    found <- if (any(suited)) without_nulls(as.list(check(inquiry)))
    findings <- c(findings, found)
    assumed <- c("dependence", if (is.null(inquiry$effect)) meaning_causes)
    applied <- Filter(function(x) x$sure || x$cause %in% assumed, found)
    applied <- Filter(can_mend_finding, applied)
    if (length(applied) > 0) {
      inquiry <- mended_inquiry(inquiry, lapply(applied, model_repair)) %||%
        inquiry
    }
  }
  list(findings = findings, inquiry = inquiry)
}

can_mend_finding <- function(finding) {
  any(c("settings", "formula", "change") %in% names(finding))
}

# The findings of an audit, with those of inference among them. They are sought
# once the sure repairs are made, since a typo or a bend would trip them.
with_inference <- function(findings, repairs, model, study, data, effect) {
  causes <- field_of(findings, "cause", "")
  sure <- field_of(findings, "sure", NA) & causes != "missing rows"
  is_term <- field_of(causes()[causes], "kind", "") == "prediction"
  mended <- if (any(sure & !is_term)) {
    unless_refused(mended_model(model, repairs[sure & !is_term], data, FALSE))
  }
  whole <- is.null(mended) && is.null(model[["separation"]])
  inquiry <- new_inquiry(
    mended %||% model,
    data,
    effect,
    if (whole) study$record
  )
  if (is.null(inquiry) || "leak" %in% causes) {
    return(list(findings = findings, inquiry = inquiry))
  }
  first <- inference_findings(inquiry, TRUE)
  kept <- !is_term | vapply(findings, outlasts, NA, first)
  terms <- repairs[sure & is_term & kept & is.null(effect)]
  rest <- inference_findings(
    (if (length(terms) > 0) mended_inquiry(first$inquiry, terms)) %||%
      first$inquiry,
    FALSE
  )
  later <- Filter(function(x) !has_zeros_by_exposure(x, first), rest$findings)
  if (length(terms) > 0) {
    later <- lapply(later, with_terms_remark)
  }
  own <- c(first$findings, later)
  unsure <- repairs[kept & causes != "missing rows" & (is_term | !sure)]
  if (
    is.null(effect) &&
      is_symptom(own, first$inquiry, unsure, sum(sure & is_term & kept))
  ) {
    own <- own[field_of(own, "cause", "") != "spread"]
  }
  own <- lapply(own, with_study_rows, study)
  # A term in a column that one of these accounts for is the same fault again.
  explained <- unlist(lapply(own, `[[`, "columns"))
  repeats <- function(finding) {
    change <- term_change(finding[["terms"]])
    !is.null(change) && any(all.vars(str2lang(change)) %in% explained)
  }
  kept <- kept & !vapply(findings, repeats, NA)
  list(findings = c(findings[kept], own), inquiry = inquiry)
}

with_terms_remark <- function(finding) {
  finding$evidence <- paste(
    finding$evidence,
    "These figures are for the model with the advised terms."
  )
  finding
}

# With an effect, the `first` findings are not mended before the others are
# sought. Zeros that they account for are no further fault.
has_zeros_by_exposure <- function(finding, first) {
  mends <- Filter(can_mend_finding, first$findings)
  if (
    finding$cause != "zeros" ||
      is.null(first$inquiry$effect) ||
      length(mends) == 0
  ) {
    return(FALSE)
  }
  mended <- mended_inquiry(first$inquiry, lapply(mends, model_repair))
  !is.null(mended) && is.null(find_count_faults(mended)[[1]])
}

# Whether unequal noise goes once the other findings' `repairs` are made too. So
# many of those were `made` already. An exact fit has no noise left.
is_symptom <- function(findings, inquiry, repairs, made) {
  if (
    !"spread" %in% field_of(findings, "cause", "") || length(repairs) == made
  ) {
    return(FALSE)
  }
  mended <- mended_inquiry(inquiry, repairs)
  is.null(mended) || length(without_nulls(find_spread(mended))) == 0
}

# Whether a term is still needed once the family and the offset are right.
outlasts <- function(finding, first) {
  mends <- vapply(first$findings, can_mend_finding, NA)
  if (
    !any(mends) || !is.null(first$inquiry$effect) || is.null(finding[["terms"]])
  ) {
    return(TRUE)
  }
  if (finding$cause == "scale") {
    return(FALSE)
  }
  larger <- model_with(first$inquiry, formula = term_change(finding$terms))
  # A column with gaps leaves other rows, and so nothing to compare.
  !is.null(larger) &&
    !isTRUE(information_gain(first$inquiry$model, larger) <= 0)
}

# Rows that are doubted can be left out, if the study has them.
with_study_rows <- function(finding, study) {
  own <- which(!is.na(study$own))
  rows <- own[match(finding$dropped, study_row_names(study, own))]
  if (length(rows) > 0 && !anyNA(rows)) {
    finding$rows <- rows
    finding$repair <- list(rows = rows, remove = TRUE, doubted = TRUE)
  }
  finding
}
