# A row's case, and what is said when no finding accounts for its miss.

new_case <- function(
  verdict,
  cause,
  variable,
  summary,
  next_step,
  evidence = NULL
) {
  as.list(environment())
}

unexplained_case <- function(study, evidence, row, i) {
  chance <- evidence$chance_left[[i]]
  case <- function(verdict, cause, ...) {
    new_case(verdict, cause, NA_character_, ...)
  }
  if (is.na(chance)) {
    return(case(
      "inconclusive",
      "unknown",
      "Nothing warns against this prediction.",
      "Ask again when the truth is known."
    ))
  }
  odds <- describe_chance(study, evidence, row, i)
  if (chance < 0.05) {
    return(case(
      "one-off",
      "unknown",
      "The miss is too large for chance, and nothing in the data accounts for
       it.",
      check_source,
      odds
    ))
  }
  if (chance < 0.1) {
    return(case(
      "inconclusive",
      "unknown",
      "The miss is rather large for chance, and nothing in the data accounts
       for it.",
      "Check the row against the source, and watch for more rows like it.",
      odds
    ))
  }
  miss <- study$y[[row]] - evidence$predictions[[i]]
  sizes <- miss_sizes(study$outcome, evidence$scales[[i]])
  bent <- length(evidence$data) > 0 &&
    abs(miss) > 2 * max(abs(evidence$errors[[i]]), sizes[["usual"]])
  case(
    "noise",
    "chance",
    if (abs(miss) < sizes[["small"]]) {
      "The row is well predicted."
    } else if (bent) {
      "The row is ordinary, but faults in other rows bend the model."
    } else {
      "The miss is within what chance gives."
    },
    if (length(c(evidence$model, evidence$data, evidence$leaks)) > 0) {
      "Change nothing for this row. There are faults elsewhere: see audit()."
    } else {
      "Change nothing for this row. Only new predictors can narrow the noise."
    },
    if (abs(evidence$z[[i]]) > 2) odds
  )
}

# For noise of this `scale`: a `usual` miss, a `small` one, and a change in a
# prediction that is `notable`. A small one beats the median, or has the right
# class.
miss_sizes <- function(outcome, scale) {
  UseMethod("miss_sizes")
}

#' @export
miss_sizes.whylm_outcome <- function(outcome, scale) {
  scale * c(usual = 1, small = stats::qnorm(0.75), notable = 0.5)
}

#' @export
miss_sizes.whylm_classes <- function(outcome, scale) {
  c(usual = 0.5, small = 0.5, notable = 0.15)
}

describe_chance <- function(study, evidence, row, i) {
  share <- 1 - exp(-evidence$chance_left[[i]])
  fit <- study$reference
  relative <- fit$scale[[row]] / mean(fit$scale[fit$counted])
  allowances <- c(
    if (abs(log(relative)) > log(1.25)) {
      paste("noise", format_number(relative, 2), "times the usual at such rows")
    },
    if (has_heavy_tail(study, fit, evidence$z[[i]])) {
      paste("the", study$record$rows_name, "errors' heavy tails")
    }
  )
  sentence(
    "In any %s, chance would give a miss as bad %s of the time.%s",
    count_of(study$among, "row"),
    if (share < 0.01) {
      "less than 1%"
    } else if (share > 0.9) {
      "most"
    } else {
      format_percent(share)
    },
    if (length(allowances) > 0) {
      paste0(" That allows for ", and_list(allowances), ".")
    }
  )
}
