# Printing and tidying a fit with absorbed effects.

#' @export
print.whylm_panel <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  ...
) {
  cat_call(x$call)
  if (length(coef(x)) > 0) {
    shown <- setNames(format(coef(x), digits = digits), unquote(x$spec$names))
    cat_lines("", "Coefficients:")
    print(shown, quote = FALSE, print.gap = 2, width = output_width())
  }
  levels <- vapply(x$solution$absorbed$counts, function(n) sum(n > 0), 0)
  factors <- paste0(
    names(x$spec$absorbed),
    " (",
    count_of(levels, "level"),
    ")"
  )
  cat_lines("")
  cat_wrapped("Absorbed effects: ", and_list(factors), ".", exdent = 2)
  cat_dependencies(describe_dependencies(x), x$singular)
  cat_notes(describe_set_aside(x))
  invisible(x)
}

#' @export
print.summary.whylm_panel <- function(
  x,
  digits = max(3, getOption("digits") - 3),
  signif.stars = getOption("show.signif.stars"),
  ...
) {
  cat_call(x$call)
  if (!is.null(x$family)) {
    cat_wrapped("Family: ", x$family$family, ", with the log link.")
  }
  if (nrow(x$coefficients) > 0) {
    cat_lines("", "Coefficients:")
    cat_coefficients(x, digits, isTRUE(signif.stars))
    cat_covariance(x)
  }
  absorbed <- x$absorbed
  cat_lines("", paste0("Absorbed effects, over ", count_of(x$nobs, "row"), ":"))
  cat_bullets(paste0(
    absorbed$factor,
    ": ",
    count_of(absorbed$levels, "level"),
    ifelse(
      absorbed$singletons > 0,
      paste(", with", count_of(absorbed$singletons, "singleton")),
      ""
    )
  ))
  cat_lines("")
  if (is.null(x$family)) {
    cat_fit_statistics(x, digits)
  } else {
    cat_glm_statistics(x, digits)
  }
  cat_summary_end(x)
  invisible(x)
}

#' @rdname summary.whylm_panel
#' @export
tidy.whylm_panel <- function(
  x,
  conf.int = FALSE,
  conf.level = 0.95,
  exponentiate = FALSE,
  vcov = NULL,
  effects = FALSE,
  ...
) {
  check_dots_from_user(...)
  table <- tidy.whylm_ols(x, conf.int, conf.level, exponentiate, vcov)
  # Other packages pass on the "fixed" and "all" of mixed models.
  if (!isTRUE(effects)) {
    return(table)
  }
  levels <- absorbed_effects(x)
  added <- lapply(table, function(column) rep(NA, nrow(levels)))
  added$term <- paste0(levels$factor, ": ", levels$level)
  added$estimate <- if (exponentiate) exp(levels$effect) else levels$effect
  new_tibble(Map(c, table, added))
}

#' @rdname summary.whylm_panel
#' @export
glance.whylm_panel <- function(x, ...) {
  check_dots_from_user(...)
  if (!is.null(x[["family"]])) {
    return(glance.whylm_glm(x))
  }
  shares <- c("r.squared", "adj.r.squared", "within.r.squared")
  table <- glance.whylm_ols(x)
  new_tibble(c(panel_statistics(x)[shares], table[!names(table) %in% shares]))
}

#' @export
plot.whylm_panel <- function(x, ...) {
  plot(diagnose(x), ...)
}

# The rows that modelsummary adds below its table.
# nolint start: object_name_linter.
#' @exportS3Method modelsummary::glance_custom
glance_custom.whylm_panel <- function(x, ...) {
  marks <- rep(list("X"), length(x$spec$absorbed))
  names(marks) <- paste("FE:", names(x$spec$absorbed))
  new_data_frame(c(list(logLik = as.double(stats::logLik(x))), marks))
}
# nolint end

#' @rawNamespace S3method(knitr::knit_print, summary.whylm_panel, knit_result)
#' @rawNamespace S3method(as.data.frame, summary.whylm_panel,
#'   as.data.frame.summary.whylm_ols)
NULL
