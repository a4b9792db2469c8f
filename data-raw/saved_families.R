# Saves a fit of each further family with the results that it must keep giving.
# Never run it again once the file is released.
source("tools/setup.R")
install_whylm()
library(whylm)
source("tests/testthat/helper-families.R")

path <- "tests/testthat/fixtures/format-3-families.rds"
stopifnot(!file.exists(path))
set.seed(1)
d <- family_data(120)
cases <- lapply(further_families(), function(case) {
  formula <- reformulate(c("x", "g"), case$response)
  fit <- fit_glm(formula, d, case$family, vcov = "HC1")
  list(
    fit = fit,
    predictions = predict(fit, d[1:5, ], "response"),
    table = coef(summary(fit))
  )
})
saveRDS(list(cases = cases, rows = d[1:5, ]), path, compress = "xz")
