# An unused column beside which an effect reverses or vanishes. No data can show
# whether it came first, so the finding asks.

# It must leave at most this share of the estimate.
most_left_share <- 0.5
most_confounders <- 3

# A model with one coefficient is about that effect.
find_confounders <- function(inquiry) {
  record <- inquiry$record
  j <- inquiry$effect %||% slope_columns(record$spec)
  if (length(j) != 1 || length(inquiry$unused) == 0) {
    return(NULL)
  }
  before <- table_row(coefficient_table(record$model), j)
  if (!isTRUE(before$p_value < 0.05)) {
    return(NULL)
  }
  unused <- unused_columns(record, inquiry$columns, observed_rows(record)$y)
  names <- setdiff(names(unused$columns), c(unused$leaks, unused$identifiers))
  names <- setdiff(names, cluster_columns(record$fit$covariance$choice))
  added <- without_nulls(lapply(unused$columns[head(names, 200)], function(x) {
    if (is_categorical(x)) {
      level_columns(x)
    } else {
      matrix(standardise(as.double(filled(x))))
    }
  }))
  base <- new_base_fit(
    record$view,
    record$solution$triangle,
    record$weights,
    record$residuals
  )
  # One step of each addition shows which are worth refitting.
  shares <- vapply(
    added,
    function(z) {
      basis <- added_basis(base, z)
      effects <- core_cross(
        basis$basis,
        weigh(record$residuals, record$weights)
      )
      part <- core_multiply(z, basis$rotation %*% effects)
      move <- sum(inquiry$loadings * weigh_by_root(c(part), record$weights))
      1 - move / before$estimate
    },
    0
  )
  likely <- head(
    names(sort(shares[which(shares < 1.3 * most_left_share)])),
    most_confounders
  )
  lapply(likely, confounder_finding, inquiry, j, length(added))
}

confounder_finding <- function(name, inquiry, j, searched) {
  term <- paste(". ~ . +", name_code(name))
  other <- model_with(inquiry, formula = term)
  effect <- inquiry$effect_name %||% inquiry$record$spec$names[[j]]
  after <- if (!is.null(other)) effect_row(other, effect)
  if (is.null(after) || nobs(other) < 0.75 * nobs(inquiry$model)) {
    return(NULL)
  }
  before <- effect_row(inquiry$model, effect)
  tests <- test_terms(other, "variable")
  p <- tests$p_value[match(name, tests$term)] * searched
  share <- after$estimate / before$estimate
  if (!isTRUE(p < inference_level && overturns(share, after, inquiry))) {
    return(NULL)
  }
  x <- core_materialise(design_view(
    inquiry$record$spec,
    inquiry$record$block,
    j
  ))
  shown <- rows_by_weight(observed_rows(inquiry$record)$weights, length(x))
  inference_finding(
    "confounded",
    name,
    sentence(
      "Among rows with the same %s, the coefficient of %s %s: it is %s, and not
       %s. Did %s come before %s? If so, the adjusted figure is the fairer
       comparison. If it came after, it may be how %s acts, and should stay
       out.",
      name,
      unquote(effect),
      if (share < 0) "changes sign" else "shrinks",
      describe_interval(after),
      describe_interval(before),
      name,
      unquote(effect),
      unquote(effect)
    ),
    p = p,
    columns = if (!is.null(inquiry$effect)) name,
    formula = term,
    code = c(
      "# Only if it came first. This shows the adjusted fit:",
      sprintf("revise(.fit, formula = %s)", term)
    ),
    plot = new_picture(
      inquiry$columns[[name]][shown],
      x[shown],
      c(name, unquote(effect))
    )
  )
}

# Rows to draw, each about as often as its weight calls for.
rows_by_weight <- function(weights, count) {
  if (is.null(weights) || all(weights == weights[[1]])) {
    return(seq_len(count))
  }
  places <- stats::ppoints(min(max(count, round(sum(weights))), 1000))
  findInterval(places * sum(weights), cumsum(weights)) + 1L
}

# Whether an effect is reversed or removed, when this `share` of it is left.
overturns <- function(share, after, inquiry) {
  # Unasked, only a change of sign is worth a finding.
  most <- if (is.null(inquiry$effect)) 0 else most_left_share
  share < 0 | share < most & after$p_value > 0.05
}
