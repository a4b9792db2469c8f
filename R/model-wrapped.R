#' Debug any model from its predictions
#'
#' Pairs a model with labelled rows that it has not seen, so that [audit()],
#' [evaluate()], [find_slices()], [check_data()] and [why()] can study its
#' errors on them. The other tools need the algebra of a linear model, and these
#' say what they leave out without it.
#'
#' The rows stand in for the training rows: ranges, similar rows and the size of
#' the noise are all theirs. The columns that the model uses are those that move
#' its predictions when they are shuffled. The data's other columns are searched
#' too. A row that the model cannot predict, such as one with a new level or
#' group, is left out and counted. The model is never shown the response.
#'
#' @section Models that need no `predict`:
#' Their scale, offset, columns and order of classes are read from the model.
#' Printing the wrapped model shows what its predictions are taken to be.
#'
#' | Package | Models |
#' |---|---|
#' | stats, MASS | `lm`, `glm`, `glm.nb`, `rlm`, `polr`, `lda`, `qda` |
#' | mgcv, earth | `gam`, `bam`, `earth` |
#' | lme4, glmmTMB, fixest | `lmer`, `glmer`, `glmmTMB`, `feols`, `feglm` |
#' | robustbase, quantreg | `lmrob`, `glmrob`, `rq` |
#' | pscl | `hurdle`, `zeroinfl` |
#' | rpart, partykit | `rpart`, `ctree`, `cforest` |
#' | ranger, randomForest, gbm | Their forests and boosted trees |
#' | xgboost, glmnet | Models of named columns that are in `data` |
#' | nnet, e1071, kernlab | `nnet`, `multinom`, `svm`, `naiveBayes`, `ksvm` |
#' | caret, parsnip, workflows | Any model, through its own `predict()` |
#'
#' The same goes for any other model whose [predict()] method has no `type` to
#' choose, such as `loess`, `nls` or `lme`. If a recipe transforms the response,
#' the new rows' response is transformed too. Factors and text get the levels of
#' the model's training. xgboost keeps none, so its factors must have them
#' already.
#'
#' @section Two classes:
#' Probabilities are of `event`. By default that is the second class in the
#' model's training, or the larger number, or `TRUE`. If the model does not name
#' its classes, it is the response's second level. Where that is only a guess
#' and the rows contradict it, you are asked for `event`.
#'
#' @section Several classes:
#' Columns of probabilities are matched to the response's classes by name, in
#' any order, and each row must sum to 1. A class with no column has no chance.
#' A model that gives only classes has no log loss or calibration.
#'
#' @section Saving:
#' [saveRDS()] writes the model as its own package made it, with the response
#' and the columns that it uses. A saved [audit()] holds neither, so [mend()]
#' needs a fresh one.
#'
#' @param model Any fitted model, such as a forest, a `gam` or a workflow.
#' @param data A data frame of rows that the model was not fitted to, with the
#'   response. A column of `hardhat::frequency_weights()` counts them.
#' @param response The name of the response's column, or a one-sided formula
#'   that computes it, such as `~ log(price)` or `~ cbind(successes, failures)`.
#' @param predict `NULL`, or a `function(model, newdata)` that gives a
#'   prediction for each row, on the scale of the response. For classes it gives
#'   those, or a matrix or data frame with a column of probabilities for each.
#'   For two, one column is enough.
#' @param event `NULL`, or the class that a probability is of: one value of the
#'   response.
#' @return An object of class `"whylm_wrapped"`, for the tools and [predict()].
#' @examples
#' train <- heart[heart$set == "train", ]
#' model <- glm(disease ~ age + sex + cp + oldpeak, binomial, train[1:150, ])
#' wrapped <- wrap_model(model, train[-(1:150), ], "disease")
#' wrapped
#' evaluate(wrapped, by = ~sex)
#' find_slices(wrapped)
#' why(wrapped)
#' @export
wrap_model <- function(model, data, response, predict = NULL, event = NULL) {
  if (missing(data) || missing(response) || !is.data.frame(data)) {
    abort(
      "argument",
      "Give {.arg data}, a data frame of rows that the model has not seen, and
       the name of its {.arg response}."
    )
  }
  check_wrapping(predict, event)
  formula <- as_trained(response_formula(response, data), model, data)
  data <- new_data_frame(
    owned_columns(data, names(data)),
    attr(data, "row.names")
  )
  prepare <- if (is.null(predict)) outcome_preparer(model, formula, data)
  data <- prepared_rows(list(prepare = prepare), data)
  predictor <- new_predictor(model, predict, data, formula[[2]])
  fit <- wrap_rows(formula, data, function(rows, y) {
    read_predictions(predictor, rows, y, formula[[2]], as.vector(event))
  })
  fit$prepare <- prepare
  if (!is.null(prepare)) {
    fit$note <- c(describe_baked_response(fit$spec), fit[["note"]])
  }
  fit
}

check_wrapping <- function(predict, event) {
  if (!is.null(predict) && !is.function(predict)) {
    abort(
      "argument",
      "{.arg predict} must be a {.code function(model, newdata)}."
    )
  }
  if (
    !is.null(event) &&
      !(is.atomic(event) && length(event) == 1 && !is.na(event))
  ) {
    abort("argument", "{.arg event} must be one class of the response.")
  }
}

# The `predictor`, once it is known what its `predictions` for `rows` mean.
read_predictions <- function(predictor, rows, y, response, event) {
  given <- !is.null(predictor$predict)
  if (!given) {
    check_same_response(predictor$model, response, rows, y)
  }
  found <- possible_predictions(predictor, rows)
  if (inherits(found, "error")) {
    abort_predictor(found)
  }
  predictor$categories <- predicted_categories(
    found,
    y,
    as_code(response),
    event
  )
  if (is.null(predictor$categories)) {
    if (NCOL(y) > 2) {
      response_classes(y, as_code(response), NULL)
    }
    predictor <- with_classes(predictor, found, y, event)
  }
  predictions <- as_predictions(found, predictor)
  scored <- which(is_predicted(predictions))
  if (length(scored) == 0) {
    abort("predict", "The model predicts none of the rows of {.arg data}.")
  }
  classes <- predictor$classes
  if (!is.null(classes)) {
    check_probabilities(predictions[scored], classes, as_code(response))
    check_assumed_class(predictor, predictions[scored], take_rows(y, scored))
  } else if (!given && !is.matrix(predictions)) {
    check_untransformed(predictions[scored], as.double(y[scored]), response)
  }
  sample <- take_rows(rows, scored[thin(length(scored), 200)])
  if (!given) {
    check_follows_rows(predictor, sample)
  }
  predictor$inputs <- moving_columns(predictor, sample)
  list(predictor = predictor, predictions = predictions)
}

# `read(rows, y)` gives the `predictor` and its `predictions` for the rows of
# `data` that have a response.
wrap_rows <- function(formula, data, read) {
  alone <- wrapped_frame(formula, data)
  labelled <- take_rows(data, alone$positions)
  y <- alone$values[[1]]
  found <- read(labelled, y)
  predictor <- found$predictor
  trials <- if (has_trials(y)) rowSums(y) else 1
  weights <- weigh(trials, alone$values[["(weights)"]])
  scored <- which(is_predicted(found$predictions) & weights > 0)
  predictions <- take_rows(found$predictions, scored)
  labelled <- take_rows(labelled, scored)
  inputs <- lapply(
    labelled[setdiff(predictor$inputs, all.vars(formula))],
    unused_by_value
  )
  used <- Filter(is_plain_column, inputs)
  formula[[3]] <- sum_of_terms(lapply(names(used), as.symbol))
  fills <- lapply(used, typical_value)
  filled <- replace(labelled, names(used), fill_gaps(used, fills))

  fit <- new_wrapped(wrapped_frame(formula, filled), predictor, predictions)
  kept <- union(names(fit$spec$prototypes), predictor$inputs)
  fit$rows$inputs <- lapply(
    labelled[intersect(kept, names(data))],
    unused_by_value
  )
  fit$rows$positions <- (alone$positions %||% seq_len(nrow(data)))[scored]
  fit$rows$given <- nrow(data)
  fit$fills <- fills
  fit$transient <- new_transient(data = data)
  fit$gives_means <- !gives_quantiles(predictor$model)
  fit$trained_on <- training_size(predictor$model)
  fit$note <- describe_wrapping(
    predictor$model,
    predictions,
    nrow(data) - length(scored)
  )
  fit
}

wrapped_frame <- function(formula, data) {
  terms <- as_model_terms(formula, data, baseenv())
  counts <- Filter(function(x) inherits(x, "hardhat_frequency_weights"), data)
  extras <- list(weights = if (length(counts) == 1) as.symbol(names(counts)))
  check_has_rows(nrow(data))
  drop_missing(evaluate_frame(terms, data, extras), stats::na.omit)
}

typical_value <- function(x) {
  x <- x[!is.na(x) & !is.infinite(x)]
  if (is_categorical(x)) {
    x[which.max(tabulate(match(x, x)))]
  } else {
    sort(x)[max((length(x) + 1) %/% 2, 1)]
  }
}

# The model may predict rows with gaps. Its stand-in columns cannot hold them.
fill_gaps <- function(columns, fills) {
  Map(
    function(x, fill) replace(x, is.na(x) | is.infinite(x), fill),
    columns,
    fills
  )
}

# Its columns are plain ones for the inputs, which say which rows are alike.
# Factors with many levels would cost much and say little.
wrapped_spec <- function(frame, predictor) {
  predictors <- frame$values[predictor_positions(frame$terms)]
  coding <- lapply(Filter(is_categorical, predictors), function(x) {
    "contr.treatment"
  })
  classes <- predictor$classes
  levels <- frame_levels(frame)
  y <- frame$values[[1]]
  labelled <- !is.numeric(y) || all(y %in% classes$labels)
  levels[1] <- list(if (labelled) as.vector(classes$labels))
  categories <- predictor$categories
  if (!is.null(categories)) {
    levels[[1]] <- levels(categories)
    frame$values[[1]] <- categories[match(y, categories)]
  }
  spec <- model_spec(
    frame,
    coding,
    levels,
    check = FALSE,
    trials = TRUE,
    several = !is.null(categories)
  )
  if (!is.null(spec$classes)) {
    classes$cutoff <- own_cutoff(predictor$model, classes) %||% classes$cutoff
    spec <- amend_spec(spec, classes = classes)
  }
  widths <- tabulate(spec$assign + 1L)
  kept <- which(widths <= 50 & cumsum(widths * (widths <= 50)) <= 300)
  columns <- (spec$assign + 1L) %in% kept
  amend_spec(
    spec,
    layout = spec$layout[kept],
    names = spec$names[columns],
    assign = spec$assign[columns]
  )
}

new_wrapped <- function(frame, predictor, predictions) {
  spec <- wrapped_spec(frame, predictor)
  block <- new_block(spec, frame$values, frame$row_names)
  fit <- training_fields(frame, spec, block)
  fit$spec <- spec
  fit$solution <- solve_ols(fold_block(block), spec, choose_shift(spec, block))
  fit$predictor <- predictor
  fit$predictions <- predictions
  if (are_probabilities(predictions, predictor$classes)) {
    fit$family <- stats::binomial("identity")
  }
  fit$format_version <- format_version
  structure(fit, class = c("whylm_wrapped", "whylm_fit"))
}

gives_quantiles <- function(model) {
  inherits(model, "rq") ||
    inherits(model, "gbm") &&
      model$distribution$name %in% c("quantile", "laplace")
}

training_size <- function(model) {
  size <- attempt(nobs(model)) %||% model_field(model, "num.samples")
  if (is_number(size) && size > 0) size
}

describe_wrapping <- function(model, predictions, unscored) {
  fitted <- attempt(as.double(fitted(model)))
  seen <- length(fitted) == length(predictions) &&
    same_values(c(predictions), fitted)
  if (seen) {
    warn(
      "seen_rows",
      "These are the rows that the model was fitted to, so its errors will look
       smaller than they are.",
      i = "Give {.arg data} that it has not seen."
    )
  }
  c(
    if (seen) {
      "The model was fitted to these rows, so its errors look too small."
    },
    describe_unpredicted(predictions),
    if (unscored > 0) {
      paste(
        "Left out:",
        count_of(unscored, "row"),
        "with no response or prediction."
      )
    }
  )
}
