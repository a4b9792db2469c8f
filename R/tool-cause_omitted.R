# A column that the model does not use explains its misses.

omitted_remedies <- function(spare) {
  columns <- Filter(Negate(is_time), spare)
  join_lists(Map(
    function(x, name) {
      code <- name_code(name)
      says <- sentence(
        "The model leaves out %s, which accounts for part of its error.",
        name
      )
      remedy <- function(code, columns) {
        new_remedy("omitted", name, code, columns, says, x)
      }
      if (is_categorical(x)) {
        return(remedy(code, level_columns(x)))
      }
      c(
        remedy(code, standardise(filled(x))),
        remedy(spline_code(code, 4), spline_columns(filled(x), 4)),
        if (may_be_codes(x)) {
          remedy(sprintf("factor(%s)", code), level_columns(x))
        }
      )
    },
    columns,
    names(columns)
  ))
}

# No data shows which column was measured first.
describe_timing <- function(study, spare, terms) {
  names <- all.vars(str2expression(field_of(terms, "code", "")))
  unused <- intersect(names, setdiff(names(spare), study$record$candidates))
  unused <- Filter(function(name) !is_time(study$data[[name]]), unused)
  if (length(unused) > 0) {
    sentence(
      "Is %s known before %s? If not, leave it out.",
      paste(unused, collapse = " or "),
      study$response
    )
  }
}
