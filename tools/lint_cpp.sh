#!/usr/bin/env bash
# Checks our own C++: format, warnings as errors with g++ and clang, and clang-tidy.
set -euo pipefail
cd "$(dirname "$0")/../src"

find . \( -name '*.cpp' -o -name '*.h' \) ! -name 'RcppExports.cpp' -print0 |
  xargs -0 clang-format --dry-run --Werror

# Other packages' headers are system headers, whose warnings are not ours.
read -ra flags <<< "-std=c++17 -I. $(cd .. && Rscript -e 'source("tools/setup.R")
  headers <- sapply(c("Rcpp", "RcppEigen", "BH"), function(p) system.file("include", package = p))
  cat(paste("-isystem", c(R.home("include"), headers[nzchar(headers)])))')"
flags+=(-Wall -Wextra -Wpedantic -Wshadow -Werror)
each_source() {
  find . -name '*.cpp' ! -name 'RcppExports.cpp' -print0 | xargs -0 -P 2 -I {} "$@"
}
each_source ${CXX:-g++} "${flags[@]}" -O2 -c {} -o /dev/null
each_source clang-tidy --quiet {} -- "${flags[@]}" 2> >(grep -v 'warnings generated' >&2)
