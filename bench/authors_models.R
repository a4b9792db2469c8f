# Real data sets that nobody spoilt, with the models of their help pages.

# Fitters whose formula also makes sense by least squares or for a family.
intercepted <- c(
  words("lm aov rlm lqs lmrob ltsReg gls lme lmer plm ivreg tobit rq"),
  words("glm glmrob glmer glm.nb hurdle zeroinfl nbinomial")
)
count_fitters <- words("glm.nb hurdle zeroinfl nbinomial")

# A package's data frames, by name.
data_frames_of <- function(package) {
  items <- utils::data(package = package)$results[, "Item"]
  found <- new.env()
  suppressWarnings(utils::data(
    list = unique(sub(".*\\((.*)\\)", "\\1", items)),
    package = package,
    envir = found
  ))
  Filter(is.data.frame, mget(sort(ls(found), method = "radix"), found))
}

# The part of a formula that is neither a random effect nor an instrument.
fixed_part <- function(formula) {
  side <- formula[[3]]
  while (rlang::is_call(side, "|")) {
    side <- side[[2]]
  }
  formula[[3]] <- side
  text <- gsub("\\+ *\\([^()]*\\|[^()]*\\)", "", deparse1(formula))
  text <- gsub("\\+ *Error\\(.*\\)", "", text)
  stats::as.formula(text, environment(formula))
}

# The call of another fitter, as one of lm() or glm().
plain_model <- function(call, fitter, env) {
  signature <- if (startsWith(fitter, "glm") && fitter != "glm.nb") {
    function(formula, family, data, ...) NULL
  } else {
    function(formula, data, ...) NULL
  }
  if (fitter == "glmer") {
    signature <- function(formula, data, family, ...) NULL
  }
  call <- match.call(signature, call)
  kept <- words("data family subset offset")
  kept <- c(kept, if (fitter %in% c("lm", "glm")) "weights")
  plain <- call[c(1, which(names(call) %in% kept))]
  plain$formula <- fixed_part(eval(call$formula, env))
  if (fitter %in% count_fitters) {
    plain$family <- quote(stats::poisson)
  }
  plain[[1]] <- if (is.null(plain$family)) quote(lm) else quote(glm)
  data <- as.data.frame(eval(call$data, env))
  plain$data <- quote(d)
  scope <- list2env(list(d = data, lm = stats::lm, glm = stats::glm), NULL, env)
  environment(plain$formula) <- scope
  fit <- eval(plain, scope)
  # Only what can be fitted again from the data alone is kept.
  environment(plain$formula) <- globalenv()
  alone <- eval(plain, list(d = data), globalenv())
  stopifnot(!inherits(fit, "mlm"), all.equal(coef(fit), coef(alone)))
  list(
    call = plain,
    data = data,
    name = all.vars(call$data)[1],
    size = fit$rank,
    df = fit$df.residual
  )
}

# Runs a page's examples, and gives the models that they fit. Statements that
# call no fitter and assign nothing are passed over.
page_models <- function(page) {
  file <- tempfile()
  tools::Rd2ex(page, file, commentDonttest = FALSE)
  code <- if (file.exists(file)) parse(file)
  models <- list()
  set.seed(1)
  seed <- get(".Random.seed", globalenv())
  env <- new.env(parent = globalenv())
  for (fitter in intersect(intercepted, all.names(code))) {
    env[[fitter]] <- local({
      name <- fitter
      function(...) {
        model <- plain_model(sys.call(), name, parent.frame())
        model$random <- !identical(seed, get(".Random.seed", globalenv()))
        models[[length(models) + 1]] <<- model
        eval(model$call, list(d = model$data), globalenv())
      }
    })
  }
  prepares <- function(statement) {
    rlang::is_call(statement, words("data library require <- =")) ||
      any(all.names(statement) %in% intercepted)
  }
  for (statement in if (length(env) > 0) Filter(prepares, code)) {
    setTimeLimit(elapsed = 3)
    try(utils::capture.output(eval(statement, env)), silent = TRUE)
    setTimeLimit()
  }
  models
}

# Examples change their session, so each package gets a process of its own.
package_models <- function(package) {
  job <- parallel::mcparallel(suppressWarnings(suppressMessages({
    grDevices::pdf(NULL)
    # Some pages show errors on purpose.
    options(show.error.messages = FALSE)
    library(package, character.only = TRUE)
    library(splines)
    pages <- tools::Rd_db(package)
    unlist(unname(lapply(pages, page_models)), recursive = FALSE)
  })))
  parallel::mccollect(job)[[1]]
}

# For data with no model of its own: a response, drawn by a fixed seed, on up to
# eight other columns.
default_model <- function(d, seed = 1) {
  d <- as.data.frame(d)
  counts <- vapply(d, function(x) NROW(unique(x)), 0)
  plain <- vapply(d, function(x) is.atomic(x) && is.null(dim(x)), NA)
  full <- vapply(d, function(x) mean(is.na(x)) < 0.2, NA)
  numeric <- vapply(d, function(x) is.numeric(x) && !any(is.infinite(x)), NA)
  labels <- vapply(d, function(x) is.factor(x) || is.character(x), NA)
  serial <- vapply(d, function(x) is.numeric(x) && !is.unsorted(x, TRUE), NA)
  usable <- plain & full & counts > 1 & (numeric | labels & counts <= 8)
  responses <- which(usable & !serial & (numeric & counts > 8 | counts == 2))
  if (length(responses) == 0 || sum(usable) < 2 || nrow(d) < 11) {
    return(NULL)
  }
  set.seed(seed)
  y <- responses[[sample.int(length(responses), 1)]]
  x <- setdiff(which(usable), y)
  x <- sort(x[sample.int(length(x), min(length(x), 8, nrow(d) %/% 8))])
  quoted <- sprintf("`%s`", names(d))
  formula <- stats::reformulate(quoted[x], as.symbol(names(d)[[y]]))
  environment(formula) <- globalenv()
  call <- call("lm", formula = formula, data = quote(d))
  if (counts[[y]] == 2) {
    d[[y]] <- factor(d[[y]])
    call[[1]] <- quote(glm)
    call$family <- quote(binomial)
  }
  list(call = call, data = d)
}

# Packages copy each other's data, under other names and orders.
fingerprint <- function(d) {
  numbers <- Filter(function(x) is.numeric(x) && is.null(dim(x)), d)
  sums <- vapply(numbers, function(x) sum(as.double(x), na.rm = TRUE), 0)
  paste(nrow(d), signif(max(sums[is.finite(sums)], 0), 6))
}

# One model for each data set that the `packages` hold or use: the largest that
# a help page fits or, for up to `others` sets of a package, a default one. A
# set that two packages share goes to the first.
unspoilt_sets <- function(packages, others = Inf) {
  frames <- lapply(stats::setNames(nm = packages), data_frames_of)
  published <- unlist(lapply(frames, names))
  sets <- lapply(packages, function(package) {
    models <- Filter(
      function(model) {
        !is.na(model$name) &&
          (model$name %in% published || !model$random) &&
          nrow(model$data) >= 11 &&
          model$size > 1 &&
          model$df >= 5
      },
      package_models(package)
    )
    models <- models[order(-vapply(models, `[[`, 0, "size"))]
    defaults <- Map(
      function(d, name) c(default_model(d), list(name = name)),
      frames[[package]],
      names(frames[[package]])
    )
    defaults <- Filter(function(model) !is.null(model$call), defaults)
    c(
      lapply(models, c, package = package, authors = TRUE),
      lapply(defaults, c, package = package, authors = FALSE)
    )
  })
  sets <- unlist(sets, recursive = FALSE)
  field <- function(name) unlist(lapply(sets, `[[`, name))
  sets <- sets[order(!field("authors"))]
  sets <- sets[!duplicated(field("name"))]
  sets <- sets[order(match(field("package"), packages))]
  sets <- sets[!duplicated(vapply(sets, function(x) fingerprint(x$data), ""))]
  turn <- stats::ave(0 + !field("authors"), field("package"), FUN = cumsum)
  sets <- sets[field("authors") | turn <= others]
  stats::setNames(sets, paste0(field("package"), "::", field("name")))
}

fit_set <- function(set) {
  call <- set$call
  environment(call$formula) <- list2env(list(d = set$data), NULL, globalenv())
  suppressWarnings(eval(call, environment(call$formula)))
}
