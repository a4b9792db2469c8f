# Covariances for noise that is correlated over time.

#' @rdname covariances
#' @export
newey_west <- function(lag = NULL, time = NULL, unit = NULL) {
  if (is.null(time) && !is.null(unit)) {
    abort(
      "argument",
      "{.arg unit} needs {.arg time}, to put its rows in order."
    )
  }
  serial_choice(lag, without_nulls(list(unit = unit, time = time)))
}

#' @rdname covariances
#' @export
driscoll_kraay <- function(time, lag = NULL) {
  choice <- serial_choice(lag, list(time = if (!missing(time)) time))
  choice$pooled <- TRUE
  choice
}

# The columns of the `index` travel as clusters do, with the time last.
serial_choice <- function(lag, index) {
  if (!is.null(lag)) {
    check_number(lag, 0, .Machine$integer.max, whole = TRUE)
  }
  for (name in names(index)) {
    formula <- index[[name]]
    if (
      !inherits(formula, "formula") ||
        length(formula) != 2 ||
        rlang::is_call(formula[[2]], "+")
    ) {
      abort(
        "argument",
        "{.arg {name}} must be a formula that names one column, like
         {.code ~ year}."
      )
    }
  }
  choice <- list(type = "HAC", lag = lag)
  if (length(index) > 0) {
    exprs <- lapply(index, `[[`, 2)
    choice$clusters <- setNames(exprs, vapply(exprs, variable_label, ""))
    choice$env <- environment(index$time)
  }
  structure(choice, class = "whylm_vcov")
}

lag_correlation <- function(x) {
  sum(x[-1] * x[-length(x)]) / sum(x^2)
}

automatic_lag <- function(residuals, n = length(residuals)) {
  rho <- lag_correlation(residuals)
  andrews <- 1.1447 * (4 * rho^2 / (1 - rho^2)^2 * n)^(1 / 3)
  floor(min(
    max(4 * (n / 100)^(2 / 9), min(andrews, n / 4), na.rm = TRUE),
    n - 1
  ))
}

# Each row's period: its place among the distinct times of an `index`, or among
# the `rows`.
row_periods <- function(index, rows) {
  if (length(index) == 0) {
    return(seq_len(rows))
  }
  time <- index[[length(index)]]
  if (is.character(time)) {
    abort(
      "column",
      "{.var {names(index)[[length(index)]]}} is text, which has no order in
       time.",
      i = "Make it a number, a date, or a factor with its levels in order."
    )
  }
  time <- xtfrm(time)
  match(time, sort(unique(time)))
}

# Codes for sets of rows that are nearly independent of each other.
serial_groups <- function(index, rows, lag) {
  if (length(index) == 2) {
    coarsest_clusters(index[1])
  } else {
    as.integer(ceiling(row_periods(index, rows) / (lag + 1)))
  }
}

abort_no_time <- function(reason) {
  abort(
    "covariance",
    "Newey-West errors need each row's place in its series, and {reason}.",
    i = "For series within firms, give {.code newey_west(time = ~year, unit =
         ~firm)}. If firms also share shocks, give
         {.code driscoll_kraay(~year)}."
  )
}

# Places on one line, on which rows of different units are over `lag` apart.
serial_places <- function(periods, units, lag) {
  order <- order(units, periods)
  steps <- pmin(c(1, diff(periods[order])), lag + 1)
  steps[c(FALSE, diff(units[order]) != 0)] <- lag + 1
  replace(periods, order, cumsum(steps))
}

serial_covariance <- function(fold, block, spec, solution, choice) {
  index <- block$clusters
  pooled <- isTRUE(choice[["pooled"]])
  if (length(index) == 0 && !is.null(spec$absorbed)) {
    abort_no_time("the order of a panel's rows does not show it")
  }
  periods <- row_periods(index, block$rows)
  count <- max(periods)
  check_lag(choice, count, index)
  units <- if (length(index) == 2) {
    coarsest_clusters(index[1])
  } else {
    integer(block$rows)
  }
  residuals <- residual_task(block, spec, solution)
  noise <- weigh_by_root(residuals, block$weights)
  lag <- choice$lag %||%
    automatic_lag(
      if (pooled) c(rowsum(noise, periods)) else noise[order(units, periods)],
      count
    )
  view <- kept_view(spec, block, solution)
  scores <- weigh(residuals, block$weights)
  if (length(index) > 0) {
    places <- serial_places(periods, units, lag)
    if (!pooled && anyDuplicated(places)) {
      abort_no_time("several rows share a time")
    }
    check_memory(
      8 * max(places) * length(solution$kept),
      "This lag",
      "Give a shorter one."
    )
    view <- core_group_sums(view, as.integer(places), scores)
    scores <- rep(1, nrow(view))
  }
  covariance <- independent_covariance(fold, spec, solution, "HC0")
  covariance$meat <- core_serial_meat(view, solution$triangle, scores, lag)
  if (pooled) {
    covariance <- with_blind_periods(
      covariance,
      fold,
      spec,
      solution,
      view,
      names(index)
    )
  }
  covariance$label <- paste0(
    if (pooled) "Driscoll-Kraay" else "Newey-West",
    if (length(index) == 2) paste(" within", names(index)[[1]]),
    ", lag ",
    lag
  )
  covariance$lag <- lag
  spans <- if (pooled) count else solution$n
  covariance$df <- min(solution$df, spans - 1, floor(1.5 * spans / (lag + 1)))
  covariance
}

check_lag <- function(choice, count, index) {
  if (isTRUE(choice$lag >= count) || count < 2) {
    abort(
      "argument",
      "{.arg lag} must be less than the {count}
       {if (length(index) > 0) 'periods' else 'rows'}."
    )
  }
}

# A term that varies in one period only has no measurable noise.
with_blind_periods <- function(covariance, fold, spec, solution, totals, name) {
  meat <- core_cluster_meat(totals, solution$triangle)
  blind <- blind_clusters(fold, spec, solution, 1, meat)
  covariance$blind <- blind$directions
  covariance$notes <- if (!is.null(blind)) {
    describe_blind_clusters(name, blind$keys)
  }
  covariance
}
