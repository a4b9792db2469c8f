# Memory, growth, each kernel path, and the share of the processor's peak. Linux
# only.
source("bench/common.R")

# Each is measured in a fork, whose peak is its own.
in_fork <- function(code) {
  parallel::mccollect(parallel::mcparallel(code))[[1]]
}

d <- gaussian_frame(1e6, 100)
report(
  "Peak extra memory on 1,000,000 x 100, which holds 808 MB",
  list(list(
    "whylm (MB)" = round(in_fork(extra_megabytes(function() {
      summary(fit_ols(y ~ ., d))
    }))),
    "lm (MB)" = round(in_fork(extra_megabytes(function() {
      summary(lm(y ~ ., d))
    })))
  ))
)

Rcpp::sourceCpp("bench/peak.cpp")
spin <- function() spin_threads(threads, 1e8)
peak <- spin() / seconds(spin) / 1e9
cat("\nMeasured peak:", round(peak), "GFLOP/s\n")

core <- asNamespace("whylm")
report(
  "Seconds from formula to summary, by kernel",
  lapply(
    list(c(1e6, 20), c(1e7, 20), c(1e6, 100), c(2e4, 1000)),
    function(shape) {
      d <- gaussian_frame(shape[[1]], shape[[2]])
      times <- vapply(
        core$core_kernel_names(),
        function(kernel) {
          rlang::local_options(whylm.kernel = kernel)
          seconds(function() summary(fit_ols(y ~ ., d)), 1)
        },
        0
      )
      view <- core$columns_view(c(list(rep(1, nrow(d))), d))
      rate <- 2 *
        shape[[1]] *
        (shape[[2]] + 2)^2 /
        1e9 /
        seconds(function() core$core_factorise(view, NULL), 1)
      c(
        list(Data = shape_label(shape)),
        times,
        "QR GFLOP/s" = rate,
        "Of peak" = percent(rate / peak)
      )
    }
  )
)
