# A fix mends its own cells in the user's own data, or stops.

slipped_data <- function(n = 200, row = 17) {
  withr::local_seed(1)
  d <- data.frame(
    a = round(rnorm(n, 50, 5), 1),
    b = round(rnorm(n, 20, 3), 2),
    g = factor(sample(c("z", "m", "k"), n, TRUE), c("z", "m", "k"))
  )
  d$y <- round(d$a + 0.7 * d$b + as.integer(d$g) + rnorm(n, sd = 2), 2)
  faulty <- d
  faulty$a[row] <- 10 * d$a[row]
  list(sound = d, faulty = faulty, coef = coef(lm(y ~ a + b + g, d)))
}

test_that("a fix finds its cell in data that was sorted since", {
  given <- slipped_data()
  for (when in c("before", "after")) {
    d <- given$faulty
    fit <- fit_ols(y ~ a + b + g, d)
    sorted <- function(d) data.frame(d[order(d$b), ], row.names = NULL)
    if (when == "before") {
      d <- sorted(d)
    }
    found <- audit(fit)
    if (when == "after") {
      d <- sorted(d)
    }
    run_fixes(found$fix)
    expect_equal(d, sorted(given$sound))
    expect_equal(coef(fit), given$coef)
    expect_error(run_fixes(found$fix), "is not TRUE")
  }
})

test_that("a fix stops if the data's name has come to mean other data", {
  d <- slipped_data()$faulty
  fit <- lm(y ~ a + b + g, d)
  found <- audit(fit)
  for (other in list(mtcars, transform(d, y = y + 1))) {
    d <- other
    expect_error(run_fixes(found$fix), "is not TRUE")
    expect_identical(d, other)
  }
})

test_that("a fit whose data has no name here is mended, and nothing else", {
  given <- slipped_data()
  make <- function(d) fit_ols(y ~ a + b + g, d)
  make_lm <- function(d) lm(y ~ a + b + g, d)
  d <- data <- transform(given$faulty, b = rev(b))
  more <- rbind(given$faulty, given$sound[1:50, ])
  fits <- list(
    make(given$faulty),
    make_lm(given$faulty),
    fit_ols(y ~ a + b + g, more[1:200, ]),
    fit_ols(y ~ a + b + g, more, subset = 1:200),
    do.call(fit_ols, list(y ~ a + b + g, given$faulty)),
    do.call(lm, list(y ~ a + b + g, given$faulty)),
    given$faulty |> fit_ols(formula = y ~ a + b + g),
    with(given$faulty, lm(y ~ a + b + g)),
    fit_ols(model.matrix(~ a + b + g, given$faulty)[, -1], given$faulty$y),
    unserialize(serialize(make(given$faulty), NULL))
  )
  before <- mget(c("d", "data", "more", "given"))
  for (fit in fits) {
    found <- audit(fit)
    expect_equal(coef(mend(found)), given$coef)
    run_fixes(found$fix)
    expect_equal(coef(fit), given$coef)
    expect_identical(mget(names(before)), before)
  }
})

test_that("a fit with no name gets a new one", {
  given <- slipped_data()
  d <- given$faulty
  fit <- "the user's own"
  expect_equal(coef(run_fixes(audit(lm(y ~ a + b + g, d))$fix)), given$coef)
  expect_equal(fit, "the user's own")
})

test_that("a wrapped model's fix leaves the workspace alone", {
  given <- slipped_data()
  data <- test <- given$faulty
  model <- lm(y ~ a + b + g, slipped_data(300)$sound)
  wrapped <- wrap_model(model, test, "y")
  found <- audit(wrapped)
  run_fixes(found$fix[found$cause == "typo"])
  expect_identical(list(data, test), list(given$faulty, given$faulty))
  expect_equal(predict(wrapped), predict(model, given$sound))
  expect_equal(predict(mend(found), test), predict(model, given$sound))
})

test_that("fixes run together, in any order, on a tibble", {
  skip_if_not_installed("tibble")
  given <- slipped_data()
  faulty <- given$faulty
  faulty$b[30:35] <- 999
  faulty$b[40:69] <- faulty$b[40:69] * 12
  total <- data.frame(lapply(faulty[c("a", "b", "y")], sum), g = "z")
  faulty <- tibble::as_tibble(rbind(faulty[1:5, ], total, faulty[-(1:5), ]))
  expected <- tibble::as_tibble(given$sound)
  expected$b[30:35] <- NA
  for (order in list(1:4, 4:1, c(2, 4, 1, 3))) {
    d <- faulty
    fit <- fit_ols(y ~ a + b + g, d)
    found <- audit(fit)
    expect_setequal(
      found$cause,
      c("total row", "missing code", "units", "typo")
    )
    run_fixes(found$fix[order])
    expect_equal(d, expected)
  }
})

test_that("a fix reaches row 100000, whatever the options", {
  withr::local_options(OutDec = ",", scipen = -5)
  given <- slipped_data(1e5, 1e5)
  d <- given$faulty
  fit <- fit_ols(y ~ a + b + g, d)
  run_fixes(audit(fit)$fix)
  expect_equal(d, given$sound)
})

test_that("repeats with their own id are removed under `y ~ . - id`", {
  sound <- slipped_data()$sound
  d <- cbind(rbind(sound, sound[1:20, ]), id = 1:220)
  fit <- fit_ols(y ~ . - id, d)
  found <- audit(fit)
  expect_equal(nobs(mend(found)), 200)
  run_fixes(found$fix)
  expect_equal(d$id, 1:200)
})

test_that("filling gaps keeps the baseline, and a column of the same name", {
  d <- slipped_data()$sound
  d$b_missing <- "mine"
  high <- order(-d$y)
  d$b[high[1:20]] <- NA
  d$g[high[15:30]] <- NA
  given <- d
  fit <- fit_ols(y ~ a + b + g, d)
  found <- audit(fit)
  run_fixes(found$fix[found$cause == "missing rows"])
  expect_identical(d, given)
  filled <- transform(
    d,
    b = replace(b, is.na(b), quantile(b, 0.5, TRUE, type = 1)),
    g = replace(g, is.na(g), names(which.max(table(g)))),
    b_missing_1 = is.na(b) + 0,
    g_missing = is.na(g) + 0
  )
  oracle <- lm(y ~ a + b + g + b_missing_1 + g_missing, filled)
  expect_equal(coef(fit), coef(oracle))
  expect_equal(predict(fit, d), fitted(oracle))
})

test_that("a formula that reaches into a data frame is refused", {
  d <- slipped_data()$faulty
  expect_refusal(audit(lm(d$y ~ d$a + d$b)), "argument", "data = d")
})

test_that("users' names and labels stay text in a fix", {
  d <- slipped_data()$faulty
  names(d)[[1]] <- "a `b`; stop()"
  d$g <- ifelse(d$g == "z", "say \"no\"", "yes")
  d$g[which(d$g != "yes")[1:5]] <- "Say \"no\" "
  fit <- suppressWarnings(fit_ols(y ~ ., d))
  found <- audit(fit)
  found <- found[found$kind == "data", ]
  expect_setequal(found$cause, c("typo", "label"))
  suppressWarnings(run_fixes(found$fix))
  expect_setequal(d$g, c("say \"no\"", "yes"))
  expect_equal(d[[1]], slipped_data()$sound$a)
})

test_that("neither mend() nor a fix changes a cell outside its finding", {
  planters <- list(
    function(d, rows) within(d, dose[rows[1]] <- 100 * dose[rows[1]]),
    function(d, rows) within(d, mass[rows] <- -99),
    function(d, rows) within(d, mass[rows] <- mass[rows] * 2.54),
    function(d, rows) within(d, y[rows] <- y[rows] * 1000),
    function(d, rows) replace(d, cbind(rows[1], 1:2), unlist(d[rows[1], 2:1])),
    function(d, rows) within(d, arm[rows] <- paste0(arm[rows], " ")),
    function(d, rows) within(d, y[rows[1]] <- y[rows[1]] + 17.3)
  )
  passes <- list(
    quote(fit_ols(sound_formula, d)),
    quote(lm(y ~ age + dose + mass + arm, d)),
    quote(fit_ols(sound_formula, d, subset = site != "a")),
    quote(fit_ols(sound_formula, d[d$site != "a", ], weights = age)),
    quote((function(d) fit_ols(sound_formula, d))(d[sample(nrow(d)), ]))
  )
  columns <- all.vars(sound_formula)
  changed_cells <- function(after, before) {
    before <- before[rownames(after), ]
    unlist(lapply(columns, function(name) {
      same <- (as.vector(after[[name]]) == before[[name]]) %in% TRUE
      sprintf("%s %s", name, rownames(after)[!same])
    }))
  }
  for (seed in 1:35) {
    withr::local_seed(seed)
    d <- sound_data(200, seed)[sample(200), ]
    rows <- sample(which(d$site != "a"), 12)
    d[1:3] <- lapply(d[1:3], as.double)
    plant <- planters[[seed %% 7 + 1]]
    d <- given <- if (seed %% 7 == 4) {
      cbind(plant(d[1:3], rows), d[-(1:3)])
    } else {
      plant(d, rows)
    }
    fit <- suppressWarnings(eval(passes[[seed %% 5 + 1]]))
    found <- audit(fit)
    faults <- which(found$kind == "data" & found$cause != "outlier")
    own <- unlist(lapply(faults, function(k) {
      outer(strsplit(found$variable[[k]], ":")[[1]], found$rows[[k]], paste)
    }))
    expect_gt(nrow(found), 0)
    mended <- mend(found, faults)
    expect_identical(d, given)
    expect_equal(nobs(mended), nobs(fit))
    expect_setequal(
      changed_cells(model.frame(mended), given),
      as.character(own)
    )
    d <- d[sample(200), ]
    capture.output(run_fixes(found$fix[found$kind == "data"]))
    expect_equal(nrow(d), 200)
    expect_true(all(changed_cells(d, given) %in% own))
    expect_true(all(changed_cells(model.frame(fit), given) %in% own))
    expect_equal(
      nobs(fit),
      nobs(mended) - sum(found$n[found$cause == "missing code"])
    )
  }
})

test_that("a code's fix runs under poly(), and a typo is found in a repeat", {
  given <- slipped_data()
  d <- given$sound
  d$b[1:6] <- -99
  fit <- lm(y ~ a + poly(b, 2) + g, d)
  run_fixes(audit(fit)$fix)
  expect_equal(nobs(fit), 200)
  expect_gt(summary(fit)$r.squared, 0.8)
  twice <- rbind(given$faulty, given$faulty[1:20, ])
  expect_equal(coef(mend(audit(lm(y ~ a + b + g, twice)))), given$coef)
})

test_that("a typo is found in an offset, and in a column that a lasso lost", {
  given <- slipped_data()
  d <- given$faulty
  for (fit in list(
    fit_lasso(y ~ a + b + g, d, k = 1),
    lm(y ~ b + g + offset(a), d)
  )) {
    expect_true("typo a" %in% named(audit(fit)))
  }
})
