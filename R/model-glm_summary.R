#' Summarise a generalised linear model
#'
#' The table of [summary.glm()], under the fit's covariance, with Wald
#' intervals. [confint()][confint.whylm_glm] gives profile intervals, which are
#' better with few events. An infinite coefficient gets its profile interval,
#' and the signed root of its likelihood ratio as its statistic.
#'
#' Notes name separated rows, dependent columns, and counts that vary more than
#' the family allows.
#'
#' @param object A fit from [fit_glm()].
#' @inheritParams summary.whylm_ols
#' @inheritParams predict.whylm_glm
#' @return A list with the fields of [summary.glm()], and `conf_int`,
#'   `estimable`, `test_df`, `log_lik`, `bic` and `notes`, as for
#'   [summary.whylm_ols()]. `pearson_dispersion` is Pearson's statistic over its
#'   degrees of freedom, and `overdispersed` says whether that is too large.
#' @examples
#' fit <- fit_glm(breaks ~ wool + tension, warpbreaks, poisson)
#' summary(fit)
#' summary(fit, vcov = "HC3")
#' @export
summary.whylm_glm <- function(
  object,
  dispersion = NULL,
  correlation = FALSE,
  vcov = NULL,
  level = 0.95,
  ...
) {
  check_dots_from_user(...)
  fit <- fit_fields(with_dispersion(with_vcov(object, vcov), dispersion))
  shared <- coefficient_summary(
    fit,
    level,
    correlation,
    function(fit, level, root) glm_table(fit, level),
    whole_fields(fit)
  )
  solution <- fit$solution
  copied <- c(
    c("terms", "family", "deviance", "aic", "contrasts", "df.residual"),
    c("null.deviance", "df.null", "iter", "overdispersed", "theta", "SE.theta")
  )
  log_lik <- logLik(object)
  result <- c(
    shared,
    fit[copied[copied %in% names(fit)]],
    list(
      dispersion = fit$covariance$sigma2,
      cov.scaled = shared$vcov,
      log_lik = as.vector(log_lik),
      bic = stats::BIC(log_lik),
      pearson_dispersion = if (solution$df > 0) {
        solution$sse / solution$df
      } else {
        NA_real_
      },
      model_line = describe_glm(fit)
    )
  )
  result$deviance.resid <- if (!is.null(fit[["model"]])) residuals(object)
  result$notes <- squish(glm_notes(fit, result, is.null(dispersion)))
  class(result) <- c("summary.whylm_glm", "summary.glm")
  result
}

#' @export
vcov.summary.whylm_glm <- function(object, complete = TRUE, ...) {
  stats::.vcov.aliased(object$aliased, object$cov.scaled, complete)
}

describe_glm <- function(fit) {
  labels <- fit$spec$classes$labels
  paste0(
    "Family: ",
    if (is.null(fit[["theta"]])) fit$family$family else "negative binomial",
    ", with the ",
    fit$family$link,
    " link",
    if (fit$problem$firth) " and Firth's penalty",
    ".",
    if (!is.null(labels)) {
      paste0(
        " It models the probability that ",
        fit$spec$response,
        " is ",
        labels[[2]],
        "."
      )
    }
  )
}

describe_separated <- function(fit) {
  separation <- fit[["separation"]]
  if (is.null(separation)) {
    return(NULL)
  }
  names <- unquote(fit$spec$names)[separation$signs != 0]
  rest <- separation$count - length(head(separation$rows, 5))
  paste0(
    "Separation: ",
    if (fit$solution$n == 0) {
      "every row is predicted perfectly"
    } else {
      paste0(
        count_of(separation$count, "row"),
        if (separation$count == 1) " is" else " are",
        " predicted perfectly (",
        and_list(c(
          head(separation$rows, 5),
          if (rest > 0) paste(format_count(rest), "more")
        )),
        ")"
      )
    },
    ", so ",
    and_list(names),
    if (length(names) == 1) " has" else " have",
    " no finite estimate.",
    if (
      fit$family$family %in%
        c("binomial", "poisson") &&
        is.null(fit[["theta"]]) &&
        length(fit$problem$family$edges) == 0
    ) {
      " firth = TRUE gives finite ones."
    }
  )
}

separation_notes <- function(fit, summary) {
  infinite <- is.infinite(summary$coefficients[, 1])
  bounds <- summary$conf_int[infinite, , drop = FALSE]
  unsigned <- rownames(bounds)[which(bounds[, 1] == -Inf & bounds[, 2] == Inf)]
  c(
    describe_separated(fit),
    paste0(
      "Infinite estimates have likelihood-ratio tests and profile intervals",
      if (!is_classical(fit)) ", which assume independent rows",
      ".",
      if (!all(infinite)) " The others come from the remaining rows.",
      if (length(unsigned) > 0) {
        paste0(
          " Not even the sign is settled for ",
          and_list(unquote(unsigned)),
          "."
        )
      },
      if (sum(infinite) > most_profiled) {
        paste(" Only", most_profiled, "are profiled here; confint() does any.")
      }
    )
  )
}

glm_notes <- function(fit, summary, own_dispersion) {
  name <- fit$family$family
  trusts_family <- is_classical(fit) && own_dispersion
  ratio <- summary$pearson_dispersion
  c(
    if (!is.null(fit[["separation"]])) separation_notes(fit, summary),
    if (identical(fit[["theta"]], Inf)) poisson_limit_note,
    if (fit$overdispersed && trusts_family) {
      paste0(
        "Overdispersion: the counts vary ",
        format_number(ratio),
        " times as much as the ",
        name,
        " family allows, so standard errors should be about ",
        format_number(sqrt(ratio), 2),
        " times as large. Use family = ",
        if (name == "poisson") "\"negbin\" or ",
        "quasi",
        name,
        ", or vcov = \"HC3\"."
      )
    } else if (fit$problem$outcomes$fractional && trusts_family) {
      paste0(
        "The counts are not whole numbers, so the ",
        name,
        " family's standard errors may be far off. Use family = quasi",
        likelihood_name(fit$problem$family),
        ", or vcov = \"HC3\"."
      )
    },
    if (fit$boundary) {
      "Some fitted means are at the end of their range, where standard errors
       are a poor guide. confint() allows for that."
    },
    residual_note(fit, summary),
    test_cautions(fit, TRUE)
  )
}

residual_note <- function(fit, summary) {
  finite <- is.finite(summary$coefficients[, 1])
  if (fit$solution$exact) {
    exact_fit_note
  } else if (
    is.null(fit$covariance$notes) && anyNA(summary$coefficients[finite, 2])
  ) {
    "Some standard errors are NA: the residuals do not vary in the way that
       they depend on."
  }
}
