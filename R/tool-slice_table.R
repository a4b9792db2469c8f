# The slices that a search found, measured on all of its rows.

new_slices <- function(record, found, rows, notes) {
  w <- rows$observed$weights %||% rows$weights
  errors <- response_errors(record, rows$errors, rows)
  sets <- lapply(found, function(slice) {
    rule_rows(slice$rule, rows$data, length(w))
  })
  kinds <- vapply(found, `[[`, "", "kind")
  average <- function(at, x) sum((w * x)[at]) / sum(w[at])
  # A slice was tested given the biased slices above it.
  net_error <- function(k) {
    above <- sets[seq_along(sets) < k & kinds == "biased"]
    left <- errors_without(record, rows, above)
    average(sets[[k]], net_errors(record, left, rows))
  }
  table <- list(
    rule = vapply(found, `[[`, "", "rule"),
    kind = kinds,
    n = vapply(sets, sum, 0L),
    mean_error = vapply(sets, average, 0, errors),
    net_error = vapply(seq_along(sets), net_error, 0),
    rmse = sqrt(vapply(sets, average, 0, errors^2)),
    rmse_elsewhere = sqrt(vapply(lapply(sets, `!`), average, 0, errors^2)),
    p_adjusted = pmin(2 * vapply(found, `[[`, 0, "p"), 1)
  )
  if (!is.null(record$outcome$family)) {
    table$observed <- vapply(sets, average, 0, observed_rows(rows)$y)
    table$predicted <- table$observed - table$mean_error
    table$of <- rep(record$outcome$noun, length(sets))
  }
  slice_table(table, length(w), notes)
}

slice_table <- function(columns, rows, notes) {
  new_result(columns, "whylm_slices", rows = rows, notes = notes)
}

# A hard slice may stand out only among the rows that other slices leave. The
# model does not fail there.
is_failure <- function(slice) {
  slice$kind == "biased" | slice$rmse > 1.1 * slice$rmse_elsewhere
}

failing_slices <- function(slices) {
  kept <- lapply(slices, `[`, which(is_failure(slices)))
  slice_table(kept, attr(slices, "rows"), attr(slices, "notes"))
}

describe_slice <- function(slice) {
  paste0(
    describe_slice_errors(slice),
    if (!is.null(slice[["class"]])) {
      sentence("; %s is confused with %s", slice$class, slice$confused_with)
    }
  )
}

describe_slice_errors <- function(slice) {
  lean <- function(error) {
    paste(format_number(abs(error)), if (error > 0) "too low" else "too high")
  }
  if (slice$kind == "biased") {
    paste0(
      if (is.null(slice[["of"]])) {
        paste("predictions are", lean(slice$mean_error), "on average")
      } else {
        sentence(
          "the model's %s is %s against the observed %s",
          slice$of,
          format_number(slice$predicted),
          format_number(slice$observed)
        )
      },
      if (
        abs(slice$mean_error - slice$net_error) > 0.2 * abs(slice$net_error)
      ) {
        paste0(", or ", lean(slice$net_error), " net of stronger slices")
      }
    )
  } else {
    paste(
      "RMSE is",
      format_number(slice$rmse),
      "against",
      format_number(slice$rmse_elsewhere),
      "elsewhere"
    )
  }
}

errors_without <- function(record, rows, sets) {
  if (is.null(rows$meat)) {
    return(without_slices(record, sets))
  }
  roots <- sqrt(rows$weights)
  means <- orthonormal(
    do.call(cbind, c(sets, list(rows$absorbed %||% (0 * roots)))) * roots
  )
  c(remove_fitted(means, rows$errors * roots)) / roots
}

# What is `left` of the errors, in the response's units. A step along the link
# overshoots a slice's mean, so it is taken along the link's tangent wherever
# that stays among the responses.
net_errors <- function(record, left, rows) {
  curved <- response_errors(record, left, rows)
  y <- rows[["observed"]]$y
  if (is.null(y)) {
    return(curved)
  }
  straight <- left * record$outcome$family$mu.eta(rows$block$y - rows$errors)
  inside <- which(y - straight > min(y) & y - straight < max(y))
  replace(curved, inside, straight[inside])
}
