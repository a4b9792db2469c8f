# Which columns each term expands to, and their names, as in model.matrix().
#
# A variable's coding is NULL if it is numeric, the positions of the levels that
# get an indicator, or a matrix of contrasts.

check_contrasts <- function(contrasts, levels) {
  factors <- names(levels)[lengths(levels) > 0]
  if (!is.list(contrasts) || !all(rlang::names2(contrasts) %in% factors)) {
    abort(
      "argument",
      "{.arg contrasts} must be a list named by the model's factors.",
      i = "The model has {cli::no(length(factors))} factor{?s}.
           {.var {factors}}"
    )
  }
}

# A name, or a matrix: what lm() records in its `contrasts` field.
chosen_contrast <- function(x, levels, given, name) {
  own <- attr(x, "contrasts")
  if (is.matrix(own) && !identical(levels(x), levels)) {
    own <- NULL
    if (is.null(given)) {
      warn(
        "contrasts",
        "The contrasts of {.var {name}} are for levels that the fitted rows do
         not all have, so the default ones are used.",
        i = "Give {.arg contrasts} for {.val {levels}}, or set them by name, as
             in {.code contrasts(x) <- \"contr.sum\"}."
      )
    }
  }
  given <- given %||% own %||% getOption("contrasts")[[1 + is.ordered(x)]]
  if (identical(given, "contr.treatment")) {
    return(given)
  }
  template <- factor(levels, levels, exclude = NULL)
  withCallingHandlers(
    {
      if (is.matrix(given)) {
        stats::contrasts(template, ncol(given)) <- given
      } else {
        stats::contrasts(template) <- given
      }
      stats::contrasts(template)
    },
    error = function(error) {
      abort(
        "argument",
        "The {.arg contrasts} for {.var {name}} cannot be used.",
        x = "{conditionMessage(error)}"
      )
    }
  )
  attr(template, "contrasts")
}

variable_coding <- function(x, levels, contrast, all_levels) {
  if (is.null(levels)) {
    labels <- if (NCOL(x) > 1) colnames(x) %||% seq_len(ncol(x)) else ""
    return(list(coding = NULL, labels = labels))
  }
  if (all_levels || identical(contrast, "contr.treatment")) {
    coded <- if (all_levels) seq_along(levels) else seq_along(levels)[-1]
    return(list(coding = coded, labels = levels[coded]))
  }
  template <- structure(
    factor(levels, levels, exclude = NULL),
    contrasts = contrast
  )
  matrix <- stats::contrasts(template)
  list(
    coding = matrix + 0,
    labels = colnames(matrix) %||% seq_len(ncol(matrix))
  )
}

model_layout <- function(terms, values, levels, contrasts) {
  if (!is.null(contrasts)) {
    check_contrasts(contrasts, levels)
  }
  labels <- attr(terms, "term.labels")
  factors <- attr(terms, "factors")
  intercept <- attr(terms, "intercept") == 1
  categorical <- lengths(levels) > 0
  chosen <- chosen_contrasts(values, levels[categorical], contrasts)

  # Without an intercept, the first factor stands in for it.
  cells <- term_cells(terms)
  variable <- cells[, 1]
  term <- cells[, 2]
  all_levels <- factors[cells] == 2
  if (!intercept) {
    all_levels[head(which(categorical[variable]), 1)] <- TRUE
  }

  codings <- vector("list", length(term))
  suffixes <- rep(list(""), length(term))
  for (k in which(
    categorical[variable] | is.na(core_plain_kinds(values))[variable]
  )) {
    v <- variable[[k]]
    part <- variable_coding(
      values[[v]],
      levels[[v]],
      chosen[[names(values)[[v]]]],
      all_levels[[k]]
    )
    codings[k] <- list(part$coding)
    suffixes[[k]] <- part$labels
  }
  widths <- lengths(suffixes)
  own <- paste0(
    rep(rownames(factors)[variable], widths),
    unlist(suffixes),
    recycle0 = TRUE
  )
  ends <- cumsum(widths)
  last <- cumsum(tabulate(term, length(labels)))
  first <- c(0L, last) + 1L
  layout <- names <- vector("list", length(labels))
  for (t in seq_along(labels)) {
    cells <- first[[t]]:last[[t]]
    layout[[t]] <- list(
      variables = variable[cells],
      codings = codings[cells],
      widths = widths[cells]
    )
    for (k in cells) {
      names[[t]] <- cross_names(
        names[[t]],
        own[ends[[k]] - widths[[k]] + seq_len(widths[[k]])],
        labels[[t]]
      )
    }
  }
  constant <- list(variables = integer(), codings = list(), widths = integer())
  list(
    layout = c(if (intercept) list(constant), layout),
    names = c(if (intercept) "(Intercept)", unlist(names)),
    assign = c(if (intercept) 0L, rep(seq_along(labels), lengths(names))),
    contrasts = if (length(chosen) > 0) chosen
  )
}

chosen_contrasts <- function(values, levels, contrasts) {
  chosen <- list()
  for (name in names(levels)) {
    chosen[[name]] <- chosen_contrast(
      values[[name]],
      levels[[name]],
      contrasts[[name]],
      name
    )
  }
  chosen
}

cross_names <- function(before, own, label) {
  if (length(before) == 0) {
    return(own)
  }
  width <- as.double(length(before)) * length(own)
  if (width > 1e6) {
    check_memory(8 * width^2, describe_width(width, label), width_advice)
  }
  paste(before, rep(own, each = length(before)), sep = ":")
}

# A row for each variable in each term, with the positions of both. Without
# interactions the table of factors, which is square, need not be searched.
term_cells <- function(terms) {
  factors <- attr(terms, "factors")
  if (length(factors) == 0) {
    return(matrix(0L, 0, 2))
  }
  names <- dimnames(factors)
  if (all(attr(terms, "order") == 1) && !anyDuplicated(names[[1]])) {
    variables <- match(names[[2]], names[[1]])
    if (!anyNA(variables)) {
      return(cbind(variables, seq_along(variables), deparse.level = 0))
    }
  }
  at <- which(factors > 0) - 1L
  cbind(at %% nrow(factors) + 1L, at %/% nrow(factors) + 1L)
}

# Positions of the variables that some term uses.
predictor_positions <- function(terms) {
  used <- logical(length(attr(terms, "variables")) - 1)
  order <- attr(terms, "order")
  if (attr(terms, "response") == 1 && sum(order == 1) == length(used) - 1) {
    return(seq_along(used)[-1])
  }
  used[term_cells(terms)[, 1]] <- TRUE
  which(used)
}
