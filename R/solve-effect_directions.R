# Makes a sum of effects monotone in some of its axes.
#
# Every shape is straight between knots. So the sum rises if it does from each
# knot to the next, with every partner in a pair at the knot where the rise is
# least. Those limits are linear in the slopes, and few of them bind.

measure_directions <- function(measures) {
  vapply(measures, function(measure) measure[["direction"]] %||% 0, 0)
}

# The nearest model, in the likelihood's own measure, that follows the
# `directions`: 1, -1 or 0 for each axis.
monotone_model <- function(model, rows, directions) {
  if (all(directions == 0)) {
    return(model)
  }
  # Another family's likelihood is only near a quadratic.
  for (pass in seq_len(if (is_plain_family(model$family)) 1 else 3)) {
    model <- with_directions(fit_effects(model, rows, 1, 0), directions)
    model$eta <- core_multiply(model$view, effect_slopes(model)) + rows$offset
  }
  model
}

# A tilt of this share of the response's spread, for each standard deviation of
# a variable, is too slight to matter.
slight_tilt <- 0.002

line_rises <- function(axis) {
  diff(axis$table[seq_along(axis$knots), 1])
}

# By cutting planes: each round adds the limits that the last one broke.
with_directions <- function(model, directions) {
  has_line <- vapply(model$axes, function(axis) length(axis$knots) > 1, NA)
  at <- which(directions != 0 & has_line)
  if (length(at) == 0) {
    return(model)
  }
  free <- effect_slopes(model)
  slack <- slight_tilt *
    sqrt(model$unit) *
    unlist(lapply(model$axes[at], line_rises))
  limits <- NULL
  for (round in 1:50) {
    rises <- lapply(at, function(k) least_rises(model, k, directions[[k]]))
    rises <- do.call(rbind, rises)
    broken <- rises[rises %*% effect_slopes(model) < -slack, , drop = FALSE]
    if (nrow(broken) == 0) {
      break
    }
    sizes <- sqrt(core_row_variances(broken, model$triangle, NULL))
    limits <- rbind(limits, broken / sizes)
    whitened <- core_whiten(limits, model$triangle)
    pulls <- core_cone_multipliers(
      core_outer_gram(whitened),
      c(limits %*% free),
      1e-9 * sqrt(model$noise)
    )
    moves <- backsolve(model$triangle, crossprod(whitened, pulls))
    model <- with_slopes(model, free + c(moves))
    limits <- limits[pulls > 0, , drop = FALSE]
  }
  Reduce(function(model, k) tilted(model, k, directions[[k]]), at, model)
}

# A row for each piece of axis `k`. Its product with the model's slopes is the
# least that the sum moves in the `direction` along that piece.
least_rises <- function(model, k, direction) {
  axis <- model$axes[[k]]
  steps <- direction * diff(axis$table[seq_along(axis$knots), , drop = FALSE])
  parts <- lapply(model$effects, function(effect) {
    side <- match(k, effect$at)
    if (is.na(side)) {
      return(matrix(0, nrow(steps), length(effect$slopes)))
    }
    own <- steps[, effect$columns[[side]], drop = FALSE]
    if (length(effect$at) == 1) {
      return(own)
    }
    partner <- model$axes[[effect$at[[3 - side]]]]$table
    partner <- partner[, effect$columns[[3 - side]], drop = FALSE]
    slopes <- matrix(effect$slopes, length(effect$columns[[1]]))
    rises <- own %*% (if (side == 1) slopes else t(slopes)) %*% t(partner)
    worst <- partner[max.col(-rises, "first"), , drop = FALSE]
    sides <- list(own, worst)[c(side, 3 - side)]
    sides[[1]][, c(row(slopes)), drop = FALSE] *
      sides[[2]][, c(col(slopes)), drop = FALSE]
  })
  cbind(0, do.call(cbind, parts))
}

# The axis's line rises along every piece. So a slight tilt of it covers what
# the rounds left, with a margin for rounding where the sum is flat.
tilted <- function(model, k, direction) {
  slopes <- effect_slopes(model)
  rises <- least_rises(model, k, direction) %*% slopes
  runs <- line_rises(model$axes[[k]])
  tilt <- max(0, -rises[runs > 0] / runs[runs > 0]) + 1e-8 * sqrt(model$unit)
  is_line <- function(effect) effect$kind == "plain" && effect$at == k
  before <- seq_len(Position(is_line, model$effects) - 1)
  line <- 2 + sum(effect_widths(model$effects[before]))
  with_slopes(model, replace(slopes, line, slopes[[line]] + direction * tilt))
}

with_slopes <- function(model, slopes) {
  owners <- rep(seq_along(model$effects), effect_widths(model$effects))
  model$constant <- slopes[[1]]
  model$effects <- Map(
    function(effect, own) replace(effect, "slopes", list(own)),
    model$effects,
    split(slopes[-1], owners)
  )
  model
}
