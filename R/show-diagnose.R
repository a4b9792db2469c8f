#' @export
print.whylm_diagnosis <- function(x, ...) {
  cat_wrapped(attr(x, "note"))
  problems <- sum(x$alarm)
  cat_lines(
    if (problems == 0) {
      "No check found a problem."
    } else {
      paste(problems, "of", nrow(x), "checks found a problem.")
    }
  )
  if (in_markdown()) {
    advice <- paste("In doubt:", x$in_doubt, "What to do:", x$advice)
    columns <- as.list(x[c("check", "status", "finding")])
    cat_table(
      c(columns, list(advice = ifelse(is.na(x$advice), "", advice))),
      1:4
    )
    return(invisible(x))
  }
  for (i in seq_len(nrow(x))) {
    status <- if (x$alarm[[i]]) "PROBLEM" else x$status[[i]]
    cat_lines("", paste0(capitalise(x$check[[i]]), ": ", status))
    cat_wrapped(x$finding[[i]], indent = 2)
    if (!is.na(x$advice[[i]])) {
      cat_wrapped("In doubt: ", x$in_doubt[[i]], indent = 2, exdent = 4)
      cat_wrapped("What to do: ", x$advice[[i]], indent = 2, exdent = 4)
    }
  }
  invisible(x)
}

#' @export
plot.whylm_diagnosis <- function(x, ...) {
  check_dots(...)
  note <- attr(x, "note")
  panels <- attr(x, "panels")
  x <- x[x$check %in% names(panels), ]
  panels <- panels[x$check]
  titles <- paste0(
    capitalise(x$check),
    ": ",
    x$status,
    "\n",
    vapply(panels, `[[`, "", "axes")
  )
  stack <- function(part) {
    do.call(
      rbind,
      Map(
        function(panel, title, alarm) {
          if (NROW(panel[[part]]) > 0) {
            cbind(panel[[part]], title = factor(title, titles), alarm = alarm)
          }
        },
        panels,
        titles,
        x$alarm
      )
    )
  }
  points <- stack("points")
  new_plot(
    points,
    ggplot2::aes(.data$x, .data$y),
    x = NULL,
    y = NULL,
    caption = if (length(note) > 0) wrap_label(note, 90)
  ) +
    ggplot2::geom_point(
      ggplot2::aes(colour = ifelse(.data$alarm, "up", "down")),
      size = 0.9,
      alpha = 0.6,
      na.rm = TRUE
    ) +
    ggplot2::geom_line(data = stack("line"), colour = "grey15", na.rm = TRUE) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$label),
      data = points[points$label != "", ],
      size = 2.8,
      hjust = "inward",
      vjust = "inward",
      check_overlap = TRUE
    ) +
    ggplot2::scale_colour_manual(values = plot_colours, guide = "none") +
    ggplot2::guides(x = ggplot2::guide_axis(check.overlap = TRUE)) +
    ggplot2::facet_wrap(~title, scales = "free")
}
