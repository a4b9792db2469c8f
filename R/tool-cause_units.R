# Some rows of a column are in other units.

# Fewer rows than this are so many slips of the hand.
fewest_in_units <- 3

# Scoring a proposal fits its column again, so only the clearest are scored.
most_unit_proposals <- 4
least_screened_gain <- 3

# mend() converts rows unasked if no more sound ones than this are expected
# among them.
most_strays <- 0.1

# Units change with a site, a batch or a date. Rows that another measurement
# picks out are this much less likely to have other units than to differ.
measured_source_odds <- 0.01

find_units <- function(study) {
  factors <- factor_conversions()
  typed <- typed_conversions()
  proposals <- join_lists(lapply(seq_along(study$numeric), function(column) {
    x <- study$cells$values[, column]
    list(
      digit_proposal(x, column, with_degrees(typed, x)),
      shift_proposal(study, column, with_degrees(factors, x))
    )
  }))
  proposals <- without_nulls(proposals)
  clearest <- top_positions(field_of(proposals, "gain"), most_unit_proposals)
  found <- lapply(proposals[clearest], scored_units, study)
  found <- found[top_positions(field_of(found, "log_odds"))]
  found <- Filter(function(x) x$log_odds > least_log_odds, found)
  # One column's fault can show in another's misses, in the same rows.
  findings <- list()
  for (units in found[!duplicated(field_of(found, "column"))]) {
    taken <- unlist(lapply(findings, `[[`, "rows"))
    if (mean(units$rows %in% taken) < 0.5 || units$log_odds > sure_log_odds) {
      findings <- c(findings, list(units_finding(study, units)))
    }
  }
  findings
}

# The rows that miss most, and that some conversion would make ordinary.
shift_proposal <- function(study, column, conversions) {
  best <- core_screen_conversions(study$cells$scorer, column, conversions)
  if (length(best$rows) >= 2 && best$gain > least_screened_gain) {
    c(best, list(column = column, conversions = conversions))
  }
}

on_grid <- function(x, step) {
  abs(x / step - round(x / step)) < 1e-6
}

# A conversion leaves its mark: values with more decimals than most of their
# column, which lose them again when it is undone.
digit_proposal <- function(x, column, conversions) {
  known <- which(is.finite(x) & x != 0)
  sample <- x[known[thin(length(known), 500)]]
  steps <- 10^(3:-4)
  shares <- vapply(steps, function(step) mean(on_grid(sample, step)), 0)
  for (step in steps[which(shares > 0.5 & !duplicated(shares))]) {
    rows <- known[!on_grid(x[known], step)]
    values <- unique(x[rows])
    values <- values[thin(length(values), 30)]
    undone <- outer(conversions$slope, values) + conversions$offset
    marked <- rowSums(on_grid(undone, step))
    if (max(marked) > max(length(values) / 2, 1)) {
      conversion <- conversions[which.max(marked), ]
      rows <- rows[on_grid(converted(conversion, x[rows]), step)]
      return(list(
        gain = Inf,
        rows = rows,
        column = column,
        conversions = conversion
      ))
    }
  }
}

# The proposal with the `rows` that the scorer settles on and their `log_odds`.
# Rows that share a `source`, or form a run, may also be a population of their
# own, and are scored again as that.
scored_units <- function(proposal, study) {
  score <- function(rows, labelled) {
    found <- core_score_conversions(
      study$cells$scorer,
      proposal$column,
      proposal$conversions,
      rows,
      labelled
    )
    found$conversion <- proposal$conversions[found$at, ]
    found$log_odds <- found$score + log_prior("units", found$conversion$share)
    c(found, column = proposal$column)
  }
  found <- score(proposal$rows, FALSE)
  if (length(found$rows) < fewest_in_units) {
    return(replace(
      found,
      "log_odds",
      if (!is_decimal_slip(found)) -Inf else found$log_odds
    ))
  }
  x <- study$cells$values[, proposal$column]
  skipped <- c(study$numeric[[proposal$column]], study$response)
  source <- describing_rule(study, seq_along(x) %in% found$rows, skipped)
  if (is_measurement(study$data[[c(source$name, "")[[1]]]])) {
    own <- score(found$rows, TRUE)$log_odds + log(measured_source_odds)
    found$log_odds <- min(found$log_odds, own)
  } else if (!is.null(source)) {
    inside <- rule_rows(source$rule, study$data, length(x))
    labelled <- score(which(inside & converted(found$conversion, x) != x), TRUE)
    # A rule that is only near the rows would convert sound ones too.
    if (
      setequal(labelled$rows, found$rows) || labelled$log_odds > found$log_odds
    ) {
      return(c(labelled, source = source$rule))
    }
    found$log_odds <- min(found$log_odds, score(found$rows, TRUE)$log_odds)
  }
  found
}

is_measurement <- function(x) {
  is.numeric(x) && any(x != round(x), na.rm = TRUE)
}

is_decimal_slip <- function(found) {
  length(found$rows) < fewest_in_units + 1 &&
    on_grid(log10(found$conversion$slope), 1)
}

units_finding <- function(study, found) {
  name <- study$numeric[[found$column]]
  rows <- as.integer(found$rows)
  x <- as.double(study$data[[name]])
  conversion <- found$conversion
  values <- converted(conversion, x[rows])
  if (is_decimal_slip(found)) {
    return(typo_finding(
      study,
      list(
        row = rows,
        column = found$column,
        value = signif(values, 15),
        slip = "a slipped decimal point",
        log_odds = found$log_odds
      )
    ))
  }
  # A cut needs no other column, and never converts a value twice.
  cut <- parting_rule(name, x, rows, values)
  rule <- found[["source"]] %||% cut
  scored_finding(
    "units",
    name,
    rows,
    sentence(
      "%s seems to be in other units in %s%s: it is %s.",
      name,
      count_of(
        if (is.null(rule)) length(rows) else rule_count(study, rule),
        "row"
      ),
      if (!is.null(rule)) paste0(", those with ", rule),
      describe_conversion(conversion)
    ),
    log_odds = found$log_odds,
    # Without a rule, rows beyond the sample would be left as they are.
    sure = found$strays < most_strays && (!is.null(rule) || study$share == 1),
    rule = rule,
    said = sentence(
      "%s = %s seems to be in other units, %s; as %s it fits the rest.",
      name,
      format_values(x[rows]),
      describe_conversion(conversion),
      format_values(values)
    ),
    repair = list(
      rows = rows,
      values = setNames(list(values), name),
      rule = cut %||% rule,
      code = conversion_code(conversion, name_code(name))
    ),
    plot = column_picture(name, rows)
  )
}

# A cut with the `rows` on one side, and on the other the rest and the rows'
# converted `values`. It lies well inside the gap, so new rows can be read by
# it.
parting_rule <- function(name, x, rows, values) {
  large <- mean(x[rows]) > mean(values)
  sound <- c(x[-rows], values)
  # Zero is zero in any units.
  sound <- sound[is.finite(sound) & sound != 0]
  ends <- if (large) {
    c(max(sound), min(x[rows]))
  } else {
    c(max(x[rows]), min(sound))
  }
  if (ends[[1]] < ends[[2]]) {
    middle <- if (ends[[1]] > 0) sqrt(prod(ends)) else mean(ends)
    cuts <- signif(middle, 1:15)
    cut <- cuts[abs(cuts - middle) < min(abs(ends - middle)) / 2][[1]]
    rule <- paste(name_code(name), if (large) ">" else "<", number_code(cut))
    if (large || any(x[rows] <= 0)) {
      rule
    } else {
      paste(name_code(name), "> 0 &", rule)
    }
  }
}
