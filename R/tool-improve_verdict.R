# Whether a search improves on the model.

# A smaller share of the held-out RMSE is not worth a harder model.
least_improvement <- 0.005

# A model that breaks `monotone` `must_change`, whatever that costs.
search_improvement <- function(
  record,
  widened,
  max_terms,
  monotone,
  must_change
) {
  wide <- widened$fit
  block <- training_block(wide)
  validation <- if (
    record$validation$label %in% c("leave-cluster-out", "rolling origin")
  ) {
    choose_validation(wide, block)
  } else {
    new_validation("leave-one-out")
  }
  problem <- improvement_problem(
    wide,
    widened$inputs,
    validation,
    max_terms,
    monotone
  )
  varies <- function(x) any(x != x[!is.na(x)][1], na.rm = TRUE)
  if (block$rows < 20 || !any(vapply(problem$rows$values, varies, NA))) {
    if (must_change) {
      abort(
        "size",
        "{.arg monotone} needs at least 20 rows, and a predictor that varies.",
        i = "With fewer, leave out the terms that have the wrong sign."
      )
    }
    return(list(helps = FALSE))
  }
  validation <- search_folds(validation, problem$rows)
  with_progress("Searching", max(validation$folds) + 1, function(report) {
    done <- -1
    step <- function() report(done <<- done + 1)
    errors <- block$y - held_out_stages(problem, validation, step)
    errors <- cbind(original_errors(record, block, validation), errors)
    found <- compare_stages(errors, problem$rows)
    if (must_change || isTRUE(found$gain > -least_improvement)) {
      step()
      final <- if (is.finite(max_terms)) final_terms else final_effects
      found$additive <- final(problem)
    }
    parts <- c(found$additive[["effects"]], found$additive[["terms"]])
    found$helps <- must_change ||
      length(parts) > 0 && clearly_helps(found, widened)
    c(
      found,
      list(
        errors = errors[, ncol(errors)],
        validation = validation,
        problem = problem
      )
    )
  })
}

# The original model's errors under the same folds, for the rows of `block`.
original_errors <- function(record, block, validation) {
  own <- training_block(record$fit)
  at <- if (own$rows == block$rows) {
    seq_len(own$rows)
  } else {
    match(own$row_names, block$row_names)
  }
  validation$folds <- validation$folds[at]
  errors <- held_out(record$fit, own, validation)$errors %||% record$errors
  replace(rep(NA_real_, block$rows), at, errors)
}

# `errors` has a column for the original model, and one for each stage.
compare_stages <- function(errors, rows) {
  last <- ncol(errors)
  both <- which(!is.na(errors[, 1] + errors[, last]))
  all <- both[!is.na(rowSums(errors[both, , drop = FALSE]))]
  rmse <- function(at, columns) {
    w <- rows$weights[at]
    sqrt(colSums(w * errors[at, columns, drop = FALSE]^2) / sum(w))
  }
  ends <- rmse(both, c(1, last))
  gain <- 1 - ends[[2]] / ends[[1]]
  stages <- rmse(all, seq_len(last))
  # How many standard errors the last stage is ahead of another. A few huge
  # misses can hide a lead in squares that plain sizes show.
  lead <- function(at, column) {
    t_of <- function(power) {
      sizes <- abs(errors[at, c(column, last)])^power
      gains <- rows$weights[at] * (sizes[, 1] - sizes[, 2])
      sums <- if (is.null(rows$groups)) {
        gains
      } else {
        rowsum(gains, rows$groups[at])
      }
      mean(sums) / stats::sd(sums) * sqrt(length(sums))
    }
    max(t_of(2), t_of(1) - 1)
  }
  # The account is of the rows that a model can be expected to predict.
  wild <- both[dominating_rows(
    errors[both, c(1, last), drop = FALSE] * sqrt(rows$weights[both])
  )]
  told <- rmse(setdiff(both, wild), c(1, last))
  shares <- rmse(setdiff(all, wild), seq_len(last))
  list(
    rmse = ends,
    apart = if (length(wild) > 0) list(rows = length(wild), rmse = told),
    gain = gain,
    lead = lead(both, 1),
    bent_gain = 1 - stages[[last]] / stages[[2]],
    bent_lead = lead(all, 2),
    gains = -diff(c(
      1,
      shares[-c(1, last)] / shares[[1]],
      told[[2]] / told[[1]]
    ))
  )
}

# A miss of this many times the usual RMSE is wild.
wild_miss <- 6

# The few rows that both columns of `errors` miss wildly, if they hold over a
# third of the second's squares. They would hide what it does for the others.
dominating_rows <- function(errors) {
  squares <- errors^2
  if (nrow(squares) < 20) {
    return(integer())
  }
  few <- top_positions(squares[, 2], ceiling(0.005 * nrow(squares)))
  limits <- wild_miss^2 * colMeans(squares[-few, ])
  wild <- few[squares[few, 1] > limits[[1]] & squares[few, 2] > limits[[2]]]
  if (sum(squares[wild, 2]) > sum(squares[, 2]) / 3) wild else integer()
}

# An effect with this much chi-squared is hardly ever found in noise.
sure_worth <- 22

# Lines that are merely shrunk would gain on noise, and give nothing new to
# read. So a new shape or a log must be sure, or gain clearly on them.
clearly_helps <- function(found, widened) {
  additive <- found$additive
  shapes <- Filter(function(effect) effect$kind != "plain", additive$effects)
  sure <- any(c(field_of(shapes, "worth"), additive$log_worth) > sure_worth)
  bends <- found$bent_lead > 1 &
    found$bent_gain > (if (length(shapes) > 0) 0.02 else 0.04)
  renewed <- is.null(additive$effects) ||
    length(widened$added) > 0 ||
    has_new_line(additive, widened$fit$spec)
  gains <- found$gain > least_improvement &
    (sure & found$lead > 0.5 | found$lead > 1 & (renewed | bends))
  isTRUE(gains) || widened$restored > 0
}

# Whether a sure plain effect is no term of the model, as a date's weekday.
has_new_line <- function(additive, spec) {
  labels <- vapply(names(spec$calls), function(x) as_code(as.symbol(x)), "")
  alone <- labels %in%
    labels(spec$terms) |
    names(labels) %in% labels(spec$terms)
  is_new <- function(effect) {
    measure <- additive$measures[[effect$at[[1]]]]
    call <- measure$call
    read <- rlang::is_call(call, c("[", "as.numeric"))
    effect$kind == "plain" &&
      effect$worth > sure_worth &&
      !any(c(call, if (read) call[[2]]) %in% spec$calls[alone])
  }
  any(vapply(additive$effects, is_new, NA))
}

inform_unchanged <- function(found, faults, notes, max_terms) {
  cli::cli_inform(
    c(
      "Nothing clearly helps, so the model is unchanged.",
      i = if (!is.null(found$rmse)) {
        "Its held-out RMSE is {format_number(found$rmse[[1]])}, and the best
         that the search found has {format_number(found$rmse[[2]])}."
      },
      i = if (is.finite(max_terms)) "A larger {.arg max_terms} may do better.",
      i = if (length(notes) > 0) "{squish(paste(notes, collapse = ' '))}",
      "!" = if (length(faults) > 0) {
        "Mend the data first: {.fn audit} gives the code. {faults[[1]]}"
      }
    ),
    class = "whylm_message_unchanged"
  )
}
