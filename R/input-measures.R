# A measure is one number or label per row, read from a model's `variable` by a
# `call`. Its `kind` is "number", "level" or "cycle". A date has several: its
# place in time, in the year, in the week and in the day.

# `reach` is how far a line in it goes on beyond the data, in ranges.
new_measure <- function(
  variable,
  call,
  kind,
  part = NULL,
  levels = NULL,
  reach = 0.25
) {
  list(as.list(environment()))
}

# The measures of a model's predictors, given the values of its `inputs`. A
# `series` is the response in time order. There a trend may go on further, and a
# number that counts the time may have a season.
model_measures <- function(spec, inputs, series) {
  features <- variable_features(spec)[spec$predictors]
  owned <- split(spec$predictors, factor(features, unique(features)))
  join_lists(Map(
    function(name, at) {
      calls <- unname(spec$calls[at])
      x <- inputs[[name]]
      if (is.null(x) || !is_plain_column(x)) {
        return(call_measures(name, calls[[1]], spec, inputs))
      }
      if (is_time(x)) {
        return(time_measures(name, x, if (is.null(series)) 0.25 else 1))
      }
      own <- column_measures(name, calls, spec, inputs)
      if (is.null(series) || !counts_time(x)) {
        return(own)
      }
      c(lapply(own, replace, "reach", 1), season_measure(name, x, series))
    },
    names(owned),
    owned
  ))
}

# The model's own form of a column is kept if it is a single one, as a log.
column_measures <- function(name, calls, spec, inputs) {
  x <- inputs[[name]]
  own <- if (length(calls) == 1) call_measures(name, calls[[1]], spec, inputs)
  loses <- length(own) != 1 ||
    own[[1]]$kind == "level" &&
      length(own[[1]]$levels) < length(unique(x[!is.na(x)]))
  if (loses) call_measures(name, as.symbol(name), spec, inputs) else own
}

counts_time <- function(x) {
  is.numeric(x) && all(is.finite(x)) && !is.unsorted(x)
}

# The place in the period at which the changes of `y` repeat, if they plainly
# do and `x` rises evenly. The price of a period leaves no room for chance.
season_measure <- function(name, x, y) {
  x <- as.double(x)
  steps <- even_steps(x)
  if (is.null(steps)) {
    return(NULL)
  }
  even <- head(steps$even, 5000)
  ticks <- round((x[even] - x[[1]]) / steps$step)
  best <- best_period(ticks, c(scale(rank(diff(y)[even]))), length(x), 2)
  if (isTRUE(best$gain > 12)) {
    place <- season_term(name, x[[1]], steps$step, best$period)
    new_measure(
      name,
      place,
      "level",
      "season",
      as.character(seq_len(best$period) - 1)
    )
  }
}

call_measures <- function(name, call, spec, inputs) {
  x <- evaluate_variable(call, inputs, environment(spec$terms))
  if (is_categorical(x)) {
    return(new_measure(name, call, "level", levels = observed_levels(x)))
  }
  if (NCOL(x) == 1) {
    return(new_measure(name, call, "number"))
  }
  join_lists(lapply(seq_len(ncol(x)), function(j) {
    new_measure(name, call("[", call, TRUE, j), "number")
  }))
}

time_measures <- function(name, x, reach) {
  time <- as.symbol(name)
  if (is_categorical(x)) {
    time <- call("as.Date", time)
    x <- as.Date(x)
  }
  day <- if (inherits(x, "Date")) 1 else 86400
  days <- diff(range(as.double(x), finite = TRUE)) / day
  number <- call("as.numeric", time)
  # Clock times are those of the training rows' zone.
  zone <- if (day > 1) list(tz = c(attr(x, "tzone"), "")[[1]])
  label <- function(format) as.call(c(quote(format), time, format, zone))
  year <- 365.25 * day
  c(
    new_measure(name, number, "number", reach = reach),
    if (days > 540) {
      phase <- call("%%", call("/", number, year), 1)
      new_measure(name, phase, "cycle", "season")
    },
    if (days > 13) {
      new_measure(name, label("%u"), "level", "weekday", as.character(1:7))
    },
    if (day > 1 && days > 2) {
      new_measure(name, label("%H"), "level", "hour", sprintf("%02d", 0:23))
    }
  )
}

# Levels are numbered, with a gap as the last. One that is new is NA.
measure_values <- function(measures, spec, inputs) {
  zone <- Sys.getenv("TZ", NA)
  on.exit(set_time_zone(zone))
  set_time_zone(spec$time_zone %||% zone)
  lapply(measures, function(measure) {
    x <- evaluate_variable(measure$call, inputs, environment(spec$terms))
    if (measure$kind != "level") {
      return(as.double(x))
    }
    codes <- as.double(unclass(as_levels(x, measure$levels)))
    replace(codes, is.na(x), length(measure$levels) + 1)
  })
}
