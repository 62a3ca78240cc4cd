# The R half of exchange_check.py: category probabilities as mirt and mirtCAT compute them.
suppressMessages({library(mirt); library(mirtCAT)})
folder <- commandArgs(trailingOnly = TRUE)[1]
at <- function(...) file.path(folder, paste0(...))
theta <- as.matrix(read.csv(at("theta.csv")))

save_probabilities <- function(model, file) {
  points <- theta[, seq_len(extract.mirt(model, "nfact")), drop = FALSE]
  write.csv(probtrace(model, points), file, row.names = FALSE)
}

for (name in readLines(at("exported.txt"))) {
  parameters <- read.csv(at(name, ".csv"), row.names = 1)
  items <- read.csv(at(name, ".items.csv"))
  population <- read.csv(at(name, ".population.csv"))
  covariance <- as.matrix(population[paste0("cov", seq_len(nrow(population)))])

  model <- generate.mirt_object(
    parameters, itemtype = items$itemtype, min_category = items$min_category,
    latent_means = population$mean, latent_covariance = covariance
  )
  save_probabilities(model, at(name, ".mirtCAT.csv"))
  write.csv(coef(model, simplify = TRUE)$cov, at(name, ".covariance.csv"))

  # mirt alone: the values go into its table of starting values, and nothing is estimated.
  sizes <- ifelse(items$itemtype == "gpcm", rowSums(!is.na(parameters[grep("^ak", names(parameters))])), 2)
  answers <- sapply(sizes, function(size) rep_len(seq_len(size) - 1, 60))
  colnames(answers) <- paste0("item", seq_along(sizes))
  values <- mirt(answers, nrow(population), items$itemtype, pars = "values")
  row <- match(values$item, colnames(answers))
  known <- which(!is.na(row))
  values$value[known] <- as.matrix(parameters)[cbind(row, match(values$name, names(parameters)))[known, ]]
  values$est <- FALSE
  model <- mirt(answers, nrow(population), items$itemtype, pars = values, TOL = NaN, verbose = FALSE)
  save_probabilities(model, at(name, ".mirt.csv"))
}

# The other way: models that mirt fits to the data that it ships, saved as a user would.
lsat <- expand.table(LSAT7)
mixed <- cbind(Science, lsat[seq(1, 1000, length.out = nrow(Science)), ])
fit <- function(...) mirt(..., TOL = 0.01, verbose = FALSE)
fits <- list(
  "3PL" = fit(lsat, 1, "3PL"),
  "Rasch" = fit(Science, 1, "Rasch"),
  "rsm" = fit(Science, 1, "rsm"),
  "gpcmIRT" = fit(Science, 1, "gpcmIRT"),
  "gpcm-and-2PL" = fit(mixed, 1, rep(c("gpcm", "2PL"), c(4, 5))),
  "two-dimensions" = fit(mixed, "F1 = 1-5\nF2 = 5-9\nCOV = F1*F2", rep(c("gpcm", "2PL"), c(4, 5)))
)
save_fit <- function(name, model, ...) {
  parts <- coef(model, simplify = TRUE, ...)
  write.csv(parts$items, at(name, ".csv"))
  write.csv(parts$cov, at(name, ".covariance.csv"))
  save_probabilities(model, at(name, ".mirt.csv"))
  cat(name, "\n", sep = "", file = at("fitted.txt"), append = TRUE)
}
for (name in names(fits)) save_fit(name, fits[[name]])
for (name in c("3PL", "gpcm-and-2PL")) save_fit(paste0(name, "-IRTpars"), fits[[name]], IRTpars = TRUE)
cat("mirt", format(packageVersion("mirt")), "and mirtCAT", format(packageVersion("mirtCAT")), "\n")
