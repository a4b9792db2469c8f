#!/usr/bin/env bash
# Every least-squares speed figure in docs/performance.md: beside the peers on R's own BLAS and on
# OpenBLAS, then memory, growth and kernels. Linux only. The argument is an OpenBLAS shared
# library; without one, that of the CI's conda environment is used.
set -euo pipefail
cd "$(dirname "$0")/.."
if [ $# -gt 0 ]; then
  openblas="$(realpath -e "$1")"
else
  source .ci/conda
  openblas="$conda_prefix/lib/libopenblas.so.0"
fi

ulimit -s 262144
Rscript bench/ols.R peers special tiny
env -u OPENBLAS_CORETYPE -u OPENBLAS_L2_SIZE OPENBLAS_NUM_THREADS="${WHYLM_THREADS:-2}" \
  LD_PRELOAD="$openblas" Rscript bench/ols.R peers special
Rscript bench/machine.R
