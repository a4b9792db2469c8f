# Missing, infinite and out-of-range values in a model frame.

as_na_action <- function(na_action) {
  action <- if (rlang::is_string(na_action)) {
    get0(na_action, globalenv(), "function")
  } else {
    na_action %||% stats::na.pass
  }
  if (!is.function(action)) {
    abort(
      "argument",
      "{.arg na.action} must be a function such as {.fn na.omit}, or its name."
    )
  }
  action
}

# A NaN made from complete inputs, as by log(-1), is a mistake and not a gap.
check_undefined <- function(frame, name) {
  x <- frame$values[[name]]
  inputs <- frame$inputs[frame$uses[[name]]]
  if (
    is.symbol(frame$calls[[name]]) ||
      !is.double(x) ||
      any(vapply(inputs, is.list, NA))
  ) {
    return(invisible())
  }
  explained <- unlist(lapply(inputs, rows_where, is.na))
  made <- is.nan(x) & !seq_len(NROW(x)) %in% explained
  if (any(made)) {
    abort_values(
      made,
      name,
      identity,
      frame$row_names,
      "undefined (NaN)",
      "Leave those rows out with `subset`, or change the transformation."
    )
  }
}

abort_missing <- function(frame, gaps) {
  name <- names(gaps)[lengths(gaps) > 0][[1]]
  abort_values(
    frame$values[[name]],
    name,
    is.na,
    frame$row_names,
    "missing",
    "Fill in those values, or leave the rows out with `na.action = na.omit`."
  )
}

abort_no_complete_rows <- function(gaps, rows) {
  abort(
    "rows",
    "No rows are left once those with missing values are removed.",
    x = "{.var {names(which.max(lengths(gaps)))}} is missing in
         {max(lengths(gaps))} of {rows} rows.",
    i = "Fill in its values, or use another column."
  )
}

apply_custom_na_action <- function(frame, action) {
  rows <- list("(row)" = seq_along(frame$row_names))
  result <- action(new_data_frame(c(frame$values, rows), frame$row_names))
  frame <- take_frame_rows(frame, result[["(row)"]])
  frame$values <- as.list(result)[names(frame$values)]
  frame$na_action <- attr(result, "na.action")
  frame
}

apply_na_action <- function(frame, gaps, action) {
  if (identical(action, stats::na.fail) || identical(action, stats::na.pass)) {
    abort_missing(frame, gaps)
  }
  exclude <- identical(action, stats::na.exclude)
  if (!exclude && !identical(action, stats::na.omit)) {
    return(apply_custom_na_action(frame, action))
  }
  omitted <- sort(unique(unlist(gaps, use.names = FALSE)))
  rows <- length(frame$row_names)
  if (length(omitted) == rows && !isTRUE(frame$may_be_empty)) {
    abort_no_complete_rows(gaps, rows)
  }
  frame$na_action <- structure(
    omitted,
    names = frame$row_names[omitted],
    class = if (exclude) "exclude" else "omit"
  )
  take_frame_rows(frame, seq_len(rows)[-omitted])
}

is_extreme <- function(magnitudes) {
  is.nan(magnitudes) | magnitudes > 1e100 | magnitudes < 1e-100
}

# `sound` names the variables that are known to be complete and in range.
drop_missing <- function(frame, na_action, sound = character()) {
  searched <- frame$values
  searched[sound] <- list(1)
  magnitudes <- column_magnitudes(searched)
  suspect <- is.nan(magnitudes)
  if (any(suspect)) {
    gaps <- lapply(frame$values[suspect], rows_where, is.na)
    for (name in names(gaps)) {
      check_undefined(frame, name)
    }
    if (any(lengths(gaps) > 0)) {
      frame <- apply_na_action(frame, gaps, as_na_action(na_action))
    }
    magnitudes[suspect] <- column_magnitudes(frame$values[suspect])
  }
  for (i in seq_along(magnitudes)[is_extreme(magnitudes)]) {
    name <- names(frame$values)[[i]]
    if (is.nan(magnitudes[[i]])) {
      gaps <- lapply(frame$values[i], rows_where, is.na)
      if (length(gaps[[1]]) > 0) {
        abort_missing(frame, gaps)
      }
      abort_infinite(frame$values[[i]], name, frame$row_names)
    }
    check_magnitude(magnitudes[[i]], name)
  }
  frame
}

# Whether the frame is long, and a value that is not finite would spoil the
# factorisation: every variable is a number with columns of its own.
factor_shows_gaps <- function(frame) {
  values <- frame$values
  length(frame$row_names) >= 5e4 &&
    sum(attr(frame$terms, "order") == 1) == length(values) - 1 &&
    all(vapply(values, is.numeric, NA)) &&
    sum(vapply(values, NCOL, 0)) <= 200 &&
    !any(vapply(Filter(is.integer, values), anyNA, NA))
}

# Looking for gaps costs a pass over the data, which a long numeric frame can
# save by trying the fit first. `fit` is that attempt, unevaluated. The result
# is NULL unless it shows that drop_missing() would have let the frame pass.
fit_if_complete <- function(frame, fit) {
  fit <- if (factor_shows_gaps(frame)) {
    tryCatch(fit, whylm_error = function(error) NULL)
  }
  if (is.null(fit)) {
    return(NULL)
  }
  # A column's largest value lies between its root mean square and its norm.
  size <- sqrt(fit$solution$means^2 + fit$solution$spreads^2)
  if (!isTRUE(all(size >= 1e-99 & size * sqrt(nobs(fit)) <= 1e99))) {
    drop_missing(frame, stats::na.fail)
  }
  fit
}
