# Likelihood-ratio tests for fits that have parameters beyond one linear
# predictor's.

# `changes` are of the deviance, and `wald` has the same tests, unevaluated.
likelihood_columns <- function(changes, df, wald, fit) {
  if (!is_classical(fit)) {
    return(c(list(Df = df), f_columns(wald, fit$covariance, "F")))
  }
  changes <- pmax(changes, 0)
  c(list(Df = df, LRT = changes), deviance_columns(changes, df, "Chisq", 1))
}

# The `deviance` without each set of terms, and the coefficients' `columns`.
deviances_without <- function(fit, sets, purpose) {
  fields <- parameter_fields(fit)
  places <- which(is_coefficient(fit$joint$problem))
  columns <- lapply(sets, function(terms) {
    which(fields$spec$assign %in% terms & !is.na(fit$coefficients))
  })
  deviance <- if (is_classical(fit)) {
    with_own_fold(fit, purpose, function(fold) {
      held <- function(j) held_joint_deviance(fold, fit$joint, places[j])
      vapply(columns, held, 0)
    })
  }
  test <- function(own, given = integer()) {
    root <- coefficient_root(fields)
    test_columns(fields, setdiff(own, given), root, FALSE, given)
  }
  list(deviance = deviance, columns = columns, test = test)
}

#' @rdname summary.whylm_joint
#' @export
anova.whylm_joint <- function(object, ..., test = NULL) {
  if (...length() > 0) {
    return(compare_likelihoods(list(object, ...)))
  }
  labels <- labels(object$spec$terms)
  later <- lapply(seq_along(labels), seq, length(labels))
  found <- deviances_without(object, c(later, list(NULL)), "`anova()`")
  columns <- likelihood_columns(
    -diff(found$deviance),
    -diff(lengths(found$columns)),
    Map(found$test, head(found$columns, -1), found$columns[-1]),
    object
  )
  heading <- "Terms added sequentially (first to last)\n"
  new_anova(columns, labels, heading, object)
}

#' @rdname summary.whylm_joint
#' @export
drop1.whylm_joint <- function(object, scope, test = NULL, ...) {
  labels <- labels(object$spec$terms)
  if (missing(scope)) {
    scope <- stats::drop.scope(object$spec$terms)
  }
  terms <- if (length(scope) > 0) check_selection(scope, labels)
  found <- deviances_without(object, as.list(terms), "`drop1()`")
  df <- lengths(found$columns)
  changes <- found$deviance - object$deviance
  columns <- after_blank_row(likelihood_columns(
    changes,
    df,
    lapply(found$columns, found$test),
    object
  ))
  if (is_classical(object)) {
    aic <- list(AIC = object$aic + c(0, changes - 2 * df))
    columns <- append(columns, aic, 1)
  }
  new_anova(
    columns,
    c("<none>", labels[terms]),
    "Single term deletions",
    object
  )
}

# A Poisson fit is a negative binomial one whose theta is infinite.
likelihood_kind <- function(fit) {
  family <- fit$family
  name <- if (is.null(fit[["theta"]])) {
    family$core %||% family$family
  } else {
    family$core %||% "negbin"
  }
  list(
    name = sub("poisson", "negbin", name),
    link = family$link,
    limits = family[["limits"]]
  )
}

# The coefficients that only the `larger` has, or a refusal. Terms that span
# another's, as a spline does a line, nest it too.
check_nested_likelihoods <- function(smaller, larger) {
  if (!identical(likelihood_kind(smaller), likelihood_kind(larger))) {
    abort_incomparable(
      "not_nested",
      "they have different families or links",
      "Compare their errors with evaluate(), or their AIC()."
    )
  }
  if (nobs(smaller) != nobs(larger)) {
    abort_other_rows()
  }
  in_memory <- !is.null(smaller[["model"]]) && !is.null(larger[["model"]])
  columns <- lapply(list(larger, smaller), function(fit) {
    fields <- whole_fields(fit)
    replace(fields, "rank", length(fields$solution$kept))
  })
  smaller_span(columns[[1]], columns[[2]], in_memory)
  names <- lapply(list(smaller, larger), function(fit) {
    names(fit$coefficients)[!is.na(fit$coefficients)]
  })
  if (
    !is.null(larger$spec[["zero"]]$terms %||% smaller$spec[["zero"]]$terms) ||
      !is_classical(larger)
  ) {
    if (!all(names[[1]] %in% names[[2]])) {
      abort_incomparable(
        "not_nested",
        "the larger lacks some coefficients of the smaller",
        "Keep the smaller's terms in the larger, or compare their AIC()."
      )
    }
  }
  which(names(larger$coefficients) %in% setdiff(names[[2]], names[[1]]))
}

compare_likelihoods <- function(fits) {
  fits <- lapply(fits, as_model)
  robust <- Find(Negate(is_classical), fits)
  fits <- lapply(
    fits,
    with_vcov,
    if (!is.null(robust)) stored_settings(robust)$vcov
  )
  log_liks <- lapply(fits, logLik)
  counts <- vapply(log_liks, attr, 0, "df")
  steps <- seq_along(fits)[-1]
  tests <- lapply(steps, function(k) {
    pair <- fits[k - 1:0][order(counts[k - 1:0])]
    added <- check_nested_likelihoods(pair[[1]], pair[[2]])
    fields <- tested_fields(pair[[2]])
    test <- test_columns(fields, added, coefficient_root(fields), FALSE)
    has_theta <- lengths(lapply(pair, `[[`, "theta"))
    c(test, frees_theta = diff(has_theta) != 0)
  })
  df <- diff(counts)
  changes <- 2 * diff(unlist(log_liks)) * sign(df)
  columns <- likelihood_columns(changes, df, tests, robust %||% fits[[1]])
  at_edge <- field_of(tests, "frees_theta", NA) & is.null(robust)
  if (any(at_edge)) {
    # Half of the time, theta's estimate is at the Poisson's end of its range.
    fewer <- stats::pchisq(changes, abs(df) - 1, lower.tail = FALSE)
    fewer[changes <= 1e-8] <- 1
    halved <- (columns[["Pr(>Chi)"]] + fewer) / 2
    columns[["Pr(>Chi)"]][at_edge] <- halved[at_edge]
  }
  formulas <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  families <- sub("\\(.*", "", vapply(fits, function(x) x$family$family, ""))
  if (any(families != families[[1]])) {
    formulas <- paste0(formulas, ", ", tolower(families))
  }
  new_anova(
    c(
      list(Parameters = counts, logLik = unlist(log_liks)),
      after_blank_row(columns)
    ),
    seq_along(fits),
    paste0("Model ", seq_along(fits), ": ", formulas, collapse = "\n"),
    robust %||% fits[[1]]
  )
}

# The fields from which Wald tests are made.
tested_fields <- function(fit) {
  if (is.null(fit[["joint"]])) fit else parameter_fields(fit)
}
