"""Arithmetic to the last bit, and R's ways of rounding it."""
