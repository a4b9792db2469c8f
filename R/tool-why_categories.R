# why() for several classes. A row is judged by the probability of its own
# class, or if that is unknown, of the predicted one.

#' @export
judge_rows.whylm_categories <- function(found, rows, predictions) {
  classes <- found$mended$y[rows] + 1
  classes[is.na(classes)] <- likeliest_class(predictions)[is.na(classes)]
  cases <- vector("list", length(rows))
  for (at in split(seq_along(rows), classes)) {
    k <- classes[[at[[1]]]]
    study <- class_study(found$study, found$fit$probabilities, k)
    findings <- lapply(found$findings, function(finding) {
      finding$shift <- finding$shift[, k]
      finding
    })
    own <- list(
      findings = findings,
      mended = judged_class(found$mended, k),
      study = study,
      fit = plain_fit(study)
    )
    cases[at] <- judge_rows(own, rows[at], predictions[at, k])
  }
  cases
}

# A training row has its held-out probabilities.
#' @export
asked_rows.whylm_categories <- function(record, block) {
  truth <- block$y %||% rep(NA_real_, block$rows)
  # The likeliest class is too coarse to know a row by, unlike a probability.
  first <- class_record(record, 1)
  first$block <- record$block
  own <- match_training_rows(
    first,
    amend_block(block, prediction = unname(block$probabilities[, 1]))
  )
  known <- which(!is.na(own))
  probabilities <- block$probabilities
  probabilities[known, ] <- record$probabilities[own[known], ]
  list(
    own = own,
    trained = !is.na(own) & record$rows_name == "training",
    truth = truth,
    prediction = unname(probabilities)
  )
}

#' @export
with_figures.whylm_categories <- function(cases, record, asked) {
  confusion <- confusion_counts(record$block$y, record$probabilities)
  predicted <- likeliest_class(asked$prediction)
  errors <- class_errors(asked$truth, asked$prediction)
  lapply(seq_along(cases), function(i) {
    case <- cases[[i]]
    case$prediction <- predicted[[i]]
    case$probability <- max(asked$prediction[i, ])
    case$truth <- asked$truth[[i]]
    case$error <- errors[[i]]
    case$evidence <- c(
      describe_mistake(record, confusion, case$truth, case$prediction),
      case$evidence,
      describe_training_row(record, asked, i)
    )
    case
  })
}

describe_mistake <- function(record, confusion, truth, predicted) {
  if (is.na(truth)) {
    return("The truth is unknown.")
  }
  if (truth == predicted) {
    return("The class is right.")
  }
  labels <- as.character(record$outcome$labels)
  sentence(
    "Of the %s of the class %s, %s taken for %s.",
    count_of(sum(confusion[truth, ]), paste(record$rows_name, "row")),
    labels[[truth]],
    count_of(confusion[truth, predicted], "is", "are"),
    labels[[predicted]]
  )
}

#' @export
why_figures.whylm_categories <- function(record, number, shown) {
  names <- c("prediction", "truth", "error", "probability")
  numbers <- lapply(setNames(nm = names), number)
  numbers[1:2] <- lapply(numbers[1:2], class_of, outcome = record$outcome)
  list(
    numbers = numbers,
    training = data.frame(
      truth = class_of(record$outcome, record$block$y[shown]),
      error = record$errors[shown]
    )
  )
}

#' @export
miss_table.whylm_categories <- function(outcome, truth, predictions) {
  list(
    prediction = class_of(outcome, likeliest_class(predictions)),
    truth = class_of(outcome, truth),
    error = class_errors(truth, predictions)
  )
}
