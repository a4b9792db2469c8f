# How a study's fit changes without some rows, in words.

# A coefficient that moves by fewer standard errors than this stays as it was.
least_move <- 0.5

describe_fit_without <- function(study, rows) {
  record <- study$record
  kept <- study$live & !is.na(study$own)
  if (!any(kept[rows]) || !has_own_coefficients(study)) {
    return(NULL)
  }
  # A row beyond the sample stands for itself, and one within it for many.
  share <- min(most_sampled / record$block$rows, 1)
  single <- !study$sampled | seq_along(kept) %in% rows
  study$weights <- study$weights / ifelse(single, 1, share)
  if (study$numeric_response && any(study$imputed)) {
    study$y[study$imputed] <- record$block$y[study$own[study$imputed]]
  }
  all <- plain_fit(study, kept)
  rest <- plain_fit(study, replace(kept, rows, FALSE))
  names <- record$spec$names[record$solution$kept][study$columns]
  slopes <- which(names != "(Intercept)")
  variance <- if (study$graded) {
    sum(rest$w * rest$residuals^2) *
      share /
      max(sum(rest$w > 0) - ncol(study$x), 1)
  } else {
    1
  }
  inflation <- diag(chol2inv(rest$triangle)) / diag(chol2inv(all$triangle))
  moves <- abs(rest$slopes - all$slopes) /
    sqrt(variance * diag(chol2inv(rest$triangle)))
  lost <- slopes[inflation[slopes] > 1e6]
  k <- slopes[top_positions(moves[slopes], 1)]
  change <- if (length(lost) > 0) {
    sentence(
      "the coefficient of %s cannot be estimated",
      unquote(names[[lost[[1]]]])
    )
  } else if (!isTRUE(moves[k] > least_move)) {
    "no coefficient moves by as much as half a standard error"
  } else if (share < 1) {
    sentence(
      "the coefficient of %s moves most, by about %s",
      unquote(names[[k]]),
      format_number(rest$slopes[[k]] - all$slopes[[k]], 2)
    )
  } else {
    sentence(
      "the coefficient of %s moves most: from %s to %s",
      unquote(names[[k]]),
      format_apart(all$slopes[[k]], rest$slopes[[k]]),
      format_apart(rest$slopes[[k]], all$slopes[[k]])
    )
  }
  sentence("Without %s, %s.", if (length(rows) == 1) "it" else "them", change)
}

# Two classes are studied through their odds, however they were fitted.
has_own_coefficients <- function(study) {
  record <- study$record
  record$has_algebra && (study$graded || !is.null(record$outcome$link))
}
