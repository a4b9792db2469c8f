# Fits a sum of effects by ridge regression, with a penalty for each effect that
# the data choose: the one under which they are likeliest.
#
# `rows` has the `values` of each measure; `y`, `weights` and `offset`; any
# dependent `groups`; and whether the response has two `classes`.

# The prior variance of a shape falls with this power of its order.
smoothness <- c(plain = 0, curve = 3.5, detail = 1, pair = 1.8)

# An effect's own evidence is joined by this many degrees of freedom from its
# kind. Pairs are many and weak, so they lean on it more.
pooling <- c(plain = 6, curve = 5, detail = 0.5, jump = 0, pair = 6)

# An effect is made of some `columns` of one or two axes. Their coefficients
# have prior variances of `variance` times `shares`. Effects of one `kind` pool
# their variances, in proportion to their `promise`. The kinds are "plain",
# "curve", its "detail", "pair" and "jump". `size` is the highest order of their
# shapes.
new_effect <- function(axes, at, kind, size = Inf, promise = 1) {
  used <- lapply(axes[at], function(axis) {
    # A curve leaves its line to the plain effect, which goes on beyond the
    # data.
    least <- switch(kind, detail = 3, curve = axis$kind == "number", 0)
    which(axis$order <= size & axis$order > least)
  })
  orders <- Map(function(axis, j) axis$order[j], axes[at], used)
  columns <- Map(function(axis, j) axis$shapes[j], axes[at], used)
  if (kind == "plain") {
    columns <- list(axes[[at]]$plain)
    orders <- list(columns[[1]]^0)
  }
  list(
    at = at,
    kind = kind,
    size = size,
    columns = unname(columns),
    shares = c(Reduce(outer, orders))^-smoothness[[kind]],
    promise = promise
  )
}

# The design of a constant and the `effects`.
effects_view <- function(axes, effects, values) {
  at <- unlist(lapply(effects, `[[`, "at"))
  columns <- join_lists(lapply(effects, `[[`, "columns"))
  keys <- paste(at, field_of(columns, 1, 0L), lengths(columns))
  first <- which(!duplicated(keys))
  owner <- rep(seq_along(effects), lengths(lapply(effects, `[[`, "at")))
  terms <- lapply(split(match(keys, keys[first]), owner), function(variables) {
    list(variables = variables, codings = vector("list", length(variables)))
  })
  list(
    rows = NROW(values[[1]]),
    variables = Map(
      function(k, j) axis_columns(axes[[k]], values[[k]], j),
      at[first],
      columns[first]
    ),
    terms = c(list(constant_term), unname(terms))
  )
}

axis_columns <- function(axis, values, columns) {
  values[values %in% axis$unseen] <- NA
  core_interpolate(values, axis$knots, axis$table[, columns, drop = FALSE])
}

# Wild rows lose their weight, so that no shape is bent to reach them. What rows
# in one group share counts once, as it would with a random effect whose
# variance is `shared` times the noise's.
effects_reweighting <- function(rows, family, shared = 0) {
  c(
    new_reweighting(rows, family, if (rows$classes) "none" else "wild"),
    if (shared > 0) {
      list(groups = match(rows$groups, unique(rows$groups)), shared = shared)
    }
  )
}

# That ratio of variances, by the method of moments.
shared_variance <- function(model, rows) {
  if (is.null(rows$groups)) {
    return(0)
  }
  w <- model$problem$w
  misses <- model$problem$z - model$eta + rows$offset
  sums <- rowsum(cbind(w, w * misses), rows$groups)
  between <- sum(sums[, 2]^2 / sums[, 1])
  within <- (sum(w * misses^2) - between) / max(length(w) - nrow(sums), 1)
  ratio <- (between / within - nrow(sums)) / sum(w)
  if (is.finite(ratio)) min(max(ratio, 0), 3 / mean(w)) else 0
}

# See EffectPriors in src/core/effects/ridge.h.
effect_priors <- function(model) {
  effects <- model$effects
  shares <- lapply(effects, `[[`, "shares")
  kinds <- field_of(effects, "kind", "")
  list(
    shares = as.double(unlist(shares)),
    owners = rep(seq_along(effects), lengths(shares)),
    variances = field_of(effects, "variance"),
    kinds = match(kinds, kinds),
    promises = field_of(effects, "promise"),
    pooling = pooling[kinds],
    noise = model$noise,
    unit = model$unit,
    is_noise_known = model$classes
  )
}

# The model with the slopes and variances that the core `settled` on.
with_settled <- function(model, priors, settled) {
  model$effects <- Map(
    function(effect, ...) replace(effect, ...names(), list(...)),
    model$effects,
    variance = settled$variances,
    df = settled$df,
    spread = settled$spreads,
    slopes = unname(split(settled$slopes[-1], priors$owners))
  )
  model$constant <- settled$slopes[[1]]
  own <- c("noise", "triangle", "weight")
  replace(model, own, settled[own])
}

# How strong each axis is so far, from about 0 to 1.
axis_strengths <- function(model) {
  spreads <- numeric(length(model$axes))
  for (effect in model$effects) {
    spreads[effect$at] <- spreads[effect$at] + effect$spread
  }
  sqrt(spreads / max(spreads, 1e-300) + 0.02)
}

effect_widths <- function(effects) {
  lengths(lapply(effects, `[[`, "shares"))
}

effect_slopes <- function(model) {
  c(model$constant, unlist(lapply(model$effects, `[[`, "slopes")))
}

# The model fitted with its present effects, by `passes` steps from its `eta`.
fit_effects <- function(model, rows, passes, steps = 4) {
  view <- effects_view(model$axes, model$effects, rows$values)
  priors <- effect_priors(model)
  found <- core_fit_effects(
    view,
    effects_reweighting(rows, model$family, model$shared),
    model$eta,
    passes,
    priors,
    ceiling(steps / passes)
  )
  model <- with_settled(model, priors, found$settled)
  model$eta <- found$eta
  model$problem <- found[c("z", "w")]
  model$view <- view
  model
}

take_effect_rows <- function(rows, at) {
  per_row <- intersect(c("y", "weights", "offset", "groups"), names(rows))
  rows[per_row] <- lapply(rows[per_row], `[`, at)
  rows$values <- lapply(rows$values, take_rows, at)
  rows
}

# Tall data is read this many rows at a time, which bounds the memory.
in_stretches <- function(at, task) {
  starts <- seq(1, max(length(at), 1), by = 16384)
  lapply(starts, function(start) {
    task(at[seq(start, length.out = min(16384, length(at) - start + 1))])
  })
}

# The linear predictor, less any offset, of some rows of the measures' `values`.
effects_link <- function(model, values, at = seq_along(values[[1]])) {
  slopes <- effect_slopes(model)
  unlist(in_stretches(at, function(part) {
    some <- lapply(values, `[`, part)
    core_multiply(effects_view(model$axes, model$effects, some), slopes)
  }))
}

# The model's slopes from all the `rows`, by one step from those of a sample.
refit_effects <- function(model, rows) {
  slopes <- effect_slopes(model)
  sums <- NULL
  at <- if (model$shared > 0) order(rows$groups) else seq_along(rows$y)
  in_stretches(at, function(part) {
    some <- take_effect_rows(rows, part)
    view <- effects_view(model$axes, model$effects, some$values)
    eta <- core_multiply(view, slopes) + some$offset
    reweighting <- effects_reweighting(some, model$family, model$shared)
    own <- core_effect_sums(view, reweighting, eta)
    sums <<- if (is.null(sums)) own else Map(`+`, sums, own)
    NULL
  })
  priors <- effect_priors(model)
  with_settled(model, priors, core_settle_variances(sums, priors, 2))
}
