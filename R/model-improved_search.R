# Runs the search for an improved model on all the rows, and again without each
# fold, so that its held-out errors allow for the search.

# A search sees at most this many rows. The slopes then come from all of them.
most_searched <- 20000

# What a search needs of a `fit` whose predictors have these `inputs`.
improvement_problem <- function(
  fit,
  inputs,
  validation,
  max_terms,
  monotone = NULL
) {
  spec <- fit$spec
  block <- training_block(fit)
  outcome <- outcome_of(fit)
  family <- fit[["family"]] %||% stats::gaussian()
  inputs <- lapply(inputs, take_rows, block$counted)
  measures <- model_measures(spec, inputs, if (validation$rolling) block$y)
  measures <- directed_measures(measures, monotone, inputs, family)
  weights <- block$weights %||% rep(1, block$rows)
  classes <- inherits(outcome, "whylm_probability")
  # Only weights that count trials say how much is known.
  if (!classes || is.null(repeated_trials(fit, weights))) {
    weights <- weights / mean(weights)
  }
  grouped <- validation$label == "leave-cluster-out"
  list(
    spec = spec,
    inputs = inputs,
    measures = measures,
    rows = without_nulls(list(
      values = measure_values(measures, spec, inputs),
      y = block$y,
      weights = weights,
      offset = block$offset %||% numeric(block$rows),
      groups = if (grouped) {
        validation$folds
      } else if (validation$rolling) {
        index <- if (!is.null(fit$covariance$lag)) fit$covariance$clusters
        serial_groups(index, block$rows, fit$covariance$lag %||% 0)
      },
      classes = classes
    )),
    family = family,
    rolling = validation$rolling,
    max_terms = max_terms,
    may_log = is.null(outcome$labels) && may_take_log(spec, block, family)
  )
}

may_take_log <- function(spec, block, family) {
  is_plain_family(family) &&
    is.null(block$offset) &&
    !is_logged_response(spec) &&
    min(block$y) > 0
}

is_logged_response <- function(spec) {
  rlang::is_call(spec$calls[[1]], c("log", "log2", "log10", "log1p"))
}

# Few rows get more folds, so that each fit has nearly all of them.
search_folds <- function(validation, rows) {
  if (validation$rolling) {
    return(validation)
  }
  count <- length(rows$y)
  most <- c(10, 5, 3)[[findInterval(count, c(0, 1500, 6000))]]
  clusters <- if (!is.null(rows$groups)) validation$folds
  folds <- with_own_seed(
    1,
    if (is.null(clusters)) {
      random_folds(min(most, count), count, if (rows$classes) rows$y)
    } else {
      random_folds(min(most, max(clusters)), max(clusters))[clusters]
    }
  )
  new_validation(
    if (is.null(clusters)) "cross-validation" else validation$label,
    folds
  )
}

searched_rows <- function(at) {
  if (length(at) <= most_searched) {
    return(at)
  }
  sort(at[with_own_seed(2, sample.int(length(at), most_searched))])
}

# A matrix of each row's held-out prediction at each stage of the search. Stages
# before the last are tested on no more rows than a search sees.
held_out_stages <- function(problem, validation, step = function() NULL) {
  rows <- problem$rows
  folds <- validation$folds
  short <- is.finite(problem$max_terms)
  predictions <- matrix(NA_real_, length(folds), if (short) 1 else 4)
  for (fold in setdiff(unique(folds), if (validation$rolling) 1L)) {
    step()
    test <- which(folds == fold)
    training <- searched_rows(which(
      if (validation$rolling) folds < fold else folds != fold
    ))
    if (short) {
      predictions[test, ] <- short_predictions(problem, training, test)
      next
    }
    stages <- search_effects(take_effect_rows(rows, training), problem)
    for (k in 1:4) {
      at <- if (k < 4) searched_rows(test) else test
      eta <- effects_link(stages[[k]]$model, rows$values, at) + rows$offset[at]
      predictions[at, k] <- on_response_scale(stages[[k]]$scale, eta)
    }
  }
  predictions
}

# Held-out rows beyond those that a search sees stay untested.
short_predictions <- function(problem, training, test) {
  tested <- searched_rows(test)
  at <- c(training, tested)
  found <- search_short(
    short_candidates(problem, at),
    take_effect_rows(problem$rows, at),
    seq_along(training),
    problem
  )
  found$predictions[length(training) + match(test, tested)]
}

# The sum of effects for all the rows, with only what predictions need.
final_effects <- function(problem) {
  rows <- problem$rows
  at <- searched_rows(seq_along(rows$y))
  stage <- search_effects(take_effect_rows(rows, at), problem)$pairs
  model <- stage$model
  scale <- stage$scale
  if (length(at) < length(rows$y)) {
    model <- refit_effects(model, if (scale$logged) logged_rows(rows) else rows)
    model <- with_directions(model, measure_directions(problem$measures))
    eta <- effects_link(model, rows$values) + rows$offset
    scale <- response_scale(problem, rows, eta, scale$logged)
    if (!scale$logged) {
      model <- right_on_average(model, rows, eta)
    }
  }
  # What the fit would lose without each effect, were the others fitted again.
  widths <- effect_widths(model$effects)
  covariance <- core_outer_gram(core_whiten(
    diag(1 + sum(widths)),
    model$triangle
  ))
  owned <- split(1 + seq_len(sum(widths)), rep(seq_along(widths), widths))
  sample <- lapply(rows$values, `[`, at[thin(length(at), 5000)])
  effects <- Map(
    function(effect, j) {
      slopes <- effect$slopes
      worth <- sum(slopes * solve(covariance[j, j], slopes, tol = 0))
      kept <- c("at", "kind", "columns", "slopes", "is_step")
      c(
        effect[intersect(kept, names(effect))],
        worth = worth / model$noise,
        credit = effect_credit(model, effect, sample, worth)
      )
    },
    model$effects,
    owned
  )
  list(
    measures = problem$measures,
    axes = model$axes,
    effects = effects,
    constant = model$constant,
    scale = scale,
    log_worth = stage$log_worth,
    triangle = model$triangle / sqrt(model$noise)
  )
}

# An effect's claim to its stage's gain. Columns that stand in for each other
# have little `worth` apiece, so a plain effect claims its own sum of squares.
# What only fits a row or two, as a rare label may, does nothing for new rows.
effect_credit <- function(model, effect, values, worth) {
  view <- effects_view(model$axes, list(effect), values)
  heights <- core_multiply(view, c(0, effect$slopes))
  squares <- (heights - mean(heights))^2
  shared <- sum(squares[-top_positions(squares, 2)])
  if (effect$kind == "plain") {
    shared
  } else {
    worth * shared / max(sum(squares), 1e-300)
  }
}

# The terms of a short formula, each with its `worth`, and its `scale`.
final_terms <- function(problem) {
  at <- searched_rows(seq_along(problem$rows$y))
  found <- search_short(
    short_candidates(problem, at),
    take_effect_rows(problem$rows, at),
    seq_along(at),
    problem
  )
  terms <- lapply(found$terms, replace, "needs", list(NULL))
  worth <- if (length(terms) > 0) {
    deletion_costs(replace(found, "terms", list(terms)))
  }
  list(
    terms = Map(
      function(term, worth) {
        c(
          term[c("expr", "variable")],
          direction = term[["direction"]],
          worth = worth
        )
      },
      terms,
      worth
    ),
    scale = found$scale
  )
}
