# Clustered covariances with absorbed effects.
#
# CR1 does not count effects that are nested in clusters. CR2 is that of the
# model with indicators. Nested effects can stay absorbed for it (Pustejovsky
# and Tipton, 2018), unless there are weights that its working model ignores.
# The others are spelled out as columns.

most_spelled_columns <- 1000

# Rows times squared columns, beyond which CR2 is not the default.
most_default_cr2_work <- 2e10

# For each way of clustering and each factor, the cluster of each level, or NULL
# if a level lies in several. `ids` has some of the first way's clusters.
nesting_block <- function(block, spec) {
  ways <- lapply(block$clusters, function(ids) {
    if (is.factor(ids)) as.character(ids) else unclass(ids)
  })
  owners <- lapply(ways, function(ids) {
    Map(
      function(codes, size) {
        owner <- replace(ids[rep(NA_integer_, size)], codes, ids)
        if (all(owner[codes] == ids)) owner
      },
      block$absorbed,
      absorbed_sizes(spec)
    )
  })
  list(
    owners = unlist(owners, recursive = FALSE),
    ids = first_values(ways[[1]], most_cr2_clusters + 1),
    weighted = !is.null(block$weights) && !isTRUE(block$inverse_variances)
  )
}

# Up to `count` distinct values. The first rows usually have them.
first_values <- function(x, count) {
  found <- unique(head(x, 40 * count))
  if (length(found) < count) {
    found <- unique(x[core_repeats(x)$first])
  }
  head(found, count)
}

is_nested <- function(found, spec) {
  rowSums(matrix(lengths(found$owners) > 0, length(spec$absorbed))) > 0
}

# The solution with the degrees of freedom that some `effects` leave, if given.
counting_effects <- function(solution, effects) {
  if (!is.null(effects)) {
    solution$df <- solution$n - length(solution$kept) - effects
  }
  solution
}

merge_nesting <- function(a, b) {
  merge <- function(x, y) {
    if (!is.null(x) && !is.null(y) && all(x == y, na.rm = TRUE)) {
      replace(x, is.na(x), y[is.na(x)])
    }
  }
  list(
    owners = Map(merge, a$owners, b$owners),
    ids = head(union(a$ids, b$ids), most_cr2_clusters + 1),
    weighted = a$weighted
  )
}

affords_cr2 <- function(width, rows, choice) {
  asked <- !is.null(choice$estimator)
  width <= most_spelled_columns &&
    (asked || rows * width^2 <= most_default_cr2_work)
}

absorbed_cluster_covariance <- function(fold, spec, solution, choice) {
  found <- fold(nesting_block, merge_nesting, spec = spec)
  sizes <- absorbed_sizes(spec)
  nested <- is_nested(found, spec)
  few <- length(choice$clusters) == 1 && length(found$ids) <= most_cr2_clusters
  wants_cr2 <- (choice$estimator %||% if (few) "CR2" else "CR1") == "CR2"
  spelled <- !nested | found$weighted
  if (wants_cr2 && (!any(spelled) || solution$exact)) {
    return(cluster_covariance(fold, spec, solution, choice))
  }
  width <- sum(sizes[spelled]) + length(spec$names)
  covariance <- if (wants_cr2 && affords_cr2(width, solution$n, choice)) {
    spelled_cr2(fold, spec, solution, choice, spelled)
  }
  if (!is.null(covariance)) {
    return(covariance)
  }
  effects <- counted_effects(fold, spec, solution$absorbed, which(!nested))
  solution <- counting_effects(solution, effects)
  choice$estimator <- "CR1"
  covariance <- cluster_covariance(fold, spec, solution, choice)
  if (wants_cr2) {
    covariance$remarks <- sentence(
      "These errors are CR1, since CR2 would need a column for each of the %s
       of %s.",
      count_of(sum(sizes[spelled]), "level"),
      and_list(names(spec$absorbed)[spelled])
    )
  }
  covariance
}

# How many parameters the `chosen` factors have. A constant is always counted.
counted_effects <- function(fold, spec, absorbed, chosen) {
  if (length(chosen) == 0) {
    1L
  } else if (length(chosen) == length(spec$absorbed)) {
    absorbed$rank
  } else {
    sizes <- absorbed_sizes(spec)
    counts <- absorbed$counts
    fold(indicator_rank, NULL, sizes, counts, chosen)$rank
  }
}

last_variable <- function(spec) {
  max(unlist(lapply(spec$layout, `[[`, "variables")), 1L)
}

# The spec with indicators for the `spelled` factors before its own columns.
spelled_spec <- function(spec, spelled) {
  sizes <- absorbed_sizes(spec)[spelled]
  indicators <- Map(
    function(variable, size) {
      list(variables = variable, codings = list(seq_len(size)[-1]))
    },
    last_variable(spec) + seq_along(sizes),
    sizes
  )
  added <- all(spelled) + sum(sizes - 1)
  amend_spec(
    spec,
    absorbed = if (!all(spelled)) spec$absorbed[!spelled],
    intercept = all(spelled),
    layout = c(if (all(spelled)) list(constant_term), indicators, spec$layout),
    names = c(rep("(effect)", added), spec$names)
  )
}

spelled_task <- function(block, panel, .task, arguments) {
  indicators <- Map(
    function(codes, size) structure(codes, levels = character(size)),
    block$absorbed,
    absorbed_sizes(panel$spec)
  )
  block <- amend_block(
    block,
    residuals = residual_task(block, panel$spec, panel$solution),
    variables = c(
      head(block$variables, last_variable(panel$spec)),
      indicators[panel$spelled]
    ),
    absorbed = block$absorbed[!panel$spelled]
  )
  do.call(.task, c(list(block), arguments), quote = TRUE)
}

# The slopes come last among the larger model's columns, so its last effects are
# theirs, but for signs. NULL if the two models keep different columns.
spelled_cr2 <- function(fold, spec, solution, choice, spelled) {
  panel <- list(spec = spec, solution = solution, spelled = spelled)
  wide_fold <- function(task, combine, ...) {
    fold(
      spelled_task,
      combine,
      panel = panel,
      .task = task,
      arguments = list(...)
    )
  }
  wide <- spelled_spec(spec, spelled)
  added <- length(wide$names) - length(spec$names)
  larger <- solve_linear(wide_fold, wide, c(numeric(added), solution$means))
  own <- which(larger$kept > added)
  if (!identical(larger$kept[own] - added, solution$kept) || larger$exact) {
    return(NULL)
  }
  signs <- sign(diag(solution$triangle) * diag(larger$triangle)[own])
  covariance <- cluster_covariance(wide_fold, wide, larger, choice)
  covariance$meat <- covariance$meat[own, own, drop = FALSE] * tcrossprod(signs)
  root <- covariance$modes$root[, own, drop = FALSE]
  covariance$modes$root <- root * rep(signs, each = nrow(root))
  blind <- if (!is.null(covariance$blind)) {
    covariance$blind[own, , drop = FALSE] * signs
  }
  if (any(blind^2 > 1e-14)) {
    replace(covariance, "blind", list(blind))
  } else {
    covariance[!names(covariance) %in% c("blind", "notes")]
  }
}
