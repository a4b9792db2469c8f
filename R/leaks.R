# Unused columns, and those among them that seem to be made from the response.

# Whether a column on its own all but determines the response, as one made from
# the response would.
looks_like_leak <- function(x, y) {
  rows <- thin(length(y), 20000)
  rows <- rows[!is.na(x[rows]) & !is.infinite(x[rows])]
  x <- x[rows]
  y <- y[rows] - mean(y[rows])
  total <- sum(y^2)
  if (length(rows) < 10 || total == 0) {
    return(FALSE)
  }
  codes <- as.integer(code_groups(x)$codes)
  linear <- 0
  if (!is_categorical(x)) {
    linear <- sum(standardise(x) * y)^2 / length(y) / total
    if (max(codes) > length(y) / 10) {
      codes <- ceiling(rank(x) / 10)
    }
  }
  sums <- rowsum(cbind(1, y), codes)
  df <- length(y) - nrow(sums)
  within <- (total - sum(sums[, 2]^2 / sums[, 1])) / df * length(y)
  linear > 0.98 || df > length(y) / 2 && within < 0.02 * total
}

# The plain columns of `data` that the model does not use, and which of them
# look like leaks of the response.
unused_columns <- function(spec, data, y) {
  used <- unlist(spec$uses[c(1, spec$predictors, spec$offsets)])
  columns <- lapply(
    .subset(data, setdiff(names(data), c(used, ""))),
    unused_by_value
  )
  varies <- function(x) {
    is_plain_column(x) && any(x != x[!is.na(x)][1], na.rm = TRUE)
  }
  columns <- Filter(varies, columns)
  list(
    columns = columns,
    leaks = names(columns)[vapply(columns, looks_like_leak, NA, y)]
  )
}

describe_leaks <- function(leaks) {
  if (length(leaks) > 0) {
    paste0(
      "Left out, as it looks like a leak of the response: ",
      and_list(leaks),
      "."
    )
  }
}
