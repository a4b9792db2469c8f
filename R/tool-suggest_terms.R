#' What would fix the model?
#'
#' Tries adding each unused column, a curve in each numeric column, and products
#' of the strongest variables, and tries dropping each term. Each single change
#' is ranked by its exact held-out error, on the same rows. That is
#' leave-one-out, unless the fit is clustered or a series: see [evaluate()].
#'
#' A curve is a square, a log, or up to four ramps, which are flat beyond the
#' data. [improve()] makes many such changes at once. With over a million cells
#' or so, additions are first scored on a sample of 10,000 rows, and only the
#' most significant are listed.
#'
#' For a generalised linear model, errors are in probabilities or rates. Each
#' change is one Newton step from the fit. That can miss a large gain, so the
#' twelve most significant additions are fitted in full. Under a log link, an
#' unused column is also tried as its log.
#'
#' The best of many changes looks better than it is, so trust an addition only
#' if `p_adjusted` is small too. That p-value allows for the number of additions
#' tried (by Holm's method), for unequal variances, and for any dependence in
#' the fit's `vcov`. Make one change and ask again, since changes overlap. Tests
#' in the model that results do not allow for this search.
#'
#' The data is first searched for faults, as by [audit()], and any are named.
#' A change is then said to help only if it helps the sound rows too, and
#' involves no predictor whose fault costs over 5% of the error. Dropping a
#' control never is: that is a term without which another coefficient moves by
#' over two standard errors.
#'
#' A column is marked as a possible leak if it all but determines the response,
#' cuts it into bands, or adds up to it with other columns. It may be made from
#' the response, and unknown when a prediction is needed. No statistic can tell,
#' so ask where it comes from.
#'
#' @inheritParams diagnose
#' @inheritParams evaluate.whylm_fit
#' @param data The training data, with any other columns to try. The default is
#'   the data that the fit was given, if it is still in memory. Columns with
#'   over 50 levels are skipped, as are those whose gaps would cost a quarter of
#'   the rows. To keep a column out, give the data without it.
#' @return A data frame, best first, with the columns
#'   `term` (code for [update()]), `action` (`"add"` or `"drop"`), `kind`,
#'   `loo_rmse` (the held-out RMSE), `change` (as a share of the current error),
#'   `p_adjusted`, `helps`, `leak`, `fault` (its figures rest on a fault of the
#'   data) and `control`. Gains that are so marked come last. For a
#'   drop, `p_adjusted` is for the term's own test. The attribute `"faults"`
#'   describes the faults.
#' @examples
#' fit <- fit_ols(Ozone ~ Wind + Temp, airquality)
#' found <- suggest_terms(fit)
#' found
#' plot(found)
#' @export
suggest_terms <- function(fit, data = NULL, folds = NULL) {
  fit <- as_model(fit)
  by_part(fit, function(part, name) model_suggestions(part, data, folds)) %||%
    model_suggestions(fit, data, folds)
}

model_suggestions <- function(fit, data, folds) {
  record <- algebra_record(fit, "`suggest_terms()`", folds)
  check_has_noise(record, "`suggest_terms()`")
  faults <- data_faults(
    record_of(record),
    record_data(record, data),
    skipped = c("missing rows", "outlier")
  )
  narrowed <- with_unused_columns(record, data, advising = TRUE)
  record <- narrowed$record <- by_trials(narrowed$record)
  current <- held_out_rmse(record, record$errors)
  table <- rbind(addition_table(narrowed), deletion_table(record))
  # Scores that stand in for a model's effects are no terms to bend or drop.
  table <- table[table$kind == "column" | !isTRUE(record$fit[["stands_in"]]), ]
  table$change <- table$loo_rmse / current - 1
  table$change[which(abs(table$change) < 1e-12)] <- 0
  adding <- table$action == "add"
  table$leak <- table$leak |
    table$kind == "column" & table$change < -leaking_gain
  leaks <- faults[field_of(faults, "cause", "") == "leak"]
  table$leak <- table$leak | uses_columns(table$term, leaks)
  table$helps <- !table$leak &
    !table$control &
    ifelse(
      adding,
      table$change < 0 & (table$p_adjusted < 0.05) %in% TRUE,
      table$change < -0.01
    )
  table$fault <- fits_faults(table, faults, narrowed)
  table$helps <- table$helps & !table$fault
  doubted <- table$fault | table$control & table$change < 0
  table <- table[order(table$leak, doubted, table$loo_rmse), ]
  columns <- c(
    "term",
    "action",
    "kind",
    "loo_rmse",
    "change",
    "p_adjusted",
    "helps",
    "leak",
    "fault",
    "control"
  )
  new_result(
    as.list(table)[columns],
    "whylm_suggestions",
    current = current,
    validation = record$validation$label,
    faults = field_of(faults, "evidence", ""),
    notes = c(
      narrowed$notes,
      if (!is.null(record[["trials"]])) {
        paste(
          trials_note,
          "The p-values take each row as one unit, so are too large for a table
           of counts. For sharper ones, give a row per trial."
        )
      },
      describe_one_step(
        record,
        sentence("Errors are in the %s, and are", record$outcome$noun)
      )
    )
  )
}

addition_table <- function(narrowed) {
  record <- narrowed$record
  screen <- screening_rows(record, narrowed$data)
  candidates <- term_candidates(screen, narrowed$unused)
  columns_of <- function(k) columns_for(candidates[[k]], record, narrowed$data)
  exact <- exact_candidates(screen, candidates)
  # The others still count as tests.
  results <- matrix(rep(c(NA, 1), length(candidates)), 2)
  with_progress("Trying terms", length(exact), function(report) {
    for (k in exact) {
      report(match(k, exact) - 1)
      result <- try_candidate(record, columns_of(k))
      results[, k] <<- if (is.null(result)) {
        NA
      } else {
        c(held_out_rmse(record, result$errors), result$p_value)
      }
    }
  })
  for (k in head(intersect(order(results[2, ], na.last = NA), exact), 12)) {
    results[1, k] <- added_rmse(record, columns_of(k), results[1, k])
  }
  field <- function(name) vapply(candidates, `[[`, "", name)
  leaks <- function(candidate) any(all.vars(candidate$expr) %in% narrowed$leaks)
  table <- data.frame(
    term = field("term"),
    action = rep("add", length(candidates)),
    kind = field("kind"),
    loo_rmse = results[1, ],
    p_adjusted = adjust_candidates(results[2, ], candidates),
    leak = vapply(candidates, leaks, NA),
    control = logical(length(candidates))
  )
  # An unused column comes with its curve only if that clearly helps.
  family <- field("family")
  bent <- family != table$term & family %in% table$term
  clear <- (table$p_adjusted < 0.05) %in% TRUE
  errors <- replace(table$loo_rmse, bent & (table$leak | !clear), NA)
  # Under a curved link, a significant column can do far worse than its curve.
  least <- stats::ave(errors, family, FUN = function(x) {
    min(x, Inf, na.rm = TRUE)
  })
  if (!is.null(record$outcome$link)) {
    clear <- clear & (errors < 1.1 * least) %in% TRUE
  }
  table[best_forms(errors, family, table$term[clear]), ]
}
