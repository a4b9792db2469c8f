# A few rows that decide a conclusion.

most_deciding_rows <- 3

# They must move a coefficient by this many of its standard errors, and by more
# than sound rows would; or be nearly all that is known of a slope.
deciding_move <- 1.5
deciding_inflation <- 3

# Long-tailed noise puts large residuals on ordinary rows. So those that move a
# coefficient must also have this many times the average leverage on it.
deciding_leverage <- 5

find_influential <- function(inquiry) {
  record <- inquiry$record
  if (!is.null(record_trials(record)) || record$df < 6) {
    return(NULL)
  }
  left <- pmax(1 - record$leverages, 1e-8)
  errors <- sqrt(colSums(inquiry$loadings^2) * record$sse / record$df)
  most <- max(min(most_deciding_rows, record$block$rows %/% 15), 1)
  sets <- lapply(seq_along(errors), function(k) {
    pulling_rows(inquiry, k, inquiry$residuals / left / errors[[k]], most)
  })
  sizes <- field_of(sets, "size")
  sets <- sets[head(order(-sizes), min(sum(sizes > 0.8), 3))]
  for (set in sets) {
    for (count in seq_along(set$rows)) {
      rows <- head(set$rows, count)
      found <- deciding_rows(inquiry, set$k, rows, changes_conclusion)
      if (!is.null(found)) {
        return(list(found))
      }
    }
  }
  lapply(head(sets, 1), function(set) {
    deciding_rows(inquiry, set$k, set$rows[[1]], leaves_interval)
  })
}

changes_conclusion <- function(before, after) {
  conclusion_of(after) != conclusion_of(before)
}

# One row may leave the sign alone, and yet decide the interval.
leaves_interval <- function(before, after) {
  after$estimate < before$lower || after$estimate > before$upper
}

# The rows that pull target `k` furthest one way, and by how many standard
# errors. `misses` are held-out residuals in those units.
pulling_rows <- function(inquiry, k, misses, most) {
  loadings <- inquiry$loadings[, k]
  top <- which.max(abs(loadings))
  if (loadings[[top]]^2 > 0.85 * sum(loadings^2) && !is_indicator(inquiry, k)) {
    return(list(k = k, rows = top, size = Inf))
  }
  pulls <- loadings * misses
  ends <- lapply(c(1, -1), function(side) top_positions(side * pulls, most))
  sizes <- vapply(ends, function(rows) abs(sum(pulls[rows])), 0)
  list(k = k, rows = ends[[which.max(sizes)]], size = max(sizes))
}

is_indicator <- function(inquiry, k) {
  record <- inquiry$record
  x <- core_materialise(design_view(
    record$spec,
    record$block,
    inquiry$targets[[k]]
  ))
  all(x %in% c(-1, 0, 1)) ||
    !is.null(lone_level(record$spec, inquiry$targets[[k]]))
}

# The factor that a column is made from, or NULL.
lone_level <- function(spec, j) {
  term <- spec$assign[[j]]
  if (term > 0) unlist(spec$levels[term_layouts(spec)[[term]]$variables])
}

conclusion_of <- function(row) {
  sign(row$estimate) * (row$p_value < 0.05)
}

# A rare event has a huge Pearson residual, and is no surprise. Its deviance
# residual is the one to judge by Gaussian limits.
skew_allowance <- function(inquiry, rows) {
  family <- inquiry$record$outcome$family
  if (is.null(family$dev.resids)) {
    return(1)
  }
  y <- observed_rows(inquiry$record)$y[rows]
  means <- inquiry_means(inquiry)[rows]
  pearson <- sum((y - means)^2 / family$variance(means))
  sqrt(max(pearson / sum(family$dev.resids(y, means, 1)), 1, na.rm = TRUE))
}

deciding_rows <- function(inquiry, k, rows, matters) {
  record <- inquiry$record
  j <- inquiry$targets[[k]]
  before <- table_row(coefficient_table(record$fit, 0.95), j)
  after <- row_without(record, j, rows)
  move <- abs(after$estimate - before$estimate)
  # How far deleting sound rows would move it.
  kept <- 1 -
    min(sum(inquiry$loadings[rows, k]^2) / sum(inquiry$loadings[, k]^2), 1)
  usual <- after$std_error * sqrt(1 - kept) * skew_allowance(inquiry, rows)
  limit <- core_t_critical(
    1 - 5 * inference_level / choose(record$block$rows, length(rows)),
    record$df - length(rows)
  )
  alone <- all(before$p_value < 0.05, kept < 0.15) &&
    (is.null(after) || after$std_error > deciding_inflation * before$std_error)
  moved <- move > deciding_move * min(before$std_error, after$std_error) &
    move > limit * usual &
    1 - kept > deciding_leverage * length(rows) / record$block$rows
  changed <- is.null(after) || matters(before, after)
  if (!isTRUE(changed && (alone || moved))) {
    return(NULL)
  }
  names <- as.character(record$block$row_names[rows])
  x <- core_materialise(design_view(record$spec, record$block, j))
  inference_finding(
    "influential",
    unquote(labels(record$spec$terms)[record$spec$assign[[j]]]),
    sentence(
      "%s %s decide%s what the model says of %s. Its coefficient is %s (%s), and
       without %s %s.",
      if (length(rows) == 1) "Row" else "Rows",
      and_list(names),
      if (length(rows) == 1) "s",
      target_name(inquiry, k),
      format_number(before$estimate),
      format_p_clause(before$p_value),
      if (length(rows) == 1) "that row" else "those rows",
      if (is.null(after)) {
        "it cannot be estimated"
      } else {
        sprintf(
          "%s (%s)",
          format_number(after$estimate),
          format_p_clause(after$p_value)
        )
      }
    ),
    names = names,
    plot = new_picture(
      c(x),
      observed_rows(record)$y,
      c(target_name(inquiry, k), record$spec$response),
      rows
    )
  )
}
