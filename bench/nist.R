# Correct digits on NIST's StRD linear regression sets.
source("bench/common.R")
source("tests/testthat/helper-data.R")

folder <- file.path(Sys.getenv("WHYLM_SHARED", "../shared"), "nist")
paths <- file.path(folder, paste0(names(nist_ceilings), ".dat"))
if (!all(file.exists(paths))) {
  stop("NIST's files are not in ", folder, ". Set WHYLM_SHARED.")
}

digits <- function(values, certified) {
  sprintf("%.1f", max(0, correct_digits(values, certified), na.rm = TRUE))
}

set_digits <- function(name, path) {
  set <- nist_set(name, path)
  table <- coef(summary(fit_ols(set$formula, set$data)))
  chunked <- coef(fit_ols(set$formula, chunks_of(set$data, 5)))
  base <- coef(lm(set$formula, set$data))
  list(
    Set = name,
    Ceiling = sprintf("%.1f", nist_ceilings[[name]]),
    whylm = digits(table[, 1], set$estimate),
    "In chunks of 5" = digits(chunked, set$estimate),
    lm = digits(replace(base, is.na(base), 0), set$estimate),
    "whylm's SEs" = digits(table[, 2], set$std_error)
  )
}

report(
  "Correct digits on the NIST sets",
  unname(Map(set_digits, names(nist_ceilings), paths))
)
