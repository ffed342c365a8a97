"""Columns that repeat another: twins, which do so exactly, and unit conversions.

Both are sought among the perfect pairs: those at ±1, as far as the fast way can tell.
"""

import numpy as np

from fsel._base.types import Floats, Ints, Mask
from fsel._measures.measure import Measure
from fsel._pairs.pairs import Pairs

_MOST_TWIN_TRIALS = 3  # for each column; a twin that is missed only costs time


def find_originals(perfect: Pairs, measure: Measure) -> Ints:
    """For each column, the earliest of its twins."""
    originals, pairs = np.arange(measure.n_columns), perfect
    for _ in range(_MOST_TWIN_TRIALS if measure.error else 0):
        if not len(pairs := pairs.within(originals == np.arange(measure.n_columns))):
            break
        earliest = np.full(measure.n_columns, measure.n_columns, pairs.first.dtype)
        np.minimum.at(earliest, pairs.second, pairs.first)
        are_few = 8 * len(pairs) <= measure.n_columns
        is_tried = are_few | (pairs.first == earliest[pairs.second])
        tried, pairs = pairs[is_tried], pairs[~is_tried]
        found = tried[measure.are_twins(tried.first, tried.second, np.sign(tried.values))]
        originals[found.second] = found.first
        while (originals[originals] != originals).any():
            originals = originals[originals]
    return originals


def converted_columns(perfect: Pairs, originals: Ints, sums: Floats, error: float) -> Mask:
    """The originals that repeat another in other units, so that their sums of |r| are contested."""
    one, other = originals[perfect.first], originals[perfect.second]
    alike = (one != other) & (np.abs(sums[one] - sums[other]) <= len(sums) * error)
    return Pairs(one, other, perfect.values)[alike].members(len(sums))
