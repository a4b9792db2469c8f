# Text that is probably not what it seems: numbers, gaps and misspelt levels.

missing_value_labels <- c(
  "",
  "?",
  "??",
  "-",
  "--",
  "\u2013",
  "\u2014",
  ".",
  "..",
  "*",
  "na",
  "n/a",
  "n.a.",
  "nan",
  "null",
  "missing",
  "#n/a",
  "#na",
  "#div/0!",
  "#value!",
  "#null!",
  "#num!",
  "#ref!",
  "\\n"
)

trim_label <- function(x) {
  trimws(x, whitespace = "[\\h\\v]")
}

# Digits with any separators, and the signs, currencies and brackets around
# them.
looks_like_number <- function(x) {
  before <- "^['(<>]?[-+\u2212]?\\p{Sc}?\\h?"
  digits <- "[.,]?\\d[\\d.,'\\h]*([eE][-+]?\\d+)?"
  grepl(paste0(before, digits, "[%\\p{Sc})-]?$"), enc2utf8(x), perl = TRUE)
}

# Numeric labels are ordinary in a factor, so a factor needs more evidence.
numbers_as_text <- function(labels, number, gap, is_factor) {
  if (sum(number) < 2) {
    return(FALSE)
  }
  if (!all(number)) {
    return(all(number | gap) || sum(number) > 10 && mean(number) > 0.8)
  }
  formatted <- !all(grepl("^-?[0-9]+$", labels))
  many <- length(labels) > 30 && !any(grepl("^0[0-9]", labels))
  if (is_factor) formatted && many else formatted || many
}

check_numbers_as_text <- function(levels, name, is_factor) {
  if (!all(validEnc(levels))) {
    abort(
      "column",
      "{.var {name}} holds text that is not valid in this encoding.",
      i = "Read the file again with its {.arg fileEncoding}, such as
           {.val latin1}."
    )
  }
  is_codes <- is_factor && !any(grepl("[^0-9]|^$", levels, perl = TRUE))
  if (is_codes || !any(grepl("[0-9]", levels, perl = TRUE))) {
    return(invisible())
  }
  labels <- trim_label(levels)
  number <- looks_like_number(labels)
  gap <- tolower(labels) %in% missing_value_labels
  if (!numbers_as_text(labels, number, gap | labels == name, is_factor)) {
    return(invisible())
  }
  unreadable <- levels[is.na(suppressWarnings(as.numeric(levels)))]
  examples <- head(
    c(levels[!number], unreadable, levels[which.max(nchar(levels))]),
    1
  )
  examples <- head(unique(c(examples, unreadable)), 4)
  fix <- if (any(gap)) {
    "If {.val {levels[gap]}} mean{?s/} missing, list {?it/them} in
     {.arg na.strings} when you read the file."
  } else if (!all(number)) {
    "Correct or remove those values. A repeated header, a row of units or a
     row of totals has this effect."
  } else if (any(grepl(",", labels, fixed = TRUE))) {
    "Read decimal commas with {.code dec = \",\"}, and remove any thousands
     separators."
  } else if (length(unreadable) == 0) {
    "Convert it with {.fn as.numeric}. If it came from a file, check {.arg dec},
     and look for a row of units or notes."
  } else {
    "Remove any symbols, and convert it with {.fn as.numeric}."
  }
  abort(
    "column",
    "{.var {name}} looks numeric but is text, with values such as
     {.val {examples}}.",
    i = fix,
    i = "If they are categories, write {.code factor({name})} in the formula."
  )
}

check_level_spelling <- function(levels, name) {
  key <- tolower(trim_label(levels))
  if (anyDuplicated(key)) {
    warn(
      "levels",
      "{.var {name}} has levels that differ only in case or outer spaces:
       {.val {levels[key %in% key[duplicated(key)]]}}.",
      i = "They are fitted as different levels. Merge them with {.fn trimws} or
           {.fn tolower} if they mean the same."
    )
  }
  gaps <- levels[key %in% c("", "?", "n/a", "#n/a")]
  if (length(gaps) > 0) {
    warn(
      "levels",
      "{.var {name}} has the level{?s} {.val {gaps}}.",
      i = "If that means missing, list it in {.arg na.strings} when you read
           the file."
    )
  }
}
