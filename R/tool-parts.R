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
