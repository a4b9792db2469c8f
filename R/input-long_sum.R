# terms() takes time that grows with the cube of a formula's length. A long sum
# of columns needs none of its algebra.

# The names that `expr` adds up, or NULL if it does anything else.
summed_names <- function(expr) {
  names <- all.vars(expr)
  if (identical(expr, sum_of_terms(lapply(names, as.symbol)))) names
}

# What terms() would give, or NULL for any other formula.
long_sum_terms <- function(formula, data, fewest = 200) {
  if (!is.symbol(formula[[2]])) {
    return(NULL)
  }
  response <- as.character(formula[[2]])
  dot <- identical(formula[[3]], quote(.)) && is.data.frame(data)
  labels <- if (dot) {
    names(data)[names(data) != response]
  } else if (length(all.vars(formula)) > fewest) {
    summed_names(formula[[3]])
  }
  names <- c(response, labels)
  plain <- length(labels) >= fewest &&
    identical(names, make.names(names, unique = TRUE)) &&
    !any(startsWith(names, ".")) &&
    !anyDuplicated(names(data))
  if (!plain) {
    return(NULL)
  }
  if (dot) {
    formula[[3]] <- sum_of_terms(lapply(labels, as.symbol))
  }
  count <- length(labels)
  factors <- matrix(0L, count + 1, count, dimnames = list(names, labels))
  factors[cbind(seq_len(count) + 1, seq_len(count))] <- 1L
  attributes(formula) <- list(
    variables = as.call(lapply(c("list", names), as.symbol)),
    factors = factors,
    term.labels = labels,
    order = rep(1L, count),
    intercept = 1L,
    response = 1L,
    class = c("terms", "formula"),
    .Environment = environment(formula)
  )
  formula
}
