# Held-out log densities of gamlss's Box-Cox families with pb() smooths, a column per family.
# Usage: Rscript chart_accuracy.R TRAIN.csv TEST.csv OUT.csv    (columns y, x and group)
suppressMessages(library(gamlss))
paths <- commandArgs(trailingOnly = TRUE)
all_train <- read.csv(paths[1])
all_test <- read.csv(paths[2])

held_out <- function(family, power) {
  densities <- rep(NA_real_, nrow(all_test))
  for (group in unique(all_train$group)) {
    wanted <- all_test$group == group
    # predictAll looks for the training data in the global environment.
    train <<- with(all_train[all_train$group == group, ], data.frame(y = y, u = x^power))
    test <- with(all_test[wanted, ], data.frame(y = y, u = x^power))
    model <- gamlss(y ~ pb(u), sigma.formula = ~ pb(u), nu.formula = ~ pb(u), family = family,
                    data = train, control = gamlss.control(n.cyc = 50, c.crit = 0.01, trace = FALSE))
    capture.output(fitted <- predictAll(model, newdata = test["u"], data = train))
    arguments <- c(list(x = test$y, log = TRUE), fitted[model$parameters])
    densities[wanted] <- do.call(paste0("d", family), arguments)
  }
  densities
}

results <- list()
for (family in c("BCCGo", "BCPEo", "BCTo")) {
  for (power in c(1, 1 / 3)) {
    name <- sprintf("%s x^%.2g", family, power)
    results[[name]] <- tryCatch(suppressWarnings(held_out(family, power)), error = function(e) NULL)
  }
}
write.csv(data.frame(results, check.names = FALSE), paths[3], row.names = FALSE)
