# Reads the fits of ivreg() and of fixest's feols(), by fitting their rows.

#' @export
convert_model.ivreg <- function(fit) {
  if (!identical(fit[["method"]] %||% "OLS", "OLS")) {
    return(convert_model.default(fit))
  }
  formula <- fit$formula
  env <- environment(formula) %||% environment(fit$terms$regressors)
  attributes(formula) <- NULL
  names <- c("data", row_arguments, "na.action", "contrasts")
  arguments <- as.list(fit$call)[intersect(names, names(fit$call))]
  refitted_model(fit, has_bar(formula), c(formula = formula, arguments), env)
}

#' @export
convert_model.fixest <- function(fit) {
  parts <- fit$fml_all
  if (!identical(fit$method, "feols") || is.null(parts)) {
    return(convert_model.default(fit))
  }
  formula <- call("~", parts$linear[[2]], parts$linear[[3]])
  for (part in without_nulls(list(parts$fixef[[2]], parts$iv[[2]]))) {
    formula[[3]] <- call("|", formula[[3]], part)
  }
  if (!is.null(parts$iv)) {
    formula <- call("~", formula, parts$iv[[3]])
  }
  names <- intersect(c("data", row_arguments), names(fit$call))
  # fixest names a column by a formula, as in `weights = ~w`.
  arguments <- lapply(as.list(fit$call)[names], function(code) {
    if (rlang::is_call(code, "~", n = 1)) code[[2]] else code
  })
  arguments <- c(formula = formula, arguments, vcov = fixest_vcov(fit))
  refitted_model(fit, !is.null(parts$iv), arguments, fit$call_env)
}

# The code of the covariance that a fixest fit reports.
fixest_vcov <- function(fit) {
  found <- attributes(attempt(summary(fit))$cov.scaled)
  type <- found[["vcov_type"]] %||% found[["type"]] %||% "unknown"
  ways <- strsplit(sub("^Clustered [(](.*)[)]$", "\\1", type), " & ")[[1]]
  if (startsWith(type, "Clustered (") && length(ways) <= 2) {
    clusters <- str2lang(paste("~", paste(ways, collapse = " + ")))
    as.call(list(quote(whylm::clustered), clusters, "CR1"))
  } else if (startsWith(type, "Heteroskedasticity")) {
    "HC1"
  } else if (type != "IID") {
    warn(
      "covariance",
      "The covariance {.val {type}} is not read, so these results have classical
       standard errors.",
      i = "Give {.arg vcov} to {.fn fit_ols} or {.fn fit_iv}."
    )
    NULL
  }
}

# Our fit with those `arguments`, which must have the same coefficients.
refitted_model <- function(fit, instrumented, arguments, env) {
  fitter <- if (instrumented) quote(whylm::fit_iv) else quote(whylm::fit_ols)
  data <- arguments[["data"]]
  found <- is.null(data) || is.list(attempt(eval(data, env)))
  ours <- if (found) eval(as.call(c(fitter, arguments)), env)
  sizes <- function(x) sort(unname(stats::coef(x)))
  if (is.null(ours) || !isTRUE(all.equal(sizes(ours), sizes(fit), 1e-5))) {
    abort(
      "data_changed",
      "The rows behind this {.cls {class(fit)[[1]]}} fit cannot be recovered.",
      i = "Fit it again with {.fn {as.character(fitter[[3]])}}."
    )
  }
  ours
}
