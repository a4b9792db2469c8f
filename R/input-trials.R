# Folds for a table of counts. To hold out a row whole would be to hold out
# every trial like it, or to choose the held-out trials by their outcome.

# Beyond this, a row is too small a part of a table to be missed.
most_dealt_rows <- 10000

# Up to this many trials are dealt one by one, into folds of even size.
most_single_trials <- 1e5

is_count_table <- function(spec, block, family) {
  counted <- has_whole_trials(spec, block, family)
  if (!counted || !is.null(block$trials) || !all(block$y %in% 0:1)) {
    return(counted)
  }
  # Weights that stress some cases are no counts: a case in several folds would
  # predict itself. In a table, the two classes of a cell each have a row.
  cells <- core_multiply(design_view(spec, block), sin(seq_along(spec$names)))
  mean(cells %in% intersect(cells[block$y == 0], cells[block$y == 1])) > 0.25
}

has_whole_trials <- function(spec, block, family) {
  weights <- block$weights
  whole <- function(x) all(abs(x - round(x)) < 1e-7)
  identical(family$family, "binomial") &&
    block$rows <= most_dealt_rows &&
    !identical(spec[["weight_kind"]], "importance") &&
    any(weights > 1) &&
    whole(c(weights, weights * block$y))
}

# The `successes` and `trials` of each `row` in each of `count` random folds.
deal_trials <- function(count, block) {
  rows <- seq_len(block$rows)
  successes <- round(block$weights * block$y)
  left <- c(successes, round(block$weights) - successes)
  if (sum(left) <= most_single_trials) {
    cells <- rep(seq_along(left), left)
    folds <- random_folds(count, length(cells), cells <= block$rows)
    shares <- tabulate(cells + length(left) * (folds - 1), length(left) * count)
    dim(shares) <- c(length(left), count)
  } else {
    shares <- matrix(0, length(left), count)
    for (fold in seq_len(count)) {
      shares[, fold] <- stats::rbinom(
        length(left),
        left,
        1 / (count - fold + 1)
      )
      left <- left - shares[, fold]
    }
  }
  successes <- shares[rows, , drop = FALSE]
  trials <- successes + shares[-rows, , drop = FALSE]
  used <- trials > 0
  new_data_frame(
    list(
      row = row(trials)[used],
      fold = col(trials)[used],
      successes = as.double(successes[used]),
      trials = as.double(trials[used])
    ),
    class = "whylm_dealt"
  )
}

# The block with a row for each row's part in each fold.
dealt_rows <- function(block, dealt) {
  amend_block(
    take_block_rows(block, dealt$row),
    y = dealt$successes / dealt$trials,
    weights = dealt$trials,
    trials = dealt$trials,
    folds = dealt$fold
  )
}

# A row for the successes and one for the failures, so that a fold's deviance is
# that of its single trials.
by_outcome <- function(block) {
  counts <- round(block$weights * c(block$y, 1 - block$y))
  used <- which(counts > 0)
  amend_block(
    take_block_rows(block, rep(seq_len(block$rows), 2)[used]),
    y = as.double(used <= block$rows),
    weights = counts[used],
    trials = counts[used]
  )
}

# `folds` has one for each row, or is from deal_trials().
with_folds <- function(block, folds) {
  if (is.data.frame(folds)) {
    dealt_rows(block, folds)
  } else {
    amend_block(block, folds = folds)
  }
}
