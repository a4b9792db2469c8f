#' Does this coefficient survive other variables?
#'
#' Adds the data's unused columns to the model, singly and all together, and
#' shows how a coefficient moves. The whole move is shared exactly among them,
#' in a way that does not depend on their order (Gelbach's decomposition). If
#' the model already uses every column, its other terms are added to the term
#' alone.
#'
#' With a curved link, the estimates are those of refits, but the parts do not
#' add up to the move. A log odds ratio grows when any strong predictor is
#' added, confounder or not, and that growth is reported apart.
#'
#' A coefficient that moves was carrying what those variables share with it.
#' That does not say which causes which: a common cause, a step between cause
#' and effect, and a common consequence all move a coefficient, and only the
#' first should be adjusted for. A coefficient that stays put can still be
#' confounded by something that was not measured.
#'
#' @inheritParams suggest_terms
#' @param term The name of one coefficient, or of a term with one column.
#' @return A data frame with a row per added variable, largest share first:
#'   `variable`, `estimate` (the coefficient with that variable alone added),
#'   `move` (its part of the whole move) and `share`. The attribute
#'   `"estimates"` holds the coefficient before and after, with intervals under
#'   the fit's covariance.
#' @examples
#' fit <- fit_ols(attacks ~ ice_cream, sharks)
#' found <- confounders(fit, "ice_cream")
#' found
#' plot(found)
#' @export
confounders <- function(fit, term, data = NULL) {
  fit <- as_model(fit)
  term <- if (!missing(term)) term
  of_model <- function(fit, term) model_confounders(fit, term, data)
  by_part(fit, of_model, term) %||% of_model(fit, term)
}

model_confounders <- function(fit, term, data) {
  record <- algebra_record(fit, "`confounders()`", coefficients = TRUE)
  selected <- record$selected
  name <- coefficient_of_term(record$fit, term)
  # Counted first, since looking for leaks among thousands of columns is slow.
  varies <- function(x) is.numeric(x) && !anyNA(x) && any(x != x[[1]])
  columns <- record_data(record, data)
  if (length(columns) > 1000) {
    unused <- .subset(columns, !names(columns) %in% unlist(record$spec$uses))
    check_room_for(sum(vapply(unused, varies, NA)), record, name)
  }
  narrowed <- with_unused_columns(record, data, advising = FALSE)
  record <- narrowed$record
  added <- lapply(setNames(nm = narrowed$unused), function(column) {
    candidate_columns(
      as.symbol(column),
      narrowed$data,
      record$block$rows,
      record$spec
    )
  })
  added <- added[lengths(added) > 0]
  start <- "in the model"
  if (length(added) == 0) {
    stripped <- strip_to_term(record, name)
    record <- stripped$record
    added <- stripped$others
    start <- "alone"
  }
  at <- estimable_position(record$fit, name, "term")
  check_room_for(sum(vapply(added, ncol, 0)), record, name)
  full <- record_with_columns(record, do.call(cbind, added))
  if (!is_estimable(full$solution)[[at]] || full$solution$df < 1) {
    abort(
      "not_estimable",
      "With the {length(added)} other variable{?s} added, the rows are too few
       to estimate {.var {unquote(name)}}, or those variables determine it.",
      i = "Give {.arg data} with fewer columns."
    )
  }

  row <- coefficient_root(record$fit, "drop")[at, ]
  slope_on <- function(values) {
    totals <- core_cross(record$view, weigh(values, record$weights))
    sum(row * backsolve(record$solution$triangle, totals, transpose = TRUE))
  }
  before <- record$fit$coefficients[[at]]
  owner <- rep(seq_along(added), vapply(added, ncol, 0))
  slopes <- split(
    zero_dropped(full$fit$coefficients)[-seq_along(record$spec$names)],
    owner
  )
  moves <- -mapply(function(z, b) slope_on(core_multiply(z, b)), added, slopes)
  singly <- vapply(added, estimate_beside, 0, record, at, slope_on)

  table <- list(
    variable = names(added),
    estimate = singly,
    move = moves,
    share = moves / sum(moves)
  )
  table <- lapply(table, function(column) unname(column[order(-abs(moves))]))
  estimates <- lapply(list(record$fit, full$fit), function(fit) {
    table <- coefficient_table(if (selected) as_selected(fit) else fit, 0.95)
    as.data.frame(lapply(table, `[[`, at))
  })
  new_result(
    table,
    "whylm_confounders",
    term = unquote(name),
    notes = c(
      if (full$solution$exact) {
        "With them all added the fit is exact, so some are made from the
         response. Give `data` without those."
      },
      describe_link_move(
        record,
        sum(moves),
        full$fit$coefficients[[at]] - before
      ),
      narrowed$notes
    ),
    estimates = cbind(
      model = c(start, "with all added"),
      do.call(rbind, estimates)
    )
  )
}

# The coefficient `at` once the columns `z` are added. `slope_on(values)` gives
# that coefficient when `values` is the response.
estimate_beside <- function(z, record, at, slope_on) {
  UseMethod("estimate_beside", record)
}

#' @export
estimate_beside.whylm_working <- function(z, record, at, slope_on) {
  record_with_columns(record, z)$model$coefficients[[at]]
}

#' @export
estimate_beside.whylm_linear <- function(z, record, at, slope_on) {
  result <- try_candidate(record, z)
  move <- if (!is.null(result)) {
    slope_on(core_multiply(z, drop(result$added$rotation %*% result$effects)))
  }
  record$fit$coefficients[[at]] - sum(move)
}

# The parts of a move add up only where the link is straight.
describe_link_move <- function(record, shared, whole) {
  outcome <- record$outcome
  if (!is.null(outcome$link)) {
    sentence(
      "Estimates are in %s. The parts account for %s of the move of %s. The rest
       comes from the link's curve, through which a strong predictor can move a
       coefficient that it does not confound.",
      link_quantity(outcome$link, outcome$noun),
      format_number(shared, 2),
      format_number(whole, 2)
    )
  }
}

check_room_for <- function(columns, record, name) {
  if (columns > max(1000, 2 * record$block$rows)) {
    abort(
      "not_estimable",
      "The other variables have {format_count(columns)} columns, and
       {count_of(record$block$rows, 'row')} are too few to estimate
       {.var {unquote(name)}} beside them.",
      i = "Give {.arg data} with fewer columns. {.fn fit_lasso} can pick some."
    )
  }
}

coefficient_of_term <- function(fit, term) {
  names <- fit$spec$names
  if (!rlang::is_string(term)) {
    abort("argument", "{.arg term} must be one of {.val {unquote(names)}}.")
  }
  columns <- feature_columns(fit$spec, "term")[[unquote(term)]]
  if (length(columns) > 1) {
    abort(
      "argument",
      "{.var {term}} has {length(columns)} coefficients.",
      i = "Name one of {.val {unquote(names[columns])}}."
    )
  }
  at <- columns %||% check_selection(term, names)
  if (fit$spec$assign[[at]] == 0) {
    abort("argument", "{.arg term} must be a predictor, not the intercept.")
  }
  names[[at]]
}

# The model with only the named coefficient's term, and the other terms'
# columns.
strip_to_term <- function(record, name) {
  spec <- record$spec
  own <- spec$assign[[match(name, spec$names)]]
  others <- feature_columns(spec, "term")[-own]
  if (length(others) == 0) {
    abort(
      "argument",
      "There are no other variables to add.",
      i = "Give {.arg data}: the training rows, with more columns."
    )
  }
  kept <- spec$assign %in% c(0, own)
  alone <- amend_spec(
    spec,
    layout = spec$layout[c(if (spec$intercept) 1, own + spec$intercept)],
    names = spec$names[kept],
    assign = pmin(spec$assign[kept], 1L)
  )
  list(
    record = refit_record(record, spec = alone),
    others = lapply(others, function(j) {
      core_materialise(design_view(spec, record$block, j))
    })
  )
}
