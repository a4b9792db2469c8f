expect_close <- function(object, expected, tolerance = 1e-9, ...) {
  expect_equal(object, expected, tolerance = tolerance, ignore_attr = TRUE, ...)
}

# Messages wrap, so patterns are matched against one line.
expect_refusal <- function(object, kind, pattern) {
  error <- expect_error(object, class = paste0("whylm_error_", kind))
  expect_match(gsub("\\s+", " ", conditionMessage(error)), pattern)
}

# What printing shows, as one line. Also checks that it fits 80 columns.
printed <- function(x, ...) {
  lines <- utils::capture.output(print(x, ...))
  expect_lte(max(nchar(lines, "width")), 80)
  gsub("\\s+", " ", paste(lines, collapse = " "))
}

expect_draws <- function(plot) {
  expect_s3_class(plot, "ggplot")
  withr::local_pdf(NULL)
  expect_silent(print(plot))
}

expect_same_fit <- function(ours, theirs, tolerance = 1e-9) {
  expect_equal(coef(ours), coef(theirs), tolerance = tolerance)
  expect_equal(vcov(ours), vcov(theirs), tolerance = tolerance)
  expect_equal(nobs(ours), nobs(theirs))
}
