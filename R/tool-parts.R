# Tools that need one linear predictor take a model with several part by part.

# What `tool(part, name)` gives for each part, or NULL if the model has none. If
# `name` is of one part's coefficient, only that part is asked.
by_part <- function(fit, tool, name = NULL) {
  parts <- model_parts(fit)
  if (is.null(parts)) {
    return(NULL)
  }
  prefixes <- attr(parts, "prefix")
  own <- if (is.character(name) && !is.null(prefixes)) {
    Find(function(k) all(startsWith(name, prefixes[[k]])), seq_along(parts))
  }
  if (!is.null(own)) {
    return(tool(parts[[own]](), substring(name, nchar(prefixes[[own]]) + 1)))
  }
  refusal <- NULL
  results <- without_nulls(lapply(parts, function(part) {
    # A part may be separated, or lack the term.
    tryCatch(tool(part(), name), whylm_error = function(error) {
      refusal <<- error
      NULL
    })
  }))
  if (length(results) == 0) {
    stop(refusal)
  }
  if (length(parts) == 1) {
    return(results[[1]])
  }
  structure(
    results,
    refused = setdiff(names(parts), names(results)),
    class = "whylm_parts"
  )
}

most_added_terms <- 8

# The fit with the terms that its parts suggest and its likelihood confirms.
improve_by_parts <- function(fit, add, max_terms) {
  start <- fit
  bic <- function(fit) stats::BIC(logLik(fit, REML = FALSE))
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
    scores <- vapply(fits, bic, 0)
    if (!any(scores < bic(fit))) {
      break
    }
    added <- c(added, names(which.min(scores)))
    fit <- fits[[which.min(scores)]]
  }
  if (length(added) == 0) {
    inform_unchanged(list(), NULL, NULL, max_terms)
  } else {
    cli::cli_inform(
      "Added {.code {added}}, which lowered BIC by
       {format_number(bic(start) - bic(fit))}.",
      class = "whylm_message_added"
    )
  }
  fit
}
