# The verdict on an effect, in words and as a plot.

# Its sentences, or NULL for an audit of no effect.
effect_sentences <- function(x) {
  effect <- attr(x, "effect")
  if (!is.null(effect)) {
    squish(c(
      paste(
        sentence(
          "The coefficient of %s is %s, with a 95%% interval of %s to %s (%s).",
          effect$name,
          format_number(effect$estimate),
          format_number(effect$lower),
          format_number(effect$upper),
          format_p_clause(effect$p_value)
        ),
        describe_verdict(x, effect)
      ),
      describe_flips(effect),
      describe_strength(effect, attr(x, "response")),
      effect$gaps
    ))
  }
}

describe_verdict <- function(x, effect) {
  significant <- isTRUE(effect$p_value < 0.05)
  x <- as.data.frame(x)
  x$estimate[effect$redefined] <- NA
  conclusions <- sign(x$estimate) * (x$conf_low * x$conf_high > 0)
  flipped <- which(x$estimate * effect$estimate < 0)
  changed <- which(conclusions != sign(effect$estimate) * significant)
  unknown <- which(is.na(x$estimate))
  findings <- function(at) {
    paste(if (length(at) == 1) "finding" else "findings", and_list(at))
  }
  verdict <- if (nrow(x) == 0 && significant) {
    if (length(effect[["flips"]]$significance$rows) %in% 1:3) {
      "No fault overturns it, but its significance rests on very few rows."
    } else {
      "Its sign and significance survive every check."
    }
  } else if (!significant && length(changed) == 0) {
    "The data does not settle its sign, and no finding changes that."
  } else if (!significant) {
    sentence(
      "The data does not settle its sign, but does with %s mended.",
      findings(changed)
    )
  } else if (length(flipped) > 0) {
    sentence("Its sign does not survive %s.", findings(flipped))
  } else if (length(changed) > 0) {
    sentence(
      "Its sign survives, but its significance does not survive %s.",
      findings(changed)
    )
  } else {
    "Its sign and significance survive each finding."
  }
  paste0(
    verdict,
    if (length(unknown) > 0) {
      sentence(
        " With %s mended, it is no longer one coefficient.",
        findings(unknown)
      )
    }
  )
}

describe_flips <- function(effect) {
  flips <- effect[["flips"]]
  if (is.null(flips)) {
    return(NULL)
  }
  rows <- function(flip) {
    count <- length(flip$rows)
    paste0(
      count_of(count, "row"),
      if (count <= 5) sprintf(" (%s)", and_list(flip$rows))
    )
  }
  change <- if (effect$significant) {
    "end its significance"
  } else {
    "make it significant"
  }
  found <- c(
    if (!is.null(flips$significance)) {
      paste("deleting", rows(flips$significance), "would", change)
    },
    if (!is.null(flips$sign)) {
      paste("deleting", rows(flips$sign), "would change its sign")
    }
  )
  if (length(found) == 0) {
    found <- sentence(
      "no set of up to %s was found whose deletion would %s or change its sign",
      count_of(flips$most, "row"),
      change
    )
  }
  text <- paste0(
    if (effect$mended) "with its standard error mended, ",
    paste(found, collapse = ", and "),
    "."
  )
  capitalise(text)
}

describe_strength <- function(effect, response) {
  strength <- effect[["strength"]]
  if (!isTRUE(effect[["significant"]]) || is.null(strength)) {
    return(NULL)
  }
  needed <- if (is.null(strength[["ratio"]])) {
    sentence(
      "explain %s of what the other terms leave of both %s and %s. %s would end
       the significance",
      format_percent(strength$share[[1]], 1),
      effect$name,
      response,
      format_percent(strength$share[[2]], 1)
    )
  } else {
    sentence(
      "go with both %s%s and %s by a risk ratio of %s. One of %s would end the
       significance",
      if (strength$per_sd) "a standard deviation of ",
      effect$name,
      response,
      format_number(strength$ratio[[1]]),
      format_number(strength$ratio[[2]])
    )
  }
  sentence(
    "To account for all of it, an unmeasured confounder would have to %s. None
     of this shows a cause.",
    needed
  )
}

describe_mended_effect <- function(x, k) {
  shown <- !is.null(x[["estimate"]]) &&
    !is.na(x$estimate[[k]]) &&
    !attr(x, "effect")$redefined[[k]] &&
    x$cause[[k]] != "confounded"
  if (shown) {
    row <- list(
      estimate = x$estimate[[k]],
      lower = x$conf_low[[k]],
      upper = x$conf_high[[k]]
    )
    effect <- attr(x, "effect")
    if (!identical(row, effect[names(row)])) {
      sentence(
        "With this alone mended, the coefficient is %s%s.",
        describe_interval(row),
        if (x$cause[[k]] %in% rescaling_causes) ", on the new model's scale"
      )
    }
  }
}

effect_plot <- function(x) {
  effect <- attr(x, "effect")
  rescaled <- c(FALSE, x$cause %in% rescaling_causes)
  scales <- c("On the model's scale", "On other scales")
  rows <- data.frame(
    label = top_down(c("As fitted", numbered_titles(x))),
    estimate = c(effect$estimate, x$estimate),
    lower = c(effect$lower, x$conf_low),
    upper = c(effect$upper, x$conf_high),
    group = c("neutral", rep("down", nrow(x))),
    scale = factor(scales[1 + rescaled], scales)
  )
  mapping <- ggplot2::aes(
    .data$estimate,
    .data$label,
    xmin = .data$lower,
    xmax = .data$upper,
    colour = .data$group
  )
  new_plot(
    rows[!is.na(rows$estimate) & !c(FALSE, effect$redefined), ],
    mapping,
    x = paste0("Coefficient of ", effect$name, ", with its 95% interval"),
    y = NULL,
    title = "The effect, with each finding alone mended"
  ) +
    vertical_line() +
    ggplot2::geom_pointrange(na.rm = TRUE) +
    ggplot2::scale_colour_manual(values = plot_colours, guide = "none") +
    if (any(rescaled)) ggplot2::facet_wrap(~scale, ncol = 1, scales = "free")
}
