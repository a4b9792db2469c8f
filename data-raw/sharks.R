# Builds data/sharks.rda. Run from the package root: Rscript data-raw/sharks.R

set.seed(1)
weeks <- 260
season <- -cos(2 * pi * seq_len(weeks) / 52)
temperature <- round(20 + 8 * season + rnorm(weeks, sd = 2.5), 1)
promotion <- runif(weeks) < 0.25

sharks <- data.frame(
  attacks = rpois(weeks, 0.4 * (temperature - 4)),
  ice_cream = round(2 * temperature + 6 * promotion + rnorm(weeks, sd = 5), 1),
  temperature = temperature,
  wind = round(rgamma(weeks, shape = 6, scale = 3)),
  promotion = promotion
)

save(sharks, file = "data/sharks.rda", compress = "xz", version = 3)
