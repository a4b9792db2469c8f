in_group <- function(d) 2 * (d$g == "u")
sharp <- function(d) 5 * d$b + (d$a - 50) / 3
found_in <- function(audit) paste(audit$cause, audit$variable)

test_that("columns of probabilities are matched to classes by name", {
  d <- colour_rows(200)
  expected <- colour_chances(d)
  tidy_names <- function(p) setNames(data.frame(p), paste0(".pred_", colours))
  for (shape in c(identity, function(p) p[, 3:1], tidy_names)) {
    wrapped <- wrap_colours(d, shape = shape)
    expect_equal(unname(predict(wrapped, d)), unname(expected))
    expect_equal(colnames(predict(wrapped)), colours)
    expect_setequal(wrapped$predictor$inputs, c("a", "b", "c"))
  }
  likeliest <- factor(colours[max.col(expected, "first")], colours)
  expect_equal(unname(predict(wrapped, type = "class")), likeliest)

  by_class <- wrap_colours(d, shape = function(p) colours[max.col(p, "first")])
  expect_equal(evaluate(by_class)$accuracy, mean(likeliest == d$y))
  expect_identical(evaluate(by_class)$log_loss, NA_real_)

  # The rows may lack a class, and classes may be numbers.
  two <- wrap_colours(droplevels(d[d$y != "red", ]))
  expect_setequal(colnames(predict(two)), colours)
  coded <- wrap_colours(transform(d, y = c(2, 10, 1)[y]), shape = function(p) {
    `colnames<-`(p, c(2, 10, 1))
  })
  expect_equal(colnames(predict(coded)), c("1", "2", "10"))
  expect_equal(evaluate(coded)$log_loss, evaluate(wrapped)$log_loss)
})

test_that("predictions that do not name the classes are refused", {
  d <- colour_rows(60)
  refused <- function(shape, words) {
    expect_error(
      wrap_colours(d, shape = shape),
      words,
      class = "whylm_error_predict"
    )
  }
  refused(unname, "name them")
  refused(function(p) p[, 1], "name them")
  refused(function(p) `colnames<-`(p, toupper(colours)), "model's classes")
  refused(function(p) 2 * p, "not probabilities")
  refused(function(p) 2 * p - 1 / 3, "not probabilities")
  expect_error(
    wrap_model(NULL, d, "y", function(m, d) colour_chances(d), event = "red"),
    class = "whylm_error_argument"
  )
  expect_error(
    evaluate(wrap_colours(d), cutoff = 0.3),
    class = "whylm_error_argument"
  )
})

test_that("evaluate() agrees with the definitions", {
  d <- colour_rows(400)
  p <- colour_chances(d)
  wrapped <- wrap_colours(d)
  found <- evaluate(wrapped)
  truth <- outer(d$y, colours, `==`)
  called <- factor(colours[max.col(p, "first")], colours)
  counts <- table(truth = d$y, predicted = called)
  expect_equal(attr(found, "confusion"), counts)
  expect_equal(found$log_loss, -mean(log(p[truth])))
  expect_equal(found$brier, mean(rowSums((truth - p)^2)))
  classes <- attr(found, "classes")
  expect_equal(classes$recall, unname(diag(prop.table(counts, 1))))
  expect_equal(classes$precision, unname(diag(prop.table(counts, 2))))
  expect_equal(found$mean_recall, mean(classes$recall))
  expect_equal(classes$predicted, unname(colMeans(p)))
  for (k in 1:3) {
    line <- glm(truth[, k] ~ qlogis(p[, k]), binomial)
    expect_equal(classes$calibration_slope[[k]], coef(line)[[2]])
    expect_equal(classes$mistaken_for[[k]], names(which.max(counts[k, -k])))
  }

  parts <- split(d, rep(1:3, length.out = 400))
  streamed <- evaluate(wrapped, chunks(function(i) if (i <= 3) parts[[i]]))
  expect_equal(attr(streamed, "classes"), classes)

  groups <- evaluate(wrapped, by = ~g)
  right <- split(called == d$y, d$g)
  expect_equal(groups$accuracy, unname(vapply(right, mean, 0)))
  wilson <- prop.test(sum(right$u), length(right$u), correct = FALSE)$conf.int
  expect_equal(groups$accuracy_lower[[1]], wilson[[1]], tolerance = 0.002)
})

test_that("two classes have DeLong's interval, a slope and precision", {
  model <- glm(disease ~ sex + cp + oldpeak, binomial, heart[1:150, ])
  new <- heart[151:303, ]
  found <- evaluate(model, new)
  p <- predict(model, new, type = "response")
  y <- new$disease == "yes"
  wins <- (sign(outer(p[y], p[!y], `-`)) + 1) / 2
  error <- sqrt(var(rowMeans(wins)) / sum(y) + var(colMeans(wins)) / sum(!y))
  expect_equal(
    c(found$auc_lower, found$auc_upper),
    mean(wins) + qnorm(c(0.025, 0.975)) * error
  )
  expect_equal(found$precision, mean(y[p > 0.5]))
  slope <- coef(glm(y ~ qlogis(p), binomial))[[2]]
  expect_equal(found$calibration_slope, slope, tolerance = 1e-6)
  linear <- evaluate(fit_ols(disease ~ age + cp, heart))
  expect_equal(linear$calibration_slope[[1]], 1)
  apart <- data.frame(y = rep(0:1, each = 10), p = 1:20 / 21)
  parted <- evaluate(wrap_model(NULL, apart, "y", function(m, d) d$p))
  expect_identical(parted$calibration_slope, NA_real_)
})

test_that("a slice says once which classes are confused", {
  d <- colour_rows(900, in_group)
  found <- find_slices(wrap_colours(d))
  expect_equal(found$rule, "g == \"u\"")
  expect_equal(found$class, "green")
  expect_equal(found$observed, mean(d$y[d$g == "u"] == "green"))
  bias <- colSums((outer(d$y, colours, `==`) - colour_chances(d))[d$g == "u", ])
  expect_equal(found$confused_with, colours[[which.min(bias)]])
  new <- colour_rows(900, in_group, 2)
  expect_equal(find_slices(wrap_colours(d), new)$rule, found$rule)
  expect_equal(nrow(find_slices(wrap_colours(d, in_group))), 0)
})

test_that("sound models of several classes pass the audit", {
  for (seed in 1:4) {
    expect_equal(nrow(audit(wrap_colours(colour_rows(600, seed = seed)))), 0)
  }
  # One species is parted by its petals, which are no leak.
  skip_if_not_installed("MASS")
  odd <- seq(1, 150, 2)
  model <- MASS::lda(Species ~ ., iris[odd, ])
  expect_equal(nrow(audit(wrap_model(model, iris[-odd, ], "Species"))), 0)
})

test_that("each fault of the model is one finding", {
  audited <- function(more) audit(wrap_colours(colour_rows(4000, more)))
  bent <- audited(function(d) (d$c - 5)^2 / 4 - 1.3)
  expect_equal(found_in(bent), "curve c")
  expect_match(bent$evidence, "class green")
  expect_equal(found_in(audited(function(d) 1.5 * d$z)), "omitted z")
  both <- audited(function(d) (d$c - 5)^2 / 4 - 1.3 + d$z)
  expect_setequal(found_in(both), c("curve c", "omitted z"))
  # A wrong slope is no bend, though it bends one class against the rest.
  steep <- audited(function(d) 3 * d$b)
  expect_false(any(steep$cause %in% c("curve", "interaction", "subgroup")))
  mixed <- wrap_colours(colour_rows(500), shape = function(p) {
    `colnames<-`(p, colours[c(2, 1, 3)])
  })
  expect_equal(found_in(audit(mixed)), "shift y")
})

test_that("faults of the data are found once, and mended", {
  d <- colour_rows(500)
  spoilt <- d
  spoilt$a[[7]] <- 10 * d$a[[7]]
  spoilt$c[11:25] <- -99
  wrapped <- wrap_colours(spoilt)
  found <- audit(wrapped)
  expect_setequal(found_in(found), c("typo a", "missing code c"))
  expect_equal(predict(mend(found), spoilt[7, ]), predict(wrapped, d[7, ]))
  expect_equal(
    why(wrapped, spoilt[c(7, 11), ])$cause,
    c("typo", "missing code")
  )
  expect_true(all(
    c("typo", "missing-value code") %in% check_data(wrapped)$problem
  ))

  d$code <- as.integer(d$y) + d$z / 20
  leaky <- wrap_colours(d, function(d) d$code / 100)
  expect_true("leak code" %in% found_in(audit(leaky)))
  for (colour in colours) {
    d$code <- (d$y == colour) + d$z / 20
    marked <- wrap_colours(d, function(d) d$code / 100)
    expect_false("leak" %in% audit(marked)$cause)
  }
})

test_that("wrong labels are named, with the likely class", {
  d <- colour_rows(1000, sharp)
  rows <- sort(order(-sharp(d))[c(10, 30, 50)])
  d$y[rows] <- "red"
  wrapped <- wrap_colours(d, sharp)
  found <- audit(wrapped)
  expect_equal(found_in(found), "wrong label y")
  expect_equal(found$rows[[1]], as.character(rows))
  expect_match(found$evidence, "green for red")
  worst <- as.data.frame(why(wrapped))
  expect_setequal(worst$row, as.character(rows))
  expect_equal(unique(worst$cause), "wrong label")
  expect_equal(as.character(worst$prediction), rep("green", 3))
  expect_equal(worst$error, 1 - colour_chances(d[worst$row, ], sharp)[, "red"])
})

test_that("check_data() names the class whose probability shifts", {
  d <- colour_rows(400)
  new <- transform(colour_rows(300, seed = 2), c = c - 3)
  found <- check_data(wrap_colours(d), new)
  moved <- colMeans(colour_chances(new)) - colMeans(colour_chances(d))
  expect_equal(unname(attr(found, "shift")), moved[["blue"]])
  expect_match(found$detail[found$problem == "shift"], "probability of blue")
})

test_that("results for several classes print, tidy and plot", {
  d <- colour_rows(600, in_group)
  d$a[1:12] <- -99
  wrapped <- wrap_colours(d)
  found <- audit(wrapped)
  results <- list(
    evaluate(wrapped),
    evaluate(wrapped, by = ~g),
    find_slices(wrapped),
    why(wrapped),
    why(wrapped, d[20:21, -6]),
    found
  )
  for (result in results) {
    expect_lte(max(nchar(capture.output(print(result)))), 80)
    expect_equal(nrow(tidy(result)), nrow(as.data.frame(result)))
    expect_s3_class(ggplot2::ggplot_build(plot(result))$plot, "ggplot")
  }
  expect_s3_class(plot(results[[1]], type = "calibration"), "ggplot")
  skip_if_not_installed("htmltools")
  skip_if_not_installed("base64enc")
  file <- withr::local_tempfile(fileext = ".html")
  page <- paste(readLines(write_report(found, file)), collapse = " ")
  expect_match(page, "classes most confused")
  expect_match(page, "chance of green rises")
})

test_that("the joint correction is a multinomial regression", {
  d <- colour_rows(3000)
  x <- cbind(d$g == "u", d$g == "v")
  rows <- list(y = as.integer(d$y), weights = rep(1, 3000))
  shares <- prop.table(table(d$g, d$y), 1)[d$g, ]
  found <- recalibrated_classes(x, NULL, rows, 3)
  expect_equal(c(found), c(shares), tolerance = 0.005)
})

test_that("a fix and mend() refit the model of several classes itself", {
  d <- colour_rows(1200, function(d) (d$c - 5)^2 / 4 - 1.3)
  d$a[[7]] <- 10 * d$a[[7]]
  fit <- fit_glm(y ~ a + b + c, d)
  found <- audit(fit)
  expect_setequal(found_in(found), c("typo a", "curve c"))
  mended <- mend(found, TRUE)
  expect_equal(nrow(audit(mended)), 0)
  for (fix in found$fix) {
    eval(str2expression(fix))
  }
  expect_equal(d$a, colour_rows(1200)$a)
  expect_equal(logLik(fit), logLik(mended))
})

test_that("the tools take an ordinal model", {
  d <- colour_rows(900)
  withr::local_seed(3)
  latent <- d$b + in_group(d) + rlogis(900)
  d$y <- cut(latent, c(-Inf, -1, 0.5, 2, Inf), letters[1:4], ordered = TRUE)
  fit <- fit_glm(y ~ a + b, d)
  p <- predict(fit, type = "response")
  expect_equal(evaluate(fit)$log_loss[[1]], -mean(log(p[cbind(1:900, d$y)])))
  expect_equal(found_in(audit(fit)), "omitted g")
  expect_equal(find_slices(fit)$rule[[1]], "g == \"u\"")
  expect_s3_class(as.data.frame(why(fit))$truth, "ordered")
  expect_equal(nrow(audit(update(fit, . ~ . + g))), 0)
})
