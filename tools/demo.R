# Installs whylm, fits the heart data and explains two patients.
source("tools/setup.R")
install_whylm()
library(whylm)

fit <- fit_ols(
  disease ~ age +
    sex +
    cp +
    trestbps +
    chol +
    fbs +
    restecg +
    thalach +
    exang +
    oldpeak +
    slope,
  data = heart[heart$set == "train", ]
)
for (result in list(
  summary(fit),
  evaluate(fit, heart[heart$set == "test", ]),
  explain(fit, heart[c(229, 247), ]),
  why(fit, heart[247, ])
)) {
  print(result)
  cat("\n")
}
