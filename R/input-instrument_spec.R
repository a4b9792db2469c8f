# The columns of a model with instruments. Its spec has the regressors', and in
# `instruments`:
# * `formula`: the code of the whole formula.
# * `variables`: the positions of those that only the instruments use.
# * `layout` and `names`: the exogenous columns, then the excluded instruments,
#   then the endogenous columns. `roles` says which each is.
# * `regressors`: where the model's own columns stand among those.

# The columns of the terms in `code`, from the variables of a `whole` spec.
side_columns <- function(whole, values, response, code) {
  terms <- terms(side_formula(response, code, environment(whole$terms)))
  absorbs <- !is.null(whole$absorbed)
  attr(terms, "intercept") <- as.integer(absorbs || whole$intercept)
  variables <- as.list(attr(terms, "variables"))[-1]
  at <- match(variable_labels(variables), names(values))
  contrasts <- whole$contrasts[names(whole$contrasts) %in% names(values)[at]]
  side <- model_layout(terms, values[at], whole$levels[at], contrasts)
  side$layout <- lapply(side$layout, function(term) {
    replace(term, "variables", list(at[term$variables]))
  })
  fields <- c("layout", "names", "assign")
  if (absorbs) {
    side[fields] <- lapply(side[fields], `[`, -1)
  }
  c(side[fields], list(terms = terms))
}

term_widths <- function(layout) {
  vapply(layout, function(term) prod(term$widths), 0)
}

# The same text for terms that have the same columns, in any order.
layout_keys <- function(layout) {
  vapply(
    layout,
    function(term) toString(sort(paste(term$variables, term$widths))),
    ""
  )
}

# `whole` is the spec of the formula from with_instrument_terms().
instrument_spec <- function(whole, values, roles) {
  sides <- role_sides(roles)
  own <- side_columns(whole, values, sides$response, sides$regressors)
  first <- side_columns(whole, values, sides$response, sides$instruments)
  shared <- layout_keys(own$layout) %in% layout_keys(first$layout)
  excluded <- !layout_keys(first$layout) %in% layout_keys(own$layout)
  exogenous <- rep(shared, term_widths(own$layout))
  names <- list(
    exogenous = own$names[exogenous],
    excluded = first$names[rep(excluded, term_widths(first$layout))],
    endogenous = own$names[!exogenous]
  )
  kinds <- rep(names(names), lengths(names))
  terms <- own$terms
  count <- length(attr(terms, "variables"))
  attr(terms, "predvars") <- attr(whole$terms, "predvars")[seq_len(count)]
  attr(terms, "absorbed") <- attr(whole$terms, "absorbed")
  removed <- union(roles$removed, attr(whole$terms, "removed"))
  attr(terms, "removed") <- setdiff(removed, all.vars(whole$terms))
  predictors <- predictor_positions(terms)
  amend_spec(
    whole,
    terms = terms,
    predictors = predictors,
    layout = own$layout,
    names = own$names,
    assign = own$assign,
    instruments = list(
      formula = joined_sides(sides, roles$nested),
      variables = setdiff(whole$predictors, predictors),
      layout = c(
        own$layout[shared],
        first$layout[excluded],
        own$layout[!shared]
      ),
      names = unlist(names, use.names = FALSE),
      roles = kinds,
      regressors = which(kinds != "excluded")[order(order(!exogenous))]
    )
  )
}

# The spec with those of all the columns that have some `roles`.
spec_of_roles <- function(spec, roles = spec$instruments$roles) {
  all <- spec$instruments
  chosen <- all$roles %in% roles
  layout <- all$layout[chosen[cumsum(term_widths(all$layout))]]
  amend_spec(spec, layout = layout, names = all$names[chosen])
}

# Positions among the model's own columns.
endogenous_columns <- function(spec) {
  all <- spec$instruments
  which(all$roles[all$regressors] == "endogenous")
}
