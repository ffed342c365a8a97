"""Polychoric and polyserial correlation.

An *item* is an ordered categorical column, taken to be a standard normal variable that was cut into
levels. The modules are best read in this order:

method            which columns are items
measure           the matrix, its repair and the warnings
contingency       the counts of pairs of items, and their cut points
cells             those tables, laid out for the compiled loss
likelihood        the polychoric estimate: R's, or the maximum of the likelihood
as_in_r           R's loss and R's search
bivariate_normal  the integrals behind that loss
rare_cells        the cells whose probabilities are too small for those integrals
conditional       the normal probabilities of an interval of Y, given X
polyserial        the estimate for an item and a continuous column
"""
