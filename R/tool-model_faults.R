# Faults of the model, on the mended data. The remedy with most merit is applied
# before the next is sought, so one fault is not found again under other names.

# The chance of a false alarm that each cause is allowed.
model_fault_level <- 0.005

# A smaller share of the held-out error is not worth a term.
least_gain <- 0.004

# Nor is a further finding that is slight beside those already made: it must
# gain a tenth of what they do, or this much.
ample_gain <- 0.025

# A finding's p-value allows for the search among this many causes too.
causes_searched <- 5

# mend() adds a term unasked only below this p-value.
sure_term_level <- 1e-4

# A slice says where the model fails, and a term says why. So a term wins if it
# does this share as much.
slice_discount <- 0.8

#' @export
find_model_faults.whylm_outcome <- function(study, step = function() NULL) {
  fit <- plain_fit(study)
  spare <- spare_columns(study)
  search <- remedy_search(study, fit, spare)
  findings <- list()
  for (turn in seq_len(most_remedies)) {
    step()
    search <- searched_once(search, study, fit, findings)
    best <- search$best
    if (is.null(best)) {
      break
    }
    findings <- with_remedy(findings, best, study, fit, spare)
    study <- best$mended
    fit <- best$refit
  }
  list(
    findings = unname(findings),
    study = study,
    fit = fit,
    withheld = attr(spare, "withheld")
  )
}

# What a search keeps between its turns. It is one of so many `searches`.
remedy_search <- function(study, fit, spare, searches = 1) {
  suited <- names(suited_causes(study))
  effects <- if ("interaction" %in% suited) main_effects(study)
  slices <- slice_columns(study, spare)
  standing <- c(
    omitted_remedies(spare),
    time_remedies(study, spare),
    if ("curve" %in% suited) curve_remedies(study, fit)
  )
  standing <- within_remedies(study, fit, standing)
  # The forms of one column overlap, so together they count as two tests at
  # most.
  forms <- table(
    field_of(standing, "cause", ""),
    field_of(standing, "variable", "")
  )
  list(
    spare = spare,
    effects = effects,
    slices = slices,
    standing = standing,
    tried = rowSums(pmin(forms, 2)),
    searches = searches
  )
}

# The search after one more turn, with its `best` remedy if any passes.
searched_once <- function(search, study, fit, findings) {
  searched <- c(
    event_remedies(study, fit, search$spare),
    interaction_remedies(search$effects, fit),
    subgroup_remedies(study, fit, search$slices)
  )
  searched <- within_remedies(study, fit, searched)
  standing <- search$standing
  candidates <- screen_remedies(study, fit, c(standing, searched))
  merits <- vapply(candidates, function(scored) scored$merit %||% -Inf, 0)
  kept <- sort(head(order(-merits[seq_along(standing)]), 50))
  search["standing"] <- list(standing[kept])
  candidates <- without_nulls(c(candidates, list(scored_log(study, fit))))
  unsuited <- unsuited_causes(study$record$model)
  candidates <- Filter(function(x) !x$remedy$cause %in% unsuited, candidates)
  pairs <- sum(field_of(searched, "cause", "") == "interaction")
  tried <- c(search$tried, interaction = pairs)
  tests <- function(cause) search$searches * max(tried[cause], 1, na.rm = TRUE)
  search["best"] <- list(best_remedy(study, fit, candidates, tests, findings))
  search
}

discounted_merits <- function(candidates) {
  sliced <- vapply(
    candidates,
    function(scored) scored$remedy$cause == "subgroup",
    NA
  )
  merits <- field_of(candidates, "merit")
  as.double(ifelse(sliced, pmin(merits, slice_discount * merits), merits))
}

# The scored remedy with most merit, of those that pass their test and are worth
# adding to the `findings`. `tests(cause)` counts the remedies of a cause.
best_remedy <- function(study, fit, candidates, tests, findings) {
  merits <- discounted_merits(candidates)
  for (scored in head(candidates[order(-merits)], 8)) {
    if (scored$merit < -scored$rank) {
      next
    }
    remedy <- scored$remedy
    if (is.null(scored[["basis"]])) {
      scored <- try_remedy(study, fit, remedy)
    }
    looks <- remedy$looks * tests(remedy$cause)
    p <- if (!is.null(scored)) looks * remedy_p_value(study, fit, scored)
    if (!is.null(scored$second_p) && !isTRUE(p < model_fault_level)) {
      p <- looks * scored$second_p()
    }
    if (isTRUE(p < model_fault_level)) {
      scored <- applied_remedy(study, fit, c(scored, p = p))
      if (isTRUE(scored$gain > worthwhile_gain(remedy, findings))) {
        return(scored)
      }
    }
  }
}

worthwhile_gain <- function(remedy, findings) {
  if (remedy$cause == "scale") {
    return(0)
  }
  if (finding_key(remedy) %in% names(findings)) {
    return(least_gain)
  }
  gained <- 1 - prod(1 - field_of(findings, "gain"))
  min(max(gained / 10, least_gain), ample_gain)
}

finding_key <- function(remedy) {
  paste(remedy$cause, paste(remedy$variable, collapse = ":"))
}

# A second remedy for the same cause and column joins the first one's finding.
with_remedy <- function(findings, scored, study, fit, spare) {
  remedy <- scored$remedy
  key <- finding_key(remedy)
  earlier <- findings[[key]]
  before <- held_predictions(study, fit)
  shift <- held_predictions(scored$mended, scored$refit) - before
  y <- if (isTRUE(study$logged)) exp(study$y) else study$y
  errors <- replace(y - before, !study$live, NA)
  total <- shift + (earlier$shift %||% 0)
  rule <- if (is.null(earlier)) remedy$rule
  rows <- if (is.null(rule)) {
    # The rows whose predictions it moves by a good part of the usual miss.
    which(
      abs(total) >=
        min(
          0.5 * stats::sd(errors, na.rm = TRUE),
          stats::quantile(abs(total[study$live]), 0.9, na.rm = TRUE)
        ) &
        study$live
    )
  } else {
    which(rule_rows(rule, study$data, length(y)))
  }
  says <- if (is.function(remedy$says)) remedy$says() else remedy$says
  statement <- join_sentences(earlier$statement, squish(says))
  terms <- c(earlier$terms, list(remedy[c("code", "replaces")]))
  findings[[key]] <- new_finding(
    remedy$cause,
    remedy$variable,
    rows,
    paste(c(statement, describe_timing(study, spare, terms)), collapse = " "),
    statement = statement,
    p = earlier$p %||% (scored$p * causes_searched),
    rule = rule,
    sure = is_sure_remedy(remedy, scored$p) &&
      all(field_of(findings, "sure", NA)),
    terms = terms,
    formula = if (remedy$cause == "scale") remedy$code,
    shift = total,
    gain = 1 - (1 - scored$gain) * (1 - (earlier$gain %||% 0)),
    plot = earlier$plot %||% remedy_picture(remedy, errors, shift)
  )
  findings
}

# A bend or an interaction needs no new column, and leaves the response as it
# is. Each assumes those found before it, so they must be sure too.
is_sure_remedy <- function(remedy, p) {
  remedy$cause %in%
    c("curve", "interaction") &&
    is.null(remedy$rule) &&
    p < sure_term_level
}

remedy_picture <- function(remedy, errors, shift) {
  x <- remedy$x
  axis <- if (remedy$cause == "scale") {
    "Prediction"
  } else {
    setdiff(remedy$variable, names(remedy$by))[[1]]
  }
  # Errors are flat along a column that the model's own nearly repeat. Only the
  # rest of it can show, and the predictions shift by that.
  if (remedy$cause == "omitted" && is.numeric(x)) {
    known <- is.finite(x + shift + errors)
    if (isTRUE(abs(correlation(x[known], shift[known])) < 0.5)) {
      x <- shift
      axis <- paste("Change in the prediction on adding", axis)
    }
  }
  new_picture(
    x,
    errors,
    c(axis, "Truth less prediction", names(remedy$by)),
    fitted = shift,
    by = if (!is.null(remedy$by)) few_groups(remedy$by[[1]])
  )
}

join_sentences <- function(first, second) {
  if (is.null(first) || grepl(second, first, fixed = TRUE)) {
    return(first %||% second)
  }
  paste(
    first,
    sub(
      ", which pulls the fit .*",
      ".",
      sub("^The misses follow .*: there is ", "There is also ", second)
    )
  )
}

# A column as a few groups, to colour a plot by.
few_groups <- function(x) {
  if (is_categorical(x) || length(unique(x)) <= 4) {
    common <- names(head(sort(table(x), decreasing = TRUE), 7))
    return(ifelse(as.character(x) %in% common, as.character(x), "(other)"))
  }
  high <- as.double(x) > stats::median(as.double(x), na.rm = TRUE)
  ifelse(high %in% TRUE, "high", "low")
}
