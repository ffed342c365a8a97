"""From a measure to the flagged pairs, in R's order, and the sums that the rules compare."""
