# A date or time explains the misses: a trend, a season, a break or special
# days.

time_columns <- function(study, spare) {
  Filter(is_time, c(study$data[study$predictors], spare))
}

time_remedies <- function(study, spare) {
  columns <- time_columns(study, spare)
  counters <- c(study$data[study$predictors], Filter(stats::is.ts, spare))
  join_lists(c(
    Map(calendar_remedies, columns, names(columns)),
    Map(cycle_remedies, counters, names(counters), list(study))
  ))
}

time_code <- function(x, name) {
  sprintf(if (is_categorical(x)) "as.Date(%s)" else "%s", name_code(name))
}

as_time <- function(x) {
  filled(if (is_categorical(x)) as.Date(x) else x)
}

time_remedy <- function(name, x, code, columns, what, ...) {
  says <- sentence("The misses follow %s: there is %s.", name, what)
  new_remedy("time", name, code, columns, says, x, ...)
}

calendar_remedies <- function(x, name) {
  code <- time_code(x, name)
  x <- as_time(x)
  number <- sprintf("as.numeric(%s)", code)
  day <- if (inherits(x, "Date")) 1 else 86400
  span <- diff(range(as.double(x))) / day
  parts <- as.POSIXlt(x)
  part <- function(values, format, what) {
    term <- sprintf("format(%s, \"%s\")", code, format)
    time_remedy(name, x, term, level_columns(values), what)
  }
  wave <- function(days, what) {
    angle <- 2 * pi * as.double(x) / (days * day)
    term <- sprintf(
      "%s(2 * pi * %s / %s)",
      c("sin", "cos"),
      number,
      number_code(days * day)
    )
    time_remedy(
      name,
      x,
      paste(term, collapse = " + "),
      cbind(sin(angle), cos(angle)),
      what
    )
  }
  drift <- function(df) {
    what <- if (span <= 400 && span > 300) "a season or a drift" else "a drift"
    time_remedy(name, x, spline_code(number, df), spline_columns(x, df), what)
  }
  c(
    time_remedy(name, x, number, standardise(x), "a trend"),
    drift(4),
    drift(10),
    if (span > 300) wave(365.25, "a yearly season"),
    if (span > 300) part(parts$mon, "%m", "a season, by month"),
    if (span > 13) part(parts$wday, "%u", "a weekly pattern"),
    if (day > 1 && span > 2) {
      c(wave(1, "a daily cycle"), part(parts$hour, "%H", "a daily pattern"))
    }
  )
}

# A number that counts evenly through the rows may be a time. Its season is the
# period at which the misses repeat best.
cycle_remedies <- function(x, name, study) {
  counts <- is.numeric(x) && !anyNA(x) && !anyDuplicated(x[!is.na(study$own)])
  step <- if (counts) even_steps(sort(unique(as.double(x))))$step
  if (is.null(step)) {
    return(NULL)
  }
  x <- as.double(x)
  ticks <- round((x - min(x)) / step)
  z <- pmin(pmax(or_else(study$reference$z, 0 * x), -3), 3)
  best <- best_period(ticks, z, length(x), 3)
  k <- best$period
  code <- as_code(season_term(name, min(x), step, k))
  monthly <- abs(step * 12 - 1) < 0.01
  what <- if (monthly) {
    sprintf("a %d-month season", k)
  } else {
    sprintf("a season of %d steps", k)
  }
  time_remedy(
    name,
    x,
    code,
    level_columns(ticks %% k),
    what,
    looks = best$tried
  )
}

# Remedies that depend on the misses that are left.
event_remedies <- function(study, fit, spare) {
  columns <- time_columns(study, spare)
  join_lists(Map(
    function(x, name) {
      code <- time_code(x, name)
      x <- as_time(x)
      c(
        break_remedy(fit, x, name, code),
        special_days(study, fit, x, name, code)
      )
    },
    columns,
    names(columns)
  ))
}

break_remedy <- function(fit, x, name, code) {
  rows <- which(fit$w > 0)
  rows <- rows[order(x[rows])]
  share <- cumsum(fit$w[rows]) / sum(fit$w)
  sums <- cumsum((fit$w * fit$residuals)[rows])
  allowed <- c(diff(as.double(x[rows])) > 0, FALSE) &
    share > 0.02 &
    share < 0.98
  if (any(allowed)) {
    k <- which.max(ifelse(allowed, sums^2 / share / (1 - share), 0))
    cut <- x[rows[[k + 1]]]
    rule <- paste(code, ">=", as_code(threshold_code(as.double(cut), x)))
    what <- paste("a break at", format(cut))
    time_remedy(
      name,
      x,
      sprintf("I(%s)", rule),
      x >= cut,
      what,
      looks = 50,
      rule = rule
    )
  }
}

# Heavy tails give odd days too. Special ones show in several rows, in runs of
# days, or on the same date of other years.
special_days <- function(study, fit, x, name, code) {
  UseMethod("special_days", study$outcome)
}

#' @export
special_days.whylm_classes <- function(study, fit, x, name, code) {
  NULL
}

#' @export
special_days.whylm_outcome <- function(study, fit, x, name, code) {
  rows <- which(fit$w > 0)
  if (length(rows) < 30) {
    return(NULL)
  }
  days <- as.Date(format(x, "%Y-%m-%d"))
  z <- with_noise(study, fit)$z
  z <- z - stats::median(z[rows])
  rows <- rows[which(abs(z[rows]) > 4)]
  share <- length(rows) / sum(fit$w > 0)
  odd <- sort(unique(days[rows]))
  counts <- tabulate(match(days[fit$w > 0], odd), length(odd))
  hits <- tabulate(match(days[rows], odd), length(odd))
  odd <- odd[hits > counts / 2]
  if (length(odd) == 0) {
    return(NULL)
  }
  all <- length(unique(days))
  years <- diff(range(as.double(days))) / 365
  links <- sum(diff(odd) == 1) + sum(duplicated(format(odd, "%m-%d")))
  p <- min(
    stats::ppois(
      links - 1,
      length(odd)^2 / all * (1 + years / 2),
      lower.tail = FALSE
    ),
    all * stats::pbinom(hits - 1, counts, share, lower.tail = FALSE)
  )
  if (p > 0.005) {
    return(NULL)
  }
  sides <- split(
    format(odd),
    vapply(odd, function(day) mean(z[days == day], na.rm = TRUE) > 0, NA)
  )
  rules <- sprintf(
    "format(%s, \"%%F\") %%in%% %s",
    code,
    vapply(sides, as_code, "")
  )
  what <- paste0("a set of special days (", and_list(format(odd), 6), ")")
  time_remedy(
    name,
    x,
    paste0("I(", rules, ")", collapse = " + "),
    vapply(sides, function(side) format(days) %in% side, logical(length(x))),
    what,
    rule = paste(rules, collapse = " | ")
  )
}
