# A model's probabilities of several classes, corrected by some columns.

# The prior standard deviation of a correction to the log odds, for a column of
# unit variance. It gives separated classes a fit too.
correction_sd <- 5

# The columns correct a model only at this level, since a needless correction
# would replace its tails with a multinomial's.
correction_level <- 0.01

# As recalibrated_classes(), without the columns unless they clearly help.
corrected_classes <- function(x, logs, rows, count) {
  full <- recalibrated_classes(x, logs, rows, count)
  if (is.null(logs)) {
    return(full)
  }
  plain <- recalibrated_classes(x[, 0, drop = FALSE], logs, rows, count)
  used <- which(rows$weights > 0)
  own <- cbind(used, rows$y[used])
  w <- rows$weights[used] / mean(rows$weights[used])
  drop <- 2 * sum(w * log(full[own] / plain[own]))
  df <- max(ncol(x) - 1, 1) * (count - 1)
  clear <- drop > stats::qchisq(correction_level, df, lower.tail = FALSE)
  if (isFALSE(clear)) plain else full
}

# The probabilities of a multinomial regression on the columns `x` and on one
# multiple of the model's `logs`, if it has any. `rows` has `y`, from 1 to
# `count`, and `weights`, which are zero for a row that is only predicted.
recalibrated_classes <- function(x, logs, rows, count) {
  used <- which(rows$weights > 0)
  w <- rows$weights[used] / mean(rows$weights[used])
  logs <- logs %||% matrix(0, nrow(x), count)
  x <- unit_columns(cbind(1, x), used)
  linear <- function(theta, x, logs) {
    eta <- x %*% matrix(theta[-1], ncol(x)) + (1 + theta[[1]]) * logs
    eta <- eta - eta[cbind(seq_len(nrow(x)), max.col(eta, "first"))]
    eta - log(rowSums(exp(eta)))
  }
  truth <- outer(rows$y[used], seq_len(count), `==`) * w
  own <- list(x = take_rows(x, used), logs = take_rows(logs, used))
  eta <- NULL
  loss <- function(theta) {
    eta <<- linear(theta, own$x, own$logs)
    sum(theta^2) / 2 / correction_sd^2 - sum(truth * eta)
  }
  # L-BFGS-B asks for the gradient just after the loss, at the same point.
  gradient <- function(theta) {
    misses <- w * exp(eta) - truth
    c(sum(misses * own$logs), crossprod(own$x, misses)) +
      theta / correction_sd^2
  }
  theta <- stats::optim(
    numeric(1 + ncol(x) * count),
    loss,
    gradient,
    method = "L-BFGS-B",
    control = list(maxit = 100, factr = 1e10)
  )$par
  unname(exp(linear(theta, x, logs)))
}

# Columns with the same span, which in the `used` rows are orthogonal and have a
# mean square of one.
unit_columns <- function(x, used) {
  factor <- qr(x[used, , drop = FALSE])
  kept <- seq_len(factor$rank)
  inverse <- backsolve(qr.R(factor), diag(length(kept)), length(kept))
  x[, factor$pivot[kept], drop = FALSE] %*% inverse * sqrt(length(used))
}
