# What dropping each term would do.

deletion_table <- function(record) {
  fit <- record$fit
  labels <- labels(record$spec$terms)
  droppable <- stats::drop.scope(record$spec$terms)
  factors <- labels[vapply(
    term_layouts(record$spec),
    function(term) {
      !any(vapply(term$codings, is.null, NA))
    },
    NA
  )]
  root <- coefficient_root(fit)
  limits <- control_limits(record)
  terms <- lapply(droppable, function(label) {
    columns <- which(record$spec$assign == match(label, labels))
    # Without an intercept, the next factor takes over the constant.
    u <- column_hypothesis(fit, columns, root, any(factors != label))$u
    list(
      columns = columns,
      directions = if (nrow(u) > 0) qr.Q(qr(t(u), LAPACK = TRUE))
    )
  })
  without <- function(term, basis) {
    if (is.null(term$directions)) {
      return(c(held_out_rmse(record, record$errors), NA, FALSE))
    }
    effects <- drop(crossprod(term$directions, record$solution$effects))
    shifts <- abs(root %*% (term$directions %*% effects))[-term$columns]
    c(
      held_out_rmse(
        record,
        errors_along(record, term$directions, basis, effects)
      ),
      test_columns(fit, term$columns, root)$p_value,
      any(shifts > limits[-term$columns], na.rm = TRUE)
    )
  }
  # One pass over the data serves many terms.
  widths <- lengths(lapply(terms, `[[`, "directions")) /
    length(record$solution$kept)
  batches <- split(
    seq_along(terms),
    cumsum(widths) %/% (most_scored_values / record$block$rows)
  )
  results <- lapply(batches, function(batch) {
    directions <- do.call(cbind, lapply(terms[batch], `[[`, "directions"))
    bases <- if (!is.null(directions)) columns_along(record, directions)
    owner <- rep(batch, widths[batch])
    lapply(batch, function(k) {
      without(terms[[k]], bases[, owner == k, drop = FALSE])
    })
  })
  results <- matrix(as.double(unlist(results)), 3)
  count <- length(droppable)
  data.frame(
    term = droppable,
    action = rep("drop", count),
    kind = rep("term", count),
    loo_rmse = results[1, ],
    p_adjusted = stats::p.adjust(results[2, ], "holm"),
    leak = logical(count),
    control = results[3, ] == 1
  )
}

columns_along <- function(record, directions) {
  core_multiply(record$view, backsolve(record$solution$triangle, directions))
}

# The held-out errors of the model that loses the `effects` along some
# orthonormal `directions`, whose columns are `basis`.
errors_along <- function(record, directions, basis, effects) {
  remaining <- function() {
    rest <- qr.Q(qr(directions), TRUE)[, -seq_along(effects), drop = FALSE]
    list(view = columns_along(record, rest), triangle = diag(ncol(rest)))
  }
  residuals <- record$residuals + core_multiply(basis, effects)
  leverages <- record$leverages - weigh(core_row_squares(basis), record$weights)
  validated_errors(
    record,
    deleted_errors(residuals, leverages),
    residuals,
    remaining()
  )
}

# A term is a control if, without it, another coefficient moves by over two
# standard errors. One that is noise seldom moves any that far.
control_limits <- function(record) {
  errors <- sqrt(diag(suppressWarnings(vcov(record$fit))))
  replace(2 * errors, record$spec$assign == 0, Inf)
}
