#' @rdname audit
#' @param x A result of `audit()`.
#' @param finding A whole number: the finding to show. The default gives an
#'   overview.
#' @param ... Must be empty.
#' @export
plot.whylm_audit <- function(x, finding = NULL, ...) {
  check_dots(...)
  if (!is.null(finding)) {
    if (nrow(x) == 0) {
      abort("argument", "This audit has no {.arg finding} to show.")
    }
    check_number(finding, 1, nrow(x), whole = TRUE)
    return(finding_plot(
      attr(x, "pictures")[[finding]],
      finding_titles(x)[[finding]],
      x$cause[[finding]]
    ))
  }
  if (!is.null(attr(x, "effect"))) {
    return(effect_plot(x))
  }
  if (nrow(x) == 0) {
    return(empty_plot("No fault was found."))
  }
  gains_plot(x)
}

gains_plot <- function(x) {
  chances <- x$cause == "omitted"
  measured <- any(x$gain > 0, na.rm = TRUE)
  bar_plot(
    numbered_titles(x),
    100 * pmax(x$gain, 0, na.rm = TRUE),
    ifelse(chances, "neutral", "down"),
    x = if (measured) "Held-out error that mending removes (%)",
    title = "What the audit found",
    caption = if (any(chances)) "Grey: a chance to predict better, not a fault."
  ) +
    ggplot2::geom_text(
      label = paste0(" ", gain_labels(x)),
      hjust = 0,
      size = 3.2
    ) +
    ggplot2::expand_limits(x = max(125 * x$gain, 1, na.rm = TRUE)) +
    (if (!measured) ggplot2::scale_x_continuous(breaks = NULL)) +
    ggplot2::theme(panel.grid.major.y = ggplot2::element_blank())
}

finding_plot <- function(picture, title, cause) {
  points <- picture$points
  plot <- new_plot(
    points,
    ggplot2::aes(.data$x, .data$y),
    x = picture$axes[[1]],
    y = wrap_label(picture$axes[[2]], 36),
    title = title
  )
  discrete <- is_categorical(points$x)
  # Classes would otherwise lie in lines, which hide their shares.
  codes <- seq_len(max(length(picture$classes), 2)) - 1
  classes <- all(points$y %in% codes)
  position <- ggplot2::position_jitter(0.2 * discrete, 0.2 * classes, seed = 1)
  plot <- plot +
    ggplot2::scale_y_continuous(
      breaks = if (classes) codes else ggplot2::waiver(),
      labels = function(y) {
        if (classes && !is.null(picture$classes)) {
          return(shorten(as.character(picture$classes[y + 1]), 14))
        }
        format(y, big.mark = ",", scientific = 4, trim = TRUE)
      }
    )
  if (discrete && length(unique(points$x)) > 6) {
    plot <- plot +
      ggplot2::scale_x_discrete(
        labels = function(labels) shorten(labels, 14),
        guide = ggplot2::guide_axis(angle = 45)
      )
  }
  if (cause == "zeros") {
    with_count_bars(plot, points)
  } else if (is.null(points$fitted)) {
    with_marked_rows(plot + reference_lines(cause), points, position) +
      ggplot2::labs(caption = finding_caption(cause, any(points$marked)))
  } else {
    with_mean_errors(plot, picture, position)
  }
}

with_marked_rows <- function(plot, points, position) {
  marked <- points[points$marked, ]
  plot +
    ggplot2::geom_point(
      data = points[!points$marked, ],
      colour = "grey65",
      size = 1,
      position = position
    ) +
    ggplot2::geom_point(
      data = marked,
      colour = plot_colours[["up"]],
      size = if (nrow(marked) > 20) 1.3 else 3,
      position = position
    )
}

# Where a sound model's residuals would lie.
reference_lines <- function(cause) {
  switch(
    cause,
    overdispersion = list(
      horizontal_line(),
      horizontal_line(c(-2, 2), "dashed")
    ),
    dependence = ,
    spread = horizontal_line()
  )
}

finding_caption <- function(cause, marked) {
  if (cause == "trend") {
    "Each series is in standard deviations from its mean."
  } else if (marked && cause == "family") {
    "Orange: fitted values beyond the range of the response."
  } else if (marked) {
    "Orange: the rows concerned."
  }
}

with_count_bars <- function(plot, points) {
  plot +
    ggplot2::geom_col(ggplot2::aes(fill = .data$marked), width = 0.7) +
    horizontal_line() +
    ggplot2::scale_x_continuous(breaks = points$x) +
    ggplot2::scale_fill_manual(
      values = c("FALSE" = "grey65", "TRUE" = plot_colours[["up"]]),
      guide = "none"
    ) +
    ggplot2::labs(caption = "Above the line: commoner than the model says.")
}

with_mean_errors <- function(plot, picture, position) {
  points <- picture$points
  discrete <- is_categorical(points$x)
  points$by <- points$by %||% ""
  means <- mean_errors(points)
  grouped <- length(picture$axes) > 2
  # A few huge errors would flatten the pattern that the plot is for.
  bulk <- range(stats::quantile(points$y, c(0.01, 0.99)), means$y, 0)
  limits <- bulk + c(-1, 1) * diff(bulk)
  inside <- points$y >= limits[[1]] & points$y <= limits[[2]]
  plot +
    ggplot2::coord_cartesian(ylim = range(points$y[inside], bulk)) +
    horizontal_line() +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$by),
      points,
      alpha = 0.3,
      size = 1,
      position = position
    ) +
    (if (!discrete && anyDuplicated(means$by)) {
      ggplot2::geom_line(ggplot2::aes(colour = .data$by), means)
    }) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$by), means, size = 2.2) +
    ggplot2::scale_colour_manual(
      if (grouped) picture$axes[[3]],
      values = series_colours,
      guide = if (grouped) "legend" else "none"
    ) +
    ggplot2::labs(
      caption = paste0(
        "Faint: held-out errors. Bold: their means.",
        if (!all(inside)) {
          sentence(" Off the scale: %s.", count_of(sum(!inside), "row"))
        }
      )
    )
}

# The mean error for each level, or for each of some ranges, within each group.
mean_errors <- function(points) {
  x <- points$x
  ranges <- if (is_categorical(x) || length(unique(x)) <= 24) {
    match(x, x)
  } else {
    count <- min(length(x) %/% 8, 20)
    ceiling(count * rank(x, ties.method = "min") / length(x))
  }
  parts <- split(points, list(ranges, points$by), drop = TRUE)
  do.call(
    rbind,
    lapply(parts, function(part) {
      middle <- part[order(part$x)[[ceiling(nrow(part) / 2)]], ]
      replace(middle, "y", mean(part$y))
    })
  )
}
