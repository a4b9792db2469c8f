# Which of several classes are taken for which.

# The weight of each true class, by row, that is given each predicted class.
confusion_counts <- function(y, probabilities, weights = NULL) {
  count <- ncol(probabilities)
  cells <- y + count * (max.col(probabilities, "first") - 1)
  counts <- matrix(0, count, count)
  counts[sort(unique(cells))] <- rowsum(weights %||% rep(1, length(y)), cells)
  counts
}

# The positions of the true class and the predicted one, or NA.
commonest_mistake <- function(confusion) {
  diag(confusion) <- 0
  at <- as.double(arrayInd(which.max(confusion), dim(confusion)))
  replace(at, max(confusion) == 0, NA)
}

describe_confusion <- function(confusion, labels) {
  diag(confusion) <- 0
  pair <- commonest_mistake(confusion + t(confusion))
  if (!anyNA(pair)) {
    sentence(
      "The classes most confused are %s, with %s of the mistakes.",
      and_list(as.character(labels[sort(pair)])),
      format_percent(sum(confusion[pair, pair]) / sum(confusion))
    )
  }
}
