# A spec holds all that is needed to turn rows into model columns, and no rows.

spec_fields <- list(
  terms = "language",
  response = "character",
  # For a response with two values: their labels, values and cutoff.
  classes = "list",
  # For one with more: a factor that has each once. Blocks have their positions.
  categories = "integer",
  # For each variable: its levels, its call, the inputs that it uses, and
  # whether it can be computed from a row alone.
  levels = "list",
  calls = "list",
  uses = "list",
  row_wise = "logical",
  # An empty copy of each input.
  prototypes = "list",
  time_zone = "character",
  # See input-weights.R.
  weight_kind = "character",
  # The code that names new rows.
  id = c("symbol", "language"),
  # Positions among the variables. New rows need not have the `idle` ones.
  predictors = "integer",
  offsets = "integer",
  idle = "integer",
  intercept = "logical",
  # The terms as the core reads them, and each column's name and term.
  layout = "list",
  names = "character",
  assign = "integer",
  contrasts = "list",
  # The factors after the bar: see input-groups.R.
  absorbed = "list",
  # A mixed model's factors and terms: see input-random_columns.R.
  grouping = "list",
  random = "list",
  # The two parts' own terms: see input-zero_terms.R.
  zero = "list",
  # See input-instrument_spec.R.
  instruments = "list",
  # The columns of a fit to a matrix, and of the matrix behind its refit.
  matrix_names = "character",
  split_from = "character"
)

amend_spec <- function(spec, ...) {
  amend_record(spec, list(...), spec_fields)
}

# The levels of each categorical variable, and up to two values of the response.
frame_levels <- function(frame, predictors = predictor_positions(frame$terms)) {
  values <- frame$values
  levels <- vector("list", length(values))
  names(levels) <- names(values)
  weights <- values[["(weights)"]]
  counted <- if (is.numeric(weights) && any(weights == 0)) which(weights != 0)
  numeric <- core_plain_kinds(values) %in% "numeric"
  for (i in c(1L, predictors[!numeric[predictors]])) {
    x <- values[[i]]
    if (is_categorical(x)) {
      # Levels that have no weight go last, where they displace no others.
      seen <- observed_levels(x)
      levels[[i]] <- if (is.null(counted)) {
        seen
      } else {
        union(observed_levels(x[counted]), seen)
      }
    } else if (i == 1) {
      levels[i] <- list(up_to_two_values(take_rows(x, counted)))
    }
  }
  levels
}

abort_identifier <- function(name, values, rows) {
  abort(
    "column",
    if (values == rows) {
      "{.var {name}} has a different value in each of {rows} rows."
    } else {
      "{.var {name}} has {values} different values in {rows} rows."
    },
    i = "It looks like an identifier. Leave it out, as in
         {.code y ~ . - {name}}, or convert it to a number or a date."
  )
}

check_levels <- function(frame, levels, name, rows) {
  x <- frame$values[[name]]
  if (length(levels) < 2) {
    abort(
      "column",
      "{.var {name}} has only the level {.val {levels}} in the rows to be
       fitted.",
      if (!is.null(frame$na_action)) {
        c(
          x = "{length(frame$na_action)} row{?s} with missing values {?was/were}
               removed first."
        )
      },
      i = "Leave it out of the formula."
    )
  }
  if (is.symbol(frame$calls[[name]])) {
    check_numbers_as_text(levels, name, is.factor(x))
  }
  if (length(levels) == rows && rows > 50) {
    abort_identifier(name, rows, rows)
  }
  check_level_spelling(levels, name)
}

# With `lone_levels`, a factor with one level gives a constant column. With
# `trials`, the response may be two columns: successes and failures. With
# `several`, it may have more than two classes.
model_spec <- function(
  frame,
  contrasts = NULL,
  levels = frame_levels(frame),
  rows = length(frame$row_names),
  check = TRUE,
  lone_levels = !check,
  trials = FALSE,
  several = FALSE
) {
  values <- frame$values
  names <- names(values)
  response <- response_kinds(values, names, levels, trials, several)
  levels[1] <- list(NULL)
  predictors <- predictor_positions(frame$terms)
  for (i in predictors[!core_plain_kinds(values)[predictors] %in% "numeric"]) {
    if (is.null(levels[[i]])) {
      next
    } else if (is.logical(values[[i]])) {
      levels[[i]] <- c("FALSE", "TRUE")
    } else if (lone_levels && length(levels[[i]]) == 1) {
      levels[[i]] <- make.unique(c(levels[[i]], "(other)"))
      contrasts <- contrasts[names(contrasts) != names[[i]]]
    } else if (check) {
      check_levels(frame, levels[[i]], names[[i]], rows)
    }
  }
  terms <- frame$terms
  contrasts <- contrasts_except(
    contrasts,
    setdiff(attr(terms, "removed"), names)
  )
  spec <- c(
    list(
      terms = terms,
      response = names[[1]],
      classes = response$classes,
      levels = levels,
      calls = frame$calls,
      uses = frame$uses,
      row_wise = frame$row_wise,
      prototypes = lapply(frame$inputs, prototype),
      predictors = predictors,
      offsets = c(attr(terms, "offset"), which(names == "(offset)")),
      intercept = attr(terms, "intercept") == 1,
      time_zone = Sys.getenv("TZ", NA)
    ),
    model_layout(terms, values, levels, contrasts)
  )
  spec$categories <- response$categories
  spec$weight_kind <- frame[["weight_kind"]]
  if (!is.null(attr(terms, "absorbed"))) {
    spec$absorbed <- absorbed_groups(terms, values, rows)
    # Factors are coded as beside an intercept, for which the effects stand in.
    columns <- c("layout", "names", "assign")
    spec[columns] <- lapply(spec[columns], `[`, -1)
    spec$intercept <- FALSE
  }
  check_record(spec, spec_fields)
}

# The `categories` of a response with several classes, or the `classes` of two.
response_kinds <- function(values, names, levels, trials, several) {
  categories <- if (several) {
    response_categories(values[[1]], names[[1]], levels[[1]])
  }
  classes <- if (is.null(categories) && !(trials && has_trials(values[[1]]))) {
    response_classes(values[[1]], names[[1]], levels[[1]])
  }
  list(categories = categories, classes = classes)
}

# The terms, with the attributes that model.frame() adds.
frame_terms <- function(terms, values) {
  classes <- `names<-`(core_plain_kinds(values), names(values))
  for (i in which(is.na(classes))) {
    classes[[i]] <- stats::.MFclass(values[[i]])
  }
  `attr<-`(terms, "dataClasses", classes)
}

contrasts_except <- function(contrasts, removed) {
  if (length(removed) == 0 || !is.list(contrasts)) {
    return(contrasts)
  }
  contrasts[!rlang::names2(contrasts) %in% removed]
}
