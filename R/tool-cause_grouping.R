# A grouping that a mixed model leaves out, and whose rows share their noise.

#' @export
inference_checks.whylm_mixed <- function(inquiry, first) {
  if (!first) list(find_missed_grouping, find_confounders)
}

find_missed_grouping <- function(inquiry) {
  model <- inquiry$model
  noise <- clipped(c(stats::na.omit(unname(stats::residuals(model)))))
  columns <- Filter(
    function(x) length(x) == length(noise),
    inquiry$columns[head(inquiry$unused, 300)]
  )
  groups <- head(without_nulls(lapply(columns, group_codes_of)), 30)
  p <- unlist(Map(
    function(codes, name) {
      sizes <- tabulate(codes)
      means <- core_level_sums(codes, length(sizes), noise) / sizes
      x <- columns[[name]]
      if (is_measure(x, name, codes, means) || is_banding(x, noise)) {
        return(1)
      }
      between <- sum(sizes * means^2)
      df <- c(length(sizes) - 1, length(noise) - length(sizes))
      f <- between / df[[1]] / ((sum(noise^2) - between) / df[[2]])
      core_f_p_value(f, df[[1]], df[[2]]) * length(groups)
    },
    groups,
    names(groups)
  ))
  # A grouping that holds the model's own shows little in its residuals.
  own <- if (length(groups) > 0) training_block(model)$absorbed
  holds <- vapply(groups, holds_a_grouping, NA, own)
  tried <- head(names(groups)[c(which(p < inference_level), which(holds))], 4)
  for (name in unique(tried)) {
    found <- grouping_finding(inquiry, name, groups[[name]], length(groups))
    if (!is.null(found)) {
      return(list(found))
    }
  }
}

holds_a_grouping <- function(codes, groupings) {
  is_within <- function(own) {
    length(own) == length(codes) &&
      max(codes) < max(own) &&
      is_nested_in(own, codes)
  }
  any(vapply(groupings, is_within, NA))
}

grouping_finding <- function(inquiry, name, codes, searched) {
  model <- inquiry$model
  term <- sprintf("(1 | %s)", name_code(name))
  other <- model_with(inquiry, formula = paste(". ~ . +", term))
  if (is.null(other) || nobs(other) != nobs(model)) {
    return(NULL)
  }
  # Half of the time, a variance of zero is estimated as zero.
  ratio <- max(2 * c(logLik(other) - logLik(model)), 0)
  p <- searched * core_chi_squared_p_value(ratio, 1) / 2
  errors <- lapply(list(model, other), function(fit) {
    coefficient_table(fit)$std_error[inquiry$targets]
  })
  k <- noticeable_ratio(inquiry, pmax(errors[[2]] / errors[[1]], 1))
  if (is.null(k) || !p < inference_level) {
    return(NULL)
  }
  inference_finding(
    "dependence",
    name,
    c(
      sentence(
        "Rows also fall into %s by %s, and are not independent within them.",
        count_of(max(codes), "group"),
        name
      ),
      describe_error_ratio(
        inquiry,
        k,
        paste("With", term),
        errors[[1]][[k]],
        errors[[2]][[k]]
      )
    ),
    p = p,
    sure = TRUE,
    formula = paste(". ~ . +", term),
    columns = name,
    plot = group_picture(inquiry, name, codes)
  )
}
