# Records featR's outputs again, for the tables and arguments that are in recorded/.
# Needs caret, polycor and jsonlite:  Rscript tests/r_reference/record.R NEW_FOLDER

script <- sub("--file=", "", grep("^--file=", commandArgs(), value = TRUE))
recorded <- file.path(dirname(script), "recorded")
output <- commandArgs(trailingOnly = TRUE)[1]
source(file.path(dirname(script), "reference.R"), chdir = TRUE)
if (is.na(output)) stop("Name a folder for the new recordings.")
message("Recording with ", reference_name())
dir.create(output, showWarnings = FALSE, recursive = TRUE)

record <- function(name, update) {
  lines <- vapply(readLines(file.path(recorded, name)), function(line) {
    case <- update(jsonlite::fromJSON(line))
    jsonlite::toJSON(case, auto_unbox = TRUE, digits = NA, na = "null", null = "null")
  }, "")
  writeLines(lines, file.path(output, name))
}

run <- function(data, args) {
  if ("diag_value" %in% names(args) && is.null(args$diag_value)) args$diag_value <- NA
  said <- character()
  hear <- function(condition) {
    kind <- if (inherits(condition, "warning")) "warning" else "message"
    said <<- c(said, setNames(conditionMessage(condition), kind))
    tryInvokeRestart("muffleWarning")
    tryInvokeRestart("muffleMessage")
  }
  result <- withCallingHandlers(
    do.call(call_featr, c(list(data), args)),
    warning = hear, message = hear
  )
  c(result, list(said = said))
}

record("cases.jsonl", function(case) {
  data <- read.csv(file.path(recorded, "tables", paste0(case$table, ".csv")))
  data[] <- lapply(data, function(x) if (all(is.na(x))) as.numeric(x) else x)
  for (name in names(case$factors)) {
    data[[name]] <- do.call(factor, c(list(data[[name]]), case$factors[[name]]))
  }
  result <- run(data, case$args)
  matrix <- result$details$corr_matrix
  long <- is.data.frame(matrix)
  cells <- if (long) matrix(matrix$Correlation, ncol(data)) else matrix
  case$featR <- list(
    selected = I(result$selected), dropped = I(result$details$dropped),
    redundant = I(result$details$redundant), scores = unname(result$scores),
    method = result$method, pairs = lapply(result$details$pairs, I),
    corr_matrix = if (long) as.list(matrix) else unname(matrix),
    undefined_cells = sum(is.na(cells[row(cells) != col(cells)])),
    smoothed = any(grepl("positive.definite", result$said)),
    said_no_pairs = nrow(result$details$pairs) == 0 && "message" %in% names(result$said)
  )
  case
})

record("real_data.jsonl", function(case) {
  result <- run(caret_data(case$dataset, case$object), case$args)
  case$featR <- list(
    selected = I(result$selected), dropped = I(result$details$dropped),
    n_pairs = nrow(result$details$pairs)
  )
  case
})
