# The families whose rows have several linear predictors. Each says what its
# parameters are, and what they predict. The likelihoods are in src/core/joint.

joint_names <- c("ordinal", "multinomial")

# `core` is the core's name for it. Tools judge its mean as of a `mean_family`.
new_joint_family <- function(family, link, core = family, ...) {
  structure(
    list(family = family, link = link, core = core, ...),
    class = c(paste0("whylm_", family, "_family"), "whylm_family")
  )
}

#' Counts, limits and classes
#'
#' Further families for [fit_glm()], fitted by maximum likelihood. All take
#' weights, offsets, every `vcov` and every source of rows.
#'
#' * `"negbin"`: counts with the log link and the variance `mu + mu^2 / theta`.
#'   The fit is a `glm`, and keeps `$theta` and `$SE.theta`. With no
#'   overdispersion it is the Poisson fit, and `theta` is `Inf`. As in
#'   `MASS::glm.nb()`, the tests of one fit hold `theta` at its estimate. It
#'   can absorb effects; with few rows in each group, cluster by them.
#' * `two_part()`: a logit for whether the response is above zero, and a model
#'   with the log link for how much it then is. For counts this is the hurdle
#'   model. The fit keeps `$theta` or `$shape`.
#' * `censored()`: a Gaussian response that is recorded as the limit when it
#'   lies beyond one, as in the tobit model. Coefficients are of the underlying
#'   value, and the fit keeps `$sigma`.
#' * `"ordinal"`: proportional odds. The log odds of a class or a lower one are
#'   its threshold less the linear predictor, as in `MASS::polr()`. The response
#'   is a factor with its levels in order, or a numeric rating.
#' * `"multinomial"`: the log odds of each class against the first. An offset
#'   is added to each of those.
#'
#' A weight counts its row that many times. Where the columns predict some rows
#' perfectly, the coefficients that only those bear on are infinite, and get
#' likelihood-ratio tests and one-sided intervals.
#'
#' HC2, HC3 and CR2 correct each row's score for an approximate leverage, since
#' a row with several predictors has no single one.
#'
#' @section The tools:
#' [audit()], [why()], [evaluate()] and [find_slices()] judge the predicted
#' mean, or the classes' probabilities, by cross-validation. [diagnose()],
#' [influential_rows()], [suggest_terms()] and [confounders()] give a list with
#' a result for each part of the model: its zeros and its amounts, each cut of
#' an ordinal response, or each class against the first. For a censored response
#' they see it with the censored values filled in. `plot()` of a fit draws its
#' [diagnose()]. Of a list of parts it draws the first, or the one that `part`
#' names or numbers.
#'
#' @param amount `"poisson"`, `"negbin"` or `"Gamma"`: the distribution of the
#'   values above zero.
#' @param zero `NULL`, or a one-sided formula for the logit, in which `.` stands
#'   for the model's own terms. The default has those and any `offset()` among
#'   them, but not the `offset` argument.
#' @param lower,upper Numbers: the limits. One may be infinite.
#' @return A value for the `family` of [fit_glm()].
#' @seealso [summary.whylm_joint()], [predict.whylm_joint()], and
#'   `vignette("counts")`.
#' @examples
#' fit_glm(breaks ~ wool + tension, warpbreaks, "negbin")
#' fit_glm(ca ~ age + sex, heart, two_part("poisson", zero = ~ . + thalach))
#' fit_glm(oldpeak ~ age + thalach, heart, censored(lower = 0))
#' fit_glm(ordered(num) ~ age + thalach, heart)
#' fit_glm(cp ~ age + thalach, heart)
#' @name families
NULL

#' @rdname families
#' @export
two_part <- function(amount = "negbin", zero = NULL) {
  if (identical(amount, "gamma")) {
    amount <- "Gamma"
  }
  amount <- check_choice(amount, c("negbin", "poisson", "Gamma"))
  if (!is.null(zero) && !(inherits(zero, "formula") && length(zero) == 2)) {
    abort("argument", "{.arg zero} must be a formula like {.code ~ a + b}.")
  }
  new_joint_family(
    "two_part",
    "log",
    paste("two-part", amount),
    amount = amount,
    zero = if (!is.null(zero)) without_source(zero[[2]]),
    mean_family = as_r_family("quasipoisson", baseenv())
  )
}

#' @rdname families
#' @export
censored <- function(lower = -Inf, upper = Inf) {
  limits <- c(lower, upper)
  valid <- is.numeric(limits) && length(limits) == 2 && length(lower) == 1
  if (!valid || !isTRUE(lower < upper) || !any(is.finite(limits))) {
    abort(
      "argument",
      "Give one number as {.arg lower}, as {.arg upper}, or as each, with
       {.arg lower} the smaller.",
      i = "For example, {.code censored(lower = 0)}."
    )
  }
  new_joint_family(
    "censored",
    "identity",
    limits = as.double(limits),
    mean_family = as_r_family("gaussian", baseenv())
  )
}

# Parameters that multiply one of the `design`s, and start by giving every row
# the same `level`. Those of a `scale` are one number, the log of that.
new_equation <- function(
  design,
  level,
  prefix = "",
  offset = NULL,
  scale = NULL
) {
  as.list(environment())
}

scale_equation <- function(name, level = 0) {
  new_equation("constant", level, scale = name)
}

# The family's equations, in the order of the core's predictors. `outcomes` is
# from survey_joint(), and `solution` is the response's by least squares.
joint_equations <- function(family, outcomes, solution) {
  UseMethod("joint_equations")
}

#' @export
joint_equations.whylm_negbin_family <- function(family, outcomes, solution) {
  level <- log(max(outcomes$total, 1e-10) / outcomes$exposure)
  list(new_equation("all", level, offset = "own"), scale_equation("theta"))
}

#' @export
joint_equations.whylm_two_part_family <- function(family, outcomes, solution) {
  level <- log(outcomes$total / outcomes$positive_exposure)
  odds <- outcomes$positive / (outcomes$weight - outcomes$positive)
  prefix <- if (family$amount == "Gamma") "amount_" else "count_"
  without_nulls(list(
    new_equation("amount", level, prefix, "own"),
    switch(
      family$amount,
      negbin = scale_equation("theta"),
      Gamma = scale_equation("shape")
    ),
    new_equation("zero", log(odds) - outcomes$zero_offset, "zero_", "zero")
  ))
}

#' @export
joint_equations.whylm_censored_family <- function(family, outcomes, solution) {
  list(
    new_equation("scaled", NULL, offset = "own"),
    scale_equation("sigma", log(noise_size(solution)))
  )
}

noise_size <- function(solution) {
  sqrt(solution$sse / solution$total_weight)
}

#' @export
joint_equations.whylm_ordinal_family <- function(family, outcomes, solution) {
  shares <- head(cumsum(outcomes$classes), -1) / outcomes$weight
  level <- stats::qlogis(shares) + outcomes$offset
  list(new_equation("slopes", 0, offset = "own"), new_equation("upper", level))
}

#' @export
joint_equations.whylm_multinomial_family <- function(
  family,
  outcomes,
  solution
) {
  levels <- log(outcomes$classes[-1] / outcomes$classes[[1]]) - outcomes$offset
  Map(new_equation, "all", levels, paste0(outcomes$labels[-1], ":"), "own")
}

# What the values of its `equations` predict, by type. The first is the mean,
# and each is a function, so that only one is computed.
joint_predictions <- function(family, equations) {
  UseMethod("joint_predictions")
}

#' @export
joint_predictions.whylm_two_part_family <- function(family, equations) {
  positive <- function() stats::plogis(equations[[length(equations)]])
  amount <- function() {
    rate <- exp(pmax(equations[[1]], -230))
    theta <- if (family$amount == "negbin") exp(equations[[2]])
    switch(
      family$amount,
      Gamma = rate,
      poisson = rate / -expm1(-rate),
      negbin = rate / -expm1(-theta * log1p(rate / theta))
    )
  }
  list(
    response = function() positive() * amount(),
    link = function() equations[[1]],
    positive = positive,
    amount = amount
  )
}

#' @export
joint_predictions.whylm_censored_family <- function(family, equations) {
  underlying <- function() equations[[1]]
  recorded <- function() {
    sigma <- exp(equations[[2]])
    # How far a value is expected to lie beyond a limit.
    excess <- function(gap) {
      z <- gap / sigma
      ifelse(z == -Inf, 0, gap * stats::pnorm(z) + sigma * stats::dnorm(z))
    }
    limits <- family$limits
    mean <- underlying()
    mean <- mean + excess(limits[[1]] - mean) - excess(mean - limits[[2]])
    pmin(pmax(mean, limits[[1]]), limits[[2]])
  }
  list(
    response = recorded,
    link = underlying,
    recorded = recorded,
    underlying = underlying
  )
}

#' @export
joint_predictions.whylm_ordinal_family <- function(family, equations) {
  probabilities <- function() {
    cuts <- c(-Inf, equations[[2]], Inf)
    gaps <- outer(-equations[[1]], cuts, `+`)
    stats::plogis(gaps[, -1, drop = FALSE]) *
      stats::plogis(-gaps[, -length(cuts), drop = FALSE]) *
      rep(-expm1(-diff(cuts)), each = nrow(gaps))
  }
  list(response = probabilities, link = function() equations[[1]])
}

#' @export
joint_predictions.whylm_multinomial_family <- function(family, equations) {
  link <- function() do.call(cbind, c(list(0 * equations[[1]]), equations))
  probabilities <- function() {
    odds <- exp(link() - do.call(pmax, c(equations, 0)))
    odds / rowSums(odds)
  }
  list(response = probabilities, link = link)
}
