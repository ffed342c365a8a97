"""`fs_correlation` and `threshold_path`."""
