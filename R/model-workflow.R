# A fitted workflow of a linear model, as one of ours that predicts as it does.

#' @export
convert_model.model_fit <- function(fit) {
  if (is_known_model(fit$fit)) as_model(fit$fit) else NextMethod()
}

#' @export
convert_model.workflow <- function(fit) {
  require_package("workflows", "to read a workflow")
  if (!workflows::is_trained_workflow(fit)) {
    abort(
      "argument",
      "This workflow has not been fitted.",
      i = "Call {.fn fit} first."
    )
  }
  engine <- workflows::extract_fit_engine(fit)
  if (!is_known_model(engine)) {
    return(NextMethod())
  }
  model <- as_model(engine)
  mold <- workflows::extract_mold(fit)
  model$prepare <- row_preparer(fit, model$spec$uses)
  model$spec <- amend_spec(
    model$spec,
    response = names(mold$outcomes)[[1]],
    weight_kind = weight_kind(fit$pre$case_weights)
  )
  attr(model$spec$terms, "removed") <- c(
    names(mold$blueprint$ptypes$outcomes),
    case_weights_name(fit)
  )
  if (inherits(mold$blueprint, "recipe_blueprint")) {
    model$note <- "The training rows' columns are those that the recipe makes."
  }
  with_postprocessor(model, fit)
}

case_weights_name <- function(workflow) {
  column <- workflow$pre$actions$case_weights$col
  if (!is.null(column)) rlang::as_label(column)
}

# Gives raw rows the columns that the engine saw, beside their own. `uses` has
# the engine's names for the response and the weights.
row_preparer <- function(workflow, uses) {
  blueprint <- workflows::extract_mold(workflow)$blueprint
  weights <- case_weights_name(workflow)
  force(uses)
  rm(workflow)
  function(rows) {
    labelled <- all(names(blueprint$ptypes$outcomes) %in% names(rows))
    made <- hardhat::forge(rows, blueprint, outcomes = labelled)
    back <- match(seq_len(nrow(rows)), baked_order(blueprint, rows))
    columns <- lapply(c(made$predictors, made$outcomes), take_rows, back)
    if (labelled) {
      last <- length(columns)
      columns[[last]] <- baked_outcome(blueprint, rows) %||% columns[[last]]
      names(columns)[[last]] <- uses[[1]]
    }
    if (isTRUE(weights %in% names(rows))) {
      columns[uses[["(weights)"]]] <- list(by_value(rows[[weights]]))
    }
    others <- .subset(rows, setdiff(names(rows), names(columns)))
    new_data_frame(c(columns, others), attr(rows, "row.names"))
  }
}

# A tailor's threshold is for the first class.
own_cutoff <- function(model, classes) {
  steps <- if (inherits(model, "workflow")) model$post$fit$adjustments
  for (step in Filter(is_threshold, rev(steps))) {
    first <- model$fit$fit$lvl[[1]] == as.character(classes$labels[[1]])
    return(abs(first - step$arguments$threshold))
  }
}

is_threshold <- function(adjustment) {
  inherits(adjustment, "probability_threshold")
}

# A post-processor that changes the predictions leaves them without algebra.
with_postprocessor <- function(model, workflow) {
  classes <- model$spec$classes
  cutoff <- own_cutoff(workflow, classes)
  if (!is.null(cutoff)) {
    classes$cutoff <- cutoff
    model$spec <- amend_spec(model$spec, classes = classes)
  }
  tailor <- workflow$post$fit
  if (all(vapply(tailor$adjustments, is_threshold, NA))) {
    return(model)
  }
  model <- with_tailor(model, tailor)
  own <- predict_rows(model)
  if (mean((own$y - own$prediction)^2) > 2 * stats::var(own$y)) {
    abort(
      c("unknown_model", "argument"),
      "The tailor takes predictions off the scale that the model was fitted
       on.",
      i = "Give the workflow to {.fn wrap_model}, with rows that it has not
           seen."
    )
  }
  model
}

with_tailor <- function(model, tailor) {
  if (!is.null(tailor)) {
    model$tailor <- tailor
    class(model) <- union("whylm_tailored", class(model))
  }
  model
}

tailored <- function(fit, block, predictions) {
  require_package("tailor", "to read this workflow")
  columns <- fit$tailor$columns
  made <- list(predictions)
  if (length(columns$probabilities) > 0) {
    classes <- predicted_class(predictions, fit$spec$classes)
    made <- list(classes, 1 - predictions, predictions)
  }
  names(made) <- c(columns$estimate, columns$probabilities)
  inputs <- block$inputs[setdiff(names(block$inputs), names(made))]
  found <- predict(fit$tailor, new_tibble(c(made, inputs)))
  as.double(found[[names(made)[[length(made)]]]])
}

#' @export
predict_rows.whylm_tailored <- function(
  fit,
  newdata = NULL,
  response = "none"
) {
  block <- NextMethod()
  amend_block(block, prediction = tailored(fit, block, block$prediction))
}

#' @export
held_out.whylm_tailored <- function(fit, block, validation) {
  found <- held_out(linear_stand_in(fit), block, validation)
  for (field in c("residuals", "errors")) {
    found[[field]] <- block$y - tailored(fit, block, block$y - found[[field]])
  }
  found
}

#' @export
least_squares_fit.whylm_tailored <- function(fit, purpose) {
  NULL
}

#' @export
linear_stand_in.whylm_tailored <- function(fit, coefficients) {
  fit$tailor <- NULL
  fit$note <- c(fit[["note"]], "This is of the model before its tailor.")
  structure(fit, class = setdiff(class(fit), "whylm_tailored"))
}

#' @export
model_scorer.whylm_tailored <- function(fit) {
  abort(
    "no_algebra",
    "The workflow's tailor changes its predictions, so no scores add up to
     them.",
    i = "Explain the workflow that was fitted without it."
  )
}
