# The findings of an audit, ranked and as the columns of its table.

# An audit's columns, with each finding's `repairs` and `pictures`.
finding_table <- function(findings, repairs, study, model) {
  text <- function(name) {
    text <- vapply(findings, function(x) x[[name]] %||% NA_character_, "")
    with_response_name(text, study$record$spec)
  }
  rows <- lapply(findings, finding_row_names, study)
  list(
    cause = text("cause"),
    variable = text("variable"),
    rule = text("rule"),
    n = as_count(as.double(Map(finding_count, findings, rows, list(study)))),
    rows = rows,
    gain = field_of(findings, "gain"),
    p_adjusted = field_of(findings, "p"),
    fix = character(length(findings)),
    evidence = text("evidence"),
    kind = field_of(causes()[text("cause")], "kind", ""),
    sure = field_of(findings, "sure", NA) &
      vapply(repairs, can_mend, NA, model),
    repairs = repairs,
    pictures = lapply(findings, `[[`, "plot")
  )
}

# The table, ranked by how far each finding moves the effect. A term or a filled
# gap would change what the effect means, so neither is sure.
with_effect <- function(table, model, data, effect) {
  effects <- mended_effects(model, table$repairs, data, effect)
  table$sure <- table$sure &
    table$kind != "prediction" &
    table$cause != "missing rows"
  table <- c(table, effects[c("estimate", "conf_low", "conf_high")])
  lapply(table, `[`, order(-effects$moves))
}

# Leaks and a shift come first, and unused columns last. A fault of the family
# comes before the terms, and one of standard errors after them. Terms that were
# found after a log of the response assume it, so it ranks no lower than they
# do.
ranked_findings <- function(findings, study) {
  causes <- field_of(findings, "cause", "")
  gains <- field_of(findings, "gain")
  # A fault that hides error has no gain, and ranks by the rows that it touches.
  touched <- vapply(findings, function(x) length(x$dropped %||% x$rows), 0)
  gains[is.na(gains)] <- (touched / length(study$y) / 2)[is.na(gains)]
  logged <- cumsum(causes == "scale") > 0
  gains[causes == "scale"] <- max(gains[logged], 0)
  kinds <- field_of(causes()[causes], "kind", "")
  gains[kinds == "inference"] <- 0
  sure_data <- kinds == "data" &
    vapply(findings, function(x) isTRUE(x$sure), NA)
  # Two classes are studied by a logit, so their other findings stand.
  of_family <- causes %in%
    c(meaning_causes, "overdispersion") &
    is.null(study$outcome$labels)
  findings[order(
    causes != "leak",
    causes != "shift",
    !(sure_data & any(of_family)),
    !of_family,
    causes == "omitted",
    kinds == "inference",
    -gains
  )]
}

# A rule speaks for rows that the study did not take in, too.
finding_row_names <- function(finding, study) {
  count <- study$record$block$rows
  places <- finding$everywhere
  tally <- finding_tally(finding, study)
  if (!is.null(tally)) {
    fresh <- finding$rows[is.na(study$own[finding$rows])]
    return(c(tally$names, study_row_names(study, sort(fresh))))
  }
  if (is.null(places) && !is.null(finding$rule) && study$share < 1) {
    fresh <- study$fresh[finding$rows]
    places <- c(
      which(rule_rows(finding$rule, study$whole, count)),
      count + fresh[!is.na(fresh)]
    )
  }
  finding$dropped %||%
    if (is.null(places)) {
      study_row_names(study, sort(finding$rows))
    } else {
      as.character(c(study$record$block$row_names, study$new$row_names)[places])
    }
}

finding_tally <- function(finding, study) {
  if (!is.null(finding$rule) && is.null(finding$dropped)) {
    population_tally(study$record, finding$rule)
  }
}

# A source's finding may have more rows than `names`.
finding_count <- function(finding, names, study) {
  tally <- finding_tally(finding, study)
  finding[["count"]] %||%
    (length(names) + sum(tally$count, -length(tally$names)))
}
