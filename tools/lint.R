# Lints all R code, and checks that the generated bindings are current.
source("tools/setup.R")
install_whylm()
ensure_packages("lintr")

# With these attached, lintr knows the names that tests and benchmarks use.
library(testthat)
sys.source("bench/common.R", attach(NULL, name = "helpers"))
for (helper in Sys.glob("tests/*/helper-*.R")) {
  sys.source(helper, as.environment("helpers"), chdir = TRUE)
}
files <- list.files(
  c("R", "tests", "tools", "bench", "data-raw", "vignettes"), "\\.(R|Rmd)$",
  recursive = TRUE, full.names = TRUE
)
lints <- parallel::mclapply(files, lintr::lint, mc.cores = 2)
for (found in lints[lengths(lints) > 0]) print(found)

bindings <- c("R/RcppExports.R", "src/RcppExports.cpp")
before <- lapply(bindings, readLines)
Rcpp::compileAttributes()
stale <- !identical(lapply(bindings, readLines), before)
if (stale) message("The bindings were out of date. Commit the regenerated files.")
quit(status = stale || sum(lengths(lints)) > 0)
