# From an investigation's findings to the cause of one row's miss.

# A case for each of the study's `rows`, whose `predictions` by the model itself
# are given.
judge_rows <- function(found, rows, predictions) {
  UseMethod("judge_rows", found$mended$outcome)
}

#' @export
judge_rows.whylm_outcome <- function(found, rows, predictions) {
  study <- found$mended
  base <- plain_fit(study)
  final <- with_noise(found$study, found$fit)
  reference <- study$reference
  held <- held_predictions(study, base)
  chance <- function(study, fit) {
    study$among * miss_probability(study, fit, fit$z[rows])
  }
  limit <- 2 *
    stats::quantile(base$variances[base$w > 0 & !base$alone], 0.99, type = 1)
  scales <- reference$scale /
    sqrt(study$weights) *
    relative_noise(study$outcome, held)
  of_model <- vapply(
    found$findings,
    function(finding) !is.null(finding$shift),
    NA
  )
  evidence <- list(
    predictions = as_share(study$outcome, predictions),
    errors = (study$y - held)[rows],
    scales = scales[rows],
    z = reference$z[rows],

    chance_left = if (any(of_model)) {
      chance(found$study, final)
    } else {
      chance(study, reference)
    },
    remoteness = (base$variances / limit)[rows] * study$has_own_columns,
    ranges = training_ranges(study),
    local = local_evidence(found, rows)
  )

  # The study's own fit would take up a shift.
  for (finding in Filter(function(x) x$cause == "shift", found$findings)) {
    at <- which(rows %in% finding$rows)
    evidence$errors[at] <- study$y[rows[at]] - evidence$predictions[at]
  }
  evidence$model <- found$findings[of_model]
  evidence$data <- Filter(
    function(finding) !is.na(causes()[[finding$cause]]$verdict),
    found$findings[!of_model]
  )
  evidence$leaks <- study$leaks
  evidence$places <- lapply(evidence$data, function(finding) {
    match(rows, finding$rows)
  })
  evidence$causes <- causes()
  cases <- lapply(seq_along(rows), function(i) {
    case <- carried_fault(evidence, i) %||%
      judge_miss(study, evidence, rows[[i]], i)
    case$neighbours <- evidence$local$neighbours[[i]]
    case
  })
  open <- which(
    field_of(cases, "verdict", "") == "one-off" &
      field_of(cases, "cause", "") %in% c("outlier", "unknown")
  )
  guesses <- if (length(open) > 0) guessed_slips(study, rows[open])
  for (k in which(!is.na(guesses))) {
    cases[[open[[k]]]]$evidence <- c(cases[[open[[k]]]]$evidence, guesses[[k]])
  }
  cases
}

# The first fault of the data that row i carries, with any others as evidence.
carried_fault <- function(evidence, i) {
  places <- vapply(evidence$places, `[[`, 0L, i)
  carried <- evidence$data[!is.na(places)]
  if (length(carried) == 0) {
    return(NULL)
  }
  said <- unlist(Map(
    function(finding, k) finding$said[[min(k, length(finding$said))]],
    carried,
    places[!is.na(places)]
  ))
  first <- carried[[1]]
  cause <- evidence$causes[[first$cause]]
  shared <- cause$verdict == "systematic"
  new_case(
    cause$verdict,
    first$cause,
    first$variable,
    said[[1]],
    paste0(
      cause$advice,
      if (shared && first$cause != "capped") " audit() gives the code."
    ),
    c(if (shared && first$evidence != said[[1]]) first$evidence, said[-1])
  )
}

# Whether adding `shift` to row i's prediction is a good part of its story. A
# small miss needs no cause, and a shift that overshoots is none.
accounts_for <- function(study, evidence, shift, row, i) {
  if (is.na(evidence$errors[[i]])) {
    return(
      abs(shift) > miss_sizes(study$outcome, evidence$scales[[i]])[["notable"]]
    )
  }
  mends_miss(study, evidence, shift, row, i)
}

mends_miss <- function(study, evidence, shift, row, i) {
  UseMethod("mends_miss", study$outcome)
}

#' @export
mends_miss.whylm_outcome <- function(study, evidence, shift, row, i) {
  error <- evidence$errors[[i]]
  scale <- evidence$scales[[i]]
  abs(error) > 0.75 * scale &
    abs(error - shift) < abs(error) &
    abs(shift) > max(0.3 * scale, min(0.3 * abs(error), scale))
}

#' @export
mends_miss.whylm_classes <- function(study, evidence, shift, row, i) {
  right <- function(p) (p > 0.5) == (study$y[[row]] > 0.5)
  !right(evidence$predictions[[i]]) & right(evidence$predictions[[i]] + shift)
}

# A shift follows those of earlier remedies, and may only undo them. `share` is
# its part of the miss.
is_own_move <- function(outcome, share) {
  UseMethod("is_own_move")
}

#' @export
is_own_move.whylm_outcome <- function(outcome, share) {
  !isTRUE(share < 0 || share > 1.25)
}

#' @export
is_own_move.whylm_classes <- function(outcome, share) {
  TRUE
}

judge_miss <- function(study, evidence, row, i) {
  error <- evidence$errors[[i]]
  accounts <- c(
    lapply(evidence$model, function(finding) {
      replace(finding, "shift", finding$shift[[row]])
    }),
    evidence$local$accounts[[i]]
  )
  shifts <- field_of(accounts, "shift")
  helping <- accounts_for(study, evidence, shifts, row, i)
  # Several faults may do together what none does alone.
  mended <- seq_along(shifts) <= length(evidence$model)
  total <- sum(shifts[mended])
  if (isTRUE(accounts_for(study, evidence, total, row, i))) {
    helping <- helping | mended & shifts / total > 0.25
  }
  helping <- which(helping)
  # What no term mends is a cause only where no term helps.
  termless <- vapply(
    accounts[helping],
    function(a) is.null(a$terms) && a$cause != "shift",
    NA
  )
  # A log moves every row, so it says less of this one than a term does.
  general <- field_of(accounts[helping], "cause", "") == "scale"
  helping <- helping[order(termless, -abs(shifts[helping]) / (1 + general))]
  mostly <- isTRUE(abs(sum(shifts[helping])) > 0.4 * abs(error))
  beyond <- if (!mostly || is.na(evidence$predictions[[i]])) {
    beyond_training(study, evidence, row, i)
  }
  rare <- isTRUE(evidence$chance_left[[i]] < 0.05)
  beyond %||%
    if (length(helping) > 0 && (mostly || !rare)) {
      model_case(study, accounts[helping], evidence$predictions[[i]], error)
    } else {
      unexplained_case(study, evidence, row, i)
    }
}

beyond_training <- function(study, evidence, row, i) {
  beyond <- vapply(evidence$ranges, function(range) range$beyond[[row]], 0)
  name <- names(which.max(beyond))
  summary <- if (any(beyond > outside_share)) {
    describe_outside(study, name, evidence$ranges[[name]], row)
  } else if (
    is.na(evidence$predictions[[i]]) || isTRUE(evidence$remoteness[[i]] > 1e3)
  ) {
    name <- NULL
    "The other training rows cannot predict it: none has its levels, or its
     combination of values."
  } else if (isTRUE(evidence$remoteness[[i]] > 1)) {
    predictors <- setdiff(study$numeric, study$response)
    name <- predictors[top_positions(abs(study$cells$z[row, predictors]), 1)]
    sentence(
      "Few training rows combine such values: its leverage is %s times what 99%%
       of them reach.",
      format_number(2 * evidence$remoteness[[i]], 2)
    )
  }
  if (!is.null(summary)) {
    advice <- evidence$causes$extrapolation$advice
    new_case(
      "extrapolation",
      "extrapolation",
      c(name, NA_character_)[[1]],
      summary,
      advice
    )
  }
}

model_case <- function(study, accounts, prediction, error) {
  outcome <- study$outcome
  moves <- vapply(
    head(accounts, 3),
    function(account) {
      moved <- from_share(outcome, prediction + account$shift)
      if (is.null(account$terms)) {
        return(account$evidence)
      }
      remedy <- capitalise(describe_remedy(account, "Adding", "Taking logs"))
      if (!is_own_move(outcome, account$shift / error)) {
        return(paste(remedy, "helps it along with audit()'s other changes."))
      }
      sentence(
        "%s would move %s to about %s.",
        remedy,
        outcome$subject %||% "the prediction",
        format_number(moved)
      )
    },
    ""
  )
  first <- accounts[[1]]
  new_case(
    "systematic",
    first$cause,
    first$variable,
    first$evidence,
    if (first$cause == "shift") {
      causes()$shift$advice
    } else if (is.null(first$terms)) {
      "Look for what these rows share and the model lacks: an event, a trend or
       a group."
    } else {
      paste0(
        describe_remedy(first, "Refit with", "Refit to the log"),
        ". audit() gives the code."
      )
    },
    setdiff(moves, first$evidence)
  )
}

describe_remedy <- function(finding, adding, logging) {
  if (finding$cause == "scale") {
    paste(logging, "of", finding$variable)
  } else {
    code <- paste(field_of(finding$terms, "code", ""), collapse = " + ")
    paste(
      adding,
      if (nchar(code) > 70) paste("terms in", finding$variable) else code
    )
  }
}
