# Turns each chunk into a model frame that agrees with every other chunk's.
#
# A template, made from a sample of the source, holds the variables' calls, the
# inputs' types, and a few probe rows. The probes are computed again beside each
# chunk, and a few of the chunk's rows again on their own: if any value moves,
# the term depends on other rows.

abort_not_row_wise <- function(name) {
  abort(
    "column",
    "{.var {name}} cannot be computed a chunk at a time, because it
     depends on other rows or on no column of the source.",
    i = "Give its constants yourself, as in {.code poly(x, 2, raw = TRUE)},
         {.code scale(x, 10, 2)} or {.code difftime(a, b, units = \"days\")}, or
         make it a column of the source."
  )
}

is_identifier <- function(name) {
  startsWith(name, "(cluster)") | name == "(folds)"
}

# The inputs as the call `name` sees them: identifiers keep all their digits.
read_as <- function(name, inputs) {
  if (is_identifier(name)) inputs else lapply(inputs, by_value)
}

new_template <- function(exprs, sample, env) {
  exprs <- lapply(exprs, fold_constants, env, names(sample), NROW(sample[[1]]))
  uses <- lapply(exprs, function(expr) {
    intersect(symbols_in(expr), names(sample))
  })
  rows <- NROW(sample[[1]])
  probes <- lapply(sample, take_rows, rep_len(thin(rows, 8), 8))
  computed <- !vapply(exprs, is.symbol, NA)
  scope <- capture_scope(
    exprs[computed],
    env,
    names(sample),
    lapply(sample, rounded)
  )
  expected <- Map(
    function(expr, name, used) {
      if (length(used) == 0) {
        abort_not_row_wise(name)
      }
      if (is.symbol(expr)) {
        return(NULL)
      }
      inputs <- read_as(name, sample[used])
      if (!identical(freeze_summaries(expr, inputs, scope, rows), expr)) {
        abort_not_row_wise(name)
      }
      value <- evaluate_variable(expr, read_as(name, probes[used]), scope)
      if (NROW(value) != 8) {
        abort_not_row_wise(name)
      }
      value
    },
    exprs,
    names(exprs),
    uses
  )
  list(
    calls = exprs,
    uses = uses,
    scope = scope,
    probes = probes,
    expected = expected,
    prototypes = lapply(sample, prototype)
  )
}

# The spec comes from other rows than the probes, and must predict with the
# values that the passes fit.
check_spec_calls <- function(spec, template) {
  for (name in intersect(names(spec$calls), names(template$calls))) {
    expected <- template$expected[[name]]
    if (inherits(expected, "difftime")) {
      probes <- read_as(name, template$probes[template$uses[[name]]])
      value <- evaluate_variable(spec$calls[[name]], probes, template$scope)
      if (!same_values(value, expected)) {
        abort_not_row_wise(name)
      }
    }
  }
}

same_level_order <- function(a, b) {
  identical(intersect(levels(a), levels(b)), intersect(levels(b), levels(a)))
}

# Whether a few rows, away from the others, get the values that they had among
# them. Factors named in `unsettled` have levels that the sample lacked, so
# their codes must not matter either.
stands_alone <- function(call, value, inputs, scope, rows, unsettled) {
  inputs[unsettled] <- lapply(inputs[unsettled], function(x) {
    as_levels(x, rev(levels(x)))
  })
  numbers <- if (is.character(value)) 1 else unclass(value)
  extremes <- (c(which.min(numbers), which.max(numbers)) - 1) %% NROW(value) + 1
  # poly() of two variables misreads a single row, so each is given twice.
  for (few in c(list(rev(thin(rows, 16))), as.list(extremes))) {
    few <- rep_len(few, max(length(few), 2))
    again <- unless_refused(evaluate_variable(
      call,
      lapply(inputs, take_rows, few),
      scope
    ))
    if (inherits(again, "difftime")) {
      units(again) <- units(value)
    }
    same <- is.null(again) ||
      same_values(again, take_rows(value, few)) &&
        (any(unsettled) || same_level_order(again, value))
    if (!same) {
      return(FALSE)
    }
  }
  TRUE
}

# Labels made from rounded identifiers would merge them.
check_labels_unrounded <- function(value, inputs) {
  if (is.factor(value) || is.character(value)) {
    for (name in names(Filter(is_integer64, inputs))) {
      check_unrounded(rounded(inputs[[name]]), name)
    }
  }
}

chunk_variable <- function(name, template, inputs, rows) {
  call <- template$calls[[name]]
  used <- template$uses[[name]]
  if (is.symbol(call)) {
    return(read_as(name, inputs[used])[[1]])
  }
  probes <- template$probes[used]
  given <- join_rows(inputs[used], probes)
  inputs <- read_as(name, given)
  value <- evaluate_variable(call, inputs, template$scope)
  if (!is_identifier(name)) {
    check_labels_unrounded(value, given)
  }
  unsettled <- mapply(
    function(x, probe) !all(levels(x) %in% levels(probe)),
    inputs,
    probes
  )
  if (
    NROW(value) != rows + 8 ||
      !same_values(take_rows(value, rows + 1:8), template$expected[[name]]) ||
      !stands_alone(call, value, inputs, template$scope, rows, unsettled)
  ) {
    abort_not_row_wise(name)
  }
  take_rows(value, seq_len(rows))
}

# The chunk's rows that the model uses. `extras` holds its clusters and folds.
# `sound` names the inputs that need no search for gaps.
chunk_frame <- function(inputs, template, sound = NULL) {
  rows <- NROW(inputs[[1]])
  if (isTRUE(template$rounds)) {
    for (name in unlist(template$uses[is_identifier(names(template$uses))])) {
      check_unrounded(inputs[[name]], name)
    }
  }
  inputs <- Map(settle_input, inputs, template$prototypes, names(inputs))
  values <- lapply(
    setNames(nm = names(template$calls)),
    chunk_variable,
    template,
    inputs,
    rows
  )
  frame <- list(
    values = values[template$variables],
    inputs = lapply(inputs, rounded),
    calls = template$calls,
    uses = template$uses,
    row_names = seq_len(rows),
    may_be_empty = TRUE
  )
  chosen <- values[["(subset)"]]
  if (!is.null(chosen)) {
    if (!is.logical(chosen)) {
      abort("argument", "For a source, {.arg subset} must be logical.")
    }
    frame <- take_frame_rows(frame, which(chosen))
    sound <- NULL
  }
  columns <- names(Filter(is.symbol, template$calls[template$variables]))
  frame <- drop_missing(frame, template$na_action, columns[columns %in% sound])
  frame$extras <- lapply(values[is_identifier(names(values))], function(x) {
    exact_ids(take_rows(x, frame$positions))
  })
  frame
}
