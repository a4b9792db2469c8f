# What a pass keeps of each cluster. For CR2 its rows are condensed to no more
# than it has columns: those of [X, e], and then of [WX, We] if there are
# weights. Weights that are inverse variances instead standardise the rows of
# [X, e].

# Each cluster's total score, for each way of clustering and for their crossing.
# Up to `most_condensed` clusters also keep the condensed rows that CR2 needs.
cluster_block <- function(block, spec, solution, most_condensed) {
  groups <- lapply(block$clusters, code_groups)
  if (length(groups[[1]]$keys) <= most_condensed) {
    rows <- condense_clusters(block, spec, solution, groups[[1]]$codes)
    return(list(list(
      keys = list(groups[[1]]$keys),
      scores = do.call(rbind, lapply(rows, condensed_score, solution)),
      rows = rows
    )))
  }
  view <- kept_view(spec, block, solution)
  scores <- weigh(residual_task(block, spec, solution), block$weights)
  cluster_totals(groups, function(codes) core_group_sums(view, codes, scores))
}

# `sum_by(codes)` gives the scores of the groups that have those codes.
cluster_totals <- function(groups, sum_by) {
  totals <- lapply(groups, function(group) {
    list(keys = list(group$keys), scores = sum_by(group$codes))
  })
  if (length(groups) == 2) {
    codes <- lapply(groups, function(group) as.integer(group$codes))
    cells <- code_pairs(codes[[1]], codes[[2]])
    totals[[3]] <- list(
      keys = Map(
        function(group, code) group$keys[code[cells$first]],
        groups,
        codes
      ),
      scores = sum_by(cells$codes)
    )
  }
  totals
}

cluster_count <- function(total) {
  length(total$keys[[1]])
}

# Codes for the distinct pairs of two codes, and the first row that has each.
code_pairs <- function(a, b) {
  pairs <- a + (b - 1) * as.double(max(a))
  first <- which(!duplicated(pairs))
  list(codes = match(pairs, pairs[first]), first = first)
}

merge_clusters <- function(a, b, most_condensed = 0) {
  Map(
    function(one, other) {
      keys <- Map(c, one$keys, other$keys)
      codes <- lapply(keys, function(key) code_groups(key)$codes)
      cells <- code_pairs(codes[[1]], codes[[length(codes)]])
      summed <- setdiff(names(one), c("keys", "rows"))
      merged <- Map(
        function(x, y) core_group_sums(rbind(x, y), cells$codes, NULL),
        one[summed],
        other[summed]
      )
      merged$keys <- lapply(keys, `[`, cells$first)
      if (length(cells$first) <= most_condensed) {
        parts <- unname(split(c(one$rows, other$rows), cells$codes))
        merged$rows <- lapply(parts, merge_condensed)
      }
      merged
    },
    a,
    b
  )
}

condense_clusters <- function(block, spec, solution, codes) {
  kept <- solution$kept
  width <- (length(kept) + 1) * (1 + !is.null(block$weights))
  check_memory(
    6 * 8 * width * sum(pmin(tabulate(codes), width)),
    "The CR2 covariance",
    "Use `vcov = clustered(..., type = \"CR1\")`, or fewer columns."
  )
  view <- response_view(
    spec,
    block,
    kept,
    c(solution$shift[kept], 0),
    target = residual_task(block, spec, solution)
  )
  core_condense_groups(
    less_effects(view, block, solution$absorbed$tables, kept),
    codes,
    block$weights,
    isTRUE(block$inverse_variances)
  )
}

merge_condensed <- function(parts) {
  rows <- do.call(rbind, parts)
  used <- which(colSums(rows != 0) > 0)
  if (nrow(rows) <= length(used)) {
    return(rows)
  }
  merged <- matrix(0, length(used), ncol(rows))
  merged[, used] <- core_factorise(rows[, used, drop = FALSE], NULL)
  merged
}

condensed_score <- function(rows, solution) {
  crossprod(rows[, ncol(rows)], rows[, seq_along(solution$kept), drop = FALSE])
}
