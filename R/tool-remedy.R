# A remedy is a change that might mend the model: a term, as `code` for
# update(), with its `columns` for the study's rows.

# `says` is the finding's sentence, or a function that gives it. `looks` is how
# many forms were searched to find this one, `price` is as for new_bend(), and
# `replaces` is a term that it makes redundant. `x` and `by` are what to plot
# the errors against.
new_remedy <- function(
  cause,
  variable,
  code,
  columns,
  says,
  x,
  by = NULL,
  looks = 1,
  price = 0,
  replaces = NULL,
  rule = NULL
) {
  if (NCOL(columns) > 0 && !is.null(columns)) {
    columns <- as.matrix(columns)
    storage.mode(columns) <- "double"
    if (is.nan(core_magnitudes(list(columns)))) {
      columns[!is.finite(columns)] <- 0
    }
    list(as.list(environment()))
  }
}

# A column with its gaps filled, so that every remedy is judged on the same
# rows.
filled <- function(x) {
  gaps <- is.na(x) | is.infinite(x)
  if (any(gaps) && !all(gaps)) replace(x, gaps, typical_value(x)) else x
}

spline_code <- function(code, df) {
  sprintf("splines::ns(%s, %d)", code, df)
}

# Indicators, unless the levels are too many to estimate.
level_columns <- function(x) {
  x <- filled(x)
  if (length(unique(x)) %in% 2:min(60, max(length(x) %/% 3, 2))) {
    main_columns(factor(match(x, unique(x))))
  }
}

# Whole numbers with few values may be labels, in no order.
may_be_codes <- function(x) {
  is.numeric(x) &&
    !has_more_values(x, min(60, max(length(x) %/% 8, 3))) &&
    has_more_values(x, 2) &&
    all(x == round(x), na.rm = TRUE)
}

# The unused columns that may be advised, and as `withheld` a note on the rest.
spare_columns <- function(study) {
  rows <- fitting_rows(study)
  unused <- unused_in_study(study)
  names <- setdiff(names(unused$columns), c(unused$leaks, unused$identifiers))
  structure(
    Filter(
      function(x) mean(is.na(x[rows])) <= 0.5,
      study$data[head(names, 200)]
    ),
    withheld = describe_leaks(unused$leaks)
  )
}

# Absorbed effects that are an offset cannot give way to a new term. So a remedy
# keeps only what the effects and the study's columns leave of its own.
within_remedies <- function(study, fit, remedies) {
  if (is.null(study$absorbed) || length(remedies) == 0) {
    return(remedies)
  }
  rows <- list(absorbed = study$absorbed, weights = fit$w)
  within <- function(z) {
    left <- within_columns(z, rows, absorbed_sizes(study$design$spec))
    left[, colSums(fit$w * left^2) <= 1e-16 * colSums(fit$w * z^2)] <- 0
    left
  }
  x <- within(study$x)
  root <- ridge_solve(x, 0 * fit$w, fit$w)$triangle
  lapply(remedies, function(remedy) {
    z <- within(remedy$columns)
    totals <- backsolve(root, core_cross(x, z * fit$w), transpose = TRUE)
    left <- z - core_multiply(x, backsolve(root, totals))
    left[, colSums(fit$w * left^2) <= 1e-12 * colSums(fit$w * z^2)] <- 0
    replace(remedy, "columns", list(left))
  })
}

most_remedies <- 10

# The `findings`, and the `study` and its `fit` with all of them mended.
find_model_faults <- function(study, step = function() NULL) {
  UseMethod("find_model_faults", study$outcome)
}
