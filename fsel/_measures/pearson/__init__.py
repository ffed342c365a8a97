"""Pearson and point-biserial correlation."""
