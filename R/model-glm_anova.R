#' Analysis of deviance
#'
#' Compares nested generalised linear models: by adding the terms of one fit in
#' turn, by dropping or adding single terms, or between several fits. The tests
#' are likelihood ratios, which stay valid under separation. Under a robust
#' covariance they are Wald tests, and so are those between fits with
#' `firth = TRUE`.
#'
#' Fits that are not nested, or have other rows, responses or families, are
#' refused.
#'
#' @param object A fit from [fit_glm()].
#' @param ... For `anova()`, further fits.
#' @param test `"Chisq"` (or `"LRT"`), `"F"`, `"Rao"` or `"none"`. For `anova()`
#'   the default is `"F"` if the dispersion is estimated, and otherwise
#'   `"Chisq"`.
#' @param scope The terms to drop or add, as a formula or by name.
#' @param k The penalty per parameter in the AIC.
#' @inheritParams predict.whylm_glm
#' @return A table of class `"anova"`, as for a `glm`.
#' @examples
#' fit <- fit_glm(disease ~ age + sex + cp, heart)
#' anova(fit)
#' drop1(fit, test = "Chisq")
#' anova(update(fit, . ~ . - cp), fit)
#' @export
anova.whylm_glm <- function(object, ..., dispersion = NULL, test = NULL) {
  fits <- c(list(object), Filter(is.list, list(...)))
  if (length(fits) <= ...length()) {
    check_dots_from_user(...)
  }
  further <- function(fit) length(c(fit[["theta"]], fit[["joint"]])) > 0
  if (length(fits) > 1 && any(vapply(fits, further, NA))) {
    return(compare_likelihoods(fits))
  }
  fits <- lapply(fits, with_dispersion, dispersion)
  largest <- fits[[which.max(field_of("rank", records = fits))]]
  known <- !is.null(largest$solution$dispersion)
  test <- deviance_test(test %||% if (known) "Chisq" else "F")
  if (test == "Rao" && !any(vapply(fits, is_selected, NA))) {
    plain <- unname(lapply(fits, as_glm))
    return(do.call(anova, c(plain, dispersion = dispersion, test = test)))
  }
  if (length(fits) == 1) {
    sequential_deviances(largest, test)
  } else {
    compare_deviances(lapply(fits, as_own_glm), test)
  }
}

# For each set of columns, the least `deviance` and the `rank` without them.
fits_without <- function(fit, sets, purpose) {
  found <- with_own_fold(fit, purpose, function(fold) {
    lapply(sets, held_fit, fold = fold, fit = fit)
  })
  test_fields(found, c("deviance", "rank"))
}

deviance_heading <- function(fit, title) {
  c(
    title,
    paste0("Model: ", fit$family$family, ", link: ", fit$family$link),
    paste0("Response: ", fit$spec$response, "\n"),
    if (fit$problem$firth) "Deviances include Firth's penalty.\n"
  )
}

sequential_deviances <- function(fit, test) {
  assign <- fit$spec$assign
  labels <- labels(fit$spec$terms)
  terms <- seq_along(labels)
  later <- lapply(terms, function(t) which(assign >= t))
  found <- fits_without(fit, later, "`anova()`")
  deviance <- c(found$deviance, fit$objective)
  rank <- c(found$rank, fit$rank)
  columns <- list(
    Df = c(NA, diff(rank)),
    Deviance = c(NA, pmax(-diff(deviance), 0)),
    "Resid. Df" = nobs(fit) - rank,
    "Resid. Dev" = deviance
  )
  covariance <- fit$covariance
  tests <- if (is_classical(fit)) {
    deviance_columns(
      columns$Deviance,
      columns$Df,
      test,
      covariance$sigma2,
      covariance$df
    )
  } else if (test != "none") {
    axes <- lapply(terms, function(t) which(assign[fit$solution$kept] == t))
    tests <- lapply(axes, function(j) {
      effect_test(fit$solution$effects[j], j, covariance)
    })
    wald_columns(tests, fit, terms %in% assign[is.infinite(fit$coefficients)])
  }
  heading <- c(
    deviance_heading(fit, "Analysis of Deviance Table\n"),
    "Terms added sequentially (first to last)\n"
  )
  new_anova(c(columns, tests), c("NULL", labels), heading, fit)
}

compare_deviances <- function(fits, test) {
  robust <- Find(Negate(is_classical), fits)
  fits <- lapply(fits, function(fit) {
    if (!is.null(robust) && is_classical(fit)) {
      fit$covariance <- fit_covariance(fit, robust$covariance$choice)
    }
    fit
  })
  tests <- Map(nested_glm_test, head(fits, -1), fits[-1])
  values <- test_fields(fits, c("df.residual", "deviance", "rank"))
  largest <- fits[[which.max(values$rank)]]
  columns <- list(
    "Resid. Df" = values$df.residual,
    "Resid. Dev" = values$deviance,
    Df = c(NA, -diff(values$df.residual)),
    Deviance = c(NA, -diff(values$deviance))
  )
  covariance <- largest$covariance
  # Each model has its own penalty, so penalised likelihoods do not compare.
  penalised <- any(vapply(fits, function(fit) fit$problem$firth, NA))
  tests <- if (is.null(robust) && !penalised) {
    deviance_columns(
      columns$Deviance,
      columns$Df,
      test,
      covariance$sigma2,
      covariance$df
    )
  } else if (test != "none") {
    wald_columns(
      tests,
      largest,
      field_of("df", records = tests) != abs(columns$Df[-1])
    )
  }
  formulas <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  heading <- c(
    "Analysis of Deviance Table\n",
    paste0("Model ", seq_along(fits), ": ", formulas, collapse = "\n")
  )
  new_anova(c(columns, tests), seq_along(fits), heading, largest)
}

# The table of drop1() or add1(). `df` and `deviance` are those of each other
# model, and `tests` are its Wald tests, unevaluated.
single_term_table <- function(fit, other, tests, test, k, title) {
  change <- other$deviance - fit$objective
  df <- other$rank - fit$rank
  scale <- iid_covariance(fit$solution)$sigma2
  scaled <- if (fit$family$family == "gaussian") {
    nobs(fit) * log(other$deviance / fit$deviance)
  } else {
    change / scale
  }
  columns <- list(
    Df = c(NA, abs(df)),
    Deviance = c(fit$objective, other$deviance),
    AIC = stats::extractAIC(fit, k = k)[[2]] + c(0, scaled + k * df)
  )
  columns <- columns[c(TRUE, TRUE, !is.na(fit$aic))]
  tested <- if (test == "none") {
    NULL
  } else if (!is_classical(fit)) {
    wald_columns(tests, fit, field_of("df", records = tests) != abs(df))
  } else if (test == "Chisq") {
    name <- if (isTRUE(scale == 1)) "LRT" else "scaled dev."
    statistic <- setNames(list(abs(scaled)), name)
    after_blank_row(c(statistic, deviance_columns(scaled, df, test, 1)))
  } else {
    # As for a glm, the scale is the larger model's mean deviance.
    left <- fit$df.residual - pmax(df, 0)
    mean <- pmin(other$deviance, fit$deviance) / left
    found <- deviance_columns(change, df, test, mean, left)
    after_blank_row(setNames(found, c("F value", "Pr(>F)")))
  }
  heading <- c(title, "\nModel:", deparse(formula(fit)))
  new_anova(c(columns, tested), c("<none>", other$terms), heading, fit)
}

#' @rdname anova.whylm_glm
#' @export
drop1.whylm_glm <- function(object, scope, test = "none", k = 2, ...) {
  test <- deviance_test(test)
  labels <- labels(object$spec$terms)
  if (missing(scope)) {
    scope <- stats::drop.scope(object$spec$terms)
  } else if (!is.character(scope)) {
    scope <- labels(terms(stats::update.formula(object, scope)))
  }
  if (test == "Rao" && !is_selected(object)) {
    return(drop1(as_glm(object), scope, test = test, k = k, ...))
  }
  terms <- if (length(scope) > 0) check_selection(scope, labels)
  sets <- lapply(terms, function(t) which(object$spec$assign == t))
  root <- coefficient_root(object)
  single_term_table(
    object,
    c(fits_without(object, sets, "`drop1()`"), list(terms = scope)),
    lapply(
      sets,
      test_columns,
      fit = object,
      root = root,
      beyond_constant = FALSE
    ),
    test,
    k,
    "Single term deletions"
  )
}

#' @rdname anova.whylm_glm
#' @export
add1.whylm_glm <- function(object, scope, test = "none", k = 2, ...) {
  test <- deviance_test(test)
  if (missing(scope)) {
    abort("argument", "{.arg scope} must give the terms to try.")
  }
  if (test == "Rao" && !is_selected(object)) {
    return(NextMethod())
  }
  if (!is.character(scope)) {
    scope <- stats::add.scope(object, stats::update.formula(object, scope))
  }
  fits <- lapply(scope, function(term) {
    stats::update(object, paste(". ~ . +", term))
  })
  tests <- lapply(fits, nested_glm_test, object)
  # What the term gains is measured under the larger model's penalty.
  gain <- function(fit) {
    added <- which(!fit$spec$names %in% object$spec$names)
    own <- if (fit$problem$firth) fits_without(fit, list(added), "`add1()`")
    (own %||% object)$deviance - fit$objective
  }
  other <- list(
    deviance = object$objective - vapply(fits, gain, 0),
    rank = field_of("rank", records = fits),
    terms = scope
  )
  single_term_table(object, other, tests, test, k, "Single term additions")
}
