# A model with repairs made, for mend() and for the checks that try them.

mended_model <- function(model, repairs, data, fill) {
  edits <- function(table) {
    join_lists(lapply(repairs, function(repair) repair[[table]]$edits))
  }
  general <- Filter(function(edit) edit$general, edits("new"))
  edits <- unique(c(edits("training"), general))
  formulas <- unlist(lapply(repairs, `[[`, "formula"))
  settings <- unlist(lapply(repairs, `[[`, "settings"))
  revised_model(
    model,
    function(rows, response) {
      rows <- repaired_rows(
        rows,
        list(edits = edits, response = response),
        TRUE
      )
      for (code in without_nulls(lapply(repairs, `[[`, "change"))) {
        changed <- eval(str2expression(code), list(d = rows), baseenv())
        rows <- with_changed_rows(rows, changed, response)
      }
      rows
    },
    lapply(formulas, stats::as.formula, baseenv()),
    fill = fill,
    edits = edits,
    data = data,
    settings = lapply(settings[!duplicated(names(settings))], str2lang)
  )
}

can_mend <- function(repair, model) {
  edits <- c(
    repair$training$edits,
    Filter(function(x) x$general, repair[["new"]]$edits)
  )
  length(edits) > 0 ||
    repair$fill ||
    length(c(repair$formula, repair[["settings"]], repair[["change"]])) > 0 &&
      !inherits(model, "whylm_wrapped")
}
