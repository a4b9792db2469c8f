# A study of many rows has a sample and the ends of each column, and nothing in
# between. In a heavy tail that looks like a gap, so a gap needs further proof.

# The level for a gap among the rows at an end, which are all there.
end_gap_level <- 0.002

# So many of the sample's largest values show how its tail goes on. Rows beyond
# must be this many times as many as that would give.
tail_values <- 100
tail_excess <- 100

# How many rows it has at either end of a column.
study_depth <- function(study) {
  min(end_depths(length(study$numeric) + 1))
}

# For each count up to `most`, whether so many of the largest `x` lie beyond
# what the tail below them would reach in all the rows. Tails are taken to fall
# as a power, which overstates the lighter ones.
beyond_reach <- function(study, x, sampled, most) {
  if (study$share == 1) {
    return(rep(TRUE, most))
  }
  top <- top_positions(x)
  logs <- log(pmax(x[top] - stats::median(x[sampled]), 1e-300))
  sampled <- sampled[top]
  depth <- study_depth(study)
  vapply(
    seq_len(most),
    function(k) {
      if (k + 2 < depth && end_gap_p(logs, k, depth) * k^2 < end_gap_level) {
        return(TRUE)
      }
      inner <- head(logs[sampled & seq_along(logs) > k], tail_values + 1)
      edge <- inner[[length(inner)]]
      # Hill's index, at the top of its interval.
      index <- mean(inner - edge) * (1 + 2 / sqrt(tail_values))
      due <- tail_values / study$share * exp((edge - logs[[k]]) / index)
      seen <- max(k, sum(sampled[seq_len(k)]) / study$share)
      isTRUE(due * tail_excess < seen)
    },
    NA
  )
}

# The gaps between the largest `logs`, times their ranks, are alike and
# exponential. This compares the k-th with those below it.
end_gap_p <- function(logs, k, depth) {
  gaps <- -diff(logs[k:depth]) * k:(depth - 1)
  (1 + gaps[[1]] / max(sum(gaps[-1]), 1e-300))^(1 - length(gaps))
}
