# The door by which a fit to a source enters the tools that need rows. It comes
# out as a "whylm_sample": the same model, fitted in memory to a random sample.
#
# Its `origin`, which is never saved, has the `whole` fit and its `stream`; how
# rows are named; and unless the sample is all of the rows, the `excerpt`: the
# whole fit with the sample and the extreme rows, and their `population`.

# Enough for a study, and for checks of inference that see a fifth of a standard
# error. A wide table has fewer, to bound the memory.
usual_sample <- 50000
smallest_sample <- 20000
most_gathered_cells <- 6e6
most_unused_columns <- 200

# What improve() and find_slices() can make use of.
improved_sample <- 200000
sliced_sample <- 300000

# A window for repeats has about this many rows.
window_size <- 15000

# Small groups are sampled whole, and others so that they have this many rows.
rows_per_group <- 25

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

excerpt_plan <- function(fit, stream, size) {
  spec <- fit$spec
  unused <- setdiff(stream$source$names, c(stream$columns, ""))
  unused <- head(unused[order(!is_key_name(unused))], most_unused_columns)
  beside <- readable_columns(stream, unused)
  width <- length(stream$columns) + length(beside)
  size <- min(max(most_gathered_cells %/% width, smallest_sample), size)
  rate <- min(size / nobs(fit), 1)
  own <- intersect(c(spec$uses[[1]], predictor_inputs(spec)), stream$columns)
  measured <- Filter(is_plain_number, stream$sample[own])
  list(
    columns = stream$columns,
    beside = beside,
    measured = names(measured),
    predict = frame_predictor(fit),
    classes = !is.null(spec$categories %||% spec$classes),
    rates = c(fitted = rate, dropped = min(rate, size / fit$omitted)),
    groups = group_plan(spec, nobs(fit), rate),
    window = if (rate < 1) window_plan(measured, nobs(fit))
  )
}

# With too many groups for each to have some rows, only some groups are sampled.
group_plan <- function(spec, count, rate) {
  sizes <- field_of(spec$absorbed, "size", 0L)
  levels <- max(sizes, 0)
  share <- max(rate * count / rows_per_group / levels, rate)
  list(
    sizes = sizes,
    within = rate / share,
    shares = if (share < 1) {
      with_own_seed(1, (stats::runif(levels) < share) * rate / share)
    }
  )
}

# An extreme row is judged beside others of its group, which a second pass finds.
gather_with_groups <- function(stream, plan) {
  found <- gather_excerpt(stream, plan)
  shares <- plan$groups$shares
  if (is.null(shares)) {
    return(found)
  }
  plan$groups$shares[found$marks$group[found$marks$end]] <- plan$groups$within
  found <- gather_excerpt(stream, plan)
  beside <- shares[found$marks$group] %in% 0
  found$marks$sampled <- found$marks$sampled & !beside
  found
}

# The middle of the most varied column, as the stream's first rows show it.
window_plan <- function(measured, count) {
  values <- lapply(measured, function(x) sort(rounded(x)))
  name <- names(which.max(lengths(lapply(values, unique))))
  if (length(name) > 0) {
    x <- values[[name]]
    list(
      column = name,
      centre = typical_value(x),
      radius = stats::IQR(x) * window_size / count
    )
  }
}

# Rows are named by a column that tells them apart. Failing that, a file's are
# numbered, and a database's, which have no order, are named by their values.
row_naming <- function(fit, data, marks) {
  used <- c(fit$spec$uses[[1]], predictor_inputs(fit$spec))
  is_id <- function(name) {
    x <- unused_by_value(data[[name]])
    counts <- is.numeric(x) && isTRUE(diff(range(x)) < 3 * source_size(fit))
    is_label(x) &&
      !anyNA(x) &&
      (is_key_name(name) || counts || is_categorical(x) && !is_time(x)) &&
      # A copy of a row has the same name.
      sum(duplicated(x)) == sum(duplicated(data[c(name, head(used, 2))]))
  }
  plain <- names(Filter(is_plain_column, data))
  unused <- setdiff(plain, used)
  id <- Find(is_id, unused[order(!is_key_name(unused))])
  if (!is.null(id)) {
    return(list(columns = id, id = TRUE))
  }
  numbered <- !anyNA(marks$place) && !isTRUE(transient(fit)$stream$source$table)
  list(columns = if (!numbered) head(intersect(used, plain), 2), id = FALSE)
}

source_size <- function(fit) {
  transient(fit)$stream$state$checksum[[1]]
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
    witnesses = which(marks$witness),
    ends = which(marks$end),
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
