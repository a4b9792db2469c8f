# Recorded classes that are too unlikely for bad luck.

find_wrong_labels <- function(study) {
  if (study$graded) {
    return(NULL)
  }
  fit <- study$reference
  rows <- which(study$live & !study$settled & abs(fit$z) > 2.5)
  rows <- rows[order(-abs(fit$z[rows]))]
  share <- miss_probability(study, fit, fit$z[rows])
  expected <- share * max(sum(study$live), study$record$block$rows)
  # The chance of so many such misses, where `expected` are due.
  p <- stats::ppois(seq_along(rows) - 1, expected, lower.tail = FALSE)
  clear <- which(p < 0.03 & expected < 0.25 * seq_along(rows))
  asked <- rows %in% study$asked & share * study$among < 0.05
  chosen <- seq_along(rows) <= max(clear, 0) | asked
  rows <- rows[chosen]
  if (length(rows) == 0) {
    return(NULL)
  }
  outcome <- study$record$outcome
  likelihood <- exp(-fit$z[rows]^2 / 2)
  list(new_finding(
    "wrong label",
    study$response,
    rows,
    sentence(
      "The recorded %s is very unlikely in %s: the other rows give it at most
       a %s chance. The number due by luck alone is about %s.",
      study$response,
      describe_rows(study, rows),
      format_chance(max(likelihood)),
      format_number(max(signif(expected[chosen], 1), 0.001))
    ),
    3 * min(p),
    said = sentence(
      "%s looks mislabelled: the other rows give \"%s\" a %s chance here.",
      study$response,
      outcome$labels[1 + study$y[rows]],
      format_chance(likelihood)
    ),
    repair = list(rows = rows),
    edit = drop_rows_code,
    plot = column_picture(study, NULL, rows)
  ))
}

format_chance <- function(p) {
  paste0(format_number(100 * pmax(signif(p, 1), 1e-6)), "%")
}
