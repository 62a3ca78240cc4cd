# Writes fit_statistics.csv: the item and rater fit that TAM and mirt report on two public data sets.
# Made with TAM 4.3-25 and mirt 1.46.1.
# Usage: Rscript fit_statistics.R FOLDER_OF_REFERENCE_DATA > fit_statistics.csv
folder <- commandArgs(trailingOnly = TRUE)[1]
read_wide <- function(name, ids) {
  long <- read.csv(file.path(folder, name, "responses.csv"))
  wide <- reshape(long, idvar = ids, timevar = "item", direction = "wide")
  setNames(wide, sub("^score[.]", "", names(wide)))
}
rows <- function(data, program, kind, id, ...) {
  values <- list(...)
  data.frame(data, program, kind, id, statistic = rep(names(values), each = length(id)),
             value = round(unlist(values), 5), row.names = NULL)
}
control <- list(nodes = seq(-8, 8, length.out = 161), conv = 1e-6, convD = 1e-6)

science <- read_wide("science", "person")[-1]
tam <- TAM::tam.mml.2pl(science, irtmodel = "GPCM", control = control, verbose = FALSE)
posterior <- TAM::msq.itemfit(tam)$itemfit
gpcm <- mirt::mirt(science, 1, "gpcm", TOL = 1e-6, optimizer = "nlminb", verbose = FALSE)
at_eap <- mirt::itemfit(gpcm, "infit", method = "EAP")
out <- rbind(
  rows("science", "TAM", "item", names(science), infit = posterior$Infit, outfit = posterior$Outfit),
  rows("science", "mirt", "item", names(science), infit = at_eap$infit, outfit = at_eap$outfit,
       item_rest = mirt::itemstats(science)$itemstats$total.r_if_rm)
)

ratings <- read_wide("ratings1", c("rater", "ratee"))
invisible(capture.output(facets <- TAM::tam.mml.mfr(
  ratings[-(1:2)], facets = ratings["rater"], pid = ratings$ratee,
  formulaA = ~ item + rater + step, control = control, verbose = FALSE
)))
members <- list(item = names(ratings)[-(1:2)], rater = sort(unique(ratings$rater)))
for (kind in names(members)) {
  owner <- sapply(colnames(facets$resp), function(name) Find(function(id) grepl(id, name), members[[kind]]))
  fit <- TAM::msq.itemfit(facets, fitindices = unname(owner))$itemfit
  out <- rbind(out, rows("ratings1", "TAM", kind, fit$fitgroup, infit = fit$Infit, outfit = fit$Outfit))
}
write.csv(out, row.names = FALSE, quote = FALSE)
