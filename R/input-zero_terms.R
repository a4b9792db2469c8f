# A two-part model's frame has the variables of both of its formulas.

# The request with the terms of a `zero` formula added to its own.
with_zero_terms <- function(request, zero) {
  if (is.null(zero)) {
    return(request)
  }
  if (!request$is_formula || has_bar(request$formula)) {
    abort("argument", "{.arg zero} needs a formula with no bar.")
  }
  names <- request$source$names %||% names(request$data)
  header <- new_data_frame(lapply(setNames(nm = names), function(x) logical()))
  stated <- as_model_formula(plain_terms(request$formula, header))
  check_terms(zero)
  zero <- terms(stats::update.formula(stated, call("~", zero)))
  variables <- as.list(attr(zero, "variables"))[-1]
  added <- c(lapply(labels(zero), str2lang), variables[attr(zero, "offset")])
  if (attr(zero, "intercept") == 0) {
    abort("argument", "With {.arg zero}, both formulas need their intercept.")
  }
  request$formula[[3]] <- Reduce(
    function(sum, term) call("+", sum, term),
    added,
    call("(", request$formula[[3]])
  )
  request$parts <- list(amount = terms(stated), zero = zero)
  request
}

# Each term as the sorted names of its variables. Where it has a factor whose
# margin is absent, and so codes every level, that shows too.
term_keys <- function(terms, factors) {
  table <- attr(terms, "factors")
  vapply(
    seq_along(labels(terms)),
    function(t) {
      names <- rownames(table)
      whole <- table[, t] == 2 & unquote(names) %in% factors
      toString(sort(paste0(names, ifelse(whole, "*", ""))[table[, t] > 0]))
    },
    ""
  )
}

# The spec with `zero`: the zero part's `terms` and `offsets`, the
# `amount_terms` and the offsets that are `not_amount`'s. `parts` has each
# part's own terms.
with_zero_part <- function(spec, parts) {
  all <- spec$terms
  if (is.null(parts)) {
    return(amend_spec(spec, zero = list(offsets = attr(all, "offset"))))
  }
  factors <- names(spec$levels)[lengths(spec$levels) > 0]
  own <- lapply(parts, function(terms) {
    variables <- as.list(attr(terms, "variables"))[-1]
    offsets <- variable_labels(variables[attr(terms, "offset")])
    list(
      terms = match(term_keys(terms, factors), term_keys(all, factors)),
      offsets = match(offsets, names(spec$calls))
    )
  })
  if (anyNA(own, recursive = TRUE)) {
    abort(
      "argument",
      "An interaction lacks a main effect in one part, and has it in the
       other.",
      i = "Give it its main effects in both."
    )
  }
  attr(all, "stated") <- parts$amount[[3]]
  amend_spec(
    spec,
    terms = all,
    zero = list(
      terms = sort(own$zero$terms),
      offsets = own$zero$offsets,
      amount_terms = sort(own$amount$terms),
      not_amount = setdiff(own$zero$offsets, own$amount$offsets)
    )
  )
}
