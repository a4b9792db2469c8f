# What several rows have in common, in any column, that few other rows have.

shared_traits <- function(study, rows) {
  if (length(rows) < 2) {
    return(NULL)
  }
  columns <- Filter(is_plain_column, study$data)
  columns <- columns[setdiff(names(columns), study$record$spec$uses[[1]])]
  typical <- typical_rows(study$record)
  traits <- without_nulls(Map(
    function(x, name) shared_trait(x[rows], study$whole[[name]][typical], name),
    columns,
    names(columns)
  ))
  traits <- Filter(
    function(trait) trait$p < min(0.01, 0.1 / length(columns)),
    traits
  )
  traits <- traits[order(field_of(traits, "p"))]
  # Extreme numbers come in flocks, and would crowd out the labels.
  ranked <- field_of(traits, "ranked", NA)
  vapply(
    unname(c(head(traits[!ranked], 4), head(traits[ranked], 3))),
    function(trait) {
      sentence(
        "%s %s, as %s of the %s.",
        if (trait$hits == length(rows)) {
          if (length(rows) == 2) {
            "Both have"
          } else {
            paste("All", format_count(length(rows)), "have")
          }
        } else {
          paste(
            format_count(trait$hits),
            "of the",
            format_count(length(rows)),
            "have"
          )
        },
        trait$text,
        paste(
          if (trait$count == 1) "does" else "do",
          format_count(trait$count)
        ),
        count_of(length(typical), typical_row_noun(study$record))
      )
    },
    ""
  )
}

# The commonest of `values`, or the end of the column `all` that holds them,
# whichever chance is less likely to give. At least three in four must have it.
shared_trait <- function(values, all, name) {
  needed <- max(ceiling(0.75 * length(values)), 2)
  trait <- function(test, value, ranked) {
    if (is.factor(value)) {
      value <- as.character(value)
      all <- as.character(all)
    }
    hits <- sum(match.fun(test)(values, value), na.rm = TRUE)
    count <- sum(match.fun(test)(all, value), na.rm = TRUE)
    shown <- if (is.numeric(value)) {
      number_code(signif(value, 7))
    } else {
      format(value)
    }
    list(
      text = paste(name, sub("==", "=", test, fixed = TRUE), shown),
      hits = hits,
      count = count,
      ranked = ranked,
      p = (1 + 3 * ranked) *
        stats::pbinom(
          hits - 1,
          length(values),
          max(count, 1) / length(all),
          lower.tail = FALSE
        )
    )
  }
  known <- values[!is.na(values)]
  if (length(known) < needed) {
    return(NULL)
  }
  counts <- tabulate(match(known, known))
  options <- without_nulls(c(
    list(
      if (max(counts) >= needed) trait("==", known[which.max(counts)], FALSE)
    ),
    if (!is_categorical(known)) {
      list(
        trait(">=", sort(known, decreasing = TRUE)[needed], TRUE),
        trait("<=", sort(known)[needed], TRUE)
      )
    }
  ))
  if (length(options) > 0) options[[which.min(field_of(options, "p"))]]
}
