# Terms that a model might gain, as code that update() accepts.

new_candidate <- function(expr, kind, family = as_code(expr)) {
  list(list(expr = expr, term = as_code(expr), kind = kind, family = family))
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

curve_candidates <- function(name, x) {
  if (!is.numeric(x) || !is_plain_column(x) || !is_continuous(x) || anyNA(x)) {
    return(NULL)
  }
  symbol <- as.symbol(name)
  exprs <- c(
    call("I", call("^", symbol, 2)),
    if (spans_magnitudes(x)) call("log", symbol),
    ramp_shapes(symbol, x, 1:3 / 4),
    sum_of_terms(ramp_shapes(symbol, x, c(0.2, 0.8))),
    sum_of_terms(ramp_shapes(symbol, x, c(0.1, 0.35, 0.65, 0.9)))
  )
  exprs <- unique(Filter(is.call, exprs))
  join_lists(lapply(exprs, new_candidate, "curve", paste("curve", name)))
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

# The number of interactions shrinks as the rows grow, to bound the time.
term_candidates <- function(record, data, unused) {
  inputs <- intersect(predictor_inputs(record$spec), names(data))
  most <- min(max(floor(sqrt(2e7 / record$block$rows)), 6), 25)
  bent <- head(c(inputs, unused), 200)
  c(
    join_lists(lapply(lapply(unused, as.symbol), new_candidate, "column")),
    join_lists(lapply(bent, function(name) {
      curves <- curve_candidates(name, data[[name]])
      # An unused column is offered its curve along with itself.
      if (name %in% inputs || is.null(curves)) {
        return(curves)
      }
      symbol <- as.symbol(name)
      exprs <- list(call("+", symbol, curves[[1]]$expr))
      # Under a log link, an exposure acts through its log.
      if (
        identical(record$outcome$link, "log") && spans_magnitudes(data[[name]])
      ) {
        exprs <- c(exprs, call("log", symbol))
      }
      join_lists(lapply(exprs, new_candidate, "curve", as_code(symbol)))
    })),
    interaction_candidates(record, names(data), most)
  )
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
  kinds <- vapply(candidates, `[[`, "", "kind")
  within <- stats::ave(p, kinds, FUN = function(p) stats::p.adjust(p, "holm"))
  pmin(within * length(unique(kinds)), 1)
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
  errors <- response_errors(record, errors)
  sqrt(sum(weights * errors^2, na.rm = TRUE) / sum(weights))
}

# One Newton step overshoots along a strong column, so far that the error can
# rise. It stands only for rows that the columns `z` separate, whose errors in
# the larger model would be zero whatever the columns are worth.
refitted_rmse <- function(record, z) {
  errors <- try_candidate(record, z)$errors
  full <- tryCatch(
    by_trials(record_with_columns(record, z)),
    whylm_error = function(e) NULL
  )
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
