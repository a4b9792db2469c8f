# Shared by the benchmarks. Each prints Markdown tables for docs/performance.md.
source("tools/setup.R")
install_whylm()
library(whylm)

threads <- as.integer(Sys.getenv("WHYLM_THREADS", "2"))
options(whylm.threads = threads, cli.progress_show_after = Inf)
set.seed(1)

# The median time of each function in `runs`, after a collection each time. They
# take turns, so that a slow spell of the machine falls on all of them. Slow
# code runs less often, but the two fastest make the ratio and get longer.
seconds_each <- function(runs, budget = 2) {
  times <- lapply(runs, function(run) numeric())
  allowed <- rep(budget, length(runs))
  for (round in 1:9) {
    spent <- vapply(times, sum, 0)
    if (round == 2 && length(runs) > 1) {
      allowed[order(spent)[1:2]] <- 15 * budget
    }
    for (i in which(spent < if (round == 2) 2 * allowed else allowed)) {
      gc()
      start <- Sys.time()
      runs[[i]]()
      times[[i]] <- c(times[[i]], as.numeric(Sys.time() - start, "secs"))
    }
  }
  vapply(times, stats::median, 0)
}

seconds <- function(run, budget = 2) {
  seconds_each(list(run), budget)
}

memory_field <- function(name) {
  line <- grep(paste0("^", name), readLines("/proc/self/status"), value = TRUE)
  as.numeric(gsub("[^0-9]", "", line)) * 1024 / 1e6
}

# The rise of the process's peak resident memory, in MB. Linux only. Run it
# before anything else, or memory that the process already holds is reused
# unseen.
extra_megabytes <- function(run) {
  gc()
  writeLines("5", "/proc/self/clear_refs")
  before <- memory_field("VmRSS")
  run()
  memory_field("VmHWM") - before
}

gaussian_frame <- function(rows, columns) {
  d <- replicate(columns, stats::rnorm(rows), simplify = FALSE)
  names(d) <- paste0("x", seq_len(columns))
  d$y <- Reduce(`+`, d[seq_len(min(columns, 10))]) + stats::rnorm(rows)
  as.data.frame(d)
}

all_terms <- function(d) {
  stats::reformulate(grep("^x", names(d), value = TRUE), "y")
}

check_agreement <- function(ours, theirs, tolerance = 1e-6) {
  same <- all.equal(
    ours,
    theirs,
    tolerance = tolerance,
    check.attributes = FALSE
  )
  if (!isTRUE(same)) stop("The answers differ: ", same)
}

times_as_fast <- function(theirs, ours) {
  paste0(signif(theirs / ours, 3), "x")
}

# `rows` is a list of named lists.
report <- function(title, rows) {
  force(rows)
  line <- function(cells) cat("|", paste(cells, collapse = " | "), "|\n")
  cat("\n", title, "\n\n", sep = "")
  line(names(rows[[1]]))
  line(rep("---", length(rows[[1]])))
  for (row in rows) {
    line(vapply(row, format, "", digits = 3, big.mark = ",", scientific = 4))
  }
}

# Simulations use every core, with a seed per data set.
simulate_sets <- function(count, run) {
  results <- parallel::mclapply(
    seq_len(count),
    function(seed) {
      options(whylm.threads = 1)
      set.seed(seed)
      run()
    },
    mc.cores = threads
  )
  for (failure in Filter(function(x) inherits(x, "try-error"), results)) {
    stop(failure)
  }
  do.call(rbind, results)
}

percent <- function(share) {
  sprintf("%.1f%%", 100 * share)
}

# For the figures that CI guards.
check_floor <- function(what, value, least = -Inf, most = Inf) {
  limit <- if (least > -Inf) {
    paste("at least", least)
  } else {
    paste("at most", most)
  }
  cat(what, ": ", signif(value, 3), ", and must be ", limit, ".\n", sep = "")
  if (!isTRUE(value >= least && value <= most)) {
    stop(what, " is past its limit.", call. = FALSE)
  }
}

# Runs the parts named on the command line, or all of them.
run_parts <- function(...) {
  parts <- list(...)
  chosen <- commandArgs(trailingOnly = TRUE)
  for (part in if (length(chosen) > 0) parts[chosen] else parts) {
    part()
  }
}

shape_label <- function(shape) {
  paste(
    format(shape, big.mark = ",", scientific = FALSE, trim = TRUE),
    collapse = " x "
  )
}
