# A study's columns, and the likelihood with which it fits them.

# The `family`; the `limits` of its linear predictor, which let separated
# classes have a fit too; and the `dispersion`, if that is known. Classes and
# proportions always get one, however they were fitted.
study_likelihood <- function(outcome) {
  UseMethod("study_likelihood")
}

#' @export
study_likelihood.whylm_outcome <- function(outcome) {
  shares <- is.null(outcome$link) && outcome$noun == "probability"
  family <- if (shares) {
    stats::binomial()
  } else {
    outcome$family %||% stats::gaussian()
  }
  list(family = family, limits = if (family$link == "log") c(-50, 50))
}

#' @export
study_likelihood.whylm_classes <- function(outcome) {
  family <- if (is.null(outcome$link)) stats::binomial() else outcome$family
  list(
    family = family,
    limits = c(-15, if (family$link == "log") -1e-6 else 15),
    dispersion = 1
  )
}

#' @export
study_likelihood.whylm_categories <- study_likelihood.whylm_classes

is_additive <- function(study) {
  is_plain_family(study$family)
}

has_own_link <- function(outcome, family = study_likelihood(outcome)$family) {
  family$link == (outcome$link %||% "identity")
}

# Whether the study's columns are the model's own, and its coefficients too.
study_columns <- function(record) {
  UseMethod("study_columns")
}

#' @export
study_columns.whylm_record <- function(record) {
  list(has_own_columns = FALSE, has_own_coefficients = FALSE)
}

#' @export
study_columns.whylm_linear <- function(record) {
  list(
    has_own_columns = TRUE,
    has_own_coefficients = has_own_link(record$outcome)
  )
}

# A model without algebra is represented by its predictions, beside the plain
# columns of its inputs.
stand_in_column <- function(record, block, own) {
  UseMethod("stand_in_column")
}

#' @export
stand_in_column.whylm_linear <- function(record, block, own) {
  NULL
}

#' @export
stand_in_column.whylm_record <- function(record, block, own) {
  stand_in_values(record$outcome, record, block, own)
}

stand_in_values <- function(outcome, record, block, own) {
  UseMethod("stand_in_values")
}

#' @export
stand_in_values.whylm_outcome <- function(outcome, record, block, own) {
  predictions <- block$prediction %||% stand_in_predictions(record)[own]
  if (identical(outcome$link, "log")) {
    return(log(pmax(predictions, 1e-8)))
  }
  if (study_likelihood(outcome)$family$family != "binomial") {
    return(predictions)
  }
  stats::qlogis(pmin(pmax(as_share(outcome, predictions), 0.005), 0.995))
}

block_design <- function(study, block, own = NULL) {
  design <- study$design
  block <- with_group_codes(block, design)
  view <- kept_view(design$spec, block, design$solution)
  if (has_effects(design)) {
    # Within the effects, one row's fault would show in all of its group.
    view$absorbed <- NULL
    view$shift <- design$solution$means[design$solution$kept]
  }
  x <- cbind(
    core_materialise(view),
    if (has_effects(design)) effect_columns(design, block),
    stand_in_column(study$record, block, own),
    deparse.level = 0
  )
  y <- as_share(study$outcome, block$y %||% rep(NA_real_, block$rows))
  own_link <- has_own_link(study$outcome, study$family)
  list(
    x = if (isTRUE(study$columns)) x else x[, study$columns, drop = FALSE],
    y = replace(y, is.infinite(y), NA),
    offset = (if (own_link) block$offset) %||% numeric(block$rows)
  )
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

# A flexible model has learnt its own rows. For a rigid one, the differences
# among its folds would blur what its predictions add to the plain columns.
stand_in_predictions <- function(record) {
  if (!is.null(record$fit[["joint"]])) {
    predict_rows(record$fit)$prediction
  } else if (!is.null(record$fit[["mixed"]])) {
    robust_group_predictions(record)
  } else {
    record$block$y - record$errors
  }
}

# A wild response spoils the predictions for the rest of its group, which would
# then be blamed. So the worst rows are put where they are predicted, in turn.
robust_group_predictions <- function(record) {
  fit <- record$fit
  errors <- record$errors
  block <- record$block
  for (turn in 1:4) {
    sizes <- abs(weigh_by_root(errors, block$weights))
    worst <- max(sizes, 0, na.rm = TRUE)
    wild <- which(sizes > max(0.8 * worst, wild_group_miss * robust_sd(sizes)))
    moved <- replace(block$y, wild, block$y[wild] - errors[wild])
    moved <- amend_block(block, y = moved)
    again <- if (length(wild) > 0) {
      unless_refused(mixed_fields(
        fold_block(moved),
        moved,
        fit$spec,
        fit$call,
        fit$REML
      ))
    }
    if (is.null(again)) {
      break
    }
    block <- moved
    fit[names(again)] <- again
    errors <- held_out(fit, block, record$validation)$errors
  }
  block$y - errors
}

# In robust standard deviations.
wild_group_miss <- 10
