# Rows that repeat others. Where values are few, or rows share a subject, rows
# repeat innocently, but then they also come near each other without repeating.

# Innocent repeats are up to this many times as common as near ones, give or
# take three standard deviations. A fraction of one is always due.
repeats_per_near <- 2
fewest_due <- 0.3

# A response with few values agrees within a subject this many times more often
# than between any two rows.
subject_agreement <- 8

# A row in the piles of several columns is common, since zeros come together. A
# pile has this share of a column with more than this many values.
pile_share <- 0.2
fewest_piled_values <- 20

# Copies come in pairs. Innocent repeats have more than this share of third and
# later ones.
most_later_copies <- 0.15

# mend() removes repeats unasked if they are this many times as many as chance
# allows, and less than one of them is due to be innocent.
sure_repeats <- 2

# Where some repeats are innocent, fewer than this share of the rows are not
# worth the doubt.
least_repeated_share <- 0.01

# Near repeats are counted among this many rows.
most_compared <- 20000

find_duplicates <- function(study) {
  names <- compared_columns(study)
  if (length(names) < 2) {
    return(NULL)
  }
  found <- repeated_rows(study, names, which(!is.na(study$fresh)))
  if (!is.null(found)) {
    names <- intersect(names(study$data), names)
    list(duplicates_finding(
      study,
      names,
      found$all,
      found$repeated,
      found$excess
    ))
  }
}

# If repeats in some columns are beyond chance: a key for `all` the rows, which
# are `repeated`, and their `excess`.
repeated_rows <- function(study, names, fresh) {
  variety <- vapply(
    study$data[names],
    function(x) length(unique(x[thin(length(x), 2000)])),
    0
  )
  names <- names[order(-variety)]
  keys <- list(column_key(names[[1]], study, fresh))
  if (!anyDuplicated(keys[[1]])) {
    return(NULL)
  }
  keys <- c(keys, lapply(names[-1], column_key, study, fresh))
  all <- row_keys(keys)
  repeated <- duplicated(all) & !is.na(all)
  excess <- if (any(repeated)) {
    excess_of_repeats(keys, all, names %in% study$record$spec$uses[[1]])
  }
  matters <- mean(repeated) > least_repeated_share ||
    isTRUE(excess[["due"]] < 1)
  if (matters && isTRUE(excess[["excess"]] > 1)) {
    list(all = all, repeated = repeated, excess = excess)
  }
}

duplicates_finding <- function(study, names, all, repeated, excess) {
  count <- study$record$block$rows
  place <- ifelse(is.na(study$own), count + study$fresh, study$own)
  trained <- sum((all %in% all[seq_len(count)])[-seq_len(count)])
  rows <- which(repeated[place])
  new_finding(
    "duplicates",
    NULL,
    rows,
    describe_repeats(study, count_of(sum(repeated), "row"), names, trained),
    sure = excess[["excess"]] > sure_repeats && excess[["due"]] < 1,
    repair = list(rows = rows, remove = TRUE, repeats = names),
    everywhere = which(repeated),
    plot = column_picture(NULL, rows)
  )
}

describe_repeats <- function(study, rows, names, trained = 0) {
  others <- setdiff(c(names(study$data), names(study$source$data)), names)
  sentence(
    "%s repeat an earlier row in every column%s.%s If they are copies, they
       make errors and intervals look smaller than they are.",
    rows,
    if (length(others) > 0) paste(" but", and_list(others, 4)),
    if (trained > 0) {
      sentence(
        " The model was fitted to %s of the new rows.",
        format_count(trained)
      )
    }
  )
}

# A repeated record may have been given a serial number of its own.
compared_columns <- function(study) {
  columns <- Filter(is_plain_column, study$data)
  is_serial <- function(name) {
    x <- columns[[name]][!is.na(study$own)]
    !anyDuplicated(x) &&
      if (is.numeric(x)) isTRUE(all(x == round(x))) else is_key_name(name)
  }
  unused <- !names(columns) %in% c(study$predictors, study$response)
  absent <- !is.null(study$new) & !names(columns) %in% names(study$new$data)
  serial <- replace(
    unused,
    unused,
    vapply(names(columns)[unused], is_serial, NA)
  )
  names(columns)[!(unused & absent | serial)]
}

# A number for each value of a column, in all the record's rows and the new
# ones, and in the values' order. Sums of them differ unless rows are the same.
column_key <- function(name, study, fresh) {
  x <- study$whole[[name]]
  if (length(fresh) > 0) {
    x <- stack_column(x, study$data[[name]][fresh], length(fresh))
  }
  x <- if (is_categorical(x)) match(x, unique(x)) else as.double(x)
  sample <- x[thin(length(x), 200)]
  sample <- sample[is.finite(sample)]
  size <- (max(abs(sample), 0) + 1e-9) *
    (1 + sin(match(name, names(study$data))) / 3)
  x <- x / size
  if (anyNA(x)) replace(x, is.na(x), exp(1)) else x
}

row_keys <- function(keys) {
  Reduce(function(key, x) key * 1.000173 + x, keys, 0)
}

# The number of repeats, as an `excess` over the most that is innocent, and how
# many are `due`.
excess_of_repeats <- function(keys, all, response) {
  # Rows that are near in the first column hold each other's repeats.
  if (length(all) > most_compared) {
    ranks <- rank(keys[[1]], ties.method = "first")
    middle <- stats::median(ranks[duplicated(all)])
    rows <- which(abs(ranks - middle) < most_compared / 2)
    keys <- lapply(keys, `[`, rows)
    all <- all[rows]
  }
  copies <- tabulate(match(all, all))
  copies <- copies[copies > 0]
  repeats <- sum(copies - 1)
  later <- sum(pmax(copies - max(min(copies), 2), 0))
  if (later > most_later_copies * repeats + 1) {
    return(c(excess = 0, due = repeats))
  }
  keys <- lapply(keys, `[`, !duplicated(all))
  # A row of common values, such as zeros throughout, repeats by itself.
  shares <- lapply(keys, function(x) {
    tabulate(match(x, x))[match(x, x)] / length(x)
  })
  in_pile <- lapply(shares, function(share) {
    share > pile_share & sum(1 / share) / length(share) > fewest_piled_values
  })
  common <- sum((copies - 1)[Reduce(`+`, in_pile) > 1])
  agreement <- vapply(shares, mean, 0)
  before <- Reduce(`+`, keys, 0, accumulate = TRUE)
  after <- Reduce(`+`, keys, 0, right = TRUE, accumulate = TRUE)
  near <- unlist(Map(
    near_repeats,
    keys,
    Map(`+`, before[seq_along(keys)], after[-1])
  ))
  unrelated <- length(all)^2 / 2 * prod(agreement)
  # Rows of one subject agree on all but the response, so that column speaks on
  # its own.
  own <- near[response] * (1 + subject_agreement * agreement[response])
  due <- max(own, mean(near), unrelated, common / repeats_per_near) + fewest_due
  c(
    excess = (repeats - common) / (repeats_per_near * due + 3 * sqrt(due)),
    due = due
  )
}

# How many rows agree with another on the `rest`, and have the next value of
# `x`.
near_repeats <- function(x, rest) {
  if (!anyDuplicated(rest)) {
    return(0)
  }
  rising <- order(rest, x)
  places <- match(x, sort(unique(x)))[rising]
  sum(diff(rest[rising]) == 0 & diff(places) == 1)
}
