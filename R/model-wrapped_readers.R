# What the predict() of another package's model means, by the model's class.

# `predict(model, rows)` gives means, or a column of probabilities for each
# class under its name, or classes. `package` has the model's methods. Without
# `offsets`, it would drop one that was given as an argument.
new_reader <- function(package, predict, offsets = FALSE) {
  as.list(environment())
}

readers <- function() {
  plain <- function(package, ...) new_reader(package, plain_predictions, ...)
  linked <- function(package) new_reader(package, mean_predictions, TRUE)
  typed <- function(package, type) {
    new_reader(package, function(model, rows) predict(model, rows, type = type))
  }
  posterior <- new_reader("MASS", function(model, rows) {
    predict(model, formula_rows(model, rows, colnames(model$means)))$posterior
  })
  list(
    whylm_fit = new_reader("whylm", own_predictions, TRUE),
    lm = plain("stats", offsets = TRUE),
    rlm = plain("MASS", offsets = TRUE),
    lmrob = plain("robustbase", offsets = TRUE),
    rq = plain("quantreg"),
    glm = linked("stats"),
    glmrob = linked("robustbase"),
    glmmTMB = linked("glmmTMB"),
    fixest = linked("fixest"),
    hurdle = linked("pscl"),
    zeroinfl = linked("pscl"),
    gam = new_reader("mgcv", offset_predictions, TRUE),
    bam = new_reader("mgcv", offset_predictions, TRUE),
    merMod = new_reader("lme4", offset_predictions, TRUE),
    polr = new_reader("MASS", polr_predictions),
    lda = posterior,
    qda = posterior,
    naiveBayes = typed("e1071", "raw"),
    svm = new_reader("e1071", svm_predictions),
    ksvm = new_reader("kernlab", ksvm_predictions),
    nnet = new_reader("nnet", nnet_predictions),
    multinom = new_reader("nnet", nnet_predictions),
    earth = new_reader("earth", earth_predictions),
    rpart = new_reader("rpart", rpart_predictions),
    party = new_reader("partykit", party_predictions),
    cforest = new_reader("partykit", party_predictions),
    randomForest = new_reader("randomForest", forest_predictions),
    ranger = new_reader("ranger", ranger_predictions),
    gbm = new_reader("gbm", gbm_predictions),
    xgboost = new_reader("xgboost", xgboost_predictions),
    xgb.Booster = new_reader("xgboost", xgboost_predictions),
    glmnet = new_reader("glmnet", glmnet_predictions),
    cv.glmnet = new_reader("glmnet", glmnet_predictions),
    train = new_reader("caret", caret_predictions),
    model_fit = new_reader("parsnip", parsnip_predictions),
    workflow = new_reader("workflows", workflow_predictions)
  )
}

# The name of the reader for `model`. A class with a predict() method of its own
# does not inherit one, and gets "".
reader_name <- function(model) {
  known <- readers()
  if (!is.null(current_fit(model))) {
    return("whylm_fit")
  }
  for (class in intersect(.class2(model), names(known))) {
    requireNamespace(known[[class]]$package, quietly = TRUE)
  }
  class <- Find(
    function(class) class %in% names(known) || !is.null(predict_method(class)),
    .class2(model)
  )
  # These methods only pass the work on to their parent's.
  parents <- c(
    "randomForest.formula",
    "elnet",
    "lognet",
    "multnet",
    "fishnet",
    "glmnetfit"
  )
  if (isTRUE(class %in% parents)) {
    class <- intersect(class(model), names(known))[1]
  }
  if (isTRUE(class %in% names(known))) class else ""
}

predict_method <- function(class) {
  utils::getS3method("predict", class, optional = TRUE)
}

# Any other model is read only if it offers no choice of scale.
check_readable <- function(model, reader) {
  method <- Find(Negate(is.null), lapply(.class2(model), predict_method))
  link <- model_family(model)$link
  if (
    !nzchar(reader) &&
      (is.null(method) ||
        "type" %in% names(formals(method)) ||
        !identical(link %||% "identity", "identity"))
  ) {
    abort_unreadable(
      "whylm does not know what the predictions of {.cls {class(model)[[1]]}}
       mean."
    )
  }
  offset <- intersect(c("offset", "base_margin"), names(model_call(model)))
  if (length(offset) > 0 && !isTRUE(readers()[[reader]]$offsets)) {
    abort_unreadable("Its {.fn predict} method drops {.arg {offset}}.")
  }
}

# `found` has the probabilities of the second of two `classes`, or of each of
# several. Those of one row may have lost their shape.
class_probabilities <- function(found, classes = NULL) {
  labels <- as.character(classes %||% 0:1)
  values <- if (length(labels) == 2) c(1 - found, found) else found
  matrix(values, ncol = length(labels), dimnames = list(NULL, labels))
}

polr_predictions <- function(model, rows) {
  class_probabilities(predict(model, rows, type = "probs"), model$lev)
}

plain_predictions <- function(model, rows) {
  predict(model, rows)
}

own_predictions <- function(model, rows) {
  model <- as_model(model)
  block <- predict_rows(model, prepared_rows(model, rows))
  found <- pad_rows(block_predictions(block), block)
  classes <- levels(model$spec$categories)
  if (is.null(classes)) found else class_probabilities(found, classes)
}

mean_predictions <- function(model, rows) {
  with_trained_classes(predict(model, rows, type = "response"), model)
}

with_trained_classes <- function(means, model) {
  binomials <- c("binomial", "quasibinomial", "betabinomial")
  if (!isTRUE(model_family(model)$family %in% binomials)) {
    return(means)
  }
  y <- if (!inherits(model, "fixest")) stats::model.frame(model)[[1]]
  classes <- if (is.factor(y)) observed_levels(y)
  if (length(classes) > 2) {
    abort_unreadable("The model takes {length(classes)} classes for two.")
  }
  class_probabilities(means, classes)
}

# mgcv and lme4 leave out an offset that was given as an argument.
offset_predictions <- function(model, rows) {
  offset <- model_call(model)$offset
  if (is.null(offset)) {
    return(mean_predictions(model, rows))
  }
  family <- model_family(model)
  if (!is.null(family[["predict"]])) {
    abort_unreadable("The offset cannot be added for this family.")
  }
  eta <- predict(model, rows, type = "link") + row_offset(offset, rows, model)
  with_trained_classes(family$linkinv(as.double(eta)), model)
}

row_offset <- function(expr, rows, model) {
  if (!any(all.vars(expr) %in% names(rows))) {
    abort_unreadable("Its offset, {.code {as_code(expr)}}, is no column.")
  }
  eval(expr, rows, environment(stats::terms(model)) %||% globalenv())
}

svm_predictions <- function(model, rows) {
  rows <- formula_rows(model, rows, colnames(model$SV))
  found <- predict(model, rows, probability = isTRUE(model$compprob))
  probabilities <- attr(found, "probabilities")
  if (is.null(probabilities)) {
    return(found)
  }
  probabilities[, levels(found), drop = FALSE]
}

ksvm_predictions <- function(model, rows) {
  graded <- endsWith(kernlab::type(model), "svc") &&
    !is.null(kernlab::prob.model(model)[[1]])
  type <- if (graded) "probabilities" else "response"
  if (is.null(model@terms)) {
    rows <- named_columns(rows, matrix_columns(model))
  }
  kernlab::predict(model, rows, type = type)
}

nnet_predictions <- function(model, rows) {
  if (!inherits(model, c("nnet.formula", "multinom"))) {
    abort_unreadable("A network that was fitted to a matrix names no columns.")
  }
  type <- if (inherits(model, "multinom")) "probs" else "raw"
  found <- predict(model, rows, type = type)
  if (is.null(model$lev)) found else class_probabilities(found, model$lev)
}

earth_predictions <- function(model, rows) {
  found <- predict(model, rows, type = "response")
  if (is.character(model$levels)) {
    # Each of several classes has a model of its own.
    if (ncol(found) > 2) {
      found <- prop.table(pmax(found, 0), 1)
    }
    class_probabilities(found, model$levels)
  } else {
    found
  }
}

rpart_predictions <- function(model, rows) {
  type <- if (model$method == "class") "prob" else "vector"
  predict(model, rows, type = type)
}

party_predictions <- function(model, rows) {
  classes <- is.factor(model$fitted[["(response)"]])
  predict(model, rows, type = if (classes) "prob" else "response")
}

forest_predictions <- function(model, rows) {
  type <- if (model$type == "classification") "prob" else "response"
  unclass(predict(model, rows, type = type))
}

# Without a factor to name them, the columns are in the order that the classes
# were first met.
ranger_predictions <- function(model, rows) {
  found <- predict(model, rows, verbose = FALSE)$predictions
  if (is.matrix(found) && is.null(model$forest$levels)) {
    values <- model$forest$class.values
    colnames(found) <- values
    found <- found[, order(values), drop = FALSE]
  }
  found
}

# gbm never adds an offset.
gbm_predictions <- function(model, rows) {
  offsets <- attr(model$Terms, "offset")
  link <- switch(
    model$distribution$name,
    bernoulli = "logit",
    poisson = "log",
    gaussian = ,
    laplace = ,
    tdist = ,
    quantile = "identity",
    abort_unreadable("whylm does not know the scale of this distribution.")
  )
  if (is.null(model$Terms)) {
    rows <- named_columns(rows, model$var.names, TRUE)
  }
  eta <- predict(model, rows, n.trees = model$n.trees, type = "link")
  for (offset in as.list(attr(model$Terms, "variables"))[-1][offsets]) {
    eta <- eta + eval(offset, rows, environment(model$Terms))
  }
  means <- stats::make.link(link)$linkinv(eta)
  if (link == "logit") class_probabilities(means) else means
}

# A model that was fitted to a matrix reads by position.
named_columns <- function(rows, names, factors = FALSE) {
  if (length(names) == 0) {
    abort_unreadable("The model was fitted to columns without names.")
  }
  numbers <- function(name) is.numeric(rows[[name]]) || is.logical(rows[[name]])
  absent <- names[
    !names %in% names(rows) | !(factors | vapply(names, numbers, NA))
  ]
  if (length(absent) > 0) {
    abort_unreadable(
      "The model was fitted to a matrix, and {.var {absent}} {?is/are} not among
       the data's numeric columns."
    )
  }
  if (any(factors)) rows[names] else as.matrix(rows[names]) + 0
}

formula_rows <- function(model, rows, names) {
  if (is.null(model[["terms"]])) named_columns(rows, names) else rows
}

xgboost_predictions <- function(model, rows) {
  objective <- xgboost::xgb.config(model)$learner$objective$name
  graded <- objective %in% c("binary:logistic", "multi:softprob")
  if (!graded && !grepl("^(reg|count):|^binary:hinge", objective)) {
    abort_unreadable("The objective {.val {objective}} gives no mean.")
  }
  factors <- xgboost::getinfo(model, "feature_type") %in% "c"
  names <- stats::variable.names(model)
  found <- predict(
    model,
    named_columns(rows, names, if (any(factors)) factors else FALSE)
  )
  if (!graded) {
    return(found)
  }
  classes <- attr(model, "metadata")$y_levels
  if (NCOL(found) > 2) {
    return(class_probabilities(found, classes %||% (seq_len(ncol(found)) - 1)))
  }
  second <- if (is.matrix(found)) found[, 2] else found
  class_probabilities(second, classes)
}

glmnet_predictions <- function(model, rows) {
  path <- model[["glmnet.fit"]] %||% model
  beta <- if (is.list(path$beta)) path$beta[[1]] else path$beta
  x <- named_columns(rows, rownames(beta))
  found <- predict(model, x, type = "response")
  if (inherits(path, "lognet") && ncol(found) == 1) {
    class_probabilities(found, path$classnames)
  } else {
    found
  }
}

caret_predictions <- function(model, rows) {
  graded <- model$modelType == "Classification" &&
    !is.null(model$modelInfo$prob)
  predict(model, rows, type = if (graded) "prob" else "raw")
}

parsnip_predictions <- function(model, rows, spec = model$spec) {
  graded <- spec$mode == "classification" && "prob" %in% names(spec$method$pred)
  found <- predict(model, rows, type = if (graded) "prob")
  if (graded) {
    setNames(found, sub("^[.]pred_", "", names(found)))
  } else {
    found[[1]]
  }
}

workflow_predictions <- function(model, rows) {
  spec <- workflows::extract_fit_parsnip(model)$spec
  found <- parsnip_predictions(model, rows, spec)
  order <- baked_order(workflows::extract_mold(model)$blueprint, rows)
  take_rows(found, match(seq_len(nrow(rows)), order))
}
