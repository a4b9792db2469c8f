# Columns that hold dates or times.

is_time <- function(x) {
  inherits(x, c("Date", "POSIXct")) || is_date_text(x)
}

is_date_text <- function(x) {
  (is.character(x) || is.factor(x)) &&
    all(grepl(
      "^([0-9]{4}-[01][0-9]-[0-3][0-9])?$",
      stats::na.omit(head(x, 50))
    )) &&
    !all(is.na(attempt(as.Date(x))))
}
