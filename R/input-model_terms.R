# The terms of any formula, with its absorbed or random effects.

# The terms before the bar, with any absorbed_factors() as the attribute
# "absorbed". Those hold a constant, and a dot leaves their columns out.
as_model_terms <- function(formula, data, env) {
  formula <- as_model_formula(formula, env)
  if (any(c("|", "||") %in% all.names(formula)) && has_random_terms(formula)) {
    return(with_random_terms(formula, data))
  }
  if (!has_bar(formula)) {
    return(plain_terms(formula, data))
  }
  factors <- absorbed_factors(after_bar(formula))
  columns <- all.vars(after_bar(formula))
  formula <- without_bar(formula)
  if (is.symbol(formula[[2]]) && as.character(formula[[2]]) %in% columns) {
    abort_term(formula[[2]], "is on both sides", "Remove it from the right.")
  }
  if ("." %in% all.vars(formula[[3]])) {
    data <- data[!names(data) %in% setdiff(columns, all.vars(formula))]
  }
  terms <- plain_terms(formula, data)
  if (length(factors) == 0) {
    return(terms)
  }
  structure(terms, absorbed = factors, intercept = 1L)
}

# The absorbed variables go through the front door as the weights do.
absorbed_arguments <- function(terms) {
  factors <- group_factors(terms)
  if (length(factors) > 0) {
    variables <- unique(unlist(factors, use.names = FALSE))
    c(
      setNames(variables, absorbed_argument_names(variables)),
      slope_arguments(terms)
    )
  }
}

# A mixed model's grouping factors are read as absorbed ones are.
group_factors <- function(terms) {
  attr(terms, "absorbed") %||% attr(terms, "grouping")
}

absorbed_argument_names <- function(variables) {
  paste("absorbed", vapply(variables, variable_label, ""))
}
