# False alarms and power of stability(), for 5 features out of 100 on 200 rows.
source("bench/common.R")

significant <- function(correlation, size) {
  x <- matrix(rnorm(200 * 100), 200) *
    sqrt(1 - correlation) +
    rnorm(200) * sqrt(correlation)
  y <- drop(x[, 1:5] %*% rep_len(c(size, -size), 5)) + rnorm(200)
  found <- stability(fit_lasso(x, y, k = 5))
  real <- found$feature %in% paste0("x", 1:5)
  c(
    false = any(found$p_value[!real | size == 0] < 0.05),
    power = mean(found$p_value[real] < 0.05)
  )
}

cases <- expand.grid(size = c(0, 0.5, 1), correlation = c(0, 0.5))
report(
  "stability() at 5%, with noise of SD 1",
  Map(
    function(size, correlation) {
      count <- if (size == 0) 200 else 50
      results <- colMeans(simulate_sets(count, function() {
        significant(correlation, size)
      }))
      list(
        Correlation = correlation,
        Coefficients = size,
        "Data sets" = count,
        "Any false alarm" = percent(results[["false"]]),
        "Real features found" = if (size > 0) {
          percent(results[["power"]])
        } else {
          ""
        }
      )
    },
    cases$size,
    cases$correlation
  )
)
