"""`fs_bin_redundancy`."""
