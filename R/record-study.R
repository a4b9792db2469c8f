# A study is a record's rows, and any new ones, in a form that can be mended.

# What a study is of. This never changes.
study_subject <- list(
  record = "list",
  outcome = "list",
  # The record's algebra with its columns as the study has them.
  design = "list",
  # All the record's rows as plain columns, and the data that they came from.
  whole = "list",
  source = "list",
  # A block of new rows.
  new = "list",
  response = "character",
  numeric_response = "logical",
  # See study_likelihood() and study_columns().
  family = "list",
  limits = "double",
  dispersion = "double",
  has_own_columns = "logical",
  has_own_coefficients = "logical",
  width = "integer"
)

# Which rows it has: each one's place in the record, and in the new block. Fits
# are made from the `sampled` ones, which are this `share` of the record's. The
# others are judged without having a say.
study_rows <- list(
  own = "integer",
  fresh = "integer",
  sampled = "logical",
  share = "double",
  groups = "integer",
  # The rows that why() is asked about, as the worst `among` so many.
  asked = "integer",
  among = c("integer", "double"),
  # See record-absorbed_study.R.
  absorbed = "list",
  effects_offset = "double"
)

# What mending changes: the plain columns, and the model's own.
study_values <- list(
  data = "list",
  predictors = "character",
  numeric = "character",
  leaks = "character",
  columns = "logical",
  x = "double",
  y = "double",
  offset = "double",
  weights = "double",
  logged = "logical",
  # Whether a row is not set aside as faulty, and whether a finding has settled
  # it, filled in its response, or removed it.
  live = "logical",
  settled = "logical",
  imputed = "logical",
  removed = "logical"
)

# What judged() makes of those values.
study_judgement <- list(wild = "logical", reference = "list", cells = "list")

study_fields <- c(study_subject, study_rows, study_values, study_judgement)

amend_study <- function(study, ...) {
  amend_record(study, list(...), study_fields)
}

# Enough rows to see a fault that costs 1% of the error. The time grows with the
# cells, so a wide model has fewer.
most_sampled <- 10000
fewest_sampled <- 3000
most_sampled_cells <- 6e5

# New rows have a say once they are a sample, and not a few picked for their
# misses.
fewest_pooled <- 40

# `new` is a block of rows, and `asked` has places in the record.
new_study <- function(record, data, new = NULL, asked = NULL) {
  count <- population_size(record)
  typical <- typical_rows(record)
  design <- study_design(record)
  by_offset <- has_many_levels(design)
  inputs <- intersect(predictor_inputs(record$spec), names(data))
  size <- min(
    max(most_sampled_cells %/% max(length(inputs), 1), fewest_sampled),
    most_sampled
  )
  size <- if (count > most_sampled) size else count
  sample <- if (by_offset) sampled_groups(design, size, typical)
  sample <- c(
    sample %||% typical[sampled_rows(length(typical), size)],
    record[["population"]]$witnesses
  )
  own <- as.integer(sort(unique(c(sample, asked, extreme_rows(record, data)))))
  fresh <- seq_len(new$rows %||% 0)
  columns <- lapply(data, take_rows, own)
  if (length(fresh) > 0) {
    given <- c(new$inputs, block_data(new))
    columns <- Map(stack_column, columns, given[names(columns)], new$rows)
  }
  pooled <- fresh %in% if (new$rows %||% 0 >= fewest_pooled) thin(new$rows, 5e3)
  unmarked <- logical(length(own) + length(fresh))
  study <- c(
    list(
      record = record,
      outcome = record$outcome,
      design = design,
      whole = data,
      source = source_of(record),
      new = new,
      data = columns,
      own = c(own, rep(NA, length(fresh))),
      fresh = c(rep(NA, length(own)), fresh),
      sampled = c(own %in% sample, pooled),
      share = size / count,
      among = max(count, new$rows),
      weights = study_weights(record, own, new),
      groups = study_groups(record, own, new),
      columns = TRUE,
      settled = unmarked,
      imputed = unmarked,
      removed = unmarked
    ),
    study_variables(record, columns),
    study_likelihood(record$outcome),
    study_columns(record)
  )
  parts <- list(
    block_design(study, take_block_rows(record$block, own), own),
    if (length(fresh) > 0) block_design(study, new)
  )
  x <- do.call(rbind, lapply(parts, `[[`, "x"))
  y <- unlist(lapply(parts, `[[`, "y"))
  study <- amend_study(
    check_record(study, study_fields),
    x = x,
    width = ncol(x),
    y = y,
    offset = unlist(lapply(parts, `[[`, "offset")),
    live = is.finite(y) & study$weights > 0
  )
  if (by_offset) with_effects_offset(study) else study
}

# The plain `predictors`, the `response`, and which of those are `numeric` with
# over two values.
study_variables <- function(record, columns) {
  spec <- record$spec
  plain <- names(Filter(is_plain_column, columns))
  numeric <- names(Filter(is.numeric, columns[plain]))
  response <- spec$uses[[1]]
  predictors <- setdiff(intersect(predictor_inputs(spec), plain), response)
  beside <- c(spec$offsets, spec[["instruments"]]$variables)
  others <- c(unlist(spec$uses[beside]), head(record$candidates, 200))
  numeric_response <- is.null(record$outcome$labels) &&
    length(response) == 1 &&
    response %in% numeric
  varies <- function(name) {
    has_more_values(columns[[name]][!is.na(columns[[name]])], 2)
  }
  measured <- intersect(c(predictors, setdiff(others, response)), numeric)
  list(
    predictors = as.character(predictors),
    response = c(response, spec$response)[[1]],
    numeric_response = numeric_response,
    numeric = as.character(c(
      Filter(varies, measured),
      if (numeric_response) response
    ))
  )
}

# Even spacing could fall in step with a season.
sampled_rows <- function(count, size = most_sampled) {
  if (count <= size) {
    return(seq_len(count))
  }
  with_own_seed(1, sample.int(count, size, useHash = count > 1e5))
}

# The rows that a sample must not miss: the worst, and the ends of each column.
extreme_rows <- function(record, data) {
  if (is_excerpt(record) || record$block$rows <= most_sampled) {
    return(record[["population"]]$ends)
  }
  inputs <- c(predictor_inputs(record$spec), record$spec$uses[[1]])
  columns <- Filter(
    function(x) is.numeric(x) && is_plain_column(x),
    c(.subset(data, intersect(inputs, names(data))), list(record$errors))
  )
  depths <- end_depths(length(columns))
  ends <- function(x, depth) {
    lapply(c(1, -1), function(side) {
      core_largest_values(as.double(x), 1L, side, depth)
    })
  }
  unlist(Map(ends, unname(columns), depths))
}

# One column for the record's rows and then `count` new ones, which get gaps if
# they lack it or have another type.
stack_column <- function(old, new, count) {
  gaps <- take_rows(old, rep(NA_integer_, count))
  if (length(dim(old)) == 2) {
    return(attempt(rbind(old, new %||% gaps)) %||% rbind(old, gaps))
  }
  if (is.null(new) || !is_plain_column(new)) {
    c(old, gaps)
  } else if (is.factor(old) || is.character(old)) {
    values <- c(as.character(old), as.character(new))
    factor(
      values,
      union(levels(old), values),
      exclude = if (!anyNA(levels(old))) NA
    )
  } else if (is.character(new) || is.factor(new)) {
    c(old, gaps)
  } else {
    attempt(c(old, new)) %||% c(old, gaps)
  }
}

study_weights <- function(record, own, new) {
  weights <- record$weights %||% rep(1, record$block$rows)
  fresh <- if (!is.null(new)) {
    new_row_weights(record$fit, new, quiet = TRUE) %||% rep(NA, new$rows)
  }
  c(weights[own], replace(fresh, is.na(fresh), mean(weights)))
}

study_groups <- function(record, own, new) {
  if (!is.null(record$groups)) {
    fresh <- if (!is.null(new)) {
      new_row_groups(record$fit, new) %||% seq_len(new$rows)
    }
    codes <- c(record$groups[own], -as.integer(fresh))
    match(codes, unique(codes))
  }
}

# A `repair` has `rows`, and for them new `values` of some columns, or a new
# `y`. Rows with gaps, or with neither, are set aside. It may `drop` a
# predictor.
mend_study <- function(study, repair) {
  rows <- repair$rows
  study$settled[rows] <- TRUE
  study$removed[rows] <- isTRUE(repair$remove) && !isTRUE(repair$doubted)
  if (!is.null(repair$drop)) {
    return(without_predictor(study, repair$drop))
  }
  if (!is.null(repair[["y"]])) {
    study$y[rows] <- repair$y
    study$imputed[rows] <- TRUE
    return(study)
  }
  if (length(repair$values) == 0 || anyNA(repair$values, recursive = TRUE)) {
    study$live[rows] <- FALSE
  } else {
    design <- changed_design(study, rows, repair$values)
    study$x[rows, ] <- design$x
    study$y[rows] <- design$y
    study$offset[rows] <- replace(design$offset, is.na(design$offset), 0)
    study$live[rows] <- study$live[rows] & is.finite(design$y)
  }
  for (name in names(repair$values)) {
    study$data[[name]][rows] <- repair$values[[name]]
  }
  study
}

without_predictor <- function(study, name) {
  design <- study$design
  owned <- design$solution$kept %in%
    feature_columns(design$spec, "variable")[[name]]
  all <- if (isTRUE(study$columns)) rep(TRUE, study$width) else study$columns
  kept <- all &
    c(!owned, rep(study$has_own_columns, length(all) - length(owned)))
  amend_study(
    study,
    x = study$x[, kept[all], drop = FALSE],
    columns = kept,
    predictors = setdiff(study$predictors, name),
    numeric = setdiff(study$numeric, name)
  )
}

# The rows that fits are made from.
fitting_rows <- function(study) {
  study$sampled & study$live
}

study_row_names <- function(study, rows) {
  names <- as.character(study$record$block$row_names[study$own[rows]])
  fresh <- study$fresh[rows]
  names[!is.na(fresh)] <- study$new$row_names[fresh[!is.na(fresh)]]
  names
}

# The data frame that the fit was given, and where the record's rows are in it.
source_of <- function(record) {
  found <- model_rows(record$fit)
  if (!found$stored) {
    list(
      data = found$data,
      rows = take_rows(found$fitted, record$block$counted)
    )
  }
}

# The study with its rows' `effects_offset` added, their `absorbed` codes, and
# weights that allow for the noise in that offset. Rows of one group now share
# noise, so they are dependent groups.
with_effects_offset <- function(study) {
  record <- study$design
  robust <- robust_effects(record)
  absorbed <- robust$solution$absorbed
  own <- study$own[!is.na(study$own)]
  block <- take_block_rows(record$block, own)
  h <- effect_leverages(robust$block, record$spec, absorbed)[own]
  alone <- h >= core_leverage_one()
  residuals <- block_residuals(block, record$spec, robust$solution)
  offset <- row_effects(block, absorbed$effects) -
    ifelse(alone, 0, residuals * h / (1 - h))
  codes <- block$absorbed
  if (!is.null(study$new)) {
    new <- with_group_codes(study$new, record)
    offset <- c(offset, row_effects(new, absorbed$effects))
    codes <- Map(c, codes, new$absorbed)
  }
  known <- replace(offset, !is.finite(offset), 0)
  shared <- which(!alone)
  groups <- study$groups %||% largest_factor(record, list(absorbed = codes))
  amend_study(
    study,
    live = replace(study$live & is.finite(offset), which(alone), FALSE),
    weights = replace(
      study$weights,
      shared,
      study$weights[shared] * (1 - h[shared])
    ),
    effects_offset = known,
    offset = study$offset + known,
    absorbed = codes,
    groups = match(groups, unique(groups))
  )
}
