# What a remedy would do for a study's plain fit.

# Each row's held-out prediction, on the scale of the model's own response.
held_predictions <- function(study, fit) {
  if (!isTRUE(study$logged)) {
    return(study$family$linkinv(fit$held))
  }
  exp(fit$held) * stats::weighted.mean(exp(fit$residuals), fit$w)
}

# Each row's linear predictor without its cluster, as evaluate() holds rows out.
# A row that the other clusters cannot predict is held out alone.
held_by_cluster <- function(study, fit) {
  errors <- core_held_out_errors(
    study$x,
    fit$triangle,
    fit$residuals,
    fit$w,
    study$groups,
    FALSE
  )
  eta <- c(core_multiply(study$x, fit$slopes)) + study$offset
  held <- bounded(study, eta + fit$residuals - errors)
  ifelse(is.na(held) | fit$w == 0, fit$held, held)
}

# The root mean square of held-out errors, in logs once the response is. Rows
# beyond the sample stand only for themselves.
held_error <- function(study, fit) {
  held <- if (is.null(study$groups)) fit$held else held_by_cluster(study, fit)
  share <- min(most_sampled / study$record$block$rows, 1)
  weights <- study$weights * ifelse(study$sampled, 1, share) * !fit$alone
  rows <- which(study$live & !study$imputed)
  errors <- study$y - study$family$linkinv(held)
  sqrt(stats::weighted.mean(errors[rows]^2, weights[rows]))
}

# The part of some columns that the model's own cannot reproduce.
beyond_model <- function(study, fit, z) {
  totals <- backsolve(
    fit$triangle,
    core_cross(study$x, z * fit$w),
    transpose = TRUE
  )
  z - core_multiply(study$x, backsolve(fit$triangle, totals))
}

# A remedy's `effects`, along a `rotation` of its columns beyond the model that
# is orthonormal under the fit's weights. Its `merit` is the log likelihood that
# it gains, less a price for each column and for the search. `sums` has the
# `gram` and `scores` of those columns, and the `sizes` of the remedy's own.
scored_remedy <- function(remedy, sums, count, df, sse) {
  sizes <- sqrt(pmax(sums$sizes, 1e-300))
  spectrum <- eigen(sums$gram / tcrossprod(sizes), symmetric = TRUE)
  kept <- which(spectrum$values > 1e-9)
  if (length(kept) == 0 || df - length(kept) < 5) {
    return(NULL)
  }
  rotation <- spectrum$vectors[, kept, drop = FALSE] /
    tcrossprod(sizes, sqrt(spectrum$values[kept]))
  effects <- drop(crossprod(rotation, sums$scores))
  explained <- min(sum(effects^2) / sse, 1 - 1e-12)
  price <- length(kept) * log(count) / 2 + log(remedy$looks)
  list(
    remedy = remedy,
    rotation = rotation,
    effects = effects,
    merit = -df / 2 * log1p(-explained) - price
  )
}

# A trial that can be tested and applied. `u` is its columns beyond the model.
try_remedy <- function(
  study,
  fit,
  remedy,
  u = beyond_model(study, fit, remedy$columns)
) {
  sums <- list(
    sizes = diag(core_gram(remedy$columns, fit$w)),
    gram = core_gram(u, fit$w),
    scores = core_cross(u, fit$w * fit$residuals)
  )
  count <- sum(fit$w > 0)
  sse <- sum(fit$w * fit$residuals^2)
  trial <- scored_remedy(remedy, sums, count, count - ncol(study$x), sse)
  if (!is.null(trial)) c(trial, list(u = u))
}

# The merits of many remedies, from one pass of products with the model.
screen_remedies <- function(study, fit, remedies) {
  if (length(remedies) == 0) {
    return(NULL)
  }
  columns <- lapply(remedies, `[[`, "columns")
  view <- columns_view(columns)
  scores <- fit$w * fit$residuals
  shared <- backsolve(
    fit$triangle,
    t(core_cross(view, study$x * fit$w)),
    transpose = TRUE
  )
  slopes <- backsolve(fit$triangle, shared)
  totals <- core_cross(view, scores) -
    crossprod(slopes, core_cross(study$x, scores))
  # What the ridge keeps the model from reproducing is not new.
  shared <- rbind(shared, slopes * sqrt(slight_ridge * colSums(fit$triangle^2)))
  owned <- split(
    seq_along(totals),
    rep(seq_along(columns), vapply(columns, ncol, 0L))
  )
  count <- sum(fit$w > 0)
  sse <- sum(scores * fit$residuals)
  screen <- function(remedy, j) {
    gram <- core_gram(remedy$columns, fit$w)
    sums <- list(
      sizes = diag(gram),
      gram = gram - crossprod(shared[, j, drop = FALSE]),
      scores = totals[j]
    )
    scored_remedy(remedy, sums, count, count - ncol(study$x), sse)
  }
  Map(screen, remedies, owned)
}

# With this many events for each column, the deviance needs no correction.
ample_events <- 6

# A trial's p-value, before any search is allowed for. The test allows for
# unequal variances and for clusters.
trial_p_value <- function(study, fit, trial) {
  rows <- which(fit$w > 0 & !fit$alone)
  roots <- sqrt(fit$w[rows])
  basis <- core_multiply(trial$u, trial$rotation)[rows, , drop = FALSE] * roots
  residuals <- fit$residuals[rows] * roots
  before <- residuals / (1 - fit$leverages[rows])
  added <- core_row_squares(basis)
  left <- 1 - fit$leverages[rows] - added
  after <- (residuals - c(core_multiply(basis, trial$effects))) / left
  after[left < 1e-6] <- before[left < 1e-6]
  groups <- study$groups[rows]
  problem <- list(
    df = sum(fit$w > 0) - ncol(study$x),
    sse = sum(residuals^2),
    groups = if (!is.null(groups)) match(groups, unique(groups)),
    left_out = before
  )
  p <- added_p_value(problem, basis, trial$effects, after, added)
  if (is_additive(study)) {
    return(p)
  }
  # One step can mislead where outcomes are rare, so the likelihood decides.
  mended <- with_trial(study, trial)
  refit <- plain_fit(mended)
  deviance <- function(study, fit) {
    eta <- bounded(study, c(core_multiply(study$x, fit$slopes)) + study$offset)
    sum(study$family$dev.resids(
      study$y[rows],
      study$family$linkinv(eta[rows]),
      study$weights[rows]
    ))
  }
  dispersion <- if (study$graded) {
    problem$sse / problem$df
  } else {
    mean(study$weights)
  }
  drop <- (deviance(study, fit) - deviance(mended, refit)) / dispersion
  if (!study$graded) {
    events <- max(min(sum(study$y[rows]), sum(1 - study$y[rows])), 1)
    # With few events the statistic runs large, about as in Bartlett's factor.
    drop <- drop / (1 + max(ncol(mended$x) / events - 1 / ample_events, 0))
  }
  exact <- !study$graded && is.null(groups)
  max(
    stats::pchisq(drop, length(trial$effects), lower.tail = FALSE),
    if (!exact) p
  )
}

# The trial with the `mended` study, its `refit`, and as `gain` the share of the
# held-out error that goes.
applied_trial <- function(study, fit, trial) {
  mended <- with_trial(study, trial)
  refit <- plain_fit(mended)
  trial$gain <- trial$gain %||%
    (1 - held_error(mended, refit) / held_error(study, fit))
  c(trial, list(mended = mended, refit = refit))
}

with_trial <- function(study, trial) {
  trial$study %||%
    replace(
      study,
      "x",
      list(cbind(study$x, core_multiply(trial$u, trial$rotation)))
    )
}
