# The sections of a report, each from an audit.

most_listed <- 10

# A longer fix spells out rows that the page does not show.
longest_fix <- 500

verdict_section <- function(x) {
  titles <- plain_titles(x)
  links <- lapply(seq_len(nrow(x)), function(k) {
    html("li", html("a", href = paste0("#finding-", k), titles[[k]]))
  })
  html_section(
    "verdict",
    if (nrow(x) == 0) {
      "Verdict: no fault was found"
    } else {
      sentence(
        "Verdict: %s to check before relying on this model",
        count_of(nrow(x), "finding")
      )
    },
    class = if (nrow(x) == 0) "clear",
    html_paragraphs(effect_sentences(x)),
    if (!is.null(attr(x, "effect")) && nrow(x) > 0) {
      html_plot(
        function() effect_plot(x),
        "The effect and its interval, as fitted and with each finding mended."
      )
    },
    if (nrow(x) > 0) html("ol", links),
    html_paragraphs(
      paste(plain_scope(x), plain_accuracy(x)),
      if (any(x$cause %in% c("leak", "duplicates"))) {
        "The findings suggest that it will do worse than that in real use."
      }
    )
  )
}

findings_section <- function(x) {
  html_section(
    "findings",
    if (nrow(x) == 0) "What was looked for" else "The findings, worst first",
    lapply(seq_len(nrow(x)), finding_article, x = x),
    html_paragraphs(sentence(
      "The audit looked for %s.%s",
      and_list(attr(x, "looked_for"), Inf),
      if (nrow(x) == 0) " It found none of these."
    ))
  )
}

finding_article <- function(x, k) {
  title <- plain_titles(x)[[k]]
  picture <- attr(x, "pictures")[[k]]
  rows <- x$rows[[k]]
  # A fault of the model as a whole has no rows worth looking up.
  of_model <- !is.null(picture$points$fitted)
  particular <- !of_model && length(rows) %in% seq_len(sum(attr(x, "rows")) / 2)
  draw <- function() {
    plot(x, finding = k) +
      if (of_model) {
        ggplot2::labs(y = "Miss (recorded less predicted)", caption = NULL)
      }
  }
  html(
    "article",
    id = paste0("finding-", k),
    html("h3", paste0(k, ". ", title)),
    html_paragraphs(paste(
      x$evidence[[k]],
      describe_mended_effect(x, k),
      plain_gain(x$gain[[k]], x$cause[[k]])
    )),
    if (NROW(picture$points) > 0) {
      html_plot(draw, plain_plot(picture, title, x$cause[[k]]))
    },
    if (of_model) {
      html(
        "p",
        class = "key",
        "Faint dots are rows, and bold ones are averages.",
        "Those of a sound model stay near zero."
      )
    },
    if (particular) {
      html(
        "p",
        html("strong", if (length(rows) == 1) "Row:" else "Rows:"),
        and_list(rows, most_listed)
      )
    },
    html("p", html("strong", "What to do:"), attr(x, "advice")[[k]]),
    html(
      "details",
      html("summary", "For the analyst: the R code"),
      if (nchar(x$fix[[k]]) <= longest_fix) {
        html("pre", x$fix[[k]])
      } else {
        html_paragraphs(sentence("It is long: see the audit's $fix[%s].", k))
      }
    )
  )
}

worst_section <- function(x) {
  worst <- attr(x, "worst")
  if (NROW(worst) == 0) {
    return(NULL)
  }
  classes <- audit_classes(x)
  shown <- if (is.factor(worst$truth)) as.character else plain_numbers
  recorded <- shown(worst$truth)
  predicted <- shown(worst$prediction)
  if (length(classes) == 2) {
    cutoff <- attr(attr(x, "evaluation"), "cutoff")
    class_at <- function(values) classes[1 + (values > cutoff)]
    recorded <- class_at(worst$truth)
    predicted <- paste0(class_at(worst$prediction), " (", predicted, ")")
  }
  html_section(
    "worst",
    "The worst rows",
    html_paragraphs(paste(
      "These are the largest misses. Every model has some, and they need not
       mean that anything is wrong.",
      describe_score(x)
    )),
    html_table(list(
      Row = worst$row,
      Recorded = recorded,
      Predicted = predicted,
      Why = worst$summary
    ))
  )
}

describe_score <- function(x) {
  classes <- audit_classes(x)
  if (length(classes) == 2) {
    sentence(
      "A prediction above %s counts as \"%s\".",
      format_number(attr(attr(x, "evaluation"), "cutoff")),
      classes[[2]]
    )
  }
}

predictions_section <- function(x) {
  inputs <- attr(x, "predictors")
  html_section(
    "predictions",
    "How the model predicts",
    html_paragraphs(paste(
      c(
        if (length(inputs) > 0) {
          sentence(
            "It predicts %s from %s.",
            attr(x, "response"),
            and_list(inputs, 20)
          )
        },
        plain_accuracy(x),
        plain_skill(x)
      ),
      collapse = " "
    )),
    effects_part(x),
    groups_part(x)
  )
}

effects_part <- function(x) {
  model <- audited_model(x)
  effects <- if (!is.null(model)) unless_refused(input_effects(model))
  if (is.null(effects)) {
    return(NULL)
  }
  effects <- head(effects, most_listed)
  sizes <- abs(effects$end - effects$start)
  list(
    html("h3", "What moves its predictions most"),
    html_paragraphs(paste(
      "Each input was varied over its usual values, with the others left as they
       are. This shows what the model does, not what causes what.",
      describe_score(x)
    )),
    html_table(list(
      Input = effects$variable,
      Changed = paste("from", effects$from, "to", effects$to),
      "Average prediction" = paste0(
        ifelse(is.na(effects$class), "", paste("chance of", effects$class, "")),
        ifelse(effects$end > effects$start, "rises from ", "falls from "),
        plain_numbers(effects$start),
        " to ",
        plain_numbers(effects$end)
      ),
      Size = lapply(sizes / max(sizes), html_bar)
    ))
  )
}

groups_part <- function(x) {
  groups <- attr(x, "groups")
  shown <- which(groups$n >= fewest_described)
  if (length(shown) < 2) {
    return(NULL)
  }
  by <- attr(groups, "by")
  measure <- if (is.null(audit_classes(x))) {
    list("Average miss" = plain_numbers(groups$mae))
  } else {
    list(Right = format_percent(groups$accuracy))
  }
  columns <- c(
    setNames(list(as.character(groups$group)), by),
    list(Rows = format_count(groups$n)),
    measure
  )
  list(
    html("h3", paste("How well it does, by", by)),
    html_paragraphs(
      "Of the columns with few values, the misses differ most by this one.
       Small groups can differ by chance."
    ),
    html_table(lapply(columns, `[`, shown))
  )
}

limits_section <- function(x) {
  html_section("limits", "Limits", html_list(plain_limits(x)))
}
