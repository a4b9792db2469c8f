# A number that stands for "unknown".

# The values that people write for "unknown", and the share of all codes that
# each has.
known_codes <- local({
  nines <- 10^(1:10) - 1
  long <- nines[-1]
  others <- c(
    long - 1,
    long - 2,
    long[-1] / 9 * 8,
    long[-1] / 9 * 7,
    signif(outer(long[1:4], c(0.9, 0.99, 0.999), `+`), 12)
  )
  kinds <- list(
    list(0, 0.12),
    list(-1, 0.1),
    list(c(-nines, long[-1]), 0.08),
    list(99, 0.008),
    list(c(others, -others, -88, -77), 0.005)
  )
  do.call(
    rbind,
    lapply(kinds, function(x) data.frame(value = x[[1]], share = x[[2]]))
  )
})

code_shares <- function(x) {
  c(known_codes$share, 0)[match(x, known_codes$value, nrow(known_codes) + 1)]
}

# With fewer values, a column is a rating, and each is one of its grades.
fewest_coded_values <- 4

# A code belongs to a source, so it is this much likelier where only the new
# rows have it.
new_source_odds <- 20

# Each possible `code` of the scorer's `column`, whose values are `x`, with its
# `log_odds`. Some rows may be `fresh`, and not the model's own.
scored_codes <- function(scorer, column, x, fresh, wanted = NULL) {
  values <- if (any(x %in% known_codes$value)) sort(unique(x[is.finite(x)]))
  # A code that lies among the other values cannot be told from them.
  ends <- unique(c(head(values, 3), utils::tail(values, 3)))
  codes <- as.double(ends[
    code_shares(ends) > 0 & length(values) >= fewest_coded_values
  ])
  # No one would write -1 for a gap in a column that has other negative values.
  signed <- any(values < 0 & !values %in% codes)
  codes <- setdiff(codes, if (signed) -1)
  outer <- codes[codes < 0 & !signed | abs(codes) > 90]
  codes <- intersect(codes, wanted %||% codes)
  log_odds <- vapply(
    codes,
    function(code) {
      core_score_code(scorer, column, code, outer) +
        log(new_source_odds) * (all(fresh[x %in% code]) && sum(x %in% code) > 1)
    },
    0
  )
  list(
    code = codes,
    log_odds = log_odds + log_prior("missing code", code_shares(codes))
  )
}

study_codes <- function(study, column, wanted) {
  x <- study$cells$values[, column]
  # A count of zero is what such a family expects.
  if (study$numeric[[column]] == study$response && !is_additive(study)) {
    wanted <- setdiff(wanted, 0)
  }
  scored_codes(study$cells$scorer, column, x, is.na(study$own), wanted)
}

find_missing_codes <- function(study) {
  lapply(seq_along(study$numeric), function(column) {
    x <- study$cells$values[, column]
    scored <- study_codes(study, column, known_codes$value)
    found <- scored$log_odds > least_log_odds
    # A lone code competes with the other slips of its row.
    if (sum(x %in% scored$code[found]) > 1) {
      code_finding(study, column, scored$code[found], scored$log_odds[found])
    }
  })
}

lone_code_options <- function(study, cells) {
  given <- study$cells$values[cbind(cells$row, cells$column)]
  kept <- which(code_shares(given) > 0)
  log_odds <- vapply(
    kept,
    function(k) {
      lone <- sum(study$cells$values[, cells$column[[k]]] %in% given[[k]]) == 1
      scored <- if (lone) study_codes(study, cells$column[[k]], given[[k]])
      max(scored$log_odds, -Inf)
    },
    0
  )
  new_options(
    "missing code",
    cells$row[kept],
    cells$column[kept],
    log_odds,
    given[kept],
    "",
    NA_integer_
  )
}

code_finding <- function(study, column, codes, log_odds) {
  name <- study$numeric[[column]]
  x <- study$data[[name]]
  rows <- which(x %in% codes)
  rule <- value_rule(name, codes)
  rest <- format_values(range(x[-rows], na.rm = TRUE))
  scored_finding(
    "missing code",
    name,
    rows,
    sentence(
      "%s is %s in %s, which looks like a code for \"unknown\". Its other
       values run from %s to %s.",
      name,
      paste(format_values(codes), collapse = " or "),
      count_of(rule_count(study, rule), "row"),
      rest[[1]],
      rest[[2]]
    ),
    log_odds = log_odds,
    rule = rule,
    said = sentence(
      "%s = %s looks like a code for \"unknown\", and not a measurement.",
      name,
      format_values(x[rows])
    ),
    repair = list(
      rows = rows,
      values = setNames(list(NA), name),
      rule = rule,
      code = "NA"
    ),
    plot = column_picture(name, rows)
  )
}
