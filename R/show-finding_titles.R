# How findings are named, in print and in plots.

finding_titles <- function(x) {
  paste0(
    capitalise(x$cause),
    ifelse(is.na(x$variable), "", paste0(": ", x$variable))
  )
}

numbered_titles <- function(x) {
  sprintf("%d. %s", seq_len(nrow(x)), finding_titles(x))
}
