sound_data <- function(n = 400, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    age = round(rnorm(n, 50, 10)),
    dose = round(runif(n, 1, 5), 2),
    mass = round(rnorm(n, 170, 12), 1),
    arm = sample(c("u", "v"), n, TRUE),
    site = sample(letters[1:5], n, TRUE),
    date = as.Date("2020-01-01") + sample(900, n, TRUE)
  )
  mean <- 0.2 * d$age + 1.5 * d$dose + 0.1 * d$mass + (d$arm == "v")
  cbind(d, y = round(mean + rnorm(n), 3))
}

sound_formula <- y ~ age + dose + mass + arm

# Runs fixes where the caller's data and fit are.
run_fixes <- function(fixes, env = parent.frame()) {
  eval(str2expression(fixes), env)
}

named <- function(found) {
  paste(found$cause, found$variable)
}
