# Series that wander or trend, and so only seem related.

find_trend <- function(inquiry) {
  record <- inquiry$record
  time <- if (!inherits(record, "whylm_linked")) time_order(inquiry)
  count <- length(time$order)
  if (count < 20 || length(c(record$spec$absorbed, record$spec$classes)) > 0) {
    return(NULL)
  }
  persists <- function(x) {
    isTRUE(
      lag_correlation(standardise(x[time$order])) > 1 - 2.5 / sqrt(count) - 0.02
    )
  }
  if (!persists(record$block$y)) {
    return(NULL)
  }
  x <- core_materialise(design_view(record$spec, record$block, inquiry$targets))
  # Time itself, or a step in it, is no series.
  is_series <- function(x) {
    steps <- diff(x[time$order])
    all(
      persists(x),
      mean(steps != 0) > 0.5,
      stats::sd(diff(steps)) > 0.2 * stats::sd(steps),
      stats::sd(steps) > 1e-6 * mean(abs(steps))
    )
  }
  suspects <- which(apply(x, 2, is_series))
  if (length(suspects) > 0) {
    list(trend_finding(inquiry, time, suspects, x))
  }
}

# Engle and Granger's test rejects a unit root at about 1% below this, and below
# a further share of it for each series.
cointegration_limit <- c(-3.5, -0.4)

has_unit_root <- function(residuals, series) {
  before <- head(residuals, -1)
  slope <- sum(diff(residuals) * before) / sum(before^2)
  error <- sqrt(mean((diff(residuals) - slope * before)^2) / sum(before^2))
  slope / error > sum(cointegration_limit * c(1, min(series, 5)))
}

trend_finding <- function(inquiry, time, suspects, x) {
  residuals <- inquiry$residuals[time$order]
  wanders <- has_unit_root(residuals, length(suspects))
  repair <- if (wanders) {
    differences_repair(inquiry, time)
  } else {
    time_term_repair(inquiry, time)
  }
  other <- if (!is.null(repair)) do.call(model_with, c(list(inquiry), repair))
  if (is.null(other)) {
    return(NULL)
  }
  at <- inquiry$targets[suspects]
  places <- match(inquiry$record$spec$names[at], other$spec$names)
  before <- lapply(coefficient_table(inquiry$record$model), `[`, at)
  after <- lapply(
    coefficient_table(other),
    `[`,
    ifelse(is.na(places), at, places)
  )
  moves <- abs(after$estimate - before$estimate) / before$std_error
  vanishes <- before$p_value < 0.05 & after$p_value > 0.01 & moves > 2
  moves[!(wanders | vanishes) %in% TRUE] <- NA
  k <- which.max(moves + 1e3 * (before$p_value < 0.05 & after$p_value > 0.05))
  if (length(k) == 0) {
    return(NULL)
  }
  name <- target_name(inquiry, suspects[[k]])
  order <- if (is.na(time$name)) "the rows" else time$name
  response <- inquiry$record$spec$response
  evidence <- sentence(
    "In the order of %s, %s and %s both %s. Such series seem related even when
     they are not. %s, the coefficient is %s (%s), and not %s (%s).",
    order,
    response,
    name,
    if (wanders) "wander, and so do the residuals" else "follow a trend",
    if (wanders) "Between their changes" else "Beside a trend",
    format_number(after$estimate[[k]]),
    format_p_clause(after$p_value[[k]]),
    format_number(before$estimate[[k]]),
    format_p_clause(before$p_value[[k]])
  )
  both <- lapply(list(inquiry$record$block$y, x[, suspects[[k]]]), function(x) {
    standardise(x[time$order])
  })
  picture <- new_picture(
    rep(seq_along(residuals), 2),
    unlist(both),
    c(paste("Order of", order), paste(response, "and, in orange,", name)),
    length(residuals) + seq_along(residuals)
  )
  repair$columns <- intersect(time$name, inquiry$unused)
  do.call(
    inference_finding,
    c(list("trend", time$name, evidence, plot = picture), repair)
  )
}

time_term_repair <- function(inquiry, time) {
  name <- time$name
  if (name %in% inquiry$unused) {
    code <- time_code(inquiry$columns[[name]], name)
    list(formula = sprintf(". ~ . + as.numeric(%s)", code))
  }
}

# Plain columns are replaced by their changes, and so keep their names. Other
# terms are written out.
differences_repair <- function(inquiry, time) {
  spec <- inquiry$record$spec
  terms <- c(spec$calls[[1]], lapply(labels(spec$terms), str2lang))
  x <- if (!is.na(time$name)) inquiry$columns[[time$name]]
  index <- if (!is.null(x) && is.unsorted(time$order)) time_code(x, time$name)
  if (all(vapply(terms, is.symbol, NA))) {
    names <- vapply(terms, as.character, "")
    names <- setdiff(
      names(Filter(is.numeric, inquiry$columns[names])),
      time$name
    )
    return(list(
      change = c(
        if (!is.null(index)) {
          sprintf("d <- d[order(%s), ]", in_table(index, "d"))
        },
        paste("series <-", as_code(names)),
        "d[series] <- lapply(d[series], function(x) c(0, diff(x)))",
        "d[-1, ]"
      )
    ))
  }
  plain <- all(attr(spec$terms, "order") == 1) &&
    !anyDuplicated(spec$assign) &&
    all(lengths(spec$levels) == 0)
  if (plain && is.null(index)) {
    changes <- sprintf("c(NA, diff(%s))", vapply(terms, as_code, ""))
    list(
      formula = paste(changes[[1]], "~", paste(changes[-1], collapse = " + "))
    )
  }
}
