# What users see, and the numbers behind it. A change here must be meant.

pinned_fits <- function() {
  d <- random_data(300)
  d$y <- d$y + 2 * (d$h == "v" & d$k > 12)
  d$x[5] <- NA
  w <- d$w
  list(
    classes = fit_ols(heart_formula, heart_train),
    weighted = fit_ols(y ~ x + z + g, d, weights = w, vcov = "HC3"),
    clustered = fit_ols(y ~ x * g + offset(o), d, vcov = ~cl),
    lm = lm(mpg ~ wt + log(hp) + factor(cyl), mtcars),
    lasso = fit_lasso(y ~ x + z + g + flag + o, d, k = 3)
  )
}

pinned_rows <- list(
  classes = heart[heart$set == "test", ],
  lm = transform(mtcars[1:12, ], wt = wt * c(10, rep(1, 11))),
  other = transform(random_data(60, seed = 2), z = z + 1)
)

# The result as it prints, and its first rows to six digits.
show_result <- function(result) {
  print(result)
  table <- utils::head(as.data.frame(result), 8)
  numbers <- Filter(is.numeric, table)
  for (name in names(numbers)) {
    cat(name, format(signif(numbers[[name]], 6), trim = TRUE), fill = 80)
  }
}

fits <- pinned_fits()
for (name in names(fits)) {
  test_that(paste("the tools' results are unchanged for the fit:", name), {
    fit <- fits[[name]]
    new <- pinned_rows[[name]] %||% pinned_rows$other
    term <- rownames(as.matrix(coef(fit)))[[2]]
    expect_snapshot({
      show_result(evaluate(fit))
      show_result(evaluate(fit, new))
      show_result(explain(fit, new[1, ]))
      show_result(diagnose(fit))
      show_result(find_slices(fit))
      show_result(find_slices(fit, new))
      show_result(suggest_terms(fit))
      show_result(check_data(fit, new))
      show_result(influential_rows(fit, new[2, ]))
      show_result(confounders(fit, term))
      show_result(why(fit))
      show_result(why(fit, new))
    })
  })
}

test_that("fits print as they did", {
  source <- chunks_of(heart, 100)
  withr::local_seed(1)
  expect_snapshot({
    fits$classes
    summary(fits$weighted)
    summary(fits$clustered)
    summary(fit_ols(chol ~ age + I(2 * age) + cp, source))
    test_terms(fits$clustered)
    fits$lasso
    cv_lasso(heart_formula, heart)
    stability(fits$lasso, splits = 10)
  })
})

test_that("audits are unchanged", {
  d <- sound_data()
  d$mass[[9]] <- 10 * d$mass[[9]]
  d$age[21:35] <- -99
  d$y <- d$y + 2 * (d$site == "b") + 0.8 * d$dose * (d$arm == "v")
  spoilt <- fit_ols(sound_formula, d)
  logistic <- fit_glm(disease ~ age + sex + thalach, heart_train)
  expect_snapshot({
    show_result(audit(spoilt))
    show_result(audit(logistic))
    show_result(audit(fits$classes, pinned_rows$classes))
    show_result(audit(fits$weighted))
    show_result(audit(fits$clustered))
    show_result(audit(fits$lm, pinned_rows$lm))
    show_result(audit(fits$lasso))
  })
})
