library(testthat)
library(whylm)

test_check("whylm")
