"""Spearman with missing values: each pair is ranked again within its shared rows, in linear time.

No sort is needed, since the columns' codes are already in order. A rank is stored once for each
code, and is doubled and centred: the number of shared rows below the code, less the number above.
Code 0, a missing value, has rank 0.
"""

from typing import Any, NamedTuple

import numpy as np

from fsel._base.compile import any_order, helper, kernel
from fsel._base.numerics import Codes, Floats, Ints
from fsel._measures.levels import Levels


class _Workspace(NamedTuple):
    """The arrays that the weighted kernel reuses for every pair. All are [code], and start as 0."""

    x_ranks: Floats
    y_ranks: Floats
    x_weights: Floats  # of the shared rows that have each code
    y_weights: Floats
    weight_below: Floats


def rank_sums(levels: Levels, first: Ints, second: Ints) -> tuple[Ints, Ints, Ints]:
    """Return each pair's number of shared rows, and the exact Σxy, Σx² and Σy² of its ranks.

    The sums can exceed 64 bits, so they come as two [3, pair] arrays: each is high · 2³² + low.
    """
    n_shared = np.zeros(len(first), np.int64)
    high, low = np.zeros((2, 3, len(first)), np.int64)
    x_ranks, y_ranks = np.zeros((2, levels.codes.shape[1] + 1), np.int32)
    _fill_rank_sums(levels, first, second, x_ranks, y_ranks, n_shared, high, low)
    return n_shared, high, low


def weighted_rank_sums(
    levels: Levels, weights: Floats, first: Ints, second: Ints
) -> tuple[Ints, Floats]:
    """Return each pair's number of shared rows, and [3, pair]: Σwxy, Σwx² and Σwy² of its ranks."""
    n_shared = np.zeros(len(first), np.int64)
    sums = np.zeros((3, len(first)))
    workspace = _Workspace(*np.zeros((5, len(weights) + 1)))
    _fill_weighted_rank_sums(levels, weights, first, second, workspace, n_shared, sums)
    return n_shared, sums


@kernel
def _fill_rank_sums(
    levels: Levels,
    first: Ints,
    second: Ints,
    x_ranks: Ints,
    y_ranks: Ints,
    n_shared: Ints,
    high: Ints,
    low: Ints,
) -> None:
    """Fill the last three arrays, as `rank_sums` returns them. All five must start as zeros."""
    n_rows = levels.codes.shape[1]
    # Each term is under n², so a sum of more terms than this could overflow.
    rows_at_once = max(1, 2**62 // (n_rows * n_rows))
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        _fill_ranks(levels, x, y, x_ranks)
        n_shared[pair] = _fill_ranks(levels, y, x, y_ranks)
        for start in range(0, n_rows, rows_at_once):
            rows = slice(start, start + rows_at_once)
            sums = _products(levels.codes[x][rows], levels.codes[y][rows], x_ranks, y_ranks, None)
            for which, total in enumerate(sums):
                high[which, pair] += total >> 32
                low[which, pair] += total & 0xFFFFFFFF


@kernel
def _fill_weighted_rank_sums(
    levels: Levels,
    weights: Floats,
    first: Ints,
    second: Ints,
    workspace: _Workspace,
    n_shared: Ints,
    sums: Floats,
) -> None:
    """Fill the last two arrays, as `weighted_rank_sums` returns them."""
    x_ranks, y_ranks, x_weights, y_weights, weight_below = workspace
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        x_codes = levels.codes[x]
        y_codes = levels.codes[y]

        count = 0
        for row in range(len(weights)):
            x_code = x_codes[row]
            y_code = y_codes[row]
            weight = weights[row]
            if x_code and y_code:
                x_weights[x_code] += weight
                y_weights[y_code] += weight
                count += 1
        n_shared[pair] = count

        n_x_codes = levels.starts[x + 1] - levels.starts[x]
        n_y_codes = levels.starts[y + 1] - levels.starts[y]
        _fill_weighted_ranks(x_weights[:n_x_codes], weight_below, x_ranks)
        _fill_weighted_ranks(y_weights[:n_y_codes], weight_below, y_ranks)
        xy, xx, yy = _products(x_codes, y_codes, x_ranks, y_ranks, weights)
        sums[0, pair] = xy
        sums[1, pair] = xx
        sums[2, pair] = yy


@helper
def _fill_ranks(levels: Levels, column: int, other: int, ranks: Ints) -> int:
    """Rank a column's codes on the rows that it shares with another, and return their number."""
    codes = levels.codes[column]
    ends = levels.ends[levels.starts[column] : levels.starts[column + 1]]
    n_other_values = levels.ends[levels.starts[other + 1] - 1]
    missing_in_other = levels.order[other][n_other_values:]

    # First `ranks` counts each code's shared rows. Entry 0 falls by 1 for each row that is missing
    # in both columns.
    for code in range(1, len(ends)):
        ranks[code] = ends[code] - ends[code - 1]
    for row in missing_in_other:
        ranks[codes[row]] -= 1
    n_shared = np.int64(ends[-1]) - len(missing_in_other) - ranks[0]
    ranks[0] = 0

    # below − above = (2 · below − n) + count, and `offset` is the part in brackets.
    offset = -n_shared
    for code in range(1, len(ends)):
        count = ranks[code]
        ranks[code] = offset + count
        offset += 2 * count
    return int(n_shared)


@helper
def _fill_weighted_ranks(code_weights: Floats, weight_below: Floats, ranks: Floats) -> None:
    """Give each code the share of the weight below it less the share above; clear `code_weights`.

    Each of the two is summed from its own end, since a difference would lose the lightest rows.
    """
    weight_above = ranks  # until the second loop overwrites it
    sum_from_bottom = sum_from_top = 0.0
    for code in range(len(code_weights)):
        code_from_top = np.uint64(len(code_weights) - 1 - code)
        weight_below[code] = sum_from_bottom
        sum_from_bottom += code_weights[code]
        weight_above[code_from_top] = sum_from_top
        sum_from_top += code_weights[code_from_top]

    total_weight = sum_from_bottom
    for code in range(len(code_weights)):
        ranks[code] = (weight_below[code] - weight_above[code]) / total_weight
        code_weights[code] = 0
    ranks[0] = 0


@any_order
def _products(
    x_codes: Codes,
    y_codes: Codes,
    x_ranks: Ints | Floats,
    y_ranks: Ints | Floats,
    weights: Floats | None,
) -> tuple[Any, Any, Any]:
    """Return Σwxy, Σwx² and Σwy² over the shared rows. Without weights, they are integers."""
    xy = xx = yy = 0
    for row in range(len(x_codes)):
        # A factor of 0 leaves out a row that is not shared. A branch would prevent vectorisation.
        x_rank = x_ranks[x_codes[row]] * np.int64(y_codes[row] != 0)
        y_rank = y_ranks[y_codes[row]] * np.int64(x_codes[row] != 0)
        weight = 1 if weights is None else weights[row]
        xy += weight * x_rank * y_rank
        xx += weight * x_rank * x_rank
        yy += weight * y_rank * y_rank
    return xy, xx, yy
