#' Is this data like the training data?
#'
#' Looks for reasons to distrust predictions for `newdata`, without needing its
#' response. Data that passes can still follow another relationship; with the
#' response, [evaluate()] and [find_slices()] test that.
#'
#' Each finding has one of these as its `problem`:
#'
#' * `"absent column"`, `"wrong type"`: the column cannot be read, so no row can
#'   be scored.
#' * `"missing"`, `"infinite"`, `"unseen level"`, `"not estimable"`: those rows
#'   cannot be scored.
#' * `"unscored rows differ"`: results for the other rows do not speak for them.
#' * `"missing-value code"`, `"typo"`, `"swapped"`, `"units"`, `"total row"`,
#'   `"duplicates"`, `"label"`: faults of the data, for which [audit()] gives
#'   the code that mends them. A response, if there is one, helps to find them.
#' * `"out of range"`: outside the training range.
#' * `"thin level"`: the level had under 5 training rows, or under 10 and 2%.
#' * `"high leverage"`: the combination of values is more remote than any
#'   training row's, and twice as remote as 99% of them.
#' * `"shift"`: the variable moves the mean prediction by over 0.1 standard
#'   deviations of the response.
#'
#' @inheritParams why
#' @param newdata A data frame. The default is the training rows, in which
#'   faults and thin levels are still worth finding.
#' @return A data frame with a row per finding and the columns `variable`,
#'   `problem`, `n` (the rows affected) and `detail`. The attribute `"shift"`
#'   splits the change in the mean prediction exactly among the variables, on
#'   the scale of the link if there is one.
#' @examples
#' fit <- fit_ols(disease ~ age + chol + restecg, heart)
#' elsewhere <- transform(heart[1:60, ], age = age + 15)
#' elsewhere$chol[1:20] <- 0
#' found <- check_data(fit, elsewhere)
#' found
#' plot(found)
#' @export
check_data <- function(fit, newdata = NULL) {
  record <- prediction_record(fit, "`check_data()`")
  spec <- record$spec
  omitted <- if (is.null(newdata)) length(record$fit$na.action) else 0
  given <- prepared_rows(record$fit, newdata)
  newdata <- as_newdata(spec, given %||% training_data(record$fit))
  findings <- unreadable_columns(spec, newdata)
  scored <- 0
  shift <- faults <- NULL
  if (length(findings) == 0) {
    frame <- new_frame(spec, newdata, lenient = TRUE)
    block <- predict_rows(record$fit, newdata)
    broken <- block$broken
    usable <- if (any(broken)) take_block_rows(block, !broken) else block
    scored <- usable$rows
    limit <- max(leverage_limit(record), new_leverages(record, record$block))
    shift <- prediction_shift(record, usable)
    faults <- checked_faults(record, newdata, usable$positions, is.null(given))
    findings <- c(
      variable_findings(record, frame, faults$codes),
      faults$findings,
      data_problem(
        "(all)",
        "not estimable",
        sum(broken),
        "breaks a dependency of the training columns"
      ),
      data_problem(
        "(all)",
        "high leverage",
        sum(new_leverages(record, usable) > limit),
        "an unusual combination of values"
      ),
      unscored_differences(spec, newdata, usable$positions),
      shift$findings
    )
  }
  types <- list(variable = "", problem = "", n = 0L, detail = "")
  new_result(
    Map(
      function(type, name) field_of(findings, name, type),
      types,
      names(types)
    ),
    "whylm_data_check",
    rows = nrow(newdata),
    scored = scored,
    shift = shift$means,
    rows_name = record$rows_name,
    quantity = shift$quantity %||% record_words(record)$scale,
    moved = abs(sum(shift$means)) > 1e-9 * (shift$spread %||% 0),
    notes = c(
      record$note,
      faults$note,
      predictions_note(
        record,
        "Unusual combinations of values are not looked for, and a shift is not
         split among the variables."
      ),
      if (omitted > 0) {
        paste(
          "The fit left out",
          count_of(omitted, "more row"),
          "for missing values."
        )
      }
    )
  )
}

unreadable_columns <- function(spec, newdata) {
  needed <- unique(unlist(spec$uses[c(
    spec$predictors,
    spec$offsets,
    absorbed_positions(spec)
  )]))
  join_lists(lapply(needed, function(name) {
    if (!name %in% names(newdata)) {
      return(data_problem(name, "absent column", nrow(newdata)))
    }
    tryCatch(
      {
        conform_input(by_value(newdata[[name]]), spec$prototypes[[name]], name)
        NULL
      },
      whylm_error = function(error) {
        data_problem(
          name,
          "wrong type",
          nrow(newdata),
          gsub("\\s+", " ", error$message[[1]])
        )
      }
    )
  }))
}

# The column's most different level or mean between two sets of rows.
compare_rows <- function(x, first) {
  known <- !is.na(x) & !is.infinite(x)
  first <- first[known]
  if (min(sum(first), sum(!first)) < 5) {
    return(NULL)
  }
  x <- x[known]
  levels <- if (is_categorical(x)) head(observed_levels(x), 30)
  columns <- if (is.null(levels)) {
    cbind(as.double(x))
  } else {
    outer(as.character(x), levels, `==`)
  }
  means <- rbind(
    colMeans(columns[first, , drop = FALSE]),
    colMeans(columns[!first, , drop = FALSE])
  )
  size <- abs(means[1, ] - means[2, ]) /
    pmax(apply(columns, 2, stats::sd), 1e-300)
  at <- length(size) + 1 - which.max(rev(round(size, 9)))
  shown <- if (is.null(levels)) {
    format_number(means[, at])
  } else {
    format_percent(means[, at])
  }
  list(
    size = size[[at]],
    z = size[[at]] / sqrt(1 / sum(first) + 1 / sum(!first)),
    text = sentence(
      "%s %s if scored, %s if not",
      if (is.null(levels)) "mean" else levels[[at]],
      shown[[1]],
      shown[[2]]
    )
  )
}

unscored_differences <- function(spec, newdata, scored) {
  first <- seq_len(nrow(newdata)) %in% scored
  names <- intersect(c(spec$uses[[1]], predictor_inputs(spec)), names(newdata))
  columns <- Filter(is_plain_column, lapply(.subset(newdata, names), by_value))
  limit <- stats::qnorm(0.025 / max(length(columns), 1), lower.tail = FALSE)
  join_lists(Map(
    function(x, name) {
      difference <- compare_rows(x, first)
      if (isTRUE(difference$z > limit && difference$size > 0.2)) {
        data_problem(name, "unscored rows differ", sum(!first), difference$text)
      }
    },
    columns,
    names(columns)
  ))
}

prediction_shift <- function(record, block) {
  UseMethod("prediction_shift", record$outcome)
}

#' @export
prediction_shift.whylm_outcome <- function(record, block) {
  mean_shift(
    record,
    block,
    response_sd(record$solution),
    record_words(record)$scale
  )
}

# That of the class whose mean probability moves most.
#' @export
prediction_shift.whylm_categories <- function(record, block) {
  moves <- colMeans(block$probabilities) - colMeans(record$probabilities)
  k <- c(which.max(abs(moves)), 1L)[[1]]
  own <- class_record(record, k)
  mean_shift(
    own,
    one_class_block(block, k),
    stats::sd(own$block$y),
    paste("probability of", record$outcome$labels[k])
  )
}

# `spread` is the response's, and `quantity` is what is predicted.
mean_shift <- function(record, block, spread, quantity) {
  if (block$rows == 0) {
    return(NULL)
  }
  scores <- shift_scores(record, block)
  scores <- scores[is.finite(rowSums(scores)), , drop = FALSE]
  if (nrow(scores) == 0) {
    return(NULL)
  }
  means <- colMeans(scores)
  noise <- sqrt(
    pmax(colMeans(scores^2) - means^2, 0) *
      (1 / block$rows + 1 / record$block$rows)
  )
  moved <- abs(means) > pmax(0.1 * spread, 3 * noise) & block$rows >= 10
  list(
    means = means,
    spread = spread,
    quantity = quantity,
    findings = join_lists(lapply(which(moved), function(f) {
      data_problem(
        names(means)[[f]],
        "shift",
        block$rows,
        sentence(
          "moves the mean %s by %s",
          quantity,
          format_number(means[[f]], 2)
        )
      )
    }))
  )
}

# How far each variable moves each row's prediction from the mean of the
# record's rows, in which every row counts once.
shift_scores <- function(record, block) {
  UseMethod("shift_scores")
}

#' @export
shift_scores.whylm_record <- function(record, block) {
  cbind("(all)" = block$prediction - mean(record_predictions(record)))
}

#' @export
shift_scores.whylm_linear <- function(record, block) {
  fit <- without_preparation(record$fit)
  scores <- explain(
    fit,
    new_data_frame(block$inputs, seq_len(block$rows))
  )$scores
  if (is.null(record$weights)) {
    return(scores)
  }
  sweep(scores, 2, colMeans(explain(record$fit)$scores, na.rm = TRUE))
}
