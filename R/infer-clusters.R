# One-way and two-way cluster-robust covariances.

# With more clusters CR2 changes little, and its cost grows with their number.
most_cr2_clusters <- 500

#' @rdname covariances
#' @export
clustered <- function(clusters, type = "CR2") {
  if (!inherits(clusters, "formula") || length(clusters) != 2) {
    abort(
      "argument",
      "{.arg clusters} must be a formula that names columns, like
       {.code ~ school}."
    )
  }
  choice <- cluster_choice(clusters)
  two_way <- length(choice$clusters) == 2
  choice$estimator <- if (two_way && missing(type)) {
    "CR1"
  } else {
    check_choice(type, c("CR2", "CR1"))
  }
  if (two_way && choice$estimator == "CR2") {
    abort(
      "argument",
      "CR2 is defined for one cluster column only.",
      i = "Use {.code type = \"CR1\"} for two."
    )
  }
  structure(choice, class = "whylm_vcov")
}

# Without an `estimator`, the number of clusters decides.
cluster_choice <- function(formula) {
  bar <- after_bar(call("~", call("|", 1, formula[[2]])))
  ways <- crossed_variables(attempt(terms(bar, keep.order = TRUE)))
  if (!length(ways) %in% 1:2) {
    abort(
      "argument",
      "{.arg vcov} must name one or two cluster columns, like
       {.code ~ firm} or {.code ~ firm + year}.",
      i = "For their combinations, write {.code ~ firm^year}."
    )
  }
  # A separator that no label holds keeps every combination apart.
  exprs <- lapply(ways, function(way) {
    if (length(way) == 1) {
      way[[1]]
    } else {
      as.call(c(quote(paste), way, sep = "\r"))
    }
  })
  single <- lengths(ways) == 1
  names(exprs)[single] <- vapply(exprs[single], variable_label, "")
  list(type = "cluster", clusters = exprs, env = environment(formula))
}

repair_meat <- function(meat, solution) {
  root <- solution$root
  if (all(rowSums(core_multiply(root, meat) * root) >= 0)) {
    return(list(meat = meat))
  }
  spectrum <- eigen(meat, symmetric = TRUE)
  note <- paste0(
    "Two-way clustering gave a negative variance. It was repaired by setting ",
    count_of(sum(spectrum$values < 0), "negative eigenvalue"),
    " of the covariance to zero, which widens the intervals."
  )
  warn("covariance", "{note}")
  scale <- rep(sqrt(pmax(spectrum$values, 0)), each = nrow(meat))
  list(meat = core_outer_gram(spectrum$vectors * scale), notes = note)
}

# Up to this many clusters get CR2.
most_condensed <- function(choice) {
  switch(
    choice$estimator %||% "either",
    CR1 = 0,
    CR2 = Inf,
    if (length(choice$clusters) == 1) most_cr2_clusters else 0
  )
}

cluster_covariance <- function(fold, spec, solution, choice) {
  most <- most_condensed(choice)
  totals <- fold(
    cluster_block,
    function(a, b) merge_clusters(a, b, most),
    spec = spec,
    solution = solution,
    most_condensed = most
  )
  totals_covariance(totals, fold, spec, solution, choice)
}

# Only a singular covariance needs the `fold` again.
totals_covariance <- function(totals, fold, spec, solution, choice) {
  names <- names(choice$clusters)
  counts <- vapply(totals[seq_along(names)], cluster_count, 0)
  for (name in names[counts < 2]) {
    abort(
      "covariance",
      "{.var {name}} has only one cluster in the fitted rows.",
      i = "Clustered errors need several. Use {.code vcov = \"HC3\"} if the rows
           are independent."
    )
  }
  is_cr2 <- counts[[1]] <= most_condensed(choice)
  c(
    list(
      label = paste0(
        if (is_cr2) "CR2" else "CR1",
        ", clustered by ",
        and_list(paste0(names, " (", count_of(counts, "cluster"), ")"))
      ),
      df = min(counts) - 1
    ),
    if (solution$exact) {
      NULL
    } else if (is_cr2) {
      cr2_covariance(totals[[1]], solution, names)
    } else {
      cr1_covariance(totals, fold, spec, solution, names)
    }
  )
}

cr1_covariance <- function(totals, fold, spec, solution, names) {
  meats <- Map(
    function(total, sign) {
      count <- cluster_count(total)
      scale <- sign * count / (count - 1) * (solution$n - 1) / solution$df
      scale * core_cluster_meat(total$scores, solution$triangle)
    },
    totals,
    c(1, 1, -1)[seq_along(totals)]
  )
  meat <- Reduce(`+`, meats)
  two_way <- length(names) == 2
  covariance <- if (two_way) repair_meat(meat, solution) else list(meat = meat)
  for (way in seq_along(names)) {
    blind <- blind_clusters(fold, spec, solution, way, meats[[way]])
    if (!is.null(blind)) {
      covariance$blind <- cbind(covariance$blind, blind$directions)
      covariance$notes <- c(
        covariance$notes,
        describe_blind_clusters(names[[way]], blind$keys)
      )
    }
  }
  covariance
}

# Codes for the way of clustering that has the fewest clusters.
coarsest_clusters <- function(clusters) {
  codes <- lapply(clusters, function(ids) as.integer(code_groups(ids)$codes))
  codes[[which.min(vapply(codes, max, 0))]]
}
