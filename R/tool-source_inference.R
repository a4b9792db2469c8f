# The checks of inference on a sample of a source. The sample shows a fault, and
# any standard error that a finding quotes is that of the fit to all the rows.

#' @export
unsuited_causes.whylm_sample <- function(fit) {
  c(NextMethod(), if (!is.null(origin_of(fit)$excerpt)) unsampled_causes)
}

# The record at hand may be the excerpt's, whose extreme rows would bias a test.
#' @export
inquiry_record.whylm_sample <- function(model, record) {
  inquiry_record(
    structure(model, class = setdiff(class(model), "whylm_sample")),
    NULL
  )
}

#' @export
inference_checks.whylm_sample <- function(inquiry, first) {
  checks <- NextMethod()
  if (is.null(origin_of(inquiry$model)$excerpt)) {
    return(checks)
  }
  replaced <- list(
    list(find_trend),
    list(find_influential),
    list(find_dependence, find_whole_dependence),
    list(find_spread, find_whole_spread),
    list(find_collinear, find_whole_collinear),
    list(find_weak_instruments, find_whole_weak_instruments)
  )
  join_lists(lapply(checks, function(check) {
    Find(function(pair) identical(pair[[1]], check), replaced)[-1] %||%
      list(check)
  }))
}

# What a `check` finds in the sample, said again of the whole fit. Only then are
# the source's rows read.
confirmed <- function(check, inquiry) {
  found <- without_nulls(as.list(check(inquiry)))
  whole <- if (length(found) > 0 && is.null(model_parts(inquiry$model))) {
    unless_refused(whole_fit(inquiry$model))
  }
  if (!identical(whole$spec$names, inquiry$record$spec$names)) {
    return(found)
  }
  inquiry$record$model <- whole
  lapply(without_nulls(as.list(check(inquiry))), replace, "whole", TRUE)
}

find_whole_dependence <- function(inquiry) {
  if (is.null(record_trials(inquiry$record)) && !is_clustered(inquiry)) {
    confirmed(function(inquiry) list(group_dependence(inquiry)), inquiry)
  }
}

is_clustered <- function(inquiry) {
  inquiry$record$fit$covariance$type == "cluster"
}

find_whole_spread <- function(inquiry) {
  confirmed(find_spread, inquiry)
}

find_whole_collinear <- function(inquiry) {
  confirmed(find_collinear, inquiry)
}

# The whole fit has the strength of its instruments, and the sample the picture.
find_whole_weak_instruments <- function(inquiry) {
  fit <- inquiry$model
  if (length(weak_variables(fit)) > 0) {
    whole <- whole_fit(fit)
    fit[c("coefficients", "solution", "covariance")] <- whole[c(
      "coefficients",
      "solution",
      "covariance"
    )]
    inquiry$model <- fit
    lapply(find_weak_instruments(inquiry), replace, "whole", TRUE)
  }
}

# A finding of inference, which says what its figures rest on.
with_sample_words <- function(finding, record) {
  if (!is_excerpt(record) || causes()[[finding$cause]]$kind != "inference") {
    return(finding)
  }
  sample <- count_of(length(typical_rows(record)), "row")
  finding$evidence <- paste(
    finding$evidence,
    if (isTRUE(finding$whole) || finding$cause == "confounded") {
      sentence(
        "A sample of %s showed this. The standard errors and intervals are those
         of the fit to all %s.",
        sample,
        format_count(population_size(record))
      )
    } else {
      sentence("These figures are for a sample of %s.", sample)
    }
  )
  finding
}
