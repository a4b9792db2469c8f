# A mixed model's spec has `grouping`, which is like `absorbed`, and `random`:
# for each term its `group`, and the `layout` and `names` of its columns.

with_random_columns <- function(spec, frame, grouping) {
  values <- frame$values
  at <- which(startsWith(names(spec$calls), "(slope "))
  levels <- spec$levels
  for (i in at[vapply(values[at], is_categorical, NA)]) {
    levels[[i]] <- observed_levels(values[[i]])
    check_levels(
      frame,
      levels[[i]],
      names(values)[[i]],
      length(frame$row_names)
    )
  }
  random <- lapply(attr(spec$terms, "random"), function(term) {
    terms <- side_terms(term$side)
    labels <- variable_labels(as.list(attr(terms, "variables"))[-1])
    own <- match(sprintf("(slope %s)", labels), names(values))
    columns <- model_layout(terms, values[own], levels[own], NULL)
    layout <- lapply(columns$layout, function(x) {
      replace(x, "variables", list(own[x$variables]))
    })
    list(group = unquote(term$group), layout = layout, names = columns$names)
  })
  amend_spec(
    spec,
    levels = levels,
    predictors = c(spec$predictors, at),
    grouping = grouping,
    random = random
  )
}

random_view <- function(spec, block, term) {
  design_view(spec, block, layout = term$layout)
}

# New rows without a grouping column, or with a gap in it, are of new groups.
# So the block has every row whose other variables are complete, and NA codes.
mixed_rows <- function(spec, newdata, response = "none", lenient = FALSE) {
  newdata <- as_newdata(spec, newdata)
  groups <- absorbed_positions(spec)
  fixed <- amend_spec(spec, grouping = NULL)
  block <- new_rows(fixed, newdata, response, lenient)
  values <- lapply(setNames(groups, names(spec$calls)[groups]), function(i) {
    if (all(spec$uses[[i]] %in% names(newdata))) {
      inputs <- new_inputs(spec, newdata, i)
      take_rows(new_variable(spec, i, inputs, nrow(newdata)), block$positions)
    }
  })
  codes <- lapply(spec$grouping, function(factor) {
    if (all(lengths(values[factor$variables]) > 0)) {
      group_codes(factor, values)
    } else {
      rep(NA_integer_, block$rows)
    }
  })
  named <- intersect(unlist(spec$uses[groups]), names(newdata))
  block$inputs[named] <- lapply(
    .subset(newdata, named),
    take_rows,
    block$positions
  )
  amend_block(block, absorbed = codes)
}
