# Would one mistyped value account for a miss?

# What a value might have been before a slip of the hand, named by the slip.
likely_originals <- function(value) {
  digits <- strsplit(format(value, digits = 10, scientific = FALSE), "")[[1]]
  swappable <- which(grepl("[0-9]", head(digits, -1)) & grepl("[0-9]", digits[-1]))
  swapped <- vapply(head(swappable, 2), function(k) {
    as.numeric(paste(replace(digits, k + 0:1, digits[k + 1:0]), collapse = ""))
  }, 0)
  c(
    setNames(value * 10^c(-3:-1, 1:3), rep("a slipped decimal point", 6)),
    "a wrong sign" = -value, setNames(swapped, rep("swapped digits", length(swapped)))
  )
}

# The one mistyped value that best accounts for row i's miss, or NULL.
typo_evidence <- function(bench, asked, ranges, noise, i) {
  inputs <- lapply(asked$block$inputs, take_rows, i)
  typed <- Filter(function(range) is.numeric(range$value), ranges[intersect(names(ranges), names(inputs))])
  outside <- vapply(ranges, function(range) range$outside[[i]], NA)
  if (any(outside)) {
    typed <- typed[intersect(names(typed), if (sum(outside) == 1) names(which(outside)))]
  }
  options <- Map(function(range, name) {
    values <- likely_originals(range$value[[i]])
    if (range$outside[[i]] && range$value[[i]] %in% customary_codes) {
      values <- c("a missing-value code" = range$median)
    }
    values <- values[which(values >= range$low[[i]] & values <= range$high[[i]])]
    if (length(values) == 0) {
      return(NULL)
    }
    rows <- lapply(inputs, take_rows, rep(1L, length(values) + 1))
    rows[[name]] <- c(range$value[[i]], unname(values))
    moved <- quietly({
      block <- new_rows(bench$spec, new_data_frame(rows), lenient = TRUE)
      pad_rows(score_rows(bench$fit, block)$fit, block)
    })
    oddness <- function(x) ((x - range$median) / range$sd)^2
    if (!is.null(moved)) {
      data.frame(
        name = name, given = range$value[[i]], value = unname(values), slip = names(values),
        error = asked$error[[i]] - (moved[-1] - moved[[1]]),
        oddness = oddness(values) - oddness(range$value[[i]])
      )
    }
  }, typed, names(typed))
  if (!any(outside) && is.null(bench$spec$classes) && is.symbol(bench$spec$calls[[1]])) {
    values <- likely_originals(asked$truth[[i]])
    options <- c(options, list(data.frame(
      name = bench$spec$response, given = asked$truth[[i]], value = unname(values),
      slip = names(values), error = unname(values) - asked$prediction[[i]], oddness = 0
    )))
  }
  options <- do.call(rbind, unname(options))
  if (is.null(options)) {
    return(NULL)
  }
  z <- options$error / noise$scale[[i]]
  fits <- which(abs(z) < 2.5 & abs(options$error) < 0.5 * abs(asked$error[[i]]))
  if (length(fits) > 0) options[fits[which.min((z^2 + options$oddness)[fits])], ]
}
