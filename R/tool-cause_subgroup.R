# A slice of the rows is biased. One with a single condition is a plain effect
# of its column, and is named as that.

slice_columns <- function(study, spare) {
  columns <- head(c(study$data[study$predictors], spare), 100)
  rows <- which(fitting_rows(study))
  fewest <- min(max(length(rows) %/% 20, 8), 20)
  list(
    rows = rows,
    fewest = fewest,
    data = columns,
    binned = bin_columns(lapply(columns, `[`, rows), fewest)
  )
}

subgroup_remedies <- function(study, fit, slices) {
  rows <- slices$rows
  if (length(slices$binned) == 0 || length(rows) < 4 * slices$fewest) {
    return(NULL)
  }
  roots <- sqrt(fit$w[rows])
  residuals <- fit$residuals[rows] * roots
  # Against a wide model, a slice is proposed by its mean alone.
  q <- if (ncol(study$x) <= 40) {
    whitened(study$x[rows, , drop = FALSE], fit$triangle) * roots
  } else {
    cbind(roots / sqrt(sum(roots^2)))
  }
  variances <- (residuals^2 + mean(residuals^2)) / 2
  model <- search_model(list(q = q, roots = roots, variances = variances))
  limits <- list(
    fewest_rows = slices$fewest,
    most_rows = length(rows) %/% 2,
    one_sided = FALSE
  )
  conditions <- 2 * sum(field_of(slices$binned, "size", 0L))
  join_lists(lapply(2:3, function(most) {
    depth <- c(limits, most_conditions = most)
    best <- core_search_slices(slices$binned, model, depth, residuals * roots)
    if (is.finite(best$merits) && nrow(best$conditions) > 2 * (most - 2)) {
      # Neighbouring cuts pick nearly the same rows, so they count as one look.
      count <- nrow(best$conditions)
      looks <- conditions^count / factorial(count) / 2^(count - 1)
      slice_remedy(
        study,
        fit,
        slices$data,
        rule_text(slices$binned, best$conditions),
        looks
      )
    }
  }))
}

whitened <- function(x, triangle) {
  core_multiply(x, backsolve(triangle, diag(ncol(x))))
}

slice_remedy <- function(study, fit, data, rule, looks) {
  inside <- rule_rows(rule, data, length(study$y))
  names <- all.vars(str2lang(rule))
  # The column's own remedy is the plainer one.
  if (
    length(names) == 1 &&
      is_categorical(data[[names]]) &&
      !is.null(level_columns(data[[names]]))
  ) {
    return(NULL)
  }
  # Its main column is the one that does most to pick out its rows.
  closeness <- vapply(
    names,
    function(name) closest_condition(data[[name]], name, inside)$overlap %||% 0,
    0
  )
  name <- names[[which.max(closeness)]]
  cause <- if (length(names) > 1) {
    "subgroup"
  } else if (is_time(data[[name]])) {
    "time"
  } else if (name %in% study$predictors) {
    "curve"
  } else {
    "omitted"
  }
  lean <- sum((fit$w * fit$residuals)[inside])
  # Counting the rows takes a pass over all of them, so it waits for a finding.
  says <- function() {
    sentence(
      "Predictions are too %s for the %s with %s%s.",
      if (lean > 0) "low" else "high",
      count_of(rule_count(study, rule), "row"),
      rule,
      if (length(names) > 1) {
        ", which pulls the fit off the rows beside them too"
      }
    )
  }
  by <- list("In the slice" = inside)
  code <- sprintf("I(%s)", rule)
  new_remedy(
    cause,
    name,
    code,
    inside,
    says,
    data[[name]],
    by,
    looks = looks,
    rule = rule
  )
}
