# How a mended model keeps the rows that lack a predictor.

# The audit never saw the rows that were dropped. One stays out if it has a
# value this many times the others' range beyond that range.
most_beyond_range <- 2

# `rows` are those of the `given` model_rows(), as mended.
without_unchecked_rows <- function(rows, given, spec) {
  seen <- given$rows %in% given$fitted
  response <- spec$uses[[1]]
  seen <- seen & stats::complete.cases(rows[intersect(response, names(rows))])
  doubted <- logical(nrow(rows))
  for (name in intersect(c(response, predictor_inputs(spec)), names(rows))) {
    x <- unused_by_value(rows[[name]])
    limits <- checked_limits(take_rows(x, which(seen)), name, spec)
    if (is.null(limits)) {
      next
    }
    far <- x <= limits[[1]] | x > limits[[2]]
    far <- which(far & !given$rows %in% given$fitted)
    rows <- set_cells(rows, name, far, NA)
    doubted[far] <- TRUE
  }
  if (any(doubted)) {
    cli::cli_inform(
      "The model dropped {count_and_list(rownames(rows)[doubted])}, and still
       does: {cli::qty(sum(doubted))}{?it has a value/they have values} far
       outside the others'.",
      class = "whylm_message_not_mended"
    )
  }
  without_response(rows, which(doubted), response)
}

# What a dropped row's value must exceed, and must not, beside those `seen`.
# NULL unless they are numbers that vary.
checked_limits <- function(seen, name, spec) {
  if (!is.numeric(seen) || !is_plain_column(seen) || !any(is.finite(seen))) {
    return(NULL)
  }
  ends <- range(seen, finite = TRUE)
  limits <- ends + c(-1, 1) * most_beyond_range * diff(ends)
  transformed <- unlist(spec$uses[!vapply(spec$calls, is.symbol, NA)])
  if (ends[[1]] > 0 && name %in% transformed) {
    limits[[1]] <- max(limits[[1]], 0)
  }
  if (diff(ends) > 0) limits
}

# A fill for each of the `names` in `rows` whose gaps the model cannot read,
# unless an `earlier` one covers them.
new_fills <- function(fit, given, rows, names, earlier) {
  response <- fit$spec$uses[[1]]
  labelled <- stats::complete.cases(rows[intersect(response, names(rows))])
  refits <- !inherits(fit, "whylm_wrapped")
  fills <- patterns <- list()
  for (name in setdiff(intersect(names, names(rows)), response)) {
    x <- unused_by_value(rows[[name]])
    # A formula such as `is.na(x)` has fitted rows with gaps.
    reads_gaps <- name %in%
      predictor_inputs(fit$spec) &
      anyNA(take_rows(given$data[[name]], given$fitted))
    if (!is_plain_column(x) || any(reads_gaps, all(is.na(x[labelled])))) {
      next
    }
    gaps <- which(is.na(x) & labelled)
    if (length(gaps) == 0 && name %in% names(earlier)) {
      next
    }
    fill <- list(column = name, value = unname(typical_value(x[labelled])))
    # Columns that are missing together need one indicator between them.
    if (all(length(gaps) > 0, !list(gaps) %in% patterns, refits)) {
      taken <- c(names(rows), paste0(name, "_missing"))
      fill$indicator <- utils::tail(make.unique(taken, "_"), 1)
      patterns <- c(patterns, list(gaps))
    }
    fills[[name]] <- fill
  }
  fills
}

added_indicators <- function(fills) {
  lapply(unlist(lapply(fills, `[[`, "indicator")), function(name) {
    change <- call("~", quote(.), call("+", quote(.), as.symbol(name)))
    stats::as.formula(change, baseenv())
  })
}
