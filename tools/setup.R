# Shared by the scripts in tools/ and bench/, which run from the project root.
# Packages go into a library of whylm's own, so no root access is needed and the
# user's library is left alone. WHYLM_LIBRARY overrides its place.

project_library <- Sys.getenv(
  "WHYLM_LIBRARY",
  file.path(
    tools::R_user_dir("whylm", "cache"),
    paste0("library-", getRversion()[, 1:2])
  )
)
dir.create(project_library, recursive = TRUE, showWarnings = FALSE)
.libPaths(c(project_library, .libPaths()))
Sys.setenv(R_LIBS = paste(.libPaths(), collapse = .Platform$path.sep))

build_jobs <- min(parallel::detectCores(), 8, na.rm = TRUE)
if (!nzchar(Sys.getenv("MAKEFLAGS"))) {
  Sys.setenv(MAKEFLAGS = paste0("-j", build_jobs))
}
# testthat needs fs, which otherwise wants libuv's headers from the system.
Sys.setenv(USE_BUNDLED_LIBUV = "1")
if (identical(unname(getOption("repos")), "@CRAN@")) {
  utils::chooseCRANmirror(ind = 1, local.only = TRUE)
}

# The least version of each package that some fields of DESCRIPTION list.
declared_packages <- function(fields) {
  entries <- trimws(unlist(strsplit(read.dcf("DESCRIPTION", fields), ",")))
  versions <- sub(".*>= *([0-9.-]+).*|.*", "\\1", entries)
  stats::setNames(sub("^$", "0.0", versions), sub(" *\\(.*", "", entries))
}

lacking <- function(versions) {
  present <- function(name, version) {
    nzchar(system.file(package = name)) &&
      utils::packageVersion(name) >= version
  }
  unique(names(versions)[!mapply(present, names(versions), versions)])
}

# Takes package names, or least versions named by package.
ensure_packages <- function(packages) {
  if (is.null(names(packages))) {
    packages <- stats::setNames(rep("0.0", length(packages)), packages)
  }
  if (length(lacking(packages)) > 0) {
    utils::install.packages(
      lacking(packages),
      project_library,
      Ncpus = build_jobs
    )
  }
  absent <- lacking(packages)
  if (length(absent) > 0) {
    stop("Could not install: ", toString(absent))
  }
}

# Builds a copy, so that the checkout stays clean, and only if it has changed.
install_whylm <- function(flags = NULL) {
  ensure_packages(declared_packages(c("Imports", "LinkingTo")))
  files <- c(
    "DESCRIPTION",
    "NAMESPACE",
    "LICENSE",
    list.files(
      c("R", "src", "man", "data"),
      recursive = TRUE,
      full.names = TRUE
    )
  )
  files <- grep("\\.(o|so|dll)$", files, value = TRUE, invert = TRUE)
  checksums <- paste(tools::md5sum(files), files)
  record <- file.path(project_library, "whylm", "sources.md5")
  if (file.exists(record) && identical(readLines(record), checksums)) {
    return(invisible())
  }
  copy <- file.path(tempfile(), "whylm")
  for (folder in unique(dirname(file.path(copy, files)))) {
    dir.create(folder, recursive = TRUE, showWarnings = FALSE)
  }
  file.copy(files, file.path(copy, files))
  message("Building whylm, which takes about a minute.")
  log <- tempfile()
  status <- tools::Rcmd(
    c("INSTALL", flags, "-l", shQuote(project_library), shQuote(copy)),
    stdout = log,
    stderr = log
  )
  if (status != 0) {
    writeLines(readLines(log))
    stop("whylm did not build.")
  }
  writeLines(checksums, record)
}

# Runs a folder of tests and ends R with its verdict. In CI a skip is a failure.
run_tests <- function(folder) {
  Sys.setenv(TESTTHAT_CPUS = build_jobs)
  filter <- if (length(commandArgs(TRUE)) > 0) commandArgs(TRUE)[[1]]
  results <- as.data.frame(testthat::test_dir(
    folder,
    filter,
    reporter = "check",
    stop_on_failure = FALSE,
    package = "whylm",
    load_package = "installed"
  ))
  failed <- results$failed > 0 | results$error | results$warning > 0
  skipped <- results$skipped & !failed
  if (identical(Sys.getenv("CI"), "true")) {
    failed <- failed | skipped
    skipped <- FALSE
  }
  if (any(skipped)) {
    cat("Left out: the skipped tests above, for the reasons given.\n")
  }
  cat(
    sum(!failed & !skipped),
    " passed, ",
    sum(failed),
    " failed",
    if (any(skipped)) paste0(", ", sum(skipped), " skipped"),
    "\n",
    sep = ""
  )
  quit(status = any(failed))
}
