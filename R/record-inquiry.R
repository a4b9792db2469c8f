# An inquiry is what the checks of inference read: a model's slopes, each as a
# weighted sum of its rows' noise, and the columns that it does not use.

inquiry_fields <- list(
  # The model as users have it, and the algebra of it or of its first part.
  model = "list",
  record = "list",
  data = "list",
  # Any coefficient that the study is about: in the record, and in the model.
  effect = "integer",
  effect_name = "character",
  # The coefficients checked. Each one's error is the sum of its column of
  # `loadings` times the Pearson `residuals`.
  targets = "integer",
  loadings = "double",
  residuals = "double",
  # The record's rows as plain columns, and which of those the model leaves out.
  columns = "list",
  unused = "character"
)

# Loadings take the memory of this many numbers at most.
most_loadings <- 4e6

# NULL for a model whose coefficients have no tests. `effect` is a name.
new_inquiry <- function(model, data, effect = NULL, record = NULL) {
  if (is.null(model[["covariance"]]) || is_selected(model)) {
    return(NULL)
  }
  parts <- model_parts(model)
  name <- effect
  if (!is.null(parts)) {
    prefixes <- attr(parts, "prefix") %||% ""
    k <- max(which(startsWith(effect %||% "", prefixes)), 1)
    effect <- if (!is.null(effect)) substring(effect, nchar(prefixes[[k]]) + 1)
    record <- unless_refused(prediction_record(parts[[k]](), "This"))
  } else {
    record <- inquiry_record(model, record)
  }
  if (!has_noise_to_check(record)) {
    return(NULL)
  }
  columns <- inquiry_columns(record, data)
  record <- algebra_of(record)
  at <- if (!is.null(effect)) match(effect, record$spec$names)
  targets <- inquiry_targets(record, at)
  slopes <- backsolve(
    record$solution$triangle,
    t(coefficient_root(record$fit, "drop")[targets, , drop = FALSE])
  )
  loadings <- matrix(core_multiply(record$view, slopes), ncol = length(targets))
  inquiry <- list(
    model = model,
    record = record,
    data = data,
    effect = at,
    effect_name = name,
    targets = targets,
    loadings = weigh_by_root(loadings, record$weights),
    residuals = weigh_by_root(record$residuals, record$weights),
    columns = columns,
    unused = setdiff(names(columns), unlist(model$spec$uses))
  )
  if (length(targets) > 0) check_record(inquiry, inquiry_fields)
}

# The linear record behind a model's standard errors. `record` is the model's
# own, if that is at hand.
inquiry_record <- function(model, record) {
  UseMethod("inquiry_record")
}

#' @export
inquiry_record.default <- function(model, record) {
  record %||% unless_refused(prediction_record(model, "This"))
}

inquiry_targets <- function(record, effect) {
  estimable <- which(is_estimable(record$solution))
  if (!is.null(effect)) {
    return(intersect(effect, estimable))
  }
  slopes <- intersect(slope_columns(record$spec), estimable)
  slopes <- if (length(slope_columns(record$spec)) > 0) slopes else estimable
  slopes[thin(length(slopes), max(most_loadings %/% record$block$rows, 4))]
}

# A column that the formula takes out is often the very one that names groups.
inquiry_columns <- function(record, data) {
  columns <- as.list(record_data(record, data))
  removed <- intersect(removed_columns(record$fit), candidate_names(record$fit))
  if (length(removed) > 0) {
    more <- unless_refused(training_data(record$fit, wanted = removed))
    found <- intersect(removed, names(more))
    columns[found] <- lapply(more[found], take_rows, record$block$counted)
  }
  Filter(is_plain_column, columns)
}

target_name <- function(inquiry, k) {
  unquote(inquiry$record$spec$names[[inquiry$targets[[k]]]])
}

# Which of the `ratios` of right standard errors to the model's is furthest from
# one, if that is far enough to notice. At 1.2, a 95% interval covers 90%. The
# effect that a study is about is held to 93%.
noticeable_ratio <- function(inquiry, ratios) {
  least <- if (is.null(inquiry$effect)) 1.2 else 1.07
  sizes <- pmax(ratios / least, 0.75 / ratios)
  k <- which.max(replace(sizes, !is.finite(sizes), 0))
  if (isTRUE(sizes[[k]] > 1)) k
}

# How the standard error of target `k` changes under the covariance `vcov`,
# which is code. NULL if that cannot be computed.
describe_error_change <- function(inquiry, k, vcov, name) {
  fit <- inquiry$record$model
  other <- unless_refused(with_vcov(fit, eval(str2lang(vcov), topenv())))
  j <- inquiry$targets[[k]]
  errors <- c(
    coefficient_table(fit)$std_error[[j]],
    if (!is.null(other)) coefficient_table(other)$std_error[[j]]
  )
  if (length(errors) == 2 && !anyNA(errors)) {
    structure(
      describe_error_ratio(inquiry, k, name, errors[[1]], errors[[2]]),
      ratio = errors[[2]] / errors[[1]]
    )
  }
}

describe_error_ratio <- function(inquiry, k, opening, before, after) {
  sentence(
    "%s, the standard error of %s is %s times as large: %s, not %s.",
    opening,
    target_name(inquiry, k),
    format_number(after / before, 2),
    format_apart(after, before),
    format_apart(before, after)
  )
}

# Residuals that no few rows can dominate.
clipped <- function(x) {
  limit <- stats::quantile(abs(x[thin(length(x), 5000)]), 0.98, names = FALSE)
  x <- pmin(pmax(x, -limit), limit)
  x - mean(x)
}

# The model's means for the record's rows.
inquiry_means <- function(inquiry) {
  record <- inquiry$record
  observed_rows(record)$y - response_errors(record, record$residuals)
}

has_noise_to_check <- function(record) {
  inherits(record, "whylm_linear") && !record$solution$exact && record$df >= 3
}
