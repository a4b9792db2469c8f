# The findings of a study of a source: counted among all its rows, and in code
# that can be run a chunk at a time.

# `search()` gives findings, whose words hold counts. Its first run only asks
# for them, so that one pass makes them all.
with_source_counts <- function(study, search) {
  record <- study$record
  run <- function() {
    found <- search()
    found$findings <- lapply(found$findings, for_source, study)
    found
  }
  found <- run()
  if (count_asked(record)) run() else found
}

for_source <- function(finding, study) {
  if (!is_of_source(study$record)) {
    return(finding)
  }
  if (!is.null(finding[["terms"]])) {
    rows <- lapply(study$data, take_rows, which(fitting_rows(study)))
    finding$terms <- lapply(finding$terms, lapply, with_knots, rows)
  }
  own <- finding$rows[!is.na(study$own[finding$rows])]
  singled <- is.null(finding$rule) &&
    length(own) > 0 &&
    length(finding[["repair"]]$rows) > 0 &&
    finding$cause != "duplicates"
  if (singled) {
    finding <- with_picking_rule(finding, study, own)
  } else if (!is.null(finding$rule) && is.null(finding$dropped)) {
    population_tally(study$record, finding$rule)
  }
  finding
}

# Other rows of the source may have the values that pick a finding's.
with_picking_rule <- function(finding, study, rows) {
  repair <- finding$repair
  table <- list(
    data = new_data_frame(study$data),
    keys = key_columns(study, study$data, repair, NULL),
    id = source_id(study$record)
  )
  first <- if (!isTRUE(repair$remove)) names(repair$values)
  finding$rule <- portable_rule(table, rows, first)
  count <- population_tally(study$record, finding$rule)$count
  shared <- isTRUE(count > length(rows))
  finding$sure <- finding$sure && !shared
  finding$evidence <- paste(
    c(
      finding$evidence,
      if (shared) {
        sentence("In all, %s have those values.", count_of(count, "row"))
      },
      if (is_excerpt(study$record)) describe_unseen_rows(study, rows)
    ),
    collapse = " "
  )
  finding
}

# Rows that are picked one by one may be only those that the study happened on.
describe_unseen_rows <- function(study, rows) {
  drawn <- study$sampled[rows]
  at_end <- study$own[rows] %in% study$record$population$ends
  if (any(drawn & !at_end)) {
    sentence(
      "The random sample has %s of these, so the source may have about %s. Only
       those that were studied are listed and mended.",
      format_count(sum(drawn)),
      format_count(max(signif(sum(drawn) / study$share, 1), length(rows)))
    )
  } else if (length(rows) >= study_depth(study) / 2) {
    "Only the most extreme rows were studied, so the source may have more."
  }
}

describe_naming <- function(record) {
  if (!is.null(source_id(record))) {
    sentence("Rows are named by %s.", source_id(record))
  } else if (is_of_source(record) && is.null(source_naming(record)$columns)) {
    "Rows are numbered as they are read."
  }
}

# A spline's knots would otherwise come from each chunk in turn.
with_knots <- function(code, rows) {
  fixed <- function(expr) {
    if (!rlang::is_call(expr, "ns", 2)) {
      return(if (is.call(expr)) as.call(lapply(expr, fixed)) else expr)
    }
    x <- as.double(eval(expr[[2]], rows, baseenv()))
    knots <- stats::quantile(x[is.finite(x)], 0:expr[[3]] / expr[[3]])
    digits <- 2 - floor(log10(min(diff(unique(knots)))))
    knots <- unique(round(unname(knots), digits))
    ends <- c(1, length(knots))
    as.call(list(
      expr[[1]],
      expr[[2]],
      knots = knots[-ends],
      Boundary.knots = knots[ends]
    ))
  }
  if (isTRUE(grepl("splines::ns(", code, fixed = TRUE))) {
    as_code(fixed(str2lang(code)))
  } else {
    code
  }
}

# Repeats are sought in the rows of the window, which holds all copies of each.
find_window_duplicates <- function(study) {
  record <- study$record
  window <- record$population$window
  names <- intersect(compared_columns(study), names(window))
  found <- if (length(names) > 1 && NROW(window) > 0) {
    repeated_rows(amend_study(study, whole = window), names, NULL)
  }
  if (is.null(found)) {
    return(NULL)
  }
  count <- population_repeats(record, names)
  about <- signif(mean(found$repeated) * population_size(record), 2)
  words <- if (is.null(count)) {
    paste("About", count_of(about, "row"))
  } else {
    count_of(count, "row")
  }
  list(new_finding(
    "duplicates",
    NULL,
    NULL,
    describe_repeats(study, words, names),
    dropped = rownames(window)[found$repeated],
    count = as.double(count %||% about),
    repair = list(repeats = names),
    plot = column_picture(NULL)
  ))
}

describe_excerpt <- function(study) {
  sentence(
    "Of the %s, a random %s were studied, with the worst rows and the ends of
     each column. The rows that a rule picks out were then counted in full.
     Gains, tests and errors are estimated from samples. A sample cannot show
     rows that depend on their neighbours or on small groups, a few rows that
     decide a conclusion, or %s.",
    count_of(population_size(study$record), "row"),
    format_count(sum(study$sampled & !is.na(study$own))),
    if (is.null(study$record$population$window)) {
      "repeats among so many ties"
    } else {
      "rare repeats"
    }
  )
}
