# The conversions that rows in other units may need.

# The `factor` between each pair of units, and its `share` of all mixed-up
# columns. Powers of ten need no `words`.
unit_pairs <- utils::read.csv(
  strip.white = TRUE,
  text = "
    factor,   share, words
    1.609344, 0.04,  miles and kilometres
    2.20462,  0.14,  pounds and kilograms
    2.54,     0.12,  inches and centimetres
    3.28084,  0.03,  feet and metres
    3.78541,  0.005, gallons and litres
    4.184,    0.005, calories and joules
    7,        0.01,  weeks and days
    10.7639,  0.01,  square feet and square metres
    12,       0.08,  years and months or feet and inches
    24,       0.005, days and hours
    28.3495,  0.005, ounces and grams
    60,       0.02,  hours and minutes
    365.25,   0.005, years and days
    453.592,  0.005, pounds and grams
    10,       0.12,
    100,      0.14,
    1000,     0.2,
    1000000,  0.02,"
)

temperature_share <- 0.04

# The degrees Celsius of weather, bodies and rooms.
everyday_celsius <- c(-50, 60)

# Conversions are the rows of a table. Each makes `slope * x + offset` of x, and
# has its `share` of all such faults. One between a `pair` of units `divides` or
# multiplies by its `factor`.
factor_conversions <- function(
  pair = seq_len(nrow(unit_pairs)),
  factor = unit_pairs$factor
) {
  new_data_frame(list(
    slope = c(1 / factor, factor),
    offset = numeric(2 * length(pair)),
    share = rep(unit_pairs$share[pair] / 2, 2),
    pair = rep(pair, 2),
    factor = rep(factor, 2),
    divides = rep(c(TRUE, FALSE), each = length(pair))
  ))
}

# The factors rounded as people type them, each way round. Whole ones leave
# marks that any finer measurement would.
typed_conversions <- function() {
  pairs <- which(unit_pairs$factor != round(unit_pairs$factor))
  exact <- unit_pairs$factor[pairs]
  typed <- c(outer(c(exact, 1 / exact), 7:2, signif))
  near <- abs(abs(log(typed)) - log(exact)) < 0.01 & !duplicated(typed)
  factor_conversions(rep_len(pairs, length(typed))[near], typed[near])
}

# With the one everyday conversion that is not a factor, if `x` could be
# degrees.
with_degrees <- function(conversions, x) {
  limits <- c(everyday_celsius[[1]], 1.8 * everyday_celsius[[2]] + 32)
  if (any(x < limits[[1]] | x > limits[[2]], na.rm = TRUE)) {
    return(conversions)
  }
  degrees <- list(
    slope = c(1 / 1.8, 1.8),
    offset = c(-32 / 1.8, 32),
    share = rep(temperature_share / 2, 2),
    pair = c(NA, NA),
    factor = c(NA, NA),
    divides = c(TRUE, FALSE)
  )
  new_data_frame(Map(c, conversions, degrees))
}

# As code, for the column whose code is `x`.
conversion_code <- function(conversion, x) {
  if (is.na(conversion$pair)) {
    sprintf(if (conversion$divides) "(%s - 32) / 1.8" else "%s * 1.8 + 32", x)
  } else {
    paste(
      x,
      if (conversion$divides) "/" else "*",
      number_code(conversion$factor)
    )
  }
}

describe_conversion <- function(conversion) {
  large <- conversion$slope < 1
  if (is.na(conversion$pair)) {
    return(
      if (large) "Fahrenheit among Celsius" else "Celsius among Fahrenheit"
    )
  }
  units <- unit_pairs$words[[conversion$pair]]
  sentence(
    "about %s times too %s%s",
    format_number(unit_pairs$factor[[conversion$pair]], 4),
    if (large) "large" else "small",
    if (nzchar(units)) paste0(", as between ", units)
  )
}

converted <- function(conversion, x) {
  conversion$slope * x + conversion$offset
}
