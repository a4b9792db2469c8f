# One effect depends on another.

# Every pair is screened, and this many are tried in full.
most_pairs <- 30

interaction_remedies <- function(effects, fit) {
  if (length(effects) < 2) {
    return(NULL)
  }
  columns <- lapply(effects, function(effect) {
    effect$columns - rep(colMeans(effect$columns), each = length(fit$w))
  })
  gains <- pair_gains(columns, fit$w, fit$residuals)
  merits <- gains$squares / mean(fit$w * fit$residuals^2) - 2 * gains$widths
  allowed <- which(upper.tri(merits) & gains$widths <= 50)
  chosen <- head(allowed[order(-merits[allowed])], most_pairs)
  join_lists(lapply(chosen, function(k) {
    pair <- effects[c(row(merits)[[k]], col(merits)[[k]])]
    shown <- pair[order(vapply(pair, function(e) is_categorical(e$x), NA))]
    new_remedy(
      "interaction",
      names(pair),
      paste(field_of(pair, "code", ""), collapse = ":"),
      product_columns(pair[[1]]$columns, pair[[2]]$columns),
      sentence(
        "The effect of %s depends on %s.",
        names(shown)[[1]],
        names(shown)[[2]]
      ),
      shown[[1]]$x,
      setNames(list(shown[[2]]$x), names(shown)[[2]]),
      looks = length(allowed) / length(chosen)
    )
  }))
}

# Each predictor in the form that the model gives it, if that is one plain
# column.
main_effects <- function(study) {
  spec <- study$record$spec
  exprs <- as.list(attr(spec$terms, "variables"))[-1]
  effects <- lapply(setNames(nm = head(study$predictors, 100)), function(name) {
    own <- Find(function(i) identical(spec$uses[[i]], name), spec$predictors)
    expr <- if (is.null(own)) as.symbol(name) else exprs[[own]]
    x <- attempt(eval(expr, study$data[name], environment(spec$terms)))
    if (!is_known_column(x) || is.matrix(x)) {
      expr <- as.symbol(name)
      x <- study$data[[name]]
    }
    columns <- if (is_categorical(x)) {
      level_columns(x)
    } else {
      main_columns(filled(x))
    }
    if (!is.null(columns) && ncol(columns) <= 12 && !anyNA(columns)) {
      list(code = as_code(expr), x = x, columns = columns)
    }
  })
  without_nulls(effects)
}
