# Whether instruments are strong, needed and consistent with each other.

# Orthonormal directions among the excluded instruments' effects that some of
# the model's own `columns` do not use.
spare_directions <- function(fit, columns) {
  stages <- fit$stages
  at <- fit$spec$instruments$regressors[columns]
  used <- qr(stages$coordinates[stages$excluded, at, drop = FALSE], tol = 0)
  all <- qr.Q(used, complete = TRUE)
  diag(length(stages$axes))[, stages$excluded, drop = FALSE] %*%
    all[, seq_len(ncol(all)) > length(at), drop = FALSE]
}

test_along <- function(regression, basis, covariance) {
  effects <- c(crossprod(basis, regression$solution$effects))
  effect_test(effects, basis, covariance)
}

# The first stage of one endogenous column, with its `covariance`.
first_stage <- function(fit, column, covariance_of) {
  at <- fit$spec$instruments$regressors[[column]]
  stage <- instrument_regression(fit, unit_combinations(fit$stages, at))
  c(stage, list(covariance = covariance_of(stage)))
}

first_stage_table <- function(stage, name, excluded) {
  solution <- stage$solution
  root <- solution$root[excluded, , drop = FALSE]
  table <- t_table(c(root %*% solution$effects), root, stage$covariance)
  c(
    list(
      variable = rep(name, length(excluded)),
      instrument = stage$spec$names[solution$kept[excluded]]
    ),
    table[c("estimate", "std_error", "statistic", "p_value")]
  )
}

# The instruments' effects on a column, squared, over what noise alone would
# give. That is the first stage's F, or under a robust covariance Montiel Olea
# and Pflueger's effective F. With `others`, it is of what their projections
# leave of the column, as Sanderson and Windmeijer have it.
instrument_strength <- function(fit, stage, column, others, covariance_of) {
  stages <- fit$stages
  basis <- spare_directions(fit, others)
  if (length(others) > 0) {
    at <- fit$spec$instruments$regressors[c(others, column)]
    effects <- stages$coordinates[stages$excluded, at, drop = FALSE]
    last <- length(at)
    slopes <- qr.coef(qr(effects[, -last], tol = 0), effects[, last])
    target <- unit_combinations(stages, at) %*% c(-slopes, 1)
    stage <- instrument_regression(fit, target)
    stage$covariance <- covariance_of(stage)
  }
  squares <- sum(crossprod(basis, stage$solution$effects)^2)
  noise <- sum(combination_variance(t(basis), stage$covariance))
  list(
    statistic = if (stage$solution$exact) Inf else squares / noise,
    partial_r_squared = squares / (squares + stage$solution$sse)
  )
}

exogeneity_test <- function(fit, endogenous, covariance_of) {
  control <- control_regression(fit, endogenous)
  kept <- control$solution$kept
  basis <- diag(length(kept))[, kept > length(fit$spec$names), drop = FALSE]
  if (ncol(basis) > 0) test_along(control, basis, covariance_of(control))
}

# Sargan's test, or under a robust covariance Hansen's.
overidentification_test <- function(fit, endogenous, covariance_of) {
  basis <- spare_directions(fit, endogenous)
  if (ncol(basis) == 0) {
    return(NULL)
  }
  solution <- fit$solution
  residuals <- residual_combination(fit$spec, fit$stages, solution)
  regression <- instrument_regression(fit, residuals)
  regression$residuals <- residuals
  covariance <- covariance_of(regression)
  test <- test_along(regression, basis, covariance)
  if (covariance$type == "iid") {
    # Each absorbed effect uses up a row.
    rows <- solution$df + length(solution$kept)
    test$statistic <- rows * test$squares / solution$sse
    test$df_denominator <- NA_real_
    test$p_value <- core_chi_squared_p_value(test$statistic, test$df)
  }
  test
}

# What anderson_rubin_set() needs, or NULL if the covariance cannot test the
# excluded instruments. A covariance is quadratic in the residuals, so three
# values of the coefficient give it at every other.
anderson_rubin_test <- function(fit, stage, column, covariance_of) {
  stages <- fit$stages
  basis <- spare_directions(fit, integer())
  residuals <- residual_combination(fit$spec, stages, fit$solution)
  centre <- instrument_regression(fit, residuals)
  test <- test_along(stage, basis, stage$covariance)
  if (stage$solution$exact || centre$solution$exact || is.na(test$statistic)) {
    return(NULL)
  }
  scale <- sqrt(centre$solution$sse / stage$solution$sse)
  own <- unit_combinations(stages, fit$spec$instruments$regressors[[column]])
  moved <- instrument_regression(fit, residuals - scale * own)
  at <- stages$excluded
  meat <- function(covariance) {
    if (is.null(covariance$meat)) covariance$sigma2 else covariance$meat[at, at]
  }
  constant <- meat(covariance_of(centre))
  quadratic <- scale^2 * meat(stage$covariance)
  linear <- meat(covariance_of(moved)) - constant - quadratic
  df <- test$df_denominator
  list(
    column = column,
    centre = fit$coefficients[[column]],
    scale = scale,
    effects = list(
      centre$solution$effects[at],
      -scale * stage$solution$effects[at]
    ),
    meats = list(constant, linear, quadratic),
    df = df,
    inflation = 1 + has_own_df(stage$covariance) * (length(at) - 1) / df
  )
}

# `covariance_of(regression)` gives a regression's covariance.
instrument_tests <- function(fit, covariance_of) {
  columns <- intersect(endogenous_columns(fit$spec), fit$solution$kept)
  if (length(columns) == 0) {
    return(NULL)
  }
  names <- fit$spec$names[columns]
  firsts <- lapply(columns, first_stage, fit = fit, covariance_of)
  strength <- Map(
    function(stage, column) {
      others <- setdiff(columns, column)
      instrument_strength(fit, stage, column, others, covariance_of)
    },
    firsts,
    columns
  )
  tables <- Map(first_stage_table, firsts, names, list(fit$stages$excluded))
  noisy <- !fit$solution$exact
  tests <- if (noisy) {
    without_nulls(list(
      exogeneity = exogeneity_test(fit, columns, covariance_of),
      overidentification = overidentification_test(fit, columns, covariance_of)
    ))
  }
  list(
    instruments = list(
      first_stage = new_data_frame(do.call(Map, c(list(c), tables))),
      strength = new_data_frame(c(
        list(variable = names),
        test_fields(strength, c("statistic", "partial_r_squared"))
      )),
      tests = new_data_frame(c(
        list(test = as.character(names(tests))),
        test_fields(tests, c("statistic", "df", "df_denominator", "p_value"))
      ))
    ),
    anderson_rubin = if (noisy && length(columns) == 1) {
      anderson_rubin_test(fit, firsts[[1]], columns, covariance_of)
    }
  )
}

# Staiger and Stock's rule: below it, the bias may be over a tenth of that of
# least squares.
least_strength <- 10

weak_variables <- function(fit) {
  strength <- fit$covariance$instruments$strength
  strength$variable[which(strength$statistic < least_strength)]
}

# The covariance also has the tests of the `instruments`, which follow it.
#' @export
fold_covariance.whylm_iv <- function(fit, fold, block, choice) {
  second <- projected_regression(fit)
  shared <- shared_cr1(fit, fold, choice)
  covariance <- regression_covariance(fit, second, fold, block, choice, shared)
  covariance$root <- coefficient_root(second, "drop")
  if (!is.null(covariance$lag)) {
    choice$lag <- covariance$lag
  }
  covariance_of <- function(regression) {
    suppressWarnings(
      regression_covariance(fit, regression, fold, block, choice, shared),
      classes = "whylm_warning_covariance"
    )
  }
  c(covariance, instrument_tests(fit, covariance_of))
}
