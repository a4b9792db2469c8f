# Every family beyond those of stats, with a response that follows it.
further_families <- function() {
  list(
    negbin = list(response = "count", family = "negbin"),
    "two-part poisson" = list(
      response = "visits",
      family = two_part("poisson")
    ),
    "two-part negbin" = list(response = "hurdle", family = two_part("negbin")),
    "two-part Gamma" = list(response = "claim", family = two_part("Gamma")),
    censored = list(response = "capped", family = censored(0, 2)),
    ordinal = list(response = "grade", family = "ordinal"),
    multinomial = list(response = "kind", family = "multinomial")
  )
}

# The coefficient of x is 0.5 in the first equation of each.
family_data <- function(n, columns = 0) {
  d <- data.frame(
    x = stats::rnorm(n),
    z = stats::runif(n),
    g = gl(3, 1, n, letters[1:3]),
    o = stats::runif(n, -0.3, 0.3),
    w = sample(3, n, TRUE),
    cl = rep_len(1:40, n)
  )
  d[paste0("x", seq_len(columns), recycle0 = TRUE)] <- replicate(
    columns,
    stats::rnorm(n),
    simplify = FALSE
  )
  eta <- 0.5 * d$x + d$z
  some <- stats::rbinom(n, 1, stats::plogis(0.5 + d$x))
  above_zero <- function(size) {
    zero <- stats::dnbinom(0, size, mu = exp(eta))
    stats::qnbinom(stats::runif(n, zero), size, mu = exp(eta))
  }
  d$count <- stats::rnbinom(n, 2, mu = exp(eta))
  d$visits <- some * above_zero(Inf)
  d$hurdle <- some * above_zero(2)
  d$claim <- some * stats::rgamma(n, 2, 2 / exp(eta))
  d$capped <- pmin(pmax(eta + stats::rnorm(n), 0), 2)
  d$grade <- cut(eta + stats::rlogis(n), c(-Inf, -0.5, 0.5, 1.5, Inf), 1:4)
  utility <- cbind(0, eta - 0.5, -d$x, d$z - 1) - log(stats::rexp(4 * n))
  d$kind <- factor(max.col(utility, "first"), 1:4, LETTERS[1:4])
  d
}
