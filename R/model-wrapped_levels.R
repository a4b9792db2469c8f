# The levels that another model was trained with. Many models read a factor by
# its codes, so new rows are given those same levels.

# A factor without rows for each column whose levels the model keeps.
trained_levels <- function(model, data) {
  labels <- Filter(function(x) is.factor(x) || is.character(x), data)
  levels <- if (inherits(model, c("merMod", "glmmTMB", "gam"))) {
    lapply(Filter(is.factor, stats::model.frame(model)), levels)
  } else if (inherits(model, "gbm")) {
    setNames(model$var.levels, model$var.names)
  } else if (inherits(model, "ranger")) {
    # Older forests keep none, and code text as each call's rows have it.
    used <- names(labels) %in% model$forest$independent.variable.names
    model$forest$covariate.levels %||% lapply(labels[used], own_levels)
  } else if (inherits(model, c("ksvm", "earth"))) {
    Map(
      indicated_levels,
      names(labels),
      labels,
      list(matrix_columns(model)),
      list(names(data))
    )
  } else if (inherits(model, "xgb.Booster")) {
    coded <- stats::variable.names(model)[
      xgboost::getinfo(model, "feature_type") %in% "c"
    ]
    check_not_text(labels, coded)
    lapply(labels[intersect(coded, names(labels))], levels)
  } else {
    model_field(model, "xlevels") %||%
      attr(model, "xlevels") %||%
      model_field(model, "forest")$xlevels
  }
  levels <- Filter(is.character, levels[intersect(names(levels), names(data))])
  levels <- levels[setdiff(names(levels), all.vars(trained_response(model)))]
  classes <- attr(model_formula(model), "dataClasses") %||%
    attr(model_field(model, "terms"), "dataClasses")
  if (inherits(model, "randomForest")) {
    check_not_text(
      labels,
      setdiff(names(which(classes == "ordered")), names(levels))
    )
  }
  Map(
    function(levels, name) {
      ordered <- is.ordered(data[[name]]) || classes[name] %in% "ordered"
      factor(character(), levels, exclude = NULL, ordered = isTRUE(ordered))
    },
    levels,
    names(levels)
  )
}

own_levels <- function(x) {
  if (!is.null(x)) levels(as.factor(x))
}

matrix_columns <- function(model) {
  if (inherits(model, "earth")) {
    return(colnames(model$dirs))
  }
  x <- kernlab::xmatrix(model)
  colnames(if (is.list(x)) x[[1]] else x)
}

# From the names of a factor's indicators among the model's `columns`. The one
# level that has none comes first.
indicated_levels <- function(name, x, columns, variables) {
  for (longer in setdiff(variables[startsWith(variables, name)], name)) {
    columns <- columns[!startsWith(columns, longer)]
  }
  columns <- columns[startsWith(columns, name) & !grepl(":", columns)]
  levels <- substring(columns, nchar(name) + 1)
  if (length(levels) == 0 || !any(levels %in% x)) {
    return(NULL)
  }
  others <- setdiff(own_levels(x), levels)
  if (length(others) > 1) {
    abort_unreadable(
      "Only one of {.val {others}} can be a level that {.var {name}} had in
       training, and the model does not say which."
    )
  }
  c(others, levels)
}

# Where a model keeps no levels, only a factor's own order can stand for them.
check_not_text <- function(labels, names) {
  for (name in intersect(names, names(Filter(is.character, labels)))) {
    abort(
      "predict",
      "The model reads {.var {name}} by its codes, and it is text here.",
      i = "Make it a factor with the training levels, in their order."
    )
  }
}

# The `rows` with those `levels`, and which of them have no new one.
with_trained_levels <- function(rows, levels) {
  known <- rep(TRUE, nrow(rows))
  for (name in intersect(names(levels), names(rows))) {
    x <- rows[[name]]
    codes <- match(as.character(x), levels(levels[[name]]))
    known <- known & (is.na(x) | !is.na(codes))
    rows[[name]] <- `attributes<-`(codes, attributes(levels[[name]]))
  }
  list(rows = rows, known = which(known))
}

# TRUE and 1 are one class, whichever the model was fitted to.
class_key <- function(x) {
  key <- as.character(x)
  replace(replace(key, key %in% "TRUE", "1"), key %in% "FALSE", "0")
}
