# How findings are named, in print and in plots.

finding_titles <- function(x) {
  paste0(
    capitalise(x$cause),
    ifelse(is.na(x$variable), "", paste0(": ", x$variable))
  )
}
