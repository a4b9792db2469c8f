# Which of a source's rows and columns to gather for a fit, and what to call
# them.

# A wide table has a smaller sample, to bound the memory.
smallest_sample <- 20000
most_gathered_cells <- 6e6
most_unused_columns <- 200

# A window for repeats has about this many rows.
window_size <- 15000

# Small groups are sampled whole, and others so that they have this many rows.
rows_per_group <- 25

excerpt_plan <- function(fit, stream, size) {
  spec <- fit$spec
  unused <- setdiff(stream$source$names, c(stream$columns, ""))
  unused <- head(unused[order(!is_key_name(unused))], most_unused_columns)
  beside <- readable_columns(stream, unused)
  width <- length(stream$columns) + length(beside)
  size <- min(max(most_gathered_cells %/% width, smallest_sample), size)
  rate <- min(size / nobs(fit), 1)
  own <- intersect(c(spec$uses[[1]], predictor_inputs(spec)), stream$columns)
  measured <- Filter(is_plain_number, stream$sample[own])
  list(
    columns = stream$columns,
    beside = beside,
    measured = names(measured),
    predict = frame_predictor(fit),
    classes = !is.null(spec$categories %||% spec$classes),
    rates = c(fitted = rate, dropped = min(rate, size / fit$omitted)),
    groups = group_plan(spec, nobs(fit), rate),
    window = if (rate < 1) window_plan(measured, nobs(fit))
  )
}

# With too many groups for each to have some rows, only some groups are sampled.
group_plan <- function(spec, count, rate) {
  sizes <- field_of(spec$absorbed, "size", 0L)
  levels <- max(sizes, 0)
  share <- max(rate * count / rows_per_group / levels, rate)
  list(
    sizes = sizes,
    within = rate / share,
    shares = if (share < 1) {
      with_own_seed(1, (stats::runif(levels) < share) * rate / share)
    }
  )
}

# An extreme row is judged beside others of its group, which a second pass
# finds.
gather_with_groups <- function(stream, plan) {
  found <- gather_excerpt(stream, plan)
  shares <- plan$groups$shares
  if (is.null(shares)) {
    return(found)
  }
  plan$groups$shares[found$marks$group[found$marks$end]] <- plan$groups$within
  found <- gather_excerpt(stream, plan)
  beside <- shares[found$marks$group] %in% 0
  found$marks$sampled <- found$marks$sampled & !beside
  found
}

# The middle of the most varied column, as the stream's first rows show it.
window_plan <- function(measured, count) {
  values <- lapply(measured, function(x) sort(rounded(x)))
  name <- names(which.max(lengths(lapply(values, unique))))
  if (length(name) > 0) {
    x <- values[[name]]
    list(
      column = name,
      centre = typical_value(x),
      radius = stats::IQR(x) * window_size / count
    )
  }
}

# Rows are named by a column that tells them apart. Failing that, a file's are
# numbered, and a database's, which have no order, are named by their values.
row_naming <- function(fit, data, marks) {
  used <- c(fit$spec$uses[[1]], predictor_inputs(fit$spec))
  is_id <- function(name) {
    x <- unused_by_value(data[[name]])
    # A copy of a row has the same name.
    may_be_id(x, name, source_size(fit)) &&
      sum(duplicated(x)) == sum(duplicated(data[c(name, head(used, 2))]))
  }
  plain <- names(Filter(is_plain_column, data))
  unused <- setdiff(plain, used)
  id <- Find(is_id, unused[order(!is_key_name(unused))])
  if (!is.null(id)) {
    return(list(columns = id, id = TRUE))
  }
  numbered <- !anyNA(marks$place) && !isTRUE(transient(fit)$stream$source$table)
  list(columns = if (!numbered) head(intersect(used, plain), 2), id = FALSE)
}

# Labels, or whole numbers that are named as a key or could count the rows.
may_be_id <- function(x, name, size) {
  if (!is_label(x) || anyNA(x) || is_time(x)) {
    return(FALSE)
  }
  is_key_name(name) || is_categorical(x) || diff(range(as.double(x))) < 3 * size
}

source_size <- function(fit) {
  transient(fit)$stream$state$checksum[[1]]
}
