# Rows that share a group, or follow each other in time.

# Fewer groups are better fitted as a factor than clustered.
fewest_groups <- 8

find_dependence <- function(inquiry) {
  record <- inquiry$record
  if (
    record$fit$covariance$type %in%
      c("cluster", "HAC") ||
      !is.null(record_trials(record))
  ) {
    return(NULL)
  }
  series <- serial_dependence(inquiry)
  # Groups that are runs of a series, such as its years, are only a symptom.
  list(
    if (isTRUE(!is.na(series$variable))) {
      series
    } else {
      group_dependence(inquiry) %||% series
    }
  )
}

group_codes_of <- function(x) {
  if (!is_time(x) && !(is_label(head(x, 50)) && is_label(x)) || anyNA(x)) {
    return(NULL)
  }
  codes <- as.integer(code_groups(if (is_time(x)) as.character(x) else x)$codes)
  sizes <- tabulate(codes)
  suits <- c(
    sum(sizes > 1) >= fewest_groups,
    mean(sizes) >= 1.5,
    max(sizes) < length(x) / 2
  )
  if (all(suits)) codes
}

group_dependence <- function(inquiry) {
  spec <- inquiry$record$spec
  labels <- Filter(
    is_categorical,
    inquiry$columns[intersect(predictor_inputs(spec), names(inquiry$columns))]
  )
  names <- c(
    inquiry$unused,
    names(labels),
    unlist(spec$uses[absorbed_positions(spec)])
  )
  columns <- inquiry$columns[intersect(names, names(inquiry$columns))]
  groups <- head(without_nulls(lapply(head(columns, 300), group_codes_of)), 30)
  noise <- if (length(groups) > 0) clipped(inquiry$residuals)
  found <- without_nulls(Map(
    function(codes, name) {
      shared <- if (name %in% inquiry$unused) {
        shared_noise(inquiry, noise, codes, name, length(groups))
      }
      shared %||% shared_scores(inquiry, noise, codes, length(groups))
    },
    groups,
    names(groups)
  ))
  y <- observed_rows(inquiry$record)$y
  for (name in names(found)[order(-abs(log(field_of(found, "ratio"))))]) {
    if (
      is_key_name(name) || !is_banding(inquiry$columns[[name]], y - mean(y))
    ) {
      return(group_finding(inquiry, name, groups[[name]], found[[name]]))
    }
  }
}

# Whether groups have effects of their own, by analysis of variance, and by how
# much their correlation would multiply each standard error.
shared_noise <- function(inquiry, noise, codes, name, searched) {
  sizes <- tabulate(codes)
  count <- length(sizes)
  sums <- core_level_sums(codes, count, noise)
  between <- sum(sums^2 / sizes)
  loads <- core_group_sums(inquiry$loadings, codes, NULL)
  squares <- colSums(inquiry$loadings^2)
  # Predictors that are constant in groups use up the groups' freedom.
  record <- inquiry$record
  used <- if (count * length(record$solution$kept) < most_loadings) {
    totals <- core_group_sums(
      record$view,
      codes,
      if (!is.null(record$weights)) sqrt(record$weights)
    )
    sum(core_row_variances(totals, record$solution$triangle, NULL) / sizes)
  } else {
    1
  }
  df <- c(count - used, record$df - count + used)
  if (min(df) < 3) {
    return(NULL)
  }
  f <- between / df[[1]] / ((sum(noise^2) - between) / df[[2]])
  p <- core_f_p_value(f, df[[1]], df[[2]])
  correlation <- max((f - 1) / (f - 1 + length(noise) / count), 0)
  ratios <- sqrt(pmax(1 + correlation * (colSums(loads^2) / squares - 1), 1e-4))
  k <- noticeable_ratio(inquiry, ratios)
  x <- inquiry$columns[[name]]
  # A treatment that was given to whole groups calls for clustering by design.
  level <- if (is_given_by_group(inquiry, codes)) {
    0.3
  } else {
    inference_level / searched
  }
  if (
    isTRUE(p < level) &&
      !is.null(k) &&
      !is_measure(x, name, codes, sums / sizes)
  ) {
    list(
      p = p * searched,
      k = k,
      ratio = ratios[[k]],
      correlation = correlation
    )
  }
}

is_given_by_group <- function(inquiry, codes) {
  if (is.null(inquiry$effect)) {
    return(FALSE)
  }
  record <- inquiry$record
  x <- core_materialise(design_view(record$spec, record$block, inquiry$effect))
  !has_more_values(x, 4) && all(x == x[match(codes, codes)])
}

# Whole numbers such as ages are no groups, if their rows' `means` follow them
# smoothly. That is an omitted term.
is_measure <- function(x, name, codes, means) {
  if (is_categorical(x) || is_key_name(name) || length(means) < 6) {
    return(FALSE)
  }
  places <- rank(as.double(x[match(seq_along(means), codes)]))
  sizes <- tabulate(codes)
  fit <- ridge_solve(outer(standardise(places), 0:3, `^`), means, sizes)
  explained <- sum(sizes * fit$eta^2) / sum(sizes * means^2)
  f <- explained / 3 / ((1 - explained) / (length(means) - 4))
  !orders_rows(x, name) &&
    isTRUE(core_f_p_value(f, 3, length(means) - 4) < 0.01)
}

# Whether rows of a group push a slope the same way, as when slopes vary among
# groups, or noise persists within units that have effects of their own.
shared_scores <- function(inquiry, noise, codes, searched) {
  if (max(codes) < 25) {
    return(NULL)
  }
  scores <- inquiry$loadings * noise
  own <- core_group_sums(scores^2, codes, NULL)
  shared <- core_group_sums(scores, codes, NULL)^2 - own
  ratios <- sqrt(pmax(1 + colSums(shared) / colSums(own), 1))
  p <- stats::pnorm(-colSums(shared) / sqrt(colSums(shared^2))) *
    searched *
    length(ratios)
  k <- noticeable_ratio(inquiry, replace(ratios, !p < 2 * inference_level, 1))
  if (!is.null(k)) list(p = p[[k]], k = k, ratio = ratios[[k]])
}

group_finding <- function(inquiry, name, codes, found) {
  vcov <- paste0("~", name_code(name))
  change <- describe_error_change(inquiry, found$k, vcov, "Clustered by them")
  if (is.null(change)) {
    return(NULL)
  }
  inference_finding(
    "dependence",
    name,
    c(
      sentence(
        "Rows fall into %s by %s, and are not independent within them%s.",
        count_of(max(codes), "group"),
        name,
        if (!is.null(found[["correlation"]])) {
          paste(
            ": their residuals have correlation",
            format_number(found$correlation, 2)
          )
        }
      ),
      change,
      if (
        name %in%
          inquiry$unused &&
          inherits(inquiry$model, "whylm_ols") &&
          !has_effects(inquiry$record)
      ) {
        sentence(
          "Or model the groups, with fit_mixed() and (1 | %s).",
          name_code(name)
        )
      }
    ),
    p = found$p,
    sure = TRUE,
    settings = c(vcov = vcov),
    columns = if (max(codes) > 2 * fewest_groups) {
      intersect(name, inquiry$unused)
    },
    plot = group_picture(inquiry, name, codes)
  )
}

group_picture <- function(inquiry, name, codes) {
  means <- core_level_sums(codes, max(codes), inquiry$residuals) /
    tabulate(codes)
  new_picture(
    rank(means, ties.method = "first")[codes],
    inquiry$residuals,
    c(paste(name, "in order of its mean residual"), "Residual")
  )
}

# The `name` of a column that gives each row a time of its own, or else NA, and
# the rows in that `order`. NULL for rows that are only sorted by the response.
time_order <- function(inquiry) {
  response <- inquiry$record$spec$uses[[1]]
  is_index <- function(name) orders_rows(inquiry$columns[[name]], name)
  name <- Find(is_index, setdiff(head(names(inquiry$columns), 300), response))
  if (!is.null(name)) {
    return(list(name = name, order = order(as_time(inquiry$columns[[name]]))))
  }
  y <- observed_rows(inquiry$record)$y
  # Rows sorted by a column that the response depends on would mislead too.
  sorted <- function(x) {
    is.numeric(x) && isFALSE(is.unsorted(x) && is.unsorted(-x))
  }
  if (
    !sorted(y) &&
      sum(diff(y) != 0) > length(y) / 10 &&
      is.null(inquiry$record$spec$absorbed)
  ) {
    list(name = NA_character_, order = seq_along(y))
  }
}

serial_dependence <- function(inquiry) {
  time <- time_order(inquiry)
  count <- length(time$order)
  if (count < 15 || !is.null(inquiry$record$spec$absorbed)) {
    return(NULL)
  }
  noise <- clipped(inquiry$residuals)[time$order]
  rho <- lag_correlation(noise)
  p <- 2 * stats::pnorm(-abs(rho + 1 / count) * sqrt(count))
  if (!isTRUE(p < inference_level)) {
    return(NULL)
  }
  # As for a first-order autoregression in the noise and in the predictor.
  shared <- rho *
    apply(inquiry$loadings[time$order, , drop = FALSE], 2, lag_correlation)
  k <- noticeable_ratio(inquiry, sqrt((1 + shared) / (1 - shared)))
  if (!is.null(k)) serial_finding(inquiry, time, k, rho, p)
}

# A lag that suits estimation makes intervals too narrow. A longer one costs
# degrees of freedom instead.
testing_lag <- function(residuals) {
  count <- length(residuals)
  round(min(max(3 * automatic_lag(residuals), 1.3 * sqrt(count)), count / 3))
}

time_argument <- function(inquiry, time) {
  if (!is.na(time$name)) {
    paste0(", time = ~", time_code(inquiry$columns[[time$name]], time$name))
  }
}

# The code of a `vcov`, and the `change` that it makes. Terms in time soak up
# slow swings, and a long lag then finds too little.
serial_allowance <- function(inquiry, time, k, rho) {
  longest <- testing_lag(inquiry$residuals[time$order])
  for (lag in ceiling(longest / c(1, 3))) {
    vcov <- paste0("newey_west(", lag, time_argument(inquiry, time), ")")
    change <- describe_error_change(inquiry, k, vcov, "Allowing for that")
    if (rho < 0 || !isTRUE(attr(change, "ratio") < 1.07)) {
      break
    }
  }
  list(vcov = vcov, change = change)
}

serial_finding <- function(inquiry, time, k, rho, p) {
  residuals <- inquiry$residuals[time$order]
  allowance <- serial_allowance(inquiry, time, k, rho)
  change <- allowance$change
  # Rows may merely be sorted, so their order needs more proof than a time does.
  if (
    is.null(change) ||
      is.na(time$name) && abs(log(attr(change, "ratio"))) < log(1.25)
  ) {
    return(NULL)
  }
  order <- if (is.na(time$name)) "the rows" else time$name
  inference_finding(
    "dependence",
    time$name,
    c(
      sentence(
        "In the order of %s, each residual has correlation %s with the one
         before.",
        order,
        format_number(rho, 2)
      ),
      change,
      if (is.na(time$name)) {
        "This holds if the rows are in order of time or place."
      }
    ),
    p = p,
    sure = !is.na(time$name),
    settings = c(vcov = allowance$vcov),
    plot = new_picture(
      seq_along(residuals),
      residuals,
      c(paste("Order of", order), "Residual")
    )
  )
}

time_names <- paste0(
  "^(t|time|trend|period|date|year|quarter|month|week|day|hour)",
  "s?([._]|$)"
)

# A date, a year, or a column named like a time that moves in regular steps.
orders_rows <- function(x, name) {
  is_regular <- function() {
    steps <- unique(signif(diff(sort(head(x, 1000))), 3))
    grepl(time_names, name, TRUE) && length(steps) <= max(length(x) / 10, 3)
  }
  are_years <- function(x) isTRUE(all(x > 1500 & x < 2100 & x == round(x)))
  # Years that differ in every row are few.
  timed <- is_time(x) ||
    is.numeric(x) && (is_regular() || length(x) < 600 && are_years(x))
  timed && !anyNA(x) && !anyDuplicated(x)
}
