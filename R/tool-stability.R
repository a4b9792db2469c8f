#' How far can a lasso's selection be trusted?
#'
#' Splits the rows in half many times. On each half the lasso selects `k`
#' features, and a fit without a penalty to the other half tests them. For
#' probabilities and counts the halves share the outcomes evenly, and `"iid"`
#' gives likelihood-ratio tests, which allow for any overdispersion of counts.
#' It also splits the trials of a table of counts, as [cv_lasso()] does.
#'
#' * `frequency` is the share of halves that select a feature. Above 0.8 or so,
#'   the choice is stable.
#' * `stand_ins` are correlated features that take its place in the other
#'   halves, or that nearly repeat it. The data cannot say which of them
#'   matters.
#' * `p_value` combines the splits by the method of Meinshausen, Meier and
#'   Buehlmann (2009). It allows for the selection and for the number of
#'   features, so the chance that any useless feature falls below 0.05 is at
#'   most 5%.
#'
#' Rows that belong together stay in one half, and are tested as clusters. They
#' are those that `vcov` names or, by default, the `folds` given to
#' [cv_lasso()], unless those are 20 or fewer and the response does not differ
#' between them.
#'
#' The p-values assume what [covariances] says of `vcov`, and
#' that the halves' selections mostly include the features that matter. If `k`
#' is too small for that, a feature can be significant because it is correlated
#' with one that was left out. They are conservative, and say nothing of causes.
#' Results depend on [set.seed()].
#'
#' @param fit A fit to data in memory, from [fit_lasso()] or [cv_lasso()].
#' @param k A whole number: how many features each half selects. The default is
#'   the size of the fit's selection, and at least one. For a path it is the
#'   square root of 0.8 times the number of features.
#' @param splits A whole number: how often to split. Both halves are used.
#' @param vcov `"iid"`; `"HC3"` if the noise varies in size; or a formula that
#'   names one cluster column. The default is described below.
#' @return A data frame with a row per feature, most stable first, and the
#'   columns `feature`, `selected` (on all rows), `frequency`, `p_value` and
#'   `stand_ins`.
#' @examples
#' set.seed(1)
#' fit <- fit_lasso(disease ~ . - num - set, heart, k = 5)
#' found <- stability(fit, splits = 20)
#' found
#' plot(found)
#' @export
stability <- function(fit, k = NULL, splits = 50, vcov = NULL) {
  if (!inherits(fit, "whylm_lasso") || fit$penalty$alpha == 0) {
    abort(
      "argument",
      "{.arg fit} must come from {.fn fit_lasso} or {.fn cv_lasso},
       with an {.arg alpha} above 0."
    )
  }
  check_number(splits, 10, 1e5, whole = TRUE)
  block <- training_block(fit, "`stability()`")
  groups <- stability_groups(fit, block, vcov)
  vcov <- if (is.null(groups)) {
    check_choice(vcov %||% "iid", c("iid", "HC3"), "vcov")
  }
  fit <- at_lambda(fit)
  table <- identical(vcov, "iid") &&
    is_count_table(fit$spec, block, fit[["family"]])
  k <- stability_size(fit, k, if (table) sum(block$weights) else block$rows)
  names <- fit$penalty$names
  halves <- with_progress("Splitting the rows", splits, function(report) {
    lapply(seq_len(splits), function(split) {
      report(split - 1)
      test_split(fit, block, k, vcov, groups, table)
    })
  })
  halves <- join_lists(halves)
  chosen <- lapply(halves, `[[`, "chosen")
  frequency <- tabulate(unlist(chosen), length(names)) / length(halves)
  whole <- if (identical(fit$n_features, as.double(k))) {
    feature_of_column(one_solution(fit))
  } else {
    core_lasso_size(
      lasso_data(fit$spec, block, fit[["family"]]),
      fit$penalty,
      k,
      FALSE,
      0L
    )$selected
  }
  table <- data.frame(
    feature = names,
    selected = seq_along(names) %in% whole | fit$penalty$factors == 0,
    frequency = frequency,
    p_value = combine_splits(halves, length(names)),
    stand_ins = find_stand_ins(fit, block, chosen, frequency)
  )
  table <- table[order(-table$frequency, table$p_value), ]
  new_result(
    as.list(table),
    "whylm_stability",
    k = k,
    halves = length(halves),
    clusters = if (!is.null(groups)) max(groups)
  )
}

# Codes for the rows that must stay together, or NULL if rows are independent.
stability_groups <- function(fit, block, vcov) {
  if (inherits(vcov, c("formula", "whylm_vcov"))) {
    choice <- as_vcov_choice(vcov)
    if (choice$type != "cluster" || length(choice$clusters) != 1) {
      abort("argument", "{.arg vcov} can name only one cluster column here.")
    }
    ids <- take_rows(training_clusters(fit, choice)[[1]], block$counted)
  } else if (is.null(vcov) && folds_are_groups(fit, block)) {
    ids <- fit$folds
  } else {
    return(NULL)
  }
  groups <- as.integer(code_groups(ids)$codes)
  if (max(groups) < 6) {
    abort(
      "rows",
      "{max(groups)} cluster{?s} {?is/are} too few to split in half and test.",
      i = "Name smaller clusters with {.code vcov = ~id}, or give
           {.code vcov = \"iid\"} if the rows are independent."
    )
  }
  groups
}

# People also give a few arbitrary folds, only so that results can be repeated.
folds_are_groups <- function(fit, block) {
  if (!isTRUE(fit[["folds_given"]])) {
    return(FALSE)
  }
  y <- if (is.null(fit[["family"]])) {
    block_target(block)
  } else {
    block$y - lasso_predictions(at_lambda(fit, max(fit$lambda)), block)
  }
  rows <- data.frame(y = y, fold = factor(fit$folds))
  nlevels(rows$fold) > 20 ||
    isTRUE(fit_statistics(fit_ols(y ~ fold, rows))$f_p_value < 0.01)
}

stability_size <- function(fit, k, rows) {
  candidates <- sum(fit$penalty$factors > 0)
  most <- min(candidates, rows %/% 2 - 3 - sum(fit$penalty$factors == 0))
  if (most < 1) {
    abort("rows", "{rows} rows are too few to split in half and test.")
  }
  own <- if (length(fit$lambda) == 1) {
    fit$n_features
  } else {
    floor(sqrt(0.8 * candidates))
  }
  k <- k %||% min(max(own, 1), most)
  check_number(k, 1, most, whole = TRUE)
  k
}

# For each half of one split: the features chosen without it, and their p-values
# on it, adjusted for their number.
test_split <- function(fit, block, k, vcov, groups, table) {
  folds <- if (table) {
    deal_trials(2, block)
  } else if (is.null(groups)) {
    random_folds(2, block$rows, fold_strata(block, fit[["family"]]))
  } else {
    random_folds(2, max(groups))[groups]
  }
  block <- with_folds(block, folds)
  data <- lasso_data(fit$spec, block, fit[["family"]], 2L)
  lapply(1:2, function(half) {
    found <- core_lasso_size(data, fit$penalty, k, FALSE, half)
    check_optimality(found$path$summary[, 3])
    chosen <- c(which(fit$penalty$factors == 0), found$selected)
    if (length(chosen) == 0) {
      return(list(chosen = chosen, p = numeric()))
    }
    columns <- columns_of_features(fit, chosen)
    test <- if (is.null(fit[["family"]])) least_squares_tests else glm_tests
    p <- test(fit, block, block$folds == half, columns, vcov, groups)
    list(chosen = chosen, p = pmin(replace(p, is.na(p), 1) * length(chosen), 1))
  })
}

# The least, over quantiles from 5% up, of a quantile divided by its level; then
# a factor pays for that search.
combine_splits <- function(halves, count) {
  p <- split(
    unlist(lapply(halves, `[[`, "p"), use.names = FALSE),
    unlist(lapply(halves, `[[`, "chosen"))
  )
  combined <- vapply(
    p,
    function(values) {
      levels <- seq_along(values) / length(halves)
      min((1 - log(0.05)) * (sort(values) / levels)[levels > 0.05], 1)
    },
    0
  )
  replace(rep(1, count), as.integer(names(p)), combined)
}

# The largest correlation between a feature's columns and each feature's.
feature_correlations <- function(fit, block, feature) {
  solution <- fit$solution
  own <- columns_of_features(fit, feature)[[1]]
  centred <- core_materialise(design_view(
    fit$spec,
    block,
    own,
    solution$means[own]
  ))
  slopes <- slope_columns(fit$spec)
  view <- design_view(fit$spec, block, slopes, solution$means[slopes])
  products <- core_cross(view, weigh(centred, block$weights)) /
    solution$total_weight
  correlation <- abs(
    products / outer(solution$spreads[slopes], solution$spreads[own])
  )
  correlation[!is.finite(correlation)] <- 0
  largest <- correlation[cbind(
    seq_along(slopes),
    max.col(correlation, "first")
  )]
  replace(c(tapply(largest, feature_of_column(fit, slopes), max)), feature, 0)
}

find_stand_ins <- function(fit, block, chosen, frequency) {
  count <- length(frequency)
  share <- function(halves) {
    tabulate(c(unlist(halves), 0L), count) / max(length(halves), 1)
  }
  stand_ins <- character(count)
  for (feature in head(order(-frequency), min(30, sum(frequency >= 0.2)))) {
    present <- vapply(chosen, function(features) feature %in% features, NA)
    correlation <- feature_correlations(fit, block, feature)
    gain <- share(chosen[!present]) - share(chosen[present])
    replaces <- sum(!present) >= 5 & gain >= 0.2 & correlation >= 0.5
    found <- which(replaces | correlation >= 0.9)
    stand_ins[[feature]] <- toString(fit$penalty$names[head(
      found[order(-correlation[found])],
      5
    )])
  }
  stand_ins
}
