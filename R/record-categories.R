# Several classes, as the tools for two see them: one class against the rest.

# Each class costs a search, so only those with the most error are searched.
most_searched_classes <- 12

searched_classes <- function(record) {
  truth <- outer(record$block$y, seq_along(record$outcome$labels), `==`)
  squares <- colSums((truth - record$probabilities)^2) * (colSums(truth) > 0)
  unname(top_positions(
    squares,
    min(most_searched_classes, sum(colSums(truth) > 0))
  ))
}

describe_unsearched <- function(record) {
  if (length(record$outcome$labels) > most_searched_classes) {
    sentence(
      "The model's faults were sought in the %s classes with the most error.",
      most_searched_classes
    )
  }
}

class_record <- function(record, k) {
  model <- one_class_model(record$fit, k)
  block <- one_class_block(record$block, k)
  errors <- unname(block$y - record$probabilities[, k])
  changes <- list(
    model = model,
    fit = model,
    spec = model$spec,
    outcome = outcome_of(model),
    block = block,
    residuals = errors,
    errors = errors,
    sse = sum(errors^2),
    probabilities = NULL
  )
  amend_record(record, changes, record_fields)
}

# A forest's zero means only that no tree voted for the class. A smooth model's
# small probabilities are meant.
least_probability <- function(probabilities) {
  if (mean(probabilities == 0) > 0.01) 1e-4 else 1e-10
}

# A study of several classes has their positions from zero as `y`. Its columns
# end with the model's log probabilities, and then any terms that were added.
#' @export
stand_in_values.whylm_categories <- function(outcome, record, block, own) {
  given <- block$probabilities %||% take_rows(stand_in_classes(record), own)
  logs <- log(pmax(given, least_probability(record$probabilities)))
  `dimnames<-`(logs, list(NULL, rep("log_p", ncol(logs))))
}

# A rigid model's own fit, as in stand_in_predictions(). The differences among
# its folds would betray each row's class once a bend had matched the rest.
stand_in_classes <- function(record) {
  if (is.null(record$fit[["joint"]])) {
    record$probabilities
  } else {
    predict_rows(record$fit)$probabilities
  }
}

is_stand_in_column <- function(study) {
  seq_len(ncol(study$x)) %in% which(colnames(study$x) == "log_p")
}

# One class's study, with the log odds that the joint `probabilities` give it.
class_study <- function(study, probabilities, k) {
  record <- class_record(study$record, k)
  odds <- stats::qlogis(pmin(pmax(probabilities[, k], 1e-6), 1 - 1e-6))
  stand_in <- is_stand_in_column(study)
  x <- cbind(
    unname(study$x[, !stand_in, drop = FALSE]),
    odds,
    deparse.level = 0
  )
  amend_study(
    study,
    record = record,
    design = record,
    outcome = record$outcome,
    new = one_class_block(study$new, k),
    x = if (record$spec$intercept) x else cbind(x, 1),
    y = as.double(study$y == k - 1),
    offset = numeric(length(study$y)),
    reference = NULL
  )
}

# One class against the rest is not linear in a column even where the classes
# together are. So they are fitted together first, lest that be called a bend.
#' @export
plain_fit.whylm_categories <- function(study, rows = fitting_rows(study)) {
  stand_in <- is_stand_in_column(study)
  probabilities <- corrected_classes(
    study$x[, !stand_in, drop = FALSE],
    if (any(stand_in)) study$x[, stand_in, drop = FALSE],
    list(y = study$y + 1, weights = study$weights * rows),
    length(study$outcome$labels)
  )
  classes <- searched_classes(study$record)
  studies <- lapply(
    classes,
    class_study,
    study = study,
    probabilities = probabilities
  )
  list(
    probabilities = probabilities,
    classes = classes,
    studies = studies,
    fits = lapply(studies, plain_fit, rows)
  )
}

# The cells are judged once, beside the class with the most error, and with the
# other classes as witnesses.
#' @export
judged.whylm_categories <- function(study) {
  fit <- plain_fit(study, fitting_rows(study) & !wild_rows(study))
  lead <- fit$studies[[1]]
  others <- outer(study$y + 1, fit$classes[-(1:2)], `==`)
  lead$cells <- list(witnesses = cbind(others, witness_columns(study)))
  lead <- judged(lead)
  amend_study(
    study,
    wild = lead$wild,
    cells = lead$cells,
    reference = list(
      lead = lead,
      probabilities = fit$probabilities,
      predictions = 1 - class_errors(study$y + 1, fit$probabilities)
    )
  )
}

#' @export
with_reference.whylm_categories <- function(study) {
  judged(study)
}

# One class's study of a judged one, with a reference fit of its own.
judged_class <- function(study, k) {
  with_reference(class_study(study, study$reference$probabilities, k))
}
