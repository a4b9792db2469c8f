# The model's own figures for a row, in words. Every count is one of the data.

miss_facts <- function(record, asked) {
  known <- typical_rows(record)
  known <- known[!is.na(record$errors[known])]
  y <- record$block$y[known]
  errors <- record$errors[known]
  list(
    error_sd = stats::sd(errors),
    sizes = sort(abs(errors)),
    predictions = sort(y - errors),
    # How many rows up to each prediction are of the second class.
    seconds = c(0, cumsum((y > record$outcome$cutoff)[order(y - errors)]))
  )
}

# The `cases` of the `asked` rows, with the model's figures for each.
with_figures <- function(cases, record, asked) {
  UseMethod("with_figures", record$outcome)
}

#' @export
with_figures.whylm_outcome <- function(cases, record, asked) {
  facts <- c(miss_facts(record, asked), list(unlogged = unlogged(record$fit)))
  lapply(seq_along(cases), function(i) {
    with_numbers(cases[[i]], record, asked, facts, i)
  })
}

# A case with its numbers, and the evidence that they give.
with_numbers <- function(case, record, asked, facts, i) {
  intervals <- case_intervals(record, asked, i)
  case[c("prediction", "truth", "error")] <- lapply(
    asked[c("prediction", "truth", "error")],
    `[[`,
    i
  )
  case[c("lower", "upper")] <- intervals$row
  number <- function(value) format_aligned(value, 3, facts$error_sd)
  case$evidence <- c(
    if (!is.na(case$prediction)) {
      describe_miss(record, case, intervals, facts, number)
    },
    describe_unlogged_case(facts$unlogged, case),
    case$evidence,
    describe_training_row(record, asked, i)
  )
  case
}

describe_training_row <- function(record, asked, i) {
  if (asked$trained[[i]] && !inherits(record$fit, "whylm_unheld")) {
    paste(
      "It is a training row, so it is judged by the fit to",
      describe_others(record, asked$own[[i]])
    )
  }
}

describe_miss <- function(record, case, intervals, facts, number) {
  UseMethod("describe_miss", record$outcome)
}

#' @export
describe_miss.whylm_outcome <- function(
  record,
  case,
  intervals,
  facts,
  number
) {
  bounds <- sentence(
    "95%% prediction interval, %s to %s.",
    number(case$lower),
    number(case$upper)
  )
  if (is.na(case$truth)) {
    return(paste("The truth is unknown. It should fall in the", bounds))
  }
  inside <- isTRUE(case$truth >= case$lower && case$truth <= case$upper)
  count <- length(facts$sizes)
  as_bad <- count - findInterval(abs(case$error) * (1 - 1e-9), facts$sizes)
  paste0(
    "The truth is ",
    if (inside) "inside the " else "outside the ",
    bounds,
    if (!inside) {
      sentence(
        " Of %s, %s missed by as much.",
        count_of(count, typical_row_noun(record)),
        count_of(as_bad, "is", "are")
      )
    }
  )
}

#' @export
describe_miss.whylm_classes <- function(
  record,
  case,
  intervals,
  facts,
  number
) {
  outcome <- record$outcome
  ends <- intervals$mean
  high <- case$prediction > outcome$cutoff
  wrong <- high != (case$truth > outcome$cutoff)
  c(
    if (isTRUE(prod(ends - outcome$cutoff) < 0)) {
      sentence(
        "A borderline call: the prediction's 95%% interval, %s to %s, includes
         the cutoff.",
        number(ends[[1]]),
        number(ends[[2]])
      )
    },
    if (is.na(wrong)) {
      "The truth is unknown."
    } else if (!wrong) {
      "The class is right."
    } else {
      count <- length(facts$predictions)
      size <- min(count, max(20, count %/% 20))
      at <- findInterval(case$prediction, facts$predictions)
      from <- min(max(at - size %/% 2, 0), count - size)
      seconds <- diff(facts$seconds[from + c(0, size) + 1])
      sentence(
        "Of the %s whose predictions rank nearest, %s %s.",
        count_of(size, typical_row_noun(record)),
        count_of(if (high) size - seconds else seconds, "is", "are"),
        class_of(outcome, case$truth)
      )
    }
  )
}

describe_others <- function(record, own) {
  validation <- record$validation
  if (is.null(validation$folds) || !isTRUE(record$validated[own])) {
    "the others."
  } else if (validation$rolling) {
    "earlier rows."
  } else {
    paste0("the other ", if (validation$default) "groups." else "folds.")
  }
}

describe_unlogged_case <- function(back, case) {
  if (!is.null(back) && !is.na(case$prediction)) {
    sentence(
      "In the units of %s, the prediction is %s%s.",
      back$name,
      format_number(back$mean(case$prediction)),
      if (!is.na(case$truth)) {
        paste(" and the truth", format_number(back$undo(case$truth)))
      }
    )
  }
}
