# An axis holds the shapes that one measure's effect is made of. Each shape is a
# column of its `table`, which has a row for each of the `knots` and a last one
# for a missing value. The `plain` columns are those that a linear model would
# have, and the `shapes` run from smooth to wiggly, each with its `order`.

# The rarest levels beyond this many have no effect of their own.
most_levels <- 250

# NULL if the `values` do not vary. A line goes on for `reach` times the range
# beyond the data, and then stops too.
new_axis <- function(values, kind, weights, reach = 0.25) {
  axis <- switch(
    kind,
    level = level_axis(values),
    cycle = cycle_axis(),
    number_axis(values, reach)
  )
  if (is.null(axis)) {
    return(NULL)
  }
  table <- centred_table(axis$table, axis$knots, values, weights)
  gaps <- is.na(values)
  if (any(gaps) && kind != "level") {
    share <- stats::weighted.mean(gaps, weights)
    table <- cbind(table, c(rep(0, length(axis$knots)), 1) - share)
    axis$plain <- c(axis$plain, ncol(table))
    # What else is known counts for more where this is not.
    axis$shapes <- append(axis$shapes, ncol(table), min(length(axis$shapes), 1))
    axis$order <- append(axis$order, 1, min(length(axis$order), 1))
  }
  replace(axis, c("table", "kind", "gaps"), list(table, kind, any(gaps)))
}

measure_axes <- function(measures, rows) {
  Map(
    function(values, measure) {
      new_axis(values, measure$kind, rows$weights, measure$reach)
    },
    rows$values,
    measures
  )
}

# Columns that average 0 over the known `values`, with a row for a missing one.
centred_table <- function(table, knots, values, weights) {
  rows <- which(!is.na(values))
  columns <- core_interpolate(values[rows], knots, rbind(table, 0))
  means <- colSums(weights[rows] * columns) / sum(weights[rows])
  rbind(sweep(table, 2, means), 0)
}

# The axis with a column for each run of bins, which is 1 `from` one `to`
# another. New knots make its edges as sharp as the data can show.
with_runs <- function(axis, from, to) {
  bins <- axis$bins
  starts <- bins$first[from]
  ends <- c(head(bins$last, -1), Inf)[to]
  edges <- c(bins$last[from - 1], starts, ends, bins$first[to + 1])
  knots <- sort(unique(c(axis$knots, edges[is.finite(edges)])))
  axis$table <- cbind(
    core_interpolate(c(knots, NA), axis$knots, axis$table),
    rbind(outer(knots, starts, `>=`) & outer(knots, ends, `<=`), 0)
  )
  replace(axis, "knots", list(knots))
}

# The axis with a column that is 1 at the `values`, which are knots.
with_indicator <- function(axis, values) {
  marked <- axis$knots %in% values
  if (axis$kind == "number") {
    # The outer knots lie beyond the data.
    marked[c(1, length(marked))] <- marked[c(2, length(marked) - 1)]
  }
  replace(axis, "table", list(cbind(axis$table, c(marked, 0))))
}

level_axis <- function(codes) {
  counts <- tabulate(codes)
  common <- head(order(-counts)[seq_len(sum(counts > 0))], most_levels)
  if (length(common) < 2) {
    return(NULL)
  }
  if (length(common) == 2) {
    common <- common[[2]]
  }
  # One knot more stands for any level that comes later.
  knots <- seq_len(length(counts) + 1)
  table <- outer(knots, common, `==`) * 2
  shapes <- head(seq_along(common), 30)
  list(
    knots = as.double(knots),
    table = table,
    plain = seq_along(common),
    shapes = shapes,
    order = pmax(shapes / 2.5, 1),
    unseen = which(c(counts, 0) == 0)
  )
}

# For a phase from 0 to 1.
cycle_axis <- function() {
  knots <- seq(0, 1, length.out = 97)
  turns <- rep(1:12, each = 2)
  table <- sqrt(2) *
    cos(2 * pi * outer(knots, turns) - rep(0:1, each = 97) * pi / 2)
  list(knots = knots, table = table, plain = NULL, shapes = 1:24, order = turns)
}

number_axis <- function(values, reach) {
  x <- sort(values[is.finite(values)])
  if (length(x) == 0) {
    return(NULL)
  }
  x <- tame_values(x)
  span <- x[[length(x)]] - x[[1]]
  if (span == 0) {
    return(if (anyNA(values)) list(knots = x[[1]], table = matrix(0, 1, 0)))
  }
  # Most of the way to their ranks, a long tail is drawn in and still has room
  # to bend.
  distinct <- x[c(TRUE, diff(x) > 0)]
  places <- 0.75 * smooth_ranks(distinct, x) + 0.25 * (distinct - x[[1]]) / span
  wanted <- seq(places[[1]], places[[length(places)]], length.out = 48)
  at <- unique(c(1, findInterval(wanted, places), length(places)))
  if (length(distinct) <= 48) {
    at <- seq_along(distinct)
  }
  knots <- c(x[[1]] - reach * span, distinct[at], x[[length(x)]] + reach * span)
  u <- places[c(1, at, length(places))]
  u <- (u - u[[1]]) / (u[[length(u)]] - u[[1]])
  order <- seq_len(min(length(at) - 1, 32))
  shapes <- sqrt(2) * cos(pi * outer(u, order))
  line <- (knots - mean(x)) / stats::sd(x)
  # The first shape is the line again, but flat beyond the data.
  level <- line[c(2, seq_along(at) + 1, length(at) + 1)]
  list(
    knots = knots,
    table = cbind(line, level, if (length(at) > 2) shapes, deparse.level = 0),
    plain = 1L,
    shapes = c(2L, if (length(at) > 2) order + 2L),
    order = c(1, if (length(at) > 2) pmax(order, 1.3)),
    bins = if (length(distinct) > 3) value_bins(x, distinct)
  )
}

# The share of the sorted `x` below each of the `values`, by Bernstein's smooth
# quantiles. Chance gaps and clumps among few rows would put kinks in every
# shape.
smooth_ranks <- function(values, x) {
  degree <- min(ceiling(sqrt(length(x)) / 2), 50)
  shares <- seq(0, 1, length.out = 101)
  steps <- diff(x[round(seq(1, length(x), length.out = degree + 1))])
  passed <- outer(shares, seq_len(degree), function(p, k) {
    stats::pbinom(k - 1, degree, p, lower.tail = FALSE)
  })
  quantiles <- cummax(passed %*% steps)
  c(core_interpolate(values - x[[1]], quantiles, cbind(c(shares, NA))))
}

# Enough for each day of the year to be a special value.
most_bins <- 400

# The `first` and `last` value of each bin of the sorted `x`. A value that is
# as common as a bin has one to itself.
value_bins <- function(x, distinct) {
  starts <- seq_along(distinct)
  if (length(distinct) > most_bins) {
    ticks <- (findInterval(distinct, x) * (most_bins / 2)) %/% length(x)
    passed <- diff(c(0, ticks))
    starts <- which(c(TRUE, head(passed, -1) > 0) | passed > 1)
  }
  list(
    first = distinct[starts],
    last = distinct[c(starts[-1] - 1, length(distinct))]
  )
}

# Sorted values, with the few that lie far beyond the rest drawn in to its ends.
tame_values <- function(x) {
  few <- max(ceiling(0.005 * length(x)), min(3, length(x) %/% 20)) + 1
  ends <- x[c(few, length(x) + 1 - few)]
  if (ends[[2]] <= ends[[1]]) {
    return(x)
  }
  limits <- range(x[abs(x - mean(ends)) <= 1.5 * diff(ends)])
  pmin(pmax(x, limits[[1]]), limits[[2]])
}
