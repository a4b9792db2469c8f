#' Absorb fixed effects
#'
#' In [fit_ols()], and in [fit_glm()] with the Poisson or negative binomial
#' family, the formula `y ~ x | firm + year` gives each firm and each year an
#' effect of its own. The slopes are those of
#' `y ~ x + factor(firm) + factor(year)`, but time and memory grow only in
#' proportion to the rows and levels, and `coef()` and the summary hold only the
#' terms before the bar. `absorbed_effects()` gives the effects.
#'
#' An absorbed column may hold numbers, text, factors or dates. `firm^year` or
#' `firm:year` has an effect for each combination. [update()] changes either
#' side, as in `. ~ . + z` or `. ~ . | . + year`. Least squares with one
#' absorbed factor also works on [chunks()].
#'
#' One factor is removed exactly. Several are removed by iteration, down to
#' rounding error, and a fit that does not converge is an error. A predictor
#' that the effects determine is dropped and named.
#'
#' @section Degrees of freedom and clusters:
#' The effects cost their exact rank, with disconnected groups allowed for. Only
#' for three factors or more, with over 1,000 levels beside the largest one's,
#' is it an upper bound, and the summary says so. Singletons, the levels with
#' one row, are kept and counted.
#'
#' `"iid"`, `"HC0"` to `"HC3"`, [newey_west()] with its `time`,
#' [driscoll_kraay()] and CR2 equal those of the model with indicators. CR2
#' needs a column for each level that is not nested in the clusters, and in
#' weighted least squares for every level. Beyond 1,000 such columns, or by
#' default where they would be slow, the errors are CR1, and the summary says
#' so.
#'
#' CR1 multiplies by `G / (G - 1) * (n - 1) / (n - K)`, for `G` clusters and `n`
#' rows. `K` counts the slopes, and the rank of the effects that are not nested
#' in clusters, or one if all are. For a connected panel that is fixest's
#' default, if it keeps singletons. With two ways of clustering each has its own
#' `G`, which fixest calls `"conventional"`.
#'
#' @section Counts:
#' A level whose counts are all zero has the effect `-Inf`, and says nothing of
#' the slopes. Its rows are fitted as zero, counted in the summary, and left out
#' of `nobs()`. So are rows that a predictor separates, and that predictor is
#' dropped. Intervals are Wald's. Other families are refused: with few rows in
#' each group, the binomial's slopes are biased however many groups there are.
#'
#' @section Predictions and tools:
#' `predict()` refuses a level that the training data lacked. It gives `NA`,
#' with a warning, for levels that no chain of training rows connects. Its
#' standard errors need `vcov = "iid"`, since a robust covariance cannot measure
#' the noise in a group's own effect.
#'
#' [explain()] has a score for each absorbed factor. Held-out errors allow for
#' each row's say in its own effects. A model cannot predict a group that it has
#' not seen, so with clusters that hold whole groups, [evaluate()] leaves out
#' single rows. [why()] and [suggest_terms()] always do. [improve()] and
#' [anova()] are not available: [test_terms()] tests the slopes.
#'
#' Leverages are exact for up to 2,000 levels beside the largest factor's.
#' Beyond that they are estimated from random projections, and the results that
#' use them say so.
#'
#' @section Other packages:
#' sandwich, `clubSandwich::vcovCR()`, lmtest, emmeans and marginaleffects are
#' given the model with an indicator for each level, up to 2,000 levels. So is
#' `model.matrix()`, with the slopes' columns first. Most of sandwich's matrices
#' then have rows for the indicators too.
#'
#' @param fit A fit with absorbed effects.
#' @return A data frame with a row for each `level` of each `factor`: its
#'   `effect`, and the `n` rows behind it. The first factor carries the
#'   constant. Each other one is measured from its first level, in each set of
#'   levels that rows connect, so only differences within a set mean anything.
#'
#'   The fit has the class `"whylm_panel"`, and is no `lm`. Its summary and
#'   `glance()` add `within.r.squared`: the share of the variation left by the
#'   effects that the slopes explain. `tidy(fit, effects = TRUE)` gives the
#'   effects too.
#' @examples
#' fit <- fit_ols(weight ~ Time:Diet | Chick, ChickWeight, vcov = ~Chick)
#' summary(fit)
#' head(absorbed_effects(fit))
#'
#' fit_glm(breaks ~ wool | tension, warpbreaks, poisson, vcov = "HC1")
#' @aliases fixed_effects
#' @export
absorbed_effects <- function(fit) {
  fit <- as_model(fit)
  factors <- fit$spec$absorbed
  if (is.null(factors)) {
    abort(
      "argument",
      "{.arg fit} has no absorbed effects.",
      i = "Name them after a bar, as in {.code y ~ x | firm + year}."
    )
  }
  absorbed <- fit$solution$absorbed
  new_data_frame(list(
    factor = rep(names(factors), absorbed_sizes(fit$spec)),
    level = unlist(lapply(factors, group_labels), use.names = FALSE),
    effect = unlist(absorbed$effects, use.names = FALSE),
    n = unlist(absorbed$counts, use.names = FALSE)
  ))
}

# Folds are refitted, so a default's are dealt into ten beyond this many.
most_refitted_folds <- 60

#' @export
held_out.whylm_panel <- function(fit, block, validation) {
  folds <- validation$folds
  holds_groups <- function(codes) all(folds[match(codes, codes)] == folds)
  note <- NULL
  if (!is.null(folds)) {
    hopeless <- validation$default &&
      any(vapply(block$absorbed, holds_groups, NA))
    errors <- if (!hopeless) {
      pooled <- validation$default && max(folds) > most_refitted_folds
      errors_by_refit(
        block,
        replace(validation, "default", pooled),
        function(training, test) refitted_predictions(fit, training, test)
      )
    }
    if (!hopeless && predicts_most(errors, validation)) {
      fitted <- unname(take_rows(fit$fitted.values, block$counted))
      return(new_held_out(block$y - fitted, errors, validation))
    }
    note <- describe_own_terms(validation)
  }
  singly <- if (is.null(fit[["family"]])) {
    held_out.whylm_ols
  } else {
    held_out.whylm_glm
  }
  found <- singly(fit, block, new_validation("leave-one-out"))
  found$notes <- c(note, found$notes, describe_estimated_leverages(fit$spec))
  found
}

refitted_predictions <- function(fit, training, test) {
  if (!is.null(fit[["family"]])) {
    return(refitted_means(fit, training, test))
  }
  spec <- fit$spec
  shift <- choose_shift(spec, training)
  solution <- solve_linear(fold_block(training), spec, shift)
  score_rows(ols_fields(solution, spec, NULL, "drop"), test, quiet = TRUE)$fit
}
