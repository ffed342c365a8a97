"""The contingency tables of many pairs of items, and the cut points that their margins imply."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fsel._base.memory import row_batches
from fsel._base.numerics import Codes, Floats, Ints
from fsel._measures.tiles import distinct_columns

# The three numbers that describe a boundary between two levels, along an array's last axis.
CUT_POINT = 0
SHARE_BELOW = 1
SHARE_ABOVE = 2

_ANY_LEVEL = 0  # as a wanted code, this matches every value that is not missing


class Items(NamedTuple):
    """The ordered categorical columns of a table."""

    codes: Codes  # [item, row]: 1, 2, ... for the levels in order, and 0 for a missing value
    n_levels: Ints  # [item], at least 1
    weights: Floats | None  # [row]
    fewest_rows: int  # a pair that shares fewer rows is undefined


class Counts(NamedTuple):
    """Contingency tables as one list of cells: pair after pair, and row by row within a pair."""

    pair: Ints  # [cell]: the pair whose table it is in
    row_level: Ints  # [cell]: the level of the pair's first item, from 0
    column_level: Ints  # [cell]: the level of its second item
    counts: Floats  # [cell]


def level_boundaries(margins: Floats) -> Floats:
    """Return the boundaries around an item's levels, from their counts, which are [pair, level].

    The result is [pair, level + 1, 3]. Each boundary has the shares of the rows below and above it,
    and its cut point Φ⁻¹(share below). The outermost cut points are −∞ and ∞.
    """
    # Each side is summed from its own end, since a difference would lose the lightest rows.
    below = np.pad(margins, ((0, 0), (1, 0))).cumsum(axis=1)
    above = np.pad(margins, ((0, 0), (0, 1)))[:, ::-1].cumsum(axis=1)[:, ::-1]
    total = below[:, -1:]
    share_below = below / total
    share_above = above / total

    # The quantile is taken of the smaller share, which has kept its digits. With weights, both
    # shares may round to over a half. Below 1e-308, exp(x² / 2) would overflow at the cut point.
    tail = np.minimum(share_below, share_above).clip(1e-300, 0.5)
    tail *= np.minimum(below, above) > 0  # an empty tail stays 0, for an infinite cut point
    cut_points = np.copysign(special.ndtri(tail), below - above)
    return np.stack([cut_points, share_below, share_above], axis=-1)


def cross_tabulate(items: Items, pairs: Ints) -> Counts:
    """Return the contingency tables of `pairs`, which is [2, pair], on each pair's shared rows.

    Weighted counts are scaled to add up to Kish's effective sample size, (Σw)² / Σw². The counts of
    a pair that shares too few rows are all 0.
    """
    codes, n_levels, weights, fewest_rows = items
    table_sizes = n_levels[pairs].prod(axis=0)
    table_starts = table_sizes.cumsum() - table_sizes
    pair = np.repeat(np.arange(len(table_sizes)), table_sizes)
    index_in_table = np.arange(len(pair)) - table_starts[pair]
    row_level, column_level = np.divmod(index_in_table, n_levels[pairs[1]][pair])

    cell_codes = np.array([row_level, column_level]) + 1
    counts = _count_matches(codes, weights, pairs[:, pair], cell_codes)
    totals = np.bincount(pair, counts)
    if weights is None:
        has_enough_rows = totals >= fewest_rows
    else:
        has_enough_rows = _count_matches(codes, None, pairs, _ANY_LEVEL) >= fewest_rows
        squared_weights = _count_matches(codes, weights**2, pairs, _ANY_LEVEL)
        counts *= (totals / squared_weights)[pair]
    return Counts(pair, row_level, column_level, np.where(has_enough_rows[pair], counts, 0))


def _count_matches(codes: Codes, weights: Floats | None, items: Ints, wanted: Ints | int) -> Floats:
    """Return, for each cell, the weight of the rows in which its two items have the wanted codes.

    `items` is [2, cell], and `wanted` is broadcast against it. All the cells come from one matrix
    product: of the indicators of the first items' codes with those of the second items' codes.
    """
    # A key is one number for an item and a code. Many cells share a key, and so an indicator.
    n_codes = np.max(wanted) + 1
    first_keys, second_keys = items * n_codes + wanted
    left_keys, left_index = distinct_columns(first_keys)
    right_keys, right_index = distinct_columns(second_keys)

    def indicators(keys: Ints, batch: slice) -> NDArray[np.float32]:
        """Return [key, row]: 1 where the key's item has the key's code."""
        item = keys // n_codes
        code = (keys % n_codes).astype(np.uint32)[:, None]
        # `_ANY_LEVEL` equals the code of a missing value, so its comparison is inverted.
        matches = (codes[item, batch] == code) ^ (code == _ANY_LEVEL)
        # Single precision counts a batch's rows exactly, and twice as fast.
        return np.asarray(matches, np.float32)

    totals = np.zeros((len(left_keys), len(right_keys)))
    for batch in row_batches(codes.shape[1], len(left_keys) + len(right_keys)):
        left = indicators(left_keys, batch)
        right = indicators(right_keys, batch)
        totals += (left if weights is None else left * weights[batch]) @ right.T
    return np.asarray(totals[left_index[first_keys], right_index[second_keys]])
