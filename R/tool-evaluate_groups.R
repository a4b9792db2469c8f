# A model's errors for each group of rows, with intervals.

# The group of each row. `read(exprs)` gives the formula's variables.
row_groups_of <- function(by, read) {
  exprs <- if (inherits(by, "formula") && length(by) == 2) {
    as.list(attr(attempt(terms(by)), "variables"))[-1]
  }
  if (length(exprs) == 0) {
    abort(
      "argument",
      "{.arg by} must be a formula that names columns, like {.code ~ sex}."
    )
  }
  names(exprs) <- vapply(exprs, variable_label, "")
  factors <- lapply(read(exprs), function(x) {
    x <- addNA(factor(x, exclude = NULL), ifany = TRUE)
    levels(x)[is.na(levels(x))] <- "(missing)"
    x
  })
  interaction(factors, drop = TRUE, sep = ", ", lex.order = TRUE)
}

# A weighted mean and its variance, where rows in one `unit` may be dependent.
unit_mean <- function(x, weights, units) {
  mean <- sum(weights * x) / sum(weights)
  totals <- rowsum(weights * (x - mean), units) / sum(weights)
  count <- length(totals)
  list(
    mean = mean,
    variance = if (count > 1) sum(totals^2) * count / (count - 1) else NA,
    df = if (count > 1) count - 1 else NA
  )
}

# Mean squares are skewed, so theirs is a chi-squared interval, with no more
# degrees of freedom than Gaussian errors would give.
group_intervals <- function(errors, weights, units, level = 0.95) {
  bias <- unit_mean(errors, weights, units)
  margin <- core_t_critical(level, bias$df) * sqrt(bias$variance)
  squares <- unit_mean(errors^2, weights, units)
  # A variance from few units is itself uncertain.
  widening <- (core_t_critical(level, bias$df) /
    stats::qnorm(0.5 + level / 2))^2
  df <- min(2 * squares$mean^2 / squares$variance / widening, length(errors))
  rmse <- sqrt(
    squares$mean * df / stats::qchisq(0.5 + c(1, -1) * level / 2, df)
  )
  c(
    rmse_lower = rmse[[1]],
    rmse_upper = rmse[[2]],
    mean_error = bias$mean,
    mean_error_lower = bias$mean - margin,
    mean_error_upper = bias$mean + margin
  )
}

# Whether the groups' absolute errors differ by more than chance.
describe_group_gap <- function(rows) {
  sizes <- table(rows$group)
  rows <- rows[rows$group %in% names(sizes)[sizes >= 5], ]
  if (!length(unique(rows$group)) %in% 2:50) {
    return(NULL)
  }
  vcov <- if (anyDuplicated(rows$unit)) ~unit else "HC3"
  fit <- unless_refused(fit_ols(
    abs(error) ~ group,
    rows,
    rows$weight,
    vcov = vcov
  ))
  p <- if (!is.null(fit)) fit_statistics(fit)$f_p_value
  if (isTRUE(p >= 0)) {
    sentence(
      if (p < 0.05) {
        "The errors' size differs between the groups (%s)."
      } else {
        "No clear difference in the errors' size (%s). The intervals show how
         large one could still be."
      },
      format_p_clause(p)
    )
  }
}

# `rows` is from scored_rows(), and `units` has codes for dependent rows.
evaluate_groups <- function(rows, groups, units) {
  used <- which(!is.na(rows$errors) & rows$weights > 0)
  units <- units %||% seq_along(groups)
  members <- split(used, groups[used], drop = TRUE)
  sets <- lapply(members, function(at) error_totals(rows, at))
  intervals <- vapply(
    members,
    function(at) group_intervals(rows$errors[at], rows$weights[at], units[at]),
    numeric(5)
  )
  list(
    columns = c(
      list(group = names(members)),
      evaluation_columns(sets, rows$outcome),
      lapply(asplit(intervals, 1), as.vector)
    ),
    note = describe_group_gap(data.frame(
      error = rows$errors[used],
      weight = rows$weights[used],
      unit = units[used],
      group = droplevels(groups[used])
    ))
  )
}
