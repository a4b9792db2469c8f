# Third-party reference files live outside the project.
shared_file <- function(...) {
  folder <- Sys.getenv("WHYLM_SHARED", test_path("..", "..", "..", "shared"))
  path <- file.path(folder, ...)
  skip_if_not(file.exists(path), "The shared reference data is absent.")
  path
}

read_shared <- function(...) {
  utils::read.csv(shared_file(...))
}

# Numeric, factor, text and logical columns, with weights, an offset and
# clusters.
random_data <- function(n = 200, seed = 1) {
  withr::local_seed(seed)
  d <- data.frame(
    x = rnorm(n),
    z = runif(n, 1, 5),
    k = sample(20L, n, TRUE),
    g = factor(sample(rep_len(c("a", "b", "c"), n))),
    h = sample(rep_len(c("u", "v"), n)),
    flag = runif(n) < 0.4,
    w = runif(n, 0.5, 2),
    o = rnorm(n),
    cl = sample(rep_len(1:12, n)),
    year = sample(rep_len(1:9, n))
  )
  d$y <- 1 + d$x - 0.5 * d$z + (d$g == "b") + 0.3 * d$x * d$z + rnorm(n)
  d
}

heart_train <- heart[heart$set == "train", ]
heart_formula <- disease ~ age +
  sex +
  cp +
  trestbps +
  chol +
  fbs +
  restecg +
  thalach +
  exang +
  oldpeak +
  slope

# The case study's 18 columns, with an indicator for every level.
heart_indicators <- function() {
  raw <- read_shared("heart", "cleveland.csv")
  split <- read_shared("heart", "split.csv")
  d <- raw[c(
    "age",
    "sex",
    "trestbps",
    "chol",
    "fbs",
    "thalach",
    "exang",
    "oldpeak"
  )]
  for (name in c("cp", "restecg", "slope")) {
    for (level in sort(unique(raw[[name]]))) {
      d[[paste0(name, "_", level)]] <- as.numeric(raw[[name]] == level)
    }
  }
  d$y <- ifelse(raw$num > 0, 1, -1)
  list(
    all = d,
    train = d[split$row[split$set == "train"], ],
    test = d[split$row[split$set == "test"], ]
  )
}

# The digits of the exact solution for each model matrix as R rounds it.
nist_ceilings <- c(
  Filip = 7.6,
  Longley = 14.6,
  NoInt1 = 14.7,
  NoInt2 = 15,
  Norris = 14.1,
  Pontius = 13.5,
  Wampler1 = 15,
  Wampler2 = 13.2,
  Wampler3 = 15,
  Wampler4 = 15,
  Wampler5 = 15
)

nist_set <- function(name, path = shared_file("nist", paste0(name, ".dat"))) {
  lines <- readLines(path)
  certified <- utils::read.table(
    text = grep("^ +B[0-9]+ ", lines, value = TRUE)
  )
  powers <- sprintf("I(V2^%d)", seq_len(nrow(certified) - 1))
  list(
    data = utils::read.table(text = lines[-(1:60)]),
    formula = switch(
      name,
      Longley = V1 ~ .,
      NoInt1 = ,
      NoInt2 = V1 ~ 0 + V2,
      stats::reformulate(powers, "V1")
    ),
    estimate = certified[[2]],
    std_error = certified[[3]]
  )
}

correct_digits <- function(value, certified) {
  scale <- ifelse(certified == 0, 1, abs(certified))
  min(15, -log10(abs(value - certified) / scale))
}

chunks_of <- function(d, size, prepare = identity) {
  chunks(function(i) {
    rows <- (i - 1) * size + seq_len(size)
    if (rows[[1]] <= nrow(d)) prepare(d[rows[rows <= nrow(d)], , drop = FALSE])
  })
}

chunks_from <- function(...) {
  parts <- list(...)
  chunks(function(i) if (i <= length(parts)) parts[[i]])
}
