# Rows with a column of every type, some of them missing.
typed_rows <- function(seed, zone = "UTC", rows = 90) {
  withr::local_seed(seed)
  pick <- function(values) sample(rep_len(values, rows))
  d <- data.frame(
    y = rnorm(rows),
    number = rnorm(rows),
    count = pick(60000L + 1:40),
    round = pick(c(100000L, 200000L, 7L)),
    big = bit64::as.integer64(pick(c(-3:3, 2^40 + 1:9 * 2^33))),
    flag = pick(c(TRUE, FALSE)),
    text = pick(c("b", "a", "caf\u00e9", "NA")),
    group = factor(pick(c("z", "m", "a")), c("z", "m", "a")),
    size = ordered(pick(1:3), 1:3, c("small", "medium", "large")),
    day = as.Date("2026-01-01") + pick(1:50),
    time = .POSIXct(1772800000 + 3600 * pick(1:80), zone),
    wait = as.difftime(pick(1:30) + 0, units = "secs"),
    id = bit64::as.integer64("9007199254740992") + pick(0:11)
  )
  for (name in setdiff(names(d), "id")) {
    d[[name]][sample(rows, 2)] <- NA
  }
  d[order(d[[sample(c("text", "group", "day", "flag"), 1)]]), ]
}

typed_terms <- list(
  number = "log(abs(number))",
  count = c("count", "I(count / 7)"),
  round = "factor(round)",
  big = "big",
  flag = "flag * number",
  text = "text",
  group = c("group", "as.numeric(group)"),
  size = "size",
  day = c("day", "weekdays(day)"),
  time = c("time", "I(as.POSIXlt(time)$hour)"),
  wait = c("wait", "as.numeric(wait)")
)

# One model per column must come out the same from `source` as from `d`.
expect_same_answers <- function(source, d, columns = names(typed_terms)) {
  d$label <- as.character(d$id)
  for (terms in typed_terms[columns]) {
    formula <- reformulate(terms[[1]], "y")
    if (length(terms) > 1) {
      other <- reformulate(terms[[2]], "y")
      expect_same_fit(fit_ols(other, source), fit_ols(other, d))
    }
    fit <- fit_ols(formula, source, vcov = ~id)
    whole <- fit_ols(formula, d, vcov = ~label)
    expect_same_fit(fit, whole)
    expect_equal(evaluate(fit, source), evaluate(whole, d))
  }
}

# More rows than a source's sample takes, from a sound model.
sound_table <- function(n = 64000, seed = 1) {
  withr::with_seed(seed, {
    d <- data.frame(
      id = 1000000L + seq_len(n),
      weight = round(rnorm(n, 70, 10), 1),
      height = as.integer(round(rnorm(n, 170, 9))),
      dose = rnorm(n),
      region = sample(c("north", "south", "east"), n, TRUE),
      secret = round(runif(n), 6)
    )
    signal <- d$weight / 2 + d$height / 5 + d$dose + (d$region == "east")
    d$y <- round(signal + rnorm(n), 2)
    d
  })
}
table_formula <- y ~ weight + height + dose + region

# With a typo, a code and another spelling.
spoilt_table <- function(d = sound_table()) {
  d$weight[43210] <- 10 * d$weight[43210]
  d$height[seq(7, nrow(d), 900)] <- -999L
  d$region[c(11, 60001)] <- paste0(d$region[[11]], " ")
  d
}

repaired_table <- function(d) {
  d$weight[43210] <- d$weight[43210] / 10
  d$height[d$height == -999] <- NA
  d$region <- trimws(d$region)
  d
}

fit_table <- function(source) {
  suppressWarnings(fit_ols(table_formula, source), "whylm_warning")
}

# `source` holds the spoilt_table() `d`. Its faults are found and counted, and
# their fixes give the fit to rows that plain R repaired.
expect_audits_table <- function(source, d) {
  fit <- fit_table(source)
  found <- audit(fit)
  counts <- c(label = 2, "missing code" = sum(d$height == -999), typo = 1)
  expect_equal(setNames(found$n, found$cause)[order(found$cause)], counts)
  rule <- found$rule[found$cause == "typo"]
  expect_equal(which(eval(str2lang(rule), d)), 43210)
  suppressWarnings(eval(str2expression(found$fix)), "whylm_warning")
  expect_same_fit(fit, lm(table_formula, repaired_table(d)))
  invisible(found)
}
