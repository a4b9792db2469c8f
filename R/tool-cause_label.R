# One category is spelt in several ways.

# Case alone can be the meaning of a short label, as in the genotypes Aa and aa.
longest_symbol <- 2

# Spellings whose responses differ at this level are different categories.
spelling_level <- 0.001

find_spellings <- function(study) {
  columns <- Filter(
    function(x) is.factor(x) || is.character(x),
    study$data[study$predictors]
  )
  Map(spelling_finding, names(columns), columns, list(study), USE.NAMES = FALSE)
}

spelling_finding <- function(name, x, study) {
  x <- as.character(x)
  labels <- unique(x[!is.na(x)])
  labels <- labels[utf8::utf8_valid(labels)]
  labels <- labels[top_positions(tabulate(match(x, labels), length(labels)))]
  plain <- plain_spelling(labels, map_case = FALSE)
  keys <- plain_spelling(labels)
  main <- match(keys, keys)
  odd <- Filter(
    function(k) !differ_in_response(study, x, labels[c(main[[k]], k)]),
    which(main != seq_along(main) & nzchar(keys))
  )
  if (length(odd) == 0) {
    return(NULL)
  }
  from <- labels[odd]
  to <- labels[main[odd]]
  rows <- which(x %in% from)
  counts <- tabulate(match(x, labels), length(labels))
  symbols <- plain[odd] != plain[main[odd]] &
    nchar(keys[odd]) <= longest_symbol &
    counts[odd] > counts[main[odd]] / 4
  quoted <- function(text) encodeString(text, quote = "\"")
  rule <- paste(name_code(name), "%in%", as_code(from))
  new_finding(
    "label",
    name,
    rows,
    sentence(
      "%s seems to spell one category in several ways, in %s: %s.",
      name,
      count_of(rule_count(study, rule), "row"),
      and_list(paste(quoted(from), "for", quoted(to)), 5)
    ),
    sure = !any(symbols),
    rule = rule,
    said = sentence(
      "%s = %s seems to be another spelling of %s.",
      name,
      quoted(x[rows]),
      quoted(to[match(x[rows], from)])
    ),
    repair = list(
      rows = rows,
      values = setNames(list(to[match(x[rows], from)]), name),
      spellings = split(from, to)
    ),
    plot = column_picture(name, rows)
  )
}

# Each spelling has its own coefficient, so their difference is in those.
differ_in_response <- function(study, x, pair) {
  parts <- lapply(pair, function(label) study$y[x %in% label & study$live])
  counts <- lengths(parts)
  if (min(counts) < 5) {
    return(FALSE)
  }
  error <- sqrt(sum(vapply(parts, stats::var, 0) / counts))
  gap <- abs(mean(parts[[1]]) - mean(parts[[2]]))
  gap > error * core_t_critical(1 - spelling_level, min(counts) - 1)
}
