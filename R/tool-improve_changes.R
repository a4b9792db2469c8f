# What each change of an improved model bought.

# A row for each change, with its part of the `gains` of the stages.
improvement_changes <- function(fit, gains, added) {
  additive <- fit$additive
  share <- function(change, variable, worth, gain) {
    worth <- pmax(worth, 1e-9 * max(worth, 0), 1e-300)
    data.frame(change, variable, gain = gain * worth / sum(worth))
  }
  logged <- if (additive$scale$logged) "log"
  if (!is.null(additive[["short"]])) {
    terms <- additive$terms
    return(share(
      vapply(terms, function(term) as_code(term$expr), ""),
      vapply(terms, function(term) paste(term$variable, collapse = ":"), ""),
      field_of(terms, "worth"),
      gains
    ))
  }
  effects <- describe_effects(additive, added)
  plain <- effects$kind == "plain"
  lines <- effects[plain & effects$change != "line", ]
  # Errors are compared on the rows without gaps, where these effects are idle.
  gaps <- lines$change == "missing values"
  lines$worth[gaps] <- 0
  if (all(gaps)) {
    lines <- list(
      change = c("steadier lines", lines$change),
      variable = c(NA_character_, lines$variable),
      worth = c(1, lines$worth)
    )
  }
  stages <- list(
    lines,
    effects[effects$kind %in% c("curve", "detail"), ],
    list(change = logged, variable = fit$spec$response, worth = 1),
    effects[effects$kind %in% c("pair", "jump"), ]
  )
  # What a stage gained in some folds, and does not in all rows, goes to the
  # last one before it.
  present <- vapply(stages, function(stage) length(stage$change) > 0, NA)
  gains <- c(rowsum(gains, cumsum(present)))
  changes <- do.call(
    rbind,
    Map(
      function(stage, gain) {
        share(stage$change, stage$variable, stage$worth, gain)
      },
      stages[present],
      gains
    )
  )
  key <- paste(changes$change, changes$variable)
  changes$gain <- stats::ave(changes$gain, key, FUN = sum)
  changes <- changes[!duplicated(key), ]
  data.frame(changes[order(-changes$gain), ], row.names = NULL)
}

describe_effects <- function(additive, added) {
  describe <- function(effect) {
    measures <- additive$measures[effect$at]
    variables <- unique(field_of(measures, "variable", ""))
    axis <- additive$axes[[effect$at[[1]]]]
    change <- if (effect$kind == "jump") {
      if (effect$is_step) "step" else "special values"
    } else if (effect$kind == "pair" && length(variables) == 2) {
      "interaction"
    } else if (effect$kind == "pair") {
      "changing pattern"
    } else if (!is.null(measures[[1]]$part)) {
      measures[[1]]$part
    } else if (effect$kind != "plain") {
      "curve"
    } else if (variables %in% added) {
      "new column"
    } else if (axis$gaps) {
      "missing values"
    } else {
      "line"
    }
    variable <- paste(variables, collapse = ":")
    data.frame(change, variable, kind = effect$kind, worth = effect$credit)
  }
  do.call(rbind, lapply(additive$effects, describe))
}
