# Makes featR::fs_correlation() available: featR itself where it is installed, and otherwise the
# stand-in, in a temporary library. Source this with chdir = TRUE.

if (!requireNamespace("featR", quietly = TRUE)) {
  stand_in_library <- tempfile("library")
  dir.create(stand_in_library)
  install.packages("stand_in", stand_in_library, repos = NULL, type = "source", quiet = TRUE)
  loadNamespace("featR", lib.loc = stand_in_library)
}

reference_name <- function() {
  version <- getNamespaceVersion("featR")
  used <- if (version == "0.0.0") {
    paste("stand-in on stats::cor, sample.int and polycor", packageVersion("polycor"))
  } else {
    paste("featR", version)
  }
  paste(used, "in R", getRversion())
}

# fsel and the recordings spell featR's `na.rm` as Python must.
call_featr <- function(data, ...) {
  arguments <- list(...)
  names(arguments) <- sub("^na_rm$", "na.rm", names(arguments))
  do.call(featR::fs_correlation, c(list(data), arguments))
}

quietly <- function(work) {
  capture.output(value <- suppressMessages(suppressWarnings(work)), type = "message")
  value
}

reference <- function(...) quietly(call_featr(...))

package_data <- function(package, dataset, object = dataset) {
  home <- new.env()
  data(list = dataset, package = package, envir = home)
  as.data.frame(home[[object]])
}

caret_data <- function(dataset, object) Filter(is.numeric, package_data("caret", dataset, object))
