# The process that times one R job: Rscript runner.R SETUP TIMED TABLE...

read_table <- function(path) {
  columns <- read.csv(paste0(path, ".columns"))
  values <- readBin(paste0(path, ".doubles"), "double", file.size(paste0(path, ".doubles")) / 8)
  data <- setNames(as.data.frame(matrix(values, ncol = nrow(columns))), columns$name)
  data[columns$factor] <- lapply(data[columns$factor], factor)
  data
}

say <- function(...) {
  cat("\n", paste(...), "\n", sep = "")
  flush(stdout())
}

arguments <- commandArgs(trailingOnly = TRUE)
pdf(NULL)
tryCatch(
  for (path in arguments[-(1:2)]) {
    data <- read_table(path)
    eval(str2expression(arguments[1]), globalenv())
    invisible(gc())
    say("@start")
    start <- Sys.time()
    suppressWarnings(eval(str2expression(arguments[2]), globalenv()))
    say("@done", as.numeric(Sys.time() - start, units = "secs"), "nan")
  },
  error = function(error) message(gsub("\n", " ", conditionMessage(error)))
)
