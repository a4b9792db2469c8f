# The response of a wrapped workflow whose recipe changes it.

# For a wrapped workflow whose recipe changes its response, a function that
# changes new rows alike. A `formula` that computes the response has done so.
outcome_preparer <- function(model, formula, data) {
  if (!inherits(model, "workflow") || !isTRUE(model$trained)) {
    return(NULL)
  }
  blueprint <- model$pre$mold$blueprint
  name <- names(blueprint$ptypes$outcomes)[[1]]
  baked <- if (name %in% all.vars(formula)) baked_outcome(blueprint, data)
  given <- evaluate_variable(formula[[2]], data, environment(formula))
  if (is.null(baked) || same_values(baked, given)) {
    return(NULL)
  }
  if (is_taken_back(model, data[names(data) != name], given, baked)) {
    return(NULL)
  }
  if (!is.symbol(formula[[2]])) {
    abort(
      "argument",
      "The recipe does not make {.code {as_code(formula[[2]])}} of
       {.var {name}}.",
      i = "Give {.code response = {as_code(name)}}, and its steps are applied."
    )
  }
  outcome_baker(blueprint, name)
}

# A tailor may take predictions back to the response as it was given.
is_taken_back <- function(model, rows, given, baked) {
  if (is.null(model$post$fit) || !is.numeric(baked)) {
    return(FALSE)
  }
  found <- workflow_predictions(model, rows)
  misses <- function(y) stats::median(abs(y - found), na.rm = TRUE)
  misses(given) < misses(baked)
}

outcome_baker <- function(blueprint, name) {
  force(blueprint)
  force(name)
  function(rows) {
    if (name %in% names(rows)) {
      rows[[name]] <- baked_outcome(blueprint, rows)
    }
    rows
  }
}

describe_baked_response <- function(spec) {
  sentence("%s is on the scale that the recipe gives it.", spec$response)
}
