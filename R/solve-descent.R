# Minimises a deviance, by the core's descent over passes of a fold.

abort_not_converged <- function() {
  abort(
    "convergence",
    "The likelihood has no maximum that can be found.",
    i = "It may keep rising as some means go to the end of their range. Try the
         family's usual link, fewer terms, or leaving out extreme rows."
  )
}

# Descends until the decrement is at most `tolerance` plus a tight share of the
# deviance, and returns the point with its `status`, `iterations` and the
# largest `rank` seen. `unit` is the deviance of an ordinary row. For a
# `borrowed` metric, see src/core/glm/descent.h.
descend <- function(
  fold,
  problem,
  point,
  unit,
  tolerance = 0,
  stop_if_slow = FALSE,
  borrowed = NULL
) {
  family <- problem$family
  found <- core_descend(
    function(coefficients, factorise) {
      evaluate_point(fold, problem, coefficients, factorise)
    },
    point,
    borrowed,
    list(
      unit = unit,
      rows = problem$outcomes$rows,
      tolerance = tolerance,
      stop_if_slow = stop_if_slow,
      is_exact = !problem$firth && (family$canonical || problem$observed),
      is_penalised = problem$firth,
      is_unitless = any(family$sides != 0),
      by_slope = is.null(family$codes) && family$object$family == "quasi"
    )
  )
  point <- found$point %||% abort_not_converged()
  point$status <- if (found$slow) "slow" else "converged"
  point[c("iterations", "rank")] <- found[c("iterations", "rank")]
  point
}
