# What a slice search must allow for in a model's own error.

# The covariance of the fit's error, in the coordinates of the record's columns.
# Without algebra, it is taken to be a linear model's on as many training rows.
fit_error_meat <- function(record) {
  UseMethod("fit_error_meat")
}

#' @export
fit_error_meat.whylm_record <- function(record) {
  variance <- record$sse / (record$fit[["trained_on"]] %||% record$df)
  diag(variance, length(record$solution$kept))
}

#' @export
fit_error_meat.whylm_linear <- function(record) {
  covariance <- record$fit$covariance
  covariance$meat %||% diag(covariance$sigma2, length(record$solution$kept))
}

# The same in the record's own rows. A linear model's residuals are free of it.
own_error_meat <- function(record) {
  UseMethod("own_error_meat")
}

#' @export
own_error_meat.whylm_record <- function(record) {
  fit_error_meat(record)
}

#' @export
own_error_meat.whylm_linear <- function(record) {
  NULL
}

# Each input's part in the predictions, as far as plain columns can tell.
prediction_parts <- function(record, block) {
  features <- feature_columns_in_use(record)
  slopes <- regress_on_base(record_base(record), record_predictions(record))
  view <- kept_view(record$spec, block, record$solution)
  parts <- core_multiply(view, feature_coefficients(features, c(slopes)))
  `colnames<-`(parts, names(features))
}

# The positions, among the kept columns, of each input's columns.
feature_columns_in_use <- function(record) {
  spec <- record$spec
  term <- spec$assign[record$solution$kept]
  columns <- split(which(term > 0), term[term > 0])
  setNames(columns, unquote(labels(spec$terms))[as.integer(names(columns))])
}

# Forests and penalised models shrink one effect more than another, by up to
# about this share. A larger fault is left for the search.
most_shrinkage <- 0.5

# The errors to search, and the columns `absorbed` from them. A model that is
# not least squares may be too high, low, timid or bold throughout, which every
# large slice would show.
errors_to_search <- function(record, rows) {
  UseMethod("errors_to_search")
}

#' @export
errors_to_search.whylm_linear <- function(record, rows) {
  list(errors = rows$errors)
}

#' @export
errors_to_search.whylm_record <- function(record, rows) {
  errors <- rows$errors
  parts <- prediction_parts(record, rows$block)
  overall <- cbind(rows$block$y - errors)
  faults <- NULL
  if (ncol(parts) %in% seq_len(length(errors) %/% 10)) {
    slopes <- function(x) {
      coefficient_table(fit_ols(x, rows$errors, vcov = "HC1", intercept = TRUE))
    }
    table <- slopes(parts)
    shares <- zero_dropped(table$estimate)[-1]
    common <- zero_dropped(slopes(overall)$estimate)[[2]]
    beyond <- abs(shares - common) > most_shrinkage
    bounds <- common + sign(shares - common) * most_shrinkage
    errors <- errors - core_multiply(parts, beyond * bounds)
    overall <- cbind(
      overall - core_multiply(parts, beyond + 0),
      parts[, !beyond]
    )
    clear <- which(table$p_value[-1] < 0.001)
    faults <- sprintf(
      "the effect of %s is too %s",
      colnames(parts)[clear],
      ifelse(shares[clear] > 0, "weak", "strong")
    )
  }
  bias <- mean(rows$errors)
  if (abs(bias) > 3.3 * stats::sd(rows$errors) / sqrt(length(errors))) {
    side <- if (bias > 0) "too low" else "too high"
    faults <- c(
      paste("predictions are", format_number(abs(bias)), side),
      faults
    )
  }
  overall <- orthonormal(cbind(1, apply(overall, 2, standardise)))
  list(
    errors = c(remove_fitted(overall, errors)),
    absorbed = overall,
    note = c(
      if (length(faults) > 0) paste0("Over all rows, ", and_list(faults), "."),
      "This works from predictions alone. Slices are sought net of any overall
       shift or shrinkage, and the model's own sampling error is approximated."
    )
  )
}
