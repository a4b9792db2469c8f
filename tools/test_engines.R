# Run by .ci/engines, which provides the engines.
source("tools/setup.R")
install_whylm()
ensure_packages(c("RPostgres", "clubSandwich"))
run_tests("tests/engines")
