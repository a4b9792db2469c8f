# Compares improve() with the model that it was given and with five rivals, on
# rows that none of them saw. Needs mgcv, earth, ranger, xgboost, the packages
# that hold the data, and a Python with interpret-core and pandas, which
# WHYLM_PYTHON names. Parts: tuning, unseen, idle, timing.
source("bench/common.R")
source("bench/public_data.R")

splits <- as.integer(Sys.getenv("WHYLM_REPEATS", "3"))

tuning_sets <- function() {
  sets <- data_sets(
    c(
      "MASS::Boston medv",
      "modeldata::concrete compressive_strength",
      "ISLR::Auto mpg cylinders displacement horsepower weight acceleration year
       origin",
      "ISLR::College Outstate",
      "ggplot2::diamonds price",
      "ISLR::Hitters Salary",
      "ISLR::Carseats Sales",
      "carData::Prestige prestige education income women type",
      "datasets::airquality Ozone",
      "ISLR::Wage wage year age maritl race education jobclass health",
      "modeldata::credit_data Status",
      "modeldata::mlc_churn churn international_plan voice_mail_plan
       total_day_minutes total_eve_minutes total_night_minutes
       total_intl_minutes total_intl_calls number_customer_service_calls",
      "whylm::heart disease age sex cp trestbps chol thalach exang oldpeak ca",
      "modeldata::ames Sale_Price Gr_Liv_Area Year_Built Lot_Area Total_Bsmt_SF
       Garage_Cars Latitude Longitude Fireplaces Central_Air",
      "ISLR::Credit Balance Income Limit Rating Cards Age Education Student",
      "modeldata::penguins body_mass_g",
      "modeldata::Sacramento price sqft beds baths latitude longitude",
      "mlbench::Ozone V4 V5 V6 V7 V8 V10 V11 V12 V13",
      "datasets::quakes stations",
      "MASS::Cars93 MPG.city Weight Horsepower Length EngineSize",
      "AER::SwissLabor participation",
      "MASS::Pima.te type",
      "modeldata::wa_churn churn tenure monthly_charges contract
       internet_service senior_citizen paperless_billing payment_method",
      "AER::HousePrices price",
      "AER::CPS1988 wage",
      "MASS::mcycle accel"
    ),
    5000
  )
  c(sets, list(Chicago = daily_riders(), few_houses = few_houses()))
}

# Daily counts with holidays, where the day is only a number.
daily_riders <- function() {
  d <- from_package("Chicago", "modeldata")
  day <- as.POSIXlt(d$date)
  data.frame(
    year = day$year,
    day = day$yday,
    weekday = factor(day$wday),
    y = d$ridership
  )
}

few_houses <- function() {
  data_set(
    "modeldata::ames Sale_Price Gr_Liv_Area Year_Built Lot_Area Year_Sold
     Full_Bath TotRms_AbvGrd Latitude Longitude",
    285
  )
}

# No setting was chosen with any data of these packages in sight.
unseen_sets <- function() {
  data_sets(
    c(
      "Ecdat::Computers price",
      "Ecdat::BudgetFood wfood",
      "Ecdat::Workinghours hours",
      "Ecdat::Diamond price",
      "openintro::births14 weight mage weeks visits gained sex habit whitemom",
      "openintro::duke_forest price bed bath area year_built lot",
      "openintro::loans_full_schema interest_rate annual_income debt_to_income
       term total_credit_limit inquiries_last_12m homeownership loan_amount",
      "DAAG::ais pcBfat ht wt sex rcc hg ferr",
      "DAAG::spam7 yesno",
      "alr4::MinnLand acrePrice region improvements year acres tillable crpPct
       productivity",
      "alr4::UN11 lifeExpF group fertility ppgdp pctUrban",
      "alr4::salarygov MaxSalary NW NE Score",
      "COUNT::rwm1984 docvis age outwork female married kids hhninc educ self",
      "COUNT::fishing totabund meandepth year sweptarea"
    ),
    2000
  )
}

linear_fit <- function(d) {
  if (is.numeric(d$y)) fit_ols(y ~ ., d) else fit_glm(y ~ ., d)
}

# Each gives its predictions for `test`: for two classes, probabilities.
rivals <- list(
  lm = function(train, test) {
    predict(linear_fit(train), test, type = "response")
  },
  mgcv = function(train, test) {
    names <- setdiff(names(train), "y")
    counts <- vapply(train[names], function(x) length(unique(x)), 0)
    size <- if (nrow(train) < 15 * length(names)) 5 else 10
    smooth <- vapply(train[names], is.numeric, NA) & counts > size
    terms <- ifelse(smooth, sprintf("s(%s, k = %d)", names, size), names)
    family <- if (is.numeric(train$y)) gaussian() else binomial()
    fit <- mgcv::bam(reformulate(terms, "y"), family, train)
    predict(fit, test, type = "response")
  },
  earth = function(train, test) {
    glm <- if (!is.numeric(train$y)) list(family = binomial)
    fit <- earth::earth(y ~ ., train, degree = 2, glm = glm)
    predict(fit, test, type = "response")
  },
  ranger = function(train, test) {
    classes <- !is.numeric(train$y)
    fit <- ranger::ranger(y ~ ., train, probability = classes, num.threads = 1)
    found <- predict(fit, test, num.threads = 1)$predictions
    if (classes) found[, 2] else found
  },
  xgboost = function(train, test) {
    rows <- function(d) {
      x <- model.matrix(y ~ ., d)
      xgboost::xgb.DMatrix(x, label = as_number(d$y), nthread = 1)
    }
    settings <- list(
      objective = if (is.numeric(train$y)) {
        "reg:squarederror"
      } else {
        "binary:logistic"
      },
      eta = 0.07,
      max_depth = 4,
      subsample = 0.7,
      nthread = 1
    )
    tried <- xgboost::xgb.cv(
      settings,
      rows(train),
      800,
      3,
      early_stopping_rounds = 20,
      verbose = FALSE
    )
    rounds <- which.min(tried$evaluation_log[[4]])
    predict(xgboost::xgb.train(settings, rows(train), rounds), rows(test))
  },
  EBM = function(train, test) {
    files <- vapply(list(train, test), as_csv, "")
    on.exit(unlink(files))
    kind <- if (is.numeric(train$y)) "numbers" else "classes"
    python <- Sys.getenv("WHYLM_PYTHON", "python3")
    found <- as.numeric(system2(python, c("bench/ebm.py", kind, files), TRUE))
    structure(found[-1], seconds = found[[1]])
  }
)

# Labels get a prefix, so that none is read as a number.
as_csv <- function(d) {
  d$y <- as_number(d$y)
  d[] <- lapply(d, function(x) if (is.numeric(x)) x else paste0("_", x))
  file <- tempfile(fileext = ".csv")
  utils::write.csv(d, file, row.names = FALSE)
  file
}

as_number <- function(y) if (is.numeric(y)) y else as.integer(y) - 1

split_set <- function(d, split) {
  set.seed(split)
  test <- sample.int(nrow(d), nrow(d) %/% 4)
  list(train = d[-test, ], test = d[test, ])
}

rmse <- function(test, predictions) {
  sqrt(mean((as_number(test$y) - c(predictions))^2))
}

# A rival's predictions, with the processor `seconds` that it took. The EBM is
# slow, so they are kept in any folder that WHYLM_RIVALS names.
rival_predictions <- function(name, part, key) {
  folder <- Sys.getenv("WHYLM_RIVALS", tempdir())
  file <- file.path(folder, paste0(name, "-", key, ".rds"))
  if (!file.exists(file)) {
    saveRDS(suppressWarnings(rivals[[name]](part$train, part$test)), file)
  }
  readRDS(file)
}

# Whether each new response is inside its 90% interval, and in which `third` of
# the predictions it lies.
interval_hits <- function(fit, test) {
  bounds <- predict(fit, test, interval = "prediction", level = 0.9)
  ranks <- rank(bounds[, "fit"], ties.method = "first")
  data.frame(
    hit = test$y >= bounds[, "lwr"] & test$y <= bounds[, "upr"],
    third = ceiling(3 * ranks / nrow(test))
  )
}

run_split <- function(d, name, split, peers) {
  options(whylm.threads = 1)
  part <- split_set(d, split)
  key <- paste0(name, "-", split)
  found <- lapply(stats::setNames(nm = peers), rival_predictions, part, key)
  time <- system.time(fit <- suppressMessages(improve(linear_fit(part$train))))
  found$improve <- predict(fit, part$test, type = "response")
  list(
    errors = c(
      vapply(found, rmse, 0, test = part$test),
      reported = utils::tail(evaluate(fit)$rmse, 1),
      seconds = time[["user.self"]] + time[["sys.self"]],
      ebm_seconds = attr(found$EBM, "seconds")
    ),
    hits = if (is.numeric(d$y) && inherits(fit, "whylm_improved")) {
      interval_hits(fit, part$test)
    }
  )
}

geometric_mean <- function(x) exp(mean(log(x)))

report_errors <- function(title, errors, peers) {
  models <- c(peers[-1], "improve")
  summarise <- function(e) {
    means <- colMeans(e)
    c(
      colMeans(e[, models, drop = FALSE] / e[, "lm"]),
      "Reported / real" = means[["reported"]] / means[["improve"]],
      "Time / EBM's" = if ("EBM" %in% peers) {
        means[["seconds"]] / means[["ebm_seconds"]]
      }
    )
  }
  table <- do.call(rbind, lapply(errors, summarise))
  table <- rbind(table, "Geometric mean" = apply(table, 2, geometric_mean))
  worst <- vapply(errors, function(e) max(e[, "improve"] / e[, "lm"]), 0)
  table <- cbind(table, "Worst split" = c(worst, max(worst)))
  report(
    paste0(title, ": RMSE on new rows, as a share of the linear model's"),
    lapply(rownames(table), function(name) {
      c(Data = name, lapply(table[name, ], sprintf, fmt = "%.3f"))
    })
  )
}

report_coverage <- function(hits) {
  hits <- Filter(Negate(is.null), hits)
  hits$All <- do.call(rbind, hits)
  report(
    "New responses inside 90% intervals, where the model was improved",
    lapply(names(hits), function(name) {
      own <- hits[[name]]
      shares <- c(mean(own$hit), tapply(own$hit, own$third, mean))
      names(shares) <- c("Covered", "Lowest third", "Middle", "Highest")
      c(list(Data = name, Rows = nrow(own)), lapply(shares, percent))
    })
  )
}

compare <- function(title, sets, peers = names(rivals)) {
  runs <- Map(
    function(d, name) {
      run <- function(split) run_split(d, name, split, peers)
      parallel::mclapply(seq_len(splits), run, mc.cores = threads)
    },
    sets,
    names(sets)
  )
  gather <- function(field) {
    lapply(runs, function(run) do.call(rbind, lapply(run, `[[`, field)))
  }
  report_errors(title, gather("errors"), peers)
  report_coverage(gather("hits"))
}

# Real predictors, with a response that no term could help.
idle <- function() {
  sets <- c(tuning_sets(), unseen_sets())
  sets <- Filter(function(d) nrow(d) <= 1000, sets)
  unchanged <- function(signal) {
    kept <- simulate_sets(20 * splits, function() {
      d <- sample(sets, 1)[[1]]
      fit <- linear_fit(d)
      mean <- signal * fitted(fit) + (1 - signal) * mean(fitted(fit))
      d$y <- if (is.numeric(d$y)) {
        rnorm(nrow(d), mean, sigma(fit))
      } else {
        factor(runif(nrow(d)) < mean)
      }
      fit <- linear_fit(d)
      identical(suppressMessages(improve(fit)), fit)
    })
    list(Trials = length(kept), Unchanged = percent(mean(kept)))
  }
  report(
    "Nothing to find",
    list(
      c(Response = "noise", unchanged(0)),
      c(Response = "linear", unchanged(1))
    )
  )
}

bent_frame <- function(rows, columns) {
  d <- gaussian_frame(rows, columns)
  d$y <- d$y + sin(2 * d$x1) + d$x2 * d$x3 + abs(d$x4)
  d
}

timing <- function() {
  d <- bent_frame(1e6, 20)
  fit <- linear_fit(d)
  megabytes <- extra_megabytes(function() improve(fit))
  race <- function(label, d, peer, run) {
    fit <- linear_fit(d)
    times <- seconds_each(list(function() improve(fit), function() run(d)), 0.3)
    list(
      Data = label,
      "improve(), s" = times[[1]],
      Peer = peer,
      "Peer, s" = times[[2]]
    )
  }
  forest <- function(d) {
    ranger::ranger(
      y ~ .,
      d,
      probability = !is.numeric(d$y),
      num.threads = threads
    )
  }
  small <- bent_frame(1e4, 20)
  report(
    "The time of improve()",
    list(
      race(
        "diamonds, 10,000 rows",
        data_set("ggplot2::diamonds price", 1e4),
        "ranger()",
        forest
      ),
      race("10,000 x 20", small, "ranger()", forest),
      race(
        "10,000 x 20, two classes",
        replace(small, "y", list(factor(small$y > 1))),
        "ranger()",
        forest
      ),
      race("1,000,000 x 20", d, "lm()", function(d) lm(y ~ ., d))
    )
  )
  cat("\nExtra memory at 1,000,000 x 20:", round(megabytes), "MB\n")
}

run_parts(
  tuning = function() {
    compare("Sets used in tuning", tuning_sets(), setdiff(names(rivals), "EBM"))
  },
  unseen = function() compare("Sets kept out of tuning", unseen_sets()),
  idle = idle,
  timing = timing
)
