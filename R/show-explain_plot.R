#' @rdname print.whylm_explanation
#' @export
plot.whylm_explanation <- function(x, top = 15, row = NULL, ...) {
  check_dots(...)
  check_number(top, min = 1, whole = TRUE)
  if (is.null(row) && length(x$prediction) != 1) {
    return(overview_plot(x, top))
  }
  i <- if (is.null(row)) 1 else check_selection(row, names(x$prediction))[[1]]
  if (is.na(x$prediction[[i]]) || ncol(x$scores) == 0) {
    return(empty_plot("This row has no scores."))
  }
  waterfall_plot(x, i, top)
}

waterfall_plot <- function(x, i, top) {
  table <- listing_table(x, i, top)
  table <- table[
    order(is.infinite(table$score), table$value == "", -abs(table$score)),
  ]
  number <- function(v) format_aligned(v, 3, c(table$score, x$threshold))
  table$end <- x$bias + cumsum(table$score)
  table$start <- c(x$bias, head(table$end, -1))
  # An infinite score runs off the plot, and must dwarf the finite ones.
  ends <- c(table$start, table$end, x$cutoff)
  reach <- range(ends[is.finite(ends)])
  reach <- reach + c(-3, 3) * max(diff(reach), 1) * (c(-Inf, Inf) %in% ends)
  table$at <- rev(seq_len(nrow(table)))
  table$text <- paste0(ifelse(table$score > 0, "+", ""), number(table$score))
  labels <- ifelse(
    table$value == "",
    table$feature,
    paste(table$feature, "=", table$value)
  )
  new_plot(
    table,
    ggplot2::aes(y = .data$at),
    x = wrap_label(score_axis(x), 45),
    y = NULL,
    title = sentence(
      "Row %s: from %s to %s",
      names(x$prediction)[[i]],
      number(x$bias),
      number(x$prediction[[i]])
    ),
    subtitle = paste(
      c(describe_ends(x, i), describe_outcome(x, i, number)),
      collapse = "; "
    ),
    caption = paste0(
      "Dashed line: ",
      if (is.null(x[["runner_up"]])) x$baseline else "even odds",
      ".",
      if (!is.null(x$cutoff)) " Solid line: the cutoff between the classes.",
      if (any(is.infinite(ends))) {
        "\nA bar that runs off the plot is infinite: it separates the outcomes."
      }
    )
  ) +
    ggplot2::expand_limits(x = reach) +
    vertical_line(x$bias, "dashed") +
    (if (!is.null(x$cutoff)) vertical_line(x$cutoff)) +
    ggplot2::geom_rect(ggplot2::aes(
      xmin = .data$start,
      xmax = .data$end,
      ymin = .data$at - 0.35,
      ymax = .data$at + 0.35,
      fill = direction_of(.data$score)
    )) +
    ggplot2::geom_segment(
      ggplot2::aes(x = .data$end, xend = .data$end, yend = .data$at - 1),
      data = head(table, -1),
      colour = "grey60",
      linewidth = 0.3
    ) +
    ggplot2::geom_text(
      ggplot2::aes(
        x = pmin(pmax(.data$start, .data$end), reach[[2]]),
        label = .data$text
      ),
      hjust = -0.15,
      size = 3.2
    ) +
    ggplot2::scale_fill_manual(values = plot_colours, guide = "none") +
    ggplot2::scale_x_continuous(expand = ggplot2::expansion(c(0.05, 0.15))) +
    ggplot2::scale_y_continuous(
      breaks = table$at,
      labels = shorten(labels, 40)
    ) +
    ggplot2::theme(panel.grid.major.y = ggplot2::element_blank())
}

score_axis <- function(x) {
  quantity <- scored_quantity(x)
  if (startsWith(quantity, "the ")) {
    capitalise(quantity)
  } else {
    paste("Predicted", quantity)
  }
}

overview_plot <- function(x, top) {
  scored <- which(!is.na(x$prediction))
  table <- overview_table(x, top)
  if (length(scored) == 0 || nrow(table) == 0) {
    return(empty_plot("No row has scores."))
  }
  rows <- scored[thin(length(scored), 1500)]
  percentile <- function(value) {
    if (!is.numeric(value) || is.matrix(value)) {
      return(rep(NA_real_, length(rows)))
    }
    (rank(value[rows]) - 0.5) / length(rows)
  }
  at <- rev(seq_len(nrow(table)))
  # Multiples of the golden ratio spread the points without random numbers.
  jitter <- 0.6 * ((seq_along(rows) * 0.618034) %% 1 - 0.5)
  points <- data.frame(
    score = as.vector(x$scores[rows, table$position]),
    at = rep(at, each = length(rows)) + jitter,
    value = unlist(
      lapply(x$values[table$position], percentile),
      use.names = FALSE
    )
  )
  new_plot(
    points,
    ggplot2::aes(.data$score, .data$at, colour = .data$value),
    x = paste("Score, measured from", x$baseline),
    y = NULL,
    title = wrap_label(
      paste("What moves the predictions of", scored_quantity(x)),
      60
    ),
    caption = paste0(
      "One point per row.",
      if (anyNA(points$value)) " Grey: a value that is not a number."
    )
  ) +
    vertical_line() +
    ggplot2::geom_point(size = 1, alpha = 0.7) +
    ggplot2::scale_colour_gradient(
      "Feature's value",
      low = plot_colours[["down"]],
      high = plot_colours[["up"]],
      limits = c(0, 1),
      breaks = c(0.1, 0.9),
      labels = c("low", "high")
    ) +
    ggplot2::scale_y_continuous(
      breaks = at,
      labels = shorten(table$feature, 40)
    )
}
