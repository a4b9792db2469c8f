# The cause, the column at fault, and code that plants it in `d`.
faults <- list(
  list("typo", "dose", quote(d$dose[7] <- 10 * d$dose[7])),
  list("typo", "y", quote(d$y[7] <- -d$y[7])),
  list("swapped", "age:dose", quote(d[7, 1:2] <- d[7, 2:1])),
  list("total row", NA, quote(d[7, c(1:3, 7)] <- colSums(d[-7, c(1:3, 7)]))),
  list("total row", NA, quote(d[7, c(1:3, 7)] <- colMeans(d[-7, c(1:3, 7)]))),
  list("missing code", "mass", quote(d$mass[1:30] <- 0)),
  list("missing code", "y", quote(d$y[5:9] <- -99)),
  list("units", "mass", quote(d$mass[1:60] <- d$mass[1:60] / 2.54)),
  list(
    "units",
    "y",
    quote(d$y[d$site == d$site[7]] <- d$y[d$site == d$site[7]] * 1000)
  ),
  list("units", "dose", quote(d$dose[1:40] <- d$dose[1:40] * 1.609)),
  list(
    "label",
    "arm",
    quote(d$arm[d$arm == d$arm[7]][1:9] <- paste0(toupper(d$arm[7]), " "))
  ),
  list("capped", "y", quote(d$y <- pmin(replace(d$y, 7, 40), 36))),
  list("missing rows", "age", quote(d$age[d$y > 34 & d$site < "c"] <- NA)),
  list("duplicates", NA, quote(d <- rbind(d, d[1:20, ]))),
  list("leak", "mass", quote(d$mass <- 3 * d$y + sin(1:400) / 10)),
  list("omitted", "site", quote(d$y <- d$y + 4 * (d$site == d$site[7]))),
  list(
    "time",
    "date",
    quote(d$y <- d$y + 2 * sin(2 * pi * as.double(d$date) / 365.25))
  ),
  list("curve", "dose", quote(d$y <- d$y + (d$dose - 3)^2)),
  list(
    "interaction",
    "age:dose",
    quote(d$y <- d$y + (d$age - 50) * (d$dose - 3) / 8)
  ),
  list("subgroup", "age", quote(d$y <- d$y + 4 * (d$age > 58 & d$mass > 170))),
  list("scale", "y", quote(d$y <- exp(d$y / 4 - 5)))
)

for (fault in faults) {
  cause <- fault[[1]]
  test_that(
    paste(
      "one finding names",
      cause,
      "in",
      fault[[2]],
      "and its fix removes it"
    ),
    {
      d <- sound_data()
      eval(fault[[3]])
      given <- d
      fit <- suppressWarnings(fit_ols(sound_formula, d), "whylm_warning_levels")
      found <- audit(fit)
      expect_identical(d, given)
      expect_equal(found$cause, cause)
      expect_equal(found$variable, as.character(fault[[2]]))
      expect_equal(found$n, lengths(found$rows))
      if (!is.na(found$rule)) {
        expect_equal(
          rownames(d)[eval(str2lang(found$rule), d)],
          found$rows[[1]]
        )
      }
      expect_match(printed(found), capitalise(cause))
      expect_draws(plot(found, finding = 1))
      if (!cause %in% c("missing rows", "duplicates", "leak")) {
        rows <- found$rows[[1]]
        asked <- why(fit, d[rows[which.max(abs(residuals(fit)[rows]))], ])
        expect_equal(
          asked[c("cause", "variable")],
          as.list(found)[c("cause", "variable")]
        )
      }
      eval(str2expression(found$fix))
      expect_false(cause %in% audit(fit)$cause)
      expect_equal(
        identical(d, given),
        found$kind != "data" || cause %in% c("capped", "leak", "missing rows")
      )
      expect_equal(
        is.na(found$p_adjusted),
        found$kind == "data" && !cause %in% c("capped", "missing rows")
      )
    }
  )
}

test_that("a wrong label is found by least squares and by a glm", {
  for (fitter in list(fit_ols, fit_glm)) {
    d <- transform(sound_data(), y = y > 32)
    row <- which.max(d$age + 8 * d$dose)
    d$y[row] <- FALSE
    fit <- fitter(sound_formula, d)
    found <- audit(fit)
    linear <- identical(fitter, fit_ols)
    expect_equal(found$cause, c("wrong label", if (linear) "family"))
    expect_equal(found$rows[[1]], as.character(row))
    expect_equal(why(fit, d[row, ])$cause, "wrong label")
    expect_equal(
      coef(run_fixes(found$fix[[1]])),
      coef(update(fit, data = d[-row, ]))
    )
    expect_equal(c(nrow(d), nobs(fit)), c(400, 400))
    expect_identical(mend(found), fit)
  }
})

test_that("new rows are audited too, and their fixes leave the fit alone", {
  d <- sound_data()
  fit <- fit_ols(sound_formula, d)
  test <- rbind(sound_data(60, 2), d[1:10, ])
  test[3, c("dose", "y")] <- test[3, c("dose", "y")] + c(6, 9)
  found <- audit(fit, test)
  expect_setequal(found$cause, c("duplicates", "extrapolation"))
  expect_match(printed(found), "fitted to 10 of the new rows")
  expect_no_match(found$fix, "update")
  eval(str2expression(found$fix))
  expect_equal(nrow(test), 59)
  expect_equal(nrow(audit(fit, test)), 0)
})

test_that("the gain is the held-out error that the fix removes", {
  d <- transform(sound_data(), y = y + (dose - 3)^2)
  d$age[7] <- 100 * d$age[7]
  fit <- fit_ols(sound_formula, d)
  found <- audit(fit)
  expect_equal(found$cause, c("typo", "curve"))
  for (k in 1:2) {
    before <- evaluate(fit)$rmse[[2]]
    eval(str2expression(found$fix[[k]]))
    expect_close(found$gain[[k]], 1 - evaluate(fit)$rmse[[2]] / before, 1e-5)
  }
  expect_equal(attr(found, "worst")$cause[[1]], "typo")
  expect_equal(
    names(tidy(found))[1:8],
    c("cause", "variable", "rule", "n", "rows", "gain", "p_adjusted", "fix")
  )
  expect_draws(plot(found))
  expect_error(plot(found, finding = 3), class = "whylm_error")
})

test_that("sound models are rarely blamed, whatever their noise", {
  noises <- list(
    function(d) rnorm(200),
    function(d) rexp(200),
    function(d) rt(200, 3),
    function(d) rnorm(200) * d$dose / 3
  )
  blamed <- vapply(
    1:20,
    function(seed) {
      d <- sound_data(200, seed)
      noise <- withr::with_seed(-seed, noises[[seed %% 4 + 1]](d))
      d$y <- 0.2 * d$age + d$dose + noise
      nrow(audit(fit_ols(sound_formula, d))) > 0
    },
    NA
  )
  expect_lte(sum(blamed), 3)
  found <- audit(fit_ols(sound_formula, sound_data()))
  expect_match(printed(found), "no fault was found. It looked for .*mistyped")
  expect_draws(plot(found))
})

test_that("counts and wrapped models are audited", {
  d <- sound_data()
  mean <- exp(0.02 * d$age + 0.2 * d$dose + (d$site == "e"))
  d$y <- withr::with_seed(2, rpois(400, mean))
  found <- audit(fit_glm(sound_formula, d, family = poisson))
  expect_equal(named(found), c("overdispersion y", "omitted site"))
  d <- sound_data(seed = 2)
  d$age[5] <- 10 * d$age[5]
  found <- audit(wrap_model(lm(sound_formula, sound_data()), d, "y"))
  expect_equal(paste(found$cause, found$variable), "typo age")
})

test_that("a rule and a column's ends reach rows beyond the sample", {
  d <- sound_data(25000)[c("age", "dose", "y")]
  d$age[seq(1, 25000, 100)] <- -99
  d$dose[12346] <- 100 * d$dose[12346]
  found <- audit(fit_ols(y ~ age + dose, d))
  expect_equal(found$rows[found$cause == "typo"], list("12346"))
  expect_equal(found$n[found$cause == "missing code"], 250)
})

test_that("faults that nobody planted are named", {
  skip_if_not_installed("MASS")
  boston <- MASS::Boston
  boston$rm[10] <- 60.04
  found <- why(fit_ols(medv ~ ., boston), boston[c(10, 162), ])
  expect_equal(found$cause, c("typo", "capped"))
  expect_match(found$evidence[[1]][[1]], "slipped decimal point; as 6.004")
  air <- data.frame(flown = c(AirPassengers), time = c(time(AirPassengers)))
  expect_match(
    printed(audit(fit_ols(flown ~ time, air))),
    "12-month season.*wants a log"
  )
})

test_that("a fix gives a lasso the column that it passed over", {
  withr::local_seed(1)
  d <- data.frame(a = rnorm(300), b = rnorm(300), c = rnorm(300))
  d$y <- 3 * d$a + d$b + rnorm(300)
  fit <- fit_lasso(y ~ a + b + c, d, k = 1)
  found <- audit(fit)
  expect_equal(found$variable, "b")
  eval(str2expression(found$fix))
  expect_equal(coef(fit), coef(lm(y ~ a + b, d)))
  expect_equal(nrow(audit(fit)), 0)
})

test_that("a typo and a swap are found among many columns", {
  withr::local_seed(1)
  x <- matrix(round(rnorm(400 * 40, 50, 5), 1), 400)
  d <- data.frame(x, y = rowSums(x[, 31:40]) + rnorm(400))
  d$X35 <- d$X35 + 100
  d$X33[[7]] <- d$X33[[7]] * 10
  d[9, c("X35", "X38")] <- d[9, c("X38", "X35")]
  found <- audit(fit_ols(y ~ ., d))
  expect_setequal(
    paste(found$cause, found$variable),
    c("typo X33", "swapped X35:X38")
  )
})

test_that("degrees are converted by their offset as well as their factor", {
  withr::local_seed(1)
  d <- data.frame(heat = round(runif(300, 5, 30)), wind = runif(300))
  d$y <- d$heat + d$wind + rnorm(300)
  truth <- d$heat
  d$heat[1:50] <- d$heat[1:50] * 1.8 + 32
  fit <- fit_ols(y ~ heat + wind, d)
  found <- audit(fit)
  expect_match(found$evidence, "Fahrenheit among Celsius")
  eval(parse(text = found$fix))
  expect_equal(d$heat, truth)
})

test_that("where effects multiply, large responses are not taken for slips", {
  d <- sound_data()
  d$y <- exp(d$y / 2 - 12)
  expect_equal(audit(fit_ols(sound_formula, d))$cause, "scale")
  # A slip in a small response is tiny beside the misses of the large ones.
  row <- which.min(d$y)
  d$y[row] <- d$y[row] * 1000
  found <- audit(fit_ols(sound_formula, d))
  expect_setequal(found$cause, c("scale", "outlier"))
  expect_equal(found$rows[found$cause == "outlier"], list(as.character(row)))
})

test_that("a total row does not upset a model that is mended in logs", {
  d <- datasets::quakes
  d <- rbind(d, colSums(d))
  found <- audit(fit_ols(stations ~ ., d))
  expect_true(all(c("total row", "scale") %in% found$cause))
})

test_that("a customary factor is not taken for degrees", {
  withr::local_seed(1)
  d <- data.frame(width = round(rnorm(200, 50, 6), 1), load = runif(200))
  d$y <- d$width + 30 * d$load + rnorm(200, sd = 2)
  truth <- d$width
  d$width[1:60] <- d$width[1:60] * 2.54
  fit <- fit_ols(y ~ width + load, d)
  found <- audit(fit)
  expect_identical(found$cause, "units")
  eval(parse(text = found$fix))
  expect_equal(d$width, truth)
})

test_that("a finding's plot names the classes", {
  d <- heart[c("disease", "age", "chol")]
  d$chol[1:25] <- 0
  plot <- plot(audit(fit_glm(disease ~ age + chol, d)), finding = 1)
  axis <- ggplot2::ggplot_build(plot)$layout$panel_params[[1]]$y
  expect_identical(axis$get_labels(), c("no", "yes"))
})

test_that("an omitted near-copy of a predictor shows in its plot", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(300))
  d$twin <- d$x + rnorm(300, sd = 0.2)
  d$y <- 5 * (d$twin - d$x) + d$x + rnorm(300, sd = 0.5)
  found <- audit(fit_ols(y ~ x, d))
  points <- plot(found, finding = match("omitted", found$cause))$data
  expect_gt(cor(points$x, points$y), 0.7)
})

test_that("an unused column that is withheld as a leak is named", {
  withr::local_seed(1)
  d <- data.frame(x = rnorm(100))
  d$y <- d$x + rnorm(100)
  d$copy <- 2 * d$y
  found <- audit(fit_ols(y ~ x, d))
  expect_output(print(found), "leak of the response: copy")
  expect_error(plot(found, finding = 1), "no `finding`", class = "whylm_error")
})
