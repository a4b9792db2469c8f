describe_adjusted_signs <- function(estimates) {
  ratio <- estimates$estimate[[2]] / estimates$estimate[[1]]
  clear <- estimates$p_value < 0.05
  if (anyNA(clear)) {
    "Its uncertainty cannot be measured."
  } else if (!any(clear)) {
    "It cannot be told from zero, before or after."
  } else if (!clear[[2]]) {
    if (ratio < 0.5) {
      "It does not survive: with these variables it cannot be told from zero."
    } else {
      "It keeps much of its size, but becomes too uncertain to tell from zero."
    }
  } else if (!clear[[1]]) {
    "It shows only once these variables are added."
  } else if (ratio < 0) {
    "It changes sign."
  } else {
    paste(
      "It survives these variables, at",
      format_percent(ratio),
      "of its size."
    )
  }
}

#' @export
print.whylm_confounders <- function(x, top = 10, ...) {
  estimates <- attr(x, "estimates")
  number <- function(values) format_aligned(values, 3, estimates$estimate)
  cat_wrapped("The coefficient of ", attr(x, "term"), ":")
  cat_lines("")
  cat_table(
    list(
      " " = estimates$model,
      estimate = number(estimates$estimate),
      "2.5 %" = number(estimates$lower),
      "97.5 %" = number(estimates$upper),
      p_value = format_p(estimates$p_value)
    ),
    indent = 2
  )
  shown <- head(as.data.frame(x), top)
  # Shares of a net move near zero say nothing.
  cancelling <- !isTRUE(sum(abs(x$share)) < 4)
  cat_lines("")
  cat_table(
    list(
      added = shown$variable,
      "estimate with it alone" = number(shown$estimate),
      "part of the move" = number(shown$move),
      share = if (cancelling) {
        rep("-", nrow(shown))
      } else {
        format_percent(shown$share)
      }
    ),
    indent = 2
  )
  cat_notes(c(
    paste(
      describe_adjusted_signs(estimates),
      "This shows what the variables share, not which causes which."
    ),
    attr(x, "notes")
  ))
  invisible(x)
}

#' @export
plot.whylm_confounders <- function(x, top = 12, ...) {
  check_dots(...)
  ends <- attr(x, "estimates")
  shown <- head(as.data.frame(x), top)
  gap <- rep(NA, nrow(shown))
  between <- function(column, middle) c(column[[1]], middle, column[[2]])
  table <- data.frame(
    label = top_down(between(
      ends$model,
      paste("with", shown$variable, "added")
    )),
    estimate = between(ends$estimate, shown$estimate),
    lower = between(ends$lower, gap),
    upper = between(ends$upper, gap)
  )
  new_plot(
    table,
    ggplot2::aes(.data$estimate, .data$label),
    x = "Estimate, with 95% intervals before and after",
    y = NULL,
    title = paste("The coefficient of", attr(x, "term"))
  ) +
    vertical_line() +
    ggplot2::geom_linerange(
      ggplot2::aes(xmin = .data$lower, xmax = .data$upper),
      colour = plot_colours[["down"]],
      na.rm = TRUE
    ) +
    ggplot2::geom_point(colour = plot_colours[["down"]], size = 2.5)
}
