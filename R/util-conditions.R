# Messages are cli templates. Users' text enters only through `{}`, so it is
# never itself interpolated.

abort <- function(kind, ..., env = parent.frame(), parent = NULL) {
  cli::cli_abort(
    c(...),
    class = c(paste0("whylm_error_", kind), "whylm_error"),
    call = NULL,
    parent = parent,
    .envir = env
  )
}

warn <- function(kind, ..., env = parent.frame()) {
  cli::cli_warn(
    c(...),
    class = c(paste0("whylm_warning_", kind), "whylm_warning"),
    .envir = env
  )
}

abort_from_core <- function(kind, message) {
  abort(kind, "{message}")
}

# A hint that names the closest of `choices`, if one is close.
suggest_name <- function(name, choices) {
  distance <- utils::adist(name, choices, ignore.case = TRUE)[1, ]
  close <- which(distance <= max(min(nchar(name) - 1, 1), nchar(name) %/% 3))
  if (length(close) == 0) {
    return(NULL)
  }
  best <- choices[close[which.min(distance[close])]]
  c(i = gsub("([{}])", "\\1\\1", paste0("Did you mean `", best, "`?")))
}

require_package <- function(package, purpose) {
  if (!requireNamespace(package, quietly = TRUE)) {
    abort(
      "package",
      "The {package} package is needed {purpose}.",
      i = "Install it with {.code install.packages(\"{package}\")}."
    )
  }
}

check_memory <- function(bytes, what, fix) {
  limit <- min(core_memory_limit(), mem.maxVSize() * 2^20)
  if (bytes > limit) {
    abort(
      "memory",
      "{what} needs about {signif(bytes / 1e9, 2)} GB of memory, and there
       {cli::qty(2)}{?is/are} {signif(limit / 1e9, 2)} GB.",
      i = "{fix}"
    )
  }
}

# Runs `work(report)`, which calls report() with the steps done so far. It may
# go on reporting after the last step.
with_progress <- function(label, total, work) {
  # A knitted document would keep every state of the bar.
  if (isTRUE(getOption("knitr.in.progress"))) {
    return(work(function(done) NULL))
  }
  # A bar costs more than a small fit, so it waits for the first report.
  bar <- NULL
  frame <- environment()
  work(function(done) {
    bar <<- bar %||%
      cli::cli_progress_bar(
        label,
        total = total,
        auto_terminate = FALSE,
        .envir = frame
      )
    cli::cli_progress_update(set = done, id = bar)
  })
}

# NULL where whylm refuses, as when part of a report cannot be computed for this
# model. Any other error is a bug, and is let through.
unless_refused <- function(value) {
  tryCatch(
    withCallingHandlers(value, warning = function(warning) {
      # An advised spline may have tied knots, which ns() remarks on and moves.
      is_spline <- rlang::is_call(conditionCall(warning), "ns", ns = "splines")
      if (is_spline || inherits(warning, "whylm_warning")) {
        tryInvokeRestart("muffleWarning")
      }
    }),
    whylm_error = function(error) {
      if (inherits(error, "whylm_error_object")) stop(error)
    }
  )
}

# NULL where the user's code, or another package's, fails. Their errors have no
# classes to tell them by, so none of our own logic belongs inside.
attempt <- function(value) {
  tryCatch(suppressWarnings(value), error = function(error) NULL)
}

# NA for a column that does not vary.
correlation <- function(x, y) {
  known <- is.finite(x + y)
  suppressWarnings(stats::cor(x[known], y[known]))
}
