# Terms that a model might gain, as code that update() accepts.

# Terms of one `family` are forms of one change. `columns()` gives them
# sooner than a formula would, for the rows that it was proposed on.
new_candidate <- function(expr, kind, family = as_code(expr), columns = NULL) {
  list(list(
    expr = expr,
    term = as_code(expr),
    kind = kind,
    family = family,
    columns = columns
  ))
}

# Unused columns that can enter a model as they are, and the names of the rest.
usable_columns <- function(columns) {
  usable <- vapply(
    columns,
    function(x) {
      if (is_categorical(x)) {
        length(observed_levels(x)) <= min(50, length(x) / 3)
      } else {
        !any(is.infinite(x))
      }
    },
    NA
  )
  list(columns = columns[usable], skipped = names(columns)[!usable])
}

# Rows on which many columns can be compared: it gives up on the columns with
# the most gaps rather than lose a quarter of the rows.
comparable_rows <- function(columns, rows) {
  complete <- rep(TRUE, rows)
  kept <- character()
  for (name in names(sort(vapply(columns, function(x) sum(is.na(x)), 0)))) {
    both <- complete & !is.na(columns[[name]])
    if (mean(both) >= 0.75) {
      complete <- both
      kept <- c(kept, name)
    }
  }
  list(rows = which(complete), columns = intersect(names(columns), kept))
}

# The record and data narrowed to the rows on which the unused columns are
# complete. A tool that is `advising` terms marks leaks, and omits identifiers.
with_unused_columns <- function(record, data, advising) {
  data <- record_data(record, data)
  record$note <- c(record$note, attr(data, "note"))
  unused <- unused_columns(record, data, observed_rows(record)$y)
  dropped <- if (!advising) unused$leaks
  keys <- if (advising) unused$identifiers
  usable <- usable_columns(unused$columns[setdiff(
    names(unused$columns),
    c(dropped, keys)
  )])
  shared <- comparable_rows(usable$columns, record$block$rows)
  lost <- record$block$rows - length(shared$rows)
  skipped <- c(usable$skipped, setdiff(names(usable$columns), shared$columns))
  if (lost > 0) {
    record <- refit_record(record, shared$rows)
    data <- lapply(data, take_rows, shared$rows)
  }
  if (lost > 0 && record$solution$exact) {
    abort(
      "exact_fit",
      "The model is exact in the rows where the other columns are complete, so
       they cannot be compared.",
      i = "Give {.arg data} without the columns that have gaps."
    )
  }
  list(
    record = record,
    data = as.list(data),
    unused = shared$columns,
    leaks = unused$leaks,
    notes = c(
      record$note,
      describe_leaks(dropped),
      describe_identifiers(keys),
      if (lost > 0) {
        sentence(
          "All figures are for the %s on which every column tried is complete,
           which leaves out %s.",
          count_of(record$block$rows, "row"),
          lost
        )
      },
      if (length(skipped) > 0) {
        paste0(
          "Not tried, for too many levels or gaps: ",
          and_list(skipped),
          "."
        )
      }
    )
  )
}

can_bend <- function(x) {
  is.numeric(x) && is_plain_column(x) && is_continuous(x) && !anyNA(x)
}

# A suggestion only adds to the model, so it holds no line.
curve_candidates <- function(name, x) {
  bends <- Filter(
    function(bend) !bend$holds_line,
    bend_terms(as.symbol(name), x)
  )
  join_lists(lapply(bends, function(bend) {
    new_candidate(bend$expr, "curve", paste("curve", name), bend$columns)
  }))
}

# An unused column is offered its curve along with itself. Under a log link, an
# exposure acts through its log.
unused_curve_candidates <- function(name, x, record) {
  symbol <- as.symbol(name)
  exprs <- list(call("+", symbol, call("I", call("^", symbol, 2))))
  if (identical(record$outcome$link, "log") && spans_magnitudes(x)) {
    exprs <- c(exprs, call("log", symbol))
  }
  join_lists(lapply(exprs, new_candidate, "curve", as_code(symbol)))
}

# Products of the strongest `most` main effects that the model lacks.
interaction_candidates <- function(record, available, most) {
  spec <- record$spec
  variables <- lapply(term_layouts(spec), `[[`, "variables")
  exprs <- as.list(attr(spec$terms, "variables"))[-1]
  features <- variable_features(spec)
  main <- unlist(variables[lengths(variables) == 1])
  main <- main[
    !duplicated(features[main]) &
      vapply(
        spec$uses[main],
        function(uses) {
          all(uses %in% available)
        },
        NA
      )
  ]
  main <- main[order(match(
    features[main],
    strongest_first(record, features[main])
  ))]
  widths <- tabulate(spec$assign)[match(as.list(main), variables)]
  candidates <- lapply(pairs_of(seq_along(head(main, most))), function(pair) {
    both <- sort(main[pair])
    if (prod(widths[pair]) <= 30 && !list(both) %in% variables) {
      new_candidate(
        call(":", exprs[[both[[1]]]], exprs[[both[[2]]]]),
        "interaction"
      )
    }
  })
  join_lists(candidates)
}

# How many terms get their exact errors, which cost a pass over the data each.
most_exact_terms <- function(record) {
  work <- record$block$rows * (length(record$solution$kept) + 30)
  max(1e8 %/% work, 10)
}

# Terms are proposed and scored on a sample of many rows. Absorbed effects need
# their groups whole.
screening_rows <- function(record, data) {
  rows <- sampled_rows(record$block$rows)
  sample <- if (length(rows) <= record$block$rows / 2 && !has_effects(record)) {
    unless_refused(refit_record(record, rows))
  }
  if (is.null(sample)) {
    rows <- NULL
  }
  list(
    record = sample %||% record,
    data = lapply(data, take_rows, rows),
    rows = record$block$rows,
    most = most_exact_terms(record)
  )
}

columns_for <- function(candidate, record, data) {
  candidate_columns(candidate$expr, data, record$block$rows, record$spec)
}

# The number of interactions shrinks as the rows grow, to bound the time. So
# does that of the columns whose curves are tried, which the attribute
# "screened" counts.
term_candidates <- function(screen, unused) {
  record <- screen$record
  data <- screen$data
  inputs <- intersect(predictor_inputs(record$spec), names(data))
  most <- min(max(floor(sqrt(2e7 / screen$rows)), 6), 25)
  numbers <- Filter(can_bend, data[head(c(inputs, unused), 200)])
  own <- numbers[names(numbers) %in% inputs]
  others <- numbers[!names(numbers) %in% inputs]
  bent <- own[most_bent_columns(record, own, screen$most %/% 3)]
  structure(
    c(
      list(),
      join_lists(lapply(lapply(unused, as.symbol), new_candidate, "column")),
      join_lists(Map(curve_candidates, names(bent), bent)),
      join_lists(Map(
        unused_curve_candidates,
        names(others),
        others,
        list(record)[length(others) > 0]
      )),
      interaction_candidates(record, names(data), most)
    ),
    screened = length(own) - length(bent)
  )
}

# Beyond the first few, a screened term is kept only below this p-value.
screening_level <- 0.001

# The positions of the candidates that get their exact errors: all, or the most
# significant, with each family's first form and its best.
exact_candidates <- function(screen, candidates) {
  if (length(candidates) <= screen$most) {
    return(seq_along(candidates))
  }
  record <- screen$record
  gains <- term_gains(record_base(record), candidates, function(candidate) {
    z <- if (is.null(candidate$columns)) {
      columns_for(candidate, record, screen$data)
    } else {
      candidate$columns()
    }
    usable <- !is.null(z) && !is.nan(core_magnitudes(list(z)))
    if (usable) {
      beyond_effects(record, as.matrix(z))
    } else {
      numeric(record$block$rows)
    }
  })
  statistics <- gains$squares / record$sse * record$df
  logs <- stats::pchisq(
    statistics,
    pmax(gains$ranks, 1),
    lower.tail = FALSE,
    log.p = TRUE
  )
  families <- field_of(candidates, "family", "")
  best <- order(logs)
  best <- head(best[!duplicated(families[best])], screen$most)
  best <- best[seq_along(best) <= 3 | logs[best] < log(screening_level)]
  sort(union(best, match(families[best], families)))
}

# The exact result of adding a candidate, or NULL if it adds nothing.
try_candidate <- function(record, z) {
  if (is.null(z) || is.nan(core_magnitudes(list(z)))) {
    return(NULL)
  }
  added <- added_columns(record, z)
  if (ncol(added$basis) == 0) {
    return(NULL)
  }
  c(with_added_basis(record, added$basis), list(added = added))
}

# Holm's method within each kind of term, with the error rate shared among the
# kinds, so that many interactions do not drown a few columns.
adjust_candidates <- function(p, candidates) {
  kinds <- field_of(candidates, "kind", "")
  for (kind in unique(kinds)) {
    own <- kinds == kind
    count <- sum(!is.na(p[own])) +
      if (kind == "curve") attr(candidates, "screened") else 0
    p[own] <- stats::p.adjust(p[own], "holm", count)
  }
  pmin(p * length(unique(kinds)), 1)
}

# The position of each family's best form, least error first. A later form must
# do clearly better than the first, and none displaces a plain column that is
# among the `significant` terms.
best_forms <- function(errors, families, significant) {
  later <- duplicated(families)
  merit <- errors * ifelse(later, 1.01, 1)
  merit[later & families %in% significant] <- NA
  ranked <- order(merit, na.last = NA)
  ranked[!duplicated(families[ranked])]
}

# Held-out RMSE, over the rows for which the record's own model has an error.
held_out_rmse <- function(record, errors) {
  weights <- weigh(record$validated, observed_rows(record)$weights)
  sqrt(
    sum(weights * response_errors(record, errors)^2, na.rm = TRUE) /
      sum(weights)
  )
}

# The held-out RMSE once the columns `z` are added, from that of `one_step`.
added_rmse <- function(record, z, one_step) {
  UseMethod("added_rmse")
}

#' @export
added_rmse.whylm_linear <- function(record, z, one_step) {
  one_step
}

# One Newton step overshoots along a strong column, so far that the error can
# rise. It stands only for rows that the columns `z` separate, whose errors in
# the larger model would be zero whatever the columns are worth.
#' @export
added_rmse.whylm_working <- function(record, z, one_step) {
  errors <- try_candidate(record, z)$errors
  full <- unless_refused(by_trials(record_with_columns(record, z)))
  if (!is.null(full)) {
    held_out <- full$block$y - full$errors
    known <- which(full$weights > 0 & is.finite(held_out))
    errors[known] <- (record$block$y - held_out)[known]
  }
  held_out_rmse(record, errors)
}

record_with_columns <- function(record, z) {
  variables <- c(record$block$variables, list(z))
  term <- list(
    variables = length(variables),
    codings = list(NULL),
    widths = ncol(z)
  )
  spec <- amend_spec(
    record$spec,
    layout = c(record$spec$layout, list(term)),
    names = c(record$spec$names, paste0("(added ", seq_len(ncol(z)), ")"))
  )
  refit_record(
    record,
    NULL,
    spec,
    amend_block(record$block, variables = variables)
  )
}
