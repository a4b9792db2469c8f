largest_changes <- function(x, t, top) {
  change <- x$changes[, t]
  rows <- head(c(top_positions(abs(change), top), which(is.na(change))), top)
  data.frame(
    row = as.character(x$row_names[rows]),
    change = change[rows],
    target = names(x$value)[[t]]
  )
}

#' @export
as.data.frame.whylm_influence <- function(x, ...) {
  do.call(rbind, lapply(seq_along(x$value), largest_changes, x = x, top = Inf))
}

describe_target <- function(x, t) {
  paste(x$kind, unquote(names(x$value)[[t]]))
}

describe_flip <- function(x, t) {
  flip <- x$flip[[t]]
  what <- x$outcome$side
  if (is.null(flip) && x$one_sided) {
    return(NULL)
  }
  if (is.null(flip)) {
    return(sentence(
      "No set of up to %s was found that flips the %s.",
      count_of(x$most, "row"),
      what
    ))
  }
  sentence(
    "Deleting %s of %s flips the %s, to %s: %s.",
    count_of(length(flip$rows), "row"),
    format_count(nrow(x$changes)),
    what,
    format_number(flip$value),
    and_list(flip$rows, 20)
  )
}

#' @export
print.whylm_influence <- function(x, top = 8, ...) {
  cat_wrapped(x$note)
  for (t in head(seq_along(x$value), 5)) {
    value <- x$value[[t]]
    table <- largest_changes(x, t, top)
    cat_wrapped(
      capitalise(describe_target(x, t)),
      " is ",
      format_number(value),
      sprintf(" (%s)", as.character(class_of(x$outcome, value))),
      ". The training rows that move it most when deleted:"
    )
    cat_lines("")
    cat_table(
      list(
        row = table$row,
        change = format_aligned(table$change),
        "without it" = format_aligned(value + table$change, 3, table$change)
      ),
      indent = 2
    )
    cat_lines("")
    cat_wrapped(describe_flip(x, t))
    needed <- x$row_names[is.na(x$changes[, t])]
    if (length(needed) > 0) {
      cat_wrapped(
        "It cannot be estimated at all without row ",
        and_list(needed),
        "."
      )
    }
    if (t < length(x$value)) cat_lines("")
  }
  if (length(x$value) > 5) {
    cat_lines("as.data.frame() gives the rest.")
  }
  invisible(x)
}

#' @export
plot.whylm_influence <- function(x, top = 20, ...) {
  check_dots(...)
  table <- largest_changes(x, 1, top)
  table <- table[!is.na(table$change), ]
  in_set <- table$row %in% x$flip[[1]]$rows
  flipping <- paste("Among the rows whose deletion flips the", x$outcome$side)
  bar_plot(
    table$row,
    table$change,
    ifelse(in_set, "up", "neutral"),
    if (any(in_set)) c(up = flipping, neutral = "Other rows"),
    x = "Change when the training row is deleted",
    title = sentence(
      "What drives %s (%s)",
      describe_target(x, 1),
      format_number(x$value[[1]])
    )
  )
}
