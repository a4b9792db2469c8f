# From a model of a sample back to the same model of its whole source.

# The model whose coefficients and standard errors a tool may quote.
whole_fit <- function(fit) {
  if (is.null(origin_of(fit)$excerpt)) fit else on_source(fit)
}

# A fit to a sample, with its formula, settings and repairs, fitted to the
# source. `change` is the user's function of rows. Any other fit stays as it is.
on_source <- function(fit, change = identity) {
  origin <- origin_of(fit)
  if (is.null(origin)) {
    return(fit)
  }
  cached(fit, "whole", {
    repairs <- fit[["repairs"]]
    # The source of a mended fit has had its earlier edits.
    made <- length(origin$whole[["repairs"]]$edits)
    repairs$edits <- c(
      repairs$edits[seq_along(repairs$edits) > made],
      unchecked_edits(fit)
    )
    source <- repaired_source(
      origin$stream$source,
      repairs,
      if (!identical(change, identity)) chunk_change(change, fit, origin)
    )
    fit_to(fit, source, na_action = stats::na.omit)
  })
}

chunk_change <- function(change, fit, origin) {
  columns <- names(transient(fit)$data)
  stored <- origin$stream$source$names
  list(
    of = change,
    reads = intersect(columns, stored),
    adds = setdiff(columns, stored)
  )
}

# A source is changed a chunk at a time, so each row's result must be its own.
check_row_by_row <- function(change, fit) {
  if (is.null(origin_of(fit))) {
    return()
  }
  rows <- model_rows(fit)$data
  response <- fit$spec$uses[[1]]
  changed <- function(rows) with_changed_rows(rows, change(rows), response, 0)
  all <- changed(rows)
  for (half in split(seq_len(nrow(rows)), seq_len(nrow(rows)) %% 2)) {
    some <- changed(rows[half, , drop = FALSE])
    if (!all(mapply(same_values, some, all[half, names(some), drop = FALSE]))) {
      abort(
        "streamed",
        "{.arg change} gives a row a result that depends on other rows, and a
         source is changed a chunk at a time.",
        i = "Work out any mean or limit first, and write it in as a number."
      )
    }
  }
}

# As without_unchecked_rows(), for the dropped rows that the sample lacks.
unchecked_edits <- function(fit) {
  filled <- names(Filter(
    function(fill) !is.null(fill$indicator),
    fit[["repairs"]]$fills
  ))
  if (length(filled) == 0) {
    return(NULL)
  }
  names <- setdiff(names(fit$repairs$fills), gap_indicators(fit))
  gappy <- paste0("is.na(", vapply(names, name_code, ""), ")", collapse = " | ")
  inputs <- frame_block(fit)$inputs
  inputs <- inputs[intersect(c(fit$spec$uses[[1]], names), names(inputs))]
  far <- unlist(Map(
    function(x, name) {
      limits <- checked_limits(x, name, fit$spec)
      if (!is.null(limits)) {
        sprintf(
          "%1$s <= %2$s | %1$s > %3$s",
          name_code(name),
          number_code(limits[[1]]),
          number_code(limits[[2]])
        )
      }
    },
    inputs,
    names(inputs)
  ))
  if (length(far) > 0) {
    where <- sprintf("(%s) & (%s)", gappy, paste(far, collapse = " | "))
    list(new_edit(where, general = FALSE))
  }
}
