# A row holds the sums or the means of other rows.

# Each kind's share of such rows.
total_shares <- c(sums = 0.5, means = 0.3, subtotals = 0.2)

# Only so many of the largest rows are tried as subtotals.
most_subtotals <- 100

# This many columns say which rows to score.
most_compared_columns <- 8

find_total_rows <- function(study) {
  own <- which(!is.na(study$own))
  if (length(study$numeric) < 2) {
    return(NULL)
  }
  table <- table_as_given(study)
  options <- subtotal_options(study, table)
  sums <- likely_totals(study, options)
  table <- without_totals(table, sums$rows)
  # A table may end with both sums and means, and neither counts the other.
  whole <- likely_totals(study, whole_options(study, table, own, "sums"))
  sums <- Map(c, sums, whole)
  table <- without_totals(table, sums$rows)
  own <- setdiff(own, sums$rows)
  means <- likely_totals(study, whole_options(study, table, own, "means"))
  list(total_finding(study, sums, "sums"), total_finding(study, means, "means"))
}

without_totals <- function(table, rows) {
  if (length(rows) > 0) {
    table$values[table$places[rows], ] <- NA
  }
  table
}

# The numeric columns as they were given, with rows that the fit dropped. It has
# the `places` of the study's rows, the `steps` that columns are rounded to, and
# the totals of a source's rows `outside` it.
table_as_given <- function(study) {
  source <- study$source
  if (!all(study$numeric %in% names(source$data))) {
    source <- list(data = study$whole, rows = seq_len(nrow(study$whole)))
  }
  columns <- lapply(.subset(source$data, study$numeric), function(x) {
    as.double(by_value(x))
  })
  list(
    values = new_data_frame(columns),
    outside = outside_totals(study$record, columns),
    places = source$rows[study$own],
    steps = core_column_steps(study$cells$scorer)
  )
}

# The `row` holds the `expected` figures, each made from `count` rounded ones.
new_total <- function(row, expected, count, table, share) {
  rounding <- table$steps * pmax(sqrt(count) / 2, 0.5)
  tolerances <- pmax(rounding, 1e-9 * abs(expected), na.rm = TRUE)
  list(row = row, expected = expected, tolerances = tolerances, share = share)
}

# The row that comes nearest to the sums or means of all the others.
whole_options <- function(study, table, rows, kind) {
  sums <- vapply(table$values, sum, 0, na.rm = TRUE) + table$outside$sums
  counts <- table$outside$counts +
    vapply(
      table$values,
      function(x) if (anyNA(x)) sum(!is.na(x)) else length(x),
      0
    )
  values <- study$cells$values[rows, , drop = FALSE]
  # With the row itself among them, that is half the sum, or the same mean.
  wanted <- if (kind == "sums") sums / 2 else sums / counts
  some <- thin(length(wanted), most_compared_columns)
  gaps <- abs(
    values[, some, drop = FALSE] - rep(wanted[some], each = length(rows))
  )
  scaled <- gaps / rep(colMeans(gaps, na.rm = TRUE), each = length(rows))
  nearness <- -rowSums(log(scaled + 1e-3), na.rm = TRUE)
  lapply(top_positions(nearness, 2), function(k) {
    others <- sums - values[k, ]
    count <- if (kind == "sums") counts else 1
    expected <- if (kind == "sums") others else others / (counts - 1)
    new_total(rows[[k]], expected, count, table, total_shares[[kind]])
  })
}

# Rows that are the sums of a run of rows just above them. A column without
# negative values shows how long the run is.
subtotal_options <- function(study, table) {
  values <- study$cells$values
  amounts <- which(colSums(values < 0, na.rm = TRUE) == 0)
  if (length(amounts) == 0 || nrow(table$values) > most_sampled) {
    return(NULL)
  }
  lead <- amounts[[which.max(
    colMeans(values, na.rm = TRUE)[amounts] / table$steps[amounts]
  )]]
  running <- vapply(
    table$values,
    function(x) c(0, cumsum(replace(x, !is.finite(x), 0))),
    numeric(nrow(table$values) + 1)
  )
  rows <- top_positions(values[, lead] * !is.na(study$own), most_subtotals)
  ends <- table$places[rows]
  before <- running[ends, lead] - values[rows, lead]
  starts <- findInterval(
    before + table$steps[[lead]] / 2,
    cummax(running[, lead])
  )
  starts[starts == 0] <- NA
  close <- abs(running[starts, lead] - before) < table$steps[[lead]] / 2
  lapply(which(close & ends - starts >= 3), function(k) {
    count <- ends[[k]] - starts[[k]]
    new_total(
      rows[[k]],
      running[ends[[k]], ] - running[starts[[k]], ],
      0,
      table,
      # Any longer run would have done, and each would have been tried.
      total_shares[["subtotals"]] / count^2
    )
  })
}

likely_totals <- function(study, options) {
  log_odds <- vapply(
    options,
    function(x) {
      core_score_total(study$cells$scorer, x$row, x$expected, x$tolerances) +
        log_prior("total row", x$share / rows_at_risk(study))
    },
    0
  )
  found <- which(log_odds > least_log_odds)
  list(rows = field_of(options[found], "row"), log_odds = log_odds[found])
}

total_finding <- function(study, found, kind) {
  rows <- sort(found$rows)
  if (length(rows) == 0) {
    return(NULL)
  }
  scored_finding(
    "total row",
    NULL,
    rows,
    sentence(
      "%s %s the %s of other rows, and not a case.",
      capitalise(describe_rows(study, rows)),
      if (length(rows) == 1) "holds" else "hold",
      kind
    ),
    log_odds = found$log_odds,
    said = sentence(
      "This row holds the %s of other rows, and is not a case.",
      kind
    ),
    repair = list(
      rows = rows,
      values = lapply(study$data[study$numeric], function(x) NA),
      remove = TRUE
    ),
    plot = column_picture(study$numeric[[1]], rows)
  )
}
