# What every plot shares. The colours stay distinct under colour blindness.

plot_colours <- c(up = "#D55E00", down = "#0072B2", neutral = "grey45")

series_colours <- c(
  "#0072B2",
  "#D55E00",
  "#009E73",
  "#CC79A7",
  "#E69F00",
  "#56B4E9",
  "#000000",
  "#8C510A"
)

new_plot <- function(data, mapping, ...) {
  ggplot2::ggplot(data, mapping) +
    ggplot2::labs(...) +
    ggplot2::theme_minimal(base_size = 11) +
    ggplot2::theme(
      panel.grid.minor = ggplot2::element_blank(),
      plot.title.position = "plot",
      # Leaves room for a label at the very end of an axis.
      plot.margin = ggplot2::margin(6, 18, 6, 6),
      legend.position = "bottom"
    )
}

vertical_line <- function(at = 0, linetype = "solid") {
  ggplot2::geom_vline(xintercept = at, colour = "grey40", linetype = linetype)
}

horizontal_line <- function(at = 0, linetype = "solid") {
  ggplot2::geom_hline(yintercept = at, colour = "grey40", linetype = linetype)
}

# The title of an axis of predictions. `name` serves where they are means.
prediction_axis <- function(outcome, name) {
  if (outcome$noun != "mean") {
    paste(
      c(capitalise(outcome$noun), sprintf("of %s", outcome$labels[2])),
      collapse = " "
    )
  } else if (is.null(outcome$labels) || is.numeric(outcome$labels)) {
    name
  } else {
    codes <- paste(outcome$labels, "=", outcome$values, collapse = ", ")
    sprintf("%s (%s)", name, codes)
  }
}

wrap_label <- function(text, width) {
  paste(strwrap(text, width + 1), collapse = "\n")
}

# A factor whose first value is drawn at the top of a vertical axis.
top_down <- function(labels, width = 45) {
  labels <- make.unique(shorten(as.character(labels), width), sep = " ")
  factor(labels, rev(labels))
}

# Bars from zero, one per label. `group` names one of `plot_colours`, and
# `legend` says what the groups mean.
bar_plot <- function(labels, values, group, legend = NULL, ...) {
  data <- data.frame(label = top_down(labels), value = values, group = group)
  new_plot(
    data,
    ggplot2::aes(.data$value, .data$label, fill = .data$group),
    ...
  ) +
    ggplot2::geom_col(width = 0.7) +
    vertical_line() +
    ggplot2::scale_fill_manual(
      NULL,
      values = plot_colours,
      breaks = names(legend),
      labels = unname(legend),
      guide = if (is.null(legend)) "none" else "legend"
    ) +
    ggplot2::labs(y = NULL)
}

direction_of <- function(values) {
  ifelse(values >= 0, "up", "down")
}

empty_plot <- function(message) {
  ggplot2::ggplot() +
    ggplot2::annotate("text", x = 0, y = 0, label = message) +
    ggplot2::theme_void()
}
