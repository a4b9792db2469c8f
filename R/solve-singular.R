# Designs whose columns depend on one another.

is_singular <- function(solution) {
  length(solution$null_space) > 0
}

# A coefficient means something only if no dependency involves its column.
is_estimable <- function(solution) {
  size <- dim(solution$null_space)
  .rowSums(solution$null_space != 0, size[[1]], size[[2]]) == 0
}

# Moves coefficients (a vector, or columns of them) along the null space until
# their norm, without the intercept, is least. Returns how far, per dependency.
min_norm_steps <- function(values, solution, intercept) {
  counted <- seq_len(nrow(solution$null_space)) > intercept
  null <- qr(solution$null_space[counted, , drop = FALSE], LAPACK = TRUE)
  -qr.coef(null, as.matrix(values)[counted, , drop = FALSE])
}

# Columns of coefficients that give the same predictions from the kept columns
# alone. A dropped column is the combination of them that its dependency gives.
on_kept_columns <- function(coefficients, solution) {
  dropped <- coefficients[-solution$kept, , drop = FALSE]
  moved <- coefficients - solution$null_space %*% dropped
  moved[solution$kept, , drop = FALSE]
}

shifted_null_space <- function(solution) {
  null <- solution$null_space
  null[1, ] <- null[1, ] + drop(head(solution$shift, -1) %*% null)
  null
}

# The coefficients as reported, and as applied to the shifted columns.
reported_coefficients <- function(solution, spec, singular) {
  raw <- fill_dropped(solution$coefficients, solution, NA_real_)
  shifted <- fill_dropped(solution$shifted_coefficients, solution)
  if (spec$intercept) {
    shifted[[1]] <- shifted[[1]] + solution$shift[[length(solution$shift)]]
  }
  if (singular == "min_norm" && is_singular(solution)) {
    raw[is.na(raw)] <- 0
    steps <- min_norm_steps(raw, solution, spec$intercept)
    raw <- raw + drop(solution$null_space %*% steps)
    shifted <- shifted + drop(shifted_null_space(solution) %*% steps)
  }
  names(raw) <- spec$names
  list(raw = raw, shifted = shifted)
}

# A matrix with a row per column of the model, such that the coefficients are
# this matrix times the effects. Rows of dropped columns are zero.
coefficient_root <- function(fit, singular = fit$singular) {
  solution <- fit$solution
  own <- fit[["covariance"]][["root"]]
  if (!is.null(own) || !is_singular(solution)) {
    return(own %||% solution$root)
  }
  root <- matrix(0, nrow(solution$null_space), length(solution$kept))
  root[solution$kept, ] <- solution$root
  if (singular == "min_norm") {
    steps <- min_norm_steps(root, solution, fit$spec$intercept)
    root <- root + solution$null_space %*% steps
  }
  root
}

# Which rows of a block break a dependency that held in the training data.
breaks_dependency <- function(block, spec, solution) {
  broken <- logical(block$rows)
  shift <- head(solution$shift, -1)
  typical <- head(solution$spreads + abs(solution$means - solution$shift), -1)
  null <- if (is_singular(solution)) shifted_null_space(solution)
  for (k in seq_len(NCOL(null) * !is.null(null))) {
    used <- which(null[, k] != 0)
    direction <- null[used, k]
    view <- solved_view(spec, block, solution, used)
    gap <- abs(core_multiply(view, direction))
    floor <- sum(abs(direction) * (1e-8 * typical + 1e-13 * abs(shift))[used])
    # Rounding grows with a row's size, so rows over the floor get a second
    # look.
    suspects <- which(gap > floor)
    if (length(suspects) > 0) {
      view <- solved_view(
        spec,
        take_block_rows(block, suspects),
        solution,
        used
      )
      size <- drop(abs(core_materialise(view)) %*% abs(direction))
      broken[suspects[gap[suspects] > 1e-8 * size]] <- TRUE
    }
  }
  broken
}

describe_dependency <- function(direction, dropped, names, absorbed) {
  others <- setdiff(which(direction != 0), dropped)
  name <- names[[dropped]]
  if (length(absorbed) > 0) {
    effects <- paste("the effects of", and_list(absorbed))
    causes <- and_list(c(names[others], effects))
    return(paste0(name, " is determined by ", causes, "."))
  }
  if (length(others) == 0) {
    return(paste(name, "is zero in every row."))
  }
  constant <- names[others] == "(Intercept)"
  if (all(constant)) {
    return(paste(name, "is constant, like the intercept."))
  }
  if (length(others) > 8) {
    return(paste0(name, " is a combination of ", and_list(names[others]), "."))
  }
  sum <- describe_combination(-direction[others], names[others])
  sum <- sub(
    "(Intercept)",
    "1",
    sub(" * (Intercept)", "", sum, fixed = TRUE),
    fixed = TRUE
  )
  paste0(name, " = ", sum, " in every row.")
}

# A sum such as "1 - 2 * x + z".
describe_combination <- function(multipliers, names) {
  names <- names[multipliers != 0]
  multipliers <- multipliers[multipliers != 0]
  size <- format_number(abs(multipliers), 4)
  parts <- ifelse(size == "1", names, paste(size, "*", names))
  signs <- ifelse(multipliers > 0, "+", "-")
  sub("^- ", "-", sub("^\\+ ", "", paste(signs, parts, collapse = " ")))
}

# One sentence per dependency, up to `most`.
describe_dependencies <- function(fit, most = 6) {
  solution <- fit$solution
  names <- unquote(fit$spec$names)
  dropped <- setdiff(seq_along(names), solution$kept)
  shown <- head(seq_along(dropped), most)
  c(
    vapply(
      shown,
      function(k) {
        describe_dependency(
          solution$null_space[, k],
          dropped[[k]],
          names,
          names(fit$spec$absorbed)
        )
      },
      ""
    ),
    if (length(dropped) > most) {
      paste("There are", format_count(length(dropped) - most), "more.")
    }
  )
}

estimable_position <- function(fit, name, arg) {
  at <- check_selection(name, fit$spec$names, arg)
  for (j in at[!is_estimable(fit$solution)[at]]) {
    if (isTRUE(is.infinite(fit[["generalised"]]$coefficients[j]))) {
      abort(
        "not_estimable",
        "The coefficient of {.var {fit$spec$names[[j]]}} is infinite, because
         some rows are separated.",
        i = "Fit again with {.code firth = TRUE}, or merge rare levels."
      )
    }
    abort(
      "not_estimable",
      "The coefficient of {.var {fit$spec$names[[j]]}} is not
       estimable.",
      i = "Print the fit to see the dependency, and remove one of its columns."
    )
  }
  at
}
