sound <- sound_table()
spoilt <- spoilt_table(sound)
causes_of <- function(found) paste(found$cause, found$variable)

reads <- 0
counted <- chunks(function(i) {
  reads <<- reads + (i == 2)
  chunks_of(spoilt, 9000)$read(i)
})
fit <- fit_table(counted)
reads <- 0
found <- withr::with_seed(5, {
  seed <- .Random.seed
  structure(audit(fit), seeded = identical(seed, .Random.seed), reads = reads)
})

test_that("a source's faults are counted exactly, in two passes", {
  expect_equal(attr(found, "reads"), 2)
  expect_true(attr(found, "seeded"))
  expect_equal(attr(found, "rows"), nrow(spoilt))
  rows <- setNames(found$rows, found$cause)
  expect_equal(rows$typo, "1043210")
  expect_equal(rows$label, c("1000011", "1060001"))
  coded <- spoilt$height == -999
  expect_equal(rows$`missing code`, as.character(spoilt$id[coded]))
  ends <- range(spoilt$height[!coded])
  expect_match(
    printed(found),
    sprintf("in %d rows.*from %d to %d", sum(coded), ends[[1]], ends[[2]])
  )
  expect_match(printed(found), "named by id.*counted in full")
})

test_that("the fixes run on chunks, whose rows may have no id", {
  d <- spoilt[-1]
  found <- expect_audits_table(chunks_of(d, 9000), d)
  expect_equal(found$rows[[match("typo", found$cause)]], "43210")
})

test_that("mend() gives the fit to the repaired source", {
  mended <- mend(found)
  expect_s3_class(mended, "whylm_stream")
  d <- repaired_table(spoilt)
  d$height_missing <- as.double(is.na(d$height))
  d$height[is.na(d$height)] <- median(d$height, TRUE)
  oracle <- lm(update(table_formula, . ~ . + height_missing), d)
  expect_same_fit(mended, oracle)
  rows <- c(7, 11, 43210)
  expect_close(predict(mended, spoilt[rows, ]), predict(oracle, d[rows, ]))
  expect_same_fit(update(mended, data = chunks_of(spoilt, 30000)), oracle)
})

test_that("a gain is that in all the rows, and not in the study's", {
  d <- sound
  d$weight[43210] <- spoilt$weight[43210]
  held <- function(d) {
    sqrt(mean(rstandard(lm(table_formula, d), type = "pred")^2))
  }
  found <- audit(fit_table(chunks_of(d, 9000)))
  expect_equal(found$gain, 1 - held(sound) / held(d), tolerance = 0.05)
})

test_that("heavy tails are no fault, though a far value is", {
  d <- withr::with_seed(1, data.frame(x = rt(4e5, 3), e = rt(4e5, 3)))
  d <- data.frame(x = d$x, y = d$x + d$e)
  expect_equal(nrow(audit(fit_ols(y ~ x, chunks_of(d, 1e5)))), 0)
  d <- sound
  d$y[c(5, 50000)] <- d$y[c(5, 50000)] + c(13.37, 14.21)
  found <- audit(fit_table(chunks_of(d, 9000)))
  expect_equal(causes_of(found), "outlier y")
  expect_equal(found$rows[[1]], c("1000005", "1050000"))
})

test_that("slips that are too many to list are said to be", {
  d <- sound
  slipped <- seq(3, nrow(d), 200)
  d$y[slipped] <- d$y[slipped] + 20 + d$secret[slipped] * 30
  found <- audit(fit_table(chunks_of(d, 9000)))
  expect_lt(found$n[found$cause == "outlier"], length(slipped))
  expect_match(printed(found), "source may have about [34]00")
})

test_that("units are converted once, and a spline gets its knots", {
  d <- sound
  d$site <- rep_len(LETTERS[1:16], nrow(d))
  d$y <- d$y + round(sin(2 * d$dose), 2)
  right <- d
  d$weight[d$site == "C"] <- 1000 * d$weight[d$site == "C"]
  found <- audit(fit_table(chunks_of(d, 9000)))
  expect_equal(causes_of(found)[1:2], c("units weight", "curve dose"))
  expect_equal(found$n[[1]], 4000)
  expect_length(found$rows[[1]], 1000)
  again <- revise(mend(found, 1:2), formula = . ~ . - region)
  expect_match(names(coef(again))[[4]], "knots")
  expect_same_fit(again, lm(formula(again), right))
})

test_that("rows beyond the sample count in totals, repeats and gaps", {
  d <- sound[c("y", "weight", "height")]
  audited <- function(d) audit(fit_ols(y ~ ., chunks_of(d, 9000)))
  found <- audited(rbind(d, colSums(d)))
  expect_equal(found$rows[found$cause == "total row"], list("64001"))

  d <- sound[c("y", "weight", "height", "dose")]
  twice <- rbind(d, d[seq(1, 64000, 21), ])
  found <- audited(twice)
  expect_equal(found$n[found$cause == "duplicates"], sum(duplicated(twice)))
  expect_false(any(found$sure))

  lost <- d$y > 72 & seq_along(d$y) %% 3 == 0 | seq_along(d$y) <= 9000
  d$dose[lost] <- NA
  found <- audited(d)
  expect_equal(found$n[found$cause == "missing rows"], sum(lost))
})

test_that("a dropped row with a wild value stays out of a mended fit", {
  d <- sound
  d$dose[1:40] <- NA
  d$weight[1:20] <- 9999
  fit <- suppressMessages(revise(fit_table(chunks_of(d, 9000)), fill = TRUE))
  expect_equal(nobs(fit), nrow(d) - 20)
})

test_that("quoted standard errors and effects are those of all the rows", {
  d <- sound
  d$clinic <- rep_len(1:40, nrow(d))
  d$y <- d$y + sin(d$clinic)
  d$dose <- d$dose + cos(d$clinic^2)
  found <- audit(fit_table(chunks_of(d, 9000)), effect = "dose")
  own <- as.data.frame(found)[found$cause == "dependence", ]
  plain <- fit_ols(table_formula, d)
  clustered <- fit_ols(table_formula, d, vcov = ~clinic)
  expect_close(attr(found, "effect")$lower, confint(plain)["dose", 1])
  expect_close(own$conf_low, confint(clustered)["dose", 1])
  errors <- sqrt(c(
    vcov(clustered)["dose", "dose"],
    vcov(plain)["dose", "dose"]
  ))
  quoted <- sub(
    ".*as large: ([0-9.]+), not ([0-9.]+[0-9]).*",
    "\\1 \\2",
    own$evidence
  )
  expect_equal(
    scan(text = quoted, quiet = TRUE) / errors,
    c(1, 1),
    tolerance = 0.01
  )
  expect_null(attr(found, "effect")$flips)
})

test_that("counts are of the rows that the model was fitted to", {
  d <- spoilt
  d$k <- withr::with_seed(1, rpois(nrow(d), exp(d$dose / 3)))
  d$w <- rep_len(c(1, 1, 0, 1, 1, 1, 1), nrow(d))
  fit <- fit_glm(
    k ~ height + dose,
    chunks_of(d, 9000),
    "poisson",
    weights = w,
    subset = secret < 0.98
  )
  found <- audit(fit)
  expect_equal(causes_of(found), "missing code height")
  expect_equal(found$n, sum(d$height == -999 & d$w > 0 & d$secret < 0.98))
})

test_that("rare events and a separated level are no fault", {
  d <- data.frame(sound[c("weight", "region")], event = 0)
  d$event[seq(5000, 60000, 5000)] <- 1
  d$region[3:4] <- "rare"
  fit <- fit_glm(event ~ weight + region, chunks_of(d, 9000))
  expect_equal(nrow(audit(fit)), 0)
})

test_that("an extreme row of a panel is judged beside its group", {
  d <- sound
  d$firm <- rep_len(1:16000, nrow(d))
  d$y <- d$y + round(5 * sin(d$firm), 2)
  wrong <- seq(20001, by = 2001, length.out = 18)
  d$y[wrong] <- d$y[wrong] + 21.37
  found <- audit(fit_ols(y ~ weight + height + dose | firm, chunks_of(d, 9000)))
  expect_equal(
    found$rows[found$cause == "outlier"],
    list(as.character(d$id[wrong]))
  )
})

test_that("why() judges rows by the whole fit", {
  asked <- why(fit, spoilt[c(43210, 7, 2), ])
  expect_equal(asked$cause, c("typo", "missing code", "chance"))
  others <- lm(table_formula, spoilt[-43210, ])
  expect_close(
    as.data.frame(asked)$prediction[[1]],
    predict(others, spoilt[43210, ])
  )
  expect_match(printed(asked), "sampled training rows")
  expect_refusal(why(fit, folds = ~region), "streamed", "folds")
})

test_that("slices are measured on all the rows", {
  d <- withr::with_seed(1, {
    data.frame(
      x = rnorm(32e4),
      g = sample(letters[1:8], 32e4, TRUE),
      e = rnorm(32e4)
    )
  })
  d <- data.frame(d[1:2], y = d$x + (d$g == "c") / 2 + d$e)
  found <- find_slices(fit_ols(y ~ x, chunks_of(d, 1e5)), conditions = 2)
  errors <- residuals(lm(y ~ x, d))
  expect_equal(found$rule, "g == \"c\"")
  expect_equal(found$n, sum(d$g == "c"))
  expect_close(found$mean_error, mean(errors[d$g == "c"]))
  expect_close(found$rmse_elsewhere, sqrt(mean(errors[d$g != "c"]^2)))
  expect_match(printed(found), "320,000 rows.*random sample")
})

test_that("a small source is audited as its rows are in memory", {
  cars <- data.frame(mtcars[c("mpg", "wt", "hp")], row.names = NULL)
  cars$wt[[6]] <- 34.6
  found <- audit(fit_ols(mpg ~ wt + hp, chunks_of(cars, 10)))
  whole <- audit(fit_ols(mpg ~ wt + hp, cars))
  same <- c("cause", "variable", "rows", "gain", "evidence", "sure")
  expect_equal(found[same], whole[same])
  expect_same_fit(mend(found), mend(whole))
})

test_that("what is saved holds no unused column, and says what it lacks", {
  holds <- function(x, values) {
    bytes <- serialize(x, NULL)
    found <- lapply(values, function(value) {
      value <- if (is.double(value)) {
        writeBin(value, raw(), endian = "big")
      } else {
        value
      }
      grepRaw(value, bytes, fixed = TRUE)
    })
    length(unlist(found)) > 0
  }
  private <- c(as.list(sound$secret[1:20]), "1000002")
  expect_true(holds(sound, private))
  expect_false(holds(found, private))
  expect_false(holds(mend(found), private))
  d <- transform(sound[1:400, ], y = y + 2 * dose^2)
  better <- improve(fit_table(chunks_of(d, 150)))
  expect_s3_class(better, "whylm_improved")
  expect_false(holds(better, private))

  reloaded <- function(x) unserialize(serialize(x, NULL))
  expect_refusal(mend(reloaded(found)), "streamed", "saved fit")
  saved <- reloaded(fit_table(chunks_of(d, 150)))
  expect_refusal(audit(saved), "streamed", "saved fit")
  expect_equal(
    audit(saved, data = chunks_of(d, 99))$cause,
    audit(fit_table(d))$cause
  )
  expect_refusal(audit(saved, data = d[-1, ]), "data_changed", "does not hold")
})

test_that("a changed source, or a change across rows, is refused", {
  d <- sound[1:400, ]
  fit <- fit_table(chunks(function(i) if (i <= 2) d[1:200 + 200 * (i - 1), ]))
  centred <- function(d) transform(d, dose = dose - mean(dose))
  expect_refusal(revise(fit, centred), "streamed", "other rows")
  expect_equal(nobs(revise(fit, function(d) d[d$id > 1000250, ])), 150)
  d$dose[[300]] <- 0
  expect_refusal(audit(fit), "data_changed", "changed")
})

test_that("unused columns that cannot be read are left out", {
  d <- sound[1:400, ]
  d$notes <- as.list(d$id)
  source <- chunks_of(d, 150, function(d) {
    if (d$id[[1]] > 1000001) {
      d$secret <- as.Date("2020-01-01")
    }
    d
  })
  expect_equal(nrow(audit(fit_table(source))), 0)
})

test_that("a report says what rests on the sample", {
  skip_if_not_installed("htmltools")
  skip_if_not_installed("base64enc")
  file <- write_report(found, withr::local_tempfile())
  page <- paste(readLines(file), collapse = " ")
  expect_match(
    page,
    "checked on 64,000 rows.*What moves.*estimated from samples"
  )
})

test_that("the ends of a column are found as by sorting", {
  x <- withr::with_seed(1, replace(rnorm(5000), 1:500, c(NA, -999)))
  ends <- core_column_ends(x, 10L)
  low <- sort(x[x != -999])
  expect_equal(sort(x[ends$rows]), c(rep(-999, 5), head(low, 5), tail(low, 10)))
  expect_equal(ends$sums, c(sum(x, na.rm = TRUE), 4750))
})
