# One mistyped value. A swap and a lone code are rival accounts of such a row,
# so they are judged together.

# A cell is suspect this many standard deviations from what its row implies, or
# in a long table about as far as chance takes the furthest.
suspect_z <- function(rows) {
  max(3, sqrt(2 * log(rows)) - 0.5)
}

# Only so many of the oddest cells of each column get proposals.
most_suspects <- 12

find_slips <- function(study) {
  options <- slip_options(study, suspect_cells(study))
  options <- options[
    options$log_odds > least_log_odds & !options$slip %in% guessed_only,
  ]
  finding <- function(part) {
    switch(
      part$cause[[1]],
      typo = typo_finding(study, part),
      swapped = swap_finding(study, part),
      code_finding(study, part$column[[1]], part$value, part$log_odds)
    )
  }
  keys <- paste(options$cause, options$column, options$second)
  unname(lapply(split(options, keys), finding))
}

# The `row` and `column` of each, and whether it is `odd` in its row. The end of
# a column may leap from the rest without being so.
suspect_cells <- function(study) {
  least <- suspect_z(length(study$y))
  rows <- lapply(seq_along(study$numeric), function(j) {
    z <- abs(study$cells$z[, j]) * !study$settled
    rows <- union(top_positions(z, most_suspects), study$asked)
    x <- replace(study$cells$values[, j], study$settled, NA)
    ends <- c(top_positions(x, 1), top_positions(-x, 1))
    sort(union(rows[z[rows] > least], ends[z[ends] > 1]))
  })
  cells <- list(
    row = as.integer(unlist(rows)),
    column = rep(seq_along(rows), lengths(rows))
  )
  cells$odd <- abs(study$cells$z[do.call(cbind, cells)]) > least
  new_data_frame(cells)
}

# Each row's likeliest repair, with its `log_odds` against all the others.
slip_options <- function(
  study,
  cells,
  allowed = function(options) options$row > 0
) {
  options <- new_data_frame(Map(
    c,
    typo_options(study, cells),
    swap_options(study, cells[cells$odd, ]),
    lone_code_options(study, cells)
  ))
  options <- options[which(options$log_odds > guess_log_odds), ]
  options <- options[allowed(options), ]
  best <- lapply(split(options, options$row), best_option)
  do.call(rbind, c(list(options[0, ]), best))
}

# Some wrong or stray digit suits almost any outlier. So each is a rival and a
# guess, and never a finding.
guessed_only <- c("a wrong digit", "a stray digit")

# The slips of a hand. Each has its share of all slips, and gives what values
# were before it.
slips <- function() {
  slip <- function(words, share, undo) as.list(environment())
  point <- function(power, share) {
    slip("a slipped decimal point", share, function(x) signif(x * 10^power, 15))
  }
  edit <- function(words, share, pattern, replacement) {
    slip(words, share, function(x) {
      text <- sub(pattern, replacement, sprintf("%.10g", x))
      ifelse(signif(x, 10) == x, suppressWarnings(as.double(text)), NA)
    })
  }
  c(
    Map(point, c(-3:-1, 1:3), c(0.05, 0.15, 0.35, 0.15, 0.04, 0.02)),
    Map(edit, "a wrong digit", 0.005, "^(-?[0.]*)[1-9]", paste0("\\1", 1:9)),
    Map(
      edit,
      "a wrong digit",
      0.005,
      "^(-?[0.]*[1-9][.]?)[0-9]",
      paste0("\\1", 0:9)
    ),
    list(
      slip("a wrong sign", 0.05, `-`),
      edit(
        "swapped digits",
        0.03,
        "^(-?[0.]*)([1-9])([.]?)([1-9])",
        "\\1\\4\\3\\2"
      ),
      edit(
        "swapped digits",
        0.01,
        "^(-?[0.]*[1-9][.]?)([0-9])([.]?)([0-9])",
        "\\1\\4\\3\\2"
      ),
      edit("a doubled digit", 0.02, "^(-?[0-9]*?)([0-9])\\2", "\\1\\2"),
      edit("a stray digit", 0.002, "^(-?)[1-9]([1-9])", "\\1\\2")
    )
  )
}

typo_options <- function(study, cells) {
  given <- study$cells$values[cbind(cells$row, cells$column)]
  known <- slips()
  values <- unlist(lapply(unname(known), function(slip) slip$undo(given)))
  cell <- rep(seq_along(given), length(known))
  kind <- rep(seq_along(known), each = length(given))
  repeated <- duplicated(complex(real = cell, imaginary = values))
  kept <- which(values != given[cell] & values != 0 & !repeated)
  rows <- cells$row[cell[kept]]
  columns <- cells$column[cell[kept]]
  share <- field_of(known, "share")[kind[kept]] / rows_at_risk(study)
  new_options(
    "typo",
    rows,
    columns,
    core_score_slips(study$cells$scorer, rows, columns, values[kept]) +
      log_prior("typo", share),
    values[kept],
    field_of(known, "words", "")[kind[kept]],
    NA_integer_
  )
}

typo_finding <- function(study, options) {
  name <- study$numeric[[options$column[[1]]]]
  rows <- options$row
  said <- sentence(
    "%s = %s looks like %s; as %s the row is ordinary.",
    name,
    format_values(study$data[[name]][rows]),
    options$slip,
    format_values(options$value)
  )
  each <- paste0("In row ", study_row_names(study, rows), ", ", said)
  scored_finding(
    "typo",
    name,
    rows,
    paste(
      c(
        head(each, 3),
        if (length(rows) > 3) {
          paste0("In all, ", length(rows), " values look mistyped.")
        }
      ),
      collapse = " "
    ),
    log_odds = options$log_odds,
    said = said,
    repair = list(rows = rows, values = setNames(list(options$value), name)),
    plot = column_picture(name, rows)
  )
}

# For each of the study's `rows`, a repair that is possible and not proven, in
# words, or NA.
guessed_slips <- function(study, rows) {
  study$settled[] <- FALSE
  study <- amend_study(study, asked = rows)
  cells <- suspect_cells(study)
  values <- study$cells$values
  # A guess is a value like those that the column has.
  is_usual <- function(options) {
    vapply(
      seq_along(options$row),
      function(k) {
        others <- values[-options$row[[k]], options$column[[k]]]
        options$cause[[k]] == "typo" &&
          any(others <= options$value[[k]], na.rm = TRUE) &&
          any(others >= options$value[[k]], na.rm = TRUE)
      },
      NA
    )
  }
  options <- slip_options(study, cells[cells$row %in% rows, ], is_usual)
  words <- sentence(
    "One guess, which the data cannot confirm, is %s: %s = %s for %s.",
    options$slip,
    study$numeric[options$column],
    format_values(study$cells$values[cbind(options$row, options$column)]),
    format_values(options$value)
  )
  words[match(rows, options$row)]
}
