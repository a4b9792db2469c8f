# Absorbed effects in a study. A few levels are indicators among its columns,
# and are fitted again with every repair. Many are an offset instead, estimated
# without the row itself and without wild rows.

most_studied_levels <- 150

# A value this many robust standard deviations out has no say in an offset.
wild_distance <- 6

has_many_levels <- function(record) {
  sum(absorbed_sizes(record$spec)) > most_studied_levels
}

# The algebra whose columns a study takes. A factor with many levels costs the
# square of their number as indicators, so it is absorbed.
study_design <- function(record) {
  UseMethod("study_design")
}

#' @export
study_design.whylm_record <- function(record) {
  record
}

#' @export
study_design.whylm_linear <- function(record) {
  algebra <- algebra_of(record)
  spec <- algebra$spec
  at <- wide_factor_term(spec)
  if (length(at) == 0) {
    return(algebra)
  }
  variable <- spec$layout[[at + 1]]$variables
  kept <- !spec$assign %in% c(0, at)
  groups <- list(position = variable, size = length(spec$levels[[variable]]))
  spec <- amend_spec(
    spec,
    layout = spec$layout[-c(1, at + 1)],
    names = spec$names[kept],
    assign = spec$assign[kept],
    intercept = FALSE,
    absorbed = setNames(list(groups), names(spec$calls)[[variable]])
  )
  # The working problem is least squares, whatever the model.
  squares <- structure(algebra, class = c("whylm_linear", "whylm_record"))
  squares$validation <- new_validation("leave-one-out")
  block <- with_group_codes(algebra$block, list(spec = spec))
  design <- unless_refused(refit_record(squares, NULL, spec, block))
  if (length(design$solution$kept) > 0) design else algebra
}

# The position of a term that is one factor with many levels, and in no other.
wide_factor_term <- function(spec) {
  variables <- lapply(term_layouts(spec), `[[`, "variables")
  sizes <- vapply(
    variables,
    function(at) length(spec$levels[[at[[1]]]]) * (length(at) == 1),
    0
  )
  at <- which.max(sizes)
  alone <- sum(unlist(variables) %in% unlist(variables[at])) == 1
  at[
    spec$intercept & alone & length(sizes) > 1 & sizes[at] > most_studied_levels
  ]
}

with_group_codes <- function(block, design) {
  at <- unlist(lapply(design$spec$absorbed, `[[`, "position"))
  if (is.null(at)) {
    block
  } else {
    amend_block(
      block,
      absorbed = lapply(setNames(block$variables[at], names(at)), as.integer)
    )
  }
}

# The columns that stand for the effects, beside the model's own.
effect_columns <- function(record, block) {
  sizes <- if (!has_many_levels(record)) absorbed_sizes(record$spec)
  indicators <- lapply(seq_along(sizes), function(k) {
    used <- which(record$solution$absorbed$counts[[k]] > 0)
    outer(block$absorbed[[k]], used[-1], `==`)
  })
  do.call(cbind, c(list(rep(1, block$rows)), indicators))
}

largest_factor <- function(record, block = record$block) {
  block$absorbed[[which.max(absorbed_sizes(record$spec))]]
}

# Small groups are sampled whole, so that their rows can be compared.
sampled_groups <- function(record, count, rows) {
  codes <- largest_factor(record)[rows]
  if (length(rows) > 50 * sum(tabulate(codes) > 0)) {
    return(NULL)
  }
  ranks <- with_own_seed(1, sample.int(max(codes)))
  rows[head(order(ranks[codes]), count)]
}

# Each value less its group's median. Of two middle values, the one that is more
# usual overall is taken.
from_group_medians <- function(x, codes) {
  sorted <- x[order(codes, x)]
  counts <- tabulate(codes)
  starts <- cumsum(counts) - counts
  lower <- sorted[(starts + (counts + 1L) %/% 2L)[codes]]
  upper <- sorted[(starts + counts %/% 2L + 1L)[codes]]
  x - pmin(pmax(stats::median(x), lower), upper)
}

is_wild_in_group <- function(x, codes, weights = NULL) {
  gaps <- abs(weigh_by_root(from_group_medians(x, codes), weights))
  moved <- gaps[gaps > 0]
  # A column that seldom moves within groups has no usual step to judge by.
  if (length(moved) < length(x) / 4) {
    return(logical(length(x)))
  }
  gaps > wild_distance * stats::median(moved) / stats::qnorm(0.75)
}

# The record's least-squares problem, solved without its wild rows.
robust_effects <- function(record) {
  block <- record$block
  spec <- record$spec
  codes <- largest_factor(record)
  solve_without <- function(wild) {
    trusted <- amend_block(block, weights = weigh(1 - wild, block$weights))
    shift <- choose_shift(spec, block)
    list(
      block = trusted,
      solution = solve_linear(fold_block(trusted), spec, shift)
    )
  }
  wild <- logical(block$rows)
  for (j in record$solution$kept) {
    column <- c(core_materialise(design_view(spec, block, j)))
    wild <- wild | is_wild_in_group(column, codes)
  }
  first <- solve_without(wild)$solution
  residuals <- or_else(block_residuals(block, spec, first), 0 * block$y)
  own <- first$absorbed$effects[[which.max(absorbed_sizes(spec))]][codes]
  partial <- residuals + or_else(own, 0 * own)
  partial[is.na(partial)] <- 0
  solve_without(wild | is_wild_in_group(partial, codes, block$weights))
}
