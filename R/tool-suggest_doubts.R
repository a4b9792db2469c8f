# Changes that cut the error and are still bad advice: they fit a fault of the
# data, or drop a control.

# A fault that costs this share of the error decides the figures of every term
# in its column.
tainting_gain <- 0.05

# A column that removes this share of the error may be made from the response.
leaking_gain <- 0.9

# Which changes in `table` owe their gain to the data's `faults`. A leak taints
# every figure. A change that is not tainted must help the sound rows too.
fits_faults <- function(table, faults, narrowed) {
  faults <- Filter(function(fault) !is.null(fault$repair), faults)
  if ("leak" %in% field_of(faults, "cause", "")) {
    return(rep(TRUE, nrow(table)))
  }
  costly <- faults[which(field_of(faults, "gain") > tainting_gain)]
  tainted <- uses_columns(table$term, costly)
  record <- narrowed$record
  faulty <- unlist(lapply(faults, `[[`, "concerns"))
  sound <- which(!record$block$row_names %in% faulty)
  tried <- which(table$helps & !tainted)
  if (length(tried) == 0 || length(sound) == record$block$rows) {
    return(tainted)
  }
  record <- unless_refused(by_trials(refit_record(record, sound)))
  data <- lapply(narrowed$data, take_rows, sound)
  holds <- unless_refused(still_help(table[tried, ], record, data))
  replace(tainted, tried, !(holds %||% FALSE))
}

uses_columns <- function(terms, faults) {
  columns <- unlist(lapply(faults, `[[`, "columns"))
  vapply(
    terms,
    function(term) any(all.vars(str2lang(term)) %in% columns),
    NA,
    USE.NAMES = FALSE
  )
}

still_help <- function(table, record, data) {
  current <- held_out_rmse(record, record$errors)
  adding <- table$action == "add"
  holds <- logical(nrow(table))
  for (k in which(adding)) {
    expr <- str2lang(table$term[[k]])
    z <- candidate_columns(expr, data, record$block$rows, record$spec)
    result <- try_candidate(record, z)
    holds[[k]] <- isTRUE(result$p_value < 0.05 / sum(adding)) &&
      isTRUE(
        added_rmse(record, z, held_out_rmse(record, result$errors)) < current
      )
  }
  if (!all(adding)) {
    drops <- deletion_table(record)
    holds[!adding] <- table$term[!adding] %in%
      drops$term[drops$loo_rmse < current]
  }
  holds
}
