# Printing and tidying a fit with several linear predictors.

#' @export
print.whylm_family <- function(x, ...) {
  cat_sentence("Family: %s, with the %s link.", x$core, x$link)
  invisible(x)
}

cat_scale <- function(name, estimate, error, digits) {
  cat_lines(paste0(
    capitalise(name),
    ": ",
    format_number(estimate, digits),
    if (isTRUE(error > 0)) {
      paste0(" (standard error ", format_number(error, digits), ")")
    }
  ))
}

cat_joint_scale <- function(scale, digits) {
  if (!is.null(scale)) {
    cat_scale(rownames(scale), scale[[1]], scale[[2]], digits)
  }
}

#' @export
print.whylm_joint <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  ...
) {
  cat_call(x$call)
  cat_wrapped(describe_joint(x))
  cat_lines("", "Coefficients:")
  shown <- setNames(format(coef(x), digits = digits), unquote(names(coef(x))))
  if (x$family$family == "multinomial") {
    names <- list(unquote(x$spec$names), levels(x$spec$categories)[-1])
    shown <- matrix(shown, ncol = length(names[[2]]), dimnames = names)
  }
  print(
    shown,
    quote = FALSE,
    right = TRUE,
    print.gap = 2,
    width = output_width()
  )
  cat_lines("")
  cat_joint_scale(joint_scale(x), digits)
  cat_lines(sprintf("Log-likelihood: %.2f,  AIC: %.2f", -x$deviance / 2, x$aic))
  cat_dependencies(joint_dependencies(x), "drop")
  cat_notes(squish(describe_joint_limits(x)))
  invisible(x)
}

#' @export
print.summary.whylm_joint <- function(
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
  cat_joint_scale(x[["scale"]], digits)
  cat_lines(sprintf(
    "Log-likelihood: %.2f,  AIC: %.2f,  BIC: %.2f,  on %s",
    x$log_lik,
    x$aic,
    x$bic,
    count_of(x$nobs, "row")
  ))
  cat_omitted(x$omitted)
  test <- x[["proportional_odds"]]
  if (!is.null(test)) {
    cat_sentence(
      "Test of proportional odds: chi-squared %s on %s DF, %s",
      format_number(test[1, "statistic"], digits),
      test[1, "df"],
      format_p_clause(test[1, "p_value"])
    )
  }
  cat_summary_end(x)
  invisible(x)
}

#' @rdname summary.whylm_joint
#' @export
tidy.whylm_joint <- function(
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
  table <- joint_table(fit_fields(with_vcov(x, vcov)), conf.level)
  table[if (!conf.int) c("lower", "upper")] <- NULL
  tidy_coefficients(table, names(coef(x)), exponentiate)
}

#' @rdname summary.whylm_joint
#' @export
glance.whylm_joint <- function(x, ...) {
  check_dots_from_user(...)
  log_lik <- logLik(x)
  fields <- fit_fields(x)
  new_tibble(c(
    fields[intersect(c("theta", "shape", "sigma"), names(fields))],
    list(
      logLik = as.vector(log_lik),
      AIC = x$aic,
      BIC = stats::BIC(log_lik),
      deviance = x$deviance,
      df.residual = x$df.residual,
      nobs = nobs(x)
    )
  ))
}

#' @rdname summary.whylm_joint
#' @export
augment.whylm_joint <- function(x, data = NULL, newdata = NULL, ...) {
  check_dots_from_user(...)
  x$na.action <- NULL
  means <- predict(x, newdata, "response")
  columns <- if (is.matrix(means)) {
    each <- setNames(asplit(means, 2), paste0(".prob_", colnames(means)))
    c(list(.fitted = predict(x, newdata, "class")), each)
  } else if (is.null(newdata)) {
    list(.fitted = means, .resid = residuals(x))
  } else {
    c(list(.fitted = means), new_residuals(x, newdata, means))
  }
  if (!is.null(newdata)) {
    return(augmented(matrix_as_data(x$spec, newdata), columns))
  }
  data <- as_model_data(data %||% x$model)
  augmented(data, lapply(columns, `[`, frame_rows_of(x, data)))
}

#' @rawNamespace S3method(as.data.frame, summary.whylm_joint,
#'   as.data.frame.summary.whylm_ols)
#' @rawNamespace S3method(as.data.frame, whylm_joint, as.data.frame.whylm_ols)
NULL

#' @export
plot.whylm_joint <- function(x, ...) {
  plot(diagnose(x), ...)
}
