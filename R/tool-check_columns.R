# What check_data() finds in single columns.

# `codes` has the values that stand for "unknown" in each column.
variable_findings <- function(record, frame, codes) {
  spec <- record$spec
  features <- variable_features(spec)
  by_variable <- lapply(c(spec$predictors, spec$offsets), function(i) {
    levels <- spec$levels[[i]]
    if (!is.null(levels)) {
      level_findings(
        features[[i]],
        frame$raw[[i]],
        record$block$variables[[i]],
        record$rows_name
      )
    } else {
      bad <- rows_where(frame$values[[i]], function(x) {
        is.infinite(x) | is.nan(x)
      })
      data_problem(
        features[[i]],
        "infinite",
        length(bad),
        names(spec$calls)[[i]]
      )
    }
  })
  training <- Filter(
    Negate(is_categorical),
    block_predictors(spec, record$block)
  )
  new <- c(frame$inputs, frame$values)
  unseen <- unseen_groups(spec, frame$raw)
  by_group <- Map(
    function(rows, name) {
      data_problem(
        name,
        "unseen level",
        length(rows),
        and_list(unique(names(rows)), 5)
      )
    },
    unseen,
    names(unseen)
  )
  c(
    join_lists(Map(
      function(x, name) {
        data_problem(name, "missing", length(rows_where(x, is.na)))
      },
      frame$inputs,
      names(frame$inputs)
    )),
    join_lists(c(by_variable, by_group)),
    join_lists(Map(
      number_findings,
      names(training),
      new[names(training)],
      training,
      record$rows_name,
      codes[names(training)]
    ))
  )
}

level_findings <- function(name, new, training, rows_name) {
  counts <- table(training)
  counts <- counts[counts > 0]
  seen <- table(as.character(new))
  unseen <- setdiff(names(seen), names(counts))
  thin <- names(counts)[counts < 5 | counts < 10 & counts < 0.02 * sum(counts)]
  thin <- intersect(thin, names(seen))
  rows <- function(levels) sum(seen[names(seen) %in% levels])
  trained <- count_of(
    counts[match(thin, names(counts))],
    paste(rows_name, "row")
  )
  c(
    data_problem(name, "unseen level", rows(unseen), and_list(unseen, 5)),
    data_problem(
      name,
      "thin level",
      rows(thin),
      and_list(paste0(thin, " (", trained, ")"), 4)
    )
  )
}

number_findings <- function(name, new, training, rows_name, codes) {
  training <- training[is.finite(training)]
  new <- new[is.finite(new)]
  if (length(training) == 0) {
    return(NULL)
  }
  if (length(up_to_two_values(training)) == 2 && all(new %in% training)) {
    return(level_findings(name, new, training, rows_name))
  }
  limits <- range(training)
  outside <- new[(new < limits[[1]] | new > limits[[2]]) & !new %in% codes]
  span <- function(x) paste(unique(format_values(range(x))), collapse = " to ")
  if (length(outside) > 0) {
    data_problem(
      name,
      "out of range",
      length(outside),
      paste0(
        span(new[!new %in% codes]),
        " here; ",
        span(limits),
        if (rows_name == "training") " in training" else " in the labelled rows"
      )
    )
  }
}

# A list of one finding about a `variable`, or none if it affects `n` = 0 rows.
data_problem <- function(variable, problem, n, detail = "") {
  if (n > 0) {
    stopifnot(lengths(list(variable, problem, n, detail)) == 1)
    list(list(
      variable = variable,
      problem = problem,
      n = as.integer(n),
      detail = detail
    ))
  }
}
