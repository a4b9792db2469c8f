# Printing and tidying a fit with instruments.

#' @export
print.whylm_iv <- function(x, digits = max(3, getOption("digits") - 3), ...) {
  print.whylm_ols(x, digits)
  all <- x$spec$instruments
  named <- function(role) and_list(unquote(all$names[all$roles == role]))
  weak <- unquote(weak_variables(x))
  cat_lines("")
  cat_wrapped(
    sentence("Instruments for %s: %s.", named("endogenous"), named("excluded")),
    if (length(weak) > 0) {
      sentence(" They are weak for %s: see summary().", and_list(weak))
    }
  )
  cat_absorbed_names(names(x$spec$absorbed))
  invisible(x)
}

cat_absorbed_names <- function(names) {
  if (length(names) > 0) {
    cat_wrapped("Absorbed effects: ", and_list(names), ".", exdent = 2)
  }
}

most_shown_instruments <- 10

cat_first_stage <- function(x, digits) {
  stage <- x$first_stage
  shown <- head(stage, most_shown_instruments)
  cat_lines("", "First stage:")
  cat_named_table(
    list(
      Variable = unquote(shown$variable),
      Instrument = unquote(shown$instrument),
      Estimate = format_number(shown$estimate, digits),
      "Std. Error" = format_number(shown$std_error, digits),
      "Pr(>|t|)" = format_p(shown$p_value)
    ),
    left = 1:2
  )
  if (nrow(stage) > nrow(shown)) {
    cat_wrapped("$first_stage has all ", nrow(stage), " rows.")
  }
  strength <- x$strength
  cat_lines("")
  cat_bullets(sprintf(
    "Strength for %s: %s%sF = %s, partial R-squared %s",
    unquote(strength$variable),
    if (nrow(strength) > 1) "conditional " else "",
    if (x$covariance$type == "iid") "" else "effective ",
    format_number(strength$statistic, digits),
    format_number(strength$partial_r_squared, 2)
  ))
}

cat_instrument_tests <- function(x, digits) {
  tests <- x$tests
  author <- if (x$covariance$type == "iid") "Sargan" else "Hansen"
  titles <- c(
    exogeneity = "Exogeneity (Wu-Hausman)",
    overidentification = sprintf("Overidentification (%s)", author)
  )
  for (k in seq_len(nrow(tests))) {
    df <- tests$df_denominator[[k]]
    cat_bullets(paste0(
      titles[[tests$test[[k]]]],
      if (is.na(tests$statistic[[k]])) {
        ": this covariance cannot test it"
      } else {
        sprintf(
          ": %s = %s on %s DF, %s",
          if (is.na(df)) "chi-squared" else "F",
          format_number(tests$statistic[[k]], digits),
          and_list(c(tests$df[[k]], if (!is.na(df)) format_df(df))),
          format_p_clause(tests$p_value[[k]])
        )
      }
    ))
  }
}

#' @export
print.summary.whylm_iv <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  signif.stars = getOption("show.signif.stars"),
  ...
) {
  cat_call(x$call)
  cat_lines("", "Coefficients, by two-stage least squares:")
  cat_coefficients(x, digits, isTRUE(signif.stars))
  cat_covariance(x)
  set <- x[["anderson_rubin"]]
  if (!is.null(set)) {
    cat_wrapped(sentence(
      "The Anderson-Rubin interval of %s is %s.%s",
      unquote(x$strength$variable),
      describe_set(set),
      if (length(set) == 0) {
        ""
      } else if (all(x$conf_int[x$strength$variable, ] == range(set))) {
        " The table gives its ends, not Wald's."
      } else {
        " The table widens it to hold Wald's, which is longer."
      }
    ))
  }
  if (!is.null(x[["first_stage"]])) {
    cat_first_stage(x, digits)
    cat_instrument_tests(x, digits)
  }
  cat_lines("")
  cat_absorbed_names(x$absorbed)
  cat_wrapped(sentence(
    "Residual standard error: %s on %s degrees of freedom",
    format_number(x$sigma, digits),
    format_count(x$df[[2]])
  ))
  cat_omitted(x$omitted)
  ordinary <- x$least_squares
  cat_wrapped(sentence(
    "Least squares would give %s.",
    and_list(paste(
      format_number(ordinary, digits),
      "for",
      unquote(names(ordinary))
    ))
  ))
  cat_summary_end(x)
  invisible(x)
}

#' @rdname summary.whylm_iv
#' @export
glance.whylm_iv <- function(x, ...) {
  check_dots_from_user(...)
  statistics <- iv_statistics(fit_fields(x))
  found <- x$covariance[["instruments"]]
  tests <- found$tests
  p <- function(name) c(tests$p_value[tests$test == name], NA_real_)[[1]]
  f <- statistics$fstatistic %||% c(NA_real_, NA_real_)
  new_tibble(c(
    statistics[c("r.squared", "adj.r.squared", "sigma")],
    list(
      statistic = f[[1]],
      p.value = statistics$f_p_value,
      df = f[[2]],
      df.residual = x$solution$df,
      nobs = x$solution$n,
      statistic.strength = min(found$strength$statistic %||% NA_real_),
      p.value.exogeneity = p("exogeneity"),
      p.value.overidentification = p("overidentification")
    )
  ))
}

#' @export
augment.whylm_iv <- function(x, data = NULL, newdata = NULL, ...) {
  check_dots_from_user(...)
  if (!is.null(newdata)) {
    return(augment.whylm_ols(x, newdata = newdata))
  }
  data <- as_model_data(data %||% model.frame(x))
  columns <- list(.fitted = x$fitted.values, .resid = x$residuals)
  augmented(data, lapply(columns, `[`, frame_rows_of(x, data)))
}

#' @export
as.data.frame.summary.whylm_iv <- function(x, ...) {
  as.data.frame.summary.whylm_ols(x)
}

#' @rawNamespace S3method(as.data.frame, whylm_iv, as.data.frame.whylm_ols)
#' @rawNamespace S3method(tidy, whylm_iv, tidy.whylm_ols)
NULL
