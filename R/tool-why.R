#' Why is this row wrong?
#'
#' Names the cause of each row's miss and the column at fault, in one sentence,
#' with the evidence and the next step.
#'
#' The causes are the findings of [audit()] that bear on the row, and each has a
#' coarser verdict:
#'
#' * `"one-off"`: suspect the record. The cause is `"typo"`, `"swapped"`,
#'   `"total row"`, `"wrong label"` or `"outlier"`, or else `"unknown"`.
#' * `"systematic"`: other rows share the fault. In the data, that is
#'   `"missing code"`, `"units"`, `"label"` or `"capped"`. In the model, it is
#'   `"shift"`, `"omitted"`, `"time"`, `"curve"`, `"interaction"`, `"subgroup"`
#'   or `"scale"`.
#' * `"extrapolation"`: the row is plausible, but the training rows do not cover
#'   it.
#' * `"noise"`: the miss is ordinary, and its cause is `"chance"`.
#' * `"inconclusive"`: the evidence falls between these, or the truth is
#'   unknown. The cause is `"unknown"`.
#'
#' A row that carries a fault of the data is said to, however small its miss.
#' Faults of the model must, alone or together, account for a good part of the
#' miss: with two classes, enough to change the class. So must similar or
#' adjacent rows that err together, which count as a subgroup or as time. A
#' training row is held out, as [evaluate()] describes. Asked about several
#' rows, it also says what they share, in any column of the data.
#'
#' People ask about the worst of many rows, and the worst is always large. So a
#' miss with no cause counts as a one-off only if chance would give one as
#' large, among `among` rows, less than 5% of the time. That allows for unequal
#' variances and heavy tails, as far as the training rows show them. For an
#' outlier or an unexplained one-off, the evidence may add a guess at a slip. It
#' is worded as one, and is never the `cause`.
#'
#' A cause is a reading of the evidence, not a proof. "Chance" means that these
#' columns do not explain the miss; another might. Check a suggested correction
#' against the source before you apply it. With two noisy classes, a wrong label
#' can rarely be told from bad luck.
#'
#' @param fit A fit from [fit_ols()], [fit_glm()], [fit_mixed()], [fit_iv()],
#'   [lm()] or [glm()], a result of [improve()], or any model in [wrap_model()].
#'   For a lasso with one selection, its [refit()] is used. [chunks()] says
#'   which tools take a fit to data that is not in memory.
#' @inheritParams evaluate.whylm_fit
#' @param newdata A data frame of rows to ask about, with the response if it is
#'   known, and any unused columns of the training data. The default is the
#'   three training rows with the largest held-out errors.
#' @param among A whole number: how many rows these were picked from. The
#'   default is the number of training rows or of rows in `newdata`, whichever
#'   is more. Use 1 for a row chosen before its error was seen.
#' @param data The training data, with the unused columns to consider. The
#'   default is the data that the fit was given, if it is still in memory. For a
#'   saved fit to a source, it is that source.
#' @return An object with `cause`, `variable` (a column, two joined by `":"`, or
#'   `NA`), `verdict`, `evidence` and `next_step`, each with an entry per row.
#'   The evidence starts with the cause in words. `shared` has sentences on what
#'   the rows have in common. `as.data.frame()` adds `prediction`, `truth`,
#'   `error`, and `lower` and `upper`, the 95% prediction interval. For several
#'   classes, `prediction` and `truth` are classes, `error` is one less the true
#'   class's probability, and `probability`, the predicted class's, replaces the
#'   interval. `plot()` shows the rows among the training rows.
#' @seealso [audit()] for the whole model.
#' @examples
#' cars <- mtcars
#' cars["Valiant", "wt"] <- 34.6 # a slip for 3.46
#' fit <- fit_ols(mpg ~ wt + hp, mtcars[rownames(mtcars) != "Valiant", ])
#' why(fit, cars["Valiant", ])
#'
#' # Without rows, it asks about the three worst misses.
#' worst <- why(fit_glm(disease ~ age + sex + cp, heart))
#' worst
#' plot(worst)
#' @export
why <- function(fit, newdata = NULL, among = NULL, data = NULL, folds = NULL) {
  model <- as_model(fit)
  if (is_streamed(model)) {
    model <- sampled_model(model, data)
    data <- NULL
  }
  record <- studied_record(model, "`why()`", folds)
  newdata <- prepared_rows(record$fit, newdata)
  check_has_noise(record, "`why()`")
  data <- record_data(record, data)
  record$note <- c(
    record$note,
    attr(data, "note"),
    describe_one_step(record, "Held-out predictions are"),
    predictions_note(record),
    describe_naming(record),
    if (is_excerpt(record)) {
      squish(
        "Predictions are those of the fit to all the rows. Causes were sought in
         a random sample, with the worst rows and the ends of each column."
      )
    }
  )
  if (is.null(newdata)) {
    sizes <- abs(weigh_by_root(record$errors, record$weights)) /
      relative_noise(record$outcome, record$block$y - record$errors)
    newdata <- data[top_positions(sizes, 3), , drop = FALSE]
  }
  block <- predict_rows(record$fit, newdata, "optional")
  among <- among %||% max(population_size(record), length(block$all_names))
  check_number(among, min = 1, whole = TRUE)

  cases <- vector("list", length(block$all_names))
  studied <- if (block$rows > 0) study_cases(record, block, data, among)
  cases[block$positions] <- studied$cases
  for (i in which(lengths(cases) == 0)) {
    cases[[i]] <- unscored_case(record, block$data[i, , drop = FALSE])
  }
  new_why(cases, as.character(block$all_names), record, studied$shared)
}

study_cases <- function(record, block, data, among) {
  asked <- asked_rows(record, block)
  fresh <- which(is.na(asked$own))
  new <- if (length(fresh) > 0) take_block_rows(block, fresh)
  study <- new_study(record, data, new, asked$own[!is.na(asked$own)])
  rows <- replace(match(asked$own, study$own), fresh, which(is.na(study$own)))
  study <- amend_study(study, asked = rows, among = among)
  found <- investigate(study, skipped = c("duplicates", "missing rows"))
  cases <- judge_rows(found, rows, asked$prediction)
  list(
    cases = with_figures(cases, record, asked),
    shared = shared_traits(study, unique(rows))
  )
}

unscored_case <- function(record, row) {
  found <- check_data(without_preparation(record$fit), row)
  found <- found[found$problem %in% c("missing", "infinite", "unseen level"), ]
  unseen <- any(found$problem == "unseen level")
  list(
    verdict = if (unseen) "extrapolation" else "inconclusive",
    cause = if (unseen) "extrapolation" else "unknown",
    variable = c(found$variable, NA_character_)[[1]],
    summary = if (nrow(found) == 0) {
      "The model gives it no prediction."
    } else {
      paste0(
        "It cannot be scored: ",
        found$variable,
        ifelse(found$problem == "unseen level", " has an ", " is "),
        found$problem,
        ifelse(found$problem == "unseen level", paste0(", ", found$detail), ""),
        ".",
        collapse = " "
      )
    },
    next_step = if (unseen) {
      "Check the spelling, or fit to data that includes this level."
    } else {
      "Fill in the value, and ask again."
    }
  )
}

new_why <- function(cases, names, record, shared) {
  number <- function(name) {
    vapply(cases, function(case) case[[name]] %||% NA_real_, 0)
  }
  text <- function(name) vapply(cases, function(case) squish(case[[name]]), "")
  near <- if (length(cases) == 1) cases[[1]]$neighbours
  typical <- typical_rows(record)
  shown <- union(typical[thin(length(typical), 2000)], near)
  figures <- why_figures(record, number, shown)
  structure(
    list(
      verdict = text("verdict"),
      cause = text("cause"),
      variable = text("variable"),
      next_step = text("next_step"),
      row = names,
      evidence = lapply(cases, function(case) {
        squish(c(case$summary, case$evidence))
      }),
      shared = squish(shared),
      numbers = figures$numbers,
      training = cbind(figures$training, near = shown %in% near),
      outcome = record$outcome,
      rows_name = record$rows_name,
      note = record$note
    ),
    class = "whylm_why"
  )
}

# The cases' `numbers`, each from `number(name)`, and some `training` rows.
why_figures <- function(record, number, shown) {
  UseMethod("why_figures", record$outcome)
}

#' @export
why_figures.whylm_outcome <- function(record, number, shown) {
  names <- c("prediction", "truth", "error", "lower", "upper")
  list(
    numbers = lapply(setNames(nm = names), number),
    training = data.frame(
      prediction = (record$block$y - record$errors)[shown],
      error = record$errors[shown]
    )
  )
}
