# Effects multiply, so the response wants a log.

# Skewed or unequal noise favours a log too, and is no fault of the predictions.
# So the log must also predict better, and account for a bend in the misses.
scored_log <- function(study, fit) {
  rows <- fit$w > 0
  if (!can_take_log(study)) {
    return(NULL)
  }
  logged <- amend_study(
    study,
    y = log(replace(study$y, !study$live, NA)),
    logged = TRUE
  )
  refit <- plain_fit(logged)
  fitted <- exp(c(core_multiply(study$x, refit$slopes)))
  bend <- pmin(fitted, max(study$y[rows]))
  size <- function(predictions) {
    sum((sqrt(fit$w) * abs(study$y - predictions))[rows])
  }
  spread <- function(fit) log(sum(fit$w * fit$residuals^2))
  merit <- sum(rows) / 2 * (spread(fit) - spread(refit)) - sum(logged$y[rows])
  ratio <- size(exp(refit$held)) / size(fit$held)
  if (!isTRUE(merit > 3 && ratio < 0.995)) {
    return(NULL)
  }
  name <- study$response
  says <- sentence(
    "Effects on %s multiply, so it wants a log. That makes the typical miss %s
     smaller.",
    name,
    format_percent(1 - ratio)
  )
  remedy <- new_remedy("scale", name, "log(.) ~ .", bend, says, fit$held)[[1]]
  scored <- try_remedy(study, fit, remedy)
  if (!is.null(scored)) {
    # The likelihood also gains from the shape of the noise, which no term
    # could.
    scored$merit <- min(merit, 2 * max(scored$merit, -sum(rows) * log(ratio)))
    c(
      scored,
      list(study = logged, gain = 1 - ratio, second_p = function() {
        bend_p_value(study, bend)
      })
    )
  }
}

# Where effects multiply, a few huge responses drown a least-squares test of the
# `bend`. This score test weighs each miss by its prediction, and clips it.
bend_p_value <- function(study, bend) {
  rows <- fitting_rows(study)
  y <- replace(study$y, !rows, 0)
  w <- study$weights * rows / bend^2
  huber <- new_reweighting(
    list(y = y, weights = w),
    plain_family,
    "huber",
    rows
  )
  fit <- reweighted_fit(study$x, huber, y, 9)
  beyond <- bend - ridge_solve(study$x, bend, fit$w)$eta
  scores <- (fit$w * beyond * (y - fit$eta))[rows]
  if (!is.null(study$groups)) {
    scores <- rowsum(scores, study$groups[rows])
  }
  room <- 1 - ncol(study$x) / sum(rows)
  stats::pnorm(sum(scores) / sqrt(sum(scores^2) / room), lower.tail = FALSE)
}

can_take_log <- function(study) {
  has_plain_response(study) &&
    !isTRUE(study$logged) &&
    all(study$y[study$live] > 0)
}
