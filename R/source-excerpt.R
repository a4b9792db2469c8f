# An excerpt of a source, from one pass: a random sample of its rows, and those
# that a sample must not miss.
#
# A `plan` has the stream's `columns` and those to read `beside` them, of which
# some are `measured`; `predict(frame)`, which gives a block with residuals;
# whether its response has `classes`; the `rates` at which fitted and dropped
# rows are sampled; the `sizes` of any absorbed `groups`, and their own
# `shares`; and a `window`.

# A table has `columns`, and `marks` for the same rows: each one's `chunk`, its
# `row` in that, its `place` in the source if that is known, its `error`, and
# its `group`. `kinds` has codes for its levels, and for its gaps.
table_rows <- function(table, rows) {
  lapply(table, lapply, take_rows, rows)
}

table_size <- function(table) {
  length(table$marks$row)
}

# A column that the model does not use is lost if its type changes.
join_tables <- function(a, b) {
  names <- setNames(nm = intersect(names(a$columns), names(b$columns)))
  columns <- lapply(names, function(name) {
    x <- a$columns[[name]]
    y <- b$columns[[name]]
    if (rlang::is_bare_double(x) && rlang::is_bare_double(y) && !is.matrix(x)) {
      c(x, y)
    } else {
      unless_refused(join_column(x, y, name))
    }
  })
  list(
    columns = without_nulls(columns),
    marks = Map(c, a$marks, b$marks),
    kinds = Map(c, a$kinds, b$kinds)
  )
}

# A pile holds tables of falling sizes, so that no row is copied often.
add_to_pile <- function(pile, table) {
  while (
    length(pile) > 0 &&
      table_size(pile[[length(pile)]]) <= 2 * table_size(table)
  ) {
    table <- join_tables(pile[[length(pile)]], table)
    pile[[length(pile)]] <- NULL
  }
  c(pile, list(table))
}

# A factor with more levels than this is sampled by groups, and not level by
# level.
most_witnessed_groups <- 1000

chunk_table <- function(frame, plan) {
  chunk <- frame$chunk
  rows <- nrow(chunk)
  inputs <- chunk_inputs(chunk, plan$columns)
  others <- .subset(chunk, intersect(plan$beside, names(chunk)))
  block <- plan$predict(frame)
  padded <- function(x) {
    if (block$rows == rows) x else replace(rep(NA, rows), block$row_names, x)
  }
  labels <- c(
    Filter(is.factor, block$variables),
    if (plan$classes) list(block$y),
    block$absorbed[plan$groups$sizes <= most_witnessed_groups]
  )
  gaps <- if (length(frame$na_action) > 0) {
    gap_kinds(inputs, dropped_rows(frame))
  }
  list(
    columns = c(inputs, Filter(is_plain_column, others)),
    marks = list(
      row = seq_len(rows),
      error = padded(weigh_by_root(block$residuals, block$weights)),
      group = if (!is.null(plan$groups$shares)) {
        padded(block$absorbed[[which.max(plan$groups$sizes)]])
      }
    ),
    kinds = c(lapply(lapply(unname(labels), as.double), padded), list(gaps)),
    fitted = block$row_names
  )
}

# For each of the `dropped` rows, the first column that it lacks.
gap_kinds <- function(inputs, dropped) {
  kinds <- rep(NA_real_, NROW(inputs[[1]]))
  for (j in rev(seq_along(inputs))) {
    kinds[dropped[rows_where(take_rows(inputs[[j]], dropped), is.na)]] <- j
  }
  kinds
}

# The first row of each kind.
witness_rows <- function(kinds) {
  firsts <- lapply(kinds, function(x) which(!duplicated(x) & !is.na(x)))
  sort(unique(unlist(firsts)))
}

# The `rows` at the ends of the errors and of each measured column, among those
# that were `fitted`, and those columns' `sums` and counts.
table_ends <- function(table, plan, fitted = NULL) {
  columns <- c(table$columns[plan$measured], list(table$marks$error))
  depths <- end_depths(length(columns))
  ends <- Map(
    function(x, depth) {
      core_column_ends(as.double(take_rows(rounded(x), fitted)), depth)
    },
    columns,
    depths
  )
  rows <- unique(unlist(lapply(ends, `[[`, "rows"), use.names = FALSE))
  list(
    rows = sort(take_rows(fitted %||% seq_len(table_size(table)), rows)),
    sums = vapply(ends[plan$measured], `[[`, c(0, 0), "sums")
  )
}

# Each of the `rows` is drawn at the `rate`.
drawn_rows <- function(rows, rate) {
  if (rate >= 1) {
    return(rows)
  }
  count <- stats::rbinom(1, length(rows), rate)
  rows[sort(sample.int(
    length(rows),
    count,
    useHash = count < length(rows) / 4
  ))]
}

# Where `groups` are favoured, each has a share of its own rows drawn.
drawn_groups <- function(rows, table, shares) {
  shares <- shares[table$marks$group[rows]]
  open <- which(shares > 0)
  rows[open[stats::runif(length(open)) < shares[open]]]
}

excerpt_task <- function(frame, plan) {
  table <- chunk_table(frame, plan)
  fitted <- table$fitted
  dropped <- dropped_rows(frame)
  place <- frame$place
  take <- function(rows) {
    filled <- function(x) take_rows(x, rows) %||% rep(NA_real_, length(rows))
    rows <- as.integer(rows)
    list(
      columns = lapply(table$columns, take_rows, rows),
      marks = c(
        lapply(table$marks, filled),
        list(
          chunk = rep(place$number, length(rows)),
          place = (place$before %||% NA) + rows
        )
      ),
      kinds = lapply(table$kinds, filled)
    )
  }
  sampled <- with_own_seed(place$number, {
    c(
      if (is.null(plan$groups$shares)) {
        drawn_rows(fitted, plan$rates[["fitted"]])
      } else {
        drawn_groups(fitted, table, plan$groups$shares)
      },
      drawn_rows(dropped, plan$rates[["dropped"]])
    )
  })
  some <- if (length(fitted) < table_size(table)) fitted
  ends <- table_ends(table, plan, some)
  near <- window_rows(table, plan$window, some)
  list(
    sample = list(take(sampled)),
    ends = take(ends$rows),
    witnesses = take(witness_rows(table$kinds)),
    window = if (length(near) <= most_in_window) list(take(near)),
    sums = ends$sums + dropped_sums(table, plan, dropped)
  )
}

dropped_sums <- function(table, plan, dropped) {
  if (length(dropped) == 0) 0 else table_ends(table, plan, dropped)$sums
}

# A window holds all the rows whose value of one `column` is near a `centre`,
# and so holds their copies. It is given up if ties make it too large.
most_in_window <- 60000

window_rows <- function(table, window, fitted) {
  if (is.null(window)) {
    return(integer())
  }
  x <- take_rows(rounded(table$columns[[window$column]]), fitted)
  near <- which(abs(x - window$centre) <= window$radius)
  if (is.null(fitted)) near else fitted[near]
}

merge_excerpts <- function(a, b, plan) {
  ends <- join_tables(a$ends, b$ends)
  witnesses <- join_tables(a$witnesses, b$witnesses)
  near <- sum(vapply(c(a$window, b$window), table_size, 0))
  open <- !is.null(a$window) && !is.null(b$window) && near <= most_in_window
  list(
    sample = Reduce(add_to_pile, b$sample, a$sample),
    ends = table_rows(ends, table_ends(ends, plan)$rows),
    witnesses = table_rows(witnesses, witness_rows(witnesses$kinds) %||% 0L),
    window = if (open) Reduce(add_to_pile, b$window, a$window),
    sums = a$sums + b$sums
  )
}

# The excerpt's `data`, in the source's order; the `marks` of those rows, which
# say too if each is `sampled`, a `witness` of its level or at an `end`; the
# rows of the `window`; and the `sums` and counts of the measured columns.
gather_excerpt <- function(stream, plan) {
  found <- fold_chunks(
    stream,
    plan$beside,
    excerpt_task,
    function(a, b) merge_excerpts(a, b, plan),
    plan = plan
  )
  parts <- list(
    sampled = Reduce(join_tables, found$sample),
    witness = found$witnesses,
    end = found$ends
  )
  key <- function(table) table$marks$chunk * 2^31 + table$marks$row
  table <- Reduce(join_tables, parts)
  table <- table_rows(table, match(sort(unique(key(table))), key(table)))
  roles <- lapply(parts, function(part) key(table) %in% key(part))
  list(
    data = new_data_frame(table$columns),
    marks = c(table$marks, roles),
    window = Reduce(join_tables, found$window),
    sums = found$sums
  )
}

# Those of the `wanted` columns that the source can give, and a tool can use.
readable_columns <- function(stream, wanted) {
  first <- function(names) {
    unless_refused(stream$source$head(c(stream$columns, names)))
  }
  rows <- if (length(wanted) > 0) first(wanted)
  if (is.null(rows)) {
    wanted <- Filter(function(name) !is.null(first(name)), wanted)
    rows <- if (length(wanted) > 0) first(wanted)
  }
  Filter(function(name) is_plain_column(rows[[name]]), wanted)
}
