# CR1 for all the regressions of a model with instruments, from one pass. Their
# columns and residuals are combinations, and a few residuals span the rest. So
# their clusters' scores are combinations of those few's, with all the columns.

spanning_residuals <- function(fit) {
  own <- residual_combination(fit$spec, fit$stages, fit$solution)
  columns <- intersect(endogenous_columns(fit$spec), fit$solution$kept)
  cbind(
    own,
    beyond_instruments(fit$stages, own),
    if (length(columns) > 0) first_stage_residuals(fit, columns)
  )
}

spanning_block <- function(block, spec, whole, residuals) {
  view <- combination_view(block, spec, whole)
  cluster_totals(lapply(block$clusters, code_groups), function(codes) {
    core_cluster_scores(view, residuals, codes, block$weights)
  })
}

# A function of a regression and the fold of its own blocks, which gives its
# covariance. NULL if the choice does not come to CR1.
shared_cr1 <- function(fit, fold, choice) {
  if (choice$type != "cluster" || most_condensed(choice) == Inf) {
    return(NULL)
  }
  spec <- fit$spec
  stages <- fit$stages
  spanning <- spanning_residuals(fit)
  totals <- fold(
    spanning_block,
    merge_clusters,
    spec = spec,
    whole = stages$whole,
    residuals = spanning
  )
  if (cluster_count(totals[[1]]) <= most_condensed(choice)) {
    return(NULL)
  }
  # Only the sums of products of the scores matter, and a triangle has those.
  tall <- vapply(totals, function(x) nrow(x$scores) > 2 * ncol(x$scores), NA)
  totals[tall] <- lapply(totals[tall], function(total) {
    replace(total, "scores", list(core_factorise(total$scores, NULL)))
  })
  span <- qr(stages$coordinates %*% spanning, tol = 1e-12)
  effects <- if (!is.null(spec$absorbed)) {
    found <- fold(nesting_block, merge_nesting, spec = spec)
    counted_effects(
      fold,
      spec,
      fit$solution$absorbed,
      which(!is_nested(found, spec))
    )
  }
  function(regression, own_fold) {
    solution <- regression$solution
    shares <- qr.coef(span, stages$coordinates %*% regression$residuals)
    columns <- regression$columns[-nrow(spanning), solution$kept, drop = FALSE]
    mixture <- kronecker(replace(shares, is.na(shares), 0), columns)
    own <- lapply(totals, function(total) {
      replace(total, "scores", list(core_multiply(total$scores, mixture)))
    })
    counted <- counting_effects(solution, effects)
    robust <- totals_covariance(own, own_fold, regression$spec, counted, choice)
    with_robust(solution, choice, robust)
  }
}
