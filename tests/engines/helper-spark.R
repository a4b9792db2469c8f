connect_spark <- function() {
  config <- sparklyr::spark_config()
  config[c(
    "spark.driver.host",
    "spark.driver.bindAddress",
    "sparklyr.gateway.address"
  )] <- "127.0.0.1"
  config[["sparklyr.shell.driver-memory"]] <- "4g"
  config[["spark.sql.warehouse.dir"]] <- tempfile()
  config[["sparklyr.connect.enablehivesupport"]] <- FALSE
  sparklyr::spark_connect("local[2]", Sys.getenv("SPARK_HOME"), config = config)
}

spark_table <- function(spark, d, partitions) {
  path <- tempfile(fileext = ".parquet")
  arrow::write_parquet(d, path)
  sparklyr::spark_read_parquet(
    spark,
    basename(tempfile("t")),
    path,
    repartition = partitions
  )
}
