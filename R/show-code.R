# Code in lines that fit a `width` where they can, and still run.

code_lines <- function(code, width) {
  statements <- strsplit(code, "\n", fixed = TRUE)[[1]]
  unlist(lapply(statements, wrap_statement, width))
}

# Cuts after each match of `pattern` outside strings, quoted names and comments.
split_code <- function(code, pattern) {
  quoted <- "([\"'`])(?:\\\\.|(?!\\1).)*+\\1|#.*"
  pattern <- sprintf("(?:%s)(*SKIP)(*FAIL)|%s", quoted, pattern)
  found <- gregexpr(pattern, code, perl = TRUE)[[1]]
  ends <- (found + attr(found, "match.length") - 1)[found > 0]
  substring(code, c(1, ends + 1), c(ends, nchar(code)))
}

# R reads on past a line that ends in a comma or an operator.
wrap_statement <- function(code, width) {
  pieces <- split_code(code, ", | (?:[-+&|]|<-|%in%) ")
  lines <- pieces[[1]]
  for (piece in pieces[-1]) {
    last <- length(lines)
    longer <- paste0(lines[[last]], piece)
    if (nchar(longer, "width") <= width) {
      lines[[last]] <- longer
    } else {
      lines <- c(lines, paste0(sub("^( *).*", "\\1  ", code), piece))
    }
  }
  trimws(lines, "right")
}
