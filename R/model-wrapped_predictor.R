# Gets one number per row out of another package's model.

# A predictor has the `model`; the user's `predict` function, or else the name
# of its `reader`; the response's columns, which are `hidden` from it; and the
# `levels` that it was trained with. It later gains the
# response's two `classes` and the model's own name for the one that is
# `sought`, or its several `categories`; and the
# `inputs` that move its predictions.
new_predictor <- function(model, predict, data, response) {
  predictor <- list(model = model, predict = predict)
  if (is.null(predict)) {
    predictor$reader <- reader_name(model)
    check_readable(model, predictor$reader)
    predictor$levels <- trained_levels(model, data)
  }
  predictor$hidden <- hidden_columns(
    model,
    intersect(all.vars(response), names(data))
  )
  predictor
}

predictor_reader <- function(predictor) {
  reader <- if (is.null(predictor$predict)) readers()[[predictor$reader]]
  if (!is.null(reader)) {
    require_package(reader$package, "to predict with this model")
  }
  reader
}

# The denominator of a rate may also be a predictor.
hidden_columns <- function(model, columns) {
  formula <- model_formula(model)
  inputs <- all.vars(call("c", formula[[3]], model_call(model)$offset))
  if (is.null(formula) || "." %in% inputs) {
    head(columns, 1)
  } else {
    c(head(columns, 1), setdiff(columns[-1], inputs))
  }
}

# What the model says of `rows`: numbers, classes, or a column for each class.
# Some models draw random numbers to break ties.
raw_predictions <- function(predictor, rows, seed = 1) {
  predict <- predictor$predict %||%
    predictor_reader(predictor)$predict %||%
    plain_predictions
  shown <- as.data.frame(rows)[!names(rows) %in% predictor$hidden]
  coded <- with_trained_levels(shown, predictor[["levels"]])
  count <- length(coded$known)
  if (count == 0) {
    abort_unreadable("Every row has a level that the model was not trained on.")
  }
  shown <- take_rows(coded$rows, if (count < nrow(rows)) coded$known)
  found <- prediction_columns(with_own_seed(
    seed,
    suppressWarnings(predict(predictor$model, shown))
  ))
  if (NROW(found) != count || !is.atomic(found) || length(dim(found)) > 2) {
    abort_unreadable(
      "It gave {NROW(found)} by {NCOL(found)} values for {count} rows."
    )
  }
  take_rows(found, match(seq_len(nrow(rows)), coded$known))
}

prediction_columns <- function(x) {
  if (is.list(x) && !is.data.frame(x)) {
    x <- x[["predictions"]] %||% x[["fit"]] %||% x
  }
  if (identical(dim(x)[-(1:2)], 1L)) {
    x <- array(x, dim(x)[1:2], dimnames(x)[1:2])
  }
  if (length(dim(x)) != 2) {
    return(x)
  }
  names <- colnames(x)
  at <- if (ncol(x) == 1) 1L else which(names %in% c(".pred", "fit"))
  if (length(at) > 0) {
    return(if (is.data.frame(x)) x[[at[[1]]]] else x[, at[[1]]])
  }
  x <- as.matrix(if (is.data.frame(x)) Filter(is.numeric, x) else x)
  colnames(x) <- if (!is.null(names)) sub("^[.]pred_", "", colnames(x))
  x
}

# The raw predictions as one number per row, in the response's coding, or as a
# column for each of several classes.
as_predictions <- function(found, predictor) {
  if (!is.null(predictor$categories)) {
    return(as_class_probabilities(found, predictor$categories))
  }
  classes <- predictor$classes
  sought <- predictor[["sought"]] %||% class_key(classes$labels[2])
  if (is.matrix(found) && !is.null(classes)) {
    at <- match(
      sought,
      class_key(colnames(found)),
      if (ncol(found) == 2) 2L else NA
    )
    found <- if (is.na(at)) {
      found
    } else {
      classes$values[[1]] + found[, at] * diff(classes$values)
    }
  } else if (!is.null(classes) && is_categorical(found)) {
    found <- classes$values[1 + (class_key(found) == sought)]
  }
  if (is.matrix(found)) {
    abort_unreadable("It gave {ncol(found)} values for each row.")
  }
  if (is_categorical(found)) {
    abort_unreadable("It gave classes that the response does not have.")
  }
  as.double(found)
}

# A model's own error, as a value.
try_predictions <- function(predictor, rows) {
  tryCatch(raw_predictions(predictor, rows), error = identity)
}

# Raw predictions, with NA for the rows that the model cannot predict. Many
# models stop at the first gap or new level, and are given the others alone.
possible_predictions <- function(predictor, data) {
  found <- try_predictions(predictor, data)
  if (!inherits(found, "error")) {
    return(found)
  }
  rows <- which(!has_refused_value(predictor, data))
  rest <- if (length(rows) > 0) {
    try_predictions(predictor, take_rows(data, rows))
  }
  if (is.null(rest) || inherits(rest, "error")) {
    return(found)
  }
  take_rows(rest, match(seq_len(nrow(data)), rows))
}

abort_predictor <- function(error) {
  if (inherits(error, "whylm_error_predict")) {
    stop(error)
  }
  abort_unreadable(
    "The model's predictions for these rows cannot be had.",
    error
  )
}

run_predictor <- function(predictor, data) {
  found <- possible_predictions(predictor, data)
  if (!inherits(found, "error")) {
    return(as_predictions(found, predictor))
  }
  # A few rows may all be beyond the model.
  if (nrow(data) > most_tried_rows || !all(predictor$inputs %in% names(data))) {
    abort_predictor(found)
  }
  as_predictions(rep(NA_real_, nrow(data)), predictor)
}

most_tried_rows <- 20

# The search for the values that a model refuses gives up after this many calls.
most_probes <- 2000

# Each value of each column is tried in a row that the model accepts, many at a
# time, and those that fail are found by halving.
has_refused_value <- function(predictor, data) {
  probes <- 0
  accepts <- function(rows) {
    probes <<- probes + 1
    !inherits(try_predictions(predictor, rows), "error")
  }
  plain <- setdiff(names(Filter(is_plain_column, data)), predictor$hidden)
  gaps <- Reduce(`+`, lapply(data[plain], is.na), numeric(nrow(data)))
  fullest <- which(gaps == min(gaps))
  tried <- c(
    fullest[thin(length(fullest), most_tried_rows)],
    thin(nrow(data), most_tried_rows)
  )
  sound <- Find(
    function(row) accepts(take_rows(data, c(row, row))),
    unique(tried)
  )
  if (is.null(sound)) {
    return(rep(TRUE, nrow(data)))
  }
  refused <- function(name, values) {
    rows <- new_data_frame(lapply(
      data,
      take_rows,
      rep(sound, length(values) + 1)
    ))
    rows[[name]][-1] <- values
    if (probes > most_probes || accepts(rows)) {
      return(values[0])
    }
    half <- seq_len(length(values) %/% 2)
    if (length(half) == 0) {
      values
    } else {
      c(refused(name, values[half]), refused(name, values[-half]))
    }
  }
  found <- lapply(plain, function(name) {
    data[[name]] %in% refused(name, unique(data[[name]]))
  })
  Reduce(`|`, found, logical(nrow(data)))
}

# A term such as `train$x` gives the same predictions whatever the rows, and a
# model of a matrix may take any columns in the order that they come.
check_follows_rows <- function(predictor, sample) {
  predict <- function(rows, seed = 1) {
    as_predictions(raw_predictions(predictor, rows, seed), predictor)
  }
  moved <- c(seq_len(nrow(sample))[-1], 1L)
  found <- tryCatch(
    list(
      own = predict(sample),
      again = predict(sample, 2),
      rows = take_rows(predict(take_rows(sample, moved)), order(moved)),
      columns = predict(rev(sample))
    ),
    error = abort_predictor
  )
  limit <- 1e-6 * max(abs(found$own), na.rm = TRUE)
  same <- vapply(
    found,
    function(x) mean(abs(x - found$own) <= limit, na.rm = TRUE),
    0
  )
  for (changed in names(which(same < 0.8 & same[["again"]] == 1))) {
    abort_unreadable(
      "The predictions change with the order of the {changed}, so they are not
       made from each row's own columns, by name."
    )
  }
}

# The columns that change the predictions when their rows are shuffled. Several
# are tried in one call, since a call can cost more than its rows.
moving_columns <- function(predictor, sample) {
  count <- nrow(sample)
  shuffle <- with_own_seed(1, sample.int(count))
  expected <- run_predictor(predictor, sample)
  names <- setdiff(names(sample), predictor$hidden)
  batches <- split(names, (seq_along(names) - 1) %/% 25)
  moves <- function(batch) {
    rows <- rep(seq_len(count), length(batch))
    stacked <- lapply(sample, take_rows, rows)
    for (k in seq_along(batch)) {
      own <- replace(rows, (k - 1) * count + seq_len(count), shuffle)
      stacked[[batch[[k]]]] <- take_rows(sample[[batch[[k]]]], own)
    }
    found <- try_predictions(predictor, new_data_frame(stacked))
    if (inherits(found, "error")) {
      # The model reads any column whose shuffling stops it.
      return(if (length(batch) == 1) batch else unlist(lapply(batch, moves)))
    }
    found <- as_predictions(found, predictor)
    same <- function(k) {
      rows <- (k - 1) * count + seq_len(count)
      same_values(c(take_rows(found, rows)), c(expected))
    }
    batch[!vapply(seq_along(batch), same, NA)]
  }
  as.character(unlist(lapply(batches, moves), use.names = FALSE))
}
