#' Which training rows drive this prediction?
#'
#' Gives the exact change in a prediction, or in a coefficient, when each
#' training row is deleted. It also looks for a small set of rows whose deletion
#' flips the sign, or the predicted class. The set is found greedily and
#' confirmed exactly, so a smaller one may exist.
#'
#' For a generalised linear model, a prediction is a probability or rate, and
#' changes are one-step approximations. Each target's eight largest are then
#' made exact by refitting, up to 40 in all, as is every flip.
#'
#' This assumes nothing about the noise. An influential row is not thereby
#' wrong, and deleting rows to get another answer is no analysis. Check those
#' rows for mistakes with [why()]; if they are sound, a flip that takes few rows
#' says that the result is fragile.
#'
#' @inheritParams diagnose
#' @param newdata A data frame with the row, or the few rows, to predict.
#' @param coefficient Instead of `newdata`, the names of coefficients.
#' @param most A whole number: the most rows to delete in search of a flip. The
#'   default is a fifth of the rows, up to 100.
#' @return An object with `value`, the predictions or coefficients, and `flip`,
#'   which holds for each the `rows` to delete and the `value` without them, or
#'   `NULL`. `as.data.frame()` gives `row` (the row name), `change` and
#'   `target`, largest change first. A change is `NA` if the target cannot be
#'   estimated without that row.
#' @examples
#' fit <- fit_ols(disease ~ age + sex + cp + oldpeak + slope, heart)
#' found <- influential_rows(fit, heart[247, ])
#' found
#' plot(found)
#'
#' influential_rows(fit, coefficient = "age")
#' @export
influential_rows <- function(
  fit,
  newdata = NULL,
  coefficient = NULL,
  most = NULL
) {
  fit <- as_model(fit)
  of_model <- function(fit, name) model_influence(fit, newdata, name, most)
  by_part(fit, of_model, coefficient) %||% of_model(fit, coefficient)
}

model_influence <- function(fit, newdata, coefficient, most) {
  record <- algebra_record(fit, "`influential_rows()`", errors = FALSE)
  most <- most %||% min(max(record$block$rows %/% 5, 1), 100)
  check_number(most, 0, 1e4, whole = TRUE)
  if (is.null(newdata) == is.null(coefficient)) {
    abort("argument", "Give either {.arg newdata} or {.arg coefficient}.")
  }
  targets <- if (is.null(newdata)) {
    coefficient_targets(record, coefficient)
  } else {
    prediction_targets(record, prepared_rows(record$fit, newdata))
  }
  check_memory(
    8 * record$block$rows * length(targets$value),
    "A change for each pair of rows",
    "Ask about fewer rows at a time."
  )
  changes <- if (has_effects(record)) {
    absorbed_changes(record, targets$u, targets$overlaps)
  } else {
    core_deletion_changes(
      record$view,
      record$solution$triangle,
      record$residuals,
      record$weights,
      t(targets$u)
    )
  }
  flips <- lapply(seq_along(targets$value), function(t) {
    find_flip(record, changes, t, targets, most)
  })
  confirmed <- confirm_changes(record, changes, targets)
  structure(
    list(
      value = from_link(targets$outcome, targets$value),
      flip = setNames(flips, names(targets$value)),
      changes = confirmed$changes,
      row_names = record$block$row_names,
      kind = targets$kind,
      outcome = targets$outcome,
      most = most,
      one_sided = isTRUE(targets$one_sided),
      note = c(
        record$note,
        confirmed$note,
        describe_estimated_leverages(record$spec)
      )
    ),
    class = "whylm_influence"
  )
}

prediction_targets <- function(record, newdata) {
  block <- new_rows(record$spec, newdata)
  scored <- score_rows(record$fit, block, quiet = TRUE)
  if (
    block$rows == 0 ||
      block$rows < length(block$all_names) ||
      any(scored$broken)
  ) {
    abort(
      "newdata",
      "Every row of {.arg newdata} must have a prediction.",
      i = "{.fn check_data} shows which rows cannot be scored, and why."
    )
  }
  cutoff <- record$outcome$cutoff
  list(
    u = whiten(record, block),
    overlaps = if (has_effects(record)) effect_overlaps(record, block),
    value = setNames(scored$fit, block$row_names),
    kind = paste("the", record_words(record)$prediction, "for row"),
    of_fit = function(fit) link_rows(fit, block, quiet = TRUE)$fit,
    # The sign of a response that never changes sign is of no interest.
    one_sided = prod(range(observed_rows(record)$y) - cutoff) > 0 ||
      is.infinite(to_link(record$outcome, cutoff)),
    outcome = record$outcome
  )
}

coefficient_targets <- function(record, coefficient) {
  fit <- record$fit
  at <- estimable_position(fit, coefficient, "coefficient")
  list(
    u = coefficient_root(fit)[at, , drop = FALSE],
    value = fit$coefficients[at],
    kind = "the coefficient of",
    of_fit = function(fit) fit$coefficients[at],
    outcome = outcome_of(list())
  )
}

# The change in the target when the rows `q` are deleted together.
joint_change <- function(q, residuals, target) {
  if (nrow(q) == 0) {
    return(0)
  }
  pulls <- solve(diag(nrow(q)) - tcrossprod(q), residuals)
  -sum(crossprod(q, pulls) * target)
}

# The rows whose deletion moves target t by more than `gap`, exactly so for
# least squares, and that `change`. NULL if there are none.
deletion_set <- function(record, changes, t, targets, most, gap) {
  direction <- if (gap >= 0) 1 else -1
  pool <- core_largest_values(changes, t, direction, max(10 * most, 500))
  block <- take_block_rows(record$block, pool)
  q <- weigh_by_root(whiten(record, block), block$weights)
  residuals <- weigh_by_root(unname(record$residuals[pool]), block$weights)
  target <- targets$u[t, ]
  if (!is.null(targets$overlaps)) {
    # Of all the effects' directions, the target lies along this one.
    spread <- sqrt(targets$overlaps$own[[t]])
    along <- targets$overlaps$with_rows[pool, t] / spread
    q <- cbind(q, weigh_by_root(along, block$weights))
    target <- c(target, spread)
  }
  chosen <- core_greedy_deletion(
    t(q),
    residuals,
    direction * target,
    abs(gap),
    most
  )
  change_without <- function(rows) {
    joint_change(q[rows, , drop = FALSE], residuals[rows], target)
  }
  flips <- function(rows) direction * change_without(rows) > abs(gap)
  for (row in rev(head(chosen, 30))) {
    if (flips(setdiff(chosen, row))) chosen <- setdiff(chosen, row)
  }
  if (flips(chosen)) {
    list(rows = sort(pool[chosen]), change = change_without(chosen))
  }
}

# One step misjudges a large move, so sets for several moves are tried by
# refitting, smallest first.
find_flip <- function(record, changes, t, targets, most) {
  value <- targets$value[[t]]
  gap <- to_link(targets$outcome, targets$outcome$cutoff) - value
  exact <- has_exact_sets(record)
  reaches <- if (exact) 1 else c(0.5, 0.7, 0.85, 1, 1.15, 1.4, 2)
  for (reach in reaches[is.finite(gap)]) {
    found <- deletion_set(record, changes, t, targets, most, gap * reach)
    if (is.null(found)) {
      break
    }
    if (!exact) {
      found$change <- refitted_targets(record, targets, found$rows)[[t]] - value
    }
    if (exact || isTRUE(found$change / gap > 1)) {
      return(list(
        rows = as.character(record$block$row_names[found$rows]),
        value = from_link(targets$outcome, value + found$change)
      ))
    }
  }
}

# Whether the algebra gives the change from deleting a set of rows exactly.
has_exact_sets <- function(record) {
  UseMethod("has_exact_sets")
}

#' @export
has_exact_sets.whylm_linear <- function(record) {
  !has_effects(record)
}

#' @export
has_exact_sets.whylm_working <- function(record) {
  FALSE
}

refitted_targets <- function(record, targets, deleted) {
  UseMethod("refitted_targets")
}

#' @export
refitted_targets.whylm_linear <- function(record, targets, deleted) {
  rows <- seq_len(record$block$rows)[-deleted]
  targets$of_fit(refit_record(record, rows)$fit)
}

#' @export
refitted_targets.whylm_working <- function(record, targets, deleted) {
  rows <- seq_len(record$block$rows)[-deleted]
  block <- take_block_rows(record$block, rows)
  targets$of_fit(likelihood_again(record, rows, record$spec, block))
}

# Each target's largest changes are refitted, as far as these allow.
changes_confirmed <- 8
most_refits <- 40

# The `changes` in the targets' own units, and a `note` on those that are exact.
confirm_changes <- function(record, changes, targets) {
  UseMethod("confirm_changes")
}

#' @export
confirm_changes.whylm_linear <- function(record, changes, targets) {
  list(changes = changes)
}

#' @export
confirm_changes.whylm_working <- function(record, changes, targets) {
  outcome <- targets$outcome
  in_units <- function(values) {
    from_link(outcome, values) - from_link(outcome, targets$value)
  }
  changes[] <- t(in_units(t(changes) + targets$value))
  done <- integer()
  while (length(done) < most_refits) {
    leading <- apply(abs(changes), 2, function(x) {
      top_positions(x, changes_confirmed)[seq_len(changes_confirmed)]
    })
    row <- setdiff(t(leading), c(done, NA))[1]
    if (is.na(row)) {
      break
    }
    changes[row, ] <- in_units(refitted_targets(record, targets, row))
    done <- c(done, row)
  }
  note <- sentence(
    "The %s largest changes and any flip are confirmed by refitting. The rest
     are one-step approximations.",
    length(done)
  )
  list(changes = changes, note = note)
}
