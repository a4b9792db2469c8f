# How to convert the rows that are in other units, and the finding that says so.

# A conversion has `words` for what is off, and `code` with a place for a value.
factor_conversion <- function(factor) {
  size <- max(factor, 1 / factor)
  pair <- names(unit_factors)[abs(log(unit_factors / size)) < 3e-3]
  list(
    words = sentence(
      "about %s times too %s%s",
      format_number(size, 4),
      if (factor > 1) "large" else "small",
      if (any(nzchar(pair))) paste0(", as between ", pair)
    ),
    code = paste(
      "%s",
      if (factor > 1) "/" else "*",
      number_code(signif(size, 7))
    ),
    convert = function(x) x / factor,
    slope = 1 / factor
  )
}

# The one everyday conversion that is not a factor.
temperature_conversion <- function(factor) {
  if (factor > 1) {
    list(
      words = "Fahrenheit among Celsius",
      code = "(%s - 32) / 1.8",
      convert = function(x) (x - 32) / 1.8,
      slope = 1 / 1.8
    )
  } else {
    list(
      words = "Celsius among Fahrenheit",
      code = "%s * 1.8 + 32",
      convert = function(x) x * 1.8 + 32,
      slope = 1.8
    )
  }
}

# The conversion that makes the rows likelier. Temperature has no factor to
# tune, so it need only do nearly as well, unless the factor is a customary one.
# Each is judged by a fit to the data as it mends them, since many rows in other
# units bend any fit to the data as given.
best_conversion <- function(study, found) {
  name <- found$name
  rows <- union(which(fitting_rows(study)), found$rows)
  costs <- function(conversion) {
    values <- list(conversion$convert(study$data[[name]][found$rows]))
    repair <- list(rows = found$rows, values = setNames(values, name))
    row_costs(judged(mend_study(study, repair)), name, rows)
  }
  plain <- factor_conversion(found$factor)
  degrees <- temperature_conversion(found$factor)
  before <- costs(plain)
  gains <- (before - costs(degrees))[!is.na(before)]
  # A row that degrees leave without a cost is out of some term's range.
  gain <- sum(pmax(gains, -50, na.rm = TRUE)) +
    length(found$rows) * log(degrees$slope / plain$slope)
  margin <- if (is_customary_factor(found$factor)) 3 else -2
  if (isTRUE(gain > margin)) degrees else plain
}

units_finding <- function(study, found) {
  name <- found$name
  rows <- found$rows
  x <- study$data[[name]]
  conversion <- best_conversion(study, found)
  converted <- conversion$convert(x[rows])
  cut <- closest_condition(x, name, seq_along(x) %in% rows)
  rule <- found$rule %||% if (cut$overlap == 1) cut$rule
  new_finding(
    "units",
    name,
    rows,
    sentence(
      "%s seems to be in other units in %s%s: it is %s.",
      name,
      count_of(
        if (is.null(rule)) length(rows) else rule_count(study, rule),
        "row"
      ),
      if (!is.null(rule)) paste0(", those with ", rule),
      conversion$words
    ),
    exp(-found$merit),
    rule = rule,
    said = sentence(
      "%s = %s seems to be in other units, %s; as %s it fits the rest.",
      name,
      format_values(x[rows]),
      conversion$words,
      format_values(converted)
    ),
    repair = list(rows = rows, values = setNames(list(converted), name)),
    edit = function(target) {
      at <- if (is.null(rule)) {
        sprintf("rownames(%s) %%in%% %s", target$data, target$rows)
      } else {
        sprintf("with(%s, (%s) %%in%% TRUE)", target$data, rule)
      }
      column <- target$column(name)
      sprintf(
        "%1$s <- ifelse(%2$s, %3$s, %1$s)",
        column,
        at,
        sprintf(conversion$code, column)
      )
    },
    plot = column_picture(study, name, rows)
  )
}

is_customary_factor <- function(factor) {
  any(abs(abs(log(factor)) - log(unit_factors)) < 3e-3)
}

# Minus the log density of some rows' `response`, and of their `cell` in a
# column.
row_costs <- function(study, name, rows) {
  response <- response_costs(study, study$reference, rows)$cost
  if (name == study$response) {
    slopes <- response_slope(study, study$data[[name]][rows])
    return(cbind(response = response - slopes, cell = 0))
  }
  costs <- cell_costs(study$cells, cell_values(study, rows), name)$cost
  cbind(response = response, cell = c(costs))
}
