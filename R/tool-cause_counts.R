# Counts that vary too much, have too many zeros, or lack their exposure.

is_count_model <- function(inquiry) {
  family <- inquiry$record$model[["problem"]]$family
  isTRUE(family$variance %in% c("mu", "mu+mu^2")) && family$object$link == "log"
}

find_count_faults <- function(inquiry) {
  model <- inquiry$record$model
  over <- isTRUE(model[["overdispersed"]]) && is_classical(model)
  counts <- is_count_model(inquiry) &&
    !is.null(model$solution$dispersion) &&
    !model$problem$outcomes$fractional
  zeros <- if (counts) excess_zeros(inquiry)
  c(
    list(zeros$finding),
    if (
      over && (is.null(zeros) || zeros$still_spread || !is.null(inquiry$effect))
    ) {
      list(overdispersion(inquiry, counts, zeros$finding[["settings"]]))
    }
  )
}

# A robust covariance leaves an effect as it is.
overdispersion <- function(inquiry, counts, settings) {
  record <- inquiry$record
  name <- record$outcome$family$family
  ratio <- record$sse / record$df
  if (!is.null(inquiry$effect)) {
    settings <- c(vcov = "\"HC3\"")
  }
  family <- if (counts) "negbin" else paste0("quasi", name)
  link <- record$outcome$family$link
  code <- if (
    link %in%
      c("log", "logit") &&
      (counts || link != "log" || name == "poisson")
  ) {
    as_code(family)
  } else {
    sprintf("%s(%s)", family, as_code(link))
  }
  inference_finding(
    "overdispersion",
    record$spec$response,
    sentence(
      "%s varies %s times as much as the %s family allows, so the standard
       errors should be about %s times as large.",
      record$spec$response,
      format_number(ratio, 2),
      name,
      format_number(sqrt(ratio), 2)
    ),
    p = core_chi_squared_p_value(record$sse, record$df),
    sure = TRUE,
    settings = settings %||% c(family = code),
    plot = new_picture(
      inquiry_means(inquiry),
      inquiry$residuals,
      c("Fitted mean", "Pearson residual (nearly all should be within 2)")
    )
  )
}

# Two parts must lower BIC by this much beside the negative binomial, which
# also gives more zeros.
least_zeros_gain <- 2

excess_zeros <- function(inquiry) {
  model <- inquiry$record$model
  rows <- observed_rows(inquiry$record)
  means <- inquiry_means(inquiry)
  chances <- function(y) {
    stats::dnbinom(y, model[["theta"]] %||% Inf, mu = means)
  }
  zero <- chances(0)
  seen <- sum(weigh(rows$y == 0, rows$weights))
  due <- sum(weigh(zero, rows$weights))
  z <- (seen - due) / sqrt(sum(weigh(zero * (1 - zero), rows$weights)))
  # The negative binomial's theta has already taken up most of an excess.
  least <- if (isTRUE(model[["theta"]] < Inf)) {
    1
  } else {
    -stats::qnorm(inference_level)
  }
  if (
    !isTRUE(z > least && seen > 1.05 * due) || !is.null(model$spec$absorbed)
  ) {
    return(NULL)
  }
  codes <- c("\"negbin\"", "two_part(\"poisson\")", "two_part(\"negbin\")")
  fits <- lapply(codes, function(code) {
    model_with(inquiry, settings = c(family = code))
  })
  if (any(lengths(fits) == 0)) {
    return(NULL)
  }
  # The logit repeats every slope, and so costs AIC's price for those.
  scores <- vapply(fits, stats::AIC, 0) + log(length(means)) * c(1, 1, 2)
  best <- which.min(scores[-1]) + 1
  if (scores[[1]] - scores[[best]] < least_zeros_gain) {
    return(NULL)
  }
  values <- seq(0, min(max(rows$y), 12))
  gaps <- vapply(
    values,
    function(y) sum(weigh((rows$y == y) - chances(y), rows$weights)),
    0
  )
  finding <- inference_finding(
    "zeros",
    model$spec$response,
    c(
      sentence(
        "%s has %s, where the model expects %s. Two parts, for zero or not and
         then how many, lower AIC by %s, and by %s beside a negative binomial.",
        model$spec$response,
        count_of(round(seen), "zero"),
        format_count(round(due)),
        format_count(round(stats::AIC(model) - stats::AIC(fits[[best]]))),
        format_count(round(stats::AIC(fits[[1]]) - stats::AIC(fits[[best]])))
      ),
      describe_largest_move(inquiry, fits[[best]], "statistic")
    ),
    p = stats::pnorm(-z),
    sure = is.null(inquiry$effect),
    settings = c(family = codes[[best]]),
    plot = new_picture(
      values,
      gaps,
      c(model$spec$response, "Rows seen less rows expected"),
      1L
    )
  )
  list(finding = finding, still_spread = best == 3)
}

exposure_names <- paste0(
  "time|year|month|week|day|hour|pop|size|expos|holder|service|risk|area|",
  "mile|length|durat|effort|total|follow|^n$|^t$"
)

# Counts that grow in proportion to a column. A name like an exposure's needs
# less proof that the power is one.
find_exposure <- function(inquiry) {
  spec <- inquiry$record$spec
  if (!is_count_model(inquiry) || length(spec$offsets) > 0) {
    return(NULL)
  }
  y <- observed_rows(inquiry$record)$y
  lines <- intersect(labels(spec$terms), names(inquiry$columns))
  columns <- Filter(
    function(x) {
      is.numeric(x) && isTRUE(all(x > 0 | x == 0 & y == 0)) && any(x != x[[1]])
    },
    inquiry$columns[c(head(inquiry$unused, 100), lines)]
  )
  if (length(columns) == 0) {
    return(NULL)
  }
  record <- inquiry$record
  base <- new_base_fit(
    record$view,
    record$solution$triangle,
    record$weights,
    record$residuals
  )
  logs <- lapply(columns, function(x) log(pmax(x, min(x[x > 0]))))
  gains <- term_gains(base, logs)$squares / max(record$sse / record$df, 1)
  likely <- head(names(columns)[order(-gains)], min(sum(gains > 6), 3))
  found <- without_nulls(lapply(likely, as_exposure, inquiry, length(columns)))
  found[which.min(field_of(found, "p"))]
}

# By how much classical standard errors are too small.
overdispersion_allowance <- function(fit) {
  if (!is_classical(fit)) {
    return(1)
  }
  sqrt(max(fit$solution$sse / fit$solution$df / fit$covariance$sigma2, 1))
}

is_near_one <- function(power, error, named) {
  if (named) {
    abs(power - 1) < min(max(0.35, 2.5 * error), 0.6)
  } else {
    abs(power - 1) < min(max(0.1, 2.5 * error), 0.3) && error < 0.15
  }
}

restates_count <- function(x, y) {
  determines(x, y - mean(y)) && mean(x >= y) < 1 || all(x == y + min(x - y))
}

as_exposure <- function(name, inquiry, searched) {
  x <- inquiry$columns[[name]]
  code <- name_code(name)
  term <- if (all(x > 0)) {
    sprintf("log(%s)", code)
  } else {
    sprintf("log(replace(%1$s, %1$s == 0, NA))", code)
  }
  start <- if (name %in% inquiry$unused) ". ~ ." else paste(". ~ . -", code)
  free <- model_with(inquiry, formula = paste(start, "+", term))
  if (is.null(free)) {
    return(NULL)
  }
  table <- coefficient_table(free)
  at <- match(as_code(str2lang(term)), names(free$coefficients))
  power <- table$estimate[at]
  error <- table$std_error[at] * overdispersion_allowance(free)
  p <- 2 * stats::pnorm(-power / error) * searched
  near <- is_near_one(power, error, grepl(exposure_names, name, TRUE))
  formula <- sprintf("%s + offset(%s)", start, term)
  other <- if (isTRUE(p < inference_level && near)) {
    model_with(inquiry, formula = formula)
  }
  y <- observed_rows(inquiry$record)$y
  if (
    is.null(other) ||
      isTRUE(information_gain(inquiry$model, other) < 4) ||
      restates_count(x, y)
  ) {
    return(NULL)
  }
  response <- inquiry$record$spec$response
  inference_finding(
    "exposure",
    name,
    c(
      sentence(
        "%s grows about in proportion to %s: the power is %s, with a standard
         error of %s. If that is the time or size at risk, an offset makes the
         coefficients compare rates, and not totals.",
        response,
        name,
        format_number(power, 2),
        format_number(error, 2)
      ),
      describe_largest_move(inquiry, other, "estimate")
    ),
    p = p,
    columns = name,
    formula = formula,
    plot = new_picture(x, y, c(name, response))
  )
}
