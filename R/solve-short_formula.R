# Searches for a short ordinary formula: terms are added one at a time, and
# those that later ones make needless are dropped again.

# The terms that a measure offers, as code. Gaps take a typical value.
measure_terms <- function(measure, values) {
  expr <- measure$call
  if (measure$kind == "level") {
    return(list(level_term(measure, values)))
  }
  gaps <- anyNA(values)
  x <- values[is.finite(values)]
  if (length(unique(x)) < 2) {
    return(NULL)
  }
  if (gaps) {
    missing <- call("is.na", expr)
    expr <- call("replace", expr, missing, signif(stats::median(x), 4))
  }
  if (measure$kind == "cycle") {
    angle <- call("*", quote(2 * pi), call("(", expr))
    return(list(call(
      "cbind",
      sin = call("sin", angle),
      cos = call("cos", angle)
    )))
  }
  # Bounded bends would stop the trend of a series.
  bends <- if (measure$reach < 1) {
    bend_terms(expr, x, 7, has_line = FALSE, bounded = TRUE)
  }
  skipped <- c("ramps", if (!is.symbol(measure$call)) "log")
  bends <- Filter(function(bend) !bend$form %in% skipped, bends)
  c(
    line_code(expr),
    if (gaps) missing,
    lapply(bends, `[[`, "expr"),
    if (length(bends) > 0 && has_more_values(x, 2)) {
      as.call(list(quote(stats::poly), expr, 2, raw = TRUE))
    }
  )
}

level_term <- function(measure, values) {
  gaps <- anyNA(values) || max(values) > length(measure$levels)
  if (gaps) call("addNA", call("factor", measure$call)) else measure$call
}

line_code <- function(expr) {
  if (rlang::is_call(expr, formula_operators)) call("I", expr) else expr
}

# A parabola is searched for as one term. Where there is room, it is written as
# a line and a square, and the line may then prove needless.
spelt_out <- function(terms, most) {
  for (k in rev(seq_along(terms))) {
    term <- terms[[k]]
    if (!rlang::is_call(term$expr, "poly")) {
      next
    }
    codes <- c(
      line_code(term$expr[[2]]),
      call("I", call("^", term$expr[[2]], 2))
    )
    wanted <- which(!codes %in% lapply(terms, `[[`, "expr"))
    parts <- lapply(wanted, function(j) {
      list(
        expr = codes[[j]],
        variable = term$variable,
        columns = term$columns[, j, drop = FALSE]
      )
    })
    if (length(terms) - 1 + length(parts) <= most) {
      terms <- append(terms[-k], parts, k - 1)
    }
  }
  terms
}

# The other terms of a number all rise with it.
may_turn <- function(expr) {
  any(c("ns", "poly", "^") %in% all.names(expr))
}

# Whether each of the `terms`, with these first `slopes`, runs against the
# direction that it must keep.
runs_against <- function(terms, slopes) {
  against <- measure_directions(terms) * slopes < 0
  against & !is.na(against)
}

# Each term with its `columns` for the rows of `inputs`, its `variable`, and any
# `direction` that its slope must have.
short_candidates <- function(problem, at) {
  inputs <- lapply(problem$inputs, take_rows, at)
  join_lists(Map(
    function(measure, values) {
      direction <- measure[["direction"]]
      terms <- measure_terms(measure, values[at])
      if (!is.null(direction)) {
        terms <- Filter(Negate(may_turn), terms)
      }
      lapply(terms, function(expr) {
        z <- unless_refused(candidate_columns(
          expr,
          inputs,
          length(at),
          problem$spec
        ))
        if (length(z) > 0 && ncol(z) <= 60 && all(is.finite(z))) {
          z <- sweep(z, 2, colMeans(z))
          list(
            expr = expr,
            variable = measure$variable,
            columns = z,
            direction = if (!rlang::is_call(expr, "is.na")) direction
          )
        }
      })
    },
    problem$measures,
    problem$rows$values
  )) |>
    without_nulls()
}

# Products of a `new` term with others. One comes only beside both of its parts,
# which it `needs`, so it brings along as its `parent` one that is `absent`.
product_candidates <- function(new, others, absent) {
  products <- lapply(others, function(other) {
    expr <- call(":", new$expr, other$expr)
    # The product of a spline is too hard to read.
    readable <- is.null(c(new$needs, other$needs)) &&
      is.null(c(new$direction, other$direction)) &&
      !any(c("ns", "poly") %in% all.names(expr)) &&
      ncol(new$columns) * ncol(other$columns) <= 12
    if (readable && new$variable != other$variable) {
      columns <- product_columns(new$columns, other$columns)
      list(
        expr = expr,
        variable = c(new$variable, other$variable),
        columns = cbind(if (absent) other$columns, columns),
        needs = c(new$expr, other$expr),
        parent = if (absent) other
      )
    }
  })
  without_nulls(products)
}

# The `terms` with a `chosen` one, and the `candidates` that are then left.
with_term <- function(terms, candidates, chosen) {
  parent <- chosen[["parent"]]
  if (!is.null(parent)) {
    chosen$columns <- chosen$columns[,
      -seq_len(ncol(parent$columns)),
      drop = FALSE
    ]
    chosen$parent <- NULL
    found <- with_term(terms, candidates, parent)
    return(with_term(found$terms, found$candidates, chosen))
  }
  is_outdated <- function(candidate) {
    identical(candidate$expr, chosen$expr) ||
      identical(candidate[["parent"]]$expr, chosen$expr) ||
      !is.null(chosen$needs) && setequal(candidate$needs, chosen$needs)
  }
  candidates <- Filter(Negate(is_outdated), candidates)
  plain <- Filter(function(term) is.symbol(term$expr), candidates)
  list(
    terms = c(terms, list(chosen)),
    candidates = c(
      candidates,
      product_candidates(chosen, terms, FALSE),
      product_candidates(chosen, head(plain, 30), TRUE)
    )
  )
}

term_columns <- function(terms, count) {
  do.call(cbind, c(list(rep(1, count)), lapply(terms, `[[`, "columns")))
}

short_ridge <- 1e-7

# The model with these `terms`, fitted to the rows `at` of their columns.
fit_short <- function(terms, rows, at, family, eta) {
  x <- term_columns(terms, length(rows$y))
  own <- take_effect_rows(rows, at)
  x_own <- x[at, , drop = FALSE]
  fit <- reweighted_fit(
    x_own,
    effects_reweighting(own, family),
    eta[at],
    if (is_plain_family(family)) 2 else 4,
    short_ridge
  )
  misses <- fit$z - fit$eta + own$offset
  noise <- sum(fit$w * misses^2) / max(length(at) - ncol(x), 1)
  c(
    fit[c("triangle", "slopes", "w")],
    list(
      terms = terms,
      x = x_own,
      eta = core_multiply(x, fit$slopes) + rows$offset,
      misses = misses,
      noise = if (rows$classes) 1 else max(noise, 1e-300)
    )
  )
}

# What a term must gain in chi-squared: Schwarz's price, and the search's, of
# which a square pays half.
term_price <- function(terms, count, searched) {
  widths <- vapply(terms, function(term) ncol(term$columns), 0L)
  plain <- vapply(terms, function(term) is.symbol(term$expr), NA)
  square <- vapply(
    terms,
    function(term) rlang::is_call(term$expr, c("I", "poly")),
    NA
  )
  widths * log(count) / 1.5 + max(log(searched), 0) * (1 - square / 2) * !plain
}

addition_gains <- function(fit, candidates, at) {
  base <- new_base_fit(fit$x, fit$triangle, fit$w, fit$misses, short_ridge)
  own <- function(term) term$columns[at, , drop = FALSE]
  term_gains(base, candidates, own)$squares / fit$noise
}

# What dropping each term would cost. One that a product needs cannot go.
deletion_costs <- function(fit) {
  covariance <- chol2inv(fit$triangle)
  widths <- vapply(fit$terms, function(term) ncol(term$columns), 0L)
  owned <- split(1 + seq_len(sum(widths)), rep(seq_along(widths), widths))
  needed <- join_lists(lapply(fit$terms, `[[`, "needs"))
  costs <- vapply(
    owned,
    function(j) {
      sum(fit$slopes[j] * solve(covariance[j, j], fit$slopes[j], tol = 0))
    },
    0
  )
  replace(costs / fit$noise, lapply(fit$terms, `[[`, "expr") %in% needed, Inf)
}

select_terms <- function(candidates, rows, at, family, most) {
  centre <- stats::weighted.mean(rows$y[at], rows$weights[at])
  start <- family$linkfun((rows$y + centre) / 2)
  fit <- fit_short(list(), rows, at, family, start)
  price <- function(terms) term_price(terms, length(at), length(candidates))
  # A term or two too many lets a better set replace the first choices.
  while (length(fit$terms) < min(most + 2, 40) && length(candidates) > 0) {
    merits <- addition_gains(fit, candidates, at) - price(candidates)
    best <- which.max(merits)
    if (!isTRUE(merits[best] > 0) || ncol(fit$x) > length(at) / 3) {
      break
    }
    found <- with_term(fit$terms, candidates, candidates[[best]])
    fit <- fit_short(found$terms, rows, at, family, fit$eta)
    candidates <- found$candidates
  }
  pruned <- function(fit) {
    pruned_terms(fit, price, rows, at, family, most)
  }
  fit <- pruned(fit)
  plainer <- spelt_out(fit$terms, most)
  if (identical(plainer, fit$terms)) {
    fit
  } else {
    pruned(fit_short(plainer, rows, at, family, fit$eta))
  }
}

pruned_terms <- function(fit, price, rows, at, family, most) {
  while (length(fit$terms) > 0) {
    merits <- deletion_costs(fit) - price(fit$terms)
    widths <- vapply(fit$terms, function(term) ncol(term$columns), 0L)
    merits[runs_against(
      fit$terms,
      fit$slopes[2 + cumsum(widths) - widths]
    )] <- -Inf
    if (length(fit$terms) <= most && min(merits) > 0) {
      break
    }
    fit <- fit_short(fit$terms[-which.min(merits)], rows, at, family, fit$eta)
  }
  fit
}

# The better of the selections for the response and for its log, from the rows
# `at`, with `predictions` for all the `rows`.
search_short <- function(candidates, rows, at, problem) {
  own <- take_effect_rows(rows, at)
  found <- lapply(c(FALSE, if (problem$may_log) TRUE), function(logged) {
    target <- if (logged) logged_rows(rows) else rows
    fit <- select_terms(
      candidates,
      target,
      at,
      problem$family,
      problem$max_terms
    )
    fit$scale <- response_scale(problem, own, fit$eta[at], logged)
    fit$predictions <- on_response_scale(fit$scale, fit$eta)
    # A log makes a formula harder to use, so it must do clearly better.
    fit$error <- sum(own$weights * (own$y - fit$predictions[at])^2) *
      (1 + 2 * ncol(fit$x) / length(at)) *
      (1 + 0.04 * logged)
    fit
  })
  found[[which.min(field_of(found, "error"))]]
}
