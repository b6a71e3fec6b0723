# Serves benchmarks/peers.py: reads "method rows columns intercept" lines, and the data from the file given as
# the argument (doubles, column by column, y last). Answers with CPU seconds, coefficients, then 0/1 flags.
suppressMessages(library(robustbase))
path <- commandArgs(trailingOnly = TRUE)[1]
requests <- file("stdin", "r")

fits <- list(
  # mcd = FALSE skips robust distances of X, which cost time and do not enter the fit.
  ltsReg = function(X, y, intercept) {
    fit <- ltsReg(X, y, intercept = intercept, mcd = FALSE)
    list(coef(fit), fit$lts.wt == 0)
  },
  lmrob = function(X, y, intercept) {
    fit <- if (intercept) lmrob(y ~ X) else lmrob(y ~ X - 1)
    list(coef(fit), fit$rweights < 0.1)
  }
)

while (length(line <- readLines(requests, 1))) {
  words <- strsplit(line, " ")[[1]]
  if (words[1] == "data") { # "data name formula": writes one of R's own data sets to the file
    suppressWarnings(data(list = words[2]))
    frame <- model.frame(as.formula(words[3]), get(words[2]))
    table <- cbind(model.matrix(terms(frame), frame)[, -1], as.numeric(model.response(frame)))
    writeBin(as.numeric(table), path)
    cat(nrow(table), "\n")
  } else {
    size <- as.integer(words[2:3])
    table <- matrix(readBin(path, "double", prod(size)), size[1])
    X <- table[, -size[2], drop = FALSE]
    y <- table[, size[2]]
    set.seed(1)
    time <- system.time(fit <- tryCatch(
      suppressWarnings(fits[[words[1]]](X, y, words[4] == "1")),
      error = function(error) list(rep(NaN, ncol(X) + (words[4] == "1")), rep(NaN, length(y)))
    ))
    cat(time[[1]] + time[[2]], sprintf("%.17g", fit[[1]]), as.numeric(fit[[2]]), "\n")
  }
  flush(stdout())
}
