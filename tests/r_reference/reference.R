# The reference that the live tests call: featR where it is installed, and otherwise a stand-in made
# of the R functions that featR calls. test_live.py checks either against featR's recorded outputs.

has_featr <- requireNamespace("featR", quietly = TRUE)

reference_name <- function() {
  used <- if (has_featr) "featR" else "polycor"
  paste0(
    if (!has_featr) "stand-in on stats::cor, sample.int and ",
    used, " ", packageVersion(used), " in R ", getRversion()
  )
}

point_biserial <- function(data, na_rm) {
  n_values <- vapply(data, function(x) length(unique(x[!is.na(x)])), 0L)
  r <- matrix(NA_real_, ncol(data), ncol(data))
  for (i in which(n_values > 2)) for (j in which(n_values == 2)) {
    flag <- as.integer(factor(data[[j]])) - 1
    rows <- !na_rm | !(is.na(data[[i]]) | is.na(flag))
    if (sum(rows) > 1) r[i, j] <- r[j, i] <- cor(data[[i]][rows], flag[rows])
  }
  r
}

correlations <- function(data, method, na_rm) {
  switch(method,
    pointbiserial = point_biserial(data, na_rm),
    polychoric = polycor::hetcor(data)$correlations,
    cor(data, method = method, use = if (na_rm) "pairwise.complete.obs" else "everything")
  )
}

stand_in <- function(data, threshold, method = "pearson", prune = TRUE, na_rm = FALSE,
                     sample_frac = 1, seed = NULL, ...) {
  if (sample_frac < 1) {
    set.seed(seed)
    data <- data[sample.int(nrow(data), ceiling(sample_frac * nrow(data))), , drop = FALSE]
  }
  r <- unname(correlations(data, method, na_rm))
  strength <- ifelse(is.na(r) | diag(ncol(r)) == 1, 0, abs(r))
  pairs <- which(upper.tri(r) & strength > threshold, arr.ind = TRUE)
  pairs <- pairs[order(-strength[pairs]), , drop = FALSE]
  kept <- seq_along(data)
  dropped <- integer()
  for (k in seq_len(nrow(pairs) * prune)) {
    if (!all(pairs[k, ] %in% kept)) next
    means <- vapply(pairs[k, ], function(j) sum(strength[j, kept]) / (length(kept) - 1), 0)
    dropped <- c(dropped, pairs[k, if (means[1] > means[2]) 1 else 2])
    kept <- setdiff(kept, dropped)
  }
  redundant <- names(data)[sort(unique(c(pairs)))]
  list(
    selected = if (prune) names(data)[kept] else redundant,
    details = list(
      corr_matrix = r, dropped = names(data)[dropped], redundant = redundant,
      pairs = list(Var1 = names(data)[pairs[, 1]], Var2 = names(data)[pairs[, 2]])
    )
  )
}

quietly <- function(work) {
  capture.output(value <- suppressMessages(suppressWarnings(work)), type = "message")
  value
}

reference <- function(...) quietly(if (has_featr) featR::fs_correlation(...) else stand_in(...))

caret_data <- function(dataset, object) {
  home <- new.env()
  data(list = dataset, package = "caret", envir = home)
  Filter(is.numeric, as.data.frame(home[[object]]))
}
