# What audit() says of data that nobody spoilt. bench/unspoilt.R has many more.

stories <- c(
  "typo",
  "swapped",
  "units",
  "missing code",
  "total row",
  "wrong label",
  "duplicates",
  "leak"
)

expect_no_story <- function(fit) {
  expect_equal(intersect(audit(fit)$cause, stories), character())
}

test_that("Anscombe's quartet gets its four answers", {
  fits <- lapply(1:4, function(k) {
    lm(y ~ x, setNames(anscombe[c(k, k + 4)], c("x", "y")))
  })
  found <- lapply(fits, audit)
  expect_equal(
    lapply(found, named),
    list(character(), "curve x", "outlier y", c("outlier x", "influential x"))
  )
  expect_equal(c(found[[3]]$rows, found[[4]]$rows), list("3", "8", "8"))
  without <- signif(coef(lm(y3 ~ x3, anscombe[-3, ]))[[2]], 3)
  expect_match(found[[3]]$evidence, paste("from 0.5 to", without))
  expect_match(found[[4]]$evidence, "cannot be estimated")
})

test_that("real outliers are reported, and given no value", {
  skip_if_not_installed("MASS")
  outliers <- function(fit) {
    found <- audit(fit)
    expect_equal(found$cause[found$kind == "data"], "outlier")
    expect_false(any(found$sure[found$kind == "data"]))
    found$rows[[match("outlier", found$cause)]]
  }
  hills <- lm(time ~ dist + climb, MASS::hills)
  expect_true("Knock Hill" %in% outliers(hills))
  expect_equal(
    outliers(lm(calls ~ year, data.frame(MASS::phones))),
    paste(15:20)
  )
  expect_equal(outliers(lm(log(pres) ~ bp, MASS::forbes)), "12")
  asked <- why(hills, MASS::hills["Knock Hill", ])
  expect_equal(asked$cause, "outlier")
  expect_match(
    printed(asked),
    "One guess, which the data cannot confirm.*18.65"
  )
})

test_that("a far predictor is an outlier, but a long tail is none", {
  withr::local_seed(1)
  d <- data.frame(
    built = sample(1900:2010, 800, TRUE),
    size = rlnorm(800, 0, 1.5)
  )
  d$y <- log(d$size) + rnorm(800)
  d$built[5] <- 2207
  found <- audit(fit_ols(y ~ built + size, d))
  expect_equal(named(found)[found$kind == "data"], "outlier built")
})

test_that("no term is advised to fit a few far rows", {
  withr::local_seed(1)
  d <- data.frame(x = c(rnorm(997), 5, 5.5, 6))
  d$y <- c(d$x[1:997], -8.3, -9.1, -7.6) + rnorm(1000)
  found <- audit(fit_ols(y ~ x, d))
  expect_equal(unique(found$cause), "outlier")
  expect_equal(unique(unlist(found$rows)), paste(998:1000))
})

test_that("skew, zeros, bands, two populations and losses are no faults", {
  withr::local_seed(1)
  n <- 500
  z <- rnorm(n)
  columns <- list(
    rlnorm(n, z, 1.2),
    rnbinom(n, 0.3, mu = exp(z + 2)),
    round(rlnorm(n, 3 + z)) * (runif(n) < 0.3),
    c(19, 22, 27, 32, 42, 52, 62, 72)[sample(
      8,
      n,
      TRUE,
      8:1 + 9 * (8:1 %in% c(1, 7))
    )],
    sample(4, n, TRUE, 4:1),
    round(rnorm(n, ifelse(runif(n) < 0.3, 20, 44), 5), 1),
    c(-10.1, -8.2, -1.8, round(rlnorm(n - 3, 3), 1)),
    c(1438, 1411, round(rlnorm(n - 2, 2, 1.6), 1)),
    round(rnorm(n, 40, 4)) * (runif(n) < 0.8)
  )
  for (x in columns) {
    d <- data.frame(x, z, y = z + 2 * c(scale(rank(x))) + rnorm(n))
    expect_no_story(fit_ols(y ~ x + z, d))
    expect_no_story(fit_ols(x ~ y + z, d))
  }
})

test_that("few distinct values, trends and rare events are no faults", {
  people <- data.frame(UCBAdmissions)
  people <- people[rep(1:24, people$Freq), 1:3]
  expect_no_story(fit_glm(Admit ~ Gender + Dept, people))
  expect_no_story(fit_glm(case ~ spontaneous + induced, infert))
  expect_no_story(lm(y ~ ., freeny))
  withr::local_seed(1)
  visits <- data.frame(
    age = rnorm(150),
    mass = rnorm(150),
    risk = rnorm(150, 0, 3)
  )
  for (count in c(2, 4)) {
    d <- visits[rep(1:150, count), ]
    d$y <- runif(nrow(d)) < plogis(d$risk)
    expect_no_story(fit_glm(y ~ age + mass, d))
  }
  rare <- data.frame(x = rnorm(8000), z = rnorm(8000))
  rare$y <- runif(8000) < plogis(rare$x + rare$z - 6.3)
  expect_no_story(fit_glm(y ~ x + z, rare))
})

test_that("values that were converted rightly are left alone", {
  d <- sound_data()
  d$mass[1:80] <- round(d$mass[1:80] / 2.54) * 2.54
  expect_no_story(fit_ols(sound_formula, d))
})

test_that("other spellings are merged, unless they mean other things", {
  d <- sound_data()
  d$site <- paste("Site", d$site)
  odd <- c("site a", "Site a ", "Site  a", "Site a.", "\uff33ite a")
  d$site[d$site == "Site a"][1:5] <- odd
  d$gene <- rep(c("AA", "Aa", "aa", "aa"), 100)
  d$y <- d$y + 3 * match(d$gene, unique(d$gene))
  d$grade <- rep(c("v1.5", "v15", "v1 5", "v1.5"), each = 100)
  fit <- suppressWarnings(fit_ols(
    y ~ dose + age + mass + arm + site + gene + grade,
    d
  ))
  found <- audit(fit)
  expect_equal(named(found), "label site")
  expect_setequal(d[found$rows[[1]], "site"], odd)
  expect_length(suppressWarnings(mend(found))$xlevels$site, 5)
})

test_that("subtotals are found beside their total", {
  d <- sound_data(60)[c("age", "dose", "mass", "y")]
  parts <- lapply(split(d, rep(1:3, each = 20)), function(x) {
    rbind(x, colSums(x))
  })
  d <- data.frame(rbind(do.call(rbind, parts), colSums(d)), row.names = NULL)
  found <- audit(fit_ols(y ~ ., d))
  expect_equal(
    found$rows[found$cause == "total row"],
    list(paste(c(21, 42, 63, 64)))
  )
})

test_that("identifiers and columns made from the response are never advised", {
  withr::local_seed(1)
  d <- data.frame(
    x = rnorm(400),
    size = rlnorm(400),
    ward = rep(1:40, each = 10)
  )
  d$y <- exp((d$x + rnorm(40)[d$ward] + rnorm(400)) / 3)
  made <- with(
    d,
    list(
      logged = log(y),
      high = y > 1.2,
      gap = y - x,
      ratio = round(y / size, 2),
      total = round(y * size * 1000),
      patient_id = ward + 1000,
      serial = rank(y + rnorm(400, sd = 0.5))
    )
  )
  for (name in names(made)) {
    rows <- cbind(d[c("x", "size", "y")], made[name])
    fit <- fit_ols(y ~ x, rows)
    expect_no_match(c("", audit(fit)$fix), name)
    terms <- suggest_terms(fit)
    expect_no_match(c("", terms$term[terms$helps]), name)
  }
  expect_match(audit(fit_ols(y ~ x, d))$fix, "ward", all = FALSE)
  expect_no_match(c("", audit(fit_ols(y ~ x, d, vcov = ~ward))$fix), "ward")
})

test_that("an unused column is a question, and no fault", {
  d <- transform(sound_data(), later = y + sin(1:400))
  found <- audit(fit_ols(sound_formula, d))
  expect_equal(
    paste(found$cause, found$kind, found$sure),
    "omitted prediction FALSE"
  )
  expect_match(
    printed(found),
    "no fault was found, and.*Is later known before y"
  )
})

test_that("a response that is nearly always zero is a pile, and no more", {
  d <- transform(sound_data(), y = pmax(y - 37, 0))
  found <- audit(fit_ols(sound_formula, d))
  expect_gt(mean(d$y == 0), 0.9)
  expect_equal(found$cause[found$kind == "data"], "capped")
})

test_that("the steep end of a curve is a curve, and no outlier", {
  withr::local_seed(1)
  d <- data.frame(x = 1:80)
  d$y <- 200 / d$x^1.5 + d$x / 10 + rnorm(80, sd = 0.5)
  expect_false("outlier" %in% audit(fit_ols(y ~ x, d))$cause)
})

test_that("rows that are zero throughout may repeat", {
  withr::local_seed(1)
  d <- data.frame(
    age = sample(40:55, 150, TRUE),
    school = sample(10:12, 150, TRUE)
  )
  works <- runif(150) < 0.6
  d[c("a", "b", "y")] <- round(rlnorm(450, 9), 1) * works
  expect_no_story(fit_ols(y ~ ., d))
})
