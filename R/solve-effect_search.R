# Searches for the effects that a model needs: first lines, then curves, then
# pairs and jumps. Each stage is a model of its own.

# The columns that a round may spend on new pairs, and on finer shapes.
pair_columns <- 160
finer_columns <- 100

plain_stage <- function(axes, rows, family) {
  centre <- stats::weighted.mean(rows$y, rows$weights)
  additive <- is_plain_family(family)
  eta <- if (additive) {
    rows$offset + centre - stats::weighted.mean(rows$offset, rows$weights)
  } else {
    # A fold may have no events.
    family$linkfun((rows$y + if (all(rows$y == centre)) 0.5 else centre) / 2)
  }
  constant <- matrix(1, length(eta))
  start <- reweighted_fit(constant, effects_reweighting(rows, family), eta, 1)
  unit <- max(stats::cov.wt(cbind(start$z), start$w)$cov, 1e-300)
  at <- which(lengths(lapply(axes, `[[`, "plain")) > 0)
  model <- list(
    axes = axes,
    family = family,
    classes = rows$classes,
    eta = eta,
    shared = 0,
    unit = unit,
    noise = if (rows$classes) 1 else unit * mean(start$w) / 2,
    effects = lapply(at, function(k) {
      c(new_effect(axes, k, "plain"), variance = unit)
    })
  )
  model <- fit_effects(model, rows, if (additive) 2 else 4, 4)
  replace(model, "shared", shared_variance(model, rows))
}

# Adds the `effects` with a variance that lets them show what they can do.
with_effects <- function(model, effects) {
  modest <- 0.01 * model$noise * length(model$eta) / model$weight
  model$effects <- c(
    model$effects,
    lapply(effects, function(effect) {
      c(effect, variance = modest * effect$promise)
    })
  )
  model
}

# Drops the curves and pairs that explain about as much as chance, or a tiny
# share of the noise.
pruned <- function(model) {
  least <- max(2.5, 0.002 * length(model$eta))
  useful <- vapply(
    model$effects,
    function(effect) {
      effect$kind == "plain" ||
        effect$spread * model$weight / model$noise >
          least + 8 * (effect$kind == "detail")
    },
    NA
  )
  replace(model, "effects", list(model$effects[useful]))
}

curve_stage <- function(model, rows) {
  axes <- model$axes
  bends <- function(axis) any(axis$order > 1) && axis$kind != "level"
  at <- which(vapply(axes, bends, NA))
  strengths <- axis_strengths(model)
  strengths[at[field_of(axes[at], "kind", "") == "cycle"]] <- 1
  at <- head(at[order(-strengths[at])], 100)
  size <- min(7, max(400 %/% max(length(at), 1), 4))
  curves <- lapply(at, function(k) {
    new_effect(axes, k, "curve", size, strengths[[k]])
  })
  passes <- 2 - is_plain_family(model$family)
  model <- pruned(fit_effects(with_effects(model, curves), rows, passes))
  # The most bent curves may have steps and corners too.
  curves <- Filter(function(effect) effect$kind == "curve", model$effects)
  bent <- field_of(curves, "df")
  details <- lapply(
    head(curves[order(-bent)], min(sum(bent > 2.5), 6)),
    function(curve) {
      new_effect(axes, curve$at, "detail", 32)
    }
  )
  details <- details[effect_widths(details) > 0]
  if (length(details) == 0) {
    return(model)
  }
  fit_effects(with_effects(model, details), rows, 1)
}

# Every pair that the model lacks, most promising first.
promising_pairs <- function(model, rows) {
  axes <- model$axes
  strengths <- axis_strengths(model)
  at <- which(lengths(lapply(axes, `[[`, "shapes")) > 0)
  at <- sort(head(at[order(-strengths[at])], 60))
  if (length(at) < 2) {
    return(NULL)
  }
  columns <- lapply(at, function(k) {
    axis <- axes[[k]]
    axis_columns(axis, rows$values[[k]], axis$shapes[axis$order <= 2])
  })
  residuals <- model$problem$z - model$eta + rows$offset
  gains <- pair_gains(columns, model$problem$w, residuals)
  promise <- tcrossprod(strengths[at])
  merits <- (gains$squares / model$noise - gains$widths) /
    sqrt(2 * gains$widths) +
    log(promise)
  known <- vapply(model$effects, function(effect) toString(effect$at), "")
  first <- at[row(merits)]
  second <- at[col(merits)]
  open <- which(first < second & !paste(first, second, sep = ", ") %in% known)
  lapply(head(open[order(-merits[open])], 100), function(k) {
    new_effect(axes, c(first[[k]], second[[k]]), "pair", 2, promise[[k]])
  })
}

# Effects that use up much of their freedom are given finer shapes, the most
# cramped first, as long as the added columns fit the `room`.
refined <- function(model, room) {
  effects <- model$effects
  cramped <- field_of(effects, "df") / effect_widths(effects)
  cramped[field_of(effects, "kind", "") != "pair"] <- 0
  for (k in head(order(-cramped), sum(cramped > 0.35))) {
    effect <- effects[[k]]
    size <- ceiling(1.6 * effect$size)
    finer <- new_effect(
      model$axes,
      effect$at,
      effect$kind,
      size,
      effect$promise
    )
    added <- length(finer$shares) - length(effect$shares)
    if (added <= room) {
      room <- room - added
      model$effects[[k]][names(finer)] <- finer
    }
  }
  model
}

pair_stage <- function(model, rows) {
  for (round in 1:2) {
    pairs <- promising_pairs(model, rows)
    model <- refined(pruned(model), finer_columns)
    pairs <- pairs[cumsum(effect_widths(pairs)) <= pair_columns / round]
    model <- fit_effects(
      with_effects(model, pairs),
      rows,
      2 - is_plain_family(model$family)
    )
  }
  fit_effects(refined(pruned(model), finer_columns), rows, 1, 2)
}

# Each row's linear predictor without the row, but with the same penalties.
left_out_eta <- function(model, rows) {
  h <- model$problem$w * core_row_variances(model$view, model$triangle, NULL)
  residuals <- model$problem$z - model$eta + rows$offset
  model$eta - residuals * h / pmax(1 - h, 0.02)
}

# The stages of a search of `rows`, each as a `model` and the `scale` that takes
# it to the response: lines, curves, perhaps a log, and pairs with jumps.
search_effects <- function(rows, problem) {
  axes <- measure_axes(problem$measures, rows)
  directions <- measure_directions(problem$measures)
  stage <- function(free, logged) {
    own <- if (logged) logged_rows(rows) else rows
    model <- monotone_model(free, own, directions)
    eta <- if (problem$may_log) left_out_eta(model, own) else model$eta
    scale <- response_scale(problem, rows, eta, logged)
    misses <- rows$y - on_response_scale(scale, eta)
    list(
      model = model,
      free = free,
      scale = scale,
      error = sum(rows$weights * misses^2),
      # Box and Cox's, which compares the two scales.
      deviance = length(eta) *
        log(sum(rows$weights * (own$y - eta)^2)) +
        if (logged) 2 * sum(own$y) else 0
    )
  }
  lines <- plain_stage(axes, rows, problem$family)
  curves <- list(stage(curve_stage(lines, rows), FALSE))
  if (problem$may_log) {
    logs <- logged_rows(rows)
    start <- plain_stage(axes, logs, problem$family)
    curves[[2]] <- stage(curve_stage(start, logs), TRUE)
  }
  # Pairs can stand in for a log, but with many rows they are dear to try twice.
  errors <- field_of(curves, "error")
  close <- errors <= min(errors) * if (length(rows$y) > 3000) 1 else 1.2
  pairs <- lapply(curves[close], function(found) {
    logged <- found$scale$logged
    own <- if (logged) logs else rows
    stage(jump_stage(pair_stage(found$free, own), own), logged)
  })
  best <- pairs[[which.min(field_of(pairs, "error"))]]
  best$log_worth <- curves[[1]]$deviance -
    curves[[1 + best$scale$logged]]$deviance
  stages <- list(
    lines = list(
      model = monotone_model(lines, rows, directions),
      scale = curves[[1]]$scale
    ),
    curves = curves[[1]],
    log = curves[[1 + best$scale$logged]],
    pairs = best
  )
  lapply(stages, function(stage) {
    if (!stage$scale$logged) {
      stage$model <- right_on_average(stage$model, rows, stage$model$eta)
    }
    stage
  })
}
