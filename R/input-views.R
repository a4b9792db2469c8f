# What the core reads in place of a model matrix.

# `columns` picks some of the columns, and `shift` is subtracted from those.
design_view <- function(
  spec,
  block,
  columns = NULL,
  shift = NULL,
  layout = spec$layout
) {
  list(
    rows = block$rows,
    variables = block$variables,
    terms = layout,
    columns = columns,
    shift = shift
  )
}

# A view of plain numeric vectors and matrices, side by side.
columns_view <- function(variables, shift = NULL) {
  terms <- vector("list", length(variables))
  for (k in seq_along(variables)) {
    terms[[k]] <- list(variables = k, codings = list(NULL))
  }
  list(
    rows = NROW(variables[[1]]),
    variables = variables,
    shift = shift,
    terms = terms
  )
}

constant_term <- list(variables = integer(), codings = list())

# The model's columns, then a constant if asked for, then the response, or
# another `target`.
response_view <- function(
  spec,
  block,
  columns = NULL,
  shift = NULL,
  constant = FALSE,
  target = block_target(block)
) {
  block$variables[[1]] <- target
  response <- list(variables = 1L, codings = list(NULL))
  layout <- c(spec$layout, if (constant) list(constant_term), list(response))
  if (!is.null(columns)) {
    columns <- c(columns, length(spec$names) + seq_len(1 + constant))
  }
  design_view(spec, block, columns, shift, layout)
}

# The view with absorbed effects taken out of its first columns, if there are
# any `tables` of them. `columns` says which row of the tables each of those
# has.
less_effects <- function(view, block, tables, columns) {
  if (!is.null(tables)) {
    view$absorbed <- list(
      codes = block$absorbed,
      tables = tables,
      columns = columns
    )
  }
  view
}

# Some of the columns as the solution's triangle has them: shifted, or within
# the absorbed effects.
solved_view <- function(spec, block, solution, columns) {
  view <- design_view(spec, block, columns, solution$shift[columns])
  less_effects(view, block, solution$absorbed$tables, columns)
}

kept_view <- function(spec, block, solution) {
  solved_view(spec, block, solution, solution$kept)
}

# Two views of the same rows, side by side.
join_views <- function(a, b) {
  moved <- lapply(b$terms, function(term) {
    replace(term, "variables", list(term$variables + length(a$variables)))
  })
  width <- sum(vapply(a$terms, function(term) prod(term$widths), 0))
  list(
    rows = a$rows,
    variables = c(a$variables, b$variables),
    terms = c(a$terms, moved),
    columns = c(a$columns, b$columns + as.integer(width)),
    shift = c(a$shift, b$shift),
    absorbed = a$absorbed
  )
}
