# Settles the family that a response takes, and refuses one that cannot serve.

# The family record, and the spec with two classes coded 0 and 1. `y` is the
# response of some rows.
settle_family <- function(spec, y, options) {
  classes <- spec$classes
  object <- options$family %||% default_family(spec, y, options)
  family <- new_family(object)
  binary <- family$variance == "mu(1-mu)"
  if (has_trials(y) && !binary) {
    abort(
      "column",
      "The response {.var {spec$response}} has two columns, which only the
       binomial families take.",
      i = "Use {.code family = binomial} for successes and failures."
    )
  }
  if (!is.null(spec$absorbed)) {
    check_absorbing_family(family, options$firth)
  }
  if (options$firth) {
    check_firth_family(family)
  }
  if (!is.null(classes)) {
    labels <- classes$labels
    named <- is.null(options$family) || are_class_labels(labels, binary)
    classes <- if (named) two_classes(labels, c(0, 1))
  }
  list(family = family, spec = amend_spec(spec, classes = classes))
}

default_family <- function(spec, y, options) {
  if (!is.null(spec$classes) || has_trials(y)) {
    return(as_r_family("binomial", baseenv()))
  }
  check_no_strays(y, spec$response, isTRUE(options[["sampled"]]))
  as_r_family("gaussian", baseenv())
}

# Two classes with a few other values have no safe default. A `sampled` `y` may
# not show those values.
most_stray_share <- 0.05

check_no_strays <- function(y, name, sampled) {
  # Most responses show at once that they have many values.
  if (length(unique(y[thin(length(y), 100)])) > 20) {
    return()
  }
  for (pair in list(0:1, 1:2, c(-1, 1))) {
    stray <- !y %in% pair
    few <- (sampled || any(stray)) && mean(stray) <= most_stray_share
    if (few && all(pair %in% y)) {
      abort(
        c("family", "column"),
        "{.var {name}} is {.or {pair}} in nearly all rows, so its family is not
         clear.",
        x = if (any(stray)) {
          "In {sum(stray)} row{?s} it is
           {.or {head(sort(unique(y[stray])), 10)}}."
        },
        i = "For two classes, recode the other values or make them {.code NA}.
             Otherwise give {.arg family}, such as {.code poisson}."
      )
    }
  }
}

# Other pairs of numbers may be proportions, counts or measurements.
are_class_labels <- function(labels, binary) {
  !is.numeric(labels) ||
    all(labels == 0:1) ||
    binary && (all(labels == 1:2) || all(labels == c(-1, 1)))
}

check_firth_family <- function(family) {
  object <- family$object
  if (
    !object$family %in% c("binomial", "poisson") ||
      length(family$edges) > 0 ||
      needs_theta(family)
  ) {
    abort(
      "argument",
      "{.code firth = TRUE} is not defined for the {object$family} family with
       the {object$link} link.",
      i = "Use a binomial link that cannot reach 0 or 1, such as the logit, or
           the Poisson family with the log link."
    )
  }
}

check_absorbing_family <- function(family, firth) {
  object <- family$object
  if (family$variance == "mu(1-mu)") {
    abort(
      c("absorbed", "argument"),
      "Fixed effects are not absorbed for the {object$family} family. With few
       rows in each group its slopes are biased, however many groups there
       are.",
      i = "{.fn fit_ols} gives a linear probability model, and
           {.fn survival::clogit} a conditional logit.",
      i = "With many rows in each group, add {.code factor(id)} as a term."
    )
  }
  if (family$variance != "mu" || object$link != "log" || firth) {
    abort(
      c("absorbed", "argument"),
      "{.fn fit_glm} absorbs fixed effects only for the Poisson families and
       {.val negbin}, with the log link and without {.arg firth}.",
      i = "Give {.code family = poisson} for counts or amounts, use
           {.fn fit_ols}, or add {.code factor(id)} as a term."
    )
  }
}
