why_headline <- function(x, i) {
  UseMethod("why_headline", x$outcome)
}

#' @export
why_headline.whylm_outcome <- function(x, i) {
  numbers <- lapply(x$numbers, `[[`, i)
  if (is.na(numbers$prediction)) {
    return(NULL)
  }
  number <- function(value) {
    format_aligned(value, 3, stats::sd(x$training$error, na.rm = TRUE))
  }
  label <- function(value) as.character(class_of(x$outcome, value))
  paste0(
    "Predicted ",
    if (!is.null(x$outcome$family)) paste0(x$outcome$noun, " "),
    number(numbers$prediction),
    sprintf(" (%s)", label(numbers$prediction)),
    if (is.na(numbers$truth)) {
      NULL
    } else if (is.null(x$outcome$labels)) {
      paste0(
        "; truth ",
        number(numbers$truth),
        "; error ",
        number(numbers$error)
      )
    } else {
      paste("; truth", label(numbers$truth))
    },
    "."
  )
}

#' @export
why_headline.whylm_categories <- function(x, i) {
  numbers <- lapply(x$numbers, `[`, i)
  chance <- function(p) format_aligned(p, 3, 1)
  if (!is.na(numbers$prediction)) {
    sentence(
      "Predicted %s (probability %s)%s.",
      numbers$prediction,
      chance(numbers$probability),
      if (!is.na(numbers$truth)) {
        sprintf("; truth %s (%s)", numbers$truth, chance(1 - numbers$error))
      }
    )
  }
}

why_label <- function(x, i) {
  cause <- setdiff(x$cause[[i]], x$verdict[[i]])
  paste0(toupper(x$verdict[[i]]), sprintf(" (%s)", cause), ".")
}

#' @export
print.whylm_why <- function(x, top = 5, ...) {
  cat_wrapped(x$note)
  rows <- seq_along(x$verdict)
  if (length(rows) > top || length(rows) == 0) {
    counts <- sort(table(x$cause), decreasing = TRUE)
    cat_wrapped(
      count_of(length(rows), "row"),
      ": ",
      and_list(paste(counts, names(counts))),
      ". The largest misses follow, and as.data.frame() gives every row."
    )
    cat_lines("")
    rows <- head(
      union(top_positions(abs(x$numbers$error)), seq_along(x$row)),
      top
    )
  }
  if (length(x$shared) > 0) {
    cat_wrapped("What the rows share:")
    cat_bullets(x$shared)
    cat_lines("")
  }
  if (in_markdown()) {
    numbers <- lapply(
      x$numbers[c("prediction", "truth", "error")],
      function(v) {
        if (is.factor(v)) {
          return(as.character(v[rows]))
        }
        format_aligned(v[rows], 3, stats::sd(x$training$error, na.rm = TRUE))
      }
    )
    cat_table(c(list(row = x$row[rows], cause = x$cause[rows]), numbers), 1:2)
  }
  for (i in rows) {
    if (i != rows[[1]]) {
      cat_lines("")
    }
    cat_wrapped("Row ", x$row[[i]], ": ", x$evidence[[i]][[1]], exdent = 2)
    cat_wrapped(why_label(x, i), " ", why_headline(x, i))
    cat_bullets(x$evidence[[i]][-1])
    cat_wrapped("Next: ", x$next_step[[i]], exdent = 2)
  }
  invisible(x)
}

#' @export
as.data.frame.whylm_why <- function(x, ...) {
  new_data_frame(c(
    x[c("row", "verdict")],
    x$numbers,
    list(
      evidence = vapply(x$evidence, paste, "", collapse = " "),
      next_step = x$next_step
    ),
    x[c("cause", "variable")]
  ))
}

#' @export
plot.whylm_why <- function(x, ...) {
  check_dots(...)
  why_plot(x)
}

why_plot <- function(x) {
  UseMethod("why_plot", x$outcome)
}

#' @export
why_plot.whylm_categories <- function(x) {
  asked <- as.data.frame(x)
  asked <- asked[!is.na(asked$error), ]
  named <- asked[top_positions(asked$error, 6), ]
  new_plot(
    x$training,
    ggplot2::aes(1 - .data$error, .data$truth),
    x = "Probability of the true class",
    y = "Truth",
    title = "Where the rows fall among their class",
    caption = paste0("Grey: ", x$rows_name, " rows, each held out.")
  ) +
    ggplot2::geom_point(
      colour = "grey75",
      size = 1,
      position = ggplot2::position_jitter(0, 0.2, seed = 1)
    ) +
    ggplot2::geom_point(ggplot2::aes(colour = .data$cause), asked, size = 3) +
    ggplot2::geom_text(
      ggplot2::aes(label = .data$row),
      named,
      vjust = -1,
      size = 3.2,
      check_overlap = TRUE
    ) +
    cause_colours(asked$cause)
}

#' @export
why_plot.whylm_outcome <- function(x) {
  asked <- as.data.frame(x)
  asked <- asked[!is.na(asked$prediction), ]
  labelled <- asked[!is.na(asked$error), ]
  training <- x$training[!is.na(x$training$error), ]
  if (!is.null(x$outcome$labels)) {
    return(class_plot(x, asked, training))
  }
  new_plot(
    training,
    ggplot2::aes(.data$prediction, .data$error),
    x = "Prediction",
    y = "Truth less prediction",
    title = paste("The miss among the", x$rows_name, "errors"),
    caption = paste0(
      paste0("Grey: ", x$rows_name, " rows, each held out."),
      if (any(training$near)) " Black: the most similar ones.",
      if (anyNA(asked$error)) " Dashed: rows with no truth."
    )
  ) +
    horizontal_line() +
    ggplot2::geom_point(colour = "grey75", size = 1) +
    ggplot2::geom_point(data = training[training$near, ], size = 1) +
    (if (anyNA(asked$error)) {
      vertical_line(asked$prediction[is.na(asked$error)], "dashed")
    }) +
    ggplot2::geom_point(
      ggplot2::aes(colour = .data$cause),
      labelled,
      size = if (nrow(labelled) > 20) 1.5 else 3.5
    ) +
    ggplot2::geom_text(
      ggplot2::aes(label = paste0("  ", .data$row, "  ")),
      labelled[top_positions(abs(labelled$error), 6), ],
      hjust = "inward",
      size = 3.2,
      check_overlap = TRUE
    ) +
    cause_colours(labelled$cause)
}

cause_colours <- function(causes) {
  if (length(causes) > 0) {
    causes <- unique(causes)
    colours <- setNames(rep_len(series_colours, length(causes)), causes)
    ggplot2::scale_colour_manual(NULL, values = colours)
  }
}

# Each class's predictions as a histogram, so that a row is seen to lie in the
# bulk of its class, where the classes overlap, or among the other class.
class_plot <- function(x, asked, training) {
  panel <- function(truth) {
    labels <- paste("Truth:", x$outcome$labels)
    factor(labels[1 + (truth > x$outcome$cutoff)], labels)
  }
  training$class <- panel(training$prediction + training$error)
  labelled <- asked[!is.na(asked$truth), ]
  labelled$class <- panel(labelled$truth)
  ends <- range(training$prediction, x$outcome$values)
  breaks <- seq(ends[[1]], ends[[2]], length.out = 31)
  bins <- cut(training$prediction, breaks, include.lowest = TRUE)
  tallest <- apply(table(training$class, bins), 1, max, 1)
  # The worst misses lie close together, so each named one has its own height.
  labelled <- labelled[top_positions(abs(labelled$error)), ]
  place <- stats::ave(seq_along(labelled$row), labelled$class, FUN = seq_along)
  labelled$height <- tallest[labelled$class] * (7 - place) / 7
  labelled$height[-(1:6)] <- 0
  named <- head(labelled, 6)
  new_plot(
    training,
    ggplot2::aes(.data$prediction),
    x = prediction_axis(x$outcome, "Prediction"),
    y = "Rows",
    title = "Where the rows fall among their class",
    caption = paste0(
      "Grey: ",
      x$rows_name,
      " rows, each held out. Solid line: the cutoff.",
      if (anyNA(asked$truth)) " Dashed: rows with no truth."
    )
  ) +
    ggplot2::geom_histogram(breaks = breaks, fill = "grey80") +
    vertical_line(x$outcome$cutoff) +
    (if (anyNA(asked$truth)) {
      vertical_line(asked$prediction[is.na(asked$truth)], "dashed")
    }) +
    ggplot2::geom_linerange(
      ggplot2::aes(ymin = 0, ymax = .data$height, colour = .data$cause),
      named,
      show.legend = FALSE
    ) +
    ggplot2::geom_point(
      ggplot2::aes(y = .data$height, colour = .data$cause),
      labelled,
      size = 3
    ) +
    ggplot2::geom_text(
      ggplot2::aes(y = .data$height, label = paste0("  ", .data$row, "  ")),
      named,
      hjust = "inward",
      size = 3.2
    ) +
    ggplot2::facet_wrap(~class, ncol = 1, scales = "free_y") +
    cause_colours(labelled$cause)
}
