# hardhat's two kinds of case weight. Frequency weights count copies of a row.
# Importance weights stress rows in the fit, and nowhere else. Plain weights
# have no kind.

weight_kind <- function(weights) {
  kinds <- c("frequency", "importance")
  own <- kinds[
    inherits(weights, sprintf("hardhat_%s_weights", kinds), TRUE) > 0
  ]
  if (length(own) > 0) own else attr(weights, "weight_kind")
}

# The frame with a copy of each row for each time that it is counted.
with_counted_rows <- function(frame) {
  counts <- frame$values[["(weights)"]]
  copies <- pmax(counts, 1, na.rm = TRUE)
  check_memory(
    16 * sum(copies) * (length(frame$values) + 8),
    "A row for each frequency weight",
    "For counts or two classes, plain numbers as weights give the same fit."
  )
  frame$values[["(weights)"]] <- pmin(c(counts), 1)
  if (all(copies == 1)) {
    frame
  } else {
    apply_subset(frame, rep(seq_along(copies), copies))
  }
}

# The weights with which a model's errors on its own rows are averaged.
scoring_weights <- function(spec, block) {
  if (identical(spec[["weight_kind"]], "importance")) {
    block$trials
  } else {
    block$weights
  }
}
