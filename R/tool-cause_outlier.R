# A few values lie far outside the rest, and no repair accounts for them. This
# is an observation: it names no cause, and invents no value.

# A gap counts below these Bonferroni bounds. The searches overlap, and one in a
# predictor must hold on two scales, so sound data passes far less often.
outlier_bounds <- c(response = 0.04, predictors = 0.12)

# No row nearer than this, in robust standard deviations, is far out.
least_outlier_z <- c(residual = 5.5, value = 3.5)

# The share of rows that count as remote, and the level for far ones among them.
remote_share <- 0.01
remote_level <- 1e-4

# A bend shows in this many rows before its end, by this share of the miss
# there.
bend_rows <- 3
bend_share <- 0.3

find_outliers <- function(study) {
  predictors <- setdiff(study$numeric, study$response)
  findings <- lapply(predictors, far_values, study, length(predictors))
  findings <- without_nulls(c(findings, lone_values(study)))
  taken <- unlist(lapply(findings, `[[`, "rows"))
  c(list(far_residuals(study, taken)), findings)
}

# Up to a quarter of a small table may be outliers, and 1% of a large one.
most_outliers <- function(count) {
  as.integer(min(count %/% 4, max(10, count %/% 100)))
}

# The rows beyond a gap at either end. It must hold on each of the `scales`, the
# columns of a matrix, and lie beyond `least` on one.
beyond_gaps <- function(study, scales, most, bound, least = -Inf) {
  rows <- which(is.finite(rowSums(scales)))
  unlist(lapply(c(-1, 1), function(side) {
    x <- side * scales[rows, , drop = FALSE]
    top <- top_positions(x[, 1], most)
    # Each count of distinct values gets its share of the bound.
    counts <- cumsum(!duplicated(x[top, 1]))
    open <- rowSums(x[top, , drop = FALSE] > least) > 0
    for (j in seq_len(ncol(x))) {
      p <- if (any(open)) core_gap_p_values(x[, j], length(top)) else 1
      open <- open & 2 * p * counts * sum(1 / seq_len(most)) < bound
    }
    if (any(open)) {
      open <- open &
        beyond_reach(study, x[, 1], study$sampled[rows], length(top))
    }
    rows[head(top, max(which(open), 0))]
  }))
}

# A skewed column has far values only until it is seen in logs.
far_values <- function(name, study, looks) {
  column <- match(name, study$numeric)
  scales <- core_column_scales(study$cells$scorer, column)
  scales[is.na(study$own) | study$removed, ] <- NA
  most <- min(most_outliers(nrow(scales)), max(nrow(scales) %/% 10, 1))
  rows <- sort(beyond_gaps(
    study,
    scales,
    most,
    outlier_bounds[["predictors"]] / looks,
    least_outlier_z[["value"]]
  ))
  x <- study$data[[name]]
  inside <- setdiff(which(!is.na(study$own)), rows)
  rows <- rows[!study$settled[rows] | study$imputed[rows]]
  if (length(rows) == 0) {
    return(NULL)
  }
  rest <- format_values(range(x[inside], finite = TRUE))
  others <- sentence("its other values run from %s to %s", rest[[1]], rest[[2]])
  outlier_finding(
    study,
    name,
    rows,
    sentence(
      "%s is %s in %s, and %s.",
      name,
      and_list(vapply(
        split(x[rows], x[rows] > stats::median(x[inside], TRUE)),
        describe_span,
        ""
      )),
      describe_rows(study, rows),
      others
    ),
    sentence("%s = %s is far out: %s.", name, format_values(x[rows]), others)
  )
}

describe_span <- function(x) {
  paste(unique(format_values(range(x))), collapse = " to ")
}

# A measurement that is the same in all rows but one, which so decides its
# slope. An indicator of one row is meant to.
lone_values <- function(study) {
  numbers <- Filter(is.numeric, study$data[study$predictors])
  own <- !is.na(study$own)
  lapply(setdiff(names(numbers), study$numeric), function(name) {
    x <- numbers[[name]]
    usual <- stats::median(x[own])
    row <- which(own & x != usual)
    if (length(row) == 1 && usual != 0 && abs(x[row] - usual) != 1) {
      said <- sentence(
        "%s is %s in %s and %s in all the others, so that one row decides its
         slope.",
        name,
        format_values(x[row]),
        describe_rows(study, row),
        format_values(usual)
      )
      outlier_finding(study, name, row, said, said)
    }
  })
}

# A row must be far out both in the model's own residuals and by the scorer,
# which lets the response be skewed and follow its row in other ways. It must
# lie beyond a gap in either, or in its pull on the fit.
far_residuals <- function(study, taken) {
  UseMethod("far_residuals", study$outcome)
}

#' @export
far_residuals.whylm_classes <- function(study, taken) {
  NULL
}

#' @export
far_residuals.whylm_outcome <- function(study, taken) {
  fit <- study$reference
  # A filled gap accounts for its row's residual.
  filled <- cell_values(
    study,
    intersect(gap_indicators(study$record$fit), names(study$data))
  )
  judged <- study$live & !study$imputed & !fit$alone & rowSums(filled) %in% 0
  beyond <- function(x) {
    bound <- outlier_bounds[["response"]] / 3
    beyond_gaps(
      study,
      cbind(replace(x, !judged, NA)),
      most_outliers(sum(judged)),
      bound
    )
  }
  scored <- if (study$numeric_response) {
    study$cells$z[, study$response]
  } else {
    fit$z
  }
  rows <- beyond(scored)
  # Many far rows together can capture the reference.
  if (any(fit$w[rows] > 0)) {
    fit <- reference_fit(study, replace(study$wild, rows, TRUE))
  }
  z <- raw_misses(study, study$y, fit$held, study$weights)
  z <- z / residual_size(z[fit$counted], study$y[fit$counted], study$family)
  leverages <- replace(fit$variances * study$weights, !judged, NA)
  sizes <- abs(z) * (abs(scored) > least_outlier_z[["value"]])
  rows <- c(
    rows,
    beyond(z),
    beyond(z * sqrt(leverages)),
    far_and_remote(pmin(sizes, abs(scored)), leverages)
  )
  rows <- sort(setdiff(rows, which(study$settled)))
  rows <- rows[which(sizes[rows] > least_outlier_z[["residual"]])]
  rows <- setdiff(rows, ends_of_bends(study, replace(z, !judged, NA), rows))
  # A far predictor accounts for its own row's residual.
  if (all(rows %in% taken)) {
    return(NULL)
  }
  name <- study$record$spec$response
  said <- sentence(
    "%s is %s where a robust fit predicts %s, a residual of %s standard
     deviations.",
    name,
    format_values(study$y[rows]),
    format_values(fit$predictions[rows]),
    format_number(abs(z[rows]), 2)
  )
  worst <- top_positions(abs(z[rows]), 1)
  evidence <- if (length(rows) == 1) {
    sentence("In %s, %s", describe_rows(study, rows), said)
  } else {
    sentence(
      "The residuals of %s lie far beyond the rest. In %s, %s",
      describe_rows(study, rows),
      describe_rows(study, rows[[worst]]),
      said[[worst]]
    )
  }
  outlier_finding(study, study$response, rows, evidence, said)
}

# A robust fit settles on a value that most rows share, such as zero. Their
# small residuals then say nothing of how far the others may lie.
residual_size <- function(misses, y, family) {
  others <- y != stats::median(y)
  is_pile <- mean(others) < 0.5 && sum(others) > most_outliers(length(y))
  max(
    robust_sd(misses),
    if (is_pile) robust_sd(misses[others]),
    least_spread(family)
  )
}

# Those of the `rows` that run up to one end of a predictor, if the next few
# already miss in the same way.
ends_of_bends <- function(study, z, rows) {
  end_of <- function(x) {
    ordered <- top_positions(replace(x, is.na(z), NA), length(rows) + bend_rows)
    end <- ordered[cumprod(ordered %in% rows) == 1]
    inner <- head(setdiff(ordered, end), bend_rows)
    lean <- stats::median(z[inner]) * mean(sign(z[end]))
    if (isTRUE(lean > bend_share * min(abs(z[end]), Inf))) end
  }
  columns <- study$data[intersect(study$numeric, study$predictors)]
  unlist(lapply(columns, function(x) c(end_of(x), end_of(-x))))
}

# Whether a finding is of outlying residuals that the `model`'s new curves
# predict well, though those were found without them.
is_on_curve <- function(finding, model) {
  study <- model$study
  bends <- field_of(model$findings, "cause", "") %in% c("curve", "interaction")
  is_residual <- finding$cause == "outlier" &&
    identical(finding$variable, study$response)
  if (!is_residual || !any(bends)) {
    return(FALSE)
  }
  z <- raw_misses(study, study$y, model$fit$held, study$weights)
  rows <- fitting_rows(study)
  size <- residual_size(z[rows], study$y[rows], study$family)
  isTRUE(all(abs(z[finding$rows]) < least_outlier_z[["value"]] * size))
}

# However heavy the noise, its largest values fall on any rows alike. So it is
# no accident if several fall among the few with most leverage.
far_and_remote <- function(sizes, leverages) {
  far <- which(sizes > least_outlier_z[["residual"]] & !is.na(leverages))
  ranks <- match(far, top_positions(leverages))
  rising <- order(ranks)
  shares <- ranks[rising] / sum(!is.na(leverages))
  p <- stats::pbinom(
    seq_along(far) - 1,
    length(far),
    shares,
    lower.tail = FALSE
  )
  clear <- p < remote_level & shares < remote_share & seq_along(far) > 1
  far[head(rising, max(which(clear), 0))]
}

outlier_finding <- function(study, name, rows, evidence, said) {
  shared <- if (length(rows) >= 3) {
    inside <- seq_along(study$y) %in% rows
    describing_rule(study, inside, c(name, study$response))
  }
  new_finding(
    "outlier",
    name,
    rows,
    paste(
      c(
        evidence,
        if (length(rows) >= 3 && all(diff(study$own[rows]) %in% 1)) {
          "They form a run, so something may have changed for that stretch."
        },
        if (isTRUE(shared$overlap == 1)) {
          sentence("These are just the rows with %s.", shared$rule)
        },
        describe_fit_without(study, rows)
      ),
      collapse = " "
    ),
    said = said,
    repair = list(rows = rows, remove = TRUE, doubted = TRUE),
    plot = column_picture(name, rows)
  )
}
