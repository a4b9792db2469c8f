#' Tidy a fit
#'
#' Tables with the column names that broom gives an `lm`. Standard errors, tests
#' and intervals follow the fit's covariance. Under CR2, `tidy()` adds `df`.
#'
#' @param x A fit from [fit_ols()].
#' @param conf.int `TRUE` or `FALSE`: add confidence intervals?
#' @param conf.level A number between 0 and 1.
#' @param exponentiate `TRUE` or `FALSE`: exponentiate estimates and intervals,
#'   as suits a logged response or a log or logit link?
#' @param data The training data. The default is the model frame.
#' @param newdata A data frame of other rows to predict.
#' @param se_fit `TRUE` or `FALSE`: add standard errors of the predictions?
#' @inheritParams predict.whylm_ols
#' @inheritParams vcov.whylm_ols
#' @param ... Must be empty.
#' @return A tibble: a row per coefficient from `tidy()`, one row from
#'   `glance()`, and a row per row of data from `augment()`.
#' @examples
#' fit <- fit_ols(mpg ~ wt + hp, mtcars)
#' tidy(fit, conf.int = TRUE)
#' glance(fit)
#' head(augment(fit))
#' @export
tidy.whylm_ols <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  exponentiate = FALSE,
  vcov = NULL,
  ...
) {
  check_dots_from_user(...)
  check_flag(conf.int)
  check_flag(exponentiate)
  check_probability(conf.level)
  table <- coefficient_table(with_vcov(x, vcov), if (conf.int) conf.level)
  tidy_coefficients(table, x$spec$names, exponentiate)
}

tidy_coefficients <- function(table, terms, exponentiate) {
  if (exponentiate) {
    scaled <- intersect(c("estimate", "lower", "upper"), names(table))
    table[scaled] <- lapply(table[scaled], exp)
  }
  names(table) <- c(
    estimate = "estimate",
    std_error = "std.error",
    statistic = "statistic",
    p_value = "p.value",
    lower = "conf.low",
    upper = "conf.high",
    df = "df"
  )[names(table)]
  new_tibble(c(list(term = terms), lapply(table, unname)))
}

#' @rdname tidy.whylm_ols
#' @export
glance.whylm_ols <- function(x, ...) {
  check_dots_from_user(...)
  statistics <- fit_statistics(x)
  f <- statistics$fstatistic %||% c(NA_real_, NA_real_)
  new_tibble(list(
    r.squared = statistics$r.squared,
    adj.r.squared = statistics$adj.r.squared,
    sigma = stats::sigma(x),
    statistic = f[[1]],
    p.value = statistics$f_p_value,
    df = f[[2]],
    logLik = statistics$log_lik,
    AIC = statistics$aic,
    BIC = statistics$bic,
    deviance = x$solution$sse,
    df.residual = x$solution$df,
    nobs = x$solution$n
  ))
}

# The data's columns, then the new ones. Row names become a column.
augmented <- function(data, columns) {
  row_names <- attr(data, "row.names")
  named <- !identical(
    as.character(row_names),
    as.character(seq_along(row_names))
  )
  own <- as.list(data)[setdiff(names(data), names(columns))]
  new_tibble(c(
    if (named) list(.rownames = as.character(row_names)),
    own,
    lapply(columns, function(x) if (is.factor(x)) unname(x) else as.vector(x))
  ))
}

# The residuals of new rows, as a list that is empty if they have no response.
new_residuals <- function(fit, newdata, fitted) {
  block <- new_rows(fit$spec, newdata, "optional")
  if (!is.null(block$y)) list(.resid = pad_rows(block$y, block) - fitted)
}

# For each row of `data`, the model frame's row, if any.
frame_rows_of <- function(fit, data) {
  block <- frame_block(fit, "`augment()` without `newdata`")
  rows <- if (nrow(data) == block$rows) {
    block$positions
  } else {
    locate_rows(fit, block, data)
  }
  if (is.null(rows)) {
    abort(
      "data_changed",
      "{.arg data} does not hold the training rows.",
      i = "Give other rows as {.arg newdata}."
    )
  }
  match(seq_len(nrow(data)), locate_rows(fit, block, data) %||% rows)
}

#' @rdname tidy.whylm_ols
#' @export
augment.whylm_ols <- function(
  x,
  data = NULL,
  newdata = NULL,
  se_fit = FALSE,
  interval = "none",
  conf.level = 0.95,
  ...
) {
  check_dots_from_user(...)
  x$na.action <- NULL
  found <- predict(
    x,
    newdata,
    se.fit = se_fit,
    interval = interval,
    level = conf.level
  )
  fit <- as.matrix(if (se_fit) found$fit else found)
  columns <- c(
    list(.fitted = fit[, 1]),
    if (ncol(fit) == 3) list(.lower = fit[, 2], .upper = fit[, 3]),
    if (se_fit) list(.se.fit = found$se.fit)
  )
  if (!is.null(newdata)) {
    columns <- c(columns, new_residuals(x, newdata, fit[, 1]))
    return(augmented(matrix_as_data(x$spec, newdata), columns))
  }
  data <- as_model_data(data %||% x$model)
  influence <- quick_influence(x)
  at <- match(names(x$residuals), names(influence$hat))
  columns <- c(
    columns,
    list(
      .resid = x$residuals,
      .hat = replace(influence$hat[at], is.na(at), 0),
      .sigma = influence$sigma[at],
      .cooksd = cooks.distance(x, influence)[at],
      .std.resid = rstandard(x, influence)[at]
    )
  )
  augmented(data, lapply(columns, `[`, frame_rows_of(x, data)))
}

#' @rdname coef.whylm_lasso
#' @export
tidy.whylm_lasso <- function(x, lambda = NULL, k = NULL, ...) {
  check_dots_from_user(...)
  fit <- at_lambda(x, lambda, k)
  coefficients <- coef(fit)
  cells <- which(coefficients != 0, arr.ind = TRUE)
  new_tibble(list(
    term = rownames(coefficients)[cells[, 1]],
    estimate = coefficients[cells],
    lambda = fit$lambda[cells[, 2]]
  ))
}

#' @rdname coef.whylm_lasso
#' @export
glance.whylm_lasso <- function(x, lambda = NULL, k = NULL, ...) {
  check_dots_from_user(...)
  table <- as.data.frame(at_lambda(x, lambda, k))
  names(table)[names(table) == "r_squared"] <- "r.squared"
  names(table)[names(table) == "explained_deviance"] <- "dev.ratio"
  new_tibble(c(table, list(nobs = rep(nobs(x), nrow(table)))))
}

#' @rdname coef.whylm_lasso
#' @export
augment.whylm_lasso <- function(
  x,
  newdata = NULL,
  lambda = NULL,
  k = NULL,
  ...
) {
  check_dots_from_user(...)
  fit <- one_solution(x, lambda, k)
  fit$na.action <- NULL
  fitted <- predict(fit, newdata)
  if (is.null(newdata)) {
    return(augmented(
      fit$model,
      list(.fitted = fitted, .resid = residuals(fit, type = "response"))
    ))
  }
  augmented(
    matrix_as_data(fit$spec, newdata),
    c(list(.fitted = fitted), new_residuals(fit, newdata, fitted))
  )
}

#' @export
augment.whylm_mended <- function(x, data = NULL, newdata = NULL, ...) {
  rows <- lapply(list(data = data, newdata = newdata), prepared_rows, fit = x)
  do.call(
    augment,
    c(list(without_preparation(x)), without_nulls(rows), list(...))
  )
}
