#' @rdname improve
#' @export
plot.whylm_improved <- function(x, top = 9, ...) {
  check_number(top, min = 1, whole = TRUE)
  panels <- effect_panels(as_model(x), top)
  if (length(panels) == 0) {
    return(empty_plot("No effect is of a single column."))
  }
  names <- make.unique(shorten(field_of(panels, "name", ""), 30))
  axes <- lapply(seq_along(panels), function(k) {
    panel_axis(panels[[k]]$curves$x, k)
  })
  part <- function(field) {
    do.call(
      rbind,
      lapply(seq_along(panels), function(k) {
        data <- panels[[k]][[field]]
        if (!is.null(data)) {
          data$x <- axes[[k]]$place(data$x)
          data$panel <- factor(names[[k]], names)
          data$colour <- if (field == "curves") {
            factor(match(data$by, unique(data$by)))
          }
          data$levels <- axes[[k]]$levels
          data
        }
      })
    )
  }
  curves <- part("curves")
  points <- part("points")
  ends <- curves[
    nzchar(curves$by) & !duplicated(curves[c("panel", "by")], fromLast = TRUE),
  ]
  high <- stats::quantile(range(curves$y, na.rm = TRUE), 0.9)
  breaks <- unlist(lapply(axes, `[[`, "breaks"))
  margins <- data.frame(
    x = unlist(lapply(axes, `[[`, "limits")),
    y = curves$y[[1]],
    panel = factor(rep(names, each = 2), names)
  )
  crowded <- any(field_of(axes, "crowded", NA))
  outcome <- outcome_of(x)
  new_plot(
    curves,
    ggplot2::aes(.data$x, .data$y),
    title = paste("What predicts", x$spec$response),
    subtitle = "Effects and 95% bands, with other variables at typical values",
    caption = if (is.null(outcome$labels)) {
      "Grey: each row's partial residual."
    } else {
      "Grey: partial residuals, averaged over similar rows."
    },
    x = NULL,
    y = prediction_axis(outcome, x$spec$response)
  ) +
    ggplot2::geom_blank(data = margins) +
    ggplot2::geom_point(
      data = points,
      colour = "grey55",
      size = 0.8,
      alpha = if (is.null(outcome$labels)) 0.3 else 0.9
    ) +
    ggplot2::geom_ribbon(
      ggplot2::aes(ymin = .data$low, ymax = .data$high, fill = .data$colour),
      curves[!curves$levels, ],
      alpha = 0.2
    ) +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = .data$low, ymax = .data$high, colour = .data$colour),
      curves[curves$levels, ]
    ) +
    ggplot2::geom_line(
      ggplot2::aes(colour = .data$colour),
      curves[!curves$levels, ],
      linewidth = 0.8
    ) +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$colour),
      curves[curves$levels, ],
      size = 2.2
    ) +
    ggplot2::geom_text(
      ggplot2::aes(colour = .data$colour, label = shorten(.data$by, 12)),
      ends,
      hjust = 1,
      vjust = ifelse(ends$y > high, 1.5, -0.6),
      size = 2.8,
      check_overlap = TRUE
    ) +
    ggplot2::scale_colour_manual(
      values = series_colours,
      guide = "none",
      aesthetics = c("colour", "fill")
    ) +
    ggplot2::scale_x_continuous(
      breaks = unname(breaks),
      labels = names(breaks),
      expand = ggplot2::expansion(0),
      guide = ggplot2::guide_axis(check.overlap = TRUE, n.dodge = 1 + crowded)
    ) +
    ggplot2::facet_wrap(~panel, scales = "free_x") +
    ggplot2::coord_cartesian(
      ylim = range(
        curves$y,
        stats::quantile(
          c(curves$low, curves$high),
          c(0.01, 0.99),
          na.rm = TRUE
        ),
        stats::quantile(points$y, c(0.005, 0.995), na.rm = TRUE),
        na.rm = TRUE
      )
    )
}

# Numbers, dates and levels share one scale, on which panel k has its own
# stretch.
panel_axis <- function(grid, k) {
  levels <- is_categorical(grid) && !is_time(grid)
  values <- unique(grid)
  read <- function(x) {
    if (levels) {
      match(x, values)
    } else {
      as.double(if (is_categorical(x)) as.Date(x) else x)
    }
  }
  ends <- range(read(values)) + levels * c(-0.5, 0.5)
  place <- function(x) 3 * k + (read(x) - ends[[1]]) / max(diff(ends), 1e-300)
  ticks <- if (levels) {
    values
  } else {
    pretty(if (is_categorical(values)) as.Date(values) else values, 3)
  }
  ticks <- ticks[read(ticks) >= ends[[1]] & read(ticks) <= ends[[2]]]
  labels <- if (is.numeric(ticks)) {
    format_values(ticks)
  } else {
    shorten(as.character(ticks), 12)
  }
  list(
    place = place,
    levels = levels,
    breaks = setNames(place(ticks), labels),
    limits = 3 * k + c(-0.1, 1.1),
    crowded = levels && length(labels) * max(nchar(labels)) > 24
  )
}
