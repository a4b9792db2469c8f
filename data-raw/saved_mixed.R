# Saves mixed models, with the results that they must keep giving. Never run it
# again once the file is released.
source("tools/setup.R")
install_whylm()
library(whylm)
source("tests/testthat/helper-mixed.R")

path <- "tests/testthat/fixtures/format-3-mixed.rds"
stopifnot(!file.exists(path))
d <- mixed_data(120)
cases <- lapply(mixed_formulas[c(2, 5)], function(formula) {
  fit <- fit_mixed(formula, d, weights = w)
  list(fit = fit, results = mixed_results(fit, d[1:5, ]))
})
saveRDS(list(cases = cases, rows = d[1:5, ]), path, compress = "xz")
