# Improves a model that has several linear predictors.

most_added_terms <- 8

# The fit with the terms that its parts suggest and its likelihood confirms.
improve_by_parts <- function(fit, add, max_terms, monotone) {
  if (!is.null(monotone)) {
    abort(
      "argument",
      "{.arg monotone} needs a model with one linear predictor.",
      i = "Leave it out, or improve a model of the mean, as from {.fn fit_ols}."
    )
  }
  start <- stats::BIC(fit)
  room <- min(most_added_terms, max_terms - length(labels(fit$spec$terms)))
  added <- character()
  wanted <- if (!is.null(add)) all.vars(add)
  while (length(added) < room) {
    found <- as.data.frame(suggest_terms(fit))
    allowed <- found$kind != "column" | found$term %in% wanted | "." %in% wanted
    found <- found[found$action == "add" & found$helps & allowed, ]
    terms <- head(unique(found$term[order(found$p_adjusted)]), 4)
    fits <- lapply(setNames(nm = terms), function(term) {
      change <- stats::as.formula(paste(". ~ . +", term), baseenv())
      unless_refused(revise(fit, formula = change))
    })
    fits <- Filter(function(x) !is.null(x) && nobs(x) == nobs(fit), fits)
    scores <- vapply(fits, stats::BIC, 0)
    if (!any(scores < stats::BIC(fit))) {
      break
    }
    added <- c(added, names(which.min(scores)))
    fit <- fits[[which.min(scores)]]
  }
  gain <- start - stats::BIC(fit)
  if (!isTRUE(gain > 0)) {
    inform_unchanged(list(), NULL, NULL, max_terms)
  } else {
    cli::cli_inform(
      "Added {.code {added}}, which lowered BIC by {format_number(gain)}.",
      class = "whylm_message_added"
    )
  }
  fit
}
