# A generalised linear model as a model for the tools.

# The fit's fields as least squares has them: finite coefficients, from the rows
# that are not separated, and the means under the working weights.
working_fields <- function(fit) {
  fields <- fit_fields(fit)
  solution <- fields$solution
  fields$solution[names(fields$working)] <- fields$working
  fields$coefficients[] <- solution$reported
  fields$rank <- length(solution$kept) + (solution$absorbed$rank %||% 0L)
  fields$df.residual <- solution$df
  fields
}

# The fields, with the dependencies of all the rows, separated or not.
whole_fields <- function(fit) {
  fields <- fit_fields(fit)
  whole <- fields[["separation"]]$whole
  parts <- intersect(
    c("kept", "triangle", "null_space", "means", "spreads"),
    names(whole)
  )
  fields$solution[parts] <- whole[parts]
  fields
}

# Like score_rows(), for the linear predictor. It is infinite in rows that lie
# outside the span of those that are not separated.
link_rows <- function(fit, block, quiet = FALSE) {
  scored <- score_rows(whole_fields(fit), block, quiet)
  if (!is.null(fit[["separation"]])) {
    problem <- fit$problem
    moved <- core_multiply(problem_view(block, problem), problem$direction)
    beyond <- abs(moved) > 0.5 |
      breaks_dependency(block, fit$spec, fit$solution)
    at <- which(beyond & !is.na(scored$fit))
    sides <- ifelse(abs(moved[at]) > boundary_width, sign(moved[at]), NA)
    scored$fit[at] <- Inf * sides
  }
  scored
}

#' @export
predict_rows.whylm_glm <- function(fit, newdata = NULL, response = "none") {
  block <- readable_rows(fit, newdata, response)
  scored <- link_rows(fit, block, quiet = TRUE)
  prediction <- link_inverse(scored$fit, fit$problem$family)
  amend_block(block, prediction = prediction, broken = scored$broken)
}

# Of the rows that the fit counts. A separated row has none.
working_leverages <- function(fit) {
  leverages(fit, working_rows(fit, prior = TRUE))
}

# The separated rows of a block that alone hold the boundary in place. Without
# any other one, the boundary would be the same.
pivotal_rows <- function(fit, block) {
  problem <- fit$problem
  moved <- abs(core_multiply(problem_view(block, problem), problem$direction))
  near <- as.double(moved < 1.01)
  found <- weighted_factor(block, problem, near, near)
  found <- solve_weighted(found, problem)
  view <- problem_view(block, problem, found$kept)
  h <- near * core_row_variances(view, found$triangle, NULL)
  which(moved > 0.5 & h >= core_leverage_one())
}

# The means that the model gives the `test` rows once it is fitted to
# `training`.
refitted_means <- function(fit, training, test) {
  scored <- link_rows(glm_again(fit, training), test, quiet = TRUE)
  link_inverse(scored$fit, fit$problem$family)
}

# As much as predicting needs of the model, fitted to other rows or columns.
glm_again <- function(fit, block, spec = fit$spec) {
  problem <- fit$problem
  found <- if (is.null(spec$absorbed)) {
    shift <- choose_shift(spec, block)
    solve_glm(
      fold_block(block),
      spec,
      problem$family,
      shift,
      problem$firth,
      block
    )
  } else {
    c(solve_counts(block, spec, problem$family), list(separation = NULL))
  }
  again <- c(
    ols_fields(found$solution, spec, fit$call, "drop"),
    found[c("problem", "separation")],
    list(family = fit$family, transient = new_transient())
  )
  signs <- found$separation$signs
  again$coefficients[signs != 0] <- Inf * signs[signs != 0]
  structure(again, class = c("whylm_glm", "whylm_fit"))
}

#' @export
held_out.whylm_glm <- function(fit, block, validation) {
  residuals <- block$y - unname(take_rows(fit$fitted.values, block$counted))
  if (is_selected(fit)) {
    return(held_out_selection(fit, residuals, validation))
  }
  if (!holds_out_folds(validation)) {
    return(held_out_singly(fit, block, residuals))
  }
  errors <- errors_by_refit(block, validation, function(training, test) {
    refitted_means(fit, training, test)
  })
  if (predicts_most(errors, validation)) {
    new_held_out(residuals, errors, validation)
  } else {
    held_out_singly(fit, block, residuals, describe_own_terms(validation))
  }
}

# The `weights`, if they count how often each row of one class was seen, as the
# binomial likelihood has it. To leave out such a row whole would be to choose
# the held-out trials by their outcome.
repeated_trials <- function(fit, weights) {
  counted <- fit$family$family == "binomial" &&
    !is.null(fit$spec$classes) &&
    !identical(fit$spec[["weight_kind"]], "importance") &&
    identical(fit[["covariance"]]$type, "iid")
  if (counted && any(weights > 1) && all(weights == round(weights))) weights
}

trials_note <- "The weights count trials, which are left out one at a time. If
                they do not, fit with vcov = \"HC3\"."

# From the errors of rows `left_out` whole, those of one of their `trials`,
# which has its share of the row's leverage.
trial_errors <- function(residuals, left_out, trials) {
  if (is.null(trials)) {
    return(left_out)
  }
  leverages <- ifelse(left_out == 0, 0, 1 - residuals / left_out)
  residuals / (1 - leverages / trials)
}

# Leaving a row out moves its linear predictor by about one Newton step.
held_out_singly <- function(fit, block, residuals, note = NULL) {
  own <- function(name) unname(take_rows(fit[[name]], block$counted))
  working <- own("residuals")
  trials <- repeated_trials(fit, block$weights)
  left_out <- deleted_errors(working, working_leverages(fit))
  change <- working - trial_errors(working, left_out, trials)
  means <- link_inverse(own("linear.predictors") + change, fit$problem$family)
  pivotal <- if (!is.null(fit[["separation"]])) pivotal_rows(fit, block)
  pivotal <- setdiff(pivotal, which(trials > 1))
  means[pivotal] <- fit$problem$outcomes$mean
  notes <- c(
    note,
    if (!is.null(trials)) trials_note,
    "Leave-one-out errors are one-step approximations.",
    if (length(pivotal) > 0) {
      sentence(
        "The mean outcome stands in as the prediction for %s on which the
         separation rests.",
        count_of(length(pivotal), "row")
      )
    }
  )
  new_held_out(
    residuals,
    block$y - means,
    new_validation("leave-one-out"),
    notes
  )
}

# Its response and weights are the working ones, so its residuals and
# predictions are on the scale of the link. It keeps the `generalised` fit.
#' @export
least_squares_fit.whylm_glm <- function(fit, purpose) {
  fit <- as_formula_fit(fit, purpose)
  block <- frame_block(fit, purpose)
  if (length(fit$solution$kept) == 0 && is.null(fit$spec$absorbed)) {
    abort(
      "exact_fit",
      "{purpose} needs rows that are not fitted exactly, and the columns
       separate them all.",
      i = "Fit again with fewer terms. For two classes or counts, there is also
           {.code firth = TRUE}."
    )
  }
  fields <- working_fields(fit)
  block <- working_block(
    block,
    fields$linear.predictors,
    fields$weights,
    fields$residuals
  )
  if (!is.null(fields$covariance$clusters)) {
    solved <- which(fields$weights[fields$prior.weights > 0] > 0)
    ids <- lapply(fields$covariance$clusters, take_rows, solved)
    fields$covariance$clusters <- ids
  }
  fields$model[[1]] <- block$y
  fields$model[["(weights)"]] <- block$weights
  classes <- fields$spec$classes
  if (is.numeric(classes$labels)) {
    # Labels that are numbers would be looked for in the working response.
    classes$labels <- factor(classes$labels)
    fields$spec <- amend_spec(fields$spec, classes = classes)
  }
  fields$rows$witness <- lasso_witness(fields$spec, block, fields$solution)
  fields$fitted.values <- fields$linear.predictors
  fields[c("problem", "separation", "family", "prior.weights", "y")] <- NULL
  reach <- transient(fit)
  fields$transient <- new_transient(env = reach$env, data = reach$data)
  fields$generalised <- fit
  structure(fields, class = fit_classes(fields$spec, "whylm_ols", "lm"))
}

# Scores add up to the linear predictor.
#' @export
model_scorer.whylm_glm <- function(fit) {
  scorer <- model_scorer.whylm_ols(working_fields(fit))
  scorer$predict <- function(block) link_rows(fit, block)$fit
  scorer["direction"] <- list(fit$problem$direction)
  scorer
}
