# From the scorer's evidence to a verdict. A detector proposes repairs, each
# with its prior chance, and the scorer gives the log Bayes factor against the
# best innocent account. Their sum is the repair's log odds.

# The share of the numeric columns of real tables that have each fault, and for
# a total row, the share of tables.
fault_rates <- c(
  typo = 0.045,
  swapped = 0.02,
  "missing code" = 0.04,
  units = 0.02,
  "total row" = 0.005
)

# A repair is reported at these odds against all its rivals together, since a
# false story costs more than a missed one. mend() applies it unasked at the
# second.
least_log_odds <- log(3)
sure_log_odds <- log(19)

# why() offers a repair as a guess at these.
guess_log_odds <- -log(1000)

log_prior <- function(cause, share = 1) {
  log(fault_rates[[cause]] * share)
}

# Repairs of one cell that differ by less than this share tell the same story.
same_repair <- 0.05

# The likeliest of one row's `options`, with its log odds against all other
# accounts of the row: the innocent one, and the options that disagree.
best_option <- function(options) {
  best <- options[top_positions(options$log_odds, 1), ]
  agrees <- options$column == best$column &
    options$cause == best$cause &
    options$second %in% best$second &
    !(abs(options$value / best$value - 1) > same_repair) %in% TRUE
  rivals <- c(0, options$log_odds[!agrees])
  best$log_odds <- best$log_odds -
    max(rivals) -
    log(sum(exp(rivals - max(rivals))))
  best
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
