# Slices for several classes. Each class is searched against the rest, with its
# share of the error rate.

# Where one class is too likely another is too unlikely. So a slice repeats one
# of another class if it has this share of its rows there.
same_slice <- 0.75

#' @export
outcome_slices.whylm_categories <- function(record, block, data, settings) {
  classes <- searched_classes(record)
  settings$alpha <- settings$alpha / length(classes)
  found <- lapply(classes, function(k) {
    outcome_slices(
      class_record(record, k),
      one_class_block(block, k),
      data,
      settings
    )
  })
  table <- do.call(rbind, lapply(found, as.data.frame))
  position <- rep(classes, vapply(found, nrow, 0L))
  table$p_adjusted <- pmin(table$p_adjusted * length(classes), 1)
  rows <- sliced_rows(record, block, data)
  sets <- lapply(table$rule, function(rule) {
    rule_rows(rule, rows$data, length(rows$y)) & !is.na(rows$y)
  })
  # The smallest p-values tie, at the limit of the bootstrap.
  sizes <- abs(table$mean_error) * sqrt(table$n)
  ranked <- order(table$kind, table$p_adjusted, -sizes)
  kept <- distinct_sets(sets, position, ranked)
  labels <- as.character(record$outcome$labels)
  rivals <- vapply(
    kept,
    function(j) rival_class(rows, sets[[j]], position[[j]], table$kind[[j]]),
    0L
  )
  table$of <- sprintf("probability of %s", labels[position])
  slice_table(
    c(
      table[kept, ],
      list(class = labels[position[kept]], confused_with = labels[rivals])
    ),
    attr(found[[1]], "rows"),
    c(class_notes(found, labels[classes]), describe_unsearched(record))
  )
}

sliced_rows <- function(record, block, data) {
  if (is.null(block)) {
    return(list(
      y = record$block$y,
      probabilities = record$probabilities,
      data = record_data(record, data)
    ))
  }
  list(
    y = block$y,
    probabilities = block$probabilities,
    data = block_data(amend_block(block, data = data %||% block$data))
  )
}

# Those of the `ranked` sets that repeat no earlier one of the other `classes`.
distinct_sets <- function(sets, classes, ranked) {
  kept <- integer()
  for (j in ranked) {
    others <- sets[kept[classes[kept] != classes[[j]]]]
    shared <- vapply(others, function(set) mean(set[sets[[j]]]), 0)
    kept <- c(kept, if (all(shared < same_slice)) j)
  }
  kept
}

# The class that takes up the bias of class `k` in some rows, or in hard rows
# the one that it is most mixed up with.
rival_class <- function(rows, inside, k, kind) {
  probabilities <- rows$probabilities[inside, , drop = FALSE]
  truth <- outer(rows$y[inside], seq_len(ncol(probabilities)), `==`)
  scores <- if (kind == "biased") {
    bias <- colSums(truth - probabilities)
    -sign(bias[[k]]) * bias
  } else {
    mixed <- crossprod(truth, probabilities)
    mixed[k, ] + mixed[, k]
  }
  unname(which.max(replace(scores, k, NA)))
}

# What all the classes' searches note is said once, and the rest by class.
class_notes <- function(found, labels) {
  notes <- lapply(found, attr, "notes")
  shared <- Reduce(intersect, notes)
  own <- Map(
    function(notes, label) {
      overall <- grep("^Over all rows", setdiff(notes, shared), value = TRUE)
      sprintf("Class %s: o%s", label, substring(overall, 2))
    },
    notes,
    labels
  )
  c(shared, head(unlist(own), 3))
}
