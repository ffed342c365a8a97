"""Spearman's and Kendall's rank correlations."""
