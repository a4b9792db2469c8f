# A count, a class, a rating or a censored time, fitted as a measurement.

# This share of impossible fitted values is enough to notice.
most_impossible <- 0.03

# So is a likelihood that is higher by this much for each row.
least_family_gain <- 0.05

find_wrong_family <- function(inquiry) {
  record <- inquiry$record
  if (
    inherits(record, "whylm_linked") && !is_plain_family(record$outcome$family)
  ) {
    return(NULL)
  }
  list(
    censored_times(inquiry) %||%
      if (is.null(record$spec$absorbed) && length(record$spec$offsets) == 0) {
        discrete_response(inquiry, observed_rows(record)$y)
      }
  )
}

discrete_response <- function(inquiry, y) {
  classes <- inquiry$record$spec$classes
  whole <- function(x) all(x == round(x) & x >= 0)
  if (is.null(classes) && !(whole(head(y, 50)) && whole(y))) {
    return(NULL)
  }
  found <- discrete_kind(y, classes)
  if (is.null(found)) {
    return(NULL)
  }
  means <- inquiry_means(inquiry)
  impossible <- mean(means < min(y) - 1e-8 | means > found$top + 1e-8)
  if (is.null(classes) || impossible > most_impossible) {
    family_finding(inquiry, found, y, means, impossible)
  }
}

# What whole numbers look like, the family for that, and their upper limit.
discrete_kind <- function(y, classes) {
  if (!is.null(classes)) {
    list(what = "has two classes", family = "binomial", top = max(y))
  } else if (is_rating(y)) {
    what <- sentence("looks like a rating from %s to %s", min(y), max(y))
    list(what = what, family = "ordinal", top = max(y))
  } else if (min(y) == 0 && stats::median(y) <= 50) {
    list(what = "looks like a count", family = "negbin", top = Inf)
  }
}

is_rating <- function(y) {
  values <- if (!has_more_values(y, 7)) sort(unique(y))
  length(values) > 2 &&
    all(diff(values) == 1) &&
    (values[[1]] == 1 || mean(y == max(y)) > 0.1)
}

family_finding <- function(inquiry, found, y, means, impossible) {
  model <- inquiry$model
  other <- model_with(inquiry, settings = c(family = as_code(found$family)))
  if (is.null(other)) {
    return(NULL)
  }
  # Whole numbers are one apart, so a Gaussian density is nearly a probability.
  gain <- (stats::AIC(model) - stats::AIC(other)) / 2
  if (
    impossible <= most_impossible &&
      !isTRUE(gain > max(least_family_gain * length(y), 4))
  ) {
    return(NULL)
  }
  family <- if (identical(other[["theta"]], Inf)) "poisson" else found$family
  response <- inquiry$record$spec$response
  inference_finding(
    "family",
    response,
    c(
      sentence("%s %s, but is fitted as a measurement.", response, found$what),
      if (impossible >= 0.005) {
        sentence(
          "%s of its fitted values are impossible.",
          format_percent(impossible)
        )
      },
      if (family != "binomial") {
        sentence(
          "The %s family lowers AIC by %s.",
          family,
          format_count(round(2 * gain))
        )
      },
      describe_largest_move(inquiry, other, "statistic"),
      "Its coefficients are on another scale."
    ),
    settings = c(family = as_code(family)),
    plot = new_picture(
      means,
      y,
      c("Fitted value", response),
      which(means < min(y) | means > max(y))
    )
  )
}

# The target whose `statistic` or `estimate` differs most in the `other` model.
describe_largest_move <- function(inquiry, other, what) {
  names <- inquiry$record$spec$names[inquiry$targets]
  before <- lapply(
    coefficient_table(inquiry$record$model),
    `[`,
    inquiry$targets
  )
  fields <- tested_fields(other)
  at <- match(
    vapply(names, function(x) effect_in(other, x) %||% "", ""),
    fields$spec$names
  )
  after <- coefficient_table(fields)[[what]][at]
  moves <- abs(after - before[[what]]) /
    if (what == "estimate") before$std_error else 1
  k <- which.max(replace(moves, !is.finite(moves), NA))
  if (length(k) > 0) {
    sentence(
      "The %s of %s moves most: from %s to %s.",
      if (what == "estimate") "coefficient" else "test statistic",
      unquote(names[[k]]),
      format_apart(before[[what]][[k]], after[[k]]),
      format_apart(after[[k]], before[[what]][[k]])
    )
  }
}

# Only names can show that a time was cut short.
duration_names <- "time|surv|durat|follow|days|weeks|months|tenure"
event_names <- "(^|[._])(status|event|cens|dead|death|died|fustat|delta|arrest)"

censored_times <- function(inquiry) {
  response <- inquiry$record$spec$uses[[1]]
  time <- if (length(response) == 1) inquiry$columns[[response]]
  if (
    !is.numeric(time) ||
      !grepl(duration_names, response, TRUE) ||
      min(time) < 0 ||
      !has_more_values(time, 7)
  ) {
    return(NULL)
  }
  name <- Find(
    function(name) length(unique(inquiry$columns[[name]])) %in% 2:3,
    grep(event_names, inquiry$unused, TRUE, value = TRUE)
  )
  if (is.null(name)) {
    return(NULL)
  }
  counts <- table(inquiry$columns[[name]])
  inference_finding(
    "family",
    response,
    sentence(
      "%s looks like a time to an event, and %s like whether that was seen (%s).
       If some rows were cut short before their event, their times are too
       low, and every coefficient is biased. Is that so?",
      response,
      name,
      and_list(paste(names(counts), "in", count_of(c(counts), "row")))
    ),
    columns = name,
    code = "# For censored times, use survival::coxph() or survreg().",
    plot = new_picture(
      as.character(inquiry$columns[[name]]),
      time,
      c(name, response)
    )
  )
}
