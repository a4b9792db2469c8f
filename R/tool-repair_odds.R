# From the scorer's evidence to a verdict. A detector proposes repairs, each
# with its prior chance, and the scorer gives the log Bayes factor against the
# best innocent account. Their sum is the repair's log odds.

# The share of the numeric columns of real tables that have each fault, and for
# a total row, the share of tables.
fault_rates <- c(
  typo = 0.03,
  swapped = 0.01,
  "missing code" = 0.02,
  units = 0.015,
  "total row" = 0.005
)

# A repair is reported if it is likelier than all its rivals together. mend()
# applies it unasked at these odds.
sure_log_odds <- log(19)

# why() offers a repair as a guess at these.
guess_log_odds <- -log(1000)

log_prior <- function(cause, share = 1) {
  log(fault_rates[[cause]] * share)
}

# Each option's log odds against all other accounts of its row: the innocent
# one, and the other options.
odds_against_rivals <- function(log_odds, rows) {
  top <- pmax(stats::ave(log_odds, rows, FUN = max), 0)
  odds <- exp(log_odds - top)
  rivals <- pmax(stats::ave(odds, rows, FUN = sum) - odds, 0) + exp(-top)
  log_odds - top - log(pmax(rivals, .Machine$double.xmin))
}

# A finding that rests on a repair's `log_odds`, one for each row or for all.
scored_finding <- function(..., log_odds, sure = TRUE) {
  log_odds <- min(log_odds)
  new_finding(..., log_odds = log_odds, sure = sure && log_odds > sure_log_odds)
}

# Repairs of single rows. A typo has the `value` that it was and the words for
# its `slip`, and a swap has a `second` column.
new_options <- function(cause, row, column, log_odds, value, slip, second) {
  columns <- mget(names(formals()))
  new_data_frame(lapply(columns, rep_len, length(row)))
}
