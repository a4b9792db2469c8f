# One conclusion under audit: a coefficient, and whether it survives.

# The name of the coefficient that `effect` stands for.
effect_coefficient <- function(model, effect) {
  if (is.null(model[["covariance"]]) || is_selected(model)) {
    abort(
      "argument",
      "{.arg effect} needs a model whose coefficients have tests.",
      i = "Fit the terms that you chose with {.fn fit_ols} or {.fn fit_glm}."
    )
  }
  if (!rlang::is_string(effect)) {
    abort("argument", "{.arg effect} must be the name of one predictor.")
  }
  names <- names(model$coefficients)
  features <- feature_columns(model$spec, "variable")[[effect]]
  # In an interaction, the predictor's own coefficient is still the one meant.
  plain <- effect %in% c(unquote(labels(model$spec$terms)), names)
  own <- if (!plain && length(features) == 1) {
    model$spec$names[[features]]
  } else {
    effect
  }
  name <- if (own %in% names) {
    own
  } else {
    effect_in(model, coefficient_of_term(model, own))
  }
  row <- effect_row(model, name)
  if (is.null(row)) {
    abort(
      "not_estimable",
      "The coefficient of {.var {effect}} has no finite estimate.",
      i = "Print the fit to see why."
    )
  }
  name
}

# These findings give a coefficient on another scale, or of another quantity.
rescaling_causes <- c("family", "scale", "zeros", "capped")

# The effect's `estimate`, `conf_low` and `conf_high` with each of the `repairs`
# alone, and how far that `moves` it, in standard errors.
mended_effects <- function(model, repairs, data, name) {
  before <- effect_row(model, name)
  rows <- lapply(repairs, function(repair) {
    row <- if (can_mend(repair, model)) {
      other <- unless_refused(mended_model(
        model,
        list(repair),
        data,
        repair$fill
      ))
      if (!is.null(other)) effect_row(other, name)
    } else {
      before
    }
    row %||% lapply(before, `*`, NA)
  })
  field <- function(name) field_of(rows, name)
  moves <- pmax(
    abs(field("lower") - before$lower),
    abs(field("upper") - before$upper)
  ) /
    before$std_error
  rescaled <- field_of(repairs, "cause", "") %in% rescaling_causes
  moves[rescaled] <- abs(field("statistic") - before$statistic)[rescaled]
  list(
    estimate = field("estimate"),
    conf_low = field("lower"),
    conf_high = field("upper"),
    moves = moves
  )
}

most_flipping_rows <- 200

# The fewest rows found whose deletion changes the effect's `sign`, and its
# `significance`. Each has its `rows` and the `estimate` and `p_value` of a
# refit, or is NULL.
effect_flips <- function(inquiry) {
  record <- inquiry$record
  j <- inquiry$effect
  before <- table_row(coefficient_table(record$fit, 0.95), j)
  most <- min(max(record$block$rows %/% 2, 1), most_flipping_rows)
  targets <- coefficient_targets(record, record$spec$names[[j]])
  changes <- -inquiry$loadings *
    inquiry$residuals /
    pmax(1 - record$leverages, 1e-8)
  search <- function(gap, done) {
    tried <- 0
    for (reach in c(0.01, seq(0.2, 1.2, 0.1), 1.4, 1.7, 2)) {
      rows <- deletion_set(record, changes, 1L, targets, most, gap * reach)$rows
      after <- if (length(rows) > tried) row_without(record, j, rows)
      if (isTRUE(done(after))) {
        return(fewest_of(
          record,
          j,
          rows[order(-abs(changes[rows]))],
          tried,
          done
        ))
      }
      if (is.null(rows)) {
        break
      }
      tried <- max(tried, length(rows))
    }
  }
  near_end <- if (before$estimate > 0) before$lower else before$upper
  list(
    sign = search(-before$estimate, function(row) {
      row$estimate * before$estimate < 0
    }),
    significance = if (is.finite(near_end)) {
      search(-near_end, function(row) {
        (row$p_value < 0.05) != (before$p_value < 0.05)
      })
    },
    most = most
  )
}

# The shortest start of `rows` that is `done`, by bisection from `fewest`.
fewest_of <- function(record, j, rows, fewest, done) {
  most <- length(rows)
  while (most - fewest > 1) {
    middle <- (most + fewest) %/% 2
    if (isTRUE(done(row_without(record, j, head(rows, middle))))) {
      most <- middle
    } else {
      fewest <- middle
    }
  }
  rows <- sort(head(rows, most))
  c(
    list(rows = as.character(record$block$row_names[rows])),
    row_without(record, j, rows)[c("estimate", "p_value")]
  )
}

# How strong an unmeasured confounder must be to remove the `estimate`, and its
# `significance`. Without a link that is Cinelli and Hazlett's share of residual
# variance, and with one VanderWeele and Ding's risk ratio.
confounder_strength <- function(inquiry, row) {
  record <- inquiry$record
  near_end <- max(abs(row$estimate) - (row$upper - row$lower) / 2, 0)
  biases <- c(estimate = abs(row$estimate), significance = near_end)
  link <- record$outcome$link
  if (is.null(link)) {
    f <- biases / sqrt(sum(inquiry$loadings^2) * record$sse)
    return(list(share = (sqrt(f^4 + 4 * f^2) - f^2) / 2))
  }
  if (!link %in% c("log", "logit")) {
    return(NULL)
  }
  x <- core_materialise(design_view(record$spec, record$block, inquiry$effect))
  step <- if (has_more_values(x, 2)) stats::sd(x) else diff(range(x))
  # The root of an odds ratio is near the risk ratio of a common outcome.
  rate <- record$model$problem$outcomes$mean
  ratios <- exp(biases * step / if (link == "logit" && rate > 0.15) 2 else 1)
  list(
    ratio = ratios + sqrt(ratios * (ratios - 1)),
    per_sd = has_more_values(x, 2)
  )
}

# What audit() keeps of the effect. `found` is its table.
effect_verdict <- function(model, name, found, inquiry, data) {
  row <- effect_row(model, name)
  is_whole <- !is.null(inquiry) &&
    is.null(model_parts(model)) &&
    !any(c("confounded", "influential") %in% unsuited_causes(model))
  # Its errors are those that a statistician would report, if they are in doubt.
  vcov <- Filter(
    function(x) !is.null(x[["settings"]]) && "vcov" %in% names(x$settings),
    found$repairs[found$sure]
  )
  if (is_whole && length(vcov) > 0) {
    inquiry <- mended_inquiry(inquiry, vcov) %||% inquiry
  }
  verdict <- c(list(name = unquote(name)), row)
  if (is_whole) {
    own <- effect_row(inquiry$model, name)
    verdict$mended <- !isTRUE(all.equal(own, row))
    verdict$strength <- confounder_strength(inquiry, own)
    verdict$flips <- if (is.null(record_trials(inquiry$record))) {
      effect_flips(inquiry)
    }
    verdict$significant <- isTRUE(own$p_value < 0.05)
  }
  # A term in the effect's own variable leaves it no single coefficient.
  features <- feature_columns(model$spec, "variable")
  own <- Filter(function(j) any(endsWith(name, model$spec$names[j])), features)
  verdict$redefined <- found$kind == "prediction" &
    vapply(
      found$repairs,
      function(repair) {
        any(all.vars(str2lang(repair[["formula"]] %||% "1")) %in% names(own))
      },
      NA
    )
  verdict$gaps <- describe_effect_gaps(model, found$cause)
  verdict
}

# Dropping this share of the rows for gaps may bias an effect.
most_dropped_share <- 0.05

describe_effect_gaps <- function(model, causes) {
  model <- whole_fit(model)
  dropped <- model[["omitted"]] %||% length(model[["na.action"]])
  filled <- length(gap_indicators(model)) > 0
  what <- if (filled) {
    "Gaps were filled with typical values, which biases coefficients"
  } else if (
    dropped > most_dropped_share * (nobs(model) + dropped) ||
      "missing rows" %in% causes
  ) {
    sentence(
      "%s were dropped for gaps, and may differ from the rest",
      count_of(dropped, "row")
    )
  } else if ("missing code" %in% causes) {
    "Mending a code drops its rows, which may differ from the rest"
  }
  if (!is.null(what)) {
    paste0(
      what,
      ". To report this effect, use multiple imputation, as in mice."
    )
  }
}
