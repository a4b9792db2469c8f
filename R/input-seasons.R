# A number that rises evenly may count time, and so have a season.

fewest_for_season <- 24
longest_period <- 60

# The `step` between the sorted values `x`, and which gaps are that `even`. NULL
# unless nearly all are.
even_steps <- function(x) {
  gaps <- diff(x)
  even <- which(abs(gaps / stats::median(gaps) - 1) < 0.02)
  if (length(x) >= fewest_for_season && length(even) >= 0.9 * length(gaps)) {
    list(step = signif(mean(gaps[even]), 8), even = even)
  }
}

# The `period` at which `z` repeats best over the `ticks` of a series of `count`
# rows, with its chi-squared `gain` beyond a `price` for each place in it, and
# how many periods were `tried`.
best_period <- function(ticks, z, count, price) {
  periods <- 2:min(count %/% 3, longest_period)
  gains <- vapply(
    periods,
    function(k) {
      sums <- rowsum(cbind(1, z), ticks %% k)
      sum(sums[, 2]^2 / sums[, 1]) / mean(z^2) - price * k
    },
    0
  )
  at <- c(which.max(gains), 1)[[1]]
  list(
    period = as.double(periods[[at]]),
    gain = gains[[at]],
    tried = length(periods)
  )
}

season_term <- function(name, origin, step, period) {
  tick <- bquote(round((.(as.symbol(name)) - .(origin)) / .(step)))
  bquote(factor(.(tick) %% .(period)))
}
