# Sources that do not fit in memory. Needs the engines: see docs/performance.md.
source("bench/common.R")

# Eight chunks are drawn once and then take turns, so that the time is the fit's
# and not the random number generator's. Each read still makes a new chunk.
generated <- function(rows, size = 1e5) {
  pool <- replicate(8, gaussian_frame(size, 20), simplify = FALSE)
  function(i) {
    if (i <= rows / size) list2DF(lapply(pool[[i %% 8 + 1]], `+`, sin(i)))
  }
}

# Runs in a new R process, whose whole peak is reported.
measured <- function(kind, rows, path = "") {
  output <- system2(
    "Rscript",
    c("bench/stream.R", "child", kind, rows, path),
    stdout = TRUE
  )
  figures <- scan(text = utils::tail(output, 1), quiet = TRUE)
  list(
    Source = kind,
    Rows = rows,
    Seconds = figures[[1]],
    "Peak MB" = round(figures[[2]])
  )
}

duckdb_table <- function(path) {
  driver <- duckdb::duckdb(path, TRUE, config = list(memory_limit = "300MB"))
  dplyr::tbl(DBI::dbConnect(driver), "rows")
}

# Two ways to read every row and do nothing with it. Each gives the row count.
readers <- list(
  Read_by_scanner = function(dataset) {
    reader <- arrow::Scanner$create(dataset)$ToRecordBatchReader()
    rows <- 0
    while (!is.null(batch <- reader$read_next_batch())) {
      rows <- rows + batch$num_rows
    }
    rows
  },
  Read_by_file = function(dataset) {
    count <- function(path) {
      gc(full = FALSE)
      nrow(arrow::read_parquet(path))
    }
    sum(vapply(dataset$files, count, 0))
  }
)

if (identical(commandArgs(TRUE)[1], "child")) {
  arguments <- commandArgs(TRUE)
  rows <- as.numeric(arguments[[3]])
  data <- switch(
    arguments[[2]],
    Chunks = chunks(generated(rows)),
    Read_by_scanner = ,
    Read_by_file = ,
    Parquet = arrow::open_dataset(arguments[[4]]),
    # The filter drops a few rows, so that the others must be copied.
    Filtered = dplyr::filter(arrow::open_dataset(arguments[[4]]), .data$y < 10),
    DuckDB = duckdb_table(arguments[[4]]),
    DuckDB_query = dplyr::filter(duckdb_table(arguments[[4]]), .data$y < 100)
  )
  run <- readers[[arguments[[2]]]]
  if (is.null(run)) {
    run <- function(data) nobs(fit_ols(y ~ ., data))
  }
  time <- system.time(used <- run(data))[[3]]
  stopifnot(used == rows || arguments[[2]] == "Filtered" && used > 0.9 * rows)
  cat(time, memory_field("VmHWM"), "\n")
  quit()
}

# Fits and audits one source in this process, and saves the figures.
if (identical(commandArgs(TRUE)[1], "audit_child")) {
  arguments <- commandArgs(TRUE)
  data <- switch(
    arguments[[2]],
    Memory = as.data.frame(arrow::read_parquet(arguments[[3]])),
    Parquet = arrow::open_dataset(arguments[[3]]),
    DuckDB = duckdb_table(arguments[[3]])
  )
  formula <- reformulate(paste0("x", 1:20), "y")
  fitting <- system.time(fit <- fit_ols(formula, data))
  auditing <- system.time(found <- audit(fit))
  figures <- list(
    times = rbind(fitting, auditing),
    peak = memory_field("VmHWM"),
    found = as.data.frame(found)[c("cause", "variable", "n")]
  )
  saveRDS(figures, arguments[[4]])
  quit()
}

write_parquet_files <- function(rows) {
  folder <- tempfile()
  dir.create(folder)
  read <- generated(rows, 1e5)
  for (k in seq_len(rows / 1e6)) {
    table <- do.call(
      arrow::concat_tables,
      lapply(10 * k - 0:9, function(i) arrow::arrow_table(read(i)))
    )
    arrow::write_parquet(
      table,
      file.path(folder, paste0(k, ".parquet")),
      use_dictionary = FALSE
    )
  }
  folder
}

scale <- function() {
  folder <- write_parquet_files(2e7)
  # Links make a dataset four times as long in no more space.
  longer <- tempfile()
  dir.create(longer)
  file.link(dir(folder, full.names = TRUE), file.path(longer, 1:80))
  report(
    "20 columns, in a fresh process",
    list(
      measured("Chunks", 1e7),
      measured("Chunks", 1e8),
      measured("Parquet", 2e6, write_parquet_files(2e6)),
      measured("Read_by_scanner", 2e7, folder),
      measured("Read_by_file", 2e7, folder),
      measured("Parquet", 2e7, folder),
      measured("Filtered", 2e7, folder),
      measured("Filtered", 8e7, longer)
    )
  )
}

write_duckdb <- function(rows) {
  path <- tempfile(fileext = ".duckdb")
  connection <- DBI::dbConnect(duckdb::duckdb(), path)
  on.exit(DBI::dbDisconnect(connection))
  columns <- toString(paste("random() AS", c("y", paste0("x", 1:20))))
  DBI::dbExecute(
    connection,
    sprintf("CREATE TABLE rows AS SELECT %s FROM range(%.0f)", columns, rows)
  )
  path
}

duckdb_scale <- function() {
  sizes <- c(2e6, 2e7)
  paths <- vapply(sizes, write_duckdb, "")
  report(
    "20 columns in a DuckDB file, in a fresh process",
    unname(Map(
      measured,
      rep(c("DuckDB", "DuckDB_query"), each = 2),
      sizes,
      paths
    ))
  )
}

# The `k`-th million rows, with a typo in the first. `planted` counts the
# faults.
spoilt_rows <- function(k, rows = 1e6) {
  set.seed(k)
  d <- replicate(20, round(rnorm(rows, 50, 10), 1), simplify = FALSE)
  names(d) <- paste0("x", 1:20)
  d$y <- round(Reduce(`+`, d) / 10 + (d$x4 - 50)^2 / 500 + rnorm(rows), 2)
  d$id <- as.integer((k - 1) * rows) + seq_len(rows)
  typo <- if (k == 1) 654321
  coded <- which(runif(rows) < 0.001)
  converted <- which(runif(rows) < 0.01)
  d$x1[typo] <- 10 * d$x1[typo]
  d$x2[coded] <- -999
  d$x3[converted] <- 1000 * d$x3[converted]
  planted <- lengths(list(typo, coded, converted))
  structure(list2DF(d), planted = planted)
}

audits <- function() {
  rows <- as.numeric(Sys.getenv("WHYLM_ROWS", 2e7))
  folder <- tempfile()
  database <- tempfile(fileext = ".duckdb")
  dir.create(folder)
  on.exit(unlink(c(folder, database), recursive = TRUE))
  planted <- NULL
  for (k in seq_len(rows / 1e6)) {
    d <- spoilt_rows(k)
    planted <- cbind(planted, attr(d, "planted"))
    path <- file.path(folder, sprintf("%02d.parquet", k))
    arrow::write_parquet(list2DF(d), path)
  }
  connection <- DBI::dbConnect(duckdb::duckdb(), database)
  DBI::dbExecute(
    connection,
    sprintf("CREATE TABLE rows AS FROM '%s/*.parquet'", folder)
  )
  DBI::dbDisconnect(connection)
  faults <- c("typo x1", "missing code x2", "units x3", "curve x4")
  audited <- function(kind, path, millions) {
    file <- tempfile()
    system2("Rscript", c("bench/stream.R", "audit_child", kind, path, file))
    figures <- readRDS(file)
    found <- figures$found
    at <- match(faults, paste(found$cause, found$variable))
    times <- figures$times
    cpu <- rowSums(times[, 1:2])
    counts <- rowSums(planted[, seq_len(millions), drop = FALSE])
    list(
      Source = kind,
      Rows = millions * 1e6,
      "Fit, s" = times[[1, 3]],
      "audit(), s" = times[[2, 3]],
      Fits = times[[2, 3]] / times[[1, 3]],
      "By CPU time" = cpu[[2]] / cpu[[1]],
      "Peak MB" = round(figures$peak),
      "Found, of 4" = sum(!is.na(at)),
      "Exact counts, of 3" = sum(found$n[at[1:3]] == counts, na.rm = TRUE),
      Others = toString(found$cause[!seq_len(nrow(found)) %in% at])
    )
  }
  report(
    "Planted faults in 20 columns, in a fresh process",
    unname(Map(
      audited,
      c("Parquet", "DuckDB", "Memory"),
      c(folder, database, file.path(folder, "01.parquet")),
      c(rows, rows, 1e6) / 1e6
    ))
  )
}

against_biglm <- function() {
  ensure_packages("biglm")
  read <- generated(1e7)
  f <- all_terms(read(1))
  theirs <- function() {
    fit <- biglm::biglm(f, read(1))
    for (i in 2:100) {
      fit <- update(fit, read(i))
    }
    coef(fit)
  }
  ours <- function() coef(fit_ols(f, chunks(read)))
  check_agreement(ours(), theirs(), 1e-9)
  times <- seconds_each(list(whylm = ours, biglm = theirs))
  reading <- seconds(function() {
    for (i in 1:100) {
      read(i)
    }
  })
  report(
    "1e7 rows in 100 chunks, in seconds",
    list(c(
      as.list(times),
      "Reading alone" = reading,
      Speed = times_as_fast(times[[2]], times[[1]])
    ))
  )
}

against_spark <- function() {
  source("tests/engines/helper-spark.R", local = TRUE)
  source("tests/testthat/helper-data.R", local = TRUE)
  spark <- connect_spark()
  on.exit(sparklyr::spark_disconnect(spark))
  d <- gaussian_frame(2e6, 20)
  table <- spark_table(spark, d, 2)
  fitters <- list(whylm = fit_ols, ml_linear_regression = function(f, table) {
    sparklyr::ml_linear_regression(table, f)
  })
  digits <- function(fitter, name) {
    set <- nist_set(
      name,
      file.path(
        Sys.getenv("WHYLM_SHARED", "../shared"),
        "nist",
        paste0(name, ".dat")
      )
    )
    columns <- as.data.frame(unname(cbind(
      set$data$V1,
      model.matrix(set$formula, set$data)[, -1]
    )))
    fit <- fitter(
      reformulate(names(columns)[-1], "V1"),
      spark_table(spark, columns, 2)
    )
    sprintf("%.1f", max(correct_digits(coef(fit), set$estimate), 0))
  }
  report(
    "Spark, local[2], on 2,000,000 x 20",
    Map(
      function(fitter, name) {
        list(
          Fitter = name,
          Seconds = seconds(function() fitter(all_terms(d), table), 10),
          "Longley digits" = digits(fitter, "Longley"),
          "Wampler4 digits" = digits(fitter, "Wampler4")
        )
      },
      fitters,
      names(fitters)
    )
  )

  trace(
    "spark_payloads",
    where = asNamespace("whylm"),
    print = FALSE,
    exit = quote(cat(
      "Bytes sent to the driver per partition:",
      nchar(returnValue()),
      "\n"
    ))
  )
  invisible(fit_ols(all_terms(d), table))
}

run_parts(
  scale = scale,
  duckdb = duckdb_scale,
  audit = audits,
  biglm = against_biglm,
  spark = against_spark
)
