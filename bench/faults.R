# Plants every cause in real data, and counts how often audit() and why() name
# it. Needs MASS, ISLR, modeldata, AER, carData and, for the timing, ranger.
# Parts: tuning, unseen, pairs, clean, sound, timing, floors. WHYLM_REPEATS sets
# the effort.
source("bench/common.R")
source("bench/public_data.R")
source("bench/planted_faults.R")

repeats <- as.integer(Sys.getenv("WHYLM_REPEATS", "6"))

tuning_sets <- function(packages = NULL) {
  of_packages <- function(sets) {
    sets[is.null(packages) | sub("::.*", "", sets) %in% packages]
  }
  c(
    data_sets(of_packages(c(
      "MASS::Boston medv",
      "ISLR::Auto mpg displacement horsepower weight acceleration year",
      "ISLR::College Outstate Private Room.Board PhD Expend Grad.Rate
       perc.alumni",
      "modeldata::concrete compressive_strength",
      "ggplot2::diamonds price carat depth table color",
      "carData::Prestige prestige education income women type",
      "ISLR::Carseats Sales CompPrice Income Advertising Price ShelveLoc Age",
      "AER::CASchools read income lunch english expenditure students",
      "AER::HousePrices price lotsize bedrooms bathrooms stories aircon prefer",
      "MASS::Cars93 MPG.city Weight Horsepower Length EngineSize",
      "datasets::quakes stations mag depth lat long",
      "datasets::airquality Ozone Solar.R Wind Temp",
      "AER::CPS1985 wage education experience gender union",
      "ISLR::Hitters Salary Hits Walks Years CRBI PutOuts",
      "modeldata::Sacramento price sqft beds baths latitude longitude",
      "modeldata::penguins body_mass_g species sex bill_length_mm bill_depth_mm
     flipper_length_mm",
      "carData::SLID wages education age sex",
      "AER::Guns murder prisoners afam male income law",
      "MASS::UScereal calories protein fat sodium carbo sugars",
      "AER::CollegeDistance score gender unemp wage tuition education",
      "MASS::Pima.te type",
      "modeldata::two_class_dat Class",
      "MASS::biopsy class V1 V2 V3 V4 V5 V6 V7 V8 V9",
      "whylm::heart disease age sex cp thalach oldpeak exang"
    ))),
    data_sets(of_packages("ISLR::Default default"), 3000)
  )
}

# No threshold was chosen with these in sight.
unseen_sets <- function() {
  data_sets(c(
    "ISLR::Credit Balance Income Limit Cards Age Student",
    "mlbench::Ozone V4 V5 V7 V8 V10 V13",
    "MASS::crabs BD sp FL RW CL",
    "carData::Salaries salary rank discipline yrs.since.phd yrs.service",
    "MASS::nlschools lang IQ GS SES",
    "AER::Electricity1970 cost output labor capital fuel",
    "AER::SwissLabor participation",
    "ISLR::OJ Purchase LoyalCH PriceDiff WeekofPurchase"
  ))
}

names_it <- function(causes, variables, planted) {
  same <- vapply(
    strsplit(variables, ":"),
    function(found) {
      is.null(planted$variable) ||
        all(found %in% planted$variable) &&
          (setequal(found, planted$variable) || planted$cause == "subgroup")
    },
    NA
  )
  causes == planted$cause & same
}

# Plants one cause, and asks about the whole model and about one faulty row.
trial <- function(d, cause, asking) {
  planted <- plant(d, cause)
  if (is.null(planted)) {
    return(NULL)
  }
  fit <- fit_to(planted$data, planted$columns)
  found <- audit(fit, planted$newdata)
  row <- if (is.null(planted$asked)) {
    planted$newdata
  } else {
    planted$data[planted$asked, ]
  }
  asked <- if (asking && !is.null(row)) why(fit, row)
  data.frame(
    cause = cause,
    variant = planted$variant,
    audit = any(names_it(found$cause, found$variable, planted)),
    why = if (is.null(asked)) {
      NA
    } else {
      names_it(asked$cause, asked$variable, planted)
    },
    said = if (is.null(asked)) NA else asked$cause
  )
}

trials <- function(sets, turns = repeats, asking = TRUE) {
  plan <- expand.grid(
    cause = names(planters),
    set = names(sets),
    turn = seq_len(turns),
    stringsAsFactors = FALSE
  )
  results <- parallel::mclapply(
    seq_len(nrow(plan)),
    function(k) {
      options(whylm.threads = 1)
      set.seed(k)
      result <- trial(sets[[plan$set[[k]]]], plan$cause[[k]], asking)
      if (!is.null(result)) cbind(result, set = plan$set[[k]], seed = k)
    },
    mc.cores = threads
  )
  for (failure in Filter(is.character, results)) {
    stop(failure)
  }
  do.call(rbind, results)
}

report_trials <- function(title, results) {
  share <- function(x) if (all(is.na(x))) "" else percent(mean(x, na.rm = TRUE))
  parts <- split(results, factor(results$cause, unique(results$cause)))
  parts$all <- results
  report(
    paste0(title, ": how often the cause and its column are named"),
    Map(
      function(part, cause) {
        wrong <- sort(table(part$said[!part$why]), decreasing = TRUE)
        list(
          Planted = cause,
          Trials = nrow(part),
          "audit()" = share(part$audit),
          "why()" = share(part$why),
          "why() said instead" = paste(names(wrong), wrong, collapse = ", ")
        )
      },
      parts,
      names(parts)
    )
  )
}

pair_rate <- function(sets) {
  sets <- Filter(function(d) is.numeric(d$y), sets)
  both <- simulate_sets(5 * repeats * length(sets), function() {
    repeat {
      d <- sample(sets, 1)[[1]]
      first <- plant(
        d,
        sample(words("omitted time curve interaction units"), 1)
      )
      other <- sample(
        c("typo", "swapped", "missing code", "capped", "total row"),
        1
      )
      second <- if (!is.null(first)) plant(first$data, other, first$columns, d)
      if (!is.null(second)) break
    }
    found <- audit(fit_to(second$data, second$columns))
    any(names_it(found$cause, found$variable, first)) &&
      any(names_it(found$cause, found$variable, second))
  })
  list(Trials = length(both), "Both found" = percent(mean(both)))
}

noises <- list(
  Gaussian = function(mean) rnorm(length(mean)),
  skewed = function(mean) rexp(length(mean)) - 1,
  "heavy-tailed" = function(mean) rt(length(mean), 3) / sqrt(3),
  unequal = function(mean) {
    rnorm(length(mean)) * (0.3 + 1.4 * rank(mean) / length(mean))
  }
)

# The findings that blame the response or the model, when the model is true.
false_alarms <- function(d, noise) {
  columns <- setdiff(names(d), "y")
  fit <- fit_to(d, columns)
  mean <- unname(fitted(fit))
  d$y <- if (is.numeric(d$y)) {
    mean + sigma(fit) * noise(mean)
  } else {
    factor(runif(nrow(d)) < mean)
  }
  d$spare <- rnorm(nrow(d))
  d$site <- sample(letters[1:5], nrow(d), TRUE)
  d$date <- as.Date("2020-01-01") + sample(730, nrow(d), TRUE)
  found <- audit(fit_to(d, columns))
  of_model <- found$cause %in%
    words("omitted time curve interaction subgroup scale leak")
  found$cause[of_model | grepl("(^|:)y(:|$)", found$variable)]
}

clean <- function(sets = c(tuning_sets(), unseen_sets())) {
  report(
    "Sound models: data sets in which audit() blames the response or the model",
    Map(
      function(noise, name) {
        alarms <- simulate_sets(2 * repeats * length(sets), function() {
          paste(false_alarms(sample(sets, 1)[[1]], noise), collapse = "+")
        })
        alarm_row(name, alarms)
      },
      noises,
      names(noises)
    )
  )
}

# Each gives a response with the linear predictor `m`, for its `family`.
sound_responses <- c(
  lapply(noises, function(noise) {
    list(draw = function(m) m + noise(m), family = "gaussian")
  }),
  list(
    lognormal = list(
      draw = function(m) m + rlnorm(length(m)),
      family = "gaussian"
    ),
    counts = list(
      draw = function(m) rpois(length(m), exp(m / 2 - 2)),
      family = "poisson"
    ),
    "two classes" = list(
      draw = function(m) runif(length(m)) < plogis(m - 5.5),
      family = "binomial"
    ),
    "1% events" = list(
      draw = function(m) runif(length(m)) < plogis(m - 10.7),
      family = "binomial",
      rows = 3000
    )
  )
)

sound_responses$unequal$true_cause <- "spread"

# The causes of the false findings in one simulated data set with a true model.
sound_findings <- function(response) {
  n <- c(response$rows, pick(c(30, 100, 300, 1000)))[[1]]
  d <- data.frame(
    age = round(rnorm(n, 50, 10)),
    income = round(rlnorm(n, 1, 0.6), 2),
    dose = runif(n),
    arm = sample(c("u", "v"), n, TRUE),
    spare = rexp(n),
    site = sample(letters[1:5], n, TRUE)
  )
  m <- 0.08 * d$age + 0.2 * d$income + d$dose + 0.5 * (d$arm == "u")
  d$y <- round(response$draw(m), 2)
  fit <- suppressWarnings(fit_glm(
    y ~ age + income + dose + arm,
    d,
    response$family
  ))
  tryCatch(
    paste(setdiff(audit(fit)$cause, response$true_cause), collapse = "+"),
    whylm_error_exact_fit = function(error) ""
  )
}

sound_alarms <- function(count) {
  lapply(sound_responses, function(response) {
    c(simulate_sets(count, function() sound_findings(response)))
  })
}

sound <- function() {
  alarms <- sound_alarms(60 * repeats)
  alarms$all <- unlist(alarms)
  report(
    "Simulated sound data: data sets with any finding",
    Map(alarm_row, names(alarms), alarms)
  )
}

alarm_row <- function(name, alarms) {
  counts <- table(alarms[alarms != ""])
  list(
    Noise = name,
    Trials = length(alarms),
    Blamed = percent(mean(alarms != "")),
    For = paste(names(counts), counts, collapse = ", ")
  )
}

# These sets are in Debian's packages, so CI has them. The floors leave room for
# the few trials of each cause.
floors <- function() {
  sets <- tuning_sets(words("MASS carData AER datasets whylm"))
  results <- trials(sets, turns = 1, asking = FALSE)
  check_floor("Planted faults named", mean(results$audit), least = 0.9)
  by_cause <- tapply(results$audit, results$cause, mean)
  for (cause in names(by_cause)[table(results$cause) >= 10]) {
    check_floor(paste("  of", cause), by_cause[[cause]], least = 0.6)
  }
  alarms <- unlist(sound_alarms(25))
  check_floor("Sound data with a finding", mean(alarms != ""), most = 0.05)
}

timing <- function() {
  compare <- function(label, fit, peer, run) {
    times <- seconds_each(
      list(function() audit(fit), function() suggest_terms(fit), run),
      budget = 0.3
    )
    list(
      Data = label,
      "audit(), s" = times[[1]],
      "suggest_terms(), s" = times[[2]],
      Peer = peer,
      "Peer, s" = times[[3]]
    )
  }
  beside_lm <- function(rows, columns, levels = 0) {
    d <- gaussian_frame(rows, columns)
    if (levels > 0) {
      d$xg <- factor(sample.int(levels, rows, TRUE))
    }
    label <- paste0(
      shape_label(c(rows, columns)),
      if (levels > 0) paste(",", levels, "levels")
    )
    compare(label, fit_ols(all_terms(d), d), "lm()", function() {
      lm(all_terms(d), d)
    })
  }
  ames <- from_package("ames", "modeldata")
  forest <- function() {
    ranger::ranger(Sale_Price ~ ., ames, num.threads = threads)
  }
  report(
    "The time of an audit",
    list(
      compare(
        "Ames, all columns",
        fit_ols(Sale_Price ~ ., ames),
        "ranger()",
        forest
      ),
      beside_lm(2e5, 20),
      beside_lm(1e6, 20),
      beside_lm(2e4, 20),
      beside_lm(2e4, 200),
      beside_lm(2e4, 5, 50),
      beside_lm(2e4, 5, 500),
      beside_lm(2e4, 5, 1000)
    )
  )
}

run_parts(
  tuning = function() {
    report_trials("Sets used in tuning", trials(tuning_sets()))
  },
  unseen = function() {
    report_trials("Sets kept out of tuning", trials(unseen_sets()))
  },
  pairs = function() {
    report(
      "Two faults at once",
      list(
        c(Sets = "tuning", pair_rate(tuning_sets())),
        c(Sets = "kept out", pair_rate(unseen_sets()))
      )
    )
  },
  clean = clean,
  sound = sound,
  timing = timing,
  floors = floors
)
