# The faults of a model of several classes. Each class proposes, and a fault is
# mended in all of them before the next is sought, so that it is one finding.

#' @export
run_detector.whylm_categories <- function(study, cause, detector) {
  switch(
    cause,
    leak = detector(study),
    "wrong label" = find_wrong_classes(study),
    "missing rows" = clearest_finding(study, detector),
    detector(study$reference$lead)
  )
}

# The root of the Brier score.
#' @export
held_error.whylm_categories <- function(study, fit) {
  sqrt(sum(unlist(Map(held_error, fit$studies, fit$fits))^2))
}

# Of the findings that `find(study)` gives class by class, the surest.
clearest_finding <- function(study, find) {
  classes <- searched_classes(study$record)
  found <- join_lists(lapply(classes, function(k) {
    findings <- find(class_study(study, study$reference$probabilities, k))
    lapply(findings, c, class = k)
  }))
  lapply(found[which.min(field_of(found, "p"))], function(finding) {
    replace(finding, "p", min(finding$p * length(classes), 1))
  })
}

# A column may well mark out one class. A leak parts every two.
#' @export
stands_in.whylm_categories <- function(study, name, x, y, rows) {
  common <- which(tabulate(y + 1) >= 10) - 1
  parted <- function(pair) {
    at <- y %in% pair
    parts_classes(x[at], as.double(y[at] == pair[[2]]))
  }
  length(common) > 2 && is.null(Find(Negate(parted), pairs_of(common)))
}

#' @export
response_parts.whylm_categories <- function(study, columns, y) {
  NULL
}

find_wrong_classes <- function(study) {
  rows <- sort(unique(unlist(lapply(
    searched_classes(study$record),
    function(k) doubted_labels(judged_class(study, k))$rows
  ))))
  if (length(rows) == 0) {
    return(NULL)
  }
  others <- replace(fitting_rows(study), rows, FALSE)
  probabilities <- plain_fit(study, others)$probabilities
  own <- 1 - class_errors(study$y + 1, probabilities)
  chances <- sort(probabilities[study$live, ])
  due <- own[rows] + c(0, cumsum(chances))[findInterval(own[rows], chances) + 1]
  labels <- as.character(study$outcome$labels)
  recorded <- labels[study$y[rows] + 1]
  likeliest <- labels[likeliest_class(probabilities)[rows]]
  list(new_finding(
    "wrong label",
    study$response,
    rows,
    sentence(
      "The recorded %s is very unlikely in %s: the other rows give it at most a
       %s chance. They suggest %s.",
      study$response,
      describe_rows(study, rows),
      format_chance(max(own[rows])),
      and_list(unique(paste(likeliest, "for", recorded)), 4)
    ),
    p = -expm1(-min(due)),
    said = sentence(
      "%s may be mislabelled: the other rows give \"%s\" a %s chance here, and
       suggest \"%s\".",
      study$response,
      recorded,
      format_chance(own[rows]),
      likeliest
    ),
    repair = list(rows = rows, remove = TRUE, doubted = TRUE),
    plot = new_picture(
      own,
      study$y,
      c("Probability of the recorded class", study$response),
      rows,
      classes = labels
    )
  ))
}

#' @export
find_shift.whylm_categories <- function(study, findings) {
  found <- clearest_finding(study, function(one) find_shift(one, findings))
  lapply(Filter(function(x) x$p < shift_level, found), function(finding) {
    shift <- matrix(0, length(study$y), length(study$outcome$labels))
    shift[, finding$class] <- finding$shift
    finding$shift <- shift
    finding$evidence <- paste0(
      "For the class ",
      study$outcome$labels[finding$class],
      ", t",
      substring(finding$evidence, 2)
    )
    finding
  })
}

#' @export
find_model_faults.whylm_categories <- function(study, step = function() NULL) {
  fit <- plain_fit(study)
  spare <- spare_columns(study)
  searches <- Map(
    remedy_search,
    fit$studies,
    fit$fits,
    list(spare),
    length(fit$classes)
  )
  findings <- list()
  for (turn in seq_len(most_remedies)) {
    step()
    searches <- Map(
      searched_once,
      searches,
      fit$studies,
      fit$fits,
      list(findings)
    )
    best <- best_class_remedy(study, fit, searches, findings)
    if (is.null(best)) {
      break
    }
    findings <- with_class_remedy(findings, best, study, fit, spare)
    study <- best$mended
    fit <- best$refit
  }
  list(
    findings = unname(findings),
    study = study,
    fit = fit,
    withheld = attr(spare, "withheld")
  )
}

# The classes' best remedies compete, and must be worth adding for them all.
best_class_remedy <- function(study, fit, searches, findings) {
  offered <- lapply(searches, `[[`, "best")
  at <- which(lengths(offered) > 0)
  for (j in at[order(-discounted_merits(offered[at]))]) {
    own <- offered[[j]]
    mended <- amend_study(study, x = cbind(study$x, own$remedy$columns))
    own$gain <- class_gain(mended, fit)
    if (isTRUE(own$gain > worthwhile_gain(own$remedy, findings))) {
      refit <- plain_fit(mended)
      return(list(own = own, at = j, mended = mended, refit = refit))
    }
  }
}

# The share of the `fit`'s error that goes once each class may take the `mended`
# study's columns. A new joint fit would flatter them, as it holds no row out.
class_gain <- function(mended, fit) {
  before <- unlist(Map(held_error, fit$studies, fit$fits))
  after <- vapply(
    fit$classes,
    function(k) {
      study <- class_study(mended, fit$probabilities, k)
      held_error(study, plain_fit(study))
    },
    0
  )
  1 - sqrt(sum(pmin(after, before)^2) / sum(before^2))
}

# The finding is told and drawn for the class that shows it best. Its `shift`
# has a column for each class.
with_class_remedy <- function(findings, best, study, fit, spare) {
  key <- finding_key(best$own$remedy)
  earlier <- findings[[key]]
  k <- fit$classes[[best$at]]
  if (!is.null(earlier)) {
    findings[[key]]$shift <- earlier$shift[, k]
  }
  findings <- with_remedy(
    findings,
    best$own,
    fit$studies[[best$at]],
    fit$fits[[best$at]],
    spare
  )
  finding <- findings[[key]]
  finding$shift <- best$refit$probabilities -
    fit$probabilities +
    (earlier$shift %||% 0)
  labels <- as.character(study$outcome$labels)
  moves <- colSums(finding$shift[study$live, , drop = FALSE]^2)
  finding$evidence <- sentence(
    "%s It shows most in the class %s, against %s.%s",
    finding$statement,
    labels[[k]],
    labels[-k][[which.max(moves[-k])]],
    substring(finding$evidence, nchar(finding$statement) + 1)
  )
  if (is.null(earlier)) {
    finding$plot$axes[[2]] <- paste("Truth less probability of", labels[[k]])
  }
  replace(findings, key, list(finding))
}
