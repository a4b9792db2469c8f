# What a recipe does to new rows beside making their predictors.

is_row_step <- function(step) {
  kinds <- c("arrange", "filter", "naomit", "sample", "slice")
  inherits(step, paste0("step_", kinds)) ||
    "themis" %in% generics::required_pkgs(step)
}

# The columns of `rows` that the recipe knows, after some of its `steps`.
bake_steps <- function(blueprint, steps, rows, ...) {
  ptypes <- c(blueprint$ptypes, blueprint$extra_role_ptypes)
  ptypes <- join_lists(lapply(ptypes, as.list))
  ptypes <- ptypes[intersect(names(ptypes), names(rows))]
  typed <- hardhat::scream(
    new_tibble(.subset(rows, names(ptypes))),
    new_tibble(ptypes),
    allow_novel_levels = blueprint$allow_novel_levels
  )
  Reduce(
    function(rows, step) recipes::bake(step, new_data = rows),
    steps,
    new_tibble(c(typed, list(...)))
  )
}

# For each row that the recipe gives, the one of `rows` that it was.
baked_order <- function(blueprint, rows) {
  steps <- Filter(function(step) !step$skip, blueprint[["recipe"]]$steps)
  last <- max(which(vapply(steps, is_row_step, NA)), 0)
  places <- seq_len(nrow(rows))
  if (last == 0) {
    return(places)
  }
  baked <- suppressWarnings(bake_steps(
    blueprint,
    steps[seq_len(last)],
    rows,
    .whylm_row = places
  ))
  baked[[".whylm_row"]] %||%
    abort(
      "newdata",
      "The recipe sorts or removes rows after it selects columns, so they cannot
       be followed.",
      i = "Give that step {.code skip = TRUE}, or put it first."
    )
}

# The response as the model was trained on it, if that took steps which new rows
# skip.
baked_outcome <- function(blueprint, rows) {
  recipe <- blueprint[["recipe"]]
  steps <- Filter(Negate(is_row_step), recipe$steps)
  if (any(vapply(steps, function(step) step$skip, NA))) {
    name <- recipe$term_info$variable[recipe$term_info$role %in% "outcome"]
    suppressWarnings(bake_steps(blueprint, steps, rows))[[name[[1]]]]
  }
}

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
  if (!is.null(model$post$fit) && is.numeric(baked)) {
    # A tailor may take predictions back to the response as it was given.
    found <- workflow_predictions(model, data[names(data) != name])
    misses <- function(y) stats::median(abs(y - found), na.rm = TRUE)
    if (misses(given) < misses(baked)) {
      return(NULL)
    }
  }
  if (!is.symbol(formula[[2]])) {
    abort(
      "argument",
      "The recipe does not make {.code {as_code(formula[[2]])}} of {.var {name}}.",
      i = "Give {.code response = {as_code(name)}}, and its steps are applied."
    )
  }
  outcome_baker(blueprint, name)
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
