#' Print and plot explanations
#'
#' A few rows print as listings, and one row plots as a waterfall from the bias
#' to the prediction. More rows print and plot as an overview of which features
#' move the predictions most. Features beyond `top` are pooled, so that a
#' listing still adds up.
#'
#' @param x A result of [explain()][explain.whylm_fit].
#' @param top A whole number: the most features to show singly.
#' @param row The name or position of one row to show in full.
#' @param ... Must be empty.
#' @return `print()` returns `x` invisibly, and `plot()` a ggplot.
#' @examples
#' fit <- fit_ols(mpg ~ wt * hp + factor(cyl), mtcars)
#' scores <- explain(fit)
#' scores
#' print(scores, row = "Valiant")
#' plot(scores)
#' plot(scores, row = "Valiant")
#' @export
print.whylm_explanation <- function(x, top = 20, row = NULL, ...) {
  check_number(top, min = 1, whole = TRUE)
  names <- names(x$prediction)
  rows <- if (is.null(row)) seq_along(names) else check_selection(row, names)
  cat_sentence(
    "Scores for %s, measured from %s.",
    scored_quantity(x),
    x$baseline
  )
  if (is.null(row) && length(rows) > 5) {
    cat_overview(x, top)
    return(invisible(x))
  }
  for (i in rows) {
    cat_listing(x, i, top)
  }
  cat_lines("")
  cat_wrapped(
    "* size above ",
    format_number(x$threshold),
    if (!all(is.na(x$p_values))) {
      paste0("; p feature significant at ", x$alpha)
    },
    if (anyNA(x$p_values) && !all(is.na(x$p_values))) {
      paste0(" (no test for ", and_list(names(which(is.na(x$p_values)))), ")")
    },
    ". Scores predict; they are not causes."
  )
  invisible(x)
}

is_significant <- function(x) {
  !is.na(x$p_values) & x$p_values < x$alpha
}

# One row's features in model order. Beyond the `top` largest, they are pooled.
listing_table <- function(x, i, top) {
  scores <- x$scores[i, ]
  shown <- seq_along(scores)
  if (length(scores) > top) {
    shown <- sort(head(order(-abs(scores)), top))
  }
  values <- lapply(x$values[shown], take_rows, i)
  table <- data.frame(
    feature = colnames(x$scores)[shown] %||% character(),
    value = vapply(values, format_values, "", USE.NAMES = FALSE),
    score = unname(scores[shown]),
    std_error = unname(x$std_errors[i, shown]),
    large = unname(abs(scores[shown]) > x$threshold),
    significant = unname(is_significant(x)[shown])
  )
  pooled <- length(scores) - length(shown)
  if (pooled > 0) {
    table[nrow(table) + 1, ] <- list(
      paste0("(", count_of(pooled, "other"), ")"),
      "",
      sum(scores[-shown]),
      NA,
      FALSE,
      FALSE
    )
  }
  table
}

cat_listing <- function(x, i, top) {
  cat_lines("", paste("Row", names(x$prediction)[[i]]))
  prediction <- x$prediction[[i]]
  if (is.na(prediction)) {
    cat_lines(
      "  No prediction: a value is missing, or the row is not estimable."
    )
    return(invisible())
  }
  table <- listing_table(x, i, top)
  size <- c(table$score, x$threshold)
  number <- function(value) format_aligned(value, 3, size)
  columns <- list(
    feature = table$feature,
    value = shorten(table$value, 24),
    score = number(table$score),
    std_error = ifelse(is.na(table$std_error), "", number(table$std_error)),
    " " = paste(
      ifelse(table$large, "*", " "),
      ifelse(table$significant, "p", "")
    )
  )
  if (all(is.na(table$std_error))) {
    columns$std_error <- NULL
  }
  cat_table(columns, left = c(1, length(columns)), indent = 2)
  cat_lines(paste(
    "  bias",
    number(x$bias),
    "+ scores",
    number(sum(table$score)),
    "=",
    number(prediction)
  ))
  for (line in c(
    describe_ends(x, i),
    if (!is.null(x[["unlogged"]])) {
      sentence(
        "in the units of %s: from %s to %s",
        x$unlogged$name,
        format_number(x$unlogged$bias),
        format_number(x$unlogged$prediction[[i]])
      )
    },
    describe_outcome(x, i, number),
    describe_cancelling(x, i, number)
  )) {
    cat_wrapped(line, indent = 2)
  }
}

describe_outcome <- function(x, i, number) {
  truth <- x$truth[i]
  known <- length(truth) == 1 && !is.na(truth)
  if (!is.null(x$class)) {
    verdict <- if (known && truth == x$class[i]) "right" else "wrong"
    paste0(
      "predicted class: ",
      x$class[i],
      if (known) paste0("; truth: ", truth, " (", verdict, ")")
    )
  } else if (known) {
    paste0(
      "truth: ",
      number(truth),
      if (is.null(x[["link"]]) && !is.null(x[["response_scale"]])) {
        paste("; predicted mean:", number(x$response_scale$prediction[[i]]))
      },
      "; error: ",
      number(truth - (x[["response_scale"]] %||% x)$prediction[[i]])
    )
  }
}

# Groups of large scores that mostly cancel here, and move together throughout
# training.
describe_cancelling <- function(x, i, number) {
  scores <- x$scores[i, seq_len(NROW(x$correlation))]
  large <- which(abs(scores) > x$threshold)
  if (length(large) < 2) {
    return(NULL)
  }
  distance <- stats::as.dist(1 - abs(x$correlation[large, large]))
  distance[is.na(distance)] <- 1
  groups <- split(
    large,
    stats::cutree(stats::hclust(distance, "single"), h = 0.3)
  )
  cancels <- function(group) {
    any(x$correlation[group, group] < -0.7, na.rm = TRUE) &&
      abs(sum(scores[group])) < sum(abs(scores[group])) / 3
  }
  vapply(
    head(Filter(cancels, groups), 3),
    function(group) {
      paste0(
        and_list(names(scores)[group]),
        " move together and their scores cancel: read the net, ",
        number(sum(scores[group])),
        ", not any one alone."
      )
    },
    ""
  )
}

overview_table <- function(x, top) {
  scores <- x$scores[!is.na(x$prediction), , drop = FALSE]
  sizes <- colMeans(abs(scores))
  shown <- head(order(-sizes), top)
  scores <- scores[, shown, drop = FALSE]
  data.frame(
    feature = names(sizes)[shown] %||% character(),
    position = shown,
    size = unname(sizes[shown]),
    large = unname(colMeans(abs(scores) > x$threshold))
  )
}

cat_overview <- function(x, top) {
  table <- overview_table(x, top)
  cat_lines(
    paste0(
      count_of(length(x$prediction), "row"),
      "; bias ",
      format_number(x$bias),
      "."
    ),
    ""
  )
  columns <- list(
    feature = table$feature,
    "mean |score|" = format_aligned(table$size),
    "rows where large" = format_percent(table$large)
  )
  if (!all(is.na(x$p_values))) {
    columns$p_value <- format_p(x$p_values[table$position])
  }
  cat_table(columns, indent = 2)
  hidden <- ncol(x$scores) - nrow(table)
  if (hidden > 0) {
    cat_lines(paste0("  (", count_of(hidden, "smaller feature"), " not shown)"))
  }
  cat_lines(
    "",
    "print(x, row = ) lists one row; as.data.frame() gives them all."
  )
}

#' @export
as.data.frame.whylm_explanation <- function(x, ...) {
  rows <- nrow(x$scores)
  numeric <- all(vapply(
    x$values,
    function(v) is.numeric(v) && !is.matrix(v),
    NA
  ))
  values <- lapply(x$values, function(v) {
    if (numeric) {
      v
    } else if (is.matrix(v)) {
      format_values(v)
    } else {
      as.character(v)
    }
  })
  by_row <- function(matrix) as.vector(t(matrix))
  score <- by_row(x$scores)
  new_data_frame(list(
    row = rep(names(x$prediction) %||% character(), each = ncol(x$scores)),
    feature = rep(colnames(x$scores) %||% character(), rows),
    value = by_row(do.call(cbind, unname(values)) %||% numeric()),
    score = score,
    std_error = by_row(x$std_errors),
    p_value = rep(unname(x$p_values), rows),
    large = abs(score) > x$threshold,
    significant = rep(unname(is_significant(x)), rows)
  ))
}

scored_quantity <- function(x) {
  if (is.null(x[["link"]])) {
    return(x$response)
  }
  scale <- link_quantity(x$link, x$response_scale$noun)
  paste("the", scale, "of", x$response)
}

# The probability or rate at each end of row i's scores.
describe_ends <- function(x, i) {
  ends <- x[["response_scale"]]
  if (!is.null(ends[["bias"]])) {
    values <- format_number(c(ends$bias, ends$prediction[[i]]))
    paste(ends$noun, "from", values[[1]], "to", values[[2]])
  }
}
