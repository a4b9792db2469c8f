# Rows that the fit dropped for their gaps, and whose response is unlike the
# rest's.

# It takes this many rows that lack one column, a test at this level, and a
# difference of this many standard deviations.
fewest_dropped <- 5
dropped_level <- 0.005
least_difference <- 0.2

find_missing_rows <- function(study) {
  record <- study$record
  data <- study$source$data
  dropped <- length(record$fit[["na.action"]])
  if (any(is.null(data), dropped < fewest_dropped)) {
    return(NULL)
  }
  spec <- record$spec
  y <- unless_refused(code_response(
    eval(spec$calls[[1]], data, environment(spec$terms)),
    spec
  ))
  inputs <- intersect(study$predictors, names(data))
  gaps <- Filter(any, lapply(.subset(data, inputs), is.na))
  if (length(y) != nrow(data) || length(gaps) == 0) {
    return(NULL)
  }
  y <- as_share(record$outcome, y)
  known <- is.finite(y)
  if (!is.null(record$fit[["call"]]$subset)) {
    known <- known & rownames(data) %in% names(record$fit$na.action)
  }
  kept <- y[study$source$rows[typical_rows(record)]]
  z_of <- function(rows) {
    ranks <- rank(c(y[rows & known], kept))
    count <- sum(rows & known)
    (mean(ranks[seq_len(count)]) - mean(ranks)) /
      stats::sd(ranks) /
      sqrt(1 / count - 1 / length(ranks))
  }
  lost <- Reduce(`|`, gaps) & known
  counts <- vapply(gaps, function(rows) sum(rows & known), 0)
  z <- abs(vapply(gaps, z_of, 0)) * (counts >= fewest_dropped)
  name <- names(which.max(z))
  p <- 2 * stats::pnorm(-max(z, 0, na.rm = TRUE)) * length(gaps)
  gap <- abs(mean(y[gaps[[c(name, names(gaps))[[1]]]] & known]) - mean(kept)) /
    stats::sd(kept)
  if (!isTRUE(p < dropped_level && gap > least_difference)) {
    return(NULL)
  }
  means <- c(mean(y[gaps[[name]] & known]), mean(kept))
  shown <- c(y[lost], kept)
  tests <- sprintf("is.na(%s)", vapply(names(gaps), name_code, ""))
  rule <- paste(tests, collapse = " | ")
  in_source <- function(rule) {
    labelled <- sprintf(" & !is.na(%s)", vapply(spec$uses[[1]], name_code, ""))
    rule <- paste0("(", rule, ")", paste(labelled, collapse = ""))
    population_tally(record, rule, "dropped")
  }
  all <- in_source(rule)
  lacking <- in_source(tests[[match(name, names(gaps))]])
  list(new_finding(
    "missing rows",
    name,
    NULL,
    sentence(
      "%s were dropped for gaps. The %s that lack %s are unlike the rest: %s.",
      count_of(all$count %||% sum(lost), "row"),
      format_count(lacking$count %||% sum(gaps[[name]] & known)),
      name,
      paste0(
        if (is_excerpt(record)) "in a sample, ",
        describe_means(study, means)
      )
    ),
    p = p,
    sure = TRUE,
    rule = rule,
    dropped = all$names %||% rownames(data)[lost],
    count = all$count,
    repair = list(fill = TRUE),
    plot = new_picture(
      rep(c("Dropped", "Kept"), c(sum(lost), length(kept))),
      shown,
      c("Rows", spec$response),
      seq_len(sum(lost)),
      classes = record$outcome$labels
    )
  ))
}

describe_means <- function(study, means) {
  UseMethod("describe_means", study$outcome)
}

#' @export
describe_means.whylm_outcome <- function(study, means) {
  sentence(
    "their mean %s is %s, against %s",
    study$record$spec$response,
    format_apart(means[[1]], means[[2]]),
    format_apart(means[[2]], means[[1]])
  )
}

#' @export
describe_means.whylm_classes <- function(study, means) {
  sentence(
    "%s is %s in %s of them, against %s",
    study$response,
    study$outcome$labels[[2]],
    format_percent(means[[1]]),
    format_percent(means[[2]])
  )
}
