"""Spearman with gaps: each pair is ranked again within its shared rows, in linear time."""

from typing import Any

import numpy as np

from fsel._base.compile import any_order, helper, kernel
from fsel._base.numerics import Codes, Floats, Ints
from fsel._measures.levels import Levels


@helper
def _whole_ranks(levels: Levels, own: int, other: int, ranks: Ints) -> int:
    """Give each code its doubled, centred rank without the other's gaps; return the rows left."""
    codes, ends = levels.codes[own], levels.ends[levels.starts[own] : levels.starts[own + 1]]
    other_gaps = levels.order[other][levels.ends[levels.starts[other + 1] - 1] :]
    for code in range(1, len(ends)):
        ranks[code] = ends[code] - ends[code - 1]
    for row in other_gaps:
        ranks[codes[row]] -= 1
    n_shared = np.int64(ends[-1]) - len(other_gaps) - ranks[0]
    ranks[0], below = 0, -n_shared
    for code in range(1, len(ends)):
        ranks[code], below = below + ranks[code], below + 2 * ranks[code]
    return int(n_shared)


@helper
def _weighted_ranks(sizes: Floats, below: Floats, ranks: Floats) -> None:
    """Each code's share of the weight below it, less that above; `sizes` is then cleared.

    Both are summed from their own end, since a difference would lose the lightest rows.
    """
    rising = falling = 0.0
    for code in range(len(sizes)):
        mirrored = np.uint64(len(sizes) - 1 - code)
        below[code], rising = rising, rising + sizes[code]
        ranks[mirrored], falling = falling, falling + sizes[mirrored]
    for code in range(len(sizes)):
        ranks[code], sizes[code] = (below[code] - ranks[code]) / rising, 0
    ranks[0] = 0


@any_order
def _products(x_codes: Codes, y_codes: Codes, x_ranks: Any, y_ranks: Any, weights: Any) -> Any:
    """Σxy, Σx² and Σy² over the shared rows. `weights` may be None."""
    xy = xx = yy = 0
    for row in range(len(x_codes)):
        x_rank = x_ranks[x_codes[row]] * np.int64(y_codes[row] != 0)
        y_rank = y_ranks[y_codes[row]] * np.int64(x_codes[row] != 0)
        weight = 1 if weights is None else weights[row]
        xy += weight * x_rank * y_rank
        xx += weight * x_rank * x_rank
        yy += weight * y_rank * y_rank
    return xy, xx, yy


@kernel
def rank_sums(levels: Levels, first: Ints, second: Ints, ranks: Ints, out: Ints) -> None:
    """Add to out[sum, limb, pair] the shared rows, and Σxy, Σx² and Σy² of the centred ranks.

    The first limb counts 2**32 times. `ranks` is a workspace of zeros, [2, rows + 1].
    """
    n_rows = levels.codes.shape[1]
    safe_rows = max(1, 2**62 // (n_rows * n_rows))  # more whole terms than this could overflow
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        _whole_ranks(levels, x, y, ranks[0])
        out[0, 1, pair] = _whole_ranks(levels, y, x, ranks[1])
        for start in range(0, n_rows, safe_rows):
            rows = slice(start, start + safe_rows)
            sums = _products(levels.codes[x][rows], levels.codes[y][rows], ranks[0], ranks[1], None)
            for which, whole in enumerate(sums):
                out[which + 1, 0, pair] += whole >> 32
                out[which + 1, 1, pair] += whole & 0xFFFFFFFF


@kernel
def weighted_rank_sums(
    levels: Levels, weights: Floats, first: Ints, second: Ints, work: Floats, out: Floats
) -> None:
    """The same with weights, all in the second limb. `work` is zeros, [5, rows + 1]."""
    x_ranks, y_ranks, x_weights, y_weights = work[0], work[1], work[2], work[3]
    starts = levels.starts
    for pair in range(len(first)):
        x, y, n_shared = first[pair], second[pair], 0
        x_codes, y_codes = levels.codes[x], levels.codes[y]
        for row in range(len(weights)):
            x_code, y_code, weight = x_codes[row], y_codes[row], weights[row]
            if x_code and y_code:
                x_weights[x_code] += weight
                y_weights[y_code] += weight
                n_shared += 1
        _weighted_ranks(x_weights[: starts[x + 1] - starts[x]], work[4], x_ranks)
        _weighted_ranks(y_weights[: starts[y + 1] - starts[y]], work[4], y_ranks)
        sums = _products(x_codes, y_codes, x_ranks, y_ranks, weights)
        out[0, 1, pair], (out[1, 1, pair], out[2, 1, pair], out[3, 1, pair]) = n_shared, sums
