# Rows that are plausible, but beyond the training data.

# A value is well outside once it is this share of the range beyond it.
outside_share <- 0.15

# For each ordered predictor, its training range on the mended data, and which
# rows lie well outside. A row's own value does not count towards its range.
training_ranges <- function(study) {
  own <- !is.na(study$own)
  columns <- Filter(Negate(is_categorical), study$data[study$predictors])
  without_nulls(lapply(columns, function(x) {
    values <- as.double(x)
    seen <- values[own & is.finite(values)]
    if (length(seen) < 3) {
      return(NULL)
    }
    least <- seen[core_largest_values(seen, 1L, -1, 2L)]
    most <- seen[core_largest_values(seen, 1L, 1, 2L)]
    low <- least[1 + (own & values == least[[1]])]
    high <- most[1 + (own & values == most[[1]])]
    beyond <- pmax(low - values, values - high) / (high - low)
    list(low = low, high = high, beyond = replace(beyond, is.na(beyond), 0))
  }))
}

describe_outside <- function(study, name, range, rows) {
  x <- study$data[[name]]
  limit <- function(values) {
    format_values(`attributes<-`(values[rows], attributes(unname(x[0]))))
  }
  sentence(
    "%s = %s is well outside the %s range, %s to %s.",
    name,
    format_values(x[rows]),
    study$record$rows_name,
    limit(range$low),
    limit(range$high)
  )
}

find_extrapolation <- function(study) {
  ranges <- if (!is.null(study$new)) training_ranges(study)
  if (length(ranges) == 0) {
    return(NULL)
  }
  beyond <- vapply(ranges, `[[`, study$weights, "beyond")
  furthest <- max.col(beyond, "first")
  outside <- which(
    rowSums(beyond > outside_share) > 0 & is.na(study$own) & !study$settled
  )
  lapply(unname(split(outside, furthest[outside])), function(rows) {
    name <- names(ranges)[[furthest[[rows[[1]]]]]]
    said <- describe_outside(study, name, ranges[[name]], rows)
    new_finding(
      "extrapolation",
      name,
      rows,
      sentence(
        "The model has seen nothing like %s of the new data. In row %s, %s",
        count_of(length(rows), "row"),
        study_row_names(study, rows[[1]]),
        said[[1]]
      ),
      said = said,
      repair = list(rows = rows, remove = TRUE),
      plot = column_picture(name, rows)
    )
  })
}
