# Two columns exchanged in a row.

# A cell has a partner in every column, so a wide table tries only its oddest.
most_swaps <- 20000

swap_options <- function(study, cells) {
  values <- study$cells$values
  count <- ncol(values)
  oddness <- abs(study$cells$z[cbind(cells$row, cells$column)])
  oddest <- top_positions(oddness, most_swaps %/% max(count, 1))
  cells <- cells[seq_along(oddness) %in% oddest | cells$row %in% study$asked, ]
  rows <- rep(cells$row, count)
  own <- rep(cells$column, count)
  other <- rep(seq_len(count), each = nrow(cells))
  first <- pmin(own, other)
  second <- pmax(own, other)
  kept <- which(
    values[cbind(rows, first)] != values[cbind(rows, second)] &
      !duplicated((rows * as.double(count) + first) * count + second)
  )
  scorer <- study$cells$scorer
  new_options(
    "swapped",
    rows[kept],
    first[kept],
    core_score_swaps(scorer, rows[kept], first[kept], second[kept]) +
      log_prior("swapped", 1 / max(count - 1, 1) / rows_at_risk(study)),
    NA_real_,
    "",
    second[kept]
  )
}

swap_finding <- function(study, options) {
  names <- study$numeric[c(options$column[[1]], options$second[[1]])]
  rows <- options$row
  given <- lapply(study$data[names], `[`, rows)
  values <- setNames(rev(given), names)
  said <- sentence(
    "%s = %s and %s = %s look exchanged; the other way round the row is
     ordinary.",
    names[[1]],
    format_values(given[[1]]),
    names[[2]],
    format_values(given[[2]])
  )
  scored_finding(
    "swapped",
    names,
    rows,
    sentence(
      "In %s, %s",
      describe_rows(study, rows),
      if (length(rows) == 1) {
        said
      } else {
        paste(and_list(names), "look exchanged.")
      }
    ),
    log_odds = options$log_odds,
    said = said,
    repair = list(rows = rows, values = values),
    plot = function(study) {
      new_picture(
        study$data[[names[[1]]]],
        study$data[[names[[2]]]],
        names,
        rows
      )
    }
  )
}
