"""Spearman with gaps: each pair is ranked again within its shared rows, in linear time.

The kernel is compiled twice: with whole numbers, which makes it exact, and with weights.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsel._base.compile import any_order, helper, kernel
from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import DoubleDouble
from fsel._measures.rank.sorting import SortedStrip


class Levels(NamedTuple):
    """Each column's distinct values as the codes 1, 2, ... in ascending order; 0 is a gap."""

    codes: NDArray[np.uint32]
    sizes: NDArray[Any]  # the number, or weight, of the rows with each code, column after column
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
        sizes = np.bincount(slots, None if weights is None else np.tile(weights, len(codes)))
        sizes = sizes.astype(np.int32) if weights is None else sizes
        n_gaps = (codes.shape[1] - strip.counts).astype(np.int64)
        return cls(codes, sizes, n_sizes, strip.order[gaps].astype(np.uint32), n_gaps, weights)

    @classmethod
    def joined(cls, parts: "list[Levels]") -> "Levels":
        codes, sizes, n_sizes, gap_rows, n_gaps, weights = zip(*parts, strict=True)
        whole = np.concatenate
        return cls(
            whole(codes), whole(sizes), whole(n_sizes), whole(gap_rows), whole(n_gaps), weights[0]
        )

    def rank_sums(self, first: Ints, second: Ints) -> list[DoubleDouble]:
        """For each pair: the shared rows, and the sums xy, xx and yy of its centred ranks."""
        size_starts, gap_starts = (np.append(0, np.cumsum(n)) for n in (self.n_sizes, self.n_gaps))
        limbs = np.zeros((4, 2, len(first)), np.int64 if self.weights is None else np.float64)
        ranks = np.empty((2, self.codes.shape[1] + 1), self.sizes.dtype)
        pairs = first.astype(np.int64), second.astype(np.int64)
        _compiled(self.weights is not None)(
            self.codes, self.sizes, size_starts, self.gap_rows, gap_starts, self.weights, *pairs,
            ranks, limbs,
        )  # fmt: skip
        return [DoubleDouble.sum_of(high * 2.0**32, low * 1.0) for high, low in limbs]


@cache
def _compiled(weighted: bool) -> Any:
    size, total, weights = (
        ("float64", "float64", "float64[]") if weighted else ("int32", "int64", "none")
    )
    return kernel(
        "uint32[,]", f"{size}[]", "int64[]", "uint32[]", "int64[]", weights, "int64[]", "int64[]",
        f"out {size}[,]", f"out {total}[,,]", variant=size,
    )(_rank_sums)  # fmt: skip


@helper
def _rank_shared(codes: Any, sizes: Any, other_gaps: Any, weights: Any, ranks: Any) -> Any:
    """Give each code its doubled, centred rank without the other's gaps; return the weight left."""
    for code in range(len(sizes)):
        ranks[code] = sizes[code]
    for row in other_gaps:
        ranks[codes[row]] -= 1 if weights is None else weights[row]
    ranks[0] = 0
    total = _total(ranks[: len(sizes)])
    below = -total
    for code in range(len(sizes)):
        size = ranks[code]
        ranks[code] = below + size
        below += 2 * size
    ranks[0] = 0
    return total


@any_order
def _total(terms: Any) -> Any:
    total = 0
    for k in range(len(terms)):
        total += terms[k]
    return total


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
        x_gaps = gap_rows[gap_starts[x] : gap_starts[x + 1]]
        y_gaps = gap_rows[gap_starts[y] : gap_starts[y + 1]]
        _rank_shared(codes[x], sizes[size_starts[x] : size_starts[x + 1]], y_gaps, weights, x_ranks)
        total = _rank_shared(
            codes[y], sizes[size_starts[y] : size_starts[y + 1]], x_gaps, weights, y_ranks
        )
        if weights is None:
            limbs[0, 1, pair] = total
            for start in range(0, n_rows, safe_rows):
                rows = slice(start, start + safe_rows)
                sums = _products(codes[x][rows], codes[y][rows], x_ranks, y_ranks, None)
                for which, whole in enumerate(sums):
                    limbs[which + 1, 0, pair] += np.int64(whole) >> 32
                    limbs[which + 1, 1, pair] += np.int64(whole) & 0xFFFFFFFF
        else:
            limbs[0, 1, pair] = n_rows - len(x_gaps)
            for row in y_gaps:
                limbs[0, 1, pair] -= codes[x, row] != 0
            xy, xx, yy = _products(codes[x], codes[y], x_ranks, y_ranks, weights)
            # What rounding leaves of a constant's ranks, once the other weights are subtracted.
            if min(xx, yy) > total * (1e-14 * n_rows) ** 2:
                limbs[1, 1, pair], limbs[2, 1, pair], limbs[3, 1, pair] = xy, xx, yy
