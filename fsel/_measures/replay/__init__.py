"""R's operations in R's order, on numbers with the 64-bit significand of x86's long double."""
