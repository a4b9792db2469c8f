# Each kind of model is fitted by `fit(formula, rows)`. Its own package gives
# its `mean`s, or the `chance` of the second of the training `labels`.
kind <- function(
  fit,
  mean = NULL,
  chance = NULL,
  classify = fit,
  factors = FALSE
) {
  as.list(environment())
}

by_type <- function(type, ...) function(m, d) predict(m, d, type = type, ...)
plainly <- function(m, d) predict(m, d)
second_column <- function(f) function(m, d) as.matrix(f(m, d))[, 2]
binomially <- function(fitter, ...) {
  function(f, d) fitter(f, data = d, family = binomial, ...)
}
with_group <- function(f) update(f, . ~ . + (1 | site))
response_of <- function(f, d) eval(f[[2]], d)
as_bit <- function(y) as.integer(factor(y)) - 1
columns_of <- function(d) as.matrix(d[c("b", "a")])

kinds <- list(
  lm = kind(lm, plainly),
  glm = kind(
    function(f, d) glm(f, gaussian, d),
    by_type("response"),
    by_type("response"),
    binomially(glm),
    factors = TRUE
  ),
  rlm = kind(function(f, d) MASS::rlm(f, d), plainly),
  loess = kind(
    function(f, d) loess(update(f, . ~ a + b), d, surface = "direct"),
    plainly
  ),
  gam = kind(
    function(f, d) mgcv::gam(f, data = d),
    by_type("response"),
    by_type("response"),
    binomially(mgcv::gam),
    factors = TRUE
  ),
  lme4 = kind(
    function(f, d) lme4::lmer(with_group(f), d),
    plainly,
    by_type("response"),
    function(f, d) lme4::glmer(with_group(f), d, binomial, nAGQ = 0),
    factors = TRUE
  ),
  glmmTMB = kind(
    function(f, d) glmmTMB::glmmTMB(f, d),
    by_type("response"),
    by_type("response"),
    binomially(glmmTMB::glmmTMB),
    factors = TRUE
  ),
  fixest = kind(function(f, d) fixest::feols(f, d), plainly),
  lmrob = kind(function(f, d) robustbase::lmrob(f, d), plainly),
  rq = kind(function(f, d) quantreg::rq(f, data = d), plainly),
  lda = kind(function(f, d) MASS::lda(f, d), chance = function(m, d) {
    predict(m, d)$posterior[, 2]
  }),
  rpart = kind(
    function(f, d) rpart::rpart(f, d),
    plainly,
    second_column(by_type("prob")),
    function(f, d) rpart::rpart(f, d, method = "class")
  ),
  ctree = kind(
    function(f, d) partykit::ctree(f, d),
    plainly,
    second_column(by_type("prob")),
    factors = TRUE
  ),
  ranger = kind(
    function(f, d) ranger::ranger(f, d, 30),
    function(m, d) predict(m, d)$predictions,
    function(m, d) {
      p <- predict(m, d)$predictions
      p[, if (is.null(colnames(p))) which.max(m$forest$class.values) else 2]
    },
    function(f, d) {
      d$y <- if (is.character(d$y)) factor(d$y) else d$y
      ranger::ranger(f, d, 30, probability = TRUE)
    }
  ),
  randomForest = kind(
    function(f, d) randomForest::randomForest(f, d, ntree = 30),
    plainly,
    second_column(by_type("prob")),
    factors = TRUE
  ),
  gbm = kind(
    function(f, d) gbm::gbm(f, "gaussian", d),
    by_type("response", n.trees = 100),
    by_type("response", n.trees = 100),
    function(f, d) gbm::gbm(f, "bernoulli", transform(d, y = as_bit(y)))
  ),
  xgboost = kind(
    function(f, d) {
      xgboost::xgboost(
        d[c("g", "b", "a")],
        response_of(f, d),
        nrounds = 8,
        nthreads = 1
      )
    },
    function(m, d) predict(m, d[c("g", "b", "a")]),
    function(m, d) predict(m, d[c("g", "b", "a")]),
    factors = TRUE
  ),
  booster = kind(
    function(f, d) {
      rows <- xgboost::xgb.DMatrix(columns_of(d), response_of(f, d))
      xgboost::xgb.train(list(nthread = 1), rows, 8)
    },
    function(m, d) predict(m, columns_of(d)),
    function(m, d) predict(m, columns_of(d)),
    function(f, d) {
      rows <- xgboost::xgb.DMatrix(columns_of(d), as_bit(d$y))
      xgboost::xgb.train(
        list(objective = "binary:logistic", nthread = 1),
        rows,
        8
      )
    }
  ),
  glmnet = kind(
    function(f, d) glmnet::cv.glmnet(columns_of(d), response_of(f, d)),
    function(m, d) predict(m, columns_of(d)),
    function(m, d) predict(m, columns_of(d), type = "response"),
    function(f, d) glmnet::cv.glmnet(columns_of(d), d$y, family = "binomial")
  ),
  earth = kind(
    function(f, d) earth::earth(f, d),
    plainly,
    by_type("response"),
    function(f, d) earth::earth(f, d, glm = list(family = binomial)),
    factors = TRUE
  ),
  nnet = kind(
    function(f, d) nnet::nnet(f, d, size = 2, linout = TRUE, trace = FALSE),
    plainly,
    by_type("probs"),
    function(f, d) nnet::multinom(f, d, trace = FALSE)
  ),
  svm = kind(
    function(f, d) e1071::svm(f, d, probability = TRUE),
    plainly,
    function(m, d) {
      attr(predict(m, d, probability = TRUE), "probabilities")[, m$levels[[2]]]
    },
    factors = TRUE
  ),
  naiveBayes = kind(
    function(f, d) e1071::naiveBayes(f, d),
    chance = second_column(by_type("raw"))
  ),
  ksvm = kind(
    function(f, d) kernlab::ksvm(f, d, prob.model = TRUE),
    function(m, d) kernlab::predict(m, d),
    function(m, d) kernlab::predict(m, d, type = "probabilities")[, 2],
    factors = TRUE
  ),
  caret = kind(
    function(f, d) {
      caret::train(
        f,
        d,
        method = "glm",
        trControl = caret::trainControl("none")
      )
    },
    plainly,
    second_column(by_type("prob")),
    factors = TRUE
  ),
  workflow = kind(
    function(f, d) {
      parsnip::fit(workflows::workflow(f, parsnip::linear_reg()), d)
    },
    function(m, d) predict(m, d)$.pred,
    second_column(by_type("prob")),
    function(f, d) {
      parsnip::fit(workflows::workflow(f, parsnip::logistic_reg()), d)
    },
    factors = TRUE
  )
)

# How the training rows, and then the new ones, record being ill.
text <- function(ill) ifelse(ill, "ill", "well")
ill_last <- function(ill) factor(text(ill), c("well", "ill"))
ill_first <- function(ill) factor(text(ill), c("ill", "well"))
codings <- list(
  list(as.double, as.double),
  list(function(ill) 2 * ill - 1, function(ill) 2 * ill - 1),
  list(identity, identity),
  list(text, text),
  list(ill_last, text),
  list(ill_first, text),
  list(ill_last, ill_first),
  list(ill_first, ill_last)
)

silently <- function(code) suppressMessages(suppressWarnings(code))

area_under_curve <- function(score, positive) {
  wins <- wilcox.test(
    score[positive],
    score[!positive],
    exact = FALSE
  )$statistic
  unname(wins) / sum(positive) / sum(!positive)
}

local_german <- function(env = parent.frame()) {
  withr::local_envvar(LANG = "en_US.UTF-8", LC_ALL = NA, .local_envir = env)
  withr::local_language("de", env)
}

for (name in names(kinds)[lengths(lapply(kinds, `[[`, "chance")) > 0]) {
  test_that(paste("probabilities from", name, "are of the right class"), {
    local_german()
    withr::local_seed(1)
    kind <- kinds[[name]]
    rows <- transform(model_rows(400), y = y > 1.3)
    # The first row's class decides the order of some models' columns.
    rows$y[[1]] <- TRUE
    for (coding in codings) {
      train <- transform(rows[1:250, ], y = coding[[1]](y))
      new <- transform(rows[-(1:250), ], y = coding[[2]](y))
      second <- levels(factor(train$y))[[2]]
      if (kind$factors) {
        train$y <- factor(train$y)
      }
      model <- silently(kind$classify(y ~ a + b + g, train))
      own <- c(silently(kind$chance(model, new)), use.names = FALSE)
      wrapped <- tryCatch(
        wrap_model(model, new, "y"),
        whylm_error_event = function(error) {
          # Only a model of 0 and 1 cannot tell.
          expect_true(name %in% c("gbm", "booster"))
          wrap_model(model, new, "y", event = second)
        }
      )
      found <- evaluate(wrapped)
      expect_equal(unname(predict(wrapped)), own, tolerance = 1e-6)
      expect_equal(
        found$auc,
        area_under_curve(own, new$y == second),
        tolerance = 1e-6
      )
      expect_equal(found$accuracy, mean((own > 0.5) == (new$y == second)))
      expect_match(
        printed(wrapped),
        sprintf('that y is "%s"|its classes', second)
      )
    }
  })
}

for (name in names(kinds)[lengths(lapply(kinds, `[[`, "mean")) > 0]) {
  test_that(paste("means from", name, "are on the response's scale"), {
    local_german()
    withr::local_seed(1)
    kind <- kinds[[name]]
    train <- transform(model_rows(250), y = 20 * exp(y / 2))
    new <- transform(model_rows(150), y = 20 * exp(y / 2))
    rmse <- function(model, y) {
      sqrt(mean((y - c(silently(kind$mean(model, new))))^2))
    }
    plain <- silently(kind$fit(y ~ a + b + g, train))
    expect_equal(evaluate(wrap_model(plain, new, "y"))$rmse, rmse(plain, new$y))
    logged <- silently(kind$fit(log(y) ~ a + b + g, train))
    expect_refusal(wrap_model(logged, new, "y"), "argument", "log")
    expect_equal(
      evaluate(wrap_model(logged, new, ~ log(y)))$rmse,
      rmse(logged, log(new$y))
    )
  })
}

test_that("an offset is added, or the model is refused", {
  local_german()
  withr::local_seed(1)
  counts <- function(n) {
    d <- transform(model_rows(n), e = runif(n, 1, 20))
    transform(d, y = rpois(n, e * exp(a / 2 - 1)))
  }
  train <- counts(400)
  new <- counts(400)
  inside <- y ~ a + offset(log(e))
  own <- predict(glm(inside, poisson, train), new, type = "response")
  fits <- silently(list(
    glm(y ~ a, poisson, train, offset = log(e)),
    MASS::glm.nb(inside, train),
    mgcv::gam(inside, poisson, train),
    mgcv::gam(y ~ a, poisson, train, offset = log(e)),
    mgcv::bam(y ~ a, poisson, train, offset = log(e)),
    lme4::glmer(with_group(inside), train, poisson),
    lme4::glmer(y ~ a + (1 | site), train, poisson, offset = log(e)),
    glmmTMB::glmmTMB(y ~ a, train, poisson, offset = log(e)),
    robustbase::glmrob(inside, poisson, train),
    fixest::fepois(y ~ a, train, offset = ~ log(e)),
    pscl::zeroinfl(y ~ a | 1, train, offset = log(e)),
    pscl::hurdle(y ~ a | a + log(e), train, offset = log(e)),
    gbm::gbm(inside, "poisson", train),
    fit_glm(y ~ a, train, poisson, offset = log(e))
  ))
  for (fit in fits) {
    found <- predict(wrap_model(fit, new, "y"))
    expect_lt(median(abs(log(found / own))), 0.15)
  }
  refused <- silently(list(
    glm(y ~ a, poisson, train, offset = log(train$e)),
    mgcv::gam(y ~ a, poisson, train, offset = log(train$e)),
    glm(train$y ~ train$a, poisson),
    survival::survreg(survival::Surv(y + 1) ~ a, train),
    glmnet::cv.glmnet(
      columns_of(train),
      train$y,
      family = "poisson",
      offset = log(train$e)
    )
  ))
  for (fit in refused) {
    expect_refusal(wrap_model(fit, new, "y"), "predict", "predict = function")
  }
})

test_that("a booster gets its own columns, or is refused", {
  withr::local_seed(1)
  d <- model_rows(200)
  boost <- function(x) {
    xgboost::xgb.train(list(), xgboost::xgb.DMatrix(x, d$y), 2)
  }
  wrap <- function(x) wrap_model(boost(x), d[c("y", "a", "b", "g")], "y")
  expect_refusal(
    wrap(model.matrix(~ a + g, d)[, -1]),
    "predict",
    "`gq` and `gr`"
  )
  expect_refusal(wrap(data.matrix(d[c("a", "g")])), "predict", "`g` is not")
  expect_refusal(wrap(unname(columns_of(d))), "predict", "without names")
})

test_that("rows with a new level or a gap are left out and counted", {
  withr::local_seed(1)
  train <- model_rows(300)
  clean <- model_rows(200)
  new <- transform(clean, g = replace(as.character(g), 1:3, "new"))
  for (name in c("lme4", "rpart", "randomForest", "svm", "ctree", "caret")) {
    model <- silently(kinds[[name]]$fit(y ~ a + b + g, train))
    wrapped <- wrap_model(model, new, "y")
    own <- c(kinds[[name]]$mean(model, clean), use.names = FALSE)
    expect_equal(unname(predict(wrapped)), own[-(1:3)])
    expect_match(printed(wrapped), "Left out: 3 rows")
  }
  clean$site[1:3] <- "new"
  mixed <- silently(kinds$lme4$fit(y ~ a, train))
  expect_equal(nobs(wrap_model(mixed, clean, "y")), 197)
})

test_that("a forest reads text alike in one row and in many", {
  withr::local_seed(1)
  d <- transform(model_rows(400), g = as.character(g))
  wrapped <- wrap_model(
    ranger::ranger(y ~ a + g, d[1:200, ]),
    d[-(1:200), ],
    "y"
  )
  row <- which(d$g[-(1:200)] == "q")[[1]]
  seed <- .Random.seed
  expect_equal(predict(wrapped, d[200 + row, ]), predict(wrapped)[row])
  expect_identical(.Random.seed, seed)
})

test_that("new rows get the training levels, or are refused", {
  withr::local_seed(1)
  relevelled <- function(d) transform(d, g = factor(g, c("r", "p", "q")))
  train <- relevelled(model_rows(300))
  clean <- relevelled(model_rows(200))
  unlike <- list(
    transform(clean, g = as.character(g)),
    transform(clean, g = factor(g, c("q", "r", "p"))),
    transform(clean, g = factor(replace(as.character(g), 1:3, "a")))
  )
  for (name in c("gbm", "ksvm", "earth", "gam", "glmmTMB", "ranger")) {
    model <- silently(kinds[[name]]$fit(y ~ a + b + g, train))
    own <- c(silently(kinds[[name]]$mean(model, clean)), use.names = FALSE)
    for (new in unlike[seq_len(2 + !name %in% c("ksvm", "earth"))]) {
      found <- predict(wrap_model(model, new, "y"), new)
      expect_equal(unname(found), replace(own, new$g == "a", NA), label = name)
    }
  }
  booster <- kinds$xgboost$fit(y ~ a + b + g, train)
  expect_refusal(
    wrap_model(booster, unlike[[1]], "y"),
    "predict",
    "by its codes"
  )
  ordered <- transform(train, g = as.ordered(g))
  tree <- rpart::rpart(y ~ a + g, ordered)
  own <- predict(tree, transform(clean, g = as.ordered(g)))
  expect_equal(predict(wrap_model(tree, unlike[[1]], "y")), own)
  forest <- kinds$randomForest$fit(y ~ a + g, ordered)
  expect_refusal(
    wrap_model(forest, unlike[[1]], "y"),
    "predict",
    "by its codes"
  )
})

test_that("a model of a matrix gets its columns by name, or is refused", {
  withr::local_seed(1)
  d <- model_rows(300)
  new <- model_rows(100)
  x <- columns_of(d)
  for (model in list(e1071::svm(x, d$y), kernlab::ksvm(x, d$y))) {
    own <- c(kernlab::predict(model, columns_of(new)), use.names = FALSE)
    expect_equal(unname(predict(wrap_model(model, new, "y"))), own)
  }
  expect_refusal(
    wrap_model(ppr(x, d$y, nterms = 1), new[c("a", "b", "y")], "y"),
    "predict",
    "order of the columns"
  )
})

test_that("a saved wrapped model loads its package, and shows no false shift", {
  withr::local_seed(1)
  d <- model_rows(600)
  new <- model_rows(600)[names(d) != "site"]
  forest <- wrap_model(ranger::ranger(y ~ a + b + g, d, 100), new, "y")
  rmse <- function(fit, new) whylm::evaluate(fit, new)$rmse
  expect_equal(callr::r(rmse, list(forest, new)), rmse(forest, new))
  classes <- function(d) transform(d, y = factor(y > 1.3))
  sound <- list(
    forest,
    wrap_model(quantreg::rq(y ~ a + b + g, 0.9, d), new, "y"),
    wrap_model(e1071::svm(y ~ a + b + g, classes(d)), classes(new), "y")
  )
  for (wrapped in sound) {
    expect_false("shift" %in% audit(wrapped)$cause)
  }
})
