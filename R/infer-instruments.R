# The covariance of two-stage least squares, and of the regressions that test
# its instruments. Each is that of least squares on other columns or residuals.

# A block with its `residuals`, a combination, and with variables from position
# `after` on. Each is what a combination in `added` leaves of some `columns`.
staged_block <- function(block, spec, whole, residuals, added, after) {
  values <- function(x) combination_values(block, spec, whole, x)
  made <- lapply(added, function(term) {
    if (is.null(term$columns)) {
      return(values(term$less))
    }
    core_materialise(design_view(spec, block, term$columns)) - values(term$less)
  })
  amend_block(
    block,
    residuals = c(values(residuals)),
    variables = c(block$variables[seq_len(after)], made)
  )
}

added_term <- function(variable, width) {
  list(variables = variable, codings = list(NULL), widths = width)
}

# A regression has a `spec` and `solution`, its `columns` and `residuals` as
# combinations, and any variables `added`. In this one the regressors are their
# projections.
projected_regression <- function(fit) {
  spec <- fit$spec
  widths <- term_widths(spec$layout)
  term <- rep(seq_along(widths), widths)
  replaced <- unique(term[endogenous_columns(spec)])
  spec$layout[replaced] <- Map(
    added_term,
    length(spec$levels) + seq_along(replaced),
    as.integer(widths[replaced])
  )
  projected <- unit_combinations(fit$stages, spec$instruments$regressors)
  at <- which(term %in% replaced)
  if (length(at) > 0) {
    projected[, at] <- projected[, at] - first_stage_residuals(fit, at)
  }
  list(
    spec = spec,
    solution = second_stage(fit),
    columns = projected,
    residuals = residual_combination(spec, fit$stages, fit$solution),
    added = lapply(replaced, function(t) {
      columns <- which(term == t)
      list(columns = columns, less = first_stage_residuals(fit, columns))
    })
  )
}

# The regression of a `target` combination on all the instruments, with effects
# along the stages' own axes.
instrument_regression <- function(fit, target) {
  stages <- fit$stages
  spec <- spec_of_roles(fit$spec, c("exogenous", "excluded"))
  whole <- stages$whole
  axes <- stages$axes
  coordinates <- c(stages$coordinates %*% target)
  squares <- sum(coordinates[-axes]^2)
  columns <- c(seq_along(spec$names), ncol(stages$coordinates))
  solution <- amend_solution(
    whole,
    kept = whole$kept[axes],
    triangle = whole$triangle[axes, axes, drop = FALSE],
    root = whole$root[axes, axes, drop = FALSE],
    effects = coordinates[axes],
    means = whole$means[columns],
    sse = squares,
    exact = squares <= .Machine$double.eps * sum(coordinates^2),
    df = whole$df + length(whole$kept) - length(axes)
  )
  list(
    spec = spec,
    solution = solution,
    columns = unit_combinations(stages, seq_along(spec$names)),
    residuals = beyond_instruments(stages, target)
  )
}

# The regression of the response on the regressors, and then on the first
# stages' residuals.
control_regression <- function(fit, endogenous) {
  stages <- fit$stages
  spec <- fit$spec
  left <- first_stage_residuals(fit, endogenous)
  own <- spec$instruments$regressors
  columns <- c(own, rep(NA, ncol(left)), ncol(stages$coordinates))
  combinations <- cbind(
    unit_combinations(stages, own),
    left,
    unit_combinations(stages)
  )
  coordinates <- stages$coordinates %*% combinations
  # These residuals are what the other axes hold, without rounding error.
  coordinates[stages$axes, is.na(columns)] <- 0
  solution <- solve_combinations(stages, coordinates, columns, spec$intercept)
  term <- added_term(length(spec$levels) + 1L, ncol(left))
  spec$layout <- c(spec$layout, list(term))
  spec$names <- c(spec$names, spec$names[endogenous])
  list(
    spec = spec,
    solution = solution,
    columns = combinations,
    residuals = combinations %*% residual_multipliers(solution),
    added = list(list(less = left))
  )
}

# What staged_block() needs for a regression, beside the block.
staging <- function(fit, regression) {
  list(
    fit$spec,
    fit$stages$whole,
    regression$residuals,
    regression[["added"]],
    length(fit$spec$levels)
  )
}

# `shared` is from shared_cr1(). The regression's rows are made only if needed.
regression_covariance <- function(
  fit,
  regression,
  fold,
  block,
  choice,
  shared
) {
  stage <- staging(fit, regression)
  delayedAssign(
    "rows",
    if (!is.null(block)) {
      do.call(staged_block, c(list(block), stage), quote = TRUE)
    }
  )
  own_fold <- function(...) {
    staged <- if (is.null(rows)) {
      mapped_fold(fold, staged_block, stage)
    } else {
      fold_block(rows)
    }
    staged(...)
  }
  if (!is.null(shared)) {
    return(shared(regression, own_fold))
  }
  estimate_covariance(
    own_fold,
    rows,
    regression$spec,
    regression$solution,
    choice
  )
}
