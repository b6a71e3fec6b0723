# Serves benchmarks/standard_schemes.py, as peers.R serves peers.py: reads "method rows columns intercept" lines,
# and the data from the file given as the argument. Answers with CPU seconds, then the numbers listed below.
suppressMessages(library(robustbase))
path <- commandArgs(trailingOnly = TRUE)[1]
requests <- file("stdin", "r")

# The intercept comes last, as it does in Python.
mm <- function(X, y, intercept, repair = FALSE) {
  if (intercept) X <- cbind(X, 1)
  fit <- lmrob(y ~ X - 1)
  stopifnot(fit$converged)
  if (repair) {
    # robustbase 0.95-0 sometimes stores the residuals of the runner-up with the S-estimate's coefficients.
    fit$init.S$residuals <- fit$init$residuals <- drop(y - X %*% coef(fit$init.S))
    fit$cov <- robustbase:::.vcov.avar1(fit, X)
  }
  c(fit$scale, coef(fit), sqrt(diag(fit$cov)))
}

fits <- list(
  lmrob = mm,
  lmrob_repaired = function(...) mm(..., repair = TRUE),
  ltsReg_flags = function(X, y, intercept) {
    fit <- ltsReg(X, y, intercept = intercept, mcd = FALSE)
    c(fit$raw.coefficients[1], fit$scale, fit$lts.wt)
  },
  ltsReg = function(X, y, intercept) {
    fit <- ltsReg(X, y, intercept = intercept, mcd = FALSE)
    order <- if (intercept) c(seq_len(ncol(X)) + 1, 1) else seq_len(ncol(X))
    c(fit$raw.scale, fit$raw.coefficients[order], coef(fit)[order])
  }
)

while (length(line <- readLines(requests, 1))) {
  words <- strsplit(line, " ")[[1]]
  size <- as.integer(words[2:3])
  table <- matrix(readBin(path, "double", prod(size)), size[1])
  set.seed(1)
  time <- system.time(gcFirst = FALSE, answer <- tryCatch(
    suppressWarnings(fits[[words[1]]](table[, -size[2], drop = FALSE], table[, size[2]], words[4] == "1")),
    error = function(error) NULL
  ))
  cat(time[[1]] + time[[2]], sprintf("%.17g", answer[!is.na(answer)]), "\n")
  flush(stdout())
}
