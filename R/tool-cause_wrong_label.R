# Recorded classes that are too unlikely for bad luck. Rare things happen, so
# what counts is how many misses as bad are due in all the rows together.

# A label is doubted only where fewer misses than this are due.
most_unlucky <- 0.011

# The reference proposes the rows where fewer than this are.
most_suspected <- 0.2

# A rare level or a near separation gives extreme odds that mean nothing. Sure
# log odds are this many standard errors from even.
least_certainty <- 5

# The link's tails are too light for the data if this many other rows miss where
# one is due to.
most_other_misses <- 7

# A rare event strikes the least likely rows more often than any link allows. So
# a class with less than this share is doubted only at this p-value.
rare_class <- 0.25
rare_class_level <- 2e-4

find_wrong_labels <- function(study) {
  found <- doubted_labels(study)
  if (!is.null(found)) list(wrong_label_finding(study, found$fit, found$rows))
}

# The `rows`, if there are any, and the `fit` that doubts them.
doubted_labels <- function(study) {
  open <- study$live & !study$settled & !study$wild
  suspects <- which(open & misses_due(study, study$reference) < most_suspected)
  if (length(suspects) == 0) {
    return(NULL)
  }
  # The reference sheds every bad miss, and so is too sure of itself.
  fit <- plain_fit(study, replace(fitting_rows(study), suspects, FALSE))
  due <- misses_due(study, with_noise(study, replace(fit, "variances", 0)))
  sure <- abs(fit$held) > least_certainty * sqrt(fit$variances)
  rows <- suspects[due[suspects] < most_unlucky & sure[suspects]]
  others <- setdiff(which(due < 1 & fitting_rows(study)), rows)
  shares <- tabulate(1 + study$y[study$live], 2) / sum(study$live)
  if (all(shares[1 + study$y[rows]] < rare_class)) {
    luck <- stats::ppois(
      length(rows) - 1,
      max(due[rows], 0),
      lower.tail = FALSE
    )
    rows <- rows[rep(luck < rare_class_level, length(rows))]
  }
  if (length(rows) > 0 && length(others) <= most_other_misses) {
    list(rows = rows, fit = with_noise(study, fit))
  }
}

# For each row that the `fit` misses, how many misses as bad are due by luck.
misses_due <- function(study, fit) {
  due <- miss_probability(study, fit, fit$z) * max(sum(study$live), study$among)
  missed <- exp(-fit$z^2 / 2) < 0.5
  replace(due, !missed %in% TRUE, Inf)
}

wrong_label_finding <- function(study, fit, rows) {
  due <- misses_due(study, fit)[rows]
  likelihood <- exp(-fit$z[rows]^2 / 2)
  new_finding(
    "wrong label",
    study$response,
    rows,
    paste(
      c(
        sentence(
          "The recorded %s is very unlikely in %s: the other rows give it at
           most a %s chance. If the model is right, luck alone gives about %s
           such rows.",
          study$response,
          describe_rows(study, rows),
          format_chance(max(likelihood)),
          format_number(max(signif(due, 1), 0.001))
        ),
        describe_fit_without(study, rows)
      ),
      collapse = " "
    ),
    p = -expm1(-min(due)),
    said = sentence(
      "%s may be mislabelled: the other rows give \"%s\" a %s chance here.",
      study$response,
      study$outcome$labels[1 + study$y[rows]],
      format_chance(likelihood)
    ),
    repair = list(rows = rows, remove = TRUE, doubted = TRUE),
    plot = column_picture(NULL, rows)
  )
}

format_chance <- function(p) {
  paste0(format_number(100 * pmax(signif(p, 1), 1e-6)), "%")
}
