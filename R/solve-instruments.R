# Two-stage least squares. One fit of the response on the instruments and the
# endogenous columns holds all their products, so each stage, and each test, is
# a small problem in its triangle.
#
# A *combination* has a multiplier for each of that fit's shifted columns, and
# then for the response. The `stages` have:
# * `whole`: that fit's solution.
# * `coordinates`: of its columns and the response, along its effects and then
#   its residuals.
# * `axes`: the effects that the instruments span, and the `excluded` ones.
# * `second`: the triangle, root and effects of the projected regressors.
# * `ordinary`: the coefficients of least squares.

new_stages <- function(whole, roles) {
  kept <- whole$kept
  shifted <- replace(whole, "null_space", list(shifted_null_space(whole)))
  columns <- whole$triangle %*% on_kept_columns(diag(length(roles)), shifted)
  list(
    whole = whole,
    coordinates = rbind(
      cbind(columns, whole$effects),
      c(numeric(length(roles)), sqrt(whole$sse))
    ),
    axes = which(roles[kept] != "endogenous"),
    excluded = which(roles[kept] == "excluded")
  )
}

# The combinations that are single columns. The response is the last.
unit_combinations <- function(stages, columns = ncol(stages$coordinates)) {
  diag(ncol(stages$coordinates))[, columns, drop = FALSE]
}

# What the instruments leave of some combinations.
beyond_instruments <- function(stages, combinations) {
  axes <- stages$axes
  at <- stages$whole$kept[axes]
  effects <- stages$coordinates[axes, , drop = FALSE] %*% combinations
  combinations[at, ] <- combinations[at, ] -
    backsolve(stages$whole$triangle, effects, length(axes))
  combinations
}

# The values of some combinations in a block, within any absorbed effects.
combination_values <- function(block, spec, whole, combinations) {
  view <- response_view(spec_of_roles(spec), block, shift = whole$shift)
  values <- core_multiply(view, combinations)
  tables <- lapply(whole$absorbed$tables, function(table) {
    crossprod(combinations, table)
  })
  if (length(tables) > 0) values - table_totals(tables, block) else values
}

# Least squares of the last of some combinations on the others. Each is like one
# of the `columns` in its origin and effects, or where that is NA, has none.
# `coordinates` are theirs.
solve_combinations <- function(stages, coordinates, columns, intercept) {
  whole <- stages$whole
  like <- function(values) replace(values[columns], is.na(columns), 0)
  factor <- core_factorise(coordinates, NULL)
  shift <- like(whole$shift)
  means <- like(whole$means)
  spreads <- like(whole$spreads)
  found <- if (intercept) {
    core_solve(factor, shift, TRUE, whole$n)
  } else {
    factors <- length(whole$absorbed$tables)
    solve_centred(factor, whole$total_weight, means, spreads, factors, whole$n)
  }
  absorbed <- whole$absorbed
  if (!is.null(absorbed)) {
    absorbed$tables <- lapply(absorbed$tables, function(table) {
      table <- table[columns, , drop = FALSE]
      table[is.na(columns), ] <- 0
      table
    })
  }
  amend_solution(
    c(found, whole[c("n", "response", "log_weights")]),
    shift = shift,
    means = means,
    spreads = spreads,
    constant = numeric(),
    df = whole$df + length(whole$kept) - length(found$kept),
    absorbed = absorbed
  )
}

check_identified <- function(spec, stages, own, second) {
  if (identical(own$kept, second$kept)) {
    return()
  }
  abort(
    "not_identified",
    "The instruments do not identify
     {.var {spec$names[intersect(endogenous_columns(spec), own$kept)]}}.",
    x = "There {cli::qty(length(stages$excluded))}{?is/are}
         {length(stages$excluded)} excluded instrument{?s} that the exogenous
         terms and any absorbed effects do not determine.",
    i = "Each endogenous column needs an instrument that moves it apart from the
         others. Add instruments, or remove endogenous terms."
  )
}

# The combination that gives the model's residuals.
residual_combination <- function(spec, stages, solution) {
  columns <- c(spec$instruments$regressors, ncol(stages$coordinates))
  unit_combinations(stages, columns) %*% residual_multipliers(solution)
}

# The `stages`, and a `solution` that has the triangle of the model's own
# columns, with the coefficients and residuals of the second stage.
solve_instrumented <- function(fold, spec, sample) {
  all <- spec_of_roles(spec)
  check_ols_size(all)
  whole <- solve_linear(fold, all, choose_shift(all, sample))
  stages <- new_stages(whole, spec$instruments$roles)
  columns <- c(spec$instruments$regressors, ncol(stages$coordinates))
  given <- projected <- stages$coordinates[, columns, drop = FALSE]
  projected[!seq_len(nrow(given)) %in% stages$axes, -ncol(given)] <- 0
  own <- solve_combinations(stages, given, columns, spec$intercept)
  second <- solve_combinations(stages, projected, columns, spec$intercept)
  check_some_column(own, spec)
  check_identified(spec, stages, own, second)
  stages$second <- second[c("triangle", "root", "effects")]
  stages$ordinary <- fill_dropped(own$coefficients, own, NA_real_)
  fields <- c("coefficients", "shifted_coefficients")
  own[fields] <- second[fields]
  if (!own$exact) {
    own$sse <- sum((given %*% residual_multipliers(own))^2)
  }
  if (!is.null(own$absorbed)) {
    absorbed <- own$absorbed
    absorbed$effects <- table_effects(absorbed, residual_multipliers(own))
    if (length(absorbed$effects) > 1) {
      absorbed[c("rank", "is_exact")] <- NULL
      absorbed <- fold(connect_effects, NULL, spec = spec, absorbed = absorbed)
    }
    absorbed$means <- mean_effects(absorbed$effects, absorbed$weights)
    own$absorbed <- absorbed
  }
  list(solution = own, stages = stages)
}

# The solution as that of the projected regressors, whose effects the covariance
# is of.
second_stage <- function(fit) {
  second <- fit$stages$second
  replace(fit$solution, names(second), second)
}
