"""Correlations of a table with missing values, by the EM algorithm."""
