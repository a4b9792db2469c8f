# A Gaussian mixed model, from the cross-products of src/core/mixed.

# Crossed factors beyond the largest take a dense factorisation at each step.
most_crossed_effects <- 8000

random_factors_block <- function(block, spec) {
  lapply(spec$random, function(term) {
    core_factorise(random_view(spec, block, term), block$weights)
  })
}

# For each term, the triangle that gives its columns unit size and no
# correlation. Their origins and units then do not bear on the search.
random_triangles <- function(fold, spec, solution) {
  merge <- function(a, b) Map(core_merge_factors, a, b)
  Map(
    function(triangle, term) {
      if (any(abs(diag(triangle)) <= 1e-11 * sqrt(colSums(triangle^2)))) {
        abort(
          "column",
          "The random effects of {.var {term$names}} cannot be told apart.",
          i = "Leave a constant or repeated one out of that term."
        )
      }
      triangle * sign(diag(triangle)) / sqrt(solution$total_weight)
    },
    fold(random_factors_block, merge, spec = spec),
    spec$random
  )
}

is_nested_in <- function(inner, outer) {
  all(replace(integer(max(inner)), inner, outer)[inner] == outer)
}

# The core's layout. `terms` lists those of each factor, the largest first.
mixed_layout <- function(spec, solution, block) {
  groups <- field_of(spec$random, "group", "")
  terms <- split(seq_along(groups), factor(groups, names(spec$grouping)))
  widths <- vapply(
    terms,
    function(at) length(unlist(lapply(spec$random[at], `[[`, "names"))),
    0L
  )
  levels <- field_of(spec$grouping, "size", 0L)
  check_random_sizes(names(terms), levels, widths, solution$n)
  order <- order(-as.double(levels) * widths)
  codes <- block$absorbed[order]
  nested <- vapply(
    seq_along(order)[-1],
    function(k) is_nested_in(codes[[k - 1]], codes[[k]]),
    NA
  )
  sparse <- match(FALSE, c(nested, FALSE))
  crossed <- sum((as.double(levels) * widths)[order][-seq_len(sparse)])
  if (crossed > most_crossed_effects) {
    abort(
      "size",
      "The factors crossed with the largest have {format_count(crossed)} random
       effects, and the limit is {format_count(most_crossed_effects)}.",
      i = "Use {.fn lme4::lmer}, or absorb them with {.fn fit_ols}."
    )
  }
  list(
    terms = terms[order],
    levels = levels[order],
    widths = widths[order],
    sparse = sparse,
    tail = length(solution$kept) + 1
  )
}

check_random_sizes <- function(names, levels, widths, rows) {
  for (k in which(levels < 2 | as.double(levels) * widths > rows)) {
    abort(
      "column",
      "{.var {names[[k]]}} has {levels[[k]]} level{?s} with {widths[[k]]} random
       effect{?s} each, in {rows} rows.",
      i = "A variance needs several levels, and more rows than random effects."
    )
  }
}

# Each factor's `codes` and `columns` for a block.
block_groupings <- function(block, problem) {
  spec <- problem$spec
  Map(
    function(terms, name) {
      columns <- lapply(terms, function(t) {
        core_whiten(
          random_view(spec, block, spec$random[[t]]),
          problem$triangles[[t]]
        )
      })
      list(
        codes = block$absorbed[[name]],
        columns = if (length(columns) == 1) {
          columns[[1]]
        } else {
          do.call(cbind, columns)
        }
      )
    },
    problem$layout$terms,
    names(problem$layout$terms)
  )
}

mixed_sums_block <- function(block, problem) {
  view <- response_view(problem$spec, block, problem$kept, problem$shift)
  groupings <- block_groupings(block, problem)
  core_mixed_sums(problem$layout, groupings, view, problem$tail, block$weights)
}

# With one factor, every chunk's sums have the same places.
merge_mixed_sums <- function(a, b) {
  a$values <- a$values + b$values
  a$dense <- a$dense + b$dense
  a
}

# A column for each free entry of the scales: its factor, row, column and unit.
# The unit is the size at which a level's own rows begin to outweigh its prior.
scale_entries <- function(spec, layout, weight) {
  do.call(
    cbind,
    Map(
      function(terms, k) {
        owner <- rep(terms, lengths(lapply(spec$random[terms], `[[`, "names")))
        free <- which(
          outer(owner, owner, `==`) & lower.tri(diag(length(owner)), TRUE),
          TRUE
        )
        unname(rbind(k, t(free), sqrt(layout$levels[[k]] / weight)))
      },
      unname(layout$terms),
      seq_along(layout$terms)
    )
  )
}

# The tail is the orthonormal columns of least squares, and its residual at unit
# length. `block` has the rows, or for one factor any of them.
new_mixed_problem <- function(fold, block, spec, solution) {
  if (solution$exact) {
    abort_mixed_convergence()
  }
  kept <- solution$kept
  size <- sqrt(solution$sse)
  problem <- list(
    spec = spec,
    layout = mixed_layout(spec, solution, block),
    triangles = random_triangles(fold, spec, solution),
    kept = kept,
    shift = solution$shift[c(kept, length(solution$shift))],
    tail = rbind(cbind(solution$triangle, solution$effects), c(0 * kept, size)),
    rows = solution$n,
    weight = solution$total_weight
  )
  problem$sums <- fold(mixed_sums_block, merge_mixed_sums, problem = problem)
  problem$entries <- scale_entries(spec, problem$layout, solution$total_weight)
  problem
}

abort_mixed_convergence <- function() {
  abort(
    "convergence",
    "The likelihood has no maximum that can be found.",
    i = "The terms and groups may leave no noise, as when the response is
         constant within each group. Try fewer random effects."
  )
}

# The `parameters` of the random effects' covariances, the `deviance`, and the
# `information` and `slopes` of the core.
maximise_mixed <- function(problem, solution, restricted) {
  found <- core_mixed_maximum(c(problem, restricted = restricted))
  if (length(found$parameters) == 0) {
    abort_mixed_convergence()
  }
  df <- solution$n - restricted * length(solution$kept)
  found$deviance <- found$deviance +
    df * log(solution$sse) -
    solution$log_weights +
    restricted * 2 * sum(log(abs(diag(solution$triangle))))
  c(found, df = df)
}

# At some `parameters`: the `fixed` effects of the kept, shifted columns; each
# factor's `random` ones, a column for each level; and the core's `triangle` and
# `scales`.
mixed_effects <- function(problem, parameters) {
  found <- core_mixed_effects(problem, parameters)
  layout <- problem$layout
  last <- layout$tail
  effects <- found$effects * problem$tail[[last, last]]
  sizes <- layout$levels * layout$widths
  found$random <- Map(
    function(end, size, width) {
      matrix(effects[end - size + seq_len(size)], width)
    },
    setNames(cumsum(sizes), names(layout$terms)),
    sizes,
    layout$widths
  )
  moves <- effects[-seq_len(sum(sizes))] + problem$tail[-last, last]
  found$fixed <- backsolve(problem$tail, moves, last - 1)
  found[c("fixed", "random", "triangle", "scales")]
}

# A column for each factor: what its effects add to the rows of a block. A new
# level adds nothing.
random_parts <- function(problem, random, block) {
  parts <- Map(
    function(grouping, effects) {
      own <- t(effects)[grouping$codes, , drop = FALSE]
      own[is.na(own)] <- 0
      .rowSums(own * grouping$columns, block$rows, ncol(own))
    },
    block_groupings(block, problem),
    random
  )
  do.call(cbind, parts)
}
