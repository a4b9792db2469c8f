# A predictor that is made from the response: it all but determines it, alone
# or with others in a sum or a ratio.

# Fewer rows than this can be matched closely by chance.
fewest_for_leak <- 20

find_leaks <- function(study) {
  rows <- which(fitting_rows(study))
  rows <- rows[thin(length(rows), 3000)]
  if (length(study$predictors) < 2 || length(rows) < fewest_for_leak) {
    return(NULL)
  }
  columns <- lapply(study$data[study$predictors], `[`, rows)
  y <- if (study$numeric_response) study$data[[study$response]] else study$y
  y <- as.double(y[rows])
  alone <- Filter(
    function(name) stands_in(study, name, columns[[name]], y, rows),
    names(columns)
  )
  parts <- if (length(alone) == 0) response_parts(study, columns, y)
  lapply(c(alone, utils::tail(parts, 1)), function(name) {
    terms <- labels(study$record$spec$terms)
    terms <- Filter(function(term) name %in% all.vars(str2lang(term)), terms)
    new_finding(
      "leak",
      name,
      which(study$live),
      sentence(
        "%s%s all but determines %s, as a column made from it would. If it is
         not known when a prediction is needed, the model is worse than it
         looks.",
        name,
        if (length(parts) > 1) {
          paste0(", with ", and_list(head(parts, -1)), ",")
        },
        study$response
      ),
      repair = list(drop = name),
      formula = paste(c(". ~ .", terms), collapse = " - "),
      plot = column_picture(name)
    )
  })
}

# A copy of the response has at least this rank correlation with it, and the
# response explains at least this share of it. What is left may be only
# rounding.
copy_limits <- c(correlation = 0.95, explained = 0.985, rounding = 1e-6)

# The columns that give the response by a formula.
response_parts <- function(study, columns, y) {
  UseMethod("response_parts", study$outcome)
}

#' @export
response_parts.whylm_outcome <- function(study, columns, y) {
  formula_parts(columns, y, strictly = TRUE)
}

#' @export
response_parts.whylm_classes <- function(study, columns, y) {
  NULL
}

# Other predictors that explain this share of what is left have effects of their
# own.
own_effects_share <- 0.03

# A cause that is merely strong leaves the other predictors their own effects,
# and so they help to tell it from the response. A copy needs no such help.
stands_in <- function(study, name, x, y, rows) {
  UseMethod("stands_in", study$outcome)
}

#' @export
stands_in.whylm_classes <- function(study, name, x, y, rows) {
  parts_classes(x, y)
}

#' @export
stands_in.whylm_outcome <- function(study, name, x, y, rows) {
  some <- thin(length(x), 1000)
  close <- !is_categorical(x) &&
    isTRUE(
      abs(correlation(rank(x[some]), rank(y[some]))) >
        copy_limits[["correlation"]]
    )
  if (!close) {
    return(may_band(x, y) && looks_like_leak(x, y))
  }
  is_copy(
    as.double(x),
    y,
    without_predictor(study, name)$x[rows, , drop = FALSE]
  )
}

is_copy <- function(x, y, others) {
  curve <- cbind(
    1,
    y,
    spline_columns(y, min(max(length(y) %/% 15, 2), 8)),
    rank(y)
  )
  alone <- stats::lm.fit(curve, x)
  left <- mean(alone$residuals^2) / stats::var(x)
  if (left < copy_limits[["rounding"]]) {
    return(TRUE)
  }
  left < 1 - copy_limits[["explained"]] &&
    !drift_together(x, alone$residuals) &&
    adds_to(cbind(rep(1, length(y))), others, y) &&
    !adds_to(curve, others, x)
}

adds_to <- function(base, others, y) {
  small <- stats::lm.fit(base, y)
  large <- stats::lm.fit(cbind(base, others), y)
  share <- 1 - sum(large$residuals^2) / sum(small$residuals^2)
  df <- c(max(large$rank - small$rank, 1), max(large$df.residual, 1))
  statistic <- share / (1 - share) * df[[2]] / df[[1]]
  isTRUE(
    share > own_effects_share &&
      core_f_p_value(statistic, df[[1]], df[[2]]) < 0.01
  )
}

# Series that share a trend part slowly, and take their own steps from row to
# row. A copy takes the response's.
drift_together <- function(x, misses) {
  steps <- sum(diff(misses)^2) / sum((diff(x) - mean(diff(x)))^2)
  lag_correlation(misses) > 2.5 / sqrt(length(misses)) &&
    steps > own_effects_share
}

# Whether one column ranks the two classes all but perfectly.
parts_classes <- function(x, y) {
  counts <- c(sum(y == 0), sum(y == 1))
  if (is_categorical(x)) {
    if (length(unique(x)) > length(x) / 10) {
      return(FALSE)
    }
    x <- stats::ave(y, x)
  }
  ranks <- rank(as.double(x))
  lead <- (mean(ranks[y == 1]) - mean(ranks[y == 0])) / length(y)
  min(counts) >= 10 && abs(lead) > 0.49
}

may_band <- function(x, y) {
  is_categorical(x) || length(unique(x)) <= 10
}
