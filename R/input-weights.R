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

# The weights with which a model's errors on its own rows are averaged.
scoring_weights <- function(spec, block) {
  if (identical(spec[["weight_kind"]], "importance")) {
    block$trials
  } else {
    block$weights
  }
}
