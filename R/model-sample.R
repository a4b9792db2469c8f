# The door by which a fit to a source enters the tools that need rows. It comes
# out as a "whylm_sample": the same model, fitted in memory to a random sample.
#
# Its `origin`, which is never saved, has the `whole` fit and its `stream`; how
# rows are named; and unless the sample is all of the rows, the `excerpt`: the
# whole fit with the sample and the extreme rows, and their `population`.

# Enough for a study, and for the checks of inference to see a standard error
# that is a fifth too small.
usual_sample <- 50000

# What improve() and find_slices() can make use of.
improved_sample <- 200000
sliced_sample <- 300000

# Any other model passes as it is. `data` may give the source again. A sample
# that will be saved is not `named`, since its names may be a column's values.
sampled_model <- function(fit, data = NULL, size = usual_sample, named = TRUE) {
  model <- as_model(fit)
  if (!is_streamed(model)) {
    return(model)
  }
  whole <- studied_fit(with_source(model, data))
  stream <- transient(whole)$stream
  hold_source(stream$source)
  plan <- excerpt_plan(whole, stream, size)
  found <- gather_with_groups(stream, plan)
  marks <- found$marks
  naming <- row_naming(whole, found$data, marks)
  rows <- found$data
  rownames(rows) <- make.unique(source_row_names(naming, rows, marks$place))
  origin <- list(whole = whole, stream = stream, naming = naming)
  if (any(plan$rates < 1)) {
    origin$excerpt <- excerpt_fit(whole, stream, rows)
    origin$population <- new_population(origin, found)
    rows <- rows[marks$sampled | marks$witness, , drop = FALSE]
  }
  if (!named && is.null(origin$excerpt)) {
    origin$named <- as_sample(fit_to(whole, rows), origin, whole)
  }
  if (!named || !is.null(origin$excerpt)) {
    rownames(rows) <- NULL
  }
  as_sample(fit_to(whole, rows), origin, whole)
}

is_streamed <- function(fit) {
  !is.null(fit[["omitted"]]) && is.null(.subset2(fit, "model"))
}

# The model that the tools study. For a lasso, it is the refit of its selection.
studied_fit <- function(fit) {
  if (!inherits(fit, "whylm_lasso")) {
    return(fit)
  }
  chosen <- fit$spec$assign[one_solution(fit)$columns]
  labels <- labels(fit$spec$terms)
  left <- c(". ~ .", labels[!seq_along(labels) %in% chosen])
  formula <- stats::as.formula(paste(left, collapse = " - "), baseenv())
  source <- repaired_source(transient(fit)$stream$source, NULL)
  changes <- list(data = as_change(source, data_name(fit) %||% "data"))
  foreign <- setdiff(names(fit$call)[-1], names(formals(fit_ols)))
  changes[foreign] <- list(list(expr = NULL))
  call <- refit_call(fit, updated_formula(fit, formula), changes)
  call[[1]] <- quote(whylm::fit_ols)
  with_preparation(as_selected(eval(call)), fit)
}

# The fit with its source, which a saved fit has lost.
with_source <- function(fit, data) {
  if (is.null(data)) {
    if (is.null(transient(fit)$stream)) {
      abort(
        "streamed",
        "This needs the rows of the source, which a saved fit does not keep.",
        i = "Fit the model again, as by {.code update(fit, data = source)}."
      )
    }
    return(fit)
  }
  source <- as_source(data) %||%
    as_source(chunks(function(i) if (i == 1) as_model_data(data)))
  again <- with_own_seed(
    1,
    fit_to(fit, repaired_source(source, fit[["repairs"]]))
  )
  figures <- function(fit) c(nobs(fit), fit$solution$means)
  if (!isTRUE(all.equal(figures(again), figures(fit), tolerance = 1e-10))) {
    abort(
      "data_changed",
      "{.arg data} does not hold the rows that the model was fitted to.",
      i = "Use the training data, or fit the model again."
    )
  }
  fit$transient <- again$transient
  fit
}

# The same model and repairs, on other `data` that needs no repair.
fit_to <- function(fit, data, na_action = NULL) {
  changes <- list(data = as_change(data, data_name(fit) %||% "data"))
  if (!is.null(na_action) && !is.null(fit$call$na.action)) {
    changes$na.action <- as_change(na_action, "na.omit")
  }
  call <- refit_call(without_preparation(fit), NULL, changes)
  with_preparation(suppressWarnings(eval(call), "whylm_warning"), fit)
}

# `whole` is the same model on all the rows, if that has been fitted.
as_sample <- function(fit, origin, whole = NULL) {
  assign("origin", origin, transient(fit))
  assign("whole", whole, transient(fit))
  class(fit) <- union("whylm_sample", class(fit))
  fit
}

origin_of <- function(fit) {
  if (inherits(fit, "whylm_sample")) transient(fit)$origin
}

# Whether it is a sample of the model as that came to the door, and not a refit.
is_plain_sample <- function(fit) {
  origin <- origin_of(fit)
  !is.null(origin) && identical(transient(fit)$whole, origin$whole)
}

#' @export
fit_again.whylm_sample <- function(fit, rows, formula = NULL, settings = NULL) {
  origin <- origin_of(fit)
  again <- NextMethod()
  if (is.null(origin)) again else as_sample(again, origin)
}

describe_sample <- function(fit) {
  population <- origin_of(fit)$population
  if (!is.null(population)) {
    sentence(
      "This rests on a random sample of %s of the %s.",
      format_count(sum(population$sampled)),
      count_of(population$size, "row")
    )
  }
}

# What the excerpt's record knows of the rows beyond it: their number in all,
# and which of its own are `sampled`, `witnesses` of a level, or at the `ends`;
# the `sums` and counts of the measured columns; the rows of the `window`; and
# the `counts` that are asked for, and made, by record-population.R.
new_population <- function(origin, found) {
  fitted <- origin$excerpt$rows$positions %||% TRUE
  marks <- lapply(found$marks, `[`, fitted)
  window <- found$window
  list(
    size = nobs(origin$whole),
    sampled = marks$sampled | marks$witness,
    witnesses = marks$witness,
    ends = marks$end,
    sums = found$sums,
    window = if (!is.null(window)) {
      names <- source_row_names(
        origin$naming,
        window$columns,
        window$marks$place
      )
      new_data_frame(window$columns, make.unique(names))
    },
    naming = origin$naming,
    stream = origin$stream,
    all_fitted = nobs(origin$whole) == source_size(origin$whole),
    counts = new.env(parent = emptyenv())
  )
}
