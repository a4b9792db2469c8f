#' Write an audit as a page for a colleague
#'
#' Writes one HTML file that a reader without R can open, print or forward. It
#' gives a verdict, each finding with its plot, the worst rows, how the model
#' predicts, and the limits. The page has no scripts and loads nothing. Writing
#' it needs the htmltools and base64enc packages, but not pandoc.
#'
#' @section What the page gives away:
#' It holds only what it shows, and no copy of the data or the model. It names
#' the ten worst rows, with their responses, and up to ten rows for a finding,
#' with the values at fault. Plots are images, with a dot for each of a sample
#' of rows. A column that the model does not use appears only if a finding names
#' it. Read the page before you pass it on, if row names identify people.
#'
#' @param audit A result of [audit()].
#' @param file The path to write, in a folder that exists.
#' @param title The page's heading. The default names the response.
#' @param overwrite `TRUE` to replace a file that exists. It is replaced only
#'   once the whole page is written.
#' @return `file`, invisibly.
#' @seealso `vignette("messy")` goes from an audit to a sound model.
#' @examplesIf rlang::is_installed(c("htmltools", "base64enc"))
#' cars <- mtcars[c("mpg", "wt", "hp")]
#' cars["Valiant", "wt"] <- 34.6 # a slip for 3.46
#' file <- tempfile(fileext = ".html")
#' write_report(audit(fit_ols(mpg ~ wt + hp, cars)), file)
#' if (interactive()) browseURL(file)
#' @export
write_report <- function(audit, file, title = NULL, overwrite = FALSE) {
  if (missing(audit) || !inherits(audit, "whylm_audit")) {
    abort(
      "argument",
      "{.arg audit} must be a whole result of {.fn audit}.",
      i = "Call {.code write_report(audit(fit), \"report.html\")}."
    )
  }
  if (!is.null(title) && !rlang::is_string(title)) {
    abort("argument", "{.arg title} must be one string.")
  }
  check_flag(overwrite)
  check_destination(if (!missing(file)) file, overwrite)
  require_package("htmltools", "to write a report")
  require_package("base64enc", "to write a report")
  title <- title %||% paste("Audit of a model of", attr(audit, "response"))
  # Drawing, or a wrapped model's predictions, may use random numbers.
  page <- with_own_seed(1, report_page(audit, title))
  write_whole(c("<!DOCTYPE html>", htmltools::doRenderTags(page)), file)
  invisible(file)
}

check_destination <- function(file, overwrite) {
  if (!rlang::is_string(file) || !nzchar(file)) {
    abort("argument", "{.arg file} must be one path, such as {.val a.html}.")
  }
  if (dir.exists(file) || endsWith(file, "/")) {
    abort("file", "{.file {file}} is a folder.", i = "Add a file's name.")
  }
  if (!dir.exists(dirname(file))) {
    abort(
      "file",
      "The folder {.file {dirname(file)}} does not exist.",
      i = "Create it, or choose another."
    )
  }
  if (file.exists(file) && !overwrite) {
    abort(
      "file",
      "{.file {file}} exists already.",
      i = "Choose another name, or set {.code overwrite = TRUE}."
    )
  }
}

# A draft in the same folder takes the file's place in one step.
write_whole <- function(lines, file) {
  draft <- tempfile(".whylm", dirname(file))
  on.exit(unlink(draft, expand = FALSE))
  problem <- rlang::catch_cnd(
    {
      writeLines(enc2utf8(lines), draft, useBytes = TRUE)
      file.rename(draft, file)
    },
    c("warning", "error")
  )
  if (!is.null(problem)) {
    abort(
      "file",
      "{.file {file}} could not be written.",
      i = "Check the name, and that its folder is writable and has room.",
      parent = problem
    )
  }
}

report_page <- function(x, title) {
  html(
    "html",
    lang = "en",
    html(
      "head",
      html("meta", charset = "utf-8"),
      html("meta", name = "viewport", content = "width=device-width"),
      html("title", title),
      html("style", htmltools::HTML(report_style))
    ),
    html(
      "body",
      html(
        "main",
        html("h1", title),
        verdict_section(x),
        findings_section(x),
        worst_section(x),
        predictions_section(x),
        limits_section(x),
        html("footer", "Written by whylm", getNamespaceVersion("whylm")[[1]])
      )
    )
  )
}
