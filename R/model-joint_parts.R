# A model with several linear predictors, as models that each have one, and so
# have the algebra that some tools need.

# A named list of functions that each fit a part, or NULL. The `prefix` of a
# part's coefficients in the whole model is an attribute.
model_parts <- function(fit) {
  UseMethod("model_parts")
}

#' @export
model_parts.whylm_fit <- function(fit) {
  NULL
}

#' @export
model_parts.whylm_joint <- function(fit) {
  plain <- without_preparation(fit)
  rows <- model_rows(plain)
  part <- function(name, response, family, right = quote(.), ...) {
    function() {
      formula <- stats::as.formula(call("~", response, right), baseenv())
      settings <- list(family = family, na.action = stats::na.omit, ...)
      found <- fit_again(plain, rows, formula, settings)
      found$note <- sentence("This is of %s, as a model of its own.", name)
      with_preparation(found, fit)
    }
  }
  family_parts(fit$family, fit, part)
}

family_parts <- function(family, fit, part) {
  UseMethod("family_parts")
}

#' @export
family_parts.whylm_two_part_family <- function(family, fit, part) {
  is_count <- family$amount != "Gamma"
  amounts <- part(
    "the amounts above zero",
    call(
      "replace",
      if (is_count) quote(. - 1) else quote(.),
      quote(. == 0),
      NA
    ),
    if (is_count) {
      truncated_family(fit[["theta"]] %||% Inf)
    } else {
      stats::Gamma("log")
    }
  )
  zeros <- part(
    "whether the response is above zero",
    quote(. > 0),
    "binomial",
    family[["zero"]] %||% quote(.),
    offset = NULL
  )
  structure(
    list(amounts = amounts, zeros = zeros),
    prefix = c(fit$joint$problem$equations[[1]]$prefix, "zero_")
  )
}

#' @export
family_parts.whylm_ordinal_family <- function(family, fit, part) {
  labels <- levels(fit$spec$categories)
  cuts <- setNames(seq_along(labels[-1]), paste("above", head(labels, -1)))
  lapply(cuts, function(k) {
    part(
      paste("whether the class is", names(cuts)[[k]]),
      call("%in%", quote(.), str2lang(as_code(labels[-seq_len(k)]))),
      "binomial"
    )
  })
}

#' @export
family_parts.whylm_multinomial_family <- function(family, fit, part) {
  labels <- levels(fit$spec$categories)
  names <- paste(labels[-1], "against", labels[[1]])
  parts <- Map(
    function(name, label) {
      part(
        name,
        call("factor", quote(.), call("c", labels[[1]], label)),
        "binomial"
      )
    },
    names,
    labels[-1]
  )
  structure(parts, prefix = paste0(labels[-1], ":"))
}

#' @export
family_parts.whylm_censored_family <- function(family, fit, part) {
  list(underlying = function() filled_in_model(fit))
}

# Least squares on a censored response, with each censored value drawn from the
# fit. Its residuals are Gaussian if the model is right.
filled_in_model <- function(fit) {
  plain <- without_preparation(fit)
  block <- frame_block(plain)
  limits <- fit$family$limits
  side <- (block$y >= limits[[2]]) - (block$y <= limits[[1]])
  mean <- joint_predict(plain, block, "link")
  tail <- stats::pnorm(side * (mean - block$y) / fit$sigma, log.p = TRUE)
  shares <- with_own_seed(1, log(stats::runif(block$rows)))
  drawn <- mean - side * fit$sigma * stats::qnorm(tail + shares, log.p = TRUE)
  rows <- model_rows(plain)
  name <- make.names(paste0("underlying_", fit$spec$response))
  rows$data[[name]] <- NA_real_
  rows$data[[name]][rows$fitted] <- ifelse(side == 0, block$y, drawn)
  formula <- stats::as.formula(call("~", as.symbol(name), quote(.)), baseenv())
  found <- fit_again(plain, rows, formula, list(family = "gaussian"))
  attr(found$spec$terms, "removed") <- c(
    removed_columns(found),
    fit$spec$uses[[1]]
  )
  found$note <- "Censored values are filled in with draws from the fit, so
                 these coefficients are near its own but not the same."
  with_preparation(found, fit)
}

# The R family of a count above zero, less one. Its linear predictor is the log
# of the mean before truncation.
truncated_family <- function(theta) {
  theta <- min(max(theta, 1e-3), 1e8)
  rate <- function(eta) exp(pmax(eta, -15))
  positive <- function(eta) -expm1(-theta * log1p(rate(eta) / theta))
  linkinv <- function(eta) rate(eta) / positive(eta) - 1
  spread <- function(eta) {
    (linkinv(eta) + 1) * (rate(eta) * (1 + 1 / theta) - linkinv(eta))
  }
  slope <- function(eta) spread(eta) / (1 + rate(eta) / theta)
  # The log of the mean is nearly straight in the linear predictor.
  linkfun <- function(mu) {
    Reduce(
      function(eta, step) {
        eta -
          ifelse(
            eta > -15,
            log(linkinv(eta) / mu) * linkinv(eta) / slope(eta),
            0
          )
      },
      1:6,
      log(mu)
    )
  }
  density <- function(y, eta) {
    negbin_density(y + 1, rate(eta), theta) - log(positive(eta))
  }
  family <- list(
    family = "truncated count",
    link = "log",
    linkfun = linkfun,
    linkinv = linkinv,
    mu.eta = slope,
    variance = function(mu) spread(linkfun(mu)),
    dev.resids = function(y, mu, wt) {
      2 * wt * pmax(density(y, linkfun(y)) - density(y, linkfun(mu)), 0)
    },
    dispersion = 1
  )
  structure(family, class = "family")
}
