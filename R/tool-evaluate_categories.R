# The measures of evaluate() for several classes.

#' @export
own_probabilities.whylm_categories <- function(outcome, fit, found) {
  list(
    if (!is.null(found$residuals)) predict_rows(fit)$probabilities,
    found$probabilities
  )
}

# `predictions` has a column for each class.
#' @export
outcome_totals.whylm_categories <- function(outcome, y, predictions, weights) {
  classes <- seq_along(outcome$labels)
  truth <- outer(y, classes, `==`)
  own <- 1 - class_errors(y, predictions)
  list(
    sums = c(
      log_loss = -sum(weights * log(pmax(own, 1e-15))),
      brier = sum(weights * (truth - predictions)^2),
      graded = sum(predictions > 0 & predictions < 1)
    ),
    confusion = confusion_counts(y, predictions, weights),
    class_curves = lapply(classes, function(k) {
      new_curve(predictions[, k], weights * truth[, k], weights * !truth[, k])
    })
  )
}

category_columns <- function(sets) {
  sums <- function(name) {
    vapply(sets, function(set) set$sums[[name]], 0, USE.NAMES = FALSE)
  }
  tables <- lapply(unname(sets), `[[`, "confusion")
  weight <- replace(sums("weight"), sums("n") == 0, NA)
  recall <- function(table) mean(diag(table) / rowSums(table), na.rm = TRUE)
  list(
    n = sums("n"),
    accuracy = vapply(tables, function(table) sum(diag(table)), 0) / weight,
    mean_recall = vapply(tables, recall, 0) + 0 * weight,
    # Predicted classes claim no probabilities.
    log_loss = replace(sums("log_loss") / weight, sums("graded") == 0, NA),
    brier = sums("brier") / weight
  )
}

# A row for each class, against the rest.
class_table <- function(totals, outcome) {
  confusion <- totals$confusion
  curves <- totals$class_curves
  labels <- as.character(outcome$labels)
  mistakes <- `diag<-`(confusion, 0)
  mean_of <- function(curve) {
    stats::weighted.mean(curve$prediction, curve$first + curve$second)
  }
  columns <- list(
    class = labels,
    n = rowSums(confusion),
    recall = diag(confusion) / rowSums(confusion),
    precision = diag(confusion) / colSums(confusion),
    auc = vapply(curves, area_under, 0),
    observed = rowSums(confusion) / sum(confusion),
    predicted = vapply(curves, mean_of, 0),
    calibration_slope = vapply(curves, calibration_slope, 0, TRUE),
    mistaken_for = replace(
      labels[max.col(mistakes, "first")],
      rowSums(mistakes) == 0,
      NA
    )
  )
  new_data_frame(lapply(columns, function(x) replace(x, is.nan(x), NA)))
}

#' @export
new_evaluation.whylm_categories <- function(sets, outcome, notes = NULL) {
  last <- sets[[length(sets)]]
  labels <- as.character(outcome$labels)
  confusion <- as.table(last$confusion)
  dimnames(confusion) <- list(truth = labels, predicted = labels)
  calibration <- Map(
    function(curve, label) {
      points <- curve_summary(curve, outcome, last$sums[["n"]])$calibration
      cbind(class = factor(label, labels), points)
    },
    last$class_curves,
    labels
  )
  new_result(
    c(list(set = names(sets)), category_columns(sets)),
    c("whylm_class_evaluation", "whylm_evaluation"),
    confusion = confusion,
    classes = class_table(last, outcome),
    calibration = do.call(rbind, calibration),
    notes = c(
      describe_confusion(last$confusion, labels),
      sentence(
        "Always predicting the commonest class would have accuracy %s.",
        format_number(max(rowSums(confusion)) / sum(confusion))
      ),
      notes
    )
  )
}

#' @export
grouped_evaluation.whylm_categories <- function(set, groups, units, notes) {
  rows <- set[[1]]
  used <- which(!is.na(rows$errors) & rows$weights > 0)
  units <- units %||% seq_along(groups)
  members <- split(used, groups[used], drop = TRUE)
  sets <- lapply(members, function(at) error_totals(rows, at))
  right <- likeliest_class(rows$probabilities) == rows$y
  ends <- vapply(
    unname(members),
    function(at) share_interval(right[at], rows$weights[at], units[at]),
    numeric(2)
  )
  pairs <- vapply(
    unname(sets),
    function(set) commonest_mistake(set$confusion),
    numeric(2)
  )
  labels <- as.character(rows$outcome$labels)
  new_result(
    c(
      list(set = rep(names(set), length(members)), group = names(members)),
      category_columns(sets),
      list(
        accuracy_lower = ends[1, ],
        accuracy_upper = ends[2, ],
        class = labels[pairs[1, ]],
        mistaken_for = labels[pairs[2, ]]
      )
    ),
    c("whylm_class_evaluation", "whylm_evaluation"),
    notes = notes
  )
}

# Wilson's interval, for as many independent rows as would be as precise.
share_interval <- function(right, weights, units) {
  share <- unit_mean(right, weights, units)
  count <- min(
    share$mean * (1 - share$mean) / share$variance,
    if (share$mean %in% 0:1) length(unique(units)) else length(right),
    na.rm = TRUE
  )
  unlist(wilson_interval(share$mean, count), use.names = FALSE)
}
