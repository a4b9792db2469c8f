skip_if_not_installed("htmltools")
skip_if_not_installed("base64enc")

report_data <- function(n = 120) {
  withr::local_seed(4)
  data <- data.frame(
    x = round(runif(n, 2, 8), 3),
    z = round(rnorm(n, 50, 5), 2),
    g = rep(c("a", "b"), length.out = n),
    row.names = sprintf("case%03d", seq_len(n))
  )
  data$y <- round(20 + 3 * data$x - 0.2 * data$z + rnorm(n), 3)
  data
}

with_typo <- function(data) {
  data$x[[7]] <- 10 * data$x[[7]]
  data
}

report_of <- function(found, ...) {
  file <- withr::local_tempfile(fileext = ".html")
  write_report(found, file, ...)
  skip_if_not_installed("xml2")
  xml2::read_html(file)
}

texts <- function(page, path) {
  gsub("\\s+", " ", trimws(xml2::xml_text(xml2::xml_find_all(page, path))))
}

test_that("the page has every part, and needs nothing else", {
  data <- with_typo(report_data())
  fit <- fit_ols(y ~ x + z, data)
  found <- audit(fit)
  page <- report_of(found)
  expect_equal(
    texts(page, "//section/@id"),
    c("verdict", "findings", "worst", "predictions", "limits")
  )
  expect_equal(texts(page, "//body/text()[normalize-space()]"), character())
  expect_match(texts(page, "//head/meta[@name='viewport']/@content"), "device")
  expect_match(texts(page, "//article/h3")[[1]], "mistyped (x)", fixed = TRUE)
  expect_equal(texts(page, "//pre"), gsub("\\s+", " ", found$fix))
  expect_length(texts(page, "//img[string-length(@alt) > 20]"), nrow(found))
  for (source in texts(page, "//@src")) {
    bytes <- base64enc::base64decode(sub("^data:image/png;base64,", "", source))
    expect_equal(rawToChar(bytes[2:4]), "PNG")
  }
  expect_equal(
    texts(page, "//@href"),
    paste0("#", texts(page, "//article/@id"))
  )
  expect_length(texts(page, "//script | //link"), 0)

  reference <- lm(y ~ x + z, data)
  misses <- abs(residuals(reference) / (1 - hatvalues(reference)))
  expect_equal(
    texts(page, "//*[@id='worst']//td[1]"),
    names(sort(-misses))[1:10]
  )
  expect_match(
    texts(page, "//*[@id='verdict']"),
    paste("misses by", signif(mean(misses), 3), "on average")
  )
})

test_that("a sound model reads well", {
  data <- report_data()
  page <- report_of(audit(fit_ols(y ~ x + z, data)), title = "Yields")
  expect_equal(texts(page, "//h1 | //title"), c("Yields", "Yields"))
  expect_equal(texts(page, "//h2")[[1]], "Verdict: no fault was found")
  expect_match(texts(page, "//*[@id='findings']"), "looked for.*mistyped")
  expect_length(texts(page, "//article | //ol"), 0)
})

test_that("the page holds only the rows that it shows", {
  data <- with_typo(report_data())
  data$note <- sprintf("private%03d", seq_len(nrow(data)))
  data$flag <- replace(rep(c("usual", "other"), 60), 30, "singular")
  fit <- fit_ols(y ~ x + z, data)
  found <- structure(audit(fit), model = fit)
  file <- withr::local_tempfile()
  write_report(found, file)
  text <- gsub("base64,[^\"]*", "", paste(readLines(file), collapse = "\n"))
  holds <- function(values) {
    vapply(as.character(values), grepl, NA, text, fixed = TRUE)
  }
  shown <- rownames(data) %in% c(attr(found, "worst")$row, "case007")
  expect_equal(unname(holds(rownames(data))), shown)
  expect_false(any(holds(c(data$note, "singular"))))
  expect_false(any(holds(sprintf("%.3f", c(data$x[!shown], data$y[!shown])))))
})

test_that("a finding of many rows names only a few", {
  skip_if_not_installed("xml2")
  data <- report_data(400)
  data$z[seq(3, 400, by = 7)] <- 1000 * data$z[seq(3, 400, by = 7)]
  found <- audit(fit_ols(y ~ x + z, data))
  expect_gt(max(found$n), 50)
  text <- texts(report_of(found), "//*[@id='findings']")
  expect_lte(lengths(gregexpr("case[0-9]", text)), 10 * nrow(found))
})

test_that("users' text stays text", {
  odd <- c("<b>x</b> & {co}", "\"größe\" 'y' %s")
  data <- with_typo(report_data())
  data$g <- ifelse(data$g == "a", "<i>{a}</i>", "&amp; é")
  rownames(data)[[7]] <- "<script>é</script>"
  names(data)[c(1, 4)] <- odd
  page <- report_of(audit(fit_ols(formula(data[c(4, 1:3)]), data)))
  expect_length(texts(page, "//b | //i | //script"), 0)
  expect_match(texts(page, "//h1"), odd[[2]], fixed = TRUE)
  expect_match(texts(page, "//img/@alt")[[1]], odd[[1]], fixed = TRUE)
  cells <- c("<script>é</script>", "<i>{a}</i>", "&amp; é")
  expect_equal(setdiff(cells, texts(page, "//td")), character())
})

test_that("every kind of model is reported, with or without new rows", {
  data <- with_typo(report_data(200))
  data$high <- factor(data$y + data$z %% 1 * 8 > 29, labels = c("low", "high"))
  data$count <- withr::with_seed(1, rpois(200, data$y / 5))
  train <- data[1:150, ]
  test <- data[151:200, ]
  fits <- list(
    lm(y ~ x + z, train),
    fit_ols(high ~ x + z, train),
    fit_glm(high ~ x + z, train),
    glm(count ~ x + z, poisson, train),
    fit_lasso(y ~ x + z + g, train, k = 2),
    fit_lasso(as.matrix(train[c("x", "z", "count")]), train$y, k = 2),
    wrap_model(lm(y ~ x + z, data[-7, ]), train, "y")
  )
  for (fit in fits) {
    for (newdata in list(NULL, test)) {
      page <- report_of(audit(fit, newdata))
      expect_length(texts(page, "//section"), 5)
      expect_no_match(texts(page, "//p | //td | //li"), "\\b(NA|NaN|NULL)\\b")
      verdict <- texts(page, "//*[@id='verdict']")
      expect_equal(grepl("50 new ones", verdict), !is.null(newdata))
    }
    expect_true("x" %in% input_effects(as_model(fit))$variable)
  }
})

test_that("classes are called by their names", {
  fit <- fit_glm(disease ~ age + thalach, heart[c("disease", "age", "thalach")])
  page <- report_of(audit(fit))
  expect_equal(
    texts(page, "//*[@id='worst']//td[2]"),
    as.character(heart[texts(page, "//*[@id='worst']//td[1]"), "disease"])
  )
})

test_that("an input's effect is the change in the mean prediction", {
  fit <- fit_glm(disease ~ thalach + cp, heart[1:200, ])
  effects <- input_effects(fit)
  mean_at <- function(...) {
    reference <- glm(disease ~ thalach + cp, binomial, heart[1:200, ])
    mean(predict(reference, transform(heart[1:200, ], ...), "response"))
  }
  ends <- sort(heart$thalach[1:200])[c(20, 180)]
  rate <- effects[effects$variable == "thalach", ]
  expect_equal(as.numeric(c(rate$from, rate$to)), ends)
  expect_equal(rate$end, mean_at(thalach = ends[[2]]), tolerance = 1e-6)
  pain <- effects[effects$variable == "cp", ]
  expect_equal(pain$start, mean_at(cp = pain$from), tolerance = 1e-6)

  page <- report_of(structure(audit(fit), model = fit))
  expect_equal(texts(page, "//td[@data-label='Input']"), effects$variable)
})

test_that("a file is replaced only on request, and only by a whole page", {
  data <- with_typo(report_data())
  found <- audit(fit_ols(y ~ x + z, data))
  folder <- withr::local_tempdir()
  file <- file.path(folder, "100% {done}.html")
  writeLines("mine", file)
  expect_error(write_report(found, file), class = "whylm_error_file")
  broken <- structure(found, advice = list())
  expect_error(write_report(broken, file, overwrite = TRUE))
  expect_equal(readLines(file), "mine")
  expect_equal(expect_invisible(write_report(found, file, NULL, TRUE)), file)
  expect_equal(readLines(file, 1), "<!DOCTYPE html>")

  unusable <- file.path(folder, c("", "absent/a.html", strrep("a", 300)))
  for (path in unusable) {
    expect_error(write_report(found, path), class = "whylm_error_file")
  }
  expect_equal(dir(folder, all.files = TRUE, no.. = TRUE), basename(file))
  for (path in list(NULL, NA_character_, "", 1, c("a", "b"))) {
    expect_error(write_report(found, path), class = "whylm_error_argument")
  }
  expect_error(write_report(found), class = "whylm_error_argument")
  expect_error(write_report(data, file), class = "whylm_error_argument")
  expect_error(write_report(found, file, 1), class = "whylm_error_argument")
})

test_that("devices, the last plot and the seed are left alone", {
  data <- with_typo(report_data())
  found <- audit(fit_ols(y ~ x + z, data))
  withr::local_pdf(NULL)
  withr::local_pdf(NULL)
  withr::local_seed(1)
  ggplot2::set_last_plot(empty_plot("mine"))
  state <- function() {
    list(dev.list(), dev.cur(), .Random.seed, ggplot2::last_plot())
  }
  before <- state()
  report_of(found)
  expect_identical(state(), before)
})
