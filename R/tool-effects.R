# How a model's predictions move with each input. It needs only predictions, so
# every kind of model is described alike, on the scale of the response.

# A level or group with fewer rows would give those rows away.
fewest_described <- 5

# A row per predictor, the strongest first. With the predictor set to `from` and
# then `to` in some typical rows, their mean prediction goes from `start` to
# `end`. Those are the settings that give the lowest and the highest mean.
input_effects <- function(model) {
  record <- prediction_record(model, "The report")
  data <- record_data(record)
  rows <- lapply(data, take_rows, thin(nrow(data), 200))
  # A matrix's columns that were not selected must be there, and have no say.
  unused <- setdiff(model$spec$matrix_names, names(rows))
  rows[unused] <- list(numeric(NROW(rows[[1]])))
  inputs <- setdiff(predictor_inputs(record$spec), record$spec$uses[[1]])
  inputs <- intersect(inputs, names(Filter(is_plain_column, data)))
  model <- without_preparation(whole_fit(model))
  effects <- with_progress("Trying the model", length(inputs), function(done) {
    lapply(seq_along(inputs), function(k) {
      done(k)
      name <- inputs[[k]]
      input_effect(model, rows, name, usual_values(data[[name]]))
    })
  })
  effects <- do.call(rbind, effects)
  if (!is.null(effects)) effects[order(-abs(effects$end - effects$start)), ]
}

# The commonest levels, or values from the tenth percentile to the ninetieth.
usual_values <- function(x) {
  x <- x[!is.na(x)]
  values <- unique(x)
  if (!is_categorical(x) && length(values) > 2) {
    values <- unique(sort(x)[ceiling(length(x) * c(0.1, 0.3, 0.5, 0.7, 0.9))])
    # A measurement is rounded, so that it is no row's own.
    if (is.numeric(x) && any(values != round(values))) {
      digits <- 1 - floor(log10(diff(range(values))))
      values <- unique(round(values, digits))
    }
    return(values)
  }
  counts <- tabulate(match(x, values))
  common <- head(order(-counts), 30)
  sort(values[common[counts[common] >= fewest_described]])
}

input_effect <- function(model, rows, name, values) {
  if (length(values) < 2) {
    return(NULL)
  }
  count <- length(rows[[name]])
  rows <- lapply(rows, take_rows, rep(seq_len(count), length(values)))
  rows[[name]] <- rep(values, each = count)
  block <- unless_refused(predict_rows(model, new_data_frame(rows)))
  if (is.null(block)) {
    return(NULL)
  }
  predictions <- as.matrix(pad_rows(block_predictions(block), block))
  means <- apply(predictions, 2, function(x) colMeans(matrix(x, count), TRUE))
  # Of several classes, the one that moves most speaks for the input.
  k <- c(which.max(apply(means, 2, function(x) max(x) - min(x))), 1L)[[1]]
  means <- means[, k]
  ends <- sort(unique(c(which.min(means), which.max(means))))
  if (length(ends) == 2) {
    data.frame(
      variable = name,
      from = format_values(values[ends[[1]]]),
      to = format_values(values[ends[[2]]]),
      start = means[[ends[[1]]]],
      end = means[[ends[[2]]]],
      class = levels(model$spec$categories)[k] %||% NA
    )
  }
}
