# Reads a formula, and refuses the terms that would not do what they seem to.

as_model_formula <- function(formula, env) {
  if (
    !is.object(formula) &&
      (rlang::is_string(formula) || rlang::is_call(formula, "~"))
  ) {
    formula <- attempt(stats::as.formula(formula, env))
  }
  if (!inherits(formula, "formula") || length(formula) != 3) {
    abort(
      "argument",
      "{.arg formula} must have a response and predictors, like {.code y ~ x}.",
      i = "For a matrix, give {.arg x} and {.arg y} instead."
    )
  }
  attributes(formula) <- list(
    class = "formula",
    .Environment = environment(formula) %||% env
  )
  formula
}

formula_operators <- c("+", "-", "*", ":", "/", "^", "%in%", "(")

abort_term <- function(expr, problem, fix) {
  abort(
    "argument",
    "{.code {variable_label(expr)}} {problem}.",
    i = "{squish(fix)}"
  )
}

is_condition <- function(expr) {
  tests <- c("<", ">", "<=", ">=", "==", "!=", "!", "&", "%in%", "is.na")
  rlang::is_call(expr, tests) ||
    rlang::is_call(expr, c("(", "|")) &&
      all(vapply(as.list(expr)[-1], is_condition, NA))
}

# `added` says whether `expr` is joined to the rest by plus signs alone.
check_term <- function(expr, added) {
  if (rlang::is_call(expr, c("|", "||", "~")) && !is_condition(expr)) {
    abort_term(
      expr,
      "would not give random effects, instruments or fixed effects",
      "For fixed effects, end the formula with one bar, as in y ~ x | id + year.
       For a logical OR, write I(a | b)."
    )
  }
  if (rlang::is_call(expr, "offset", ns = c("", "stats"))) {
    if (!added || !is.symbol(expr[[1]])) {
      abort_term(
        expr,
        "would not be used as it is written",
        "Add it as + offset(o), with any sign or product inside the brackets."
      )
    }
  } else if (rlang::is_call(expr, c("^", "*", ":"), n = 2)) {
    base <- expr[[2]]
    single <- !rlang::is_call(base, formula_operators) && base != "."
    if (single && (expr[[1]] == "^" || identical(base, expr[[3]]))) {
      abort_term(
        expr,
        paste("means just", variable_label(base), "in a formula"),
        "For a power, write it inside I(), as in I(x^2)."
      )
    }
  }
}

# Long sums nest to the left, so that side is walked without recursion.
check_terms <- function(expr, added = TRUE) {
  while (is.call(expr)) {
    operator <- if (is.symbol(expr[[1]])) as.character(expr[[1]]) else ""
    if (operator != "+") {
      check_term(expr, added)
    }
    if (!operator %in% formula_operators) {
      break
    }
    binary <- length(expr) == 3
    if (binary) {
      check_terms(expr[[3]], added && operator == "+")
    }
    added <- added && operator %in% c("+", "(", if (binary) "-")
    expr <- expr[[2]]
  }
}

# The terms of a formula that has no bar.
plain_terms <- function(formula, data) {
  if (rlang::is_call(formula[[2]], "~")) {
    check_term(formula, TRUE)
  }
  check_terms(formula[[3]])
  check_formula_size(formula, data)
  terms <- withCallingHandlers(
    long_sum_terms(formula, data) %||%
      terms(without_source(formula), data = data),
    # It warns of removing a column that is absent, which is an error below.
    warning = function(w) invokeRestart("muffleWarning"),
    error = function(e) {
      abort(
        "argument",
        "{.arg formula} cannot be read: {conditionMessage(e)}.",
        i = "A {.code .} needs {.arg data} with distinct, non-empty names."
      )
    }
  )
  factors <- attr(terms, "factors")
  if (length(factors) > 0 && any(factors[1, ] > 0)) {
    abort(
      "argument",
      "{.var {rownames(factors)[[1]]}} is on both sides of the formula.",
      i = "Remove it from the right."
    )
  }
  without_removed(terms, names(data))
}

# terms() keeps the variables that a formula takes out, as in `. - id`. Here
# only their names stay, in the attribute "removed", which update() passes on.
without_removed <- function(terms, columns) {
  variables <- as.list(attr(terms, "variables"))[-1]
  offsets <- attr(terms, "offset")
  used <- which(
    seq_along(variables) %in% c(1L, predictor_positions(terms), offsets)
  )
  env <- environment(terms)
  removed <- own_record(env)$removed
  if (length(used) < length(variables)) {
    names <- vapply(Filter(is.symbol, variables[-used]), as.character, "")
    for (name in names[!names %in% columns]) {
      if (is.null(value <- value_of(name, env)) || is.function(value)) {
        abort_absent_column(name, columns, "column", "The data")
      }
    }
    removed <- union(removed, names)
    kept <- c(lapply(labels(terms), str2lang), variables[offsets])
    terms[[3]] <- sum_of_terms(kept, attr(terms, "intercept") == 1)
    attr(terms, "variables") <- as.call(c(quote(list), variables[used]))
    attr(terms, "offset") <- if (length(offsets) > 0) match(offsets, used)
    if (length(labels(terms)) > 0) {
      attr(terms, "factors") <- attr(terms, "factors")[used, , drop = FALSE]
    }
  }
  if (length(removed) > 0) {
    attr(terms, "removed") <- setdiff(
      removed,
      all.vars(attr(terms, "variables"))
    )
  }
  terms
}
