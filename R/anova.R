# anova(), drop1() and add1(), from the small triangle. Under a robust
# covariance their F tests are Wald tests.

new_anova <- function(columns, rows, heading, fit) {
  if (fit$covariance$type != "iid") {
    heading <- c(heading, paste0("Wald F tests: ", fit$covariance$label))
  }
  cautions <- test_cautions(fit, sum(is.na(columns[[length(columns)]])) > 1)
  heading <- c(heading, strwrap(cautions, output_width()))
  table <- new_data_frame(columns, rows, "anova")
  structure(table, heading = heading)
}

#' @importFrom stats anova
#' @export
anova.whylm_ols <- function(object, ...) {
  others <- Filter(function(x) inherits(x, c("lm", "whylm_stream")), list(...))
  if (length(others) > 0) {
    return(compare_models(c(list(object), others), ...))
  }
  solution <- object$solution
  covariance <- object$covariance
  term <- object$spec$assign[solution$kept]
  axes <- split(which(term > 0), term[term > 0])
  squares <- vapply(axes, function(j) sum(solution$effects[j]^2), 0)
  f <- vapply(axes, function(j) effect_f(solution$effects[j], j, covariance), 0)
  df <- unname(c(lengths(axes), solution$df))
  squares <- unname(c(squares, solution$sse))
  f <- unname(c(f, NA))
  new_anova(
    list(
      Df = df,
      "Sum Sq" = squares,
      "Mean Sq" = squares / df,
      "F value" = f,
      "Pr(>F)" = core_f_p_value(f, df, covariance$df)
    ),
    c(labels(object$spec$terms)[as.integer(names(axes))], "Residuals"),
    c("Analysis of Variance Table\n", paste("Response:", object$spec$response)),
    object
  )
}

# The test, under the larger model's covariance, of the columns that it adds.
nested_test <- function(a, b) {
  larger <- as_whylm(if (a$rank > b$rank) a else b)
  smaller <- names(coef(if (a$rank > b$rank) b else a))
  if (!all(smaller %in% larger$spec$names)) {
    abort(
      "argument",
      "With a robust covariance, each model's columns must be among
       those of the next.",
      i = "Use {.fn test_contrast} on the larger model."
    )
  }
  added <- which(!larger$spec$names %in% smaller)
  test <- test_columns(larger, added, coefficient_root(larger), FALSE)
  c(test$statistic, test$p_value)
}

compare_models <- function(fits, ...) {
  for_lists <- utils::getS3method("anova", "lmlist")
  if (any(vapply(fits, nobs, 0) != nobs(fits[[1]]))) {
    abort(
      "rows",
      "The models were fitted to different numbers of rows.",
      i = "Fit them all to the rows that are complete for the largest."
    )
  }
  table <- for_lists(fits[[1]], ...)
  robust <- Find(function(fit) !is.null(fit[["covariance"]]$choice), fits)
  if (is.null(robust)) {
    return(table)
  }
  fits <- lapply(fits, function(fit) {
    if (is.null(fit[["covariance"]]$choice)) {
      fit <- as_whylm(fit)
      fit$covariance <- fit_covariance(fit, robust$covariance$choice)
    }
    fit
  })
  tests <- cbind(NA, mapply(nested_test, head(fits, -1), fits[-1]))
  new_anova(
    c(table[1:4], list(F = tests[1, ], "Pr(>F)" = tests[2, ])),
    rownames(table),
    attr(table, "heading"),
    robust
  )
}

#' @importFrom stats drop1
#' @export
drop1.whylm_ols <- function(
  object,
  scope,
  scale = 0,
  test = "none",
  k = 2,
  ...
) {
  test <- check_choice(test, c("none", "Chisq", "F"))
  labels <- labels(object$spec$terms)
  if (missing(scope)) {
    scope <- stats::drop.scope(object$spec$terms)
  } else if (!is.character(scope)) {
    scope <- labels(terms(stats::update.formula(object, scope)))
  }
  terms <- if (length(scope) > 0) check_selection(scope, labels)
  root <- coefficient_root(object)
  tests <- lapply(terms, function(t) {
    test_columns(object, which(object$spec$assign == t), root, FALSE)
  })
  field <- function(name) c(NA, vapply(tests, `[[`, 0, name))
  solution <- object$solution
  df <- field("df")
  sse <- solution$sse + c(0, field("squares")[-1])
  columns <- list(Df = df, "Sum of Sq" = field("squares"), RSS = sse)
  columns[[if (scale > 0) "Cp" else "AIC"]] <- information_criterion(
    sse,
    object$rank - c(0, df[-1]),
    solution$n,
    scale,
    k
  )
  if (test == "F") {
    columns[c("F value", "Pr(>F)")] <- list(
      field("statistic"),
      field("p_value")
    )
  } else if (test == "Chisq") {
    change <- if (object$covariance$type != "iid") {
      field("statistic") * df
    } else if (scale > 0) {
      field("squares") / scale
    } else {
      solution$n * log(sse / solution$sse)
    }
    columns[["Pr(>Chi)"]] <- core_chi_squared_p_value(change, df)
  }
  heading <- c("Single term deletions", "\nModel:", deparse(formula(object)))
  new_anova(columns, c("<none>", scope), heading, object)
}

#' @importFrom stats add1
#' @export
add1.whylm_ols <- function(object, scope, ...) {
  table <- NextMethod()
  tested <- grep("^(F value|Pr)", names(table))
  if (object$covariance$type == "iid" || length(tested) == 0) {
    return(table)
  }
  tests <- vapply(
    rownames(table)[-1],
    function(term) {
      formula <- stats::update.formula(object, paste("~ . +", term))
      call <- stats::update(object, formula, evaluate = FALSE)
      nested_test(object, eval(call, environment(formula)))
    },
    numeric(2),
    USE.NAMES = FALSE
  )
  new_anova(
    c(
      table[-tested],
      list("F value" = c(NA, tests[1, ]), "Pr(>F)" = c(NA, tests[2, ]))
    ),
    rownames(table),
    attr(table, "heading"),
    object
  )
}
