# Saves a mended fit with the results that it must keep giving. Never run it
# again once the file is released.
source("tools/setup.R")
install_whylm()
library(whylm)

path <- "tests/testthat/fixtures/format-2-mended.rds"
stopifnot(!file.exists(path))
raw <- heart[c("thalach", "age", "chol", "trestbps", "cp")]
raw$cp <- as.character(raw$cp)
raw$cp[1:3] <- toupper(raw$cp[1:3])
raw$chol[4:12] <- -99
raw$trestbps[13:40] <- raw$trestbps[13:40] * 10
raw$age[41] <- raw$age[41] * 100
fit <- mend(audit(suppressWarnings(fit_ols(thalach ~ ., raw))))
stopifnot(length(fit$repairs$edits) >= 4)
rows <- raw[1:45, ]
saveRDS(
  list(fit = fit, rows = rows, predictions = predict(fit, rows)),
  path,
  compress = "xz"
)
