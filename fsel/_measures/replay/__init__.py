"""The replay: R's operations in R's order, with the 64-bit significand of x86's long double.

Where two correlations are nearly tied, R's rounding errors decide which column is dropped. The
replay repeats those errors to the last bit, on any machine.
"""
