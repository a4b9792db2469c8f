# Sets out a likelihood of several linear predictors: checks its outcomes, and
# gives each equation orthonormal columns.

check_joint_outcomes <- function(block, spec, family) {
  refuse <- function(test, what, fix) {
    if (any(test(range(block$y)))) {
      abort_values(block$y, spec$response, test, block$row_names, what, fix)
    }
  }
  limits <- family[["limits"]]
  if (family$link == "log") {
    refuse(function(y) y < 0, "negative", "This family needs zero or more.")
  } else if (!is.null(limits)) {
    refuse(
      function(y) y < limits[[1]] | y > limits[[2]],
      "beyond the limits",
      "A censored value is recorded as its limit. Check the limits, or apply
       them with pmax() and pmin()."
    )
  }
  if (isTRUE(family[["amount"]] != "Gamma") && !are_counts(block$y)) {
    abort_values(
      block$y,
      spec$response,
      function(y) abs(y - round(y)) > 1e-3,
      block$row_names,
      "not a whole number",
      "For amounts, use two_part(\"Gamma\")."
    )
  }
}

zero_offset <- function(block, spec) {
  Reduce(`+`, block$variables[spec[["zero"]]$offsets])
}

joint_outcomes_block <- function(block, spec, family) {
  check_joint_outcomes(block, spec, family)
  weights <- block$weights
  total <- function(x) {
    if (length(x) == 1) {
      x * if (is.null(weights)) block$rows else sum(weights)
    } else {
      sum(weigh(x, weights))
    }
  }
  y <- block$y
  limits <- family[["limits"]]
  exposure <- exp(block$offset %||% 0)
  sums <- list(
    rows = as.double(block$rows),
    weight = total(1),
    offset = total(block$offset %||% 0),
    zero_offset = total(zero_offset(block, spec) %||% 0),
    total = total(y)
  )
  if (family$link == "log") {
    sums$exposure <- total(exposure)
    sums$positive <- total(y > 0)
    sums$positive_exposure <- total(exposure * (y > 0))
  } else if (!is.null(limits)) {
    sums$censored <- c(sum(y <= limits[[1]]), sum(y >= limits[[2]])) + 0
  } else {
    sums$classes <- core_level_sums(
      as.integer(y),
      length(spec$categories),
      weights %||% rep(1, block$rows)
    )
  }
  sums
}

# Checks the outcomes, and gives the sums from which a fit starts.
survey_joint <- function(fold, spec, family) {
  found <- fold(
    joint_outcomes_block,
    function(a, b) Map(`+`, a, b),
    spec = spec,
    family = family
  )
  offsets <- c("offset", "zero_offset")
  found[offsets] <- lapply(found[offsets], `/`, found$weight)
  found$labels <- levels(spec$categories)
  problem <- if (family$family == "two_part" && found$positive == 0) {
    "is zero in every row"
  } else if (family$family == "two_part" && found$positive == found$weight) {
    "is never zero, so it has only one part"
  } else if (sum(found[["censored"]]) == found$rows) {
    "is at a limit in every row"
  } else if (any(found[["classes"]] == 0)) {
    "has a class whose rows all have no weight"
  }
  if (!is.null(problem)) {
    abort(
      "column",
      "{.var {spec$response}} {problem}.",
      i = "Check the rows that are fitted, or use another family."
    )
  }
  found
}

# Columns that are orthonormal once they are shifted and divided by `triangle`.
# Their coefficients are `root` times those of the orthonormal ones, and `unit`
# has those that give every row a one. `columns` says where they stand among
# the model's.
new_design <- function(triangle, root, unit, names, ...) {
  list(triangle = triangle, root = root, unit = unit, names = names, ...)
}

columns_design <- function(solution, spec, columns = seq_along(spec$names)) {
  kept <- solution$kept
  sums <- solution$total_weight * (solution$means - solution$shift)[kept]
  fields <- list(solution = solution, spec = list(names = spec$names[columns]))
  new_design(
    solution$triangle,
    coefficient_root(fields, "drop"),
    backsolve(solution$triangle, sums, transpose = TRUE),
    spec$names[columns],
    columns = columns,
    kept = columns[kept],
    shift = solution$shift[kept],
    null_space = solution$null_space,
    dependencies = describe_dependencies(fields)
  )
}

positive_rows <- function(block) {
  amend_block(block, weights = weigh((block$y > 0) + 0, block$weights))
}

# The columns of some `terms`, with the dependencies that the `fold` gives them.
terms_design <- function(fold, spec, shift, terms) {
  terms <- c(if (spec$intercept) 0L, terms %||% seq_along(labels(spec$terms)))
  columns <- which(spec$assign %in% terms)
  own <- spec
  own$layout <- spec$layout[terms + spec$intercept]
  own$names <- spec$names[columns]
  solution <- solve_ols(fold, own, shift[c(columns, length(shift))])
  columns_design(solution, spec, columns)
}

# Thresholds take the intercept's place, so the other columns are centred.
slopes_design <- function(all, solution) {
  all[c("names", "columns", "kept")] <- lapply(
    all[c("names", "columns", "kept")],
    `[`,
    -1
  )
  all$shift <- solution$means[all$kept]
  all$triangle <- all$triangle[-1, -1, drop = FALSE]
  all$root <- all$root[-1, -1, drop = FALSE]
  all$null_space <- all$null_space[-1, , drop = FALSE]
  replace(all, "unit", list(0 * all$shift))
}

joint_design <- function(name, fold, spec, shift, solution) {
  size <- sqrt(solution$total_weight)
  all <- columns_design(solution, spec)
  switch(
    name,
    all = all,
    slopes = slopes_design(all, solution),
    constant = new_design(matrix(size), matrix(1 / size), size, ""),
    scaled = {
      sigma <- noise_size(solution)
      centre <- shift[[length(shift)]]
      all$start <- (solution$effects + centre * all$unit) / sigma
      all$triangle <- all$triangle / sigma
      replace(all, "root", list(all$root * sigma))
    },
    amount = {
      rows <- mapped_fold(fold, positive_rows)
      terms_design(rows, spec, shift, spec$zero$amount_terms)
    },
    zero = if (is.null(spec$zero$terms)) {
      all
    } else {
      terms_design(fold, spec, shift, spec$zero$terms)
    },
    {
      labels <- levels(spec$categories)
      cuts <- seq_along(labels[-1])
      new_design(
        diag(size, length(cuts)),
        diag(1 / size, length(cuts)),
        size,
        paste(labels[cuts], labels[-1], sep = "|"),
        levels = cuts + (name == "lower")
      )
    }
  )
}

block_diagonal <- function(parts) {
  rows <- rep(seq_along(parts), vapply(parts, nrow, 0L))
  columns <- rep(seq_along(parts), vapply(parts, ncol, 0L))
  whole <- matrix(0, length(rows), length(columns))
  for (k in seq_along(parts)) {
    whole[rows == k, columns == k] <- parts[[k]]
  }
  whole
}

# Time grows with the square of the parameters, and then with their cube.
most_joint_parameters <- 4000

# The core works in orthonormal `parameters`, from `start`. The coefficients,
# which have `names`, are `root` times those. `equation` says whose each is.
new_joint_problem <- function(fold, spec, family, shift) {
  outcomes <- survey_joint(fold, spec, family)
  check_joint_size(spec, family)
  solution <- solve_ols(fold, spec, shift)
  if (family$family == "censored" && solution$exact) {
    abort_not_converged()
  }
  equations <- unname(joint_equations(family, outcomes, solution))
  used <- field_of(equations, "design", "")
  # A row's lower threshold is another reading of the upper ones' parameters.
  predictors <- c(used, if ("upper" %in% used) "lower")
  designs <- lapply(
    setNames(nm = unique(predictors)),
    joint_design,
    fold,
    spec,
    shift,
    solution
  )
  own <- designs[used]
  roots <- lapply(own, `[[`, "root")
  root <- block_diagonal(roots)
  equation <- rep(seq_along(own), vapply(roots, nrow, 0L))
  firsts <- cumsum(c(1L, vapply(roots, ncol, 0L)))[seq_along(own)]
  if ("upper" %in% used) {
    # The thresholds allow for the centring of the columns.
    centre <- designs$slopes$shift %*%
      root[designs$slopes$kept - 1, , drop = FALSE]
    root[equation == 2, ] <- root[equation == 2, ] +
      rep(centre, each = sum(equation == 2))
  }
  each <- function(f) unlist(Map(f, equations, own), use.names = FALSE)
  list(
    spec = spec,
    family = family,
    outcomes = outcomes,
    solution = solution,
    equations = equations,
    designs = designs,
    used = match(predictors, names(designs)),
    firsts = unname(c(firsts, if ("upper" %in% used) firsts[[2]])),
    root = root,
    equation = equation,
    names = each(function(e, design) {
      e$scale %||% paste0(e$prefix, design$names, recycle0 = TRUE)
    }),
    start = each(function(e, design) {
      design[["start"]] %||% (e$level * design$unit)
    })
  )
}

check_joint_size <- function(spec, family) {
  count <- length(spec$names) *
    if (family$family == "multinomial") length(spec$categories) - 1 else 1
  if (count > most_joint_parameters) {
    abort(
      "size",
      "This model has {format_count(count)} coefficients, and this family takes
       up to {format_count(most_joint_parameters)}.",
      i = "Merge rare levels or classes, or use fewer terms."
    )
  }
}

equation_offset <- function(equation, block, spec) {
  if (!is.null(equation$offset)) {
    if (equation$offset == "own") block$offset else zero_offset(block, spec)
  }
}

# A block as the core reads it.
joint_rows <- function(block, problem) {
  spec <- problem$spec
  view <- function(design) {
    if (!is.null(design[["columns"]])) {
      return(design_view(spec, block, design$kept, design$shift))
    }
    if (is.null(design[["levels"]])) {
      return(design_view(spec, block, layout = list(constant_term)))
    }
    classes <- `levels<-`(as.integer(block$y), levels(spec$categories))
    term <- list(variables = 1L, codings = list(design$levels))
    list(rows = block$rows, variables = list(classes), terms = list(term))
  }
  offsets <- lapply(problem$equations, equation_offset, block, spec)
  list(
    name = problem$family$core,
    settings = problem$family[["limits"]] %||% (length(spec$categories) + 0),
    y = block$y,
    weights = block$weights,
    designs = lapply(problem$designs, function(design) {
      list(view = view(design), triangle = design$triangle)
    }),
    used = problem$used,
    firsts = problem$firsts,
    offsets = offsets[seq_along(problem$used)]
  )
}
