# Saves fits with instruments, with the results that they must keep giving.
# Never run it again once the file is released.
source("tools/setup.R")
install_whylm()
library(whylm)
source("tests/testthat/helper-instruments.R")

path <- "tests/testthat/fixtures/format-3-instruments.rds"
stopifnot(!file.exists(path))
d <- instrument_data(120)
fits <- list(
  fit_iv(y ~ p + x + g | z1 + z2 + x + g, d, weights = w),
  fit_iv(y ~ x | firm | p ~ z1 + z2, d, vcov = ~firm)
)
cases <- lapply(fits, function(fit) {
  list(
    fit = fit,
    predictions = predict(fit, d[1:5, ]),
    summary = summary(fit)[c("coefficients", "conf_int", "strength", "tests")]
  )
})
saveRDS(list(cases = cases, rows = d[1:5, ]), path, compress = "xz")
