# Robust covariances for rows that are independent.

independent_block <- function(block, spec, solution, power) {
  view <- kept_view(spec, block, solution)
  residuals <- residual_task(block, spec, solution)
  found <- if (is.null(spec$absorbed)) {
    core_independent_meat(
      view,
      solution$triangle,
      residuals,
      block$weights,
      power
    )
  } else {
    absorbed_meat(block, spec, solution, residuals, power)
  }
  exact <- take_block_rows(block, found$exact_rows)
  list(
    meat = found$meat,
    names = paste0(
      exact$row_names,
      if (is.null(block$place)) "" else paste(" of chunk", block$place$number),
      recycle0 = TRUE
    ),
    rows = core_materialise(kept_view(spec, exact, solution))
  )
}

merge_independent <- function(a, b) {
  list(
    meat = a$meat + b$meat,
    names = c(a$names, b$names),
    rows = rbind(a$rows, b$rows)
  )
}

independent_covariance <- function(fold, spec, solution, type) {
  power <- switch(type, HC2 = 1L, HC3 = 2L, 0L)
  found <- fold(
    independent_block,
    merge_independent,
    spec = spec,
    solution = solution,
    power = power
  )
  scale <- if (type == "HC1") solution$n / solution$df else 1
  covariance <- list(meat = found$meat * scale, label = paste("robust,", type))
  if (length(found$names) > 0) {
    covariance$blind <- effect_directions(found$rows, solution)
    covariance$notes <- paste0(
      "Standard errors that rest on ",
      if (length(found$names) == 1) "row " else "rows ",
      and_list(found$names),
      " are NA: with leverage 1, a row is fitted exactly and shows no noise."
    )
  }
  covariance
}
