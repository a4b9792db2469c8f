# A lasso from a source: one pass gives every fold's sums of products.

# The fold of each of a block's rows, by the column, the vector or the count
# given.
stream_fold_ids <- function(block, folds, seed) {
  if (length(folds) == 1 && is.numeric(folds)) {
    return(with_own_seed((seed + block$place$number) %% .Machine$integer.max, {
      (random_folds(folds, block$rows) + sample.int(folds, 1)) %% folds
    }))
  }
  if (is.null(block$fold_ids) && is.null(block$place$before)) {
    abort(
      "argument",
      "The source's rows have no order for a vector of {.arg folds} to follow.",
      i = "Name a column, as in {.code folds = ~fold}."
    )
  }
  ids <- block$fold_ids %||% folds[block$place$before + block$row_names]
  check_fold_ids(ids, fewest = 1)
  ids
}

stream_sums <- function(block, spec, shift, folds, seed) {
  groups <- if (!is.null(folds)) {
    code_groups(stream_fold_ids(block, folds, seed))
  }
  block <- amend_block(block, folds = as.integer(groups$codes))
  keys <- as.character(groups$keys %||% "all")
  list(
    sums = setNames(block_sums(block, spec, shift, length(keys)), keys),
    rows = as.double(block$rows),
    offset = offset_factor(block)
  )
}

merge_stream_sums <- function(a, b) {
  for (key in names(b$sums)) {
    a$sums[[key]] <- (a$sums[[key]] %||% 0) + b$sums[[key]]
  }
  list(
    sums = a$sums,
    rows = a$rows + b$rows,
    offset = combine_present(core_merge_factors, a$offset, b$offset)
  )
}

lasso_streamed <- function(source, request, na_action, settings, folds) {
  if (!is.null(settings$family)) {
    abort(
      "streamed",
      "The {settings$family$family} lasso needs the rows in memory, because it
       reads them hundreds of times.",
      i = "Collect the rows or a sample of them. {.fn fit_glm} and the Gaussian
           lasso can read a source."
    )
  }
  extras <- list()
  seed <- NULL
  if (inherits(folds, "formula")) {
    extras[["(folds)"]] <- folds[[length(folds)]]
    folds <- "column"
  } else if (length(folds) == 1) {
    check_number(folds, 2, 1000, whole = TRUE)
    seed <- sample.int(1e9, 1)
  }
  hold_source(source)
  stream <- open_stream(source, request, na_action, settings$contrasts, extras)
  spec <- lasso_spec(stream$spec, stream$frame$values, settings)
  check_memory(
    8 * length(spec$names)^2 * (6 + 2 * if (is.null(seed)) 1 else folds),
    describe_width(tabulate(spec$assign), labels(spec$terms)),
    width_advice
  )
  fold <- stream_fold(stream, spec)
  shift <- lasso_shift(spec, sample_block(stream, spec))
  totals <- fold(
    stream_sums,
    merge_stream_sums,
    spec = spec,
    shift = shift,
    folds = folds,
    seed = seed
  )
  if (length(folds) > 1 && length(folds) != stream$state$checksum[[1]]) {
    abort(
      "argument",
      "{.arg folds} has {length(folds)} values for {stream$state$checksum[[1]]}
       rows."
    )
  }
  if (!is.null(folds)) {
    check_fold_ids(names(totals$sums))
  }
  weights <- vapply(totals$sums, `[[`, 0, 1, USE.NAMES = FALSE)
  list(
    spec = settled_spec(stream, spec),
    n = as_count(totals$rows),
    offset = totals$offset,
    data = list(
      intercept = spec$intercept,
      shift = shift,
      sums = unname(totals$sums)
    ),
    fold_weights = weights,
    subproduct_means = subproduct_means(
      list(spec = spec, solution = list(total_weight = sum(weights))),
      fold
    ),
    fields = list(
      omitted = stream$state$omitted,
      transient = new_transient(stream = stream)
    )
  )
}
