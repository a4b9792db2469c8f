#' @export
print.whylm_evaluation <- function(x, digits = 4, top = 30, ...) {
  table <- as.data.frame(x)
  # A note gives these.
  table[c("rmse_unlogged", "mae_unlogged")] <- NULL
  if (is.null(table[["group"]])) {
    cat_measures(table, digits)
    cat_confusion(x)
  } else {
    cat_groups(head(table, top), digits - 1)
    if (nrow(table) > top) {
      cat_wrapped("(", nrow(table) - top, " more in as.data.frame())")
    }
  }
  for (note in attr(x, "notes")) {
    cat_wrapped(note)
  }
  invisible(x)
}

# Measures of classes get a table of their own, and of probabilities the only
# one.
cat_measures <- function(table, digits) {
  at_cutoff <- c("accuracy", "sensitivity", "specificity", "precision")
  of_ranks <- c("auc", "auc_lower", "auc_upper", "calibration_slope")
  of_classes <- names(table) %in% c(at_cutoff, of_ranks, "log_loss", "brier")
  cat_part <- function(part) {
    if (in_markdown()) {
      cat_table(format(part, digits = digits))
    } else {
      print(part, digits = digits, row.names = FALSE)
    }
  }
  if (is.null(table[["log_loss"]])) {
    cat_part(table[!of_classes])
    if (any(of_classes)) cat_lines("")
  }
  if (any(of_classes)) {
    part <- function(names) {
      table[intersect(c("set", names, "lambda"), names(table))]
    }
    cat_part(part(c("n", at_cutoff, "brier")))
    cat_lines("")
    cat_part(part(c(of_ranks, "log_loss")))
  }
}

cat_confusion <- function(x) {
  confusion <- attr(x, "confusion")
  if (!is.null(confusion) && is.null(x[["lambda"]])) {
    cat_lines("")
    cat_sentence(
      "At a cutoff of %s (%s):",
      format_number(attr(x, "cutoff")),
      x$set[[nrow(x)]]
    )
    called <- lapply(asplit(confusion, 2), format_aligned, 2, 10)
    names(called) <- paste("predicted", colnames(confusion))
    cat_table(c(list(truth = rownames(confusion)), called), indent = 2)
    cat_lines("")
  }
}

cat_groups <- function(table, digits) {
  number <- function(values) format_aligned(values, digits, table$rmse)
  interval <- function(name) {
    ends <- lapply(table[paste0(name, c("_lower", "_upper"))], number)
    replace(paste(ends[[1]], "to", ends[[2]]), ends[[1]] == "NA", "")
  }
  columns <- list(
    group = table$group,
    n = format_count(table$n),
    rmse = number(table$rmse),
    "95% interval" = interval("rmse"),
    "mean error" = number(table$mean_error),
    "95% interval" = interval("mean_error")
  )
  if (!is.null(table[["accuracy"]])) {
    shares <- lapply(table[c("sensitivity", "specificity")], format_percent)
    columns <- c(columns[-4], setNames(shares, c("sens.", "spec.")))
  }
  cat_wrapped("Errors by group (", table$set[[1]], "; truth less prediction):")
  cat_lines("")
  cat_named_table(columns)
  cat_lines("")
}

#' @export
plot.whylm_evaluation <- function(x, top = 30, ...) {
  check_dots(...)
  table <- as.data.frame(x)
  if (!is.null(attr(x, "curves"))) {
    return(curves_plot(attr(x, "curves"), table[nrow(table), ]))
  }
  if (is.null(table[["group"]])) {
    return(bar_plot(
      table$set,
      table$rmse,
      "down",
      x = "RMSE",
      title = "How wrong the model is"
    ))
  }
  table <- table[sort(head(order(-table$n), top)), ]
  panels <- c(rmse = "RMSE", mean_error = "Mean error (truth less prediction)")
  stacked <- function(suffix) unlist(table[paste0(names(panels), suffix)])
  panel <- factor(rep(panels, each = nrow(table)), panels)
  points <- data.frame(
    label = top_down(paste0(table$group, " (", format_count(table$n), ")")),
    panel = panel,
    value = stacked(""),
    lower = stacked("_lower"),
    upper = stacked("_upper"),
    row.names = NULL
  )
  overall <- sqrt(sum(x$sse) / sum(x$sse / x$mse, na.rm = TRUE))
  new_plot(
    points,
    ggplot2::aes(.data$value, .data$label),
    x = NULL,
    y = NULL,
    title = "Does the model serve these groups equally?",
    caption = "Bars: 95% intervals. Lines: the RMSE of all rows, and zero."
  ) +
    ggplot2::geom_vline(
      ggplot2::aes(xintercept = .data$at),
      data.frame(panel = unique(panel), at = c(overall, 0)),
      colour = "grey40"
    ) +
    ggplot2::geom_pointrange(
      ggplot2::aes(xmin = .data$lower, xmax = .data$upper),
      colour = plot_colours[["down"]],
      na.rm = TRUE
    ) +
    ggplot2::facet_wrap(~panel, scales = "free_x")
}

curves_plot <- function(curves, measures) {
  panels <- c(
    "Calibration\nshare observed by probability predicted",
    "ROC curve\nsensitivity by 1 - specificity"
  )
  calibration <- cbind(curves$calibration, panel = panels[[1]])
  roc <- cbind(curves$roc, panel = panels[[2]])
  blue <- plot_colours[["down"]]
  new_plot(
    calibration,
    ggplot2::aes(.data$x, .data$y),
    x = NULL,
    y = NULL,
    title = sentence("AUC %s (%s)", format_number(measures$auc), measures$set),
    caption = "The diagonal is perfect on the left, and chance on the right."
  ) +
    ggplot2::geom_abline(colour = "grey60", linetype = "dashed") +
    ggplot2::geom_pointrange(
      ggplot2::aes(ymin = .data$lower, ymax = .data$upper),
      colour = blue,
      size = 0.3,
      na.rm = TRUE
    ) +
    ggplot2::geom_path(data = roc, colour = blue, na.rm = TRUE) +
    ggplot2::facet_wrap(~panel) +
    ggplot2::coord_equal() +
    ggplot2::theme(panel.spacing.x = ggplot2::unit(2, "lines"))
}
