# A tool's results for each part of a model.

#' @export
print.whylm_parts <- function(x, ...) {
  for (name in names(x)) {
    cat_lines(if (name != names(x)[[1]]) "", paste0("Part: ", name))
    print(x[[name]], ...)
  }
  if (length(attr(x, "refused")) > 0) {
    cat_notes(sentence(
      "There is no result for %s.",
      and_list(attr(x, "refused"))
    ))
  }
  invisible(x)
}

#' @export
as.data.frame.whylm_parts <- function(x, ...) {
  tables <- lapply(unclass(x), as.data.frame)
  shared <- Reduce(intersect, lapply(tables, names))
  whole <- do.call(rbind, unname(lapply(tables, `[`, shared)))
  part <- rep(names(x), vapply(tables, nrow, 0L))
  new_data_frame(c(list(part = part), whole))
}

#' @export
tidy.whylm_parts <- function(x, ...) {
  new_tibble(as.list(as.data.frame(x)))
}

#' @export
plot.whylm_parts <- function(x, part = 1, ...) {
  at <- check_selection(part, names(x))[[1]]
  plot <- plot(x[[at]], ...)
  part <- sprintf("Part %d of %d: %s", at, length(x), names(x)[[at]])
  plot +
    ggplot2::labs(
      caption = paste(c(plot$labels$caption, part), collapse = "\n")
    )
}
