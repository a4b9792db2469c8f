# Numbers, names and lists as text.

output_width <- function() {
  min(getOption("width", 80), 80)
}

# R quotes unusual names with backticks; people do not.
unquote <- function(names) {
  gsub("`", "", names, fixed = TRUE)
}

shorten <- function(text, width) {
  long <- nchar(text, "width") > width
  text[long] <- paste0(strtrim(text[long], width - 3), "...")
  text
}

# Each number on its own, to `digits` significant digits.
format_number <- function(x, digits = 3) {
  vapply(x, format, "", digits = digits, scientific = 2, USE.NAMES = FALSE)
}

# Numbers that share a unit, with the decimals that suit the largest.
format_aligned <- function(x, digits = 3, reference = x) {
  largest <- max(abs(reference[is.finite(reference)]), 0)
  decimals <- if (largest > 0) digits - 1 - floor(log10(largest)) else 0
  if (decimals > 7 || decimals < -7) {
    return(format_number(x, digits))
  }
  decimals <- max(decimals, 0)
  trimws(formatC(round(x, decimals) + 0, format = "f", digits = decimals))
}

format_p <- function(p) {
  text <- vapply(p, format, "", digits = 2, USE.NAMES = FALSE)
  replace(text, which(p < 2e-16), "<2e-16")
}

# "p = 0.03" or "p < 2e-16".
format_p_clause <- function(p) {
  sub("= <", "< ", paste("p =", format_p(p)), fixed = TRUE)
}

format_count <- function(n) {
  # Where a comma marks decimals, it cannot also mark thousands.
  mark <- if (identical(getOption("OutDec"), ",")) "." else ","
  formatC(n, format = "f", digits = 0, big.mark = mark)
}

format_percent <- function(share, decimals = 0) {
  rounded <- round(100 * share, decimals) + 0
  paste0(formatC(rounded, format = "f", digits = decimals), "%")
}

count_of <- function(n, noun, plural = paste0(noun, "s")) {
  paste(format_count(n), ifelse(n == 1, noun, plural))
}

format_values <- function(x) {
  if (is.matrix(x)) {
    return(rep(paste0("<", ncol(x), " columns>"), nrow(x)))
  }
  text <- if (is.numeric(x)) format_number(x, 4) else as.character(x)
  replace(text, is.na(x), "NA")
}

# "a, b and c", cut short after `most` items.
and_list <- function(items, most = 8) {
  if (length(items) > most) {
    rest <- paste(format_count(length(items) - most + 1), "more")
    items <- c(head(items, most - 1), rest)
  }
  last <- length(items)
  if (last < 2) {
    return(paste(items, collapse = ""))
  }
  paste(paste(items[-last], collapse = ", "), "and", items[[last]])
}

# "3 rows: 4, 9 and 12".
count_and_list <- function(rows) {
  paste0(count_of(length(rows), "row"), ": ", and_list(rows, 5))
}

capitalise <- function(text) {
  paste0(toupper(substring(text, 1, 1)), substring(text, 2))
}

# Sentences written across source lines, as one line.
squish <- function(text) {
  if (length(text) == 0) character() else gsub("\n *", " ", text)
}

interval_labels <- function(level) {
  tails <- 100 * c(1 - level, 1 + level) / 2
  paste(format(tails, trim = TRUE, scientific = FALSE, digits = 3), "%")
}

# sprintf() for a format that may span source lines. NULL leaves its place
# empty.
sentence <- function(format, ...) {
  parts <- lapply(list(...), function(x) if (length(x) == 0) "" else x)
  do.call(sprintf, c(squish(format), lapply(parts, as.character)))
}

# With enough digits to show how it differs from `other`.
format_apart <- function(x, other) {
  shared <- floor(log10(max(abs(c(x, other))) / abs(x - other)))
  format_number(x, min(max(shared + 2, 3, na.rm = TRUE), 10))
}
