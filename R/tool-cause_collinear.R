# Predictors that the data cannot tell apart.

# Beyond this inflation, only a coefficient that is far from zero is of use.
most_inflation <- 10
clear_statistic <- 5

find_collinear <- function(inquiry) {
  record <- inquiry$record
  features <- feature_columns(record$spec, "variable")
  asked <- names(Filter(
    function(j) any(j %in% (inquiry$effect %||% j)),
    features
  ))
  inflation <- variance_inflation(record, asked)
  name <- inflation[["worst"]]
  if (is.null(name) || inflation$values[[name]] <= most_inflation) {
    return(list(dependent_columns(inquiry)))
  }
  names <- c(name, inflation$partners)
  statistics <- coefficient_table(record$model)$statistic
  weakest <- min(abs(statistics[unlist(features[names])]), Inf, na.rm = TRUE)
  if (weakest > clear_statistic) {
    return(NULL)
  }
  together <- moving_together(record, features[head(names, 2)])
  list(inference_finding(
    "collinear",
    name,
    c(
      sentence(
        "%s is nearly a combination of %s, which makes its standard error %s
         times as large. The data cannot say which of them matters.",
        name,
        and_list(inflation$partners),
        format_number(sqrt(inflation$values[[name]]), 2)
      ),
      together$says,
      "Dropping one would change what the others mean."
    ),
    code = together$code %||%
      "# Read these variables together, not one by one.",
    plot = pair_picture(inquiry, names)
  ))
}

pair_picture <- function(inquiry, names) {
  pair <- lapply(inquiry$columns[head(names, 2)], function(x) {
    if (is.null(x)) inquiry_means(inquiry) else as.double(xtfrm(x))
  })
  new_picture(pair[[length(pair)]], pair[[1]], rev(rep_len(names, 2)))
}

# What can be estimated: the effect of one column while the other moves with it.
moving_together <- function(record, features) {
  at <- unlist(features, use.names = FALSE)
  if (length(at) != 2) {
    return(NULL)
  }
  x <- core_materialise(design_view(record$spec, record$block, at))
  slope <- signif(stats::cov(x)[1, 2] / stats::var(x[, 1]), 3)
  contrast <- setNames(c(1, slope), record$spec$names[at])
  found <- unless_refused(test_contrast(record$model, contrast))
  if (
    isTRUE(
      found$std_error <
        coefficient_table(record$model)$std_error[[at[[1]]]] / 1.5
    )
  ) {
    list(
      says = sentence(
        "It can say what goes with one more %s, and %s more %s along
         with it: %s, with a standard error of %s.",
        names(features)[[1]],
        format_number(slope),
        names(features)[[2]],
        format_number(found$estimate),
        format_number(found$std_error, 2)
      ),
      code = sprintf("test_contrast(.fit, %s)", as_code(contrast))
    )
  }
}

# An empty cell or a constant column is dropped without harm to the rest.
dependent_columns <- function(inquiry) {
  fields <- whole_fields(inquiry$record$model)
  spec <- fields$spec
  involved <- which(!is_estimable(fields$solution) & spec$assign > 0)
  features <- Filter(
    function(j) any(j %in% involved),
    feature_columns(spec, "variable")
  )
  mains <- attr(spec$terms, "order")[spec$assign[involved]] == 1
  if (length(features) < 2 || !all(mains) || !is.null(inquiry$effect)) {
    return(NULL)
  }
  inference_finding(
    "collinear",
    names(features)[[length(features)]],
    c(
      describe_dependencies(fields, 3),
      sentence(
        "So the coefficients of %s depend on which column was dropped.
         Only their combined effect can be estimated.",
        and_list(names(features))
      )
    ),
    code = "# Leave one of these out, and let the others stand for it too.",
    plot = pair_picture(inquiry, rev(names(features)))
  )
}
