# What a report says, for a reader who knows the data but not R or statistics.

plain_causes <- c(
  typo = "A value looks mistyped",
  swapped = "Two values look exchanged",
  outlier = "Some values lie far from the rest",
  label = "One category is spelt in several ways",
  "total row" = "A row of totals or averages was read as a case",
  "wrong label" = "A recorded outcome looks wrong",
  "missing code" = "A number seems to stand for \"unknown\"",
  units = "Some rows seem to be in other units",
  capped = "The outcome piles up at a limit",
  "missing rows" = "Rows left out for their gaps differ from the rest",
  duplicates = "Some rows are repeated",
  leak = "An input seems to give the answer away",
  extrapolation = "New rows lie beyond what the model has seen",
  shift = "The predictions are off overall",
  omitted = "Another column may help, if it is known in time",
  time = "The model misses a pattern in time",
  curve = "The model misses a bend",
  interaction = "One input's effect depends on another",
  subgroup = "The model is off for one group of rows",
  scale = "Effects multiply, where the model adds them",
  family = "The model is of the wrong kind for this outcome",
  exposure = "Counts are compared without allowing for their time or size",
  zeros = "There are more zeros than the model allows",
  overdispersion = "Counts vary more than the model allows",
  trend = "Series may only seem related, since both drift",
  dependence = "Rows are not independent, so margins of error are wrong",
  spread = "Some rows are noisier, so margins of error are wrong",
  collinear = "Some inputs cannot be told apart",
  influential = "A few rows decide a conclusion",
  confounded = "Another column changes the conclusion"
)

plain_titles <- function(x) {
  titles <- unname(plain_causes[x$cause])
  titles[is.na(titles)] <- capitalise(x$cause[is.na(titles)])
  paste0(titles, ifelse(is.na(x$variable), "", paste0(" (", x$variable, ")")))
}

# Three digits, with thousands marked and no exponent unless it is extreme.
plain_numbers <- function(x) {
  large <- which(abs(x) >= 1000 & abs(x) < 1e15)
  text <- replace(format_number(x), large, format_count(x[large]))
  replace(text, is.na(x), "none")
}

plain_scope <- function(x) {
  rows <- attr(x, "rows")
  sentence(
    "The model predicts %s. It was checked on %s%s.",
    attr(x, "response"),
    count_of(rows[[1]], "row"),
    if (length(rows) > 1) paste(" and", count_of(rows[[2]], "new one"))
  )
}

plain_accuracy <- function(x) {
  table <- attr(x, "evaluation")
  if (is.null(table)) {
    return(NULL)
  }
  last <- lapply(table, utils::tail, 1)
  rows <- if (length(attr(x, "rows")) > 1) {
    "On the new rows"
  } else if (last$set == "training") {
    "On the rows that it was fitted to, which flatter it"
  } else {
    "On rows that had no say in the fit"
  }
  if (is.null(audit_classes(x))) {
    return(sentence(
      "%s, it misses by %s on average.",
      rows,
      plain_numbers(last$mae)
    ))
  }
  shares <- prop.table(rowSums(attr(table, "confusion")))
  sentence(
    "%s, it is right %s of the time. Always answering \"%s\" would be right %s
     of the time.",
    rows,
    format_percent(last$accuracy),
    names(which.max(shares)),
    format_percent(max(shares))
  )
}

plain_skill <- function(x) {
  last <- lapply(attr(x, "evaluation"), utils::tail, 1)
  classes <- audit_classes(x)
  if (!is.null(classes)) {
    confusion <- attr(attr(x, "evaluation"), "confusion")
    shares <- diag(confusion) / rowSums(confusion)
    parts <- sentence("%s of the \"%s\" rows", format_percent(shares), classes)
    recall <- sentence("It recognises %s.", and_list(parts[!is.na(shares)]))
    paste(c(recall, audit_confusion(x)), collapse = " ")
  } else if (isTRUE(last$r_squared > 0)) {
    sentence(
      "It accounts for %s of the variation in %s.",
      format_percent(min(last$r_squared, 0.999), 1),
      attr(x, "response")
    )
  } else if (isTRUE(last$r_squared <= 0)) {
    "Overall it does no better than always answering with the average."
  }
}

plain_gain <- function(gain, cause) {
  if (isTRUE(gain >= 0.005)) {
    sentence(
      "%s by about %s.",
      capitalise(gain_words(cause)),
      format_percent(gain)
    )
  }
}

plain_plot <- function(picture, title, cause) {
  shown <- if (is.null(picture$points$fitted)) {
    c(
      picture$axes[[2]],
      if (any(picture$points$marked) && cause != "trend") {
        " The rows concerned are orange."
      }
    )
  } else {
    c("the model's misses", " Their averages stray from zero.")
  }
  sentence(
    "%s. A plot of %s against %s.%s",
    title,
    shown[[1]],
    picture$axes[[1]],
    shown[-1]
  )
}

plain_limits <- function(x) {
  c(
    "The model predicts; it does not show causes. Changing an input in the real
     world need not change the outcome as it changes the prediction.",
    if (nrow(x) > 0) {
      "A finding is a lead to check against the source, not a proof. Faults
       overlap, so their gains do not add up, and mending one may clear
       another."
    },
    "The audit sees only these rows and columns. It can miss a small fault, and
     cannot tell whether future cases will be like these.",
    attr(x, "notes")
  )
}
