# The terms of a formula such as (1 + t | id), which give random effects.

is_random_term <- function(expr) {
  rlang::is_call(expr, "(") &&
    rlang::is_call(expr[[2]], c("|", "||")) &&
    !is_condition(expr[[2]])
}

# A right side's `random` terms, and what is `fixed`, which may be NULL.
split_random_terms <- function(expr) {
  if (is_random_term(expr)) {
    return(list(random = list(expr[[2]])))
  }
  if (
    !rlang::is_call(expr, c("+", "-"), n = 2) ||
      !any(c("|", "||") %in% all.names(expr))
  ) {
    return(list(fixed = expr))
  }
  left <- split_random_terms(expr[[2]])
  right <- if (expr[[1]] == "+") {
    split_random_terms(expr[[3]])
  } else {
    list(fixed = expr[[3]])
  }
  sides <- c(left$fixed, right$fixed)
  list(
    fixed = if (length(sides) == 2 || expr[[1]] == "-") {
      as.call(c(expr[[1]], sides))
    } else {
      sides[[1]]
    },
    random = c(left$random, right$random)
  )
}

random_terms_of <- function(formula) {
  split_random_terms(without_bar(formula)[[3]])$random
}

has_random_terms <- function(formula) {
  length(random_terms_of(formula)) > 0
}

check_no_random_terms <- function(formula, unless = FALSE) {
  has_bar <- !unless && any(c("|", "||") %in% all.names(formula))
  if (has_bar && has_random_terms(formula)) {
    abort(
      "argument",
      "{.code {as_code(random_terms_of(formula)[[1]])}} asks for random
       effects.",
      i = "{.fn fit_mixed} fits them for a Gaussian response. For classes or
           counts, use {.fn lme4::glmer} or {.fn glmmTMB::glmmTMB}."
    )
  }
}

# One term for each factor that the groups expand to. A double bar gives each
# slope a term of its own, and so no correlations.
expand_random_term <- function(bar) {
  groups <- crossed_variables(attempt(terms(
    after_bar(call("~", call("|", 1, bar[[3]]))),
    keep.order = TRUE
  )))
  left <- attempt(terms(stats::as.formula(call("~", bar[[2]]), baseenv())))
  intercept <- isTRUE(attr(left, "intercept") == 1)
  if (
    length(groups) == 0 ||
      is.null(left) ||
      !intercept && length(labels(left)) == 0
  ) {
    abort_term(
      bar,
      "names no random effect",
      "Write (1 | id), or (1 + t | id)."
    )
  }
  slopes <- lapply(labels(left), str2lang)
  sides <- if (bar[[1]] == "|") {
    list(sum_of_terms(slopes, intercept))
  } else {
    c(if (intercept) list(1), lapply(slopes, function(x) call("+", 0, x)))
  }
  # As in lme4, a nested factor is named before the one that holds it.
  if ("/" %in% all.names(bar[[3]])) {
    groups <- lapply(groups, rev)
    names(groups) <- vapply(
      groups,
      function(x) paste(variable_labels(x), collapse = ":"),
      ""
    )
  }
  list(
    groups = groups,
    terms = join_lists(lapply(names(groups), function(name) {
      lapply(sides, function(side) list(group = name, side = side))
    }))
  )
}

side_terms <- function(side) {
  terms(stats::as.formula(call("~", side), baseenv()))
}

# The fixed terms, with the attributes "grouping", which is like "absorbed";
# "random", each term's `group` and left `side`; and "slopes", their variables.
with_random_terms <- function(formula, data) {
  parts <- split_random_terms(formula[[3]])
  expanded <- lapply(parts$random, expand_random_term)
  groups <- join_lists(lapply(expanded, `[[`, "groups"))
  random <- join_lists(lapply(expanded, `[[`, "terms"))
  formula[[3]] <- parts$fixed %||% 1
  if ("." %in% all.vars(formula[[3]])) {
    named <- unlist(lapply(unlist(groups), all.vars))
    data <- data[!names(data) %in% setdiff(named, all.vars(formula))]
  }
  terms <- plain_terms(formula, data)
  slopes <- lapply(random, function(x) {
    as.list(attr(side_terms(x$side), "variables"))[-1]
  })
  structure(
    terms,
    grouping = groups[!duplicated(names(groups))],
    random = unname(random),
    slopes = unique(unlist(slopes, use.names = FALSE)),
    stated = Reduce(
      function(sum, bar) call("+", sum, call("(", bar)),
      parts$random,
      terms[[3]]
    )
  )
}

slope_arguments <- function(terms) {
  slopes <- attr(terms, "slopes")
  if (length(slopes) > 0) {
    setNames(slopes, paste("slope", variable_labels(slopes)))
  }
}
