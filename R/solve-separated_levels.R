# Separation that needs no search: a level of a wide factor whose outcomes are
# all at one end, as with a shop that sold nothing.

# The factor with the most indicator columns, if it has many, and no more than
# one level lacks its own. The result is its term, with the columns' `places`.
widest_term <- function(problem) {
  spec <- problem$spec
  if (length(problem$columns) < 24) {
    return(NULL)
  }
  widths <- vapply(
    spec$layout,
    function(term) {
      plain <- length(term$codings) == 1 && is.integer(term$codings[[1]])
      if (plain) length(term$codings[[1]]) else 0
    },
    0
  )
  widest <- which.max(widths)
  places <- match(
    which(spec$assign == widest - spec$intercept),
    problem$columns
  )
  whole <- !anyNA(places) && problem$intercept == spec$intercept
  if (widths[[widest]] >= 24 && whole) {
    c(spec$layout[[widest]], list(places = places))
  }
}

# For each level, its number of rows and the sum of their sides.
level_sides_block <- function(block, problem, term) {
  codes <- block$variables[[term$variables]]
  counted <- as.double(has_weight(block))
  view <- columns_view(list(
    counted,
    counted * outcome_sides(block$y, problem$family)
  ))
  sums <- core_group_sums(view, codes, NULL)
  rbind(sums, matrix(0, nlevels(codes) - nrow(sums), 2))
}

# A direction that moves the rows of each such level by one, or NULL.
separating_levels <- function(fold, problem) {
  can_separate <- any(problem$family$sides != 0) && !problem$firth
  term <- if (can_separate) widest_term(problem)
  if (is.null(term)) {
    return(NULL)
  }
  sums <- fold(level_sides_block, `+`, problem = problem, term = term)
  sides <- sign(sums[, 2]) * (abs(sums[, 2]) == sums[, 1])
  coded <- term$codings[[1]]
  reference <- sides[-coded]
  if (all(sides == 0) || length(reference) > problem$intercept) {
    return(NULL)
  }
  direction <- numeric(length(problem$columns))
  direction[term$places] <- sides[coded] - sum(reference)
  if (problem$intercept) {
    direction[[1]] <- sum(reference, direction * problem$shift)
  }
  direction
}

# Whether a direction moves each row either not at all, or well towards its
# side, and how many rows it leaves.
direction_check_block <- function(block, problem, direction) {
  counted <- has_weight(block)
  moved <- core_multiply(problem_view(block, problem), direction)[counted]
  still <- abs(moved) < boundary_width
  sides <- outcome_sides(block$y[counted], problem$family)
  c(wrong = sum(!still & sides * moved < 0.9), still = sum(still))
}

# A whole model's `direction` for the columns of a smaller `problem`, or NULL if
# it does not separate without the others.
remaining_direction <- function(fold, problem, direction) {
  direction <- direction[problem$columns]
  if (length(direction) == 0) {
    return(NULL)
  }
  counts <- fold(
    direction_check_block,
    `+`,
    problem = problem,
    direction = direction
  )
  if (counts[["wrong"]] == 0 && counts[["still"]] > 0) direction
}
