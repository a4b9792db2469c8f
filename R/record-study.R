# A study is a record's rows, and any new ones, in a form that can be mended.
#
# It has the plain columns of the `data`, and the model's own as `x`, `y` and
# `offset`. For each row: `own`, its place in the record, and `fresh`, its place
# in the block of new rows; whether it is in the `sampled` part, which fits are
# made from; whether it is `live`, and not set aside as faulty; and whether a
# finding has `settled` it, or `imputed` its response, or `removed` it. Other
# rows are judged without having a say.

# Enough rows to see a fault that costs 1% of the error.
most_sampled <- 10000

# New rows have a say once they are a sample, and not a few picked for their
# misses.
fewest_pooled <- 40

# `new` is a block of rows, and `asked` has places in the record.
new_study <- function(record, data, new = NULL, asked = NULL) {
  count <- record$block$rows
  by_offset <- has_many_levels(record)
  sample <- if (by_offset) sampled_groups(record, most_sampled)
  sample <- sample %||% sampled_rows(count)
  own <- sort(unique(c(sample, asked, extreme_rows(record, data))))
  fresh <- seq_len(new$rows %||% 0)
  columns <- lapply(data, take_rows, own)
  if (length(fresh) > 0) {
    given <- c(new$inputs, block_data(new))
    columns <- Map(stack_column, columns, given[names(columns)], new$rows)
  }
  spec <- record$spec
  plain <- names(Filter(is_plain_column, columns))
  numeric <- names(Filter(is.numeric, columns[plain]))
  response <- spec$uses[[1]]
  predictors <- setdiff(intersect(predictor_inputs(spec), plain), response)
  pooled <- fresh %in% if (new$rows %||% 0 >= fewest_pooled) thin(new$rows, 5e3)
  study <- list(
    record = record,
    whole = data,
    new = new,
    data = columns,
    own = c(own, rep(NA, length(fresh))),
    fresh = c(rep(NA, length(own)), fresh),
    sampled = c(own %in% sample, pooled),
    weights = study_weights(record, own, new),
    groups = study_groups(record, own, new),
    family = study_family(record$outcome),
    graded = record$outcome$graded,
    predictors = predictors,
    response = c(response, spec$response)[[1]],
    numeric_response = record$outcome$graded &&
      length(response) == 1 &&
      response %in% numeric,
    columns = TRUE,

    among = max(count, new$rows)
  )
  others <- c(unlist(spec$uses[spec$offsets]), head(record$candidates, 200))
  others <- setdiff(others, response)
  study$numeric <- c(
    character(),
    Filter(
      function(name) is.null(up_to_two_values(stats::na.omit(columns[[name]]))),
      intersect(c(predictors, others), numeric)
    ),
    if (study$numeric_response) response
  )
  parts <- list(
    block_design(study, take_block_rows(record$block, own), own),
    if (length(fresh) > 0) block_design(study, new)
  )
  study$x <- do.call(rbind, lapply(parts, `[[`, "x"))
  study$width <- ncol(study$x)
  study$y <- unlist(lapply(parts, `[[`, "y"))
  study$offset <- unlist(lapply(parts, `[[`, "offset"))
  study$live <- is.finite(study$y) & study$weights > 0
  study$settled <- study$imputed <- study$removed <- logical(length(study$y))
  if (by_offset) with_effects_offset(study) else study
}

# Even spacing could fall in step with a season.
sampled_rows <- function(count) {
  if (count <= most_sampled) {
    return(seq_len(count))
  }
  with_own_seed(1, sample.int(count, most_sampled, useHash = count > 1e5))
}

# The rows that a sample must not miss: the worst, and the ends of each column.
extreme_rows <- function(record, data) {
  if (record$block$rows <= most_sampled) {
    return(NULL)
  }
  inputs <- c(predictor_inputs(record$spec), record$spec$uses[[1]])
  columns <- Filter(
    function(x) is.numeric(x) && is_plain_column(x),
    c(.subset(data, intersect(inputs, names(data))), list(record$errors))
  )
  unlist(lapply(unname(columns), function(x) {
    x <- as.double(x)
    c(core_largest_values(x, 1L, 1, 25L), core_largest_values(x, 1L, -1, 25L))
  }))
}

# One column for the record's rows and then `count` new ones, which get gaps if
# they lack it or have another type.
stack_column <- function(old, new, count) {
  gaps <- take_rows(old, rep(NA_integer_, count))
  if (length(dim(old)) == 2) {
    return(attempt(rbind(old, new %||% gaps)) %||% rbind(old, gaps))
  }
  if (is.null(new) || !is_plain_column(new)) {
    c(old, gaps)
  } else if (is.factor(old) || is.character(old)) {
    values <- c(as.character(old), as.character(new))
    factor(
      values,
      union(levels(old), values),
      exclude = if (!anyNA(levels(old))) NA
    )
  } else if (is.character(new) || is.factor(new)) {
    c(old, gaps)
  } else {
    attempt(c(old, new)) %||% c(old, gaps)
  }
}

study_weights <- function(record, own, new) {
  weights <- record$weights %||% rep(1, record$block$rows)
  fresh <- if (!is.null(new)) {
    new_row_weights(record$fit, new, quiet = TRUE) %||% rep(NA, new$rows)
  }
  c(weights[own], replace(fresh, is.na(fresh), mean(weights)))
}

study_groups <- function(record, own, new) {
  if (!is.null(record$groups)) {
    fresh <- if (!is.null(new)) {
      new_row_groups(record$fit, new) %||% seq_len(new$rows)
    }
    codes <- c(record$groups[own], -as.integer(fresh))
    match(codes, unique(codes))
  }
}

# Two classes and proportions are always studied through a link, however they
# were fitted.
study_family <- function(outcome) {
  if (is_straight_share(outcome)) {
    stats::binomial()
  } else {
    outcome$family %||% stats::gaussian()
  }
}

is_straight_share <- function(outcome) {
  is.null(outcome$link) && (!outcome$graded || outcome$noun == "probability")
}

is_additive <- function(study) {
  study$family$family == "gaussian" && study$family$link == "identity"
}

# A model without algebra is represented by its predictions, beside the plain
# columns of its inputs.
block_design <- function(study, block, own = NULL) {
  record <- study$record
  view <- kept_view(record$spec, block, record$solution)
  x <- if (has_effects(record)) {
    # Within the effects, one row's fault would show in all of its group.
    view$absorbed <- NULL
    view$shift <- record$solution$means[record$solution$kept]
    cbind(core_materialise(view), effect_columns(record, block))
  } else {
    core_materialise(view)
  }
  if (!record$has_algebra) {
    predictions <- block$prediction %||% (record$block$y - record$errors)[own]
    if (!study$graded || record$outcome$noun == "probability") {
      shares <- as_share(record$outcome, predictions)
      predictions <- stats::qlogis(pmin(pmax(shares, 0.005), 0.995))
    }
    x <- cbind(x, predictions, deparse.level = 0)
  }
  y <- as_share(record$outcome, block$y %||% rep(NA_real_, block$rows))
  linear <- !is_straight_share(record$outcome)
  list(
    x = x[, study$columns, drop = FALSE],
    y = replace(y, is.infinite(y), NA),
    offset = (if (linear) block$offset) %||% numeric(block$rows)
  )
}

# Two classes count as 0 and 1.
as_share <- function(outcome, y) {
  if (outcome$graded) y else (y - outcome$values[[1]]) / diff(outcome$values)
}

# The design of some `rows` if they had other `values`, a list of columns. It is
# NA where the model cannot read them.
changed_design <- function(study, rows, values) {
  spec <- study$record$spec
  data <- lapply(study$data, take_rows, rows)
  data[names(values)] <- values
  block <- unless_refused(predict_rows(
    study$record$fit,
    new_data_frame(data),
    if (study$response %in% names(values)) "optional" else "none"
  ))
  if (is.null(block) || block$rows == 0) {
    gaps <- rep(NA_real_, length(rows))
    return(list(x = study$x[rows, , drop = FALSE], y = gaps, offset = gaps))
  }
  design <- lapply(block_design(study, block), pad_rows, block)
  design$offset <- design$offset + (study$effects_offset[rows] %||% 0)
  if (is.null(block$y)) {
    design$y <- study$y[rows]
  }
  if (!all(spec$row_wise[spec$offsets])) {
    design$offset <- study$offset[rows]
  }
  unread <- is.na(design$offset)
  design$y[unread] <- NA
  design$x[unread, ] <- 0
  design
}

# A `repair` has `rows`, and for them new `values` of some columns, or a new
# `y`. Rows with gaps, or with neither, are set aside. It may `drop` a
# predictor.
mend_study <- function(study, repair) {
  rows <- repair$rows
  study$settled[rows] <- TRUE
  study$removed[rows] <- isTRUE(repair$remove) && !isTRUE(repair$doubted)
  if (!is.null(repair$drop)) {
    return(without_predictor(study, repair$drop))
  }
  if (!is.null(repair[["y"]])) {
    study$y[rows] <- repair$y
    study$imputed[rows] <- TRUE
    return(study)
  }
  if (length(repair$values) == 0 || anyNA(repair$values, recursive = TRUE)) {
    study$live[rows] <- FALSE
  } else {
    design <- changed_design(study, rows, repair$values)
    study$x[rows, ] <- design$x
    study$y[rows] <- design$y
    study$offset[rows] <- replace(design$offset, is.na(design$offset), 0)
    study$live[rows] <- study$live[rows] & is.finite(design$y)
  }
  for (name in names(repair$values)) {
    study$data[[name]][rows] <- repair$values[[name]]
  }
  study
}

without_predictor <- function(study, name) {
  record <- study$record
  owned <- record$solution$kept %in%
    feature_columns(record$spec, "variable")[[name]]
  all <- if (isTRUE(study$columns)) rep(TRUE, study$width) else study$columns
  kept <- all & c(!owned, rep(record$has_algebra, length(all) - length(owned)))
  study$x <- study$x[, kept[all], drop = FALSE]
  study$columns <- kept
  study$predictors <- setdiff(study$predictors, name)
  study$numeric <- setdiff(study$numeric, name)
  study
}

# The rows that fits are made from.
fitting_rows <- function(study) {
  study$sampled & study$live
}

study_row_names <- function(study, rows) {
  names <- as.character(study$record$block$row_names[study$own[rows]])
  fresh <- study$fresh[rows]
  names[!is.na(fresh)] <- study$new$row_names[fresh[!is.na(fresh)]]
  names
}

# The data frame that the fit was given, and where the record's rows are in it.
source_of <- function(record) {
  found <- model_rows(record$fit)
  if (!found$stored) {
    list(
      data = found$data,
      rows = take_rows(found$fitted, record$block$counted)
    )
  }
}
