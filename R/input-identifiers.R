# Columns that may name rows or groups.

is_label <- function(x) {
  is_categorical(x) || is.numeric(x) && all(x == round(x), na.rm = TRUE)
}

is_key_name <- function(name) {
  pattern <- paste0(
    "(^|[._ ])(?i:id|key|subject|subj|patient)([._ ]?(?i:no|nr|num|number))?$|",
    "^(?i:id)[._ ]|[._ ](?i:no|nr)$|[a-z]Id$|^[A-Z]?ID$|[a-z]ID$"
  )
  grepl(pattern, name, perl = TRUE)
}
