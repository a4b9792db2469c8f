# Each gives a model of several classes, and its own package's probabilities.
measures <- function(d) as.matrix(d[1:4])
typed <- function(type) function(m, d) predict(m, d, type = type)
several <- list(
  multinom = list(
    function(d) nnet::multinom(Species ~ ., d, decay = 0.1, trace = FALSE),
    typed("probs")
  ),
  nnet = list(
    function(d) nnet::nnet(Species ~ ., d, size = 2, decay = 1, trace = FALSE),
    typed("raw")
  ),
  polr = list(
    function(d) MASS::polr(Species ~ Sepal.Length, d),
    typed("probs")
  ),
  lda = list(function(d) MASS::lda(Species ~ ., d), function(m, d) {
    predict(m, d)$posterior
  }),
  rpart = list(function(d) rpart::rpart(Species ~ ., d), typed("prob")),
  ctree = list(function(d) partykit::ctree(Species ~ ., d), typed("prob")),
  randomForest = list(
    function(d) randomForest::randomForest(Species ~ ., d, ntree = 30),
    typed("prob")
  ),
  ranger = list(
    function(d) ranger::ranger(Species ~ ., d, 30, probability = TRUE),
    function(m, d) predict(m, d)$predictions
  ),
  xgboost = list(
    function(d) xgboost::xgboost(measures(d), d$Species, nrounds = 5),
    function(m, d) predict(m, measures(d))
  ),
  glmnet = list(
    function(d) {
      glmnet::glmnet(measures(d), d$Species, "multinomial", lambda = 0.05)
    },
    function(m, d) drop(predict(m, measures(d), type = "response"))
  ),
  naiveBayes = list(
    function(d) e1071::naiveBayes(Species ~ ., d),
    typed("raw")
  ),
  svm = list(
    function(d) e1071::svm(Species ~ ., d, probability = TRUE),
    function(m, d) attr(predict(m, d, probability = TRUE), "probabilities")
  ),
  workflow = list(
    function(d) {
      tree <- parsnip::decision_tree("classification")
      generics::fit(workflows::workflow(Species ~ ., tree), d)
    },
    function(m, d) {
      setNames(predict(m, d, type = "prob"), levels(iris$Species))
    }
  )
)

for (name in names(several)) {
  test_that(paste("several classes are read from", name), {
    withr::local_seed(1)
    odd <- seq(1, 150, 2)
    model <- several[[name]][[1]](iris[odd, ])
    new <- iris[-odd, ]
    expected <- as.matrix(several[[name]][[2]](model, new))
    new$Species <- factor(new$Species, rev(levels(new$Species)))
    expected <- expected[, levels(new$Species)]
    wrapped <- wrap_model(model, new, "Species")
    expect_equal(c(predict(wrapped)), c(expected), tolerance = 1e-6)
    one <- predict(wrapped, new[9, ])
    expect_equal(one[1, ], expected[9, ], tolerance = 1e-6)
    expect_false(any(audit(wrapped)$kind == "data"))
  })
}

test_that("the interval for AUC is pROC's", {
  model <- glm(disease ~ age + sex + cp, binomial, heart[1:150, ])
  new <- heart[151:303, ]
  found <- evaluate(model, new)
  curve <- pROC::roc(new$disease, predict(model, new), quiet = TRUE)
  expect_equal(
    c(found$auc_lower, found$auc, found$auc_upper),
    as.double(pROC::ci.auc(curve))
  )
})
