# Lints all R code, checks the layers of R/, and checks that the generated
# bindings are current.
source("tools/setup.R")
install_whylm()
ensure_packages("lintr")

# lintr reads one file at a time, so the names that files share are declared
# here.
library(lintr)
library(testthat)
library(whylm)
shared <- c(
  file.path(
    "bench",
    paste0(c("common", "public_data", "planted_faults", "authors_models"), ".R")
  ),
  Sys.glob("tests/*/helper-*.R")
)
for (expr in unlist(lapply(shared, function(file) as.list(parse(file))))) {
  if (identical(expr[[1]], quote(`<-`))) {
    assign(as.character(expr[[2]]), function(...) NULL)
  }
}
files <- list.files(
  c("R", "tests", "tools", "bench", "data-raw", "vignettes"),
  "\\.(R|Rmd)$",
  recursive = TRUE,
  full.names = TRUE
)
lints <- parallel::mclapply(files, lint, mc.cores = 2)
for (found in lints[lengths(lints) > 0]) {
  print(found)
}

source("tools/layers.R")
faults <- layer_faults()
writeLines(faults)

bindings <- c("R/RcppExports.R", "src/RcppExports.cpp")
before <- lapply(bindings, readLines)
Rcpp::compileAttributes()
stale <- !identical(lapply(bindings, readLines), before)
if (stale) {
  message("The bindings were out of date. Commit the regenerated files.")
}
quit(status = stale || sum(lengths(lints), length(faults)) > 0)
