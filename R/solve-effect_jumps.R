# Sharp steps and special values, as a threshold or a holiday. Each is a jump: a
# run of a variable's values that is raised or lowered as one.

# What a jump must gain in chi-squared, beyond the price of its place.
jump_price <- 6

# The most that one scan gives a variable.
most_jumps <- 40

# A miss counts towards a jump up to this many standard deviations.
largest_miss <- 3

# Large jumps swell the noise and hide small ones, so there is a second look.
jump_stage <- function(model, rows) {
  for (round in 1:2) {
    found <- with_jumps(model, rows)
    if (length(found$effects) == length(model$effects)) {
      break
    }
    model <- fit_effects(found, rows, 2)
  }
  model
}

# The model with the jumps that its residuals show, not yet fitted. One may hold
# only within a subset, as a holiday that falls on Mondays.
with_jumps <- function(model, rows) {
  misses <- capped_misses(model, rows)
  subsets <- marked_subsets(model, rows)
  at <- strongest_axes(model, function(axis) !is.null(axis$bins), 30)
  price <- jump_price + log(max(length(at), 1))
  for (k in at) {
    axis <- model$axes[[k]]
    scan <- function(values, shapes, price) {
      starts <- axis$bins$first
      core_find_jumps(values, starts, misses, shapes, price, most_jumps)
    }
    shapes <- known_shapes(axis, effects_of_axis(model, k), model$noise)
    jumps <- scan(rows$values[[k]], shapes, price)
    model <- with_jump_effect(model, rows, k, jumps)
    shapes <- known_shapes(axis, list(), model$noise)
    for (subset in Filter(function(subset) subset$at != k, subsets)) {
      values <- rows$values[[k]] + subset$mask
      jumps <- scan(values, shapes, price + 2 * log(length(subsets)))
      model <- with_jump_effect(model, rows, k, jumps, subset)
    }
  }
  model
}

strongest_axes <- function(model, suits, most) {
  at <- which(vapply(model$axes, suits, NA))
  head(at[order(-axis_strengths(model)[at])], most)
}

effects_of_axis <- function(model, k) {
  Filter(
    function(effect) length(effect$at) == 1 && effect$at == k,
    model$effects
  )
}

# The fit gives wild rows little weight, and those of a holiday are all wild. So
# here they keep their weight, and their size is capped.
capped_misses <- function(model, rows) {
  family <- model$family
  means <- family$linkinv(model$eta)
  slopes <- family$mu.eta(model$eta)
  weights <- rows$weights * slopes^2 / family$variance(means)
  residuals <- (rows$y - means) / slopes
  usable <- is.finite(weights * residuals) & weights > 0
  limits <- largest_miss * sqrt(model$noise / abs(weights))
  # The rows of a group may be no more evidence than one.
  group_weight <- sum(weights[usable]) / max(length(unique(rows$groups)), 1)
  list(
    residuals = replace(pmin(pmax(residuals, -limits), limits), !usable, 0),
    weights = replace(weights, !usable, 0),
    noise = model$noise * (1 + model$shared * group_weight)
  )
}

# Sets of rows that strong variables mark out, if they have no more values than
# months: each value, and each side of the widest gap between their effects. A
# set has the axis that it is `at`, its `values`, and a `mask` that is 0 for its
# rows and NA for the others.
marked_subsets <- function(model, rows) {
  has_few <- function(axis) length(axis$knots) %in% 3:14
  join_lists(lapply(strongest_axes(model, has_few, 3), function(k) {
    axis <- model$axes[[k]]
    values <- intersect(axis$knots, rows$values[[k]])
    sets <- as.list(values)
    if (length(values) > 3) {
      own <- known_shapes(axis, effects_of_axis(model, k), model$noise, values)
      heights <- c(own$columns %*% own$slopes)
      low <- heights <= sort(heights)[[which.max(diff(sort(heights)))]]
      sets <- unique(c(sets, list(values[low], values[!low])))
    }
    lapply(sets, function(set) {
      mask <- c(NA, 0)[1 + rows$values[[k]] %in% set]
      list(at = k, values = set, mask = mask)
    })
  }))
}

# See KnownShapes in src/core/effects/jumps.h.
known_shapes <- function(axis, effects, noise, values = NULL) {
  gather <- function(part) unlist(lapply(effects, part))
  values <- values %||% (axis$bins$first / 2 + axis$bins$last / 2)
  columns <- gather(function(effect) effect$columns)
  list(
    columns = cbind(1, axis_columns(axis, values, columns)),
    slopes = c(0, gather(function(effect) effect$slopes)),
    penalties = c(0, noise / gather(function(x) x$shares * x$variance))
  )
}

# The model with one effect for any `jumps` of axis `k`. Each is expected to be
# about as high as it seemed.
with_jump_effect <- function(model, rows, k, jumps, subset = NULL) {
  if (nrow(jumps) == 0) {
    return(model)
  }
  columns <- ncol(model$axes[[k]]$table) + seq_len(nrow(jumps))
  axis <- with_runs(model$axes[[k]], jumps[, 1], jumps[, 2])
  effect <- list(
    at = c(k, subset$at),
    kind = "jump",
    columns = list(columns),
    shares = jumps[, 3]^2 / model$unit,
    promise = 1,
    variance = model$unit,
    is_step = all(jumps[, 2] == length(axis$bins$first))
  )
  if (is.null(subset)) {
    axis$table[, columns] <- centred_table(
      axis$table[seq_along(axis$knots), columns, drop = FALSE],
      axis$knots,
      rows$values[[k]],
      rows$weights
    )
  } else {
    marked <- with_indicator(model$axes[[subset$at]], subset$values)
    model$axes[[subset$at]] <- marked
    effect$columns[[2]] <- ncol(marked$table)
  }
  model$axes[[k]] <- axis
  model$effects <- c(model$effects, list(effect))
  model
}
