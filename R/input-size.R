# Refuses a model that is too wide, before anything slow starts, and says what
# makes it so.

width_advice <- "Leave it out if it is an identifier, or merge its levels."
absorbing_advice <- paste(
  "For an effect of each level, absorb it after a bar, as in `y ~ x | firm`.",
  width_advice
)
advice_on_terms <- "Use fewer terms, or let fit_lasso() choose among them."

# Names the widest term only if that term is the cause.
describe_width <- function(widths, labels) {
  widest <- which.max(widths)
  paste0(
    "A model with ",
    format_count(sum(widths)),
    " columns",
    if (has_dominant_term(widths)) {
      sentence(
        ", %s of them from `%s`,",
        format_count(widths[[widest]]),
        unquote(labels[[widest]])
      )
    } else {
      paste0(" from ", count_of(length(widths), "term"))
    }
  )
}

has_dominant_term <- function(widths) {
  max(widths) > sum(widths) / 5
}

advice_on_width <- function(widths) {
  if (has_dominant_term(widths)) absorbing_advice else advice_on_terms
}

# The work grows with the cube of the columns, and those beyond the number of
# rows have no estimate.
check_not_too_wide <- function(width, rows, what, fix) {
  if (width > 3000 && width > 2 * rows) {
    abort(
      "too_wide",
      "{what} has only {format_count(rows)} row{cli::qty(rows)}{?s}, so least
       squares cannot estimate most of its coefficients.",
      i = "{fix}"
    )
  }
}

# The same, from the number of terms alone: a long formula is slow to read.
check_ols_request <- function(request) {
  formula <- request$formula
  data <- request$data
  if (
    is.data.frame(data) && length(data) > 50 && rlang::is_call(formula, "~", 2)
  ) {
    dot <- length(setdiff(names(data), all.vars(formula[[2]])))
    count <- count_terms(formula[[3]], dot)
    check_not_too_wide(
      count,
      nrow(data),
      paste("A formula of about", count_of(count, "term")),
      advice_on_terms
    )
  }
}

# `rows` is not known in advance for a source of chunks.
check_ols_size <- function(spec, rows = Inf) {
  width <- length(spec$names)
  if (width == 0 && is.null(spec$absorbed)) {
    abort(
      "argument",
      "The model has no columns.",
      i = "Add a term, or keep the intercept."
    )
  }
  if (width <= 1000) {
    return()
  }
  widths <- tabulate(spec$assign)
  delayedAssign("what", describe_width(widths, labels(spec$terms)))
  delayedAssign("fix", advice_on_width(widths))
  if (!is.null(spec$matrix_names)) {
    what <- paste("A model with", format_count(width), "columns")
    fix <- "Use fewer columns, or let fit_lasso() choose among them."
  }
  check_not_too_wide(width, rows, what, fix)
  # The factor, its inverse and the covariance, with their working copies.
  check_memory(8 * 8 * width^2, what, fix)
}

# terms() compares every term with every other, and cannot be interrupted.
most_interactions <- 50000

# R keeps a table of variables by terms, which takes 1.6 GB at this size.
most_variables <- 20000

check_formula_size <- function(formula, data) {
  right <- formula[[length(formula)]]
  used <- all.names(right)
  if ("." %in% used && length(data) > most_variables) {
    abort(
      "too_wide",
      "The data has {format_count(length(data))} columns, and a {.code .} can
       stand for {format_count(most_variables)}.",
      i = "Give them to {.fn fit_lasso} as a matrix, {.arg x}, with the
           response as {.arg y}."
    )
  }
  # A dozen variables cannot make that many terms.
  if (
    !any(c("^", "*", ":") %in% used) || length(used) <= 24 && !"." %in% used
  ) {
    return()
  }
  dot <- length(setdiff(names(data), all.vars(formula[[2]])))
  count <- count_terms(right, dot)
  if (count > most_interactions + dot + length(all.vars(right))) {
    abort(
      "too_wide",
      "The interactions in {.code {shorten(as_code(right), 40)}} expand to about
       {format_count(signif(count, 2))} terms, and a formula can have
       {format_count(most_interactions)}.",
      x = if ("." %in% all.vars(right)) {
        "The {.code .} stands for {format_count(dot)} columns."
      },
      i = "Cross fewer variables, or give the products to {.fn fit_lasso} as a
           matrix."
    )
  }
}

# About how many terms an expression gives, where `.` is `dot` columns.
count_terms <- function(expr, dot) {
  total <- 0
  # A long sum nests too deeply for recursion.
  while (rlang::is_call(expr, c("+", "-"), n = 2)) {
    added <- count_terms(expr[[3]], dot)
    total <- total + if (rlang::is_call(expr, "+")) added else -added
    expr <- expr[[2]]
  }
  if (!rlang::is_call(expr, c("(", "^", "*", ":", "/"))) {
    return(total + if (identical(expr, quote(.))) dot else 1)
  }
  left <- max(count_terms(expr[[2]], dot), 1)
  if (rlang::is_call(expr, "(")) {
    return(total + left)
  }
  right <- count_terms(expr[[3]], dot)
  power <- if (is.numeric(expr[[3]])) max(min(expr[[3]], left), 1) else 1
  count <- switch(
    as.character(expr[[1]]),
    "^" = sum(choose(left, seq_len(power))),
    "*" = left * right + left + right,
    ":" = left * right,
    "/" = left + right
  )
  # Repeated variables give repeated terms.
  total +
    if (identical(expr[[2]], expr[[3]])) {
      min(count, left * (left + 1) / 2)
    } else {
      count
    }
}
