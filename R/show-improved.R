#' @rdname improve
#' @param top A whole number: how many changes to list, or effects to draw.
#' @export
print.whylm_improved <- function(x, top = 10, ...) {
  check_number(top, min = 1, whole = TRUE)
  if (length(x$faults) > 0) {
    cat_wrapped("Mend the data first. audit() gives the code for:")
    cat_bullets(head(x$faults, 3))
    cat_lines("")
  }
  cat_sentence(
    "An improved model of %s. Its held-out RMSE is %s.",
    x$spec$response,
    compared_errors(x$rmse)
  )
  apart <- x[["apart"]]
  if (!is.null(apart)) {
    cat_sentence(
      "Much of that is from %s that both models miss by far. For the others,
       which the gains below concern, it is %s.",
      count_of(apart$rows, "row"),
      compared_errors(apart$rmse)
    )
  }
  cat_lines("")
  if (is.null(x$additive[["short"]])) {
    cat_changes(x$changes, top)
  } else {
    cat_short_formula(x)
  }
  cat_notes(c(improvement_notes(x), x$notes))
  invisible(x)
}

compared_errors <- function(rmse) {
  gain <- 1 - rmse[[2]] / rmse[[1]]
  sprintf(
    "%s, against %s before: %s",
    format_number(rmse[[2]]),
    format_number(rmse[[1]]),
    if (abs(gain) >= 0.005) {
      paste(format_percent(abs(gain)), if (gain > 0) "less" else "more")
    } else {
      "about the same"
    }
  )
}

cat_changes <- function(changes, top) {
  shown <- head(changes[abs(changes$gain) >= 0.0005, ], top)
  rest <- nrow(changes) - nrow(shown)
  gains <- c(shown$gain, if (rest > 0) sum(changes$gain) - sum(shown$gain))
  variables <- replace(shown$variable, is.na(shown$variable), "(all)")
  cat_table(
    list(
      variable = c(variables, if (rest > 0) sprintf("(%d more)", rest)),
      change = c(shown$change, if (rest > 0) ""),
      "error removed" = format_percent(gains, 1)
    ),
    left = 1:2,
    indent = 2
  )
}

# Code to paste, with what each term bought as its comment.
cat_short_formula <- function(x) {
  formula <- formula(x)
  offsets <- as.list(attr(terms(formula), "variables"))[
    1 + attr(terms(formula), "offset")
  ]
  terms <- c(x$changes$change, vapply(offsets, as_code, ""))
  gains <- c(
    sprintf(" # %s", format_percent(x$changes$gain, 1)),
    rep("", length(offsets))
  )
  ends <- ifelse(seq_along(terms) < length(terms), " +", "")
  code <- Map(
    function(term, gain) {
      lines <- wrap_statement(term, getOption("width") - 12)
      paste0(
        "  ",
        lines,
        replace(character(length(lines)), length(lines), gain)
      )
    },
    terms,
    paste0(ends, gains)
  )
  lines <- c(
    paste(
      as_code(formula[[2]]),
      "~",
      "# each term, and the error that it removed"
    ),
    unlist(code) %||% "  1"
  )
  writeLines(if (in_markdown()) c("```r", lines, "```", "") else lines)
}

improvement_notes <- function(x) {
  scale <- x$additive$scale
  notes <- c(
    if (scale$logged) {
      sentence(
        "Effects multiply: the log is undone, times %s to be right on average.",
        format_number(scale$factor, 4)
      )
    },
    directions_note(x[["monotone"]]),
    if (x$restored > 0) {
      sentence(
        "It also uses the %s that had been dropped for gaps; the errors above
         are for the others.",
        count_of(x$restored, "row")
      )
    },
    sentence(
      "Errors are by %s, with the search repeated in each fold. plot() draws the
       effects, which predict and are not causes.",
      switch(
        x$validation$label,
        "leave-cluster-out" = "leaving clusters out",
        "rolling origin" = "forecasting later rows",
        "cross-validation"
      )
    )
  )
  paste(notes, collapse = " ")
}

directions_note <- function(monotone) {
  if (length(monotone) > 0) {
    ways <- ifelse(monotone > 0, "never fall", "never rise")
    sentence("Predictions %s.", toString(paste(ways, "with", names(monotone))))
  }
}

#' @export
summary.whylm_improved <- function(object, ...) {
  object
}

#' @export
as.data.frame.whylm_improved <- function(x, ...) {
  x$changes
}

#' @export
tidy.whylm_improved <- function(x, ...) {
  new_tibble(as.list(x$changes))
}

#' @export
glance.whylm_improved <- function(x, ...) {
  check_dots_from_user(...)
  new_tibble(list(
    rmse = x$rmse[[2]],
    rmse.before = x$rmse[[1]],
    changes = nrow(x$changes),
    nobs = nobs(x)
  ))
}

#' @export
augment.whylm_improved <- function(x, newdata = NULL, ...) {
  check_dots_from_user(...)
  x$dropped <- NULL
  fitted <- predict(x, newdata)
  if (is.null(newdata)) {
    inputs <- frame_block(x)$inputs
    data <- replace(x$model, names(inputs), inputs)
    return(augmented(data, list(.fitted = fitted, .resid = residuals(x))))
  }
  y <- improved_rows(x, prepared_rows(x, newdata), "optional")$y
  augmented(
    matrix_as_data(x$spec, newdata),
    c(list(.fitted = fitted), if (!is.null(y)) list(.resid = y - fitted))
  )
}
