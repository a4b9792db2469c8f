# An improved model's effects, as curves and points to draw.

# The `top` variables that matter most, and the strongest pairs. Each panel has
# its `name`, the `curves` of predictions along `x` with other variables at
# typical values, and for one variable the `points` that its rows add to that.
effect_panels <- function(fit, top) {
  block <- predict_rows(fit)
  block <- take_block_rows(block, thin(block$rows, 1000))
  inputs <- block$inputs[predictor_inputs(fit$spec)]
  typical <- lapply(inputs, function(x) {
    if (is_plain_column(x)) typical_value(x) else take_rows(x, 1L)
  })
  predict_at <- function(changes) {
    count <- length(changes[[1]])
    rows <- lapply(typical, take_rows, rep(1L, count))
    rows[names(changes)] <- changes
    eta <- improved_link(fit, rows, count) + stats::median(block$offset %||% 0)
    on_response_scale(fit$additive$scale, eta)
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
      single_panel(fit, block, name, predict_at)
    }),
    lapply(pairs, pair_panel, inputs, predict_at)
  )
}

grid_of <- function(x, most = 200) {
  values <- unique(x[!is.na(x) & !is.infinite(x)])
  if (is_categorical(x) && !is_time(x)) {
    values <- head(values[order(-tabulate(match(x, values)))], 12)
  }
  sort(values)[thin(length(values), most)]
}

single_panel <- function(fit, block, name, predict_at) {
  x <- block$inputs[[name]]
  at <- function(x) predict_at(setNames(list(x), name))
  # Thinned times would beat against a week or a season, and draw a false one.
  cyclic <- Filter(function(x) !is.null(x$part), fit$additive$measures)
  grid <- if (name %in% field_of(cyclic, "variable", "")) {
    grid_of(frame_block(fit)$inputs[[name]], 20000)
  } else {
    grid_of(x)
  }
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
    curves = data.frame(x = grid, y = at(grid), by = ""),
    points = points
  )
}

pair_panel <- function(pair, inputs, predict_at) {
  pair <- pair[order(vapply(inputs[pair], is_categorical, NA))]
  grid <- grid_of(inputs[[pair[[1]]]], 60)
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
    curves = data.frame(
      x = rows[[1]],
      y = predict_at(setNames(rows, pair)),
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
