# Printing and tidying a generalised linear model.

cat_deviances <- function(x, digits) {
  if (!is.null(x[["theta"]])) {
    cat_scale("theta", x$theta, x$SE.theta, digits)
  }
  values <- format_aligned(c(x$null.deviance, x$deviance), digits + 1)
  df <- c(x$df.null, x$df.residual)
  cat_lines(paste0(
    c("    Null deviance: ", "Residual deviance: "),
    format(values, justify = "right"),
    ifelse(is.na(df), "", paste(" on", format_count(df), "degrees of freedom"))
  ))
}

cat_glm_statistics <- function(x, digits) {
  cat_deviances(x, digits)
  cat_omitted(x$omitted)
  cat_lines(paste0(
    "Dispersion: ",
    format_number(x$dispersion, digits),
    if (!is.na(x$aic)) {
      sprintf(
        ",  Log-likelihood: %.2f,  AIC: %.2f,  BIC: %.2f",
        x$log_lik,
        x$aic,
        x$bic
      )
    }
  ))
}

#' @export
print.whylm_glm <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  shown <- setNames(format(coef(x), digits = digits), unquote(x$spec$names))
  cat_call(x$call)
  cat_wrapped(describe_glm(x))
  cat_lines("", "Coefficients:")
  print(shown, quote = FALSE, print.gap = 2, width = output_width())
  cat_lines("")
  cat_deviances(x, digits)
  dependencies <- describe_dependencies(whole_fields(x))
  if (length(dependencies) > 0) {
    cat_lines("")
    cat_dependencies(dependencies, "drop")
  }
  limit <- if (identical(x[["theta"]], Inf)) squish(poisson_limit_note)
  cat_notes(c(limit, describe_separated(x)))
  invisible(x)
}

#' @export
print.summary.whylm_glm <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  signif.stars = getOption("show.signif.stars"),
  ...
) {
  cat_call(x$call)
  cat_wrapped(x$model_line)
  cat_lines("", "Coefficients:")
  cat_coefficients(x, digits, isTRUE(signif.stars))
  cat_covariance(x)
  cat_lines("")
  cat_glm_statistics(x, digits)
  cat_summary_end(x)
  invisible(x)
}

#' @rawNamespace S3method(as.data.frame, summary.whylm_glm,
#'   as.data.frame.summary.whylm_ols)
#' @rawNamespace S3method(as.data.frame, whylm_glm, as.data.frame.whylm_ols)
NULL

#' Tidy a generalised linear model
#'
#' Tables with the column names that broom gives a `glm`. Tests follow the
#' fit's covariance, and intervals are those of [confint.whylm_glm()].
#'
#' @inheritParams tidy.whylm_ols
#' @param x A fit from [fit_glm()].
#' @param exponentiate `TRUE` or `FALSE`: exponentiate estimates and intervals,
#'   to get odds ratios or rate ratios?
#' @param type.predict `"link"` or `"response"`.
#' @param type.residuals `"deviance"` or `"pearson"`.
#' @return A tibble: a row per coefficient from `tidy()`, one row from
#'   `glance()`, and a row per row of data from `augment()`.
#' @examples
#' fit <- fit_glm(disease ~ sex + oldpeak, heart)
#' tidy(fit, conf.int = TRUE, exponentiate = TRUE)
#' glance(fit)
#' head(augment(fit, type.predict = "response"))
#' @export
tidy.whylm_glm <- function(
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
  fit <- with_vcov(x, vcov)
  table <- glm_table(fit, conf.level)
  bounds <- if (conf.int) confint(fit, level = conf.level)
  table$lower <- bounds[, 1]
  table$upper <- bounds[, 2]
  tidy_coefficients(table, x$spec$names, exponentiate)
}

#' @rdname tidy.whylm_glm
#' @export
glance.whylm_glm <- function(x, ...) {
  check_dots_from_user(...)
  log_lik <- logLik(x)
  new_tibble(list(
    null.deviance = x$null.deviance,
    df.null = x$df.null,
    logLik = as.vector(log_lik),
    AIC = x$aic,
    BIC = stats::BIC(log_lik),
    deviance = x$deviance,
    df.residual = x$df.residual,
    nobs = nobs(x)
  ))
}

# nolint start: object_name_linter.
#' @rdname tidy.whylm_glm
#' @export
augment.whylm_glm <- function(
  x,
  data = NULL,
  newdata = NULL,
  type.predict = "link",
  type.residuals = "deviance",
  se_fit = FALSE,
  ...
) {
  # nolint end
  check_dots_from_user(...)
  scale <- check_choice(type.predict, c("link", "response"))
  type <- check_choice(type.residuals, c("deviance", "pearson"))
  x$na.action <- NULL
  found <- predict(x, newdata, scale, se_fit)
  columns <- if (se_fit) {
    list(.fitted = found$fit, .se.fit = found$se.fit)
  } else {
    list(.fitted = found)
  }
  if (!is.null(newdata)) {
    return(augmented(matrix_as_data(x$spec, newdata), columns))
  }
  data <- as_model_data(data %||% x$model)
  influence <- glm_influence(x)
  at <- match(names(x$residuals), names(influence$hat))
  columns <- c(
    columns,
    list(
      .resid = residuals(x, type),
      .hat = replace(influence$hat[at], is.na(at), 0),
      .sigma = influence$sigma[at],
      .cooksd = cooks.distance(x, influence)[at],
      .std.resid = rstandard(x, influence, type = type)[at]
    )
  )
  augmented(data, lapply(columns, `[`, frame_rows_of(x, data)))
}
