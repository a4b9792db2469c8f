# What every kind of model must do for the tools. Each entry fits the rows that
# it is given.
interface_models <- list(
  "least squares" = function(d) fit_ols(y ~ x + z + g, d, weights = w),
  "two classes" = function(d) fit_ols(high ~ x + z + g, d),
  "a singular fit" = function(d) fit_ols(y ~ x + z + I(2 * z) + offset(o), d),
  "a fit to chunks" = function(d) fit_ols(y ~ x + z + g, chunks_of(d, 70)),
  "an lm" = function(d) lm(y ~ x + log(z) + g, d),
  "a logistic fit" = function(d) fit_glm(high ~ x + z + g, d),
  "a Poisson fit" = function(d) fit_glm(k ~ x + z + offset(o / 9), d, poisson),
  "a logistic fit to chunks" = function(d) {
    fit_glm(high ~ x + z + g, chunks_of(d, 70))
  },
  "a glm" = function(d) glm(high ~ x + z + g, binomial("probit"), d),
  "a panel" = function(d) fit_ols(y ~ x + z | cl + year, d, vcov = ~cl),
  "a panel in chunks" = function(d) fit_ols(y ~ x + g | cl, chunks_of(d, 70)),
  "a Poisson panel" = function(d) fit_glm(k ~ x + z | cl + year, d, poisson),
  "instruments" = function(d) {
    fit_iv(y ~ z + g | x ~ push, d, vcov = "HC1")
  },
  "a panel with instruments" = function(d) {
    fit_iv(y ~ z | cl + year | x ~ push, d, vcov = ~cl)
  },
  "instruments in chunks" = function(d) {
    fit_iv(y ~ x + g | push + g, chunks_of(d, 70))
  },
  "a lasso" = function(d) fit_lasso(y ~ x + z + g + o, d, k = 3),
  "a cross-validated lasso" = function(d) {
    cv_lasso(y ~ x + z + g + o, d, folds = rep_len(1:5, nrow(d)))
  },
  "a logistic lasso" = function(d) {
    cv_lasso(
      high ~ x + z + g + o,
      d,
      folds = rep_len(1:5, nrow(d)),
      family = "binomial"
    )
  },
  "a Poisson lasso" = function(d) {
    fit_lasso(k ~ x + z + g + offset(o / 9), d, k = 2, family = "poisson")
  },
  "a refit" = function(d) refit(fit_lasso(y ~ x + z + g + o, d, k = 3)),
  "an improved model" = function(d) {
    improve(fit_ols(bent ~ x + z + g + offset(o), d))
  },
  "a short formula" = function(d) {
    improve(fit_glm(bent > 3 ~ x + z + g, d), max_terms = 3)
  },
  "a wrapped model" = function(d) {
    wrap_model(
      glm(high ~ x + z + g, binomial, interface_data(200, 3)),
      d,
      "high"
    )
  }
)

interface_data <- function(n, seed) {
  d <- random_data(n, seed)
  d$high <- factor(d$y + 3 * d$o + sin(1:n) > 0, labels = c("no", "yes"))
  d$push <- d$x + cos(1:n)
  d$bent <- 4 * d$x^2 + d$z + d$o + sin(1:n)
  d
}

for (kind in names(interface_models)) {
  d <- interface_data(200, 1)
  new <- interface_data(60, 2)
  given <- interface_models[[kind]](d)
  fit <- as_model(given)
  keeps_rows <- !inherits(fit, "whylm_stream")
  has_scores <- !inherits(fit, "whylm_wrapped")
  has_algebra <- has_scores && !inherits(fit, "whylm_iv")
  improved <- inherits(fit, "whylm_improved")

  test_that(paste(kind, "predicts rows, each on its own"), {
    expect_s3_class(fit, "whylm_fit")
    all <- predict_rows(fit, new, "required")
    # glm() stops short of the maximum.
    expect_close(
      all$prediction,
      predict(given, new, type = "response"),
      if (kind == "a glm") 1e-5 else 1e-9
    )
    expect_length(all$y, 60)
    expect_equal(predict_rows(fit, new[9:7, ])$prediction, all$prediction[9:7])
    new$x[2] <- NA
    some <- predict_rows(fit, new)
    expect_equal(
      pad_rows(some$prediction, some),
      replace(
        all$prediction,
        2,
        if (inherits(fit, "whylm_improved")) some$prediction[[2]] else NA
      )
    )
    saved <- unserialize(serialize(fit, NULL))
    expect_equal(predict_rows(saved, new)$prediction, some$prediction)
  })

  test_that(paste(kind, "is evaluated by its own errors"), {
    rows <- predict_rows(fit, new, "required")
    weights <- if (kind == "least squares") new$w else rep(1, 60)
    expect_equal(
      evaluate(given, new)$mse,
      weighted.mean((rows$y - rows$prediction)^2, weights)
    )
    if (!keeps_rows) {
      return(expect_error(evaluate(given), class = "whylm_error_streamed"))
    }
    own <- predict_rows(fit)
    found <- held_out(fit, own, choose_validation(fit, own))
    expect_close(found$residuals %||% found$errors, own$y - own$prediction)
    expect_gte(sum((found$errors %||% Inf)^2), sum(found$residuals^2))
  })

  test_that(paste(kind, "has scores that add up to its predictions"), {
    if (!has_scores) {
      return(expect_error(
        explain(given, new),
        class = "whylm_error_no_algebra"
      ))
    }
    scores <- explain(given, new)
    inverse_link <- fit[["family"]]$linkinv %||% identity
    expect_close(
      inverse_link(scores$bias + rowSums(scores$scores)),
      predict_rows(fit, new)$prediction
    )
  })

  test_that(paste(kind, "goes through every tool"), {
    tools <- list(
      why = function(fit) why(fit, new[1:2, ]),
      audit = function(fit) audit(fit, new),
      find_slices = find_slices,
      check_data = function(fit) check_data(fit, new),
      diagnose = diagnose,
      suggest_terms = suggest_terms,
      influential_rows = function(fit) influential_rows(fit, new[1, ]),
      confounders = function(fit) confounders(fit, "x")
    )
    for (name in names(tools)) {
      tool <- tools[[name]]
      if (!keeps_rows && !name %in% names(tools)[1:3]) {
        refused <- !has_algebra && name != "check_data"
        kind <- if (refused) "no_algebra" else "streamed"
        expect_error(tool(given), class = paste0("whylm_error_", kind))
      } else if (has_algebra || name %in% names(tools)[1:4]) {
        result <- tool(given)
        expect_close(tidy(result), as.data.frame(result))
        expect_s3_class(tidy(result), "tbl_df")
        expect_equal(
          grepl("predictions alone", printed(result)),
          !has_algebra || improved && name %in% names(tools)[1:4]
        )
      } else {
        expect_error(tool(given), class = "whylm_error_no_algebra")
      }
    }
  })
}
