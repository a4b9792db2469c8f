format_change <- function(share) {
  paste0(ifelse(share > 0, "+", ""), format_percent(share, 1))
}

advisable <- function(x) {
  x[!x$leak & !x$fault & !x$control, ]
}

cat_data_faults <- function(x) {
  faults <- attr(x, "faults")
  if (length(faults) > 0) {
    cat_wrapped("Mend the data first. audit() gives the code for each fault:")
    cat_bullets(head(faults, 5))
    if (length(faults) > 5) {
      cat_sentence("audit() lists %s more.", length(faults) - 5)
    }
    cat_lines("")
  }
}

describe_withheld <- function(x) {
  gains <- x[!x$leak & x$change < -0.01, ]
  controls <- gains$term[gains$control & !gains$fault]
  c(
    if (any(gains$fault)) {
      sentence(
        "Not shown: %s that cannot be judged until the data is mended.",
        count_of(sum(gains$fault), "change")
      )
    },
    if (length(controls) > 0) {
      sentence(
        "Keep %s: dropping a control changes what the other terms measure.",
        and_list(controls)
      )
    }
  )
}

describe_trimming <- function(x) {
  x <- advisable(x)
  idle <- x$term[x$action == "drop" & abs(x$change) <= 0.01]
  if (length(idle) > 0) {
    paste0(
      "Trimming ",
      if (any(x$action == "drop" & x$helps)) "another" else "one",
      " term would not help: dropping ",
      if (length(idle) > 1) "any one of ",
      and_list(idle),
      " changes the error by less than 1%."
    )
  }
}

#' @export
print.whylm_suggestions <- function(x, top = 8, ...) {
  cat_data_faults(x)
  cat_wrapped(
    capitalise(attr(x, "validation")),
    " RMSE is ",
    format_number(attr(x, "current"), 4),
    " now. ",
    if (any(x$helps)) {
      "The best single changes:"
    } else {
      "No single change clearly helps."
    }
  )
  shown <- head(advisable(x[x$change < 0, ]), top)
  if (nrow(shown) > 0) {
    cat_lines("")
    cat_named_table(
      list(
        " " = paste(shown$action, shown$term),
        loo_rmse = format_aligned(shown$loo_rmse, 4),
        change = format_change(shown$change),
        p_adjusted = format_p(shown$p_adjusted),
        helps = ifelse(shown$helps, "yes", "unclear")
      ),
      indent = 2
    )
  }
  cat_notes(c(
    describe_possible_leaks(x$term[x$leak & x$kind %in% c("column", "term")]),
    describe_withheld(x),
    describe_trimming(x),
    attr(x, "notes")
  ))
  invisible(x)
}

#' @export
plot.whylm_suggestions <- function(x, top = 12, ...) {
  check_dots(...)
  shown <- head(advisable(x), top)
  if (nrow(shown) == 0) {
    return(empty_plot(
      if (any(x$fault)) {
        "Mend the data first: see audit()."
      } else {
        "There is nothing to try."
      }
    ))
  }
  # A curve's code can be too long to read on an axis.
  long <- shown$kind == "curve" & nchar(shown$term) > 30
  shown$term[long] <- vapply(
    shown$term[long],
    function(term) paste("a curve in", and_list(all.vars(str2lang(term)))),
    ""
  )
  bar_plot(
    paste(shown$action, shown$term),
    100 * shown$change,
    ifelse(shown$helps, "down", "neutral"),
    c(down = "Helps", neutral = "Does not clearly help"),
    x = paste("Change in", attr(x, "validation"), "RMSE (%)"),
    title = "What would fix the model",
    caption = if (length(attr(x, "faults")) > 0) {
      "The data has faults. Mend them first: see audit()."
    }
  )
}
