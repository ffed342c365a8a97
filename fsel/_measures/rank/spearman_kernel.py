"""Spearman with gaps: each pair is ranked again within its shared rows, in linear time.

The kernel is compiled twice: with whole numbers, which makes it exact, and with weights.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsel._base.compile import any_order, helper, kernel
from fsel._base.types import Floats, Ints
from fsel._measures.rank.sorting import SortedStrip


class Levels(NamedTuple):
    """Each column's distinct values as the codes 1, 2, ... in ascending order; 0 is a gap."""

    codes: NDArray[np.uint32]
    sizes: NDArray[np.int32]  # the number of rows with each code, column after column
    n_sizes: Ints
    gap_rows: NDArray[np.uint32]  # column after column
    n_gaps: Ints
    weights: Floats | None

    @classmethod
    def of(cls, strip: SortedStrip, weights: Floats | None) -> "Levels":
        gaps = strip.gaps()
        in_order = np.cumsum(strip.starts_run, axis=1, dtype=np.uint32)
        in_order[gaps] = 0
        codes = np.empty_like(in_order)
        codes.reshape(-1)[strip.places] = in_order
        n_sizes = in_order.max(axis=1).astype(np.int64) + 1
        slots = (codes + (np.cumsum(n_sizes) - n_sizes)[:, None]).reshape(-1)
        sizes = np.bincount(slots).astype(np.int32)
        n_gaps = (codes.shape[1] - strip.counts).astype(np.int64)
        return cls(codes, sizes, n_sizes, strip.order[gaps].astype(np.uint32), n_gaps, weights)

    @classmethod
    def joined(cls, parts: "list[Levels]") -> "Levels":
        codes, sizes, n_sizes, gap_rows, n_gaps, weights = zip(*parts, strict=True)
        whole = np.concatenate
        return cls(
            whole(codes), whole(sizes), whole(n_sizes), whole(gap_rows), whole(n_gaps), weights[0]
        )

    def rank_sums(self, first: Ints, second: Ints) -> Floats:
        """For each pair: the shared rows, and the sums xy, xx and yy of its centred ranks.

        They come as [sum, limb, pair], and the limbs add up to the sum.
        """
        size_starts, gap_starts = (np.append(0, np.cumsum(n)) for n in (self.n_sizes, self.n_gaps))
        limbs = np.zeros((4, 2, len(first)), np.int64 if self.weights is None else np.float64)
        ranks = np.zeros((5, self.codes.shape[1] + 1), np.int32 if self.weights is None else float)
        pairs = first.astype(np.int64), second.astype(np.int64)
        _rank_sums(
            self.codes, self.sizes, size_starts, self.gap_rows, gap_starts, self.weights, *pairs,
            ranks, limbs,
        )  # fmt: skip
        return np.asarray(limbs * np.array([[2.0**32], [1]]))


@helper
def _whole_ranks(codes: Any, sizes: Any, other_gaps: Any, ranks: Any) -> int:
    """Give each code its doubled, centred rank without the other's gaps; return the rows left."""
    for code in range(len(sizes)):
        ranks[code] = sizes[code]
    for row in other_gaps:
        ranks[codes[row]] -= 1
    total = len(codes) - len(other_gaps) - ranks[0]
    ranks[0], below = 0, -total
    for code in range(len(sizes)):
        size = ranks[code]
        ranks[code] = below + size
        below += 2 * size
    ranks[0] = 0
    return int(total)


@helper
def _weighted_ranks(sizes: Any, below: Any, ranks: Any) -> None:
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
def _products(x_codes: Any, y_codes: Any, x_ranks: Any, y_ranks: Any, weights: Any) -> Any:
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
def _rank_sums(
    codes: Any,
    sizes: Any,
    size_starts: Any,
    gap_rows: Any,
    gap_starts: Any,
    weights: Any,
    first: Any,
    second: Any,
    ranks: Any,
    limbs: Any,
) -> None:
    """Each sum comes as two limbs, the first of which counts 2 ** 32 times."""
    n_rows, x_ranks, y_ranks = codes.shape[1], ranks[0], ranks[1]
    safe_rows = max(1, 2**62 // (n_rows * n_rows))  # more whole terms than this could overflow
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        x_sizes, y_sizes = (
            sizes[size_starts[x] : size_starts[x + 1]], sizes[size_starts[y] : size_starts[y + 1]]
        )  # fmt: skip
        if weights is None:
            _whole_ranks(codes[x], x_sizes, gap_rows[gap_starts[y] : gap_starts[y + 1]], x_ranks)
            x_gaps = gap_rows[gap_starts[x] : gap_starts[x + 1]]
            limbs[0, 1, pair] = _whole_ranks(codes[y], y_sizes, x_gaps, y_ranks)
            for start in range(0, n_rows, safe_rows):
                rows = slice(start, start + safe_rows)
                sums = _products(codes[x][rows], codes[y][rows], x_ranks, y_ranks, None)
                for which, whole in enumerate(sums):
                    limbs[which + 1, 0, pair] += np.int64(whole) >> 32
                    limbs[which + 1, 1, pair] += np.int64(whole) & 0xFFFFFFFF
        else:
            x_codes, y_codes, x_weights, y_weights, n_shared = (
                codes[x],
                codes[y],
                ranks[2],
                ranks[3],
                0,
            )
            for row in range(n_rows):
                x_code, y_code, weight = x_codes[row], y_codes[row], weights[row]
                if x_code and y_code:
                    x_weights[x_code] += weight
                    y_weights[y_code] += weight
                    n_shared += 1
            _weighted_ranks(x_weights[: len(x_sizes)], ranks[4], x_ranks)
            _weighted_ranks(y_weights[: len(y_sizes)], ranks[4], y_ranks)
            xy, xx, yy = _products(codes[x], codes[y], x_ranks, y_ranks, weights)
            limbs[0, 1, pair], limbs[1, 1, pair] = n_shared, xy
            limbs[2, 1, pair], limbs[3, 1, pair] = xx, yy
