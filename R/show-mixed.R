# Printing and tidying a mixed model.

#' @export
print.whylm_varcorr <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  ...
) {
  table <- as.data.frame(x)
  table <- table[is.na(table$var2), ]
  correlations <- lapply(unclass(x), function(covariance) {
    values <- attr(covariance, "correlation")
    vapply(
      seq_len(nrow(values)),
      function(i) {
        paste(sprintf("%5.2f", values[i, seq_len(i - 1)]), collapse = " ")
      },
      ""
    )
  })
  correlations <- gsub("NaN", " NA", c(unlist(correlations), ""))
  columns <- list(
    Group = replace(table$grp, duplicated(table$grp), ""),
    Term = replace(table$var1, is.na(table$var1), ""),
    Variance = format_number(table$vcov, digits),
    SD = format_number(table$sdcor, digits)
  )
  columns$Correlation <- if (any(nzchar(correlations))) correlations
  cat_table(columns, left = c(1, 2, 5))
  invisible(x)
}

cat_random_effects <- function(x, digits) {
  cat_call(x$call)
  cat_sentence(
    "Linear mixed model by %s, on %s in %s.",
    if (x$REML) "REML" else "maximum likelihood",
    count_of(x$nobs, "row"),
    and_list(paste(count_of(x$groups, "level"), "of", names(x$groups)))
  )
  cat_lines("", "Random effects:")
  print(x$varcor, digits)
  cat_lines("", "Fixed effects:")
}

#' @export
print.whylm_mixed <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  ...
) {
  summary <- summary.whylm_mixed(x)
  cat_random_effects(summary, digits)
  shown <- setNames(format(coef(x), digits = digits), unquote(x$spec$names))
  print(shown, quote = FALSE, print.gap = 2, width = output_width())
  cat_summary_end(summary)
  invisible(x)
}

without_df_column <- function(summary) {
  summary$coefficients <- summary$coefficients[, -3, drop = FALSE]
  summary
}

#' @export
print.summary.whylm_mixed <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  signif.stars = getOption("show.signif.stars"),
  ...
) {
  cat_random_effects(x, digits)
  cat_coefficients(without_df_column(x), digits, isTRUE(signif.stars))
  cat_lines(
    "Tests are t on Satterthwaite's DF.",
    "",
    sprintf(
      "%s: %.2f,  AIC: %.2f,  BIC: %.2f",
      if (x$REML) "Restricted log-likelihood" else "Log-likelihood",
      x$log_lik,
      x$aic,
      x$bic
    )
  )
  cat_omitted(x$omitted)
  cat_summary_end(x)
  invisible(x)
}

#' @export
as.data.frame.summary.whylm_mixed <- function(x, ...) {
  as.data.frame.summary.whylm_ols(without_df_column(x))
}

#' @rdname summary.whylm_mixed
#' @export
tidy.whylm_mixed <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  exponentiate = FALSE,
  effects = "fixed",
  ...
) {
  effects <- vapply(
    effects,
    check_choice,
    "",
    c("fixed", "ran_pars"),
    "effects"
  )
  fixed <- tidy.whylm_ols(x, conf.int, conf.level, exponentiate, ...)
  if (!"ran_pars" %in% effects) {
    return(fixed)
  }
  random <- as.data.frame(VarCorr.whylm_mixed(x))
  terms <- ifelse(
    is.na(random$var2),
    paste0("sd__", replace(random$var1, is.na(random$var1), "Observation")),
    paste0("cor__", random$var1, ".", random$var2)
  )
  count <- if ("fixed" %in% effects) nrow(fixed) else 0
  columns <- lapply(fixed, `[`, c(seq_len(count), rep(NA, nrow(random))))
  own <- count + seq_len(nrow(random))
  columns$term[own] <- terms
  columns$estimate[own] <- random$sdcor
  new_tibble(c(
    list(
      effect = rep(c("fixed", "ran_pars"), c(count, nrow(random))),
      group = c(rep(NA, count), random$grp)
    ),
    columns
  ))
}

#' @rdname summary.whylm_mixed
#' @export
glance.whylm_mixed <- function(x, ...) {
  check_dots_from_user(...)
  log_lik <- logLik(x)
  new_tibble(list(
    nobs = nobs(x),
    sigma = x$sigma,
    logLik = as.vector(log_lik),
    AIC = stats::AIC(log_lik),
    BIC = stats::BIC(log_lik),
    df.residual = x$df.residual
  ))
}

#' @rdname summary.whylm_mixed
#' @export
augment.whylm_mixed <- function(x, data = NULL, newdata = NULL, ...) {
  check_dots_from_user(...)
  x$na.action <- NULL
  columns <- list(
    .fitted = predict(x, newdata),
    .fixed = predict(x, newdata, re.form = NA)
  )
  if (!is.null(newdata)) {
    block <- mixed_rows(x$spec, newdata, "optional")
    columns$.resid <- if (!is.null(block$y)) {
      pad_rows(block$y, block) - columns$.fitted
    }
    return(augmented(newdata, columns))
  }
  data <- as_model_data(data %||% training_data(x)[names(x$spec$prototypes)])
  columns$.resid <- residuals(x)
  augmented(data, lapply(columns, `[`, frame_rows_of(x, data)))
}

#' @rawNamespace S3method(as.data.frame, whylm_mixed, as.data.frame.whylm_ols)
NULL

#' @export
plot.whylm_mixed <- function(x, ...) {
  check_dots(...)
  points <- data.frame(x = fitted(x), y = residuals(x))
  new_plot(
    points[thin(nrow(points), 5000), ],
    ggplot2::aes(.data$x, .data$y),
    x = "Fitted value, with the groups' effects",
    y = "Residual",
    title = "Residuals within groups"
  ) +
    horizontal_line() +
    ggplot2::geom_point(
      colour = plot_colours[["down"]],
      size = 1,
      alpha = 0.6,
      na.rm = TRUE
    )
}
