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
