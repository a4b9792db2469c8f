estimate_causes <- c(
  "confounded",
  "exposure",
  "influential",
  "trend",
  "weak instrument"
)

# A finding with no gain to show is not a slight one, so it says why.
gain_labels <- function(x) {
  labels <- ifelse(x$gain >= 0.0005, format_percent(x$gain, 1), "under 0.1%")
  labels[is.na(x$gain)] <- "not measured"
  labels[x$cause %in% c("leak", "duplicates")] <- "hides error"
  labels[x$cause == "capped"] <- "another family"
  labels[x$cause == "missing rows"] <- "biases the fit"
  labels[x$kind == "inference"] <- "affects the tests"
  labels[x$cause %in% estimate_causes] <- "affects the estimates"
  labels
}

gain_words <- function(cause) {
  switch(
    cause,
    omitted = "adding it cuts the error",
    shift = "recalibrating cuts the error",
    outlier = ,
    "wrong label" = "leaving it out cuts the other rows' error",
    "mending it cuts the error"
  )
}

#' @export
print.whylm_audit <- function(x, top = 10, ...) {
  for (text in effect_sentences(x)) {
    cat_wrapped(text)
    cat_lines("")
  }
  rows <- attr(x, "rows")
  chances <- x$cause == "omitted"
  counts <- c(
    if (all(chances)) {
      "no fault was found"
    } else {
      count_of(sum(!chances), "finding")
    },
    if (any(chances)) {
      paste(count_of(sum(chances), "unused column"), "might predict better")
    }
  )
  cat_sentence(
    "Audit of a model of %s, on %s%s: %s.",
    attr(x, "response"),
    count_of(rows[[1]], "row"),
    if (length(rows) > 1) paste(" and", count_of(rows[[2]], "new one")),
    paste(counts, collapse = ", and ")
  )
  shown <- seq_len(min(nrow(x), top))
  if (nrow(x) == 0) {
    cat_wrapped("It looked for ", and_list(attr(x, "looked_for"), 40), ".")
  } else if (in_markdown()) {
    cat_table(list(
      finding = finding_titles(x),
      rows = replace(format_count(x$n), x$n == 0, ""),
      gain = gain_labels(x)
    ))
  }
  for (k in shown) {
    if (k == match(TRUE, chances, 0) && is.null(attr(x, "effect"))) {
      cat_lines("")
      cat_wrapped("Not faults, but chances to predict better:")
    }
    cat_finding(x, k)
  }
  if (nrow(x) > top) {
    cat_notes(sentence(
      "Also found, and in as.data.frame(): %s.",
      and_list(
        paste0(
          x$cause,
          ifelse(is.na(x$variable), "", sprintf(" (%s)", x$variable))
        )[seq_len(nrow(x)) > top],
        20
      )
    ))
  }
  cat_notes(c(describe_mending(x), audit_remarks(x), attr(x, "notes")))
  invisible(x)
}

describe_mending <- function(x) {
  if (any(x$sure)) {
    sentence(
      "mend() applies %s %s, and changes none of your variables.",
      if (sum(x$sure) == 1) "finding" else "findings",
      and_list(which(x$sure), 12)
    )
  }
}

cat_finding <- function(x, k) {
  cat_lines("")
  gain <- x$gain[[k]]
  cat_sentence(
    "%s. %s%s",
    k,
    finding_titles(x)[[k]],
    if (isTRUE(gain >= 0.0005)) {
      sentence(" (%s by %s)", gain_words(x$cause[[k]]), format_percent(gain, 1))
    } else if (x$cause[[k]] %in% c("leak", "duplicates", "missing rows")) {
      sentence(" (it %s)", gain_labels(x)[[k]])
    },
    exdent = 3
  )
  cat_wrapped(paste(x$evidence[[k]], describe_mended_effect(x, k)), indent = 3)
  lines <- code_lines(x$fix[[k]], output_width() - 5)
  if (in_markdown()) {
    writeLines(c("```r", lines, "```", ""))
  } else if (
    length(lines) <= 10 && all(nchar(lines, "width") <= output_width() - 5)
  ) {
    cat_lines(paste0("     ", lines))
  } else {
    cat_sentence("Its code is in $fix[%s].", k, indent = 3)
  }
}

# What the unused columns and the errors by group add.
audit_remarks <- function(x) {
  groups <- attr(x, "groups")
  by <- attr(groups, "by")
  # The error of a row or two says nothing of their group.
  groups <- groups[groups$n >= 5, ]
  ends <- c(which.min(groups$rmse), which.max(groups$rmse))
  suspects <- x$variable[which(x$cause == "omitted" & x$gain > leaking_gain)]
  c(
    describe_possible_leaks(suspects),
    audit_confusion(x),
    if (
      length(ends) == 2 && groups$rmse[ends[[2]]] > 1.5 * groups$rmse[ends[[1]]]
    ) {
      sentence(
        "RMSE runs from %s where %s is %s, to %s where it is %s.",
        format_number(groups$rmse[ends[[1]]]),
        by,
        groups$group[ends[[1]]],
        format_number(groups$rmse[ends[[2]]]),
        groups$group[ends[[2]]]
      )
    }
  )
}

# The classes, or NULL for a response that is a number.
audit_classes <- function(x) {
  rownames(attr(attr(x, "evaluation"), "confusion"))
}

audit_confusion <- function(x) {
  classes <- audit_classes(x)
  if (length(classes) > 2) {
    describe_confusion(attr(attr(x, "evaluation"), "confusion"), classes)
  }
}
