# Slices that a sample of a source showed, measured on all of its rows.

# For each of the `rules`, the sums inside it and then outside: of rows,
# weights, truths, errors and squared errors. With several classes, each rule
# concerns one of the `classes`.
slice_sums <- function(frame, predict, rules, classes) {
  block <- predict(frame)
  weights <- block$weights %||% rep(1, block$rows)
  sums <- Map(
    function(rule, class) {
      y <- if (is.na(class)) block$y else as.double(block$y == class)
      errors <- y -
        if (is.na(class)) block$prediction else block$probabilities[, class]
      known <- is.finite(errors)
      inside <- rule_rows(rule, frame$chunk, nrow(frame$chunk))[block$row_names]
      values <- cbind(1, weights * cbind(1, y, errors, errors^2))
      c(
        colSums(values[known & inside, , drop = FALSE]),
        colSums(values[known & !inside, , drop = FALSE])
      )
    },
    rules,
    classes
  )
  do.call(rbind, unname(sums))
}

# `slices` are those of the `model`, which may be of a sample.
measured_slices <- function(slices, model) {
  origin <- origin_of(model)
  if (is.null(origin$excerpt)) {
    return(slices)
  }
  table <- as.list(as.data.frame(slices))
  if (nrow(slices) > 0) {
    whole <- origin$whole
    sums <- fold_chunks(
      origin$stream,
      intersect(
        all.vars(str2expression(table$rule)),
        origin$stream$source$names
      ),
      slice_sums,
      `+`,
      predict = frame_predictor(whole),
      rules = table$rule,
      classes = match(table[["class"]] %||% NA, levels(whole$spec$categories))
    )
    means <- unname(sums[, 3:5, drop = FALSE] / sums[, 2])
    table$n <- as_count(unname(sums[, 1]))
    table$net_error <- table$net_error + means[, 2] - table$mean_error
    table$mean_error <- means[, 2]
    table$rmse <- sqrt(means[, 3])
    table$rmse_elsewhere <- unname(sqrt(sums[, 10] / sums[, 7]))
    if (!is.null(table[["observed"]])) {
      table$observed <- means[, 1]
      table$predicted <- means[, 1] - means[, 2]
    }
  }
  note <- sentence(
    "The search and its p-values rest on a random sample of %s.%s",
    count_of(attr(slices, "rows"), "row"),
    if (nrow(slices) > 0) " Each slice was then measured on all the rows."
  )
  failing_slices(slice_table(
    table,
    origin$population$size,
    c(attr(slices, "notes"), note)
  ))
}
