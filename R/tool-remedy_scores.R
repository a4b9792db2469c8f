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
  UseMethod("held_error", study$outcome)
}

#' @export
held_error.whylm_outcome <- function(study, fit) {
  held <- if (is.null(study$groups)) fit$held else held_by_cluster(study, fit)
  share <- study$share
  weights <- study$weights * ifelse(study$sampled, 1, share) * !fit$alone
  rows <- which(study$live & !study$imputed)
  errors <- study$y - study$family$linkinv(held)
  sqrt(stats::weighted.mean(errors[rows]^2, weights[rows]))
}

study_base <- function(study, fit) {
  new_base_fit(study$x, fit$triangle, fit$w, fit$residuals, slight_ridge)
}

# A remedy that adds `rank` columns and removes these `squares`. Its `merit` is
# the log likelihood that it gains, less a price for each column and for the
# search. `sums` is from residual_sums().
scored_remedy <- function(remedy, squares, rank, sums) {
  if (rank == 0 || sums$df - rank < 5) {
    return(NULL)
  }
  explained <- min(squares / sums$sse, 1 - 1e-12)
  price <- rank * log(sums$count) / 2 + log(remedy$looks) + remedy$price
  list(
    remedy = remedy,
    rank = rank,
    merit = -sums$df / 2 * log1p(-explained) - price
  )
}

residual_sums <- function(study, fit) {
  count <- sum(fit$w > 0)
  list(
    count = count,
    df = count - ncol(study$x),
    sse = sum(fit$w * fit$residuals^2)
  )
}

screen_remedies <- function(study, fit, remedies) {
  gains <- term_gains(study_base(study, fit), lapply(remedies, `[[`, "columns"))
  Map(
    scored_remedy,
    remedies,
    gains$squares,
    gains$ranks,
    MoreArgs = list(sums = residual_sums(study, fit))
  )
}

# A scored remedy that can be tested and applied: it has the `basis` of its
# columns beyond the model, and their `effects`.
try_remedy <- function(study, fit, remedy) {
  basis <- added_basis(
    study_base(study, fit),
    remedy$columns,
    tolerance = 3e-5
  )$basis
  effects <- if (ncol(basis) > 0) drop(core_cross(basis, fit$w * fit$residuals))
  scored <- scored_remedy(
    remedy,
    sum(effects^2),
    ncol(basis),
    residual_sums(study, fit)
  )
  if (!is.null(scored)) c(scored, list(basis = basis, effects = effects))
}

# With this many events for each column, the deviance needs no correction.
ample_events <- 6

# A remedy's p-value, before any search is allowed for. The test allows for
# unequal variances and for clusters.
remedy_p_value <- function(study, fit, scored) {
  rows <- which(fit$w > 0 & !fit$alone)
  roots <- sqrt(fit$w[rows])
  basis <- scored$basis[rows, , drop = FALSE] * roots
  residuals <- fit$residuals[rows] * roots
  before <- residuals / (1 - fit$leverages[rows])
  added <- core_row_squares(basis)
  left <- 1 - fit$leverages[rows] - added
  after <- (residuals - c(core_multiply(basis, scored$effects))) / left
  after[left < 1e-6] <- before[left < 1e-6]
  groups <- study$groups[rows]
  problem <- list(
    df = sum(fit$w > 0) - ncol(study$x),
    sse = sum(residuals^2),
    groups = if (!is.null(groups)) match(groups, unique(groups)),
    left_out = before
  )
  p <- added_p_value(problem, basis, scored$effects, after, added)
  if (is_additive(study)) {
    return(p)
  }
  # One step can mislead where outcomes are rare, so the likelihood decides.
  mended <- remedied_study(study, scored)
  refit <- plain_fit(mended)
  deviance <- function(study, fit) {
    eta <- bounded(study, c(core_multiply(study$x, fit$slopes)) + study$offset)
    sum(study$family$dev.resids(
      study$y[rows],
      study$family$linkinv(eta[rows]),
      study$weights[rows]
    ))
  }
  drop <- deviance(study, fit) - deviance(mended, refit)
  likelihood_p_value(mended, drop, length(scored$effects), rows, problem, p)
}

# From the `drop` in deviance that `rank` more columns give the `rows`, beside
# the `one_step` p-value of the working `problem`.
likelihood_p_value <- function(study, drop, rank, rows, problem, one_step) {
  UseMethod("likelihood_p_value", study$outcome)
}

#' @export
likelihood_p_value.whylm_outcome <- function(
  study,
  drop,
  rank,
  rows,
  problem,
  one_step
) {
  drop <- drop * problem$df / problem$sse
  max(stats::pchisq(drop, rank, lower.tail = FALSE), one_step)
}

#' @export
likelihood_p_value.whylm_classes <- function(
  study,
  drop,
  rank,
  rows,
  problem,
  one_step
) {
  events <- max(min(sum(study$y[rows]), sum(1 - study$y[rows])), 1)
  # With few events the statistic runs large, about as in Bartlett's factor.
  excess <- 1 + max(ncol(study$x) / events - 1 / ample_events, 0)
  max(
    stats::pchisq(
      drop / mean(study$weights) / excess,
      rank,
      lower.tail = FALSE
    ),
    if (!is.null(problem$groups)) one_step
  )
}

# The scored remedy with the `mended` study, its `refit`, and as `gain` the
# share of the held-out error that goes.
applied_remedy <- function(study, fit, scored) {
  mended <- remedied_study(study, scored)
  refit <- plain_fit(mended)
  scored$gain <- scored$gain %||%
    (1 - held_error(mended, refit) / held_error(study, fit))
  c(scored, list(mended = mended, refit = refit))
}

remedied_study <- function(study, scored) {
  scored$study %||% amend_study(study, x = cbind(study$x, scored$basis))
}
