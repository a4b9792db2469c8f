# An improved model's effects, as curves and points to draw.

# The `top` variables that matter most, and the strongest pairs. Each panel has
# its `name`, the `curves` of predictions along `x` with other variables at
# typical values and a band from `low` to `high`, and for one variable the
# `points` that its rows add to that.
effect_panels <- function(fit, top) {
  block <- predict_rows(fit)
  block <- take_block_rows(block, thin(block$rows, 1000))
  inputs <- block$inputs[predictor_inputs(fit$spec)]
  typical <- lapply(inputs, function(x) {
    if (is_plain_column(x)) typical_value(x) else take_rows(x, 1L)
  })
  rows_at <- function(changes) {
    rows <- lapply(typical, take_rows, rep(1L, length(changes[[1]])))
    replace(rows, names(changes), changes)
  }
  predict_at <- function(changes, shifts = 0) {
    eta <- improved_link(fit, rows_at(changes), length(changes[[1]]))
    eta <- eta + shifts + stats::median(block$offset %||% 0)
    on_response_scale(fit$additive$scale, eta)
  }
  own <- whitened_effects(fit, inputs)
  curve_at <- function(changes) {
    widths <- stats::qnorm(0.975) *
      effect_errors(
        whitened_effects(fit, rows_at(changes)),
        whitened_effects(fit, rows_at(inputs[names(changes)])),
        own,
        fit$additive[["short"]]$covariance %||% list(sigma2 = 1)
      )
    ends <- list(predict_at(changes, -widths), predict_at(changes, widths))
    data.frame(
      x = changes[[1]],
      y = predict_at(changes),
      low = do.call(pmin, ends),
      high = do.call(pmax, ends)
    )
  }
  sizes <- colMeans(abs(improved_scores(fit, block)$scores))
  plain <- names(Filter(is_plain_column, inputs))
  pairs <- strsplit(
    fit$changes$variable[fit$changes$gain > 0.002],
    ":",
    fixed = TRUE
  )
  pairs <- Filter(
    function(pair) length(pair) == 2 && all(pair %in% plain),
    pairs
  )
  pairs <- head(unique(pairs), top %/% 3)
  names <- intersect(names(sort(-sizes[sizes > 0])), plain)
  c(
    lapply(head(names, top - length(pairs)), function(name) {
      single_panel(fit, block, name, predict_at, curve_at)
    }),
    lapply(pairs, pair_panel, fit, inputs, curve_at)
  )
}

# The model's columns for rows with these `inputs`, in the coordinates of its
# covariance. A fit from before format 3 kept none, and gives NULL.
whitened_effects <- function(fit, inputs) {
  additive <- fit$additive
  short <- additive[["short"]]
  if (!is.null(short)) {
    data <- short_data(fit, inputs, NROW(inputs[[1]]))
    block <- new_rows(short$spec, data, lenient = TRUE)
    pad_rows(whiten(short, block), block)
  } else if (!is.null(additive[["triangle"]])) {
    values <- measure_values(additive$measures, fit$spec, inputs)
    view <- effects_view(additive$axes, additive$effects, values)
    core_whiten(view, additive$triangle)
  }
}

# Standard errors along a `grid` of an effect, measured from its average at the
# `observed` values, plus the mean of `all` rows. That leaves out the doubt
# about the other variables' typical values, which says nothing of this one.
effect_errors <- function(grid, observed, all, covariance) {
  if (is.null(grid)) {
    return(0)
  }
  centre <- colMeans(observed, na.rm = TRUE) - colMeans(all, na.rm = TRUE)
  sqrt(combination_variance(sweep(grid, 2, centre), covariance))
}

# Thinned values would miss a special one, or beat against a week or a season
# and draw a false one.
effect_grid <- function(fit, inputs, name, most) {
  measures <- fit$additive$measures
  jumps <- Filter(function(x) x$kind == "jump", fit$additive[["effects"]])
  fine <- c(
    Filter(function(x) !is.null(x$part), measures),
    lapply(jumps, function(jump) measures[[jump$at[[1]]]])
  )
  if (name %in% field_of(fine, "variable", "")) {
    grid_of(frame_block(fit)$inputs[[name]], 20000)
  } else {
    grid_of(inputs[[name]], most)
  }
}

grid_of <- function(x, most = 200) {
  values <- unique(x[!is.na(x) & !is.infinite(x)])
  if (is_categorical(x) && !is_time(x)) {
    values <- head(values[order(-tabulate(match(x, values)))], 12)
  }
  sort(values)[thin(length(values), most)]
}

single_panel <- function(fit, block, name, predict_at, curve_at) {
  x <- block$inputs[[name]]
  at <- function(x) predict_at(setNames(list(x), name))
  grid <- effect_grid(fit, block$inputs, name, 200)
  multiplies <- fit$additive$scale$logged ||
    identical(outcome_of(fit)$link, "log")
  y <- if (multiplies) {
    at(x) * block$y / block$prediction
  } else {
    at(x) + block$y - block$prediction
  }
  points <- new_data_frame(list(x = x, y = y))
  points <- points[!is.na(x) & (!is_categorical(x) | x %in% grid), ]
  points <- shown_points(outcome_of(fit), points, grid, at)
  list(
    name = name,
    curves = cbind(curve_at(setNames(list(grid), name)), by = ""),
    points = points
  )
}

pair_panel <- function(pair, fit, inputs, curve_at) {
  pair <- pair[order(vapply(inputs[pair], is_categorical, NA))]
  grid <- effect_grid(fit, inputs, pair[[1]], 60)
  other <- inputs[[pair[[2]]]]
  settings <- if (is_categorical(other)) {
    head(grid_of(other), 4)
  } else {
    other <- sort(other)
    unique(other[ceiling(length(other) * c(0.1, 0.5, 0.9))])
  }
  rows <- list(rep(grid, length(settings)), rep(settings, each = length(grid)))
  list(
    name = paste0(pair[[1]], ", by ", pair[[2]]),
    curves = cbind(
      curve_at(setNames(rows, pair)),
      by = format_values(rows[[2]])
    )
  )
}

shown_points <- function(outcome, points, grid, at) {
  UseMethod("shown_points")
}

#' @export
shown_points.whylm_outcome <- function(outcome, points, grid, at) {
  points
}

# Single outcomes say little, so runs of them are averaged.
#' @export
shown_points.whylm_classes <- function(outcome, points, grid, at) {
  points <- points[order(points$x), ]
  runs <- if (length(grid) <= 20) {
    match(points$x, grid)
  } else {
    ceiling(20 * match(points$x, points$x) / nrow(points))
  }
  ends <- range(outcome$values, at(grid), na.rm = TRUE)
  points$y <- pmin(pmax(stats::ave(points$y, runs), ends[[1]]), ends[[2]])
  points[round(tapply(seq_along(runs), runs, mean)), ]
}
