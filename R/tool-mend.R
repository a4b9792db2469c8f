#' Mend what an audit found, and fit again
#'
#' Applies the repairs of some findings to a copy of the model's data, and gives
#' the refitted model. None of your variables changes.
#'
#' By default it applies the findings that are `sure`: repairs of the data that
#' the evidence favours by 19 to 1 or more, repeated rows, other spellings,
#' dropped rows, and clear bends and interactions. An unused column, a leak, an
#' outlier, a doubted label, a pile at a limit and a log of the response are
#' your decision, and are applied only if `which` names them. For an outlier or
#' a doubted label, that leaves its rows out. For a pile at a limit, it fits a
#' censored or two-part model.
#'
#' It also gives standard errors that allow for groups, time or unequal noise,
#' and gives counts the family that they need. After `audit(effect = )`, it
#' applies nothing that changes what that coefficient means: it mends values and
#' standard errors, adds no term, and fills no gap.
#'
#' The repairs travel with the model, also through [saveRDS()] and [update()].
#' So [predict()] and every tool take raw rows: codes become gaps, spellings are
#' merged, and other units are converted if a rule picks out their rows. If that
#' rule reads a column such as `site`, new rows need it, and must be raw. A
#' mistyped value is mended only in a row with the same values.
#'
#' @section Gaps:
#' A mended model keeps the rows that lack a predictor. Each gap gets the
#' column's median or commonest level, and a column with gaps in training gets
#' an indicator of them, named like `age_missing`. That serves prediction. It
#' can bias the coefficients, so to report an effect use multiple imputation.
#' Rows that lack the response are left out. So is a dropped row with a value
#' far outside the others', since the audit did not see it.
#'
#' @param found A result of [audit()].
#' @param which The findings to apply: a logical vector with an entry for each,
#'   or their row numbers.
#' @return A fit that every tool takes, or with nothing to mend, the fit as it
#'   was. An [lm()] or [glm()] comes back as from [fit_ols()] or [fit_glm()]. A
#'   wrapped model is not refitted, and only reads mended rows. A fit to a
#'   source such as [chunks()] is fitted to it again, with each chunk repaired
#'   as it is read.
#' @seealso [revise()] for repairs of your own, and `vignette("messy")`.
#' @examples
#' flowers <- iris
#' flowers$Sepal.Width[40] <- 34 # a slip for 3.4
#' flowers$Petal.Length[c(12, 58, 77, 104, 131)] <- -99
#' found <- audit(fit_ols(Sepal.Length ~ Sepal.Width + Petal.Length, flowers))
#' found[c("cause", "variable", "sure")]
#' mended <- mend(found)
#' mended
#'
#' # It reads the code in raw rows.
#' predict(mended, flowers[11:12, ])
#' @export
mend <- function(found, which = found$sure) {
  if (!inherits(found, "whylm_audit")) {
    abort(
      "argument",
      "{.arg found} must be a whole result of {.fn audit}, not
       {.obj_type_friendly {found}}.",
      i = "To choose among its findings, use {.arg which}."
    )
  }
  model <- audited_model(found) %||%
    abort(
      "not_saved",
      "A saved audit does not hold a wrapped model or a workflow.",
      i = "Run {.fn audit} on the model again."
    )
  held <- transient(attributes(found))
  repairs <- attr(found, "repairs")[chosen_findings(which, nrow(found))]
  possible <- vapply(repairs, can_mend, NA, model)
  left <- field_of(repairs[!possible], "cause", "")
  if (length(left) > 0) {
    cli::cli_inform(
      "No refit mends {.val {left}}, so that is left as it is.",
      class = "whylm_message_not_mended"
    )
  }
  repairs <- repairs[possible]
  if (length(repairs) == 0) {
    return(held$fit %||% model)
  }
  # Filling gaps serves prediction, and would move the coefficients.
  kinds <- field_of(causes()[field_of(repairs, "cause", "")], "kind", "")
  predicts <- is.null(attr(found, "effect")) &&
    any(kinds != "inference") &&
    !"missing rows" %in% unsuited_causes(model)
  fill <- predicts || any(field_of(repairs, "fill", NA))
  on_source(mended_model(sampled_model(model), repairs, held$data, fill))
}

chosen_findings <- function(which, count) {
  valid <- if (is.logical(which)) {
    length(which) %in% c(1, count)
  } else {
    is.null(which) || is.numeric(which) && all(which %in% seq_len(count))
  }
  if (!valid || anyNA(which)) {
    abort(
      "argument",
      "{.arg which} must be row numbers of the audit, or {.code TRUE} or
       {.code FALSE} for each of its {count} finding{?s}."
    )
  }
  if (is.logical(which)) {
    base::which(rep_len(which, count))
  } else {
    sort(unique(which))
  }
}
