# Some rows of a column are a fixed multiple of what they should be.

find_units <- function(study) {
  names <- Filter(
    function(name) study$cells$shapes[[name]]$varies,
    study$numeric
  )
  proposals <- c(
    precision_proposals(study, names),
    split_proposals(study, names),
    voted_proposal(study, names)
  )
  proposals <- proposals[order(-field_of(proposals, "merit"))]
  # A clump of one value is a category, and not a measurement.
  varied <- function(proposal) {
    x <- study$data[[proposal$name]][proposal$rows]
    max(tabulate(match(x, x))) <=
      (0.7 + 0.2 * is_far(proposal$factor)) * length(x)
  }
  proposals <- Filter(varied, proposals)
  # A wide model's fits are dear, and the clearest proposals come first.
  tried <- head(proposals, if (ncol(study$x) > 100) 2 else 4)
  found <- lapply(tried, confirm_units, study)
  found <- without_nulls(found)
  if (length(found) > 0) {
    best <- found[[which.max(field_of(found, "merit"))]]
    list(units_finding(study, best))
  }
}

rescaled <- function(study, name, rows, factor) {
  values <- list(study$data[[name]][rows] / factor)
  list(rows = rows, values = setNames(values, name))
}

# Settles a proposal's rows and factor against the mended study, and says with
# what `certainty` the rows are told from the rest. NULL if too little is left.
settle_proposal <- function(proposal, study, open) {
  name <- proposal$name
  rows <- proposal$rows
  factor <- proposal$factor
  given <- cell_values(study)
  for (pass in 1:2) {
    mended <- judged(mend_study(study, rescaled(study, name, rows, factor)))
    gain_to <- function(divisor) {
      values <- given[open, , drop = FALSE]
      values[, name] <- values[, name] / divisor
      repair_gains(mended, open, values)$total
    }
    if (is.null(proposal$marks)) {
      few <- rows[thin(length(rows), 60)]
      factor <- best_factor(mended, name, few, given, factor)
    }
    odds <- pmin(gain_to(factor) - pmax(gain_to(1), -1e3), 1e3) -
      log(factor) +
      stats::qlogis(length(rows) / length(study$y)) +
      (proposal$marks[open] %||% 0)
    rows <- open[which(odds > 0)]
    certainty <- mean(stats::plogis(odds[which(odds > 0)]))
    slight <- abs(log(factor)) < log(1.4)
    if (any(length(rows) < fewest_in_units, slight, certainty < 0.7)) {
      return(NULL)
    }
    if (setequal(rows, proposal$rows)) {
      break
    }
  }
  list(name = name, rows = rows, factor = factor, certainty = certainty)
}

# A proposal stands if the data are far more likely once it is mended, and for a
# predictor, if the response agrees.
confirm_units <- function(proposal, study) {
  name <- proposal$name
  x <- as.double(study$data[[name]])
  open <- which(is.finite(x) & x != 0 & !study$settled)
  found <- settle_proposal(proposal, study, open)
  if (is.null(found)) {
    return(NULL)
  }
  inside <- seq_along(x) %in% found$rows
  rule <- describing_rule(study, inside, c(name, study$response))
  if (!is.null(rule)) {
    found$rule <- rule$rule
    inside <- rule_rows(rule$rule, study$data, length(x))
    found$rows <- intersect(which(inside), open)
  }
  rows <- found$rows
  mended <- judged(mend_study(study, rescaled(study, name, rows, found$factor)))
  at <- which(fitting_rows(study) & mended$live | seq_along(x) %in% rows)
  gains <- row_costs(study, name, at) - row_costs(mended, name, at)
  gains <- colSums(gains, na.rm = TRUE)
  picked <- length(c(rule, proposal$marks)) > 0
  choice <- if (picked) 5 else choice_cost(length(rows), length(at) + 1)
  found$merit <- sum(gains) - length(rows) * log(found$factor) - choice
  if (!is.null(proposal$marks)) {
    likely <- isTRUE(found$merit > -5)
    found$merit <- found$merit + sum(proposal$marks[rows])
    return(if (likely) found)
  }
  if (units_agree(study, mended, found, rule$name, gains[["response"]], at)) {
    found
  }
}

units_agree <- function(study, mended, found, picker, gain, at) {
  stands <- all(
    found$merit > 8,
    is_customary_factor(found$factor) | length(found$rows) >= 10,
    found$certainty > 0.8 | !is.null(found$rule)
  )
  isTRUE(stands) &&
    if (found$name == study$response) {
      response_agrees(study, mended, found, picker)
    } else {
      predictor_agrees(study, mended, found, gain, at)
    }
}

# No effect is as large as a factor of about ten.
is_far <- function(factor) {
  abs(log(factor)) > log(9)
}

# A step along a predictor, the `picker` of the rows, is that one's effect.
response_agrees <- function(study, mended, found, picker) {
  is_far(found$factor) ||
    !any(picker %in% study$cells$predictors) && multiplies(study, mended, found)
}

# `gain` is the response's part of the merit, in the `rows` that were judged.
predictor_agrees <- function(study, mended, found, gain, rows) {
  clumps <- found$merit - gain
  # Two clumps that a customary factor joins exactly are proof enough, unless a
  # column tells them apart: then they may be two kinds of thing.
  exact <- clumps > 2 * length(found$rows) && (is.null(found$rule) || gain > 6)
  if (
    all(
      exact | is_far(found$factor),
      is_customary_factor(found$factor),
      found$certainty > if (exact) 0.95 else 0.98,
      gain > -8
    )
  ) {
    return(TRUE)
  }
  split <- is_customary_factor(found$factor) && clumps > length(found$rows) / 2
  gain > (if (split) 8 else 6 + length(found$rows) / 4) &&
    (clumps > 5 ||
      clumps + gain_beside_curve(study, mended, found$name, rows) > 8)
}

# A factor can also fold one end of a bent effect onto the other. So unless the
# column itself shows two clumps, the response must gain where the effect may
# bend.
gain_beside_curve <- function(study, mended, name, rows) {
  cost <- function(study) {
    study$x <- cbind(study$x, spline_columns(study$data[[name]], 4))
    fit <- reference_fit(study, study$cells$wild)
    response_costs(study, fit, rows)$cost
  }
  sum(cost(study) - cost(mended), na.rm = TRUE)
}

# The likeliest factor near `factor`. A customary one wins unless it fits
# clearly worse.
best_factor <- function(mended, name, rows, given, factor) {
  customary <- unname(c(unit_factors, 1 / unit_factors))
  customary <- customary[abs(log(customary / factor)) < 0.7]
  factors <- c(customary, signif(factor * exp(-8:8 / 20), 3))
  values <- given[rep(rows, length(factors)), , drop = FALSE]
  values[, name] <- values[, name] / rep(factors, each = length(rows))
  # Gains are measured from the cells as they stand, which none of these may be.
  mended$data[[name]][rows] <- mended$data[[name]][rows] * (1 + 1e-12)
  gains <- repair_gains(mended, rep(rows, length(factors)), values)$total
  totals <- colSums(matrix(pmax(gains, -50), length(rows))) -
    length(rows) * log(factors)
  round_number <- abs(log10(factors) - round(log10(factors))) < 1e-9
  bonus <- (2 + length(rows) / 20) * (factors %in% customary) + 2 * round_number
  factors[[which.max(totals + bonus)]]
}

# Whether a factor suits the rows better than a shift. If a column picks them
# out, a shift is that column's effect, and so the likelier story.
multiplies <- function(study, mended, found) {
  rows <- found$rows
  fit <- mended$reference
  shift <- stats::median(study$y[rows] - fit$predictions[rows], na.rm = TRUE)
  design <- list(
    x = study$x[rows, , drop = FALSE],
    y = study$y[rows] - shift,
    offset = study$offset[rows]
  )
  shifted <- response_costs(mended, fit, rows, design)$cost -
    response_slope(study, study$data[[found$name]][rows])
  scaled <- row_costs(mended, found$name, rows)[, "response"] +
    log(found$factor)
  margin <- sum(shifted - scaled, na.rm = TRUE)
  if (is.null(found$rule)) {
    margin > if (is_customary_factor(found$factor)) -2 else 3
  } else {
    margin > 3 &&
      (is_customary_factor(found$factor) || margin > length(rows) / 2)
  }
}
