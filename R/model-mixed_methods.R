#' @importFrom nlme fixef
#' @export
nlme::fixef

#' @importFrom nlme ranef
#' @export
nlme::ranef

#' @importFrom nlme VarCorr
#' @export
nlme::VarCorr

#' Summarise a mixed model
#'
#' `anova()` of one fit tests each term beside all that do not contain it, by F
#' on Satterthwaite's degrees of freedom. Of several nested fits it gives
#' likelihood-ratio tests, by maximum likelihood whatever their `REML`. Those
#' are cautious about a variance, since zero is the end of its range.
#'
#' @param object,x A fit from [fit_mixed()].
#' @inheritParams summary.whylm_ols
#' @inheritParams tidy.whylm_ols
#' @param REML `TRUE` or `FALSE`: which likelihood to give, at its own maximum.
#' @param sigma Not used.
#' @param effects `"fixed"`, or `"ran_pars"` for the standard deviations and
#'   correlations, or both.
#' @param ... For `anova()`, further fits. Otherwise it must be empty.
#' @return From `summary()`, a list with `coefficients`, which has a column
#'   `df`; `conf_int`; `varcor`; `groups`; `log_lik`, `aic` and `bic`; and
#'   `notes`. `ranef()` gives a data frame for each grouping factor. `VarCorr()`
#'   gives a covariance matrix for each random term, and has an
#'   `as.data.frame()`.
#' @examples
#' fit <- fit_mixed(yield ~ N * P + K + (1 | block), npk)
#' summary(fit)
#' anova(fit)
#' anova(update(fit, . ~ . - K), fit)
#' as.data.frame(VarCorr(fit))
#' @export
summary.whylm_mixed <- function(
  object,
  correlation = FALSE,
  level = 0.95,
  ...
) {
  check_dots_from_user(...)
  fit <- fit_fields(object)
  result <- coefficient_summary(fit, level, correlation)
  table <- result$coefficients
  result$coefficients <- cbind(
    table[, 1:2, drop = FALSE],
    df = result$test_df,
    table[, 3:4, drop = FALSE]
  )
  log_lik <- logLik(object)
  count <- attr(log_lik, "df")
  varcor <- VarCorr.whylm_mixed(fit)
  result <- c(
    result,
    list(
      varcor = varcor,
      groups = setNames(
        field_of(fit$spec$grouping, "size", 0L),
        names(fit$spec$grouping)
      ),
      nobs = fit$solution$n,
      sigma = fit$sigma,
      REML = fit$REML,
      log_lik = c(log_lik),
      aic = fit$deviance + 2 * count,
      bic = fit$deviance + log(fit$solution$n) * count,
      notes = describe_boundaries(varcor)
    )
  )
  structure(result, class = "summary.whylm_mixed")
}

describe_boundaries <- function(varcor) {
  notes <- Map(
    function(covariance, group) {
      sizes <- attr(covariance, "stddev")
      if (any(sizes == 0)) {
        sentence(
          "The variance of %s among the levels of %s is estimated as zero: they
           differ no more than the noise would make them. That is a result, and
           no failure to converge.",
          and_list(names(sizes)[sizes == 0]),
          group
        )
      } else if (isTRUE(attr(covariance, "singular"))) {
        sentence(
          "The random effects of %s are perfectly correlated, so the data
           supports fewer than the formula asks for. The fit is still the
           maximum.",
          group
        )
      }
    },
    varcor,
    attr(varcor, "groups")
  )
  as.character(unlist(notes))
}

# A function of each term's position and of its rows among its factor's effects.
by_random_term <- function(fit, f) {
  terms <- fit$mixed$problem$layout$terms
  join_lists(lapply(seq_along(terms), function(k) {
    owner <- rep(
      terms[[k]],
      lengths(lapply(fit$spec$random[terms[[k]]], `[[`, "names"))
    )
    lapply(terms[[k]], function(t) {
      f(
        fit$spec$random[[t]],
        fit$mixed$problem$triangles[[t]],
        k,
        which(owner == t)
      )
    })
  }))
}

#' @rdname summary.whylm_mixed
#' @export
VarCorr.whylm_mixed <- function(x, sigma = 1, ...) {
  matrices <- by_random_term(x, function(term, triangle, k, at) {
    scale <- x$mixed$scales[[k]][at, at, drop = FALSE]
    covariance <- tcrossprod(x$sigma * backsolve(triangle, scale))
    dimnames(covariance) <- list(term$names, term$names)
    sizes <- svd(scale, 0, 0)$d
    structure(
      covariance,
      stddev = sqrt(diag(covariance)),
      correlation = as_correlation(covariance),
      singular = min(sizes) <= 1e-4 * max(sizes)
    )
  })
  groups <- unlist(by_random_term(x, function(term, ...) term$group))
  structure(
    setNames(matrices, make.unique(groups)),
    sc = x$sigma,
    groups = groups,
    class = "whylm_varcorr"
  )
}

#' @export
as.data.frame.whylm_varcorr <- function(x, ...) {
  tables <- Map(
    function(covariance, group) {
      pairs <- which(lower.tri(covariance), TRUE)
      names <- rownames(covariance)
      list(
        grp = rep(group, length(names) + nrow(pairs)),
        var1 = c(names, names[pairs[, 2]]),
        var2 = c(rep(NA, length(names)), names[pairs[, 1]]),
        vcov = c(diag(covariance), covariance[pairs]),
        sdcor = c(
          attr(covariance, "stddev"),
          attr(covariance, "correlation")[pairs]
        )
      )
    },
    unname(unclass(x)),
    names(x)
  )
  noise <- list("Residual", NA, NA_character_, attr(x, "sc")^2, attr(x, "sc"))
  new_data_frame(lapply(do.call(Map, c(c, tables, list(noise))), unname))
}

#' @rdname summary.whylm_mixed
#' @export
fixef.whylm_mixed <- function(object, ...) {
  coef(object)[!is.na(coef(object))]
}

#' @rdname summary.whylm_mixed
#' @export
ranef.whylm_mixed <- function(object, ...) {
  check_dots_from_user(...)
  random <- object$mixed$random
  parts <- by_random_term(object, function(term, triangle, k, at) {
    effects <- t(backsolve(triangle, random[[k]][at, , drop = FALSE]))
    list(
      group = term$group,
      columns = setNames(lapply(asplit(effects, 2), as.vector), term$names)
    )
  })
  lapply(setNames(nm = names(random)), function(name) {
    own <- parts[field_of(parts, "group", "") == name]
    new_data_frame(
      join_lists(lapply(own, `[[`, "columns")),
      group_labels(object$spec$grouping[[name]])
    )
  })
}

# nolint start: object_name_linter.
#' @rdname summary.whylm_mixed
#' @export
logLik.whylm_mixed <- function(object, REML = object$REML, ...) {
  # nolint end
  REML <- REML %||% object$REML # nolint: object_name_linter.
  check_flag(REML)
  deviance <- if (REML == object$REML) {
    object$deviance
  } else {
    maximise_mixed(object$mixed$problem, object$solution, REML)$deviance
  }
  count <- object$rank + length(object$mixed$parameters) + 1
  structure(-deviance / 2, nobs = nobs(object), df = count, class = "logLik")
}

#' @rdname summary.whylm_mixed
#' @export
anova.whylm_mixed <- function(object, ...) {
  if (...length() > 0) {
    return(compare_mixed(lapply(list(object, ...), as_model)))
  }
  tests <- term_tests(object, "term")
  fields <- c(
    NumDF = "df",
    DenDF = "df_denominator",
    "F value" = "statistic",
    "Pr(>F)" = "p_value"
  )
  heading <- "Type II tests, with Satterthwaite's degrees of freedom"
  new_anova(test_fields(tests, fields), names(tests), heading, object)
}

# Whether each random term of the `smaller` lies within one of the `larger`.
has_random_terms_of <- function(larger, smaller) {
  within <- function(term) {
    holds <- function(x) x$group == term$group && all(term$names %in% x$names)
    any(vapply(larger$spec[["random"]], holds, NA))
  }
  all(vapply(smaller$spec[["random"]], within, NA))
}

compare_mixed <- function(fits) {
  gaussian <- vapply(fits, inherits, NA, c("whylm_mixed", "whylm_ols"))
  log_liks <- if (all(gaussian)) {
    lapply(fits, logLik, REML = FALSE)
  } else {
    abort_not_nested()
  }
  counts <- vapply(log_liks, attr, 0, "df")
  for (k in seq_along(fits)[-1]) {
    pair <- lapply(fits[k - 1:0][order(counts[k - 1:0])], fit_fields)
    if (pair[[1]]$solution$n != pair[[2]]$solution$n) {
      abort_other_rows()
    }
    smaller_span(
      pair[[2]],
      pair[[1]],
      all(lengths(lapply(pair, `[[`, "model")) > 0)
    )
    if (!has_random_terms_of(pair[[2]], pair[[1]])) {
      abort_not_nested()
    }
  }
  df <- diff(counts)
  columns <- likelihood_columns(
    2 * diff(unlist(log_liks)) * sign(df),
    df,
    NULL,
    fits[[1]]
  )
  formulas <- vapply(fits, function(fit) deparse1(formula(fit)), "")
  new_anova(
    c(
      list(Parameters = counts, logLik = unlist(log_liks)),
      after_blank_row(columns)
    ),
    seq_along(fits),
    c(
      "By maximum likelihood",
      paste0("Model ", seq_along(fits), ": ", formulas, collapse = "\n")
    ),
    fits[[1]]
  )
}

#' @rawNamespace S3method(confint, whylm_mixed, confint.whylm_ols)
#' @rawNamespace S3method(deviance, whylm_mixed, deviance.whylm_glm)
#' @rawNamespace S3method(df.residual, whylm_mixed, df.residual.whylm_ols)
#' @rawNamespace S3method(formula, whylm_mixed, formula.whylm_joint)
#' @rawNamespace S3method(model.frame, whylm_mixed, model.frame.whylm_joint)
#' @rawNamespace S3method(model.matrix, whylm_mixed, model.matrix.whylm_joint)
#' @rawNamespace S3method(nobs, whylm_mixed, nobs.whylm_ols)
#' @rawNamespace S3method(sigma, whylm_mixed, sigma.whylm_joint)
#' @rawNamespace S3method(terms, whylm_mixed, terms.whylm_stream)
#' @rawNamespace S3method(update, whylm_mixed, update.whylm_ols)
#' @rawNamespace S3method(vcov, whylm_mixed, vcov.whylm_ols)
#' @rawNamespace S3method(weights, whylm_mixed, weights.whylm_joint)
#' @rawNamespace S3method(vcov, summary.whylm_mixed, vcov.summary.whylm_panel)
NULL

#' @export
fold_covariance.whylm_mixed <- function(fit, fold, block, choice) {
  if (choice$type == "iid") {
    return(fit$covariance)
  }
  abort(
    "argument",
    "A mixed model's covariance is its own, so it takes no {.arg vcov}.",
    i = "For clustered errors, use {.code fit_ols(vcov = ~id)}."
  )
}
