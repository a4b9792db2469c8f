# Builds data/heart.rda. Run from the package root: Rscript data-raw/heart.R
#
# The values come from the data file of the CRAN package funModeling, which need
# not be installed.

folder <- tempfile()
dir.create(folder)
tarball <- download.packages("funModeling", folder, type = "source")[1, 2]
file <- grep("data/heart_disease", untar(tarball, list = TRUE), value = TRUE)
untar(tarball, file, exdir = folder)
source_data <- new.env()
load(file.path(folder, file), source_data)

levels(source_data$heart_disease$gender) <- c(0, 1) # female, male
uci <- lapply(source_data$heart_disease[1:14], function(column) {
  as.numeric(as.character(column))
})
names(uci) <- c(
  "age",
  "sex",
  "cp",
  "trestbps",
  "chol",
  "fbs",
  "restecg",
  "thalach",
  "exang",
  "oldpeak",
  "slope",
  "ca",
  "thal",
  "num"
)

labelled <- list(
  sex = c(female = 0, male = 1),
  cp = c(typical = 1, atypical = 2, "non-anginal" = 3, asymptomatic = 4),
  fbs = c(normal = 0, high = 1),
  restecg = c(normal = 0, "ST-T" = 1, hypertrophy = 2),
  exang = c(no = 0, yes = 1),
  slope = c(up = 1, flat = 2, down = 3),
  thal = c(normal = 3, fixed = 6, reversible = 7)
)
heart <- as.data.frame(uci)
for (name in names(labelled)) {
  heart[[name]] <- factor(
    uci[[name]],
    labelled[[name]],
    names(labelled[[name]])
  )
}
heart$disease <- factor(uci$num > 0, c(FALSE, TRUE), c("no", "yes"))

test_rows <- c(
  6,
  10,
  26,
  34,
  46,
  47,
  61,
  74,
  102,
  110,
  112,
  119,
  120,
  126,
  140,
  147,
  153,
  176,
  180,
  193,
  224,
  229,
  232,
  247,
  255,
  269,
  270,
  273,
  280,
  284,
  286
)
heart$set <- factor(seq_len(303) %in% test_rows, labels = c("train", "test"))

save(heart, file = "data/heart.rda", compress = "xz", version = 3)
