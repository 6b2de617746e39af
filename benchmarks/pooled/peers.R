# Rscript peers.R mgcv|flexmix TABLE.csv OUT.csv: fits one of R's models, and prints its seconds.
arguments <- commandArgs(trailingOnly = TRUE)
visits <- read.csv(arguments[2])
visits$patient <- factor(visits$patient)
features <- c("months", "dose", "sleep", "noise1", "noise2")

if (arguments[1] == "mgcv") {
  suppressMessages(library(mgcv))
  terms <- c(sprintf("s(%s)", features), sprintf("s(%s, patient, bs = 'fs', k = 4)", features))
  seconds <- system.time(fit <- suppressWarnings(bam(reformulate(terms, "score"), data = visits, discrete = TRUE)))
  # Each patient's curves at 40 quantiles of every feature.
  points <- as.data.frame(lapply(visits[features], quantile, (1:40 - 0.5) / 40, names = FALSE))
  grid <- merge(points, data.frame(patient = factor(levels(visits$patient), levels(visits$patient))))
  parts <- predict(fit, grid, type = "terms", discrete = FALSE)
  result <- sapply(features, function(name) rowSums(parts[, grepl(name, colnames(parts))]))
} else {
  suppressMessages(library(flexmix))
  centred <- function(x) x - ave(x, visits$patient)
  columns <- apply(do.call(cbind, lapply(visits[features], splines::ns, df = 3)), 2, centred)
  rows <- data.frame(y = centred(visits$score), patient = visits$patient)
  rows$x <- columns
  set.seed(0)
  seconds <- system.time(fits <- stepFlexmix(y ~ 0 + x | patient, data = rows, k = 1:5, nrep = 3, verbose = FALSE))
  result <- data.frame(group = clusters(getModel(fits, "BIC"))[!duplicated(visits$patient)])
}
write.csv(result, arguments[3], row.names = FALSE)
cat(seconds[["user.self"]] + seconds[["sys.self"]])
