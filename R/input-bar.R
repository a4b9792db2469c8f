# The part of a formula after the bar, which names the effects to absorb.

has_bar <- function(formula) {
  right <- formula[[length(formula)]]
  is.call(right) && identical(right[[1]], quote(`|`)) && !is_condition(right)
}

without_bar <- function(formula) {
  if (has_bar(formula)) {
    formula[[length(formula)]] <- formula[[length(formula)]][[2]]
  }
  formula
}

# The code after the bar as a one-sided formula, with `a^b` spelled `a:b`.
after_bar <- function(formula) {
  crossed <- function(expr) {
    if (!rlang::is_call(expr, formula_operators)) {
      return(expr)
    }
    operator <- if (expr[[1]] == "^") quote(`:`) else expr[[1]]
    as.call(c(operator, lapply(as.list(expr)[-1], crossed)))
  }
  code <- if (has_bar(formula)) crossed(formula[[length(formula)]][[3]]) else 1
  stats::as.formula(call("~", code), baseenv())
}

# For each absorbed factor, the variables that are crossed to make it.
absorbed_factors <- function(bar) {
  terms <- attempt(terms(bar, keep.order = TRUE))
  variables <- as.list(attr(terms, "variables"))[-1]
  if (is.null(terms) || !is.null(attr(terms, "offset"))) {
    abort_term(
      bar[[2]],
      "does not name the columns whose effects to absorb",
      "Write y ~ x | firm + year, or firm^year for their combinations."
    )
  }
  for (slope in Filter(function(x) rlang::is_call(x, "["), variables)) {
    abort_term(
      slope,
      "would not give each group a slope of its own",
      "Write the slopes before the bar, as in y ~ x + factor(firm):t | firm."
    )
  }
  crossed_variables(terms)
}

crossed_variables <- function(terms) {
  variables <- as.list(attr(terms, "variables"))[-1]
  lapply(setNames(nm = labels(terms)), function(label) {
    variables[attr(terms, "factors")[, label] > 0]
  })
}

with_bar <- function(formula, factors) {
  if (length(factors) > 0) {
    code <- sum_of_terms(lapply(names(factors), str2lang))
    formula[[3]] <- call("|", formula[[3]], code)
  }
  formula
}

# update.formula(), for each side of the bar in turn.
update_both_sides <- function(formula, changes) {
  changes <- stats::as.formula(changes)
  bar <- after_bar(formula)
  if (has_bar(changes)) {
    bar <- stats::update.formula(bar, after_bar(changes))
  }
  with_bar(
    stats::update.formula(without_bar(formula), without_bar(changes)),
    absorbed_factors(bar)
  )
}

check_no_bar <- function(formula) {
  if (has_bar(formula)) {
    abort_term(
      formula[[3]],
      "asks for fixed effects, which a lasso cannot absorb",
      "Add factor(id) as a term, or use fit_ols(). For a logical OR, write
       I(a | b)."
    )
  }
}

check_not_absorbed <- function(spec, what, fix) {
  if (!is.null(spec$absorbed)) {
    abort(
      "absorbed",
      "{what} is not available for a model with absorbed effects.",
      i = "{squish(fix)}"
    )
  }
}

as_indicators_advice <- "With few levels, write them before the bar, as in
                         `y ~ x + factor(firm)`."
