# Builds the tarball and runs R CMD check --as-cran on it, outside the checkout.
# Errors and warnings fail. Further arguments go to the check. The PDF manual is
# checked if LaTeX is installed.
source("tools/setup.R")
source_folder <- getwd()
setwd(tempdir())

# These parts of the check need the network, or every optional engine.
Sys.setenv(
  "_R_CHECK_CRAN_INCOMING_REMOTE_" = "false",
  "_R_CHECK_SYSTEM_CLOCK_" = "false",
  "_R_CHECK_FORCE_SUGGESTS_" = "false"
)
# So does looking up whether an absent engine is orphaned, so it gets an empty
# index.
dir.create("web/packages", recursive = TRUE)
saveRDS(cbind(Package = "", Maintainer = ""), "web/packages/packages.rds")
Sys.setenv(R_CRAN_WEB = paste0("file://", getwd()))

stopifnot(tools::Rcmd(c("build", shQuote(source_folder))) == 0)
status <- tools::Rcmd(c(
  "check",
  "--as-cran",
  if (!nzchar(Sys.which("pdflatex"))) "--no-manual",
  commandArgs(TRUE),
  Sys.glob("whylm_*.tar.gz")
))
log <- readLines("whylm.Rcheck/00check.log")
quit(status = status != 0 || any(grepl("^Status:.*(ERROR|WARNING)", log)))
