# A chosen covariance for a whole fit, from its rows in memory or its source.

# The rows of the least-squares problem that a fit in memory solves.
solved_rows <- function(fit) {
  if (is.null(fit[["problem"]])) training_block(fit) else working_rows(fit)
}

# `block` has the solved_rows(), or is NULL for a fold over the rows as given.
fold_covariance <- function(fit, fold, block, choice) {
  UseMethod("fold_covariance")
}

#' @export
fold_covariance.default <- function(fit, fold, block, choice) {
  if (!is.null(fit[["joint"]])) {
    return(joint_covariance(fold, block, fit$joint, choice))
  }
  if (is.null(block) && !is.null(fit[["problem"]])) {
    point <- list(fit$problem, fit$solution$predictor)
    fold <- mapped_fold(fold, working_map, point)
  }
  estimate_covariance(fold, block, fit$spec, fit$solution, choice)
}

fit_covariance <- function(fit, choice, block = solved_rows(fit)) {
  if (choice$type == "iid") {
    return(fold_covariance(fit, NULL, NULL, choice))
  }
  if (inherits(fit, "whylm_stream")) {
    return(stream_covariance(fit, choice))
  }
  ids <- if (!is.null(choice$clusters)) training_clusters(fit, choice)
  clusters <- if (!is.null(ids)) lapply(ids, take_rows, block$counted)
  residuals <- take_rows(fit$residuals, block$counted)
  block <- amend_block(block, residuals = residuals, clusters = clusters)
  covariance <- fold_covariance(fit, fold_block(block), block, choice)
  # Separated rows have no part in the covariance, but are held out like others.
  prior <- fit[["prior.weights"]]
  if (!is.null(ids) && sum(prior > 0) > block$rows) {
    clusters <- lapply(ids, take_rows, which(prior > 0))
  }
  covariance$clusters <- clusters
  covariance
}

# The fit, with another covariance if one is asked for.
with_vcov <- function(fit, vcov) {
  if (is.null(vcov)) {
    return(fit)
  }
  choice <- as_vcov_choice(vcov)
  if (!identical(choice[names(choice) != "env"], fit$covariance$choice)) {
    fit$covariance <- fit_covariance(fit, choice)
  }
  if (is_selected(fit)) as_selected(fit, fit[["selection"]]) else fit
}

abort_no_order <- function() {
  abort(
    "streamed",
    "A HAC covariance needs the order of the rows, which a source of
     chunks does not promise.",
    i = "Cluster by period instead, or fit the rows in memory."
  )
}

# Another covariance takes another pass.
stream_covariance <- function(fit, choice) {
  if (choice$type == "HAC") {
    abort_no_order()
  }
  stream <- transient(fit)$stream
  if (is.null(stream)) {
    abort(
      "streamed",
      "This covariance needs rows that the fit did not keep.",
      i = "Fit again, and give {.arg vcov} then."
    )
  }
  hold_source(stream$source)
  template <- stream$template
  kept <- template$calls[!startsWith(names(template$calls), "(cluster)")]
  stream <- with_calls(stream, c(kept, cluster_calls(choice)))
  fold_covariance(fit, stream_fold(stream), NULL, choice)
}
