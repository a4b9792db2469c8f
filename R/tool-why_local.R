# Rows that err together, once every finding is mended: those most like an asked
# row, and those beside it.

# For each of the study's `rows`, its `neighbours` in the record, and as
# `accounts` what they lead one to expect, if that is beyond chance.
local_evidence <- function(found, rows) {
  study <- found$study
  y <- if (isTRUE(study$logged)) exp(study$y) else study$y
  errors <- y - held_predictions(study, found$fit)
  pool <- which(found$fit$w > 0 & !found$fit$alone & !is.na(study$own))
  nearest <- nearest_rows(found$mended, pool, rows)
  adjacent <- adjacent_shifts(study, errors, pool, rows)
  usual <- stats::sd(errors[pool])
  accounts <- lapply(seq_along(rows), function(i) {
    near <- errors[nearest[[i]]]
    independent <- length(unique(study$groups[nearest[[i]]] %||% nearest[[i]]))
    z <- mean(near) / max(stats::sd(near), usual) * sqrt(independent)
    without_nulls(list(
      if (!is.null(adjacent)) {
        local_account(
          "time",
          adjacent$shifts[[i]],
          sentence(
            "Adjacent rows' errors have correlation %s, and those beside this
             row point the same way.",
            sprintf("%.2f", adjacent$rho)
          )
        )
      },
      if (isTRUE(abs(z) > 3.3)) {
        local_account(
          "subgroup",
          mean(near),
          sentence(
            "The %s most similar %s rows are predicted too %s, by more than
             chance.",
            length(near),
            study$record$rows_name,
            if (z > 0) "low" else "high"
          )
        )
      }
    ))
  })
  list(
    neighbours = lapply(nearest, function(near) study$own[near]),
    accounts = accounts
  )
}

local_account <- function(cause, shift, evidence) {
  list(
    cause = cause,
    variable = NA_character_,
    shift = shift,
    evidence = evidence
  )
}

nearest_rows <- function(study, pool, rows) {
  pool <- pool[thin(
    length(pool),
    max(2000, 2e9 / length(rows) / ncol(study$x))
  )]
  count <- min(max(round(length(pool) / 20), 8), 40, length(pool) - 1)
  if (count < 1) {
    return(rep(list(integer()), length(rows)))
  }
  x <- study$x[pool, , drop = FALSE]
  means <- colMeans(x)
  spreads <- sqrt(pmax(colMeans(x^2) - means^2, 0))
  # An indicator's spread would make a rare level count for too much.
  indicator <- colSums(x != 0 & abs(x) != 1) == 0
  scales <- ifelse(indicator | spreads == 0, 1.5, 1 / spreads)
  nearest <- core_nearest_rows(
    x,
    scales,
    t(study$x[rows, , drop = FALSE]),
    count + 1
  )
  nearest <- matrix(pool[nearest], count + 1)
  lapply(seq_along(rows), function(i) {
    head(setdiff(nearest[, i], rows[[i]]), count)
  })
}

# If adjacent rows' errors are clearly correlated, the error that each row's two
# neighbours lead one to expect. Sorting by the response causes such a
# correlation, and means nothing.
adjacent_shifts <- function(study, errors, pool, rows) {
  record <- study$record
  if (is_excerpt(record)) {
    return(NULL)
  }
  errors <- if (study$share < 1) {
    record$errors
  } else {
    replace(numeric(record$block$rows), study$own[pool], errors[pool])
  }
  errors[is.na(errors)] <- 0
  rho <- lag_correlation(errors)
  steps <- diff(record$block$y)
  sorted <- max(mean(steps >= 0), mean(steps <= 0)) > 0.9
  if (isTRUE(rho > max(0.3, 4 / sqrt(length(errors)))) && !sorted) {
    beside <- c(0, errors)[study$own[rows]] + c(errors, 0)[study$own[rows] + 1]
    list(
      rho = rho,
      shifts = replace(beside, is.na(beside), 0) * rho / (1 + rho^2)
    )
  }
}
