# Formulas with instruments: fixest's `y ~ x | firm | price ~ cost`, and ivreg's
# `y ~ price + x | cost + x` and `y ~ x | price | cost`.

has_first_stage <- function(formula) {
  length(formula) == 3 && rlang::is_call(formula[[2]], "~", n = 2)
}

split_at_bars <- function(expr) {
  if (rlang::is_call(expr, "|") && !is_condition(expr)) {
    c(split_at_bars(expr[[2]]), list(expr[[3]]))
  } else {
    list(expr)
  }
}

# The code of each part that the formula states, by its role.
stated_sides <- function(formula) {
  nested <- has_first_stage(formula)
  main <- if (nested) formula[[2]] else formula
  sides <- split_at_bars(main[[length(main)]])
  roles <- if (nested) {
    list(NULL, "exogenous", c("exogenous", "absorbed"))
  } else {
    list("regressors", "regressors", "exogenous")
  }
  ends <- if (nested || length(sides) == 3) {
    c("endogenous", "excluded")
  } else if (length(sides) == 2) {
    "instruments"
  }
  if (length(sides) > 3) {
    abort_instrument_formula("has too many bars")
  }
  sides <- c(sides, if (nested) list(formula[[3]]))
  names(sides) <- c(roles[[length(sides) - nested]], ends)
  c(sides, response = if (length(main) == 3) main[[2]] else quote(.))
}

abort_instrument_formula <- function(problem) {
  abort(
    "argument",
    "{.arg formula} {problem}.",
    i = "Write {.code y ~ x | price ~ cost}, in which {.code cost} is an
         instrument for {.code price}, or {.code y ~ price + x | cost + x}.",
    i = "Fixed effects go between: {.code y ~ x | firm | price ~ cost}."
  )
}

side_formula <- function(response, code, env = baseenv()) {
  stats::as.formula(call("~", response, code), env)
}

updated_side <- function(old, new) {
  changed <- stats::update.formula(
    side_formula(quote(.y), old %||% 1),
    side_formula(quote(.), new)
  )
  changed[[3]]
}

# The code of each term, named by its variables in a fixed order.
keyed_terms <- function(terms) {
  keys <- vapply(
    crossed_variables(terms),
    function(variables) toString(sort(variable_labels(variables))),
    ""
  )
  setNames(lapply(labels(terms), str2lang), keys)
}

# The `response`, the keyed `regressors` and `instruments`, and the rest of what
# a formula says. A dot stands for the `columns` that have no other role.
instrument_roles <- function(formula, columns = NULL) {
  sides <- stated_sides(formula)
  read <- function(code, taken = NULL) {
    names <- setdiff(columns, setdiff(taken, all.vars(code)))
    header <- lapply(setNames(nm = names), function(name) logical())
    plain_terms(
      side_formula(sides$response, code %||% 1, environment(formula)),
      if (length(header) > 0) new_data_frame(header)
    )
  }
  if (is.null(sides$regressors)) {
    main <- read(sides$exogenous, all.vars(formula))
    exogenous <- keyed_terms(main)
    endogenous <- keyed_terms(read(sides$endogenous))
    others <- read(sides$excluded)
    instruments <- c(exogenous, keyed_terms(others))
    for (term in endogenous[names(endogenous) %in% names(instruments)]) {
      abort_term(
        term,
        "is both endogenous and exogenous",
        "Name it only before the second ~, and its instruments after that."
      )
    }
    regressors <- c(endogenous, exogenous)
  } else {
    code <- sides$instruments %||%
      abort_instrument_formula("names no instruments")
    main <- read(sides$regressors, all.vars(code))
    regressors <- keyed_terms(main)
    dotted <- "." %in% all.vars(code)
    others <- read(if (dotted) updated_side(main[[3]], code) else code)
    instruments <- keyed_terms(others)
  }
  if (attr(others, "intercept") < attr(main, "intercept")) {
    abort_instrument_formula("has an intercept, and its instruments have none")
  }
  list(
    response = sides$response,
    regressors = regressors,
    instruments = instruments[!duplicated(names(instruments))],
    offsets = as.list(attr(main, "variables"))[1 + attr(main, "offset")],
    intercept = attr(main, "intercept") == 1,
    # Only ivreg's formula can keep a constant for the instruments alone.
    constant = !is.null(sides$regressors) && attr(others, "intercept") == 1,
    absorbed = sides$absorbed,
    removed = attr(main, "removed"),
    nested = is.null(sides$regressors)
  )
}

terms_not_in <- function(terms, others) {
  terms[!names(terms) %in% names(others)]
}

# The code of every part that either kind of formula could state.
role_sides <- function(roles) {
  sum_of <- function(terms, intercept = TRUE) {
    sum_of_terms(unname(terms), intercept)
  }
  endogenous <- terms_not_in(roles$regressors, roles$instruments)
  exogenous <- terms_not_in(roles$regressors, endogenous)
  list(
    response = roles$response,
    regressors = sum_of(c(roles$regressors, roles$offsets), roles$intercept),
    instruments = sum_of(roles$instruments, roles$intercept),
    exogenous = sum_of(c(exogenous, roles$offsets), roles$intercept),
    endogenous = sum_of(endogenous),
    excluded = sum_of(terms_not_in(roles$instruments, exogenous)),
    absorbed = roles$absorbed
  )
}

# The formula's code, as fixest has it if `nested`, and otherwise as ivreg does.
joined_sides <- function(sides, nested) {
  bars <- function(parts) {
    parts <- Filter(Negate(is.null), parts)
    call("~", sides$response, Reduce(function(a, b) call("|", a, b), parts))
  }
  if (!nested) {
    return(bars(sides[c("regressors", "instruments")]))
  }
  absorbed <- if (length(all.vars(sides$absorbed)) > 0) sides$absorbed
  main <- bars(list(sides$exogenous, absorbed, sides$endogenous))
  call("~", main, sides$excluded)
}

# A term that is added to the regressors alone is exogenous, unless it uses a
# variable that only endogenous terms do.
with_regressors <- function(roles, code) {
  variables <- function(terms) unlist(lapply(terms, all.vars))
  terms <- terms(side_formula(quote(.y), code))
  new <- keyed_terms(terms)
  suspect <- setdiff(variables(roles$regressors), variables(roles$instruments))
  added <- Filter(
    function(term) !any(all.vars(term) %in% suspect),
    terms_not_in(new, c(roles$regressors, roles$instruments))
  )
  dropped <- terms_not_in(roles$regressors, new)
  roles$instruments <- c(terms_not_in(roles$instruments, dropped), added)
  roles$regressors <- new
  roles$offsets <- as.list(attr(terms, "variables"))[1 + attr(terms, "offset")]
  roles$intercept <- attr(terms, "intercept") == 1
  roles
}

# update.formula() for any model's formula, part by part. Its `spec` says
# whether a single bar is ivreg's.
changed_formula <- function(formula, changes, spec) {
  if (is.null(spec[["instruments"]])) {
    return(update_both_sides(formula, changes))
  }
  roles <- instrument_roles(formula)
  new <- stated_sides(stats::as.formula(changes))
  if (roles$nested) {
    names(new)[names(new) == "instruments"] <- "absorbed"
  }
  sides <- role_sides(roles)
  if (!is.null(new$regressors) && is.null(new$instruments)) {
    code <- updated_side(sides$regressors, new$regressors)
    sides <- role_sides(with_regressors(roles, code))
    new$regressors <- NULL
  }
  for (role in setdiff(names(new), c("response", "absorbed"))) {
    sides[[role]] <- updated_side(sides[[role]], new[[role]])
  }
  if (!is.null(new$absorbed)) {
    bar <- function(code) side_formula(quote(.), call("|", 1, code))
    effects <- update_both_sides(bar(sides$absorbed %||% 1), bar(new$absorbed))
    sides$absorbed <- after_bar(effects)[[2]]
  }
  dot <- list(. = sides$response)
  sides$response <- do.call(substitute, list(new$response, dot))
  nested <- roles$nested || !is.null(new$endogenous)
  stats::as.formula(joined_sides(sides, nested), environment(formula))
}

# The request with one ordinary formula that has every variable, the regressors'
# first, and with the `roles` of its terms.
with_instrument_terms <- function(request) {
  if (!request$is_formula) {
    abort_instrument_formula("must be a formula")
  }
  columns <- request$source$names %||% names(request$data)
  roles <- instrument_roles(request$formula, columns)
  if (all(names(roles$regressors) %in% names(roles$instruments))) {
    abort_instrument_formula("has no endogenous term, so it needs fit_ols()")
  }
  if (roles$constant && !roles$intercept) {
    abort_instrument_formula("has no intercept, and its instruments have one")
  }
  excluded <- terms_not_in(roles$instruments, roles$regressors)
  code <- sum_of_terms(
    unname(c(roles$regressors, roles$offsets, excluded)),
    roles$intercept
  )
  if (!is.null(roles$absorbed)) {
    code <- call("|", code, roles$absorbed)
  }
  env <- environment(request$formula)
  request$formula <- side_formula(roles$response, code, env)
  request$roles <- roles
  request
}

# Other packages read `y ~ price + x | cost + x` as instruments.
check_no_instruments <- function(formula) {
  if (has_first_stage(formula)) {
    abort_term(formula, "has instruments", "Fit it with fit_iv().")
  }
  if (!has_bar(formula)) {
    return()
  }
  sides <- list(without_bar(formula)[[3]], after_bar(formula)[[2]])
  if (!any(all.vars(sides[[2]]) %in% all.vars(sides[[1]]))) {
    return()
  }
  terms <- lapply(sides, function(code) {
    formula <- side_formula(quote(.y), code)
    labels(attempt(terms(formula, allowDotAsName = TRUE)))
  })
  for (label in intersect(terms[[1]], terms[[2]])) {
    abort_term(
      str2lang(label),
      "is on both sides of the bar, as in a formula with instruments",
      "For instruments, use fit_iv(). Here the bar gives fixed effects, and an
       absorbed variable needs no term of its own."
    )
  }
}
