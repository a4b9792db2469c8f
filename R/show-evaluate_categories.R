#' @export
print.whylm_class_evaluation <- function(x, digits = 4, top = 30, ...) {
  table <- as.data.frame(x)
  parts <- attr(x, "classes") %||% table
  if (is.null(table[["group"]])) {
    cat_table(format(table, digits = digits))
    cat_class_confusion(attr(x, "confusion"), table$set[[nrow(table)]])
    cat_classes(head(parts, top))
  } else {
    cat_class_groups(head(parts, top))
  }
  if (nrow(parts) > top) {
    cat_wrapped("(", nrow(parts) - top, " more are not shown.)")
  }
  cat_notes(attr(x, "notes"))
  invisible(x)
}

# Columns are numbered if their names do not fit. If those do not either, the
# table of classes says what each is mistaken for.
cat_class_confusion <- function(confusion, set) {
  labels <- rownames(confusion)
  called <- lapply(asplit(confusion, 2), format_aligned, 2, 10)
  width <- function(columns) {
    cells <- Map(c, names(columns), columns)
    sum(vapply(cells, function(x) max(nchar(x, "width")) + 2, 0))
  }
  columns <- c(list(truth = labels), called)
  if (width(columns) > output_width()) {
    numbers <- seq_along(labels)
    columns <- c(
      list(truth = shorten(paste(numbers, labels), 16)),
      setNames(called, numbers)
    )
  }
  if (width(columns) <= output_width()) {
    cat_lines("")
    cat_sentence("Truth by predicted class (%s):", set)
    cat_table(columns, indent = 2)
  }
}

cat_classes <- function(classes) {
  share <- function(x) replace(format_percent(x), is.na(x), "")
  slope <- classes$calibration_slope
  cat_lines("")
  cat_wrapped("By class, with its observed and predicted shares:")
  cat_named_table(
    list(
      class = classes$class,
      recall = share(classes$recall),
      precision = share(classes$precision),
      obs. = share(classes$observed),
      pred. = share(classes$predicted),
      "cal. slope" = replace(format_aligned(slope, 3, 1), is.na(slope), ""),
      "mistaken for" = short_class(classes$mistaken_for, 16)
    ),
    left = c(1, 7),
    indent = 2
  )
}

short_class <- function(labels, width) {
  shorten(replace(labels, is.na(labels), ""), width)
}

cat_class_groups <- function(table) {
  ends <- lapply(table[c("accuracy_lower", "accuracy_upper")], format_percent)
  mistakes <- lapply(table[c("class", "mistaken_for")], short_class, 11)
  cat_wrapped("Accuracy by group (", table$set[[1]], "):")
  cat_lines("")
  cat_named_table(
    list(
      group = table$group,
      n = format_count(table$n),
      right = format_percent(table$accuracy),
      "95% interval" = paste(ends[[1]], "to", ends[[2]]),
      "log loss" = format_aligned(table$log_loss, 3, 1),
      "commonest mistake" = replace(
        paste(mistakes[[1]], "as", mistakes[[2]]),
        is.na(table$class),
        ""
      )
    ),
    left = c(1, 6)
  )
}

#' @export
plot.whylm_class_evaluation <- function(x, top = 30, type = "confusion", ...) {
  check_dots(...)
  type <- check_choice(type, c("confusion", "calibration"))
  if (!is.null(x[["group"]])) {
    accuracy_plot(x[sort(head(order(-x$n), top)), ])
  } else if (type == "confusion") {
    confusion_plot(attr(x, "confusion"), x$set[[nrow(x)]])
  } else {
    class_calibration_plot(attr(x, "calibration"))
  }
}

confusion_plot <- function(confusion, set) {
  labels <- top_down(rownames(confusion), 20)
  count <- length(labels)
  cells <- data.frame(
    truth = rep(labels, count),
    predicted = rep(factor(labels, labels), each = count),
    share = c(confusion / pmax(rowSums(confusion), 1e-300)),
    text = replace(format_aligned(c(confusion), 2, 10), confusion == 0, "")
  )
  new_plot(
    cells,
    ggplot2::aes(.data$predicted, .data$truth),
    x = "Predicted",
    y = "Truth",
    title = sentence("Which classes are confused (%s)", set),
    caption = "Shade: the share of the true class."
  ) +
    ggplot2::geom_tile(ggplot2::aes(fill = .data$share), colour = "grey90") +
    (if (count <= 20) {
      ggplot2::geom_text(ggplot2::aes(label = .data$text), size = 3.2)
    }) +
    ggplot2::scale_fill_gradient(
      low = "white",
      high = series_colours[[6]],
      limits = 0:1,
      guide = "none"
    ) +
    ggplot2::scale_x_discrete(
      guide = ggplot2::guide_axis(angle = if (count > 5) 45 else 0)
    )
}

class_calibration_plot <- function(points) {
  new_plot(
    points,
    ggplot2::aes(.data$x, .data$y, ymin = .data$lower, ymax = .data$upper),
    x = "Probability predicted",
    y = "Share observed",
    title = "Calibration by class",
    caption = "Bars: 95% intervals. The diagonal is perfect."
  ) +
    ggplot2::geom_abline(colour = "grey60", linetype = "dashed") +
    ggplot2::geom_pointrange(colour = plot_colours[["down"]], size = 0.2) +
    ggplot2::scale_x_continuous(breaks = c(0, 0.5, 1), labels = format_number) +
    ggplot2::facet_wrap(~class)
}

accuracy_plot <- function(table) {
  table$label <- top_down(paste0(table$group, " (", format_count(table$n), ")"))
  new_plot(
    table,
    ggplot2::aes(.data$accuracy, .data$label),
    x = "Accuracy",
    y = NULL,
    title = "Does the model serve these groups equally?",
    caption = "Bars: 95% intervals. Line: the accuracy of all these rows."
  ) +
    vertical_line(stats::weighted.mean(table$accuracy, table$n)) +
    ggplot2::geom_pointrange(
      ggplot2::aes(xmin = .data$accuracy_lower, xmax = .data$accuracy_upper),
      colour = plot_colours[["down"]]
    )
}
