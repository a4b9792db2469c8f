# A mended model is a fit to repaired rows that carries its `repairs`, and
# applies them to any rows that it is given.

#' @export
predict.whylm_mended <- function(object, newdata = NULL, ...) {
  predict(without_preparation(object), prepared_rows(object, newdata), ...)
}

#' @export
update.whylm_mended <- function(object, ..., data, evaluate = TRUE) {
  plain <- with_repairs(object, NULL)
  repairs <- object$repairs
  if (inherits(object, "whylm_improved")) {
    return(NextMethod())
  }
  call <- if (missing(data)) {
    stats::update(plain, ..., evaluate = FALSE)
  } else {
    source <- as_source(data)
    rows <- if (is.null(source)) {
      repaired_rows(as_model_data(data), repairs, training = TRUE)
    } else {
      repaired_source(source, repairs)
    }
    call <- stats::update(plain, ..., data = rows, evaluate = FALSE)
    with_data_name(call, substitute(data))
  }
  if (evaluate) with_preparation(eval(call, parent.frame()), object) else call
}

# A call from update() that shows its data by another `name`.
with_data_name <- function(call, name) {
  call$data <- name
  inherited <- attr(call, "inherited")
  inherited$call$data <- name
  call
}

# The `data` that a model was fitted to, the places in it of the rows that were
# `fitted`, and those `rows` with the ones that were dropped for gaps. Without
# the data, a fit still has the rows that it `stored`.
model_rows <- function(fit, data = NULL) {
  block <- frame_block(fit)
  for (given in c(candidate_data(fit), if (is.data.frame(data)) list(data))) {
    fitted <- locate_rows(fit, block, given)
    if (is.null(fitted)) {
      next
    }
    given <- as_plain_rows(given)
    for (name in setdiff(names(block$inputs), names(given))) {
      value <- value_of(name, live_environment(fit))
      if (NROW(value) == nrow(given)) given[[name]] <- value
    }
    taken <- if (is.null(fit[["call"]]$subset)) {
      rep(TRUE, nrow(given))
    } else {
      rownames(given) %in% names(fit[["na.action"]])
    }
    rows <- which(replace(taken, fitted, TRUE))
    return(list(data = given, rows = rows, fitted = fitted, stored = FALSE))
  }
  given <- as_plain_rows(training_data(fit))
  given[names(fit[["covariance"]]$clusters)] <- fit[["covariance"]]$clusters
  rows <- seq_len(nrow(given))
  list(data = given, rows = rows, fitted = rows, stored = TRUE)
}

# The model again, on model_rows() whose `data` has other values or further
# columns. `formula` has changes to its own, and `settings` other arguments of
# its fitter, as values or code. A `family` makes that fit_glm().
fit_again <- function(fit, rows, formula = NULL, settings = NULL) {
  UseMethod("fit_again")
}

as_change <- function(value, name) {
  list(expr = as.symbol(name), env = list2env(setNames(list(value), name)))
}

# Code and short values are written into the call.
as_setting <- function(value, name) {
  if (is.null(value) || is.language(value) || is.character(value)) {
    list(expr = value, env = topenv())
  } else {
    as_change(value, paste0("own_", name))
  }
}

# Each row keeps its weight, its fold and its place in any subset.
#' @export
fit_again.whylm_fit <- function(fit, rows, formula = NULL, settings = NULL) {
  name <- paste0("mended_", sub("^mended_", "", data_name(fit) %||% "data"))
  changes <- list(data = as_change(rows$data, name))
  if (!is.null(fit$call$na.action) && is.null(fit[["na.action"]])) {
    changes$na.action <- as_change(stats::na.omit, "na.omit")
  }
  # Another fitter's call has arguments of its own, and may imply its family.
  if (inherits(fit, "whylm_glm") || !is.null(settings[["family"]])) {
    changes <- with_glm_arguments(changes, fit)
  }
  if (rows$stored) {
    changes <- with_stored_arguments(changes, fit, rows)
  }
  changes[names(settings)] <- Map(as_setting, settings, names(settings))
  formula <- if (!is.null(formula)) updated_formula(fit, formula)
  call <- refit_call(fit, formula, changes)
  if (!is.null(settings[["family"]]) && is.null(fit[["family"]])) {
    call[[1]] <- quote(whylm::fit_glm)
  }
  if (!rows$stored) {
    own <- own_arguments(fit, fit$call, NULL)
    # What the data alone gives is computed again, from the mended values.
    again <- vapply(
      own$rows,
      function(row) is_of_columns(row$expr, rows$data),
      NA
    )
    kept <- own$rows[!again | names(own$rows) == "subset"]
    kept[names(settings)] <- NULL
    inherited <- attr(call, "inherited")
    inherited$rows[names(kept)] <- kept
    inherited$values$folds <- own$values$folds
  }
  eval(call, environment())
}

with_stored_arguments <- function(changes, fit, rows) {
  values <- stored_rows(fit)
  if (is.null(fit$call$vcov) && !is.null(fit[["covariance"]]$choice)) {
    values$vcov <- stored_settings(fit)$vcov
  }
  # Stored rows are already repeated as often as their weights say.
  readable <- function(name) {
    is_of_columns(fit$call[[name]], rows$data) &&
      (name != "weights" || is.null(fit$spec[["weight_kind"]]))
  }
  values <- values[!vapply(names(values), readable, NA)]
  changes <- c(
    changes,
    Map(as_change, values, sprintf("own_%s", names(values)))
  )
  changes$subset <- list(expr = NULL)
  changes
}

with_glm_arguments <- function(changes, fit) {
  needed <- setdiff(names(formals(fit_glm)), c("start", "control"))
  foreign <- setdiff(names(fit$call)[-1], needed)
  changes[foreign] <- list(list(expr = NULL))
  if (is.null(fit$call$family) && !all(foreign %in% c("start", "control"))) {
    changes$family <- as_change(stored_settings(fit)$family, "own_family")
  }
  changes
}

is_of_columns <- function(expr, data) {
  length(all.vars(expr)) > 0 && all(all.vars(expr) %in% names(data))
}

data_name <- function(fit) {
  code <- fit[["call"]]$data
  if (is.symbol(code)) as.character(code)
}

#' @export
fit_again.whylm_wrapped <- function(
  fit,
  rows,
  formula = NULL,
  settings = NULL
) {
  if (!is.null(formula) || length(settings) > 0) {
    abort(
      "no_algebra",
      "A wrapped model cannot be fitted again, so it cannot gain terms.",
      i = "Change the model with its own package, and wrap it again."
    )
  }
  response <- stats::as.formula(
    call("~", attr(fit$spec$terms, "variables")[[2]], 1),
    environment(fit$spec$terms)
  )
  predictor <- fit$predictor
  wrap_rows(response, rows$data, function(rows, y) {
    list(predictor = predictor, predictions = run_predictor(predictor, rows))
  })
}

gap_indicators <- function(fit) {
  unlist(lapply(fit[["repairs"]]$fills, `[[`, "indicator"), use.names = FALSE)
}
