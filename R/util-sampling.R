# Choosing rows and random numbers without touching the user's seed.

# Up to `most` evenly spaced positions. Unlike sampling, it leaves the seed
# alone.
thin <- function(count, most) {
  if (count <= most) seq_len(count) else round(seq(1, count, length.out = most))
}

# Evaluates `code` under its own seed, and leaves the user's random stream
# alone.
with_own_seed <- function(seed, code) {
  saved <- get0(".Random.seed", globalenv(), inherits = FALSE)
  on.exit(
    if (is.null(saved)) {
      rm(".Random.seed", envir = globalenv())
    } else {
      assign(".Random.seed", saved, globalenv())
    }
  )
  set.seed(seed, "Mersenne-Twister", "Inversion", "Rejection")
  code
}

# Rows with like `strata` are dealt out in turn, so each fold gets its share.
random_folds <- function(count, rows, strata = NULL) {
  turns <- sample.int(rows)
  if (!is.null(strata)) {
    turns <- order(order(strata, turns))
  }
  rep_len(seq_len(count), rows)[turns]
}

# The positions of the largest values, largest first and without NA. Of values
# that are equal but for rounding error, the earlier comes first.
top_positions <- function(x, count = length(x)) {
  core_largest_values(as.double(x), 1L, 1, min(count, length(x)))
}

# How many rows to keep at either end of so many columns, the last of which
# holds errors. Many columns share a budget, but each keeps a few.
end_depths <- function(count) {
  c(rep(as.integer(min(max(800 %/% count, 4), 25)), count - 1), 25L)
}
