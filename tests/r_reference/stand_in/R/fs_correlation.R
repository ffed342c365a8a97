# test_live.py checks this against featR's recorded outputs. There is no `...`, so an argument that
# featR would refuse is refused here too.

point_biserial <- function(data, na.rm) {
  n_values <- vapply(data, function(x) length(unique(x[!is.na(x)])), 0L)
  r <- matrix(NA_real_, ncol(data), ncol(data))
  for (i in which(n_values > 2)) for (j in which(n_values == 2)) {
    flag <- as.integer(factor(data[[j]])) - 1
    rows <- !na.rm | !(is.na(data[[i]]) | is.na(flag))
    if (sum(rows) > 1) r[i, j] <- r[j, i] <- cor(data[[i]][rows], flag[rows])
  }
  r
}

correlations <- function(data, method, na.rm) {
  switch(method,
    pointbiserial = point_biserial(data, na.rm),
    polychoric = polycor::hetcor(data)$correlations,
    cor(data, method = method, use = if (na.rm) "pairwise.complete.obs" else "everything")
  )
}

drop_order <- function(pairs, strength) {
  kept <- seq_len(ncol(strength))
  dropped <- integer()
  for (k in seq_len(nrow(pairs))) {
    if (!all(pairs[k, ] %in% kept)) next
    means <- vapply(pairs[k, ], function(j) sum(strength[j, kept]) / (length(kept) - 1), 0)
    dropped <- c(dropped, pairs[k, if (means[1] > means[2]) 1 else 2])
    kept <- setdiff(kept, dropped)
  }
  dropped
}

fs_correlation <- function(data, threshold, method = "pearson", prune = TRUE, na.rm = FALSE,
                           sample_frac = 1, output_format = "matrix", diag_value = 0, seed = NULL,
                           verbose = FALSE, parallel = FALSE, n_cores = 2) {
  if (sample_frac < 1) {
    set.seed(seed)
    data <- data[sample.int(nrow(data), ceiling(sample_frac * nrow(data))), , drop = FALSE]
  }
  labels <- names(data)
  r <- unname(correlations(data, method, na.rm))
  diag(r) <- NA
  scores <- apply(abs(r), 1, function(row) if (all(is.na(row))) NA else max(row, na.rm = TRUE))
  strength <- ifelse(is.na(r), 0, abs(r))
  pairs <- which(upper.tri(r) & strength > threshold, arr.ind = TRUE)
  pairs <- pairs[order(-strength[pairs]), , drop = FALSE]
  if (!nrow(pairs)) message("No pair is above the threshold.")
  dropped <- if (prune) labels[drop_order(pairs, strength)] else character()
  redundant <- labels[sort(unique(c(pairs)))]

  listed <- function(cells) {
    data.frame(Var1 = labels[cells[, 1]], Var2 = labels[cells[, 2]], Correlation = r[cells])
  }
  diag(r) <- diag_value
  dimnames(r) <- list(labels, labels)
  structure(class = "fs_result", list(
    selected = if (prune) setdiff(labels, dropped) else redundant,
    scores = `names<-`(as.numeric(scores), labels),
    method = paste0("correlation_", method),
    task = NA_character_,
    model = NULL,
    details = list(
      corr_matrix = if (output_format == "matrix") r else listed(cbind(c(row(r)), c(col(r)))),
      pairs = listed(pairs), dropped = dropped, redundant = redundant, n_features = ncol(data)
    ),
    call = match.call()
  ))
}
