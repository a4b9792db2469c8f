# The checks of diagnose() that concern the columns and single rows.

# Generalised variance inflation per column, for the variables' own columns, and
# the `partners` of the `worst` among those `asked` about.
variance_inflation <- function(record, asked = NULL) {
  solution <- record$solution
  features <- feature_columns(record$spec, "variable")
  columns <- unlist(features, use.names = FALSE)
  owner <- rep(names(features), lengths(features))
  own <- !columns %in% columns[duplicated(columns)] & columns %in% solution$kept
  owner <- owner[own]
  if (length(unique(owner)) < 2) {
    return(list(
      values = setNames(rep(1, length(unique(owner))), unique(owner))
    ))
  }
  factor <- if (has_effects(record)) {
    view <- solved_view(record$spec, record$block, solution, columns[own])
    core_factorise(view, record$weights)
  } else {
    # A small mean costs no digits, and unshifted indicators are far quicker.
    shift <- solution$means * (abs(solution$means) > solution$spreads)
    view <- design_view(
      record$spec,
      record$block,
      c(length(record$spec$names) + 1L, columns[own]),
      c(0, shift[columns[own]]),
      c(record$spec$layout, list(constant_term))
    )
    core_factorise(view, record$weights)[-1, -1]
  }
  decomposition <- qr(factor, tol = 1e-11)
  used <- seq_len(decomposition$rank)
  triangle <- qr.R(decomposition)[used, used, drop = FALSE]
  triangle <- triangle / rep(sqrt(colSums(triangle^2)), each = length(used))
  inverse <- t(backsolve(triangle, diag(length(used))))
  log_volume <- function(x) sum(log(abs(diag(core_factorise(x, NULL)))))
  owner <- owner[decomposition$pivot[used]]
  values <- vapply(
    split(used, factor(owner, unique(owner))),
    function(j) {
      volume <- log_volume(triangle[, j, drop = FALSE]) +
        log_volume(inverse[, j, drop = FALSE])
      exp(2 * volume / length(j))
    },
    0
  )
  # The others that do most to reproduce the worst variable.
  name <- names(which.max(values[intersect(asked %||% owner, owner)]))
  if (length(name) == 0) {
    return(list(values = values))
  }
  worst <- owner == name
  slopes <- abs(crossprod(inverse, inverse[, worst, drop = FALSE]))
  pull <- tapply(rowSums(slopes)[!worst], owner[!worst], max)
  list(
    values = values,
    worst = name,
    partners = names(sort(-pull[pull >= 0.3 * max(pull)]))
  )
}

check_collinearity <- function(record) {
  inflation <- variance_inflation(record)
  values <- sort(inflation$values, decreasing = TRUE)
  largest <- max(values, 1)
  others <- setdiff(names(values)[values > 10][-1], inflation$partners)
  dependencies <- describe_dependencies(whole_fields(record$model), 3)
  near <- if (largest > 10) {
    sentence(
      "%s is nearly a combination of %s, which multiplies its coefficient's
       variance by %s.%s",
      names(values)[[1]],
      and_list(inflation$partners),
      format_number(largest),
      if (length(others) > 0) paste0(" Also above 10: ", and_list(others), ".")
    )
  }
  finding <- c(dependencies, near) %||% character()
  new_check(
    length(finding) > 0,
    NA_real_,
    if (length(dependencies) > 0) Inf else largest,
    if (length(finding) > 0) {
      paste(finding, collapse = " ")
    } else {
      paste0(
        "The largest variance inflation is ",
        format_number(largest, 2),
        "."
      )
    },
    "the separate coefficients and scores of those variables. Predictions for
     rows like the training rows stand.",
    "read those variables together, since each varies little apart from the
     others. Dropping a control would change what the rest measure.",
    new_panel(
      seq_along(values),
      sqrt(unname(values)),
      "inflation of SE by rank",
      function(x) sqrt(c(10, 10)),
      ifelse(seq_along(values) <= 4, shorten(names(values), 14), "")
    )
  )
}

# Each row's squared `studentised` residual, its Cook's distance, and how many
# standard errors its deletion would `move` the fit.
row_influence <- function(record) {
  UseMethod("row_influence")
}

#' @export
row_influence.whylm_linear <- function(record) {
  solution <- record$solution
  h <- record$leverages
  squares <- record$scaled^2
  studentised <- squares * (solution$df - 1) / pmax(solution$sse - squares, 0)
  list(
    studentised = studentised,
    move = sqrt(studentised * h / (1 - h)),
    cook = squares *
      h /
      (1 - h) /
      record$fit$covariance$sigma2 /
      record$fit$rank
  )
}

#' @export
row_influence.whylm_working <- function(record) {
  found <- NextMethod()
  solution <- record$solution
  h <- record$leverages
  # The squared residuals of counts have too long a tail to test.
  y <- record$observed$y
  means <- y - response_errors(record, record$residuals)
  deviances <- root_deviance(record$outcome, y, means, record$observed$weights)
  dispersion <- max(solution$sse / solution$df, solution$dispersion)
  # In a table of counts, the row to delete is one trial.
  share <- (1 - h) / ((record_trials(record) %||% 1) - h)
  list(
    studentised = deviances^2 / (1 - h) / dispersion,
    move = found$move * share,
    cook = found$cook * record$fit$covariance$sigma2 / dispersion * share^2
  )
}

check_influence <- function(record) {
  solution <- record$solution
  h <- record$leverages
  influence <- row_influence(record)
  studentised <- influence$studentised
  move <- influence$move
  cook <- influence$cook
  limit <- core_t_critical(1 - check_level / solution$n, solution$df - 1)
  found <- which(move > 1 & studentised > limit^2 | cook > 1)
  found <- found[top_positions(move[found])]
  worst <- c(found, top_positions(move, 1))[[1]]
  names <- record$block$row_names
  exact <- names[h == 1]
  labelled <- head(union(worst, found), 5)
  new_check(
    length(found) > 0,
    min(
      solution$n * core_t_p_value(sqrt(studentised[[worst]]), solution$df - 1),
      1
    ),
    move[[worst]],
    sentence(
      "Deleting row %s moves the fit most: by %s%s standard errors.%s%s%s",
      names[[worst]],
      record_words(record)$about,
      format_number(move[[worst]], 2),
      if (length(found) == 0 && move[[worst]] > 1) {
        " It is no outlier, so that is no alarm."
      },
      if (length(found) > 1) {
        paste0(" Also outsized: ", and_list(names[found[-1]]), ".")
      },
      if (length(exact) > 0) {
        paste0(
          " Fitted exactly, and so beyond checking: ",
          and_list(exact),
          "."
        )
      }
    ),
    "any coefficient or prediction that leans on those rows.",
    "check them for mistakes with why(), and see what they move with
     influential_rows().",
    new_panel(
      h,
      record$scaled / stats::sigma(record$fit),
      "scaled residual by leverage",
      function(x) c(0, 0),
      replace(
        character(length(h)),
        labelled,
        shorten(as.character(names[labelled]), 14)
      )
    )
  )
}
