# An outcome knows the kind of response, so that tools need not. Its class is
# "whylm_number"; "whylm_classes", for two classes fitted as numbers;
# "whylm_probability", which is a kind of those; or "whylm_rate", for any other
# mean with a family, such as a count's. Several classes are "whylm_categories",
# and one of those against the rest is "whylm_one_class", a kind of probability.
# Its fields are:
# * `cutoff`, where a prediction changes `side`, which is the word for that.
# * `noun`: what a prediction is.
# * `variance_remark`: why its noise must vary, if it must, and
#   `settled_variance`: why it cannot be too large, if it cannot.
# * `downweighting`: how a robust fit treats its rows. See solve-reweighted.R.
# * `if_backwards`: what to check if predictions run the wrong way.
# * for classes, their `labels` and the `values` that stand for them.
# * `family`, if the model has one, and `link`, the name of a link that bends.
# * `limits`, at which the model takes the response to be censored.

outcome_of <- function(fit) {
  if (is.null(fit$spec$categories)) {
    single_outcome(fit)
  } else if (is.null(fit$spec$classes)) {
    structure(
      list(labels = fit$spec$categories, noun = "probability", side = "class"),
      class = c("whylm_categories", "whylm_outcome")
    )
  } else {
    one_class_outcome(fit)
  }
}

# Any class might have been missed, and for any rival, whose odds are only
# estimated. So a miss counts as one `among` so many. Few rivals are ever close.
most_rivals <- 3

one_class_outcome <- function(fit) {
  outcome <- single_outcome(fit)
  count <- length(fit$spec$categories)
  outcome$among <- count * min(count - 1, most_rivals)
  outcome$subject <- paste("the probability of", outcome$labels[[2]])
  outcome$if_backwards <- "Check that each column of probabilities is named for
                           its own class."
  structure(outcome, class = c("whylm_one_class", class(outcome)))
}

single_outcome <- function(fit) {
  classes <- fit$spec$classes
  family <- fit[["family"]][["mean_family"]] %||% fit[["family"]]
  name <- sub("^quasi", "", family$family %||% "gaussian")
  fields <- list(
    cutoff = 0,
    side = "sign",
    downweighting = "huber then tukey",
    if_backwards = "Check the sign of the response.",
    noun = switch(name, binomial = "probability", poisson = "rate", "mean"),
    family = family,
    limits = fit[["family"]][["limits"]],
    link = if (!identical(family$link, "identity")) family$link
  )
  kind <- if (name == "gaussian") "number" else "rate"
  if (!is.null(classes) && name %in% c("gaussian", "binomial")) {
    kind <- c(if (name == "binomial") "probability", "classes")
    fields[c("cutoff", "labels", "values")] <- classes[c(
      "cutoff",
      "labels",
      "values"
    )]
    fields$side <- "class"
    fields$downweighting <- "label noise"
    fields$if_backwards <- "Check how the classes are coded, and which one the
                            probabilities are of."
    fields$settled_variance <- "With one outcome in each row, the probability
                                settles the variance."
    fields$variance_remark <- " With two classes, it must shrink where the model
                               is sure."
  }
  structure(fields, class = c(paste0("whylm_", kind), "whylm_outcome"))
}

# Levels may come in any order, so words do not show which class is modelled.
describe_class_sought <- function(outcome) {
  labels <- outcome$labels
  named <- is.factor(labels) || is.character(labels)
  if (named && outcome$noun == "probability" && is.null(outcome$subject)) {
    sentence(
      "Probabilities are of the class \"%s\".",
      as.character(labels[[2]])
    )
  }
}

with_cutoff <- function(outcome, cutoff) {
  if (is.null(cutoff)) {
    return(outcome)
  }
  if (is.null(outcome$values)) {
    abort("argument", "{.arg cutoff} needs a response with two classes.")
  }
  check_number(cutoff, outcome$values[[1]], outcome$values[[2]])
  replace(outcome, "cutoff", cutoff)
}

# The class that each value stands for, or NULL if there are no classes.
class_of <- function(outcome, values) {
  UseMethod("class_of")
}

#' @export
class_of.whylm_outcome <- function(outcome, values) {
  if (!is.null(outcome$labels) && !is.null(values)) {
    predicted_class(values, outcome)
  }
}

#' @export
class_of.whylm_categories <- function(outcome, values) {
  outcome$labels[as.integer(values)]
}

# Between the scale on which a model adds up and the response's own.
from_link <- function(outcome, values) {
  if (is.null(outcome$link)) {
    return(values)
  }
  known <- which(!is.na(values))
  limits <- which(is.infinite(values))
  if (length(known) > 0) {
    values[known] <- outcome$family$linkinv(values[known])
  }
  # R's families keep a mean off the end of its range.
  values[limits] <- round(values[limits])
  values
}

to_link <- function(outcome, values) {
  if (is.null(outcome$link)) values else outcome$family$linkfun(values)
}

# Two classes count as 0 and 1, and `from_share()` is the way back.
as_share <- function(outcome, y) {
  UseMethod("as_share")
}

#' @export
as_share.whylm_outcome <- function(outcome, y) {
  y
}

#' @export
as_share.whylm_classes <- function(outcome, y) {
  (y - outcome$values[[1]]) / diff(outcome$values)
}

#' @export
as_share.whylm_categories <- function(outcome, y) {
  y - 1
}

from_share <- function(outcome, y) {
  UseMethod("from_share")
}

#' @export
from_share.whylm_outcome <- function(outcome, y) {
  y
}

#' @export
from_share.whylm_classes <- function(outcome, y) {
  outcome$values[[1]] + diff(outcome$values) * pmin(pmax(y, 0), 1)
}

# The noise's standard deviation at these predictions, up to a constant.
relative_noise <- function(outcome, predictions) {
  if (is.null(outcome$family)) {
    return(1)
  }
  sqrt(pmax(outcome$family$variance(predictions), .Machine$double.eps))
}

# Each row's `loss`, and as columns of `usual`, what losses depend on even where
# the model is sound. `inflation` turns errors into those of rows left out.
row_losses <- function(outcome, y, errors, roots, inflation) {
  UseMethod("row_losses")
}

# Measured from the median, a loss is not moved by the fit's own error.
#' @export
row_losses.whylm_outcome <- function(outcome, y, errors, roots, inflation) {
  errors <- errors * roots
  list(
    loss = abs(errors - stats::median(errors)) * sqrt(inflation),
    usual = matrix(1, length(y))
  )
}

# The shape of a count's noise changes with its mean, so its rank is allowed
# for.
#' @export
row_losses.whylm_rate <- function(outcome, y, errors, roots, inflation) {
  predictions <- y - errors
  place <- rank(predictions * roots^2) / length(y) - 0.5
  list(
    loss = abs(errors) *
      roots *
      sqrt(inflation) /
      relative_noise(outcome, predictions),
    usual = outer(place, 0:4, `^`)
  )
}

#' @export
row_losses.whylm_classes <- function(outcome, y, errors, roots, inflation) {
  margin <- y - errors * inflation - outcome$cutoff
  list(
    loss = ((margin > 0) != (y > outcome$cutoff)) + 0,
    usual = cbind(1, margin > 0, margin, abs(margin), margin^2)
  )
}

link_quantity <- function(link, noun) {
  switch(link, logit = "log odds", paste(link, noun))
}

# Each row's signed root deviance, which is nearly Gaussian under the model.
root_deviance <- function(outcome, y, predictions, weights) {
  known <- which(!is.na(y + predictions))
  deviance <- rep(NA_real_, length(predictions))
  deviance[known] <- suppressWarnings(outcome$family$dev.resids(
    y[known],
    predictions[known],
    rep_len(weights %||% 1, length(y))[known]
  ))
  # A mean outside the family's range could not have given the row.
  deviance[known][is.nan(deviance[known])] <- Inf
  sign(y - predictions) * sqrt(pmax(deviance, 0))
}
