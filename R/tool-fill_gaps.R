# How a mended model keeps the rows that lack a predictor.

# The audit never saw the rows that were dropped. One stays out if it has a
# value this many times the others' range beyond that range.
most_beyond_range <- 2

# `rows` are those of the `given` model_rows(), as mended.
without_unchecked_rows <- function(rows, given, spec) {
  seen <- given$rows %in% given$fitted
  response <- spec$uses[[1]]
  seen <- seen & stats::complete.cases(rows[intersect(response, names(rows))])
  transformed <- unlist(spec$uses[!vapply(spec$calls, is.symbol, NA)])
  doubted <- logical(nrow(rows))
  for (name in intersect(c(response, predictor_inputs(spec)), names(rows))) {
    x <- unused_by_value(rows[[name]])
    if (!is.numeric(x) || !is_plain_column(x) || !any(is.finite(x[seen]))) {
      next
    }
    ends <- range(x[seen], finite = TRUE)
    limits <- ends + c(-1, 1) * most_beyond_range * diff(ends)
    logged <- ends[[1]] > 0 && name %in% transformed
    far <- x < limits[[1]] | x > limits[[2]] | logged & x <= 0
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
