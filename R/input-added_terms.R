# The proposer of terms: the forms in which an effect may bend, as code for a
# formula. Every tool that advises a curve draws on these.

# `columns()` spans the term for the rows at hand. One that `holds_line` stands
# in place of the plain term. Its `price`, in log likelihood, is what it must
# gain over a square, which is the plainest.
new_bend <- function(form, expr, columns, holds_line = FALSE, price = 0) {
  list(as.list(environment()))
}

# A term of one column pays this for not being a square.
plainness_price <- 2

# The bends of `expr`, whose values are `x`, plainest first. A single ramp may
# start at each of `ramps` quantiles, and unless the model `has_line`, may end
# there. If `bounded`, logs and splines are flat beyond the data, as ramps are.
bend_terms <- function(expr, x, ramps = 3, has_line = TRUE, bounded = FALSE) {
  force(x)
  known <- as.double(x[is.finite(x)])
  held <- if (bounded) {
    ramp_code(expr, ramp_limits(known, range(known)))
  } else {
    expr
  }
  cuts <- seq_len(ramps) / (ramps + 1)
  single <- function(limits) ramp_bend("ramp", list(limits), expr, x)
  several <- function(cuts) ramp_bend("ramps", ramps_from(known, cuts), expr, x)
  # A pile at either end would put a knot there, which ns() warns of or refuses.
  pile <- max(sum(known == min(known)), sum(known == max(known)))
  spline <- function(df) {
    if (pile * df < length(known) && suits_spline(known, df)) {
      code <- as.call(list(quote(splines::ns), held, df))
      new_bend("spline", code, function() spline_columns(x, df), TRUE)
    }
  }
  bends <- c(
    new_bend("square", call("I", call("^", expr, 2)), function() x^2),
    if (spans_magnitudes(known)) {
      positive <- if (bounded) {
        ramp_code(expr, signif(range(known), 3))
      } else {
        expr
      }
      new_bend(
        "log",
        call("log", positive),
        function() log(x),
        price = plainness_price
      )
    },
    if (ramps > 0 && has_more_values(known, 3)) {
      c(
        join_lists(lapply(ramps_from(known, cuts), single)),
        if (!has_line) {
          join_lists(lapply(ramps_from(known, cuts, ending = TRUE), single))
        },
        several(c(0.2, 0.8)),
        several(c(0.1, 0.35, 0.65, 0.9))
      )
    },
    spline(4),
    # With few rows to each piece, a spline would chase single ones.
    if (length(known) >= 400) spline(8)
  )
  bends[!duplicated(lapply(bends, `[[`, "expr"))]
}

# Two columns that show whether a bend is worth looking for.
cubic_columns <- function(x) {
  z <- standardise(x)
  cbind(z^2, z^2 * z)
}

# Three digits of the range of `x` are enough to read, and rounding outwards
# keeps every row inside.
ramp_limits <- function(x, limits, ends = range(x)) {
  unit <- 10^min(floor(log10(diff(ends))) - 2, 0)
  steps <- round(limits / unit, 6)
  signif(c(floor(steps[[1]]), ceiling(steps[[2]])) * unit, 15)
}

ramp_code <- function(expr, limits) {
  call("pmin", call("pmax", expr, limits[[1]]), limits[[2]])
}

# The limits of ramps that start at each of the `cuts`, which are quantiles, or
# that end there.
ramps_from <- function(x, cuts, ending = FALSE) {
  ends <- range(x)
  knots <- setdiff(stats::quantile(x, cuts, names = FALSE, type = 1), ends)
  lapply(knots, function(knot) {
    ramp_limits(x, replace(ends, 1 + ending, knot), ends)
  })
}

ramp_bend <- function(form, ramps, expr, x) {
  columns <- function() {
    vapply(
      ramps,
      function(at) pmin(pmax(x, at[[1]]), at[[2]]),
      numeric(length(x))
    )
  }
  if (length(ramps) > 0) {
    code <- sum_of_terms(lapply(ramps, ramp_code, expr = expr))
    new_bend(form, code, columns, price = plainness_price + 1)
  }
}

spans_magnitudes <- function(x) {
  min(x) > 0 && max(x) > 3 * min(x)
}

# Whether a column has over `count` distinct values. Its start usually shows.
has_more_values <- function(x, count) {
  length(unique(head(x, 4 * count))) > count || length(unique(x)) > count
}

suits_spline <- function(x, df) {
  length(x) >= 10 * df && has_more_values(x, 2 * df)
}

# Columns that span what splines::ns(x, df) does, or NULL.
spline_columns <- function(x, df) {
  x <- as.double(x)
  if (!suits_spline(x, df)) {
    return(NULL)
  }
  knots <- stats::quantile(x, 0:df / df, names = FALSE)
  if (anyDuplicated(knots)) {
    # Versions of R differ on where tied knots go, and some refuse them.
    attempt(unclass(splines::ns(x, df))[, seq_len(df)])
  } else {
    core_natural_splines(x, knots)
  }
}

standardise <- function(x) {
  x <- as.double(x)
  x <- x - mean(x)
  x / max(sqrt(mean(x^2)), .Machine$double.xmin)
}

# The columns of a term for the rows of `data`, or NULL if it has none.
candidate_columns <- function(expr, data, rows, spec) {
  scope <- environment(spec$terms)
  terms <- terms(stats::as.formula(call("~", expr), scope))
  variables <- as.list(attr(terms, "variables"))[-1]
  labels <- vapply(variables, variable_label, "")
  # A variable of the model keeps the knots and centres that it was fitted with.
  known <- labels %in% names(spec$calls)
  variables[known] <- spec$calls[labels[known]]
  values <- setNames(lapply(variables, evaluate_variable, data, scope), labels)
  levels <- lapply(values, function(x) {
    if (is_categorical(x)) observed_levels(x)
  })
  if (any(lengths(levels) == 1)) {
    return(NULL)
  }
  layout <- model_layout(terms, values, levels, NULL)$layout[-1]
  block <- list(rows = rows, variables = Map(as_core_variable, values, levels))
  z <- core_materialise(design_view(NULL, block, layout = layout))
  z[unlist(lapply(values, rows_where, is.na)), ] <- NA
  z
}
