#' What is wrong with this model and its data?
#'
#' Looks for faults of the data, of the model's tests and of its predictions.
#' Each finding has its evidence, a plot and R code, and where they apply, its
#' rows and the held-out error that mending would remove. Nothing is changed
#' until you run that, or [mend()].
#'
#' Faults of the data come first, so that no term is advised to fit a mistake.
#' These five name a cause and a repair:
#'
#' * `"typo"`: a slipped decimal point, sign or digit.
#' * `"swapped"`: two columns are exchanged in a row.
#' * `"total row"`: a row of sums or means was read as a case.
#' * `"missing code"`: a number such as -99, 0 or 9999 stands for "unknown".
#' * `"units"`: some rows of a column are off by a customary factor, or mix
#'   Fahrenheit with Celsius.
#'
#' Such faults are rare, so each repair must be likelier than the best innocent
#' account of the same rows: a skewed or heavy tail, a mass at zero, bands or
#' counts, a second population, or a bend. The other findings about the data say
#' only what is seen:
#'
#' * `"outlier"`: a few values of a predictor, or a few residuals, lie far
#'   beyond the rest, and no cause is proven. The evidence says how the fit
#'   changes without those rows.
#' * `"wrong label"`: the recorded class is very unlikely, even among all the
#'   rows.
#' * `"label"`: one category is spelt in several ways, by case, spaces, a final
#'   dot or wide letters.
#' * `"capped"`: the response piles up at its largest or smallest value, which
#'   may be a limit or true zeros. The fix is a censored or two-part model.
#' * `"missing rows"`: the rows dropped for their gaps differ from the rest.
#' * `"duplicates"`: more repeated rows than chance gives, or new rows that were
#'   trained on.
#' * `"leak"`: a predictor seems to be made from the response.
#'
#' Findings of kind `"inference"` say that the tests or estimates are wrong.
#' They are sought once the sure repairs are made, among the data's unused
#' columns too, and only where they matter: a standard error must be a fifth too
#' small or a third too large. [diagnose()] lists these checks, passed or not.
#'
#' * `"family"`: a count, a class, a rating or a censored time is fitted as a
#'   measurement. A bend is then advised only if the right family needs it too.
#' * `"exposure"`: counts grow in proportion to a time or size at risk.
#' * `"zeros"`: there are more zeros than even a negative binomial gives.
#' * `"overdispersion"`: counts vary more than the family allows.
#' * `"trend"`: series that wander or trend only seem related.
#' * `"dependence"`: rows share a group, of which there are eight or more, or
#'   follow each other in time.
#' * `"spread"`: unequal noise makes the standard errors wrong.
#' * `"collinear"`: predictors cannot be told apart.
#' * `"influential"`: up to three rows decide a sign or a significance.
#' * `"confounded"`: an unused column reverses or removes the `effect`, or the
#'   sign of a model's only slope.
#' * `"weak instrument"`: in a fit from [fit_iv()], the instruments hardly move
#'   their variable. Such a fit is advised no terms.
#'
#' Findings about prediction follow one at a time, each with those before it
#' mended and without the outliers, so that one fault is one finding:
#'
#' * `"extrapolation"`: new rows lie beyond the training data.
#' * `"shift"`: on new rows, or a wrapped model's, the predictions are off
#'   overall: biased, backwards, too extreme or too timid. A straight-line
#'   correction must remove 5% of the error, or the mean of a count or a
#'   probability be off by half. A calibration slope of 0.8 to 1.5 passes.
#' * `"omitted"`: a column that the model does not use would improve it. That is
#'   a chance and no fault, since no data shows whether the column is known in
#'   time. Identifiers, the fit's clusters and columns that seem to be made from
#'   the response are never advised.
#' * `"time"`: a date or time does, by a trend, season, break or special days.
#' * `"curve"`: an effect bends.
#' * `"interaction"`: one effect depends on another.
#' * `"subgroup"`: a slice of the rows is biased.
#' * `"scale"`: effects multiply, so the response wants a log.
#'
#' @section Several classes:
#' Each class is searched against the rest, and the p-values allow for that. A
#' fault is mended in all the classes before the next is sought, so it is one
#' finding, which names the classes where it shows most. The error is the root
#' of the Brier score. Of over twelve classes, those with the most error are
#' searched.
#'
#' @section One effect:
#' With `effect`, the audit opens with that coefficient, its interval, and
#' whether its sign and significance survive. A standard error that is 7% too
#' small is then a finding. Findings rank by how far they move the interval, and
#' `plot()` shows them all beside the original.
#'
#' It gives the fewest rows found whose deletion changes the sign or the
#' significance, up to half of them or 200, confirmed by refitting. It also
#' says how strong an unmeasured confounder would have to be: as Cinelli and
#' Hazlett's robustness value, or with a log or logit link as VanderWeele and
#' Ding's E-value. It never shows a cause, and never adjusts for a column by
#' itself, since no data shows what came before the treatment.
#'
#' @section Limits:
#' A finding is a lead to check against the source, not a proof. Sound models
#' draw a false one in about one data set in thirty, and more often if their
#' noise is very skewed or has heavy tails. A slip that leaves a plausible value
#' is at most an outlier.
#'
#' Audit again after mending, since faults overlap. A large fault can hide the
#' gain of another, and a fault of the model that is slight beside the others is
#' not listed.
#'
#' Only the model's own columns are searched for wrong values. Of over 10,000
#' rows, a sample of that size is studied, with the worst rows and the ends of
#' each column. With over 60 columns the sample is smaller, down to 3,000 rows.
#' A factor of over 150 levels is studied as if it were absorbed. For a fit to
#' files, a database or Spark, [chunks()] says what rests on a sample.
#'
#' @section Fixes:
#' A `fix` picks rows by their values, and stops unless the old value is there.
#' So it suits data that was sorted since, and fixes can be run together. It
#' edits your data frame only if that name holds the model's rows where you
#' called `audit()`. Otherwise it changes only the model, through [revise()].
#' For an outlier or a doubted label it changes nothing, and shows the fit
#' without them.
#'
#' @inheritParams why
#' @param newdata A data frame of further rows to audit along with the training
#'   rows, such as a test set. It must have the response.
#' @param effect `NULL`, or a string: the predictor or coefficient that the
#'   study is about.
#' @return A data frame with a row per finding, and none for a passed check:
#'   * `cause`, and `variable`: a column, two joined by `":"`, or `NA`.
#'   * `rule`: R code that picks out the rows, or `NA`.
#'   * `n` and `rows`: the number of rows concerned, and a list of their names,
#'     or of the first 1,000 in a large source.
#'     For a fault of the model with no `rule`, they are the rows whose
#'     predictions the fix moves most. Most findings of inference have none.
#'   * `gain`: the share of the held-out RMSE that mending removes, once the
#'     faults found before it are mended. It is `NA` for findings of inference,
#'     and for faults that hide error or have no repair. For an outlier it is of
#'     the other rows' error. For `"scale"` it is of the mean absolute error,
#'     and later gains are in logs, and listed after it. A clustered fit holds
#'     out whole clusters.
#'   * `p_adjusted`: the chance of such evidence without the fault, allowing for
#'     the search. It is `NA` where no test decides.
#'   * `fix`: R code that mends the data or the model, and fits again.
#'   * `evidence`: the finding in plain words.
#'   * `kind`: `"data"`, `"inference"` or `"prediction"`.
#'   * `sure`: whether [mend()] applies it unasked.
#'   * With `effect`, its `estimate`, `conf_low` and `conf_high` once this
#'     finding alone is mended. The attribute `effect` holds the verdict.
#'
#'   Its attributes hold `looked_for`, the `evaluation` from [evaluate()], the
#'   errors by `groups`, the `checks` of [diagnose()] and the `worst` rows.
#'   `plot()` gives an overview, and `plot(x, finding = 1)` shows the first.
#' @seealso [mend()] to apply the findings, [why()] for single rows,
#'   [write_report()] for a page to pass on, and
#'   `vignette("messy")` for a worked case.
#' @order 1
#' @examples
#' cars <- mtcars[c("mpg", "wt", "hp")]
#' cars["Valiant", "wt"] <- 34.6 # a slip for 3.46
#' fit <- fit_ols(mpg ~ wt + hp, cars)
#' found <- audit(fit)
#' found
#' plot(found, finding = 1)
#'
#' mend(found)
#'
#' chicks <- fit_ols(weight ~ Time + Diet, ChickWeight)
#' audit(chicks, effect = "Diet2")
#' @export
audit <- function(fit, newdata = NULL, data = NULL, effect = NULL) {
  model <- as_model(fit)
  effect <- if (!is.null(effect)) effect_coefficient(model, effect)
  if (is_streamed(model)) {
    model <- sampled_model(model, data)
    data <- NULL
  }
  record <- studied_record(unseparated(model), "`audit()`")
  check_has_columns(record)
  columns <- record_data(record, data)
  new <- if (!is.null(newdata)) {
    predict_rows(record$fit, prepared_rows(record$fit, newdata), "required")
  }
  study <- new_study(record, columns, new)
  found <- if (record$solution$exact) exact_fit_findings(study) else NULL
  if (length(found$findings) == 0) {
    check_has_noise(record, "`audit()`")
    found <- investigate(study)
  }
  delayedAssign(
    "given",
    model_rows(record$fit, prepared_rows(record$fit, data))
  )
  repairs_of <- function(findings) {
    if (length(findings) > 0) {
      finding_repairs(findings, study, given)
    } else {
      list()
    }
  }
  whole <- with_inference(
    found$findings,
    repairs_of(found$findings),
    model,
    study,
    data,
    effect
  )
  findings <- ranked_findings(whole$findings, study)
  findings <- lapply(findings, with_sample_words, record)
  table <- finding_table(findings, repairs_of(findings), study, model)
  if (!is.null(effect)) {
    table <- with_effect(table, model, data, effect)
  }
  names <- if (length(findings) > 0) {
    user_names(
      list(fit = fit, newdata = newdata),
      list(fit = substitute(fit), newdata = substitute(newdata)),
      parent.frame(),
      given,
      record$spec
    )
  }
  table$fix <- with_response_name(
    vapply(table$repairs, fix_code, "", names),
    record$spec
  )
  new_result(
    table[!names(table) %in% c("repairs", "pictures")],
    "whylm_audit",
    pictures = table$pictures,
    advice = field_of(causes()[table$cause], "advice", ""),
    looked_for = vapply(suited_causes(study), `[[`, "", "sought"),
    response = record$spec$response,
    predictors = study$predictors,
    model = if (is_self_contained(model)) on_source(model),
    repairs = table$repairs,
    transient = new_transient(fit = fit, data = data, model = model),
    rows = c(population_size(record), new = new$rows),
    effect = if (!is.null(effect)) {
      effect_verdict(model, effect, table, whole$inquiry, data)
    },
    evaluation = unless_refused(audit_evaluation(model, newdata)),
    groups = errors_by_group(model, newdata, study, table$variable),
    checks = with_inference_checks(
      if (!is_excerpt(record) && !record$solution$exact) {
        unless_refused(record_checks(record, study))
      },
      findings
    ),
    worst = if (!is.null(found$fit)) worst_rows(study, found),
    notes = squish(c(
      record$note,
      attr(columns, "note"),
      found$withheld,
      audit_notes(study)
    ))
  )
}

# Another package's model or recipe may hold any of its training data, so it is
# never saved with an audit.
is_self_contained <- function(model) {
  is.null(model[["predictor"]]) && is.null(model[["prepare"]])
}

audited_model <- function(audit) {
  transient(attributes(audit))$model %||% attr(audit, "model")
}

check_has_columns <- function(record) {
  for (name in names(Filter(
    function(x) identical(x, list()),
    record$spec$prototypes
  ))) {
    abort(
      "argument",
      "The formula reaches into {.var {name}}, so its columns cannot be
       checked.",
      i = "Write {.code y ~ x, data = {name}} in place of
           {.code {name}$y ~ {name}$x}."
    )
  }
}

# The rows that a model separates may be just where its fault lies, as with a
# leak. Firth's fit keeps them.
unseparated <- function(model) {
  origin <- origin_of(model)
  if (is.null(model[["separation"]]) || !is.null(origin$excerpt)) {
    return(model)
  }
  other <- unless_refused(stats::update(model, firth = TRUE)) %||% model
  if (is.null(origin)) other else as_sample(other, origin, origin$whole)
}

# An exact fit has no misses to study, but a leak would account for it.
exact_fit_findings <- function(study) {
  findings <- lapply(find_leaks(study), function(finding) {
    c(with_picture(finding, study, study), gain = NA_real_)
  })
  list(findings = findings, mended = study)
}
