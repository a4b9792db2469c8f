# Audits real data that nobody spoilt, and counts the false stories. Each data
# finding is looked up in unspoilt_labels.csv, which is model-labelled. One that
# is not there counts as false, and is printed to be read.
# Parts: tuning, unseen, loops, floors.
source("bench/common.R")
source("bench/public_data.R")
source("bench/authors_models.R")
library(splines)

tuning_packages <- words(
  "datasets stats MASS boot nlme survival AER car carData effects lmtest
   sandwich robustbase ISLR HistData modeldata mlbench AmesHousing nycflights13
   ggplot2 Ecdat openintro"
)

# The priors of the repairs were chosen without these. docs/debugger.md says
# what was changed after a first run on them.
unseen_packages <- words("DAAG alr4 COUNT pscl plm lme4")

# The causes that accuse a recorded value.
stories <- c(
  words("typo swapped units"),
  c("missing code", "total row", "wrong label")
)

# A set's data findings, or NULL if its model leaves no residuals to study.
data_findings <- function(set, name) {
  options(whylm.threads = 1)
  found <- tryCatch(
    suppressWarnings(audit(fit_set(set))),
    whylm_error_exact_fit = function(error) NULL
  )
  if (!is.null(found)) {
    found <- found[found$kind == "data", words("cause variable sure evidence")]
    cbind(set = rep(name, nrow(found)), found)
  }
}

audit_sets <- function(sets) {
  found <- parallel::mcmapply(
    data_findings,
    sets,
    names(sets),
    SIMPLIFY = FALSE,
    mc.cores = threads
  )
  for (name in names(Filter(is.character, found))) {
    stop(name, ": ", found[[name]])
  }
  sets <- sets[!vapply(found, is.null, NA)]
  found <- do.call(rbind, unname(found))
  labels <- utils::read.csv("bench/unspoilt_labels.csv")
  key <- function(x) paste(x$set, x$cause, x$variable)
  found$label <- labels$real[match(key(found), key(labels))]
  unread <- found[is.na(found$label), ]
  writeLines(sprintf("Not labelled: %s: %s", key(unread), unread$evidence))
  found$real <- found$label %in% TRUE
  list(sets = sets, found = found)
}

totals <- function(audited) {
  found <- audited$found
  false <- found[!found$real, ]
  list(
    sets = length(audited$sets),
    authors = sum(vapply(audited$sets, `[[`, NA, "authors")),
    accused = length(unique(false$set[false$cause %in% stories])),
    findings = nrow(found),
    precision = mean(found$real),
    harmed = length(unique(false$set[false$sure]))
  )
}

report_audits <- function(title, audited) {
  total <- totals(audited)
  report(
    title,
    list(list(
      Sets = total$sets,
      "With their authors' model" = total$authors,
      "With a false story" = sprintf(
        "%d (%s)",
        total$accused,
        percent(total$accused / total$sets)
      ),
      "Data findings" = total$findings,
      Precision = percent(total$precision),
      "Changed falsely by mend()" = total$harmed
    ))
  )
  parts <- split(audited$found, audited$found$cause)
  report(
    "By cause",
    lapply(parts, function(part) {
      list(
        Cause = part$cause[[1]],
        Findings = nrow(part),
        Real = sum(part$real),
        "False in" = toString(unique(part$set[!part$real]))
      )
    })
  )
}

# A copy of a set that was used in tuning is not unseen.
sets_of <- function(packages, others) {
  sets <- unspoilt_sets(union(tuning_packages, packages), others)
  Filter(function(set) set$package %in% packages, sets)
}

# These packages are Debian's, so CI has them.
floors <- function() {
  packages <- words("datasets stats MASS boot nlme AER car lmtest robustbase")
  sets <- unspoilt_sets(packages, others = 0)
  total <- totals(audit_sets(Filter(function(x) nrow(x$data) <= 3000, sets)))
  check_floor("Unspoilt sets", total$sets, least = 100)
  check_floor("With a false story", total$accused / total$sets, most = 0.01)
  check_floor("Data findings", total$findings, least = 5)
  check_floor("Precision", total$precision, least = 0.9)
}

# How many times mend() changes the model before an audit has nothing sure.
rounds_to_mend <- function(set) {
  options(whylm.threads = 1)
  fit <- fit_set(set)
  for (round in 0:4) {
    found <- tryCatch(
      suppressWarnings(audit(fit)),
      whylm_error_exact_fit = function(error) NULL
    )
    if (!any(found$sure)) {
      break
    }
    fit <- suppressWarnings(mend(found))
  }
  round
}

loops <- function() {
  sets <- unspoilt_sets(c(tuning_packages, unseen_packages), others = 0)
  rounds <- parallel::mclapply(
    sets,
    function(set) try(rounds_to_mend(set)),
    mc.cores = threads
  )
  for (name in names(Filter(is.character, rounds))) {
    message(name, ": ", rounds[[name]])
  }
  counts <- table(factor(unlist(rounds), 0:4, c(0:3, "More")))
  report("Rounds of audit() and mend(), by models", list(as.list(counts)))
}

run_parts(
  loops = loops,
  tuning = function() {
    sets <- sets_of(tuning_packages, others = 4)
    report_audits("Packages used in tuning", audit_sets(sets))
  },
  unseen = function() {
    sets <- sets_of(unseen_packages, others = Inf)
    report_audits("Packages kept out of tuning", audit_sets(sets))
  },
  floors = floors
)
