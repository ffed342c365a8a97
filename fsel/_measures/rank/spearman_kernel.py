"""Spearman with gaps: each pair is ranked again within its shared rows, in linear time."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fsel._base.compile import helper, kernel
from fsel._base.types import Floats, Ints
from fsel._measures.exact.double_double import Wide


class Levels(NamedTuple):
    """Each column's distinct values as the codes 1, 2, ... in ascending order; 0 is a gap."""

    codes: NDArray[np.uint32]
    sizes: Ints  # the rows with each code, column after column
    size_starts: Ints
    gap_rows: Ints  # column after column
    gap_starts: Ints

    @classmethod
    def of_ranks(cls, ranks: Floats, counts: Ints) -> "Levels":
        """From doubled, centred ranks in which the gaps rank highest."""
        n_columns = len(ranks)
        codes = np.empty(ranks.shape, np.uint32)
        sizes = np.empty(counts.sum() + n_columns, np.int32)
        gap_rows = np.empty(ranks.size - counts.sum(), np.int32)
        size_starts, gap_starts = np.zeros((2, n_columns + 1), np.int64)
        levels = cls(codes, sizes, size_starts, gap_rows, gap_starts)
        _encode(ranks, counts, *levels)
        return levels

    def rank_sums(self, first: Ints, second: Ints) -> list[Wide]:
        """For each pair: the shared rows, and the sums xy, xx and yy of its centred ranks."""
        limbs = np.zeros((4, 2, len(first)), np.int64)
        _rank_sums(*self, first.astype(np.int64), second.astype(np.int64), limbs)
        return [Wide.sum_of(high * 2.0**32, low * 1.0) for high, low in limbs]


@kernel(
    "float64[,]", "int64[]", "out uint32[,]", "out int32[]", "out int64[]", "out int32[]",
    "out int64[]",
)  # fmt: skip
def _encode(
    ranks: Any,
    counts: Any,
    codes: Any,
    sizes: Any,
    size_starts: Any,
    gap_rows: Any,
    gap_starts: Any,
) -> None:
    n_columns, n_rows = ranks.shape
    at_place = np.empty(n_rows, np.int32)
    n_sizes = n_gaps = 0
    for column in range(n_columns):
        for place in range(n_rows):
            at_place[place] = 0
        for row in range(n_rows):
            at_place[int(ranks[column, row] + n_rows) // 2] += 1
        sizes[n_sizes] = n_rows - counts[column]
        code = 0
        for place in range(n_rows):
            if place >= counts[column]:
                at_place[place] = 0
            elif at_place[place]:
                code += 1
                sizes[n_sizes + code], at_place[place] = at_place[place], code
        for row in range(n_rows):
            codes[column, row] = at_place[int(ranks[column, row] + n_rows) // 2]
            if codes[column, row] == 0:
                gap_rows[n_gaps] = row
                n_gaps += 1
        n_sizes += code + 1
        size_starts[column + 1], gap_starts[column + 1] = n_sizes, n_gaps


@helper
def _rank_shared(codes: Any, sizes: Any, other_gaps: Any, ranks: Any) -> Any:
    """Give each code its doubled, centred rank without the other's gaps; return the rows left."""
    for code in range(len(sizes)):
        ranks[code] = sizes[code]
    for k in range(len(other_gaps)):
        ranks[codes[np.uint32(other_gaps[k])]] -= 1
    n_shared = len(codes) - len(other_gaps) - ranks[0]
    ranks[0] = 0
    below = -n_shared
    for code in range(len(sizes)):
        size = ranks[code]
        ranks[code] = below + size
        below += 2 * size
    ranks[0] = 0
    return n_shared


@kernel(
    "uint32[,]", "int32[]", "int64[]", "int32[]", "int64[]", "int64[]", "int64[]", "out int64[,,]"
)
def _rank_sums(
    codes: Any,
    sizes: Any,
    size_starts: Any,
    gap_rows: Any,
    gap_starts: Any,
    first: Any,
    second: Any,
    limbs: Any,
) -> None:
    n_rows = codes.shape[1]
    x_ranks, y_ranks = np.empty(n_rows + 1, np.int32), np.empty(n_rows + 1, np.int32)
    safe_rows = max(1, 2**62 // (n_rows * n_rows))  # more terms than this could overflow
    for pair in range(len(first)):
        x, y = first[pair], second[pair]
        x_gaps = gap_rows[gap_starts[x] : gap_starts[x + 1]]
        y_gaps = gap_rows[gap_starts[y] : gap_starts[y + 1]]
        _rank_shared(codes[x], sizes[size_starts[x] : size_starts[x + 1]], y_gaps, x_ranks)
        limbs[0, 1, pair] = _rank_shared(
            codes[y], sizes[size_starts[y] : size_starts[y + 1]], x_gaps, y_ranks
        )
        for start in range(0, n_rows, safe_rows):
            x_codes, y_codes = codes[x][start : start + safe_rows], codes[y][start:]
            xy = xx = yy = 0
            for row in range(len(x_codes)):
                x_rank = np.int64(x_ranks[x_codes[row]]) * (y_codes[row] != 0)
                y_rank = np.int64(y_ranks[y_codes[row]]) * (x_codes[row] != 0)
                xy += x_rank * y_rank
                xx += x_rank * x_rank
                yy += y_rank * y_rank
            for which, total in enumerate((xy, xx, yy)):
                limbs[which + 1, 0, pair] += total >> 32
                limbs[which + 1, 1, pair] += total & 0xFFFFFFFF
