"""The contingency tables of many pairs of items, as one list of cells."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import special

from fsel._base.memory import row_batches
from fsel._base.numerics import Codes, Floats, Ints, Mask
from fsel._measures.tiles import distinct_columns

_FEWEST_EXPECTED = 5  # rows; an empty cell that should have fewer may be empty by chance


class Items(NamedTuple):
    codes: Codes  # [item, row], as in `Levels`
    n_levels: Ints  # [item], at least 1
    weights: Floats | None  # [row]
    fewest_rows: int


def cut_points(margins: Floats) -> Floats:
    """[pair, line, 3]: each line around the levels, and the shares of rows below and above it."""
    below = np.pad(margins, ((0, 0), (1, 0))).cumsum(axis=1)
    above = np.pad(margins, ((0, 0), (0, 1)))[:, ::-1].cumsum(axis=1)[:, ::-1]
    shares = np.array([below, above]) / below[:, -1:]
    # Weighted shares may both round to over a half. Below 1e-308, exp(x² / 2) would overflow.
    tail = shares.min(axis=0).clip(1e-300, 0.5) * (np.minimum(below, above) > 0)
    return np.stack([np.copysign(special.ndtri(tail), below - above), *shares], axis=-1)


def _tally(codes: Codes, weights: Floats | None, items: Ints, wanted: Ints | int) -> Floats:
    """The weight of the rows where both `items`, [2, cell], have their `wanted` codes; 0 is any."""
    width = np.max(wanted) + 1
    (left, rows), (right, columns) = map(distinct_columns, keys := items * width + wanted)

    def indicators(side: Ints, batch: slice) -> NDArray[Any]:
        item, code = side // width, (side % width).astype(np.uint32)[:, None]
        # Single precision counts a batch's rows exactly, and twice as fast.
        return np.asarray((codes[item, batch] == code) ^ (code == 0), np.float32)

    total = np.zeros((len(left), len(right)))
    for batch in row_batches(codes.shape[1], len(left) + len(right)):
        x, y = indicators(left, batch), indicators(right, batch)
        total += (x if weights is None else x * weights[batch]) @ y.T
    return np.asarray(total[rows[keys[0]], columns[keys[1]]])


def _counts(items: Items, pairs: Ints) -> tuple[Ints, Ints, Floats]:
    """Each cell's pair, two levels and count. Weights are scaled to Kish's sample size."""
    codes, n_levels, weights, fewest_rows = items
    sizes = n_levels[pairs].prod(axis=0)
    pair = np.repeat(np.arange(len(sizes)), sizes)
    place = np.arange(len(pair)) - (sizes.cumsum() - sizes)[pair]
    levels = np.array(np.divmod(place, n_levels[pairs[1]][pair]))
    counts = _tally(codes, weights, pairs[:, pair], levels + 1)
    total: NDArray[Any] = np.bincount(pair, counts)
    n_shared = total
    if weights is not None:
        n_shared = _tally(codes, None, pairs, 0)
        counts *= (total / _tally(codes, weights**2, pairs, 0))[pair]
    return pair, levels, np.where((n_shared >= fewest_rows)[pair], counts, 0)


def _borders(margins: Floats, places: Ints) -> Floats:
    """[cell, 2, 3]: `cut_points` before and after its level."""
    lines = cut_points(margins)
    return np.stack([lines[:, :-1], lines[:, 1:]], axis=2).reshape(-1, 2, 3).take(places, axis=0)


class Cells(NamedTuple):
    """Pair after pair and row by row, without unused levels or undefined pairs."""

    pair: Ints
    counts: Floats
    rows: Floats  # its `_borders`, perhaps mirrored
    columns: Floats
    signs: Floats  # −1 if just one of these is mirrored
    corners: Ints  # [row border, column border, cell]: the inner corner there, or −1 on an edge
    h: Floats  # [inner corner]: its cut points
    k: Floats
    starts: Ints  # [2, pair]: of its cells, and of its inner corners
    excess: Floats  # [inner corner]: a workspace, with a last 0 for the edges
    probabilities: Floats  # of each cell, at the ρ that was last tried

    @classmethod
    def of(cls, items: Items, pairs: Ints) -> "Cells":
        pair, levels, counts = _counts(items, pairs)
        n_pairs, width = pairs.shape[1], levels.max() + 1
        places = pair * width + levels
        margins = np.reshape(
            [np.bincount(p, counts, n_pairs * width) for p in places], (2, -1, width)
        )
        n_used = np.count_nonzero(margins, axis=2)
        used = (n_used.min(axis=0) > 1)[pair] & (margins[0].take(places[0]) > 0)
        used &= margins[1].take(places[1]) > 0
        pair, (rows, columns) = pair[used], map(_borders, margins, places.compress(used, axis=1))

        # R mirrors the cells of a first row or column, but for a side that is open at the top.
        inner = (rows[:, 0, 0] > -np.inf) & (columns[:, 0, 0] > -np.inf)
        flips = [~inner & (side[:, 1, 0] < np.inf) for side in (rows, columns)]
        for side, flip in zip((rows, columns), flips, strict=True):
            side[flip] = side[flip][:, ::-1, [0, 2, 1]]

        # Each inner cell owns the corner before its row and column.
        x, y, step = rows[..., 0].T.copy(), columns[..., 0].T.copy(), np.arange(2)[:, None]
        owners = np.arange(len(pair)) + (step ^ flips[0])[:, None] * n_used[1, pair]
        numbers = inner.cumsum().take(owners + (step ^ flips[1]), mode="clip")
        corners = numbers * np.isfinite(x[:, None] + y) - 1
        starts = np.array([p.searchsorted(np.arange(n_pairs + 1)) for p in (pair, pair[inner])])
        signs, h, k = np.where(flips[0] == flips[1], 1.0, -1.0), x[0, inner], y[0, inner]
        workspace = np.zeros(len(h) + 1), np.empty(len(pair))
        return cls(pair, counts[used], rows, columns, signs, corners, h, k, starts, *workspace)

    def fill_empty(self) -> tuple[Mask, Mask]:
        """Put up to half a row in a 2×2 table's one empty cell, keeping the margins.

        Return the pairs for which that was done, and those that it made independent.
        """
        sizes = np.diff(self.starts[0])
        pairs = (sizes == 4) & (np.bincount(self.pair, self.counts == 0, len(sizes)) == 1)
        cells = self.starts[0, :-1][pairs] + np.arange(4)[:, None]
        (a, b, c, d), expected = self.counts[cells], np.full(len(sizes), np.inf)
        expected[pairs] = (a * d + b * c) / (a + b + c + d)  # one product is 0
        moved = np.where(expected < _FEWEST_EXPECTED, expected.clip(max=0.5), 0)[pairs]
        self.counts[cells] += np.outer([1, -1, -1, 1], np.where(np.minimum(a, d), -moved, moved))
        return expected < _FEWEST_EXPECTED, expected <= 0.5
