#' For whom does the model fail?
#'
#' Searches for rules of up to three conditions, on any column of the data, that
#' pick out rows where the model does badly.
#'
#' * In a **biased** slice the errors lean one way. The model lacks something,
#'   and a term for that slice would help.
#' * In a **hard** slice they are over a tenth larger than elsewhere, and stay
#'   large once any bias is removed. Predictions there deserve less trust. With
#'   two classes, it means more mistakes than other rows with such predictions
#'   have.
#'
#' Each slice is found and tested after those above it are given a mean of
#' their own, which merges near-duplicates. A rule says where the model fails
#' and not why, and a correlated column might describe the same rows.
#'
#' @section Error control:
#' If the model has no such fault, the chance of reporting any slice is at most
#' about `alpha`, shared between the two kinds. The whole search is repeated on
#' wild bootstrap samples, which allows for unequal variances, and for clusters
#' or serial correlation if the fit's `vcov` does. For large data, up to 100,000
#' rows propose rules and up to 200,000 others test them. Finding nothing is
#' weak evidence when there are few rows. Of a source such as [chunks()], a
#' sample is searched, and each slice is then measured on all the rows.
#'
#' @inheritParams why
#' @param newdata A data frame that includes the response. The default is the
#'   training data, with the columns that the model does not use. A column that
#'   looks like a leak of the response is left out, as are any past the first
#'   100. To keep another column out, give the training data without it. Rows
#'   that cannot be scored, as with an unseen level, are left out and counted.
#' @param alpha A number between 0 and 1: the family-wise error rate.
#' @param min_size A whole number: the fewest rows in a slice.
#' @param conditions 1, 2 or 3: the most conditions in a rule.
#' @param seed A whole number for the bootstrap. Your own random numbers are not
#'   affected.
#' @return A data frame with a row per slice: `rule` (R code, as for
#'   [subset()]), `kind`, `n`, `mean_error` (truth less prediction), `net_error`
#'   (the same, once the biased slices above have means of their own), `rmse`,
#'   `rmse_elsewhere` and `p_adjusted`. A model with a family also gets the
#'   `observed` and `predicted` means, and what they are `of`, such as `"rate"`.
#'   Several classes are each searched against the rest, and share `alpha`. A
#'   slice then has the `class` that these figures are of, and the one that it
#'   is `confused_with` there.
#' @examples
#' fit <- fit_ols(disease ~ age + sex + cp + thalach + oldpeak, heart)
#' found <- find_slices(fit)
#' found
#' plot(found)
#' @export
find_slices <- function(
  fit,
  newdata = NULL,
  alpha = 0.05,
  min_size = 20,
  conditions = 3,
  seed = 1
) {
  check_number(alpha, 0.001, 0.5)
  check_number(min_size, 5, .Machine$integer.max, whole = TRUE)
  check_number(conditions, 1, 3, whole = TRUE)
  check_number(seed, 0, .Machine$integer.max, whole = TRUE)
  model <- sampled_model(
    fit,
    size = if (is.null(newdata)) sliced_sample else usual_sample
  )
  # New rows are scored by the whole fit, and a source's own are sampled.
  record_for <- if (is.null(newdata)) prediction_record else studied_record
  record <- algebra_of(record_for(model, "`find_slices()`"))
  check_has_noise(record, "`find_slices()`")
  prepared <- prepared_rows(record$fit, newdata)
  settings <- mget(c("alpha", "min_size", "conditions", "seed"))
  if (is.null(newdata)) {
    return(measured_slices(outcome_slices(record, NULL, NULL, settings), model))
  }
  if (is_training_data(record, prepared)) {
    return(outcome_slices(record, NULL, newdata, settings))
  }
  block <- predict_rows(record$model, prepared, "required")
  # Rules are for the columns as the user has them.
  data <- if (!identical(prepared, newdata)) newdata
  outcome_slices(record, block, data, settings)
}

# The failing slices of a `block` of new rows, or of the record's own.
outcome_slices <- function(record, block, data, settings) {
  UseMethod("outcome_slices", record$outcome)
}

#' @export
outcome_slices.whylm_outcome <- function(record, block, data, settings) {
  rows <- if (is.null(block)) {
    training_errors(record, record_data(record, data))
  } else {
    new_errors(record, block, data)
  }
  failing_slices(rlang::exec(search_errors, record, rows, !!!settings))
}

is_training_data <- function(record, data) {
  fit <- record$model
  data <- as_newdata(fit$spec, data)
  block <- frame_block(fit)
  nrow(data) <= block$rows + length(fit$na.action) &&
    all(record$spec$uses[[1]] %in% names(data)) &&
    !is.null(locate_rows(fit, block, data))
}

training_errors <- function(record, data) {
  list(
    block = record$block,
    observed = record$observed,
    data = data,
    note = attr(data, "note"),
    errors = record$residuals,
    groups = record$groups,
    weights = record$weights %||% rep(1, record$block$rows),
    inflation = 1 / pmax(1 - record$leverages, 1e-3),
    meat = own_error_meat(record)
  )
}

# `data` has the columns to search, if not the block's own.
new_errors <- function(record, block, data = NULL) {
  errors <- block$y - block$prediction
  weights <- new_row_weights(record$fit, block, quiet = TRUE) %||%
    rep(1, block$rows)
  unscored <- length(block$all_names) - sum(is.finite(errors) & !is.na(weights))
  working <- linearised(record, block$prediction, errors, weights)
  used <- which(is.finite(working$errors) & working$weights > 0)
  block <- take_block_rows(block, used)
  observed <- NULL
  if (!is.null(record[["observed"]])) {
    observed <- list(y = block$y, weights = weights[used])
    block <- amend_block(block, y = (working$linear + working$errors)[used])
  }
  groups <- new_row_groups(record$fit, block)
  data <- block_data(amend_block(block, data = data %||% block$data))
  list(
    block = block,
    observed = observed,
    data = data,
    note = if (unscored > 0) {
      paste(
        count_of(unscored, "row"),
        "could not be scored, for an unseen level or a missing or infinite
         value. check_data() says which."
      )
    },
    errors = working$errors[used],
    weights = working$weights[used],
    inflation = rep(1, block$rows),
    groups = groups,
    meat = fit_error_meat(record)
  )
}

search_errors <- function(
  record,
  rows,
  alpha = 0.05,
  min_size = 20,
  conditions = 3,
  seed = 1
) {
  spec <- record$spec
  unused <- unused_columns(record, rows$data, observed_rows(rows)$y)
  used <- Filter(
    is_plain_column,
    .subset(rows$data, intersect(predictor_inputs(spec), names(rows$data)))
  )
  rows$data <- head(
    c(used, unused$columns[setdiff(names(unused$columns), unused$leaks)]),
    100
  )
  settings <- list(
    level = alpha / 2,
    fewest_rows = min_size,
    most_conditions = conditions
  )
  searchable <- rows$block$rows >= 2 * min_size
  net <- if (searchable) errors_to_search(record, rows)
  found <- if (searchable) {
    with_own_seed(
      seed,
      search_both_kinds(record, utils::modifyList(rows, net), settings)
    )
  }
  new_slices(
    record,
    found,
    rows,
    c(
      record$note,
      rows$note,
      net$note,
      describe_class_sought(record$outcome),
      describe_leaks(unused$leaks),
      if (!searchable) {
        paste("A search needs", 2 * min_size, "rows, or a lower min_size.")
      }
    )
  )
}

search_both_kinds <- function(record, rows, settings) {
  roots <- sqrt(rows$weights)
  biased <- search_kind(
    rows,
    list(
      residuals = rows$errors * roots,
      roots = roots,
      inflation = rows$inflation,
      meat = rows$meat,
      absorbed = rows$absorbed,
      skewed = !is.null(record$outcome$link),
      rank = length(record$solution$kept),
      basis = function(at) {
        whiten(record, take_block_rows(rows$block, at)) * roots[at]
      }
    ),
    c(settings, one_sided = FALSE, most_share = 0.5)
  )
  hard <- search_kind(
    rows,
    loss_problem(record, rows, biased),
    c(settings, one_sided = TRUE, most_share = 0.9)
  )
  c(lapply(biased, c, kind = "biased"), lapply(hard, c, kind = "hard"))
}

# Losses, less what is usual, once the biased slices have means of their own.
loss_problem <- function(record, rows, biased) {
  count <- rows$block$rows
  roots <- sqrt(rows$weights)
  sets <- lapply(biased, function(slice) {
    rule_rows(slice$rule, rows$data, count)
  })
  errors <- errors_without(record, rows, sets)
  losses <- row_losses(
    record$outcome,
    observed_rows(rows)$y,
    net_errors(record, errors, rows),
    sqrt(rows$observed$weights %||% rows$weights),
    rows$inflation
  )
  q <- orthonormal(losses$usual)
  list(
    residuals = c(remove_fitted(q, losses$loss)) *
      !is_rounding_error(errors * roots, rows$errors * roots),
    roots = rep(1, count),
    rank = ncol(q),
    inflation = rep(1, count),
    basis = function(at) q[at, , drop = FALSE]
  )
}
