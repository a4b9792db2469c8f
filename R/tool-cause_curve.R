# An effect bends. Natural splines are offered in place of high powers, because
# they go on straight beyond the data.

curve_remedies <- function(study) {
  names <- intersect(study$numeric, study$predictors)
  labels <- labels(study$record$spec$terms)
  join_lists(lapply(head(names, 200), function(name) {
    x <- filled(study$data[[name]])
    code <- name_code(name)
    says <- sentence(
      "The effect of %s bends, and the model does not follow it.",
      name
    )
    remedy <- function(term, columns, whole = FALSE) {
      replaces <- if (whole && code %in% labels) code
      new_remedy("curve", name, term, columns, says, x, replaces = replaces)
    }
    spline <- function(df) {
      remedy(spline_code(code, df), spline_columns(x, df), TRUE)
    }
    c(
      if (min(x) > 0 && max(x) > 3 * min(x)) {
        remedy(sprintf("log(%s)", code), log(x))
      },
      (if (has_more_values(x, 6)) spline(2)) %||%
        remedy(sprintf("I(%s^2)", code), x^2),
      spline(4),
      # With few rows to each piece, a spline would chase single ones.
      if (length(names) <= 20 && length(x) >= 400) spline(8),
      if (may_be_codes(x) && length(unique(x)) <= 24) {
        remedy(sprintf("factor(%s)", code), level_columns(x), TRUE)
      }
    )
  }))
}
