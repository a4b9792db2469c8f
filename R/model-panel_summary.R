#' Summarise a fit with absorbed effects
#'
#' The table holds the slopes, and each absorbed factor gets a line. See
#' [absorbed_effects()] for how they are counted.
#'
#' @param object,x A fit with absorbed effects.
#' @inheritParams summary.whylm_ols
#' @inheritParams tidy.whylm_ols
#' @param effects `TRUE` or `FALSE`: add a row for each absorbed level? They
#'   have no standard errors.
#' @return From `summary()`, a list with `coefficients`, `conf_int`, `df` and
#'   `notes` as for [summary.whylm_ols()]; `absorbed`, with each factor's
#'   `levels` and `singletons`; and the columns of `glance()`. For least
#'   squares, `r.squared` counts what the effects explain and `within.r.squared`
#'   does not, and the F test is of the slopes alone.
#' @examples
#' fit <- fit_ols(mpg ~ wt + hp | cyl, mtcars)
#' summary(fit, vcov = "HC3")
#' tidy(fit, effects = TRUE)
#' glance(fit)
#' @export
summary.whylm_panel <- function(object, vcov = NULL, level = 0.95, ...) {
  check_dots_from_user(...)
  fit <- with_vcov(object, vcov)
  counts <- fit$solution$absorbed$counts
  result <- c(
    coefficient_summary(fit, level),
    list(
      family = fit[["family"]],
      absorbed = new_data_frame(list(
        factor = names(fit$spec$absorbed),
        levels = unname(vapply(counts, function(n) sum(n > 0), 0L)),
        singletons = unname(vapply(counts, function(n) sum(n == 1), 0L))
      ))
    ),
    panel_statistics(fit)
  )
  result$notes <- squish(panel_notes(fit, result))
  structure(without_nulls(result), class = "summary.whylm_panel")
}

#' @export
vcov.summary.whylm_panel <- function(object, complete = TRUE, ...) {
  stats::.vcov.aliased(object$aliased, object$vcov, complete)
}

panel_statistics <- function(fit) {
  solution <- fit$solution
  log_lik <- logLik(fit)
  shared <- list(
    log_lik = as.vector(log_lik),
    aic = stats::AIC(log_lik),
    bic = stats::BIC(log_lik),
    deviance = deviance(fit),
    df.residual = solution$df,
    nobs = solution$n
  )
  if (!is.null(fit[["family"]])) {
    return(c(
      shared,
      fit_fields(fit)[c("null.deviance", "df.null")],
      theta_fields(fit$problem$family),
      list(
        dispersion = fit$covariance$sigma2,
        pearson_dispersion = solution$sse / solution$df
      )
    ))
  }
  within <- fit_statistics(fit)
  total <- solution$total_weight * utils::tail(solution$spreads, 1)^2
  unexplained <- if (total > 0) solution$sse / total else NA_real_
  c(
    shared,
    list(
      sigma = sqrt(fit$covariance$sigma2),
      r.squared = 1 - unexplained,
      adj.r.squared = if (solution$df > 0) {
        1 - unexplained * (solution$n - 1) / solution$df
      } else {
        NA_real_
      },
      within.r.squared = within$r.squared,
      fstatistic = within$fstatistic,
      f_p_value = within$f_p_value
    )
  )
}

describe_set_aside <- function(fit) {
  absorbed <- fit$solution$absorbed
  eventless <- vapply(absorbed$effects, function(x) sum(is.infinite(x)), 0)
  c(
    if (isTRUE(absorbed$empty > 0)) {
      sentence(
        "Set aside: %s in groups whose counts are all zero (%s). They are fitted
         as zero, and say nothing of the slopes.",
        count_of(absorbed$empty, "row"),
        and_list(paste(
          count_of(eventless, "level"),
          "of",
          names(fit$spec$absorbed)
        )[eventless > 0])
      )
    },
    if (isTRUE(absorbed$separated > 0)) {
      sentence(
        "Separation: %s with no events can be fitted exactly, and are set aside.
         A slope that rests on them alone has no finite estimate, and is
         dropped.",
        count_of(absorbed$separated, "row")
      )
    }
  )
}

panel_notes <- function(fit, summary) {
  absorbed <- fit$solution$absorbed
  sets <- if (length(absorbed$counts) == 2) {
    sum(summary$absorbed$levels) - absorbed$rank
  }
  c(
    describe_set_aside(fit),
    if (isTRUE(sets > 1)) {
      sentence(
        "The levels of %s form %s sets that no row connects, so effects can be
         compared only within a set.",
        and_list(names(fit$spec$absorbed)),
        format_count(sets)
      )
    },
    if (!absorbed$is_exact) {
      "Some effects may be redundant in ways that were not counted, so the
       residual degrees of freedom are a lower bound."
    },
    if (
      isTRUE(fit[["theta"]] < Inf) &&
        is_classical(fit) &&
        absorbed$rank > fit$solution$n / 20
    ) {
      "With so few rows for each effect, theta is too large and the standard
       errors are too small. Cluster by the absorbed factor."
    },
    fit$covariance$remarks,
    if (fit$covariance$type %in% c("HC2", "HC3")) {
      describe_estimated_leverages(fit$spec)
    },
    if (!is.null(fit[["family"]])) {
      glm_notes(fit, summary, TRUE)
    } else if (fit$solution$exact) {
      exact_fit_note
    } else {
      test_cautions(fit, TRUE)
    }
  )
}
