# An effect bends.

# Of more columns than this, only those that a first test picks get every form.
most_bent <- 20

curve_remedies <- function(study, fit) {
  names <- head(intersect(study$numeric, study$predictors), 200)
  columns <- lapply(study$data[names], filled)
  probe <- function(x) spline_columns(x, 4) %||% cubic_columns(x)
  base <- study_base(study, fit)
  bent <- names[strongest_terms(base, columns, most_bent, probe)]
  labels <- labels(study$record$spec$terms)
  remedies <- lapply(bent, function(name) {
    x <- columns[[name]]
    code <- name_code(name)
    says <- sentence(
      "The effect of %s bends, and the model does not follow it.",
      name
    )
    # A spline does the work of ramps, and a slice that of a corner.
    bends <- c(
      bend_terms(as.symbol(name), x, ramps = 0),
      if (may_be_codes(x) && length(unique(x)) <= 24) {
        levels <- call("factor", as.symbol(name))
        new_bend("levels", levels, function() level_columns(x), TRUE)
      }
    )
    join_lists(lapply(bends, function(bend) {
      new_remedy(
        "curve",
        name,
        as_code(bend$expr),
        bend$columns(),
        says,
        x,
        looks = length(names) / length(bent),
        price = bend$price,
        replaces = if (bend$holds_line && code %in% labels) code
      )
    }))
  })
  join_lists(remedies)
}
