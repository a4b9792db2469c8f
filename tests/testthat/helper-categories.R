colours <- c("red", "green", "blue")

# The true probabilities, with `more(d)` added to the log odds of green.
colour_chances <- function(d, more = function(d) 0) {
  odds <- exp(cbind(
    red = 0,
    green = (d$a - 50) / 7 + d$b + more(d),
    blue = 1.5 * d$b - (d$c - 5) / 2
  ))
  odds / rowSums(odds)
}

colour_rows <- function(n, more = function(d) 0, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    a = round(rnorm(n, 50, 10), 1),
    b = round(rnorm(n), 2),
    c = round(runif(n, 1, 9), 2),
    g = sample(c("u", "v", "w"), n, TRUE),
    z = round(rnorm(n), 2)
  )
  drawn <- max.col(log(colour_chances(d, more)) - log(rexp(3 * n)))
  d$y <- factor(colours[drawn], colours)
  d
}

wrap_colours <- function(d, more = function(d) 0, shape = identity) {
  wrap_model(NULL, d, "y", function(model, d) shape(colour_chances(d, more)))
}
