# How a study's fit changes without some rows, in words.

# A coefficient that moves by fewer standard errors than this stays as it was.
least_move <- 0.5

describe_fit_without <- function(study, rows) {
  record <- study$record
  kept <- study$live & !is.na(study$own)
  if (!any(kept[rows]) || !study$has_own_coefficients) {
    return(NULL)
  }
  # A row beyond the sample stands for itself, and one within it for many.
  share <- study$share
  single <- !study$sampled | seq_along(kept) %in% rows
  imputed <- which(study$imputed & study$numeric_response)
  study <- amend_study(
    study,
    weights = study$weights / ifelse(single, 1, share),
    y = replace(study$y, imputed, record$block$y[study$own[imputed]])
  )
  all <- plain_fit(study, kept)
  rest <- plain_fit(study, replace(kept, rows, FALSE))
  names <- study$design$spec$names[study$design$solution$kept][study$columns]
  slopes <- which(names != "(Intercept)")
  variance <- study$dispersion %||%
    (sum(rest$w * rest$residuals^2) *
      share /
      max(sum(rest$w > 0) - ncol(study$x), 1))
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
