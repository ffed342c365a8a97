"""`FsResult`, and what all filters share to display, plot, compare and save it."""
