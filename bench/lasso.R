# The lasso beside glmnet and adelie. The parts are `gaussian`, `levels`,
# `selections` and `logistic`.
source("bench/common.R")
ensure_packages(c("glmnet", "adelie"))
source("tests/testthat/helper-lasso.R")

# By default it would stop a hundred times sooner than glmnet does.
adelie_path <- function(x, y, lambda) {
  adelie::grpnet(
    x,
    adelie::glm.gaussian(y),
    lambda = lambda,
    early_exit = FALSE,
    n_threads = threads
  )
}

# On glmnet's own grid of lambda.
compare <- function(label, x, y) {
  theirs <- glmnet::glmnet(x, y)
  lambda <- theirs$lambda
  folds <- sample(rep_len(1:10, nrow(x)))
  path <- seconds(function() fit_lasso(x, y, lambda = lambda))
  cv <- seconds(function() cv_lasso(x, y, folds = folds, lambda = lambda))
  their_path <- seconds(function() glmnet::glmnet(x, y))
  their_cv <- seconds(function() glmnet::cv.glmnet(x, y, foldid = folds))
  tight <- tight_glmnet(x, y)
  adelie <- seconds(function() adelie_path(x, y, lambda))
  list(
    Data = label,
    "Path (s)" = path,
    "vs glmnet" = times_as_fast(their_path, path),
    "vs adelie" = times_as_fast(adelie, path),
    "CV (s)" = cv,
    "vs cv.glmnet" = times_as_fast(their_cv, cv),
    Violation = violation(fit_lasso(x, y, lambda = lambda), x, y),
    "glmnet's" = violation(theirs, x, y),
    "vs tight glmnet" = paste0(
      if (is.na(tight[[2]])) "over ",
      times_as_fast(tight[[1]], path)
    ),
    "Tight glmnet's" = tight[[2]]
  )
}

# glmnet's time and violation at a threshold tight enough to come near 1e-6. It
# is stopped after a time limit.
tight_glmnet <- function(x, y, limit = 15) {
  job <- parallel::mcparallel({
    time <- system.time(
      fit <- glmnet::glmnet(x, y, thresh = 1e-20, maxit = 1e9)
    )
    c(time[[3]], violation(fit, x, y))
  })
  result <- parallel::mccollect(job, wait = FALSE, timeout = limit)
  if (is.null(result)) {
    tools::pskill(job$pid, tools::SIGKILL)
    return(c(limit, NA))
  }
  result[[1]]
}

# The worst violation of the optimality conditions, as a share of lambda.
violation <- function(fit, x, y, inverse_link = identity) {
  beta <- as.matrix(
    if (inherits(fit, "glmnet")) coef(fit) else coef(fit, fit$lambda)
  )
  residuals <- y -
    inverse_link(as.matrix(x %*% beta[-1, ]) + rep(beta[1, ], each = nrow(x)))
  spreads <- sqrt(Matrix::colMeans(x^2) - Matrix::colMeans(x)^2)
  pull <- as.matrix(Matrix::crossprod(x, residuals)) /
    nrow(x) /
    outer(spreads, fit$lambda)
  signif(
    max(ifelse(beta[-1, ] == 0, abs(pull) - 1, abs(pull - sign(beta[-1, ])))),
    2
  )
}

sparse_problem <- function(n, p) {
  x <- Matrix::rsparsematrix(n, p, 0.01)
  signal <- as.vector(x %*% ((-1)^seq_len(p) * exp(-(seq_len(p) - 1) / 10)))
  list(x = x, y = signal + rnorm(n, sd = sd(signal) / 3))
}

gaussian_part <- function() {
  dense <- lapply(list(c(1e5, 200), c(500, 20000)), function(shape) {
    d <- lasso_problem(shape[[1]], shape[[2]])
    if (shape[[1]] == 1e5) {
      extra <- extra_megabytes(function() cv_lasso(d$x, d$y))
      cat(
        "Extra memory for CV on",
        8 * prod(shape) / 1e6,
        "MB:",
        round(extra),
        "MB\n"
      )
    }
    compare(shape_label(shape), d$x, d$y)
  })

  sparse <- lapply(list(c(1e5, 1000), c(2000, 50000)), function(shape) {
    d <- sparse_problem(shape[[1]], shape[[2]])
    compare(paste(shape_label(shape), "sparse, 1%"), d$x, d$y)
  })

  report("The lasso", c(dense, sparse))
}

# On default paths.
race_row <- function(label, ours, glmnet, adelie = NULL) {
  fit <- NULL
  runs <- c(function() fit <<- ours(), glmnet, adelie)
  times <- seconds_each(runs, 0.5)
  list(
    Workload = label,
    "Time (s)" = times[[1]],
    "glmnet (s)" = times[[2]],
    "vs glmnet" = times_as_fast(times[[2]], times[[1]]),
    "vs adelie" = if (is.null(adelie)) {
      ""
    } else {
      times_as_fast(times[[3]], times[[1]])
    },
    Violation = signif(max(fit$optimality), 2)
  )
}

path_row <- function(label, ours, x, y) {
  lambda <- glmnet::glmnet(x, y)$lambda
  race_row(label, ours, function() glmnet::glmnet(x, y), function() {
    adelie_path(x, y, lambda)
  })
}

# The peers are handed the sparse model matrix, and select single levels.
factor_rows <- function(levels) {
  n <- 20000
  d <- data.frame(x = rnorm(n), g = factor(sample(levels, n, TRUE)))
  d$y <- d$x + rnorm(levels)[d$g] + rnorm(n)
  x <- Matrix::sparse.model.matrix(~ x + g, d)[, -1]
  label <- function(task) paste(shape_label(levels), "levels,", task)
  list(
    path_row(label("path"), function() fit_lasso(y ~ x + g, d), x, d$y),
    race_row(
      label("k = 1"),
      function() fit_lasso(y ~ x + g, d, k = 1),
      function() {
        glmnet::glmnet(x, d$y)
      }
    ),
    race_row(
      label("two classes"),
      function() fit_lasso(y > 0 ~ x + g, d, family = "binomial"),
      function() glmnet::glmnet(x, d$y > 0, family = "binomial")
    ),
    race_row(label("CV"), function() cv_lasso(y ~ x + g, d), function() {
      glmnet::cv.glmnet(x, d$y)
    })
  )
}

levels_part <- function() {
  report("The lasso with many levels", c(factor_rows(1000), factor_rows(4000)))
}

selections_part <- function() {
  matrix_row <- function(label, d) {
    path_row(label, function() fit_lasso(d$x, d$y), d$x, d$y)
  }
  report(
    "The lasso with thousands of features selected",
    list(
      matrix_row("50,000 x 5,000 sparse, 1%", sparse_problem(50000, 5000)),
      matrix_row("5,000 x 2,000", lasso_problem(5000, 2000))
    )
  )
}

# Each cross-validation runs once, because glmnet's takes most of a minute.
logistic_part <- function() {
  rows <- lapply(list(c(5e4, 200), c(500, 20000)), function(shape) {
    d <- glm_lasso_problem(shape[[1]], shape[[2]], "binomial")
    folds <- sample(rep_len(1:10, shape[[1]]))
    their_time <- system.time(
      theirs <- glmnet::cv.glmnet(d$x, d$y, family = "binomial", foldid = folds)
    )[["elapsed"]]
    our_time <- system.time(
      ours <- cv_lasso(d$x, d$y, folds = folds, family = "binomial")
    )[["elapsed"]]
    shared <- seq_len(min(length(ours$lambda), length(theirs$lambda)))
    check_agreement(ours$cv_deviance[shared], theirs$cvm[shared], 1e-2)
    list(
      Data = shape_label(shape),
      "CV (s)" = our_time,
      "cv.glmnet (s)" = their_time,
      "vs cv.glmnet" = times_as_fast(their_time, our_time),
      Lambdas = length(ours$lambda),
      "glmnet's lambdas" = length(theirs$lambda),
      Violation = violation(ours, d$x, d$y, stats::plogis),
      "glmnet's" = violation(theirs$glmnet.fit, d$x, d$y, stats::plogis)
    )
  })
  report("The logistic lasso, each on its own default path", rows)
}

run_parts(
  gaussian = gaussian_part,
  levels = levels_part,
  selections = selections_part,
  logistic = logistic_part
)
